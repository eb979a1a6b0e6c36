package ingest

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/internal/span"
)

// traceLinks leads from each trace to the traces that it is linked with. Every link is there in both directions.
type traceLinks struct {
	*spill.Map[span.TraceID, span.TraceID]
}

func (l traceLinks) join(a, b span.TraceID) {
	if a != b {
		l.Add(a, b, 0)
		l.Add(b, a, 0)
	}
}

// linkTraces finds the sets of traces that must be grouped together, because their calls share response ids and may be
// duplicates. In the result each trace of a set is linked with its leader, the one with the lowest id. Most traces are in no set.
func linkTraces(w workspace, responses *spill.Map[uint64, span.TraceID]) traceLinks {
	links := traceLinks{newTraceMap[span.TraceID](w)}
	for _, traces := range responses.All {
		for _, trace := range traces {
			links.join(traces[0], trace)
		}
	}
	responses.Close()
	for !links.areStars() {
		links = links.moved(w, true).moved(w, false)
	}
	return links
}

// areStars reports whether each trace either has no neighbour below it, or has that one neighbour alone.
func (l traceLinks) areStars() bool {
	for trace, others := range l.All {
		if lowest := slices.MinFunc(others, compareTraces); compareTraces(lowest, trace) < 0 && lowest != slices.MaxFunc(others, compareTraces) {
			return false
		}
	}
	return true
}

// moved links the lowest of each trace and its neighbours with the neighbours above the trace or, if above is false, with the trace
// and the neighbours below it. The two steps in turn make a star of each set in a few rounds, and never add to the number of links.
// They are known as large-star and small-star, and need only one trace's neighbours in memory.
func (l traceLinks) moved(w workspace, above bool) traceLinks {
	moved := traceLinks{newTraceMap[span.TraceID](w)}
	for trace, others := range l.All {
		others = append(others, trace)
		slices.SortFunc(others, compareTraces)
		others = slices.Compact(others)
		for _, other := range others {
			if compareTraces(other, trace) > 0 == above {
				moved.join(others[0], other)
			}
		}
	}
	l.Close()
	return moved
}

// leader returns the leader of a trace's set, if it is in one.
func (l traceLinks) leader(trace span.TraceID) (leader span.TraceID, linked bool) {
	others := l.Find(trace)
	return slices.MinFunc(append(others, trace), compareTraces), len(others) > 0
}
