package genai

import (
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/span"
)

const (
	notRecorded = "!" + string(NotRecorded)
	cutBySDK    = "!" + string(CutBySDK)
	redacted    = "!" + string(Redacted)
	unreadable  = "!" + string(Unreadable)
	wasDropped  = "!" + string(AttributesDropped)
	faulty      = "!" + string(InstrumentationFault)

	inputKey, outputKey, toolsKey = "gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.definitions"
	systemKey, finishKey          = "gen_ai.system_instructions", "gen_ai.response.finish_reasons"
	hello                         = `{"role":"user","parts":[{"type":"text","content":"Hi"}]}`
)

func chatWith(p ...any) *span.Span { return spanOf("", chat.with(p...)) }

func replyOf(parts string) string { return `[{"role":"assistant","parts":[` + parts + `]}]` }

func TestKinds(t *testing.T) {
	operation := func(name string) *span.Span { return spanOf("", pairs{"gen_ai.operation.name", name}) }
	checkCases(t, []readCase{
		{"plain", spanOf("", pairs{"http.method", "GET"}), description{"kind": "none"}},
		{"only context", spanOf("", pairs{"gen_ai.conversation.id", "c", "gen_ai.agent.name", "a"}), description{"kind": "none"}},
		{"generate_content", operation("generate_content"), description{"kind": "call generate_content", "dialect": "otel", "reply": notRecorded}},
		{"another word", operation("LLM_CALL"), description{"kind": "call chat"}},
		{"agent", operation("invoke_agent"), description{"kind": "container invoke_agent", "reply": "", "history": notRecorded}},
		{"embeddings", operation("embeddings"), description{"kind": "other embeddings", "history": ""}},
		{"model alone", spanOf("", pairs{"gen_ai.request.model", "m", "gen_ai.system", "Az.AI.OpenAI"}), description{"kind": "call chat", "model": "azure.ai.openai/m/"}},
		{"by name", named("embeddings m", spanOf("", pairs{"gen_ai.request.model", "m"})), description{"kind": "other embeddings"}},
		{"tool alone", spanOf("", pairs{"gen_ai.tool.name", "f"}), description{"run": "f#(" + notRecorded + ")=" + notRecorded}},
		{"usage alone", spanOf("", pairs{"gen_ai.usage.prompt_tokens", 1}), description{"kind": "call chat"}},
		{"agent's usage", spanOf("", pairs{"gen_ai.usage.input_tokens", 1, "gen_ai.agent.name", "a"}), description{"kind": "container invoke_agent", "agent": "a"}},
		{"tool named by its span", named("execute_tool f", operation("execute_tool")), description{"run": "f#(" + notRecorded + ")=" + notRecorded}},
	})
}

func TestRequestMetadata(t *testing.T) {
	const schemaKey = "gen_ai.request.structured_output_schema"
	checkCases(t, []readCase{
		{"none", chatWith("gen_ai.output.type", "text", "server.address", "h"), description{"request": "", "server": "h"}},
		{"all", chatWith("gen_ai.output.type", "json", "gen_ai.request.previous_response.id", "r", "gen_ai.conversation.compacted", true),
			description{"request": "json server compacted"}},
		{"schema", chatWith(schemaKey, `{"type":"object"}`), description{"request": "json", "schema": `{"type":"object"}`}},
		{"format", chatWith(schemaKey, `{"type":"json_schema","json_schema":{"schema":{}}}`), description{"request": "json", "schema": "{}"}},
		{"text format", chatWith(schemaKey, `{"type":"text"}`), description{"request": ""}},
		{"cut schema", chatWith(schemaKey, `{"type":"obj`), description{"request": "json", "schema": ""}},
		{"compaction part", chatWith(inputKey, replyOf(`{"type":"compaction"}`)), description{"request": "compacted"}},
		{"masked id", chatWith("gen_ai.response.id", "****"), description{"id": ""}},
		{"finish as JSON", chatWith(finishKey, `["MAX_TOKENS", "stop"]`), description{"finish": "length"}},
		{"strange finish", chatWith(finishKey, []string{"pause_turn"}), description{"finish": "other"}},
	})
}

func TestReplies(t *testing.T) {
	reply := func(name, text, want string) readCase {
		return readCase{name, chatWith(outputKey, text), description{"reply": want}}
	}
	const text = `{"type":"text","content":"a"}`
	checkCases(t, []readCase{
		reply("arguments as written", replyOf(`{"type":"tool_call","id":"1","name":"f","arguments":"{a: 1"}`), "f#1({a: 1)"),
		reply("arguments keep their digits", replyOf(`{"type":"tool_call","name":"f","arguments":{"n": 12345678901234567890}}`), `f#({"n": 12345678901234567890})`),
		reply("null arguments", replyOf(`{"type":"tool_call","name":"f","arguments":null}`), "f#({})"),
		reply("no arguments", replyOf(`{"type":"tool_call","name":"f"}`), notRecorded),
		reply("no text", replyOf(`{"type":"text"}`), notRecorded),
		reply("empty reply", replyOf(""), ""),
		reply("no messages", "[]", notRecorded),
		reply("first choice", `[{"parts":[`+text+`],"finish_reason":"stop"},{"parts":[`+text+`],"finish_reason":"stop"}]`, "a"),
		reply("reasoning as an item", `[{"parts":[{"type":"reasoning","text":"r"}],"finish_reason":"stop"},{"parts":[`+text+`],"finish_reason":"stop"}]`, "<r> + a"),
		reply("items", `[{"parts":[`+text+`]},{"parts":[`+text+`],"finish_reason":"stop"}]`, "a + a"),
		reply("chat shape", `[{"role":"assistant","content":null,"reasoning_content":"r","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}}]}]`, "<r> + f#1({})"),
		reply("older chat shape", `{"role":"assistant","function_call":{"name":"f","arguments":"{}"}}`, "f#({})"),
		reply("refusal", `[{"role":"assistant","refusal":"no"}]`, "[no]"),
		reply("free-text tool", `[{"role":"assistant","tool_calls":[{"custom":{}}]}]`, `[{"custom":{}}]`),
		reply("cut", replyOf(text)[:40], cutBySDK),
		reply("cut with a note", `[{"a":"\...[TRUNCATED: original length 900]`, cutBySDK),
		reply("not JSON", "[Message(role='ai')]", unreadable),
		reply("not messages", "[1]", unreadable),
		reply("too deep", strings.Repeat("[", 300), "!"+string(TooLarge)),
		reply("placeholder", "<REDACTED>", redacted),
		reply("placeholder part", replyOf(`{"type":"text","content":"__REDACTED__"}`), redacted),
		reply("mask breaks the JSON", `[{"n":****}]`, redacted),
		reply("mask in arguments", replyOf(`{"type":"tool_call","name":"f","arguments":{"card":"****"}}`), redacted),
		reply("hashed arguments", replyOf(`{"type":"tool_call","name":"f","arguments":"`+strings.Repeat("0f", 16)+`"}`), redacted),
		reply("banner in arguments", replyOf(`{"type":"tool_call","name":"f","arguments":"/*****/"}`), "f#(/*****/)"),
		reply("mask in output", replyOf(`{"type":"text","content":"{\"mail\":\"[REDACTED_EMAIL]\"}"}`), redacted),
		reply("mask in prose", replyOf(`{"type":"text","content":"Card ****1234."}`), "Card ****1234."),
		{"structured", chatWith(outputKey, []pairs{{"parts", []pairs{{"type", "tool_call", "name", "f", "arguments", pairs{"n", 1}}}, "finish_reason", "tool_call"}}),
			description{"reply": `f#({"n":1})`, "finish": "tool_calls"}},
		{"call vanished", chatWith(outputKey, replyOf(""), finishKey, "tool_calls"), description{"reply": faulty}},
		{"dropped", dropped(chatWith()), description{"reply": wasDropped, "history": wasDropped, "tools": wasDropped, "system": wasDropped}},
	})
}

func TestHistories(t *testing.T) {
	history := func(name, messages, want string) readCase {
		return readCase{name, chatWith(inputKey, "["+messages+"]"), description{"history": want}}
	}
	const rules = `{"role":"system","content":"Rules"}`
	checkCases(t, []readCase{
		history("results, then the user", `{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"no","is_error":true},{"type":"text","text":"ok"}]}`,
			"tool: #1=no failed | user: ok"),
		history("Gemini", `{"role":"model","parts":[{"text":"r","thought":true},{"functionCall":{"name":"f"},"thoughtSignature":"sig"}]},
			{"role":"user","parts":[{"functionResponse":{"id":"1","response":{"a":1}}}]}`, `assistant: <r> + f#({})~sig | tool: #1={"a":1}`),
		history("Bedrock", `{"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"r","signature":"sig"}}},{"toolUse":{"toolUseId":"1","name":"f","input":{}}}]},
			{"role":"user","content":[{"toolResult":{"toolUseId":"1","status":"error","content":[{"json":{"a":1}}]}},{"cachePoint":{}}]}`,
			`assistant: <r>~sig + f#1({}) | tool: #1={"a":1} failed`),
		history("Vercel's error", `{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","output":{"type":"error-text","value":"no"}}]}`, "tool: #1=no failed"),
		history("items of one reply", `{"role":"assistant","content":"a"},{"type":"function_call","call_id":"1","name":"f","arguments":"{}"},
			{"type":"function_call","call_id":"2","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"1","output":"b"}`,
			"assistant: a + f#1({}) + f#2({}) | tool: #1=b"),
		history("two replies", `{"role":"assistant","content":"a"},{"role":"assistant","content":"b"}`, "assistant: a | assistant: b"),
		history("later system message", hello+","+rules, "user: Hi | system: Rules"),
		history("mask in a result", `{"role":"tool","content":"card ****1"}`, "tool: #=card ****1"),
		history("masked signature", `{"role":"assistant","content":[{"type":"thinking","signature":"ab****"}]}`, redacted),
		history("not messages", "1", unreadable),
		history("nothing", "", notRecorded),
		history("too many", strings.Repeat(hello+",", limitMessages)+hello, "!"+string(TooLarge)),
		{"cut", chatWith(inputKey, "["+hello+","), description{"history": cutBySDK, "system": cutBySDK, "shows": ""}},
		{"text after the list", chatWith(inputKey, "["+hello+"]]"), description{"history": unreadable}},
		{"model speaks first", chatWith(inputKey, "[]", systemKey, "Rules"), description{"history": "", "system": "Rules"}},
		{"no system prompt", chatWith(inputKey, "["+hello+"]"), description{"system": "", "shows": "calls"}},
		{"system message", chatWith(inputKey, "["+rules+","+hello+"]"), description{"system": "Rules", "history": "user: Hi"}},
		{"system prompt twice", chatWith(inputKey, "["+rules+"]", systemKey, `[{"type":"text","content":"Rules"}]`), description{"system": "Rules"}},
		{"two system prompts", chatWith(inputKey, "["+rules+"]", systemKey, "[Be brief]"), description{"system": "[Be brief]\nRules"}},
		{"cut system prompt", chatWith(inputKey, "["+hello+"]", systemKey, `[{"type":"te`), description{"system": cutBySDK}},
		{"a signature shows the rest", chatWith(inputKey, replyOf(`{"type":"reasoning","signature":"s"}`)), description{"shows": "history-signatures calls"}},
	})
}

func TestTools(t *testing.T) {
	tools := func(name string, list any, want string) readCase {
		return readCase{name, chatWith(toolsKey, list), description{"tools": want}}
	}
	checkCases(t, []readCase{
		tools("shapes", `[{"name":"a","parameters":{}},{"function":{"name":"b"}},{"toolSpec":{"name":"c","inputSchema":{"json":{}}}},{"type":"web_search"}]`, "a{} b c{} web_search"),
		tools("list of texts", []string{`{"name":"a","parameters":"{}"}`}, "a{}"),
		tools("JSON list of texts", `["{\"name\":\"a\"}"]`, "a"),
		tools("Gemini", `[{"functionDeclarations":[{"name":"a","parameters":{"type":"OBJECT","enum":["STRING"]}}]}]`, `a{"type":"object","enum":["STRING"]}`),
		tools("Gemini's nullable", `[{"name":"a","parameters":{"type":"OBJECT","nullable":true}}]`, "a"),
		tools("masked schema", `[{"name":"a","parameters":{"enum":["****"]}},{"name":"b","parameters":{"description":"****"}}]`, `a b{"description":"****"}`),
		tools("one text cut", []string{`{"name":"a`, `{"name":"b"}`}, cutBySDK),
		tools("no name", `[{"type":"function"}]`, unreadable),
		tools("no list", `{}`, unreadable),
		{"called though none was listed", chatWith(toolsKey, "[]", outputKey, replyOf(`{"type":"tool_call","name":"f","arguments":{}}`)), description{"tools": notRecorded}},
	})
}

func TestEvents(t *testing.T) {
	calls := []pairs{{"id", "1", "type", "function", "function", pairs{"name", "f", "arguments", "{}"}}}
	user := logRecord("gen_ai.user.message", "content", "Hi")
	item := func(parts string) span.Event { return event(eventDetails, outputKey, replyOf(parts)) }
	lostEvents := spanOf("", chat, user)
	lostEvents.DroppedEvents = 1
	checkCases(t, []readCase{
		{"log records", spanOf("", chat, logRecord("gen_ai.system.message", "content", "Rules"), user,
			logRecord("gen_ai.assistant.message", "tool_calls", calls), logRecord("gen_ai.tool.message", "id", "1", "content", "r"),
			logRecord(eventChoice, "index", 1, "message", pairs{"content", "second"}),
			logRecord(eventChoice, "index", 0, "finish_reason", "stop", "message", pairs{"content", "first"})),
			description{"system": "Rules", "history": "user: Hi | assistant: f#1({}) | tool: #1=r", "reply": "first", "finish": "stop"}},
		{"content off", spanOf("", chat, logRecord("gen_ai.user.message"), logRecord(eventChoice, "message", pairs{})),
			description{"history": notRecorded, "reply": notRecorded}},
		{"result off", spanOf("", chat, logRecord("gen_ai.tool.message", "id", "1")), description{"history": notRecorded}},
		{"span events", spanOf("", chat, event("gen_ai.user.message", "content", "Hi"), event("gen_ai.assistant.message", "tool_calls", calls),
			event(eventChoice, "message", pairs{"content", "a"})), description{"history": "user: Hi | assistant: f#1({})", "reply": "a"}},
		{"span event without content", spanOf("", chat, event(eventChoice, "finish_reason", "stop")), description{"reply": notRecorded, "finish": "stop"}},
		{"oldest events", spanOf("", chat, event("gen_ai.content.prompt", "gen_ai.prompt", "["+hello+"]"),
			event("gen_ai.content.completion", "gen_ai.completion", `[{"role":"assistant","content":"a"}]`)), description{"history": "user: Hi", "reply": "a"}},
		{"details", spanOf("", chat, event(eventDetails, inputKey, "["+hello+"]"), item(`"a"`), item(`"a"`)), description{"history": "user: Hi", "reply": "a"}},
		{"streamed items", spanOf("", chat, item(`"a"`), item(`{"type":"tool_call","name":"f","arguments":{}}`)), description{"reply": "a + f#({})"}},
		{"dropped events", lostEvents, description{"history": wasDropped}},
	})
}

func TestRunsSearchesAndStores(t *testing.T) {
	result := func(name, text, want, failed string) readCase {
		return readCase{name, spanOf("", pairs{"gen_ai.tool.name", "f", "gen_ai.tool.call.arguments", pairs{"n", 1}, "gen_ai.tool.call.result", text}),
			description{"run": want, "error": failed + "//"}}
	}
	search := func(name, documents, want string) readCase {
		return readCase{name, spanOf("", pairs{"gen_ai.operation.name", "retrieval", "gen_ai.retrieval.query.text", "q",
			"gen_ai.retrieval.top_k", 5, "gen_ai.retrieval.documents", documents}), description{"search": want}}
	}
	store := func(name, records, want string) readCase {
		return readCase{name, spanOf("", pairs{"gen_ai.operation.name", "search_memory", "gen_ai.memory.records", records}), description{"store": want}}
	}
	checkCases(t, []readCase{
		result("data", `{"type":"flight","content":"x"}`, `f#({"n":1})={"type":"flight","content":"x"}`, ""),
		result("quoted", `"a"`, `f#({"n":1})=a`, ""),
		result("MCP", `{"content":[{"type":"text","text":"no"}],"isError":true}`, `f#({"n":1})=no`, "failed"),
		result("LangChain", `{"type":"tool","data":{"content":"a","tool_call_id":"1"}}`, `f#1({"n":1})=a`, ""),
		result("masked", `{"card":"****"}`, `f#({"n":1})=`+redacted, ""),
		search("scores", `[{"score":0.5},{"metadata":{"score":0.25}}]`, "q: 2 of 5 [0.5 0.25]"),
		search("a score is missing", `[{"score":0.5},{"score":"NaN"}]`, "q: 2 of 5 []"),
		search("no results", `[]`, "q: 0 of 5 []"),
		search("results off", ``, notRecorded),
		search("results cut", `[{"sc`, cutBySDK),
		search("no list", `{}`, unreadable),
		store("records", `[{"content":"a"}]`, `[{"content":"a"}]`),
		store("one record", `{"content":"a"}`, `[{"content":"a"}]`),
		store("masked records", `[{"content":"[REDACTED]"}]`, redacted),
		store("no records", `3`, unreadable),
		store("records off", ``, notRecorded),
	})
}

func TestFailures(t *testing.T) {
	failed := func(message string, events ...span.Event) *span.Span {
		s := spanOf("", chat, events...)
		s.Failed, s.StatusMessage = true, message
		return s
	}
	exception := event("exception", "exception.type", "BadRequest", "exception.message", "400 too long")
	checkCases(t, []readCase{
		{"status", failed("busy"), description{"error": "failed//busy"}},
		{"type alone", chatWith("error.type", "timeout"), description{"error": "failed/timeout/"}},
		{"exception says more", failed("400", exception), description{"error": "failed/BadRequest/400 too long"}},
		{"exception says less", failed("Error: 400 too long", exception), description{"error": "failed/BadRequest/Error: 400 too long"}},
		{"exception says something else", failed("call failed", exception), description{"error": "failed/BadRequest/call failed: 400 too long"}},
		{"handled exception", spanOf("", chat, exception), description{"error": "//"}},
		{"cancelled by type", chatWith("error.type", "asyncio.CancelledError"), description{"error": "failed cancelled/asyncio.CancelledError/"}},
		{"cancelled by text", failed("Request was aborted."), description{"error": "failed cancelled//Request was aborted."}},
		{"cancelled by finish", chatWith(finishKey, "abort"), description{"error": "cancelled//"}},
	})
}
