package report

import (
	"bytes"
	_ "embed"
	"html/template"
	"strings"
	"sync"
	"unicode/utf8"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string

	page = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("page").Funcs(template.FuncMap{
			"safe":      Safe,
			"style":     func() template.CSS { return template.CSS(pageStyle) },
			"tone":      func(tone Tone) string { return toneClasses[tone] },
			"kind":      Block.kind,
			"table":     viewTable,
			"lines":     viewLines,
			"stacks":    viewStacks,
			"intervals": viewIntervals,
		}).Parse(pageSource))
	})
	toneClasses = map[Tone]string{Plain: "plain", Good: "good", Warn: "warn", Bad: "bad", Quiet: "quiet"}
)

// writeHTML writes one page that loads nothing and runs nothing. The template escapes all text.
func writeHTML(out *bytes.Buffer, doc Document) error { return page().Execute(out, viewPage(doc)) }

const (
	// wrapLength is the length from which a cell's text may wrap.
	wrapLength = 28
	// idWrapLength is the length past which an id wraps too. A click still selects all of it.
	idWrapLength = 40
	// phoneColumns is how many short columns fit a phone.
	phoneColumns = 4
)

type tableView struct {
	// Wide tables are shown row by row on a phone.
	Wide bool
	Head []cellView
	Rows [][]cellView
	// Commands has the command that opens each row, or "".
	Commands []string
}

type cellView struct {
	Text, Column, Class string
	// Bar is a length in percent, or empty. Bars is true if any cell of the column has one.
	Bar  string
	Bars bool
}

func viewTable(table Table) *tableView {
	view := &tableView{Wide: len(table.Columns) > phoneColumns && !table.SideBySide, Rows: make([][]cellView, len(table.Rows))}
	for row := range table.Rows {
		view.Commands = append(view.Commands, table.command(row))
	}
	for i, column := range table.Columns {
		head, bars := cellView{Text: Safe(column.Title), Class: "text"}, table.hasBars(i)
		if column.Numeric {
			head.Class = "number"
		}
		align := head.Class
		if utf8.RuneCountInString(head.Text) >= wrapLength {
			head.Class, view.Wide = align+" wraps", true
		}
		view.Head = append(view.Head, head)
		for row := range table.Rows {
			cell := table.cell(row, i)
			shown := cellView{Text: cell.shown(), Column: head.Text, Bars: bars}
			classes := []string{align}
			length := utf8.RuneCountInString(shown.Text)
			long := length >= wrapLength
			if cell.ID {
				classes = append(classes, "id")
			}
			if long && !cell.ID || length > idWrapLength {
				classes = append(classes, "wraps")
			}
			if cell.Tone != Plain {
				classes = append(classes, toneClasses[cell.Tone])
			}
			if cell.Bar > 0 {
				shown.Bar = percentOf(min(cell.Bar, 1))
			}
			shown.Class, view.Wide = strings.Join(classes, " "), view.Wide || long
			view.Rows[row] = append(view.Rows[row], shown)
		}
	}
	return view
}
