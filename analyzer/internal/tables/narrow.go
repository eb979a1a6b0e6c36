package tables

import (
	"slices"

	"github.com/spanmend/spanmend/internal/count"
)

// Narrow returns the rows whose Place is wanted, and counts the others in
// LeftOut. Verdicts stand as they were made with the whole history in view.
// A conversation that loses some of its calls is marked as unfinished, and one
// that loses all its rows is dropped.
func (s *Set) Narrow(wanted func(*Place) bool) *Set {
	var dropped int64
	narrowed := s.Edit(func(c *Conversation) bool {
		calls, runs := len(c.Calls), len(c.ToolRuns)
		c.Calls = narrowCalls(c.Calls, wanted)
		c.ToolRuns = slices.DeleteFunc(c.ToolRuns, func(r ToolRun) bool { return !wanted(&r.Place) })
		c.Verdicts = slices.DeleteFunc(c.Verdicts, func(v Verdict) bool { return !wanted(&v.Place) })
		c.Mismatches = slices.DeleteFunc(c.Mismatches, func(m Mismatch) bool { return !wanted(&m.Place) })
		c.Unfinished = c.Unfinished || len(c.Calls) < calls
		dropped += int64(calls - len(c.Calls) + runs - len(c.ToolRuns))
		return len(c.Calls)+len(c.ToolRuns)+len(c.Verdicts) > 0
	})
	narrowed.Input.LeftOut.Filtered += dropped
	return narrowed
}

// narrowCalls keeps each Prefix pointing at the right call. A call whose previous one is gone starts its thread.
func narrowCalls(calls []Call, wanted func(*Place) bool) []Call {
	moved := make([]count.Count, len(calls))
	kept := calls[:0]
	for i, call := range calls {
		if !wanted(&call.Place) {
			continue
		}
		if prefix := &call.Prefix; prefix.Previous.Known() {
			if prefix.Previous = moved[prefix.Previous.Value()]; !prefix.Previous.Known() {
				*prefix = Prefix{Thread: prefix.Thread, PromptBytes: prefix.PromptBytes, Messages: prefix.Messages}
			}
		}
		moved[i] = count.Of(int64(len(kept)))
		kept = append(kept, call)
	}
	return kept
}
