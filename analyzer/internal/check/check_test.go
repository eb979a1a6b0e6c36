package check

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/judge"
)

func run(t *testing.T, input string, config judge.Config) string {
	t.Helper()
	var out strings.Builder
	if err := Run(t.Context(), strings.NewReader(input), &out, config); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

const (
	schema = `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`
	called = `[{"name":"f","arguments":{"n":12345678901234567890}}]`
)

// lines gives, for the members of an input, the answer's verdict, reason and value.
var lines = []struct{ members, want string }{
	{`"layer":"tool","tools":[{"name":"f","parameters":` + schema + `}],"call":{"name":"f","arguments":"{\"n\":12345678901234567890}"}`, "ok  " + called},
	{`"layer":"tool","tools":[{"name":"f","input_schema":` + schema + `}],"call":{"name":"f","input":{"n":12345678901234567890}}`, "ok  " + called},
	{`"layer":"tool","tools":[{"type":"function","function":{"name":"f","parameters":` + schema + `}}],"calls":[{"function":{"name":"f","arguments":{}}}]`, "rejected schema null"},
	{`"layer":"tool","finish_reason":"MALFORMED_FUNCTION_CALL"`, "rejected malformed-call null"},
	{`"layer":"tool","finish_reason":"malformed_tool_use","call":{"name":"f","input":{}}`, "rejected malformed-call null"},
	{`"layer":"tool","tools":[{"type":"namespace","name":"a","tools":[{"name":"f","parameters":` + schema + `}]},{"name":"f","parameters":{}}],` +
		`"call":{"name":"f","namespace":"a","arguments":{}}`, "rejected schema null"},
	{`"layer":"tool","tools":[{"type":"mcp_toolset"}],"call":{"name":"g","input":{}}`, `ok  [{"name":"g","arguments":{}}]`},
	{`"layer":"tool","tools":[],"text":"Hello."`, "ok  []"},
	{`"layer":"output","schema":` + schema + `,"text":"{\"n\":\"7\"}"`, `repaired  {"n":7}`},
	{`"layer":"output","text":"{\"n\":7","finish_reason":"MAX_TOKENS"`, "rejected truncated null"},
	{`"layer":"retrieval","query":"the <lag>","results":0`, `repaired too-few-results "lag"`},
	{`"layer":"retrieval","query":"the <lag>","results":1,"top_k":1`, `ok  "the <lag>"`},
	{`"layer":"retrieval","query":"","results":0`, "rejected only-stopwords null"},
	{`"layer":"memory","entries":[{"id":1,"key":"k","time":0},{"id":"b","key":"k","time":2},{"source":"web"}]`,
		`repaired untrusted-source {"live":["b"],"quarantined":[2],"superseded":[1]}`},
	{`"layer":"plan","steps":[]`, `ok  {"action":null,"resume_from":null,"alternatives":[]}`},
	{`"layer":"plan","steps":[{"action":"a","ok":false}],"budget":1`, `repaired budget-exhausted {"action":"escalate","resume_from":null,"alternatives":[]}`},
	{`"layer":"plan","can_rewind":true,"steps":[{"action":"a","ok":true},{"action":{"b":1},"ok":false},{"action":"c","ok":false},{"action":"d","ok":false}]`,
		`repaired stall {"action":"backtrack","resume_from":0,"alternatives":[]}`},
	{`"layer":"code","file":"a a","search":"a","replace":"","replace_all":true`, `ok  " "`},
	{`"layer":"code","file":"a\n","diff":"@@ -5 +5 @@\n-a\n+b\n"`, `repaired  "b\n"`},
	{`"layer":"code","path":"a.json","file":"1","search":"1","replace":"x"`, "rejected breaks-syntax null"},
	{`"layer":"context","budget":5,"segments":[{"name":"history","tokens":4},{"name":"retrieved","tokens":1},{"name":"history","tokens":4}]`,
		`repaired over-budget {"history":5,"retrieved":0}`},
	{`"layer":"approval","events":[{"type":"tool","name":"ask","text":"yes"}]`, "ok  null"},
	{`"layer":"approval","events":[{"type":"tool","name":"other","text":"yes"}]`, "rejected no-answer null"},
	{`"layer":"approval","events":[{"type":"human","text":"yes"},{"type":"tool","name":"redo"}]`, "rejected revised-since-approval null"},
}

func TestLayers(t *testing.T) {
	var config judge.Config
	config.Conversation.HumanTools, config.Approval.Settings.RevisingTools = []string{"ask"}, []string{"redo"}
	for _, test := range lines {
		var got struct {
			Verdict, Reason string
			Value           json.RawMessage
		}
		if err := json.Unmarshal([]byte(run(t, `{"extra":1,`+test.members+"}", config)), &got); err != nil {
			t.Fatal(err)
		}
		if text := got.Verdict + " " + got.Reason + " " + string(got.Value); text != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.members, text, test.want)
		}
	}
}

func TestLinesAsSaved(t *testing.T) {
	const line = `{"id":12345678901234567890,"layer":"retrieval","query":"the lag","results":0}`
	const want = `{"id":12345678901234567890,"verdict":"repaired","kind":"advice","operators":["relax"],"reason":"too-few-results","value":"lag",` +
		`"evidence":{"dropped_terms":1,"query":"lag","results":0,"rewrite":"untested"}}` + "\n"
	if got := run(t, "\ufeff"+line+"\r\n\r\n  \n"+line, judge.Config{}); got != want+want {
		t.Errorf("got %s", got)
	}
}

func TestBadLines(t *testing.T) {
	for line, want := range map[string]string{
		`{"layer":`:                                                     "not JSON",
		`[1]`:                                                           "it is a JSON array",
		"{\"text\":\"\xff\"}":                                           "it is not UTF-8",
		strings.Repeat(" ", limitLine+1):                                "it is longer than 64 MiB",
		`{"layer":"reasoning"}`:                                         "layer is",
		`{"layer":"tool"}`:                                              "give call",
		`{"layer":"tool","text":"","tools":{}}`:                         "tools must be a list",
		`{"layer":"output"}`:                                            "text is missing",
		`{"layer":"retrieval","query":"a"}`:                             "give query",
		`{"layer":"retrieval","query":"a","results":-1}`:                "results cannot be",
		`{"layer":"memory"}`:                                            "entries must be a list",
		`{"layer":"memory","entries":[7]}`:                              "entries[0] must be",
		`{"layer":"memory","entries":[{"time":"noon"}]}`:                "entries[0].time",
		`{"layer":"plan"}`:                                              "steps is missing",
		`{"layer":"plan","steps":[{"action":"a"}]}`:                     "steps[0].ok",
		`{"layer":"code","file":"a","search":"a"}`:                      "give file",
		`{"layer":"context","segments":[]}`:                             "give segments",
		`{"layer":"context","budget":1,"segments":[{"tokens":-1}]}`:     "segments[0].tokens",
		`{"layer":"approval"}`:                                          "events is missing",
		`{"layer":"approval","events":[{"type":"user","text":"stop"}]}`: "events[0].type",
	} {
		first, rest, _ := strings.Cut(run(t, "\n"+line+"\n"+`{"layer":"plan","steps":[]}`, judge.Config{}), "\n")
		if !strings.Contains(first, `"reason":"bad-input"`) || !strings.Contains(first, `"error":"line 2: `+want) || !strings.Contains(rest, `"verdict":"ok"`) {
			t.Errorf("%.60s: got %s and %s", line, first, rest)
		}
	}
}

func TestRunStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	if err := Run(ctx, strings.NewReader("{}"), &out, judge.Config{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
	if err := Run(t.Context(), strings.NewReader("\xff\xfe{\x00"), &out, judge.Config{}); err == nil || !strings.Contains(err.Error(), "UTF-16") {
		t.Errorf("UTF-16: got %v", err)
	}
}

func FuzzRun(f *testing.F) {
	for _, test := range lines {
		f.Add("{" + test.members + "}")
	}
	f.Fuzz(func(t *testing.T, line string) {
		if got := run(t, "{"+strings.ReplaceAll(strings.TrimPrefix(line, "{"), "\n", " "), judge.Config{}); strings.Count(got, "\n") != 1 || !json.Valid([]byte(got)) {
			t.Errorf("got %q", got)
		}
	})
}
