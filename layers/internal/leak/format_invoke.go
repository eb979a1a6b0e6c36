package leak

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

var invokeMarkup = markup{call: "invoke", opener: "parameter", closer: "parameter", readMember: invokeParameter}

// readInvoke reads <invoke name="NAME">, as Anthropic's models, MiniMax and DeepSeek's DSML
// write it, followed by parameter tags or by JSON.
func readInvoke(c *cursor) bool {
	t, ok := c.takeTag("invoke")
	if !ok && len(c.calls) > 0 && t.name != "" && !t.closing && strings.HasPrefix(c.rest(), minimaxPrefix) {
		// The call has lost its opener, and with it its name.
		return c.addTaggedCall("", &invokeMarkup)
	}
	return ok && t.nameArgument() != "" && c.addElementCall(t.nameArgument(), t, &invokeMarkup)
}

func invokeParameter(c *cursor, m *markup, t tag, call *Call) lenient.Value {
	if !t.opens(m.opener) || t.nameArgument() == "" {
		return c.readElement(t, &call.Arguments, 1)
	}
	if strings.Contains(t.rest, " value=") {
		call.Arguments.Fault = lenient.Syntax // What follows the tag is not the value.
		return lenient.Value{}
	}
	c.at = t.end
	text := c.readValue(t.nameArgument(), m, call)
	if next, _ := readTag(c.Text, t.end+len(text)); !next.closes(m.closer) && !next.closes(t.nameArgument()) {
		// With no closer, the line end before the next tag is layout.
		text = strings.TrimSuffix(strings.TrimRight(text, " \t"), "\n")
	}
	value := untyped(t.nameArgument(), text)
	if isString := t.attribute("string"); isString == "true" || isString == "false" {
		value = typed(value, isString == "true", call)
	}
	return value
}

// readElement reads MiniMax M3's <KEY>VAL</KEY>. A value that is itself made of
// prefixed tags is an object, or a list if they are all <item>.
func (c *cursor) readElement(t tag, arguments *lenient.Parsed, depth int) lenient.Value {
	c.at = t.end
	if depth == lenient.LimitNesting {
		arguments.Fault = lenient.TooDeep
		return lenient.Value{}
	}
	if t.nameArgument() != "" {
		arguments.Fault = lenient.Syntax // This is a parameter in some other markup, and its tag is not its key.
		return lenient.Value{}
	}
	v := lenient.Value{Kind: lenient.Object, Key: t.name}
	for c.skipSpace(); arguments.Whole() && strings.HasPrefix(c.rest(), minimaxPrefix); c.skipSpace() {
		child, ok := c.tag()
		if !ok || child.closing {
			break
		}
		if item := c.readElement(child, arguments, depth+1); item.Kind != 0 {
			v.Items = append(v.Items, item)
		}
	}
	if len(v.Items) == 0 && arguments.Whole() {
		return c.readLeaf(t, arguments)
	}
	if closer, ok := c.tag(); ok && closer.closes(t.name) {
		c.at = closer.end
	} else if arguments.Whole() {
		arguments.Fault = c.faultHere()
	}
	if !slices.ContainsFunc(v.Items, func(item lenient.Value) bool { return item.Key != "item" }) {
		v.Kind = lenient.Array
	} else if !v.MergeRepeatedKeys() {
		arguments.Fault = lenient.Ambiguous
	}
	return v
}

// readLeaf reads the text of an element that holds no other elements.
func (c *cursor) readLeaf(opener tag, arguments *lenient.Parsed) lenient.Value {
	prefixed := strings.Contains(c.Text[max(opener.end-limitTag, 0):opener.end], minimaxPrefix)
	for at, t := range tags(c.Text, opener.end) {
		structural := strings.HasPrefix(c.Text[at:], minimaxPrefix)
		if t.closes(opener.name) && (structural || !prefixed) {
			c.at = t.end
			return untyped(opener.name, c.Text[opener.end:at])
		}
		if structural || !prefixed && t.closesCall() {
			c.at, arguments.Fault = at, lenient.Syntax
			return lenient.Value{}
		}
	}
	c.at, arguments.Fault = len(c.Text), lenient.Cut
	return untyped(opener.name, c.Text[opener.end:])
}
