package usability

import (
	"encoding/json"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// Ledgers counts calls twice over: by whether the request succeeded, and by
// whether its output was usable. Every call has exactly one outcome.
type Ledgers struct {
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

// Add counts one call. Aggregate rows are no calls and are passed over.
func (l *Ledgers) Add(call *tables.Call) {
	if call.Aggregate {
		return
	}
	l.Calls++
	switch call.Outcome {
	case tables.Usable:
		l.Usable++
	case tables.Unusable:
		l.Unusable++
		if call.Repairable {
			l.Repairable++
		}
	case tables.Empty:
		l.Empty++
	case tables.Errored:
		l.Errored++
	case tables.Cancelled:
		l.Cancelled++
	default:
		l.Unchecked++
	}
}

// Succeeded is the number of calls that ended without an error and were not cancelled.
func (l Ledgers) Succeeded() int64 { return l.Calls - l.Errored - l.Cancelled }

// MarshalJSON writes the counts with the number of calls that succeeded.
func (l Ledgers) MarshalJSON() ([]byte, error) {
	type counts Ledgers
	return json.Marshal(struct {
		counts
		Succeeded int64 `json:"succeeded"`
	}{counts(l), l.Succeeded()})
}
