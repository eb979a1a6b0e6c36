package repairprocessor

import (
	"testing"

	"github.com/spanmend/spanmend/internal/synth"
)

func BenchmarkOtherSpans(b *testing.B) {
	r, traces := newRig(b, Config{}), synth.Batch(otherSpans()...)
	b.ReportAllocs()
	for b.Loop() {
		_, _ = r.processTraces(b.Context(), traces)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*traces.SpanCount()), "ns/span")
}
