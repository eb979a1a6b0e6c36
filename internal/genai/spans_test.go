package genai

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/internal/span/pspan"
)

// pairs lists keys, each followed by its value.
type pairs []any

func (p pairs) with(more ...any) pairs { return slices.Concat(p, more) }

func (p pairs) attributes() (list span.Attributes) {
	for i := 0; i < len(p); i += 2 {
		list = append(list, span.Attribute{Key: p[i].(string), Value: valueOf(p[i+1])})
	}
	return list
}

func valueOf(v any) span.Value {
	switch v := v.(type) {
	case int:
		return span.IntValue(int64(v))
	case float64:
		return span.DoubleValue(v)
	case bool:
		return span.BoolValue(v)
	case []string:
		return span.StringsValue(v)
	case pairs:
		return span.Value{Type: span.Map, Items: v.attributes()}
	case []pairs:
		list := span.Value{Type: span.List}
		for _, p := range v {
			list.Items = append(list.Items, span.Attribute{Value: valueOf(p)})
		}
		return list
	}
	return span.StringValue(v.(string))
}

var chat = pairs{"gen_ai.operation.name", "chat"}

func spanOf(scope string, p pairs, events ...span.Event) *span.Span {
	s := &span.Span{Attributes: p.attributes(), Events: events}
	s.ScopeName, s.ScopeVersion, _ = strings.Cut(scope, " ")
	return s
}

func named(name string, s *span.Span) *span.Span {
	s.Name = name
	return s
}

func dropped(s *span.Span) *span.Span {
	s.DroppedAttributes = 1
	return s
}

func event(name string, p ...any) span.Event {
	return span.Event{Name: name, Attributes: pairs(p).attributes()}
}

func logRecord(name string, body ...any) span.Event {
	return span.Event{Name: name, Body: valueOf(pairs(body))}
}

// loadSpans reads a file of OTLP/JSON lines.
func loadSpans(t testing.TB, path string) (spans []*span.Span) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		traces, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		for s := range pspan.All(traces) {
			spans = append(spans, new(pspan.Filler).Fill(s))
		}
	}
	return spans
}

func captures(t testing.TB) []string {
	paths, _ := filepath.Glob("testdata/*.json")
	if len(paths) == 0 {
		t.Fatal("testdata has no captures")
	}
	return paths
}

func number(c count.Count) string {
	if !c.Known() {
		return "?"
	}
	return fmt.Sprint(c.Value())
}

func lost(loss Loss, text string) string {
	if loss != "" {
		return "!" + string(loss)
	}
	return text
}

func flags(names string, values ...bool) string {
	var set []string
	for i, name := range strings.Fields(names) {
		if values[i] {
			set = append(set, name)
		}
	}
	return strings.Join(set, " ")
}

// describeParts writes text as it is, <reasoning>, name#id(arguments), #id=result and [other], with ~ before a signature.
func describeParts(parts []Part) string {
	var out []string
	for _, p := range parts {
		text := map[PartType]string{
			PartText: p.Text, PartReasoning: "<" + p.Text + ">", PartOther: "[" + p.Text + "]",
			PartToolCall: p.Name + "#" + p.ID + "(" + p.Text + ")", PartToolResult: "#" + p.ID + "=" + p.Text,
		}[p.Type]
		if p.Signature != "" {
			text += "~" + p.Signature[:min(3, len(p.Signature))]
		}
		if p.Failed {
			text += " failed"
		}
		out = append(out, text)
	}
	return strings.Join(out, " + ")
}

// A description is a Record in short texts, by topic. A test gives the topics that it is about.
type description map[string]string

func describe(r *Record) description {
	if r == nil {
		return description{"kind": "none"}
	}
	var history, tools []string
	for _, m := range r.Request.Messages {
		history = append(history, string(m.Role)+": "+describeParts(m.Parts))
	}
	if r.Request.Tools != nil {
		for _, tool := range r.Request.Tools.Tools {
			tools = append(tools, tool.Name+tool.Schema)
		}
	}
	u, shows := r.Usage, r.Shows
	return description{
		"kind":    [...]string{"", "call", "tool", "container", "retrieval", "memory", "other"}[r.Kind] + " " + r.Operation,
		"dialect": r.Dialect, "agent": r.Agent, "conversation": r.Conversation, "server": r.Server,
		"model": r.Provider + "/" + r.RequestModel + "/" + r.ResponseModel,
		"id":    r.ResponseID, "finish": string(r.Finish), "max": number(r.MaxTokens),
		"usage": strings.TrimSpace(fmt.Sprintf("in %s out %s read %s write %s reasoning %s %s",
			number(u.Input), number(u.Output), number(u.CacheRead), number(u.CacheWrite), number(u.Reasoning), u.Basis)),
		"at least": number(u.InputAtLeast), "write 1h": number(u.CacheWrite1h),
		"system":  lost(r.Request.SystemLoss, r.Request.System.Value),
		"tools":   lost(r.Request.ToolsLoss, strings.Join(tools, " ")),
		"history": lost(r.Request.MessagesLoss, strings.Join(history, " | ")),
		"reply":   lost(r.ReplyLoss, describeParts(r.Reply.Parts)),
		"request": flags("json server compacted", r.Request.WantsJSON, r.Request.HistoryOnServer, r.Request.Compacted),
		"schema":  r.Request.OutputSchema,
		"shows": flags("reply-signatures history-signatures calls",
			shows.ReplySignatures, shows.HistorySignatures, shows.HistoryCalls),
		"error":  flags("failed cancelled", r.Failed, r.Cancelled) + "/" + r.ErrorType + "/" + r.ErrorText,
		"run":    r.Run.Name + "#" + r.Run.CallID + "(" + lost(r.Run.ArgumentsLoss, r.Run.Arguments) + ")=" + lost(r.Run.ResultLoss, r.Run.Result),
		"search": lost(r.Search.Loss, fmt.Sprintf("%s: %s of %s %v", r.Search.Query, number(r.Search.Results), number(r.Search.TopK), r.Search.Scores)),
		"store":  lost(r.Store.Loss, r.Store.Records),
	}
}

type readCase struct {
	name string
	span *span.Span
	want description
}

func (want description) check(t *testing.T, got description) {
	t.Helper()
	for topic, value := range want {
		if text, ok := got[topic]; !ok || text != value {
			t.Errorf("%s:\n got %s\nwant %s", topic, text, value)
		}
	}
}

func checkCases(t *testing.T, cases []readCase) {
	t.Helper()
	r := NewReader(Config{})
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.want.check(t, describe(r.Read(c.span))) })
	}
}
