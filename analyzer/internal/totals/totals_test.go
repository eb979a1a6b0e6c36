package totals

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

func TestTotals(t *testing.T) {
	script := func() *rowtest.Script { return rowtest.New("c") }
	private := rowtest.Model("gateway", "house")
	sampled, gapped := script().Call(1000, 0, 0), script().Call(1000, 0, 0)
	sampled.SampleRate, gapped.Gap = 0.1, true
	manyModels := script()
	for i := range 7 {
		manyModels.Call(1, 0, 0, rowtest.Model("", fmt.Sprint("m", i)))
	}
	// want lists parts of the JSON, the section and the caveats. One that starts with "!" must be absent.
	for name, c := range map[string]struct {
		script *rowtest.Script
		want   []string
	}{
		"nothing": {script(), []string{`"llm_calls":0,"input_tokens":null`, `"cost_usd":null`, `"unpriced_share":0,"unpriced_models":[]`}},
		"all known": {script().Call(1000, 0, 0).Call(3000, 1000, 0), []string{
			`"conversations":1,"llm_calls":2,"input_tokens":4000,"new_input_tokens":3000,"cache_read_tokens":1000,"cache_write_tokens":0,"output_tokens":200,"reasoning_tokens":null,"cost_usd":0.0123,`,
			`"cache_hit_rate":0.25`, `"sampled":false`, "Prices of 20", "!Not reported", "!at_least", "!0123+", "!\n- "}},
		"reads and writes": {script().Call(1000, 500, 100), []string{`"input_tokens":1000,"new_input_tokens":400,`}},
		"some reads unknown": {script().Call(1000, 500, 0).Call(9000, -1, 0), []string{
			`"cache_hit_rate":0.5`, "Not reported: cache read on 1 call.", "No cache reads were reported on 1 call"}},
		"some unpriced": {script().Call(1000, 0, 0).Call(1, 0, 0, private).Call(1, 0, 0, private).Call(-1, -1, -1), []string{
			`"cost_usd":0.0045`, `"unpriced_share":0.75`, `"calls_without_usage":1`, "$0.0045+", "75.0% of calls are unpriced",
			"!tokens_at_least", "No price for gateway house (2 calls).", "No cost for 1 call whose input"}},
		"all unpriced": {manyModels, []string{`"cost_usd":null`, `"unpriced_share":1`, "m4 (1 call), 2 other models."}},
		"lower bound": {script().Call(-1, -1, -1, func(c *tables.Call) { c.Usage.InputAtLeast = count.Of(610) }), []string{
			`"input_tokens":null`, `"cost_usd":null`, `"input_tokens_at_least":610,"cost_usd_at_least":0.00333`, "n/a (at least 610)", "Only a lower bound for 1 call"}},
		"aggregate": {script().Call(1e6, 0, 0, func(c *tables.Call) { c.Aggregate = true }), []string{
			`"llm_calls":0,"aggregates":1,"input_tokens":1000000`, `"cost_usd":3.0015`, "Base prices were used for 1 span"}},
		"refused": {script().Call(1000, 0, 0).Call(0, 0, 0, rowtest.Refused(1)), []string{
			`"unpriced_calls":0,"calls_without_usage":0`, "Taken as not billed: 1 failed call"}},
		"impossible":       {script().Call(10, 20, 0), []string{`"new_input_tokens":null`, `"cache_hit_rate":null`, "cache, audio or image counts are impossible"}},
		"assumed":          {script().Call(9, 0, 0, func(c *tables.Call) { c.Usage.Basis = genai.BasisAssumed }), []string{"Assumed for 1 call"}},
		"unknown lifetime": {script().Call(1e5, 0, 1e5), []string{"they would cost $0.2250 more"}},
		"known lifetime":   {script().Call(1e5, 0, 1e5, func(c *tables.Call) { c.Usage.CacheWrite1h = count.Of(0) }), []string{"!would cost"}},
		"sampled":          {sampled, []string{`"sampled":true`, "Tokens and cost (sampled)", "not scaled up"}},
		"gap":              {gapped, []string{`"sampled":false`, `"conversations_with_gaps":1`, "steps that have no span", "!(sampled)"}},
	} {
		totals := Of(rowtest.Set(c.script))
		var out strings.Builder
		if err := json.NewEncoder(&out).Encode(totals); err != nil {
			t.Fatal(err)
		}
		if err := report.Write(&out, report.Document{Sections: []report.Section{totals.Section()}}, report.Terminal); err != nil {
			t.Fatal(err)
		}
		for _, caveat := range totals.Caveats() {
			out.WriteString("\n- " + caveat)
		}
		for _, want := range c.want {
			if part, absent := strings.CutPrefix(want, "!"); strings.Contains(out.String(), part) == absent {
				t.Errorf("%s: want %s in\n%s", name, want, &out)
			}
		}
	}
}

func TestTotalsCountWhatTheyRestOn(t *testing.T) {
	prices, err := price.New(price.Config{Models: []price.Model{{Route: price.Route{Model: "house"}, Prices: price.Prices{Input: new(1.0), Output: new(1.0)}}}})
	if err != nil {
		t.Fatal(err)
	}
	got := Of(prices.Price(rowtest.SetOf(&tables.Conversation{Continued: true, Calls: []tables.Call{
		{Model: "house", Usage: genai.Usage{Input: count.Of(10), Output: count.Of(1)}},
		{Model: "house", Aggregate: true},
	}})))
	want := NotReported{Input: 1, Output: 1, CacheRead: 2, CacheWrite: 2, Reasoning: 2}
	if got.NotReported != want || got.ContinuedConversations != 1 || got.Prices.FromConfig != 1 || got.UnpricedShare != 0.5 {
		t.Errorf("got %+v", got)
	}
}

func TestMergeEqualsAdd(t *testing.T) {
	script := rowtest.New("c").Call(1000, 500, 100, func(c *tables.Call) { c.Usage.Reasoning = count.Of(5) }).
		Call(-1, -1, -1).Call(7, 0, 0, func(c *tables.Call) { c.Aggregate = true })
	var added, merged Sum
	for _, call := range rowtest.Priced(script).Calls {
		var one Sum
		added.Add(&call)
		one.Add(&call)
		merged.Merge(&one)
	}
	if merged != added {
		t.Errorf("merged %+v, added %+v", merged, added)
	}
}
