package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

const inputLabel = "Action Input"

// readReAct reads the lines "Action: NAME" and "Action Input: JSON".
func readReAct(c *cursor) bool {
	if !c.takeLabel("Action") {
		return false
	}
	name := c.quotedName("`")
	if c.skipSpace(); name == "" {
		return false
	}
	if !c.takeLabel(inputLabel) {
		if rest := c.rest(); !c.offered(name) || rest != inputLabel[:min(len(rest), len(inputLabel))] {
			return false
		}
		c.marked, c.at = true, len(c.Text)
		return c.addBroken(name, lenient.Cut)
	}
	if c.skipSpace(); c.peek() != '{' && c.peek() != '`' && !c.offered(name) {
		return false
	}
	c.addJSONCall(name)
	// Whatever follows an observation rests on a result that the model made up.
	ahead := *c
	if ahead.skipSpace(); ahead.takeLabel("Observation") {
		c.at = len(c.Text)
	}
	return true
}

// takeLabel moves past "WORD:", in bold or not, and the spaces after it.
func (c *cursor) takeLabel(word string) bool {
	start := c.at
	bold := c.take("**")
	if found := c.take(word) && (bold && (c.take(":**") || c.take("**:")) || c.take(":")); !found {
		c.at = start
		return false
	}
	c.at = len(c.Text) - len(strings.TrimLeft(c.rest(), " \t"))
	return true
}
