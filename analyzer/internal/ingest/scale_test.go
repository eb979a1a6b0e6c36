package ingest

import (
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

func TestTracesAreLinkedThroughTheirResponses(t *testing.T) {
	trace := func(n byte) span.TraceID { return span.TraceID{n} }
	var responses []responseInTrace
	for hash, traces := range [][]byte{{5, 4}, {2, 1}, {3, 2}, {4, 3}, {1, 5}, {6, 6}, {7}, {9, 8}} {
		for _, n := range traces {
			responses = append(responses, responseInTrace{uint64(hash), trace(n)})
		}
	}
	want := linkedTraces{}
	for _, set := range [][]span.TraceID{{trace(1), trace(2), trace(3), trace(4), trace(5)}, {trace(8), trace(9)}} {
		for _, one := range set {
			want[one] = &set
		}
	}
	if got := linkTraces(responses); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSpansWithoutIDsAreCopiesOnlyIfEqual(t *testing.T) {
	first := sketch{operation: "chat", end: 2, in: 10, out: 3, scope: "sdk", with: texts{"gen_ai.request.model": "a"}}
	more, longer, renamed := first, first, first
	more.in, longer.end, renamed.with = 11, 3, texts{"gen_ai.request.model": "b"}
	s := spans(first, more, longer, renamed, first)
	for i := range s.spans {
		slices.SortFunc(s.spans[i].Attributes, func(a, b span.Attribute) int { return len(a.Key) - len(b.Key) })
	}
	conversations, read := load(t, s, Options{})
	if calls := len(conversations[0].Calls); calls != 4 || read.LeftOut != (tables.LeftOut{Copies: 1}) {
		t.Errorf("%d calls and left out %+v, want 4 and one copy", calls, read.LeftOut)
	}
}

func TestBatchesJoinInTimeOrder(t *testing.T) {
	var s source
	const size = 2*minBatchSpans + 1
	for i := range int64(size) {
		s.spans = append(s.spans, sketch{
			operation: "chat", trace: byte(i), id: byte(i>>8) + 1, start: 2 * i, end: 2*i + 1, in: i + 1,
			with: texts{"gen_ai.conversation.id": strconv.FormatInt(i, 10)},
		}.span())
	}
	conversations, _ := load(t, s, Options{})
	if len(conversations) != size {
		t.Fatalf("%d conversations, want %d", len(conversations), size)
	}
	for i, c := range conversations {
		if c.ID != strconv.Itoa(i) || len(c.Calls) != 1 || c.Calls[0].Usage.Input.Value() != int64(i+1) {
			t.Fatalf("conversation %d is %+v", i, c)
		}
	}
}

func TestEachSpanFindsTheVerdictsOfItsOwnCall(t *testing.T) {
	call := sketch{operation: "chat", id: 1, start: 10, end: 12, in: 10, out: 3, response: "r"}
	fuller, duplicate, later, unnamed := call, call, call, call
	fuller.out = 4
	duplicate.trace, duplicate.out = 1, 0
	later.start, later.end, later.out, later.response = 20, 22, 5, "s"
	unnamed.trace, unnamed.id, unnamed.out, unnamed.response = 2, 0, 6, "t"
	s := spans(call, fuller, duplicate, later, unnamed, sketch{id: 2})
	j, err := judge.New(judge.Config{})
	if err != nil {
		t.Fatal(err)
	}
	verdicts, err := Judge(t.Context(), s, Options{Judge: j, Workers: 2})
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []int64{4, 4, 4, 5, 6, 0} {
		var got int64
		if d := j.NewDigester().Recorded(&span.Span{Attributes: verdicts.Attributes(&s.spans[i])}); d != nil {
			got = d.Call.Usage.Output.Value()
		}
		if got != want {
			t.Errorf("span %d is annotated with %d output tokens, want %d", i, got, want)
		}
	}
}
