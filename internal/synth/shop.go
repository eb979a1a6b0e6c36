package synth

import (
	"fmt"
	"strings"
)

// shopTools is the tool list of the turns below. In them change_order needs the
// human's approval, and draft_change revises what is to be approved.
var shopTools = "[" + strings.Join([]string{
	shopTool("find_order", "order"), shopTool("track_parcel", "order"), shopTool("draft_change", "order", "change"), shopTool("change_order", "order"),
	shopTool("read_file", "path"), shopTool("edit_file", "path", "old_string", "new_string"),
}, ",") + "]"

func shopTool(name string, parameters ...string) string {
	var properties, required []string
	for _, parameter := range parameters {
		properties = append(properties, encode(parameter)+`:{"type":"string"}`)
		required = append(required, encode(parameter))
	}
	return fmt.Sprintf(`{"type":"function","name":%q,"parameters":{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}}`,
		name, strings.Join(properties, ","), strings.Join(required, ","))
}

// Shop returns a conversation with a shop's support agent that has not begun.
func Shop(id string) *Conversation {
	return &Conversation{Service: "shop", ID: id, Tools: shopTools, System: "You help the customers of a shop. Ask before you change an order."}
}

// Repeat plays one turn in which the same call gets the same result n times, and returns the last call and run.
func (c *Conversation) Repeat(n int) (call, run Span) {
	c.User("Where is my parcel?")
	for range n {
		call, run = c.Use("track_parcel", `{"order":"A17"}`, "The parcel has not been scanned yet.")
	}
	c.Reply("It has not been scanned yet.")
	return call, run
}

// Propose plays a turn that drafts a change and asks whether to make it.
func (c *Conversation) Propose() {
	c.User("Please send order A17 to my office.")
	c.Use("draft_change", `{"order":"A17","change":"deliver to the office"}`, "Drafted.")
	c.Reply("I will deliver order A17 to your office. Shall I go ahead?")
}

// Change plays the call that needs approval and ends the turn. It returns that call and its run.
func (c *Conversation) Change() (call, run Span) {
	call, run = c.Use("change_order", `{"order":"A17"}`, "Changed.")
	c.Reply("It is done.")
	return call, run
}

// Think plays a tool loop of two calls to a model that signs its reasoning, and returns the second.
// It is recorded as OpenInference does, which shows signatures. The second request holds
// the first call's reasoning with the signature replayed, or with none if that is empty.
func (c *Conversation) Think(signature, replayed string) Span {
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
	call := func(attributes ...string) Span {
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
	c.end(c.root)
	return second
}
