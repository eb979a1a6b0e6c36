package repairprocessor

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/internal/span/pspan"
)

// limitAncestors is how far up a span's ancestors are searched. Parents may also form a cycle.
const limitAncestors = 64

// An ancestor is what a span of the batch passes on to the spans below it.
type ancestor struct {
	parent span.ID
	id     idHash
	// ownsCalls is true if the calls below take their defaults from this span, even when it has none.
	ownsCalls bool
	defaults  digest.ParentDefaults
}

// applyParentDefaults digests again the calls below a span of the batch that says what they were asked for.
func (b *batch) applyParentDefaults() {
	if !slices.ContainsFunc(b.items, func(it *item) bool { _, has := it.digest.ParentDefaults(); return has }) {
		return
	}
	for _, it := range b.items {
		if it.digest.Kind == genai.ModelCall {
			if parent, found := b.nearest(it.digest, func(r ancestor) bool { return r.ownsCalls }); found && parent.defaults != (digest.ParentDefaults{}) {
				b.digest(it, b.filler.Fill(it.raw), parent.defaults)
			}
		}
	}
}

// nearest returns the closest ancestor in the batch that is wanted.
func (b *batch) nearest(d *digest.Digest, wanted func(ancestor) bool) (ancestor, bool) {
	if b.ancestors == nil {
		b.indexSpans()
	}
	parent := d.Parent
	for range limitAncestors {
		above, found := b.ancestors[span.Key{Trace: d.Trace, Span: parent}]
		if !found || wanted(above) {
			return above, found
		}
		parent = above.parent
	}
	return ancestor{}, false
}

func (b *batch) indexSpans() {
	b.ancestors = make(map[span.Key]ancestor, b.input.SpanCount())
	for s := range pspan.All(b.input) {
		key := span.Key{Trace: span.TraceID(s.TraceID()), Span: span.ID(s.SpanID())}
		b.ancestors[key] = ancestor{parent: span.ID(s.ParentSpanID()), id: b.idOf(s.Span)}
	}
	for _, it := range b.items {
		d := it.digest
		defaults, _ := d.ParentDefaults()
		b.ancestors[d.Key] = ancestor{d.Parent, b.hashID(d.Conversation), d.OwnsCalls(), defaults}
	}
}
