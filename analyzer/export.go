package analyzer

import (
	"cmp"
	"context"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/sources"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// ExportOptions are the settings of Export.
type ExportOptions struct {
	Options
	// Encoding is "parquet", the default, or "arrow" for Arrow IPC files.
	Encoding string
	// Attributes are kept on every row, so that the export can be split, filtered or paired by them.
	Attributes []string
	// OutcomesFiles say which tasks succeeded. The export keeps that, so that it needs no such file later.
	OutcomesFiles []string
	// PairBy names the attribute whose value matches a run to a JUnit test. It is kept too.
	PairBy string
}

// Export writes the tables, which hold no message bodies, to the folder dir: all of them or none.
// An earlier export there is replaced. The folder itself and its other files stay as they are.
func Export(ctx context.Context, dir string, paths []string, options ExportOptions) (err error) {
	defer overflow.Catch(&err)
	encoding := cmp.Or(tables.Encoding(options.Encoding), tables.Parquet)
	if err := tables.CheckDestination(dir, encoding); err != nil {
		return err
	}
	r, err := newCommand(ctx, options.Options)
	if err != nil {
		return err
	}
	source, err := r.openOutcomes("", options.OutcomesFiles, options.PairBy)
	if err != nil {
		return err
	}
	attributes := slices.DeleteFunc(append([]string{options.PairBy, r.config.Outcomes.Attribute}, options.Attributes...), func(key string) bool { return key == "" })
	set, err := r.load(ctx, paths, loadOptions{attributes: attributes, offsets: true, arguments: true, sources: true})
	if err == nil && source.HasFiles() {
		set, _, err = r.applyOutcomes(source, set)
	}
	if err != nil {
		return err
	}
	return sources.WithSpend(set).Export(ctx, dir, encoding)
}
