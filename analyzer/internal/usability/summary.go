// Package usability says how much of the models' output could be used.
//
// Summarize makes the Summary of a tables.Set: a Tally of each layer's verdicts with
// their causes, how many calls were usable, empty or failed (CallOutcomes), what could not
// be judged (coverage.go), and how often the model reasoned at each step of a tool loop (steps.go).
// sections.go shows each part.
// TallyBy and CountBy give a Tally and CallOutcomes for groups of rows.
package usability

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// A Summary is the usability of some conversations.
type Summary struct {
	// Layers has every layer, also those that nothing exercised.
	Layers       map[digest.Layer]*Layer `json:"layers"`
	CallOutcomes CallOutcomes            `json:"ledgers"`
	// Coverage lists what could not be judged, the most frequent first.
	Coverage []BlindSpot `json:"coverage"`
	// ReasoningByStep is empty unless some call reasoned.
	ReasoningByStep []Step `json:"reasoning_by_step"`
}

// A Layer is one layer's verdicts with their causes, the most frequent first.
type Layer struct {
	Tally              Tally
	Operators, Reasons []Cause
}

// MarshalJSON writes the tally's figures and the causes as one object.
func (l Layer) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		figures
		Operators []Cause `json:"operators"`
		Reasons   []Cause `json:"reasons"`
	}{l.Tally.figures(), l.Operators, l.Reasons})
}

// A Cause is an operator or a reason, with the first span on which it was seen.
type Cause struct {
	Name      string         `json:"name"`
	Verdict   layers.Verdict `json:"verdict"`
	Count     int64          `json:"count"`
	FirstSeen time.Time      `json:"first_seen,omitzero"`
	Trace     span.TraceID   `json:"trace_id"`
	Span      span.ID        `json:"span_id"`
}

type causeKey struct {
	layer    digest.Layer
	verdict  layers.Verdict
	name     string
	operator bool
}

// Summarize returns the Summary of a set.
func Summarize(set *tables.Set) Summary {
	summary, tallies, causes := Summary{Layers: map[digest.Layer]*Layer{}}, map[digest.Layer]*Tally{}, causeCounts{}
	for _, layer := range passes.Names() {
		tallies[layer] = &Tally{}
	}
	for calls := range set.Batches(tables.Calls) {
		CountBy(calls, func(int) *CallOutcomes { return &summary.CallOutcomes })
	}
	for verdicts := range set.Batches(tables.Verdicts) {
		TallyBy(verdicts, func(int) map[digest.Layer]*Tally { return tallies })
		causes.count(verdicts)
	}
	for name, tally := range tallies {
		summary.Layers[name] = &Layer{Tally: *tally, Operators: []Cause{}, Reasons: []Cause{}}
	}
	causes.rankInto(summary.Layers)

	// These two match verdicts with calls, and calls with earlier ones, so they take a conversation at a time.
	blindSpots, steps := coverage{}, new(stepCounts)
	for c := range set.Scan(coverageColumns, stepColumns) {
		blindSpots.add(c, set.Input.Recorded)
		steps.add(c)
	}
	summary.Coverage, summary.ReasoningByStep = blindSpots.ranked(), steps.list()
	return summary
}

type causeCounts map[causeKey]*Cause

// count adds the operators and reasons in a batch of verdicts.
func (c causeCounts) count(b tables.Batch) {
	layer, verdict, reason, operators := tables.LayerColumn.In(b), tables.VerdictColumn.In(b), tables.ReasonColumn.In(b), tables.OperatorsColumn.In(b)
	start, trace, id, weight := tables.StartColumn.In(b), tables.TraceColumn.In(b), tables.SpanColumn.In(b), tables.WeightColumn.In(b)
	add := func(row int, name string, operator bool) {
		key := causeKey{layer(row), verdict(row), name, operator}
		cause := c[key]
		if cause == nil {
			cause = &Cause{Name: name, Verdict: key.verdict}
			c[key] = cause
		}
		if cause.Count == 0 || tables.Earlier(start(row), cause.FirstSeen) {
			cause.FirstSeen, cause.Trace, cause.Span = tables.Date(start(row)), trace(row), id(row)
		}
		cause.Count += weight(row).Times()
	}
	for row := range b.Rows {
		for _, operator := range operators(row) {
			add(row, operator, true)
		}
		if name := reason(row); name != "" {
			add(row, name, false)
		}
	}
}

// rankInto gives each layer its causes, the most frequent first.
func (c causeCounts) rankInto(byName map[digest.Layer]*Layer) {
	keys := slices.SortedFunc(maps.Keys(c), func(a, b causeKey) int {
		return cmp.Or(cmp.Compare(c[b].Count, c[a].Count), cmp.Compare(a.name, b.name), cmp.Compare(a.verdict, b.verdict))
	})
	for _, key := range keys {
		if layer := byName[key.layer]; key.operator {
			layer.Operators = append(layer.Operators, *c[key])
		} else {
			layer.Reasons = append(layer.Reasons, *c[key])
		}
	}
}
