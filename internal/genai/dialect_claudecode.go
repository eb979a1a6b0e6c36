package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// claudeCode is Claude Code's spans, which have usage but not the model's messages.
var claudeCode = dialect{
	name:    "claude-code",
	matches: func(r *Reader) bool { return strings.HasPrefix(r.span.Name, "claude_code.") },
	read:    (*Reader).readClaudeCode,
	remedies: map[Loss]string{
		NotRecorded: "Claude Code's spans do not hold the model's messages, so only usage and errors can be read",
	},
}

// OperationExecution is the operation of a span that lies within a ToolRun and alone says whether the tool failed.
const OperationExecution = "claude_code.tool.execution"

var claudeCodeOperations = map[string]string{
	"claude_code.interaction": OperationAgent, "claude_code.llm_request": operationChat, "claude_code.tool": operationTool,
}

func (r *Reader) readClaudeCode() {
	a, rec := &r.attributes, &r.record
	name, _, _ := strings.Cut(r.span.Name, " ")
	r.readMetadata(cmp.Or(claudeCodeOperations[name], name))
	rec.Agent = cmp.Or(rec.Agent, a.text("agent_id"))
	rec.Failed, rec.ErrorText = strings.EqualFold(a.text("success"), "false"), a.text("error")
	switch rec.Kind {
	case ToolRun:
		rec.Run.Name, rec.Run.CallID = cmp.Or(a.text("tool_name"), rec.Run.Name), cmp.Or(rec.Run.CallID, a.text("tool_use_id"))
		r.readRun(r.claudeCodeContent("tool_input"), r.claudeCodeContent("new_context"))
		if a.isTrue("tool_input_truncated") {
			rec.Run.ArgumentsLoss = CutBySDK
		}
		if a.isTrue("new_context_truncated") {
			rec.Run.ResultLoss = CutBySDK
		}
	case ModelCall:
		rec.Provider, rec.RequestModel = cmp.Or(rec.Provider, ProviderAnthropic), cmp.Or(rec.RequestModel, a.text("model"))
		r.setResponseID(a.text("request_id"))
		r.noteFinish(FinishOf(a.text("stop_reason")))
		if a.has("input_tokens", "output_tokens") {
			r.counters = counters{
				input: a.count("input_tokens"), output: a.count("output_tokens"),
				cacheRead: a.count("cache_read_tokens"), cacheWrite: a.count("cache_creation_tokens"), cacheIs: excludedMaybeOmitted,
				dollars: r.counters.dollars,
			}
		}
	}
}

// claudeCodeContent returns a tool's input or result without its heading, such as "[TOOL INPUT: Bash]".
func (r *Reader) claudeCodeContent(key string) *span.Value {
	v := r.attributes.get(key)
	if _, text, found := strings.Cut(v.Str, "]\n"); found && strings.HasPrefix(v.Str, "[TOOL ") {
		return new(span.StringValue(text))
	}
	return v
}
