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

// linkOf says how a call would join the thread. Among equal links, the higher score wins.
func (t *thread) linkOf(d *Digest) (l link, score int) {
	p := &d.Call.place
	if t.parent == d.Parent {
		score++
	}
	sameReply := agree(p.prior, t.reply) && (p.replies <= t.replies+1 || !t.is(recorded))
	if sameReply {
		score += 2
	}
	inTurn := t.end <= d.Start
	switch {
	case t.start > d.Start:
	case agree(p.before, t.request):
		return follows, score + 4
	case agree(p.before, t.tried) && len(d.stepsAt(answered, answered)) == 0:
		return follows, score // The latest call failed on the client, after the model had replied.
	case agree(p.request, t.tried) && inTurn && t.speaksAs(d) && (t.hosts(d) || t.trace != d.Trace):
		return again, score
	case sameReply && !differ(t.agent, d.Agent):
		return follows, score
	case p.is(recorded) && d.Call.Signs&CarriesHistory == 0 && t.called:
	case inTurn && t.hosts(d) && (!p.is(recorded) || !t.is(recorded) || p.replies == 0):
		return beside, score
	case agree(p.root, t.root) && !differ(t.agent, d.Agent):
		return skips, score
	}
	return fresh, 0
}

func (f *folding) placeCall() {
	h, d, p := f.history, f.digest, &f.digest.Call.place
	best := 0
	for _, t := range slices.Backward(h.threads) {
		if l, score := t.linkOf(d); l > f.link || l == f.link && score > best {
			f.thread, f.link, best = t, l, score
		}
		if f.link == follows && best == 7 {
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
	results := d.stepsAt(answered, answered)
	if broken := f.link == stray || f.link == skips || d.Gap; broken {
		t.steps, t.waiting, t.unsure = nil, nil, !p.is(showsCalls) || !p.is(wholeTurn)
		t.course, t.consent, t.heard = course{broken: true}, consent{}, 0
		if p.is(showsCalls) && !p.is(opens) {
			for _, s := range d.stepsAt(earlier, answered) {
				s.inherited = true
				t.keep(s, f.history.judge)
			}
		}
	} else if f.link == again {
		f.replayed = t.replayed
	} else if !p.is(recorded) || f.link == follows && (agree(p.prior, t.reply) || p.before == t.request && !differ(t.askedID, firstID(results))) {
		f.replayed = t.replyKey
	}
	t.replayed = f.replayed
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
	if d.Turn != t.turn && t.turn != 0 && (p.is(opens) || !p.is(recorded)) || p.is(opens) && f.link != again {
		t.steps, t.unsure = t.steps[:0], t.unsure && !p.is(opens)
	}
	if p.is(opens) && (f.link != again || t.heard == 0) {
		t.heard = d.Start
	}
}

func firstID(steps []step) uint32 {
	if len(steps) == 0 {
		return 0
	}
	return steps[0].id
}

// keep adds a step to those of the turn.
func (t *thread) keep(s step, j *Judge) {
	t.steps = appendLatest(t.steps, s, max(pastSteps, j.config.Tool.Settings.Storm.Lookback()))
}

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
