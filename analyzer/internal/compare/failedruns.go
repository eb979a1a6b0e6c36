package compare

import (
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/internal/span"
)

// A FailedRun is a run of the candidate that failed.
type FailedRun struct {
	Task         string       `json:"task,omitempty"`
	Conversation string       `json:"conversation_id"`
	Trace        span.TraceID `json:"trace_id"`
	// BaselineTrace is that of a run of the same task that succeeded.
	BaselineTrace span.TraceID `json:"baseline_trace_id,omitzero"`
}

func findFailedRuns(arm *Arm, tasks []task) []FailedRun {
	failed := []FailedRun{}
	if len(tasks) == 0 {
		for _, e := range endedIn(outcomes.Failure, arm.entries) {
			failed = append(failed, FailedRun{Conversation: e.id, Trace: e.trace})
		}
	}
	for _, task := range tasks {
		wonBefore, lostBefore := endedIn(outcomes.Success, task[baseline]), endedIn(outcomes.Failure, task[baseline])
		won, lost := endedIn(outcomes.Success, task[candidate]), endedIn(outcomes.Failure, task[candidate])
		// The baseline's odds of success were higher.
		if len(wonBefore)*len(lost) > len(won)*len(lostBefore) {
			failed = append(failed, FailedRun{Task: lost[0].tasks[0], Conversation: lost[0].id, Trace: lost[0].trace, BaselineTrace: wonBefore[0].trace})
		}
	}
	return failed
}

func endedIn(outcome outcomes.Outcome, entries []*entry) (found []*entry) {
	for _, e := range entries {
		if e.run.Outcome == outcome {
			found = append(found, e)
		}
	}
	return found
}
