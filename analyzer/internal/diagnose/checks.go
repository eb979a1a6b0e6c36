package diagnose

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/divergence"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/plan"
)

// An attempt is one use of a tool, with or without a span of its own, in the light of those before it.
type attempt struct {
	tool string
	// check is true for tests, a linter or a build, and rerun if the same one has run since the last change.
	check, rerun bool
	// failedChecks and otherFailures count the agent's failures in a row, up to this one.
	failedChecks, otherFailures int
}

// noteAttempts sets asked and answered on each step.
func noteAttempts(steps []*Step, tools divergence.Config) {
	type check struct {
		tool string
		hash uint64
	}
	sinceChange, latest, lastCalls := map[check]bool{}, map[string]attempt{}, map[string]*Step{}
	note := func(agent string, use tooluse.Use, purpose tooluse.Purpose) attempt {
		failed, key := use.Result == tooluse.Failed, check{use.Tool, use.CheckHash}
		a, before := attempt{tool: use.Tool, check: purpose == tooluse.Check}, latest[agent]
		switch {
		case failed && a.check:
			a.failedChecks, a.otherFailures = before.failedChecks+1, before.otherFailures
		case failed:
			a.failedChecks, a.otherFailures = before.failedChecks, before.otherFailures+1
		case mayChange(purpose):
			clear(sinceChange)
		}
		if a.check {
			a.rerun, sinceChange[key] = sinceChange[key], true
		}
		latest[agent] = a
		return a
	}
	for _, s := range steps {
		last := lastCalls[s.Agent]
		switch {
		case s.run != nil:
			if s.answered = []attempt{note(s.Agent, s.run.Use(), s.purpose)}; last != nil {
				last.asked = append(last.asked, s.answered...)
			}
		case s.call != nil && s.call.Outcome != tables.Errored:
			if lastCalls[s.Agent] = s; last != nil {
				s.answered = last.asked
			}
			if s.mayEditInText() {
				clear(sinceChange)
			}
			for _, use := range s.call.Uses {
				s.asked = append(s.asked, note(s.Agent, use, tools.Purpose(use.Tool, use.Stated)))
			}
		}
	}
}

func mayChange(purpose tooluse.Purpose) bool {
	return purpose != tooluse.Lookup && purpose != tooluse.Check
}

// mayEditInText reports whether a reply calls no tool, so that the application or a human may have changed something after it.
func (s *Step) mayEditInText() bool {
	refused := slices.ContainsFunc(s.verdicts, func(v *tables.Verdict) bool { return v.Layer == passes.Code && v.Verdict == layers.Rejected })
	return s.call.ToolCalls == 0 && s.call.Finish != genai.FinishToolCalls && !refused
}

// isNormalChecking reports whether a storm or a lack of progress with a tool rests on checks, none of them rerun without a change.
func (s *Step) isNormalChecking(kind Kind, tool string) (normal bool) {
	var attempts []attempt
	switch kind.Cause {
	case reasonStorm:
		attempts = s.asked
	case reasonNoProgress:
		attempts = s.answered
	}
	for _, a := range attempts {
		if a.tool != tool {
			continue
		}
		if a.rerun {
			return false
		}
		stallOfChecks := kind.Detail == planStall && a.failedChecks > 0 && a.otherFailures < plan.Config{}.WithDefaults().StallFailures
		normal = normal || a.check || stallOfChecks
	}
	return normal
}

// planStall is the plan layer's reason for several failures in a row.
const planStall = "stall"
