package ingest

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/span"
)

// A responseInTrace says that a trace has a call whose response id has this hash.
type responseInTrace struct {
	hash  uint64
	trace span.TraceID
}

// linkedTraces leads from a trace to all that must be unpacked with it, itself included and sorted,
// because their calls share response ids and may be duplicates. Most traces have no entry.
type linkedTraces map[span.TraceID][]span.TraceID

func linkTraces(responses []responseInTrace) linkedTraces {
	slices.SortFunc(responses, func(a, b responseInTrace) int { return cmp.Compare(a.hash, b.hash) })
	linked := linkedTraces{}
	// While they are joined, only the first trace of each set lists the rest.
	head := func(trace span.TraceID) []span.TraceID {
		if linked[trace] == nil {
			linked[trace] = []span.TraceID{trace}
		}
		return linked[linked[trace][0]]
	}
	for i := 1; i < len(responses); i++ {
		if a, b := responses[i-1], responses[i]; a.hash == b.hash && a.trace != b.trace {
			linked.join(head(a.trace), head(b.trace))
		}
	}
	var sets [][]span.TraceID
	for trace, set := range linked {
		if set[0] == trace {
			sets = append(sets, set)
		}
	}
	for _, set := range sets {
		slices.SortFunc(set, compareTraces)
		for _, trace := range set {
			linked[trace] = set
		}
	}
	return linked
}

// join moves the smaller set into the larger, so that no trace moves often.
func (l linkedTraces) join(a, b []span.TraceID) {
	if a[0] == b[0] {
		return
	}
	if len(a) < len(b) {
		a, b = b, a
	}
	l[a[0]] = append(a, b...)
	for _, trace := range b {
		l[trace] = a
	}
}
