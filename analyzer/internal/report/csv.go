package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"github.com/spanmend/spanmend/internal/lazy"
)

// writeCSV writes each table under its own header, and then the warnings as a
// last table. The first field names the section, and every record has the same
// number of fields, so that strict readers take the file and grep picks a table.
// It holds no table's rows in memory.
func writeCSV(w io.Writer, doc Document) error {
	type titled struct {
		section string
		Table
	}
	var tables []titled
	var warnings [][]string
	for _, section := range doc.Sections {
		title := csvText(section.Title)
		for _, block := range section.Blocks {
			switch block := block.(type) {
			case Table:
				tables = append(tables, titled{title, block})
			case Transcript:
				tables = append(tables, titled{title, block.table()})
			case Paragraph:
				if block.Tone == Warn || block.Tone == Bad {
					warnings = append(warnings, []string{title, csvText(block.Text)})
				}
			case List:
				for _, item := range block {
					if section.Caveats {
						warnings = append(warnings, []string{title, csvText(item)})
					}
				}
			}
		}
	}
	fields := 0
	if len(warnings) > 0 {
		warnings, fields = slices.Insert(warnings, 0, []string{"section", "warning"}), 2
	}
	for _, table := range tables {
		fields = max(fields, 1+len(table.Columns))
	}
	out := csv.NewWriter(w)
	// The Writer keeps its first error for Error.
	write := func(record []string) { _ = out.Write(append(record, make([]string, fields-len(record))...)) }
	for _, table := range tables {
		table.csvRecords(table.section, write)
	}
	for _, warning := range warnings {
		write(warning)
	}
	out.Flush()
	return out.Error()
}

func (t Table) csvRecords(section string, write func([]string)) {
	header, rows := []string{"section"}, t.Whole
	for _, column := range t.Columns {
		header = append(header, csvText(column.Title))
	}
	if write(header); rows == nil {
		rows = slices.Values(t.Rows)
	}
	for row := range rows {
		record := []string{section}
		for _, cell := range first(row, len(t.Columns)) {
			record = append(record, csvField(cell))
		}
		write(record)
	}
}

func csvField(cell Cell) string {
	if _, err := strconv.ParseFloat(cell.Raw, 64); err == nil {
		return cell.Raw
	}
	return csvText(cell.Text)
}

// A formula can start a field, or follow a semicolon where a spreadsheet splits there.
var csvFormula = lazy.Regexp(`(^|;)([\pZ"]*[-=+@＝＋－＠])`)

// csvText returns text that a spreadsheet does not evaluate.
func csvText(text string) string { return csvFormula().ReplaceAllString(Safe(text), "${1}'${2}") }
