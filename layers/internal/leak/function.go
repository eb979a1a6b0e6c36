package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

var functionMarkup = markup{call: "function", opener: "parameter", closer: "parameter", member: functionParameter}

// readFunctionTag reads <function=NAME>, followed by Qwen's <parameter=KEY> tags or by Llama's JSON.
func readFunctionTag(c *cursor) bool {
	if t, ok := c.tag(); ok && t.opens(functionMarkup.opener) && strings.HasPrefix(t.rest, "=") {
		// The call has lost its opener, and with it its name.
		return c.parameters("", &functionMarkup)
	}
	if !c.take("<function=") {
		return false
	}
	quoted := c.take(`"`)
	name := c.name()
	if quoted {
		c.take(`"`)
	}
	closed := c.take(">")
	// Llama puts stray punctuation before its JSON.
	if rest := c.rest(); len(rest) > 1 && rest[1] == '{' && strings.ContainsAny(rest[:1], "(=,:") {
		c.at++
	}
	c.space()
	switch {
	case name == "" || !closed && c.peek() != '{':
		return false
	case c.peek() != '{':
		return c.parameters(name, &functionMarkup)
	}
	c.arguments(name)
	if c.take(")"); !closed {
		c.take(">")
	}
	c.takeCloser(functionMarkup.call)
	return true
}

func functionParameter(c *cursor, m *markup, t tag, call *Call) lenient.Value {
	if !t.opens(m.opener) || t.subject() == "" {
		call.Arguments.Fault = lenient.Syntax
		return lenient.Value{}
	}
	c.at = t.end
	return untyped(t.subject(), unwrapLines(c.value(t.subject(), m, call)))
}
