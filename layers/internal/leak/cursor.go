package leak

import (
	"strings"
	"unicode"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

const (
	// limitName bounds the bytes of a tool's name, and limitTag those of a tag.
	limitName = 128
	limitTag  = 256
	fence     = "```"
)

// A cursor is the place in a text at which a format is being read, and the calls read so far in the current group.
type cursor struct {
	lenient.Finder
	at    int
	tools Tools
	calls []Call
	// afterOpener is true after a token that opens calls, such as <tool_call>.
	afterOpener bool
	// marked is set by a format that has read tokens which exist only for calls. It becomes Call.Marked.
	marked bool
	// sawCall is true once any earlier group of the text has held a call.
	sawCall bool
	// resume is set by a format that read far and found no call: the offset from which to scan on.
	resume int
}

func (c *cursor) rest() string { return c.Text[c.at:] }

func (c *cursor) peek() byte {
	if c.at < len(c.Text) {
		return c.Text[c.at]
	}
	return 0
}

func (c *cursor) take(token string) bool {
	if !strings.HasPrefix(c.rest(), token) {
		return false
	}
	c.at += len(token)
	return true
}

func (c *cursor) skipSpace() {
	for b := c.peek(); b == ' ' || b == '\n' || b == '\t' || b == '\r'; b = c.peek() {
		c.at++
	}
}

func isNameByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '-' || b == '.' || b == '/'
}

// name reads what could be a tool's name.
func (c *cursor) name() string {
	start := c.at
	for isNameByte(c.peek()) && c.at-start < limitName {
		c.at++
	}
	return c.Text[start:c.at]
}

// quotedName reads a name that may stand between two of the given quote.
func (c *cursor) quotedName(quote string) string {
	quoted := c.take(quote)
	name := c.name()
	if quoted {
		c.take(quote)
	}
	return name
}

func hasLetter(text string) bool { return strings.ContainsFunc(text, unicode.IsLetter) }

// offered reports whether name is known to be that of a tool on offer.
func (c *cursor) offered(name string) bool { return c.tools != nil && c.tools.Matches(name) }

// namesTool is offered for a tag's name. A single word must match exactly, since other markup has such tags too.
func (c *cursor) namesTool(name string) bool {
	compound := strings.ContainsAny(name, "_-.") || name[1:] != strings.ToLower(name[1:])
	return c.tools != nil && (c.tools.Lists(name) || compound && c.tools.Matches(name))
}

func (c *cursor) takes(tool, parameter string) (declared, known bool) {
	if c.tools == nil || parameter == "" {
		return false, false
	}
	return c.tools.Takes(tool, parameter)
}

// atCutEnd reports whether the text ends here, or in the middle of one name or tag.
func (c *cursor) atCutEnd() bool {
	rest := c.rest()
	if len(rest) > limitTag {
		return false
	}
	if rest = strings.TrimSpace(rest); cutXTMLTag().MatchString(rest) {
		return true
	}
	if open := strings.IndexByte(rest, '<'); open >= 0 && !strings.Contains(rest, ">") {
		rest = strings.TrimSpace(rest[:open])
	}
	return !strings.ContainsAny(rest, " \n>")
}

// add adds a call. It returns true so that a format's reader can return it.
func (c *cursor) add(name string, arguments lenient.Parsed) bool {
	c.calls = append(c.calls, Call{Name: name, Arguments: arguments})
	return true
}

func (c *cursor) addBroken(name string, fault lenient.Fault) bool {
	return c.add(name, lenient.Parsed{Fault: fault})
}

// faultHere returns the fault of a call that cannot be read on from here.
func (c *cursor) faultHere() lenient.Fault {
	if c.atCutEnd() {
		c.at = len(c.Text)
		return lenient.Cut
	}
	return lenient.Syntax
}

func noArguments() lenient.Parsed { return lenient.Parsed{Value: lenient.Value{Kind: lenient.Object}} }

// addJSONCall adds a marked call whose arguments come next as JSON, fenced or not.
func (c *cursor) addJSONCall(name string) bool {
	c.marked = true
	c.skipSpace()
	fenced := c.take(fence)
	if fenced {
		c.name()
		c.skipSpace()
	}
	if t, ok := c.tag(); ok && t.closesCall() {
		return c.add(name, noArguments())
	}
	parsed := lenient.Prefix(c.rest())
	c.at += parsed.End
	if fenced {
		c.skipSpace()
		c.take(fence)
	}
	c.checkEnd(&parsed)
	return c.add(name, parsed)
}

// checkEnd skips spare closing braces after a whole value, and gives it the Syntax fault if more of the value seems to follow.
func (c *cursor) checkEnd(parsed *lenient.Parsed) {
	if !parsed.Whole() {
		return
	}
	for c.take("}") {
		parsed.Changes |= lenient.Punctuation
	}
	// A closer further along the line shows that a string ended early, at a quote that was part of it.
	line := c.Text[c.at:min(c.at+limitTag, len(c.Text))]
	if next := strings.IndexAny(line, "{}\n"); next >= 0 && line[next] == '}' {
		parsed.Fault = lenient.Syntax
	}
	ahead := *c
	ahead.skipSpace()
	if !ahead.take(",") {
		return
	}
	if ahead.skipSpace(); ahead.peek() == '"' || ahead.peek() == '\'' {
		parsed.Fault = lenient.Syntax
	}
}
