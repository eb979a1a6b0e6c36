package timeline

import (
	"cmp"
	"unsafe"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// limitThreads is the most threads of one conversation that are followed at once.
const limitThreads = 256

// A Thread is one agent's sequence of calls and tool runs. Sub-agents and parallel
// calls have their own. Layers read the exported fields, and change none.
type Thread struct {
	// Position is that of the latest call that was answered, but Human and Opening are the latest that any call showed.
	digest.Position
	// LastRequest is the Request of the latest call, whether or not that was answered.
	LastRequest uint64
	// LastCall is the latest call itself, for a layer that settles its verdict later. It is nil in-line, where that call has gone on.
	LastCall *digest.Digest
	Trace    span.TraceID
	// Turn is that of the latest span, and TurnStart the start of the call that opened it, or 0 if that was not seen.
	Turn      int32
	TurnStart int64
	// Steps has the latest steps of the turn.
	Steps []digest.Step
	// Offered is the latest list of tools that a call showed, or nil.
	Offered *digest.ToolList
	// Delegated marks a sub-agent, whose user messages another agent wrote.
	Delegated bool
	// HasCall is true once a call has been seen, and ReplyRead if the latest reply could be read.
	HasCall, ReplyRead bool
	// TurnIncomplete is true while steps of this turn may be missing.
	TurnIncomplete bool

	// These describe the latest call.
	failed, askedForTools bool
	// parentEnded is true once its parent span has ended in mid-task, so the next step may have another parent.
	parentEnded bool
	// gap is the gravest gap so far, or 0 if there has been none.
	gap Gap
	// newActions counts, for a session log, the steps that were unlike all of Steps, and the replies that called no tool.
	newActions uint32
	// firstCallID is the ID of the first step that the latest reply asked for.
	firstCallID                uint32
	replyKey, previousReplyKey uint64
	parent                     span.ID
	agent                      string
	system                     uint64
	// start is that of the latest call, and end that of the latest span.
	start, end int64
	// took is how long the latest call lasted.
	took int64
	// waiting has the steps that the latest reply asked for and that have no result yet.
	waiting []digest.Step
	timing  timing

	states              States
	bytes, offeredBytes int
}

// StateOf returns a layer's state of type T in the thread. It starts as the zero T,
// and is told at once if the thread has had a gap.
func StateOf[T any, P interface {
	*T
	ThreadState
}](t *Thread) P {
	return Keep(&t.states, func() P {
		state := P(new(T))
		if t.gap != 0 {
			state.Gap(t.gap)
		}
		return state
	})
}

// markGap tells the layers' states of a gap.
func (t *Thread) markGap(gap Gap) {
	t.gap = max(t.gap, gap)
	for _, state := range t.states {
		state.(ThreadState).Gap(gap)
	}
}

// StepsSinceGap returns the turn's steps since the last gap.
func (t *Thread) StepsSinceGap() []digest.Step {
	steps := t.Steps
	for len(steps) > 0 && steps[0].BeforeGap {
		steps = steps[1:]
	}
	return steps
}

// SameAgent reports whether a call has the agent's name and system prompt of the thread's latest.
func (t *Thread) SameAgent(d *digest.Digest) bool {
	return t.agent == d.Agent && t.system == systemHash(d)
}

func systemHash(d *digest.Digest) uint64 {
	if d.Call.Prompt == nil {
		return 0
	}
	return d.Call.Prompt.System.Hash
}

// isSibling reports whether the span stands in the span tree where the thread's next one would.
func (t *Thread) isSibling(d *digest.Digest) bool {
	if t.Trace != d.Trace {
		// Where spans have no parents, nothing marks a sub-agent, and only time orders them.
		return !t.ReplyRead && t.parent == span.ID{} && d.Parent == span.ID{} && t.end <= d.Start && t.agent == d.Agent
	}
	return (t.parent == d.Parent || t.parentEnded) && !digest.Differ(t.agent, d.Agent)
}

// recordCall records a call and its reply. A failed call leaves the position as it was, since a retry goes on from there.
func (t *Thread) recordCall(d *digest.Digest, replyKey uint64) {
	call, p := d.Call, d.Call.Position
	t.Trace, t.parent, t.agent, t.system, t.start = d.Trace, d.Parent, d.Agent, systemHash(d), d.Start
	t.LastRequest, t.failed, t.Human, t.Opening = p.Request, d.Failed, cmp.Or(p.Human, t.Human), cmp.Or(p.Opening, t.Opening)
	t.HasCall, t.parentEnded, t.took = true, false, d.End-d.Start
	if call.Offered != nil && call.Offered != t.Offered {
		t.Offered, t.offeredBytes = call.Offered, call.Offered.Bytes()
	}
	if d.Failed && p.Reply == 0 {
		return
	}
	if !p.Has(digest.HistoryRecorded) {
		p.Replies = t.Replies + 1
	}
	p.Human, p.Opening = t.Human, t.Opening
	t.Position, t.replyKey = p, replyKey
	t.waiting = append(t.waiting, d.StepsFrom(digest.Asked, digest.Asked)...)
	t.firstCallID, t.ReplyRead, t.askedForTools = firstID(t.waiting), call.ReplyLoss == "", call.AsksForTools()
}

func firstID(steps []digest.Step) uint32 {
	if len(steps) == 0 {
		return 0
	}
	return steps[0].ID
}

// measure sets the thread's size. Names are shared, but a thread may be the last to hold one, so they count.
func (t *Thread) measure() {
	t.bytes = int(unsafe.Sizeof(*t)) + len(t.agent) + digest.SliceBytes(t.Steps) + digest.SliceBytes(t.waiting) + t.offeredBytes + t.states.Size()
	for _, steps := range [...][]digest.Step{t.Steps, t.waiting} {
		for i := range steps {
			t.bytes += len(steps[i].Tool())
		}
	}
}
