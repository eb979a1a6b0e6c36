package usability

import (
	"encoding/json"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// CallOutcomes counts what became of calls: whether the request succeeded, and
// whether its output was usable. Every call has exactly one outcome.
type CallOutcomes struct {
	Calls    int64 `json:"calls"`
	Usable   int64 `json:"usable"`
	Unusable int64 `json:"unusable"`
	// Repairable is the part of Unusable that has an exact or lossy repair.
	Repairable int64 `json:"repairable"`
	Empty      int64 `json:"empty"`
	Errored    int64 `json:"errored"`
	Cancelled  int64 `json:"cancelled"`
	Unchecked  int64 `json:"unchecked"`
}

// CountBy counts each row of a batch of calls in the CallOutcomes of its group. Aggregates are not calls, and are passed over.
func CountBy(calls tables.Batch, group func(row int) *CallOutcomes) {
	aggregate, outcome, repairable := tables.AggregateColumn.In(calls), tables.OutcomeColumn.In(calls), tables.RepairableColumn.In(calls)
	weight := tables.WeightColumn.In(calls)
	for row := range calls.Rows {
		if !aggregate(row) {
			group(row).add(outcome(row), repairable(row), weight(row).Times())
		}
	}
}

func (o *CallOutcomes) add(outcome tables.Outcome, repairable bool, n int64) {
	o.Calls += n
	switch outcome {
	case tables.Usable:
		o.Usable += n
	case tables.Unusable:
		o.Unusable += n
		if repairable {
			o.Repairable += n
		}
	case tables.Empty:
		o.Empty += n
	case tables.Errored:
		o.Errored += n
	case tables.Cancelled:
		o.Cancelled += n
	default:
		o.Unchecked += n
	}
}

// Succeeded is the number of calls that ended without an error and were not cancelled.
func (o CallOutcomes) Succeeded() int64 { return o.Calls - o.Errored - o.Cancelled }

// MarshalJSON writes the counts with the number of calls that succeeded.
func (o CallOutcomes) MarshalJSON() ([]byte, error) {
	type counts CallOutcomes
	return json.Marshal(struct {
		counts
		Succeeded int64 `json:"succeeded"`
	}{counts(o), o.Succeeded()})
}
