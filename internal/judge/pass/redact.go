package pass

import (
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/attrs"
	"github.com/spanmend/spanmend/layers"
)

// redact is Redact for the span's own evidence.
func (s *Span) redact(evidence []layers.Fact) []layers.Fact {
	return Redact(evidence, s.WithContent, s.Record)
}

// Redact returns the evidence that may be kept: content only if it was asked for, and never a signature.
// record is that of the span whose signatures the evidence may quote.
func Redact(evidence []layers.Fact, withContent bool, record *genai.Record) []layers.Fact {
	var kept []layers.Fact
	var hide func(string) string
	for _, fact := range evidence {
		if fact.Content && !withContent || len(fact.Text) > attrs.LimitFactBytes {
			continue
		}
		if fact.Content {
			if hide == nil {
				hide = genai.SignatureHider(slices.Collect(record.Signatures))
			}
			fact.Text, fact.List = hide(fact.Text), slices.DeleteFunc(slices.Clone(fact.List), func(item string) bool { return len(item) > attrs.LimitFactBytes })
			for i, item := range fact.List {
				fact.List[i] = hide(item)
			}
		}
		kept = append(kept, fact)
	}
	return kept
}
