package judge

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/plan"
)

// The plan layer's own words.
const (
	planLoop         = "loop"
	planResumeFrom   = "resume_from"
	planAlternatives = "alternatives"
)

type planCheck struct{ config plan.Config }

// A course is what the plan layer keeps of a thread.
type course struct {
	tracker *plan.Tracker
	// nameBytes is the most that the tool names in the tracker can take.
	nameBytes int
	// broken is true if steps before the tracker's first were not seen, and anchored once one has succeeded since.
	broken, anchored bool
	// owed is true from a reply that asked for tools, or in-line may have, until a step is seen.
	owed bool
}

func (c *course) size() int {
	if c.tracker == nil {
		return 0
	}
	return c.tracker.Size() + c.nameBytes
}

func newPlanCheck(c *Config) (check, error) {
	if err := c.Plan.Settings.Validate(); err != nil || !c.Plan.On() {
		return nil, err
	}
	return &planCheck{c.Plan.Settings.WithDefaults()}, nil
}

func (*planCheck) digest(*reading) Finding { return Finding{} }

func (c *planCheck) fold(f *folding) (worst *Finding) {
	d, t := f.digest, f.thread
	if d.Kind == genai.ToolRun && f.link == stray {
		reason := reasonGap
		if d.End < f.history.latest {
			reason = reasonOutOfOrder
		}
		return &Finding{Tool: d.Tool, Result: unchecked(reason)}
	}
	if t != nil {
		t.noticeLostSteps(f)
	}
	for i := range f.steps {
		s := &f.steps[i]
		mark := plan.Mark{Tool: s.tool.text, Action: s.action, Observation: s.observation, OK: !s.failed}
		turn := t.turn // A call's history reports the steps before it, even if it opens a turn.
		if s.stage == ran {
			mark.Span, turn = d.Span, d.Turn
		}
		if mark.OK && mark.Observation != 0 {
			// A failure is the same whenever it comes, but to look again after the human has spoken is no loop.
			mark.Observation = mix(mark.Observation, uint64(turn))
		}
		if t.course.tracker == nil {
			t.course.tracker = plan.NewTracker(c.config)
		}
		t.course.nameBytes = max(t.course.nameBytes, len(mark.Tool)*c.config.Window)
		t.course.tracker.Add(mark)
		if finding := t.verdictOn(s); worst == nil || finding.Verdict.Worse(worst.Verdict) {
			worst = finding
		}
	}
	return worst
}

// noticeLostSteps breaks the course where there is no history to show a gap, but
// a reply's tools were not seen to run, or sampling may have taken a trace.
func (t *thread) noticeLostSteps(f *folding) {
	d, c := f.digest, &t.course
	isCall := d.Kind == genai.ModelCall
	c.owed = c.owed && len(f.steps) == 0
	unshown := isCall && !d.Call.place.is(recorded) || !t.called
	if unshown && c.tracker != nil && (c.owed || f.history.options.Sampled && t.trace != d.Trace) {
		*c = course{broken: true}
	}
	if isCall {
		unknown := d.Call.ReplyLoss != "" && d.Call.Finish == "" && !d.Failed
		c.owed = d.Call.ToolCalls > 0 || d.Call.Finish == genai.FinishToolCalls || unknown && f.history.options.Inline
	}
}

// verdictOn judges the step that was last added.
func (t *thread) verdictOn(s *step) *Finding {
	c := &t.course
	var alternatives []string
	if t.offered != nil {
		alternatives = t.offered.Names
	}
	result := c.tracker.Check(alternatives).Result
	switch {
	case result.Reason == planLoop:
	case c.broken && s.failed && !c.anchored, !s.failed && t.mayRepeatUnseen(s):
		result = unchecked(reasonGap)
	case c.broken && s.failed:
		// The run of failures is whole, but neither its place among all steps nor the failures before it are known.
		result.Evidence = slices.DeleteFunc(result.Evidence, func(f layers.Fact) bool { return f.Name == planResumeFrom })
		result.Skipped = []string{planLoop}
	}
	if result.Verdict == layers.Rejected && t.offered == nil {
		result.Skipped = append(result.Skipped, planAlternatives)
	}
	c.anchored = c.anchored || !s.failed
	if result.Verdict == layers.OK && result.Skipped == nil {
		return s.tool.fine
	}
	return &Finding{Tool: s.tool.text, Result: result}
}

// mayRepeatUnseen reports whether the step may repeat some in its turn that the tracker was not given.
func (t *thread) mayRepeatUnseen(s *step) bool {
	return t.course.broken && s.action != 0 && s.observation != 0 && (t.unsure || slices.ContainsFunc(t.steps, func(past step) bool {
		return past.inherited && past.action == s.action && past.tool.text == s.tool.text
	}))
}
