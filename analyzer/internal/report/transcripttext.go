package report

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// This file lays a Transcript out as text, for the terminal and for Markdown. All text from a trace stands behind a gutter.

const sideGap = " ┃ "

var gutters = map[Style]string{Quoted: "│ ", Before: "│- ", After: "│+ ", Remark: "│ "}

// text returns the transcript's lines.
func (t Transcript) text() (lines []string) {
	room := proseWidth
	if t.Titles != nil {
		room = (sideBySideWidth - width(sideGap)) / len(t.Titles)
		var titles [][]string
		for _, title := range t.Titles {
			titles = append(titles, append(wrapGuarded(title, room), strings.Repeat("─", room)))
		}
		lines = beside(titles, room)
	}
	for _, row := range t.Rows {
		var sides [][]string
		for _, entry := range row {
			sides = append(sides, entry.text(room, t.Full))
		}
		if len(lines) > 0 {
			lines = append(lines, beside(slices.Repeat([][]string{{""}}, len(row)), room)...)
		}
		lines = append(lines, beside(sides, room)...)
	}
	return lines
}

// beside joins columns of lines, each of the given width.
func beside(columns [][]string, room int) (lines []string) {
	for row := range len(slices.MaxFunc(columns, func(a, b []string) int { return len(a) - len(b) })) {
		cells := make([]string, len(columns))
		for i, column := range columns {
			if row < len(column) {
				cells[i] = column[row]
			}
			if i < len(columns)-1 {
				cells[i] += strings.Repeat(" ", max(room-width(cells[i]), 0))
			}
		}
		// A command for a CI runner may form where two escaped pieces meet.
		lines = append(lines, Safe(strings.TrimRight(strings.Join(cells, sideGap), " ")))
	}
	return lines
}

// wrapGuarded wraps a title. Its later lines may start with text from a trace, so they have a guard.
func wrapGuarded(text string, room int) []string {
	lines := wrap(Safe(cut(text, limitCellCharacters)), room-width(proseGuard))
	for i := 1; i < len(lines); i++ {
		lines[i] = proseGuard + lines[i]
	}
	return lines
}

func (e *Entry) text(room int, full bool) (lines []string) {
	if e == nil {
		return nil
	}
	margin := strings.Repeat("    ", min(e.Depth, limitIndent))
	room -= len(margin)
	lines = wrapGuarded(e.Title, room)
	for _, fact := range e.Facts {
		fact = Safe(cut(fact, limitCellCharacters))
		if last := &lines[len(lines)-1]; width(*last+" · "+fact) <= room {
			*last += " · " + fact
			continue
		}
		for _, line := range wrap(fact, room-2*width(proseGuard)) {
			lines = append(lines, "  · "+line)
		}
	}
	for _, passage := range e.Passages {
		lines = append(lines, passage.text(room, full)...)
	}
	for i := range lines {
		lines[i] = margin + lines[i]
	}
	if e.Heading != "" {
		return slices.Concat(wrapGuarded("── "+e.Heading+" ──", room), []string{""}, lines)
	}
	return lines
}

func (p Passage) text(room int, full bool) (out []string) {
	label, gutter := p.Label, gutters[p.Style]
	add := func(gutter, text string) {
		out, label = append(out, fmt.Sprintf("  %-*s %s%s", labelWidth, label, gutter, text)), ""
	}
	room -= 3 + labelWidth + width(gutter)
	var lines [][]piece
	for _, line := range p.lines() {
		lines = append(lines, wrapPieces(line, room)...)
	}
	for shown, run := range p.folds(lines, full) {
		if !shown {
			add(gutters[Remark], fmt.Sprintf("… %s folded; --full shows all", Plural(len(run), "line")))
			continue
		}
		for _, line := range run {
			var text, carets strings.Builder
			for _, piece := range line {
				under := " "
				if piece.Marked {
					under = "^"
				}
				text.WriteString(piece.Text)
				carets.WriteString(strings.Repeat(under, width(piece.Text)))
			}
			if add(gutter, text.String()); isMarked(line) {
				add("│"+strings.Repeat(" ", width(gutter)-1), carets.String())
			}
		}
	}
	return out
}

// folds yields the lines in runs, each with whether it is shown. One line alone is never folded.
func (p Passage) folds(lines [][]piece, full bool) iter.Seq2[bool, [][]piece] {
	shown, marked := make([]bool, len(lines)), 0
	for i, line := range lines {
		shown[i] = shown[i] || full || p.Lines == 0 || i < p.Lines
		if isMarked(line) && marked < limitMarkedLines {
			marked++
			for near := max(i-linesAroundMark, 0); near <= min(i+linesAroundMark, len(lines)-1); near++ {
				shown[near] = true
			}
		}
	}
	return func(yield func(bool, [][]piece) bool) {
		for from, to := 0, 1; from < len(lines); from, to = to, to+1 {
			for to < len(lines) && shown[to] == shown[from] {
				to++
			}
			if !yield(shown[from] || to-from == 1, lines[from:to]) {
				return
			}
		}
	}
}

// table returns the transcript as rows for CSV.
func (t Transcript) table() Table {
	table := Table{Columns: Columns(">Run", "Step", "Facts", "Part", "Text")}
	for _, row := range t.Rows {
		for side, entry := range row {
			if entry == nil {
				continue
			}
			table.Rows = append(table.Rows, []Cell{Int(side + 1), Text(entry.Title), Text(strings.Join(entry.Facts, "; "))})
			for _, passage := range entry.Passages {
				table.Rows = append(table.Rows, []Cell{Int(side + 1), Text(entry.Title), {}, Text(passage.Label), Text(passage.Text)})
			}
		}
	}
	return table
}
