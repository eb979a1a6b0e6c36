package judge

import (
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
)

func TestToolsWithoutARecordedSchema(t *testing.T) {
	leak := func(name string) object {
		return text("assistant", `<tool_call>{"name": "`+name+`", "arguments": {}}</tool_call>`)
	}
	query := assistant(callPart("c1", "sql", "SELECT 1"))
	some := pass.SchemaConfig{Tools: map[string]any{"mood": moodSchema}}
	all := pass.SchemaConfig{Tools: some.Tools, AllTools: true}
	for name, c := range map[string]struct {
		config Config
		tools  []object
		reply  object
		want   string
	}{
		"a leaked call of a supplied tool":  {supplying(some), nil, leak("mood"), "rejected:schema"},
		"a leaked call of another tool":     {supplying(some), nil, leak("other"), "repaired"},
		"a leaked call outside a full list": {supplying(all), nil, leak("other"), "rejected:unknown-tool"},
		"a custom tool":                     {Config{}, []object{{"type": "custom", "name": "sql"}}, query, "ok"},
		"a custom tool with a schema":       {Config{}, []object{{"type": "custom", "name": "sql", "input_schema": object{"type": "object"}}}, query, "rejected:syntax"},
		"a function":                        {Config{}, []object{{"type": "function", "name": "sql"}}, query, "rejected:syntax"},
	} {
		s := chat("gen_ai.output.messages", []object{c.reply})
		if c.tools != nil {
			set(s, "gen_ai.tool.definitions", c.tools)
		}
		if got := briefs([]*digest.Digest{mustJudge(t, c.config).NewDigester().Digest(s)}, passes.Tool); got != c.want {
			t.Errorf("%s is %s, want %s", name, got, c.want)
		}
	}
}

// toolVerdict judges one span, and marks with "?" a verdict that skipped the schema.
func toolVerdict(t *testing.T, s *span.Span) (string, *digest.Digest) {
	t.Helper()
	d := mustJudge(t, Config{}).NewDigester().Digest(s)
	verdict := briefs([]*digest.Digest{d}, passes.Tool)
	if slices.ContainsFunc(d.Findings, func(f *digest.Finding) bool { return f.Layer == passes.Tool && len(f.Skipped) > 0 }) {
		verdict += "?"
	}
	return verdict, d
}

func openInference(request, response string) *span.Span {
	return chat("gen_ai.operation.name", nil, "openinference.span.kind", "LLM", "input.value", request, "output.value", response)
}

func TestToolsInGroupsOrFoundLater(t *testing.T) {
	const (
		byID    = `{"type":"function","name":"get","parameters":{"type":"object","required":["id"]}}`
		byDay   = `{"type":"function","name":"get","parameters":{"type":"object","required":["day"]}}`
		crm     = `{"type":"namespace","name":"crm","tools":[` + byID + `]}`
		both    = crm + `,{"type":"namespace","name":"diary","tools":[` + byDay + `]}`
		unknown = "rejected:unknown-tool"
		invalid = "rejected:schema"
	)
	// Every call's arguments are {"id":1}.
	for _, c := range []struct{ tools, item, call, want string }{
		{crm, "", "crm get", "ok"},
		{crm, "", "get", "ok"},
		{crm, "", "crm.get", "ok"},
		{crm, "", "crm put", unknown},
		{crm, "", "crm", unknown},
		{both, "", "crm get", "ok"},
		{both, "", "diary get", invalid},
		{both, "", "diary.get", invalid},
		{both, "", "get", "ok?"},
		{byDay, "", "diary get", invalid},
		{byDay, "", "diary put", "ok?"},
		{byDay + `,{"type":"computer_toolset_20260801"}`, "", "computer get", "ok?"},
		{byDay + `,{"type":"tool_search"}`, "", "get", invalid},
		{byDay + `,{"type":"tool_search"}`, "", "Get", "ok?"},
		{byDay + `,{"type":"tool_search"}`, "", "get:0", invalid},
		{`{"type":"tool_search"}`, `{"type":"tool_search_output","tools":[` + crm + `]}`, "crm get", "ok"},
		{`{"type":"tool_search"}`, `{"type":"tool_search_output","tools":[` + byDay + `]}`, "get", invalid},
		{"", `{"type":"additional_tools","role":"developer","tools":[` + byDay + `]}`, "get", invalid},
		{byID, `{"type":"additional_tools","role":"developer","tools":[]}`, "put", "ok?"},
		{`{"functionDeclarations":[` + byDay + `]}`, "", "get", invalid},
		{`{"functionDeclarations":[` + byID + `],"computer_use":null},{"googleSearch":{}}`, "", "put", unknown},
		{`{"functionDeclarations":[` + byID + `],"computerUse":{}}`, "", "put", "ok?"},
		{byID + `,{"type":"web_search_preview"},{"type":"bash_20250124","name":"bash"},{"name":"ping"}`, "", "put", unknown},
		{`{"type":"provider","id":"openai.web_search","name":"web"}`, "", "put", unknown},
		{`{"type":"provider","id":"openai.mcp","name":"docs"}`, "", "put", "ok?"},
		{`{"type":"mcp","server_label":"docs"}`, "", "put", "ok?"},
		{`{"type":"mcp_toolset","mcp_server_name":"docs"}`, "", "put", "ok?"},
		{`{"type":"tool_search_tool_bm25_20251119","name":"tool_search_tool_bm25"}`, "", "put", "ok?"},
		{`{"name":"get","input_schema":{},"defer_loading":true}`, "", "put", "ok?"},
		{`{"type":"namespace","name":"crm"}`, "", "put", "ok?"},
		{`{"type":"bundle","name":"crm"}`, "", "put", "ok?"},
		{`{"mcpServers":[{"name":"docs"}]}`, "", "put", "ok?"},
	} {
		group, name, grouped := strings.Cut(c.call, " ")
		if !grouped {
			group, name = "", group
		}
		request := `{"model":"m","input":[` + strings.TrimPrefix(c.item+`,{"role":"user","content":"Go."}`, ",") + `],"tools":[` + c.tools + `]}`
		response := `{"status":"completed","output":[{"type":"function_call","call_id":"c","arguments":"{\"id\":1}",` +
			`"name":"` + name + `","namespace":"` + group + `"}]}`
		if got, _ := toolVerdict(t, openInference(request, response)); got != c.want {
			t.Errorf("%s with %s %s is %s, want %s", c.call, c.tools, c.item, got, c.want)
		}
	}
}

func TestCallsThatTheProviderRefused(t *testing.T) {
	reply := func(finish string, parts ...object) []object {
		return []object{{"role": "assistant", "parts": append([]object{}, parts...), "finish_reason": finish}}
	}
	adk := chat("gcp.vertex.agent.llm_request", "{}", "gcp.vertex.agent.llm_response", `{"error_code":"MALFORMED_FUNCTION_CALL"}`)
	adk.ScopeName = "gcp.vertex.agent"
	for name, s := range map[string]*span.Span{
		"content off":            chat(keyFinish, []string{"MALFORMED_FUNCTION_CALL"}),
		"no tool was offered":    chat(keyFinish, "unexpected_tool_call", keyTools, "[]"),
		"a printed enum":         chat(keyFinish, "<FinishReason.MALFORMED_FUNCTION_CALL: 9>"),
		"camel case":             chat(keyFinish, "MalformedToolUse"),
		"an empty reply":         chat(keyOutput, reply("malformed-function-call")),
		"beside a call":          chat(keyOutput, reply("malformed_tool_use", callPart("c", "get", "{}"))),
		"error in the message":   chat(keyFinish, "malformed_function_call", keyOutput, reply("error")),
		"error in the attribute": chat(keyFinish, "error", keyOutput, reply("MALFORMED_FUNCTION_CALL")),
		"Gemini's response":      openInference("", `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`),
		"Bedrock's response":     openInference("", `{"output":{"message":{"role":"assistant","content":[]}},"stopReason":"malformed_tool_use"}`),
		"a gateway's response":   openInference("", `{"choices":[{"finish_reason":"stop","native_finish_reason":"MALFORMED_FUNCTION_CALL","message":{"role":"assistant","content":""}}]}`),
		"ADK's response":         adk,
		"an error's type":        chat("error.type", "MALFORMED_FUNCTION_CALL"),
		"an error's text":        failing(chat(), "Error code: 400 - {'error': {'code': 'tool_use_failed'}}"),
	} {
		if got, d := toolVerdict(t, s); got != "rejected:malformed-call" || d.Call.Flags&digest.EmptyReply != 0 {
			t.Errorf("%s is %q with flags %b", name, got, d.Call.Flags)
		}
	}
	if got, _ := toolVerdict(t, chat(keyOutput, reply("malformed_model_output"))); got != "" {
		t.Errorf("malformed output that is no call is %q", got)
	}
}
