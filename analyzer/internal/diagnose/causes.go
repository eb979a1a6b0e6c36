package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// A Cause is a kind of thing that goes wrong, with one suggested change to the harness.
type Cause string

// The causes.
const (
	reasonEnumNotOffered Cause = "enum-not-in-prompt"
	reasonReplayed       Cause = "replayed-request"
	reasonLeakedCall     Cause = "call-in-text"
	reasonUnknownFormat  Cause = "call-in-unknown-format"
	reasonSwallowed      Cause = "swallowed-parameter"
	reasonMalformedCall  Cause = "malformed-call"
	reasonCut            Cause = "cut-at-max-tokens"
	reasonUnstablePrefix Cause = "unstable-cache-prefix"
	reasonSignature      Cause = "dropped-signature"
	reasonAnnounced      Cause = "announced-then-stopped"
	reasonEmptyReply     Cause = "empty-reply"
	reasonCallFailed     Cause = "call-failed"
	reasonFiltered       Cause = "content-filter"
	reasonToolFailed     Cause = "tool-failed"
	reasonBadCall        Cause = "bad-tool-call"
	reasonBadOutput      Cause = "bad-output"
	reasonStorm          Cause = "storm"
	reasonNoProgress     Cause = "no-progress"
	reasonBadEdit        Cause = "bad-edit"
	reasonBadSearch      Cause = "bad-search"
	reasonBadMemory      Cause = "bad-memory"
	reasonOverBudget     Cause = "context-over-budget"
	reasonUnapproved     Cause = "unapproved-action"
)

const defaultSuggestion = "Open the example span. Its repair.* attributes give the reason and the evidence."

var suggestions = map[Cause]string{
	reasonEnumNotOffered: "The model has to guess the labels. Build the prompt's list of values from the schema, so that it names them all.",
	reasonReplayed:       "The same request keeps failing in the same way. Cap the retries, and change the request or give up on a failure that repeats.",
	reasonLeakedCall:     "Calls come back as text. If you serve the model, switch on the server's tool parser for its format; otherwise recover them with layers/tool.",
	reasonUnknownFormat:  "The model writes calls that nothing parses. Check that the server's chat template and tool parser are this model's, and that the prompt shows no other format.",
	reasonSwallowed:      "A value was closed wrongly and took in what followed. Refuse such a call and have the model repeat it. Make the lost parameter required, and put long text last.",
	reasonMalformedCall:  "The provider could not use the model's call. Retry on this finish reason, simplify the tools' schemas, and check that the prompt names only tools on offer.",
	reasonCut:            "Raise max_tokens, allowing for reasoning, or ask for less at a time. Check the finish reason before using a reply.",
	reasonUnstablePrefix: "Keep tools and the system prompt byte-identical and only append to the history. Put clocks and ids in the last message.",
	reasonSignature:      "Store the model's reasoning blocks as they came, signatures included, and send them back unchanged and in order.",
	reasonAnnounced:      "The model says what it will do and calls nothing. Have the loop ask it to go on, or require a tool call until the task is done.",
	reasonEmptyReply:     "Treat a successful call with no text and no tool call as a failure, and retry once with a nudge.",
	reasonCallFailed:     "Retry passing errors with a back-off. For the others, open the span and fix the request.",
	reasonFiltered:       "The provider's filter stopped the reply. Handle that finish reason apart from a normal end.",
	reasonToolFailed:     "Make the tool's error say what to change, and state its preconditions in its description.",
	reasonBadCall:        "Check calls with layers/tool before running them, and send what it rejects back to the model. Use strict tool schemas if the provider has them.",
	reasonBadOutput:      "Use the provider's structured output with the schema, or check replies with layers/output and send the violations back.",
	reasonStorm:          "Refuse a call that was just made with the same arguments, and tell the model that it already has the result.",
	reasonNoProgress:     "Stop after three like steps or failures in a row, and have the model plan again or hand over to a person.",
	reasonBadEdit:        "Show the file again before an edit, and answer a failed match with the closest lines.",
	reasonBadSearch:      "Rewrite a query that finds too little or too much before the model sees the results.",
	reasonBadMemory:      "Keep untrusted and superseded entries out of what the model reads.",
	reasonOverBudget:     "Trim or compact the history before the request passes its budget.",
	reasonUnapproved:     "Enforce approval in code: run a gated tool only after an explicit yes to its latest details.",
}

// logSuggestions are for the user of a coding agent, who cannot change its harness.
var logSuggestions = map[Cause]string{
	reasonToolFailed:     "A failing test or build is often part of the work. If one command keeps failing, put the right one in the project's instructions.",
	reasonBadCall:        "The agent refused the model's call. If the project's instructions or a skill name a tool that is gone or has changed, correct them.",
	reasonStorm:          "Look at what the agent kept asking for, and put the answer, or a command that waits for it, in the project's instructions.",
	reasonNoProgress:     "Look at what the agent kept trying, and put the missing command, permission or fact in the project's instructions.",
	reasonBadEdit:        "Look for a formatter, a hook or another agent that writes between the read and the edit. If there is none, compare models with analyze --by model.",
	reasonUnstablePrefix: "Connect MCP servers and change settings before the session starts.",
	reasonCut:            "Ask for less at a time, such as a long file in parts.",
	reasonAnnounced:      "The model says what it will do and stops. Tell it in the project's instructions to go on until the task is done.",
	reasonEmptyReply:     "Ask the agent to go on. If this is frequent, check any gateway between it and the model.",
}

func suggestionFor(cause Cause, s *Step) string {
	if call := s.lastCall; call != nil && call.call.FromLog() && logSuggestions[cause] != "" {
		return logSuggestions[cause]
	}
	return cmp.Or(suggestions[cause], defaultSuggestion)
}

// These stand in for a layer in the findings that come from no verdict.
const (
	layerCall    digest.Layer = "call"
	layerToolRun digest.Layer = "tool_run"
	layerCache   digest.Layer = "cache"
)

// causeOfLayer names a layer's faults. One that is not listed gets its own name and defaultSuggestion.
var causeOfLayer = map[digest.Layer]Cause{
	passes.Tool: reasonBadCall, passes.Output: reasonBadOutput, passes.Retrieval: reasonBadSearch,
	passes.Memory: reasonBadMemory, passes.Plan: reasonNoProgress, passes.Code: reasonBadEdit,
	passes.Reasoning: reasonSignature, passes.Context: reasonOverBudget, passes.Approval: reasonUnapproved,
}

// A Kind says what went wrong, and where.
type Kind struct {
	Cause Cause        `json:"cause"`
	Layer digest.Layer `json:"layer"`
	// Detail narrows the cause: a reason, a repair, a tool's name.
	Detail string `json:"detail,omitempty"`
}

// kindOfVerdict names the cause behind a fault. call is nil if the span is no model call.
func kindOfVerdict(v *tables.Verdict, call *tables.Call) Kind {
	kind := Kind{cmp.Or(causeOfLayer[v.Layer], Cause(v.Layer+"-fault")), v.Layer, v.Reason}
	if kind.Detail == "" && len(v.Operators) > 0 {
		kind.Detail = v.Operators[0]
	}
	accepted, isEnum := v.Fact(pass.FactEnumValues)
	named, promptRead := v.Fact(pass.FactEnumInPrompt)
	// A tool list gives the model its schemas, and so all their values.
	schemaShown := v.Layer == passes.Tool && call != nil && call.ToolsHash != 0
	switch {
	case v.Reason == tool.ReasonStorm:
		kind.Cause, kind.Detail = reasonStorm, v.Tool
	case v.Reason == tool.ReasonMalformed:
		kind.Cause, kind.Detail = reasonMalformedCall, v.Model
	case call != nil && call.Finish == genai.FinishLength && v.Verdict == layers.Rejected && passes.JudgesReply(v.Layer):
		kind.Cause, kind.Detail = reasonCut, ""
	case v.Reason == tool.ReasonUnknownFormat:
		kind.Cause, kind.Detail = reasonUnknownFormat, v.Model
	case v.Reason == tool.ReasonSwallowed:
		kind.Cause, kind.Detail = reasonSwallowed, v.Tool
	case slices.Contains(v.Operators, tool.OperatorScavenge):
		kind.Cause, kind.Detail = reasonLeakedCall, v.Model
	case isEnum && promptRead && named.Count < accepted.Count && !schemaShown:
		kind.Cause, kind.Detail = reasonEnumNotOffered, fmt.Sprintf("the prompt names %d of %d values", named.Count, accepted.Count)
	}
	return kind
}

// kindOfCall names the cause of a call that failed, was cut short or did nothing. It returns false for any other call.
func kindOfCall(call *tables.Call) (Kind, bool) {
	kind := Kind{Layer: layerCall}
	switch {
	case call.Outcome == tables.Cancelled:
	case call.Outcome == tables.Errored:
		kind.Cause = reasonCallFailed
	case call.Finish == genai.FinishLength && call.Outcome != tables.Usable:
		kind.Cause = reasonCut
	case call.Finish == genai.FinishFiltered:
		kind.Cause = reasonFiltered
	case call.Outcome == tables.Empty:
		kind.Cause = reasonEmptyReply
	case call.Flags&digest.AnnouncedStep != 0:
		kind.Cause = reasonAnnounced
	}
	return kind, kind.Cause != ""
}
