package judge

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/plan"
)

const (
	// limitOutcomes is how many distinct successful steps of a turn are remembered.
	limitOutcomes = 32

	// The plan layer's own words.
	planLoop       = "loop"
	planResumeFrom = "resume_from"
)

type planCheck struct{ config plan.Config }

// A course is what the plan layer keeps of a thread.
type course struct {
	tracker *plan.Tracker
	// nameBytes is the length of the longest tool name in the tracker.
	nameBytes int
	// broken is true if steps before the tracker's first were not seen, and anchored once one has succeeded since.
	broken, anchored bool
	// outcomes has the successful steps of the turn.
	outcomes []outcome
	turn     int32
	// progress counts the successful steps that were new in their turn.
	progress uint32
}

// An outcome is an action that succeeded with one result.
type outcome struct {
	hash uint64
	// run tells one series of its repeats from the next, and progress is the course's count at the latest.
	run, progress uint32
	repeated      bool
}

func (c *course) size() int {
	if c.tracker == nil {
		return 0
	}
	return c.tracker.Size() + bytesOf(c.outcomes) + c.nameBytes*limitOutcomes
}

func newPlanCheck(c *Config) (check, error) {
	if err := c.Plan.Settings.Validate(); err != nil || !c.Plan.On() {
		return nil, err
	}
	return &planCheck{c.Plan.Settings}, nil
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
	for i := range f.steps {
		s := &f.steps[i]
		mark := plan.Mark{Tool: s.tool.text, Action: s.action, OK: !s.failed}
		turn := t.turn // A call's history reports the steps before it, even if it opens a turn.
		if s.stage == ran {
			mark.Span, turn = d.Span, d.Turn
		}
		if t.course.tracker == nil {
			t.course.tracker = plan.NewTracker(c.config)
		}
		mark.Observation = t.course.observe(s, turn)
		t.course.tracker.Add(mark)
		if finding := t.verdictOn(s); worst == nil || finding.Verdict.Worse(worst.Verdict) {
			worst = finding
		}
	}
	return worst
}

// observe returns the step's result as the tracker should compare it. A failure
// is the same whenever it comes. A success repeats an earlier one only within a
// turn, and only if the agent learnt nothing new since it last repeated it:
// reading again after the human spoke, or testing after each of several fixes, is no loop.
func (c *course) observe(s *step, turn int32) uint64 {
	c.nameBytes = max(c.nameBytes, len(s.tool.text))
	if s.failed || s.observation == 0 {
		return s.observation
	}
	if turn != c.turn {
		c.outcomes, c.turn = c.outcomes[:0], turn
	}
	hash := mix(hashOf(s.tool.text), mix(s.action, s.observation))
	at := slices.IndexFunc(c.outcomes, func(o outcome) bool { return o.hash == hash })
	if at < 0 {
		c.progress++
		c.outcomes = appendLatest(c.outcomes, outcome{hash: hash, run: c.progress, progress: c.progress}, limitOutcomes)
		return mix(s.observation, uint64(c.progress))
	}
	known := &c.outcomes[at]
	if known.repeated && known.progress != c.progress {
		known.run = c.progress
	}
	known.repeated, known.progress = true, c.progress
	return mix(s.observation, uint64(known.run))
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
