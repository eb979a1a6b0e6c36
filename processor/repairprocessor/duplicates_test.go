package repairprocessor

import (
	"testing"

	"github.com/spanmend/spanmend/internal/duplicatecases"
)

func TestMetricsFollowTheSharedCases(t *testing.T) {
	cases, err := duplicatecases.All()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			r := newRig(t, Config{})
			var got duplicatecases.Totals
			for _, batch := range c.Batches() {
				repeated := r.sum("repeated_spans")
				if _, err := r.processTraces(t.Context(), batch); err != nil {
					t.Fatal(err)
				}
				// No metric counts calls, so they are the model calls that were not counted as repeats.
				kind, isGenAI := batch.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).Attributes().Get("repair.span.kind")
				if isGenAI && kind.Str() == "model_call" && r.sum("repeated_spans") == repeated {
					got.Calls++
				}
			}
			got.Input, got.Output = r.sum("tokens", "kind=input"), r.sum("tokens", "kind=output")
			got.OK, got.Rejected = r.sum("verdicts", "layer=tool", "verdict=ok"), r.sum("verdicts", "layer=tool", "verdict=rejected")
			want := c.Want
			if c.InLine != nil {
				if want = c.InLine.Want; want == c.Want || c.InLine.Why == "" {
					t.Error("in_line must differ from want, and say why")
				}
			}
			if got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}
