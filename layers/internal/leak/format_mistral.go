package leak

// readMistral reads NAME[ARGS]JSON. After an opener the separator may be missing.
func readMistral(c *cursor) bool {
	name := c.name()
	if c.take("[CALL_ID]") {
		c.name()
	}
	if c.skipSpace(); name == "" || !c.take("[ARGS]") && (!c.afterOpener || c.peek() != '{') {
		return false
	}
	return c.addJSONCall(name)
}

// takeControlToken moves past a token such as [control_9], which is how a server with the wrong vocabulary prints [TOOL_CALLS].
func (c *cursor) takeControlToken() bool {
	start := c.at
	if c.take("[control_") && c.name() != "" && c.take("]") {
		return true
	}
	c.at = start
	return false
}
