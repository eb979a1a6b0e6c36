package leak

// readMistral reads NAME[ARGS]JSON. After an opener the separator may be missing.
func readMistral(c *cursor) bool {
	name := c.name()
	if c.take("[CALL_ID]") {
		c.name()
	}
	if c.space(); name == "" || !c.take("[ARGS]") && (!c.opened || c.peek() != '{') {
		return false
	}
	return c.arguments(name)
}
