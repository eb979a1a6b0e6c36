package repairprocessor

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// mergeRawSpans makes one item of each of LiteLLM's raw spans and the parent in the batch that records the same call.
func (b *batch) mergeRawSpans() {
	if !slices.ContainsFunc(b.items, func(it *item) bool { return timeline.IsRaw(it.digest) }) {
		return
	}
	children, itemOf := map[span.Key][]*digest.Digest{}, map[*digest.Digest]*item{}
	for _, it := range b.items {
		d := it.digest
		if itemOf[d] = it; timeline.IsRaw(d) {
			parent := span.Key{Trace: d.Trace, Span: d.Parent}
			children[parent] = append(children[parent], d)
		}
	}
	for _, it := range b.items {
		parent := it.digest
		if parent == nil || parent.Kind != genai.ModelCall || timeline.IsRaw(parent) {
			continue
		}
		raw := children[parent.Key]
		delete(children, parent.Key) // A copy of the parent finds none.
		if merged, spent := timeline.MergeRaw(parent, raw); merged != nil {
			itemOf[merged].duplicate, itemOf[spent].digest = new(itemOf[spent].raw), nil
		}
	}
	b.items = slices.DeleteFunc(b.items, func(it *item) bool { return it.digest == nil })
}
