// Package report writes a report for the terminal, or as Markdown, CSV or one
// HTML file. It knows nothing of what the report is about.
//
// Build a Document from Sections and Blocks, with the functions of cells.go to
// format numbers and make tables, then call Write. Each format has a file of its
// own, and charts.go lays out the charts that only HTML draws. limits.go bounds
// the size of every format but CSV, and adds the notes that say what was left out.
// link.go puts a command under each finding, and transcript.go has the block for a conversation's content.
//
// A Document holds plain text only. Every writer escapes it for its format, so
// text from traces cannot act as markup or as a terminal's control codes. The
// same Document gives the same bytes.
package report

import (
	"iter"
	"slices"
)

// A Document is a whole report.
type Document struct {
	Title string
	// Subject says in one line what was analyzed.
	Subject  string
	Sections []Section
	// Opener returns the command line for a Link.
	Opener func(Link) string `json:"-"`
}

// A Section is a heading and the blocks under it. Write leaves it out if it is Empty.
type Section struct {
	Title  string
	Blocks []Block
	// Long keeps the section out of the terminal, where one screen is the aim.
	Long bool
	// Caveats marks a section whose lists qualify the figures, so CSV has them among its warnings.
	Caveats bool
	// Repeat, from 1, numbers the conversation that the section is about, where each of several has its own.
	Repeat int
}

// NewSection returns a section that every format shows.
func NewSection(title string, blocks ...Block) Section { return Section{Title: title, Blocks: blocks} }

// Empty reports whether the section has no blocks, or only lists, tables and charts with nothing in them.
func (s Section) Empty() bool { return len(s.filledBlocks()) == 0 }

func (s Section) filledBlocks() []Block {
	return slices.DeleteFunc(slices.Clone(s.Blocks), func(block Block) bool {
		switch block := block.(type) {
		case List:
			return len(block) == 0
		case Table:
			return len(block.Rows) == 0
		case Transcript:
			return len(block.Rows) == 0
		case Chart:
			return len(block.Labels) == 0 || len(block.Series) == 0
		}
		return false
	})
}

// A Block is a Paragraph, List, Table, Command, Link, Cards, Chart, Intervals or Transcript. Its kind names it to the HTML template.
type Block interface{ kind() string }

// A Tone colours a statement. The text must carry the meaning without it.
type Tone uint8

// The tones.
const (
	Plain Tone = iota
	Good
	Warn
	Bad
	// Quiet is for method notes.
	Quiet
)

// A Paragraph is a few sentences.
type Paragraph struct {
	Text string
	Tone Tone
	// Lead marks the sentence that a reader must not miss.
	Lead bool
}

// Cards are a few headline figures. Only HTML shows them, so other blocks must give their figures too.
type Cards []Card

// A Card is one headline figure.
type Card struct {
	Label, Value, Note string
	Tone               Tone
}

// A List is a bulleted list.
type List []string

// A Command is a command line to copy.
type Command string

// A Table is rows of cells under a header.
type Table struct {
	Columns []Column
	Rows    [][]Cell
	// Whole, if set, yields every row of a table of which Rows is an excerpt. CSV writes these.
	Whole iter.Seq[[]Cell] `json:"-"`
	// omitted counts the rows that only Whole has.
	omitted int
	// commands has, if any row has a Link, the command of each row or "".
	commands []string
	// Ranks, if set, has a Rank for each row. A table that is too long keeps its highest rows, and else its first.
	Ranks []Rank
	// Kept says which rows an excerpt or the Ranks keep, as in "those with the most faults".
	Kept string
	// SideBySide marks two tables set next to each other. The cells of a row are unrelated, so narrow HTML does not stack it row by row.
	SideBySide bool
}

// A Rank says how much a row matters. A later figure decides only where the earlier ones are equal.
type Rank []float64

// Add appends a row with its Rank. Use it for all of a table's rows or for none.
func (t *Table) Add(rank Rank, row ...Cell) {
	t.Rows, t.Ranks = append(t.Rows, row), append(t.Ranks, rank)
}

// cell returns a cell of the table, which is empty where the row is short.
func (t Table) cell(row, column int) Cell {
	if column < len(t.Rows[row]) {
		return t.Rows[row][column]
	}
	return Cell{}
}

// hasBars reports whether any cell of the column draws a bar.
func (t Table) hasBars(column int) bool {
	for row := range t.Rows {
		if t.cell(row, column).Bar > 0 {
			return true
		}
	}
	return false
}

// A Column heads a table's column. Numeric ones align right.
type Column struct {
	Title   string
	Numeric bool
}

// A Cell is one value of a table.
type Cell struct {
	Text string
	// Raw is the plain number that CSV gets in place of Text.
	Raw  string
	Tone Tone
	// Bar, from 0 to 1, draws a bar of that length beside the text.
	Bar float64
	// ID marks text that is copied, such as a trace id: it is not wrapped in a terminal.
	ID bool
	// Link, if set, opens the finding of the cell's row.
	Link *Link `json:"-"`
}

// A Series is one line or one band of a chart.
type Series struct {
	Name   string
	Values []float64
}

// A Chart has one value of each series for each label. Only HTML draws charts, so a table must give their figures too.
type Chart struct {
	Title, XTitle, YTitle string
	Labels                []string
	Series                []Series
	// Reach is a value that the axis must reach, so that charts can share a scale.
	Reach float64
	// Stacked draws stacked bars in place of lines.
	Stacked bool
}

// Intervals is a chart of differences with their intervals around zero.
type Intervals struct {
	Title, XTitle string
	Rows          []Interval
}

// An Interval is an effect with its bounds. Text states them, and Note what they mean.
type Interval struct {
	Label, Text, Note string
	Effect, Low, High float64
	Tone              Tone
}

func (Paragraph) kind() string { return "paragraph" }
func (List) kind() string      { return "list" }
func (Command) kind() string   { return "command" }
func (Table) kind() string     { return "table" }
func (Cards) kind() string     { return "cards" }
func (Chart) kind() string     { return "chart" }
func (Intervals) kind() string { return "intervals" }
