package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// Kimi K3 builds its tags from three tokens: <|open|>NAME ATTRIBUTES<|sep|> and <|close|>NAME<|sep|>.
const (
	xtmlOpen, xtmlClose, xtmlEnd = "<|open|>", "<|close|>", "<|sep|>"
	// xtmlPrefix is put before such a tag's name, to keep it apart from the other formats' tags.
	xtmlPrefix = "xtml_"
)

var xtmlMarkup = markup{call: "xtml_call", opener: "xtml_argument", closer: "xtml_argument", readMember: xtmlArgument}

// readXTMLTag reads the tag of Kimi K3 at the given offset.
func readXTMLTag(text string, at int) (tag, bool) {
	rest, opens := strings.CutPrefix(text[at:], xtmlOpen)
	rest, closes := strings.CutPrefix(rest, xtmlClose)
	if opens == closes {
		return tag{}, false
	}
	size := strings.IndexAny(rest[:min(len(rest), limitTag)], "<\n")
	if size < 0 || !strings.HasPrefix(rest[size:], xtmlEnd) {
		return tag{}, false
	}
	name, attributes, _ := strings.Cut(strings.TrimSpace(rest[:size]), " ")
	return tag{name: xtmlPrefix + name, rest: " " + attributes, closing: closes, end: len(text) - len(rest) + size + len(xtmlEnd)}, true
}

// readXTML reads a call tag with tool="NAME", followed by argument tags or by JSON in a json tag.
func readXTML(c *cursor) bool {
	t, ok := c.takeTag(xtmlMarkup.call)
	if !ok {
		return false
	}
	if _, ok := c.takeTag("xtml_json"); !ok {
		return c.addTaggedCall(t.attribute("tool"), &xtmlMarkup)
	}
	c.addJSONCall(t.attribute("tool"))
	c.takeCloser("xtml_json")
	return c.endCall(&xtmlMarkup)
}

func xtmlArgument(c *cursor, m *markup, t tag, call *Call) lenient.Value {
	key, kind := t.attribute("key"), t.attribute("type")
	if !t.opens(m.opener) || key == "" {
		call.Arguments.Fault = c.faultHere()
		return lenient.Value{}
	}
	spaced := strings.HasPrefix(c.rest(), xtmlOpen+" ") // A server may put a space on each side of every special token.
	c.at = t.end
	value := untyped(key, c.readValue(key, m, call))
	if spaced {
		value.Text = strings.TrimSuffix(strings.TrimPrefix(value.Text, " "), " ")
	}
	if kind != "" {
		value = typed(value, kind == "string", call)
	}
	return value
}
