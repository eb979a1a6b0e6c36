package ingest

import (
	"cmp"
	"context"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/parallel"
	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// Verdicts are the verdicts on a source's spans.
type Verdicts struct {
	Input tables.Input
	w     workspace
	spans *spill.Map[span.Key, judgedSpan]
}

// A judgedSpan is the times of a span of the input, and the folded digest that stands for it.
type judgedSpan struct {
	start, end int64
	digest     *digest.Digest
}

func codeJudgedSpan(c *packed.Codec, s *judgedSpan) {
	packed.Number(c, &s.start)
	packed.Number(c, &s.end)
	packed.Optional(c, &s.digest)
	c.Digest(s.digest)
}

// Judge reads the source and judges its spans. The Verdicts must be closed.
func Judge(ctx context.Context, source Source, options Options) (*Verdicts, error) {
	w := workspace{spill.NewSpace(ctx), options}
	p := prepare(w, source, func([]countedSpan) {})
	v := &Verdicts{p.input, w, spill.NewMap(w.Space, w.bytes(digestShare), spill.Layout[span.Key, judgedSpan]{Rank: spanRank, Code: codeJudgedSpan})}
	parallel.Each(options.Workers, p.conversations.batches, func() func(batch) {
		history := options.Judge.NewHistory(timeline.Options{})
		return func(b batch) {
			for _, c := range b.conversations {
				fold(history, c.spans, p.runs, options)
				v.add(c.spans)
			}
		}
	})
	v.spans.Seal()
	if err := w.Err(); err != nil {
		w.Close()
		return nil, err
	}
	return v, nil
}

func (v *Verdicts) add(spans []countedSpan) {
	for _, s := range spans {
		for _, r := range s.records {
			v.spans.Add(r.Key, judgedSpan{r.start, r.end, s.Digest}, max(int(s.bytes), s.Bytes()))
		}
	}
}

// Attributes returns the repair.* attributes of one of the source's spans. Copies and duplicates get the same.
// Of several spans under its id, it takes the latest that does not start after it.
func (v *Verdicts) Attributes(s *span.Span) span.Attributes {
	sameID := v.spans.Find(withID(s).Key)
	if len(sameID) == 0 {
		return nil
	}
	slices.SortFunc(sameID, func(a, b judgedSpan) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	for len(sameID) > 1 && sameID[1].start <= s.Start {
		sameID = sameID[1:]
	}
	const usualAttributes = 22
	return v.w.options.Judge.AppendAttributes(make(span.Attributes, 0, usualAttributes), sameID[0].digest)
}

// Close removes the temporary files. After an error, Attributes may have left out verdicts.
func (v *Verdicts) Close() error {
	defer v.w.Close()
	return v.w.Err()
}
