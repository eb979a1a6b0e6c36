package leak

import (
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/layers/internal/lenient"
)

var (
	// cutOpener is the start of a tag that only a call has.
	cutOpener  = lazy.Regexp(`^(\]<\]minimax\[>\[)?<(function=|[^<>\n]*invoke name=)[^<>\n]*$`)
	cutXTMLTag = lazy.Regexp(`^<\|(open|close)\|>[^<>\n]*(<[|sep]*)?$`)
	// nextCallStart is what may start one more call: a piece of a tag or token, a header with no message, or a ReAct label.
	nextCallStart = lazy.Regexp(`^((\]<\]minimax\[>\[)?<([^/<>\n][^<>\n]*)?|\]<[]minax[>]*|\[[A-Z_]+|` +
		`<\|(start|channel)\|>[^\n]*to=[^\n<]*|(\*\*)?Action[:*][^\n]*(\n[*\w ]*)?)$`)
)

// addCutCall adds a call with the Cut fault if the text ends before the one that starts here could be read.
// Without it, the calls before would pass as the whole reply.
func (c *cursor) addCutCall() bool {
	rest := c.rest()
	if rest == "" || len(rest) > limitTag {
		return false
	}
	cut := (rest[0] == '<' || rest[0] == ']') && cutOpener().MatchString(rest)
	if len(c.calls) > 0 {
		// Python calls have no opener each, so between their delimiters a bare name starts one.
		named := c.afterOpener && c.calls[len(c.calls)-1].Format == "pythonic" && c.name() == rest
		cut = cut || named || strings.HasPrefix(rest, xtmlOpen) && cutXTMLTag().MatchString(rest) || nextCallStart().MatchString(rest)
	}
	if !cut {
		return false
	}
	c.marked, c.at = true, len(c.Text)
	return c.addBroken("", lenient.Cut)
}
