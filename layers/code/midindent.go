package code

import (
	"slices"
	"strings"
)

// An indentedMatch is an exact match that begins after some or all of its line's indentation. That space stays in
// front of the replacement's first line and of no other, so later lines are right only if they bring it themselves.
type indentedMatch struct {
	// above is the file before the match's line, and space what precedes the match on that line.
	above, space string
	// search and replace are extended to the end of the match's last line.
	search, replace []line
	// below is the file after those lines.
	below string
	// fragment is true if the search has neither indentation nor a last line end, so it never claimed to be whole lines.
	fragment bool
}

// replaceAt returns the text that takes the place of file[from:at+len(h.Search)], for a match at the given offset.
// It has no verdict if the replacement stands as written.
func (h Hunk) replaceAt(file string, at int) (from int, text string, result Result) {
	from, end := len(strings.TrimRight(file[:at], " \t")), at+len(h.Search)
	firstLine, _, _ := strings.Cut(h.Search, "\n")
	if from == at || from > 0 && file[from-1] != '\n' || strings.TrimSpace(firstLine) == "" {
		return at, h.Replace, Result{}
	}
	rest := ""
	if !strings.HasSuffix(h.Search, "\n") {
		rest = leadingLine(file[end:])
	}
	m := indentedMatch{
		above: file[:from], space: file[from:at], search: splitLines(h.Search + rest), replace: splitLines(h.Replace + rest),
		below: file[end+len(rest):], fragment: h.Search[0] != ' ' && h.Search[0] != '\t' && !strings.HasSuffix(h.Search, "\n"),
	}
	if len(m.replace) == 0 && strings.TrimSpace(leadingLine(file[end:])) != "" {
		// The lines are deleted, and their space would be added to the next one's.
		return from, "", edited("", operatorReindent)
	}
	fitted, told := m.fit()
	text, kept := strings.CutSuffix(joinLines(fitted), rest)
	switch {
	case told && fitted == nil:
		return at, h.Replace, Result{}
	case !told || !kept:
		return at, "", ambiguous(file, []int{at})
	case endLines(text, lineEnd(file)) != text:
		return from, endLines(text, lineEnd(file)), edited("", operatorReindent, operatorLineEnds)
	}
	return from, text, edited("", operatorReindent)
}

// fit returns the replacement at the file's depth, or nil if it is there as written.
// It reports false if it is too shallow, and the indentation that was meant cannot be told.
func (m *indentedMatch) fit() (fitted []line, told bool) {
	if len(m.replace) < 2 {
		return nil, true
	}
	found := m.search[0]
	found.indent = m.space + found.indent
	// From the first line at a depth that the search's later lines have, the replacement has the file's indentation.
	depths := map[string]bool{}
	for _, l := range m.search[1:] {
		depths[l.indent] = depths[l.indent] || l.text != ""
	}
	n := 1
	for n < len(m.replace) && (m.replace[n].text == "" || !depths[m.replace[n].indent]) {
		n++
	}
	written := slices.Clone(m.replace[:n])
	written[0].indent = m.space + written[0].indent
	after := m.statementAfter(m.replace[n:])
	if !m.tooShallow(found, written, after) {
		return nil, true
	}
	fitted, told = reindent([]line{found}, m.search[:1], m.replace[:n])
	if moved := statements(fitted); !told || len(moved) > 0 && lacksBody(moved[len(moved)-1], after) {
		return nil, false
	}
	return append(fitted, m.replace[n:]...), true
}

// tooShallow reports whether the lines as written, which take the place of found and come before after, lack the match's space.
func (m *indentedMatch) tooShallow(found line, written []line, after line) bool {
	lines := statements(written)
	if len(statements(written[:1])) == 0 {
		// The space goes to a blank line or a comment, so the first statement is in doubt too. Any whole one stands in above it.
		lines = slices.Insert(lines, 0, line{indent: found.indent, text: ";"})
	}
	head, later := lines[0], lines[1:]
	// A block without a body shows nothing if the file had one there, or if the line goes on from a condition above it.
	blocks := enclosing(m.above, found.indent)
	nests := !lacksBody(found, m.statementAfter(m.search[1:])) && (len(blocks) == 0 || !continued().MatchString(blocks[0].text) || m.followsStatement())
	if len(later) == 0 {
		return nests && len(written) < len(m.replace) && lacksBody(head, after) || m.commentsLevel(written)
	}
	deeper := func(l line) line { return line{indent: m.space + l.indent, text: l.text} }
	if asWritten, moved := mayFollow(head, later[0]), mayFollow(head, deeper(later[0])); asWritten != moved {
		return moved && nests
	}
	at := slices.IndexFunc(later, func(l line) bool { return len(l.indent) < len(head.indent) })
	if at < 0 {
		return false
	}
	shallow, last := later[at], later[len(later)-1]
	switch step := len(later[0].indent) - len(head.indent); {
	case step == 0, len(blocks) > 0 && step == len(found.indent)-len(blocks[0].indent):
		return false // As written, the second statement is level with the first, or one of the file's steps deeper.
	case shallow.indent == "" && leaves().MatchString(shallow.text),
		shallow.indent != "" && !slices.ContainsFunc(blocks, func(l line) bool { return l.indent == shallow.indent }):
		return true
	case mayFollow(last, after) != mayFollow(deeper(last), after):
		return !mayFollow(last, after)
	}
	return m.belongsInBlock(head, shallow, blocks, len(after.indent) <= len(shallow.indent))
}

// belongsInBlock decides, where both readings nest, by what the shallow line could be meant for.
// blocks are those around head, and blockEnds says that the file goes on no deeper than the shallow line.
func (m *indentedMatch) belongsInBlock(head, shallow line, blocks []line, blockEnds bool) bool {
	adjoins := m.replace[1].text != ""
	switch {
	case leaves().MatchString(head.text) && m.space+shallow.indent == head.indent:
		return false // One level deeper it would never run.
	case declares().MatchString(shallow.text) && !declares().MatchString(head.text):
		return !blockEnds && !m.fragment && adjoins
	case m.fragment:
		// Its writer knew that it is a piece of a line. Only a statement that falls out of its function or block is at fault.
		inFunction := len(blocks) > 0 && declares().MatchString(blocks[len(blocks)-1].text)
		return shallow.indent == "" && (!blockEnds || shallow.text == m.search[0].text || inFunction && adjoins)
	}
	return true
}

// followsStatement reports whether the line above the match ends a statement, or a header of several lines.
func (m *indentedMatch) followsStatement() bool {
	above := strings.TrimRight(m.above, " \t\r\n")
	return !continued().MatchString(comment().ReplaceAllString(above[strings.LastIndexByte(above, '\n')+1:], ""))
}

// commentsLevel reports whether a comment or a docstring goes on level with the first line, as if that had no space before it.
func (m *indentedMatch) commentsLevel(written []line) bool {
	at := 1 + slices.IndexFunc(written[1:], func(l line) bool { return l.text != "" })
	return at > 0 && m.space+written[at].indent == written[0].indent &&
		(at == 1 && comment().MatchString(written[at].text) || strings.HasPrefix(written[0].text, `"""`))
}

// statementAfter returns the first statement among the lines or else below the match. It has no text if there is none.
func (m *indentedMatch) statementAfter(lines []line) line {
	found := statements(lines)
	for text := range strings.Lines(m.below) {
		if len(found) > 0 {
			break
		}
		found = statements([]line{splitLine(text)})
	}
	return append(found, line{})[0]
}
