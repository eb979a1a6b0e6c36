package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

const inputLabel = "Action Input"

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
	if !c.label(inputLabel) {
		if rest := c.rest(); !c.offered(name) || rest != inputLabel[:min(len(rest), len(inputLabel))] {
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
	if found := c.take(word) && (bold && (c.take(":**") || c.take("**:")) || c.take(":")); !found {
		c.at = start
		return false
	}
	c.at = len(c.Text) - len(strings.TrimLeft(c.rest(), " \t"))
	return true
}
