package leak

import "github.com/spanmend/spanmend/layers/internal/lenient"

// readGemma reads call:NAME{KEY:VAL}, whose bare keys and string delimiters the lenient parser knows.
func readGemma(c *cursor) bool {
	if !c.take("call:") {
		return false
	}
	start := c.at
	if c.name(); c.take(":") {
		c.name()
	}
	name := c.Text[start:c.at]
	if name == "" || c.peek() != '{' {
		return false
	}
	c.addJSONCall(name)
	// These departures from JSON are the format's own syntax, and no repair.
	c.calls[len(c.calls)-1].Arguments.Changes &^= lenient.Quotes | lenient.Escapes
	return true
}
