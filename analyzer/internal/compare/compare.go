// Package compare says whether a candidate release differs from a baseline.
//
// The two releases are the arms, and a run is one conversation. The function Archives
// takes each arm from its own input, and Split takes both from one input by an
// attribute. Both then go through the same steps:
//
//  1. rules.go checks that the arms were judged alike. selection.go leaves out
//     the runs that would mislead, such as unfinished ones, and pairs the runs of each task.
//  2. arm.go sums each arm, at the same prices.
//  3. facets.go says whether the arms differ in version, model, prompt or tools.
//  4. differences.go tests every metric, with the run or the paired task as the
//     unit, dominant.go finds a unit that alone carries a result, costshift.go splits a change in cost by source, and
//     failedruns.go lists the candidate's failures, with where each left the baseline.
//  5. warnings.go notes what else differs, such as the mix of tasks or the time.
//  6. Package gate applies the user's rules to the differences.
//
// The Result is the JSON answer. conclusion.go, sections.go and caveats.go turn
// it into the report.
package compare

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/divergence"
	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/sources"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// An Archive is loaded input.
type Archive struct {
	Name string
	*tables.Set
}

// Options are the settings of a comparison.
type Options struct {
	Prices *price.Table
	// Outcomes may be nil.
	Outcomes *outcomes.Source
	// PairBy names the attribute that matches tasks between the arms, if any.
	PairBy string
	// MixBy names attributes whose values should be spread alike in both arms.
	MixBy      []string
	Gate       gate.Config
	Divergence divergence.Config
	// Resamples is the number of draws for each resampling, by default stats.Resamples.
	Resamples int
}

// Attributes names the span attributes that must be loaded with the conversations.
func (o Options) Attributes() []string {
	return slices.DeleteFunc(slices.Concat(o.Outcomes.Attributes(), o.MixBy, []string{o.PairBy}), func(key string) bool { return key == "" })
}

// A Result is a comparison.
type Result struct {
	Gate      *gate.Result `json:"gate"`
	Baseline  *Arm         `json:"baseline"`
	Candidate *Arm         `json:"candidate"`
	Method    Method       `json:"method"`
	// Metrics has every metric, also those that could not be measured.
	Metrics map[string]*Difference `json:"metrics"`
	// CostShifts splits the change in cost per conversation by source.
	CostShifts sources.Shifts `json:"cost_by_source"`
	// Facets compares the versions, models, providers, system prompts and tool lists.
	Facets  []Facet   `json:"facets"`
	LeftOut []LeftOut `json:"left_out"`
	// Outcomes is nil unless they come from a file.
	Outcomes *outcomes.Unmatched `json:"outcomes"`
	// FailedRuns lists the candidate's failed runs, with pairing only those of tasks that the baseline did better.
	FailedRuns []FailedRun `json:"losses"`
	Warnings   []string    `json:"warnings"`
	// Result has the divergences of the candidate's failed runs of those tasks. It is nil without pairing.
	*divergence.Result

	account *outcomes.Account
}

// Method says how the figures were made.
type Method struct {
	SplitBy string `json:"split_by,omitempty"`
	PairBy  string `json:"pair_by,omitempty"`
	// Tasks is the number of matched tasks, and RepeatedTrials is true if some ran more than once in an arm.
	Tasks          int  `json:"tasks,omitempty"`
	RepeatedTrials bool `json:"repeated_trials,omitempty"`
	// DifferingRules lists the arms' repair.rules if they are of different versions. Metrics that depend on them are then NotComparable.
	DifferingRules []string `json:"differing_rules,omitempty"`
	// Tests is the number of p-values that were adjusted together.
	Tests     int       `json:"tests"`
	Alpha     float64   `json:"alpha"`
	Resamples int       `json:"resamples"`
	Seed      int       `json:"seed"`
	PricedAt  time.Time `json:"priced_at,omitzero"`
}

// A side is an index into any array that has a value for each arm.
const (
	baseline = iota
	candidate
)

var sideNames = [2]string{"baseline", "candidate"}

func (r *Result) arms() [2]*Arm { return [2]*Arm{r.Baseline, r.Candidate} }

// Archives compares two archives.
func Archives(before, after Archive, options Options) (*Result, error) {
	archives := [2]Archive{before, after}
	var entries [2][]*entry
	for side, archive := range archives {
		for c := range archive.Scan(entryColumns) {
			e := newEntry(c, side, options)
			if len(c.Versions) > 1 {
				e.reason = reasonStraddles
			}
			entries[side] = append(entries[side], e)
		}
	}
	markStraddling(entries)
	return compare(archives[:], entries[:], [2]string{before.Name, after.Name}, options)
}

// compare takes, for each archive, one entry for each of its conversations.
func compare(archives []Archive, entries [][]*entry, names [2]string, options Options) (*Result, error) {
	rules, err := differingRules(archives)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(entries...)
	tasks, err := matchTasks(all, options.PairBy)
	if err != nil {
		return nil, err
	}
	r := &Result{LeftOut: countLeftOut(all), Warnings: []string{}, Method: Method{
		DifferingRules: rules, PairBy: options.PairBy, Tasks: len(tasks), Alpha: stats.Alpha, Seed: stats.Seed, Resamples: cmp.Or(options.Resamples, stats.Resamples),
		RepeatedTrials: slices.ContainsFunc(tasks, func(t task) bool { return len(t[baseline])+len(t[candidate]) > 2 }),
	}}
	if err := r.fillArms(archives, entries, names, options); err != nil {
		return nil, err
	}
	r.Facets = describeFacets(r.arms())
	r.testMetrics(tasks)
	r.CostShifts = r.shiftCost(tasks)
	r.FailedRuns = findFailedRuns(r.Candidate, tasks)
	r.Result = findDivergences(archives, entries, tasks, options)
	r.warn(all, options)
	r.Gate = gate.Check(options.Gate, r.gateEvidence())
	return r, nil
}

// fillArms gives both arms their outcomes, and prices them at the time of the last conversation, so that a change of price is no change of cost.
func (r *Result) fillArms(archives []Archive, entries [][]*entry, names [2]string, options Options) error {
	for _, e := range slices.Concat(entries...) {
		if e.kept() && e.end.After(r.Method.PricedAt) {
			r.Method.PricedAt = e.end.UTC()
		}
	}
	prices := options.Prices.At(r.Method.PricedAt)
	// With one archive, both arms come from it.
	from, runs := [2]int{0, len(archives) - 1}, make([]outcomes.Runs, 2)
	for side, name := range sideNames {
		own := entries[from[side]]
		if !slices.ContainsFunc(own, func(e *entry) bool { return e.side == side && e.kept() }) {
			return fmt.Errorf("the %s (%s) has no conversation to compare%s", name, names[side], r.whyEmpty(side))
		}
		runs[side] = outcomes.Runs{Arm: outcomes.Arm(name), Set: archives[from[side]].Set, Role: func(n int) outcomes.Role { return own[n].role(side) }}
	}
	sets, account, err := options.Outcomes.Apply(runs...)
	if err != nil {
		return err
	}
	r.Outcomes, r.account = account.Unmatched, account
	r.Baseline = newArm(names[baseline], baseline, prices, sets[baseline], entries[from[baseline]], options)
	r.Candidate = newArm(names[candidate], candidate, prices, sets[candidate], entries[from[candidate]], options)
	return nil
}

func (r *Result) gateEvidence() gate.Evidence {
	var arms [2]gate.Arm
	for side, arm := range r.arms() {
		arms[side] = gate.NewArm(&arm.Input)
		arms[side].Runs, arms[side].LeftOut = arm.runs, arm.LeftOut
	}
	changes := map[string]gate.Change{}
	for name, d := range r.Metrics {
		changes[name] = gate.Change{Interval: d.change(), Detected: d.detected(), Units: d.N, NotComparable: d.Finding == NotComparable, Dominant: d.Dominant.forGate()}
	}
	return gate.Evidence{Baseline: &arms[baseline], Candidate: arms[candidate], Changes: changes}
}
