package leak

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// A markup names the tags of an XML-like format. It is not XML: values hold "<"
// and "&" as they are, and have no type.
type markup struct {
	// call holds a call, opener starts a parameter and closer ends its value.
	call, opener, closer string
	// readMember reads the parameter that starts with the tag at the cursor.
	readMember func(c *cursor, m *markup, t tag, call *Call) lenient.Value
}

func endsValue(name string) bool {
	return name == "parameter" || name == "arg_value" || name == "xtml_argument"
}

// endsCall reports whether t closes a call. Models mix the closers of different formats.
func (m *markup) endsCall(t tag) bool { return t.closesCall() || t.closes(m.call) }

// endCall moves past the closer of the call whose arguments were just read whole. Another element before it may be one more argument.
func (c *cursor) endCall(m *markup) bool {
	ahead := *c
	ahead.skipSpace()
	t, isTag := ahead.tag()
	_, startsCall := callTags[t.name]
	switch arguments := &c.calls[len(c.calls)-1].Arguments; {
	case !isTag:
	case m.endsCall(t) && t.delimiter() == 0:
		c.at = t.end
	case arguments.Whole() && !t.closing && t.delimiter() == 0 && !startsCall && t.name != m.call && !slices.Contains(nameTags, t.name):
		arguments.Fault = lenient.Syntax
	}
	return true
}

// addTaggedCall adds a marked call whose parameters come next as tags.
func (c *cursor) addTaggedCall(name string, m *markup) bool {
	c.marked = true
	call := Call{Name: name, Arguments: noArguments()}
	arguments, start := &call.Arguments, c.at
	for c.skipSpace(); arguments.Whole(); c.skipSpace() {
		t, ok := c.tag()
		if ok && m.endsCall(t) {
			if t.delimiter() == 0 {
				c.at = t.end
			}
			break
		}
		switch {
		case len(arguments.Value.Items) > 0 && (c.at == len(c.Text) || t.opens(m.call) || t.delimiter() == opensCalls):
			arguments.Fault = lenient.Unclosed
		case !ok || t.closing:
			arguments.Fault = c.faultHere()
		case len(arguments.Value.Items) == LimitCalls:
			arguments.Fault = lenient.TooLarge
		default:
			if member := m.readMember(c, m, t, &call); member.Kind != 0 {
				arguments.Value.Items = append(arguments.Value.Items, member)
			}
		}
	}
	arguments.Value.Open = !arguments.Whole()
	if !arguments.Value.MergeRepeatedKeys() {
		arguments.Fault = lenient.Ambiguous
	}
	c.at = start + len(strings.TrimRight(c.Text[start:c.at], " \t\r\n"))
	c.calls = append(c.calls, call)
	return true
}

// A valueScan follows the tags inside a value, any of which may be data.
type valueScan struct {
	// callEnd and nextOpener are where the value ends if its closer was dropped, or -1.
	callEnd, nextOpener int
	// sawCallMarkup is true once the value has held a tag of the format itself, so that a guess at its end is ambiguous.
	sawCallMarkup bool
	// groupClosed is true if callEnd is followed by a closing delimiter, so that prose may come next.
	groupClosed bool
}

// ended reports whether the closer at callEnd did end the call, given the text up to the next call.
func (s *valueScan) ended(text string) bool {
	return s.callEnd >= 0 && (s.groupClosed || onlyTags(text[s.callEnd:]))
}

// readValue reads up to the closer that is followed by more of the call. Where the
// closer was dropped, it reads up to the next parameter or the end of the call.
func (c *cursor) readValue(key string, m *markup, call *Call) string {
	start := c.at
	scan := valueScan{callEnd: -1, nextOpener: -1}
	infer := func(end int) string {
		if scan.nextOpener >= 0 {
			end = min(end, scan.nextOpener)
		}
		text, sure := withoutWrongCloser(c.Text[start:end], key)
		if scan.sawCallMarkup || !sure {
			call.Arguments.Fault = lenient.Ambiguous
		}
		c.at, call.EndInferred = end, true
		return text
	}
	for at, t := range tags(c.Text, start) {
		switch {
		case t.closes(m.closer) && c.continuesCall(t.end, m):
			if scan.nextOpener >= 0 {
				return infer(at)
			}
			c.at = t.end
			return c.Text[start:at]
		case t.closes(m.closer):
			// This closer may be data if it pairs with an opener or stands in a sentence. Otherwise the next parameter may have lost its opener.
			if scan.nextOpener < 0 && c.Text[t.end] != ' ' {
				call.Arguments.Fault = lenient.Ambiguous
			}
			scan.nextOpener, scan.sawCallMarkup = -1, true
		case t.opens(m.opener) && (scan.nextOpener >= 0 || c.Text[at-1] == '\n'):
			scan.sawCallMarkup = scan.sawCallMarkup || scan.callEnd >= 0
			return infer(at)
		case t.opens(m.opener):
			scan.nextOpener = at
		case m.endsCall(t) && scan.callEnd < 0:
			scan.callEnd = at
		case m.endsCall(t):
			scan.groupClosed = scan.groupClosed || at-scan.callEnd < limitTag && onlyTags(c.Text[scan.callEnd:at])
		case t.opens(m.call) || t.delimiter() == opensCalls:
			if scan.ended(c.Text[:at]) {
				return infer(scan.callEnd)
			}
			scan.sawCallMarkup, scan.callEnd = true, -1
		}
	}
	if scan.ended(c.Text) {
		return infer(scan.callEnd)
	}
	c.at, call.Arguments.Fault = len(c.Text), lenient.Cut
	return c.Text[start:]
}

// withoutWrongCloser takes a value whose closer was dropped, and removes one that is
// named after its key. Any other closer at its end that pairs with nothing may be
// misspelt or may be data, and it then reports false.
func withoutWrongCloser(text, key string) (string, bool) {
	if m, ok := markerAtEnd(text); ok && (m.control || text[m.start] == '[' && m.closing) {
		return text, false
	}
	at := strings.LastIndex(text, "</")
	if at < 0 {
		return text, true
	}
	name, after, _ := strings.Cut(strings.TrimSpace(text[at+len("</"):]), ">")
	switch {
	case after != "" || strings.Contains(text[:at], "<"+name):
		return text, true
	case name == key:
		return text[:at], true
	}
	return text, false
}

// continuesCall reports whether what comes at the given offset is the next part of a call, or nothing.
func (c *cursor) continuesCall(at int, m *markup) bool {
	ahead := cursor{Finder: c.Finder, at: at}
	ahead.skipSpace()
	t, ok := ahead.tag()
	if !ok {
		return ahead.at == len(c.Text) || (ahead.peek() == '<' || ahead.peek() == ']') && ahead.atCutEnd()
	}
	return t.opens(m.opener) || t.opens(m.call) || m.endsCall(t) || t.delimiter() != 0
}

// tags yields the tags of text from an offset on, each with its own offset.
func tags(text string, from int) func(yield func(int, tag) bool) {
	return func(yield func(int, tag) bool) {
		for at := from; ; at++ {
			step := strings.IndexByte(text[at:], '<')
			if step < 0 {
				return
			}
			at += step
			if t, ok := readTag(text, at); ok && !yield(len(strings.TrimSuffix(text[:at], minimaxPrefix)), t) {
				return
			}
		}
	}
}

func onlyTags(text string) bool {
	c := cursor{Finder: lenient.Finder{Text: text}}
	for c.skipSpace(); c.at < len(text); c.skipSpace() {
		t, ok := c.tag()
		if !ok {
			return false
		}
		c.at = t.end
	}
	return true
}

func untyped(key, text string) lenient.Value {
	return lenient.Value{Kind: lenient.String, Untyped: true, Key: key, Text: text}
}

// typed returns an untyped value as its tag declares it: as a string, or else as the JSON that it holds.
func typed(value lenient.Value, isString bool, call *Call) lenient.Value {
	if isString {
		value.Untyped = false
	} else if parsed := lenient.Parse(value.Text); parsed.Whole() && parsed.Changes&lenient.Comments == 0 {
		parsed.Value.Key = value.Key
		value, call.Arguments.Changes = parsed.Value, call.Arguments.Changes|parsed.Changes
	}
	return value
}

// unwrapLines drops the one line end after an opening tag and the one before the next tag.
func unwrapLines(text string) string {
	end := "\n"
	if strings.HasPrefix(text, "\r\n") {
		end = "\r\n"
	}
	return strings.TrimSuffix(strings.TrimPrefix(text, end), end)
}
