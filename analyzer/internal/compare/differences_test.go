package compare

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/layers"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// trials repeats every task.
func trials(n int, once func() runs) (all runs) {
	for range n {
		all = append(all, once()...)
	}
	return all
}

func TestSuccess(t *testing.T) {
	for name, test := range map[string]struct {
		before, after runs
		options       Options
		test          stats.Test
		p             float64
		n             int
		finding       Finding
		says          string
	}{
		"6 of 8 against 7 of 8": {release(1, 8).with(2, failed), release(2, 8).with(1, failed), plain(), stats.TestFisher, 1, 8, NoDetectableDifference,
			"no detectable difference: 6 of 8 against 7 of 8 (p = 1.00, adjusted p = 1.00). The smallest that this sample could have shown is about"},
		"three a side": {release(1, 3).with(3, failed), release(2, 3), plain(), stats.TestFisher, 0.1, 3, NoDetectableDifference, "too small to show a difference of any size"},
		"six tasks lost": {release(1, 25).with(6, failed), release(2, 25).with(12, failed), paired(), stats.TestMcNemar, 2.0 / 64, 25, NoDetectableDifference,
			"Task success may have fallen, from 76% to 52%"},
		"six tasks won": {release(1, 25).with(12, failed), release(2, 25).with(6, failed), paired(), stats.TestMcNemar, 2.0 / 64, 25, NoDetectableDifference,
			"There is no detectable difference"},
		"a gain that only its own p shows": {release(1, 25).with(12, failed), release(2, 25).with(6, failed), paired(), stats.TestMcNemar, 2.0 / 64, 25, NoDetectableDifference,
			"Not confirmed: task success"},
		"twelve lost": {release(1, 25), release(2, 25).with(12, failed), paired(), stats.TestMcNemar, 2.0 / 4096, 25, Worse, "Task success fell 48 pts, from 25 of 25 to 13 of 25"},
		"twelve won":  {release(1, 25).with(12, failed), release(2, 25), paired(), stats.TestMcNemar, 2.0 / 4096, 25, Better, "The candidate is better on task success"},
		"an unknown outcome drops its pair": {release(1, 25).with(8, set("ok")), release(2, 25).with(12, failed), paired(), stats.TestMcNemar, 2.0 / 16, 17, NoDetectableDifference,
			"17 of 17 against 13 of 17"},
		"three tasks lost five times are three": {trials(5, func() runs { return release(1, 20) }), trials(5, func() runs { return release(2, 20).with(3, failed) }), paired(),
			stats.TestPairedPermutation, 2.0 / 8, 20, NoDetectableDifference, "Repeated trials of a task are averaged"},
		"a task that ran often weighs no more": {release(1, 20).with(1, failed), append(trials(30, func() runs { return release(2, 1).with(1, failed) }), release(2, 20)[1:]...), paired(),
			stats.TestPairedPermutation, 1, 20, NoDetectableDifference, "95% against 95%"},
	} {
		r := mustCompare(t, test.before, test.after, test.options)
		got, within := r.Metrics["success"], 1e-9
		if test.test == stats.TestPairedPermutation {
			within = 0.05
		}
		if got.Test != test.test || math.Abs(*got.P-test.p) > within || got.N != test.n || got.Finding != test.finding {
			t.Errorf("%s: got %s, p %v, n %d, %s", name, got.Test, *got.P, got.N, got.Finding)
		}
		if text := render(t, r, report.Markdown); !strings.Contains(text, test.says) {
			t.Errorf("%s: the report does not say %q:\n%s", name, test.says, text)
		}
	}
}

func rejected(c *tables.Conversation) { c.Verdicts[0].Verdict = layers.Rejected }
func repaired(c *tables.Conversation) {
	c.Verdicts[0].Verdict, c.Verdicts[0].Kind = layers.Repaired, layers.Exact
}
func noTools(c *tables.Conversation) { c.Verdicts = nil }

func cache(read, write int64) edit {
	return func(c *tables.Conversation) {
		c.Calls[0].Usage.CacheRead, c.Calls[0].Usage.CacheWrite = count.Of(read), count.Of(write)
	}
}

func TestFindings(t *testing.T) {
	for name, test := range map[string]struct {
		before, after runs
		metric        string
		want          Finding
		sameAs        string
	}{
		"more tokens":                   {release(1, 30), release(2, 30).with(30, input(2000)), "tokens_per_conversation", Worse, ""},
		"fewer dollars":                 {release(1, 30), release(2, 30).with(30, input(200)), "cost_per_success", Better, ""},
		"a partial sum is no saving":    {release(1, 30), release(2, 30).with(20, input(-1)), "tokens_per_conversation", NoDetectableDifference, ""},
		"no usage":                      {release(1, 30), release(2, 30).with(30, input(-1)), "cost_per_conversation", NotMeasured, ""},
		"no success to divide by":       {release(1, 30), release(2, 30).with(30, failed), "cost_per_success", NotMeasured, ""},
		"writes are not good or bad":    {release(1, 30).with(30, cache(0, 0)), release(2, 30).with(30, cache(0, 800)), "cache_write_share", Changed, ""},
		"repairable faults":             {release(1, 30), release(2, 30).with(15, repaired), "usability.tool", Worse, ""},
		"are no loss with repair":       {release(1, 30), release(2, 30).with(15, repaired), "usability_with_repair.tool", NoDetectableDifference, ""},
		"the same readings test once":   {release(1, 30), release(2, 30).with(15, rejected), "usability_with_repair.tool", Worse, "usability.tool"},
		"faults where none had applied": {release(1, 60).with(30, noTools), release(2, 60).with(30, rejected), "usability.tool", Worse, ""},
	} {
		for _, options := range []Options{plain(), paired()} {
			r := mustCompare(t, test.before, test.after, options)
			if got := r.Metrics[test.metric]; got.Finding != test.want || got.SameAs != test.sameAs {
				t.Errorf("%s, paired by %q: got %+v", name, options.PairBy, got)
			}
			if _, err := json.Marshal(r); err != nil || strings.Contains(render(t, r, report.HTML), "NaN") {
				t.Errorf("%s: the result has a figure that is no number: %v", name, err)
			}
		}
	}
}

func TestFailedRuns(t *testing.T) {
	before, after := release(1, 5).with(1, failed), release(2, 5).with(2, failed)
	want := []FailedRun{{"1", "v2-1", after[1].Traces[0], before[1].Traces[0], "v1-1"}}
	if got := mustCompare(t, before, after, paired()).FailedRuns; !slices.Equal(got, want) {
		t.Errorf("paired: got %v, want %v", got, want)
	}
	if got := mustCompare(t, before, after, plain()).FailedRuns; len(got) != 2 {
		t.Errorf("unpaired: got %v", got)
	}
}

func TestPIsNotRoundedAcrossTheLevel(t *testing.T) {
	for p, want := range map[float64]string{0.0004: "< 0.001", 0.0312: "= 0.031", 0.0499: "= 0.049", 0.05: "= 0.05", 1: "= 1.00"} {
		if got := pText(p); got != want {
			t.Errorf("%v: got %s, want %s", p, got, want)
		}
	}
}

func TestGoldenReport(t *testing.T) {
	secondTurn := func(c *tables.Conversation) {
		c.Calls = append(c.Calls, c.Calls[0])
		c.Calls[1].Turn, c.Calls[1].Usage.Input = 2, count.Of(1500)
	}
	before := release(1, 40).with(40, cache(0, 0)).with(20, secondTurn).with(4, failed).with(2, set("ok", "true", "false"))
	after := release(2, 41).with(41, cache(600, 100)).with(20, secondTurn).with(18, repaired).with(6, failed).with(1, unfinished)
	got := render(t, mustCompare(t, before, after, paired()), report.Markdown)
	const path = "testdata/report.md"
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("the report differs from %s (%v):\n%s", path, err, got)
	}
}
