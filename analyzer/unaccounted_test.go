package analyzer

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/synth"
)

// traceOf returns one trace in OTLP/JSON. Each span is "ID PARENT NAME" and its attributes as the members of a JSON object.
func traceOf(t *testing.T, spans ...string) string {
	t.Helper()
	traces := ptrace.NewTraces()
	scope := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty()
	scope.Scope().SetName("acme")
	for _, text := range spans {
		fields, s := strings.SplitN(text, " ", 4), scope.Spans().AppendEmpty()
		id := fields[0][0] - '0'
		s.SetTraceID(pcommon.TraceID{1})
		s.SetSpanID(pcommon.SpanID{id})
		s.SetParentSpanID(pcommon.SpanID{fields[1][0] - '0'})
		s.SetName(fields[2])
		s.SetStartTimestamp(pcommon.Timestamp(1_780_000_000+10*int64(id)) * 1e9)
		s.SetEndTimestamp(s.StartTimestamp() + 1e9)
		var attributes map[string]any
		if err := json.Unmarshal([]byte("{"+fields[3]+"}"), &attributes); err != nil {
			t.Fatal(err)
		}
		if err := s.Attributes().FromRaw(attributes); err != nil {
			t.Fatal(err)
		}
	}
	text, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	if err != nil {
		t.Fatal(err)
	}
	return string(text) + "\n"
}

func TestTokensAreCountedOrReported(t *testing.T) {
	const (
		model = `"gen_ai.request.model":"gpt-4.1"`
		usage = model + `,"gen_ai.usage.input_tokens":100,"gen_ai.usage.output_tokens":10`
		call  = `"gen_ai.operation.name":"chat",` + usage
		raw   = `"llm.openai.usage":"{'completion_tokens': 10, 'prompt_tokens': 100}"`
		flat  = `"llm.model_name":"gpt-4.1","llm.token_count.prompt":100,"llm.token_count.completion":10`
	)
	kind := func(name string) string { return `"gen_ai.operation.name":"` + name + `",` }
	for name, c := range map[string]struct {
		spans []string
		// want is the calls, their input tokens, and each group that is unaccounted for.
		want string
	}{
		"an unknown operation":               {[]string{"1 0 x " + kind("inference") + usage}, "1 100"},
		"a call marked as a tool":            {[]string{`1 0 x "openinference.span.kind":"TOOL",` + flat}, "1 100"},
		"a call marked as a search":          {[]string{`1 0 x "openinference.span.kind":"RETRIEVER",` + flat}, "1 100"},
		"a chain with nothing below":         {[]string{`1 0 x "openinference.span.kind":"CHAIN",` + flat}, "1 100"},
		"a tool that called a model":         {[]string{"1 0 x " + kind("execute_tool") + `"gen_ai.tool.name":"ask",` + usage}, "1 100"},
		"a tool's total":                     {[]string{"1 0 x " + kind("execute_tool") + `"gen_ai.tool.name":"ask",` + usage, "2 1 y " + call}, "1 100"},
		"a chain's total":                    {[]string{"1 0 x " + kind("chain") + usage, "2 1 y " + call}, "1 100"},
		"an unknown operation's total":       {[]string{"1 0 x " + kind("evaluate") + usage, "2 1 y " + call}, "1 100"},
		"an agent's total alone":             {[]string{"1 0 x " + kind("invoke_agent") + usage}, "0 100"},
		"an embedding":                       {[]string{"1 0 x " + kind("embeddings") + `"gen_ai.request.model":"bge-m3","gen_ai.usage.input_tokens":9`}, "0 0"},
		"an embedding in a wrapper":          {[]string{`1 0 ai.embed "ai.operationId":"ai.embed","ai.model.id":"text-embedding-3-small","ai.usage.tokens":9`}, "0 0"},
		"an unknown embedding":               {[]string{`1 0 embed "model":"text-embedding-3-small","usage.prompt_tokens":9`}, "0 0"},
		"counting tokens":                    {[]string{`1 0 messages.countTokens "model":"claude-sonnet-4-5","input_tokens":9`}, "0 0"},
		"counting tokens, with no operation": {[]string{"1 0 count_tokens " + model}, "0 0"},
		"input alone":                        {[]string{"1 0 x " + kind("inference") + model + `,"gen_ai.usage.input_tokens":9`}, "0 0 1 tokens-without-call gen_ai.usage.input_tokens"},
		"unknown keys beside a call":         {[]string{"1 0 x " + call, `2 0 y "tokensOut":"7"`, `3 0 y "acme.PROMPT_TOKENS":7`}, "1 100 2 tokens-without-call tokensOut"},
		"a usage object":                     {[]string{`1 0 x "langfuse.observation.usage_details":{"input":9,"output":3}`}, "0 0 1 tokens-without-call langfuse.observation.usage_details"},
		"a span sent twice":                  {[]string{"1 0 x " + raw, "1 0 x " + raw}, "0 0 1 tokens-without-call llm.openai.usage"},
		"an unknown call in its wrapper":     {[]string{"1 0 x " + raw, "2 1 y " + raw}, "0 0 1 tokens-without-call llm.openai.usage"},
		"a call's own child":                 {[]string{"1 0 x " + call, "2 1 y " + raw}, "1 100"},
		"more children than the call":        {[]string{"1 0 x " + call, "2 1 y " + raw, "3 1 y " + raw}, "1 100 2 tokens-without-call llm.openai.usage"},
		"an unknown wrapper's total":         {[]string{"1 0 x " + raw, "2 1 y " + call}, "1 100"},
		"a total above its calls":            {[]string{`1 0 x "total.output_tokens":25`, "2 1 y " + call}, "1 100 1 tokens-without-call total.output_tokens"},
		"one duplicate and one more":         {[]string{"1 0 x " + call, "2 0 y " + raw, "3 0 y " + raw}, "1 100 1 tokens-without-call llm.openai.usage"},
		"an unknown cache key":               {[]string{"1 0 x " + call + `,"acme.cachedTokens":80`}, "1 100 1 unread-tokens acme.cachedTokens"},
		"an unknown key that repeats":        {[]string{"1 0 x " + call + `,"acme.output_tokens":10,"acme.noCacheTokens":100`}, "1 100"},
		"a model alone":                      {[]string{`1 0 x "model":"claude-sonnet-4-5"`}, "0 0 1 model-without-call model"},
		"an agent with no call":              {[]string{"1 0 x " + kind("invoke_agent") + `"gen_ai.request.model":"ours-7b"`}, "0 0 1 model-without-call gen_ai.request.model"},
		"a model above and below a call":     {[]string{`1 0 x "model":"gpt-4.1"`, "2 1 y " + call, `3 2 z "model":"gpt-4.1"`}, "1 100"},
		"a chain with a model in its state":  {[]string{`1 0 x "mlflow.spanType":"CHAIN","mlflow.llm.model":"gpt-4.1"`}, "0 0"},
		"a tool that inherits the model":     {[]string{"1 0 x " + kind("execute_tool") + `"gen_ai.tool.name":"ask",` + model}, "0 0"},
		"keys that only look alike": {[]string{`1 0 x "device.model.name":"Pixel 9","max_output_tokens":500,"auth.token":"123456","lexer.tokens":40,` +
			`"http.response.header.x-ratelimit-remaining-input-tokens":9,"memory.usage":12,"time_to_first_token_ms":80,"token.expires_in":3600`}, "0 0"},
	} {
		t.Run(name, func(t *testing.T) {
			fields, warnings := analyzed(t, AnalyzeOptions{}, saved(t, "a.jsonl", traceOf(t, c.spans...)))
			var input tables.Input
			var got answer
			if json.Unmarshal([]byte(fields["input"]), &input) != nil || json.Unmarshal([]byte(fields["totals"]), &got.Totals) != nil {
				t.Fatal(fields)
			}
			text := fmt.Sprint(got.Totals.Calls, got.Totals.Input)
			for _, group := range input.Unaccounted {
				text += fmt.Sprint(" ", group.Spans, " ", group.Reason, " ", group.Example.Attribute)
				wantText(t, warnings, `scope "acme"`, group.Example.Span.String(), group.Example.Attribute)
			}
			if text != c.want {
				t.Errorf("got %q, want %q", text, c.want)
			}
		})
	}
}

func TestUnaccountedSpansAreMissingEvidence(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many inputs in one way")
	}
	good := saved(t, "good.jsonl", scripted(t, synth.Before, 8))
	unknown := func(spans int) string {
		var list []string
		for id := range spans {
			list = append(list, fmt.Sprintf(`%c 0 x "acme.output_tokens":7`, '1'+id))
		}
		return saved(t, "unknown.jsonl", traceOf(t, list...))
	}
	for _, c := range []struct {
		metric string
		spans  int
		want   string
	}{
		{"tokens_per_conversation", 0, "pass"}, {"tokens_per_conversation", 1, "pass"}, {"tokens_per_conversation", 30, "inconclusive"},
		{"cost_per_conversation", 0, "pass"}, {"cost_per_conversation", 1, "inconclusive"},
	} {
		options := Options{ConfigFile: saved(t, "c.yaml", "gate: {min_conversations: 2, rules: [{metric: "+c.metric+", at_most: 1e9}]}")}
		paths, export := []string{good, unknown(c.spans)}[:min(c.spans+1, 2)], filepath.Join(t.TempDir(), "export")
		if err := Export(t.Context(), export, paths, ExportOptions{}); err != nil {
			t.Fatal(err)
		}
		for _, input := range [][]string{paths, {export}} {
			fields, _ := analyzed(t, AnalyzeOptions{Options: options}, input...)
			var gate struct{ Status string }
			if err := json.Unmarshal([]byte(fields["gate"]), &gate); err != nil || gate.Status != c.want {
				t.Errorf("%s with %d unknown spans in %v: got %s, want %s", c.metric, c.spans, input, fields["gate"], c.want)
			}
		}
	}
}
