//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

func encode(batch ptrace.Traces) []byte {
	return must(new(ptrace.ProtoMarshaler).MarshalTraces(batch))
}

func parseLines(archive []byte) []ptrace.Traces { return must(synth.Read(archive)) }

// inBatches cuts the spans into batches of the given size, in their order.
func inBatches(size int, spans []synth.Span) (batches []ptrace.Traces) {
	for chunk := range slices.Chunk(spans, size) {
		batches = append(batches, synth.Batch(chunk...))
	}
	return batches
}

func writeFile(tb testing.TB, name string, content []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// writeArchive writes the batches as OTLP/JSON lines and returns the file's path.
func writeArchive(tb testing.TB, batches []ptrace.Traces) string {
	tb.Helper()
	var lines bytes.Buffer
	for _, batch := range batches {
		if err := synth.Write(&lines, batch, false); err != nil {
			tb.Fatal(err)
		}
	}
	return writeFile(tb, "sent.jsonl", lines.Bytes())
}

// spanmend runs bin/spanmend and returns what it writes to stdout.
func spanmend(tb testing.TB, args ...string) []byte {
	tb.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(tb.Context(), inRepo(tb, "bin", "spanmend"), args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		tb.Fatalf("spanmend %q: %v\n%s", args, err, &stderr)
	}
	return stdout
}

// An analysis is the part of `spanmend analyze --format json` that tests compare.
type analysis struct {
	Totals struct {
		Conversations int `json:"conversations"`
		Calls         int `json:"llm_calls"`
		InputTokens   int `json:"input_tokens"`
		OutputTokens  int `json:"output_tokens"`
	} `json:"totals"`
	Layers map[string]verdictCounts `json:"layers"`
}

type verdictCounts struct{ OK, Repaired, Rejected, Unchecked int }

func analyze(tb testing.TB, args ...string) (result analysis) {
	tb.Helper()
	if err := json.Unmarshal(spanmend(tb, append([]string{"analyze", "--format", "json"}, args...)...), &result); err != nil {
		tb.Fatal(err)
	}
	return result
}

// wantAnnotations fails the test for each of the spans whose attributes differ.
func wantAnnotations(tb testing.TB, spans []synth.Span, got, want synth.Annotations) {
	tb.Helper()
	for i, s := range spans {
		if got.Of(s) == nil {
			tb.Errorf("span %d (%s) is lost", i, s.Name())
			continue
		}
		names := maps.Clone(got.Of(s))
		maps.Copy(names, want.Of(s))
		for _, name := range slices.Sorted(maps.Keys(names)) {
			if got.Of(s)[name] != want.Of(s)[name] {
				tb.Errorf("span %d (%s): repair.%s is %q, want %q", i, s.Name(), name, got.Of(s)[name], want.Of(s)[name])
			}
		}
	}
}
