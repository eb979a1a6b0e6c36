package gate

import (
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// The reasons for which a rule is inconclusive.
const (
	reasonNoBaseline      = "no-baseline"
	reasonNotMeasured     = "not-measured"
	reasonTooFewRuns      = "too-few-runs"
	reasonUnpricedCalls   = "unpriced-calls"
	reasonMissingEvidence = "missing-evidence"
	reasonRunsLeftOut     = "runs-left-out"
	reasonDamagedInput    = "damaged-input"
	reasonBiasedSampling  = "biased-sampling"
	reasonImplausible     = "implausible-change"
	reasonIntervalTooWide = "interval-too-wide"
	reasonSingleRun       = "single-run"
	reasonOldCounts       = "old-counts"
	reasonEstimatedCounts = "estimated-counts"
	reasonDifferentRules  = "different-rules"
)

// JudgeAfresh says how to get verdicts and counts of the present rules in place of stored ones.
const JudgeAfresh = "read the original archives with this version (without --verdicts recorded, or with --rejudge for ClickHouse), or record a new baseline"

var differentRules = problem{reasonDifferentRules, "the verdicts come from different versions of the rules; " + JudgeAfresh}

// A problem keeps the evidence from deciding a rule.
type problem struct{ reason, detail string }

// problems lists every reason why the evidence cannot decide the rule.
func (c Config) problems(rule Rule, m metric.Metric, evidence Evidence) []problem {
	candidate := c.armProblems(m, evidence.Candidate)
	if rule.NoWorseThan == nil {
		return append(candidate, c.samplingProblems(evidence.Candidate.Runs)...)
	}
	if evidence.Baseline == nil {
		return []problem{{reasonNoBaseline, "a relative rule needs a baseline; run spanmend compare"}}
	}
	if evidence.Changes[m.Name].NotComparable {
		return []problem{differentRules}
	}
	baseline := c.armProblems(m, *evidence.Baseline)
	var problems []problem
	for _, d := range baseline {
		arm := "baseline"
		if slices.Contains(candidate, d) {
			arm = "each arm"
		}
		problems = append(problems, problem{d.reason, arm + ": " + d.detail})
	}
	for _, d := range candidate {
		if !slices.Contains(baseline, d) {
			problems = append(problems, problem{d.reason, "candidate: " + d.detail})
		}
	}
	problems = append(problems, c.samplingProblems(slices.Concat(evidence.Baseline.Runs, evidence.Candidate.Runs))...)
	switch change := evidence.Changes[m.Name]; {
	case len(problems) > 0:
	case change.Units < c.minConversations():
		problems = append(problems, c.tooFew(change.Units, "matched task"))
	case change.Interval == nil:
		problems = append(problems, problem{reasonNotMeasured, "the change has no interval, as when the baseline could be 0"})
	}
	return problems
}

func (c Config) tooFew(n int, noun string) problem {
	return problem{reasonTooFewRuns, fmt.Sprintf("only %s, and min_conversations is %d", report.Plural(n, noun), c.minConversations())}
}

func (c Config) armProblems(m metric.Metric, arm Arm) (problems []problem) {
	figure := m.Summarize(arm.Runs)
	switch {
	case m.Unit == metric.Dollars && slices.ContainsFunc(arm.Runs, (*metric.Run).Unpriced):
		// One unpriced call may cost any amount, so no share of them is allowed.
		problems = append(problems, problem{reasonUnpricedCalls, m.WhatIsMissing(figure)})
	case figure.MissingShare() > c.maxMissing():
		problems = append(problems, problem{reasonMissingEvidence, m.WhatIsMissing(figure)})
	case figure.Value == nil:
		problems = append(problems, problem{reasonNotMeasured, m.WhatIsMissing(figure)})
	}
	if figure.Value != nil && figure.N < c.minConversations() {
		problems = append(problems, c.tooFew(figure.N, "conversation"))
	}
	if all := arm.LeftOut + metric.Count(arm.Runs); float64(arm.LeftOut) > c.maxMissing()*float64(all) {
		problems = append(problems, problem{reasonRunsLeftOut, fmt.Sprintf("%s of %s left out", report.Int(arm.LeftOut).Text, report.Plural(all, "conversation"))})
	}
	if lost := arm.FailedWithoutRun; (m.Name == metric.Success || m.PerSuccess) && float64(lost) > c.maxMissing()*float64(lost+int64(len(arm.Runs))) {
		problems = append(problems, problem{reasonMissingEvidence, fmt.Sprintf("%s failed and left no trace, beside %s counted", report.Plural(lost, "test"), report.Plural(len(arm.Runs), "conversation"))})
	}
	if m.Unit == metric.Dollars && slices.ContainsFunc(arm.Runs, func(run *metric.Run) bool { return run.LacksFees }) {
		problems = append(problems, problem{reasonUnpricedCalls, "the dollars leave out a server tool whose fee is not known"})
	}
	if arm.MixedRules && m.DependsOnRules() {
		problems = append(problems, differentRules)
	}
	if slices.ContainsFunc(arm.OldCounts, m.ChangedBy) {
		problems = append(problems, problem{reasonOldCounts, "an earlier version stored the counts, and may have got them wrong; " + JudgeAfresh})
	}
	if m.RestsOnTokens() && slices.ContainsFunc(arm.Runs, (*metric.Run).Estimated) {
		problems = append(problems, problem{reasonEstimatedCounts, "some token counts are a tracing tool's estimates, or are from the start of a stream"})
	}
	if calls := metric.CountCalls(arm.Runs); arm.Unaccounted > 0 && m.Unit == metric.Dollars || float64(arm.Unaccounted) > c.maxMissing()*float64(calls+arm.Unaccounted) {
		problems = append(problems, problem{reasonMissingEvidence, fmt.Sprintf("the figures may lack the usage of %s, beside %s counted", report.Plural(arm.Unaccounted, "span"), report.Plural(calls, "call"))})
	}
	if arm.Damaged {
		problems = append(problems, problem{reasonDamagedInput, "part of the input could not be read"})
	}
	return problems
}

// samplingProblems says why the runs may not represent all traffic. A tail sampler
// keeps failures and slow runs, and a trace does not say which kind of sampler kept it.
func (c Config) samplingProblems(runs []*metric.Run) []problem {
	rates, gaps := map[float64]bool{}, 0
	for _, run := range runs {
		if tables.ShowsSampling(run.SampleRate) {
			rates[run.SampleRate] = true
		} else {
			rates[1] = true
		}
		if run.Gap {
			gaps += int(run.Weight.Times())
		}
	}
	switch {
	case len(rates) > 1:
		return []problem{{reasonBiasedSampling, "conversations were sampled at different rates"}}
	case len(rates) == 1 && !rates[1] && !c.UniformSampling:
		return []problem{{reasonBiasedSampling, "traces were sampled; set uniform_sampling if chance alone chose them"}}
	case float64(gaps) > c.maxMissing()*float64(metric.Count(runs)):
		return []problem{{reasonMissingEvidence, fmt.Sprintf("steps were not seen in %s of %s", report.Int(gaps).Text, report.Plural(metric.Count(runs), "conversation"))}}
	}
	return nil
}
