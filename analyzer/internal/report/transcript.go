package report

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Transcript is the steps of one run, or of two side by side. It is the only block that holds long texts.
type Transcript struct {
	// Titles has a title for each side, or is nil for one run.
	Titles []string
	// Rows has an entry for each side, which is nil where that side has no step.
	Rows [][]*Entry
	// Full keeps long texts from being folded.
	Full bool
}

func (Transcript) kind() string { return "transcript" }

// An Entry is one step of a Transcript.
type Entry struct {
	// Heading, if set, stands above the entry and starts a part, such as a turn.
	Heading string
	Title   string
	// Facts are short figures that follow the title.
	Facts []string
	// Depth is how many sub-agents deep the step is.
	Depth int
	Tone  Tone
	// Stop, if set, lists the entry under this name among those that a reader of the page can jump to.
	Stop     string
	Passages []Passage
}

// A Passage is one text of an Entry.
type Passage struct {
	// Label is a word of at most labelWidth characters that says whose text it is. It must not come from a trace.
	Label string
	Text  string
	// Marks are the parts of Text to point out, in order and apart.
	Marks []Range
	Style Style
	Tone  Tone
	// Lines is how many lines stay when the text is folded, beside those around its marks. With 0 it is never folded.
	Lines int
}

// A Range is the bytes of a text from one offset up to another.
type Range [2]int

// A Style says how a Passage is set.
type Style uint8

// The styles.
const (
	// Quoted is text from a trace.
	Quoted Style = iota
	// Before and After are the two sides of a difference.
	Before
	After
	// Remark is a sentence about the step.
	Remark
)

const (
	labelWidth = 9
	// limitIndent is the most levels of sub-agents that are indented.
	limitIndent = 4
	// linesAroundMark is how many lines stay on each side of a marked one in a folded text, and limitMarkedLines how many marked ones.
	linesAroundMark  = 2
	limitMarkedLines = 20
)

// A piece is escaped text that is all marked or all not.
type piece struct {
	Text   string
	Marked bool
}

// lines splits a passage into lines of escaped pieces. White space is spelled out only where it is marked.
func (p Passage) lines() [][]piece {
	lines := [][]piece{nil}
	add := func(text string, marked bool) {
		for line := range strings.Lines(text) {
			ends := strings.HasSuffix(line, "\n")
			if !marked {
				line = strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), "\t", "    ")
			} else if strings.Trim(text, "\r\n") != "" {
				line = strings.TrimSuffix(line, "\n")
			}
			if line != "" {
				lines[len(lines)-1] = append(lines[len(lines)-1], piece{Safe(line), marked})
			}
			if ends {
				lines = append(lines, nil)
			}
		}
	}
	done := 0
	for _, mark := range p.Marks {
		if from, to := max(mark[0], done), min(mark[1], len(p.Text)); from < to {
			add(p.Text[done:from], false)
			add(p.Text[from:to], true)
			done = to
		}
	}
	add(p.Text[done:], false)
	if last := len(lines) - 1; last > 0 && lines[last] == nil {
		return lines[:last]
	}
	return lines
}

func isMarked(line []piece) bool {
	return slices.ContainsFunc(line, func(p piece) bool { return p.Marked })
}

// wrapPieces breaks a line into lines of at most the given width, after a space or a comma where it can. It drops no character.
func wrapPieces(line []piece, limit int) (lines [][]piece) {
	var current []piece
	used := 0
	for _, p := range line {
		for text := p.Text; text != ""; {
			fits, size, breakAt := fitting(text, limit-used)
			switch {
			case fits == len(text):
			case breakAt > 0 && fits-breakAt < limit/3:
				fits = breakAt
			case fits == 0 && used == 0:
				_, fits = utf8.DecodeRuneInString(text)
			}
			if fits > 0 {
				current, used = append(current, piece{text[:fits], p.Marked}), used+size
			}
			if text = text[fits:]; text != "" {
				lines, current, used = append(lines, current), nil, 0
			}
		}
	}
	return append(lines, current)
}

// fitting returns how many bytes of text fit in a width, their width, and the end of the last space or comma among them.
func fitting(text string, room int) (bytes, used, breakAt int) {
	for at, r := range text {
		size := 1
		if r >= utf8.RuneSelf {
			size = width(string(r))
		}
		if used+size > room {
			return at, used, breakAt
		}
		if used += size; r == ' ' || r == ',' {
			breakAt = at + 1
		}
	}
	return len(text), used, breakAt
}
