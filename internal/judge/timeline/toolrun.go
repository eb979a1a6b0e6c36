package timeline

import (
	"slices"
	"time"

	"github.com/spanmend/spanmend/internal/judge/digest"
)

// quickestCall is about the least time that a model takes to ask for a tool.
const quickestCall = int64(250 * time.Millisecond)

// matchRun scores how surely a tool run is the waiting step s: 0 means that it is not.
func (t *Thread) matchRun(s *digest.Step, d *digest.Digest) int {
	run, score := &d.Steps[0], 0
	switch {
	case d.End < t.start:
		return 0
	case digest.Agree(s.ID, run.ID) && s.Tool() == run.Tool():
		score = 8
	case digest.Agree(s.ID, run.ID):
		score = 4
	case t.Trace != d.Trace || !s.MayBe(run):
		return 0
	}
	if s.Arguments == run.Arguments {
		score += 2
	}
	if t.parent == d.Parent {
		score++
	}
	return score + 1
}

// mayAnswerLaterCall reports whether, in-line, a tool run that fits the waiting step may as well be from another call
// that asked for the same. Where ids may not tell such calls apart, only time does: the
// run must follow closely on its own call, and no later call of the same history may have arrived.
func (e *Event) mayAnswerLaterCall(t *Thread, waiting *digest.Step) bool {
	d := e.Digest
	// A call that shows its whole turn would have shown an id that is reused.
	uniqueIDs := !e.Habits.reusesIDs && (t.gap == 0 || t.Has(digest.ShowsWholeTurn) && t.Has(digest.ShowsCalls))
	if !e.Inline || !t.Has(digest.HistoryRecorded) || uniqueIDs && digest.Agree(waiting.ID, d.Steps[0].ID) {
		return false
	}
	return d.Start < t.start && d.End <= t.start || d.Start-t.end > min(t.took/2, quickestCall) || slices.ContainsFunc(e.Threads, func(later *Thread) bool {
		return later.start > t.start+t.took && later.Replies > t.Replies && later.parent == t.parent && digest.Agree(later.Opening, t.Opening)
	})
}

// placeRun finds the thread whose call asked for a tool run.
func (tl *Timeline) placeRun(e *Event) {
	d := e.Digest
	run, best, at := d.Steps[0], 0, 0
	for _, t := range slices.Backward(e.Threads) {
		for i := range t.waiting {
			if score := t.matchRun(&t.waiting[i], d); score > best && !e.mayAnswerLaterCall(t, &t.waiting[i]) {
				e.Thread, best, at = t, score, i
			}
		}
	}
	if t := e.Thread; t != nil {
		// The call's own arguments stand for the step, since a framework may add to them or not record them.
		run.Arguments, run.Name, e.Relation = t.waiting[at].Arguments, t.waiting[at].Name, Follows
		t.waiting = slices.Delete(t.waiting, at, at+1)
		if d.FromLog() {
			t.dateSuccess(&run)
		}
		tl.turns.enter(d, t.Turn)
	} else {
		e.placeUnaskedRun()
		tl.turns.enter(d, tl.turns.of(d.Trace))
	}
	if e.Relation != Orphan {
		e.Steps = append(e.Steps, run)
		e.Thread.Steps = appendLatest(e.Thread.Steps, run, tl.pastSteps)
	}
}

// dateSuccess makes a coding agent's success differ from any that came before a new action. It builds
// again after each edit, and the same clean result is then no repeat. The same failure is one whenever it comes.
func (t *Thread) dateSuccess(run *digest.Step) {
	if !slices.ContainsFunc(t.Steps, func(s digest.Step) bool { return s.Arguments == run.Arguments && s.Tool() == run.Tool() }) {
		t.newActions++
	}
	if !run.Failed && run.Result != 0 {
		run.Result = digest.Mix(run.Result, uint64(t.newActions))
	}
}

// placeUnaskedRun finds the thread of a tool run that no call was seen to ask for.
// If a call should have been seen, or the run is late, it is an Orphan and joins none.
func (e *Event) placeUnaskedRun() {
	d, callExpected := e.Digest, false
	for _, t := range slices.Backward(e.Threads) {
		callExpected = callExpected || t.ReplyRead && (t.Trace == d.Trace || e.Inline && (t.askedForTools || d.End < t.start))
		if e.Thread == nil && t.isSibling(d) && len(t.waiting) == 0 {
			e.Thread, e.Relation = t, Sibling
		}
	}
	switch t := e.Thread; {
	case callExpected && !e.Complete(), t != nil && (d.End < t.start || !t.HasCall && d.End < t.end), t != nil && t.hasFromHistory(&d.Steps[0]):
		e.Thread, e.Relation = nil, Orphan
	case t == nil:
		e.Thread = &Thread{Trace: d.Trace, parent: d.Parent, agent: d.Agent, TurnIncomplete: e.Forgotten}
		if e.Forgotten {
			e.Thread.markGap(StepsMissing)
		}
	}
}

// hasFromHistory reports whether the step was already taken from a call's history, because its own span ended later.
func (t *Thread) hasFromHistory(run *digest.Step) bool {
	return slices.ContainsFunc(t.Steps, func(s digest.Step) bool { return s.Source != digest.Ran && digest.Agree(s.ID, run.ID) })
}
