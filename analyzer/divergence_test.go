package analyzer

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A trial writes runs as OTLP/JSON. A run is "TASK pass" or "TASK fail", and then its tool calls, all separated by " | ".
// A call is the tool and its arguments, after "!" if it fails after "~" if only its result says so, and after "^" if in a framework's words.
// The step "say" is a reply without a call.
type trial struct {
	noToolSpans, noContent, sampled bool
	// tools is the JSON of the tools' definitions.
	tools string
	// firstID is the number in the ids of the first run.
	firstID int
}

func (tr trial) archive(tb testing.TB, runs ...string) string {
	tb.Helper()
	var lines []byte
	for n, run := range runs {
		line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(tr.trace(tr.firstID+n, strings.Split(run, " | ")))
		if err != nil {
			tb.Fatal(err)
		}
		lines = append(append(lines, line...), '\n')
	}
	path := filepath.Join(tb.TempDir(), "runs.jsonl")
	if err := os.WriteFile(path, lines, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// trace numbers the spans from 1: the root, and then for each step the model's call and the tool's run.
func (tr trial) trace(id int, steps []string) ptrace.Traces {
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	number := byte(0)
	add := func(operation string, metadata, content map[string]string) ptrace.Span {
		number++
		s, at := spans.AppendEmpty(), time.Date(2026, 11, 3, 12, id, int(number), 0, time.UTC)
		s.SetTraceID(pcommon.TraceID(binary.BigEndian.AppendUint64(make([]byte, 8), uint64(id)+1)))
		if s.SetSpanID(pcommon.SpanID{7: number}); number > 1 {
			s.SetParentSpanID(pcommon.SpanID{7: 1})
		}
		s.SetStartTimestamp(pcommon.NewTimestampFromTime(at))
		s.SetEndTimestamp(pcommon.NewTimestampFromTime(at.Add(time.Second / 2)))
		if tr.sampled {
			s.TraceState().FromRaw("ot=th:8")
		}
		metadata["gen_ai.operation.name"], metadata["gen_ai.conversation.id"] = operation, fmt.Sprint("run-", id)
		for key, value := range metadata {
			s.Attributes().PutStr(key, value)
		}
		for key, value := range content {
			if !tr.noContent && value != "" {
				s.Attributes().PutStr(key, value)
			}
		}
		return s
	}
	history := `{"role":"user","parts":[{"type":"text","content":"Help me"}]}`
	chat := func(part string) {
		reply := `{"role":"assistant","parts":[` + part + `]}`
		add("chat", map[string]string{"gen_ai.request.model": "m"},
			map[string]string{"gen_ai.input.messages": "[" + history + "]", "gen_ai.output.messages": "[" + reply + "]", "gen_ai.tool.definitions": tr.tools})
		history += "," + reply
	}
	task, outcome, _ := strings.Cut(steps[0], " ")
	add("invoke_agent", map[string]string{"task": task, "ok": fmt.Sprint(outcome == "pass")}, nil)
	for i, step := range steps[1:] {
		if step == "say" {
			chat(`{"type":"text","content":"Here is the new file."}`)
			history += `,{"role":"user","parts":[{"type":"text","content":"Applied"}]}`
			continue
		}
		tool, arguments, _ := strings.Cut(strings.TrimLeft(step, "!~^")+" ", " ")
		if arguments == "" {
			arguments = "{}"
		}
		callID, result := fmt.Sprint("call-", i), fmt.Sprint("result ", i)
		switch step[0] {
		case '!', '~':
			result = "Error: no"
		case '^':
			result = "An error occurred while running the tool. Please try again."
		}
		chat(fmt.Sprintf(`{"type":"tool_call","id":%q,"name":%q,"arguments":%s}`, callID, tool, arguments))
		history += fmt.Sprintf(`,{"role":"tool","parts":[{"type":"tool_call_response","id":%q,"response":%q}]}`, callID, result)
		if tr.noToolSpans {
			number++
			continue
		}
		s := add("execute_tool", map[string]string{"gen_ai.tool.name": tool, "gen_ai.tool.call.id": callID},
			map[string]string{"gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": result})
		if step[0] == '!' {
			s.Status().SetCode(ptrace.StatusCodeError)
		}
	}
	chat(`{"type":"text","content":"Done."}`)
	return traces
}

func trialOptions(t *testing.T, settings string) Options {
	t.Helper()
	return Options{ConfigFile: saved(t, "config.yaml", "outcomes: {attribute: ok}\n"+settings)}
}

// leadsOf lists the leads of a JSON report, and then why runs were not compared.
func leadsOf(t *testing.T, report string) string {
	t.Helper()
	var got struct {
		Divergences []struct {
			Kind, Tool string
			Arguments  []string
		}
		Summary struct{ Unavailable []struct{ Reason string } } `json:"divergence_summary"`
	}
	if err := json.Unmarshal([]byte(report), &got); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, d := range got.Divergences {
		lines = append(lines, strings.Join(append([]string{d.Kind, d.Tool}, d.Arguments...), " "))
	}
	for _, u := range got.Summary.Unavailable {
		lines = append(lines, u.Reason)
	}
	return strings.Join(lines, "; ")
}

func diagnosedByTask(t *testing.T, path string, options Options) string {
	t.Helper()
	return written(t, JSON)(Diagnose(t.Context(), []string{path}, DiagnoseOptions{Options: options, PairBy: "task"}))
}

func exportedByTask(t *testing.T, path string, options Options) string {
	t.Helper()
	dir := t.TempDir()
	if err := Export(t.Context(), dir, []string{path}, ExportOptions{Options: options, Encoding: "arrow", Attributes: []string{"task"}}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestDivergence(t *testing.T) {
	const (
		payA, payB, payC = `pay {"to":"a"}`, `pay {"to":"b"}`, `pay {"to":"c"}`
		tagA, tagB       = `tag {"id":"550e8400-e29b-41d4-a716-446655440000","at":"2026-01-01T00:00:00Z"}`, `tag {"id":"aa0e8400-e29b-41d4-a716-446655440009","at":"2026-01-01T00:00:09Z"}`
		cart             = `[{"name":"set_cart","parameters":{"properties":{"lines":{"items":{"properties":{"count":{}}}},"by_user":{},"gift":{"default":false}}}}]`
	)
	runs := func(runs ...string) []string { return runs }
	for name, c := range map[string]struct {
		trial
		settings string
		runs     []string
		want     string
	}{
		"other argument":     {runs: runs(`t pass | pay {"to":"a","sum":5}`, `t fail | pay {"to":"a","sum":6}`), want: "different pay sum"},
		"one more action":    {runs: runs("t pass | "+payA, "t fail | "+payA+" | "+payB), want: "extra pay"},
		"one action less":    {runs: runs("t pass | "+payA+" | "+payB, "t fail | "+payB), want: "missing pay"},
		"the earliest":       {runs: runs("t pass | "+payA+" | send_mail", "t fail | delete_user | "+payB), want: "extra delete_user"},
		"the closest pair":   {runs: runs(`t pass | pay {"to":"a","sum":1} | pay {"to":"b","sum":2}`, `t fail | pay {"to":"b","sum":3}`), want: "different pay sum"},
		"order and look-ups": {runs: runs("t pass | get_user | "+payA+" | "+payB, "t fail | "+payB+" | list_cards | "+payA+" | "+payA)},
		"failed attempts":    {runs: runs("t pass | !"+payC+" | "+payA, "t fail | !"+payB+" | ~delete_user | "+payA)},
		"only attempted":     {runs: runs("t pass | "+payA, "t fail | ~"+payA), want: "missing pay"},
		"the same value":     {runs: runs(`t pass | pay {"sum":2,"to":["a","b"],"code":null}`, `t fail | pay {"to":["b","a"],"sum":2.0}`)},
		"free text":          {runs: runs(`t pass | pay {"why":"rent","summary":"x"}`, `t fail | pay {"why":"it is for the rent","summary":"y"}`)},
		"command lines":      {runs: runs(`t pass | bash {"command":"make test"}`, `t fail | bash {"command":"python x.py"}`)},

		"a framework's error":      {runs: runs("t pass | "+payA, "t fail | ^"+payB+" | "+payA)},
		"a noun is no verb":        {runs: runs("t pass | "+payA, "t fail | exchange_rate | "+payB), want: "different pay to"},
		"name against description": {trial: trial{tools: `[{"name":"get_map","description":"Creates a map."}]`}, runs: runs("t pass | "+payA, "t fail | get_map | "+payB), want: "different pay to"},
		"ids and times come last":  {runs: runs("t pass | add_"+tagA+" | "+payA, "t fail | add_"+tagB), want: "missing pay"},
		"but are a lead alone":     {runs: runs("t pass | add_"+tagA, "t fail | add_"+tagB), want: "different add_tag at id"},
		"or if passing runs agree": {runs: runs("t pass | add_"+tagA+" | "+payA, "t pass | add_"+tagA+" | "+payA, "t fail | add_"+tagB), want: "different add_tag at id"},

		"values in other items":        {runs: runs(`t pass | pay {"to":[{"a":1,"b":2},{"a":3,"b":4}],"sum":1}`, `t fail | pay {"to":[{"a":1,"b":4},{"a":3,"b":2}],"sum":1}`), want: "different pay to[].*"},
		"in other inner lists":         {runs: runs(`t pass | pay {"to":[{"a":1,"b":[2,5]},{"a":3,"b":[4]}]}`, `t fail | pay {"to":[{"a":1,"b":[2]},{"a":3,"b":[4,5]}]}`), want: "different pay to[].* to[].*[]"},
		"items in another order":       {runs: runs(`t pass | pay {"to":[{"a":1,"b":[2,5],"note":"x"},{"a":3}]}`, `t fail | pay {"to":[{"a":3},{"b":[5,2],"a":1,"note":"y"}]}`)},
		"items with an id that varies": {runs: runs(`t pass | pay {"to":[{"a":1,"id":1},{"a":2,"id":2}]}`, `t pass | pay {"to":[{"a":1,"id":3},{"a":2,"id":4}]}`, `t fail | pay {"to":[{"a":1,"id":5},{"a":2,"id":6}]}`)},

		"passing runs differ in a tool":      {runs: runs("t pass | send_mail", "t pass", `t fail | send_mail {"to":"c"}`, "t fail")},
		"passing runs differ in an argument": {runs: runs(`t pass | pay {"key":1,"sum":5}`, `t pass | pay {"key":2,"sum":5}`, `t fail | pay {"key":3,"sum":6}`), want: "different pay sum"},
		"a tool is optional elsewhere":       {runs: runs("u pass | send_mail", "u pass", "t pass | send_mail", "t fail")},
		"but needed in three runs here":      {runs: runs("u pass | send_mail", "u pass", "t pass | send_mail", "t pass | send_mail", "t pass | send_mail", "t fail"), want: "missing send_mail"},
		"an argument varies elsewhere":       {runs: runs(`u pass | pay {"key":1}`, `u pass | pay {"key":2}`, `t pass | pay {"key":3}`, `t fail | pay {"key":4}`)},
		"only one call is optional":          {runs: runs("t pass | "+payA+" | "+payB, "t pass | "+payA, "t fail | "+payB), want: "missing pay"},
		"no verb, one passing run":           {runs: runs("t pass | weather", "t fail")},
		"no verb, passing runs agree":        {runs: runs("t pass | defrost", "t pass | defrost", "t fail"), want: "missing defrost"},

		"a hint":         {trial: trial{tools: `[{"name":"make_quote","annotations":{"readOnlyHint":true}}]`}, runs: runs("t pass", "t fail | make_quote")},
		"a description":  {trial: trial{tools: `[{"name":"defrost","description":"Starts the heater."}]`}, runs: runs("t pass", "t fail | defrost"), want: "extra defrost"},
		"a default":      {trial: trial{tools: cart}, runs: runs("t pass | set_cart", `t fail | set_cart {"gift":false}`)},
		"declared keys":  {trial: trial{tools: cart}, runs: runs(`t pass | set_cart {"lines":[{"count":1}],"by_user":{"alice":1}}`, `t fail | set_cart {"lines":[{"count":2}],"by_user":{"bob":1}}`), want: "different set_cart by_user.* lines[].count"},
		"with no schema": {runs: runs(`t pass | set_cart {"by_user":{"alice":1}}`, `t fail | set_cart {"by_user":{"alice":2},"bob@example.com":1}`), want: "different set_cart * by_user.*"},

		"configured tools":     {settings: "divergence: {actions: [get_card], lookups: [pay]}", runs: runs("t pass", "t fail | "+payA+" | get_card"), want: "extra get_card"},
		"configured arguments": {settings: "divergence: {ignored_arguments: [key, 'pay:meta', 'other:sum']}", runs: runs(`t pass | pay {"key":1,"keys":1,"meta":{"a":1},"sum":1}`, `t fail | pay {"key":2,"keys":2,"meta":{"a":2},"sum":2}`), want: "different pay keys sum"},

		"the most failures first": {runs: runs("t pass | "+payA, "t fail | "+payB, "t fail", "t fail"), want: "missing pay; missing pay; different pay to"},
		"no content":              {trial: trial{noContent: true}, runs: runs("t pass | get_user | "+payA, "t fail | get_user"), want: "arguments-not-recorded"},
		"sampled":                 {trial: trial{sampled: true}, runs: runs("t pass | "+payA, "t fail"), want: "passing-runs-incomplete"},
		"no peer":                 {runs: runs("u pass | "+payA, "t fail", " fail", " pass | "+payA), want: "no-passing-run; task-not-known"},
	} {
		t.Run(name, func(t *testing.T) {
			options, bare := trialOptions(t, c.settings), c.trial
			bare.noToolSpans = true
			for form, path := range map[string]string{"spans": c.archive(t, c.runs...), "messages only": bare.archive(t, c.runs...)} {
				for _, path := range []string{path, exportedByTask(t, path, options)} {
					if got := leadsOf(t, diagnosedByTask(t, path, options)); got != c.want {
						t.Errorf("%s, %s: got %q, want %q", form, filepath.Base(path), got, c.want)
					}
				}
			}
		})
	}
}

func TestAnIncompleteRunLacksNoAction(t *testing.T) {
	passed, failed := trial{}.archive(t, "t pass | send_mail", "u pass"), trial{sampled: true, firstID: 2}.archive(t, "t fail", "u fail | send_mail")
	report := written(t, JSON)(Diagnose(t.Context(), []string{passed, failed}, DiagnoseOptions{Options: trialOptions(t, ""), PairBy: "task"}))
	if got := leadsOf(t, report); got != "extra send_mail" {
		t.Errorf("got %q", got)
	}
}

func TestALeadNamesBothSpans(t *testing.T) {
	var got struct{ Divergences []json.RawMessage }
	path := trial{}.archive(t, `t pass | pay {"to":"alice"}`, `t fail | get_user | pay {"to":"bob"}`, `t pass | pay {"to":"alice"}`)
	report := diagnosedByTask(t, path, trialOptions(t, ""))
	if err := json.Unmarshal([]byte(report), &got); err != nil {
		t.Fatal(err)
	}
	const want = `[{"task":"t","conversation_id":"run-1","trace_id":"00000000000000000000000000000002","span_id":"0000000000000005",` +
		`"kind":"different","tool":"pay","arguments":["to"],"supporting_runs":2,"passing_runs":2,` +
		`"peer_conversation_id":"run-0","peer_trace_id":"00000000000000000000000000000001","peer_span_id":"0000000000000003"}]`
	if compact, _ := json.Marshal(got.Divergences); string(compact) != want {
		t.Errorf("got %s", compact)
	}
	if strings.Contains(report, "alice") || strings.Contains(report, "bob") {
		t.Errorf("the report has an argument's value:\n%s", report)
	}
}

func TestCompareGivesLeadsForLostTasks(t *testing.T) {
	options := CompareOptions{Options: trialOptions(t, ""), PairBy: "task"}
	before := trial{}.archive(t, `lost pass | pay {"to":"a"}`, "kept pass | send_mail", "hard fail | send_mail", "won fail")
	after := trial{firstID: 4}.archive(t, `lost fail | pay {"to":"b"}`, "kept pass | send_mail", "hard fail", "won pass | send_mail")
	paths := []string{exportedByTask(t, before, options.Options), after}
	if got := leadsOf(t, written(t, JSON)(Compare(t.Context(), paths, options))); got != "different pay to" {
		t.Errorf("got %q", got)
	}
	if table := strings.Join(strings.Fields(written(t, Table)(Compare(t.Context(), paths, options))), " "); !strings.Contains(table, "lost run-4 1 of 1 did otherwise pay different: to") {
		t.Errorf("got %s", table)
	}
}

func TestAnEarlierExportHasNoArguments(t *testing.T) {
	options := DiagnoseOptions{OutcomesFile: saved(t, "results.csv", "conversation_id,success\n1.4.0-0001,1\n1.5.0-0001,0\n"), PairBy: "task.id"}
	if got := leadsOf(t, written(t, JSON)(Diagnose(t.Context(), []string{"../testdata/released/parquet"}, options))); got != "arguments-not-kept" {
		t.Errorf("got %q", got)
	}
}

func TestFailedToolsThatAreNoCause(t *testing.T) {
	for run, isCause := range map[string]bool{
		"!send_mail":                true,
		"!send_mail | get_user":     true,
		"!edit_file | run_tests":    true,
		"!send_mail | ~send_letter": true,
		"!get_user":                 true,
		"!send_mail | send_letter":  false,
		"!get_user | find_user":     false,
		"edit_file | !run_tests":    false,

		`!bash {"command":"git push"}`:                   true,
		`!bash {"command":"cd app && uv run pytest -q"}`: false,
	} {
		options := trialOptions(t, "")
		path := trial{}.archive(t, "t fail | "+run)
		for _, path := range []string{path, exportedByTask(t, path, options)} {
			report := written(t, JSON)(Diagnose(t.Context(), []string{path}, DiagnoseOptions{Options: options}))
			if strings.Contains(report, `"diagnosis": "tool-failed"`) != isCause || !strings.Contains(report, `"cause": "tool-failed"`) {
				t.Errorf("%s: got %s", run, report)
			}
		}
	}
}

func TestOnlyAnIdleRerunOfACheckIsACause(t *testing.T) {
	const pytest, gradle = `!bash {"command":"cd app && python -m pytest -q"}`, `!bash {"command":"cd app && ./gradlew test --info"}`
	rounds := func(steps string) (run string) {
		for n := range 4 {
			run += " | " + strings.ReplaceAll(steps, "#", fmt.Sprint(n))
		}
		return run
	}
	for run, want := range map[string]bool{
		" | " + pytest + " | " + gradle + " | !lint": false,
		rounds(`edit {"line":#} | !run_tests`):       false,
		rounds(`edit {"line":#} | ` + pytest):        false,
		rounds(`say | !run_tests`):                   false,
		rounds(`!run_tests {"file":#}`):              false,

		rounds(`!run_tests`):                             true,
		rounds(`read_file {"line":#} | ` + pytest):       true,
		" | " + pytest + " | " + gradle + " | " + pytest: true,
		" | !lint" + rounds(`!edit {"line":#}`):          true,
	} {
		options := trialOptions(t, "")
		for _, tr := range []trial{{}, {noToolSpans: true}} {
			path := tr.archive(t, "t fail"+run)
			for _, path := range []string{path, exportedByTask(t, path, options)} {
				report := written(t, JSON)(Diagnose(t.Context(), []string{path}, DiagnoseOptions{Options: options}))
				if strings.Contains(report, `"failed_with_cause": 1`) != want {
					t.Errorf("%s, %+v, %s: want a cause: %v", run, tr, filepath.Base(path), want)
				}
			}
		}
	}
}

// BenchmarkDivergence diagnoses runs of one task, of which half fail. The time for a run should not grow with their number.
func BenchmarkDivergence(b *testing.B) {
	config := filepath.Join(b.TempDir(), "config.yaml")
	if err := os.WriteFile(config, []byte("outcomes: {attribute: ok}"), 0o600); err != nil {
		b.Fatal(err)
	}
	for _, size := range []int{100, 1000, 10000} {
		runs := make([]string, size)
		for n := range runs {
			steps := []string{"t " + []string{"pass", "fail"}[n%2], fmt.Sprintf(`pay {"key":%d,"sum":%d}`, n, n%2*n)}
			for step := range 4 {
				steps = slices.Insert(steps, 1+n%len(steps), fmt.Sprintf(`get_item {"id":%d}`, n+step), fmt.Sprintf(`add_item {"id":%d}`, step))
			}
			runs[n] = strings.Join(steps, " | ")
		}
		paths := []string{trial{}.archive(b, runs...)}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				report, err := Diagnose(b.Context(), paths, DiagnoseOptions{Options: Options{ConfigFile: config}, PairBy: "task"})
				if err == nil {
					err = report.Write(io.Discard, JSON)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/run")
		})
	}
}
