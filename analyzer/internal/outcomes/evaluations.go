package outcomes

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// A Rule says when the evaluation of one name passes: by its score if there is a bound, or else by its label.
type Rule struct {
	Name    string   `mapstructure:"name"`
	AtLeast *float64 `mapstructure:"at_least"`
	AtMost  *float64 `mapstructure:"at_most"`
	// Pass and Fail list labels, in place of the usual ones.
	Pass []string `mapstructure:"pass"`
	Fail []string `mapstructure:"fail"`
}

// usualLabels mean the same whatever is evaluated. Yes and no do not: "hallucination: yes" is a failure.
var usualLabels = Rule{Pass: []string{"pass", "passed", "success", "correct"}, Fail: []string{"fail", "failed", "failure", "incorrect"}}

// Validate returns an error that starts with the name of the field at fault.
func (c Config) Validate() error {
	if c.Attribute != "" && len(c.Evaluations) > 0 {
		return errors.New("evaluations stands beside attribute; keep one of the two")
	}
	for i, r := range c.Evaluations {
		problem := ""
		switch low, high := r.bounds(); {
		case r.Name == "":
			problem = "has no name"
		case r.hasBound() && len(r.Pass)+len(r.Fail) > 0:
			problem = "has both a bound and labels; keep one of the two"
		case !(low <= high):
			problem = "has bounds that no score is within"
		case (len(r.Pass) == 0) != (len(r.Fail) == 0):
			problem = "needs the labels of both pass and fail"
		case slices.ContainsFunc(r.Pass, func(label string) bool { return hasLabel(r.Fail, label) }):
			problem = "has a label under both pass and fail"
		default:
			continue
		}
		return fmt.Errorf("evaluations[%d] %s", i, problem)
	}
	return nil
}

func (r Rule) hasBound() bool { return r.AtLeast != nil || r.AtMost != nil }

func (r Rule) bounds() (low, high float64) {
	low, high = math.Inf(-1), math.Inf(1)
	if r.AtLeast != nil {
		low = *r.AtLeast
	}
	if r.AtMost != nil {
		high = *r.AtMost
	}
	return low, high
}

func hasLabel(labels []string, label string) bool {
	return slices.ContainsFunc(labels, func(l string) bool { return strings.EqualFold(l, trim(label)) })
}

// judge returns Success, Failure, or Unknown if the rule cannot read the result.
func (r Rule) judge(e tables.Evaluation) Outcome {
	if len(r.Pass) == 0 {
		r.Pass, r.Fail = usualLabels.Pass, usualLabels.Fail
	}
	score, err := strconv.ParseFloat(e.Score, 64)
	switch low, high := r.bounds(); {
	case e.Errored, r.hasBound() && (err != nil || math.IsNaN(score)):
		return Unknown
	case r.hasBound() && low <= score && score <= high, !r.hasBound() && hasLabel(r.Pass, e.Label):
		return Success
	case r.hasBound(), hasLabel(r.Fail, e.Label):
		return Failure
	}
	return Unknown
}

// evaluate returns Failure if any result fails its rule, and Success if all that have a rule pass it.
// If every rule is required, each must also have a result.
func evaluate(rules []Rule, required bool, results []tables.Evaluation) Outcome {
	passed, settled := false, true
	for _, rule := range rules {
		seen := false
		for _, e := range results {
			if e.Name != rule.Name {
				continue
			}
			outcome := rule.judge(e)
			if outcome == Failure {
				return Failure
			}
			seen, passed, settled = true, true, settled && outcome == Success
		}
		settled = settled && (seen || !required)
	}
	if passed && settled {
		return Success
	}
	return Unknown
}

func (r Rule) String() string {
	switch low, high := r.bounds(); {
	case r.AtLeast != nil && r.AtMost != nil:
		return fmt.Sprintf("%s from %v to %v", quote(r.Name), low, high)
	case r.AtLeast != nil:
		return fmt.Sprintf("%s at least %v", quote(r.Name), low)
	case r.AtMost != nil:
		return fmt.Sprintf("%s at most %v", quote(r.Name), high)
	}
	return quote(r.Name)
}

// judgeRuns gives each of an arm's runs the outcome of its evaluations. It returns the rule in words, which is empty if none applied.
func (s *Source) judgeRuns(arm Runs) (set *tables.Set, rule string, warnings report.List) {
	c := s.config
	warnings.AddIfAny(arm.Set.Input.Evaluations.Unmatched, "evaluation result", "No one conversation was found for %s. Record each on the span that it judges, or with gen_ai.response.id or gen_ai.conversation.id.")
	rules, warning := c.rulesFor(s.runsOf(arm))
	if warning != "" {
		warnings = append(warnings, warning)
	}
	var unsettled int64
	set = withOutcomes(arm, func(_ int, evaluations []tables.Evaluation) Outcome {
		outcome := evaluate(rules, len(c.Evaluations) > 0, evaluations)
		if outcome == Unknown && len(evaluations) > 0 {
			unsettled++
		}
		return outcome
	})
	if len(rules) == 0 {
		return set, "", warnings
	}
	warnings.AddIfAny(unsettled, "conversation", "The evaluations do not settle the outcome of %s: one is missing, ended in an error, or has no label or score that the rule can read.")
	rule = "the evaluations in outcomes.evaluations, which must all pass: "
	if len(c.Evaluations) == 0 {
		rule = "the evaluations labelled pass or fail, of which a run must pass all that it has (outcomes.evaluations chooses others): "
	}
	return set, rule + report.JoinFirst(rules, shownNames, Rule.String), warnings
}

// rulesFor returns the configured rules or, by default, one for each evaluation that has a usual label in any run.
func (c Config) rulesFor(runs iter.Seq[*run]) (rules []Rule, warning string) {
	rules = c.Evaluations
	hasUsualLabel, readable := map[string]bool{}, make([]bool, len(rules))
	for r := range runs {
		for _, e := range r.evaluations {
			hasUsualLabel[e.Name] = hasUsualLabel[e.Name] || usualLabels.judge(e).Known()
			for i, rule := range rules {
				readable[i] = readable[i] || rule.Name == e.Name && rule.judge(e).Known()
			}
		}
	}
	// With a rule that no run can pass, only failures would be known, and the rate of success would be 0.
	if at := slices.Index(readable, false); at >= 0 {
		return nil, fmt.Sprintf("No conversation has a result of the evaluation %s that its rule in outcomes.evaluations can read, so none has an outcome.", quote(rules[at].Name))
	}
	if len(rules) > 0 {
		return rules, ""
	}
	var unused []string
	for _, name := range slices.Sorted(maps.Keys(hasUsualLabel)) {
		if hasUsualLabel[name] {
			rules = append(rules, Rule{Name: name})
		} else {
			unused = append(unused, name)
		}
	}
	if len(unused) > 0 {
		warning = "Task success leaves out the evaluations with no label that says pass or fail: " + report.JoinFirst(unused, shownNames, quote) + ". Say what passes in outcomes.evaluations."
	}
	return rules, warning
}
