package diagnose

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
)

var ok = layers.Result{Verdict: layers.OK}

// A script builds a conversation whose calls all have the same counts.
type script struct{ *rowtest.Script }

func newScript(id string) script { return script{rowtest.New(id)} }

func (s script) call(edits ...func(*tables.Call)) script {
	return script{s.Call(1000, -1, -1, edits...)}
}
func (s script) turn() script                        { return script{s.Turn()} }
func (s script) run(tool string, failed bool) script { return script{s.Run(tool, failed)} }

func (s script) judge(layer digest.Layer, tool string, result layers.Result) script {
	return script{s.Judge(layer, tool, result)}
}

func (s script) ended(success bool) *rowtest.Script {
	s.Attributes = map[string][]string{"ok": {fmt.Sprint(success)}}
	return s.Script
}

func enum(named int64, written ...string) layers.Result {
	result := rowtest.Rejected("schema")
	result.Evidence = []layers.Fact{{Name: pass.FactEnumValues, Count: 8}, {Name: pass.FactEnumInPrompt, Count: named}}
	if written != nil {
		result.Evidence = append(result.Evidence, layers.Fact{Name: pass.FactInvalidValues, List: written})
	}
	return result
}

func TestFindings(t *testing.T) {
	s := func() script { return newScript("c") }
	cut := func(c *tables.Call) { c.Finish, c.Outcome = genai.FinishLength, tables.Unusable }
	empty := func(c *tables.Call) { c.Outcome = tables.Empty }
	announces := func(c *tables.Call) { c.Flags |= digest.AnnouncedStep }
	acts := func(c *tables.Call) { c.ToolCalls = 1 }
	otherAgent := func(c *tables.Call) { c.Agent = "other" }
	same, refused, leak := rowtest.Request(7), rowtest.Refused(1), rowtest.Repaired("scavenge")
	changed := rowtest.Changed(tables.SystemChanged)
	// want lists findings as step and cause, with "+" if it was recovered from and "~" if it is an aside.
	for name, c := range map[string]struct {
		script script
		want   string
	}{
		"healthy":                     {s().call(acts).judge(passes.Tool, "t", ok).run("t", false).call(), ""},
		"unchecked is no fault":       {s().call().judge(passes.Tool, "t", layers.Result{Verdict: layers.Unchecked}), ""},
		"cancelled is no fault":       {s().call(cut, func(c *tables.Call) { c.Outcome = tables.Cancelled }), ""},
		"enum, some named":            {s().call().judge(passes.Output, "", enum(3)), "1 enum-not-in-prompt: the prompt names 3 of 8 values"},
		"enum, all named":             {s().call().judge(passes.Output, "", enum(8)), "1 bad-output: schema"},
		"enum in a tool list":         {s().call().judge(passes.Tool, "t", enum(0)), "1 bad-tool-call: schema"},
		"output, retried":             {s().call().judge(passes.Output, "", enum(8)).call().judge(passes.Output, "", ok), "1 bad-output: schema+"},
		"output, next question":       {s().call().judge(passes.Output, "", enum(8)).turn().call().judge(passes.Output, "", ok), "1 bad-output: schema"},
		"output, same request":        {s().call(same).judge(passes.Output, "", enum(8)).turn().call(same), "1 bad-output: schema+"},
		"fenced output":               {s().call().judge(passes.Output, "", rowtest.Repaired("fence")), "1 bad-output: fence~"},
		"stale memory":                {s().call().judge(passes.Memory, "", rowtest.Repaired("fold_stale")), "1 bad-memory: fold_stale~"},
		"over budget, answered":       {s().call().judge(passes.Context, "", rowtest.Repaired("cut_history")), "1 context-over-budget: cut_history~"},
		"over budget, refused":        {s().call(refused).judge(passes.Context, "", rowtest.Repaired("cut_history")), "1 context-over-budget: cut_history"},
		"leak":                        {s().call().judge(passes.Tool, "t", leak).turn().call().judge(passes.Tool, "u", ok), "1 call-in-text: claude-sonnet-4-5"},
		"refused by the provider":     {s().call().judge(passes.Tool, "", rowtest.Rejected("malformed-call")), "1 malformed-call: claude-sonnet-4-5"},
		"unknown format":              {s().call().judge(passes.Tool, "t", rowtest.Rejected("unknown-format")), "1 call-in-unknown-format: claude-sonnet-4-5"},
		"swallowed parameter":         {s().call().judge(passes.Tool, "t", rowtest.Rejected("swallowed-parameter")), "1 swallowed-parameter: t"},
		"leak that ran":               {s().call().judge(passes.Tool, "t", leak).run("t", false), "1 call-in-text: claude-sonnet-4-5+"},
		"leak, called later":          {s().call().judge(passes.Tool, "t", leak).turn().call().judge(passes.Tool, "t", ok), "1 call-in-text: claude-sonnet-4-5+"},
		"unknown tool, put right":     {s().call().judge(passes.Tool, "x", rowtest.Rejected("unknown-tool")).call().judge(passes.Tool, "t", ok), "1 bad-tool-call: unknown-tool+"},
		"cut call":                    {s().call(cut).judge(passes.Tool, "t", rowtest.Rejected("truncated")), "1 cut-at-max-tokens"},
		"cut prose":                   {s().call(cut).turn().call(), "1 cut-at-max-tokens"},
		"cut, continued":              {s().call(cut).call(), "1 cut-at-max-tokens+"},
		"filtered":                    {s().call(func(c *tables.Call) { c.Finish = genai.FinishFiltered }), "1 content-filter"},
		"empty":                       {s().call().call(empty).call(otherAgent), "2 empty-reply"},
		"empty, went on":              {s().call(empty).turn().call(), "1 empty-reply+"},
		"announced":                   {s().call(acts).call(announces).turn().call(), "2 announced-then-stopped"},
		"announced, nudged":           {s().call(announces).turn().call(acts), "1 announced-then-stopped+"},
		"error, retried":              {s().call(refused).call(), "1 call-failed+"},
		"signature is the error":      {s().call(refused).judge(passes.Reasoning, "", rowtest.Rejected("missing-signature")), "1 dropped-signature: missing-signature"},
		"signature, then whole":       {s().call().judge(passes.Reasoning, "", rowtest.Repaired("restore_signature")).call().judge(passes.Reasoning, "", ok), "1 dropped-signature: restore_signature+"},
		"tool failed":                 {s().call().run("t", true).run("get_u", false), "2 tool-failed: t"},
		"tool, other means":           {s().call().run("t", true).turn().run("u", false), "2 tool-failed: t+"},
		"tool, other business":        {s().call().run("t", true).turn().turn().run("u", false), "2 tool-failed: t"},
		"failing test":                {s().call().run("run_tests", true).run("edit", false), "2 tool-failed: run_tests~"},
		"a stall of checks":           {s().call().run("lint", true).run("run_tests", true).run("t", true).judge(passes.Plan, "t", rowtest.Rejected("stall")), "2 tool-failed: lint~, 3 tool-failed: run_tests~, 4 no-progress: stall~, 4 tool-failed: t"},
		"tool, second try":            {s().call().run("t", true).turn().run("t", false), "2 tool-failed: t+"},
		"loop, then a failure":        {s().call().run("t", false).judge(passes.Plan, "t", rowtest.Rejected("loop")).run("u", true).judge(passes.Plan, "u", ok), "2 no-progress: loop, 3 tool-failed: u"},
		"loop, left":                  {s().call().run("t", false).judge(passes.Plan, "t", rowtest.Rejected("loop")).run("u", false).judge(passes.Plan, "u", ok), "2 no-progress: loop+"},
		"storm":                       {s().call().judge(passes.Tool, "t", rowtest.Rejected("storm")).run("t", false), "1 storm: t"},
		"approval is never made good": {s().call().judge(passes.Approval, "t", rowtest.Rejected("refused")).call().judge(passes.Approval, "t", ok), "1 unapproved-action: refused"},
		"replayed forever": {s().call(same, refused).call(same, refused).call(same, refused),
			"1 call-failed, 2 call-failed, 2 replayed-request: after error~, 3 call-failed, 3 replayed-request: after error~"},
		"replayed once":        {s().call(same, refused).call(same, refused), "1 call-failed, 2 call-failed"},
		"replayed till it ran": {s().call(same, refused).call(same, refused).call(same, refused).call(same), "1 call-failed+, 2 call-failed+, 3 call-failed+"},
		"unstable prefix":      {script{s().Call(9000, 0, 0).Call(9000, 0, 0, changed)}, "2 unstable-cache-prefix: system_changed~"},
		"one change of many":   {script{s().Call(9000, 0, 0).Call(9000, 9000, 0).Call(9000, 0, 0, changed)}, ""},
	} {
		run := slices.Collect(Build(rowtest.Set(c.script.Script), Options{Wanted: func(*tables.Conversation) bool { return true }}).Runs.All)[0]
		var got []string
		var first *Finding
		for _, step := range run.Timeline {
			for _, f := range step.Findings {
				got = append(got, fmt.Sprint(f.Step, " ", f.text(), map[Fate]string{Recovered: "+", Aside: "~"}[f.Fate]))
				if first == nil && f.Fate == NotRecovered {
					first = f
				}
			}
		}
		if text := strings.Join(got, ", "); text != c.want || !reflect.DeepEqual(run.First, first) || (first == nil) != (run.Summary == noCause) {
			t.Errorf("%s: got %q, want %q; first is %+v", name, text, c.want, run.First)
		}
	}
}

func TestEveryCauseHasASuggestion(t *testing.T) {
	for layer, cause := range causeOfLayer {
		if suggestions[cause] == "" {
			t.Errorf("no suggestion for layer %s", layer)
		}
	}
}

func TestACauseThatRaisesNoFailureRateComesLast(t *testing.T) {
	results, err := outcomes.Open("", outcomes.Config{Attribute: "ok"})
	if err != nil {
		t.Fatal(err)
	}
	failedTool := func(id string) script { return newScript(id).call().run("t", true) }
	d := Build(rowtest.Set(
		failedTool("a").ended(false), failedTool("b").ended(false), failedTool("c").ended(true), failedTool("d").ended(true),
		failedTool("recovered").run("t", false).ended(false),
		newScript("e").call(rowtest.Refused(1)).ended(false), newScript("f").call().ended(true), newScript("g").call().ended(true),
	), Options{Outcomes: results})
	var got string
	for _, g := range d.Groups {
		got += fmt.Sprintln(g.Cause, g.FirstInFailed, g.rateCell().Text, *g.Raises)
	}
	if want := "call-failed 1 100.0% of 1 true\ntool-failed 2 *50.0% of 4 false\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestArchive(t *testing.T) {
	results, err := outcomes.Open("", outcomes.Config{Attribute: "ok"})
	if err != nil {
		t.Fatal(err)
	}
	unfinished := newScript("unknown").call().run("t", true)
	unfinished.Unfinished = true
	late := newScript("b")
	late.Wait(time.Hour)
	d := Build(rowtest.Set(
		newScript("silent").call().judge(passes.Tool, "", layers.Result{Verdict: layers.Unchecked}).ended(false),
		newScript("fine").call().ended(true),
		newScript("lucky").call().run("t", true).run("u", true).ended(true),
		unfinished.Script,
		newScript("a").call().judge(passes.Output, "", enum(0, "Urgent ", "misc")).ended(false),
		late.call().call().judge(passes.Output, "", enum(0, "misc")).run("t", true).ended(false),
	), Options{Outcomes: results})

	if want := (Counts{WithOutcome: 5, Failed: 3, FailureRate: new(0.6), Explained: 2, Flagged: 4, FlaggedWithOutcome: 3, Unchecked: 1, Incomplete: 1}); !reflect.DeepEqual(d.Counts, want) {
		t.Errorf("got %+v, want %+v", d.Counts, want)
	}
	var got []string
	for _, g := range d.Groups {
		got = append(got, fmt.Sprintln(g.Cause, g.Runs, g.First, g.FirstInFailed, g.Steps, g.Loss.Calls, g.RunsLoss.CostCell().Text, g.Labels))
	}
	for run := range d.Runs.All {
		got = append(got, run.ID+" ")
	}
	if text := strings.Join(got, ""); text != "enum-not-in-prompt 2 2 2 2 2 $0.0135 [{misc 2} {Urgent  1}]\ntool-failed 3 2 0 4 3 $0.0090 []\nb a lucky unknown silent " {
		t.Errorf("got %s", text)
	}

	var out strings.Builder
	sections := append(d.Sections(false), d.Conclusion(), report.Section{Blocks: []report.Block{report.List(d.Caveats())}})
	if err := report.Write(&out, report.Document{Sections: sections}, report.Terminal); err != nil {
		t.Fatal(err)
	}
	if err := json.NewEncoder(&out).Encode(slices.Collect(d.Runs.All)[4]); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, part := range []string{
		"Failed: 3 of 5 runs", "A cause is named for 2; for 1, no mechanical cause found.", "66.7% failed, against 60.0%", `Invented labels: "misc" (2)`,
		"silent failure no mechanical cause found", "No clear outcome for 1 run.", "Incomplete: 1 run", `"first_fault":null,"diagnosis":"no mechanical cause found"`,
	} {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from\n%s", part, &out)
		}
	}
}
