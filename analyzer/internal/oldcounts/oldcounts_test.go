package oldcounts

import (
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

func TestOnlyWhatACorrectionCouldTouchIsInDoubt(t *testing.T) {
	call := func(dialect, model string, edits ...func(*tables.Call)) *rowtest.Script {
		return rowtest.New("c").Call(1000, 0, 0, append([]func(*tables.Call){
			rowtest.Model("", model), func(c *tables.Call) { c.Dialect, c.ResponseID = dialect, "id" },
		}, edits...)...)
	}
	const sonnet, gpt = "claude-sonnet-4-6", "gpt-4.1"
	for i, test := range []struct {
		script  *rowtest.Script
		leftOut tables.LeftOut
		want    string
	}{
		{script: call("otel", sonnet).Run("search", false)},
		{script: call("anthropic-sdk", sonnet)},
		{script: call("openinference", gpt)},
		{script: call("openllmetry", gpt)},
		{script: call("otel", "gemini-2.5-pro")},
		{script: call("otel", gpt, func(c *tables.Call) { c.ResponseID = "" })},
		{script: call("otel", sonnet, rowtest.Refused(1), func(c *tables.Call) { c.ResponseID = "" })},
		{script: call("otel", sonnet, func(c *tables.Call) { c.ResponseID = "" }), want: "Claude API"},
		{script: call("openinference", sonnet), want: "recorded responses"},
		{script: call("vercel-legacy", "mistral-large"), want: "recorded responses"},
		{script: call("google-adk", "gemini-2.5-pro"), want: "recorded responses"},
		{script: call("otel", gpt, func(c *tables.Call) { c.Usage.Basis = genai.BasisTotal }), want: "totals"},
		{script: call("openllmetry", gpt, func(c *tables.Call) { c.Usage.CacheRead = count.Count{} }), want: "LiteLLM"},
		{script: call("openinference", gpt).Run("completion", false), want: "span kind"},
		{script: rowtest.New("c").Run("completion", false), want: "span kind"},
		{script: call("otel", gpt), leftOut: tables.LeftOut{OtherOperations: 1}, want: "span kind"},
		{script: call("anthropic-sdk", sonnet, func(c *tables.Call) { c.Flags = digest.Compacted }), want: "passes"},
		{script: call("otel", gpt, func(c *tables.Call) { c.Usage.Input = count.Of(300_000) }), want: "passes"},
		{script: call("otel", "gpt-realtime"), want: "audio"},
	} {
		set := rowtest.SetOf(test.script.Conversation)
		set.Input = tables.Input{Rules: map[string]int64{"1-a": 1}, LeftOut: test.leftOut}
		if got := Corrections(set); len(got) != min(len(test.want), 1) || got != nil && !strings.Contains(got[0].Of, test.want) {
			t.Errorf("case %d: got %v, want %q", i, got, test.want)
		}
		if set.Input.Rules = map[string]int64{"2-a": 1, "": 1}; Corrections(set) != nil {
			t.Errorf("case %d: present counts are in doubt", i)
		}
	}
}
