package analyzer

import (
	"cmp"
	"context"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// ExportOptions are the settings of Export.
type ExportOptions struct {
	Options
	// Encoding is "parquet", the default, or "arrow" for Arrow IPC files.
	Encoding string
	// Attributes are kept on every row, so that the export can be split, filtered or paired by them.
	Attributes []string
}

// Export writes the tables, which hold no message bodies, to the folder dir: all of them or none.
// An earlier export there is replaced. The folder itself and its other files stay as they are.
func Export(ctx context.Context, dir string, paths []string, options ExportOptions) error {
	encoding := cmp.Or(tables.Encoding(options.Encoding), tables.Parquet)
	if err := tables.CheckDestination(dir, encoding); err != nil {
		return err
	}
	r, err := newCommand(ctx, options.Options)
	if err != nil {
		return err
	}
	attributes := slices.Concat(options.Attributes, r.exportedOutcomes())
	set, err := r.load(ctx, paths, loadOptions{attributes: attributes, offsets: true, arguments: true})
	if err != nil {
		return err
	}
	return set.Export(ctx, dir, encoding)
}
