package genai

import (
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/span"
)

var finishes = map[string]Finish{
	"": "", "unknown": "", "null": "", "none": "", "finish_reason_unspecified": "",

	"stop": FinishStop, "end_turn": FinishStop, "stop_sequence": FinishStop, "completed": FinishStop,
	"complete": FinishStop, "eos": FinishStop, "eos_token": FinishStop,

	"tool_calls": FinishToolCalls, "tool_call": FinishToolCalls, "tool_use": FinishToolCalls, "function_call": FinishToolCalls,

	"length": FinishLength, "max_tokens": FinishLength, "max_output_tokens": FinishLength, "model_length": FinishLength,
	"model_context_window_exceeded": FinishLength,

	"content_filter": FinishFiltered, "content_filtered": FinishFiltered, "refusal": FinishFiltered, "safety": FinishFiltered,
	"recitation": FinishFiltered, "blocklist": FinishFiltered, "prohibited_content": FinishFiltered, "spii": FinishFiltered,
	"guardrail_intervened": FinishFiltered,

	"cancelled": FinishCancelled, "canceled": FinishCancelled, "abort": FinishCancelled, "aborted": FinishCancelled,

	"error": FinishError, "failed": FinishError, "malformed_model_output": FinishError, "malformed_response": FinishError,
	"too_many_tool_calls": FinishError,
}

// malformedCall finds a provider's report of an invalid call in a finish reason or an error, however an SDK prints it.
// The codes are Gemini's, Bedrock's and Groq's, and the sentences Bedrock's and Ollama's.
var malformedCall = lazy.Regexp(`(?i)malformed[_-]?(function|tool)[_-]?(call|use)|unexpected[_-]?tool[_-]?call|tool_use_failed|` +
	`invalid sequence as part of ToolUse|error parsing tool call`)

// FinishOf normalises a finish reason in any provider's words.
func FinishOf(recorded string) Finish {
	finish, ok := finishes[recorded]
	if !ok {
		name := strings.ReplaceAll(strings.ToLower(recorded), "-", "_")
		finish, ok = finishes[strings.TrimPrefix(name, "finishreason.")]
	}
	switch {
	case ok:
		return finish
	case malformedCall().MatchString(recorded):
		return FinishMalformedCall
	}
	return FinishOther
}

// firstFinish reads the first of a list of finish reasons, which some instrumentations record as JSON text or as one word.
func firstFinish(v *span.Value) Finish {
	if len(v.Items) > 0 {
		return FinishOf(v.Items[0].Value.Str)
	}
	first, _, _ := strings.Cut(v.Str, ",")
	return FinishOf(strings.Trim(first, `[]()"' `))
}

// Or chooses between two records of one call's finish reason: f, if it is known. The report of a malformed call
// replaces any other, since instrumentations and gateways turn it into "error" or "stop" in some of their attributes.
func (f Finish) Or(other Finish) Finish {
	if f == "" || other == FinishMalformedCall {
		return other
	}
	return f
}

func (r *Reader) noteFinish(finish Finish) { r.record.Finish = r.record.Finish.Or(finish) }
