package judge

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// A thread is one agent's line of calls and tool runs. Sub-agents and parallel calls have their own.
type thread struct {
	// place is that of the latest call that was answered. Its human is the latest that was heard.
	place
	// tried is the request of the latest call, and failed says how that ended.
	tried  uint64
	failed bool
	// replyKey names the latest reply, and replayed the one that the latest call went on from.
	replyKey, replayed uint64
	// askedID is the id of the first call in the latest reply.
	askedID uint32

	trace  span.TraceID
	parent span.ID
	agent  string
	system uint64
	// start is that of the latest call, end that of the latest span, and heard that of the call which opened the turn.
	start, end, heard int64
	turn              int32
	pace              pace

	// delegated marks a sub-agent, whose user messages another agent wrote.
	delegated bool
	// called is true once a call has been seen, and read if the latest reply could be read.
	called, read bool
	// working is true if the latest reply asked for tools.
	working bool
	// released is true once the parent span has ended in mid-task, so the next step may have another parent.
	released bool
	// unsure is true while steps of this turn may be missing.
	unsure bool

	// steps has the turn's latest steps, and waiting the calls of the latest reply that have no result yet.
	steps, waiting []step
	offered        *ToolList

	// The rest is what single layers keep.
	course  course
	consent consent
	// hidden is true if the latest reply may have had signatures that its span cannot show.
	hidden bool
	// unparsed is the latest call, if its reply was thrown away.
	unparsed *Digest
	// editing is, offline, the latest call if it asked for an edit that it could not check.
	editing *Digest

	bytes, offeredBytes int
}

// A link says how a span joins its thread. A larger link is better evidence.
type link uint8

const (
	// fresh: nothing came before it.
	fresh link = iota
	// stray: it goes on from something that was not seen.
	stray
	// skips: it has the thread's beginning, but does not go on from its latest call.
	skips
	// beside: only its trace, parent and agent say that it belongs there.
	beside
	// again: it repeats the thread's latest request.
	again
	// follows: its history goes on from the thread's latest reply, or that reply asked for this tool run.
	follows
)

func (t *thread) speaksAs(d *Digest) bool { return t.agent == d.Agent && t.system == d.system() }

func (d *Digest) system() uint64 {
	if d.Call.Prompt == nil {
		return 0
	}
	return d.Call.Prompt.System.Hash
}

// hosts reports whether the span stands where the thread's next one would.
func (t *thread) hosts(d *Digest) bool {
	if t.trace != d.Trace {
		// Where spans have no parents, nothing marks a sub-agent, and only time orders them.
		return !t.read && t.parent == span.ID{} && d.Parent == span.ID{} && t.end <= d.Start && t.agent == d.Agent
	}
	return (t.parent == d.Parent || t.released) && !differ(t.agent, d.Agent)
}

// join finds the span's thread and turn, and whether there is a gap before it.
func (f *folding) join() {
	h, d := f.history, f.digest
	switch {
	case d.Kind == genai.ModelCall:
		f.placeCall()
	case d.Kind == genai.ToolRun && len(d.steps) > 0:
		f.placeRun()
	default:
		h.turns.enter(d, h.turns.of(d.Trace))
		for _, t := range h.threads {
			t.released = t.released || t.working && t.parent == d.Span && t.trace == d.Trace
		}
	}
}

// keep adds a step to those of the turn.
func (t *thread) keep(s step, j *Judge) {
	t.steps = appendLatest(t.steps, s, max(pastSteps, j.config.Tool.Settings.Storm.Lookback()))
}

// advance moves the thread past the span, once the layers have seen it.
func (f *folding) advance() {
	h, d, t := f.history, f.digest, f.thread
	if t == nil {
		return
	}
	if d.Kind == genai.ModelCall {
		t.answer(d, f.reply)
	}
	if !t.called {
		t.trace = d.Trace
	}
	t.end, t.turn = max(t.end, d.End), d.Turn
	t.measure()
	if last := len(h.threads) - 1; last >= 0 && h.threads[last] == t {
		return
	}
	if at := slices.Index(h.threads, t); at >= 0 {
		h.threads = slices.Delete(h.threads, at, at+1)
	}
	if len(h.threads) == limitThreads && h.threads[0].working {
		h.options.Forgotten = true
	}
	h.threads = appendLatest(h.threads, t, limitThreads)
}

// answer records a call and its reply. A failed call leaves the place as it was, since a retry goes on from there.
func (t *thread) answer(d *Digest, replyKey uint64) {
	call, p := d.Call, d.Call.place
	t.trace, t.parent, t.agent, t.system, t.start = d.Trace, d.Parent, d.Agent, d.system(), d.Start
	t.tried, t.failed, t.human, t.root = p.request, d.Failed, cmp.Or(p.human, t.human), cmp.Or(p.root, t.root)
	t.called, t.released = true, false
	if call.offered != nil && call.offered != t.offered {
		t.offered, t.offeredBytes = call.offered, call.offered.size()
	}
	if d.Failed && p.reply == 0 {
		return
	}
	if !p.is(recorded) {
		p.replies = t.replies + 1
	}
	p.human, p.root = t.human, t.root
	t.place, t.replyKey = p, replyKey
	t.waiting = append(t.waiting, d.stepsAt(asked, asked)...)
	t.askedID, t.read = firstID(t.waiting), call.ReplyLoss == ""
	t.working = call.ToolCalls > 0 || call.Finish == genai.FinishToolCalls
}
