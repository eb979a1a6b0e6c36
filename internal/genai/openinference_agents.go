package genai

import (
	"cmp"
	"strings"
)

// adjustForAgentFramework corrects what OpenInference's instrumentations of single agent frameworks record in their own way.
func (r *Reader) adjustForAgentFramework() {
	rec := &r.record
	// Later versions may add the cache in, so there the counts decide: the SDK's uncached input is nearly always the smaller.
	if r.span.ScopeName == "openinference.instrumentation.claude_agent_sdk" && !versionOf(r.span.ScopeVersion).atLeast(version{0, 1, 9}) {
		r.counters.cacheIs = excluded
	}
	// The Claude Agent SDK is said to use Anthropic even when it runs on Bedrock.
	if strings.HasPrefix(r.span.Name, "ClaudeAgentSDK.") && isBedrockID(rec.RequestModel) {
		rec.Provider = providerBedrock
	}
	if strings.HasPrefix(r.span.Name, "LiteLLMModel.") { // smolagents
		rec.Provider = cmp.Or(rec.Provider, "litellm")
	}
	// smolagents records the arguments of the Python method that runs the tool.
	if rec.Kind == ToolRun && rec.Run.ArgumentsLoss == "" && strings.HasPrefix(rec.Run.Arguments, `{"args": [], "sanitize_inputs_outputs":`) {
		rec.Run.Arguments = r.keywordArguments(rec.Run.Arguments)
	}
}

// readConvertedStrandsCall reads a span that OpenInference's processor for Strands has rewritten. Its input.value
// and output.value only look like a provider's JSON, and the second lacks the reply's calls.
func (r *Reader) readConvertedStrandsCall() {
	r.noteFinish(FinishOf(r.attributes.text("llm.output_messages.0.message.finish_reason")))
	r.readRequest(r.attributes.text("llm.invocation_parameters"))
	r.readOpenInferenceHistory()
	r.readOpenInferenceReply()
}
