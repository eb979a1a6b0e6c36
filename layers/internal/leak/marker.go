package leak

import (
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

// A marker is a token or tag, of no format in particular, that may be a part of a call.
type marker struct {
	start, end int
	// name is the tag's name, or the token's text.
	name string
	// control is true for a token with bars, such as <|x|>, which no prose or markup language has.
	control, closing bool
}

var (
	// bracketToken is as in [TOOL_REQUEST] or "[tool_call:", and labelToken as in ✿FUNCTION✿, @@call@@ or >>>NAME.
	bracketToken = lazy.Regexp(`^\[(/?[A-Z][A-Z\d_]+\]|(?i:/?[\w ]{0,16}(tool|function|call|invoke)[\w ]{0,16}[\]:]))`)
	labelToken   = lazy.Regexp(`(?i)^(?:[\p{S}\p{Ps}\p{Pi}@%§]{1,3}/?[\w▁]{0,16}(tool|function|call|invoke)[\w▁]{0,16}[\p{S}\p{Pe}\p{Pf}@%§]{1,3}|>>>\b)`)
	// callWords are in the name of a marker for calls, unless aboutCalls shows that it holds results or definitions.
	callWords  = lazy.Regexp(`(?i)tool|func|call|invo[ck]|(^|[^a-z])(fn|action)`)
	aboutCalls = lazy.Regexp(`(?i)result|response|output|used|descri|list|available|recall|callout|^(tools|functions)$`)
	// resultTag starts what a tool returned.
	resultTag = lazy.Regexp(`(?i)[<|\[](tool|function)[_ ]?(result|response|output)`)
	// proseTags lay out prose, or show that what they hold is quoted.
	proseTags = lazy.Regexp(`(?i)^([abipqsu]|h\d|[bh]r|[oud]l|li|d[td]|t[rdht]|table|thead|tbody|div|span|em|strong|code|pre|kbd|samp|var|su[bp]|` +
		`mark|del|ins|img|nav|form|label|input|button|select|option|title|details|summary|link|meta|script|style|html|head|body|blockquote|quote|examples?|sample)$`)
)

// readMarker reads the marker at the given offset.
func readMarker(text string, at int) (marker, bool) {
	rest := text[at:min(len(text), at+limitTag)]
	if t, ok := readTag(text, at); ok {
		inner := strings.TrimPrefix(text[at+1:t.end-1], "/")
		control := strings.Trim(inner, "|｜‖") != inner
		isTag := control || inner[0] != ' ' && isNameByte(t.name[0]) && !strings.ContainsAny(t.name, "/@") && !proseTags().MatchString(t.name)
		return marker{at, t.end, t.name, control, t.closing}, isTag
	}
	pattern := labelToken
	if strings.HasPrefix(rest, "[") {
		pattern = bracketToken
	}
	token := pattern().FindString(rest)
	isLink := strings.HasPrefix(rest[len(token):], "(")
	return marker{start: at, end: at + len(token), name: strings.Trim(token, "[/]:"), closing: strings.Contains(token, "/")}, token != "" && !isLink
}

// mayStartLabel reports whether a line that starts with the byte may start with a labelToken.
func mayStartLabel(b byte) bool { return b >= 0xC2 || strings.IndexByte("@%$=~^>", b) >= 0 }

// forCalls reports whether the marker's own words say that it is for calls.
func (m *marker) forCalls() bool {
	return callWords().MatchString(m.name) && !aboutCalls().MatchString(m.name)
}

// markerAtEnd returns the marker with which text ends, but for space.
func markerAtEnd(text string) (marker, bool) {
	text = strings.TrimRight(text, " \t\r\n")
	if !endsWithAny(text, ">]") {
		return marker{}, false
	}
	from := max(0, len(text)-limitTag)
	at := strings.LastIndexAny(text[from:], "<[")
	if at < 0 {
		return marker{}, false
	}
	m, ok := readMarker(text, from+at)
	return m, ok && m.end == len(text)
}

// takeMarker moves past space and a marker, if they come next.
func (c *cursor) takeMarker() bool {
	ahead := *c
	ahead.skipSpace()
	m, ok := readMarker(c.Text, ahead.at)
	if ok {
		c.at = m.end
	}
	return ok
}
