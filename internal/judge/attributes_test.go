package judge

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/attrs"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// redacted returns the span with nothing but the attributes given, each as a string if asked.
func redacted(s *span.Span, attributes span.Attributes, asStrings bool) *span.Span {
	bare := *s
	bare.Attributes, bare.ScopeName, bare.StatusMessage = slices.Clone(attributes), "", ""
	for i := range bare.Attributes {
		if asStrings {
			bare.Attributes[i].Value = span.StringValue(attributes[i].Value.Text())
		}
	}
	return &bare
}

func eventful() []*span.Span {
	a := start().does(times(4, "read a 1")...).errs("429 slow down").says("Let me check.").newTrace().hears("More.")
	a.tools = []string{"read", "a b=c", "写"}
	a.does("read b !x", "read c !y", "read d !z").asks("read", "{'q': 1,}")
	a.newTrace().hears("Last.").says("One.").hears("Really.").says("Two.").newTrace().hears("End.").says("")
	a.emit(chat("gen_ai.operation.name", "invoke_agent", "gen_ai.agent.name", "123", keyInputTokens, 900))
	for _, s := range a.spans {
		set(s, "gen_ai.conversation.id", "c1")
	}
	set(a.spans[9], keyFinish, `["stop"]`)
	set(a.spans[8], "error.type", "AbortError")
	set(a.spans[0], keyID, "r1", keyFinish, `["tool_calls"]`, "gen_ai.request.max_tokens", 99, "server.address", "api.example.com", "gen_ai.usage.cache_read.input_tokens", 0)
	return a.losing(len(a.spans)-3, len(a.spans)-2).spans
}

func TestRecordedRebuildsTheDigest(t *testing.T) {
	j, spans := mustJudge(t, Config{Evidence: evidenceContent}), eventful()
	judged := foldAll(j, inline, spans)
	for _, asStrings := range []bool{false, true} {
		digester, history := j.Offline(1<<20).NewDigester(), j.NewHistory(timeline.Options{})
		for i, want := range judged {
			got := digester.Recorded(redacted(spans[i], attributesOf(want), asStrings))
			history.Fold(got)
			if !reflect.DeepEqual(attributesOf(got), attributesOf(want)) {
				t.Errorf("span %d:\n got %v\nwant %v", i, attributesOf(got), attributesOf(want))
			}
			if got.Turn != want.Turn || got.Gap != want.Gap || got.Failure != want.Failure || got.Cancelled != want.Cancelled || *got.Origin != *want.Origin || !reflect.DeepEqual(got.Findings, want.Findings) {
				t.Errorf("span %d:\n got %+v\nwant %+v", i, got, want)
			}
			if want.Call != nil && (!reflect.DeepEqual(got.Call.Prompt, want.Call.Prompt) || got.Call.Usage != want.Call.Usage) {
				t.Errorf("span %d:\n got %+v\nwant %+v", i, got.Call, want.Call)
			}
		}
	}
	if got := turnsOfCalls(judged); got != "1 1 1 1 1 1 2 2 2 2 3 4!" {
		t.Errorf("turns: %s", got)
	}
}

func TestAttributes(t *testing.T) {
	j := mustJudge(t, Config{})
	digests := foldAll(j, inline, eventful())
	for _, c := range []struct {
		span int
		want map[string]string
	}{
		{0, map[string]string{
			"repair.verdict": "ok", "repair.tool.verdict": "ok", "repair.tool.tool_name": "read", "repair.tool.reason": "", "repair.rules": j.Rules(),
			"repair.span.kind": "model_call", "repair.span.operation": "chat", "repair.span.conversation": "c1", "repair.span.request_model": "m1",
			"repair.span.server": "api.example.com", "repair.call.response_id": "r1", "repair.call.finish": "tool_calls", "repair.call.max_tokens": "99",
			"repair.usage.input_tokens": "101", "repair.usage.output_tokens": "5", "repair.usage.cache_read_tokens": "0", "repair.usage.cache_write_tokens": "",
		}},
		{5, map[string]string{
			"repair.verdict": "repaired", "repair.plan.kind": "advice", "repair.plan.reason": "loop", "repair.plan.operators": `["escalate"]`,
			"repair.plan.repeats": "3", "repair.plan.evidence": `["repeats:count"]`, "repair.span.kind": "tool_run", "repair.span.tool": "read",
		}},
		{6, map[string]string{"repair.verdict": "rejected", "repair.tool.reason": "storm"}},
		{9, map[string]string{"repair.verdict": "", "repair.rules": j.Rules(), "repair.call.signs": `["announced_step","carries_history"]`}},
	} {
		attributes := attributesOf(digests[c.span])
		for key, want := range c.want {
			if got := attributes.Get(key).Text(); got != want {
				t.Errorf("span %d: %s is %q, want %q", c.span, key, got, want)
			}
		}
	}
}

func TestJudgingTwiceChangesNothing(t *testing.T) {
	j, spans := mustJudge(t, Config{}), eventful()
	first := foldAll(j, inline, spans)
	for i, s := range spans {
		s.Attributes = append(s.Attributes, attributesOf(first[i])...)
	}
	second := foldAll(j, inline, spans)
	for i := range spans {
		if !reflect.DeepEqual(attributesOf(first[i]), attributesOf(second[i])) {
			t.Errorf("span %d changed", i)
		}
	}
	if first[0].Call.Flags&digest.HasRecorded != 0 || second[0].Call.Flags&digest.HasRecorded == 0 {
		t.Error("HasRecorded does not tell the two apart")
	}
}

func TestRecordedVerdicts(t *testing.T) {
	j := mustJudge(t, Config{})
	unread := func(pairs ...any) *span.Span { return chat(append(pairs, keyFinish, `["tool_calls"]`)...) }
	shed := unread()
	shed.Attributes = append(shed.Attributes, j.Unchecked(digest.ReasonOverload)...)
	for _, c := range []struct {
		name string
		span *span.Span
		want string
	}{
		{"facts from the dialect", unread("repair.tool.verdict", "rejected", "repair.tool.reason", "schema"), "rejected:schema"},
		{"never judged", start().does("read a 1").spans[0], "unchecked:verdict-not-recorded"},
		{"shed", shed, "unchecked:overload"},
		{"shed and redacted", redacted(shed, j.Unchecked(digest.ReasonOverload), true), "unchecked:overload"},
		{"no such verdict", unread("repair.tool.verdict", "****"), "unchecked:verdict-unreadable"},
		{"a repair of no kind", unread("repair.tool.verdict", "repaired"), "unchecked:verdict-unreadable"},
		{"no reason", unread("repair.tool.verdict", "rejected"), "rejected:content-not-recorded"},
		{"judged to be prose", unread("repair.span.kind", "model_call"), ""},
	} {
		if got := brief(j.NewDigester().Recorded(c.span).Finding(passes.Tool)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
	if d := j.NewDigester().Recorded(redacted(chat(), span.Attributes{{Key: "http.route", Value: span.StringValue("/")}}, false)); d != nil {
		t.Errorf("a span that is not GenAI gives %+v", d)
	}
}

func TestFoldLeavesRecordedVerdictsAlone(t *testing.T) {
	j := mustJudge(t, Config{})
	digester, history := j.NewDigester(), j.NewHistory(timeline.Options{})
	for _, s := range start().does(times(3, "read a !x")...).runsOnly().spans {
		d := digester.Recorded(set(s, "repair.plan.verdict", "ok"))
		if history.Fold(d); brief(d.Finding(passes.Plan)) != "ok" {
			t.Errorf("got %s", brief(d.Finding(passes.Plan)))
		}
	}
}

func TestRecordedContentNeedsEvidenceContent(t *testing.T) {
	s := chat("repair.tool.verdict", "rejected", "repair.tool.raw_head", "secret", "repair.tool.items", "2",
		"repair.tool.evidence", []string{"raw_head:text:content", "items:count", "absent:list"})
	for evidence, want := range map[string]int{evidenceCodes: 1, evidenceContent: 2} {
		if got := mustJudge(t, Config{Evidence: evidence}).NewDigester().Recorded(s).Finding(passes.Tool).Evidence; len(got) != want {
			t.Errorf("%s: %+v", evidence, got)
		}
	}
}

func TestALongHistoryIsRecordedByItsLatestLinks(t *testing.T) {
	j := mustJudge(t, Config{})
	for messages, wantFirst := range map[int]int32{1: 0, 256: 0, 257: 128, 384: 128, 385: 256} {
		var history []object
		for i := range messages {
			history = append(history, text("user", fmt.Sprint(i)))
		}
		s := chat(keyInput, history)
		d := j.NewDigester().Digest(s)
		got, want := j.NewDigester().Recorded(redacted(s, attributesOf(d), true)).Call.Prompt.Last, d.Call.Prompt.Last
		for got.Previous != nil && got.Block == want.Block && got.Index == want.Index {
			got, want = got.Previous, want.Previous
		}
		if got.Block != want.Block || got.Index != wantFirst {
			t.Errorf("%d messages: the chain ends at %+v, want index %d", messages, got, wantFirst)
		}
	}
}

func TestADamagedPromptIsNotRead(t *testing.T) {
	j, s := mustJudge(t, Config{}), start().does("read a 1").says("One.").spans[2]
	attributes := attributesOf(j.NewDigester().Digest(s))
	chain := attributes.Get("repair.prompt.messages").Str
	for _, damage := range [][]any{
		{"repair.prompt.messages", chain[:len(chain)-4]}, {"repair.prompt.messages", "2" + chain[1:]}, {"repair.prompt.messages", "3:"},
		{"repair.prompt.messages", "****"}, {"repair.prompt.messages", nil}, {"repair.prompt.system", "ff:-1"}, {"repair.prompt.tools", "ff:1 read=****"},
	} {
		if prompt := j.NewDigester().Recorded(set(redacted(s, attributes, true), damage...)).Call.Prompt; prompt != nil {
			t.Errorf("%v gives %+v", damage, prompt)
		}
	}
}

// FuzzRecorded reads lines of key=value. Whatever they hold, writing the digest and reading it again changes nothing more.
func FuzzRecorded(f *testing.F) {
	j := mustJudge(f, Config{Evidence: evidenceContent})
	for _, d := range foldAll(j, inline, eventful()) {
		var lines strings.Builder
		for _, a := range attributesOf(d) {
			fmt.Fprintf(&lines, "%s=%s\n", a.Key, a.Value.Text())
		}
		f.Add(lines.String())
	}
	f.Fuzz(func(t *testing.T, lines string) {
		var attributes span.Attributes
		for line := range strings.SplitSeq(lines, "\n") {
			if key, value, _ := strings.Cut(line, "="); strings.HasPrefix(key, attrs.Prefix) {
				attributes = append(attributes, span.Attribute{Key: key, Value: span.StringValue(value)})
			}
		}
		digester := j.Offline(1 << 20).NewDigester()
		first := digester.Recorded(redacted(chat(), attributes, false))
		if first == nil {
			return
		}
		j.NewHistory(inline).Fold(first)
		if second := digester.Recorded(redacted(chat(), attributesOf(first), false)); !reflect.DeepEqual(attributesOf(first), attributesOf(second)) {
			t.Errorf("first %v\nsecond %v", attributesOf(first), attributesOf(second))
		}
	})
}
