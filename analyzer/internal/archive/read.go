package archive

import (
	"context"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/span"
)

// decoderMemory returns what all workers together spend on remembering recent strings: an eighth of the budget, up to 32 MiB.
func (a *Archive) decoderMemory() int {
	const most = 32 << 20
	if a.options.Memory == 0 {
		return most
	}
	return int(min(a.options.Memory/8, most))
}

// A Visitor receives what one worker reads. The arguments and their slices are
// reused after the call; their strings may be kept. Log may be nil.
type Visitor struct {
	Span func(*span.Span)
	// Log receives each log record, with the ids that it names. They may be zero.
	Log func(span.Key, *span.Event)
}

// Read hands every span to a Visitor. It calls newVisitor once for each worker, before any starts.
// A single worker gets the records in input order. Of several, which gets which varies from run to run.
//
// A record is delivered whole or not at all, except that one that ends early gives its complete spans. Damage is no error: the Summary
// lists it. It is an error if a file cannot be opened, if one that the user named
// is in no known format, or if ctx ends.
func (a *Archive) Read(ctx context.Context, workers int, newVisitor func() Visitor) (Summary, error) {
	all := make([]*worker, Workers(workers))
	for i := range all {
		all[i] = newWorker(format.Options{Memory: a.decoderMemory() / max(2, len(all))}, newVisitor().deliver)
	}
	return a.run(ctx, all)
}

func (v Visitor) deliver(batch *format.Batch) error {
	for i := range batch.Spans {
		v.Span(&batch.Spans[i])
	}
	for i := range batch.Logs {
		if log := &batch.Logs[i]; v.Log != nil {
			v.Log(log.Key, &log.Event)
		}
	}
	return nil
}
