package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

var glmMarkup = markup{call: "tool_call", opener: "arg_key", closer: "arg_value", member: glmParameter}

// readGLM reads NAME<arg_key>KEY</arg_key><arg_value>VAL</arg_value>.
func readGLM(c *cursor) bool {
	name := c.name()
	c.space()
	t, ok := c.tag()
	if !ok || !hasLetter(name) || !t.opens(glmMarkup.opener) && (!c.opened || !t.closes(glmMarkup.call)) {
		return false
	}
	return c.parameters(name, &glmMarkup)
}

func glmParameter(c *cursor, m *markup, t tag, call *Call) lenient.Value {
	key, _, closed := strings.Cut(c.Text[t.end:min(t.end+limitTag, len(c.Text))], "</arg_key>")
	c.at = t.end
	if closed && t.opens(m.opener) && !strings.Contains(key, "<") {
		c.at += len(key) + len("</arg_key>")
		if _, ok := c.takeTag(m.closer); ok {
			text := c.value(m, call)
			if !strings.HasSuffix(c.Text[:c.at], "</arg_value>") {
				text = strings.TrimSuffix(text, "\n")
			}
			return untyped(strings.TrimSpace(key), text)
		}
	}
	call.Arguments.Fault = c.stuck()
	return lenient.Value{}
}
