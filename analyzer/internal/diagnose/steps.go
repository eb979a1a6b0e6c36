package diagnose

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/divergence"
	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/span"
)

// A Step is one span of a conversation's timeline: a call, a tool run, or another span with a verdict.
type Step struct {
	// Number counts steps from 1.
	Number  int    `json:"step"`
	Turn    int    `json:"turn"`
	TraceID string `json:"trace_id"`
	SpanID  string `json:"span_id"`
	// After is the seconds since the conversation began, if the times show that.
	After *float64 `json:"after_seconds"`
	// Type is "call", "tool" or a layer's name, and Name the model or the tool.
	Type  string `json:"type"`
	Name  string `json:"name"`
	Agent string `json:"agent,omitempty"`
	// Result is a call's outcome, or "ok" or "failed" for a tool run.
	Result   string     `json:"result"`
	Cost     usd.Amount `json:"cost_usd"`
	Findings []*Finding `json:"findings"`

	stepRows
}

// stepRows is what a Step was worked out from.
type stepRows struct {
	place    *tables.Place
	call     *tables.Call
	run      *tables.ToolRun
	verdicts []*tables.Verdict
	miss     *ledger.Miss
	// purpose is that of a tool run.
	purpose tooluse.Purpose
	// asked are the uses of tools that a call's reply asks for. answered is a tool run's own, or those whose results a call brings back.
	asked, answered []attempt
	// lastCall is this step if it is a call, else the latest call before it. A finding here is charged that call's cost.
	lastCall *Step
}

// typeCall is the Type of a call.
const typeCall = "call"

func (s Step) withoutRows() *Step {
	s.stepRows = stepRows{}
	return &s
}

// timeline puts a conversation's rows in one time order. misses has an entry for each of its calls.
func timeline(c *tables.Conversation, misses []*ledger.Miss, tools divergence.Config) []*Step {
	var steps []*Step
	bySpan := map[span.Key]*Step{}
	add := func(s *Step) {
		steps, bySpan[s.place.Key()] = append(steps, s), s
	}
	for i := range c.Calls {
		if call := &c.Calls[i]; !call.Aggregate {
			add(&Step{Type: typeCall, Name: call.Model, Result: string(call.Outcome), Cost: call.Cost.USD, stepRows: stepRows{place: &call.Place, call: call, miss: misses[i]}})
		}
	}
	for i := range c.ToolRuns {
		run, result := &c.ToolRuns[i], "ok"
		if run.Failed {
			result = "failed"
		}
		add(&Step{Type: "tool", Name: run.Tool, Result: result, stepRows: stepRows{place: &run.Place, run: run, purpose: tools.Purpose(run.Tool, run.Purpose)}})
	}
	for i := range c.Verdicts {
		v := &c.Verdicts[i]
		if bySpan[v.Key()] == nil {
			add(&Step{Type: string(v.Layer), Name: v.Tool, Result: string(v.Verdict), stepRows: stepRows{place: &v.Place}})
		}
		s := bySpan[v.Key()]
		s.verdicts = append(s.verdicts, v)
	}
	slices.SortStableFunc(steps, func(a, b *Step) int {
		return cmp.Or(a.place.Start.Compare(b.place.Start), a.place.End.Compare(b.place.End))
	})
	var lastCall *Step
	for i, s := range steps {
		if s.call != nil {
			lastCall = s
		}
		s.Number, s.Turn, s.Agent, s.lastCall, s.Findings = i+1, s.place.Turn, s.place.Agent, lastCall, []*Finding{}
		s.TraceID, s.SpanID, s.After = s.place.Trace.String(), s.place.Span.String(), tables.Seconds(c.Start, s.place.Start)
	}
	noteAttempts(steps, tools)
	return steps
}
