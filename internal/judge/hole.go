package judge

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
)

// A pace is how fast a thread goes. Where calls have no history, only this can show that steps are still to arrive.
type pace struct {
	// quickest is the least time from one call's start to the next, or 0 if that is unknown.
	quickest int64
	// pause is the longest time without a span since the last hole.
	pause int64
}

// noticeHoles finds the threads that lack whole steps, with no whole history to say so.
// Repeats on both sides of a hole would seem closer than they were, and failures in a row.
func (f *folding) noticeHoles() {
	h, d, t := f.history, f.digest, f.thread
	if f.link == beside && d.Kind == genai.ModelCall && t.read && t.missedAll(d.stepsAt(answered, answered)) {
		t.breakOff()
	}
	if !h.options.Inline {
		return
	}
	if f.link == stray {
		for _, other := range h.threads {
			if !other.is(recorded) && other.hosts(d) {
				other.breakOff()
			}
		}
	}
	// The pauses between tool spans alone hold the model's calls, and one after a failed call is a back-off.
	if f.link != beside || !t.called || t.failed || t.trace != d.Trace {
		return
	}
	p := &t.pace
	if round := d.Start - t.start; d.Kind == genai.ModelCall && round > 0 {
		p.quickest = min(round, cmp.Or(p.quickest, round))
	}
	if p.pause = max(p.pause, d.Start-t.end); p.quickest > 0 && p.pause >= p.quickest {
		t.breakOff()
	}
}

// missedAll reports whether a call sends results, and their ids say that none is of a step of the thread.
func (t *thread) missedAll(results []step) bool {
	return len(results) > 0 && !slices.ContainsFunc(results, func(result step) bool {
		return slices.ContainsFunc(t.steps, func(s step) bool { return !differ(s.id, result.id) })
	})
}

// breakOff sets the thread's steps so far apart from those to come.
func (t *thread) breakOff() {
	t.course, t.pace.pause = course{broken: true}, 0
	for i := range t.steps {
		t.steps[i].inherited = true
	}
}

// unbroken returns the turn's steps since the last gap.
func (t *thread) unbroken() []step {
	steps := t.steps
	for len(steps) > 0 && steps[0].inherited {
		steps = steps[1:]
	}
	return steps
}
