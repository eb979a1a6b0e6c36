package passes

import (
	"slices"
	"unsafe"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/plan"
)

// Plan is the name of the plan layer.
const Plan digest.Layer = "plan"

var planLayer = Layer{Name: Plan, New: newPlanPass, SetDefaults: func(c *Config) { c.Plan.Settings = c.Plan.Settings.WithDefaults() }}

const reasonOutOfOrder = "out-of-order"

// A reason, a fact and a skipped check, as package plan names them.
const (
	planLoop         = "loop"
	planResumeFrom   = "resume_from"
	planAlternatives = "alternatives"
)

// planPass judges each step against the steps before it in its thread, for loops, stalls and spent budgets.
type planPass struct{ config plan.Config }

// planState is what the plan layer keeps of a thread.
type planState struct {
	tracker *plan.Tracker
	// nameBytes is the most that the tool names in the tracker can take.
	nameBytes int
	// afterGap is true if steps before the tracker's first were not seen, and succeeded once a step has succeeded since.
	afterGap, succeeded bool
	// awaitsStep is true from a reply that asked for tools, or in-line may have, until a step is seen.
	awaitsStep bool
	// aheadOfCalls is true while the tracker has steps whose calls are still expected.
	aheadOfCalls bool
	unseen       unseenSteps
	// prompts counts the user messages of a sub-agent.
	prompts int32
}

func (p *planState) Size() int {
	size := int(unsafe.Sizeof(*p)) + p.nameBytes + digest.SliceBytes(p.unseen.inTurn)
	if p.tracker != nil {
		size += p.tracker.Size()
	}
	return size
}

// Gap stops earlier steps from counting toward a loop or a stall.
func (p *planState) Gap(gap timeline.Gap) {
	unseen := unseenSteps{certain: gap != timeline.Paused, anyInTurn: gap == timeline.StepsMissing}
	if gap == timeline.Paused {
		unseen.certain, unseen.anyInTurn = p.unseen.certain, p.unseen.anyInTurn
	}
	*p = planState{afterGap: true, unseen: unseen}
}

func newPlanPass(c *Config) (pass.Pass, error) {
	return ifOn(c.Plan, &planPass{c.Plan.Settings.WithDefaults()})
}

func (*planPass) Check(*pass.Span) digest.Finding { return digest.Finding{} }

func (c *planPass) Fold(e *timeline.Event) (worst digest.Finding) {
	d, t := e.Digest, e.Thread
	if d.Kind == genai.ToolRun && e.Relation == timeline.Orphan {
		reason := pass.ReasonGap
		if d.End < e.LatestEnd {
			reason = reasonOutOfOrder
		}
		return digest.Finding{Tool: d.Tool, Result: digest.Unchecked(reason)}
	}
	if t == nil {
		return worst
	}
	state := timeline.StateOf[planState](t)
	lost := state.findLostSteps(e)
	before, now := state.turnsAt(e)
	if state.afterGap && state.unseen.turn == 0 {
		state.unseen.resume(t, now)
	}
	for i := range e.Steps {
		s := &e.Steps[i]
		mark := markOf(s)
		turn := before // A call's history reports the steps before it, even if it opens a turn.
		if s.Source == digest.Ran {
			mark.Span, turn = d.Span, now
		}
		if mark.OK && mark.Observation != 0 {
			// A failure is the same whenever it comes, but to look again after the human has spoken is no loop.
			mark.Observation = digest.Mix(mark.Observation, uint64(turn))
		}
		if state.tracker == nil {
			state.tracker = plan.NewTracker(c.config)
		}
		state.nameBytes = max(state.nameBytes, len(mark.Tool)*c.config.Window)
		state.tracker.Add(mark)
		state.unseen.since++
		state.aheadOfCalls = e.Inline && e.Habits.ExpectsCalls() && !t.HasCall && s.Source == digest.Ran && s.ID != 0
		result := state.judgeLatest(t, s, state.afterGap && state.unseen.mayHold(t, s, turn, c.config.Window))
		// A step that could not be judged is not made up for by another that is ok.
		if result.Verdict.Worse(worst.Verdict) && (result.Verdict != layers.OK || worst.Verdict == "") || result.Verdict == layers.Unchecked && worst.Verdict == layers.OK {
			worst = digest.Finding{Tool: s.Tool(), Result: result}
		}
	}
	if d.Kind == genai.ModelCall {
		return c.allowForUnseen(e, worst, lost)
	}
	return worst
}

func markOf(s *digest.Step) plan.Mark {
	return plan.Mark{Tool: s.Tool(), Action: s.Arguments, Observation: s.Result, OK: !s.Failed}
}

// turnsAt returns the thread's turn before a span and with it. A sub-agent's turns are those of its own history, since the
// conversation's say nothing about it. In-line, a late call that meets a waiting thread is taken for a sub-agent's too.
func (p *planState) turnsAt(e *timeline.Event) (before, now int32) {
	d, position := e.Digest, &e.Thread.Position
	if d.Kind == genai.ModelCall {
		position = &d.Call.Position
	}
	if !e.Thread.Delegated || !position.Has(digest.HistoryRecorded) {
		return e.Thread.Turn, d.Turn
	}
	before = 1 + p.prompts
	if d.Kind == genai.ModelCall && position.Has(digest.OpensTurn) && e.Relation != timeline.Retries {
		p.prompts++
	}
	return before, 1 + p.prompts
}

// findLostSteps finds the gaps that no history shows: a reply's tools were not seen to run, or sampling may have taken a trace.
// It reports whether it found the first kind.
func (p *planState) findLostSteps(e *timeline.Event) (lost bool) {
	d, t := e.Digest, e.Thread
	isCall := d.Kind == genai.ModelCall
	p.awaitsStep = p.awaitsStep && len(e.Steps) == 0
	noHistory := isCall && !d.Call.Position.Has(digest.HistoryRecorded) || !t.HasCall
	switch {
	case isCall && p.aheadOfCalls:
		// No gap was found, so this call begins the thread. Later ones will show the steps again in their place.
		*p = planState{}
	case noHistory && p.awaitsStep && (p.tracker != nil || t.ReplyRead):
		p.Gap(timeline.StepsMissing)
		lost = true
	case noHistory && p.tracker != nil && e.Sampled && t.Trace != d.Trace:
		p.Gap(timeline.CallsMissing)
	}
	if isCall {
		unknown := d.Call.ReplyLoss != "" && d.Call.Finish == "" && !d.Failed
		p.awaitsStep = d.Call.AsksForTools() || unknown && e.Inline
	}
	return lost
}

// judgeLatest judges s, the step that was last added to the tracker. mayRepeat says that it may repeat some that were not.
func (p *planState) judgeLatest(t *timeline.Thread, s *digest.Step, mayRepeat bool) layers.Result {
	var alternatives []string
	if t.Offered != nil {
		alternatives = t.Offered.Names
	}
	result := p.tracker.Check(alternatives).Result
	switch {
	case p.aheadOfCalls:
		result = digest.Unchecked(pass.ReasonGap)
	case result.Reason == planLoop, !p.afterGap:
	case s.Failed && !p.succeeded, mayRepeat && result.Verdict == layers.OK:
		result = digest.Unchecked(pass.ReasonGap)
	case s.Failed:
		// The run of failures is whole, but neither its place among all steps nor the failures before it are known.
		result.Evidence = slices.DeleteFunc(result.Evidence, func(f layers.Fact) bool { return f.Name == planResumeFrom })
		result.Skipped = []string{planLoop}
	}
	if result.Verdict == layers.Rejected && t.Offered == nil {
		result.Skipped = append(result.Skipped, planAlternatives)
	}
	p.succeeded = p.succeeded || !s.Failed
	if result.Verdict == layers.OK && result.Skipped == nil {
		return layers.Result{Verdict: layers.OK}
	}
	return result
}
