package diagnose

import (
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
)

// A success describes a step that went right, such as "this tool ran" or "this agent replied in turn 3". It is a
// map key: a step is recorded under each combination of fields by which recovered may look for it.
type success struct {
	layer       digest.Layer
	tool, agent string
	turn        int
	request     uint64
}

// lastSuccesses gives the last step at which each success was seen.
type lastSuccesses map[success]int

// These stand in for a layer in the successes of model calls.
const (
	replied    digest.Layer = "answered"
	calledTool digest.Layer = "acted"
)

// These stand in for a layer in the successes of any tool, and of any that may have changed something.
const (
	ranTool   digest.Layer = "ran"
	ranAction digest.Layer = "changed"
)

func findLastSuccesses(steps []*Step) lastSuccesses {
	last := lastSuccesses{}
	for _, s := range steps {
		note := func(seen success) { last[seen] = s.Number }
		if s.run != nil && !s.run.Failed {
			note(success{layer: layerToolRun, tool: s.run.Tool})
		}
		if s.run != nil && s.run.Use().Result == tooluse.Succeeded {
			note(success{layer: ranTool, agent: s.Agent, turn: s.Turn})
			if mayChange(s.purpose) {
				note(success{layer: ranAction, agent: s.Agent, turn: s.Turn})
			}
		}
		if call := s.call; call != nil && (call.Outcome == tables.Usable || call.Outcome == tables.Unchecked || call.Repairable) {
			note(success{layer: replied, agent: s.Agent})
			note(success{layer: replied, agent: s.Agent, turn: s.Turn})
			if call.RequestHash != 0 {
				note(success{request: call.RequestHash})
			}
			if call.ToolCalls > 0 {
				note(success{layer: calledTool, agent: s.Agent})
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

// recovered reports whether a later step recovered from a finding of step s. v is nil if no verdict is behind it.
func (last lastSuccesses) recovered(s *Step, kind Kind, v *tables.Verdict) bool {
	later := func(wanted success) bool { return last[wanted] > s.Number }
	if s.call != nil && s.call.Outcome != tables.Usable && !s.call.Repairable && later(success{request: s.call.RequestHash}) {
		return true
	}
	switch kind.Cause {
	case reasonUnapproved:
		return false
	case reasonCallFailed, reasonEmptyReply:
		return later(success{layer: replied, agent: s.Agent})
	case reasonAnnounced:
		return later(success{layer: calledTool, agent: s.Agent})
	case reasonToolFailed:
		// Any tool may stand in for a look-up, but only an action for an action. The agent may ask the human first, which starts a turn.
		means := ranAction
		if s.purpose == tooluse.Lookup {
			means = ranTool
		}
		otherMeans := later(success{layer: means, agent: s.Agent, turn: s.Turn}) || later(success{layer: means, agent: s.Agent, turn: s.Turn + 1})
		return later(success{layer: layerToolRun, tool: s.Name}) || otherMeans && s.purpose != tooluse.Check
	case reasonStorm, reasonNoProgress:
		return later(success{layer: kind.Layer, agent: s.Agent, turn: s.Turn})
	}
	switch {
	case v == nil:
		return later(success{layer: replied, agent: s.Agent, turn: s.Turn})
	case v.Layer == passes.Output:
		return later(success{layer: v.Layer, agent: s.Agent, turn: s.Turn})
	case v.Layer == passes.Tool:
		// The application ran the tool after all, or the model made a valid call: of any tool in this turn, or of this tool at any time.
		return later(success{layer: layerToolRun, tool: v.Tool}) || later(success{layer: v.Layer, agent: s.Agent, turn: s.Turn}) ||
			v.Tool != "" && later(success{layer: v.Layer, tool: v.Tool})
	}
	return later(success{layer: v.Layer, agent: s.Agent})
}
