package ingest

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

type texts = map[string]string

func in(conversation string) texts { return texts{"gen_ai.conversation.id": conversation} }

func TestSpansFindTheirConversation(t *testing.T) {
	s := spans(
		sketch{trace: 0, id: 1, end: 9, with: texts{"session.id": "web"}},
		sketch{operation: "chat", trace: 0, id: 2, parent: 1, start: 1, end: 2},
		sketch{operation: "invoke_agent", trace: 0, id: 3, parent: 1, start: 3, end: 8, with: in("inner")},
		sketch{operation: "chat", trace: 0, id: 4, parent: 3, start: 4, end: 5},
		sketch{operation: "chat", trace: 1, id: 5, start: 10, end: 11, with: in("web")},
		sketch{operation: "chat", trace: 1, id: 6, start: 12, end: 13},
		sketch{operation: "chat", trace: 2, id: 7, start: 20, end: 21},
		sketch{operation: "chat", trace: 3, id: 8, start: 30, end: 31, with: in("web")},
	)
	s.spans[7].Resource = span.Attributes{{Key: "service.name", Value: span.StringValue("other")}}
	conversations, _ := load(t, s, Options{})
	var got []string
	for _, c := range conversations {
		got = append(got, fmt.Sprintf("%s/%s: %d calls in %d traces", c.Service, c.ID, len(c.Calls), len(c.Traces)))
	}
	want := []string{
		"/web: 3 calls in 2 traces", "/inner: 1 calls in 1 traces",
		"/00000000000000000000000000000003: 1 calls in 1 traces", "other/web: 1 calls in 1 traces",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAttributesAndAgentsAreInherited(t *testing.T) {
	s := spans(
		sketch{operation: "invoke_agent", id: 1, end: 9, with: texts{"near": "root", "far": "root", "gen_ai.agent.name": "planner"}},
		sketch{id: 2, parent: 1, with: texts{"near": "parent"}},
		sketch{operation: "chat", id: 3, parent: 2, start: 1, end: 2, with: texts{"own": "call"}},
		sketch{id: 4, parent: 1, with: texts{"graded": "pass", "disputed": "a"}},
		sketch{id: 5, parent: 1, with: texts{"disputed": "b"}},
	)
	s.spans[2].Resource = span.Attributes{{Key: "far", Value: span.StringValue("resource")}, {Key: "region", Value: span.IntValue(7)}}
	conversations, _ := load(t, s, Options{Attributes: []string{"own", "near", "far", "region", "graded", "disputed"}})
	call := conversations[0].Calls[0]
	want := texts{"own": "call", "near": "parent", "far": "root", "region": "7", "graded": "pass"}
	if !maps.Equal(call.Attributes, want) || call.Agent != "planner" {
		t.Errorf("the call has agent %q and %v, want planner and %v", call.Agent, call.Attributes, want)
	}
	if got := conversations[0].Attributes["near"]; !slices.Equal(got, []string{"parent", "root"}) {
		t.Errorf("the conversation has %q for near, want both values", got)
	}
}

func TestUnfinishedNeedsRootsToBeTheRule(t *testing.T) {
	rootless := sketch{operation: "chat", trace: 9, id: 2, parent: 1, start: 50, end: 51}
	for want, s := range map[bool]source{
		false: spans(rootless),
		true:  spans(sketch{operation: "chat", id: 1, end: 1}, sketch{operation: "chat", trace: 1, id: 1, end: 1}, rootless),
	} {
		conversations, _ := load(t, s, Options{})
		for i, c := range conversations {
			if want := want && i == len(conversations)-1; c.Unfinished != want {
				t.Errorf("conversation %d of %d has unfinished = %t", i+1, len(conversations), c.Unfinished)
			}
		}
	}
}

func TestSampleRateIsTheLowestKnown(t *testing.T) {
	for _, c := range []struct {
		traceState       string
		configured, want float64
	}{{"", 0, 0}, {"", 1, 0}, {"ot=th:0", 0, 0}, {"", 0.1, 0.1}, {"ot=th:c", 0, 0.25}, {"ot=th:c", 0.5, 0.25}} {
		s := spans(sketch{operation: "chat", id: 1, end: 1})
		s.spans[0].TraceState = c.traceState
		if conversations, _ := load(t, s, Options{SampleRate: c.configured}); conversations[0].SampleRate != c.want {
			t.Errorf("%q with rate %v gave %v, want %v", c.traceState, c.configured, conversations[0].SampleRate, c.want)
		}
	}
}

const weatherTool = `[{"name":"weather","parameters":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}}]`

func replying(finish, part string) texts {
	return texts{
		"gen_ai.tool.definitions": weatherTool, "gen_ai.response.finish_reasons": `["` + finish + `"]`,
		"gen_ai.output.messages": `[{"role":"assistant","parts":[` + part + `]}]`,
	}
}

func calling(arguments string) texts {
	return replying("tool_calls", fmt.Sprintf(`{"type":"tool_call","name":"weather","arguments":%q}`, arguments))
}

func TestEveryCallHasOneOutcome(t *testing.T) {
	const prose = `{"type":"text","content":"Sunny."}`
	for _, c := range []struct {
		call       sketch
		want       tables.Outcome
		repairable bool
	}{
		{sketch{with: replying("stop", prose)}, tables.Usable, false},
		{sketch{with: calling(`{"city":"Oslo"}`)}, tables.Usable, false},
		{sketch{with: calling(`{city:'Oslo'}`)}, tables.Unusable, true},
		{sketch{with: calling(`{"city":"Os`)}, tables.Unusable, false},
		{sketch{with: replying("length", prose)}, tables.Unusable, false},
		{sketch{with: replying("content_filter", prose)}, tables.Unusable, false},
		{sketch{with: replying("malformed_model_output", prose)}, tables.Unusable, false},
		{sketch{with: replying("MALFORMED_FUNCTION_CALL", prose)}, tables.Unusable, false},
		{sketch{with: replying("stop", `{"type":"text","content":""}`)}, tables.Empty, false},
		{sketch{failed: true}, tables.Errored, false},
		{sketch{failed: true, with: texts{"error.type": "CancelledError"}}, tables.Cancelled, false},
		{sketch{}, tables.Unchecked, false},
	} {
		c.call.operation, c.call.id = "chat", 1
		conversations, _ := load(t, spans(c.call), Options{})
		if call := conversations[0].Calls[0]; call.Outcome != c.want || call.Repairable != c.repairable {
			t.Errorf("%v is %s with repairable = %t, want %s and %t", c.call.with, call.Outcome, call.Repairable, c.want, c.repairable)
		}
	}
}

func TestLogRecordsGiveASpanItsContent(t *testing.T) {
	s := spans(sketch{operation: "chat", id: 1, end: 1, with: texts{"gen_ai.tool.definitions": weatherTool}})
	event := span.Event{Name: "gen_ai.client.inference.operation.details", Attributes: span.Attributes{
		{Key: "gen_ai.output.messages", Value: span.StringValue(calling(`{city:'Oslo'}`)["gen_ai.output.messages"])},
	}}
	key := s.spans[0].Key
	s.logs = []logRecord{{key, event}, {key, event}, {key, span.Event{Name: "http.retry"}}, {span.Key{Span: span.ID{9}}, event}}
	conversations, input := load(t, s, Options{})
	if verdicts := conversations[0].Verdicts; len(verdicts) != 1 || verdicts[0].Verdict != layers.Repaired || input.JoinedLogRecords != 1 {
		t.Errorf("got %+v from %d records, want one repair from one", verdicts, input.JoinedLogRecords)
	}
}

func TestOnlyResentLogRecordsAreDropped(t *testing.T) {
	for sent, want := range map[string]string{"abcabc": "abc", "abcbc": "abc", "abacad": "abacad", "abab" + "c": "abc", "aba": "aba"} {
		var entries []logEntry
		for _, letter := range sent {
			entries = append(entries, logEntry{hash: uint64(letter)})
		}
		var got []rune
		for _, entry := range withoutResent(entries) {
			got = append(got, rune(entry.hash))
		}
		if string(got) != want {
			t.Errorf("%s became %s, want %s", sent, string(got), want)
		}
	}
}

func TestAMissGetsItsOffset(t *testing.T) {
	call := func(id byte, clock, read string) sketch {
		return sketch{operation: "chat", id: id, start: int64(id) * 10, end: int64(id)*10 + 1, in: 5000, out: 5, with: texts{
			"gen_ai.system_instructions":           `[{"type":"text","content":"It is ` + clock + `."}]`,
			"gen_ai.input.messages":                `[{"role":"user","parts":[{"type":"text","content":"Hello"}]}]`,
			"gen_ai.usage.cache_read.input_tokens": read,
		}}
	}
	s := spans(sketch{operation: "invoke_agent", trace: 1, id: 9, in: 7, with: in("00000000000000000000000000000001")},
		call(1, "10:00", "0"), call(2, "10:05", "0"), call(3, "11:05", "0"), call(4, "12:00", "4000"))
	conversations, _ := load(t, s, Options{Offsets: true})
	var offsets, previous []count.Count
	for _, call := range conversations[0].Calls[1:] {
		offsets, previous = append(offsets, call.Prefix.Offset), append(previous, call.Prefix.Previous)
	}
	if want := []count.Count{{}, count.Of(10), count.Of(7), {}}; !slices.Equal(offsets, want) {
		t.Errorf("offsets are %v, want %v", offsets, want)
	}
	if want := []count.Count{{}, count.Of(1), count.Of(2), count.Of(3)}; !slices.Equal(previous, want) {
		t.Errorf("previous calls are %v, want %v: the aggregate row comes first", previous, want)
	}
}

func TestOnlyAConversationWithAnIDCanLackItsBeginning(t *testing.T) {
	const history = `[{"role":"assistant","parts":[{"type":"tool_call","id":"a","name":"weather","arguments":{}}]},` +
		`{"role":"tool","parts":[{"type":"tool_call_response","id":"a","response":"rain"}]}]`
	goesOn := sketch{operation: "chat", id: 1, start: 5, end: 6, with: texts{"gen_ai.input.messages": history}}
	named := goesOn
	named.with = texts{"gen_ai.input.messages": history, "session.id": "s"}
	opens := sketch{operation: "chat", id: 2, end: 1, with: texts{"gen_ai.input.messages": `[{"role":"user","content":"Hi"}]`}}
	for _, c := range []struct {
		name           string
		spans          source
		gap, continued bool
	}{
		{"no id", spans(goesOn), false, true},
		{"an id", spans(named), true, false},
		{"steps missing within a trace", spans(opens, goesOn), true, false},
		{"a beginning", spans(opens), false, false},
	} {
		if got, _ := load(t, c.spans, Options{}); got[0].Gap != c.gap || got[0].Continued != c.continued {
			t.Errorf("%s: gap = %t and continued = %t", c.name, got[0].Gap, got[0].Continued)
		}
	}
}

func TestAToolRunFailsWithItsExecution(t *testing.T) {
	for _, c := range []struct {
		child, success string
		want           bool
	}{{"tool.execution", "false", true}, {"tool.execution", "true", false}, {"hook", "false", false}} {
		s := spans(sketch{id: 1, end: 3, with: texts{"tool_name": "Bash"}}, sketch{id: 2, parent: 1, end: 2, with: texts{"span.type": c.child, "success": c.success}})
		s.spans[0].Name, s.spans[1].Name = "claude_code.tool", "claude_code."+c.child
		if got, _ := load(t, s, Options{}); len(got[0].ToolRuns) != 1 || got[0].ToolRuns[0].Failed != c.want {
			t.Errorf("%s with success = %s gave %+v", c.child, c.success, got[0].ToolRuns)
		}
	}
}

func TestASpanWithOnlyVerdictsWasRedactedAfterJudging(t *testing.T) {
	j, err := judge.New(judge.Config{})
	if err != nil {
		t.Fatal(err)
	}
	s := spans(sketch{operation: "chat", id: 1, end: 1, with: calling("{}")}, sketch{id: 2, with: texts{"repair.shop": "open"}})
	s.spans[0].Attributes = j.AppendAttributes(nil, j.NewDigester().Digest(&s.spans[0]))
	if _, input := load(t, s, Options{}); input.RedactedAfterJudging != 1 {
		t.Errorf("%d spans were redacted after judging, want 1", input.RedactedAfterJudging)
	}
}

func TestAReplyIsRedactedOnlyIfNoRecordOfItsCallHasIt(t *testing.T) {
	j, err := judge.New(judge.Config{})
	if err != nil {
		t.Fatal(err)
	}
	s := spans(sketch{operation: "chat", id: 1, end: 3}, sketch{operation: "chat", id: 2, parent: 1, end: 2, with: calling("{}")})
	s.spans[0].Attributes = j.AppendAttributes(s.spans[0].Attributes, j.NewDigester().Digest(&s.spans[1]))
	for records, want := range map[int]int64{1: 1, 2: 0} {
		if _, input := load(t, source{spans: s.spans[:records]}, Options{}); input.RedactedAfterJudging != want {
			t.Errorf("with %d records, %d were redacted after judging, want %d", records, input.RedactedAfterJudging, want)
		}
	}
}
