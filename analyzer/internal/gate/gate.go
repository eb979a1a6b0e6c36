// Package gate decides whether a release may go out. Check tests each rule of a
// Config against the Evidence of a comparison, and CheckArchive against one
// archive. A rule passes only on enough complete evidence. Otherwise it is
// inconclusive (inconclusive.go says when), and the gate does not pass.
// Nor does it pass on the strength of a few absurd runs (dominant.go).
// section.go shows the Result.
package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// A Status is the answer for a rule or for the whole gate.
type Status string

// The statuses.
const (
	Pass         Status = "pass"
	Fail         Status = "fail"
	Inconclusive Status = "inconclusive"
)

// An Arm is one set of conversations.
type Arm struct {
	Runs []*metric.Run
	// LeftOut counts its conversations that are not among the runs.
	LeftOut int
	// Damaged is true if part of its input could not be read.
	Damaged bool
	// Unaccounted counts the spans of its input that may be model calls which no figure includes.
	Unaccounted int64
	// FailedWithoutRun counts the tests that failed and left no trace.
	FailedWithoutRun int64
	// MixedRules is true if its verdicts come from more than one version of the rules.
	MixedRules bool
	// OldCounts lists the corrections that its counts, which an earlier version stored, may lack.
	OldCounts []tables.Correction
}

// NewArm returns an arm with no runs yet, and with what its input says against their evidence.
func NewArm(input *tables.Input) Arm {
	return Arm{
		Damaged: len(input.Damaged)+len(input.Unread()) > 0, Unaccounted: input.UnaccountedSpans(),
		MixedRules: input.MixesRulesVersions(), OldCounts: input.OldCounts, FailedWithoutRun: input.FailedTestsWithoutRun,
	}
}

// A Change is how a metric differs between the arms.
type Change struct {
	// Interval is in the terms of a margin. It is nil if the change could not be bounded.
	Interval *stats.Interval
	// Detected is true if the difference holds after adjusting for all metrics.
	Detected bool
	// Units is the number of independent units in the smaller arm.
	Units int
	// NotComparable is true if the arms measure it by different versions of the rules.
	NotComparable bool
	// Dominant is nil unless a few units carry the change.
	Dominant *Dominant
}

// Evidence is what rules are tested against. Absolute rules look at the candidate alone.
type Evidence struct {
	Candidate Arm
	// Baseline is nil if there is nothing to compare with.
	Baseline *Arm
	// Changes is keyed by the metric's name.
	Changes map[string]Change
}

// A Result is the gate's answer. The nil Result is that of no rules.
type Result struct {
	Status Status    `json:"status"`
	Rules  []Finding `json:"rules"`
}

// A Finding is one rule's answer.
type Finding struct {
	Rule
	// Statement is the rule in words.
	Statement string `json:"statement"`
	Status    Status `json:"status"`
	// Value is the candidate's, and Change is set for a relative rule.
	Value  *float64        `json:"value"`
	Change *stats.Interval `json:"change,omitempty"`
	// Reasons has a code for each reason why the rule is inconclusive.
	Reasons []string `json:"reasons,omitempty"`
	Detail  string   `json:"detail"`

	metric metric.Metric
}

// Passed reports whether every rule passed, as is so when there are none.
func (r *Result) Passed() bool { return r == nil || r.Status == Pass }

// CheckArchive tests the rules against one archive. The config must be valid, and source may be nil.
func CheckArchive(config Config, set *tables.Set, source *outcomes.Source) *Result {
	if len(config.Rules) == 0 {
		return nil
	}
	arm := NewArm(&set.Input)
	for c := range metric.Scan(set) {
		arm.Runs = append(arm.Runs, metric.Measure(c, source.Of(c)))
	}
	return Check(config, Evidence{Candidate: arm})
}

// Check tests the rules of a valid config against the evidence.
func Check(config Config, evidence Evidence) *Result {
	if len(config.Rules) == 0 {
		return nil
	}
	result := &Result{Status: Pass}
	for _, rule := range config.Rules {
		finding := config.check(rule, evidence)
		result.Rules = append(result.Rules, finding)
		if finding.Status != Pass && result.Status != Fail {
			result.Status = finding.Status
		}
	}
	return result
}

func (c Config) check(rule Rule, evidence Evidence) Finding {
	m, _ := metric.Named(rule.Metric) // Validate has checked the name.
	figure := m.Summarize(evidence.Candidate.Runs)
	finding := Finding{Rule: rule, metric: m, Statement: rule.statement(m), Value: figure.Value}
	if rule.NoWorseThan != nil {
		finding.Change = evidence.Changes[m.Name].Interval
	}
	problems := c.problems(rule, m, evidence)
	switch {
	case len(problems) > 0:
		finding.Status = Inconclusive
		var details []string
		for _, problem := range problems {
			details = append(details, problem.detail)
			if !slices.Contains(finding.Reasons, problem.reason) {
				finding.Reasons = append(finding.Reasons, problem.reason)
			}
		}
		finding.Detail = strings.Join(details, "; ")
	case rule.NoWorseThan != nil:
		finding.decideRelative(evidence.Changes[m.Name])
		finding.retestRelative(evidence.Changes[m.Name].Dominant)
		finding.doubtImplausibleFall()
	default:
		finding.decideAbsolute()
		finding.retestAbsolute(evidence.Candidate.Runs)
	}
	if finding.Status == Pass && figure.Partial > 0 {
		finding.Detail += ", but a check was skipped on " + report.Plural(figure.Partial, "result")
	}
	return finding
}

// rounding keeps a value that equals its bound from failing on the last bit.
const rounding = 1e-12

func (f *Finding) decideAbsolute() {
	switch {
	case f.AtLeast != nil && *f.Value < *f.AtLeast*(1-rounding):
		f.Status, f.Detail = Fail, "below the minimum"
	case f.AtMost != nil && *f.Value > *f.AtMost*(1+rounding):
		f.Status, f.Detail = Fail, "above the maximum"
	default:
		f.Status, f.Detail = Pass, "within the bound"
	}
}

func (f *Finding) decideRelative(change Change) {
	least, likely, most := change.Interval.Low, change.Interval.Estimate, change.Interval.High
	if f.metric.HigherIsBetter {
		least, likely, most = -most, -likely, -least
	}
	// From here on a regression is positive.
	switch margin := *f.NoWorseThan; {
	case most <= margin:
		f.Status, f.Detail = Pass, "the interval rules out a regression past the margin"
	case least > margin:
		f.Status, f.Detail = Fail, "the whole interval lies past the margin"
	case change.Detected && likely > margin:
		f.Status, f.Detail = Fail, "detectably worse, and most likely past the margin"
	default:
		f.Status, f.Reasons = Inconclusive, []string{reasonIntervalTooWide}
		f.Detail = fmt.Sprintf("it could be %s worse; more runs would narrow the interval", f.metric.Unit.Size(most))
	}
}

func (r Rule) statement(m metric.Metric) string {
	switch {
	case r.AtLeast != nil:
		return m.Title + " at least " + boundText(m.Unit, *r.AtLeast)
	case r.AtMost != nil:
		return m.Title + " at most " + boundText(m.Unit, *r.AtMost)
	case m.HigherIsBetter:
		return m.Title + " down by at most " + m.Unit.Size(*r.NoWorseThan)
	}
	return m.Title + " up by at most " + m.Unit.Size(*r.NoWorseThan)
}

// boundText shows a bound. A share keeps all its digits, since 99.95% and 99.99% are different promises.
func boundText(unit metric.Unit, bound float64) string {
	if unit.IsAmount() {
		return unit.Text(bound)
	}
	return fmt.Sprintf("%.8g%%", 100*bound)
}
