package genai

import (
	"slices"
	"strings"
)

// isMislabelledCall reports whether the span is a model call although its kind says otherwise, as when LiteLLM
// calls every request that offers tools a TOOL. An agent's span never is, since it describes its last call too.
func (r *Reader) isMislabelledCall() bool {
	a, rec := &r.attributes, &r.record
	if rec.Kind == 0 || rec.Kind == ModelCall || rec.Operation == OperationAgent {
		return false
	}
	model := a.text("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "llm.request.model_name")
	if model == "" { // Python's SDK drops the model's name, which is written first, before it drops the reply.
		return r.span.DroppedAttributes > 0 && a.has("llm.output_messages.0.message.role")
	}
	generated := a.count("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion").Value() > 0
	finished := a.has("gen_ai.response.finish_reasons", "gen_ai.response.finish_reason", "llm.finish_reason",
		"llm.output_messages.0.message.role", "gen_ai.completion.0.role", "gen_ai.completion.0.finish_reason")
	switch rec.Kind {
	case Other:
		return generated || finished && !GeneratesNothing(rec.Operation+" "+model)
	case Container:
		return generated && (finished || a.has("gen_ai.response.id"))
	}
	// A tool or a search that only sums up the calls within it says what it ran, and has no messages or response of its own.
	ranSomething := a.has("gen_ai.tool.name", "tool.name", "traceloop.entity.name", "gen_ai.retrieval.query.text", "gen_ai.memory.records") ||
		strings.HasPrefix(r.span.Name, rec.Operation+" ")
	return finished || a.has("llm.input_messages.0.message.role") || generated && (a.has("gen_ai.response.id") || !ranSomething)
}

// GeneratesNothing reports whether the name of an operation, a span or a model shows that it writes no reply.
func GeneratesNothing(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "count") && strings.Contains(name, "token") ||
		slices.ContainsFunc([]string{"embed", "rerank", "moderation", "create_agent"}, func(word string) bool { return strings.Contains(name, word) })
}
