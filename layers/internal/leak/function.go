package leak

import "github.com/spanmend/spanmend/layers/internal/lenient"

var functionMarkup = markup{call: "function", opener: "parameter", closer: "parameter", member: functionParameter}

// readFunctionTag reads <function=NAME>, followed by Qwen's <parameter=KEY> tags or by Llama's JSON.
func readFunctionTag(c *cursor) bool {
	t, ok := c.takeTag("function")
	if !ok || t.subject() == "" {
		return false
	}
	if c.space(); c.peek() != '{' {
		return c.parameters(t.subject(), &functionMarkup)
	}
	c.arguments(t.subject())
	end := c.at
	c.space()
	if closer, ok := c.tag(); ok && closer.closes("function") {
		end = closer.end
	}
	c.at = end
	return true
}

func functionParameter(c *cursor, m *markup, t tag, call *Call) lenient.Value {
	if !t.opens(m.opener) || t.subject() == "" {
		call.Arguments.Fault = lenient.Syntax
		return lenient.Value{}
	}
	c.at = t.end
	return untyped(t.subject(), unwrapLines(c.value(m, call)))
}
