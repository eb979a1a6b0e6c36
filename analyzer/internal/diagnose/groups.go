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
	// lastRun and chargedCall keep a run or a call from counting twice.
	lastRun     *Run
	chargedCall *Step
}

// A Frequency is a text with how often it occurs.
type Frequency struct {
	Value string `json:"value"`
	Count int64  `json:"count"`
}

// groups is keyed by a Kind without its detail.
type groups map[Kind]*Group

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

func (all groups) ranked() []*Group {
	ranked := make([]*Group, 0, len(all))
	for _, g := range all {
		g.Details, g.Labels, ranked = byFrequency(g.details), byFrequency(g.labels), append(ranked, g)
	}
	slices.SortFunc(ranked, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.FirstInFailed, a.FirstInFailed), cmp.Compare(b.First, a.First), cmp.Compare(b.Runs, a.Runs),
			ledger.ByLoss(a.Loss, b.Loss), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Layer, b.Layer))
	})
	return ranked
}

func byFrequency(counts map[string]int64) []Frequency {
	list := []Frequency{}
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, Frequency{value, counts[value]})
	}
	slices.SortStableFunc(list, func(a, b Frequency) int { return cmp.Compare(b.Count, a.Count) })
	return list
}
