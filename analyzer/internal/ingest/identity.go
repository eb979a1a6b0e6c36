package ingest

import (
	"context"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/internal/span"
)

// identified is a Source whose spans all have an id.
type identified struct{ Source }

func (s identified) Read(ctx context.Context, newVisitor func() archive.Visitor) (archive.Summary, error) {
	return s.Source.Read(ctx, func() archive.Visitor { return identifier{newVisitor()} })
}

type identifier struct{ archive.Visitor }

func (v identifier) Span(s *span.Span) { v.Visitor.Span(withID(s)) }

// withID returns s or, if it has no id, the same span with one made of all that
// it records. Only a span that was sent again unchanged then passes for its copy.
func withID(s *span.Span) *span.Span {
	if s.Span != (span.ID{}) {
		return s
	}
	hash := xxhash.New()
	add := func(text string, numbers ...int64) {
		_, _ = hash.WriteString(text) // A hash accepts every write.
		_ = binary.Write(hash, binary.LittleEndian, append(numbers, int64(len(text))))
	}
	addAll := func(attributes span.Attributes) {
		for _, attribute := range attributes {
			add(attribute.Key)
			add(attribute.Value.Text())
		}
	}
	add(s.Name, s.Start, s.End)
	add(s.Parent.String() + s.ScopeName)
	add(s.StatusMessage)
	addAll(s.Resource)
	addAll(s.Attributes)
	for _, event := range s.Events {
		add(event.Name, event.Time)
		addAll(event.Attributes)
	}
	named := *s
	binary.BigEndian.PutUint64(named.Span[:], hash.Sum64())
	return &named
}
