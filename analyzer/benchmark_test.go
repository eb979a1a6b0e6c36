package analyzer

import (
	"cmp"
	"io"
	"os"
	"testing"
)

// BenchmarkAnalyze is for profiles. It reads SPANMEND_ARCHIVE, or else the demo.
func BenchmarkAnalyze(b *testing.B) {
	paths := []string{cmp.Or(os.Getenv("SPANMEND_ARCHIVE"), "../testdata/demo")}
	b.ReportAllocs()
	for b.Loop() {
		report, err := Analyze(b.Context(), paths, AnalyzeOptions{})
		if err == nil {
			err = report.Write(io.Discard, JSON)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
