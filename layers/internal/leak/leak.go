// Package leak finds the tool calls that a model wrote into its text or its
// reasoning, in the model's own format, because no server parsed them.
//
// The scanner reads runs of calls, with the tokens that frame them, wherever one
// could start. It then asks of each run whether the prose round it makes the
// calls or only talks about them. A new format is one file and one line in the
// formats table, with its framing tokens in the frames table.
package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/think"
)

// LimitCalls is the most calls in one reply that are judged.
const LimitCalls = 1000

// mostOpeners is more than any format puts before a call, even when a model stutters.
const mostOpeners = 8

// formats is tried in order. A reader that returns true has added at least one call and moved past it.
var formats = [...]struct {
	name string
	read func(*cursor) bool
}{
	{"json", readJSON},
	{"function_tag", readFunctionTag},
	{"invoke", readInvoke},
	{"harmony", readHarmony},
	{"deepseek", readDeepSeek},
	{"kimi", readKimi},
	{"gemma", readGemma},
	{"mistral", readMistral},
	{"glm", readGLM},
	{"react", readReAct},
	{"pythonic", readPythonic},
}

// A Call is a call as it was written. One that is too broken to show a name has none.
type Call struct {
	Name      string
	Arguments lenient.Parsed
	// Format is the name of the format, or "" if only its framing was there.
	Format string
	// Raw is the text of the run of calls that holds this one.
	Raw string
	// Marked is true if tokens that exist only for calls show it to be one.
	Marked bool
	// Closed is true if a closer was missing outside the arguments, where nothing can have been lost.
	Closed bool
	// Inferred is true if a value had no closer, and was taken to end at the next tag.
	Inferred    bool
	InReasoning bool
}

// Find returns the calls that a reply makes in its text or, if it has no answer,
// those that its reasoning ends with. knows reports whether a name is that of a
// tool on offer, and is nil if no tool list is known. Past a limit, the result is
// one nameless call whose Fault is TooLarge.
func Find(text, reasoning string, knows func(string) bool) []Call {
	if text == "" && reasoning == "" {
		return nil
	}
	s := scanner{cursor: cursor{Finder: lenient.Finder{Text: text}, knows: knows}}
	s.scan()
	if s.count > 0 || s.answered || strings.TrimSpace(text[s.answerAt:]) != "" {
		return s.made()
	}
	if strings.TrimSpace(s.thought) != "" {
		reasoning = s.thought
	}
	s = scanner{cursor: cursor{Finder: lenient.Finder{Text: reasoning}, knows: knows}, inReasoning: true}
	s.scan()
	return s.made()
}

// A run is a stretch of calls with nothing between them but framing.
type run struct {
	// floor is where the prose before the run begins.
	floor, start, end int
	calls             []Call
	marked            bool
	// fenced is true inside a code fence, whose opener names language.
	fenced   bool
	language string
}

type scanner struct {
	cursor
	inReasoning bool
	runs        []run
	count       int
	// floor is the offset after the last run or think block.
	floor    int
	fenced   bool
	language string
	// thought is the last think block, and answerAt the offset after it. answered is true if prose came before one.
	thought  string
	answerAt int
	answered bool
	// thinkTagMentioned is set by an opener in mid-line that never closes, so that the search for its closer is not repeated.
	thinkTagMentioned bool
}

// notable marks the bytes at which something other than prose may start.
var notable = [256]bool{'\n': true, '`': true, '<': true, '[': true, ']': true, '{': true}

func nextNotable(text string, at int) int {
	for i, b := range []byte(text[at:]) {
		if notable[b] {
			return at + i
		}
	}
	return len(text)
}

func (s *scanner) scan() {
	text := s.Text
	if len(text) > lenient.LimitPayload {
		s.count = LimitCalls + 1
		return
	}
	for at := s.line(0); at < len(text) && s.count <= LimitCalls; {
		if at = nextNotable(text, at); at == len(text) {
			return
		}
		switch text[at] {
		case '\n':
			at = s.line(at + 1)
		case '`':
			at = s.backticks(at)
		default:
			at = s.bracket(at)
		}
	}
}

// inProse marks the bytes that follow a word in no format.
var inProse = [256]bool{',': true, '\'': true, '!': true, '?': true}

// line tries for a run that starts a line with a word, and returns the offset from which to scan on.
func (s *scanner) line(at int) int {
	for at < len(s.Text) && (s.Text[at] == ' ' || s.Text[at] == '\t') {
		at++
	}
	s.at = at
	if word := s.name(); word == "" && !s.take("**Action") || s.peek() == ' ' && !harmonyWords[word] && word != "Action" || inProse[s.peek()] {
		return at
	}
	next, _ := s.try(at)
	return max(next, at)
}

// skipThought notes the think block at the given offset, if there is one, and returns the offset after it.
func (s *scanner) skipThought(at int) (end int, ok bool) {
	startsLine := s.startsLine(at)
	if s.inReasoning || s.fenced || s.thinkTagMentioned && !startsLine {
		return 0, false
	}
	block, ok := think.At(s.Text, at)
	switch {
	case !ok:
		return 0, false
	case block.Open && !startsLine:
		s.thinkTagMentioned = true
		return 0, false
	case block.Orphan:
		s.runs, s.count, s.answered = nil, 0, false
	default:
		s.answered = s.answered || hasLetter(strings.TrimPrefix(s.Text[s.answerAt:at], harmonyStart))
	}
	s.thought, s.answerAt, s.floor = block.Body, block.End, block.End
	return block.End, true
}

func (s *scanner) bracket(at int) int {
	if end, ok := s.skipThought(at); ok {
		return s.line(end)
	}
	if t, ok := readTag(s.Text, at); ok && t.closing && endsValue(t.name) && len(s.runs) > 0 {
		// The closer that was taken for the end of a value was part of it.
		calls := s.runs[len(s.runs)-1].calls
		calls[len(calls)-1].Arguments.Fault = lenient.Ambiguous
	}
	// A call that lost its opener starts at the name before the bracket.
	start := at
	for start > s.floor && at-start < limitName && (isNameByte(s.Text[start-1]) || s.Text[start-1] == ':') {
		start--
	}
	if s.Text[at] == '{' {
		start = recipientBefore(s.Text, s.floor, start)
	}
	if start < at {
		if next, ok := s.try(start); ok {
			return max(next, at+1)
		}
	}
	next, _ := s.try(at)
	return max(next, at+1)
}

func (s *scanner) startsLine(at int) bool {
	before := strings.TrimRight(s.Text[s.floor:at], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

// backticks skips inline code or notes a fence, and returns the offset from which to scan on.
func (s *scanner) backticks(at int) int {
	rest := strings.TrimLeft(s.Text[at:], "`")
	ticks, after := s.Text[at:len(s.Text)-len(rest)], len(s.Text)-len(rest)
	if len(ticks) < len(fence) {
		if end := strings.IndexAny(rest, "`\n"); end >= 0 && rest[end] == '`' {
			return len(s.Text) - len(strings.TrimLeft(rest[end:], "`"))
		}
		return after
	}
	if s.fenced {
		s.fenced = false
		return after
	}
	if next, ok := s.try(at); ok {
		return next
	}
	s.at = after
	s.language = strings.ToLower(s.name())
	s.fenced = s.startsLine(at) || s.peek() == '\n' || s.peek() == '\r'
	return s.at
}

// try reads a run at start, and returns the offset from which to scan on.
func (s *scanner) try(start int) (next int, ok bool) {
	s.at, s.resume, s.calls, s.marked = start, 0, nil, false
	end := s.run(LimitCalls + 1 - s.count)
	if len(s.calls) == 0 {
		return s.resume, false
	}
	for i := range s.calls {
		call := &s.calls[i]
		call.Raw, call.Marked, call.InReasoning = s.Text[start:end], s.marked, s.inReasoning
	}
	s.runs = append(s.runs, run{s.floor, start, end, s.calls, s.marked, s.fenced, s.language})
	s.count += len(s.calls)
	s.follows = true
	s.floor = end
	return end, true
}

// run reads framing and calls for as long as they last, and returns the offset after them.
func (c *cursor) run(most int) (end int) {
	// opener is the frame that has not yet been followed by a call.
	var opener frame
	inToolCode, openers := false, 0
	for end = c.at; len(c.calls) < most; c.space() {
		c.opened = c.opened && len(c.calls) > 0 || opener != 0
		start := c.at
		f := c.frame(inToolCode)
		switch {
		case f == opens || f == mayOpen:
			opener, inToolCode = f, c.Text[start] == '`'
			if openers++; openers > mostOpeners {
				return c.unread(opener, end)
			}
		case f == closes && opener == 0 && len(c.calls) > 0:
			c.marked, c.opened, inToolCode = true, false, false
		case f == closes:
			c.at = start
			return c.unread(opener, end)
		case len(c.calls) > 0 && (c.take(";") || c.take(",")):
			continue
		case c.call():
			c.marked, opener, openers = c.marked || c.opened, 0, 0
			if fault := c.calls[len(c.calls)-1].Arguments.Fault; fault >= lenient.Syntax {
				return c.at
			}
		case c.cutCall():
			return c.at
		case inToolCode && len(c.calls) > 0 && c.at < len(c.Text):
			// Calls that are mixed with other code may depend on it.
			return c.unread(opens, end)
		default:
			return c.unread(opener, end)
		}
		end = c.at
	}
	return end
}

// call reads the calls at the cursor in whichever format they have.
func (c *cursor) call() bool {
	start, count, marked := c.at, len(c.calls), c.marked
	for i := range formats {
		if formats[i].read(c) {
			for j := count; j < len(c.calls); j++ {
				c.calls[j].Format = formats[i].name
			}
			return true
		}
		c.at, c.marked = start, marked
	}
	return false
}

// unread ends a run. After an opener, what could not be read was a call too.
func (c *cursor) unread(opener frame, end int) int {
	if opener != opens {
		return end
	}
	c.marked = true
	if c.trailsOff() {
		c.fail("", lenient.Cut)
		return len(c.Text)
	}
	c.fail("", lenient.Syntax)
	return end
}
