package leak

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

// minimaxPrefix stands before every tag of MiniMax M3.
const minimaxPrefix = "]<]minimax[>["

// A tag is an XML-like tag or a special token, without the bars and
// namespaces by which models and tokenizers vary it.
type tag struct {
	name string
	// rest is what follows the name, such as ` name="x"` or `=x`.
	rest    string
	closing bool
	// empty is true for a tag that closes itself.
	empty bool
	// end is the offset after the tag.
	end int
}

const (
	bars        = "|｜‖ "
	valueQuotes = `"'“”`
)

// readTag reads the tag at the given offset.
func readTag(text string, at int) (tag, bool) {
	rest := strings.TrimPrefix(text[at:], minimaxPrefix)
	if len(rest) < 3 || rest[0] != '<' {
		return tag{}, false
	}
	if t, ok := readXTMLTag(text, at); ok {
		return t, true
	}
	size := 1 + strings.IndexAny(rest[1:min(len(rest), limitTag)], "<>\n")
	if rest[size] != '>' {
		return tag{}, false
	}
	t := tag{end: len(text) - len(rest) + size + 1}
	inner, slashed := strings.CutPrefix(rest[1:size], "/")
	inner, t.empty = strings.CutSuffix(inner, "/")
	// Gemma closes <|x> with <x|>.
	t.closing = slashed || strings.HasSuffix(inner, "|") && !strings.HasPrefix(inner, "|")
	inner = strings.TrimLeft(strings.TrimPrefix(strings.Trim(inner, bars), "DSML"), bars)
	if cut := strings.IndexAny(inner, " ="); cut >= 0 {
		inner, t.rest = inner[:cut], inner[cut:]
	}
	t.name = strings.ReplaceAll(inner[strings.IndexByte(inner, ':')+1:], "▁", "_")
	t.name = strings.TrimPrefix(t.name, "longcat_")
	return t, t.name != ""
}

// tag returns the tag at the cursor without moving.
func (c *cursor) tag() (tag, bool) { return readTag(c.Text, c.at) }

// takeTag moves past space and an opening tag with the given name, if they come next.
func (c *cursor) takeTag(name string) (tag, bool) {
	start := c.at
	c.skipSpace()
	t, ok := c.tag()
	if ok = ok && t.opens(name); ok {
		start = t.end
	}
	c.at = start
	return t, ok
}

// takeCloser moves past space and the closing tag with the given name, if they come next.
func (c *cursor) takeCloser(name string) bool {
	end := c.at
	c.skipSpace()
	t, ok := c.tag()
	if ok = ok && t.closes(name); ok {
		end = t.end
	}
	c.at = end
	return ok
}

func (t tag) opens(name string) bool  { return t.name == name && !t.closing }
func (t tag) closes(name string) bool { return t.name == name && t.closing }

// nameArgument returns the X of <tag=X> or <tag name="X">.
func (t tag) nameArgument() string {
	if subject, ok := strings.CutPrefix(t.rest, "="); ok {
		return strings.Trim(subject, `"' `)
	}
	return t.attribute("name")
}

func (t tag) attribute(name string) string {
	_, value, _ := strings.Cut(t.rest, " "+name+"=")
	ends := " "
	if inside := strings.TrimLeft(value, valueQuotes); inside != value {
		value, ends = inside, valueQuotes
	}
	if end := strings.IndexAny(value, ends); end >= 0 {
		return value[:end]
	}
	return value
}

// attributeNames finds the names of a tag's attributes.
var attributeNames = lazy.Regexp(`\s([\w-]+)\s*=`)

// hasOtherAttributes reports whether a call's tag has more than the tool's name and the call's id.
func (t tag) hasOtherAttributes() bool {
	return slices.ContainsFunc(attributeNames().FindAllStringSubmatch(t.rest, -1), func(match []string) bool {
		return match[1] != "name" && !slices.Contains(ignoredKeys, match[1])
	})
}

// A delimiter is a token that opens or closes a group of calls, and holds neither a name nor arguments.
type delimiter uint8

const (
	// opensCalls is followed by a call.
	opensCalls delimiter = iota + 1
	// mayOpenCalls is followed by a call or by other code.
	mayOpenCalls
	closesCalls
)

// delimiters holds the delimiters that are tags. The closing form of any of them, as in </tool_call>, closes calls.
var delimiters = map[string]delimiter{
	"tool_call": opensCalls, "tool_calls": opensCalls, "function_call": opensCalls, "function_calls": opensCalls, "TOOLCALL": opensCalls,
	"tool_calls_begin": opensCalls, "tool_calls_end": closesCalls, "tool_call_begin": opensCalls, "tool_call_end": closesCalls,
	"tool_calls_section_begin": opensCalls, "tool_calls_section_end": closesCalls, "tool_call_start": opensCalls,
	"start_function_call": opensCalls, "end_function_call": closesCalls, "start_function_response": closesCalls,
	"START_ACTION": opensCalls, "END_ACTION": closesCalls, "action_start": mayOpenCalls, "action_end": closesCalls,
	"python_tag": mayOpenCalls, "python_start": mayOpenCalls, "python_end": closesCalls, "eom_id": closesCalls, "eot_id": closesCalls,
	"call": closesCalls, "im_end": closesCalls, "end_of_sentence": closesCalls, "end_of_turn": closesCalls,
	"xtml_tools": opensCalls, "end_of_msg": closesCalls,
}

// textDelimiters holds the delimiters that are matched as plain text.
var textDelimiters = [...]struct {
	text string
	delimiter
}{{"[TOOL_CALLS]", opensCalls}, {"<|plugin|>", opensCalls}, {fence + "tool_code", mayOpenCalls}, {fence + "tool_call", opensCalls}}

func (t tag) delimiter() delimiter {
	d := delimiters[t.name]
	if d != 0 && t.closing {
		return closesCalls
	}
	return d
}

func (t tag) closesCall() bool {
	return t.delimiter() == closesCalls || t.closes("function") || t.closes("invoke") || t.closes("xtml_call")
}

// takeDelimiter moves past the delimiter at the cursor, if there is one. A fence closes only what a fence opened,
// and a tag that names a tool is left to the formats.
func (c *cursor) takeDelimiter(fenced bool) delimiter {
	if t, ok := c.tag(); ok && t.delimiter() != 0 && (!callTags[t.name] || t.nameArgument() == "") {
		c.at = t.end
		return t.delimiter()
	}
	for _, d := range textDelimiters {
		if c.take(d.text) {
			return d.delimiter
		}
	}
	if c.takeControlToken() || strings.HasPrefix(c.rest(), "functools[{") && c.take("functools") {
		return mayOpenCalls
	}
	if fenced && c.take(fence) {
		return closesCalls
	}
	return 0
}
