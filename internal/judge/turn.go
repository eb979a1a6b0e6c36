package judge

import (
	"slices"

	"github.com/spanmend/spanmend/internal/span"
)

// turns numbers the turns of a conversation.
type turns struct {
	count int32
	// uncalled is true while the latest turn has had no call, as when it opens with a retrieval.
	uncalled bool
	// traces has the latest turn of each recent trace.
	traces []traceTurn
}

type traceTurn struct {
	trace span.TraceID
	turn  int32
}

// of returns the trace's latest turn, or 0 for a new trace.
func (t *turns) of(trace span.TraceID) int32 {
	for _, known := range slices.Backward(t.traces) {
		if known.trace == trace {
			return known.turn
		}
	}
	return 0
}

// enter puts the trace in a turn, which is a new one if turn is 0.
func (t *turns) enter(d *Digest, turn int32) {
	if turn == 0 {
		if !t.uncalled || d.Call == nil {
			t.count++
		}
		turn, t.uncalled = t.count, true
	}
	d.Turn, t.uncalled = turn, t.uncalled && (d.Call == nil || turn != t.count)
	for i := range t.traces {
		if known := &t.traces[i]; known.trace == d.Trace {
			known.turn = max(known.turn, turn)
			return
		}
	}
	t.traces = appendLatest(t.traces, traceTurn{d.Trace, turn}, limitTraces)
}

// turnOfCall returns the turn that a call belongs to, or 0 if it starts one.
func (f *folding) turnOfCall() int32 {
	h, d, t, p := f.history, f.digest, f.thread, &f.digest.Call.place
	current := h.turns.of(d.Trace)
	switch {
	case !p.is(recorded), t.delegated && current != 0:
		return current
	case t.turn == 0:
		// Another stage of the same request, such as a router, has its own prompt. The same prompt with other words is a new turn.
		if slices.ContainsFunc(h.threads, func(other *thread) bool {
			return other.turn == current && other.trace == d.Trace && other.speaksAs(d) && differ(other.human, p.human)
		}) {
			return 0
		}
		return current
	case !f.humanSpoke():
		return t.turn
	case current > t.turn:
		return current
	}
	return 0
}

// humanSpoke reports whether the call holds a human message that its thread has not had.
func (f *folding) humanSpoke() bool {
	d, t, p := f.digest, f.thread, &f.digest.Call.place
	switch {
	case differ(p.human, t.human):
		return true
	case f.link == again:
		return p.is(opens) && d.Trace != t.trace && !t.failed
	}
	// A call that failed has had the message already.
	return p.is(opens) && (!t.failed || t.human != p.human || p.replies > t.replies+1)
}
