package analyzer

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/synth"
)

// compared returns the metrics of a comparison as JSON, and its warnings.
func compared(t *testing.T, options CompareOptions, paths ...string) (metrics, warnings string) {
	t.Helper()
	options.Warn = func(warning string) { warnings += warning + "\n" }
	var result struct{ Metrics json.RawMessage }
	if err := json.Unmarshal([]byte(written(t, JSON)(Compare(t.Context(), paths, options))), &result); err != nil {
		t.Fatal(err)
	}
	return string(result.Metrics), warnings
}

func TestTwoArchivesASplitAndAnExportCompareAlike(t *testing.T) {
	before, after := saved(t, "a.jsonl", scripted(t, synth.Before, 6)), saved(t, "b.jsonl", scripted(t, synth.After, 6))
	options := CompareOptions{Options: Options{ConfigFile: saved(t, "c.yaml", "outcomes: {attribute: task.success}")}, PairBy: "task.id"}
	want, _ := compared(t, options, before, after)
	wantText(t, want, `"test": "mcnemar"`)

	kept := filepath.Join(t.TempDir(), "baseline")
	if err := Export(t.Context(), kept, []string{before}, ExportOptions{Attributes: []string{"task.id", "task.success"}}); err != nil {
		t.Fatal(err)
	}
	if got, _ := compared(t, options, kept, after); got != want {
		t.Errorf("an export gives\n%s\nwant\n%s", got, want)
	}
	options.SplitBy = "service.version"
	got, warnings := compared(t, options, after, before)
	if got != want {
		t.Errorf("a split gives\n%s\nwant\n%s", got, want)
	}
	wantText(t, warnings, "The baseline is taken to be "+synth.Before.Version)
}

func TestTheExampleGateStopsARegression(t *testing.T) {
	rules, err := os.ReadFile("../examples/ci/gate.yaml")
	if err != nil {
		t.Fatal(err)
	}
	good, bad := saved(t, "good.jsonl", scripted(t, synth.After, 20)), saved(t, "bad.jsonl", scripted(t, synth.Before, 20))
	options := CompareOptions{Options: Options{ConfigFile: saved(t, "gate.yaml", string(rules))}, PairBy: "task.id"}
	report, err := Compare(t.Context(), []string{good, bad}, options)
	wantText(t, written(t, Markdown)(report, err), "## Conclusion\n\n**The gate failed on cost per conversation", "inconclusive on task success", good, bad)
	if report.Passed() {
		t.Error("the gate passed")
	}
}

func TestCompareRefusesWrongUsage(t *testing.T) {
	one := saved(t, "a.jsonl", scripted(t, synth.Before, 1))
	for want, test := range map[string]struct {
		paths   []string
		options CompareOptions
	}{
		"name a baseline and a candidate": {[]string{one}, CompareOptions{}},
		"name it with --split-by":         {[]string{one, one}, CompareOptions{Baseline: "v1"}},
		"only one of the arms":            {[]string{"-", "-"}, CompareOptions{}},
		"candidate: ":                     {[]string{one, one + ".missing"}, CompareOptions{}},
		"no header found":                 {[]string{one, one}, CompareOptions{OutcomesFile: one}},
		"gate.rules[0].at_least":          {[]string{one, one}, CompareOptions{Options: Options{ConfigFile: saved(t, "c.yaml", "gate: {rules: [{metric: success, at_least: 95}]}")}}},
	} {
		_, err := Compare(t.Context(), test.paths, test.options)
		wantError(t, err, want)
	}
}

func TestAnOldExportIsStillABaseline(t *testing.T) {
	const rules = "gate: {min_conversations: 1, uniform_sampling: true, rules: [{metric: tokens_per_conversation, at_most: 1e6}, {metric: cost_per_conversation, at_most: 9}, {metric: duration, at_most: 900}]}"
	for export, doubted := range map[string]bool{"../testdata/released/parquet": false, "../testdata/released/openinference": true} {
		var warnings string
		options := Options{ConfigFile: saved(t, "gate.yaml", rules), Warn: func(warning string) { warnings += warning }}
		report, err := Compare(t.Context(), []string{saved(t, "a.jsonl", scripted(t, synth.After, 3)), export}, CompareOptions{Options: options})
		if err != nil {
			t.Fatal(err)
		}
		r := report.result.(*comparison)
		if r.Metrics["cost_per_conversation"].P == nil || r.Metrics["usability.tool"].Finding != "not_comparable" || strings.Contains(warnings, "stored these counts") != doubted {
			t.Errorf("%s: cost is %+v, tool usability %+v, and the warnings %q", export, r.Metrics["cost_per_conversation"], r.Metrics["usability.tool"], warnings)
		}
		for i, rule := range r.Gate.Rules {
			if old := doubted && i < 2; slices.Contains(rule.Reasons, "old-counts") != old || (rule.Status == "pass") == old {
				t.Errorf("%s: %s is %s: %s", export, rule.Statement, rule.Status, rule.Detail)
			}
		}
	}
}

func TestTotalsNameAConversationThatCarriesThem(t *testing.T) {
	runs := fortyRuns(1, 1, "100")
	for input, want := range map[string]bool{"4000": false, "900000000": true} {
		runs[6].attributes = chatOf("gpt-4o", input)
		fields, _ := analyzed(t, AnalyzeOptions{}, archiveOf(t, runs...))
		if strings.Contains(fields["not_verified"], "0007 has ") != want || strings.Contains(fields["totals"], "carried_by") != want {
			t.Errorf("with %s tokens the caveats are %s", input, fields["not_verified"])
		}
	}
}
