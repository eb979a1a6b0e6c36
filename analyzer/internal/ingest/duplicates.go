package ingest

import (
	"cmp"
	"iter"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
)

// maxCandidates is how many of the latest similar calls a call is compared with.
const maxCandidates = 64

// A merger finds the spans that may record the same call or tool run, asks the
// judge whether they do, and merges their digests. The rule itself is the judge's.
type merger struct {
	// mergedInto leads from a copy or a duplicate to the digest that it was merged into.
	mergedInto map[*digest.Digest]*digest.Digest
	// leftOut is where copies and duplicates are counted.
	leftOut *tables.LeftOut
	// contradictions counts the copies that plainly record something else than the span whose ids they have.
	contradictions int64
}

// reset makes the merger ready for other traces.
func (m *merger) reset(leftOut *tables.LeftOut) {
	m.leftOut = leftOut
	// Clearing a map would cost as much as the most that it has ever held.
	if m.mergedInto == nil || len(m.mergedInto) > 0 {
		m.mergedInto = map[*digest.Digest]*digest.Digest{}
	}
}

// original returns the digest that stands for d's request: d itself, unless it was merged into another.
func (m *merger) original(d *digest.Digest) *digest.Digest {
	for m.mergedInto[d] != nil {
		d = m.mergedInto[d]
	}
	return d
}

func (m *merger) merge(first, other *digest.Digest) {
	first.Merge(other)
	m.mergedInto[other] = first
}

// mergeCopies leaves one digest for each span that was sent more than once.
func (m *merger) mergeCopies(nodes []node) {
	var first *digest.Digest
	for i := range nodes {
		n := &nodes[i]
		sameID := i > 0 && nodes[i-1].Key == n.Key
		switch {
		case sameID && n.digest == nil:
			m.leftOut.Copies++
		case sameID && timeline.SameSpan(first, n.digest):
			m.contradictions += count.If(contradicts(first, n.digest))
			m.merge(first, n.digest)
			n.digest = nil
			m.leftOut.Copies++
		default:
			first = n.digest
		}
	}
}

// contradicts reports whether a copy names another model or response, as no later record of one call would.
func contradicts(first, later *digest.Digest) bool {
	return digest.Differ(first.RequestModel, later.RequestModel) || digest.Differ(first.ResponseModel, later.ResponseModel) ||
		first.Call != nil && later.Call != nil && digest.Differ(first.Call.ResponseID, later.Call.ResponseID)
}

// mergeByResponse tries the calls that have the same response id, in any of the traces.
func (m *merger) mergeByResponse(nodes []node) {
	var calls []*digest.Digest
	for i := range nodes {
		if n := &nodes[i]; isCall(n) && n.digest.Call.ResponseID != "" && m.mergedInto[n.digest] == nil {
			calls = append(calls, n.digest)
		}
	}
	for _, sameID := range groupedBy(calls, func(d *digest.Digest) string { return d.Call.ResponseID }) {
		reused := false
		for i := 1; i < len(sameID) && !reused; i++ {
			reused = !timeline.SameResponse(sameID[i-1], sameID[i], false)
		}
		m.mergeAmong(sameID, func(first, later *digest.Digest) bool { return timeline.SameResponse(first, later, reused) })
	}
}

// mergeCalls tries the other calls of one trace: a call and the only one nested in it, and then calls that overlap.
func (m *merger) mergeCalls(t *trace) {
	var calls []*digest.Digest
	above := t.nearest(isCall)
	nested := make([]int, len(t.nodes))
	for i := range t.nodes {
		if isCall(&t.nodes[i]) && above[i] >= 0 {
			nested[above[i]]++
		}
	}
	for _, i := range t.downward {
		n := &t.nodes[i]
		if !isCall(n) || m.mergedInto[n.digest] != nil {
			continue
		}
		if at := above[i]; at >= 0 && nested[at] == 1 {
			if outer := m.original(t.nodes[at].digest); outer != n.digest && timeline.WrapsDuplicate(outer, n.digest) {
				m.merge(outer, n.digest)
				m.leftOut.Duplicates++
				continue
			}
		}
		calls = append(calls, n.digest)
	}
	slices.SortFunc(calls, timeline.Order)
	m.mergeAmong(calls, timeline.ConcurrentDuplicates)
}

// mergeToolRuns tries the runs of each tool in one trace. It also fails a run whose child span reports its failure.
func (m *merger) mergeToolRuns(t *trace) {
	var runs []*digest.Digest
	for i, n := range t.nodes {
		if at := t.parents[i]; at >= 0 && n.digest != nil && t.nodes[at].digest != nil {
			t.nodes[at].digest.TakeOutcome(n.digest)
		}
		if n.digest != nil && n.digest.Kind == genai.ToolRun {
			runs = append(runs, n.digest)
		}
	}
	for _, sameTool := range groupedBy(runs, func(d *digest.Digest) string { return d.Tool }) {
		m.mergeAmong(sameTool, timeline.ConcurrentDuplicates)
	}
}

// mergeAmong merges each candidate into the nearest earlier one that it duplicates. It overwrites candidates.
func (m *merger) mergeAmong(candidates []*digest.Digest, duplicates func(first, later *digest.Digest) bool) {
	distinct := candidates[:0]
next:
	for _, later := range candidates {
		for _, first := range slices.Backward(distinct[max(0, len(distinct)-maxCandidates):]) {
			if duplicates(first, later) {
				m.merge(first, later)
				m.leftOut.Duplicates++
				continue next
			}
		}
		distinct = append(distinct, later)
	}
}

// groupedBy sorts the digests, and yields each group with equal keys in time order.
func groupedBy(digests []*digest.Digest, key func(*digest.Digest) string) iter.Seq2[string, []*digest.Digest] {
	slices.SortFunc(digests, func(a, b *digest.Digest) int {
		if order := cmp.Compare(key(a), key(b)); order != 0 {
			return order
		}
		return timeline.Order(a, b)
	})
	return stretches(digests, func(d **digest.Digest) string { return key(*d) })
}
