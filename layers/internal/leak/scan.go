package leak

import (
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/think"
)

// maxOpeners is more opening tokens than any format puts before a call, even when a model repeats them.
const maxOpeners = 8

// A group is a series of calls with nothing between them but delimiters.
type group struct {
	// proseStart is where the prose before the group begins.
	proseStart, start, end int
	calls                  []Call
	marked                 bool
	// fenced is true inside a code fence, whose opener names language.
	fenced   bool
	language string
}

// A scanner collects the groups of one text. It keeps track of code fences and think blocks.
type scanner struct {
	cursor
	inReasoning bool
	groups      []group
	count       int
	suspects    []suspect
	// proseStart is the offset after the last group or think block.
	proseStart int
	fenced     bool
	language   string
	// thought is the last think block, and answerAt the offset after it. answered is true if prose came before one.
	thought  string
	answerAt int
	answered bool
	// thinkTagMentioned is set by an opener in mid-line that never closes, so that the search for its closer is not repeated.
	thinkTagMentioned bool
}

// syntaxBytes marks the bytes at which something other than prose may start.
var syntaxBytes = [256]bool{'\n': true, '`': true, '<': true, '[': true, ']': true, '{': true}

func nextSyntaxByte(text string, at int) int {
	for i, b := range []byte(text[at:]) {
		if syntaxBytes[b] {
			return at + i
		}
	}
	return len(text)
}

func (s *scanner) scan() {
	s.findGroups()
	s.addSuspects()
	s.widenGroups()
}

func (s *scanner) findGroups() {
	text := s.Text
	if len(text) > lenient.LimitPayload {
		s.count = LimitCalls + 1
		return
	}
	for at := s.scanLine(0); at < len(text) && s.count <= LimitCalls; {
		if at = nextSyntaxByte(text, at); at == len(text) {
			return
		}
		switch text[at] {
		case '\n':
			at = s.scanLine(at + 1)
		case '`':
			at = s.scanBackticks(at)
		default:
			at = s.scanBracket(at)
		}
	}
}

// proseOnlyBytes marks the bytes that follow a word in prose, but in no format.
var proseOnlyBytes = [256]bool{',': true, '\'': true, '!': true, '?': true}

// scanLine tries for a group that starts a line with a word, and returns the offset from which to scan on.
func (s *scanner) scanLine(at int) int {
	for at < len(s.Text) && (s.Text[at] == ' ' || s.Text[at] == '\t') {
		at++
	}
	if s.at = at; mayStartLabel(s.peek()) {
		s.noteSuspect(at, s.proseStart)
	}
	if word := s.name(); word == "" && !s.take("**Action") || s.peek() == ' ' && !harmonyWords[word] && word != "Action" || proseOnlyBytes[s.peek()] {
		return at
	}
	next, _ := s.tryGroup(at)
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
		s.groups, s.suspects, s.count, s.answered = nil, nil, 0, false
	default:
		s.answered = s.answered || hasLetter(strings.TrimPrefix(s.Text[s.answerAt:at], harmonyStart))
	}
	s.thought, s.answerAt, s.proseStart = block.Body, block.End, block.End
	return block.End, true
}

// scanBracket tries for a think block or a group at a bracket, and returns the offset from which to scan on.
func (s *scanner) scanBracket(at int) int {
	if end, ok := s.skipThought(at); ok {
		return s.scanLine(end)
	}
	if t, ok := readTag(s.Text, at); ok && t.closing && len(s.groups) > 0 {
		calls := s.groups[len(s.groups)-1].calls
		if last := &calls[len(calls)-1]; last.Format != "" && (endsValue(t.name) || last.Format == formatToolTag && t.name == last.Name) {
			// The closer that was taken for the end of a value was part of it.
			last.Arguments.Fault = lenient.Ambiguous
		}
	}
	// A call that lost its opener starts at the name before the bracket.
	start := at
	for start > s.proseStart && at-start < limitName && (isNameByte(s.Text[start-1]) || s.Text[start-1] == ':') {
		start--
	}
	if s.Text[at] == '{' {
		start = recipientBefore(s.Text, s.proseStart, start)
	}
	if start < at {
		if next, ok := s.tryGroup(start); ok {
			return max(next, at+1)
		}
	}
	proseStart := s.proseStart
	next, ok := s.tryGroup(at)
	if !ok || s.groups[len(s.groups)-1].onlyDelimiters() {
		s.noteSuspect(at, proseStart)
	}
	return max(next, at+1)
}

func (s *scanner) startsLine(at int) bool {
	before := strings.TrimRight(s.Text[s.proseStart:at], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

// scanBackticks skips inline code or notes a fence, and returns the offset from which to scan on.
func (s *scanner) scanBackticks(at int) int {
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
	if next, ok := s.tryGroup(at); ok {
		return next
	}
	s.at = after
	s.language = strings.ToLower(s.name())
	s.fenced = s.startsLine(at) || s.peek() == '\n' || s.peek() == '\r'
	return s.at
}

// tryGroup records the group at start, if there is one, and returns the offset from which to scan on.
func (s *scanner) tryGroup(start int) (next int, ok bool) {
	s.at, s.resume, s.calls, s.marked = start, 0, nil, false
	end := s.readGroup(LimitCalls + 1 - s.count)
	if len(s.calls) == 0 {
		return s.resume, false
	}
	for i := range s.calls {
		call := &s.calls[i]
		call.Raw, call.Marked, call.InReasoning = s.Text[start:end], s.marked, s.inReasoning
	}
	s.groups = append(s.groups, group{s.proseStart, start, end, s.calls, s.marked, s.fenced, s.language})
	s.count += len(s.calls)
	s.sawCall = true
	s.proseStart = end
	return end, true
}

// readGroup reads delimiters and up to most calls for as long as they last, and returns the offset after them.
func (c *cursor) readGroup(most int) (end int) {
	// opener is the delimiter that has not yet been followed by a call.
	var opener delimiter
	inToolCode, openers := false, 0
	for end = c.at; len(c.calls) < most; c.skipSpace() {
		c.afterOpener = c.afterOpener && len(c.calls) > 0 || opener != 0
		start := c.at
		d := c.takeDelimiter(inToolCode)
		switch {
		case d == opensCalls || d == mayOpenCalls:
			opener, inToolCode = d, c.Text[start] == '`'
			if openers++; openers > maxOpeners {
				return c.endGroup(opener, end)
			}
		case d == closesCalls && opener == 0 && len(c.calls) > 0:
			c.marked, c.afterOpener, inToolCode = true, false, false
		case d == closesCalls:
			c.at = start
			return c.endGroup(opener, end)
		case len(c.calls) > 0 && (c.take(";") || c.take(",")):
			continue
		case c.readCall():
			c.marked, opener, openers = c.marked || c.afterOpener, 0, 0
			if fault := c.calls[len(c.calls)-1].Arguments.Fault; fault >= lenient.Syntax {
				return c.at
			}
		case c.addCutCall():
			return c.at
		case inToolCode && len(c.calls) > 0 && c.at < len(c.Text):
			// Calls that are mixed with other code may depend on it.
			return c.endGroup(opensCalls, end)
		default:
			return c.endGroup(opener, end)
		}
		end = c.at
	}
	return end
}

// readCall reads the calls at the cursor in whichever format they have.
func (c *cursor) readCall() bool {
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

// endGroup ends a group at text that no format could read. After a token that opens calls, that text is a broken call.
func (c *cursor) endGroup(opener delimiter, end int) int {
	if opener != opensCalls {
		return end
	}
	c.marked = true
	if c.atCutEnd() {
		c.addBroken("", lenient.Cut)
		return len(c.Text)
	}
	c.addBroken("", lenient.Syntax)
	return end
}
