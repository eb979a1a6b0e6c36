package genai

import (
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// anthropicSDK is the tracing that is built into Anthropic's SDKs.
var anthropicSDK = dialect{
	name:    "anthropic-sdk",
	matches: func(r *Reader) bool { return strings.HasPrefix(r.span.ScopeName, "com.anthropic.sdk") },
	read:    (*Reader).readAnthropicSDK,
	remedies: map[Loss]string{
		NotRecorded:          "set ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content",
		partlyRecorded:       "stream through messages.stream(), since a raw stream's reply is never recorded",
		CutBySDK:             "raise ANTHROPIC_OPEN_TELEMETRY_TRACES_MAX_CONTENT_BYTES, and any OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
		InstrumentationFault: "messages.stream() closes arguments that the token limit cut off: raise max_tokens",
	},
	faultFinish: FinishLength,
}

func (r *Reader) readAnthropicSDK() {
	a := &r.attributes
	if !a.has("gen_ai.operation.name") {
		return // The SDK's other requests, such as counting tokens, name a model too.
	}
	r.readAnthropicSpan("")
	if a.isTrue("gen_ai.request.stream") {
		r.cancelIfUnfinished()
		r.distrustClosedArguments()
	}
}

// distrustClosedArguments is for a reply that Anthropic's SDK made from a stream. It closes cut arguments into valid JSON.
func (r *Reader) distrustClosedArguments() {
	rec := &r.record
	if parts := rec.Reply.Parts; rec.ReplyLoss == "" && rec.Finish == FinishLength && len(parts) > 0 && parts[len(parts)-1].Type == PartToolCall {
		rec.ReplyLoss = InstrumentationFault
	}
}

// readAnthropicSpan reads what the SDK's spans and the API's have in common.
func (r *Reader) readAnthropicSpan(operation string) {
	a := &r.attributes
	r.readMetadata(operation)
	r.readContent()
	if result := a.get("anthropic.tool_result.content"); r.record.Kind == ToolRun && result.Type != span.Empty {
		r.readRun(a.get("gen_ai.tool.call.arguments"), result)
	}
	r.counters.cacheIs, r.counters.reasoningIs = included, included
	if a.isTrue("anthropic.content.truncated") {
		r.markContentBudgetLosses()
	}
}

// markContentBudgetLosses is for a span that the SDK shrank to its byte budget. It removes parts in order,
// from the system prompt to the reply, so the reply is whole if any part before it is left.
func (r *Reader) markContentBudgetLosses() {
	rec, request := &r.record, &r.record.Request
	if rec.Kind == ToolRun {
		if rec.Run.ResultLoss = CutBySDK; rec.Run.ArgumentsLoss == NotRecorded {
			rec.Run.ArgumentsLoss = CutBySDK
		}
		return
	}
	if n := len(request.Messages); (n == 0 || len(request.Messages[n-1].Parts) == 0) && r.attributes.has("gen_ai.output.messages") {
		rec.ReplyLoss = CutBySDK
	}
	request.System, request.SystemLoss = Text{}, CutBySDK
	request.Messages, request.MessagesLoss = nil, CutBySDK
}
