package genai

import "strings"

// DialectClaudeAPI is the Dialect of the spans that the Claude API itself exports. They come from
// a service of its own, and lie below the application's record of the same request if there is one.
const DialectClaudeAPI = "claude-api"

// The operations of a ModelPass, which are the names of its spans.
const (
	operationModelRequest = "anthropic.model_request"
	// OperationCompaction is that of a PassCompaction.
	OperationCompaction = "anthropic.compaction"
)

var claudeAPI = dialect{
	name: DialectClaudeAPI,
	matches: func(r *Reader) bool {
		return strings.HasPrefix(r.span.ScopeName, "com.anthropic.claude-platform") || r.span.Name == operationModelRequest || r.span.Name == OperationCompaction
	},
	read: (*Reader).readClaudeAPI,
	remedies: map[Loss]string{
		NotRecorded: "set the Claude API's OpenTelemetry destination to Full content; the model requests of Managed Agents never have messages",
		CutBySDK:    "the Claude API shortens large content: record it with the SDK's own tracing too",
	},
}

func (r *Reader) readClaudeAPI() {
	named := r.attributes.has("gen_ai.operation.name")
	switch name := r.span.Name; {
	// Under Managed Agents a model request names its operation, and is the call.
	case name == OperationCompaction, name == operationModelRequest && !named:
		r.readAnthropicSpan(name)
		r.record.Kind, r.record.Operation = ModelPass, name
	case named:
		r.readAnthropicSpan("")
	case r.attributes.has("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"):
		r.readAnthropicSpan(operationChat) // The grader of an outcome.
	}
}
