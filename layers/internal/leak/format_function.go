package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

var functionMarkup = markup{call: "function", opener: "parameter", closer: "parameter", readMember: functionParameter}

// readFunctionTag reads <function=NAME>, followed by Qwen's <parameter=KEY> tags or by Llama's JSON.
func readFunctionTag(c *cursor) bool {
	if t, ok := c.tag(); ok && t.opens(functionMarkup.opener) && strings.HasPrefix(t.rest, "=") {
		// The call has lost its opener, and with it its name.
		return c.addTaggedCall("", &functionMarkup)
	}
	if !c.take("<function=") {
		return false
	}
	name := c.quotedName(`"`)
	closed := c.take(">")
	// Llama puts stray punctuation before its JSON.
	if rest := c.rest(); len(rest) > 1 && rest[1] == '{' && strings.ContainsAny(rest[:1], "(=,:") {
		c.at++
	}
	c.skipSpace()
	switch {
	case name == "" || !closed && c.peek() != '{':
		return false
	case c.peek() != '{':
		return c.addTaggedCall(name, &functionMarkup)
	}
	c.addJSONCall(name)
	if c.take(")"); !closed {
		c.take(">")
	}
	c.takeCloser(functionMarkup.call)
	return true
}

func functionParameter(c *cursor, m *markup, t tag, call *Call) lenient.Value {
	if !t.opens(m.opener) || t.nameArgument() == "" {
		call.Arguments.Fault = lenient.Syntax
		return lenient.Value{}
	}
	c.at = t.end
	return untyped(t.nameArgument(), unwrapLines(c.readValue(t.nameArgument(), m, call)))
}
