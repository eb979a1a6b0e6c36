package ingest

import (
	"cmp"
	"context"

	"github.com/spanmend/spanmend/analyzer/internal/parallel"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// A foldWorker folds one conversation after another.
type foldWorker struct {
	options Options
	runs    *toolRunSpool
	buffer  conversationBuffer
}

// fold returns a conversation's spans in time order, with every verdict in place. They are valid until the next fold.
func (f *foldWorker) fold(c *conversation) ([]countedSpan, error) {
	spans := f.buffer.unpack(c)
	history := f.options.Judge.NewHistory(timeline.Options{
		Window: f.options.Window, Sampled: sampleRate(spans, f.options.SampleRate) > 0, Unordered: unordered(spans),
	})
	for i := range spans {
		switch run, err := f.runs.get(spans[i].Key); {
		case err != nil:
			return nil, err
		case run != nil:
			history.FoldRun(spans[i].Digest, run)
		default:
			history.Fold(spans[i].Digest)
		}
	}
	return spans, nil
}

// foldInPlace folds every conversation, and stores each folded digest in place of the one that it came from.
func foldInPlace(ctx context.Context, batches []batch, runs *toolRunSpool, options Options) error {
	return parallel.Do(ctx, options.Workers, len(batches), func() func(int) error {
		f, packer := foldWorker{options: options, runs: runs}, packed.Packer{}
		return func(i int) error {
			for _, c := range batches[i].conversations {
				spans, err := f.fold(c)
				if err != nil {
					return err
				}
				for _, s := range spans {
					s.stored.Packed = packer.Pack(s.Digest)
				}
			}
			return nil
		}
	})
}

// sampleRate returns the lowest rate below 1 that the spans or the configuration give, or 0.
func sampleRate(spans []countedSpan, configured float64) float64 {
	rate := cmp.Or(configured, 1)
	for i := range spans {
		rate = min(rate, cmp.Or(float64(spans[i].SampleRate), 1))
	}
	if rate == 1 {
		return 0
	}
	return rate
}

// unordered reports whether the times leave the order of a conversation's steps open: one has
// no time at all, or only some have a possible one. Times that are all in another unit keep their order.
func unordered(spans []countedSpan) bool {
	steps, placed, timeless := 0, 0, false
	for i := range spans {
		if s := &spans[i]; s.Kind != genai.Container {
			steps, timeless = steps+1, timeless || s.Start == 0
			if span.PossibleTime(s.Start) {
				placed++
			}
		}
	}
	return steps > 1 && (timeless || 0 < placed && placed < steps)
}
