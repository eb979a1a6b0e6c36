package leak

import "strings"

// readKimi reads functions.NAME:0<|tool_call_argument_begin|>JSON.
func readKimi(c *cursor) bool {
	name := c.name()
	numbered := c.take(":") && c.name() != ""
	if _, ok := c.takeTag("tool_call_argument_begin"); !ok {
		if c.skipSpace(); !numbered || !strings.HasPrefix(name, functionsPrefix) || c.peek() != '{' {
			return false
		}
	}
	return c.addJSONCall(strings.TrimPrefix(name, functionsPrefix))
}
