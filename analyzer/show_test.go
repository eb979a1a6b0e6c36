package analyzer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/synth"
)

type shownQuote struct {
	Text  string
	Marks [][2]int
}

// String writes the marked parts between « and ».
func (q shownQuote) String() string {
	text := q.Text
	for _, mark := range slices.Backward(q.Marks) {
		text = text[:mark[0]] + "«" + text[mark[0]:mark[1]] + "»" + text[mark[1]:]
	}
	return text
}

type shownStep struct {
	Step, Depth int
	Name        string
	Selected    bool
	Sent, Reply []struct {
		Type, Arguments string
		shownQuote
	}
	Change *struct{ Before, After shownQuote } `json:"prefix_change"`
	Faults []struct {
		Sentence string
		Payloads []struct{ Written, Repaired shownQuote }
	}
}

type shownTranscript struct {
	ID        string
	NoContent string `json:"no_content"`
	Steps     []shownStep
}

// texts lists all parts in order, as "type: text".
func (t shownTranscript) texts() (texts []string) {
	for _, s := range t.Steps {
		for _, part := range slices.Concat(s.Sent, s.Reply) {
			texts = append(texts, part.Type+part.Arguments+": "+part.String())
		}
	}
	return texts
}

type shownResult struct {
	Matches       int
	Conversations []shownTranscript
	Against       shownTranscript
	Differences   []struct{ Kind, Tool string }
}

func shown(t *testing.T, options ShowOptions, paths ...string) (result shownResult) {
	t.Helper()
	if err := json.Unmarshal([]byte(written(t, JSON)(Show(t.Context(), paths, options))), &result); err != nil {
		t.Fatal(err)
	}
	return result
}

func savedSpans(t *testing.T, conversations ...*synth.Conversation) string {
	t.Helper()
	var lines strings.Builder
	for _, c := range conversations {
		for _, s := range c.Spans {
			if err := synth.Write(&lines, synth.Batch(s), false); err != nil {
				t.Fatal(err)
			}
		}
	}
	return saved(t, "traces.jsonl", lines.String())
}

const bookingTools = `[{"name":"book_room","parameters":{"type":"object","required":["city"],"properties":{"city":{"type":"string"},"nights":{"type":"integer"},` +
	`"beds":{"type":"array","items":{"enum":["single","double"]}}}}}]`

func booking(id string) *synth.Conversation {
	c := &synth.Conversation{Service: "hotel", ID: id, Tools: bookingTools, System: "You book rooms."}
	c.User("A room in Faro.")
	return c
}

func TestShowGivesEachMessageOnce(t *testing.T) {
	whole := []string{
		"system: You book rooms.", "tools: book_room", "user: A room in Faro.", `tool_call: {"city":"Faro"}`, `tool_call: {"city":"Faro"}`, "tool_result: Booked.",
		"assistant: Anything else?", "user: Yes.", "assistant: Anything else?", "user: Yes.", "assistant: Bye.",
	}
	for name, c := range map[string]struct {
		change func(c *synth.Conversation, run synth.Span)
		want   []string
	}{
		"as recorded":      {func(*synth.Conversation, synth.Span) {}, whole},
		"no result on run": {func(_ *synth.Conversation, run synth.Span) { run.Attributes().Remove("gen_ai.tool.call.result") }, whole},
		"no id on run":     {func(_ *synth.Conversation, run synth.Span) { run.Attributes().Remove("gen_ai.tool.call.id") }, whole},
		"no tool span": {func(c *synth.Conversation, run synth.Span) {
			c.Spans = slices.DeleteFunc(c.Spans, func(s synth.Span) bool { return s.SpanID() == run.SpanID() })
		}, slices.Delete(slices.Clone(whole), 3, 4)},
		"first call lost": {func(c *synth.Conversation, _ synth.Span) { c.Spans = c.Spans[1:] }, slices.Concat(whole[4:6], whole[:4], whole[6:])},
		"shuffled and sent twice": {func(c *synth.Conversation, _ synth.Span) {
			c.Spans = slices.Repeat(c.Spans, 2)
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(c.Spans), func(i, j int) { c.Spans[i], c.Spans[j] = c.Spans[j], c.Spans[i] })
		}, whole},
	} {
		talk := booking("c1")
		_, run := talk.Use("book_room", `{"city":"Faro"}`, "Booked.")
		talk.Reply("Anything else?")
		talk.User("Yes.")
		talk.Reply("Anything else?")
		talk.User("Yes.")
		talk.Reply("Bye.")
		c.change(talk, run)
		if got := shown(t, ShowOptions{}, savedSpans(t, talk)).Conversations[0].texts(); !slices.Equal(got, c.want) {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, c.want)
		}
	}
}

// playCall plays a call. Each message is a role and then its parts: a text, ">id tool arguments" for a call, or "<id result".
func playCall(c *synth.Conversation, messages ...[]string) synth.Span {
	var encoded []string
	for _, message := range messages {
		var parts []map[string]string
		for _, text := range message[1:] {
			switch words := strings.SplitN(text[1:], " ", 3); text[0] {
			case '>':
				parts = append(parts, map[string]string{"type": "tool_call", "id": words[0], "name": words[1], "arguments": words[2]})
			case '<':
				parts = append(parts, map[string]string{"type": "tool_call_response", "id": words[0], "response": strings.Join(words[1:], " ")})
			default:
				parts = append(parts, map[string]string{"type": "text", "content": text})
			}
		}
		line, _ := json.Marshal(map[string]any{"role": message[0], "parts": parts})
		encoded = append(encoded, string(line))
	}
	last := len(encoded) - 1
	return c.Step("chat", "gen_ai.input.messages", "["+strings.Join(encoded[:last], ",")+"]", "gen_ai.output.messages", "["+encoded[last]+"]")
}

func TestShowMatchesResultsToTheirCalls(t *testing.T) {
	const a, b = `{"n":"a"}`, `{"n":"b"}`
	type run struct{ id, arguments, result string }
	for name, c := range map[string]struct {
		ids     [2]string
		runs    []run
		results []string
		want    string
	}{
		"no spans, results out of order": {[2]string{"1", "2"}, nil, []string{"<2 B", "<1 A"}, "tool_result" + b + ": B|tool_result" + a + ": A"},
		"one id for both":                {[2]string{"1", "1"}, []run{{"1", b, ""}, {"1", a, ""}}, []string{"<1 A", "<1 B"}, "tool_call: " + b + "|tool_result: B|tool_call: " + a + "|tool_result: A"},
		"runs that cannot be told apart": {[2]string{"1", "1"}, []run{{"1", "", ""}, {"1", "", ""}}, []string{"<1 A", "<1 B"}, "tool_result" + a + ": A|tool_result" + b + ": B"},
		"wrapped and unwrapped": {
			[2]string{"1", "2"}, []run{{"1", "", "Sunny."}, {"2", "", `{"content":"7"}`}}, []string{`<1 {"result":"Sunny."}`, "<2 7"}, `tool_result: Sunny.|tool_result: {"content":"7"}`,
		},
		"cut and replaced": {
			[2]string{"1", "2"}, []run{{"1", "", "one two three"}, {"2", "", "paid 500"}}, []string{"<1 one two", "<2 500"},
			"tool_result: one two three|tool_result: paid 500|tool_result" + a + ": one two|tool_result" + b + ": 500",
		},
	} {
		talk, user, calls := booking("c1"), []string{"user", "Go."}, []string{"assistant", ">" + c.ids[0] + " get " + a, ">" + c.ids[1] + " get " + b}
		playCall(talk, user, calls)
		for _, r := range c.runs {
			talk.Step("execute_tool", "gen_ai.tool.name", "get", "gen_ai.tool.call.id", r.id, "gen_ai.tool.call.arguments", r.arguments, "gen_ai.tool.call.result", r.result)
		}
		playCall(talk, user, calls, append([]string{"tool"}, c.results...), []string{"assistant", "Done."})
		texts := shown(t, ShowOptions{}, savedSpans(t, talk)).Conversations[0].texts()
		if got := strings.Join(texts[3:len(texts)-1], "|"); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestShowTellsNewMessagesInAnyHistory(t *testing.T) {
	user, model := func(text string) []string { return []string{"user", text} }, func(text string) []string { return []string{"assistant", text} }
	task := strings.Repeat("Think first. ", 20)
	for name, c := range map[string]struct {
		calls  [][][]string
		failed int
		want   string
	}{
		"prefill": {[][][]string{{user("A"), model("{"), model("1}")}, {user("A"), model("{1}"), user("B"), model("{"), model("2}")}}, -1,
			"user: A|prefill: {|assistant: 1}|user: B|prefill: {|assistant: 2}"},
		"sliding window": {[][][]string{{user("A"), model("On?")}, {model("On?"), user("Yes"), model("On?")}, {model("On?"), user("No"), model("On?")}, {model("On?"), user("Yes"), model("End")}}, -1,
			"user: A|assistant: On?|user: Yes|assistant: On?|user: No|assistant: On?|user: Yes|assistant: End"},
		"retry with less history": {[][][]string{{user("A"), model("1")}, {user("A"), model("1"), user("B"), {"assistant"}}, {model("1"), user("B"), user("C"), model("2")}}, 1,
			"user: A|assistant: 1|user: B|error: 500|user: C|assistant: 2"},
		"one growing prompt": {[][][]string{{user(task), model("1")}, {user(task + "Observed."), model("2")}}, -1, "user: " + task + "|assistant: 1|user: Observed.|assistant: 2"},
	} {
		talk := booking("c1")
		for i, call := range c.calls {
			if s := playCall(talk, call...); i == c.failed {
				s.Fail("500")
			}
		}
		if got := strings.Join(shown(t, ShowOptions{}, savedSpans(t, talk)).Conversations[0].texts(), "|"); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestShowTakesContentFromADuplicateRecord(t *testing.T) {
	talk := booking("c1")
	bare, full := talk.Step("chat", "gen_ai.response.id", "r1"), playCall(talk, []string{"user", "Hello."}, []string{"assistant", "Hi."})
	full.Attributes().PutStr("gen_ai.response.id", "r1")
	full.SetParentSpanID(bare.SpanID())
	bare.SetEndTimestamp(full.EndTimestamp())
	if got := shown(t, ShowOptions{}, savedSpans(t, talk)).Conversations[0]; len(got.Steps) != 1 || fmt.Sprint(got.texts()) != "[user: Hello. assistant: Hi.]" {
		t.Errorf("got %+v", got)
	}
}

func TestShowMarksEachFaultyCallOfAReply(t *testing.T) {
	talk := booking("c1")
	call := playCall(talk, []string{"user", "Go."}, []string{"assistant", `>1 book_room {"city":"Faro"}`, `>2 book_room {"city":"Vigo",}`, `>3 rent_car {"city":"Faro"}`})
	call.Attributes().PutStr("gen_ai.tool.definitions", bookingTools)
	got := fmt.Sprint(shown(t, ShowOptions{}, savedSpans(t, talk)).Conversations[0].Steps[0].Faults[0].Payloads)
	if want := `[{«rent_car» {"city":"Faro"} } {book_room {"city":"Vigo"«,»} book_room {"city":"Vigo"}}]`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestShowMarksTheOffendingPart(t *testing.T) {
	for _, c := range []struct{ tool, arguments, written, repaired string }{
		{"book_room", `{'city': "Faro",}`, `book_room {«'»city«'»: "Faro"«,»}`, `book_room {«"»city«"»:"Faro"}`},
		{"bookRoom", `{"city":"Faro"}`, `«bookRoom» {"city":"Faro"}`, `«book_room» {"city":"Faro"}`},
		{"book_room", `{"city":"Tromsø`, `book_room {"city":"«Tromsø»`, ""},
		{"book_room", `{"city":"Faro","nights":NaN}`, `book_room {"city":"Faro","nights":«NaN»}`, ""},
		{"book_room", `{"city":"Faro","nights":"a few"}`, `book_room {"city":"Faro","nights":«"a few"»}`, ""},
		{"book_room", `{"city":"Faro","beds":["single","bunk"]}`, `book_room {"city":"Faro","beds":["single",«"bunk"»]}`, ""},
		{"rent_car", `{}`, `«rent_car» {}`, ""},
	} {
		talk := booking("c1")
		talk.Use(c.tool, c.arguments, "Done.")
		talk.EndTurn()
		fault := shown(t, ShowOptions{}, savedSpans(t, talk)).Conversations[0].Steps[0].Faults[0]
		if got := fault.Payloads[0]; got.Written.String() != c.written || got.Repaired.String() != c.repaired || fault.Sentence == "" {
			t.Errorf("%s: got %s and %s, because %q", c.arguments, got.Written, got.Repaired, fault.Sentence)
		}
	}
}

func TestShowGivesBothSidesOfAChangedPrompt(t *testing.T) {
	talk := booking("c1")
	talk.System = strings.Repeat("Be brief. ", 9) + "It is 09:58 in Évora."
	talk.Reply("When?")
	talk.System = strings.Repeat("Be brief. ", 9) + "It is 09:59 in Évora."
	talk.User("Now.")
	talk.Reply("Done.")
	second := shown(t, ShowOptions{}, savedSpans(t, talk)).Conversations[0].Steps[1]
	const before = "…Be brief. Be brief. Be brief. It is 09:5«8» in Évora."
	if c := second.Change; c == nil || c.Before.String() != before || c.After.String() != strings.Replace(before, "8", "9", 1) || len(second.Sent) != 1 {
		t.Errorf("got %+v after %+v", c, second.Sent)
	}
}

func TestShowNestsParallelSubAgents(t *testing.T) {
	talk := booking("c1")
	var runs []synth.Span
	for _, name := range []string{"ask_a", "ask_b"} {
		runs = append(runs, talk.Step("execute_tool", "gen_ai.tool.name", name, "gen_ai.tool.call.result", "from "+name))
	}
	for i := range 4 {
		talk.Step("chat", "gen_ai.request.model", fmt.Sprint("m", i)).SetParentSpanID(runs[i%2].SpanID())
	}
	talk.Reply("Done.")
	path := savedSpans(t, talk)
	var got []string
	for _, s := range shown(t, ShowOptions{}, path).Conversations[0].Steps {
		got = append(got, strings.Repeat(">", s.Depth)+s.Name)
	}
	if want := []string{"ask_a", ">m0", ">m2", "ask_b", ">m1", ">m3", synth.Model}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	text := written(t, Table)(Show(t.Context(), []string{path}, ShowOptions{}))
	if at := strings.Index(text, "from ask_a"); at < strings.Index(text, "call m2") || at > strings.Index(text, "tool ask_b") {
		t.Errorf("a sub-agent's result does not follow its steps:\n%s", text)
	}
}

func TestShowNeverPrintsASignature(t *testing.T) {
	const signature = "EqQBCkYIBxgCKkBs3cr3tS1gnatur3Valu3"
	talk := booking("c1")
	talk.User("I saw " + signature[3:30] + " in a log.")
	call, run := talk.Use("book_room", `{"city":"`+signature, "signature: "+signature)
	run.Fail("bad " + signature)
	call.Fail("bad " + signature)
	talk.Step("chat", "gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"reasoning","content":"Think.","signature":"`+signature+`"}]}]`)
	talk.EndTurn()
	path := savedSpans(t, talk)
	for _, options := range []ShowOptions{{Full: true}, {Span: call.SpanID().String()}, {Conversation: "c1", Against: "c1"}} {
		for _, format := range []Format{Table, Markdown, HTML, CSV, JSON} {
			if text := written(t, format)(Show(t.Context(), []string{path}, options)); strings.Contains(text, signature[8:24]) || !strings.Contains(text, "in a log") {
				t.Errorf("%s with %+v:\n%s", format, options, text)
			}
		}
	}
}

func TestShowSelects(t *testing.T) {
	var talks []*synth.Conversation
	var faulty []synth.Span
	for _, id := range []string{"run-1", "run-10", "other"} {
		talk := booking(id)
		for i := range 8 {
			if call, _ := talk.Use("book_room", fmt.Sprintf(`{"city":"Faro","nights":%d%s`, i, map[bool]string{true: ",}", false: "}"}[i == 0 || i == 6]), fmt.Sprint(i)); i == 6 {
				faulty = append(faulty, call)
			}
		}
		talk.Reply("Done.")
		talk.User("Thanks.")
		talk.Reply("Bye.")
		talks = append(talks, talk)
	}
	path, root := savedSpans(t, talks...), talks[2].Spans[len(talks[2].Spans)-1]
	trace := root.TraceID().String()
	for _, c := range []struct {
		options ShowOptions
		want    string
	}{
		{ShowOptions{Conversation: "run-1"}, "run-1 has 18 steps, []"},
		{ShowOptions{Conversation: "ot"}, "other has 18 steps, []"},
		{ShowOptions{Conversation: strings.ToUpper(trace[:9])}, "other has 18 steps, []"},
		{ShowOptions{Conversation: faulty[1].SpanID().String()}, "run-10 has 18 steps, [13]"},
		{ShowOptions{Trace: "0x" + trace}, "other has 1 steps, []"},
		{ShowOptions{Span: root.SpanID().String()}, "other has 1 steps, []"},
		{ShowOptions{Span: faulty[0].SpanID().String()[:8]}, "run-1 has 8 steps, [13]"},
		{ShowOptions{Layer: "Tool", Reason: "fix-punctuation", Conversation: "other"}, "other has 10 steps, [1 13]"},
		{ShowOptions{Reason: "bad-tool-call", Limit: 4}, "other has 10 steps, [1 13]; run-1 has 3 steps, [1]; run-10 has 3 steps, [1]"},
		{ShowOptions{Conversation: "run"}, "begins several ids, so give more of it: conversation run-1 and conversation run-10"},
		{ShowOptions{Span: "zz"}, `no span of a GenAI conversation has an id that begins with "zz"`},
		{ShowOptions{Conversation: "run-1", Trace: trace}, "no conversation has all of these ids"},
		{ShowOptions{Layer: "plan"}, "there are tool bad-tool-call and tool fix_punctuation"},
		{ShowOptions{}, "the conversations are other, run-1 and run-10"},
	} {
		if _, err := Show(t.Context(), []string{path}, c.options); err != nil {
			wantText(t, err.Error(), c.want)
			continue
		}
		var got []string
		for _, transcript := range shown(t, c.options, path).Conversations {
			selected := []int{}
			for _, s := range transcript.Steps {
				if s.Selected {
					selected = append(selected, s.Step)
				}
			}
			got = append(got, fmt.Sprint(transcript.ID, " has ", len(transcript.Steps), " steps, ", selected))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%+v: got %q, want %s", c.options, got, c.want)
		}
	}
}

func TestShowWithoutContentSaysWhy(t *testing.T) {
	talk := booking("c1")
	talk.Use("book_room", `{"city":"Fa`, "Done.")
	talk.Reply("Sorry.")
	export := filepath.Join(t.TempDir(), "export")
	if err := Export(t.Context(), export, []string{savedSpans(t, talk)}, ExportOptions{}); err != nil {
		t.Fatal(err)
	}
	if got := shown(t, ShowOptions{}, export).Conversations[0]; len(got.Steps) != 3 || len(got.Steps[0].Faults) != 1 || got.texts() != nil || !strings.Contains(got.NoContent, "An export") {
		t.Errorf("an export gives %+v", got)
	}
	for _, s := range talk.Spans {
		for _, key := range []string{"input.messages", "output.messages", "system_instructions", "tool.call.arguments", "tool.call.result"} {
			s.Attributes().Remove("gen_ai." + key)
		}
	}
	wantText(t, written(t, Table)(Show(t.Context(), []string{savedSpans(t, talk)}, ShowOptions{})), "hold no messages (content-not-recorded)", "2. tool book_room", "1,200 in")
}

func TestShowAgainstMarksTheValuesThatDiffer(t *testing.T) {
	run := func(arguments string) *synth.Conversation {
		talk := booking("c1")
		talk.Seed = arguments
		talk.Use("book_room", arguments, "Booked.")
		talk.Reply("Done.")
		return talk
	}
	failed, passed := savedSpans(t, run(`{"beds":["single","single"],"city":"Faro","nights":2}`)), savedSpans(t, run(`{"city":"Faro","nights":3,"beds":["single","double"]}`))
	got := shown(t, ShowOptions{Against: "c1", Baseline: passed}, failed)
	if fmt.Sprint(got.Differences) != "[{different book_room}]" {
		t.Errorf("the differences are %v", got.Differences)
	}
	wantText(t, strings.Join(append(got.Conversations[0].texts(), got.Against.texts()...), "\n"),
		`{"beds":["single","single"],"city":"Faro","nights":«2»}`, `{"city":"Faro","nights":«3»,"beds":["single",«"double"»]}`)
	export := filepath.Join(t.TempDir(), "export")
	if err := Export(t.Context(), export, []string{passed}, ExportOptions{}); err != nil {
		t.Fatal(err)
	}
	wantText(t, written(t, Table)(Show(t.Context(), []string{failed}, ShowOptions{Against: "c1", Baseline: export})), "different  book_room  beds[], nights", "An export holds no messages")
}
