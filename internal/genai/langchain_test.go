package genai

import (
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

func serialized(class, fields string) string {
	return `{"lc":1,"type":"constructor","id":["langchain","schema","messages","` + class + `"],"kwargs":{` + fields + `}}`
}

func generation(finish, message string) string {
	return `{"generations":[[{"text":"","generation_info":{"finish_reason":"` + finish + `"},"message":` + message + `}]]}`
}

func TestLangChainObjects(t *testing.T) {
	asks := func(messages string) *span.Span {
		return spanOf("", llm.with("input.value", `{"messages":`+messages+`}`))
	}
	answers := func(output string) *span.Span { return spanOf("", llm.with("output.value", output)) }
	ai := func(fields string) string { return serialized("AIMessage", fields) }
	const (
		closed = `"tool_calls":[{"name":"f","id":"c","args":{"a":"x"}}]`
		counts = `"content":"a","usage_metadata":{"input_tokens":100,"output_tokens":9`
	)
	checkCases(t, []readCase{
		{"pairs", asks(`[["system","Be brief"],["human","Hi"]]`), description{"system": "Be brief", "history": "user: Hi"}},
		{"a batch of plain objects", asks(`[[{"type":"human","content":"Hi"},{"type":"function","name":"f","content":"1"}]]`), description{"history": "user: Hi | tool: #=1"}},
		{"a role of its own", asks(`[[` + serialized("ChatMessage", `"role":"assistant","content":"a"`) + `]]`), description{"history": "assistant: a"}},
		{"a bare message", answers(`{"type":"ai","content":"a","response_metadata":{"stop_reason":"end_turn","id":"r"}}`), description{"reply": "a", "finish": "stop", "id": "r"}},
		{"a bare message with a role", answers(`{"role":"assistant","content":"",` + closed + `}`), description{"reply": `f#c({"a":"x"})`}},
		{"one prompt's replies", answers(`{"generations":[{"message":` + ai(`"content":"a"`) + `}]}`), description{"reply": "a"}},
		{"a call that did not parse", answers(generation("length", ai(`"content":"",`+closed+`,"invalid_tool_calls":[{"name":"g","id":"d","args":"{\"a"}]`))),
			description{"reply": `f#c({"a":"x"}) + g#d({"a)`}},
		{"a cut call that was closed", answers(generation("length", ai(`"content":"",`+closed))), description{"reply": "!instrumentation-fault"}},
		{"the same with Anthropic's stream", answers(generation("max_tokens", ai(`"content":[{"type":"tool_use","id":"c","name":"f","input":{},"partial_json":"{\"a\":\"x"}],`+closed))),
			description{"reply": `f#c({"a":"x)`}},
		{"the same with the Responses API's item", answers(generation("length", ai(`"content":[{"type":"function_call","call_id":"c","name":"f","arguments":"{\"a\":\"x"}],`+closed))),
			description{"reply": `f#c({"a":"x)`}},
		{"a call that Anthropic closed", answers(generation("max_tokens", ai(`"content":[{"type":"tool_use","id":"c","name":"f","input":{"a":"x"}}],`+closed))),
			description{"reply": `f#c({"a":"x"})`}},
		{"a streamed call without arguments", answers(generation("tool_use", serialized("AIMessageChunk",
			`"content":[{"type":"tool_use","id":"c","name":"f","input":{}}],"tool_call_chunks":[{"name":"f","id":"c","args":""}]`))), description{"reply": `f#c({})`}},
		{"signatures", answers(ai(`"content":[{"type":"reasoning","reasoning":"r","extras":{"signature":"abc"}}],` + closed +
			`,"additional_kwargs":{"__gemini_function_call_thought_signatures__":{"c":"def"}}`)), description{"reply": `<r>~abc + f#c({"a":"x"})~def`}},
		{"a provider's own block", answers(ai(`"content":[{"type":"non_standard","value":{"type":"redacted_thinking","data":"abc"}}]`)), description{"reply": "<>~abc"}},
		{"names joined from two chunks", answers(generation("lengthlength", ai(`"content":"a","response_metadata":{"model_name":"gpt-4ogpt-4o"}`))),
			description{"finish": "length", "model": "//gpt-4o"}},
		{"usage without details", answers(ai(counts + `}`)), description{"usage": "in 100 out 9 read ? write ? reasoning ?"}},
		{"cache writes by lifetime", answers(ai(counts + `,"input_token_details":{"cache_creation":0,"ephemeral_5m_input_tokens":20,"ephemeral_1h_input_tokens":30}}`)),
			description{"usage": "in 100 out 9 read ? write 50 reasoning ? scope", "write 1h": "30"}},
		{"a service tier", answers(ai(counts + `,"input_token_details":{"flex_cache_read":60},"output_token_details":{"flex_reasoning":4}}`)),
			description{"usage": "in 100 out 9 read 60 write ? reasoning 4 scope"}},
	})
}
