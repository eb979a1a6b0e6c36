package judge

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
)

const moodSchema = `{"type":"object","properties":{"mood":{"enum":["glad","sad","mad"]}},"required":["mood"]}`

func saying(words string, pairs ...any) *span.Span {
	return chat(append(pairs, keyOutput, []object{text("assistant", words)})...)
}

func calling(name, arguments string, pairs ...any) *span.Span {
	return chat(append(pairs, keyOutput, []object{assistant(callPart("1", name, arguments))})...)
}

func TestToolAndOutputLayers(t *testing.T) {
	const leaked = `<tool_call>{"name":"read","arguments":{}}</tool_call>`
	tools, json, cancelled := toolList("read"), "gen_ai.output.type", "error.type"
	const provider, onlyQ = "gen_ai.provider.name", `[{"name":"read","parameters":{"properties":{"q":{}},"additionalProperties":false}}]`
	closed := []any{provider, "anthropic", keyFinish, `["max_tokens"]`}
	dropped := chat(keyFinish, `["stop"]`)
	dropped.DroppedAttributes = 3
	for _, c := range []struct {
		name         string
		span         *span.Span
		tool, output string
	}{
		{"prose", saying("Sunny.", keyTools, tools), "", ""},
		{"a call", calling("read", "{}", keyTools, tools), "ok", ""},
		{"a call in text", saying(leaked, keyTools, tools), "repaired", ""},
		{"an old fault in the history", calling("read", "{}", keyInput, []object{assistant(callPart("0", "read", `{"q": "Os`))}), "ok", ""},
		{"no content, and a call", chat(keyFinish, `["tool_calls"]`), "unchecked:content-not-recorded", ""},
		{"no content, and tools", chat(keyFinish, `["stop"]`, keyTools, tools), "unchecked:content-not-recorded", ""},
		{"no content, and tools in the history", chat(keyFinish, `["stop"]`, keyInput, []object{resultOf("1", "x")}), "unchecked:content-not-recorded", ""},
		{"no content, no finish", chat(), "unchecked:content-not-recorded", ""},
		{"no content, no sign of tools", chat(keyFinish, `["stop"]`), "", ""},
		{"no content, no tools", chat(keyTools, []object{}), "", ""},
		{"dropped attributes", dropped, "unchecked:attributes-dropped", ""},
		{"a call that the span lacks", saying("One moment.", keyFinish, `["tool_calls"]`, json, "json"), "unchecked:instrumentation-fault", ""},
		{"an error", failing(chat(keyTools, tools, json, "json"), "503"), "", ""},
		{"an error in mid-stream", failing(calling("read", `{"q": "Os`), "connection reset"), "unchecked:errored", ""},
		{"an error raised by the reply", failing(saying("Glad.", json, "json", keyFinish, `["stop"]`), "cannot parse"), "", "rejected:no-json"},
		{"a cut call", calling("read", `{"q": "Os`), "rejected:truncated", ""},
		{"a cut call that Anthropic closed", calling("read", `{"q":"Oslo"}`, closed...), "rejected:truncated", ""},
		{"closed after its last property", calling("read", `{"q":"Oslo"}`, append(closed, keyTools, onlyQ)...), "ok", ""},
		{"a whole call from Anthropic", calling("read", `{"q":"Oslo"}`, provider, "anthropic"), "ok", ""},
		{"a whole call at another provider's limit", calling("read", `{"q":"Oslo"}`, keyFinish, `["length"]`), "ok", ""},
		{"an error as the finish reason", failing(calling("read", `{"q": "Os`, keyFinish, "error"), "overloaded"), "unchecked:errored", ""},
		{"a cancelled call", calling("read", `{"q": "Os`, cancelled, "CancelledError"), "unchecked:cancelled", ""},
		{"cancelled after a whole call", calling("read", `{}`, cancelled, "CancelledError"), "ok", ""},
		{"too large", calling("read", `"`+strings.Repeat("a", extract.LimitPayload)+`"`), "unchecked:too-large", ""},
		{"JSON", saying("{}", json, "json"), "", "ok"},
		{"JSON that nobody asked for", saying(`{"a":`), "", ""},
		{"talk for JSON", saying("Glad.", json, "json"), "", "rejected:no-json"},
		{"cancelled JSON", saying(`{"a": "b`, json, "json", cancelled, "AbortError"), "", "unchecked:cancelled"},
		{"unrecorded JSON", chat(json, "json", keyFinish, `["stop"]`), "", "unchecked:content-not-recorded"},
		{"a call on the way to JSON", calling("read", "{}", json, "json"), "ok", ""},
		{"a call in text on the way to JSON", saying(leaked, keyTools, tools, json, "json"), "repaired", ""},
		{"an agent's span", calling("read", "{", "gen_ai.operation.name", "invoke_agent", json, "json"), "", ""},
	} {
		d := mustJudge(t, Config{}).NewDigester().Digest(c.span)
		tool, _, _ := strings.Cut(brief(d.Finding(passes.Tool)), "repaired:")
		if tool == "" && d.Finding(passes.Tool) != nil {
			tool = "repaired"
		}
		if output := brief(d.Finding(passes.Output)); tool != c.tool || output != c.output {
			t.Errorf("%s: tool %q and output %q, want %q and %q", c.name, tool, output, c.tool, c.output)
		}
	}
}

// cutSeen is a layer that reports whether the reply was taken to be cut.
type cutSeen struct{ cut *bool }

func (c cutSeen) Check(s *pass.Span) digest.Finding {
	*c.cut = s.Reply.Cut
	return digest.Finding{}
}

func TestFlagsOfACut(t *testing.T) {
	const limit = "gen_ai.request.max_tokens"
	for want, spans := range map[bool][]*span.Span{
		true:  {saying("a", keyFinish, `["length"]`), saying("a", keyFinish, `["stop"]`, limit, 50, keyOutputTokens, 50)},
		false: {saying("a"), saying("a", limit, 50, keyOutputTokens, 49), saying("a", limit, 0, keyOutputTokens, 0)},
	} {
		for i, s := range spans {
			j, cut := mustJudge(t, Config{}), !want
			j.layers = []*layer{newLayer(infoOf(passes.Tool), cutSeen{&cut})}
			if j.NewDigester().Digest(s); cut != want {
				t.Errorf("span %d: want cut %v", i, want)
			}
		}
	}
}

func TestSuppliedSchemas(t *testing.T) {
	const happy = `{"mood":"happy"}`
	matching := func(m pass.MatchConfig) Config { return supplying(pass.SchemaConfig{Match: m, Output: moodSchema}) }
	some, all := supplying(pass.SchemaConfig{Tools: object{"rate": moodSchema}}), supplying(pass.SchemaConfig{Tools: object{"rate": moodSchema}, AllTools: true})
	bare := []object{{"type": "function", "name": "rate"}}
	for _, c := range []struct {
		name   string
		config Config
		span   *span.Span
		want   string
	}{
		{"every span", matching(pass.MatchConfig{}), saying(happy), "rejected"},
		{"service and name", matching(pass.MatchConfig{Service: "shop", SpanName: "chat"}), saying(happy), "rejected"},
		{"another service", matching(pass.MatchConfig{Service: "bank"}), saying(happy), ""},
		{"another name", matching(pass.MatchConfig{Service: "shop", SpanName: "plan"}), saying(happy), ""},
		{"agent", matching(pass.MatchConfig{Agent: "critic"}), saying(happy, "gen_ai.agent.name", "critic"), "rejected"},
		{"no agent", matching(pass.MatchConfig{Agent: "critic"}), saying(happy), ""},
		{"attributes", matching(pass.MatchConfig{Attributes: object{"tier": 2, "service.name": "shop"}}), saying(happy, "tier", 2), "rejected"},
		{"another value", matching(pass.MatchConfig{Attributes: object{"tier": 2}}), saying(happy, "tier", 3), ""},
		{"the first entry wins", supplying(pass.SchemaConfig{Tools: object{"a": "{}"}}, pass.SchemaConfig{Output: "{}"}, pass.SchemaConfig{Output: moodSchema}), saying(happy), "ok"},
		{"the span's schema wins", matching(pass.MatchConfig{}), saying(happy, "gen_ai.output.schema", `{"type":"object"}`), "ok"},
		{"a tool", some, calling("rate", happy), "rejected"},
		{"a tool listed without a schema", some, calling("rate", happy, keyTools, bare), "rejected"},
		{"a tool listed with one", some, calling("rate", happy, keyTools, toolList("rate")), "ok"},
		{"a tool that is not on offer", some, calling("rate", `{"mood":"sad"}`, keyTools, toolList("read")), "rejected"},
		{"another tool", some, calling("read", happy), "ok"},
		{"another tool than all", all, calling("read", happy), "rejected"},
	} {
		if got := mustJudge(t, c.config).NewDigester().Digest(c.span).Verdict(); string(got) != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestACallInheritsFromItsContainer(t *testing.T) {
	digester := mustJudge(t, supplying(pass.SchemaConfig{Match: pass.MatchConfig{Agent: "critic"}, Output: moodSchema})).NewDigester()
	for want, containers := range map[string][][]any{
		"rejected:schema": {{"ai.schema", moodSchema}, {"gen_ai.agent.name", "critic"}},
		"ok":              {{"gen_ai.output.type", "json"}},
		"":                {{"gen_ai.agent.name", "clerk"}},
	} {
		for _, pairs := range containers {
			left, inherits := digester.Digest(chat(append(pairs, "gen_ai.operation.name", "invoke_agent")...)).ParentDefaults()
			if got := brief(digester.DigestUnder(saying(`{"mood":"happy"}`), left).Finding(passes.Output)); got != want || inherits != (want != "") {
				t.Errorf("%v: got %q, want %q", pairs, got, want)
			}
		}
	}
}

func TestEnumEvidence(t *testing.T) {
	s := saying(`{"mood":"happy"}`, "gen_ai.output.schema", moodSchema, "gen_ai.system_instructions", "Say if they are GLAD.",
		keyInput, []object{text("assistant", "mad"), text("user", "I made a saddle; not sad.")})
	attributes := attributesOf(mustJudge(t, Config{}).NewDigester().Digest(s))
	if accepted, named := attributes.Get("repair.output."+pass.FactEnumValues).Num, attributes.Get("repair.output."+pass.FactEnumInPrompt).Num; accepted != 3 || named != 2 {
		t.Errorf("%d of %d are mentioned", named, accepted)
	}
	if _, counted := mustJudge(t, Config{}).NewDigester().Digest(set(s, keyInput, nil)).Finding(passes.Output).Fact(pass.FactEnumInPrompt); counted {
		t.Error("mentions were counted in a prompt that was not recorded")
	}
}

func TestEvidenceHoldsContentOnlyIfAsked(t *testing.T) {
	for evidence, want := range map[string]bool{"": false, evidenceCodes: false, evidenceContent: true} {
		for _, s := range []*span.Span{saying(`{"mood":"secret"}`, "gen_ai.output.schema", moodSchema), calling("read", `{'q': 'secret'}`)} {
			attributes := attributesOf(mustJudge(t, Config{Evidence: evidence}).NewDigester().Digest(s))
			if strings.Contains(fmt.Sprint(attributes), "secret") != want {
				t.Errorf("evidence %q: %v", evidence, attributes)
			}
		}
	}
}

func TestLinksAreSharedOfflineWhateverTheOrder(t *testing.T) {
	j, spans := mustJudge(t, Config{}).Offline(1<<20), healthy().callsOnly().spans
	digests := make([]*digest.Digest, len(spans))
	var workers sync.WaitGroup
	for worker := range 3 {
		workers.Go(func() {
			digester := j.NewDigester()
			for i := len(spans) - 1 - worker; i >= 0; i -= 3 {
				digests[i] = digester.Digest(spans[i])
			}
		})
	}
	workers.Wait()
	links := map[*digest.Link]bool{}
	for _, d := range digests {
		for link := d.Call.Prompt.Last; link != nil; link = link.Previous {
			links[link] = true
		}
	}
	if messages := int(digests[len(digests)-1].Call.Prompt.Last.Index) + 1; len(links) != messages {
		t.Errorf("%d links for %d messages", len(links), messages)
	}
}

func TestADigesterGivesEachChainItsOwnLinks(t *testing.T) {
	j := mustJudge(t, Config{})
	spans := slices.Concat(start().does("read a 1", "read b 2").says("One.").spans, start().does("read a 1", "read c 3").says("Two.").spans)
	want := digestAll(j, spans)
	for i, got := range digestAll(j.Offline(1<<20), spans) {
		if got.Call != nil && !reflect.DeepEqual(got.Call.Prompt, want[i].Call.Prompt) {
			t.Errorf("span %d has another chain offline", i)
		}
	}
}

func TestADigestIsSmallAndPinsNoContent(t *testing.T) {
	j := mustJudge(t, Config{}).Offline(1 << 20)
	var digests []*digest.Digest
	before := heapInUse()
	for n := range 100 {
		a := newAgent().hears(fmt.Sprint("Order ", n)).does("read a 1", "write b 2").says("One.").hears("More.").does("erase c !3").says("Two.")
		digester := j.NewDigester()
		for _, s := range a.spans {
			// As in an archive's buffer, every value is part of one large string.
			set(s, keyID, "r1", "gen_ai.conversation.id", "c1", "gen_ai.agent.name", "clerk")
			for i, attribute := range s.Attributes {
				if value := attribute.Value.Str; value != "" {
					s.Attributes[i].Value.Str = (value + strings.Repeat(" ", 4096))[:len(value)]
				}
			}
			digests = append(digests, digester.Digest(s))
		}
	}
	// Each conversation here has a digester, and so names and tool lists, of its own.
	if each := (heapInUse() - before) / len(digests); each > 1000 {
		t.Errorf("%d bytes a digest", each)
	}
	runtime.KeepAlive([]any{j, digests})
}

func TestLongNamesAreClippedButStayApart(t *testing.T) {
	digester := mustJudge(t, Config{}).NewDigester()
	var ids []string
	for _, end := range []string{"a", "b"} {
		ids = append(ids, digester.Digest(chat("gen_ai.conversation.id", strings.Repeat("会", 100)+end)).Conversation)
	}
	if ids[0] == ids[1] || slices.ContainsFunc(ids, func(id string) bool { return len(id) > 256 || id != strings.ToValidUTF8(id, "") }) {
		t.Errorf("got %q", ids)
	}
}
