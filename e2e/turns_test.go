//go:build e2e

package e2e

import "github.com/spanmend/spanmend/internal/synth"

// makeChange plays the call that needs approval and ends the turn. It returns that call and its run.
func makeChange(c *synth.Conversation) (call, run synth.Span) {
	call, run = c.Use("change_order", `{"order":"A17"}`, "Changed.")
	c.Reply("It is done.")
	return call, run
}

// think plays a tool loop of two calls to a model that signs its reasoning, and returns the second.
// It is recorded as OpenInference does, which shows signatures. The second request holds
// the first call's reasoning with the signature replayed, or with none if that is empty.
func think(c *synth.Conversation, signature, replayed string) synth.Span {
	const question, thought = "Is order A17 paid?", "The order's record will say whether it is paid."
	asking := func(prefix, signature string) []string {
		attributes := []string{
			prefix + "role", "assistant",
			prefix + "tool_calls.0.tool_call.id", "toolu_1",
			prefix + "tool_calls.0.tool_call.function.name", "find_order",
			prefix + "tool_calls.0.tool_call.function.arguments", `{"order":"A17"}`,
			prefix + "contents.0.message_content.type", "reasoning",
			prefix + "contents.0.message_content.text", thought,
		}
		if signature != "" {
			attributes = append(attributes, prefix+"contents.0.message_content.signature", signature)
		}
		return attributes
	}
	call := func(attributes ...string) synth.Span {
		c.Child("Anthropic Messages", append(attributes,
			"openinference.span.kind", "LLM", "session.id", c.ID, "llm.provider", "anthropic", "llm.model_name", "claude-sonnet-4-5",
			"llm.input_messages.0.message.role", "user", "llm.input_messages.0.message.content", question)...)
		s := &c.Spans[len(c.Spans)-1]
		s.Scope, s.ScopeVersion = "@arizeai/openinference-instrumentation-anthropic", "0.2.8"
		return *s
	}
	c.User(question)
	call(asking("llm.output_messages.0.message.", signature)...)
	second := call(append(asking("llm.input_messages.1.message.", replayed),
		"llm.input_messages.2.message.role", "tool", "llm.input_messages.2.message.tool_call_id", "toolu_1", "llm.input_messages.2.message.content", "paid",
		"llm.output_messages.0.message.role", "assistant", "llm.output_messages.0.message.content", "It is paid.")...)
	c.EndTurn()
	return second
}
