package ingest

import (
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
)

// rawChildren returns LiteLLM's raw spans, by the index of the model call that is their parent.
func (t *trace) rawChildren() (children map[int][]*digest.Digest) {
	for i, at := range t.parents {
		if d := t.nodes[i].digest; at >= 0 && d != nil && timeline.IsRaw(d) && isCall(&t.nodes[at]) {
			if children == nil {
				children = map[int][]*digest.Digest{}
			}
			children[at] = append(children[at], d)
		}
	}
	return children
}

// mergeRawSpans merges each parent with its raw span. It reports the application's spans that LiteLLM wrote on
// and that have no raw spans, since nothing is left of any call before their last.
func (m *merger) mergeRawSpans(t *trace, unaccounted unaccountedSpans) {
	children := t.rawChildren()
	for i := range t.nodes {
		switch d := t.nodes[i].digest; {
		case !isCall(&t.nodes[i]) || m.mergedInto[d] != nil:
		case children[i] != nil:
			if merged, spent := timeline.MergeRaw(d, children[i]); merged != nil {
				m.mergedInto[spent] = merged
				m.leftOut.Duplicates++
			}
		case d.Dialect == genai.DialectLiteLLMParent && !d.Failed:
			unaccounted.add(tables.Unaccounted{Reason: tables.OverwrittenCalls, Spans: 1, Example: tables.SpanExample{Trace: d.Trace, Span: d.Span}})
		}
	}
}
