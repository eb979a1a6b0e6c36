package usability

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

func at(id byte) tables.Place {
	return tables.Place{Trace: span.TraceID{id}, Span: span.ID{id}, Start: rowtest.Epoch.Add(time.Duration(id) * time.Second)}
}

func summarize(conversations ...*tables.Conversation) Summary {
	return Summarize(rowtest.SetOf(conversations...))
}

func TestAdviceAndUncheckedAreNeverUsable(t *testing.T) {
	var tally Tally
	if tally.WithoutRepair() != nil || tally.WithRepair() != nil {
		t.Error("a layer that judged nothing has a usability")
	}
	for _, result := range []layers.Result{
		{Verdict: layers.OK}, {Verdict: layers.OK, Skipped: []string{"schema"}},
		{Verdict: layers.Repaired, Kind: layers.Exact}, {Verdict: layers.Repaired, Kind: layers.Exact},
		{Verdict: layers.Repaired, Kind: layers.Lossy}, {Verdict: layers.Repaired, Kind: layers.Advice},
		{Verdict: layers.Rejected}, {Verdict: layers.Rejected}, {Verdict: layers.Unchecked, Skipped: []string{"schema"}},
	} {
		tally.Add(&result, 0)
	}
	const want = `{"ok":2,"repaired":4,"rejected":2,"unchecked":1,"exact":2,"lossy":1,"advice":1,"partly_checked":1,` +
		`"judged":8,"usable_without_repair":0.25,"usable_with_repair":0.625}`
	if got, _ := json.Marshal(tally); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEveryCallHasOneOutcome(t *testing.T) {
	calls := []tables.Call{
		{Outcome: tables.Usable}, {Outcome: tables.Usable}, {Outcome: tables.Unusable, Repairable: true}, {Outcome: tables.Unusable},
		{Outcome: tables.Empty}, {Outcome: tables.Errored}, {Outcome: tables.Cancelled}, {Outcome: tables.Unchecked}, {Aggregate: true},
	}
	got := summarize(&tables.Conversation{Calls: calls}).CallOutcomes
	if want := (CallOutcomes{Calls: 8, Usable: 2, Unusable: 2, Repairable: 1, Empty: 1, Errored: 1, Cancelled: 1, Unchecked: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for outcomes, want := range map[CallOutcomes]string{
		got: "Of 8 model calls, 75.0% succeeded and 25.0% gave usable output; the available repairs would make that 37.5%. " +
			"Another 12.5% could not be checked.",
		{Calls: 1, Usable: 1}:                "Of 1 model call, 100.0% succeeded and 100.0% gave usable output.",
		{Calls: 2, Errored: 1, Unchecked: 1}: "Of 2 model calls, 50.0% succeeded. Whether their output was usable could not be checked.",
		{}:                                   "There are no model calls.",
	} {
		if text := outcomes.Conclusion().Text; text != want {
			t.Errorf("got  %s\nwant %s", text, want)
		}
	}
}

func TestCausesAreRankedAndPointAtTheirFirstSpan(t *testing.T) {
	rejected := func(id byte, reason string) tables.Verdict {
		return tables.Verdict{Place: at(id), Layer: passes.Tool, Result: layers.Result{Verdict: layers.Rejected, Reason: reason}}
	}
	repaired := tables.Verdict{Place: at(5), Layer: passes.Tool, Result: layers.Result{Verdict: layers.Repaired, Operators: []string{"flatten"}}}
	layer := summarize(
		&tables.Conversation{Verdicts: []tables.Verdict{rejected(1, "schema"), rejected(7, "storm"), repaired}},
		&tables.Conversation{Verdicts: []tables.Verdict{rejected(3, "storm"), rejected(9, "storm")}},
	).Layers[passes.Tool]
	cause := func(name string, verdict layers.Verdict, n int64, first byte) Cause {
		return Cause{name, verdict, n, at(first).Start, at(first).Trace, at(first).Span}
	}
	if want := []Cause{cause("storm", layers.Rejected, 3, 3), cause("schema", layers.Rejected, 1, 1)}; !slices.Equal(layer.Reasons, want) {
		t.Errorf("reasons are %+v, want %+v", layer.Reasons, want)
	}
	if want := []Cause{cause("flatten", layers.Repaired, 1, 5)}; !slices.Equal(layer.Operators, want) {
		t.Errorf("operators are %+v, want %+v", layer.Operators, want)
	}
}

func TestCoverageNamesEachBlindSpotOnce(t *testing.T) {
	hidden := func(id byte) tables.Call {
		return tables.Call{Place: at(id), Dialect: "openinference", Outcome: tables.Unchecked, ReplyLoss: genai.Redacted}
	}
	summary := summarize(&tables.Conversation{
		Calls: []tables.Call{hidden(1), hidden(2), hidden(3)},
		Verdicts: []tables.Verdict{
			{Place: at(1), Layer: passes.Tool, Result: layers.Result{Verdict: layers.Unchecked, Reason: string(genai.Redacted)}},
			{Place: at(4), Layer: passes.Tool, Result: layers.Result{Verdict: layers.OK, Skipped: []string{"schema"}}},
		},
	})
	unhide := genai.Remedy(genai.Redacted, genai.Clues{Dialect: "openinference"})
	want := []BlindSpot{
		{Layer: wholeReply, Reason: "redacted", Count: 2, Remedy: unhide},
		{Layer: passes.Tool, Skipped: "schema", Count: 1, Remedy: remedies["schema"]},
		{Layer: passes.Tool, Reason: "redacted", Count: 1, Remedy: unhide},
	}
	if !slices.Equal(summary.Coverage, want) {
		t.Errorf("got  %+v\nwant %+v", summary.Coverage, want)
	}
	caveats := strings.Join(summary.Caveats(), " ")
	for _, want := range []string{"could not check 1 of 2 spans", "skipped a check on 1 of 1 span", "nothing exercised: output, retrieval"} {
		if !strings.Contains(caveats, want) {
			t.Errorf("%q is missing from %q", want, caveats)
		}
	}
}

func TestReasoningIsCountedByStep(t *testing.T) {
	call := func(id byte, turn int, tokens int64, outcome tables.Outcome) tables.Call {
		c := tables.Call{Place: at(id), Outcome: outcome, Usage: genai.Usage{Reasoning: count.Of(tokens)}}
		c.Turn, c.Prefix.Previous = turn, count.Of(int64(id)-2)
		return c
	}
	replay := func(id byte, verdict layers.Verdict) tables.Verdict {
		return tables.Verdict{Place: at(id), Layer: passes.Reasoning, Result: layers.Result{Verdict: verdict}}
	}
	got := summarize(&tables.Conversation{
		Calls: []tables.Call{
			call(1, 1, 300, tables.Usable), call(2, 1, 0, tables.Usable),
			call(3, 2, 100, tables.Usable), call(4, 2, 40, tables.Usable), call(5, 2, -1, tables.Errored),
		},
		Verdicts: []tables.Verdict{replay(2, layers.Repaired), replay(4, layers.OK), replay(5, layers.Repaired)},
	}).ReasoningByStep
	want := []Step{
		{Step: 1, Calls: 2, Reasoned: 2, ReasoningTokens: count.Of(400), Reporting: 2},
		{Step: 2, Calls: 2, Reasoned: 1, ReasoningTokens: count.Of(40), Reporting: 2, Replays: 2, Intact: 1, ReplayRate: new(0.5)},
		{Step: 3, Calls: 1},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if steps := summarize(&tables.Conversation{Calls: []tables.Call{call(1, 1, 0, tables.Usable)}}).ReasoningByStep; len(steps) > 0 {
		t.Errorf("calls that never reason gave %+v", steps)
	}
}
