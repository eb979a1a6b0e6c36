package ingest

import (
	"cmp"
	"slices"
	"time"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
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
func (g *group) mergeCopies() {
	var first *node
	for i := range g.nodes {
		n := &g.nodes[i]
		switch {
		case n.digest == nil:
			if i > 0 && g.nodes[i-1].Key == n.Key {
				g.leftOut.Copies++
			}
		case first != nil && first.Key == n.Key && n.digest.Start-first.digest.Start < copySlack:
			g.absorb(first.digest, n.digest)
			g.copies, n.digest = append(g.copies, *n), nil
			g.leftOut.Copies++
		default:
			first = n
		}
	}
}

func isCall(n *node) bool { return n.digest != nil && n.digest.Kind == genai.ModelCall }

// original returns the digest that stands for d's request: d itself, unless it was merged into a twin.
func (g *group) original(d *judge.Digest) *judge.Digest {
	for g.mergedInto[d] != nil {
		d = g.mergedInto[d]
	}
	return d
}

func (g *group) merge(first, twin *judge.Digest) {
	g.absorb(first, twin)
	g.leftOut.Twins++
}

func (g *group) absorb(first, other *judge.Digest) {
	first.Merge(other)
	g.mergedInto[other], g.changed[first] = first, true
}

// mergeByResponse merges the calls that got the same response. Some servers reuse their ids, so across
// conversations they must also have run at the same time, and across traces too once an id is seen to be reused.
func (g *group) mergeByResponse() {
	var calls []*judge.Digest
	for i := range g.nodes {
		if n := &g.nodes[i]; isCall(n) && n.digest.Call.ResponseID != "" {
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
	g.mergeNeighbours(calls, byID, func(first, later *judge.Digest) bool {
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
func (g *group) mergeByShape(t *trace) {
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
		if !isCall(n) || g.mergedInto[n.digest] != nil {
			continue
		}
		if at := above[i]; at >= 0 && nested[at] == 1 {
			if outer := g.original(t.nodes[at].digest); outer != n.digest && wraps(outer, n.digest) {
				g.merge(outer, n.digest)
				continue
			}
		}
		calls = append(calls, n.digest)
	}
	g.mergeNeighbours(calls, func(_, _ *judge.Digest) int { return 0 }, overlappingTwins)
}

func overlappingTwins(first, later *judge.Digest) bool {
	return later.Start <= first.End && judge.Twins(first, later)
}

// mergeToolRuns merges the records that two instrumentations made of one run of a tool,
// and gives a run the outcome that a span within it holds.
func (g *group) mergeToolRuns(t *trace) {
	var runs []*judge.Digest
	for i, n := range t.nodes {
		if at := t.parents[i]; at >= 0 && n.digest != nil && t.nodes[at].digest != nil && t.nodes[at].digest.TakeOutcome(n.digest) {
			g.changed[t.nodes[at].digest] = true
		}
		if n.digest != nil && n.digest.Kind == genai.ToolRun {
			runs = append(runs, n.digest)
		}
	}
	g.mergeNeighbours(runs, func(a, b *judge.Digest) int { return cmp.Compare(a.Tool, b.Tool) }, overlappingTwins)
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
func (g *group) mergeNeighbours(calls []*judge.Digest, group func(a, b *judge.Digest) int, twins func(first, later *judge.Digest) bool) {
	sortGroups(calls, group)
	var firsts []*judge.Digest
	for _, call := range calls {
		if len(firsts) > 0 && group(firsts[0], call) != 0 {
			firsts = firsts[:0]
		}
		merged := false
		for i := len(firsts) - 1; i >= max(0, len(firsts)-twinReach) && !merged; i-- {
			if merged = twins(firsts[i], call); merged {
				g.merge(firsts[i], call)
			}
		}
		if !merged {
			firsts = append(firsts, call)
		}
	}
}
