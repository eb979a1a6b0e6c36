package ingest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

func TestTracesAreLinkedThroughTheirResponses(t *testing.T) {
	const traces = 200
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		w := workspace{spill.NewSpace(t.Context()), Options{Memory: int64(round % 2 * 16 << 10)}}
		responses, leaders, linked := newMap[uint64, span.TraceID](w), make([]byte, traces), map[byte]bool{}
		for i := range leaders {
			leaders[i] = byte(i)
		}
		for hash := range 5 * round {
			a, b := byte(random.IntN(traces)), byte(random.IntN(traces))
			if round >= 36 { // One long path is the slowest to settle.
				a, b = byte(hash), byte(hash+1)
			}
			responses.Add(uint64(hash), span.TraceID{a}, 0)
			responses.Add(uint64(hash), span.TraceID{b}, 0)
			linked[a], linked[b] = linked[a] || a != b, linked[b] || a != b
			low, high := min(leaders[a], leaders[b]), max(leaders[a], leaders[b])
			leaders = bytes.ReplaceAll(leaders, []byte{high}, []byte{low})
		}
		links := linkTraces(w, responses)
		for i, want := range leaders {
			if got, isLinked := links.leader(span.TraceID{byte(i)}); got != (span.TraceID{want}) || isLinked != linked[byte(i)] {
				t.Fatalf("round %d: trace %d has the leader %d (%t), want %d", round, i, got[0], isLinked, want)
			}
		}
		w.Close()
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
	require.NoError(t, err)
	for _, memory := range []int64{0, 1} {
		verdicts, err := Judge(t.Context(), s, Options{Judge: j, Workers: 2, Memory: memory})
		require.NoError(t, err)
		for i, want := range []int64{4, 4, 4, 5, 6, 0} {
			var got int64
			if d := j.NewDigester().Recorded(&span.Span{Attributes: verdicts.Attributes(&s.spans[i])}); d != nil {
				got = d.Call.Usage.Output.Value()
			}
			require.Equal(t, want, got, "the output tokens of span %d, within %d bytes", i, memory)
		}
		require.NoError(t, verdicts.Close())
	}
}

func TestCallsTakeTheSchemaOfTheirParent(t *testing.T) {
	var s source
	for trace := range byte(40) {
		s.spans = append(s.spans, spans(
			sketch{trace: trace, id: 1, end: 3, with: texts{"ai.operationId": "ai.generateObject", "ai.schema": `{"type":"object","required":["k` + strconv.Itoa(int(trace%2)) + `"]}`}},
			sketch{trace: trace, id: 2, parent: 1, start: 1, end: 2, with: texts{"ai.operationId": "ai.generateObject.doGenerate", "ai.response.object": `{"k0":1}`}},
		).spans...)
	}
	conversations, input := load(t, s, Options{})
	require.Len(t, conversations, 40)
	require.Zero(t, input.LeftOut)
	for i, c := range conversations {
		require.Len(t, c.Verdicts, 1)
		require.Equal(t, []layers.Verdict{layers.OK, layers.Rejected}[i%2], c.Verdicts[0].Verdict)
	}
}

func TestEvaluationsFindTheirConversations(t *testing.T) {
	var s source
	for trace := range byte(40) {
		id := strconv.Itoa(int(trace))
		s.spans = append(s.spans, sketch{operation: "chat", trace: trace, id: 1, end: 1, response: "r" + id}.span())
		for _, response := range []string{"r" + id, "r" + id, "unknown" + id} {
			s.logs = append(s.logs, logRecord{event: span.Event{Name: genai.EventEvaluation, Attributes: span.Attributes{
				{Key: genai.KeyEvaluationName, Value: span.StringValue(id)}, {Key: genai.KeyEvaluatedResponse, Value: span.StringValue(response)},
			}}})
		}
	}
	conversations, input := load(t, s, Options{})
	require.EqualValues(t, 40, input.Evaluations.Matched)
	require.EqualValues(t, 40, input.Evaluations.Unmatched)
	for i, c := range conversations {
		require.Equal(t, []tables.Evaluation{{Name: strconv.Itoa(i)}}, c.Evaluations)
	}
}
