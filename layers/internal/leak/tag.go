package leak

import "strings"

// minimaxPrefix stands before every tag of MiniMax M3.
const minimaxPrefix = "]<]minimax[>["

// A tag is an XML-like tag or a special token, without the bars and
// namespaces by which models and tokenizers vary it.
type tag struct {
	name string
	// rest is what follows the name, such as ` name="x"` or `=x`.
	rest    string
	closing bool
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
	size := 1 + strings.IndexAny(rest[1:min(len(rest), limitTag)], "<>\n")
	if rest[size] != '>' {
		return tag{}, false
	}
	t := tag{end: len(text) - len(rest) + size + 1}
	inner, slashed := strings.CutPrefix(rest[1:size], "/")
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
	c.space()
	t, ok := c.tag()
	if ok = ok && t.opens(name); ok {
		start = t.end
	}
	c.at = start
	return t, ok
}

// takeCloser moves past space and the closing tag with the given name, if they come next.
func (c *cursor) takeCloser(name string) {
	end := c.at
	c.space()
	if t, ok := c.tag(); ok && t.closes(name) {
		end = t.end
	}
	c.at = end
}

func (t tag) opens(name string) bool  { return t.name == name && !t.closing }
func (t tag) closes(name string) bool { return t.name == name && t.closing }

// subject returns the X of <tag=X> or <tag name="X">.
func (t tag) subject() string {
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

// A frame is a token that stands round calls and says nothing about them.
type frame uint8

const (
	// opens is followed by a call.
	opens frame = iota + 1
	// mayOpen is followed by a call or by other code.
	mayOpen
	closes
)

// frames holds the frames that are tags. The closing form of any of them closes.
var frames = map[string]frame{
	"tool_call": opens, "tool_calls": opens, "function_call": opens, "function_calls": opens, "TOOLCALL": opens,
	"tool_calls_begin": opens, "tool_calls_end": closes, "tool_call_begin": opens, "tool_call_end": closes,
	"tool_calls_section_begin": opens, "tool_calls_section_end": closes, "tool_call_start": opens,
	"start_function_call": opens, "end_function_call": closes, "start_function_response": closes,
	"START_ACTION": opens, "END_ACTION": closes, "action_start": mayOpen, "action_end": closes,
	"python_tag": mayOpen, "python_start": mayOpen, "python_end": closes, "eom_id": closes, "eot_id": closes,
	"call": closes, "im_end": closes, "end_of_sentence": closes, "end_of_turn": closes,
}

// textFrames holds the other frames.
var textFrames = [...]struct {
	text string
	frame
}{{"[TOOL_CALLS]", opens}, {"<|plugin|>", opens}, {fence + "tool_code", mayOpen}, {fence + "tool_call", opens}}

func (t tag) frame() frame {
	f := frames[t.name]
	if f != 0 && t.closing {
		return closes
	}
	return f
}

func (t tag) closesCall() bool {
	return t.frame() == closes || t.closes("function") || t.closes("invoke")
}

// frame moves past the frame at the cursor, if there is one. A fence closes only what a fence opened.
func (c *cursor) frame(fenced bool) frame {
	if t, ok := c.tag(); ok && t.frame() != 0 {
		c.at = t.end
		return t.frame()
	}
	for _, f := range textFrames {
		if c.take(f.text) {
			return f.frame
		}
	}
	if c.controlToken() || strings.HasPrefix(c.rest(), "functools[{") && c.take("functools") {
		return mayOpen
	}
	if fenced && c.take(fence) {
		return closes
	}
	return 0
}
