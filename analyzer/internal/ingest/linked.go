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
type linkedTraces map[span.TraceID]*[]span.TraceID

func linkTraces(responses []responseInTrace) linkedTraces {
	slices.SortFunc(responses, func(a, b responseInTrace) int { return cmp.Compare(a.hash, b.hash) })
	linked := linkedTraces{}
	for i := 1; i < len(responses); i++ {
		if a, b := responses[i-1], responses[i]; a.hash == b.hash && a.trace != b.trace {
			linked.join(linked.setOf(a.trace), linked.setOf(b.trace))
		}
	}
	for trace, set := range linked {
		if (*set)[0] == trace {
			slices.SortFunc(*set, compareTraces)
		}
	}
	return linked
}

func (l linkedTraces) setOf(trace span.TraceID) *[]span.TraceID {
	if l[trace] == nil {
		l[trace] = &[]span.TraceID{trace}
	}
	return l[trace]
}

// join moves the smaller set into the larger, so that no trace moves often.
func (l linkedTraces) join(a, b *[]span.TraceID) {
	if a == b {
		return
	}
	if len(*a) < len(*b) {
		a, b = b, a
	}
	*a = append(*a, *b...)
	for _, trace := range *b {
		l[trace] = a
	}
}
