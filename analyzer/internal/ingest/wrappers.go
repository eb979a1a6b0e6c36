package ingest

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
)

// demoteWrappers treats as an agent each span that claims to be a call but has no response of its own, and only wraps
// others: several calls within it report usage, in turn or in parallel, or one does and it has no counts from a provider.
func demoteWrappers(t *trace, merged *merger) {
	within := map[int][]*digest.Digest{}
	for i, at := range t.nearest(isCall) {
		if n := &t.nodes[i]; at >= 0 && isCall(n) && reportsUsage(n) && merged.mergedInto[n.digest] == nil {
			within[at] = append(within[at], n.digest)
		}
	}
	for at, calls := range within {
		outer, first, last := t.nodes[at].digest, slices.MinFunc(calls, timeline.Order), slices.MaxFunc(calls, timeline.Order)
		id := outer.Call.ResponseID
		noOwnResponse := id == "" || slices.ContainsFunc(calls, func(call *digest.Digest) bool { return call.Call.ResponseID == id })
		several := first != last && (first.End <= last.Start || !timeline.Duplicates(first, last))
		// Applications mark their own functions as Langfuse generations.
		uncounted := id == "" && (outer.Call.Usage.Estimated() || !reportsUsage(&t.nodes[at]) && outer.Dialect == genai.DialectLangfuse)
		if noOwnResponse && several || uncounted {
			outer.Kind, outer.Findings = genai.Container, nil
		}
	}
}

// takeCacheReads gives a lone call that reports no cache reads those of the span around it, if that has the call's
// very counts and so stands for it alone.
func (s *subtotal) takeCacheReads(parent *digest.Digest) {
	if s.calls != 1 || s.partial {
		return
	}
	call := s.last
	own, outer := &call.Call.Usage, &parent.Call.Usage
	if !own.CacheRead.Known() && outer.CacheRead.Known() && digest.Agree(own.Input, outer.Input) && digest.Agree(own.Output, outer.Output) {
		filled := *call.Call
		filled.Usage.CacheRead, filled.Usage.CacheWrite = outer.CacheRead, own.CacheWrite.Or(outer.CacheWrite)
		call.Call = &filled
	}
}
