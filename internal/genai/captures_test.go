package genai

import (
	"maps"
	"strings"
	"testing"
)

// Each capture is one turn: a call that asks for the weather, then a call that is given the result.
func TestCaptures(t *testing.T) {
	const (
		thought   = "<I should look up Paris.>"
		signed    = thought + "~bW9"
		arguments = `({"city":"Paris","unit":"celsius"})`
		result    = `{"city":"Paris","temp":18,"sky":"cloudy"}`
		claude    = "anthropic/claude-sonnet-4-5/claude-sonnet-4-5-20250929"
		gpt       = "openai/gpt-4.1/gpt-4.1-2025-04-14"
		gpt5      = "openai/gpt-5/gpt-5-2025-08-07"
		all       = "reply-signatures history-signatures calls"
		absent    = "!" + string(NotRecorded)
		fault     = "!" + string(InstrumentationFault)
	)
	call := func(id string) string { return "get_weather#" + id + arguments }
	history := func(reply, id string) string {
		return "user: What is the weather in Paris? | assistant: " + reply + " | tool: #" + id + "=" + result
	}
	thinking, signing := thought+" + "+call("toolu_01a"), signed+" + "+call("toolu_01a")

	for file, c := range map[string]struct {
		// reply is the first call's. It is in the second call's history too, unless that is given.
		reply, callID string
		tools, run    bool
		second        description
	}{
		"anthropic-sdk-1.25.0-anthropic": {thinking, "toolu_01a", false, false, description{"dialect": "anthropic-sdk", "model": claude,
			"id": "msg_mock02", "usage": "in 1334 out 46 read 1210 write 102 reasoning 0 scope", "write 1h": "0", "shows": "calls"}},
		"openinference-0.2.8-anthropic": {signing, "toolu_01a", true, false, description{"dialect": "openinference", "model": claude,
			"id": "msg_mock02", "usage": "in 1334 out 46 read 1210 write 102 reasoning 0 scope", "shows": all, "conversation": "conv-0001"}},
		"openinference-4.4.6-openai": {call("call_01a"), "call_01a", true, false, description{"model": gpt,
			"id": "chatcmpl-mock02", "usage": "in 1334 out 46 read 1210 write ? reasoning 0 scope", "shows": all}},
		"openinference-4.4.6-openai-responses": {signed + " + " + call("call_01a"), "call_01a", true, false, description{"model": gpt5,
			"id": "resp_mock02", "usage": "in 1334 out 46 read 1210 write ? reasoning 0 scope", "shows": all}},
		"openinference-langchain-4.2.1-anthropic": {signing, "toolu_01a", true, true, description{"model": claude,
			"id": "msg_mock02", "usage": "in 1334 out 46 read 1210 write 102 reasoning 0 scope", "shows": all}},
		"openinference-langchain-4.2.1-openai": {call("call_01a"), "call_01a", true, true, description{"model": gpt,
			"id": "chatcmpl-mock02", "usage": "in 1334 out 46 read 1210 write ? reasoning 0 scope"}},
		"traceloop-0.22.5-openai": {call(""), "", true, false, description{"dialect": "openllmetry-flat", "model": gpt,
			"usage": "in 1334 out 46 read ? write ? reasoning ?", "shows": "", "history": history("", "")}},
		"traceloop-0.22.6-anthropic": {signing, "toolu_01a", false, false, description{"model": claude,
			"usage": "in ? out 46 read ? write ? reasoning ? scope", "at least": "22", "shows": all}},
		"traceloop-0.27.0-anthropic": {thinking, "toolu_01a", false, false, description{"dialect": "openllmetry",
			"usage": "in 1334 out 46 read 1210 write 102 reasoning ? part-exceeds-whole", "at least": "?", "shows": "calls"}},
		"traceloop-0.27.0-anthropic-stream": {fault, "", false, false, description{"finish": "", "history": history(thinking, "toolu_01a")}},
		"traceloop-0.27.0-openai":           {call("call_01a"), "call_01a", true, false, description{"id": "chatcmpl-mock02", "shows": "calls"}},
		"traceloop-0.27.0-openai-responses": {fault, "", false, false, description{"finish": "", "system": absent,
			"history": history(signed+" + "+call("call_01a"), "call_01a"), "shows": "history-signatures calls"}},
		"vercel-ai-5.0.299-anthropic": {call("toolu_01a"), "toolu_01a", true, true, description{"dialect": "vercel-legacy", "model": claude,
			"usage": "in 1334 out 46 read 1210 write 102 reasoning 0 part-exceeds-whole", "history": history(signing, "toolu_01a"),
			"shows": "history-signatures calls", "agent": "travel-agent", "conversation": "conv-0001"}},
		"vercel-ai-7.0.185-anthropic": {thinking, "toolu_01a", true, true, description{"dialect": "vercel", "model": claude,
			"usage": "in 1334 out 46 read 1210 write 102 reasoning ? scope", "shows": "calls"}},
		"vercel-ai-legacy-7.0.185-openai": {call("call_01a"), "call_01a", true, true, description{"model": gpt,
			"id": "chatcmpl-mock02", "usage": "in 1334 out 46 read 1210 write ? reasoning 0 scope"}},
	} {
		t.Run(file, func(t *testing.T) {
			r, byKind := NewReader(Config{}), map[string][]description{}
			for _, s := range loadSpans(t, "testdata/"+file+".json") {
				got := describe(r.Read(s))
				byKind[got["kind"]] = append(byKind[got["kind"]], got)
			}
			calls, runs := byKind["call chat"], byKind["tool execute_tool"]
			if len(calls) != 2 || c.run != (len(runs) == 1) {
				t.Fatalf("got %d calls and %d tool runs", len(calls), len(runs))
			}
			first := description{"reply": c.reply}
			if c.reply != fault {
				first["finish"] = string(FinishToolCalls)
			}
			first.check(t, calls[0])
			second := description{
				"reply": "It is 18 °C and cloudy in Paris.", "finish": "stop", "max": "2048", "history": history(c.reply, c.callID),
				"system": "You are a travel support agent. Use the tools when they help.",
			}
			maps.Copy(second, c.second)
			second.check(t, calls[1])
			if tools := calls[1]["tools"]; c.tools != (strings.HasPrefix(tools, "get_weather{") && strings.Contains(tools, " get_order_status{")) {
				t.Errorf("tools: got %s", tools)
			}
			for _, run := range runs {
				description{"run": call(c.callID) + "=" + result}.check(t, run)
			}
		})
	}
}
