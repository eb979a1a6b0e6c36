package judge

import "slices"

// claim says how surely a tool run is the waiting call s: 0 means that it is not.
func (t *thread) claim(s *step, d *Digest) int {
	run, score := &d.steps[0], 0
	switch {
	case d.End < t.start:
		return 0
	case agree(s.id, run.id) && s.tool.text == run.tool.text:
		score = 8
	case agree(s.id, run.id):
		score = 4
	case t.trace != d.Trace || !s.fits(run):
		return 0
	}
	if s.action == run.action {
		score += 2
	}
	if t.parent == d.Parent {
		score++
	}
	return score + 1
}

// placeRun finds the thread whose call asked for a tool run.
func (f *folding) placeRun() {
	h, d := f.history, f.digest
	run, best, at := d.steps[0], 0, 0
	for _, t := range slices.Backward(h.threads) {
		for i := range t.waiting {
			if score := t.claim(&t.waiting[i], d); score > best {
				f.thread, best, at = t, score, i
			}
		}
	}
	if t := f.thread; t != nil {
		// The call's own arguments stand for the step, since a framework may add to them or not record them.
		run.action, run.tool, f.link = t.waiting[at].action, t.waiting[at].tool, follows
		t.waiting = slices.Delete(t.waiting, at, at+1)
		h.turns.enter(d, t.turn)
	} else {
		f.placeUnasked()
		h.turns.enter(d, h.turns.of(d.Trace))
	}
	if f.link != stray {
		f.steps = append(f.steps, run)
		f.thread.keep(run, h.judge)
	}
}

// placeUnasked finds the thread of a tool run that no call was seen to ask for.
// If a call should have been seen, or the run is late, it is a stray and joins none.
func (f *folding) placeUnasked() {
	h, d := f.history, f.digest
	expected := false
	for _, t := range slices.Backward(h.threads) {
		expected = expected || t.read && (t.trace == d.Trace || h.options.Inline && t.working)
		if f.thread == nil && t.hosts(d) && len(t.waiting) == 0 {
			f.thread, f.link = t, beside
		}
	}
	t := f.thread
	switch {
	case expected && !h.complete(), t != nil && (d.End < t.start || !t.called && d.End < t.end), t != nil && t.took(&d.steps[0]):
		f.thread, f.link = nil, stray
	case t == nil:
		f.thread = &thread{trace: d.Trace, parent: d.Parent, agent: d.Agent, course: course{broken: h.options.Forgotten}, unsure: h.options.Forgotten}
	}
}

// took reports whether the step was already taken from a call's history, because its own span ended later.
func (t *thread) took(run *step) bool {
	return slices.ContainsFunc(t.steps, func(s step) bool { return s.stage != ran && agree(s.id, run.id) })
}
