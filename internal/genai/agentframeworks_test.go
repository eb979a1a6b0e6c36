package genai

import (
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

func TestStrandsCountsItsCacheOnce(t *testing.T) {
	const older, newer = "gen_ai.usage.cache_read_input_tokens", "gen_ai.usage.cache_read.input_tokens"
	call := func(model, cacheKey string, input, total int) *span.Span {
		return spanOf("", chat.with("gen_ai.event.start_time", "t", "gen_ai.request.model", model, cacheKey, 400,
			"gen_ai.usage.input_tokens", input, "gen_ai.usage.output_tokens", 10, "gen_ai.usage.total_tokens", total))
	}
	const bedrock, want = "us.anthropic.claude-4", "in 1000 out 10 read 400 write ? reasoning ? "
	checkCases(t, []readCase{
		{"Bedrock's counter", call(bedrock, older, 600, 1010), description{"usage": want + "total"}},
		{"Bedrock's counter beside the newer key", call(bedrock, newer, 600, 1010), description{"usage": want + "total"}},
		{"Bedrock with the cache added", call(bedrock, older, 1000, 1010), description{"usage": want + "scope"}},
		{"Anthropic's counter", call("claude-4", older, 600, 610), description{"usage": want + "scope"}},
		{"Anthropic with the cache added", call("claude-4", newer, 1000, 1010), description{"usage": want + "scope"}},
	})
}

func TestStrandsUnderTheLatestConventions(t *testing.T) {
	base := chat.with("gen_ai.event.start_time", "t")
	checkCases(t, []readCase{
		{"Bedrock's blocks", spanOf("", base.with(
			inputKey, `[{"role":"user","parts":[{"type":"text","content":"Hi"},{"type":"cachePoint","content":{"type":"default"}}]}]`,
			outputKey, replyOf(`{"type":"reasoningContent","content":{"reasoningText":{"text":"t","signature":"sig"}}},{"type":"text","content":"a"}`))),
			description{"history": "user: Hi", "reply": "<t>~sig + a"}},
		{"cancelled", spanOf("", base.with("strands.cancellation.type", "CancelledError")), description{"finish": "cancelled"}},
	})
}

func TestStrandsThroughOpenInference(t *testing.T) {
	const reply = "llm.output_messages.0.message."
	checkCases(t, []readCase{{"a call", spanOf("strands.telemetry.tracer", chat.with(strandsStartKey, "t", "openinference.span.kind", "LLM",
		"llm.input_messages.0.message.role", "user", "llm.input_messages.0.message.content", "Hi",
		reply+"role", "assistant", reply+"finish_reason", "tool_use", reply+"tool_calls.0.tool_call.id", "c",
		reply+"tool_calls.0.tool_call.function.name", "f", reply+"tool_calls.0.tool_call.function.arguments", "{}",
		"input.value", `{"messages":[{"message.role":"user","message.content":"Hi"}]}`,
		"output.value", `{"choices":[{"finish_reason":"tool_use","message":{"content":"","role":"assistant"}}]}`)),
		description{"history": "user: Hi", "reply": "f#c({})", "finish": "tool_calls", "tools": "!content-not-recorded"}}})
}

func TestGoogleADKWithLessRecorded(t *testing.T) {
	call := pairs{"gen_ai.request.model", "gemini-3", "gen_ai.usage.output_tokens", 5, "gcp.vertex.agent.event_id", "e"}
	inner := call.with("gen_ai.operation.name", "generate_content")
	checkCases(t, []readCase{
		{"no placeholders for content", named("call_llm", spanOf("gcp.vertex.agent 1.18.0", call)), description{"kind": "call generate_content"}},
		{"no scope", named("call_llm", spanOf("", call)), description{"dialect": "google-adk", "kind": "call generate_content"}},
		{"inner span with no scope", spanOf("", inner), description{"kind": "container generate_content"}},
		{"inner span that counts reasoning", spanOf("", inner.with("gen_ai.usage.reasoning.output_tokens", 2)), description{"kind": "call generate_content"}},
	})
}

func TestAgentFrameworksThroughOpenInference(t *testing.T) {
	query := func(scope string, prompt int) *span.Span {
		return named("ClaudeAgentSDK.query", spanOf(scope, pairs{"openinference.span.kind", "AGENT", "llm.system", "anthropic", "llm.model_name", "us.anthropic.claude-4",
			"llm.token_count.prompt", prompt, "llm.token_count.completion", 10, "llm.token_count.total", prompt + 10, "llm.token_count.prompt_details.cache_read", 400}))
	}
	tool := func(input string) *span.Span {
		return spanOf("", pairs{"openinference.span.kind", "TOOL", "tool.name", "f", "input.value", input, "output.value", "r"})
	}
	const positional = `{"args": [1], "sanitize_inputs_outputs": false, "kwargs": {}}`
	checkCases(t, []readCase{
		{"Claude Agent SDK", query("openinference.instrumentation.claude_agent_sdk 0.1.8", 600),
			description{"model": "aws.bedrock/us.anthropic.claude-4/", "usage": "in 1000 out 10 read 400 write ? reasoning ? scope"}},
		{"Claude Agent SDK with no scope", query("", 4), description{"usage": "in 404 out 10 read 400 write ? reasoning ? part-exceeds-whole"}},
		{"smolagents on LiteLLM", named("LiteLLMModel.generate", spanOf("", pairs{"openinference.span.kind", "LLM", "llm.model_name", "bedrock/m"})),
			description{"model": "litellm/bedrock/m/"}},
		{"smolagents' tool", tool(`{"args": [], "sanitize_inputs_outputs": true, "kwargs": {"a": 1}}`), description{"run": `f#({"a": 1})=r`}},
		{"smolagents' tool with positional arguments", tool(positional), description{"run": "f#(" + positional + ")=r"}},
	})
}

func TestItemsThatPythonPrintedAreRead(t *testing.T) {
	reply := func(texts ...string) *span.Span {
		var parts []pairs
		for _, text := range texts {
			parts = append(parts, pairs{"type", "text", "content", text})
		}
		return spanOf("", chat.with(outputKey, []pairs{{"role", "assistant", "parts", parts}}))
	}
	const call = `ResponseFunctionToolCall(arguments='{"a":1,}', call_id='1', name='f', type='function_call', id='fc', namespace=None, status='completed')`
	checkCases(t, []readCase{
		{"reasoning and a call", reply(`ResponseReasoningItem(id='rs', summary=[Summary(text='t', type='summary_text')], type='reasoning', content=None)`, call),
			description{"reply": `<t> + f#1({"a":1,})`}},
		{"a message", reply(`ResponseOutputMessage(id='m', content=[ResponseOutputText(annotations=[], text='a', type='output_text')], role='assistant', type='message')`),
			description{"reply": "a"}},
		{"cut", reply(call[:60]), description{"reply": lost(CutBySDK, "")}},
		{"an unknown item", reply(`ResponseNovelty(type='novelty', text='x')`), description{"reply": lost(Unreadable, "")}},
		{"prose", reply("Response(s) vary"), description{"reply": "Response(s) vary"}},
		{"content off", reply("readacted"), description{"reply": lost(Redacted, "")}},
	})
}

func TestContentThatADOTMoved(t *testing.T) {
	side := func(contents ...any) pairs {
		var messages []pairs
		for _, content := range contents {
			messages = append(messages, pairs{"content", content})
		}
		return pairs{"messages", messages}
	}
	moved := func(input, output pairs) span.Event { return logRecord("scope", "input", input, "output", output) }
	llm := pairs{"openinference.span.kind", "LLM", "llm.output_messages.0.message.role", "assistant"}
	strands := pairs{"gen_ai.event.start_time", "t"}
	checkCases(t, []readCase{
		{"OpenInference's call", spanOf("", llm.with("input.mime_type", "application/json", "output.mime_type", "application/json"),
			moved(side(`{"model":"m","messages":[{"role":"user","content":"Hi"}]}`, "Hi"), side(`{"choices":[{"message":{"content":"a"}}]}`, "a"))),
			description{"history": "user: Hi", "reply": "a"}},
		{"only its messages", spanOf("", llm, moved(side("Hi"), side("an earlier answer", "a"))), description{"history": notRecorded, "reply": notRecorded}},
		{"its tool, in a span event", spanOf("", pairs{"openinference.span.kind", "TOOL", "tool.name", "f"},
			event("scope", EventContentKey, pairs{"input", side("{}"), "output", side("r")})), description{"run": "f#({})=r"}},
		{"Strands' call", spanOf("", strands.with(chat...), moved(side(pairs{"content", `[{"text": "Hi"}]`}),
			side(pairs{"content", `[{"text": "an earlier answer"}]`}, pairs{"message", `[{"text": "a"}]`, "finish_reason", "end_turn"}))),
			description{"history": notRecorded, "reply": "a", "finish": "stop"}},
		{"Strands' tool", spanOf("", strands.with("gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "f"),
			moved(side(pairs{"content", "{}", "id", "1"}), side(pairs{"message", `[{"text": "r"}]`, "id", "1"}))), description{"run": "f#({})=r"}},
	})
}
