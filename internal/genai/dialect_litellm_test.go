package genai

import (
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

const firstCall, secondCall = "gen_ai.completion.0.function_call.", "gen_ai.completion.1.function_call."

func TestLiteLLM(t *testing.T) {
	with := func(p ...any) *span.Span {
		return spanOf("litellm", pairs{"llm.request.type", "completion"}.with(p...))
	}
	const result = `{"role":"tool","parts":[{"type":"text","content":"r"}],"tool_call_id":"c"}`
	checkCases(t, []readCase{
		{"calls", with(outputKey, replyOf(`"a"`), finishKey, `["tool_calls"]`, firstCall+"name", "f", firstCall+"arguments", "{}",
			secondCall+"name", "g", secondCall+"arguments", "{", "llm.request.functions.0.name", "f", "llm.request.functions.0.parameters", "{}"),
			description{"dialect": "litellm", "kind": "call chat", "reply": "a + f#({}) + g#({)", "tools": "f{}"}},
		{"calls left out", with(outputKey, replyOf(`"a"`), finishKey, `["tool_calls"]`), description{"reply": faulty}},
		{"flat keys alone", with("gen_ai.completion.0.content", "a"), description{"reply": "a"}},
		{"calls in the history", with(inputKey, `[{"role":"assistant","parts":[],"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]},`+result+"]"),
			description{"history": "assistant: f#c({}) | tool: #c=r", "shows": "calls"}},
		{"a result without its call", with(inputKey, "["+result+"]"), description{"shows": ""}},
		{"usage", with("gen_ai.usage.input_tokens", 9, "metadata.usage_object",
			`{'prompt_tokens_details': PromptTokensDetailsWrapper(cached_tokens=4), 'cache_creation_input_tokens': 2, 'completion_tokens_details': None}`),
			description{"usage": "in 9 out ? read 4 write 2 reasoning ? scope"}},
		{"usage that was cut", with("metadata.usage_object", `{'prompt_tokens_details': {'cached_tokens': 4, 'cache_creation_tokens': 12`),
			description{"usage": "in ? out ? read 4 write ? reasoning ? scope"}},
		{"a reply from LiteLLM's cache", with("gen_ai.usage.input_tokens", 9, "hidden_params", `{"cache_key": "3f"}`), description{"usage": "in 0 out 0 read ? write ? reasoning ?"}},
		{"the same under MLflow", spanOf("", pairs{"mlflow.spanType", `"LLM"`, "mlflow.chat.tokenUsage", `{"input_tokens":9}`, "litellm_call_id", `"c"`, "cache_hit", "true"}),
			description{"usage": "in 0 out 0 read ? write ? reasoning ?"}},
		{"a reply that was not in it", with("gen_ai.usage.input_tokens", 9, "hidden_params", `{"cache_key": null}`), description{"usage": "in 9 out ? read ? write ? reasoning ?"}},
		{"usage in JSON", with("metadata.usage_object", `{"cache_read_input_tokens": 4, "x": null}`), description{"usage": "in ? out ? read 4 write ? reasoning ? scope"}},
		{"the Responses API's items", spanOf("litellm", pairs{"llm.request.type", "aresponses", inputKey, "[" + hello + `,{"role":"user","parts":[{"type":"text","content":""}]}]`}),
			description{"history": faulty, "reply": faulty, "system": notRecorded}},
	})
}

func TestLiteLLMCallbacks(t *testing.T) {
	const reply, output = "llm.output_messages.0.message.content", "langfuse.observation.output"
	with := func(p ...any) *span.Span {
		return spanOf("litellm", pairs{"llm.request.type", "completion", "openinference.span.kind", "TOOL", "llm.token_count.prompt", 9}.with(p...))
	}
	call := func(arguments string) string {
		return `[{"id":"r","name":"f","call_id":"c","type":"function_call","arguments":` + arguments + "}]"
	}
	checkCases(t, []readCase{
		{"facts", with("llm.response.id", "r", "metadata", `{"usage_object":{"prompt_tokens_details":{"cached_tokens":4}}}`, "llm.tools.0.name", "f", "llm.tools.0.parameters", "{}"),
			description{"kind": "call chat", "id": "r", "usage": "in 9 out ? read 4 write ? reasoning ? scope", "tools": "f{}"}},
		{"a reply in JSON", with("output.value", `{"a":"b"}`, reply, `{"a":"b"}`), description{"reply": `{"a":"b"}`}},
		{"calls left out", with("input.value", "Hi", reply, ""), description{"reply": faulty}},
		{"Langfuse's call", with(reply, "", output, call(`{"a":1}`), "langfuse.observation.input", "["+hello+"]"), description{"reply": `f#c({"a":1})`, "history": "user: Hi"}},
		{"Langfuse's stand-in for broken arguments", with(reply, "a", output, call("{}")), description{"reply": faulty}},
		{"Langfuse's text", with(output, `{"role":"assistant","content":"a"}`), description{"reply": "a"}},
		{"redacted", with(reply, "redacted-by-litellm"), description{"reply": redacted}},
		{"the model was dropped", inLanguage("python", dropped(spanOf("litellm", pairs{"openinference.span.kind", "TOOL", "llm.output_messages.0.message.role", "assistant", reply, "a"}))),
			description{"kind": "call chat", "reply": "a"}},
		{"the kind was dropped too", inLanguage("python", dropped(spanOf("litellm", pairs{"output.value", "", reply, "", "llm.token_count.total", 2, "llm.token_count.completion", 1}))),
			description{"kind": "call chat", "reply": faulty}},
		{"a guardrail", spanOf("litellm", pairs{"openinference.span.kind", "GUARDRAIL"}), description{"kind": "other guardrail"}},
	})
}

func TestLiteLLMOnAnApplicationsSpan(t *testing.T) {
	begins := pairs{"metadata.team_id", "", "metadata.usage_object", "{}", "gen_ai.request.model", "m", "llm.request.type", "completion",
		"gen_ai.system", "openai", "llm.is_streaming", "False"}
	earlier := pairs{"session.id", "s", "error.type", "Timeout", "gen_ai.usage.output_tokens", 5, secondCall + "name", "g", secondCall + "arguments", "{"}
	call := pairs{outputKey, replyOf(`"a"`), firstCall + "name", "f", firstCall + "arguments", "{}"}
	sorted := spanOf("app", begins.with(call...))
	slices.SortFunc(sorted.Attributes, func(a, b span.Attribute) int { return strings.Compare(a.Key, b.Key) })
	checkCases(t, []readCase{
		{"text after a call", spanOf("app", pairs{firstCall + "name", "f", firstCall + "arguments", "{"}.with(begins...).with(outputKey, replyOf(`"a"`))),
			description{"dialect": "litellm-parent", "reply": "a"}},
		{"one call after two, and a failure", spanOf("app", earlier.with(begins...).with(call...)),
			description{"reply": "a + f#({})", "conversation": "s", "error": "//", "usage": "in ? out ? read ? write ? reasoning ?"}},
		{"a failure after a reply", spanOf("app", call.with(begins...).with("error.type", "Timeout")), description{"reply": notRecorded, "error": "failed/Timeout/"}},
		{"sorted keys", sorted, description{"reply": faulty}},
		{"keys moved by a deletion", spanOf("app", slices.Concat(begins[:2], call[2:], begins[2:], call[:2])), description{"reply": faulty}},
		{"the metadata was dropped", inLanguage("python", dropped(spanOf("app", pairs{"llm.request.functions.9.name", "f", "gen_ai.operation.name", "chat"}.with(call...)))),
			description{"dialect": "litellm-parent", "reply": "a + f#({})", "tools": wasDropped}},
	})
}

func TestLiteLLMRawSpans(t *testing.T) {
	of := func(provider string, p ...any) *span.Span {
		for i := 0; i < len(p); i += 2 {
			p[i] = "llm." + provider + "." + p[i].(string)
		}
		return named("raw_gen_ai_request", spanOf("litellm", p))
	}
	const (
		hi      = `[{'role': 'user', 'content': "It's"}]`
		choices = `[{'finish_reason': 'stop', 'message': {'role': 'assistant', 'content': 'a', 'tool_calls': None}}]`
		usage   = `{'prompt_tokens': 9, 'completion_tokens': 2}`
		counted = "in 9 out 2 read ? write ? reasoning ?"
	)
	checkCases(t, []readCase{
		{"OpenAI", of("openai", "messages", hi, "id", "r", "choices", choices, "model", "m", "service_tier", "", "usage", usage),
			description{"dialect": "litellm-raw", "kind": "call chat", "model": "openai//m", "id": "r", "history": "user: It's", "tools": "", "reply": "a", "usage": counted}},
		{"under the application's name", named("summary", of("openai", "choices", choices)), description{"dialect": "litellm-raw", "reply": "a"}},
		{"Anthropic", of("anthropic", "messages", hi, "system", "[a] b", "max_tokens", 7, "tools", `[{'name': 'f', 'input_schema': {}}]`, "type", "message",
			"content", `[{'type': 'thinking', 'thinking': 't', 'signature': 'sig'}, {'type': 'tool_use', 'id': 'c', 'name': 'f', 'input': {'a': True}}]`,
			"stop_reason", "tool_use", "usage", `{'input_tokens': 1, 'cache_read_input_tokens': 8, 'output_tokens': 2}`),
			description{"system": "[a] b", "max": "7", "tools": "f{}", "reply": `<t>~sig + f#c({"a":true})`, "finish": "tool_calls", "usage": "in 9 out 2 read 8 write ? reasoning ? part-exceeds-whole"}},
		{"JSON through a tool", of("anthropic", "tools", `[{'name': 'json_tool_call', 'input_schema': {'type': 'object'}}]`, "type", "message",
			"content", `[{'type': 'tool_use', 'id': 'c', 'name': 'json_tool_call', 'input': {'a': 1}}]`, "stop_reason", "tool_use"),
			description{"request": "json", "schema": `{"type":"object"}`, "reply": `{"a":1}`, "finish": "stop"}},
		{"Gemini", of("gemini", "contents", `[{'role': 'user', 'parts': [{'text': 'Hi'}]}]`, "system_instruction", `{'parts': [{'text': 's'}]}`,
			"generationConfig", `{'response_mime_type': 'application/json'}`, "modelVersion", "m", "usageMetadata", `{'promptTokenCount': 9, 'candidatesTokenCount': 2}`,
			"candidates", `[{'content': {'role': 'model', 'parts': [{'text': 'a'}]}, 'finishReason': 'MAX_TOKENS'}]`),
			description{"model": "gcp.gemini//m", "system": "s", "history": "user: Hi", "request": "json", "reply": "a", "finish": "length", "usage": counted}},
		{"Bedrock", of("bedrock", "output", `{'message': {'role': 'assistant', 'content': [{'text': 'a'}]}}`, "stopReason", "end_turn", "usage", `{'inputTokens': 9, 'outputTokens': 2}`),
			description{"model": "aws.bedrock//", "history": notRecorded, "tools": notRecorded, "reply": "a", "usage": counted}},
		{"Responses", of("None", "status", "incomplete", "incomplete_details", `{'reason': 'max_output_tokens'}`, "text", `{'format': {'type': 'json_object'}}`, "instructions", "s",
			"output", `[{'type': 'function_call', 'call_id': 'c', 'name': 'f', 'arguments': '{"a'}]`),
			description{"model": "//", "system": "s", "request": "json", "reply": `f#c({"a)`, "finish": "length"}},
		{"a stream", of("openai", "model", "m", "messages", hi, "stream", true), description{"model": "openai/m/", "history": "user: It's", "reply": notRecorded}},
		{"a stream with no request", of("anthropic", "stringified_raw_response", "first stream response received"), description{"kind": "none"}},
		{"embeddings", of("openai", "input", "['a']", "data", "[{}]", "usage", `{'prompt_tokens': 9}`), description{"kind": "other embeddings"}},
		{"cut", of("openai", "messages", hi[:20], "tools", "[{'type': 'fu", "response_format", "{'type': 'json_schema', 'js", "choices", choices[:70], "id", "r", "usage", usage),
			description{"history": cutBySDK, "tools": cutBySDK, "request": "json", "reply": cutBySDK, "id": "r", "usage": counted}},
		{"masked", of("openai", "messages", "****", "choices", "****"), description{"history": redacted, "reply": redacted}},
	})
}
