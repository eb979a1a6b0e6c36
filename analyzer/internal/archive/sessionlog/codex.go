package sessionlog

import (
	"cmp"
	"strconv"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// Codex is the entry of Codex's logs in the table of formats.
var Codex = &format.Format{
	Name: "Codex's logs",
	Claims: claimsBy(func(row rowKeys) bool {
		kind := row["type"]
		return row.has("payload") && (kind == "session_meta" || kind == "response_item" || kind == "event_msg" || kind == "turn_context")
	}),
	Read: func(file format.File, sink format.Sink) error {
		out := &output{sink: sink, service: "codex"}
		return read(file, out, &codexLog{thread: thread{out: out}})
	},
}

// A codexLog follows one file, which has one agent's rows. A call has no id. By version, its token_count
// comes before its items, between them and the tools' results, or after those.
type codexLog struct {
	thread
	// id is the file's, and rows counts its rows. Together they give the spans their ids.
	id                    string
	rows                  int
	provider, model, tier string
	fork                  fork
	// total is the running total of the latest token_count, and is zero if none has come.
	total [2]int64
	// unpaired has the latest call's counts and the kind of row that gave them, until the other kind repeats them.
	unpaired struct {
		kind   string
		counts [2]int64
	}
	// ended is true if the open call can get no more items, and hasResult once one of its tools has returned.
	ended, hasResult bool
}

// codexCounters gives the attribute of each count. Input includes the cache, and output includes reasoning.
var codexCounters = [...][2]string{
	{"input_tokens", "gen_ai.usage.input_tokens"}, {"output_tokens", "gen_ai.usage.output_tokens"},
	{"cached_input_tokens", "gen_ai.usage.cache_read.input_tokens"}, {"cache_write_input_tokens", "gen_ai.usage.cache_write.input_tokens"},
	{"reasoning_output_tokens", "gen_ai.usage.reasoning.output_tokens"},
}

func (l *codexLog) add(row rawjson.Value) bool {
	kind, payload := row.Get("type").Str(), row.Get("payload")
	if payload.Kind() != rawjson.Object {
		return false
	}
	if l.id == "" {
		l.describe(row)
	}
	if kind == "event_msg" {
		kind = payload.Get("type").Str()
	}
	l.rows++
	l.fork.see(l.rows, kind, row)
	switch {
	case kind == "turn_context":
		l.model = cmp.Or(payload.Get("model").Str(), l.model)
	case kind == "thread_settings_applied":
		l.tier = payload.Get("thread_settings").Get("service_tier").Str()
		l.fast = l.tier == "priority" || l.tier == "fast"
	case kind == "token_count":
		l.addCount(row, payload.Get("info"))
	case l.fork.replaying:
	case kind == "token_usage_record":
		l.addUsage(kind, row, payload.Get("usage"))
	case kind == "response_item":
		l.addItem(row, payload)
	default:
		l.addEvent(kind, row, payload)
	}
	return true
}

func (l *codexLog) end() { l.flush() }

// describe reads the first row, which is the agent's own session_meta unless the file has lost its start.
func (l *codexLog) describe(row rawjson.Value) {
	meta := row.Get("payload")
	if l.id = meta.Get("id").Str(); l.id == "" || row.Get("type").Str() != "session_meta" {
		l.id = format.TraceIDOf(row.Raw()).String()
	}
	subAgent := meta.Get("source").Get("subagent")
	parent := cmp.Or(meta.Get("parent_thread_id").Str(), subAgent.Get("thread_spawn").Get("parent_thread_id").Str())
	l.agent = agent{session: l.id, project: meta.Get("cwd").Str(), version: meta.Get("cli_version").Str()}
	if subAgent.Set() || parent != "" {
		// session_id, where there is one, is that of the agent at the top.
		if top := meta.Get("session_id").Str(); top != l.id {
			parent = cmp.Or(top, parent)
		}
		l.session, l.agent.id = cmp.Or(parent, l.id), l.id
		l.name = cmp.Or(meta.Get("agent_role").Str(), subAgent.Str(), subAgent.Get("other").Str(), "subagent")
	}
	// A session may go on in further files, which have its id and count their rows afresh.
	l.id += "/" + row.Get("timestamp").Text()
	if l.name == "" && (meta.Get("history_base").Set() || meta.Get("forked_from_id").Set()) {
		l.latest = new(format.SpanIDOf(l.id)) // The first call goes on from one in another file.
	}
	l.provider, l.trace, l.fork = meta.Get("model_provider").Str(), format.TraceIDOf(l.id), forkOf(row)
	l.say(meta.Get("base_instructions").Get("text"), true)
}

// rowID returns an id for the present row.
func (l *codexLog) rowID() string { return l.id + "/" + strconv.Itoa(l.rows) }

func (l *codexLog) beginCall(row rawjson.Value) {
	c := l.begin(row)
	*c.id, c.provider, c.model = format.SpanIDOf(l.rowID()), l.provider, l.model
	l.ended, l.hasResult = false, false
}

func countsOf(usage rawjson.Value) [2]int64 {
	return [2]int64{format.IntegerOf(usage.Get("input_tokens")), format.IntegerOf(usage.Get("output_tokens"))}
}

// addCount takes a token_count. One whose total is unchanged repeats the one before, and one with no input only estimates the context.
func (l *codexLog) addCount(row, info rawjson.Value) {
	usage, sum := info.Get("last_token_usage"), info.Get("total_token_usage")
	total := countsOf(sum)
	if format.IntegerOf(usage.Get("input_tokens")) == 0 || sum.Set() && total == l.total {
		return
	}
	if l.total = total; !l.fork.replaying {
		l.addUsage("token_count", row, usage)
	}
}

// addUsage takes a call's usage. Later versions give it twice: in a token_usage_record and, for most calls, in a token_count.
func (l *codexLog) addUsage(kind string, row, usage rawjson.Value) {
	counts := countsOf(usage)
	if counts[0] == 0 {
		return
	}
	if counts == l.unpaired.counts && kind != l.unpaired.kind {
		l.unpaired.counts = [2]int64{}
		return
	}
	l.unpaired.kind, l.unpaired.counts = kind, counts
	if l.open == nil || l.open.usage != nil {
		l.beginCall(row)
	} else if !l.hasResult {
		l.open.end = l.tick(row)
	}
	c := l.open
	c.usage.AddText("openai.request.service_tier", l.tier)
	for _, counter := range codexCounters {
		if n := usage.Get(counter[0]); n.Set() {
			c.usage.Add(counter[1], format.ValueOf(n))
		}
	}
	if l.ended = c.parts != nil; l.ended {
		c.finish = string(genai.FinishStop)
		if c.runs != nil {
			c.finish = string(genai.FinishToolCalls)
		}
	}
}

// addItem takes an item of the Responses API.
func (l *codexLog) addItem(row, item rawjson.Value) {
	switch kind, role := item.Get("type").Str(), item.Get("role").Str(); {
	case kind == "message" && role != "assistant", kind == "agent_message":
		l.tick(row)
		if l.ended = true; l.say(item.Get("content"), role != "user") {
			l.trace = format.TraceIDOf(l.rowID())
		}
	case kind == "function_call_output", kind == "custom_tool_call_output", kind == "tool_search_output":
		at := l.tick(row)
		l.hasResult, l.next.loadedTools = true, l.next.loadedTools || kind == "tool_search_output"
		if run := l.run(item.Get("call_id").Str()); run != nil {
			run.ended, run.end = true, at
			readCodexResult(run, item.Get("output"))
		}
	case kind == "ghost_snapshot", kind == "compaction":
	default:
		l.addReplyItem(kind, row, item)
	}
}

func (l *codexLog) addReplyItem(kind string, row, item rawjson.Value) {
	// Some versions write each call of a reply with its result. Only counts can show that those are one reply.
	interleaved := item.Get("call_id").Set() && l.total != [2]int64{}
	if l.open == nil || l.ended || l.hasResult && !interleaved {
		l.beginCall(row)
	} else {
		l.open.end = l.tick(row)
	}
	c, id, name := l.open, item.Get("call_id").Str(), item.Get("name").Str()
	switch kind {
	case "message":
		c.addText("text", rawjson.Quote(textOf(item.Get("content"))))
	case "reasoning":
		c.addText("reasoning", rawjson.Quote(textOf(item.Get("summary"))))
	case "function_call":
		c.addToolCall(id, name, cmp.Or(item.Get("arguments").Raw(), "null"))
	case "custom_tool_call":
		c.addToolCall(id, name, `{"input":`+rawjson.Quote(item.Get("input").Text())+`}`)
	case "local_shell_call":
		c.addToolCall(id, "shell", cmp.Or(item.Get("action").Raw(), "null"))
	default:
		c.addOther(item)
	}
}

func (l *codexLog) addEvent(kind string, row, event rawjson.Value) {
	run := l.run(event.Get("call_id").Str())
	switch {
	case kind == "task_started", kind == "user_message":
		l.flush()
	case kind == "compacted":
		// The reply of the call that made the summary is in this row, and not among the items.
		if c := l.open; c != nil && c.parts == nil {
			c.parts, c.finish = []string{`{"type":"compaction"}`}, string(genai.FinishStop)
		}
		l.flush()
		l.tick(row)
		l.next.compacted = true
	case kind == "thread_rolled_back":
		l.next.change = genai.ChangeMessages
	case kind == "turn_aborted" && l.open != nil && l.open.usage == nil && l.open.runs == nil:
		l.open.finish = string(genai.FinishCancelled)
	case kind == "error", kind == "stream_error":
		l.writeError(l.rowID(), event.Get("message").Str(), l.tick(row))
	case kind == "task_complete" && event.Get("error").Set():
		l.writeError(l.rowID(), event.Get("error").Get("message").Str(), l.tick(row))
	case run != nil:
		run.failed = run.failed || eventShowsFailure(event)
	}
}
