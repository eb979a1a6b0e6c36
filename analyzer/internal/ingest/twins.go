package ingest

import (
	"cmp"
	"slices"
	"time"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

const (
	// copySlack allows for formats that round times, and clockSlack for the clocks of two hosts.
	copySlack  = int64(time.Millisecond)
	clockSlack = int64(time.Second)
	// twinReach is how many of the latest like calls a call is compared with.
	twinReach = 64
)

// mergeCopies leaves one digest for each span that was sent more than once.
// Spans that share an id but start at different times are different spans.
func (l *loader) mergeCopies() {
	var first *node
	for i := range l.nodes {
		n := &l.nodes[i]
		switch {
		case n.digest == nil:
			if i > 0 && l.nodes[i-1].Key == n.Key {
				l.input.LeftOut.Copies++
			}
		case first != nil && first.Key == n.Key && n.digest.Start-first.digest.Start < copySlack:
			first.digest.Merge(n.digest)
			n.digest = nil
			l.input.LeftOut.Copies++
		default:
			first = n
		}
	}
}

func isCall(n *node) bool { return n.digest != nil && n.digest.Kind == genai.ModelCall }

// original returns the digest that stands for d's request: d itself, unless it was merged into a twin.
func (l *loader) original(d *judge.Digest) *judge.Digest {
	for l.mergedInto[d] != nil {
		d = l.mergedInto[d]
	}
	return d
}

func (l *loader) merge(first, twin *judge.Digest) {
	first.Merge(twin)
	l.mergedInto[twin] = first
	l.input.LeftOut.Twins++
}

// mergeByResponse merges the calls that got the same response. Some servers reuse their ids, so across
// conversations they must also have run at the same time, and across traces too once an id is seen to be reused.
func (l *loader) mergeByResponse() {
	var calls []*judge.Digest
	for i := range l.nodes {
		if n := &l.nodes[i]; isCall(n) && n.digest.Call.ResponseID != "" {
			calls = append(calls, n.digest)
		}
	}
	byID := func(a, b *judge.Digest) int { return cmp.Compare(a.Call.ResponseID, b.Call.ResponseID) }
	sortGroups(calls, byID)
	reused := map[string]bool{}
	for i := 1; i < len(calls); i++ {
		if byID(calls[i-1], calls[i]) == 0 && !sameResponse(calls[i-1], calls[i]) {
			reused[calls[i].Call.ResponseID] = true
		}
	}
	l.mergeNeighbours(calls, byID, func(first, later *judge.Digest) bool {
		apart := first.Trace != later.Trace && later.Start > first.End
		return sameResponse(first, later) && (!apart || !reused[later.Call.ResponseID])
	})
}

// sameResponse reports whether two calls with one response id are one request.
func sameResponse(first, later *judge.Digest) bool {
	if first.Trace == later.Trace || first.Conversation != "" && first.Conversation == later.Conversation && first.Service == later.Service {
		return judge.Twins(first, later)
	}
	return later.Start <= first.End+clockSlack && sameInput(first, later)
}

func sameInput(a, b *judge.Digest) bool {
	x, y := a.Call.Usage.Input, b.Call.Usage.Input
	return x == y || !x.Known() || !y.Known()
}

// mergeByShape merges the calls of one trace that no response id ties together:
// a call nested in its twin, and calls that overlap and report the same counts.
func (l *loader) mergeByShape(t *trace) {
	var calls []*judge.Digest
	above := t.nearest(isCall)
	nested := make([]int, len(t.nodes))
	for i := range t.nodes {
		if isCall(&t.nodes[i]) && above[i] >= 0 {
			nested[above[i]]++
		}
	}
	for _, i := range t.downward {
		n := &t.nodes[i]
		if !isCall(n) || l.mergedInto[n.digest] != nil {
			continue
		}
		if at := above[i]; at >= 0 && nested[at] == 1 {
			if outer := l.original(t.nodes[at].digest); outer != n.digest && wraps(outer, n.digest) {
				l.merge(outer, n.digest)
				continue
			}
		}
		calls = append(calls, n.digest)
	}
	l.mergeNeighbours(calls, func(_, _ *judge.Digest) int { return 0 }, overlappingTwins)
}

func overlappingTwins(first, later *judge.Digest) bool {
	return later.Start <= first.End && judge.Twins(first, later)
}

// mergeToolRuns merges the records that two instrumentations made of one run of a tool,
// and gives a run the outcome that a span within it holds.
func (l *loader) mergeToolRuns(t *trace) {
	var runs []*judge.Digest
	for i, n := range t.nodes {
		if at := t.parents[i]; at >= 0 && n.digest != nil && t.nodes[at].digest != nil {
			t.nodes[at].digest.TakeOutcome(n.digest)
		}
		if n.digest != nil && n.digest.Kind == genai.ToolRun {
			runs = append(runs, n.digest)
		}
	}
	l.mergeNeighbours(runs, func(a, b *judge.Digest) int { return cmp.Compare(a.Tool, b.Tool) }, overlappingTwins)
}

// wraps reports whether a call and the only call nested in it are one request, as they are unless ids or counts differ.
func wraps(outer, inner *judge.Digest) bool {
	a, b := outer.Call, inner.Call
	if a.ResponseID != "" && b.ResponseID != "" {
		return a.ResponseID == b.ResponseID
	}
	x, y := a.Usage.Output, b.Usage.Output
	return sameInput(outer, inner) && (x == y || !x.Known() || !y.Known())
}

func sortGroups(calls []*judge.Digest, group func(a, b *judge.Digest) int) {
	slices.SortFunc(calls, func(a, b *judge.Digest) int {
		if order := group(a, b); order != 0 {
			return order
		}
		return judge.Order(a, b)
	})
}

// mergeNeighbours sorts calls into groups that are alike, and within a group merges each into the nearest earlier twin.
func (l *loader) mergeNeighbours(calls []*judge.Digest, group func(a, b *judge.Digest) int, twins func(first, later *judge.Digest) bool) {
	sortGroups(calls, group)
	var firsts []*judge.Digest
	for _, call := range calls {
		if len(firsts) > 0 && group(firsts[0], call) != 0 {
			firsts = firsts[:0]
		}
		merged := false
		for i := len(firsts) - 1; i >= max(0, len(firsts)-twinReach) && !merged; i-- {
			if merged = twins(firsts[i], call); merged {
				l.merge(firsts[i], call)
			}
		}
		if !merged {
			firsts = append(firsts, call)
		}
	}
}

// nodeOf returns the node that stands for a span once copies are merged, or nil if the span is not GenAI.
func (l *loader) nodeOf(s *span.Span) *node {
	var found *node
	for at := l.firstNode(s.Key); at < len(l.nodes) && l.nodes[at].Key == s.Key; at++ {
		if n := &l.nodes[at]; n.digest != nil && (found == nil || n.digest.Start <= s.Start) {
			found = n
		}
	}
	return found
}

// firstNode returns the index of the first node that is not before key.
func (l *loader) firstNode(key span.Key) int {
	at, _ := slices.BinarySearchFunc(l.nodes, key, func(n node, key span.Key) int { return compareKeys(n.Key, key) })
	return at
}
