package analyzer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/ingest"
	"github.com/spanmend/spanmend/internal/safetext"
)

// Annotate writes every span again as OTLP/JSON lines, in input order, with
// its repair.* attributes replaced by fresh verdicts and all else unchanged.
func Annotate(ctx context.Context, w io.Writer, paths []string, options Options) error {
	if options.Recorded || !options.Since.IsZero() || !options.Until.IsZero() || len(options.Where) > 0 {
		return errors.New("annotate judges and writes every span, so it takes neither recorded verdicts nor filters")
	}
	if slices.ContainsFunc(paths, isExportOrDatabase) {
		return errors.New("annotate reads archives of spans, not an export or a database")
	}
	r, err := newCommand(ctx, options)
	if err != nil {
		return err
	}
	source, err := r.open(paths)
	if err != nil {
		return err
	}
	defer source.Close()
	verdicts, err := ingest.Judge(ctx, source, r.ingestOptions(loadOptions{}))
	if err != nil {
		return err
	}
	if err = r.checkInput(verdicts.Input); err == nil {
		_, err = source.Rewrite(ctx, safetext.JSONLines(w), verdicts.Attributes)
	}
	return cmp.Or(err, verdicts.Close())
}
