package ingest

import (
	"iter"
	"slices"
	"sort"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// Where a node's parent is not among the nodes of its trace.
const (
	noParent      = -1
	missingParent = -2
)

func isCall(n *node) bool { return n.digest != nil && n.digest.Kind == genai.ModelCall }

// A trace is the spans of one trace as a tree.
type trace struct {
	// nodes is sorted by span id.
	nodes []node
	// parents has each node's parent as an index into nodes, or noParent or missingParent.
	parents []int
	// downward lists the indices of nodes with every parent before its children.
	downward []int
}

// traces yields each trace that has a GenAI span or a clue to one, from nodes sorted by
// trace and span id. The trace is reused from one to the next.
func traces(nodes []node) iter.Seq[*trace] {
	return func(yield func(*trace) bool) {
		var t trace
		for _, t.nodes = range stretches(nodes, func(n *node) span.TraceID { return n.Trace }) {
			if !slices.ContainsFunc(t.nodes, func(n node) bool { return n.digest != nil || n.clues() != nil }) {
				continue
			}
			t.findParents()
			t.orderDownward()
			if !yield(&t) {
				return
			}
		}
	}
}

func (t *trace) findParents() {
	t.parents = slices.Grow(t.parents[:0], len(t.nodes))
	for i := range t.nodes {
		parent := noParent
		if id := t.nodes[i].parent; id != (span.ID{}) {
			parent = sort.Search(len(t.nodes), func(at int) bool { return compareIDs(t.nodes[at].Span, id) >= 0 })
			if parent == len(t.nodes) || t.nodes[parent].Span != id {
				parent = missingParent
			}
		}
		t.parents = append(t.parents, parent)
	}
}

// orderDownward fills downward. It cuts the link that would make a span its own ancestor.
func (t *trace) orderDownward() {
	t.downward = slices.Grow(t.downward[:0], len(t.nodes))
	climbedFrom := make([]int, len(t.nodes))
	for i := range t.nodes {
		first := len(t.downward)
		for at := i; at >= 0 && climbedFrom[at] == 0; at = t.parents[at] {
			climbedFrom[at] = i + 1
			t.downward = append(t.downward, at)
			if parent := t.parents[at]; parent >= 0 && climbedFrom[parent] == i+1 {
				t.parents[at] = missingParent
			}
		}
		slices.Reverse(t.downward[first:])
	}
}

// nearest returns, for each node, its nearest proper ancestor that is wanted;
// or, where there is none, whether the climb ended at noParent or missingParent.
func (t *trace) nearest(wanted func(*node) bool) []int {
	found := make([]int, len(t.nodes))
	for _, i := range t.downward {
		found[i] = t.parents[i]
		if parent := found[i]; parent >= 0 && !wanted(&t.nodes[parent]) {
			found[i] = found[parent]
		}
	}
	return found
}
