package genai

import (
	"strconv"
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

var langfuseCall = pairs{LangfuseType, "generation", LangfuseModel, "gpt-4o"}

func TestLangfuseKinds(t *testing.T) {
	observation := func(kind, name string, more ...any) *span.Span {
		return named(name, spanOf("langfuse-sdk", pairs{LangfuseType, kind}.with(more...)))
	}
	checkCases(t, []readCase{
		{"a generation", spanOf("", langfuseCall.with(LangfuseParameters, `{"max_tokens":"50"}`, LangfuseMetadata+"ls_provider", "openai")),
			description{"kind": "call chat", "dialect": "langfuse", "model": "openai/gpt-4o/", "max": "50", "reply": "!content-not-recorded"}},
		{"a span named as an operation", observation("span", "chat handler"), description{"kind": "none"}},
		{"a span with a model", observation("span", "x", LangfuseModel, "gpt-4o"), description{"kind": "call chat"}},
		{"a function marked as a generation", observation("generation", "chat", LangfuseOutput, "Hi"), description{"kind": "container invoke_workflow"}},
		{"a generation without a model", observation("generation", "x", LangfuseOutput, `{"role":"assistant","content":"Hi"}`), description{"kind": "call chat"}},
		{"an embedding as a generation", observation("generation", "x", LangfuseModel, "text-embedding-3-small"), description{"kind": "other embeddings"}},
		{"an agent with a model", observation("agent", "planner", LangfuseModel, "gpt-4o"), description{"kind": "container invoke_agent", "agent": "planner"}},
		{"a decorated tool", observation("tool", "plan", LangfuseInput, `{"args": [], "kwargs": {"a": 1}}`, LangfuseOutput, "done",
			"langfuse.observation.level", "ERROR", "langfuse.observation.status_message", "no"), description{"run": `plan#({"a": 1})=done`, "error": "failed//no"}},
		{"a retriever", observation("retriever", "x", LangfuseInput, "cats", LangfuseOutput, `[{"score":0.5}]`), description{"search": "cats: 1 of ? [0.5]"}},
		{"a format", spanOf("", langfuseCall.with(LangfuseMetadata+"response_format", `{"type":"json_schema","json_schema":{"schema":{"type":"object"}}}`)),
			description{"request": "json", "schema": `{"type":"object"}`}},
		{"a response as the conversation", spanOf("", langfuseCall.with("gen_ai.conversation.id", "resp_1", "session.id", "s")),
			description{"conversation": "s", "request": "server"}},
		{"another dialect's wrapper", spanOf("", pairs{"openinference.span.kind", "CHAIN", LangfuseModel, "gpt-4o", LangfuseUsage, `{"input":5}`}),
			description{"model": "//", "usage": "in ? out ? read ? write ? reasoning ?"}},
	})
}

func TestLangfuseInput(t *testing.T) {
	const (
		hi   = `{"role":"user","content":"Hi"}`
		tool = `{"type":"function","function":{"name":"f","parameters":{}}}`
		call = `{"role":"assistant","content":"","tool_calls":[{"name":"f","id":"c","args":{}}]}`
	)
	var cases []readCase
	for input, want := range map[string]description{
		"Hi":                          {"history": "user: Hi", "shows": ""},
		hi:                            {"history": "user: Hi"},
		strconv.Quote("[" + hi + "]"): {"history": "user: Hi", "tools": "!content-not-recorded"},
		`{"messages":[` + hi + `],"tools":[` + tool + `]}`:                              {"history": "user: Hi", "tools": "f{}"},
		`{"args":[],"kwargs":{"model":"m","messages":[` + hi + `]}}`:                    {"history": "user: Hi", "tools": ""},
		`[` + hi + `,{"role":"tool","content":` + tool + `}]`:                           {"history": "user: Hi", "tools": "f{}"},
		`[` + call + `,{"role":"tool","tool_call_id":"c","content":"1"}]`:               {"history": "assistant: f#c({}) | tool: #c=1", "shows": "calls"},
		`[` + call + `,{"role":"f","content":"1","additional_kwargs":{}}]`:              {"history": "assistant: f#c({}) | tool: #=1", "shows": ""},
		`{"messages":[` + call + `,{"role":"f","content":"1"}],"tools":[` + tool + `]}`: {"history": "assistant: f#c({}) | tool: #=1", "tools": "f{}"},
		`{"system":"A","messages":[{"role":"system","content":"B"},` + hi + `]}`:        {"history": "user: Hi", "system": "A\nB"},
		`{"question":"Hi"}`:            {"history": "!content-not-recorded"},
		`{"turns":[{"who":"me"}]}`:     {"history": "!content-unreadable"},
		`[{"role":"user","content":"H`: {"history": "!cut-by-sdk"},
		`{"contents":[{"role":"user","parts":[{"text":"Hi"}]}],"config":{}}`: {"history": "user: Hi"},
	} {
		cases = append(cases, readCase{input, spanOf("", langfuseCall.with(LangfuseInput, input)), want})
	}
	checkCases(t, cases)
}

func TestLangfuseOutput(t *testing.T) {
	const calls = `"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{\"a\":1,}"}}]`
	const called = `f#c({"a":1,})`
	var cases []readCase
	for output, want := range map[string]string{
		"Hi": "Hi", `"Hi"`: "Hi", "42": "42", `{"choices":["a","b"]}`: `{"choices":["a","b"]}`, `{"answer": "cu`: `{"answer": "cu`,
		`{"role":"assistant","content":null,` + calls + `}`:                     called,
		`{"role":"assistant","content":"","additional_kwargs":{` + calls + `}}`: called,
		`{` + calls + `}`: called,
		`{"choices":[{"message":{` + calls + `}}]}`: called,
		`[{"type":"reasoning","summary":[]},{"type":"function_call","call_id":"c","name":"f","arguments":"{\"a\":1,}"}]`: "<> + " + called,
		`[{"type":"text","text":"a"},{"type":"tool_use","id":"toolu_1","name":"f","input":{}}]`:                          "a + f#toolu_1({})",
		`[{"role":"assistant","parts":[{"type":"text","content":"a"}]}]`:                                                 "a",
		`{"content":{"role":"model","parts":[{"function_call":{"name":"f","args":{}}}]}}`:                                "f#({})",
		`{"role":"assistant","content":"cu`:                                                                              "!cut-by-sdk",
		`{"actions":[{"do":"f"}]}`:                                                                                       "!content-unreadable",
		`<truncated due to size exceeding limit>`:                                                                        "!cut-by-sdk",
		`<fully masked due to failed mask function>`:                                                                     "!redacted",
		`"<not serializable object of type: Reply>"`:                                                                     "!content-unreadable",
		`<Stream object at 0x7f3a>`:                                                                                      "!content-unreadable",
	} {
		cases = append(cases, readCase{output, spanOf("", langfuseCall.with(LangfuseOutput, output)), description{"reply": want}})
	}
	offers := llm.with("llm.tools.0.tool.json_schema", `{"name":"f"}`, LangfuseOutput, "Hi")
	checkCases(t, append(cases,
		readCase{"text in place of a call", spanOf("", offers), description{"reply": "!content-not-recorded"}},
		readCase{"text that ended the reply", spanOf("", offers.with("llm.finish_reason", "stop")), description{"reply": "Hi", "dialect": "openinference"}},
		readCase{"the dialect's own copy", spanOf("", offers.with("llm.output_messages.0.message.content", "Own")), description{"reply": "Own"}},
	))
}

func TestLangfuseUsage(t *testing.T) {
	var cases []readCase
	for details, want := range map[string]string{
		`{"input":106,"output":9,"input_cache_read":1152,"output_reasoning":4,"total":1271}`:                  "in 1258 out 13 read 1152 write ? reasoning 4 scope",
		`{"input":"2000","output":"9","input_cached_tokens":"1000"}`:                                          "in 3000 out 9 read 1000 write ? reasoning ? scope",
		`{"input":2000,"output":9,"input_cache_read":1000,"total":2009}`:                                      "in 2000 out 9 read 1000 write ? reasoning ? assumed",
		`{"input":90,"output":9,"completion_details.reasoning":4,"prompt_details.cache_read":50,"total":153}`: "in 90 out 9 read 50 write ? reasoning 4 assumed",
		`{"input":90,"output":9,"cache_read_input_tokens":50,"cache_creation_input_tokens":10}`:               "in 150 out 9 read 50 write 10 reasoning ? scope",
		`{"input_tokens":90,"output_tokens":9,"input_cache_creation_5m":10,"input_cache_creation_1h":20}`:     "in 120 out 9 read ? write 30 reasoning ? scope",
		`{"input":0,"output":9,"input_cache_creation":80,"input_ephemeral_5m_input_tokens":80,"total":99}`:    "in 90 out 9 read ? write 80 reasoning ? scope",
		`{"input":0,"input_modality_1":40,"cached_modality_1":50,"cached_content_token_count":50,"output":0,` +
			`"output_modality_1":9,"thoughts_token_count":4,"total":103}`: "in 90 out 13 read 50 write ? reasoning 4 scope",
		`{"input":90,"output":9,"total":1272}`: "in 90 out 1182 read ? write ? reasoning 1173 total",
		`{"input":90,"total":90}`:              "in 90 out ? read ? write ? reasoning ?",
		`{"prompt_tokens":90,"completion_tokens":9,"prompt_tokens_details":{"cached_tokens":50}}`: "in 90 out 9 read 50 write ? reasoning ? scope",
	} {
		cases = append(cases, readCase{details, spanOf("", langfuseCall.with(LangfuseUsage, details)), description{"usage": want}})
	}
	checkCases(t, append(cases, readCase{"the span's own counts", spanOf("", langfuseCall.with(LangfuseUsage, `{"input":1}`, "gen_ai.usage.input_tokens", 7)),
		description{"usage": "in 7 out ? read ? write ? reasoning ?"}}))
}
