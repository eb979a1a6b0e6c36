package ingest

import (
	"cmp"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// fold puts every verdict in place on a conversation's spans.
func fold(history *judge.History, spans []countedSpan, runs toolRunSpool, options Options) {
	history.Restart(timeline.Options{
		Window: options.Window, Sampled: sampleRate(spans, options.SampleRate) > 0, Unordered: unordered(spans),
	})
	for _, s := range spans {
		if run := runs.get(s.Digest); run != nil {
			history.FoldRun(s.Digest, run)
		} else {
			history.Fold(s.Digest)
		}
	}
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
