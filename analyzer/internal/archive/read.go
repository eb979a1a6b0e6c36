package archive

import (
	"context"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/span"
)

// decoderMemory is what all workers together spend on remembering recent strings.
const decoderMemory = 32 << 20

// A Visitor receives what one worker reads. Its arguments and their slices
// are reused after the call; their strings may be kept.
type Visitor interface {
	Span(*span.Span)
	// Log receives each log record that names a trace and a span.
	Log(span.Key, *span.Event)
}

// Read hands every span to a Visitor. It calls newVisitor once for each worker,
// before any starts. Which worker gets which record varies from run to run.
//
// A record is delivered whole or not at all, and damage is no error: the Summary
// lists it. It is an error if a file cannot be opened, if one that the user named
// is in no known format, or if ctx ends.
func (a *Archive) Read(ctx context.Context, newVisitor func() Visitor) (Summary, error) {
	workers := make([]*worker, a.options.Workers)
	for i := range workers {
		workers[i] = workerFor(newVisitor(), decoderMemory/max(2, len(workers)))
	}
	return a.run(ctx, workers)
}

// ReadInOrder is Read with one Visitor, which gets the records in input order.
func (a *Archive) ReadInOrder(ctx context.Context, visitor Visitor) (Summary, error) {
	return a.run(ctx, []*worker{workerFor(visitor, decoderMemory/2)})
}

func workerFor(visitor Visitor, memory int) *worker {
	return newWorker(format.Options{Memory: memory}, func(batch *format.Batch) error {
		for i := range batch.Spans {
			visitor.Span(&batch.Spans[i])
		}
		for i := range batch.Logs {
			if log := &batch.Logs[i]; log.Trace != (span.TraceID{}) && log.Span != (span.ID{}) {
				visitor.Log(log.Key, &log.Event)
			}
		}
		return nil
	})
}
