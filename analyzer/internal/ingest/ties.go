package ingest

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/span"
)

// A response says that a trace has a call whose response id has this hash.
type response struct {
	hash  uint64
	trace span.TraceID
}

// ties leads from a trace to all that must be settled with it, itself included and sorted,
// because their calls share response ids and may be twins. Most traces have no entry.
type ties map[span.TraceID][]span.TraceID

func newTies(responses []response) ties {
	slices.SortFunc(responses, func(a, b response) int { return cmp.Compare(a.hash, b.hash) })
	tied := ties{}
	// While they are joined, only the first trace of each set lists the rest.
	head := func(trace span.TraceID) []span.TraceID {
		if tied[trace] == nil {
			tied[trace] = []span.TraceID{trace}
		}
		return tied[tied[trace][0]]
	}
	for i := 1; i < len(responses); i++ {
		if a, b := responses[i-1], responses[i]; a.hash == b.hash && a.trace != b.trace {
			tied.join(head(a.trace), head(b.trace))
		}
	}
	var sets [][]span.TraceID
	for trace, set := range tied {
		if set[0] == trace {
			sets = append(sets, set)
		}
	}
	for _, set := range sets {
		slices.SortFunc(set, compareTraces)
		for _, trace := range set {
			tied[trace] = set
		}
	}
	return tied
}

// join moves the smaller set into the larger, so that no trace moves often.
func (t ties) join(a, b []span.TraceID) {
	if a[0] == b[0] {
		return
	}
	if len(a) < len(b) {
		a, b = b, a
	}
	t[a[0]] = append(a, b...)
	for _, trace := range b {
		t[trace] = a
	}
}
