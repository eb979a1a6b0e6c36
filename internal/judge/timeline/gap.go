package timeline

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// timing is how fast a thread goes. Where calls record no history, a pause
// long enough to hold a whole step is the only sign that steps are still to arrive.
type timing struct {
	// quickestStep is the least time from one call's start to the next, or 0 if that is unknown.
	quickestStep int64
	// longestPause is the longest time without a span since the last gap.
	longestPause int64
}

// findGaps finds the threads that lack whole steps, where no recorded history says so.
// Repeats on both sides of a gap would seem closer than they were, and failures would seem to be in a row.
func (e *Event) findGaps() {
	d, t := e.Digest, e.Thread
	if e.Relation == Sibling && d.Kind == genai.ModelCall && t.ReplyRead && t.sawNoneOf(answered(d)) {
		t.markMissingSteps(StepsMissing)
	}
	if !e.Inline {
		return
	}
	if e.Relation == Orphan {
		for _, other := range e.Threads {
			if !other.Has(digest.HistoryRecorded) && other.isSibling(d) || other.missedFailureOf(d) {
				other.markMissingSteps(StepsMissing)
			}
		}
	}
	// Where only tool spans are seen, their pauses hold the model's calls. A pause after a failed call is a back-off.
	if e.Relation != Sibling || !t.HasCall || t.failed || t.Trace != d.Trace {
		return
	}
	times := &t.timing
	if step := d.Start - t.start; d.Kind == genai.ModelCall && step > 0 {
		times.quickestStep = min(step, cmp.Or(times.quickestStep, step))
	}
	if times.longestPause = max(times.longestPause, d.Start-t.end); times.quickestStep > 0 && times.longestPause >= times.quickestStep {
		t.markMissingSteps(Paused)
	}
}

// missedFailureOf reports whether a late tool run failed, and the thread takes it from a history, which may not say so.
func (t *Thread) missedFailureOf(d *digest.Digest) bool {
	return d.Kind == genai.ToolRun && d.Failed &&
		slices.ContainsFunc(slices.Concat(t.Steps, t.waiting), func(s digest.Step) bool { return !s.Failed && digest.Agree(s.ID, d.Steps[0].ID) })
}

// sawNoneOf reports whether a call sends results, and their ids say that none is of a step of the thread.
func (t *Thread) sawNoneOf(results []digest.Step) bool {
	return len(results) > 0 && !slices.ContainsFunc(results, func(result digest.Step) bool {
		return slices.ContainsFunc(t.Steps, func(s digest.Step) bool { return !digest.Differ(s.ID, result.ID) })
	})
}

// markMissingSteps stops the thread's steps so far from counting together with those to come.
func (t *Thread) markMissingSteps(gap Gap) {
	t.timing.longestPause, t.TurnIncomplete = 0, t.TurnIncomplete || gap == StepsMissing
	for i := range t.Steps {
		t.Steps[i].BeforeGap = true
	}
	t.markGap(gap)
}
