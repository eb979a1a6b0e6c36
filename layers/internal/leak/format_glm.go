package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

var glmMarkup = markup{call: "tool_call", opener: "arg_key", closer: "arg_value", readMember: glmParameter}

// readGLM reads NAME<arg_key>KEY</arg_key><arg_value>VAL</arg_value>.
func readGLM(c *cursor) bool {
	name := c.name()
	c.skipSpace()
	t, ok := c.tag()
	if !ok || !hasLetter(name) || !t.opens(glmMarkup.opener) && (!c.afterOpener || !t.closes(glmMarkup.call)) {
		return false
	}
	return c.addTaggedCall(name, &glmMarkup)
}

func glmParameter(c *cursor, m *markup, t tag, call *Call) lenient.Value {
	key, _, _ := strings.Cut(c.Text[t.end:min(t.end+limitTag, len(c.Text))], "<")
	c.at = t.end
	if closer, _ := readTag(c.Text, t.end+len(key)); t.opens(m.opener) && closer.closes(m.opener) {
		key, c.at = strings.TrimSpace(key), closer.end
		if _, ok := c.takeTag(m.closer); ok {
			text := c.readValue(key, m, call)
			if !strings.HasSuffix(c.Text[:c.at], m.closer+">") {
				text = strings.TrimSuffix(text, "\n")
			}
			return untyped(key, text)
		}
	}
	call.Arguments.Fault = c.faultHere()
	return lenient.Value{}
}
