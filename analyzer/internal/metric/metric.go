// Package metric defines the figures that compare tests and the gate checks.
// Scan gives the conversations, and Measure reduces each to a Run. A Metric then
// takes one Reading from a Run, or sums many into a Figure, which its Unit
// formats. A new metric is one line in outcomeMetrics or usageMetrics.
package metric

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
)

// Success is the name of the metric that needs outcomes.
const Success = "success"

// A Metric is a ratio of sums over conversations.
type Metric struct {
	Name, Title string
	Unit        Unit
	// HigherIsBetter is false where a rise is a regression.
	HigherIsBetter bool
	// Neutral marks a metric whose change is not called better or worse.
	Neutral bool
	// Layer is the one whose verdicts it counts, if any.
	Layer digest.Layer
	// WithRepair marks one that counts a repaired result as usable.
	WithRepair bool
	// NeedsOrder marks a metric that follows a conversation turn by turn.
	NeedsOrder bool
	// PerSuccess marks a metric that is another one divided by the successes.
	PerSuccess bool
	// SimilarTo names an earlier metric that often has the same readings, so that the two are tested only once.
	SimilarTo string
	// Read returns one conversation's part.
	Read func(*Run) Reading
	// missingText completes "3 of 25 …" for readings that are missing.
	missingText string
}

const (
	missingUsage   = "conversations have a call without usage"
	missingPrice   = "conversations have an unpriced call"
	orOutcome      = " or no outcome"
	missingVerdict = "results are unchecked"
	replay         = "reasoning_replay"
	earlyStops     = "early_stops"
)

// DependsOnRules reports whether the metric rests on how replies were judged, which differs between versions of the rules.
func (m Metric) DependsOnRules() bool { return m.Layer != "" || m.Name == earlyStops }

// ChangedBy reports whether a correction to how usage is counted bears on the metric.
func (m Metric) ChangedBy(c tables.Correction) bool {
	return m.Unit == Dollars || (m.RestsOnTokens() || m.Unit == Calls) && !c.DollarsOnly
}

// RestsOnTokens reports whether the metric is computed from token counts.
func (m Metric) RestsOnTokens() bool {
	return m.Unit == Dollars || m.Unit == Tokens || strings.HasPrefix(m.Name, "cache_")
}

// All lists the metrics in the order in which reports show them.
func All() []Metric { return slices.Concat(outcomeMetrics, layerMetrics(), usageMetrics) }

var outcomeMetrics = []Metric{
	{Name: Success, Title: "task success", Unit: Runs, HigherIsBetter: true, Read: (*Run).success, missingText: "conversations have no outcome"},
	{Name: earlyStops, Title: "early stops", Unit: Runs, NeedsOrder: true, Read: func(r *Run) Reading { return r.earlyStop }, missingText: "conversations have a final reply that was not recorded whole"},
	{Name: "failed_calls", Title: "failed calls", Unit: Share, Read: (*Run).failedCalls, missingText: "calls are from a coding agent's log, which leaves out those that failed"},
	{Name: replay, Title: "reasoning replay", Unit: Share, HigherIsBetter: true, Layer: passes.Reasoning, Read: (*Run).intactReplays, missingText: missingVerdict},
}

var usageMetrics = []Metric{
	{Name: "cost_per_conversation", Title: "cost per conversation", Unit: Dollars, Read: (*Run).cost, missingText: missingPrice},
	{Name: "cost_per_success", Title: "cost per success", Unit: Dollars, PerSuccess: true, Read: perSuccess((*Run).cost), missingText: missingPrice + orOutcome},
	{Name: "tokens_per_conversation", Title: "tokens per conversation", Unit: Tokens, Read: (*Run).tokens, missingText: missingUsage},
	{Name: "tokens_per_success", Title: "tokens per success", Unit: Tokens, PerSuccess: true, Read: perSuccess((*Run).tokens), missingText: missingUsage + orOutcome},
	{Name: "growth_per_turn", Title: "prompt growth per turn", Unit: Tokens, NeedsOrder: true, Read: func(r *Run) Reading { return r.growth }, missingText: "conversations have a call without the size of its prompt"},
	{Name: "cache_read_share", Title: "cache read share", Unit: Share, HigherIsBetter: true, Read: func(r *Run) Reading { return r.cacheRead }, missingText: "calls do not report cache reads"},
	{Name: "cache_write_share", Title: "cache write share", Unit: Share, Neutral: true, Read: func(r *Run) Reading { return r.cacheWrite }, missingText: "calls do not report cache writes"},
	{Name: "calls_per_conversation", Title: "calls per conversation", Unit: Calls, Read: (*Run).calls, missingText: "conversations do not show their calls one by one"},
	{Name: "duration", Title: "duration", Unit: Seconds, Read: (*Run).seconds, missingText: "conversations have missing or impossible times"},
}

func layerMetrics() (metrics []Metric) {
	for _, layer := range passes.Names() {
		without := Metric{Name: "usability." + string(layer), Title: string(layer) + " usability", Unit: Share, HigherIsBetter: true, Layer: layer, Read: usable(layer, false), missingText: missingVerdict}
		with := without
		with.WithRepair = true
		with.Name, with.Title, with.SimilarTo, with.Read = "usability_with_repair."+string(layer), without.Title+" with repair", without.Name, usable(layer, true)
		if layer == passes.Reasoning {
			without.SimilarTo = replay
		}
		metrics = append(metrics, without, with)
	}
	return metrics
}

// Named returns the metric of that name, or an error that lists the names.
func Named(name string) (Metric, error) {
	var names []string
	for _, metric := range All() {
		if metric.Name == name {
			return metric, nil
		}
		if family, _, ok := strings.Cut(metric.Name, "."); ok {
			metric.Name = family + ".LAYER"
		}
		if !slices.Contains(names, metric.Name) {
			names = append(names, metric.Name)
		}
	}
	return Metric{}, fmt.Errorf("%q is none of %s; the layers are %s", name, strings.Join(names, ", "), strings.Trim(fmt.Sprint(passes.Names()), "[]"))
}

// A Figure is a metric over one set of conversations.
type Figure struct {
	// Value is nil if nothing could be measured.
	Value *float64 `json:"value"`
	// N counts the conversations that the value rests on.
	N int `json:"n"`
	// Seen counts the conversations, calls or results that were measured, and Missing those that lack the evidence.
	Seen    int64 `json:"measured"`
	Missing int64 `json:"missing"`
	// Partial counts the results that were judged with a check skipped.
	Partial int64 `json:"partly_checked,omitempty"`
}

// Summarize returns the metric over the runs.
func (m Metric) Summarize(runs []*Run) Figure {
	var figure Figure
	var total Reading
	for _, run := range runs {
		reading := m.Read(run)
		total = total.plus(reading)
		if reading.Seen > 0 {
			figure.N += int(run.Weight.Times())
		}
	}
	figure.Seen, figure.Missing, figure.Partial = total.Seen, total.Missing, total.Partial
	if total.Over > 0 {
		figure.Value = new(total.Value())
	}
	return figure
}

// Units returns the readings of the runs that have one, and the ids of those runs.
func (m Metric) Units(runs []*Run) (units []stats.Ratio, ids []string) {
	for _, run := range runs {
		if reading := m.Read(run); reading.Seen > 0 {
			units, ids = append(units, reading.Ratio), append(ids, run.ID)
		}
	}
	return units, ids
}

// Alike returns, in the order of Units, how many conversations each stands for.
func (m Metric) Alike(runs []*Run) (alike []int) {
	for _, run := range runs {
		if m.Read(run).Seen > 0 {
			alike = append(alike, int(run.Weight.Times()))
		}
	}
	return alike
}

// MissingShare is the share of what applies that could not be measured.
func (f Figure) MissingShare() float64 { return float64(f.Missing) / float64(max(f.Seen+f.Missing, 1)) }

// WhatIsMissing says what the figure leaves out, as in "3 of 25 conversations have no outcome", or else why it has no value.
func (m Metric) WhatIsMissing(f Figure) string {
	switch {
	case f.Missing > 0:
		return fmt.Sprintf("%s of %s %s", report.Int(f.Missing).Text, report.Int(f.Seen+f.Missing).Text, m.missingText)
	case f.Value != nil:
		return ""
	case f.Seen > 0:
		return "there is nothing to divide by, such as no success"
	}
	return "no conversation exercised it"
}
