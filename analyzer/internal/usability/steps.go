package usability

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// lastStep is the step that also counts all later ones.
const lastStep = 10

// A Step is all the calls at one depth of a turn's tool loop. Steps show whether a model stops reasoning as the loop goes on.
type Step struct {
	// Step is 1 for a turn's first call. The tenth includes all later ones.
	Step  int   `json:"step"`
	Calls int64 `json:"calls"`
	// Reasoned counts the calls that show reasoning, as content or as tokens.
	Reasoned int64 `json:"calls_that_reasoned"`
	// ReasoningTokens is the sum over the Reporting calls.
	ReasoningTokens count.Count `json:"reasoning_tokens"`
	Reporting       int64       `json:"calls_reporting_tokens"`
	// Replays counts the calls that had to return signed reasoning, and Intact those that did.
	Replays    int64    `json:"replays_judged"`
	Intact     int64    `json:"replays_intact"`
	ReplayRate *float64 `json:"replay_rate"`
}

// stepCounts has the Step at each depth of the tool loop, from the first.
type stepCounts [lastStep]Step

var stepColumns = tables.Selection{
	tables.Calls: {
		tables.SpanColumn, tables.TurnColumn, tables.PreviousColumn, tables.AggregateColumn,
		tables.OutcomeColumn, tables.ReasoningColumn, tables.ReasonedColumn,
	},
	tables.Verdicts: {tables.SpanColumn, tables.LayerColumn, tables.VerdictColumn},
}

func (s *stepCounts) add(c *tables.Conversation) {
	replays := map[span.ID]layers.Verdict{}
	for i := range c.Verdicts {
		if v := &c.Verdicts[i]; v.Layer == passes.Reasoning {
			replays[v.Span] = v.Verdict
		}
	}
	depths := make([]int, len(c.Calls))
	for i := range c.Calls {
		call := &c.Calls[i]
		if previous := call.Prefix.Previous; previous.Known() && c.Calls[previous.Value()].Turn == call.Turn {
			depths[i] = min(depths[previous.Value()]+1, lastStep-1)
		}
		if !call.Aggregate {
			s[depths[i]].add(call, replays[call.Span])
		}
	}
}

func (s *Step) add(call *tables.Call, replay layers.Verdict) {
	s.Calls++
	tokens := call.Usage.Reasoning
	if call.Flags&digest.Reasoned != 0 || tokens.Value() > 0 {
		s.Reasoned++
	}
	if tokens.Known() {
		s.Reporting++
		s.ReasoningTokens = s.ReasoningTokens.Plus(tokens)
	}
	// Failed calls would skew the rate: every dialect shows that a provider refused replayed reasoning, but only some that it was intact.
	if replay.Judged() && call.Outcome != tables.Errored {
		s.Replays++
		if replay == layers.OK {
			s.Intact++
		}
	}
}

func (s *stepCounts) list() []Step {
	steps := []Step{}
	if !slices.ContainsFunc(s[:], func(step Step) bool { return step.Reasoned+step.Replays > 0 }) {
		return steps
	}
	for i, step := range s {
		if step.Calls > 0 {
			step.Step, step.ReplayRate = i+1, share(step.Intact, step.Replays)
			steps = append(steps, step)
		}
	}
	return steps
}
