package genai

import (
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

var llm = pairs{"openinference.span.kind", "LLM"}

func TestOpenInference(t *testing.T) {
	const (
		recent  = "@arizeai/openinference-instrumentation-anthropic 0.2.8"
		in, out = "llm.input_messages.", "llm.output_messages."
		call    = out + "0.message.tool_calls.0.tool_call.function."
		request = `{"model":"m","messages":[{"role":"user","content":"Hi"}]`
	)
	with := func(p ...any) *span.Span { return spanOf("", llm.with(p...)) }
	retriever := pairs{"openinference.span.kind", "RETRIEVER", "input.value", "q"}
	stream := llm.with("output.value", `{"choices":[{"text":"x"}]}`, "output.mime_type", "text/plain", out+"0.message.content", "a")
	const openAI = "@arizeai/openinference-instrumentation-openai"
	streamedCall := llm.with("output.mime_type", "text/plain", call+"name", "f")
	glued := streamedCall.with(call+"arguments", "{}{}")
	checkCases(t, []readCase{
		{"no tools were sent", with("input.value", request+"}"), description{"tools": "", "model": "/m/"}},
		{"cut after the history", with("input.value", request+`,"max_tokens":20`), description{"history": "user: Hi", "tools": cutBySDK, "system": cutBySDK, "max": "?"}},
		{"cut in the format", with("input.value", request+`,"response_format":{"type":"json_schema","js`), description{"request": "json", "schema": ""}},
		{"Responses format", with("input.value", `{"input":"Hi","previous_response_id":"r","text":{"format":{"type":"json_schema","schema":{}}}}`),
			description{"request": "json server", "schema": "{}", "history": "user: Hi"}},
		{"Anthropic format", with("llm.invocation_parameters", `{"output_config":{"format":{"type":"json_schema","schema":{}}}}`), description{"schema": "{}"}},
		{"Python's notation", with("input.value", `{"messages":["ChatMessage()"]}`, in+"0.message.content", "Hi"), description{"history": "user: Hi"}},
		{"numeric order", with(in+"10.message.content", "b", in+"9.message.content", "a"), description{"history": "user: a | user: b"}},
		{"gap", dropped(with(in+"1.message.content", "a", "last", "")), description{"history": wasDropped}},
		{"whole among dropped keys", dropped(with(out+"0.message.content", "a", "last", "")), description{"reply": "a"}},
		{"last but for a verdict", dropped(with(out+"0.message.content", "a", "repair.verdict", "ok")), description{"reply": wasDropped}},
		{"a result is missing", with(in+"0.message.tool_calls.0.tool_call.function.name", "f", in+"0.message.tool_calls.0.tool_call.function.arguments", ""), description{"shows": ""}},
		{"hidden", with("input.value", "__REDACTED__", "output.value", "__REDACTED__"), description{"history": redacted, "reply": redacted}},
		{"blanked", with(in+"0.message.content", "", call+"name", "f", call+"arguments", ""), description{"reply": redacted}},
		{"blanked with the raw request", with("input.value", "", out+"0.message.content", ""), description{"reply": redacted}},
		{"only the request is blank", with(in+"0.message.content", "", out+"0.message.content", "a"), description{"reply": "a"}},
		{"only the reply is blank", with(in+"0.message.content", "Hi", out+"0.message.content", ""), description{"reply": ""}},
		{"arguments removed", with(call+"name", "f"), description{"reply": notRecorded}},
		{"role alone", with(out+"0.message.role", "assistant"), description{"reply": notRecorded}},
		{"calls only in the cut copy", with("output.value", `{"id":"r","choices":[{`, "llm.finish_reason", "tool_calls", out+"0.message.content", "a"),
			description{"reply": cutBySDK, "id": "r"}},
		{"stream", spanOf(recent, stream.with("llm.finish_reason", "end_turn", "llm.token_count.prompt", 5)),
			description{"reply": "a", "error": "//", "usage": "in 5 out ? read 0 write 0 reasoning ?", "shows": "reply-signatures"}},
		{"abandoned stream", spanOf(recent, stream), description{"error": "cancelled//"}},
		{"an older stream's parallel calls", spanOf(openAI+" 3.2.5", glued), description{"reply": "!" + string(InstrumentationFault)}},
		{"an older stream's one call", spanOf(openAI+" 3.2.5", streamedCall.with(call+"arguments", "{}")), description{"reply": "f#({})"}},
		{"the model's own glued arguments", spanOf(openAI+" 4.4.6", glued), description{"reply": "f#({}{})"}},
		{"older stream", spanOf("@arizeai/openinference-instrumentation-anthropic 0.1.10", stream), description{"error": "//", "shows": ""}},
		{"incomplete response", with("output.value", `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[]}`), description{"finish": "length", "reply": ""}},
		{"items", named("OpenAI Responses", with(out+"0.message.content", "a", out+"1.message.function_call_name", "f", out+"1.message.function_call_arguments_json", "{}")), description{"reply": "a + f#({})"}},
		{"choices", with(out+"0.message.content", "a", out+"1.message.content", "b"), description{"reply": "a"}},
		{"completion", with("output.value", `{"choices":[{"text":"a","finish_reason":"stop"}]}`), description{"reply": "a", "finish": "stop"}},
		{"Gemini", with("output.value", `{"candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"SAFETY"}]}`), description{"reply": "a", "finish": "content_filter"}},
		{"LangChain's invalid call", with("output.value", `{"generations":[[{"message":{"type":"ai","id":"run-1","content":"","tool_calls":[],"invalid_tool_calls":[{"name":"f","args":"{'a'"}]}}]]}`),
			description{"reply": "f#({'a')", "id": ""}},
		{"LangChain's chunks", with("output.value", `{"generations":[[{"message":{"type":"AIMessageChunk","tool_calls":[{"name":"f","args":{}}],"tool_call_chunks":[{"name":"f","args":"{\"a"}]}}]]}`),
			description{"reply": `f#({"a)`}},
		{"thread", with("metadata", `{"thread_id":"t"}`), description{"conversation": "t"}},
		{"agent", spanOf("", pairs{"openinference.span.kind", "AGENT", "agent.name", "a", "llm.token_count.prompt", 5}),
			description{"kind": "container invoke_agent", "agent": "a", "usage": "in 5 out ? read ? write ? reasoning ?"}},
		{"documents", spanOf("", retriever.with("retrieval.documents.0.document.score", 0.5, "retrieval.documents.1.document.metadata", `{"score":1}`)), description{"search": "q: 2 of ? [0.5 1]"}},
		{"no documents", spanOf("", retriever.with("output.value", `{"documents":[]}`)), description{"search": "q: 0 of ? []"}},
		{"documents off", spanOf("", retriever), description{"search": notRecorded}},
	})
}

func TestLengthLimitInFlatKeys(t *testing.T) {
	text := func(start, filler string, n int) string { return start + strings.Repeat(filler, n-len(start)) }
	var cases []readCase
	for _, c := range []struct {
		name, reply, other string
		cut                bool
	}{
		{"as long as another", text("", "a", 77), text("", "b", 77), true},
		{"as long in characters", text("", "é", 77), text("", "b", 77), true},
		{"as long in UTF-16", text("", "😀", 40), text("", "b", 80), true},
		{"as long as its copy", text("", "a", 77), text("", "a", 77), false},
		{"as long, but short", text("", "a", 49), text("", "b", 49), false},
		{"another is longer", text("", "a", 512), text("", "b", 513), false},
		{"very round", text("", "a", 512), "", true},
		{"very round sentence", text("", "a", 511) + ".", "", false},
		{"very round, in fenced JSON", text("```{", "a", 511) + ".", "", true},
		{"round prose", text("", "a", 300), "", false},
		{"round unfinished JSON", text(`{"a":"`, "a", 300), "", true},
		{"the model's own cut", text(`{"a":"`, "a", 301), "", false},
		{"whole JSON", text(`{"a":"`, "a", 510) + `"}`, text("", "b", 512), false},
		{"with a note", "a...[truncated]", "", true},
	} {
		want := c.reply
		if c.cut {
			want = cutBySDK
		}
		cases = append(cases, readCase{c.name, spanOf("", pairs{"gen_ai.completion.0.content", c.reply, "other", c.other}), description{"reply": want}})
	}
	checkCases(t, cases)
}

func TestOpenLLMetry(t *testing.T) {
	const js, out = "@traceloop/instrumentation-anthropic", "gen_ai.completion."
	flat := pairs{"llm.request.type", "chat"}
	claude := flat.with("gen_ai.system", "Anthropic")
	const blocks = `[{"type":"text","text":"a"}]`
	checkCases(t, []readCase{
		{"Python", spanOf("opentelemetry.instrumentation.anthropic", claude.with("gen_ai.openai.api_base", "https://h/v1/",
			"gen_ai.usage.prompt_tokens", 9, "gen_ai.usage.cache_read_input_tokens", 4,
			"gen_ai.prompt.0.role", "assistant", "gen_ai.prompt.0.tool_calls.0.name", "f", "gen_ai.prompt.0.tool_calls.0.arguments", "{}",
			"gen_ai.prompt.1.role", "tool", "gen_ai.prompt.1.tool_call_id", "1", "gen_ai.prompt.1.content", blocks,
			out+"0.role", "thinking", out+"0.content", "r", out+"1.content", "a", out+"1.finish_reason", "end_turn")),
			description{"usage": "in 9 out ? read 4 write ? reasoning ? scope", "server": "h", "history": "assistant: f#({}) | tool: #1=a",
				"reply": "<r> + a", "finish": "stop", "shows": "calls"}},
		{"the model's own list", spanOf("", flat.with(out+"0.content", blocks)), description{"reply": blocks}},
		{"cut blocks", spanOf(js, claude.with(out+"0.content", blocks[:20])), description{"reply": cutBySDK}},
		{"streamed call", spanOf(js, claude.with(out+"0.content", `[{"type":"tool_use","name":"f","input":{}}]`)), description{"reply": faulty}},
		{"call without arguments", spanOf(js, claude.with(out+"0.content", `[{"type":"tool_use","name":"f","input":{}}]`, out+"0.finish_reason", "tool_use")), description{"reply": "f#({})"}},
		{"streamed thinking", spanOf(js, claude.with(out+"0.content", `[{"type":"thinking","thinking":""},{"type":"text","text":"a"}]`)), description{"reply": "a", "shows": ""}},
		{"content off", spanOf("", flat.with(out+"0.finish_reason", "length")), description{"reply": notRecorded, "finish": "length"}},
		{"tool", spanOf("", pairs{"traceloop.span.kind", "tool", "traceloop.entity.name", "f", "traceloop.entity.input", `{"input_str":"x","inputs":{"a":1},"metadata":{}}`,
			"traceloop.entity.output", `{"output":{"kwargs":{"content":"r","tool_call_id":"1"}}}`}), description{"run": `f#1({"a":1})=r`}},
		{"agent", spanOf("", pairs{"traceloop.span.kind", "agent", "traceloop.entity.name", "a"}), description{"kind": "container invoke_agent", "agent": "a"}},
	})
}

func TestVercelLegacy(t *testing.T) {
	with := func(id string, p ...any) *span.Span { return spanOf("ai", pairs{"ai.operationId", id}.with(p...)) }
	const stream = "ai.streamText.doStream"
	usage := func(provider string, p ...any) *span.Span {
		return with(stream, pairs{"ai.model.provider", provider, "ai.usage.inputTokens", 40, "ai.usage.outputTokens", 9, "ai.usage.cachedInputTokens", 5}.with(p...)...)
	}
	const metadata = "ai.response.providerMetadata"
	const wholeUsage = `{"anthropic":{"usage":{"input_tokens":34,"output_tokens":9,"cache_read_input_tokens":5,"cache_creation_input_tokens":1}}}`
	checkCases(t, []readCase{
		{"version 5 on Anthropic", usage("anthropic.messages", metadata, `{"anthropic":{"cacheCreationInputTokens":1}}`), description{"usage": "in 46 out 9 read 5 write 1 reasoning ? scope"}},
		{"counts from the stream's start", usage("anthropic.messages", metadata, `{"anthropic":{"usage":{"input_tokens":40,"output_tokens":1,"cache_read_input_tokens":5}}}`),
			description{"usage": "in 45 out 9 read 5 write ? reasoning ? scope", "at least": "?"}},
		{"no metadata", usage("anthropic.messages"), description{"usage": "in ? out 9 read 5 write ? reasoning ? scope", "at least": "45"}},
		{"version 6", usage("anthropic.messages", "ai.request.headers.user-agent", "ai/6.0.1"), description{"usage": "in 40 out 9 read 5 write ? reasoning ? scope"}},
		{"version 6, which does not say so on streamObject", usage("anthropic.messages", metadata, wholeUsage), description{"usage": "in 40 out 9 read 5 write 1 reasoning ? scope"}},
		{"its parent", with("ai.streamObject", "ai.model.provider", "anthropic.messages", "ai.usage.inputTokens", 40, "ai.usage.cachedInputTokens", 5, metadata, wholeUsage),
			description{"usage": "in 40 out 9 read 5 write 1 reasoning ? scope"}},
		{"version 6 on Gemini", usage("google.vertex.chat", "ai.usage.reasoningTokens", 2, metadata, `{"google":{"usageMetadata":{"promptTokenCount":40,"candidatesTokenCount":7,"thoughtsTokenCount":2}}}`),
			description{"usage": "in 40 out 9 read 5 write ? reasoning 2 scope"}},
		{"an object has no tools", with("ai.streamObject.doStream"), description{"tools": ""}},
		{"version 5 on Bedrock", usage("amazon-bedrock"), description{"usage": "in 45 out 9 read 5 write ? reasoning ? scope", "model": "aws.bedrock//"}},
		{"version 5 on Gemini", usage("google.vertex.chat", "ai.usage.reasoningTokens", 2), description{"usage": "in 40 out 11 read 5 write ? reasoning 2 scope", "model": "gcp.vertex_ai//"}},
		{"parent's metadata is the last step's", with("ai.streamText", "ai.usage.inputTokens", 40, metadata, `{"anthropic":{"usage":{"input_tokens":90}}}`),
			description{"kind": "container invoke_agent", "usage": "in 40 out ? read ? write ? reasoning ?"}},
		{"object", with("ai.generateObject.doGenerate", "ai.response.object", "{", "ai.response.reasoning", "r", "ai.response.id", "aiobj-1"), description{"request": "json", "reply": "<r> + {", "id": ""}},
		{"schema", with("ai.generateObject", "ai.schema", `{"type":"object"}`), description{"schema": `{"type":"object"}`}},
		{"schema of a list", with("ai.generateObject", "ai.schema", `{"type":"object"}`, "ai.settings.output", "array"), description{"schema": ""}},
		{"calls dropped", dropped(with(stream, "ai.response.text", "")), description{"reply": wasDropped}},
		{"embedding", with("ai.embedMany.doEmbed"), description{"kind": "other embeddings"}},
		{"embedding's parent", with("ai.embedMany"), description{"kind": "container invoke_workflow"}},
	})
}

func TestAnthropicSDK(t *testing.T) {
	const scope = "com.anthropic.sdk.python"
	const hollow = `{"role":"user","parts":[]}`
	fitted := chat.with("anthropic.content.truncated", true, systemKey, "[]", outputKey, replyOf(`"a"`))
	cutCall := chat.with(outputKey, replyOf(`{"type":"tool_call","name":"f","arguments":{}}`), "anthropic.message.stop_reason", "max_tokens")
	tool := pairs{"gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "f", "anthropic.tool_result.content", `[{"type":"text","text":"r"}]`}
	checkCases(t, []readCase{
		{"budget took old messages", spanOf(scope, fitted.with(inputKey, "["+hollow+","+hello+"]")), description{"reply": "a", "history": cutBySDK, "system": cutBySDK}},
		{"budget took all messages", spanOf(scope, fitted.with(inputKey, "["+hollow+"]")), description{"reply": cutBySDK}},
		{"helper closed the arguments", spanOf(scope, cutCall.with("gen_ai.request.stream", true)), description{"reply": faulty}},
		{"the provider closed them", spanOf(scope, cutCall), description{"reply": "f#({})", "finish": "length"}},
		{"abandoned stream", spanOf(scope, chat.with("gen_ai.request.stream", true)), description{"error": "cancelled//"}},
		{"counting tokens", spanOf(scope, pairs{"gen_ai.request.model", "m"}), description{"kind": "none"}},
		{"tool", spanOf(scope, tool.with("gen_ai.tool.call.arguments", "{}")), description{"run": "f#({})=r"}},
		{"fitted tool", spanOf(scope, tool.with("anthropic.content.truncated", true)), description{"run": "f#(" + cutBySDK + ")=" + cutBySDK}},
	})
}

func TestOTelJS(t *testing.T) {
	responses := func(arguments string, p ...any) *span.Span {
		return spanOf("@opentelemetry/instrumentation-openai", chat.with("gen_ai.response.id", "resp_1", finishKey, []string{"tool_call"}).with(p...),
			event(eventDetails, outputKey, replyOf(`{"type":"tool_call","id":"fc","call_id":"1","name":"f","arguments":"`+arguments+`"}`)))
	}
	checkCases(t, []readCase{
		{"whole call", responses("{}"), description{"dialect": "otel-js", "reply": "f#1({})", "finish": "tool_calls"}},
		{"unfinished call", responses("{"), description{"reply": "f#1({)", "finish": ""}},
		{"at the token limit", responses("{", "gen_ai.request.max_tokens", 9, "gen_ai.usage.output_tokens", 9), description{"finish": "length"}},
	})
}

func TestPydanticAI(t *testing.T) {
	const scope, parameters = "pydantic-ai", "model_request_parameters"
	checkCases(t, []readCase{
		{"call", spanOf(scope, chat.with("gen_ai.system", "anthropic", "gen_ai.usage.input_tokens", 9,
			"gen_ai.usage.cache_read.input_tokens", 4, "gen_ai.usage.details.cache_read_tokens", 4,
			parameters, `{"function_tools":[{"name":"f","parameters_json_schema":{}}],"output_tools":[{"name":"final_result"}],"output_mode":"tool","output_object":{"json_schema":{}}}`,
			inputKey, `[{"role":"user","parts":[{"type":"tool_call_response","id":"1","result":"r"}]}]`, outputKey, replyOf(`{"type":"thinking","content":"t"}`))),
			description{"dialect": scope, "usage": "in 9 out ? read 4 write 0 reasoning ? scope", "tools": "f{} final_result", "request": "", "history": "tool: #1=r", "reply": "<t>"}},
		{"native output", spanOf(scope, chat.with(parameters, `{"output_mode":"native","output_object":{"json_schema":{}}}`)), description{"request": "json", "schema": "{}"}},
		{"events", spanOf(scope, chat.with("events", `[{"event.name":"gen_ai.user.message","role":"user","content":"Hi"},{"event.name":"gen_ai.choice","message":{"role":"assistant","content":"a"}}]`)),
			description{"history": "user: Hi", "reply": "a"}},
		{"events without content", spanOf(scope, chat.with("events", `[{"event.name":"gen_ai.choice","message":{"role":"assistant"}}]`)), description{"reply": notRecorded}},
		{"older tool", spanOf(scope, pairs{"gen_ai.tool.name", "f", "tool_arguments", "{}", "tool_response", "r"}), description{"run": "f#({})=r"}},
		{"run", spanOf(scope, pairs{"agent_name", "a", "gen_ai.aggregated_usage.input_tokens", 9, "gen_ai.aggregated_usage.output_tokens", 2}),
			description{"kind": "container invoke_agent", "agent": "a", "usage": "in 9 out 2 read ? write ? reasoning ?"}},
	})
}

func TestGoogleADK(t *testing.T) {
	const scope, prefix = "gcp.vertex.agent", "gcp.vertex.agent."
	call := func(model string, p ...any) *span.Span {
		return named("call_llm", spanOf(scope, pairs{"gen_ai.system", scope, "gen_ai.request.model", model, "gen_ai.usage.output_tokens", 5}.with(p...)))
	}
	const response = `{"content":{"parts":[{"function_call":{"name":"f","args":{}},"thought_signature":"sig"}]},"finish_reason":"STOP",
		"usage_metadata":{"prompt_token_count":9,"candidates_token_count":5,"thoughts_token_count":2}}`
	tool := func(name, result string) *span.Span {
		return spanOf(scope, pairs{"gen_ai.tool.name", name, prefix + "llm_request", "{}", prefix + "tool_call_args", "{}", prefix + "tool_response", result})
	}
	inner := pairs{"gen_ai.operation.name", "generate_content", "gen_ai.system", "gemini", "gen_ai.usage.output_tokens", 5}
	checkCases(t, []readCase{
		{"call", call("gemini-3", prefix+"session_id", "s", prefix+"llm_response", response, prefix+"llm_request",
			`{"model":"gemini-3","config":{"system_instruction":"Rules","response_mime_type":"application/json","tools":[{"function_declarations":[{"name":"f"}]}]},"contents":[{"role":"user","parts":[{"text":"Hi"}]}]}`),
			description{"dialect": "google-adk", "conversation": "s", "model": "/gemini-3/", "system": "Rules", "tools": "f", "history": "user: Hi", "request": "json",
				"reply": "f#({})~sig", "usage": "in 9 out 7 read ? write ? reasoning 2 scope", "shows": "reply-signatures calls"}},
		{"another provider", call("gpt-5", prefix+"llm_response", response), description{"usage": "in 9 out 5 read ? write ? reasoning 2 scope"}},
		{"content off", call("gemini-3", prefix+"llm_request", "{}", prefix+"llm_response", "{}", "gen_ai.usage.experimental.reasoning_tokens", 2),
			description{"reply": notRecorded, "history": notRecorded, "usage": "in ? out 7 read ? write ? reasoning 2 scope"}},
		{"one chunk", call("gemini-3", prefix+"llm_response", `{"content":{"parts":[{"text":"{"}]},"partial":true}`), description{"reply": notRecorded}},
		{"inner span of version 1", spanOf(scope+" 1.25.0", inner.with("gen_ai.request.model", "gemini-3")), description{"kind": "container generate_content", "usage": "in ? out ? read ? write ? reasoning ?"}},
		{"inner span", spanOf(scope+" 2.5.0", inner.with("gen_ai.request.model", "gpt-5")), description{"kind": "call generate_content", "model": "/gpt-5/"}},
		{"tool without arguments", tool("f", `{"result":1}`), description{"run": `f#({})={"result":1}`}},
		{"tool's content off", tool("f", "{}"), description{"run": "f#(" + notRecorded + ")=" + notRecorded}},
		{"merged tools", tool("(merged tools)", "{}"), description{"kind": "other merged_tools"}},
	})
}

func TestStrands(t *testing.T) {
	base := pairs{"gen_ai.event.start_time", "t", "gen_ai.system", "strands-agents"}
	call := func(model string, events ...span.Event) *span.Span {
		return spanOf("", base.with(chat...).with("gen_ai.request.model", model, "gen_ai.usage.input_tokens", 9, "gen_ai.usage.cache_read_input_tokens", 4), events...)
	}
	tool := base.with("gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "f")
	checkCases(t, []readCase{
		{"call", call("us.anthropic.claude-4", event("gen_ai.user.message", "content", `[{"text": "Hi"}]`),
			event("gen_ai.tool.message", "content", `[{"toolResult": {"toolUseId": "1", "content": [{"text": "r"}]}}]`),
			event(eventChoice, "finish_reason", "tool_use", "message", `[{"toolUse": {"toolUseId": "2", "name": "f", "input": {}}}]`)),
			description{"dialect": "strands", "model": "aws.bedrock/us.anthropic.claude-4/", "history": "user: Hi | tool: #1=r", "reply": "f#2({})",
				"finish": "tool_calls", "system": notRecorded, "usage": "in 13 out ? read 4 write ? reasoning ? scope"}},
		{"Anthropic", call("claude-4"), description{"usage": "in 13 out ? read 4 write ? reasoning ? scope"}},
		{"OpenAI", call("gpt-5"), description{"model": "/gpt-5/", "usage": "in 9 out ? read 4 write ? reasoning ? assumed"}},
		{"cycle", named("execute_event_loop_cycle", spanOf("", base)), description{"kind": "container agent_step"}},
		{"tool", spanOf("", tool.with("gen_ai.tool.status", "error"), event("gen_ai.tool.message", "content", "{}"), event(eventChoice, "message", `[{"text": "no"}]`)),
			description{"run": "f#({})=no", "error": "failed//"}},
		{"tool in later conventions", spanOf("", tool, event(eventDetails, inputKey, `[{"parts":[{"arguments":{}}]}]`), event(eventDetails, outputKey, `[{"parts":[{"response":[{"text":"r"}]}]}]`)),
			description{"run": "f#({})=r"}},
	})
}

func TestClaudeCode(t *testing.T) {
	with := func(name string, p ...any) *span.Span {
		return named("claude_code."+name, spanOf("", pairs{"span.type", name, "session.id", "s"}.with(p...)))
	}
	checkCases(t, []readCase{
		{"request", with("llm_request", "model", "m", "input_tokens", 40, "output_tokens", 2, "cache_read_tokens", 5, "cache_creation_tokens", 1,
			"stop_reason", "tool_use", "agent_id", "a", "request_id", "r"),
			description{"dialect": "claude-code", "model": "anthropic/m/", "usage": "in 46 out 2 read 5 write 1 reasoning ? scope", "finish": "tool_calls",
				"agent": "a", "id": "r", "conversation": "s", "reply": notRecorded}},
		{"failed request", with("llm_request", "success", false, "error", "busy"), description{"error": "failed//busy"}},
		{"tool", with("tool", "tool_name", "Bash", "tool_input", "[TOOL INPUT: Bash]\n{}", "new_context", "r", "new_context_truncated", true), description{"run": "Bash#({})=" + cutBySDK}},
		{"execution", with("tool.execution"), description{"kind": "other claude_code.tool.execution"}},
		{"interaction", with("interaction"), description{"kind": "container invoke_agent"}},
	})
}
