package analyzer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
)

// A script writes the spans of scripted threads. Each text is given its tokens, so the right split is known.
type script struct {
	spans []map[string]any
	// strip lists the attributes that are not recorded.
	strip []string
}

// A scriptedThread is one agent's calls in one conversation.
type scriptedThread struct {
	*script
	trace, at, parent int
	attributes        map[string]any
	messages          []map[string]any
	tools             []string
	system            string
	preamble          int
	history, last     int
}

var contentKeys = []string{
	"gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions", "gen_ai.tool.definitions", "gen_ai.tool.call.result",
}

// thread starts a conversation with Claude Sonnet 4.5 at a second. Its system prompt has 2,000 tokens, and each of its tools 500.
func (s *script) thread(trace, at int, tools ...string) *scriptedThread {
	return &scriptedThread{
		script: s, trace: trace, at: at, tools: tools, system: filler("s", 8000-16), preamble: 2000 + 500*len(tools),
		attributes: map[string]any{"gen_ai.provider.name": "anthropic", "gen_ai.request.model": "claude-sonnet-4-5"},
	}
}

func filler(word string, bytes int) string { return strings.Repeat(word+" ", bytes)[:bytes] }

func (th *scriptedThread) add(role string, tokens int, parts ...map[string]any) {
	th.messages, th.history = append(th.messages, map[string]any{"role": role, "parts": parts}), th.history+tokens
}

// prose returns a part of four bytes a token.
func (th *scriptedThread) prose(tokens int) map[string]any {
	return map[string]any{"type": "text", "content": filler(fmt.Sprintf("w%d.%d", th.trace, len(th.spans)), 4*tokens-16)}
}

func (th *scriptedThread) user(tokens int) *scriptedThread {
	th.add("user", tokens, th.prose(tokens))
	return th
}

func (th *scriptedThread) span(attributes map[string]any) {
	for _, key := range th.strip {
		delete(attributes, key)
	}
	th.spans = append(th.spans, map[string]any{"ID": len(th.spans) + 1, "Trace": th.trace, "Parent": th.parent, "Start": th.at, "End": th.at + 1, "Attributes": attributes})
	th.at += 2
}

// call sends the history, and adds a reply of so many tokens. Attributes in pairs are laid over the span's.
func (th *scriptedThread) call(tokens int, finish string, parts []map[string]any, attributes ...any) {
	var tools []map[string]any
	for _, name := range th.tools {
		tools = append(tools, map[string]any{
			"type": "function", "name": name, "description": filler("d", 1922-len(name)), "parameters": map[string]any{"type": "object"},
		})
	}
	th.last = th.preamble + th.history
	all := map[string]any{
		"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": th.last, "gen_ai.usage.output_tokens": tokens,
		"gen_ai.system_instructions": []map[string]any{{"type": "text", "content": th.system}}, "gen_ai.input.messages": slices.Clone(th.messages),
		"gen_ai.output.messages":         []map[string]any{{"role": "assistant", "parts": parts, "finish_reason": finish}},
		"gen_ai.response.finish_reasons": finish,
	}
	if maps.Copy(all, th.attributes); tools != nil {
		all["gen_ai.tool.definitions"] = tools
	}
	for pair := range slices.Chunk(attributes, 2) {
		all[pair[0].(string)] = pair[1]
	}
	th.span(all)
	th.add("assistant", tokens, parts...)
}

func (th *scriptedThread) says(tokens int, attributes ...any) *scriptedThread {
	th.call(tokens, "stop", []map[string]any{th.prose(tokens)}, attributes...)
	return th
}

// A scriptedResult has three bytes a token, unless it gives its bytes.
type scriptedResult struct {
	tool          string
	tokens, bytes int
	// opening starts its text.
	opening string
}

// uses is a call whose reply, of 20 tokens, asks for tools. Their spans and their results follow.
func (th *scriptedThread) uses(results []scriptedResult, attributes ...any) *scriptedThread {
	var calls, parts []map[string]any
	for i, r := range results {
		id := fmt.Sprintf("call%d.%d", len(th.spans), i)
		calls = append(calls, map[string]any{"type": "tool_call", "id": id, "name": r.tool, "arguments": map[string]any{"q": filler(id, 60/len(results)-8-len(r.tool))}})
		parts = append(parts, map[string]any{"type": "tool_call_response", "id": id, "response": r.opening + filler(id, cmp.Or(r.bytes, 3*r.tokens-16-len(r.opening)))})
	}
	th.call(20, "tool_calls", calls, attributes...)
	tokens := 0
	for i, r := range results {
		th.span(map[string]any{
			"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": r.tool, "gen_ai.tool.call.id": parts[i]["id"], "gen_ai.tool.call.result": parts[i]["response"],
		})
		tokens += r.tokens
	}
	th.add("tool", tokens, parts...)
	return th
}

func (th *scriptedThread) gets(tool string, tokens int, attributes ...any) *scriptedThread {
	return th.uses([]scriptedResult{{tool: tool, tokens: tokens}}, attributes...)
}

func (th *scriptedThread) waits(seconds int) *scriptedThread {
	th.at += seconds
	return th
}

func (s *script) paths(t *testing.T) []string {
	t.Helper()
	var c costCase
	encoded, err := json.Marshal(map[string]any{"Spans": s.spans})
	if err = cmp.Or(err, json.Unmarshal(encoded, &c)); err != nil {
		t.Fatal(err)
	}
	return c.paths(t)
}

func cached(read, written int) []any {
	return []any{"gen_ai.usage.cache_read.input_tokens", read, "gen_ai.usage.cache_write.input_tokens", written}
}

type sourceRow struct {
	Source, Tool, Server string
	Tokens, Calls        int64
	Input                int64   `json:"input_tokens"`
	Cost                 float64 `json:"cost_usd"`
}

type whatIfRow struct {
	Change, Flag, Advice string
	Cost                 *float64 `json:"cost_usd"`
	Saving               *float64 `json:"saving_usd"`
	MayBeHad             bool     `json:"may_already_be_had"`
	Assumptions          []string
}

type costAnswer struct {
	Totals      sourceRow
	Sources     []sourceRow
	Largest     []sourceRow `json:"largest_results"`
	Unused      []sourceRow `json:"unused_tools"`
	Servers     []sourceRow `json:"mcp_servers"`
	WhatIf      []whatIfRow `json:"what_if"`
	Savings     []whatIfRow `json:"largest_savings"`
	NotVerified []string    `json:"not_verified"`
}

func costAnswerOf(t *testing.T, paths []string, options CostOptions) (answer costAnswer) {
	t.Helper()
	r, err := Cost(t.Context(), paths, options)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := cmp.Or(r.Write(&text, JSON), json.Unmarshal([]byte(text.String()), &answer)); err != nil {
		t.Fatal(err)
	}
	return answer
}

func wantDollars(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-8 {
		t.Errorf("%s is $%.8f, want $%.8f", what, got, want)
	}
}
