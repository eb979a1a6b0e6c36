package ingest

import (
	"context"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

type logRecord struct {
	key   span.Key
	event span.Event
}

// A source deals its spans to three visitors, unless one is asked for.
type source struct {
	spans []span.Span
	logs  []logRecord
}

func (s source) Read(_ context.Context, workers int, newVisitor func() archive.Visitor) (archive.Summary, error) {
	visitors := []archive.Visitor{newVisitor()}
	if workers != 1 {
		visitors = append(visitors, newVisitor(), newVisitor())
	}
	for i, one := range s.spans {
		visitors[i%len(visitors)].Span(&one)
	}
	for i, record := range s.logs {
		if log := visitors[i%len(visitors)].Log; log != nil {
			log(record.key, &record.event)
		}
	}
	return archive.Summary{Spans: int64(len(s.spans)), LogRecords: int64(len(s.logs))}, nil
}

// A sketch is a span in short: ids are small numbers, times are seconds, and a count of 0 is not reported.
type sketch struct {
	operation         string
	trace, id, parent byte
	start, end        int64
	in, out           int64
	response, scope   string
	failed            bool
	with              map[string]string
}

func (s sketch) span() span.Span {
	built := span.Span{
		Key: span.Key{Trace: span.TraceID{15: s.trace + 1}, Span: span.ID{7: s.id}}, Parent: span.ID{7: s.parent},
		Start: s.start * int64(time.Second), End: s.end * int64(time.Second), ScopeName: s.scope, Failed: s.failed,
	}
	texts := map[string]string{"gen_ai.operation.name": s.operation, "gen_ai.response.id": s.response}
	maps.Copy(texts, s.with)
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		if texts[key] != "" {
			built.Attributes = append(built.Attributes, span.Attribute{Key: key, Value: span.StringValue(texts[key])})
		}
	}
	for key, n := range map[string]int64{"gen_ai.usage.input_tokens": s.in, "gen_ai.usage.output_tokens": s.out} {
		if n > 0 {
			built.Attributes = append(built.Attributes, span.Attribute{Key: key, Value: span.IntValue(n)})
		}
	}
	return built
}

func spans(sketches ...sketch) source {
	var s source
	for _, one := range sketches {
		s.spans = append(s.spans, one.span())
	}
	return s
}

// load returns the source's rows, after checking that neither the order of its spans nor the memory budget matters.
func load(t *testing.T, s source, options Options) ([]*tables.Conversation, tables.Input) {
	t.Helper()
	var err error
	if options.Judge, err = judge.New(judge.Config{}); err != nil {
		t.Fatal(err)
	}
	var first []*tables.Conversation
	var input tables.Input
	s.spans = slices.Clone(s.spans)
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 6 {
		options.Workers, options.Memory = 1+round%3, []int64{0, 1, 0, 32 << 10, 1, 0}[round]
		set, err := Tables(t.Context(), s, options)
		if err != nil {
			t.Fatal(err)
		}
		got := slices.Collect(set.Conversations)
		if round == 0 {
			first, input = got, set.Input
		} else if !reflect.DeepEqual(got, first) || !reflect.DeepEqual(set.Input, input) {
			t.Fatalf("another order or budget gave other rows:\n%+v\n%+v", got, first)
		}
		random.Shuffle(len(s.spans), reflect.Swapper(s.spans))
	}
	return first, input
}
