package timeline

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/judge/digest"
)

// What sets one thread above another with an equal Relation. The scores add up.
const (
	sameParent = 1 << iota
	sameReply
	sameRequest
	allSame = sameParent | sameReply | sameRequest
)

// match scores how surely a call goes on from the thread's latest.
func (t *Thread) match(d *digest.Digest) (score int) {
	p := &d.Call.Position
	if t.parent == d.Parent {
		score |= sameParent
	}
	if digest.Agree(p.PreviousReply, t.Reply) && (p.Replies <= t.Replies+1 || !t.Has(digest.HistoryRecorded)) && !digest.Differ(t.agent, d.Agent) {
		score |= sameReply
	}
	if digest.Agree(p.PreviousRequest, t.Request) {
		score |= sameRequest
	}
	return score
}

// relationOf says how a call with the given score from match would join the thread.
func (t *Thread) relationOf(d *digest.Digest, score int) Relation {
	p, afterwards := &d.Call.Position, t.end <= d.Start
	switch recorded := p.Has(digest.HistoryRecorded); {
	case t.start > d.Start:
	case d.FromLog() && t.Delegated != (d.Call.Flags&digest.SubAgent != 0): // A sub-agent may go on from its parent's call.
	case score&sameRequest != 0:
		return Follows
	case digest.Agree(p.PreviousRequest, t.LastRequest) && len(answered(d)) == 0:
		return Follows // The latest call failed on the client, after the model had replied.
	case digest.Agree(p.Request, t.LastRequest) && afterwards && t.SameAgent(d) && (t.isSibling(d) || t.Trace != d.Trace):
		return Retries
	case score&sameReply != 0:
		return Follows
	case recorded && d.Call.Flags&digest.CarriesHistory == 0 && t.HasCall:
	case afterwards && t.isSibling(d) && (!recorded || !t.Has(digest.HistoryRecorded) || p.Replies == 0):
		return Sibling
	case digest.Agree(p.Opening, t.Opening) && !digest.Differ(t.agent, d.Agent):
		return Skips
	}
	return Starts
}

// answered returns the steps of the latest reply in a call's history.
func answered(d *digest.Digest) []digest.Step { return d.StepsFrom(digest.Answered, digest.Answered) }

// placeCall finds a call's thread, or starts one.
func (tl *Timeline) placeCall(e *Event) {
	d, p := e.Digest, &e.Digest.Call.Position
	best, recorded := 0, p.Has(digest.HistoryRecorded)
	for _, t := range slices.Backward(e.Threads) {
		score := t.match(d)
		if r := t.relationOf(d, score); r > e.Relation || r != Starts && r == e.Relation && score > best {
			e.Thread, e.Relation, best = t, r, score
		}
		if e.Relation == Follows && best == allSame {
			break
		}
	}
	if e.Thread == nil {
		e.Thread = &Thread{Delegated: e.isDelegated()}
		if p.Has(digest.HasSteps) || loggedMidTurn(d) || recorded && e.Sampled && d.Call.Flags&digest.CarriesHistory != 0 {
			e.Relation, d.Gap = Orphan, true
		} else if !recorded && e.mayLackPredecessors() {
			e.Relation = Orphan
		}
	} else if t := e.Thread; !t.HasCall && e.Inline {
		// The tool runs that came ahead of every call may be any of those in this one's history, or later ones.
		d.Gap = p.Has(digest.HasSteps) || !recorded && e.Habits.ExpectsCalls() && firstID(t.Steps) != 0
	} else if e.Relation == Skips || e.Relation == Sibling && recorded && e.Thread.Opening != 0 {
		d.Gap = p.Replies > e.Thread.Replies+1
	}
	tl.turns.enter(d, tl.turns.ofCall(e))
	e.ReplyKey = replyKey(d)
	tl.catchUp(e)
}

func replyKey(d *digest.Digest) uint64 {
	return digest.Mix(d.Call.Position.Request, cmp.Or(d.Call.Position.Reply, spanHash(d)))
}

// loggedMidTurn reports whether a session log says that a call goes on from another of its turn.
func loggedMidTurn(d *digest.Digest) bool {
	return d.FromLog() && d.Call.Position.PreviousRequest != 0 && !d.Call.Position.Has(digest.OpensTurn)
}

// isDelegated reports whether a call that starts a thread is a sub-agent's.
func (e *Event) isDelegated() bool {
	if d := e.Digest; d.FromLog() {
		return d.Call.Flags&digest.SubAgent != 0
	}
	return slices.ContainsFunc(e.Threads, func(other *Thread) bool { return other.isBusyAt(e.Digest) })
}

// isBusyAt reports whether the thread is in a call, or waits for a tool, when a call of its trace starts. That call is then a sub-agent's.
func (t *Thread) isBusyAt(d *digest.Digest) bool {
	return t.Trace == d.Trace && (len(t.waiting) > 0 || t.end > d.Start && t.start <= d.Start)
}

// mayLackPredecessors reports whether a span that has no history of its own may come after some that are not known.
func (e *Event) mayLackPredecessors() bool {
	return e.Forgotten || e.Inline && e.latestStart >= e.Digest.End && e.latestStart > e.Digest.Start
}

// catchUp brings the thread up to the start of a call: it closes the steps that
// had no span of their own or, past a gap, starts again from the call's history.
func (tl *Timeline) catchUp(e *Event) {
	d, t, p := e.Digest, e.Thread, &e.Digest.Call.Position
	recorded, opens := p.Has(digest.HistoryRecorded), p.Has(digest.OpensTurn)
	switch {
	case e.Relation == Orphan || e.Relation == Skips || d.Gap:
		tl.restart(t, d)
	case e.Relation == Retries:
		e.PreviousReplyKey = t.previousReplyKey
	case !recorded, e.Relation == Follows && t.replyIsIn(d):
		e.PreviousReplyKey = t.replyKey
	}
	t.previousReplyKey = e.PreviousReplyKey
	tl.closeWaiting(e)
	if d.FromLog() && d.Call.ToolCalls == 0 {
		t.newActions++ // The agent has finished. A schedule or a notice may have it look again.
	}
	newTurn := d.Turn != t.Turn && t.Turn != 0
	if newTurn && !recorded || opens && (newTurn || e.Relation != Retries) {
		t.Steps, t.TurnIncomplete = t.Steps[:0], t.TurnIncomplete && !opens
	}
	if opens && (e.Relation != Retries || t.TurnStart == 0) {
		t.TurnStart = d.Start
	}
}

// replyIsIn reports whether a call's history holds the thread's latest reply, and not another to the same request.
func (t *Thread) replyIsIn(d *digest.Digest) bool {
	p := &d.Call.Position
	return digest.Agree(p.PreviousReply, t.Reply) || p.PreviousRequest == t.Request && !digest.Differ(t.firstCallID, firstID(answered(d)))
}

// restart forgets the thread's steps, and takes those of the turn from a call's history.
func (tl *Timeline) restart(t *Thread, d *digest.Digest) {
	p := &d.Call.Position
	t.Steps, t.waiting, t.TurnStart, t.TurnIncomplete = nil, nil, 0, !p.Has(digest.ShowsCalls) || !p.Has(digest.ShowsWholeTurn)
	t.markGap(CallsMissing)
	if p.Has(digest.ShowsCalls) && !p.Has(digest.OpensTurn) {
		shown := d.StepsFrom(digest.Earlier, digest.Answered)
		t.TurnIncomplete = t.TurnIncomplete || len(shown) > tl.pastSteps
		for _, s := range shown {
			s.BeforeGap = true
			t.Steps = appendLatest(t.Steps, s, tl.pastSteps)
		}
	}
}

// closeWaiting gives the steps that had no tool span the results that the call's history shows.
func (tl *Timeline) closeWaiting(e *Event) {
	t, results := e.Thread, answered(e.Digest)
	for _, s := range t.waiting {
		at := slices.IndexFunc(results, func(result digest.Step) bool { return result.Result != 0 && s.MayBe(&result) })
		if at >= 0 && e.Relation != Retries {
			s.Result, s.Failed, s.Source = results[at].Result, results[at].Failed, digest.Answered
			results = slices.Concat(results[:at], results[at+1:])
			e.Steps = append(e.Steps, s)
		}
		t.Steps = appendLatest(t.Steps, s, tl.pastSteps)
	}
	t.waiting = t.waiting[:0]
}
