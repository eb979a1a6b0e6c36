package judge

import (
	"cmp"
	"slices"
)

// What sets one thread above another with an equal link. The scores add up.
const (
	sameParent = 1 << iota
	sameReply
	sameRequest
	allSame = sameParent | sameReply | sameRequest
)

// likeness scores how surely the call goes on from the thread's latest.
func (t *thread) likeness(d *Digest) (score int) {
	p := &d.Call.place
	if t.parent == d.Parent {
		score |= sameParent
	}
	if agree(p.prior, t.reply) && (p.replies <= t.replies+1 || !t.is(recorded)) && !differ(t.agent, d.Agent) {
		score |= sameReply
	}
	if agree(p.before, t.request) {
		score |= sameRequest
	}
	return score
}

// linkOf says how a call of the given likeness would join the thread.
func (t *thread) linkOf(d *Digest, score int) link {
	p, afterwards := &d.Call.place, t.end <= d.Start
	switch {
	case t.start > d.Start:
	case score&sameRequest != 0:
		return follows
	case agree(p.before, t.tried) && len(d.stepsAt(answered, answered)) == 0:
		return follows // The latest call failed on the client, after the model had replied.
	case agree(p.request, t.tried) && afterwards && t.speaksAs(d) && (t.hosts(d) || t.trace != d.Trace):
		return again
	case score&sameReply != 0:
		return follows
	case p.is(recorded) && d.Call.Signs&CarriesHistory == 0 && t.called:
	case afterwards && t.hosts(d) && (!p.is(recorded) || !t.is(recorded) || p.replies == 0):
		return beside
	case agree(p.root, t.root) && !differ(t.agent, d.Agent):
		return skips
	}
	return fresh
}

// placeCall finds a call's thread, or starts one.
func (f *folding) placeCall() {
	h, d, p := f.history, f.digest, &f.digest.Call.place
	best := 0
	for _, t := range slices.Backward(h.threads) {
		score := t.likeness(d)
		if l := t.linkOf(d, score); l > f.link || l != fresh && l == f.link && score > best {
			f.thread, f.link, best = t, l, score
		}
		if f.link == follows && best == allSame {
			break
		}
	}
	if f.thread == nil {
		f.thread = &thread{delegated: slices.ContainsFunc(h.threads, func(other *thread) bool { return other.delegates(d) })}
		if p.is(holdsSteps) || p.is(recorded) && h.options.Sampled && d.Call.Signs&CarriesHistory != 0 {
			f.link, d.Gap = stray, true
		} else if !p.is(recorded) && h.doubts(d) {
			f.link = stray
		}
	} else if f.link == skips || f.link == beside && p.is(recorded) && f.thread.root != 0 {
		d.Gap = p.replies > f.thread.replies+1
	}
	h.turns.enter(d, f.turnOfCall())
	f.reply = d.replyKey()
	f.settle()
}

// replyKey names the call's reply among all of its conversation's.
func (d *Digest) replyKey() uint64 {
	return mix(d.Call.place.request, cmp.Or(d.Call.place.reply, d.sum()))
}

// delegates reports whether a call that starts afresh runs under the thread, or beside it.
func (t *thread) delegates(d *Digest) bool {
	return t.trace == d.Trace && (len(t.waiting) > 0 || t.end > d.Start && t.start <= d.Start)
}

// doubts reports whether a span that has no history of its own may come after some that are not known.
func (h *History) doubts(d *Digest) bool {
	return h.options.Forgotten || h.options.Inline && slices.ContainsFunc(h.threads, func(t *thread) bool {
		return t.hosts(d) && t.start >= d.End
	})
}

// settle brings the thread up to the start of a call: it closes the steps that
// had no span of their own or, past a gap, starts again from the call's history.
func (f *folding) settle() {
	d, t, p := f.digest, f.thread, &f.digest.Call.place
	switch {
	case f.link == stray || f.link == skips || d.Gap:
		f.startAgain()
	case f.link == again:
		f.replayed = t.replayed
	case !p.is(recorded), f.link == follows && t.wasReplayedBy(d):
		f.replayed = t.replyKey
	}
	t.replayed = f.replayed
	f.closeWaiting()
	newTurn := d.Turn != t.turn && t.turn != 0
	if newTurn && !p.is(recorded) || p.is(opens) && (newTurn || f.link != again) {
		t.steps, t.unsure = t.steps[:0], t.unsure && !p.is(opens)
	}
	if p.is(opens) && (f.link != again || t.heard == 0) {
		t.heard = d.Start
	}
}

// wasReplayedBy reports whether the call's history holds the thread's latest reply, and not another to the same request.
func (t *thread) wasReplayedBy(d *Digest) bool {
	p := &d.Call.place
	return agree(p.prior, t.reply) || p.before == t.request && !differ(t.askedID, firstID(d.stepsAt(answered, answered)))
}

// startAgain forgets the thread's steps, and takes those of the turn from the call's history.
func (f *folding) startAgain() {
	d, t, p := f.digest, f.thread, &f.digest.Call.place
	t.steps, t.waiting, t.unsure = nil, nil, !p.is(showsCalls) || !p.is(wholeTurn)
	t.course, t.consent, t.heard = course{broken: true}, consent{}, 0
	if p.is(showsCalls) && !p.is(opens) {
		for _, s := range d.stepsAt(earlier, answered) {
			s.inherited = true
			t.keep(s, f.history.judge)
		}
	}
}

// closeWaiting gives the calls that had no tool span the results that the history shows.
func (f *folding) closeWaiting() {
	t, results := f.thread, f.digest.stepsAt(answered, answered)
	for _, s := range t.waiting {
		at := slices.IndexFunc(results, func(result step) bool { return result.observation != 0 && s.fits(&result) })
		if at >= 0 && f.link != again {
			s.observation, s.failed, s.stage = results[at].observation, results[at].failed, answered
			results = slices.Concat(results[:at], results[at+1:])
			f.steps = append(f.steps, s)
		}
		t.keep(s, f.history.judge)
	}
	t.waiting = t.waiting[:0]
}

func firstID(steps []step) uint32 {
	if len(steps) == 0 {
		return 0
	}
	return steps[0].id
}
