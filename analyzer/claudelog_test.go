package analyzer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A claudeLog writes the rows of one of Claude Code's files. Each call's prompt is 100 tokens longer than the last, which it reads from the cache.
type claudeLog struct {
	rows []string
	// name makes the ids unique, and extra is added to each row.
	name, session, parent, extra string
	clock                        time.Time
	calls, context, cached       int
}

func newClaudeLog(name string) *claudeLog {
	return &claudeLog{name: name, session: name, clock: time.Date(2026, 10, 1, 9, 0, 0, 0, time.UTC), context: 20_000}
}

func asJSON(v any) string {
	text, _ := json.Marshal(v) // The tests' values always encode.
	return string(text)
}

func (l *claudeLog) row(kind, members string) *claudeLog {
	parent, id := "null", l.name+"-"+strconv.Itoa(len(l.rows))
	if l.parent != "" {
		parent = asJSON(l.parent)
	}
	l.clock, l.parent = l.clock.Add(2*time.Second), id
	l.rows = append(l.rows, fmt.Sprintf(`{"parentUuid":%s,%s"cwd":"/src/app","sessionId":%q,"version":"2.1.0","type":%q,"uuid":%q,"timestamp":%q,%s}`,
		parent, l.extra, l.session, kind, id, l.clock.Format(time.RFC3339), members))
	return l
}

func (l *claudeLog) user(text string) *claudeLog {
	return l.row("user", `"message":{"role":"user","content":`+asJSON(text)+`}`)
}

// block writes one row of the present call.
func (l *claudeLog) block(block, stop string, output int) *claudeLog {
	return l.row("assistant", fmt.Sprintf(`"message":{"id":"msg_%s_%d","model":"claude-sonnet-4-5","role":"assistant","content":[%s],"stop_reason":%s,`+
		`"usage":{"input_tokens":0,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":%d}}`, l.name, l.calls, block, stop, l.cached, l.context-l.cached, output))
}

func (l *claudeLog) nextCall() *claudeLog {
	if l.calls++; l.cached >= 0 && l.calls > 1 {
		l.cached = l.context
	}
	l.context, l.cached = l.context+100, max(l.cached, 0)
	return l
}

// miss makes the next call read nothing from the cache.
func (l *claudeLog) miss() *claudeLog {
	l.cached = -1
	return l
}

const thinkingBlock = `{"type":"thinking","thinking":"Hm.","signature":"c2VjcmV0"}`

func (l *claudeLog) reply(text string) *claudeLog {
	return l.nextCall().block(thinkingBlock, "null", 2).block(`{"type":"text","text":`+asJSON(text)+`}`, `"end_turn"`, 50)
}

func (l *claudeLog) ask(id, tool, input string) *claudeLog {
	return l.block(fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":%s}`, id, tool, input), `"tool_use"`, 50)
}

func (l *claudeLog) result(id, content string, failed bool) *claudeLog {
	return l.row("user", fmt.Sprintf(`"message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%s","content":%s,"is_error":%t}]}`, id, content, failed))
}

// use writes a call with one tool and its result, which is an error if it begins with "!".
func (l *claudeLog) use(tool, input, result string) *claudeLog {
	id := l.name + strconv.Itoa(len(l.rows))
	result, failed := strings.CutPrefix(result, "!")
	return l.nextCall().ask(id, tool, input).result(id, asJSON(result), failed)
}

func (l *claudeLog) bash(command, result string) *claudeLog {
	return l.use("Bash", `{"command":`+asJSON(command)+`}`, result)
}

func (l *claudeLog) edit(from, to, result string) *claudeLog {
	return l.use("Edit", `{"file_path":"/src/app/a.py","old_string":`+asJSON(from)+`,"new_string":`+asJSON(to)+`}`, result)
}

func (l *claudeLog) wait(d time.Duration) *claudeLog {
	l.clock = l.clock.Add(d)
	return l
}

func (l *claudeLog) compact(tokens int) *claudeLog {
	l.parent, l.context = "", tokens
	return l.miss().row("system", `"subtype":"compact_boundary"`).row("user", `"isCompactSummary":true,"message":{"role":"user","content":"So far..."}`)
}

// fork returns a session that begins with a copy of the rows.
func (l *claudeLog) fork(name string) *claudeLog {
	fork := *l
	fork.name, fork.session, fork.rows = name, name, nil
	for _, row := range l.rows {
		fork.rows = append(fork.rows, strings.Replace(row, `"sessionId":"`+l.session, `"sessionId":"`+name, 1))
	}
	return &fork
}

func (l *claudeLog) subAgent(name string) *claudeLog {
	agent := newClaudeLog(name)
	agent.session, agent.clock, agent.extra = l.session, l.clock, `"isSidechain":true,"agentId":"`+name+`",`
	return agent
}

func (l *claudeLog) String() string { return strings.Join(l.rows, "\n") + "\n" }

func logFolder(t testing.TB, logs ...fmt.Stringer) string {
	t.Helper()
	dir := t.TempDir()
	for i, log := range logs {
		if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(i)+".jsonl"), []byte(log.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// logFacts says in words what analyze and cost make of some logs. It checks that annotate's output gives the same.
func logFacts(t *testing.T, logs ...fmt.Stringer) string {
	t.Helper()
	dir := logFolder(t, logs...)
	var annotated strings.Builder
	if err := Annotate(t.Context(), &annotated, []string{dir}, Options{}); err != nil {
		t.Fatal(err)
	}
	facts := factsOf(t, dir)
	if again := factsOf(t, saved(t, "annotated.jsonl", annotated.String())); again != facts || strings.Contains(annotated.String(), "c2VjcmV0") {
		t.Errorf("annotate's output has a signature, or gives\n%s, not\n%s", again, facts)
	}
	return facts
}

func factsOf(t *testing.T, path string) string {
	t.Helper()
	var got struct {
		Input struct {
			Logs struct {
				Errors int `json:"api_errors"`
			} `json:"session_logs"`
		}
		Totals struct {
			Conversations int
			Calls         int `json:"llm_calls"`
			Output        int `json:"output_tokens"`
			AtLeast       int `json:"calls_with_output_at_least"`
			Gaps          int `json:"conversations_with_gaps"`
		}
		Conversations []struct{ Turns []any }
		Causes        []struct{ Cause string } `json:"cache_miss_causes"`
		Compactions   []struct {
			Saved int `json:"tokens_saved"`
		}
	}
	var verdicts struct {
		Layers map[string]struct {
			Reasons, Operators []struct{ Name string }
		}
		Ledgers struct{ Unusable, Empty, Cancelled, Unchecked int }
	}
	for text, into := range map[string]any{
		written(t, JSON)(Cost(t.Context(), []string{path}, CostOptions{})):       &got,
		written(t, JSON)(Analyze(t.Context(), []string{path}, AnalyzeOptions{})): &verdicts,
	} {
		if err := json.Unmarshal([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	turns := 0
	for _, c := range got.Conversations {
		turns += len(c.Turns)
	}
	var more []string
	for name, n := range map[string]int{
		"more conversations": got.Totals.Conversations - 1, "at least": got.Totals.AtLeast, "errors": got.Input.Logs.Errors, "gaps": got.Totals.Gaps,
		"empty": verdicts.Ledgers.Empty, "cancelled": verdicts.Ledgers.Cancelled, "unchecked": verdicts.Ledgers.Unchecked,
	} {
		if n != 0 {
			more = append(more, fmt.Sprint(name, " ", n))
		}
	}
	for _, miss := range got.Causes {
		more = append(more, "miss "+miss.Cause)
	}
	for _, compaction := range got.Compactions {
		more = append(more, fmt.Sprint("saved ", compaction.Saved))
	}
	for name, layer := range verdicts.Layers {
		for _, cause := range append(layer.Reasons, layer.Operators...) {
			more = append(more, name+" "+cause.Name)
		}
	}
	slices.Sort(more)
	return strings.Join(append([]string{fmt.Sprintf("%d calls, %d turns, output %d", got.Totals.Calls, turns, got.Totals.Output)}, slices.Compact(more)...), "; ")
}

func TestClaudeCodesLogs(t *testing.T) {
	const text, python = `{"type":"text","text":"Done."}`, "     1→def f():\n     2→    if a:\n     3→        b()\n"
	refused := func(words string) string { return "!<tool_use_error>" + words + "</tool_use_error>" }
	for name, c := range map[string]struct {
		// write goes on from a first message, and may return further files.
		write func(*claudeLog) []*claudeLog
		want  string
	}{
		"results between the rows of a reply": {one(func(l *claudeLog) {
			l.nextCall().ask("1", "Glob", `{"pattern":"a"}`).result("1", `"a"`, false).ask("2", "Glob", `{"pattern":"b"}`).result("2", `"b"`, false).reply("Done.")
		}), "2 calls, 1 turns, output 100"},
		"a count from the start of the stream": {one(func(l *claudeLog) { l.nextCall().block(text, "null", 1) }), "1 calls, 1 turns, output 1; at least 1"},
		"a count that grew":                    {one(func(l *claudeLog) { l.nextCall().block(thinkingBlock, "null", 4).block(text, "null", 395) }), "1 calls, 1 turns, output 395"},
		"a reply that the log has only begun":  {one(func(l *claudeLog) { l.nextCall().block(thinkingBlock, "null", 4) }), "1 calls, 1 turns, output 4; at least 1; tool content-not-recorded; unchecked 1"},
		"an interrupted reply": {one(func(l *claudeLog) { l.nextCall().block(thinkingBlock, "null", 4).user("[Request interrupted by user]") }),
			"1 calls, 1 turns, output 4; at least 1; cancelled 1"},
		"rows that were written twice": {one(func(l *claudeLog) { l.bash("ls", "a").reply("Done."); l.rows = append(l.rows, l.rows...) }), "2 calls, 1 turns, output 100"},
		"a gateway with one id for all": {one(func(l *claudeLog) { l.reply("A").user("More"); l.calls, l.cached = 0, l.context; l.reply("B") }),
			"2 calls, 2 turns, output 100"},
		"the program's own messages": {one(func(l *claudeLog) {
			l.reply("A").user("<task-notification>done</task-notification>").reply("B").row("user", `"isMeta":true,"message":{"content":"Go on"}`).reply("C")
		}), "3 calls, 1 turns, output 150"},
		"errors and a synthetic reply": {one(func(l *claudeLog) {
			l.row("system", `"subtype":"api_error","error":{"status":529}`).reply("A").user("More")
			l.row("assistant", `"isApiErrorMessage":true,"message":{"id":"x","model":"<synthetic>","content":[`+text+`],"usage":{"input_tokens":0,"output_tokens":0}}`)
		}), "1 calls, 1 turns, output 50; errors 2"},
		"a fork": {func(l *claudeLog) []*claudeLog {
			fork := l.bash("ls", "a").reply("A").fork("t")
			l.user("Left").reply("B")
			return []*claudeLog{fork.user("Right").reply("C")}
		}, "4 calls, 3 turns, output 200; more conversations 1"},
		"a fork whose copies have lost their counts": {func(l *claudeLog) []*claudeLog {
			l.name = "01" + strings.Repeat("a", 22)
			fork := l.bash("ls", "a").reply("A").user("More").bash("pwd", "/").reply("B").fork("z")
			for i, row := range fork.rows {
				fork.rows[i] = regexp.MustCompile(`tokens":\d+`).ReplaceAllString(row, `tokens":0`)
			}
			return []*claudeLog{fork.user("Right").reply("C")}
		}, "5 calls, 3 turns, output 250; more conversations 1"},
		"a prompt that grows between the rows of a reply": {one(func(l *claudeLog) {
			l.name = "01" + strings.Repeat("a", 22)
			l.nextCall().ask("1", "Glob", `{"pattern":"a"}`).result("1", `"a"`, false).context += 10
			l.ask("2", "Glob", `{"pattern":"b"}`).result("2", `"b"`, false).reply("Done.")
		}), "2 calls, 1 turns, output 100"},
		"a sub-agent in the background": {func(l *claudeLog) []*claudeLog {
			return []*claudeLog{l.reply("A").subAgent("a1").user("Task").bash("ls", "a").reply("B").user("Further task").reply("C")}
		}, "4 calls, 1 turns, output 200"},
		"sub-agents with no ids among the main rows": {one(func(l *claudeLog) {
			a, b := l.nextCall().ask("1", "Task", "{}").subAgent("a"), l.subAgent("b")
			a.extra, b.extra = `"isSidechain":true,`, `"isSidechain":true,`
			a.user("A").bash("ls", "a").reply("A")
			b.user("B").bash("ls", "a").reply("B")
			for i := range a.rows {
				l.rows = append(l.rows, a.rows[i], b.rows[i])
			}
			l.wait(time.Minute).result("1", `"ok"`, false).reply("Done.")
		}), "6 calls, 1 turns, output 300"},

		"a miss after a pause":   {one(func(l *claudeLog) { l.reply("A").wait(2 * time.Hour).user("More").miss().reply("B") }), "2 calls, 2 turns, output 100; miss expired"},
		"a miss without a cause": {one(func(l *claudeLog) { l.reply("A").user("More").miss().reply("B") }), "2 calls, 2 turns, output 100; miss not_observable"},
		"a miss after a pause within the request": {one(func(l *claudeLog) { l.reply("A").user("More").wait(2 * time.Hour).miss().reply("B") }),
			"2 calls, 2 turns, output 100; miss expired"},
		"a miss that the provider explains": {one(func(l *claudeLog) {
			l.reply("A").user("More").miss().reply("B")
			last := &l.rows[len(l.rows)-1]
			*last = strings.Replace(*last, `"usage"`, `"diagnostics":{"cache_miss_reason":{"type":"system_changed"}},"usage"`, 1)
		}), "2 calls, 2 turns, output 100; miss system_changed"},
		"a miss after a tool search": {one(func(l *claudeLog) {
			l.nextCall().ask("1", "ToolSearch", "{}").result("1", `[{"type":"tool_reference","tool_name":"A"}]`, false).miss().reply("B")
		}), "2 calls, 1 turns, output 100; miss tools_changed"},
		"going back to an earlier turn is no miss": {one(func(l *claudeLog) {
			parent, context := l.reply("A").parent, l.context
			l.user("Read it all").context *= 5
			l.reply("B").parent, l.context = parent, context
			l.user("Never mind").reply("C")
		}), "3 calls, 3 turns, output 150"},
		"a compaction within a turn": {one(func(l *claudeLog) { l.bash("ls", "a").compact(5000).bash("pwd", "/").reply("A") }),
			"3 calls, 1 turns, output 150; miss messages_changed; saved 15000"},

		"an edit with the wrong indentation": {one(func(l *claudeLog) {
			l.use("Read", `{"file_path":"/src/app/a.py"}`, python).edit("if a:\n  b()\n", "if a:\n  c()\n", refused("String to replace not found in file."))
		}), "2 calls, 1 turns, output 100; code reindent"},
		"edits that the agent refused": {one(func(l *claudeLog) {
			for i, words := range []string{"String to replace not found in file.", "Found 2 matches of the string", "File has not been read yet.", "File has been modified since read"} {
				l.edit("a", strconv.Itoa(i), refused(words)).bash("ls "+strconv.Itoa(i), "a")
			}
		}), "8 calls, 1 turns, output 400; code ambiguous; code file-changed; code file-not-read; code no-match"},
		"an edit that applied to a file that looked different": {one(func(l *claudeLog) {
			l.use("Read", `{"file_path":"/src/app/a.py"}`, python).edit("if a:\n  b()\n", "if a:\n  c()\n", "Updated.").edit("/*****", "/*", "Updated.")
		}), "3 calls, 1 turns, output 150"},
		"writes that the agent refused": {one(func(l *claudeLog) {
			l.use("Write", `{"file_path":"a"}`, refused("File has not been read yet.")).use("Write", `{"file_path":"b"}`, "Created.")
			l.use("NotebookEdit", "{}", refused("File has been modified since read"))
		}), "3 calls, 1 turns, output 150; code file-changed; code file-not-read"},
		"edits that the user refused": {one(func(l *claudeLog) {
			for i := range 3 {
				l.edit("a", strconv.Itoa(i), "!The user doesn't want to proceed with this tool use.")
			}
		}), "3 calls, 1 turns, output 150; code not-applied"},
		"calls that the agent refused": {one(func(l *claudeLog) {
			l.use("Read", "{}", refused("InputValidationError: Read failed")).use("Reed", "{}", refused("Error: No such tool available: Reed"))
		}), "2 calls, 1 turns, output 100; tool schema; tool unknown-tool"},
		"a diff in prose": {one(func(l *claudeLog) { l.reply("```diff\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a\n+b\n```") }), "1 calls, 1 turns, output 50"},

		"a clean build after each edit": {one(func(l *claudeLog) {
			for i := range 5 {
				l.edit("a", strconv.Itoa(i), "Updated.").bash("go build", "")
			}
		}), "10 calls, 1 turns, output 500"},
		"waiting": {one(func(l *claudeLog) {
			for range 5 {
				l.use("TaskOutput", `{"id":"1"}`, "running").bash("sleep 30; gh run view", "queued")
			}
		}), "10 calls, 1 turns, output 500"},
		"the same look on a schedule": {one(func(l *claudeLog) {
			for range 5 {
				l.bash("gh pr checks", "pending").reply("Pending.").row("user", `"isMeta":true,"message":{"content":"Check the build"}`)
			}
		}), "10 calls, 1 turns, output 500"},
		"the same look again and again": {one(func(l *claudeLog) { l.bash("ls", "a").bash("ls", "a").bash("ls", "a").bash("ls", "a") }),
			"4 calls, 1 turns, output 200; plan escalate; plan loop; tool storm"},
		"the same failure after each edit": {one(func(l *claudeLog) {
			for i := range 3 {
				l.edit("a", strconv.Itoa(i), "Updated.").bash("go build", "!Exit code 1\nundefined: x").user("Try again")
			}
		}), "6 calls, 3 turns, output 300; plan escalate; plan loop"},
	} {
		t.Run(name, func(t *testing.T) {
			main := newClaudeLog("s").user("Hello")
			files := []fmt.Stringer{main}
			for _, more := range c.write(main) {
				files = append(files, more)
			}
			if got := logFacts(t, files...); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func one(write func(*claudeLog)) func(*claudeLog) []*claudeLog {
	return func(l *claudeLog) []*claudeLog { write(l); return nil }
}

func TestForksOfForksCountEachCallOnce(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 14))
		logs, calls := []*claudeLog{newClaudeLog("m").user("Hello").reply("Hi")}, 1
		for step := range 30 {
			l, name := pick(random, logs...), pick(random, "a", "z")+strconv.Itoa(step)
			switch calls++; random.IntN(5) {
			case 0:
				logs = append(logs, l.fork(name).user(name).reply(name))
			case 1:
				l.user(name).reply(name)
			case 2:
				l.compact(3000).reply(name)
			default:
				l.bash(name, name)
			}
		}
		var files []fmt.Stringer
		for _, i := range random.Perm(len(logs)) {
			files = append(files, logs[i])
		}
		if got := logFacts(t, files...); !strings.HasPrefix(got, fmt.Sprint(calls, " calls")) || !strings.Contains(got, fmt.Sprint("output ", 50*calls)) || strings.Contains(got, "plan loop") {
			t.Errorf("seed %d: got %s, want %d calls", seed, got, calls)
		}
	}
}

func TestCostOfLogsByDayAndProject(t *testing.T) {
	first := newClaudeLog("s").user("Hello").reply("A").wait(24*time.Hour).user("More").edit("a", "b", "!<tool_use_error>File has not been read yet.")
	dir := logFolder(t, first, new(strings.Builder))
	if err := os.WriteFile(filepath.Join(dir, "MEMORY.md"), []byte("# Notes\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	options := CostOptions{By: []string{"day", "project"}, Options: Options{Warn: func(warning string) { t.Errorf("warning: %s", warning) }}}
	text := strings.Join(strings.Fields(written(t, Table)(Cost(t.Context(), []string{dir}, options))), " ")
	wantText(t, text, "2026-10-01 /src/app 1 20,100 0 20,100 50", "2026-10-02 /src/app 1 20,200 20,100 100 50", "code rejected file-not-read 1", "2 files gave no spans")
	_, err := Cost(t.Context(), []string{dir}, CostOptions{By: []string{"tool"}})
	wantError(t, err, "cannot be split by tool")
}

func TestPricesOfLogs(t *testing.T) {
	claude := func(from, to string) fmt.Stringer {
		l := newClaudeLog("s").user("Hello").reply("A")
		return &claudeLog{rows: []string{strings.ReplaceAll(l.String(), from, to)}}
	}
	codex := func(tier string, day int) fmt.Stringer {
		l := newCodexLog(time.Date(2026, 10, day, 9, 0, 0, 0, time.UTC), true, "")
		return l.row("event_msg", `{"type":"thread_settings_applied","thread_settings":{"service_tier":"`+tier+`"}}`).turn("Hello").reply()
	}
	fast := claude(`"usage":{`, `"usage":{"speed":"fast",`)
	for name, c := range map[string]struct {
		log          fmt.Stringer
		config, want string
	}{
		"standard":                        {claude(`"usage":{`, `"usage":{"speed":"standard",`), "", "n/a $0.0761 Prices"},
		"Bedrock":                         {claude("claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"), "", "n/a $0.0837 Prices"},
		"fast":                            {fast, "", "n/a (at least $0.0761)"},
		"fast, with its prices":           {fast, `prices: {models: [{model: "claude-sonnet-4-5:fast", input: 100, output: 0}]}`, "n/a $2.01 Prices"},
		"Codex's default tier":            {codex("default", 1), "", "n/a $0.0027 Prices"},
		"Codex's priority tier":           {codex("priority", 1), "", "n/a (at least $0.0027)"},
		"the same, once the table has it": {codex("priority", 20), "", "n/a $0.0055 Prices"},
		"Codex's flex tier":               {codex("flex", 1), "", "1 call at the service tier flex"},
		"fast, with its tier's prices":    {fast, `prices: {models: [{model: claude-sonnet-4-5, service_tier: fast, input: 100, output: 0}]}`, "n/a $2.01 Prices"},
		"a search":                        {claude(`"usage":{`, `"usage":{"server_tool_use":{"web_search_requests":2},`), "", "n/a $0.0961 Prices"},
	} {
		t.Run(name, func(t *testing.T) {
			options := Options{ConfigFile: saved(t, "config.yaml", c.config)}
			text := written(t, Table)(Cost(t.Context(), []string{logFolder(t, c.log)}, CostOptions{Options: options}))
			wantText(t, strings.Join(strings.Fields(text), " "), c.want)
		})
	}
}

func TestDiagnoseAdvisesTheUserOfAnAgent(t *testing.T) {
	dir := logFolder(t, newClaudeLog("s").user("Hello").edit("a", "b", "!<tool_use_error>File has been modified since read"))
	wantText(t, written(t, Table)(Diagnose(t.Context(), []string{dir}, DiagnoseOptions{})), "bad-edit: Look for a formatter")
}

func TestLogsPassNoGateOnFailedCalls(t *testing.T) {
	dir := logFolder(t, newClaudeLog("s").user("Hello").row("system", `"subtype":"api_error","error":{"status":529}`).reply("A"))
	options := Options{ConfigFile: saved(t, "config.yaml", "gate: {min_conversations: 1, rules: [{metric: failed_calls, at_most: 0}]}")}
	text := written(t, JSON)(Analyze(t.Context(), []string{dir}, AnalyzeOptions{Options: options}))
	wantText(t, text, `"inconclusive"`, "leaves out those that failed")
}

func TestLogsOfOnlyBookkeepingRaiseNoWarning(t *testing.T) {
	title, journal := `{"type":"ai-title","aiTitle":"A","sessionId":"t"}`, `{"type":"started","key":"k","agentId":"a"}`
	dir := logFolder(t, newClaudeLog("s").user("Hello").reply("A"), &claudeLog{rows: []string{title}}, &claudeLog{rows: []string{journal}})
	written(t, Table)(Cost(t.Context(), []string{dir}, CostOptions{Options: Options{Warn: func(warning string) { t.Errorf("warning: %s", warning) }}}))
}

// BenchmarkSessionLength shows that the time for a call does not grow with the length of its session.
func BenchmarkSessionLength(b *testing.B) {
	for _, calls := range []int{1000, 10_000, 100_000} {
		l := newClaudeLog("s").user("Hello")
		for i := range calls {
			l.bash("cat "+strconv.Itoa(i), strings.Repeat("A line of a file.\n", 50))
		}
		dir := logFolder(b, l)
		b.Run(strconv.Itoa(calls), func(b *testing.B) {
			for b.Loop() {
				if _, err := Cost(b.Context(), []string{dir}, CostOptions{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*calls), "µs/call")
		})
	}
}
