package divergence

import (
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/internal/span"
)

// A Run is what one conversation did that may have changed something.
type Run struct {
	// InBaseline is true for a run of the first of two arms.
	InBaseline bool

	id    string
	trace span.TraceID
	// actions are in time order.
	actions []action
	// partial is true if it may have taken actions that were not seen.
	partial bool
	// unreadable says why its actions are not known, if they are not.
	unreadable reason
}

// An action is a use of a tool that did not fail, and is not known to be a look-up.
type action struct {
	tool      string
	arguments []tooluse.Argument
	// span is the tool run's or, without one, that of the call that asked for it.
	span  span.Key
	start time.Time
	// presumed is true if nothing says that the tool changes anything.
	presumed bool
}

// NewRun takes the actions from a conversation that has at least the tables.UseColumns. It keeps no reference to c.
func NewRun(c *tables.Conversation, config Config) *Run {
	r := &Run{id: c.ID, partial: c.Incomplete()}
	if len(c.Traces) > 0 {
		r.trace = c.Traces[0]
	}
	if !c.ArgumentsKept {
		r.unreadable = reasonNotKept
		return r
	}
	hasToolSpans, hasContent := len(c.ToolRuns) > 0, false
	for i := range c.ToolRuns {
		run := &c.ToolRuns[i]
		hasContent = hasContent || run.Arguments != nil
		r.add(run.Use(), &run.Place, config)
	}
	for i := range c.Calls {
		call := &c.Calls[i]
		if call.Aggregate || call.Outcome == tables.Errored || call.Outcome == tables.Cancelled {
			continue
		}
		hasContent = hasContent || call.ReplyLoss == ""
		if call.ReplyLoss != "" && !hasToolSpans {
			r.unreadable = reasonNoContent
		}
		// Where tools have spans, a faulty call without one was refused, whatever its result says.
		if hasToolSpans && call.Outcome == tables.Unusable {
			continue
		}
		for _, use := range call.Uses {
			// Without tool spans, nothing can show the results of the last reply's calls, so they count as made.
			if use.Result != "" || !hasToolSpans && i == len(c.Calls)-1 {
				r.add(use, &call.Place, config)
			} else if mayAct(config.Purpose(use.Tool, use.Stated)) {
				r.partial = true
			}
		}
	}
	if !hasContent {
		r.unreadable = reasonNoContent
	}
	slices.SortStableFunc(r.actions, func(a, b action) int { return a.start.Compare(b.start) })
	return r
}

func mayAct(purpose tooluse.Purpose) bool { return purpose == tooluse.Action || purpose == "" }

func (r *Run) add(use tooluse.Use, place *tables.Place, config Config) {
	purpose := config.Purpose(use.Tool, use.Stated)
	switch {
	case use.Result == tooluse.Failed || !mayAct(purpose):
	case use.Arguments == nil:
		r.unreadable = reasonNoContent
	default:
		compared := slices.DeleteFunc(slices.Clone(use.Arguments), func(a tooluse.Argument) bool { return config.ignores(use.Tool, a.Path) })
		r.actions = append(r.actions, action{use.Tool, compared, place.Key(), place.Start, purpose == ""})
	}
}
