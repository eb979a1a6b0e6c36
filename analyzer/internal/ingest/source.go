package ingest

import (
	"context"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// A Source gives the same spans each time that it is read, and perhaps more.
// Spans that its summary counts but that it does not hand on are copies.
type Source interface {
	// Read hands the spans to one visitor for each worker.
	Read(context.Context, func() archive.Visitor) (archive.Summary, error)
	// ReadInOrder hands them to one visitor, in the order of the input.
	ReadInOrder(context.Context, archive.Visitor) (archive.Summary, error)
}

// Options says how to judge spans and what to keep of them.
type Options struct {
	Judge *judge.Judge
	// Recorded takes verdicts from repair.* attributes instead of judging.
	Recorded bool
	// Attributes lists the attributes that rows keep.
	Attributes []string
	// Offsets finds the byte at which a prompt that missed the cache first differs.
	Offsets bool
	// Window returns a model's context window, or 0.
	Window func(provider, model string) int64
	// SampleRate is the share of traces that the source keeps, or 0 if that is not known.
	SampleRate float64
	// Workers is the number of goroutines for the work that follows reading. It never changes a result.
	Workers int
}

// sourceWithIDs is a Source whose spans all have an id.
type sourceWithIDs struct{ Source }

func (s sourceWithIDs) Read(ctx context.Context, newVisitor func() archive.Visitor) (archive.Summary, error) {
	return s.Source.Read(ctx, func() archive.Visitor { return visitorWithIDs{newVisitor()} })
}

type visitorWithIDs struct{ archive.Visitor }

func (v visitorWithIDs) Span(s *span.Span) { v.Visitor.Span(withID(s)) }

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
