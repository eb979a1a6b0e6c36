package genai

import (
	"slices"
	"strings"
)

// DialectSessionLog is that of the spans which the analyzer makes of a coding agent's log. A call has only its
// new messages and names the call before it. Tool results are on the tools' spans, whose status is the agent's own word.
const DialectSessionLog = "session-log"

// The scope, the operation and the attributes that only those spans have. Stored archives hold them, so none may change.
const (
	LogScope = "spanmend/session-log"
	// OperationLoggedError is an error of the API, which a log records with neither a request nor counts.
	OperationLoggedError = "api_error"

	// LogPreviousKey has the span id of the call whose request and reply this call's request begins with.
	LogPreviousKey = "spanmend.log.previous_call"
	// LogChangeKey has the part of that prompt which is known to have changed: one of the Change constants.
	LogChangeKey = "spanmend.log.prefix_change"
	// LogUsageKey has the provider's usage object, and LogStreamStartKey is true if that is from before the reply was written.
	LogUsageKey       = "spanmend.log.usage"
	LogStreamStartKey = "spanmend.log.stream_start"
	// LogLoadedToolsKey is true if a search added tools since the call before.
	LogLoadedToolsKey = "spanmend.log.loaded_tools"
	LogSubAgentKey    = "spanmend.log.subagent"
	// LogCancelledKey is true on a tool that the user refused or stopped.
	LogCancelledKey = "spanmend.log.cancelled"
)

// The changes to a prompt, as Anthropic's cache diagnostics name them.
const (
	ChangeTools    = "tools_changed"
	ChangeSystem   = "system_changed"
	ChangeMessages = "messages_changed"
)

// FastSuffix follows the model's name for a call in an agent's fast mode, which has prices of its own.
const FastSuffix = ":fast"

// PatchRefused comes before the reason for which Codex would not apply a patch.
const PatchRefused = "apply_patch verification failed: "

// HoldsPatch reports whether the arguments of a shell or a script give a patch to Codex's apply_patch.
func HoldsPatch(arguments string) bool {
	return strings.Contains(arguments, "*** End Patch") && strings.Contains(arguments, "apply_patch")
}

// A LogRequest is what a session log says of a request, beyond its new messages.
type LogRequest struct {
	// Previous is the span id of the call that it goes on from, or "".
	Previous string
	// Change is one of the Change constants, or anything else if no change is known.
	Change                string
	LoadedTools, SubAgent bool
}

const logLacksIt = "nothing to change: the log does not hold the rest of this step, as when the agent was stopped"

var sessionLog = dialect{
	name:     DialectSessionLog,
	matches:  func(r *Reader) bool { return r.span.ScopeName == LogScope },
	read:     (*Reader).readSessionLog,
	remedies: map[Loss]string{NotRecorded: logLacksIt, partlyRecorded: logLacksIt},
}

// waitingTools are those with which an agent waits for a process or for another agent.
var waitingTools = []string{"BashOutput", "TaskOutput", "TaskList", "Monitor", "ScheduleWakeup", "wait", "wait_agent", "list_agents", "write_stdin", "sleep"}

// readSessionLog takes content as it is: no SDK cuts a log, and a row of stars there is source code.
func (r *Reader) readSessionLog() {
	a, rec := &r.attributes, &r.record
	r.readMetadata("")
	switch rec.Kind {
	case ToolRun:
		run := &rec.Run
		run.Arguments, run.Result = a.text("gen_ai.tool.call.arguments"), a.text("gen_ai.tool.call.result")
		run.Waits = slices.Contains(waitingTools, run.Name) || strings.Contains(run.Arguments, "sleep ")
		if a.isTrue(LogCancelledKey) {
			rec.Finish = FinishCancelled
		}
	case ModelCall:
		request := &rec.Request
		request.Log = &LogRequest{a.text(LogPreviousKey), a.text(LogChangeKey), a.isTrue(LogLoadedToolsKey), a.isTrue(LogSubAgentKey)}
		request.HistoryOnServer = request.Log.Previous != ""
		if r.readHistoryValue(a.get("gen_ai.input.messages")); !a.has("gen_ai.input.messages") {
			request.MessagesLoss = ""
		}
		if r.readReply(a.text("gen_ai.output.messages")); rec.ReplyLoss == Redacted {
			rec.ReplyLoss = ""
		}
		r.counters.cacheIs, r.counters.reasoningIs = included, included
		usage, _ := r.parse(a.text(LogUsageKey))
		r.readResponseUsage(usage)
	}
}
