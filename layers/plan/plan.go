// Package plan notices when an agent's tool steps stop making progress: they repeat (a loop), keep failing
// (a stall) or use up a budget of steps. Its repair is a directive to escalate, replan or backtrack, which changes how
// the task is done and never the task.
//
// Check judges the last of a list of steps. A Tracker (tracker.go) does the same after each step of a
// conversation of any length, from hashes and in bounded memory.
package plan

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/layers"
)

// An Action is what a directive tells the application to do. It is also the operator's name.
type Action string

// The directives.
const (
	// Escalate hands the task to a human.
	Escalate Action = operatorEscalate
	// Replan goes on from the last successful step with one of the alternatives.
	Replan Action = operatorReplan
	// Backtrack rewinds the application to the last successful step.
	Backtrack Action = operatorBacktrack
)

const (
	operatorEscalate  = "escalate"
	operatorReplan    = "replan"
	operatorBacktrack = "backtrack"

	reasonLoop   = "loop"
	reasonBudget = "budget-exhausted"
	reasonStall  = "stall"

	factRepeats      = "repeats"
	factFailures     = "failures"
	factResumeFrom   = "resume_from"
	factResumeSpan   = "resume_span"
	factAlternatives = "alternatives"

	defaultRepeats  = 3
	defaultFailures = 3
	defaultWindow   = 32

	limitWindow = 1024
)

// Config holds the layer's settings. The zero Config is the defaults.
type Config struct {
	// LoopRepeats is how many equal steps make a loop. The default is 3.
	LoopRepeats int `mapstructure:"loop_repeats"`
	// StallFailures is how many failures in a row make a stall. The default is 3.
	StallFailures int `mapstructure:"stall_failures"`
	// Window is how many of the latest steps are remembered. The default is 32.
	Window int `mapstructure:"window"`
	// Budget is how many steps may pass without any success. The default is no limit.
	Budget int `mapstructure:"budget"`
	// CanRewind says that the application can go back to an earlier step.
	CanRewind bool `mapstructure:"can_rewind"`
}

// Validate returns an error that names the first bad setting.
func (c Config) Validate() error {
	c = c.WithDefaults()
	switch {
	case c.LoopRepeats < 2:
		return errors.New("loop_repeats must be at least 2")
	case c.StallFailures < 1:
		return errors.New("stall_failures must be at least 1")
	case c.Budget < 0:
		return errors.New("budget must not be negative")
	case c.Window < max(c.LoopRepeats, c.StallFailures) || c.Window > limitWindow:
		return fmt.Errorf("window must be at least loop_repeats and stall_failures, and at most %d", limitWindow)
	}
	return nil
}

// WithDefaults returns the config with each setting that is zero at its default.
func (c Config) WithDefaults() Config {
	c.LoopRepeats = cmp.Or(c.LoopRepeats, defaultRepeats)
	c.StallFailures = cmp.Or(c.StallFailures, defaultFailures)
	c.Window = cmp.Or(c.Window, max(defaultWindow, c.LoopRepeats, c.StallFailures))
	return c
}

// A Step is one action and what came of it.
type Step struct {
	// Tool is the name that alternatives are compared with. If it is empty, Action is.
	Tool        string
	Action      string
	Observation string
	OK          bool
}

// A Result is the verdict on the latest step, with a directive if it is Repaired.
type Result struct {
	layers.Result
	Action Action
	// ResumeFrom is the index of a successful step under Replan and Backtrack, and -1 otherwise.
	ResumeFrom int
	// Alternatives are those on offer that have not just failed, under Replan.
	Alternatives []string
}

// Check judges the last of the steps. With no steps there is no verdict.
func Check(steps []Step, alternatives []string, config Config) Result {
	tracker := NewTracker(config)
	for _, step := range steps {
		tracker.Add(Mark{
			Tool:        cmp.Or(step.Tool, step.Action),
			Action:      xxhash.Sum64String(step.Action),
			Observation: xxhash.Sum64String(step.Observation),
			OK:          step.OK,
		})
	}
	return tracker.Check(alternatives)
}
