package genai

import (
	"slices"
	"strconv"
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

const (
	asksHi       = `{"model":"m","messages":[{"role":"user","content":"Hi"}]}`
	offersF      = `[{"type":"function","function":{"name":"f","parameters":{}}}]`
	callItem     = `{"type":"function_call","call_id":"c","name":"f","arguments":"{,}"}`
	clientsFault = "!instrumentation-fault"
)

func TestLangSmith(t *testing.T) {
	run := func(kind, inputs, outputs string, p ...any) *span.Span {
		return named("f", spanOf("langsmith", pairs{"langsmith.span.kind", kind, "gen_ai.prompt", inputs, "gen_ai.completion", outputs}.with(p...)))
	}
	const (
		meta = langSmithMetadata
		cut  = `{"role":"assistant","content":null,"stop_reason":"max_tokens","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]}`
	)
	asBytes := run("llm", "", "{}")
	asBytes.Attributes[1].Value = span.Value{Type: span.Bytes, Str: asksHi}
	cancelled := run("llm", asksHi, "{}")
	cancelled.Failed, cancelled.Events = true, []span.Event{event("exception", "exception.type", "Exception", "exception.message", "GeneratorExit()Traceback")}
	checkCases(t, []readCase{
		{"LangChain", run("llm", `{"messages":[[`+serialized("HumanMessage", `"content":"Hi"`)+`]]}`, generation("stop", serialized("AIMessage", `"content":"a"`)),
			"gen_ai.system", "openai", meta+"ls_provider", "groq", meta+"ls_model_name", "gpt-oss", meta+"thread_id", "t", "langsmith.trace.session_id", "project",
			meta+"response_format", `{"type":"json_schema","json_schema":{"schema":{}}}`, meta+"usage_metadata", `{"input_tokens":9,"output_tokens":2,"input_token_details":{"cache_read":4}}`),
			description{
				"dialect": "langsmith", "history": "user: Hi", "reply": "a", "model": "groq/gpt-oss/", "conversation": "t", "schema": "{}",
				"tools": "!content-not-recorded", "usage": "in 9 out 2 read 4 write ? reasoning ? scope",
			}},
		{"bound tools", run("llm", "{}", "{}", meta+"invocation_params", `{"tools":`+offersF+`}`), description{"tools": "f{}"}},
		{"LiteLLM's callback", run("llm", `{"messages":[{"role":"user","content":"Hi"}],"model_parameters":{"tools":`+offersF+`,"response_format":{"type":"json_object"}}}`, "{}"),
			description{"history": "user: Hi", "tools": "f{}", "request": "json"}},
		{"a request and its options", run("llm", `{"args":[`+asksHi+`,{}]}`, "{}"), description{"history": "user: Hi"}},
		{"hidden", run("llm", "{}", "{}"), description{"history": "!content-not-recorded", "reply": "!content-not-recorded"}},
		{"bytes", asBytes, description{"history": "user: Hi"}},
		{"wrap_openai", run("llm", asksHi, `{"id":"r","choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"a"}}],"usage_metadata":null}`),
			description{"reply": "a", "id": "r", "tools": "", "usage": "in ? out ? read ? write ? reasoning ?"}},
		{"wrap_anthropic", run("llm", asksHi, cut, meta+"ls_provider", "anthropic"), description{"reply": "f#c({})", "finish": "length"}},
		{"wrap_anthropic, streamed", run("llm", `{"stream":true}`, `{"output":`+cut+`}`, meta+"ls_provider", "anthropic"), description{"reply": clientsFault}},
		{"the Agents SDK", run("llm", `{"input":"Hi","instructions":"s"}`, `{"output":[`+callItem+`],"usage_metadata":{"input_tokens":9,"output_tokens":2}}`,
			meta+"object", "response", meta+"id", "r", meta+"incomplete_details", `{"reason":"max_output_tokens"}`),
			description{"reply": "f#c({,})", "id": "r", "finish": "length", "system": "s", "usage": "in 9 out 2 read ? write ? reasoning ?"}},
		{"a history that ends in the reply", run("llm", asksHi, `{"messages":[{"role":"assistant","content":"a"},{"role":"user","content":"b"},{"role":"assistant","content":"c"}]}`),
			description{"reply": "c"}},
		{"an unknown return value", run("llm", asksHi, `{"answer":"a"}`), description{"reply": "!content-unreadable"}},
		{"a cancelled stream", cancelled, description{"error": "failed cancelled/GeneratorExit/GeneratorExit()Traceback"}},
		{"a chain that returns a reply", run("chain", asksHi, "{}", "gen_ai.request.model", "m", "gen_ai.response.id", "r", "gen_ai.usage.output_tokens", 2),
			description{"kind": "container invoke_workflow", "usage": "in ? out ? read ? write ? reasoning ?"}},
		{"a tool", run("tool", `{"input":"{'a': True}"}`, `{"output":{"additional_kwargs":{},"content":"x","tool_call_id":"c","status":"error"}}`),
			description{"run": `f#c({"a":true})=x`, "error": "failed//"}},
		{"a tool's plain values", run("tool", `{"input":"x"}`, `{"output":"y"}`), description{"run": `f#({"input":"x"})=y`}},
		{"a tool's cut result", run("tool", `{"a":1}`, `{"output":"y`), description{"run": `f#({"a":1})=!cut-by-sdk`}},
		{"a guardrail", run("tool", "{}", "{}", meta+"triggered", false), description{"kind": "other guardrail"}},
		{"a retriever", run("retriever", `{"query":"q"}`, `{"documents":[{"metadata":{"score":0.5}}]}`), description{"search": "q: 1 of ? [0.5]"}},
		{"a hidden retriever", run("retriever", `{"query":"q"}`, "{}"), description{"search": "!content-not-recorded"}},
		{"an application's own span", spanOf("", pairs{"langsmith.span.kind", "LLM", "gen_ai.output.messages", `[{"role":"assistant","content":"a"}]`}), description{"reply": "a"}},
	})
}

func mlflowSpan(spanType, inputs, outputs string, p ...any) *span.Span {
	return named("f", spanOf("", pairs{"mlflow.spanType", strconv.Quote(spanType), mlflowInputs, inputs, mlflowOutputs, outputs}.with(p...)))
}

func TestMLflow(t *testing.T) {
	const (
		format, usage = "mlflow.message.format", "mlflow.chat.tokenUsage"
		omitted       = `"<openai.Omit object at 0x7f>"`
	)
	call := func(inputs, outputs string, p ...any) *span.Span {
		return mlflowSpan("CHAT_MODEL", inputs, outputs, p...)
	}
	checkCases(t, []readCase{
		{"arguments that were left out", call(`{"model":"m","input":"Hi","previous_response_id":`+omitted+`,"instructions":`+omitted+`}`, `{"status":"completed","output":[`+callItem+`]}`, format, `"openai"`),
			description{"dialect": "mlflow", "request": "", "system": "", "reply": "f#c({,})", "model": "openai/m/", "finish": "tool_calls"}},
		{"Anthropic", call(asksHi, "null", format, `"anthropic"`, usage, `{"input_tokens":50,"output_tokens":2,"total_tokens":52,"cache_read_input_tokens":30,"cache_creation_input_tokens":5}`),
			description{"usage": "in 85 out 2 read 30 write 5 reasoning ? scope"}},
		{"LiteLLM's callback", mlflowSpan("LLM", `{"messages":[{"role":"user","content":"Hi"}],"tools":`+offersF+`}`,
			`{"choices":[{"message":{"role":"assistant","content":"a"}}],"usage":{"prompt_tokens":50,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":30}}}`,
			"model", `"claude-4"`, usage, `{"input_tokens":50,"output_tokens":2,"total_tokens":52}`),
			description{"model": "/claude-4/", "tools": "f{}", "reply": "a", "usage": "in 50 out 2 read 30 write ? reasoning ? scope"}},
		{"Anthropic without cache counts", call(asksHi, "null", format, `"anthropic"`, usage, `{"input_tokens":50,"output_tokens":2}`), description{"at least": "50"}},
		{"Anthropic with the cache added", call(asksHi, `{"type":"message","content":[],"usage":{"input_tokens":50,"output_tokens":2,"cache_read_input_tokens":30}}`,
			format, `"anthropic"`, usage, `{"input_tokens":80,"output_tokens":2,"cache_read_input_tokens":30}`), description{"usage": "in 80 out 2 read 30 write ? reasoning ? scope"}},
		{"Claude through LangChain", call("[]", "null", format, `"langchain"`, "metadata", `{"ls_provider":"anthropic","thread_id":7}`, usage, `{"input_tokens":50,"output_tokens":2,"cache_read_input_tokens":30}`),
			description{"usage": "in 50 out 2 read 30 write ? reasoning ? scope", "conversation": "7"}},
		{"Gemini", call(`{"model":"g","contents":"Hi","config":{"tools":["<function f at 0x7f>"]}}`,
			`{"candidates":[{"content":{"role":"model","parts":[{"text":"a","function_call":null}]}}],"usage_metadata":{"prompt_token_count":9,"candidates_token_count":2,"thoughts_token_count":5,"total_token_count":16}}`,
			format, `"gemini"`, usage, `{"input_tokens":9,"output_tokens":2,"total_tokens":16}`, "mlflow.chat.tools", offersF),
			description{"history": "user: Hi", "reply": "a", "tools": "f{}", "usage": "in 9 out 7 read ? write ? reasoning 5 part-exceeds-whole"}},
		{"counting tokens", named("Models.count_tokens", mlflowSpan("LLM", asksHi, "{}")), description{"kind": "other count_tokens"}},
		{"Bedrock's Converse", named("BedrockRuntime.converse", call(`{"messages":[{"role":"user","content":[{"text":"Hi"}]}],"inferenceConfig":{"maxTokens":9}}`,
			`{"output":{"message":{"role":"assistant","content":[{"text":"a"}]}},"stopReason":"end_turn"}`)), description{"history": "user: Hi", "reply": "a", "max": "9", "model": "aws.bedrock//"}},
		{"Bedrock's invoke_model", named("BedrockRuntime.invoke_model", call(`{"body":`+strconv.Quote(asksHi)+`}`, `{"body":{"type":"message","content":[{"type":"text","text":"a"}]}}`)),
			description{"history": "user: Hi", "reply": "a"}},
		{"the Agents SDK", call(`"Hi"`, "["+callItem+"]", "object", `"response"`, "id", `"r"`, "model", `"m"`, "instructions", `"s"`, "tools", offersF, "conversation", "null",
			"incomplete_details", `{"reason":"max_output_tokens"}`, "usage", `{"input_tokens":9,"output_tokens":2,"input_tokens_details":{"cached_tokens":4}}`),
			description{"history": "user: Hi", "reply": "f#c({,})", "id": "r", "model": "//m", "system": "s", "tools": "f{}", "finish": "length", "request": "", "usage": "in 9 out 2 read 4 write ? reasoning ? scope"}},
		{"a cut history", call(`[[{"type":"human","content":"H`, "null"), description{"history": cutBySDK}},
		{"a tool", mlflowSpan("TOOL", `"{,}"`, `"x"`, "tool_call_id", `"c"`), description{"run": "f#c({,})=x"}},
		{"a guardrail", mlflowSpan("TOOL", "null", `{"triggered":false}`), description{"kind": "other guardrail"}},
		{"a retriever", mlflowSpan("RETRIEVER", `"q"`, "[]"), description{"search": "q: 0 of ? []"}},
		{"a run's group", mlflowSpan("AGENT", "", "", "kwargs", `{"run_config":{"group_id":"g"}}`), description{"conversation": "g"}},
		{"a session", mlflowSpan("UNKNOWN", "", "", "session.id", `"s"`), description{"conversation": "s"}},
		{"any function", mlflowSpan("UNKNOWN", "{}", "{}"), description{"kind": "none"}},
	})
}

func TestMLflowStreams(t *testing.T) {
	// MLflow's own reply has the text alone, and "stop" where the last chunk has no reason.
	streamed := func(text string, firstIndex int, chunks ...string) *span.Span {
		s := named("Completions", mlflowSpan("CHAT_MODEL", `{"tools":`+offersF+`}`,
			`{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"`+text+`"}}]}`, "stream", "true"))
		for i, chunk := range chunks {
			s.Events = append(s.Events, event("mlflow.chunk.item."+strconv.Itoa(firstIndex+i), "mlflow.chunk.value", chunk))
		}
		return s
	}
	delta := func(fields string) string { return `{"choices":[{"index":0,"delta":{` + fields + `}}]}` }
	piece := func(index, id, name, arguments string) string {
		return delta(`"tool_calls":[{"index":` + index + `,"id":"` + id + `","function":{"name":"` + name + `","arguments":"` + arguments + `"}}]`)
	}
	const cut, counts = `{"choices":[{"delta":{},"finish_reason":"length"}]}`, `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}`
	checkCases(t, []readCase{
		{"interleaved calls", streamed("a", 0, delta(`"content":"a"`), piece("0", "c", "f", "{"), piece("1", "d", "g", "["), piece("0", "", "", "}"), cut, counts),
			description{"reply": "a + f#c({}) + g#d([)", "finish": "length", "usage": "in 9 out 2 read ? write ? reasoning ?"}},
		{"one index for all", streamed("", 0, piece("0", "c", "f", "{}"), piece("0", "d", "g", "{}")), description{"reply": "f#c({}) + g#d({})"}},
		{"the start of a call was dropped", streamed("a", 5, piece("0", "", "", "}"), cut), description{"reply": wasDropped}},
		{"the start of the text was dropped", streamed("ab", 5, delta(`"content":"b"`), cut), description{"reply": "ab", "finish": "length"}},
		{"a cut chunk", streamed("a", 0, delta(`"content":"a"`), `{"choices":[{"del`, cut), description{"reply": cutBySDK}},
		{"no events", streamed("a", 0), description{"reply": clientsFault}},
		{"the Responses API", named("Responses", streamed("", 200, `{"type":"response.output_text.delta"}`,
			`{"type":"response.incomplete","response":{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[`+callItem+`]}}`)),
			description{"reply": "f#c({,})", "finish": "length"}},
	})
}

func TestMLflowRepliesWithoutTheirCalls(t *testing.T) {
	stripped := func(tools, finish, fields string) *span.Span {
		return mlflowSpan("CHAT_MODEL", "[]", generation(finish, `{"type":"ai","id":"m",`+fields+`,"additional_kwargs":{}}`), "invocation_params", `{"_type":"chat","tools":`+tools+`}`)
	}
	const text = `"content":"a"`
	lacking := stripped(offersF, "tool_calls", text)
	node := mlflowSpan("CHAIN", `[{"type":"human","id":"h"}]`, `[{"update":{"messages":[{"type":"ai","id":"m","content":"a","tool_calls":[{"name":"f","id":"c","args":{}}]}]}}]`)
	copies := slices.Collect(ReplyCopies(node))
	if len(copies) != 1 || copies[0].ID != StrippedReply(lacking) {
		t.Fatalf("got the copies %v for the reply %q", copies, StrippedReply(lacking))
	}
	checkCases(t, []readCase{
		{"text before calls", lacking, description{"reply": clientsFault}},
		{"restored", WithReply(lacking, copies[0].JSON), description{"reply": "a + f#c({})"}},
		{"cut", stripped(offersF, "length", text), description{"reply": clientsFault}},
		{"a forced call", stripped(offersF, "stop", `"content":""`), description{"reply": clientsFault}},
		{"Ollama", stripped(offersF, "stop", text+`,"response_metadata":{"done_reason":"stop"}`), description{"reply": clientsFault}},
		{"Gemini", stripped(offersF, "STOP", `"additional_kwargs":{"function_call":{"name":"f","arguments":"{}"}}`), description{"reply": clientsFault}},
		{"prose", stripped(offersF, "stop", text), description{"reply": "a"}},
		{"no tools", stripped("null", "length", text), description{"reply": "a"}},
		{"calls in the content", stripped(offersF, "tool_use", `"content":[{"type":"tool_use","id":"c","name":"f","input":{}}]`), description{"reply": "f#c({})"}},
	})
}

// What a Reader returns must not depend on its caches.
func FuzzTracedFunctions(f *testing.F) {
	f.Add(asksHi, `{"output":[`+callItem+`]}`)
	f.Add(`[[["user","Hi"]]]`, generation("length", serialized("AIMessage", `"content":"","tool_calls":[{"name":"f","id":"c","args":{}}]`)))
	f.Add(`{"input":"{'a': 1}"}`, `[{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":"f"}}]}}]}]`)
	used := NewReader(Config{})
	f.Fuzz(func(t *testing.T, inputs, outputs string) {
		for _, kind := range []string{"LLM", "TOOL", "RETRIEVER"} {
			traced := mlflowSpan(kind, inputs, outputs)
			traced.Events = []span.Event{event("mlflow.chunk.item.0", "mlflow.chunk.value", outputs)}
			spans := []*span.Span{traced, spanOf("", pairs{"langsmith.span.kind", kind, "gen_ai.prompt", inputs, "gen_ai.completion", outputs})}
			for found := range ReplyCopies(traced) {
				spans = append(spans, WithReply(traced, found.JSON))
			}
			for _, s := range spans {
				describe(NewReader(Config{}).Read(s)).check(t, describe(used.Read(s)))
			}
		}
	})
}
