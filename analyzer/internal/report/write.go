package report

import (
	"bytes"
	"fmt"
	"io"
)

// A Format is a value of --format.
type Format string

// The formats.
const (
	Terminal Format = "table"
	Markdown Format = "markdown"
	CSV      Format = "csv"
	HTML     Format = "html"
)

var writers = map[Format]func(*bytes.Buffer, Document) error{
	Terminal: writeTerminal,
	Markdown: writeMarkdown,
	CSV:      writeCSV,
	HTML:     writeHTML,
}

// Write writes the whole document to w, or nothing if it cannot be rendered.
func Write(w io.Writer, doc Document, format Format) error {
	write, ok := writers[format]
	if !ok {
		return fmt.Errorf("unknown report format %q", format)
	}
	var out bytes.Buffer
	if err := write(&out, doc); err != nil {
		return fmt.Errorf("writing the report as %s: %w", format, err)
	}
	_, err := out.WriteTo(w)
	return err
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
