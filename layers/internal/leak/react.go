package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// readReAct reads the lines "Action: NAME" and "Action Input: JSON".
func readReAct(c *cursor) bool {
	if !c.label("Action") {
		return false
	}
	quoted := c.take("`")
	name := c.name()
	if quoted {
		c.take("`")
	}
	if c.space(); name == "" {
		return false
	}
	if !c.label("Action Input") {
		if !c.offered(name) || len(c.rest()) > len("Action Input") || !strings.HasPrefix("Action Input", c.rest()) {
			return false
		}
		c.marked, c.at = true, len(c.Text)
		return c.fail(name, lenient.Cut)
	}
	if c.space(); c.peek() != '{' && c.peek() != '`' && !c.offered(name) {
		return false
	}
	c.arguments(name)
	// Whatever follows an observation rests on a result that the model made up.
	ahead := *c
	if ahead.space(); ahead.label("Observation") {
		c.at = len(c.Text)
	}
	return true
}

// label moves past "WORD:", in bold or not, and the spaces after it.
func (c *cursor) label(word string) bool {
	start := c.at
	bold := c.take("**")
	if !c.take(word) || !(bold && (c.take(":**") || c.take("**:")) || c.take(":")) {
		c.at = start
		return false
	}
	c.at = len(c.Text) - len(strings.TrimLeft(c.rest(), " \t"))
	return true
}
