package archive

import (
	"context"
	"io"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/internal/span/pspan"
)

// Rewrite writes every span to w as OTLP/JSON, a line for each record and in
// input order. A span's repair.* attributes are replaced by those that annotate
// returns, and all else stays as it is. Annotate is called on one goroutine,
// with the spans that Read delivers. Logs and metrics are not written.
func (a *Archive) Rewrite(ctx context.Context, w io.Writer, annotate func(*span.Span) span.Attributes) (Summary, error) {
	write := func(batch *format.Batch) error {
		if len(batch.Spans) == 0 {
			return nil
		}
		traces, err := batch.Traces()
		if err != nil {
			return err
		}
		next := 0
		for s := range pspan.All(traces) {
			pspan.ReplaceRepair(s.Span, annotate(&batch.Spans[next]))
			next++
		}
		line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
		if err == nil {
			_, err = w.Write(append(line, '\n'))
		}
		return err
	}
	return a.run(ctx, []*worker{newWorker(format.Options{Memory: a.decoderMemory() / 2, Rewrite: true}, write)})
}
