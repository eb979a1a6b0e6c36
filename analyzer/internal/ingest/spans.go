package ingest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/span"
)

// A spanStore holds every span that was read, by trace.
type spanStore struct {
	*spill.Map[span.TraceID, node]
}

func newSpanStore(w workspace, s share) spanStore {
	return spanStore{spill.NewMap(w.Space, w.bytes(s), spill.Layout[span.TraceID, node]{Rank: traceRank, Code: codeNode})}
}

// A node is what is kept of a span. One that is not GenAI is there for its place in the tree.
type node struct {
	span.Key
	parent span.ID
	// digest is nil for a span that is not GenAI, and for a copy once it is merged.
	digest *digest.Digest
	labels *labels
	// bytes is about the memory that it points to. What several share counts for the first of them.
	bytes int32
	// again is true if it was digested a second time. It then replaces all that the first read had under its id.
	again bool
}

// labels is what a span says besides its digest. Most spans have none, and neighbours may share theirs.
type labels struct {
	// conversation is the id on a span that is not GenAI.
	conversation string
	// own and resource have the values of Options.Attributes, in their order; or are nil if there is none.
	own, resource []string
	// clues is set if the span shows more use of a model than its digest has.
	clues *clues
}

func codeNode(c *packed.Codec, n *node) {
	before := c.Allocated()
	c.Flags(&n.again)
	packed.Shared(c, &n.labels)
	if packed.Optional(c, &n.digest) {
		c.Digest(n.digest)
		n.Key, n.parent, n.bytes = n.digest.Key, n.digest.Parent, int32(n.digest.Bytes())
	} else {
		c.Bytes(n.Trace[:])
		c.Bytes(n.Span[:])
		c.Bytes(n.parent[:])
	}
	n.bytes += int32(c.Allocated() - before)
}

func (n *node) bare() bool { return n.digest == nil && n.labels == nil }

// arrange sorts the nodes of one trace in place, and drops the copies of bare spans and what was digested again.
// It also counts the spans of the first read, without those copies.
func arrange(nodes []node) (kept []node, spans int64) {
	slices.SortFunc(nodes, compareNodes)
	nodes = slices.CompactFunc(nodes, func(a, b node) bool { return a.Key == b.Key && a.again == b.again && a.bare() && b.bare() })
	kept = nodes[:0]
	for _, sameID := range stretches(nodes, func(n *node) span.ID { return n.Span }) {
		again := sameID[len(sameID)-1].again
		for _, n := range sameID {
			if spans += count.If(!n.again); n.again == again {
				kept = append(kept, n)
			}
		}
	}
	return kept, spans
}

// compareNodes also orders spans that share an id, so that the order of files does not decide which is kept.
func compareNodes(a, b node) int {
	if order := compareIDs(a.Span, b.Span); order != 0 {
		return order
	}
	last := func(x, y bool) int { return int(count.If(x) - count.If(y)) }
	switch order := cmp.Or(last(a.again, b.again), last(a.digest == nil, b.digest == nil), last(a.bare(), b.bare())); {
	case order != 0:
		return order
	case a.digest != nil:
		if order := cmp.Or(cmp.Compare(a.digest.Start, b.digest.Start), cmp.Compare(b.digest.End, a.digest.End)); order != 0 {
			return order
		}
	}
	return bytes.Compare(a.packed(), b.packed())
}

// packed returns bytes that are equal only for nodes with equal content. The digest comes first, since the labels depend on the command.
func (n *node) packed() []byte {
	var c packed.Codec
	codeNode(&c, &node{Key: n.Key, parent: n.parent, digest: n.digest})
	packed.Shared(&c, &n.labels)
	return c.Data
}

func compareTraces(a, b span.TraceID) int { return bytes.Compare(a[:], b[:]) }

func compareIDs(a, b span.ID) int {
	return cmp.Compare(binary.BigEndian.Uint64(a[:]), binary.BigEndian.Uint64(b[:]))
}

// stretches yields each longest stretch of neighbouring items that have the same key.
func stretches[T any, K comparable](items []T, key func(*T) K) iter.Seq2[K, []T] {
	return func(yield func(K, []T) bool) {
		for from, to := 0, 1; from < len(items); from, to = to, to+1 {
			shared := key(&items[from])
			for to < len(items) && key(&items[to]) == shared {
				to++
			}
			if !yield(shared, items[from:to]) {
				return
			}
		}
	}
}
