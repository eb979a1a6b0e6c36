package metric

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
)

// call costs a dollar a token. A count of -1 is unknown.
func call(turn int, input, read int64, edits ...func(*tables.Call)) tables.Call {
	c := tables.Call{Place: tables.Place{Turn: turn}, Model: "m", Outcome: tables.Usable,
		Usage: genai.Usage{Input: count.Of(input), Output: count.Of(10), CacheRead: count.Of(read), CacheWrite: count.Of(5)}}
	for _, edit := range edits {
		edit(&c)
	}
	return c
}

func errored(c *tables.Call) {
	c.Outcome, c.Usage, c.ReplyLoss = tables.Errored, genai.Usage{}, genai.NotRecorded
}
func unknownModel(c *tables.Call) { c.Model = "no-such-model" }
func aggregate(c *tables.Call)    { c.Aggregate = true }
func secondThread(c *tables.Call) { c.Prefix.Thread = 2 }
func thirdThread(c *tables.Call)  { c.Prefix.Thread = 3 }
func announces(c *tables.Call)    { c.Flags = digest.AnnouncedStep }
func emptyReply(c *tables.Call)   { c.Flags = digest.EmptyReply }
func redacted(c *tables.Call)     { c.ReplyLoss = genai.Redacted }

func measure(t *testing.T, outcome outcomes.Outcome, calls ...tables.Call) *Run {
	t.Helper()
	prices, err := price.New(price.Config{Models: []price.Model{{Route: price.Route{Model: "m"}, Prices: price.Prices{Input: new(1e6), Output: new(1e6)}}}})
	if err != nil {
		t.Fatal(err)
	}
	c := &tables.Conversation{Calls: calls, Start: rowtest.Epoch, End: rowtest.Epoch.Add(time.Duration(len(calls)) * time.Second)}
	for _, result := range []layers.Result{
		{Verdict: layers.OK, Skipped: []string{"schema"}}, {Verdict: layers.Repaired, Kind: layers.Exact}, {Verdict: layers.Repaired, Kind: layers.Advice},
		{Verdict: layers.Rejected}, {Verdict: layers.Unchecked},
	} {
		c.Verdicts = append(c.Verdicts, tables.Verdict{Layer: passes.Reasoning, Result: result})
	}
	return Measure(slices.Collect(Scan(prices.Price(rowtest.SetOf(c))))[0], outcome)
}

func TestReadings(t *testing.T) {
	whole := measure(t, outcomes.Success, call(1, 100, 0), call(1, 150, 50), call(2, 0, 0, errored), call(3, 350, -1))
	failed := measure(t, outcomes.Failure, call(1, 100, 0))
	noOutcome := measure(t, outcomes.Conflicting, call(1, 100, 0))
	noUsage := measure(t, outcomes.Success, call(1, 100, 0), call(2, -1, 0))
	ends := func(calls ...tables.Call) *Run { return measure(t, outcomes.Unknown, calls...) }
	ratio := func(sum, over float64) stats.Ratio { return stats.Ratio{Sum: sum, Over: over} }
	for i, test := range []struct {
		metric string
		run    *Run
		want   Reading
	}{
		{"success", whole, measured(1.0, 1)},
		{"success", failed, measured(0.0, 1)},
		{"success", noOutcome, missing},
		{"failed_calls", whole, Reading{Ratio: ratio(1, 4), Seen: 4}},
		{"reasoning_replay", failed, Reading{ratio(1, 4), 4, 1, 1}},
		{"reasoning_replay", ends(call(1, 0, 0, errored)), Reading{}},
		{"usability.reasoning", ends(call(1, 0, 0, errored)), Reading{ratio(1, 4), 4, 1, 1}},
		{"usability_with_repair.reasoning", whole, Reading{ratio(2, 4), 4, 1, 1}},
		{"usability.tool", whole, Reading{}},
		{"tokens_per_conversation", whole, measured(630.0, 1)},
		{"tokens_per_conversation", noUsage, missing},
		{"tokens_per_conversation", ends(), missing},
		{"tokens_per_success", failed, measured(110.0, 0)},
		{"tokens_per_success", noOutcome, missing},
		{"tokens_per_success", noUsage, missing},
		{"cost_per_success", whole, measured(630.0, 1)},
		{"cost_per_conversation", ends(call(1, 100, 0), call(1, 100, 0, unknownModel)), missing},
		{"growth_per_turn", whole, measured(200.0, 2)},
		{"growth_per_turn", ends(call(1, 100, 0), call(2, 0, 0, errored)), Reading{}},
		{"growth_per_turn", ends(call(1, 9, 0, secondThread), call(1, 100, 0), call(2, 300, 0), call(2, 250, 0), call(2, 900, 0, secondThread), call(3, 400, 0), call(4, 9, 0, thirdThread)), measured(300.0, 2)},
		{"growth_per_turn", ends(call(1, 500, 0), call(2, 900, 0), call(3, 100, 0)), measured(-400.0, 2)},
		{"growth_per_turn", noUsage, missing},
		{"cache_read_share", whole, Reading{Ratio: ratio(50, 250), Seen: 2, Missing: 1}},
		{"cache_read_share", ends(call(1, 100, 101)), missing},
		{"cache_write_share", whole, Reading{Ratio: ratio(15, 600), Seen: 3}},
		{"calls_per_conversation", whole, measured(4.0, 1)},
		{"calls_per_conversation", ends(call(1, 100, 0, aggregate)), missing},
		{"duration", whole, measured(4.0, 1)},
		{"duration", ends(), missing},
		{"early_stops", whole, yesOrNo(false)},
		{"early_stops", ends(call(1, 9, 0, announces), call(2, 9, 0, redacted)), yesOrNo(true)},
		{"early_stops", ends(call(1, 9, 0, emptyReply)), yesOrNo(true)},
		{"early_stops", ends(call(1, 9, 0, announces), call(1, 9, 0)), yesOrNo(false)},
		{"early_stops", ends(call(1, 9, 0), call(2, 9, 0, redacted)), missing},
	} {
		m, err := Named(test.metric)
		if err != nil {
			t.Fatal(err)
		}
		got := m.Read(test.run)
		if got.Sum = math.Round(got.Sum*1e6) / 1e6; got != test.want {
			t.Errorf("case %d, %s: got %+v, want %+v", i, test.metric, got, test.want)
		}
	}
}

func TestSummarizeIsARatioOfSums(t *testing.T) {
	m, _ := Named("tokens_per_success")
	runs := []*Run{measure(t, outcomes.Failure, call(1, 290, 0)), measure(t, outcomes.Success, call(1, 90, 0)), measure(t, outcomes.Unknown, call(1, 9, 0))}
	if got := m.Summarize(runs); *got.Value != 400 || got.N != 2 || !strings.HasPrefix(m.WhatIsMissing(got), "1 of 3 conversations") {
		t.Errorf("got %+v: %s", got, m.WhatIsMissing(got))
	}
	if got := m.Summarize(runs[:1]); got.Value != nil || !strings.Contains(m.WhatIsMissing(got), "no success") {
		t.Errorf("with no success, got %+v: %s", got, m.WhatIsMissing(got))
	}
}

func TestUnits(t *testing.T) {
	for want, got := range map[string]string{
		"76%": Runs.Text(0.76), "$0.28": Dollars.Text(0.28), "$0.50": Dollars.Text(0.5), "$0.1255": Dollars.Text(0.1255), "$10.00": Dollars.Text(10), "$0.00": Dollars.Text(0),
		"1,118": Tokens.Text(1117.6), "8.8": Calls.Text(8.8), "0.042 s": Seconds.Text(0.042), "3,600 s": Seconds.Text(3600),
		"-24 pts": Runs.Change(-0.24), "+2.5%": Tokens.Change(0.025), "0 pts": Share.Change(-1e-17), "-0.02 pts": Share.Change(-0.0002), "+1,200%": Dollars.Change(12),
		"-46 to +1.7 pts": Runs.Range(&stats.Interval{Low: -0.46, High: 0.017}), "-5% to 0%": Calls.Range(&stats.Interval{Low: -0.05}),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
