package repairprocessor

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// capturedBatches returns a capture's spans in the order in which they ended, in batches of the given size.
func capturedBatches(t *testing.T, path string, size int) (batches []ptrace.Traces) {
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(reader)
	var singles []ptrace.ResourceSpans
	for line := range bytes.Lines(text) {
		traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
		if err != nil {
			t.Fatal(err)
		}
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, s := range scope.Spans().All() {
					single := ptrace.NewResourceSpans()
					resource.Resource().CopyTo(single.Resource())
					scope.Scope().CopyTo(single.ScopeSpans().AppendEmpty().Scope())
					s.CopyTo(single.ScopeSpans().At(0).Spans().AppendEmpty())
					singles = append(singles, single)
				}
			}
		}
	}
	slices.SortStableFunc(singles, func(a, b ptrace.ResourceSpans) int {
		return cmp.Compare(a.ScopeSpans().At(0).Spans().At(0).EndTimestamp(), b.ScopeSpans().At(0).Spans().At(0).EndTimestamp())
	})
	for chunk := range slices.Chunk(singles, size) {
		batch := ptrace.NewTraces()
		for _, single := range chunk {
			single.MoveTo(batch.ResourceSpans().AppendEmpty())
		}
		batches = append(batches, batch)
	}
	return batches
}

func TestLiteLLMCountsOnceInAnyBatches(t *testing.T) {
	for name, loops := range map[string]int64{"parent": 1, "phoenix": 1, "responses": 0, "30tools": 1} {
		for _, size := range []int{1, 2, 3, 7, 100} {
			t.Run(fmt.Sprint(name, size), func(t *testing.T) {
				r := newRig(t, Config{})
				for _, batch := range capturedBatches(t, "../../testdata/litellm/"+name+".jsonl.gz", size) {
					if _, err := r.processTraces(t.Context(), batch); err != nil {
						t.Fatal(err)
					}
				}
				verdicts := func(layer, verdict string) int64 { return r.sum("verdicts", "layer="+layer, "verdict="+verdict) }
				got := []int64{
					r.sum("tokens", "kind=input"), r.sum("tokens", "kind=output"), r.sum("tokens", "kind=cache_read"),
					verdicts("tool", "ok"), verdicts("tool", "repaired"), verdicts("tool", "rejected"),
					verdicts("output", "ok"), verdicts("output", "repaired"), verdicts("plan", "repaired"),
				}
				if want := []int64{35445, 1139, 32000, 5, 3, 1, 1, 1, loops}; !slices.Equal(got, want) {
					t.Errorf("tokens and verdicts are %v, want %v", got, want)
				}
				if unchecked := verdicts("tool", "unchecked"); size == 100 && unchecked != 0 {
					t.Errorf("%d calls also count as unchecked, though both of their spans were in the batch", unchecked)
				}
			})
		}
	}
}
