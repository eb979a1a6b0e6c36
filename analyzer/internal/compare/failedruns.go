package compare

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/divergence"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/span"
)

// A FailedRun is a run of the candidate that failed.
type FailedRun struct {
	Task         string       `json:"task,omitempty"`
	Conversation string       `json:"conversation_id"`
	Trace        span.TraceID `json:"trace_id"`
	// BaselineTrace is that of a run of the same task that succeeded.
	BaselineTrace span.TraceID `json:"baseline_trace_id,omitzero"`

	baselineConversation string
}

func findFailedRuns(arm *Arm, tasks []task) []FailedRun {
	failed := []FailedRun{}
	if len(tasks) == 0 {
		for _, e := range endedIn(outcomes.Failure, arm.entries) {
			failed = append(failed, FailedRun{Conversation: e.id, Trace: e.trace})
		}
	}
	for _, task := range tasks {
		if lost := task.losses(); len(lost) > 0 {
			wonBefore := endedIn(outcomes.Success, task[baseline])
			failed = append(failed, FailedRun{
				Task: lost[0].tasks[0], Conversation: lost[0].id, Trace: lost[0].trace, BaselineTrace: wonBefore[0].trace, baselineConversation: wonBefore[0].id,
			})
		}
	}
	return failed
}

// losses returns the candidate's failed runs, if the baseline's odds of success were higher.
func (t task) losses() []*entry {
	wonBefore, lostBefore := endedIn(outcomes.Success, t[baseline]), endedIn(outcomes.Failure, t[baseline])
	won, lost := endedIn(outcomes.Success, t[candidate]), endedIn(outcomes.Failure, t[candidate])
	if len(wonBefore)*len(lost) > len(won)*len(lostBefore) {
		return lost
	}
	return nil
}

// findDivergences compares each task's losses with its passing runs, the baseline's first. Without pairing it returns nil.
func findDivergences(archives []Archive, entries [][]*entry, tasks []task, options Options) *divergence.Result {
	if len(tasks) == 0 {
		return nil
	}
	// numbers has the task of each run that is compared.
	numbers := map[*entry]int{}
	for i, t := range tasks {
		for _, e := range slices.Concat(endedIn(outcomes.Success, slices.Concat(t[baseline], t[candidate])), t.losses()) {
			numbers[e] = i
		}
	}
	compared := divergence.NewTasks(archives[0].Store())
	for i, archive := range archives {
		next := entries[i]
		for c := range archive.Scan(tables.UseColumns) {
			e := next[0]
			next = next[1:]
			if number, found := numbers[e]; found {
				run := divergence.NewRun(c, options.Divergence)
				run.InBaseline = e.side == baseline
				compared.Add(number, e.tasks[0], e.run.Outcome == outcomes.Success, run)
			}
		}
	}
	return divergence.Find(compared)
}

func endedIn(outcome outcomes.Outcome, entries []*entry) (found []*entry) {
	for _, e := range entries {
		if e.run.Outcome == outcome {
			found = append(found, e)
		}
	}
	return found
}
