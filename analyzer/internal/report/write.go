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

// writers, like writeCSV, are given no empty section, list, table or chart.
var writers = map[Format]func(*bytes.Buffer, Document) error{
	Terminal: writeTerminal,
	Markdown: writeMarkdown,
	HTML:     writeHTML,
}

// Write writes the whole document to w, or nothing if it cannot be rendered.
func Write(w io.Writer, doc Document, format Format) error {
	write, ok := writers[format]
	if !ok && format != CSV {
		return fmt.Errorf("unknown report format %q", format)
	}
	filled := Document{Title: doc.Title, Subject: doc.Subject}
	for _, section := range doc.Sections {
		if section.Blocks = section.filledBlocks(); len(section.Blocks) > 0 {
			filled.Sections = append(filled.Sections, section)
		}
	}
	if format == CSV {
		return writeCSV(w, filled)
	}
	filled = limited(filled)
	for i := range filled.Sections {
		filled.Sections[i].Blocks = withCommands(filled.Sections[i].Blocks, doc.Opener)
	}
	var out bytes.Buffer
	if err := write(&out, filled); err != nil {
		return fmt.Errorf("writing the report as %s: %w", format, err)
	}
	_, err := out.WriteTo(w)
	return err
}
