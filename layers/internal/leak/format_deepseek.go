package leak

// readDeepSeek reads V3's function<｜tool▁sep｜>NAME and fenced JSON, or V3.1's NAME<｜tool▁sep｜>JSON.
func readDeepSeek(c *cursor) bool {
	name := c.name()
	if _, ok := c.takeTag("tool_sep"); !ok {
		return false
	}
	if name == "function" || name == "" {
		c.skipSpace()
		if inner := c.name(); inner != "" {
			name = inner
		}
	}
	return c.addJSONCall(name)
}
