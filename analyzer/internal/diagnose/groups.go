package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A Group is the findings with one cause in one layer, across the archive.
type Group struct {
	Cause Cause        `json:"cause"`
	Layer digest.Layer `json:"layer"`
	// Runs have such a finding. It is the first fault in First of them, and FirstInFailed of those failed.
	Runs          int64 `json:"runs"`
	First         int64 `json:"first_in_runs"`
	FirstInFailed int64 `json:"first_in_failed_runs"`
	Steps         int64 `json:"steps"`
	// Outcomes are those of the runs in which it stands or, if it stands in none with an outcome, of all its Runs.
	Outcomes
	// Raises says whether their failure rate is above that of all runs. It is nil if they have no outcomes, or all runs have the same.
	Raises *bool `json:"raises_failure_rate"`
	// Loss is the cost of the calls at or just before its findings. RunsLoss is the whole cost of the runs in which it is the first fault.
	Loss     ledger.Loss `json:"cost_of_steps"`
	RunsLoss ledger.Loss `json:"cost_of_runs"`
	// Details counts the steps by their findings' detail.
	Details []Frequency `json:"details"`
	// Labels counts the invalid enum values that the model wrote, where evidence holds content.
	Labels     []Frequency `json:"invented_labels,omitempty"`
	Suggestion string      `json:"suggestion"`
	// Example is from a run in which it is first, if there is one.
	Example ledger.Example `json:"example"`

	details, labels map[string]int64
	// standing counts the runs in which it stands, until the Group is ranked.
	standing Outcomes
	// These keep a run or a call from counting twice.
	lastRun, lastStanding *Run
	chargedCall           *Step
}

// Outcomes says how many of some runs failed.
type Outcomes struct {
	WithOutcome int64    `json:"runs_with_outcome"`
	Failed      int64    `json:"failed_runs"`
	FailureRate *float64 `json:"failure_rate"`
}

func (o *Outcomes) add(run *Run) {
	if run.Outcome.Known() {
		o.WithOutcome++
	}
	if run.Outcome == outcomes.Failure {
		o.Failed++
	}
	o.FailureRate = rate(o.Failed, o.WithOutcome)
}

func rate(part, whole int64) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}

// A Frequency is a text with how often it occurs.
type Frequency struct {
	Value string `json:"value"`
	Count int64  `json:"count"`
}

// groups is keyed by a Kind without its detail.
type groups map[Kind]*Group

func (all groups) addRun(run *Run) {
	for _, s := range run.Timeline {
		for _, f := range s.Findings {
			all.add(run, s, f)
		}
	}
}

func (all groups) add(run *Run, s *Step, f *Finding) {
	key := Kind{Cause: f.Cause, Layer: f.Layer}
	g := all[key]
	if g == nil {
		g = &Group{
			Cause: f.Cause, Layer: f.Layer, Suggestion: suggestionFor(f.Cause, s), Example: f.Example,
			details: map[string]int64{}, labels: map[string]int64{},
		}
		all[key] = g
	}
	if g.Steps++; g.lastRun != run {
		g.lastRun = run
		g.Runs++
		g.add(run)
	}
	if f.Fate == NotRecovered && g.lastStanding != run {
		g.lastStanding = run
		g.standing.add(run)
	}
	if f.Detail != "" {
		g.details[f.Detail]++
	}
	for _, label := range f.labels {
		g.labels[label]++
	}
	switch lastCall := s.lastCall; {
	case f.loss != nil:
		g.Loss.Add(*f.loss)
	case lastCall != nil && lastCall != g.chargedCall:
		g.chargedCall = lastCall
		g.Loss.Add(ledger.LossOf(lastCall.call.Usage.Input.Plus(lastCall.call.Usage.Output), lastCall.Cost))
	}
	if run.First != f {
		return
	}
	if g.First++; g.First == 1 {
		g.Example = f.Example
	}
	g.RunsLoss.Add(run.loss())
	if run.Outcome == outcomes.Failure {
		g.FirstInFailed++
	}
}

func (all groups) ranked(base Counts) []*Group {
	ranked := make([]*Group, 0, len(all))
	for _, g := range all {
		g.Details, g.Labels, ranked = byFrequency(g.details), byFrequency(g.labels), append(ranked, g)
		if g.standing.WithOutcome > 0 {
			g.Outcomes = g.standing
		}
		if g.WithOutcome > 0 && 0 < base.Failed && base.Failed < base.WithOutcome {
			g.Raises = new(*g.FailureRate > *base.FailureRate)
		}
	}
	slices.SortFunc(ranked, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()),
			cmp.Compare(b.FirstInFailed, a.FirstInFailed), cmp.Compare(b.First, a.First), cmp.Compare(b.Runs, a.Runs),
			ledger.ByLoss(a.Loss, b.Loss), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Layer, b.Layer))
	})
	return ranked
}

// rank puts the causes that do not raise the failure rate last.
func (g *Group) rank() int {
	if g.raisesNothing() {
		return 1
	}
	return 0
}

func (g *Group) raisesNothing() bool { return g.Raises != nil && !*g.Raises }

func byFrequency(counts map[string]int64) []Frequency {
	list := []Frequency{}
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, Frequency{value, counts[value]})
	}
	slices.SortStableFunc(list, func(a, b Frequency) int { return cmp.Compare(b.Count, a.Count) })
	return list
}
