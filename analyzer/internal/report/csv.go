package report

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"slices"
	"strconv"
)

// writeCSV writes each table under its own header, and then the warnings as a
// last table. The first field names the section, and every record has the same
// number of fields, so that strict readers take the file and grep picks a table.
func writeCSV(out *bytes.Buffer, doc Document) error {
	var records, warnings [][]string
	for _, section := range doc.Sections {
		for _, block := range section.Blocks {
			switch block := block.(type) {
			case Table:
				records = append(records, csvRecords(csvText(section.Title), block)...)
			case Transcript:
				records = append(records, csvRecords(csvText(section.Title), block.table())...)
			case Paragraph:
				if block.Tone == Warn || block.Tone == Bad {
					warnings = append(warnings, []string{csvText(section.Title), csvText(block.Text)})
				}
			case List:
				for _, item := range block {
					if section.Caveats {
						warnings = append(warnings, []string{csvText(section.Title), csvText(item)})
					}
				}
			}
		}
	}
	if len(warnings) > 0 {
		records = append(append(records, []string{"section", "warning"}), warnings...)
	}
	fields := 0
	for _, record := range records {
		fields = max(fields, len(record))
	}
	for i, record := range records {
		records[i] = append(record, make([]string, fields-len(record))...)
	}
	return csv.NewWriter(out).WriteAll(records)
}

func csvRecords(section string, table Table) [][]string {
	if table.Whole != nil {
		table.Rows = slices.Collect(table.Whole)
	}
	header := []string{"section"}
	for _, column := range table.Columns {
		header = append(header, csvText(column.Title))
	}
	records := [][]string{header}
	for row := range table.Rows {
		record := []string{section}
		for i := range table.Columns {
			record = append(record, csvField(table.cell(row, i)))
		}
		records = append(records, record)
	}
	return records
}

func csvField(cell Cell) string {
	if _, err := strconv.ParseFloat(cell.Raw, 64); err == nil {
		return cell.Raw
	}
	return csvText(cell.Text)
}

// A formula can start a field, or follow a semicolon where a spreadsheet splits there.
var csvFormula = regexp.MustCompile(`(^|;)([\pZ"]*[-=+@＝＋－＠])`)

// csvText returns text that a spreadsheet does not evaluate.
func csvText(text string) string { return csvFormula.ReplaceAllString(Safe(text), "${1}'${2}") }
