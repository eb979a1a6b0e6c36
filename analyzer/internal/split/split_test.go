package split

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
)

func TestEachRowFallsInItsOwnGroup(t *testing.T) {
	late := tables.Place{Start: time.Date(2026, 11, 3, 23, 59, 0, 0, time.UTC), Agent: "planner", Attributes: map[string]string{"region": "eu"}}
	next := tables.Place{Start: late.Start.Add(time.Minute), Version: "2"}
	conversation := &tables.Conversation{
		Service: "shop",
		Calls: []tables.Call{
			{Place: late, Model: "small", Usage: genai.Usage{Input: count.Of(10)}},
			{Place: next, Model: "large", Usage: genai.Usage{Input: count.Of(20)}},
		},
		ToolRuns: []tables.ToolRun{{Place: late, Tool: "search", Failed: true}},
		Verdicts: []tables.Verdict{{Place: next, Layer: passes.Tool, Model: "large", Tool: "pay", Result: layers.Result{Verdict: layers.OK}}},
	}
	for _, c := range []struct{ keys, want, unseen []string }{
		{[]string{"model"}, []string{"[large] 20 in, 0 failed, 1 layers", "[small] 10 in, 1 failed, 0 layers"}, nil},
		{[]string{"service"}, []string{"[shop] 30 in, 1 failed, 1 layers"}, nil},
		{[]string{"tool"}, []string{"[pay] 0 failed, 1 layers", "[search] 1 failed, 0 layers"}, nil},
		{[]string{"day", "agent"}, []string{"[2026-11-03 planner] 10 in, 1 failed, 0 layers", "[2026-11-04 ] 20 in, 0 failed, 1 layers"}, nil},
		{[]string{"hour", "version"}, []string{"[2026-11-03T23:00Z ] 10 in, 1 failed, 0 layers", "[2026-11-04T00:00Z 2] 20 in, 0 failed, 1 layers"}, nil},
		{[]string{"region", "zone"}, []string{"[ ] 20 in, 0 failed, 1 layers", "[eu ] 10 in, 1 failed, 0 layers"}, []string{"zone"}},
	} {
		split := By(rowtest.SetOf(conversation), c.keys)
		var got []string
		for _, group := range split.Groups() {
			line := fmt.Sprint(group.values, " ")
			if group.Totals != nil {
				line += fmt.Sprint(group.Totals.Input.Value(), " in, ")
			}
			got = append(got, fmt.Sprintf("%s%d failed, %d layers", line, group.FailedToolRuns, len(group.Layers)))
		}
		if !slices.Equal(got, c.want) || !slices.Equal(split.Unseen(), c.unseen) {
			t.Errorf("by %v: %q with %q unseen, want %q with %q", c.keys, got, split.Unseen(), c.want, c.unseen)
		}
	}
}
