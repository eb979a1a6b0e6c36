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

// A cursor is the place in a text at which a format is being read.
type cursor struct {
	lenient.Finder
	at    int
	knows func(string) bool
	calls []Call
	// opened is true after a token that opens calls.
	opened bool
	// marked is set by a format that has read tokens which exist only for calls.
	marked bool
	// follows is true once the text has held a call.
	follows bool
	// resume is set by a format that read far in vain: the offset from which to scan on.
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

func (c *cursor) space() {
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

func hasLetter(text string) bool { return strings.ContainsFunc(text, unicode.IsLetter) }

// offered reports whether name is known to be that of a tool on offer.
func (c *cursor) offered(name string) bool { return c.knows != nil && c.knows(name) }

// trailsOff reports whether the text ends here, or in the middle of one name or tag.
func (c *cursor) trailsOff() bool {
	rest := c.rest()
	if len(rest) > limitTag {
		return false
	}
	rest = strings.TrimSpace(rest)
	if open := strings.IndexByte(rest, '<'); open >= 0 && !strings.Contains(rest, ">") {
		rest = strings.TrimSpace(rest[:open])
	}
	return !strings.ContainsAny(rest, " \n>")
}

func (c *cursor) add(name string, arguments lenient.Parsed) bool {
	c.calls = append(c.calls, Call{Name: name, Arguments: arguments})
	return true
}

func (c *cursor) fail(name string, fault lenient.Fault) bool {
	return c.add(name, lenient.Parsed{Fault: fault})
}

// stuck returns the fault of a call that cannot be read on from here.
func (c *cursor) stuck() lenient.Fault {
	if c.trailsOff() {
		c.at = len(c.Text)
		return lenient.Cut
	}
	return lenient.Syntax
}

func noArguments() lenient.Parsed { return lenient.Parsed{Value: lenient.Value{Kind: lenient.Object}} }

// arguments adds a marked call whose arguments come next as JSON, fenced or not.
func (c *cursor) arguments(name string) bool {
	c.marked = true
	c.space()
	fenced := c.take(fence)
	if fenced {
		c.name()
		c.space()
	}
	if t, ok := c.tag(); ok && t.closesCall() {
		return c.add(name, noArguments())
	}
	parsed := lenient.Prefix(c.rest())
	c.at += parsed.End
	if fenced {
		c.space()
		c.take(fence)
	}
	c.checkEnd(&parsed)
	return c.add(name, parsed)
}

// checkEnd skips spare closers after a whole value, and faults the value if more of it follows.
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
	ahead.space()
	if !ahead.take(",") {
		return
	}
	if ahead.space(); ahead.peek() == '"' || ahead.peek() == '\'' {
		parsed.Fault = lenient.Syntax
	}
}
