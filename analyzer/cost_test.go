package analyzer

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A costCase is a line of testdata/ledger.jsonl. The cases are model-written and model-labelled.
type costCase struct {
	ID    string
	Spans []struct {
		ID, Trace, Parent byte
		Start, End        int64
		Attributes        map[string]json.RawMessage
	}
	Want map[string]any
}

func costCases(t *testing.T) map[string]costCase {
	t.Helper()
	data, err := os.ReadFile("testdata/ledger.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	text := regexp.MustCompile(`\{\{filler \d+\}\}`).ReplaceAllStringFunc(string(data), func(filler string) string {
		size, _ := strconv.Atoi(filler[len("{{filler ") : len(filler)-len("}}")])
		return strings.Repeat("word ", size/5)
	})
	cases := map[string]costCase{}
	for line := range strings.Lines(text) {
		var c costCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		cases[c.ID] = c
	}
	return cases
}

// paths writes the case's spans to a file. Lists become JSON strings, as most SDKs record them.
func (c costCase) paths(t *testing.T) []string {
	t.Helper()
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	at := func(second int64) pcommon.Timestamp {
		return pcommon.NewTimestampFromTime(time.Date(2026, 11, 3, 12, 0, int(second), 0, time.UTC))
	}
	for _, from := range c.Spans {
		s := spans.AppendEmpty()
		s.SetTraceID(pcommon.TraceID{0xab, 15: from.Trace})
		s.SetSpanID(pcommon.SpanID{7: from.ID})
		s.SetParentSpanID(pcommon.SpanID{7: from.Parent})
		s.SetStartTimestamp(at(from.Start))
		s.SetEndTimestamp(at(from.End))
		for key, raw := range from.Attributes {
			text := string(raw)
			if n, err := strconv.ParseInt(text, 10, 64); err == nil {
				s.Attributes().PutInt(key, n)
				continue
			}
			_ = json.Unmarshal(raw, &text) // Anything but a string stays as it is.
			s.Attributes().PutStr(key, text)
		}
	}
	line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	if err != nil {
		t.Fatal(err)
	}
	return []string{saved(t, "case.jsonl", string(line))}
}

// costFacts returns what a cost report says, in the shape of a case's Want.
func costFacts(t *testing.T, text string) map[string]any {
	t.Helper()
	type withSpan struct {
		Span string `json:"span_id"`
		Miss any    `json:"cache_miss"`
	}
	var got struct {
		Totals        map[string]any
		Mismatches    []withSpan
		Conversations []struct {
			State string `json:"cache_state"`
			Turns []struct {
				Cumulative any `json:"cumulative_input_tokens"`
				Calls      []withSpan
			}
		}
	}
	if err := json.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	number := func(s withSpan) float64 {
		n, _ := strconv.ParseInt(s.Span, 16, 64)
		return float64(n)
	}
	mismatches, cumulative, misses := []any{}, []any{}, map[string]any{}
	for _, m := range got.Mismatches {
		mismatches = append(mismatches, number(m))
	}
	for _, turn := range got.Conversations[0].Turns {
		cumulative = append(cumulative, turn.Cumulative)
		for _, call := range turn.Calls {
			misses[fmt.Sprint(number(call))] = call.Miss
		}
	}
	return map[string]any{
		"totals": got.Totals, "mismatches": mismatches, "cumulative_input_tokens": cumulative, "misses": misses, "cache_state": got.Conversations[0].State,
	}
}

// holds reports whether got has all that want has.
func holds(got, want any) bool {
	wanted, isObject := want.(map[string]any)
	if !isObject {
		return reflect.DeepEqual(got, want)
	}
	for key, part := range wanted {
		if value, present := got.(map[string]any)[key]; !present || !holds(value, part) {
			return false
		}
	}
	return true
}

func TestCostCases(t *testing.T) {
	for name, c := range costCases(t) {
		if got := costFacts(t, written(t, JSON)(Cost(t.Context(), c.paths(t), CostOptions{}))); !holds(got, c.Want) {
			t.Errorf("%s: got %v, want %v", name, got, c.Want)
		}
	}
}

func TestCostNamesTheByte(t *testing.T) {
	cases := costCases(t)
	for name, want := range map[string]string{
		"miss-clock-in-system": "system prompt at byte 12",
		"miss-reply-edited":    "message 2 at byte 8",
		"miss-tool-reworded":   "tool beta at byte",
	} {
		wantText(t, written(t, Table)(Cost(t.Context(), cases[name].paths(t), CostOptions{})), want, "Conversation c1")
	}
}

func TestCostSettings(t *testing.T) {
	paths := costCases(t)["route-does-not-cache"].paths(t)
	cost := func(config string) (*Report, error) {
		return Cost(t.Context(), paths, CostOptions{Options: Options{ConfigFile: saved(t, "config.yaml", config)}})
	}
	for config, want := range map[string]string{
		"prices: {models: [{model: house-*, input: 1, output: 10}]}":                       `"cost_usd": 0.0251,`,
		"prices: {models: [{model: house-*, input: 1, output: 10, from: 2026-11-03}]}":     `"cost_usd": 0.0251,`,
		`prices: {models: [{model: house-*, input: 1, output: 10, from: "2026-11-03"}]}`:   `"cost_usd": 0.0251,`,
		"prices: {models: [{model: house-*, input: 1, output: 10, from: 2026-11-04}]}":     `"unpriced_share": 1,`,
		"prices: {aliases: [{provider: gateway, as_provider: openai, as_model: gpt-4.1}]}": `"priced_as": "openai gpt-4.1"`,
		"cache: {routes: [{provider: gateway, lifetime: 10s}]}":                            `"cache_miss": "expired"`,
		"cache: {routes: [{provider: gateway, minimum_tokens: 8192}]}":                     `"cache_miss": "below_minimum"`,
	} {
		wantText(t, written(t, JSON)(cost(config)), want)
	}
	for config, want := range map[string]string{
		"prices: {models: [{model: m, input: 1}]}":                        "prices.models[0]: give both input and output",
		"prices: {models: [{model: m, input: 1, output: 1, from: soon}]}": "2026-11-03",
		"cache: {routes: [{model: m, lifetime: 300}]}":                    "cache.routes[0]: lifetime",
	} {
		_, err := cost(config)
		wantText(t, fmt.Sprint(err), want)
	}
}

func TestOpeningOneConversation(t *testing.T) {
	paths := costCases(t)["accumulates-per-turn"].paths(t)
	for _, id := range []string{"c1", "AB000000000000000000000000000002"} {
		wantText(t, written(t, Table)(Cost(t.Context(), paths, CostOptions{Conversation: id})), "Conversation c1", "405,147")
		wantText(t, written(t, Table)(Diagnose(t.Context(), paths, DiagnoseOptions{Conversation: id})), "Timeline of c1", "no mechanical cause found")
	}
	_, err := Cost(t.Context(), paths, CostOptions{Conversation: "c2"})
	wantText(t, fmt.Sprint(err), `no conversation or trace has the id "c2"`)
}

func TestEachFormatShowsASectionOnce(t *testing.T) {
	paths := costCases(t)["hit"].paths(t)
	for _, format := range []Format{Table, Markdown, HTML, CSV} {
		if text := written(t, format)(Cost(t.Context(), paths, CostOptions{})); strings.Count(text, "Tokens and cost") != 1 {
			t.Errorf("%s has the totals %d times", format, strings.Count(text, "Tokens and cost"))
		}
	}
}

func TestDiagnoseReadsOutcomes(t *testing.T) {
	paths := costCases(t)["prefix-unstable"].paths(t)
	for row, want := range map[string]string{"c1,0": "for 1, no mechanical cause found", "other,0": "no conversation has an outcome"} {
		var warnings string
		options := DiagnoseOptions{OutcomesFile: saved(t, "outcomes.csv", "conversation_id,success\n"+row)}
		options.Warn = func(warning string) { warnings += warning }
		text := written(t, Markdown)(Diagnose(t.Context(), paths, options))
		wantText(t, text+warnings, want, "unstable-cache-prefix", "outcomes.csv")
	}
}
