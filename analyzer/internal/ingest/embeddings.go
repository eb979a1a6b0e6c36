package ingest

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
)

// isEmbedding reports whether a span records a request for embeddings, or their total. LiteLLM's raw span only repeats another.
func isEmbedding(n *node) bool {
	d := n.digest
	if d == nil || d.Kind != genai.Other && (d.Kind != genai.Container || !reportsUsage(n)) ||
		d.Dialect == genai.DialectLiteLLMRaw || d.Call != nil && d.Call.Usage.Output.Value() > 0 {
		return false
	}
	embeds := func(name string) bool { return strings.Contains(strings.ToLower(name), "embed") }
	return embeds(d.Operation) || embeds(d.Model()) && !genai.GeneratesNothing(d.Operation)
}

// embeddedTokens returns an embedding's input, which some instrumentations record only as the total.
func embeddedTokens(d *digest.Digest) count.Count {
	if d.Call == nil {
		return count.Count{}
	}
	return inputOf(d).Or(d.Call.Usage.StatedTotal)
}

// countEmbeddings marks one span for each request for embeddings: the innermost that has tokens or, where none has, the
// innermost. It returns the tokens of those below each span.
func countEmbeddings(t *trace, spans []countedSpan) []count.Count {
	below := make([]count.Count, len(t.nodes))
	if !slices.ContainsFunc(t.nodes, func(n node) bool { return isEmbedding(&n) }) {
		return below
	}
	hasAny, hasTokens := make([]bool, len(t.nodes)), make([]bool, len(t.nodes))
	for _, i := range slices.Backward(t.downward) {
		is := isEmbedding(&t.nodes[i])
		counted := is && embeddedTokens(t.nodes[i].digest).Known()
		spans[i].embedding = counted && !hasTokens[i] || is && !hasAny[i]
		if parent := t.parents[i]; parent >= 0 {
			hasAny[parent], hasTokens[parent] = hasAny[parent] || hasAny[i] || is, hasTokens[parent] || hasTokens[i] || counted
		}
	}
	var marked []*countedSpan
	within := make([]bool, len(t.nodes))
	for _, i := range t.downward {
		if parent := t.parents[i]; parent >= 0 {
			within[i] = within[parent] || spans[parent].embedding
		}
		if spans[i].embedding = spans[i].embedding && !within[i]; spans[i].embedding {
			marked = append(marked, &spans[i])
		}
	}
	unmarkTwins(marked)
	for _, i := range slices.Backward(t.downward) {
		if parent := t.parents[i]; parent >= 0 && spans[i].embedding {
			below[parent] = below[parent].Plus(embeddedTokens(spans[i].Digest))
		} else if parent >= 0 {
			below[parent] = below[parent].Plus(below[i])
		}
	}
	return below
}

// unmarkTwins leaves one of each two spans in which different instrumentations record the same tokens at the same time.
func unmarkTwins(marked []*countedSpan) {
	slices.SortFunc(marked, func(a, b *countedSpan) int { return timeline.Order(a.Digest, b.Digest) })
	var single []*countedSpan
	for _, later := range marked {
		twin := slices.IndexFunc(single, func(first *countedSpan) bool {
			return first.Scopes != later.Scopes && later.Start < first.End && genai.SameModel(first.Model(), later.Model()) &&
				digest.Agree(embeddedTokens(first.Digest), embeddedTokens(later.Digest))
		})
		if twin >= 0 {
			single, later.embedding = slices.Delete(single, twin, twin+1), false
		} else {
			single = append(single[max(0, len(single)-maxCandidates):], later)
		}
	}
}

func embeddingRow(s *countedSpan, place tables.Place) tables.Embedding {
	row := tables.Embedding{
		Span: place.Span, Start: place.Start, Attributes: place.Attributes, Provider: s.Provider, Server: s.Server,
		Model: s.Model(), RequestModel: s.RequestModel, Failed: s.Failed, Input: embeddedTokens(s.Digest),
	}
	if s.Call != nil {
		row.AudioInput, row.Extras, row.Estimated = s.Call.Usage.AudioInput, s.Call.Usage.Extras, s.Call.Usage.Estimated()
	}
	return row
}
