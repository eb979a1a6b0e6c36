package compare

import (
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/report"
)

// smallSample is the number of units under which a report says that its sample is small.
const smallSample = 100

// Caveats returns a sentence for each thing that the comparison could not check.
// inputs holds the caller's own caveats about each arm's input.
func (r *Result) Caveats(inputs [2][]string) []string {
	var sentences []string
	if r.Method.PairBy != "" && r.Method.Tasks < smallSample {
		sentences = append(sentences, "Small differences: with "+report.Plural(r.Method.Tasks, "task")+", only large ones can show.")
	} else if n := min(len(r.Baseline.runs), len(r.Candidate.runs)); n < smallSample {
		sentences = append(sentences, "Small differences: with "+report.Plural(n, "conversation")+" in the smaller arm, only large ones can show.")
	}
	sentences = slices.Concat(sentences, r.account.Notes, r.metricCaveats())
	if unlike := r.withFindings(NotComparable); len(unlike) > 0 {
		sentences = append(sentences, "Not comparable: "+titles(unlike)+" (judged by different versions of the rules).")
	}
	if unknown := slices.Concat(r.facetTitles(NotRecorded), r.facetTitles(Varies)); len(unknown) > 0 {
		sentences = append(sentences, "The traces cannot show whether the arms differ in "+report.Join(unknown)+".")
	}
	for side, arm := range r.arms() {
		inputs[side] = slices.Concat(inputs[side], arm.outcomeCaveats(), arm.Caveats(), arm.Totals.Caveats())
	}
	var shared, own []string
	for side := range inputs {
		for _, sentence := range inputs[side] {
			if !slices.Contains(inputs[1-side], sentence) {
				own = append(own, report.Capital(sideNames[side])+": "+sentence)
			} else if side == baseline {
				shared = append(shared, sentence)
			}
		}
	}
	return slices.Concat(sentences, shared, own)
}

// metricCaveats names the metrics that were not compared, or only in part. Those with one cause share a sentence.
func (r *Result) metricCaveats() []string {
	type caveat struct{ what, why string }
	var order []caveat
	metrics := map[caveat][]*Difference{}
	for _, m := range metric.All() {
		d := r.Metrics[m.Name]
		missing := d.Baseline.Missing + d.Candidate.Missing
		unexercised := d.Baseline.Seen+d.Candidate.Seen+missing == 0
		c := caveat{"Compared only in part", d.missingEvidence()}
		if d.Finding == NotMeasured {
			c.what = "Not compared"
		}
		// Skip what is said elsewhere: by the arms' own caveats for a layer, and under cost, tokens or success for a metric per success.
		if d.Finding == NotComparable || m.SimilarTo != "" || c.why == "" || m.Layer != "" && (unexercised || d.Finding != NotMeasured) || m.PerSuccess && missing > 0 {
			continue
		}
		if metrics[c] == nil {
			order = append(order, c)
		}
		metrics[c] = append(metrics[c], d)
	}
	var sentences []string
	for _, c := range order {
		sentences = append(sentences, fmt.Sprintf("%s: %s (%s).", c.what, titles(metrics[c]), c.why))
	}
	return sentences
}

func (d *Difference) missingEvidence() string {
	before, after := d.metric.WhatIsMissing(d.Baseline), d.metric.WhatIsMissing(d.Candidate)
	switch {
	case before+after == "" && d.Finding == NotMeasured:
		return "no task has it in both arms"
	case before == "" && after != "":
		return "in the candidate, " + after
	case before != "" && after == "":
		return "in the baseline, " + before
	case before == after && d.Baseline.Missing == 0:
		return before
	}
	return d.metric.WhatIsMissing(metric.Figure{Seen: d.Baseline.Seen + d.Candidate.Seen, Missing: d.Baseline.Missing + d.Candidate.Missing})
}

func (a *Arm) outcomeCaveats() []string {
	var sentences report.List
	sentences.AddIfAny(int64(a.Outcomes[outcomes.Conflicting]), "conversation", "Both success and failure are stated for %s, so the outcome is unknown.")
	sentences.AddIfAny(int64(a.Outcomes[outcomes.Unreadable]), "conversation", "The outcome attribute is neither yes nor no in %s.")
	return sentences
}
