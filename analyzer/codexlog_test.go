package analyzer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A codexLog writes the rows of one of Codex's files.
type codexLog struct {
	rows []string
	// clock moves on by step with each row.
	clock time.Time
	step  time.Duration
	id    string
	// datedIDs is false for the versions whose turns have no id.
	datedIDs     bool
	calls, total int
}

func newCodexLog(start time.Time, datedIDs bool, meta string) *codexLog {
	l := &codexLog{clock: start, step: 2 * time.Second, datedIDs: datedIDs}
	l.id = l.datedID()
	return l.row("session_meta", fmt.Sprintf(`{"id":%q,%s"cwd":"/src/app","model_provider":"openai","base_instructions":{"text":"Be brief."}}`, l.id, meta))
}

func (l *codexLog) datedID() string {
	digits := fmt.Sprintf("%012x", l.clock.UnixMilli())
	return digits[:8] + "-" + digits[8:] + "-7000-8000-000000000000"
}

func (l *codexLog) row(kind, payload string) *codexLog {
	l.clock = l.clock.Add(l.step)
	l.rows = append(l.rows, fmt.Sprintf(`{"timestamp":%q,"type":%q,"payload":%s}`, l.clock.Format(time.RFC3339Nano), kind, payload))
	return l
}

func (l *codexLog) message(role, text string) *codexLog {
	return l.row("response_item", fmt.Sprintf(`{"type":"message","role":%q,"content":[{"type":"input_text","text":%s}]}`, role, asJSON(text)))
}

func (l *codexLog) turn(text string) *codexLog {
	id := ""
	if l.datedIDs {
		id = l.datedID()
		l.row("event_msg", fmt.Sprintf(`{"type":"task_started","turn_id":%q}`, id))
	}
	return l.message("user", text).row("event_msg", `{"type":"user_message"}`).row("turn_context", fmt.Sprintf(`{"model":"gpt-5","turn_id":%q}`, id))
}

// repeat writes the latest counts again.
func (l *codexLog) repeat() *codexLog {
	return l.row("event_msg", fmt.Sprintf(`{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d,"output_tokens":%d},`+
		`"last_token_usage":{"input_tokens":%d,"cached_input_tokens":%d,"output_tokens":50}}}`, l.total, 50*l.calls, 9000-l.calls*100, 8000-l.calls*100))
}

func (l *codexLog) count() *codexLog {
	l.calls++
	l.total += 9000 - l.calls*100
	return l.repeat()
}

// record writes the token_usage_record of the call that count writes next.
func (l *codexLog) record() *codexLog {
	return l.row("token_usage_record", fmt.Sprintf(`{"usage":{"input_tokens":%d,"cached_input_tokens":%d,"output_tokens":50}}`, 8900-l.calls*100, 7900-l.calls*100))
}

func (l *codexLog) think() *codexLog {
	return l.row("response_item", `{"type":"reasoning","summary":[],"encrypted_content":"c2VjcmV0"}`)
}

func (l *codexLog) reply() *codexLog { return l.think().message("assistant", "Done.").count() }

func (l *codexLog) ask(id, command string) *codexLog {
	return l.row("response_item", fmt.Sprintf(`{"type":"function_call","name":"exec_command","call_id":%q,"arguments":%s}`, id, asJSON(`{"cmd":`+asJSON(command)+`}`)))
}

func (l *codexLog) output(id, text string) *codexLog {
	return l.row("response_item", fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%s}`, id, asJSON(text)))
}

func (l *codexLog) exec(command string, code int, output string) *codexLog {
	id := strconv.Itoa(len(l.rows))
	return l.ask(id, command).count().output(id, fmt.Sprintf("Chunk ID: %s\nWall time: 0.%[1]s seconds\nProcess exited with code %d\nOutput:\n%s", id, code, output))
}

func (l *codexLog) patch(output string) *codexLog {
	id := strconv.Itoa(len(l.rows))
	patch := asJSON("*** Begin Patch\n*** Update File: a.go\n@@\n-a\n+" + id + "\n*** End Patch")
	return l.row("response_item", fmt.Sprintf(`{"type":"custom_tool_call","name":"apply_patch","call_id":%q,"input":%s}`, id, patch)).count().output(id, output)
}

// fork returns a session that begins a minute later with a copy of the rows, under new times.
func (l *codexLog) fork(meta string) *codexLog {
	fork := newCodexLog(l.clock.Add(time.Minute), l.datedIDs, `"forked_from_id":"`+l.id+`",`+meta)
	for _, row := range l.rows {
		_, rest, _ := strings.Cut(row, `Z",`)
		fork.rows = append(fork.rows, fmt.Sprintf(`{"timestamp":%q,%s`, fork.clock.Format(time.RFC3339Nano), rest))
	}
	fork.calls, fork.total = l.calls, l.total
	return fork
}

func (l *codexLog) String() string { return strings.Join(l.rows, "\n") + "\n" }

func TestCodexsLogs(t *testing.T) {
	alone := func(write func(*codexLog)) func(*codexLog) *codexLog {
		return func(l *codexLog) *codexLog { write(l); return nil }
	}
	spawnedBy := func(l *codexLog) string {
		return `"source":{"subagent":{"thread_spawn":{"parent_thread_id":"` + l.id + `"}}},`
	}
	for name, c := range map[string]struct {
		// write goes on from a first message, and may return a second file.
		write func(*codexLog) *codexLog
		want  string
	}{
		"the count before the results, and repeated": {alone(func(l *codexLog) {
			l.row("event_msg", `{"type":"token_count","info":null}`).think().ask("1", "ls").ask("2", "pwd").count().output("1", "a").output("2", "/").repeat().reply()
		}), "2 calls, 1 turns, output 100"},
		"the count after the results": {alone(func(l *codexLog) {
			l.think().ask("1", "ls").output("1", "a").count().ask("2", "pwd").output("2", "/").count().reply()
		}),
			"3 calls, 1 turns, output 150"},
		"the count before the items": {alone(func(l *codexLog) {
			l.count().think().ask("1", "ls").output("1", "a").ask("2", "pwd").output("2", "/").count().message("assistant", "Done.").turn("More").count().message("assistant", "Yes.")
		}), "3 calls, 2 turns, output 150"},
		"no counts": {alone(func(l *codexLog) {
			l.ask("1", "ls").output("1", "a").ask("2", "pwd").output("2", "/").message("assistant", "Done.")
		}), "3 calls, 1 turns, output 0"},
		"an aborted reply and an error": {alone(func(l *codexLog) {
			l.think().row("event_msg", `{"type":"turn_aborted"}`).message("user", "<turn_aborted>").turn("More").reply().row("event_msg", `{"type":"error","message":"limit"}`)
		}), "2 calls, 2 turns, output 50; cancelled 1; errors 1"},
		"a notice opens no turn": {alone(func(l *codexLog) { l.reply().message("user", "<subagent_notification>").reply() }), "2 calls, 1 turns, output 100"},
		"a compaction":           {alone(func(l *codexLog) { l.reply().row("compacted", "{}").repeat().turn("More").reply() }), "2 calls, 2 turns, output 100; saved 100"},
		"a fork":                 {func(l *codexLog) *codexLog { return l.exec("ls", 0, "a").reply().fork("").turn("Again").reply() }, "3 calls, 2 turns, output 150; more conversations 1"},
		"records beside the counts": {alone(func(l *codexLog) {
			l.ask("1", "ls").record().output("1", "a").count().message("assistant", "Done.").record().count()
		}), "2 calls, 1 turns, output 100"},
		"a compaction whose call has only a record": {alone(func(l *codexLog) {
			l.reply().record().row("compacted", "{}").repeat().calls++
			l.turn("More").reply()
		}), "3 calls, 2 turns, output 150; saved 100"},
		"a session that goes on in a second file": {func(l *codexLog) *codexLog {
			second := newCodexLog(l.reply().clock.Add(time.Hour), l.datedIDs, `"history_base":{},`)
			second.rows[0] = strings.Replace(second.rows[0], second.id, l.id, 1)
			return second.turn("More").reply()
		}, "2 calls, 2 turns, output 100"},
		"a patch through a shell": {alone(func(l *codexLog) {
			const command = "apply_patch <<EOF\n*** Begin Patch\n*** Delete File: a\n*** End Patch\nEOF"
			l.ask("1", command).count().output("1", "apply_patch verification failed: Failed to read a").exec(command+" ", 0, "Success.")
			l.message("user", "Warning: apply_patch was requested via exec_command.").reply()
		}), "3 calls, 1 turns, output 150; code no-such-file"},
		"a fork of a fork whose own file is gone": {func(l *codexLog) *codexLog { return l.reply().fork("").turn("A").reply().fork("").turn("B").reply() },
			"2 calls, 2 turns, output 100; more conversations 1"},
		"a sub-agent": {func(l *codexLog) *codexLog {
			return newCodexLog(l.reply().clock, l.datedIDs, spawnedBy(l)).turn("Task").reply()
		}, "2 calls, 1 turns, output 100"},
		"a sub-agent by a fork": {func(l *codexLog) *codexLog { return l.reply().fork(spawnedBy(l)).turn("Task").reply() }, "2 calls, 1 turns, output 100"},
		"a file that was archived too": {func(l *codexLog) *codexLog { return &codexLog{rows: slices.Clone(l.exec("ls", 0, "a").reply().rows)} },
			"2 calls, 1 turns, output 100"},
		"patches": {alone(func(l *codexLog) {
			l.patch(`{"output":"Success. Updated the following files:\nM a.go\n","metadata":{"exit_code":0}}`).patch("apply_patch verification failed: Failed to find expected lines in a.go")
			l.patch("Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess.").patch("apply_patch verification failed: invalid hunk at line 3").patch("patch rejected by user")
		}), "5 calls, 1 turns, output 250; code malformed-patch; code no-match; code not-applied"},
		"searches that find nothing": {alone(func(l *codexLog) { l.exec("rg a", 1, "").exec("rg b", 1, "").exec("rg c", 1, "") }), "3 calls, 1 turns, output 150"},
		"a loop under changing headers": {alone(func(l *codexLog) { l.exec("make", 2, "no rule").exec("make", 2, "no rule").exec("make", 2, "no rule") }),
			"3 calls, 1 turns, output 150; plan escalate; plan loop"},
	} {
		for _, datedIDs := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", dated ids ", datedIDs), func(t *testing.T) {
				main := newCodexLog(time.Date(2026, 10, 1, 9, 0, 0, 0, time.UTC), datedIDs, "").turn("Hello")
				files := []fmt.Stringer{main}
				if second := c.write(main); second != nil {
					files = append(files, second)
				}
				if got := logFacts(t, files...); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
			})
		}
	}
}
