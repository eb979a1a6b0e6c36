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
