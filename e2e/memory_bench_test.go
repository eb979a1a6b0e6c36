//go:build e2e

package e2e

import (
	"encoding/json"
	"io"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/analyzer"
	"github.com/spanmend/spanmend/internal/synth"
)

// BenchmarkMemoryBudget pipes small calls among other spans to the analyzer, and fails if that takes
// more than its default budget and a quarter. Run it with `make bench-memory`.
func BenchmarkMemoryBudget(b *testing.B) {
	calls, err := strconv.Atoi(os.Getenv("SPANMEND_BENCH_CALLS"))
	if err != nil {
		b.Skip("make bench-memory runs this")
	}
	var run sample
	for b.Loop() {
		spans, generator := io.Pipe()
		go func() { generator.CloseWithError(synth.WriteTraffic(generator, calls)) }()
		run = analyzeAsJSON("-").measureOn(b, spans)
	}
	var report struct {
		Input  struct{ Spans int }
		Totals struct {
			Calls int `json:"llm_calls"`
		}
	}
	require.NoError(b, json.Unmarshal(run.output, &report))
	require.Equal(b, calls*synth.SpansPerCall, report.Input.Spans)
	require.Equal(b, calls, report.Totals.Calls)
	require.LessOrEqual(b, run.peak, int64(analyzer.DefaultMemory*5/4), "the peak of resident memory")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(run.peak)/mebibyte, "peak-MiB")
	b.ReportMetric(run.cpu.Seconds(), "cpu-s")
	b.ReportMetric(run.wall.Seconds(), "wall-s")
}
