package ingest

import (
	"context"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/segments"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// A Source gives the same spans each time that it is read, and perhaps more.
// Spans that its summary counts but that it does not hand on are copies.
type Source interface {
	// Read hands the spans to one visitor for each worker. A single worker gets them in the order of the input.
	Read(ctx context.Context, workers int, newVisitor func() archive.Visitor) (archive.Summary, error)
}

// Options says how to judge spans and what to keep of them.
type Options struct {
	Judge *judge.Judge
	// Recorded takes verdicts from repair.* attributes instead of judging.
	Recorded bool
	// FactsOnly says that the source gives a span's own attributes only if it is GenAI and the processor has not described it.
	// On any other, those that rows keep are then no clues to a model's use: whether one is kept must change no finding.
	FactsOnly bool
	// Attributes lists the attributes that rows keep.
	Attributes []string
	// Columns, if set, are all that will be read of the tables that they name.
	Columns []tables.Selection
	// Offsets finds the byte at which a prompt that missed the cache first differs.
	Offsets bool
	// Tools, if set, is the catalog that Judge fills. Rows then say what each use of a tool is for.
	Tools *tooluse.Catalog
	// Labels, if set, is filled by Judge too. Rows then have each call's input as segments.
	Labels *segments.Labels
	// Window returns a model's context window, or 0.
	Window func(provider, model string) int64
	// SampleRate is the share of traces that the source keeps, or 0 if that is not known.
	SampleRate float64
	// Workers is the number of goroutines in each stage. It never changes a result.
	Workers int
	// Memory is the budget of the whole command in bytes, or 0 for no limit. It never changes a result.
	Memory int64
	// Store holds the tables. If it is nil they stay in memory.
	Store *overflow.Store
}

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
