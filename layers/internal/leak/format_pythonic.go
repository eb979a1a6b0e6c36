package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// geminiPrefix is the object on which Gemini calls its tools.
const geminiPrefix = "default_api."

// readPythonic reads NAME(KEY=VAL), a list of such calls, or print(default_api.NAME(KEY=VAL)).
func readPythonic(c *cursor) bool {
	if !c.take("[") {
		return c.pythonCall(false)
	}
	count := len(c.calls)
	if c.skipSpace(); !c.pythonCall(true) {
		return false
	}
	for len(c.calls)-count <= LimitCalls {
		last := &c.calls[len(c.calls)-1].Arguments
		if !last.Whole() {
			last.Fault = faultOr(last.Fault, 0)
			return true
		}
		c.skipSpace()
		comma := c.take(",")
		if c.skipSpace(); c.take("]") {
			return true
		}
		// Inside a list of calls, whatever looks like one is one.
		opened, start := c.afterOpener, c.at
		c.afterOpener = true
		ok := comma && c.pythonCall(true)
		if c.afterOpener = opened; !ok {
			c.at = start
			return c.addBroken("", c.faultHere())
		}
	}
	return true
}

func (c *cursor) pythonCall(listed bool) bool {
	start := c.at
	printed := c.take("print(")
	name := c.name()
	if name == "" || c.peek() != '(' {
		return false
	}
	name, gemini := strings.CutPrefix(name, geminiPrefix)
	if c.afterOpener && !c.offered(name) {
		name = strings.TrimSuffix(name, ".call") // Llama's built-in tools.
	}
	sure, offered := c.afterOpener || gemini, c.offered(name)
	if !sure && !offered && !listed {
		return false
	}
	parsed := lenient.Keywords(c.rest())
	c.at += parsed.End
	// Without call tokens, a signature such as f(city) and a call of some other function are only code.
	code := parsed.Fault == lenient.Syntax && !listed || !offered && (len(parsed.Value.Items) == 0 || !parsed.Whole())
	if !sure && code {
		c.resume = c.ResumeAt(start, c.at)
		return false
	}
	if parsed.Fault == lenient.Syntax {
		line, _, _ := strings.Cut(c.rest(), "\n")
		c.at += len(line)
	}
	if printed && parsed.Whole() {
		c.skipSpace()
		c.take(")")
	}
	// These departures from JSON are the format's own syntax, and no repair.
	parsed.Changes &^= lenient.Quotes | lenient.Literals
	c.marked = c.marked || gemini
	return c.add(name, parsed)
}
