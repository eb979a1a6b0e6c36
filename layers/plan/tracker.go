package plan

import (
	"encoding/hex"
	"slices"
	"unsafe"

	"github.com/spanmend/spanmend/layers"
)

// A Mark is a step as a Tracker needs it, with hashes in place of its content.
type Mark struct {
	Tool string
	// Action and Observation are equal for equal content. Zero means not
	// recorded: such a step is never part of a loop, and its verdict says so.
	Action, Observation uint64
	OK                  bool
	// Span, if not zero, is the id of the step's span, for the evidence.
	Span [8]byte
}

func (m *Mark) recorded() bool { return m.Action != 0 && m.Observation != 0 }

// A Tracker follows the steps of one conversation. It keeps only the latest Config.Window of them.
type Tracker struct {
	config Config
	// recent is a ring: step n is at n % Window.
	recent []Mark
	steps  int
	// lastSuccess is the index of the last successful step, or -1, and successSpan its span.
	lastSuccess int
	successSpan [8]byte
}

// NewTracker returns a Tracker that has seen no step. The config must be valid.
func NewTracker(config Config) *Tracker {
	return &Tracker{config: config.WithDefaults(), lastSuccess: -1}
}

// Add records the next step.
func (t *Tracker) Add(step Mark) {
	if len(t.recent) < t.config.Window {
		t.recent = append(t.recent, step)
	} else {
		t.recent[t.steps%len(t.recent)] = step
	}
	if step.OK {
		t.lastSuccess, t.successSpan = t.steps, step.Span
	}
	t.steps++
}

// Size returns the bytes that the tracker holds, not counting tool names.
func (t *Tracker) Size() int {
	return int(unsafe.Sizeof(*t)) + cap(t.recent)*int(unsafe.Sizeof(Mark{}))
}

// Check judges the latest step, given the tools or actions that could be tried instead.
func (t *Tracker) Check(alternatives []string) Result {
	if t.steps == 0 {
		return Result{ResumeFrom: -1}
	}
	result := t.judge(alternatives)
	if !t.beforeLatest(0).recorded() {
		result.Skipped = []string{reasonLoop}
	}
	return result
}

func (t *Tracker) judge(alternatives []string) Result {
	if repeats := t.repeats(); repeats >= t.config.LoopRepeats {
		return directive(Escalate, reasonLoop, layers.Fact{Name: factRepeats, Count: int64(repeats)})
	}
	failures := t.steps - 1 - t.lastSuccess
	streak := layers.Fact{Name: factFailures, Count: int64(failures)}
	switch {
	case t.lastSuccess < 0 && t.config.Budget > 0 && t.steps >= t.config.Budget:
		return directive(Escalate, reasonBudget, streak)
	case failures < t.config.StallFailures:
		return Result{Result: layers.Result{Verdict: layers.OK}, ResumeFrom: -1}
	case t.lastSuccess < 0:
		return directive(Escalate, reasonStall, streak)
	}
	if untried := t.untried(alternatives, failures); len(untried) > 0 {
		result := t.resumeDirective(Replan, streak)
		result.Alternatives = untried
		result.Evidence = append(result.Evidence, layers.Fact{Name: factAlternatives, List: untried})
		return result
	}
	if t.config.CanRewind {
		return t.resumeDirective(Backtrack, streak)
	}
	return Result{ResumeFrom: -1, Result: layers.Result{
		Verdict: layers.Rejected, Reason: reasonStall,
		Evidence: []layers.Fact{streak, {Name: factAlternatives, List: []string{}}},
	}}
}

// beforeLatest returns the step n before the latest, which must be in the window.
func (t *Tracker) beforeLatest(n int) *Mark { return &t.recent[(t.steps-1-n)%len(t.recent)] }

// repeats counts the steps in the window that equal the latest, itself included.
func (t *Tracker) repeats() int {
	latest, repeats := t.beforeLatest(0), 0
	if !latest.recorded() {
		return 0
	}
	for i := range t.recent {
		if step := &t.recent[i]; step.Action == latest.Action && step.Observation == latest.Observation && step.Tool == latest.Tool {
			repeats++
		}
	}
	return repeats
}

// untried returns, once each, the alternatives that are not among the latest failures.
func (t *Tracker) untried(alternatives []string, failures int) []string {
	excluded := map[string]bool{"": true}
	for n := range min(failures, len(t.recent)) {
		excluded[t.beforeLatest(n).Tool] = true
	}
	return slices.DeleteFunc(slices.Clone(alternatives), func(name string) bool {
		drop := excluded[name]
		excluded[name] = true
		return drop
	})
}

// resumeDirective returns a directive to go on from the last successful step, of which there must be one.
func (t *Tracker) resumeDirective(action Action, streak layers.Fact) Result {
	result := directive(action, reasonStall, streak)
	result.ResumeFrom = t.lastSuccess
	result.Evidence = append(result.Evidence, layers.Fact{Name: factResumeFrom, Count: int64(t.lastSuccess)})
	if t.successSpan != [8]byte{} {
		result.Evidence = append(result.Evidence, layers.Fact{Name: factResumeSpan, Text: hex.EncodeToString(t.successSpan[:])})
	}
	return result
}

func directive(action Action, reason string, fact layers.Fact) Result {
	return Result{Action: action, ResumeFrom: -1, Result: layers.Result{
		Verdict: layers.Repaired, Kind: layers.Advice, Reason: reason,
		Operators: []string{string(action)}, Evidence: []layers.Fact{fact},
	}}
}
