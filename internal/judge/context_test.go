package judge

import (
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers/contextbudget"
	"github.com/spanmend/spanmend/layers/retrieval"
)

// longCall has a request whose history is about 60% of it, a search result 30% and the current request 10%.
func longCall(tokens any) *span.Span {
	return chat("gen_ai.usage.input_tokens", tokens, keyInput, []object{
		text("user", strings.Repeat("old ", 1500)), assistant(callPart("c", "read", "{}")), resultOf("c", strings.Repeat("doc ", 750)),
		text("user", strings.Repeat("now ", 250)),
	})
}

func contextFindings(digests []*digest.Digest) string {
	if f := digests[0].Finding(passes.Context); f != nil {
		from, _ := f.Fact("budget_from")
		split, _ := f.Fact("split")
		return strings.Join(strings.Fields(brief(f)+" "+strings.Join(f.Operators, " ")+" "+from.Text+" "+split.Text), " ")
	}
	return ""
}

func TestContext(t *testing.T) {
	budget := func(tokens int64, searches ...string) Config {
		return Config{
			Context:   passes.LayerConfig[contextbudget.Config]{Settings: contextbudget.Config{Budget: tokens}},
			Retrieval: passes.LayerConfig[retrieval.Config]{Settings: retrieval.Config{Tools: searches}},
		}
	}
	with := func(s *span.Span, key string, value span.Value) *agent {
		s.Attributes = append(s.Attributes, span.Attribute{Key: key, Value: value})
		return alone(s)
	}
	searched := span.StringValue(`[{"role":"assistant","parts":[{"type":"tool_call_response","id":"s","response":"found"},{"type":"text","content":"Done."}]}]`)
	const tooLong = "prompt is too long: 10000 tokens > 8000 maximum"
	runFoldCases(t, contextFindings, []foldCase{
		{name: "no budget", agent: alone(longCall(10000))},
		{name: "fits", config: budget(10000), agent: alone(longCall(10000)), want: "ok"},
		{name: "over", config: budget(9999), agent: alone(longCall(10000)), want: "repaired:over-budget cut_history config estimate"},
		{name: "search results go first", config: budget(7100, "read"), agent: alone(longCall(10000)), want: "repaired:over-budget drop_retrieved config estimate"},
		{name: "the request itself is too long", config: budget(900), agent: alone(longCall(10000)), want: "rejected:cannot-fit config estimate"},
		{name: "a sum over passes within the budget", config: budget(10000), agent: with(longCall(10000), "gen_ai.output.messages", searched), want: "ok"},
		{name: "a sum over passes above it", config: budget(900), agent: with(longCall(10000), "gen_ai.output.messages", searched), want: "unchecked:tokens-summed-over-passes"},
		{name: "a compaction read the prompt", config: budget(10000), agent: with(longCall(4000), "anthropic.usage.compaction.input_tokens", span.IntValue(9000)), want: "ok"},
		{name: "no usage", config: budget(900), agent: alone(longCall(nil)), want: "unchecked:tokens-not-reported"},
		{name: "no content", config: budget(900), agent: alone(longCall(10000)).without(keyInput), want: "unchecked:content-not-recorded"},
		{name: "an overflow", agent: alone(failing(longCall(nil), tooLong)), want: "repaired:over-budget cut_history error estimate"},
		{name: "an overflow under a larger budget", config: budget(20000), agent: alone(failing(longCall(nil), tooLong)), want: "repaired:over-budget cut_history error estimate"},
		{name: "room for the reply", agent: alone(failing(longCall(nil), "input length and max_tokens exceed context limit: 10000 + 11500 > 12000")), want: "rejected:cannot-fit error estimate"},
		{name: "an overflow without numbers", agent: alone(failing(longCall(nil), "Input is too long")), want: "unchecked:limit-not-stated"},
		{name: "an overflow within the budget", config: budget(20000), agent: alone(failing(longCall(10000), "Input is too long")), want: "unchecked:limit-not-stated"},
		{name: "another error", config: budget(900), agent: alone(failing(longCall(nil), "overloaded"))},
	})
}

func TestContextAgainstTheWindow(t *testing.T) {
	j := mustJudge(t, Config{}).Offline(1 << 20)
	for window, want := range map[int64]string{0: "", 10000: "", 9999: "repaired:over-budget cut_history window estimate"} {
		options := timeline.Options{Window: func(_, _ string) int64 { return window }}
		if got := contextFindings(foldAll(j, options, []*span.Span{failing(longCall(10000), "bad request")})); got != want {
			t.Errorf("window %d: got %q, want %q", window, got, want)
		}
		if got := contextFindings(foldAll(j, options, []*span.Span{longCall(10000)})); got != "" {
			t.Errorf("window %d: a call that was answered is %q", window, got)
		}
	}
}
