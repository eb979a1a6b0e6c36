package timeline

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// limitTraces is how many of a conversation's latest traces keep their turn.
const limitTraces = 32

// turns numbers the turns of a conversation.
type turns struct {
	count int32
	// awaitsCall is true while the latest turn has had no call, as when it opens with a retrieval.
	awaitsCall bool
	// traces has the latest turn of each recent trace.
	traces []traceTurn
}

type traceTurn struct {
	trace span.TraceID
	turn  int32
}

// of returns the trace's latest turn, or 0 for a new trace.
func (ts *turns) of(trace span.TraceID) int32 {
	for _, known := range slices.Backward(ts.traces) {
		if known.trace == trace {
			return known.turn
		}
	}
	return 0
}

// enter puts a span and its trace in a turn, which is a new one if turn is 0.
func (ts *turns) enter(d *digest.Digest, turn int32) {
	if turn == 0 {
		if !ts.awaitsCall || d.Call == nil {
			ts.count++
		}
		turn, ts.awaitsCall = ts.count, true
	}
	d.Turn, ts.awaitsCall = turn, ts.awaitsCall && (d.Call == nil || turn != ts.count)
	for i := range ts.traces {
		if known := &ts.traces[i]; known.trace == d.Trace {
			known.turn = max(known.turn, turn)
			return
		}
	}
	ts.traces = appendLatest(ts.traces, traceTurn{d.Trace, turn}, limitTraces)
}

// ofCall returns the turn that a call belongs to, or 0 if it starts one.
func (ts *turns) ofCall(e *Event) int32 {
	d, t, p := e.Digest, e.Thread, &e.Digest.Call.Position
	current := ts.of(d.Trace)
	switch {
	case d.FromLog() && p.Has(digest.OpensTurn) && !t.Delegated:
		return 0
	case d.FromLog():
		return cmp.Or(current, ts.count)
	case !p.Has(digest.HistoryRecorded), t.Delegated && current != 0:
		return current
	case t.Turn == 0:
		// Another stage of the same request, such as a router, has its own prompt. The same prompt with other words is a new turn.
		if slices.ContainsFunc(e.Threads, func(other *Thread) bool {
			return other.Turn == current && other.Trace == d.Trace && other.SameAgent(d) && digest.Differ(other.Human, p.Human)
		}) {
			return 0
		}
		return current
	case !e.hasNewHumanMessage():
		return t.Turn
	case current > t.Turn:
		return current
	}
	return 0
}

// hasNewHumanMessage reports whether the call holds a human message that its thread has not had.
func (e *Event) hasNewHumanMessage() bool {
	d, t, p := e.Digest, e.Thread, &e.Digest.Call.Position
	switch {
	case digest.Differ(p.Human, t.Human):
		return true
	case e.Relation == Retries:
		return p.Has(digest.OpensTurn) && d.Trace != t.Trace && !t.failed
	}
	// A call that failed has had the message already.
	return p.Has(digest.OpensTurn) && (!t.failed || t.Human != p.Human || p.Replies > t.Replies+1)
}
