package genai

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

func TestMasks(t *testing.T) {
	config := Config{Masks: []string{`<PII_\w+>`}}
	r := NewReader(config)
	s := chatWith(inputKey, `[{"role":"user","content":"<PII_NAME>"}]`, outputKey, replyOf(`{"type":"tool_call","name":"f","arguments":"[\"<PII_NAME>\"]"}`))
	description{"history": redacted, "reply": redacted}.check(t, describe(r.Read(s)))
	description{"history": "user: <PII_NAME>"}.check(t, describe(NewReader(Config{}).Read(s)))
	if err := config.Validate(); err != nil {
		t.Error(err)
	}
	for _, mask := range []string{"(", "x*"} {
		if err := (Config{Masks: []string{"a", mask}}).Validate(); err == nil || !strings.HasPrefix(err.Error(), "masks[1]: ") {
			t.Errorf("mask %q gives %v", mask, err)
		}
	}
}

func TestSampleRate(t *testing.T) {
	for state, want := range map[string]float64{
		"": 0, "vendor=th:8": 0, "ot=rv:12": 0, "ot=th:zz": 0, "ot=th:000000000000000": 0, "ot=p:63": 0,
		"ot=th:0": 1, "ot=th:8": 0.5, "a=b, ot=rv:1;th:c": 0.25, "ot=th:08": 0.96875, "ot=th:ffffffffffffff": 0x1p-56,
		"ot=p:0": 1, "ot=r:9;p:3": 0.125, "ot=p:3;th:8": 0.5,
	} {
		if got := SampleRate(state); got != want {
			t.Errorf("SampleRate(%q) = %v, want %v", state, got, want)
		}
	}
}

func TestConversationID(t *testing.T) {
	for want, p := range map[string]pairs{
		"":  {"user.id", "u", "session.id", "[REDACTED]"},
		"7": {"session.id", 7},
		"c": {"session.id", "s", "gen_ai.conversation.id", "c"},
		"s": {"ai.telemetry.metadata.chatId", "c", "session.id", "s", "gen_ai.conversation.id", ""},
		"t": {"traceloop.association.properties.thread_id", "t"},
	} {
		if got := ConversationID(spanOf("", p)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOtherSpansCostNoAllocation(t *testing.T) {
	r, s := NewReader(Config{}), spanOf("", pairs{"http.method", "GET", "session.id", "s", "", "", "go.version", "1"})
	if n := testing.AllocsPerRun(10, func() { r.Read(s); ConversationID(s) }); n > 0 || hasMarker(s.Attributes) {
		t.Errorf("got %v allocations, and marked is %v", n, hasMarker(s.Attributes))
	}
}

func TestRemediesAndDialectsAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/dialects.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range append(slices.Clip(dialects), &conventions) {
		for _, loss := range []Loss{NotRecorded, CutBySDK, AttributesDropped, Redacted, InstrumentationFault, Unreadable, TooLarge} {
			if Remedy(loss, Clues{Dialect: d.name}) == "" || !strings.Contains(string(page), "`"+d.name+"`") || !strings.Contains(string(page), "`"+string(loss)+"`") {
				t.Errorf("%s, %s: no remedy, or not in the docs", d.name, loss)
			}
		}
	}
}

func TestARemedyFitsItsClues(t *testing.T) {
	for _, test := range []struct {
		loss  Loss
		clues Clues
		want  string
	}{
		{NotRecorded, Clues{Dialect: "google-adk"}, "set ADK_"},
		{NotRecorded, Clues{Dialect: "google-adk", ContentOn: true}, "content is being recorded"},
		{NotRecorded, Clues{Dialect: "anthropic-sdk", ContentOn: true}, "stream through"},
		{NotRecorded, Clues{}, "these spans lack"},
		{InstrumentationFault, Clues{Dialect: "anthropic-sdk", Finish: FinishLength}, "messages.stream() closes"},
		{InstrumentationFault, Clues{Dialect: "anthropic-sdk", Finish: FinishToolCalls}, "upgrade"},
		{InstrumentationFault, Clues{Dialect: "openllmetry"}, "OpenLLMetry for JavaScript"},
		{InstrumentationFault, Clues{Dialect: "openllmetry", Finish: FinishToolCalls}, "upgrade"},
		{"storm", Clues{Dialect: "otel"}, ""},
	} {
		if got := Remedy(test.loss, test.clues); !strings.HasPrefix(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s with %+v: got %q, want %q", test.loss, test.clues, got, test.want)
		}
	}
}

func TestHashes(t *testing.T) {
	r := NewReader(Config{})
	hash := func(message string) uint64 {
		return r.Read(chatWith(inputKey, "["+message+"]")).Request.Messages[0].Hash
	}
	const marker = `,"cache_control":{"type":"ephemeral"}`
	seen := map[uint64]string{}
	for _, same := range [][]string{
		{hello, `{"role":"user","content":"Hi"}`, `{"role":"user","content":[{"type":"text","text":"Hi"` + marker + `}]}`},
		{`{"role":"assistant","content":"Hi"}`},
		{`{"role":"user","content":["H","i"]}`},
		{`{"role":"user","content":[{"type":"image"}]}`, `{"role":"user","content":[{"type":"image"` + marker + `}]}`},
		{`{"role":"tool","tool_call_id":"1","content":"r"}`, `{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"text","text":"r"` + marker + `}]}]}`},
		{`{"role":"tool","tool_call_id":"1","content":"r","status":"error"}`},
		{`{"role":"tool","tool_call_id":"r","content":"1"}`},
		{`{"type":"reasoning"}`},
		{`{"type":"reasoning","signature":"s"}`},
	} {
		if other, ok := seen[hash(same[0])]; ok {
			t.Errorf("%s hashes as %s does", same[0], other)
		}
		seen[hash(same[0])] = same[0]
		for _, message := range same {
			if hash(message) != hash(same[0]) {
				t.Errorf("%s does not hash as %s does", message, same[0])
			}
		}
	}
	tools := func(list string) *ToolSet { return r.Read(chatWith(toolsKey, list)).Request.Tools }
	first := tools(`[{"name":"a"},{"name":"b"}]`)
	if tools(`[{"name":"b"},{"name":"a"}]`).Hash == first.Hash || tools(`[{"name":"a"},{"name":"b"`+marker+`}]`).Hash != first.Hash {
		t.Error("a tool list's hash must follow its order and not its cache marker")
	}
	if tools(`[{"name":"a"},{"name":"b"}]`) != first {
		t.Error("a repeated tool list was read again")
	}
}

// conversations returns the calls of interleaved conversations, each of whose histories extends its last.
func conversations(calls, messageBytes int) (spans []*span.Span) {
	random := rand.New(rand.NewPCG(1, 2))
	histories := slices.Repeat([]string{hello}, 5)
	system := `[{"type":"text","content":"` + strings.Repeat(`Be brief.\n`, 600) + `"}]`
	tools := "[" + strings.Repeat(`{"name":"f","parameters":{"type":"object","properties":{"a":{"type":"string"}}}},`, 100) + `{"name":"g"}]`
	for i := range calls {
		history := &histories[random.IntN(len(histories))]
		if random.IntN(20) == 0 {
			*history = hello
		}
		*history += fmt.Sprintf(`,{"role":"tool","content":"%d %s"},%s`, i, strings.Repeat(`say \"a\" `, messageBytes/10), hello)
		spans = append(spans, chatWith(systemKey, system, toolsKey, tools, inputKey, "["+*history+"]", outputKey, replyOf(`"a"`)))
	}
	return spans
}

func TestParseCacheChangesNoResult(t *testing.T) {
	r := NewReader(Config{})
	for i, s := range conversations(120, 40_000) {
		if i%7 == 0 {
			s = cutTo(s, 30_000)
		}
		if !reflect.DeepEqual(r.Read(s), NewReader(Config{}).Read(s)) {
			t.Fatalf("call %d reads differently after the calls before it", i)
		}
		if held := len(r.messages.entries) * 80_000; held > parseCacheBytes+80_000 {
			t.Fatalf("the cache holds about %d bytes", held)
		}
	}
}

func TestExtendedHistorySharesMessages(t *testing.T) {
	r := NewReader(Config{})
	read := func(messages string) []*Message { return r.Read(chatWith(inputKey, "["+messages+"]")).Request.Messages }
	first := read(hello + `,"a"`)
	read(`"another conversation"`)
	if second := read(hello + `,"a","b"`); len(second) != 3 || !slices.Equal(first, second[:2]) {
		t.Error("the earlier messages were read again")
	}
}

// Histories here grow and fork by pieces that join, break the list or only look like its end.
func TestExtendingTheLastHistoryChangesNoResult(t *testing.T) {
	pieces := []string{
		"," + hello, ", " + hello + " ", `,{"role":"tool","content":"r"}`, `,{"role":"assistant","content":"a"}`,
		`,{"type":"function_call","call_id":"1","name":"f","arguments":"{}"}`, `,{"type":"reasoning"}`, ",1", "2", ",", "]",
	}
	random, used := rand.New(rand.NewPCG(3, 4)), NewReader(Config{})
	opens := []string{"", "[", "[" + hello}
	var got, want []Record
	for range 3_000 {
		open := opens[max(0, len(opens)-1-random.IntN(6)/4*random.IntN(4))]
		if random.IntN(10) == 0 {
			open = opens[random.IntN(3)]
		}
		open += pieces[random.IntN(1+random.IntN(len(pieces)))]
		opens = append(opens, open)
		s := chatWith(inputKey, open+"]")
		// White space after the list keeps it from readOpenList.
		want = append(want, *NewReader(Config{}).Read(chatWith(inputKey, open+"] ")))
		if at := slices.IndexFunc(s.Attributes, func(a span.Attribute) bool { return a.Key == inputKey }); random.IntN(2) == 0 {
			s.Attributes[at].Value = span.Value{Type: span.OpenList, Str: open}
		}
		got = append(got, *used.Read(s))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("%s]: got %v, want %v", opens[i+3], describe(&got[i]), describe(&want[i]))
		}
	}
}

// FuzzRead replaces one attribute of a real span, and checks that a Reader's past does not matter.
func FuzzRead(f *testing.F) {
	var spans []*span.Span
	for _, path := range captures(f) {
		spans = append(spans, loadSpans(f, path)...)
	}
	spans = append(spans,
		spanOf("pydantic-ai", chat.with("events", "[{}]", "model_request_parameters", "{ }")),
		spanOf("litellm", pairs{"llm.openai.messages", "[{'role': 'user', 'content': 'a'}]", "llm.openai.choices", "[{'message': {'content': 'b'}}]"}),
		spanOf("litellm", chat.with("metadata.usage_object", "{'cached_tokens': 1}", outputKey, replyOf(""))),
		named("call_llm", spanOf("", pairs{"gcp.vertex.agent.llm_request", `{"config":{"tools":[]},"contents":[]}`})))
	for i, s := range spans {
		for j, a := range s.Attributes {
			if strings.HasPrefix(a.Value.Str, "[") || strings.HasPrefix(a.Value.Str, "{") {
				f.Add(uint(i), uint(j), a.Key, a.Value.Str, false)
			}
		}
	}
	used := NewReader(Config{})
	f.Fuzz(func(t *testing.T, i, j uint, key, value string, dropped bool) {
		s := *spans[i%uint(len(spans))]
		used.Read(&s)
		s.Attributes = slices.Clone(s.Attributes)
		s.Attributes[j%uint(len(s.Attributes))] = span.Attribute{Key: key, Value: span.StringValue(value)}
		s.Events = []span.Event{event(key, "content", value)}
		if dropped {
			s.DroppedAttributes = 1
		}
		if got, want := used.Read(&s), NewReader(Config{}).Read(&s); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", describe(got), describe(want))
		}
	})
}

func BenchmarkConversations(b *testing.B) {
	spans := conversations(500, 600)
	b.ReportAllocs()
	for b.Loop() {
		r := NewReader(Config{})
		for _, s := range spans {
			r.Read(s)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(spans)), "ns/span")
}

func BenchmarkFlatKeys(b *testing.B) {
	for _, messages := range []int{1000, 10_000} {
		p := slices.Clone(llm)
		for i := range messages {
			prefix := fmt.Sprintf("llm.input_messages.%d.message.", i)
			p = append(p, prefix+"role", "user", prefix+"content", strings.Repeat("word ", i%40))
		}
		r, s := NewReader(Config{}), spanOf("", p)
		b.Run(fmt.Sprint(messages), func(b *testing.B) {
			for b.Loop() {
				r.Read(s)
			}
		})
	}
}
