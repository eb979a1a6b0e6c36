package sessionlog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// ClaudeCode is the entry of Claude Code's logs in the table of formats.
var ClaudeCode = &format.Format{
	Name: "Claude Code's logs",
	// A first message with a picture may be longer than the text that is given. A workflow's journal has only its agents' starts and results.
	Claims: claimsBy(func(row rowKeys) bool {
		return row.has("type", "sessionId", "uuid") || row.has("isSidechain") || slices.Contains(bookkeeping, row["type"]) ||
			row["type"] == "summary" && row.has("leafUuid") || row["type"] == "started" && row.has("key", "agentId")
	}),
	Read: func(file format.File, sink format.Sink) error {
		out := &output{sink: sink, service: "claude-code"}
		main := &thread{out: out}
		return read(file, out, &claudeLog{threads: []*thread{main}, subAgents: map[string]*thread{}, rows: map[uint64]place{}, replies: map[*thread]*claudeReply{}})
	},
}

// bookkeeping has the types of row with which a log often opens. Some logs hold nothing else.
var bookkeeping = []string{"queue-operation", "file-history-snapshot", "permission-mode", "last-prompt", "ai-title", "custom-title", "agent-name"}

// interruption begins the message that Claude Code adds when the user stops it.
const interruption = "[Request interrupted by user"

// notRun begins the result of a tool that the user stopped or refused, or that was given up when another failed.
var notRun = []string{
	interruption, "The user doesn't want to", "<tool_use_error>Sibling tool call errored", "<tool_use_error>Cancelled",
}

// A claudeLog follows one file. Its rows form a tree by parentUuid, and a reply has a row for each block.
// Ids are made of what a copy of a row in a resumed or forked session has too, so the copy's span is a copy.
type claudeLog struct {
	// threads has the main agent's first.
	threads   []*thread
	subAgents map[string]*thread
	// rows has the place of each row, by a hash of its uuid.
	rows map[uint64]place
	// replies has what the rows so far say of each thread's open call.
	replies map[*thread]*claudeReply
}

// A place is a row's thread, and the latest call on the way to it from the root.
type place struct {
	thread *thread
	call   *span.ID
}

// A claudeReply is what tells the rows of one call from those of the next, and its counts from those of the stream's start.
type claudeReply struct {
	id            string
	input, output int64
	// grew is true if the output count has changed, and interleaved if a user's row has come since the last row of the reply.
	grew, interleaved bool
}

func (l *claudeLog) add(row rawjson.Value) bool {
	kind, uuid := row.Get("type").Str(), row.Get("uuid").Str()
	if uuid == "" && kind != "assistant" && kind != "user" {
		return kind != ""
	}
	parent, hasParent := l.rows[xxhash.Sum64String(row.Get("parentUuid").Str())]
	t := l.threadOf(row, parent.thread)
	key := xxhash.Sum64String(cmp.Or(uuid, row.Raw()))
	if _, again := l.rows[key]; again && (kind != "assistant" || !l.continues(t, row)) {
		return true
	}
	here := place{t, t.latest}
	if hasParent && parent.thread == t || row.Get("parentUuid").Kind() == rawjson.Null && kind == "user" {
		here.call = parent.call
	}
	t.session, t.version = cmp.Or(row.Get("forkedFrom").Get("sessionId").Str(), row.Get("sessionId").Str(), t.session), cmp.Or(row.Get("version").Str(), t.version)
	if t.project == "" {
		t.project, _, _ = strings.Cut(row.Get("cwd").Str(), "/.claude/worktrees/")
	}
	id := cmp.Or(uuid, strconv.FormatUint(key, 10))
	if t.trace == (span.TraceID{}) {
		t.trace = format.TraceIDOf(id)
	}
	switch attachment := row.Get("attachment"); {
	case kind == "assistant":
		l.addReply(t, row, id)
		here.call = t.latest
	case kind == "user":
		l.addUser(t, row, id, here.call)
	case kind == "system":
		addSystem(t, row, id)
	case attachment.Get("type").Str() == "queued_command":
		t.say(attachment.Get("prompt"), attachment.Get("commandMode").Str() != "prompt" || fromHarness(attachment))
	}
	l.rows[key] = here
	return true
}

func (l *claudeLog) end() {
	for _, t := range l.threads {
		t.flush()
	}
}

// threadOf returns the main thread or a sub-agent's. Early versions gave those no id, and wrote them among the main rows.
func (l *claudeLog) threadOf(row rawjson.Value, parents *thread) *thread {
	main, id := l.threads[0], row.Get("agentId").Str()
	switch {
	case !row.Get("isSidechain").True():
		return main
	case l.subAgents[id] != nil:
		return l.subAgents[id]
	case id == "" && parents != nil && parents != main:
		return parents
	}
	t := &thread{out: main.out, agent: agent{name: "subagent", id: strings.Clone(id), project: main.project}}
	if l.threads = append(l.threads, t); id != "" {
		l.subAgents[t.id] = t
	}
	return t
}

func fromHarness(row rawjson.Value) bool {
	origin := row.Get("origin").Get("kind").Str()
	return row.Get("isMeta").True() || row.Get("isCompactSummary").True() || origin != "" && origin != "human" && origin != "cli"
}

// addUser takes tool results and messages. from is the call that the row goes on from.
func (l *claudeLog) addUser(t *thread, row rawjson.Value, id string, from *span.ID) {
	at, content := t.tick(row), row.Get("message").Get("content")
	if reply := l.replies[t]; reply != nil {
		reply.interleaved = true
	}
	if content.Head().Get("type").Str() == "tool_result" {
		for block := range content.Elements() {
			if run := t.run(block.Get("tool_use_id").Str()); run != nil && block.Get("type").Str() == "tool_result" {
				result := block.Get("content")
				run.ended, run.end, run.result, run.failed = true, at, textOf(result), block.Get("is_error").True()
				run.cancelled = run.failed && (hasAnyPrefix(run.result, notRun) || row.Get("toolDenialKind").Str() == "user-rejected")
				t.next.loadedTools = t.next.loadedTools || result.Head().Get("type").Str() == "tool_reference"
			}
		}
	} else if c := t.open; c != nil && c.finish == "" && c.runs == nil && strings.HasPrefix(textOf(content), interruption) {
		c.finish = string(genai.FinishCancelled)
	}
	earlier := len(t.next.messages)
	if !t.say(content, fromHarness(row)) {
		return
	}
	// The user went back to an earlier point. The summary of a compaction has no parent either, but follows its boundary.
	if t.trace = format.TraceIDOf(id); from != t.latest && !t.next.compacted {
		t.latest, t.next = from, request{messages: t.next.messages[earlier:]}
	}
}

func addSystem(t *thread, row rawjson.Value, id string) {
	switch row.Get("subtype").Str() {
	case "compact_boundary":
		// A fork may copy only the rows from here on.
		t.trace, t.next = format.TraceIDOf(id), request{compacted: true}
		t.tick(row)
	case "microcompact_boundary":
		t.next.compacted = true
	case "api_error":
		failure := row.Get("error")
		t.writeError(id, cmp.Or(failure.Any("formatted", "message", "status").Text(), failure.Text()), t.tick(row))
	}
}

// inputOf returns the whole prompt's size from a usage object.
func inputOf(usage rawjson.Value) int64 {
	return format.IntegerOf(usage.Get("input_tokens")) + format.IntegerOf(usage.Get("cache_creation_input_tokens")) + format.IntegerOf(usage.Get("cache_read_input_tokens"))
}

func replyID(row rawjson.Value) string {
	return cmp.Or(row.Get("message").Get("id").Str(), row.Get("requestId").Str(), row.Get("uuid").Str())
}

// isUnique reports whether a reply's id is of the kind that Anthropic, Bedrock and Vertex AI give.
// Some gateways give all their replies one id, so any other needs the size of its prompt to tell a call.
func isUnique(id string) bool {
	return len(id) >= 28 && hasAnyPrefix(id, []string{"msg_01", "msg_bdrk_", "msg_vrtx_"})
}

// continues reports whether a row belongs to the thread's open call.
func (l *claudeLog) continues(t *thread, row rawjson.Value) bool {
	reply, input := l.replies[t], inputOf(row.Get("message").Get("usage"))
	return reply != nil && reply.id == replyID(row) && (!reply.interleaved || isUnique(reply.id) || reply.input == input || reply.input == 0 || input == 0)
}

func (l *claudeLog) addReply(t *thread, row rawjson.Value, id string) {
	message := row.Get("message")
	model, usage := message.Get("model").Str(), message.Get("usage")
	if failed := row.Get("isApiErrorMessage").True(); failed || model == "<synthetic>" {
		if failed {
			t.writeError(id, textOf(message.Get("content")), t.tick(row))
		}
		return
	}
	if t.name != "" {
		t.name = cmp.Or(row.Get("attributionAgent").Str(), t.name)
	}
	if l.continues(t, row) {
		t.open.end = t.tick(row)
	} else {
		t.begin(row).responseID, l.replies[t] = message.Get("id").Str(), &claudeReply{id: replyID(row)}
	}
	c, reply := t.open, l.replies[t]
	c.model, c.finish, reply.interleaved = cmp.Or(model, c.model), cmp.Or(message.Get("stop_reason").Str(), c.finish), false
	if strings.Contains(c.model, "anthropic.claude") {
		c.provider = "aws.bedrock"
	} else if strings.Contains(c.model, "claude") {
		c.provider = genai.ProviderAnthropic
	}
	// Usage from a stream's start may not state the speed, which is then taken to be the last call's.
	if speed := usage.Get("speed").Str(); speed != "" {
		t.fast, c.fast = speed == "fast", speed == "fast"
	}
	if row.Get("isAbortedMidStream").True() {
		c.finish = string(genai.FinishCancelled)
	}
	c.change = cmp.Or(message.Get("diagnostics").Get("cache_miss_reason").Get("type").Str(), c.change)
	reply.takeUsage(c, usage)
	if id = cmp.Or(reply.id, id); !isUnique(id) {
		id += "/" + strconv.FormatInt(reply.input, 10)
	}
	*c.id = format.SpanIDOf(id)
	addBlocks(c, message.Get("content"))
}

// takeUsage keeps the usage with the largest counts. Until the stop reason or a larger count arrives, the output is that of the stream's start.
func (r *claudeReply) takeUsage(c *call, usage rawjson.Value) {
	input, output := inputOf(usage), format.IntegerOf(usage.Get("output_tokens"))
	if !usage.Set() || output < r.output || output == r.output && input < r.input {
		return
	}
	r.grew, r.input, r.output = r.grew || c.usage != nil && output > r.output, input, output
	c.usage = nil
	c.usage.AddText(genai.LogUsageKey, usage.Raw())
	c.usage.AddFlag(genai.LogStreamStartKey, !r.grew && (c.finish == "" || c.finish == string(genai.FinishCancelled)))
}

func addBlocks(c *call, content rawjson.Value) {
	if content.Kind() == rawjson.String {
		c.addText("text", content.Raw())
	}
	for block := range content.Elements() {
		switch kind := block.Get("type").Str(); {
		case kind == "text" && block.Get("text").Set():
			c.addText("text", block.Get("text").Raw())
		case kind == "thinking", kind == "redacted_thinking":
			c.addText("reasoning", cmp.Or(block.Get("thinking").Raw(), `""`))
		case kind == "tool_use" && block.Get("input").Set():
			c.addToolCall(block.Get("id").Str(), block.Get("name").Str(), block.Get("input").Raw())
		default:
			c.addOther(block)
		}
	}
}
