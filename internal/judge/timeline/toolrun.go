package timeline

import (
	"slices"

	"github.com/spanmend/spanmend/internal/judge/digest"
)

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

// placeRun finds the thread whose call asked for a tool run.
func (tl *Timeline) placeRun(e *Event) {
	d := e.Digest
	run, best, at := d.Steps[0], 0, 0
	for _, t := range slices.Backward(e.Threads) {
		for i := range t.waiting {
			if score := t.matchRun(&t.waiting[i], d); score > best {
				e.Thread, best, at = t, score, i
			}
		}
	}
	if t := e.Thread; t != nil {
		// The call's own arguments stand for the step, since a framework may add to them or not record them.
		run.Arguments, run.Name, e.Relation = t.waiting[at].Arguments, t.waiting[at].Name, Follows
		t.waiting = slices.Delete(t.waiting, at, at+1)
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

// placeUnaskedRun finds the thread of a tool run that no call was seen to ask for.
// If a call should have been seen, or the run is late, it is an Orphan and joins none.
func (e *Event) placeUnaskedRun() {
	d, callExpected := e.Digest, false
	for _, t := range slices.Backward(e.Threads) {
		callExpected = callExpected || t.ReplyRead && (t.Trace == d.Trace || e.Inline && t.askedForTools)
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
