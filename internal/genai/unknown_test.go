package genai

import (
	"slices"
	"strconv"
	"testing"
)

func TestOnlyAReplyThatWasUnderstoodIsWhole(t *testing.T) {
	parts := func(list string) string { return `[{"role":"assistant","parts":[` + list + `]}]` }
	text := func(content string) string { return parts(`{"type":"text","content":` + strconv.Quote(content) + `}`) }
	for reply, want := range map[string]Loss{
		`{"generations":[[{"text":"Hi"}]],"type":"LLMResult"}`: Unreadable,
		`{"answer":"Hi"}`:                                                                            Unreadable,
		`[{"role":"assistant","payload":"Hi"}]`:                                                      Unreadable,
		`[{"role":"assistant","content":{"city":"Oslo"}}]`:                                           Unreadable,
		`[{"role":"assistant","content":"Hi","actions":[{"do":"x"}]}]`:                               Unreadable,
		`[{"role":"assistant","content":"Hi","invoke":{"name":"x"}}]`:                                Unreadable,
		parts(`{"type":"text","content":"Hi"},{"type":"invocation","name":"x"}`):                     Unreadable,
		parts(`{"type":"tool_call","tool":"x","arguments":{}}`):                                      Unreadable,
		parts(`{"functionCall":{"name":"x","parameters":{"a":1}}}`):                                  Unreadable,
		parts(`{"type":"reasoning","thought":"Hm"}`):                                                 Unreadable,
		text(`{"choices":[{"message":{"role":"assistant","content":"Hi"}}]}`):                        Unreadable,
		text(`{"result":"[{\"role\": \"assistant\", \"content\": \"Hi\"}]"}`):                        Unreadable,
		text(`ChatCompletion(id='c1', choices=[Choice(finish_reason='stop')])`):                      Unreadable,
		text(`content='Hi' additional_kwargs={} response_metadata={}`):                               Unreadable,
		text(`{'role': 'assistant', 'content': 'Hi'}`):                                               Unreadable,
		text(`{"model":"llama3","response":"Hi","done":true,"done_reason":"stop"}`):                  Unreadable,
		text(`{"choices":[{"message":{"content":"Hi"}}]}`):                                           Unreadable,
		text(`{"candidates":[{"content":{"parts":[{"text":"Hi"}]}}]}`):                               Unreadable,
		text(`{"content":[{"type":"text","text":"Hi"}]}`):                                            Unreadable,
		text(`data: {"choices":[{"delta":{"content":"Hi"}}]} data: [DONE]`):                          Unreadable,
		text(`<openai.Stream object at 0x7f3a>`):                                                     Unreadable,
		text(`{"type":"ai","data":{"content":"Hi"}}`):                                                Unreadable,
		text(`{"content":null,"tool_calls":[]}`):                                                     Unreadable,
		text(`{"type":"ai","score":1}`):                                                              "",
		text(`[object Object]`):                                                                      Unreadable,
		text(`[{"name":"Ann","role":"assistant manager"},{"name":"Kate","role":"model"}]`):           "",
		text(`{"stop_reason":"goal met","type":"constructor"}`):                                      "",
		text(`messages.append({"role": "assistant", "content": text})`):                              "",
		text(`[Docs](u) say to send "role": "assistant" (see above)`):                                "",
		text(`请使用{"role": "assistant"}`):                                                             "",
		`[{"role":"assistant","content":"{}","parsed":{"name":"Ann"},"context":{"citations":[{}]}}]`: "",
		parts(`{"type":"fallback","to":{"model":"b"}},{"type":"program","code":"x"}`):                "",
		parts(`{"toolCall":{"toolType":"GOOGLE_SEARCH_WEB"}},{"text":"Hi"}`):                         "",
		parts(`{"type":"anthropic_redacted_thinking"},{"type":"anthropic_compaction"}`):              "",
		parts(`{"type":"anthropic_act"}`):                                                            Unreadable,
		parts(`{"toolCall":{"name":"x"}},{"text":"Hi"}`):                                             Unreadable,
		parts(`{"type":"text"}`):                                                                     NotRecorded,
		`[{"role":"assistant","content":null,"refusal":null,"annotations":[],"new":null}]`:           "",
		`[{"role":"assistant","content":"Hi","annotations":[{"url":"u"}],"trace":{"ms":"4"}}]`:       "",
		`[{"role":"assistant","content":null,"audio":{"transcript":"Hi"}}]`:                          "",
		parts(`{"type":"server_tool_use","name":"web_search"},{"type":"web_search_tool_result"}`):    "",
		parts(`{"inlineData":{"mimeType":"image/png","data":"AA"}},{"thoughtSignature":"c2ln"}`):     "",
		parts(`{"functionCall":{"name":"x"}},{"type":"tool_call","name":"","arguments":{}}`):         "",
		text(`{"choices":[{"label":"A"}],"role":"admin"}`):                                           "",
		text(`{"name":"x","arguments":{"role":"user"}}`):                                             "",
		text(`Send {"role": "assistant"} and check finish_reason: it says why the reply ends (ok)`):  "",
		text("```json\n{\"role\": \"assistant\"}\n```"):                                              "",
	} {
		if got := NewReader(Config{}).Read(spanOf("", chat.with("gen_ai.output.messages", reply))).ReplyLoss; got != want {
			t.Errorf("%s: got %q, want %q", reply, got, want)
		}
	}

	asked := chat.with("gen_ai.output.messages", text(`{"role":"assistant"}`), "gen_ai.output.schema", `{"properties":{"role":{}}}`)
	if got := NewReader(Config{}).Read(spanOf("", asked)).ReplyLoss; got != "" {
		t.Errorf("a message that the schema asks for is %q", got)
	}
}

func TestFlatKeysDoNotVouchForWhatTheyLeftOut(t *testing.T) {
	flat := pairs{"openinference.span.kind", "LLM", "llm.output_messages.0.message.role", "assistant"}
	said := flat.with("llm.output_messages.0.message.content", "Hi")
	blank := flat.with("llm.output_messages.0.message.content", "")
	for name, c := range map[string]struct {
		attributes pairs
		want       Loss
	}{
		"an unknown block in the response": {said.with("output.value", `{"type":"message","content":[{"type":"text","text":"Hi"},{"type":"act"}]}`), Unreadable},
		"an unknown response":              {said.with("output.value", `{"answer":"Hi"}`), ""},
		"an unknown list":                  {said.with("llm.output_messages.0.message.actions.0.name", "x"), Unreadable},
		"an unknown key alone":             {flat.with("llm.output_messages.0.message.body", "Hi"), Unreadable},
		"tokens but nothing":               {blank.with("llm.token_count.completion", 43), InstrumentationFault},
		"reasoning tokens and nothing":     {blank.with("llm.token_count.completion", 43, "llm.token_count.completion_details.reasoning", 41), ""},
		"tokens up to the limit":           {blank.with("llm.token_count.completion", 43, "llm.finish_reason", "length"), ""},
	} {
		if got := NewReader(Config{}).Read(spanOf("", c.attributes)).ReplyLoss; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestResponsesThatAreOrdinary(t *testing.T) {
	for response, want := range map[string]struct {
		parts  []PartType
		finish Finish
	}{
		`{"output":{"message":{"role":"assistant","content":[{"text":"Hi"},{"toolUse":{"name":"x","input":{}}}]}},"stopReason":"tool_use"}`:                         {[]PartType{PartText, PartToolCall}, FinishToolCalls},
		`{"message":{"role":"assistant","content":[{"type":"text","text":"Hi"}]},"finish_reason":"COMPLETE"}`:                                                       {[]PartType{PartText}, FinishStop},
		`{"message":{"role":"assistant","content":"","thinking":"Hm"},"done_reason":"length"}`:                                                                      {[]PartType{PartReasoning}, FinishLength},
		`{"candidates":[{"content":{"role":"model"},"finishReason":"MAX_TOKENS"}]}`:                                                                                 {nil, FinishLength},
		`{"promptFeedback":{"blockReason":"OTHER"}}`:                                                                                                                {nil, FinishFiltered},
		`{"choices":[{"parts":[{"type":"tool_call","builtin":true},{"type":"tool_call","id":"srvtoolu_1"},{"type":"tool_call","anthropic_mcp_server_name":"s"}]}]}`: {[]PartType{PartOther, PartOther, PartOther}, ""},
	} {
		rec := NewReader(Config{}).Read(spanOf("", pairs{"openinference.span.kind", "LLM", "output.value", response}))
		if rec.ReplyLoss != "" || rec.Finish != want.finish || !slices.EqualFunc(rec.Reply.Parts, want.parts, func(p Part, t PartType) bool { return p.Type == t }) {
			t.Errorf("%s: got %v, finish %q, loss %q", response, rec.Reply.Parts, rec.Finish, rec.ReplyLoss)
		}
	}
}

func TestACallsToolsetInAnthropicsOwnTracing(t *testing.T) {
	reply := `[{"role":"assistant","parts":[{"type":"tool_call","name":"type","arguments":{},"anthropic_toolset_name":"computer"}]}]`
	if parts := NewReader(Config{}).Read(spanOf("", chat.with("gen_ai.output.messages", reply))).Reply.Parts; len(parts) != 1 || parts[0].Group != "computer" {
		t.Errorf("got %v", parts)
	}
}
