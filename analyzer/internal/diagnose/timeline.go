package diagnose

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/replay"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// A Step is one span of a conversation's timeline: a call, a tool run, or another span with a verdict.
type Step struct {
	// Number counts steps from 1.
	Number  int    `json:"step"`
	Turn    int    `json:"turn"`
	TraceID string `json:"trace_id"`
	SpanID  string `json:"span_id"`
	// After is the seconds since the conversation began.
	After float64 `json:"after_seconds"`
	// Type is "call", "tool" or a layer's name, and Name the model or the tool.
	Type  string `json:"type"`
	Name  string `json:"name"`
	Agent string `json:"agent,omitempty"`
	// Result is a call's outcome, or "ok" or "failed" for a tool run.
	Result   string     `json:"result"`
	Cost     totals.USD `json:"cost_usd"`
	Findings []*Finding `json:"findings"`

	place    *tables.Place
	call     *tables.Call
	run      *tables.ToolRun
	verdicts []*tables.Verdict
	miss     *ledger.Miss
	// payer is the call that this step is, or else the latest before it.
	payer *Step
}

// timeline puts a conversation's rows in one time order. misses has an entry for each of its calls.
func timeline(c *tables.Conversation, misses []*ledger.Miss) []*Step {
	var steps []*Step
	bySpan := map[span.Key]*Step{}
	add := func(s *Step) {
		steps, bySpan[replay.Key(s.place)] = append(steps, s), s
	}
	for i := range c.Calls {
		if call := &c.Calls[i]; !call.Aggregate {
			add(&Step{Type: "call", Name: call.Model, Result: string(call.Outcome), place: &call.Place, call: call, miss: misses[i]})
		}
	}
	for i := range c.ToolRuns {
		run, result := &c.ToolRuns[i], "ok"
		if run.Failed {
			result = "failed"
		}
		add(&Step{Type: "tool", Name: run.Tool, Result: result, place: &run.Place, run: run})
	}
	for i := range c.Verdicts {
		v := &c.Verdicts[i]
		if bySpan[replay.Key(&v.Place)] == nil {
			add(&Step{Type: string(v.Layer), Name: v.Tool, Result: string(v.Verdict), place: &v.Place})
		}
		s := bySpan[replay.Key(&v.Place)]
		s.verdicts = append(s.verdicts, v)
	}
	slices.SortStableFunc(steps, func(a, b *Step) int {
		return cmp.Or(a.place.Start.Compare(b.place.Start), a.place.End.Compare(b.place.End))
	})
	var payer *Step
	for i, s := range steps {
		if s.call != nil {
			payer = s
		}
		s.Number, s.Turn, s.Agent, s.payer, s.Findings = i+1, s.place.Turn, s.place.Agent, payer, []*Finding{}
		s.TraceID, s.SpanID, s.After = s.place.Trace.String(), s.place.Span.String(), s.place.Start.Sub(c.Start).Seconds()
	}
	return steps
}

// A success is something that went right. Fields that are not set do not matter to it.
type success struct {
	layer       judge.Layer
	tool, agent string
	turn        int
	request     uint64
}

// successes gives the last step at which each success was seen.
type successes map[success]int

// Layers of a success that only tell calls apart.
const (
	answered judge.Layer = "answered"
	acted    judge.Layer = "acted"
)

func successesOf(steps []*Step) successes {
	last := successes{}
	for _, s := range steps {
		note := func(seen success) { last[seen] = s.Number }
		if s.run != nil && !s.run.Failed {
			note(success{layer: layerToolRun, tool: s.run.Tool})
		}
		if call := s.call; call != nil && (call.Outcome == tables.Usable || call.Outcome == tables.Unchecked || call.Repairable) {
			note(success{layer: answered, agent: s.Agent})
			note(success{layer: answered, agent: s.Agent, turn: s.Turn})
			if call.RequestHash != 0 {
				note(success{request: call.RequestHash})
			}
			if call.ToolCalls > 0 {
				note(success{layer: acted, agent: s.Agent})
			}
		}
		for _, v := range s.verdicts {
			if v.Verdict == layers.OK && (s.run == nil || !s.run.Failed) {
				note(success{layer: v.Layer, agent: s.Agent})
				note(success{layer: v.Layer, agent: s.Agent, turn: s.Turn})
				note(success{layer: v.Layer, tool: v.Tool})
			}
		}
	}
	return last
}

// recovered reports whether a later step made good a finding of step s. v is nil if no verdict is behind it.
func (last successes) recovered(s *Step, kind Kind, v *tables.Verdict) bool {
	later := func(wanted success) bool { return last[wanted] > s.Number }
	if s.call != nil && s.call.Outcome != tables.Usable && !s.call.Repairable && later(success{request: s.call.RequestHash}) {
		return true
	}
	switch kind.Cause {
	case reasonUnapproved:
		return false
	case reasonCallFailed, reasonEmptyReply:
		return later(success{layer: answered, agent: s.Agent})
	case reasonAnnounced:
		return later(success{layer: acted, agent: s.Agent})
	case reasonToolFailed:
		return later(success{layer: layerToolRun, tool: s.Name})
	case reasonStorm, reasonNoProgress:
		return later(success{layer: kind.Layer, agent: s.Agent, turn: s.Turn})
	}
	switch {
	case v == nil:
		return later(success{layer: answered, agent: s.Agent, turn: s.Turn})
	case v.Layer == judge.Output:
		return later(success{layer: v.Layer, agent: s.Agent, turn: s.Turn})
	case v.Layer == judge.Tool:
		// The application ran the tool after all, or the model called it, or in this turn another, properly.
		return later(success{layer: layerToolRun, tool: v.Tool}) || later(success{layer: v.Layer, agent: s.Agent, turn: s.Turn}) ||
			v.Tool != "" && later(success{layer: v.Layer, tool: v.Tool})
	}
	return later(success{layer: v.Layer, agent: s.Agent})
}
