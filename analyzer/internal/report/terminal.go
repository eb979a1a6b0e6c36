package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/spanmend/spanmend/internal/safetext"
)

// The widths are fixed, so that a report is the same in every terminal and in a CI log.
const (
	proseWidth = 110
	tableWidth = 120
	// sideBySideWidth is that of two transcripts together.
	sideBySideWidth = 159
	// minTextWidth is the width below which a column of text is not squeezed.
	minTextWidth = 24
	columnGap    = "  "
	// These come first on a line that could otherwise be taken for a CI command, a compiler's message or a part of the report's own outline.
	tableGuard = "│ "
	proseGuard = "… "
)

func writeTerminal(out *bytes.Buffer, doc Document) error {
	writeWrapped(out, "", strings.TrimSuffix(doc.Title+": "+doc.Subject, ": "))
	for _, section := range doc.Sections {
		if section.Long {
			continue
		}
		if section.Title != "" {
			fmt.Fprintf(out, "\n== %s ==", Safe(section.Title))
		}
		out.WriteByte('\n')
		if err := writeTerminalBlocks(out, section.Blocks); err != nil {
			return err
		}
	}
	return nil
}

func writeTerminalBlocks(out *bytes.Buffer, blocks []Block) error {
	start := out.Len()
	for i, block := range blocks {
		switch block := block.(type) {
		case Paragraph:
			if block.Tone == Warn && !block.Lead {
				writeWrapped(out, "! ", block.Text)
			} else {
				writeWrapped(out, "", block.Text)
			}
		case List:
			for _, item := range block {
				writeWrapped(out, "- ", item)
			}
		case Command:
			fmt.Fprintf(out, "  %s\n", Safe(string(block)))
		case Transcript:
			fmt.Fprintf(out, "\n%s\n", strings.Join(block.text(), "\n"))
			if i < len(blocks)-1 {
				out.WriteByte('\n')
			}
		case Table:
			if out.Len() > start {
				out.WriteByte('\n')
			}
			if err := writeTerminalTable(out, block); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeWrapped(out *bytes.Buffer, bullet, text string) {
	lines := wrap(Safe(text), proseWidth-len(bullet))
	for i, line := range lines {
		if i > 0 && !safetext.StartsPlainly(line) || i == 0 && bullet == "" && !opensPlainly(line) {
			lines[i] = proseGuard + line
		}
	}
	fmt.Fprintf(out, "%s%s\n", bullet, strings.Join(lines, "\n"+strings.Repeat(" ", len(bullet))))
}

func writeTerminalTable(out *bytes.Buffer, table Table) error {
	columns := terminalColumns(table)
	fit(columns)
	header, alignment := make([]string, len(columns)), make(tw.Alignment, len(columns))
	rows := make([][]string, len(table.Rows))
	for i, column := range columns {
		header[i], alignment[i] = strings.Join(wrap(column.title, column.width), "\n"), column.align
		for row, text := range column.cells {
			if width(text) > column.width {
				text = strings.Join(wrap(text, column.width), "\n")
			}
			rows[row] = append(rows[row], text)
		}
	}

	var drawn strings.Builder
	writer := newTableWriter(&drawn, alignment)
	writer.Header(header)
	if err := writer.Bulk(rows); err != nil {
		return err
	}
	if err := writer.Render(); err != nil {
		return err
	}
	guard := ""
	for line := range strings.Lines(drawn.String()) {
		// The rule under the header and a bar are drawn with characters that mean nothing to any reader of logs.
		if !safetext.StartsPlainly(strings.TrimLeft(line, " ─█▏▎▍▌▋▊▉")) {
			guard = tableGuard
		}
	}
	// The rows' heights are counted from the end, since the header has a rule.
	lines := slices.Collect(strings.Lines(drawn.String()))
	commands, end := make([]string, len(lines)), len(lines)
	for row := len(rows) - 1; row >= 0 && end > 0; row-- {
		commands[end-1] = table.command(row)
		end -= 1 + strings.Count(slices.MaxFunc(rows[row], func(a, b string) int { return strings.Count(a, "\n") - strings.Count(b, "\n") }), "\n")
	}
	for i, line := range lines {
		if fmt.Fprintln(out, strings.TrimRight(guard+line, " \n")); commands[i] != "" {
			fmt.Fprintf(out, "  %s\n", commands[i])
		}
	}
	return nil
}

func newTableWriter(out *strings.Builder, alignment tw.Alignment) *tablewriter.Table {
	return tablewriter.NewTable(out,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Symbols:  tw.NewSymbolCustom("plain").WithRow("─").WithColumn(columnGap).WithCenter(columnGap),
			Settings: tw.Settings{Lines: tw.Lines{ShowHeaderLine: tw.On}},
		})),
		tablewriter.WithEastAsian(tw.Off), // Otherwise the locale would change the bytes.
		tablewriter.WithPadding(tw.PaddingNone),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithAlignment(alignment),
	)
}

// A terminalColumn is a column's safe text, with the width that it gets and the least that it needs.
type terminalColumn struct {
	title           string
	cells           []string
	align           tw.Align
	width, minWidth int
}

// terminalColumns gives each column its natural width. Bars get a column of their own, so that figures still line up.
func terminalColumns(table Table) []*terminalColumn {
	var columns []*terminalColumn
	for i, head := range table.Columns {
		column := &terminalColumn{title: Safe(head.Title), align: tw.AlignLeft, minWidth: 1}
		bars := &terminalColumn{align: tw.AlignLeft, width: barWidth, minWidth: barWidth}
		if head.Numeric {
			column.align = tw.AlignRight
		}
		for word := range strings.FieldsSeq(column.title) {
			column.minWidth = max(column.minWidth, min(width(word), minTextWidth))
		}
		column.width = max(min(width(column.title), tableWidth), 1)
		for row := range table.Rows {
			cell := table.cell(row, i)
			text := cell.shown()
			needed := width(text)
			column.width = max(column.width, needed)
			if !cell.ID && !head.Numeric {
				needed = min(needed, minTextWidth)
			}
			column.minWidth = max(column.minWidth, needed)
			column.cells, bars.cells = append(column.cells, text), append(bars.cells, bar(cell.Bar))
		}
		columns = append(columns, column)
		if table.hasBars(i) {
			columns = append(columns, bars)
		}
	}
	return columns
}

// fit narrows columns until the table fits or none can give more. Titles take a second line before cells wrap.
func fit(columns []*terminalColumn) {
	excess := len(columnGap)*(len(columns)-1) - tableWidth
	for _, column := range columns {
		excess += column.width
	}
	bySlack := func(a, b *terminalColumn) int { return (a.width - a.minWidth) - (b.width - b.minWidth) }
	for _, column := range columns {
		cells := column.minWidth
		for _, text := range column.cells {
			cells = max(cells, width(text))
		}
		for excess > 0 && column.width > cells && len(wrap(column.title, column.width-1)) <= 2 {
			column.width--
			excess--
		}
	}
	for ; excess > 0; excess-- {
		loosest := slices.MaxFunc(columns, bySlack)
		loosest.width = max(loosest.width-1, loosest.minWidth)
	}
}

func width(text string) int { return twwidth.WidthWithOptions(text, twwidth.Options{}) }

// wrap breaks text at spaces into lines of at most the given width. A longer word is broken too.
func wrap(text string, limit int) []string {
	var lines []string
	var line strings.Builder
	used := 0
	endLine := func() {
		lines, used = append(lines, line.String()), 0
		line.Reset()
	}
	for word := range strings.FieldsSeq(text) {
		if used > 0 && used+1+width(word) > limit {
			endLine()
		} else if used > 0 {
			word = " " + word
		}
		if size := width(word); used+size <= limit {
			line.WriteString(word)
			used += size
			continue
		}
		for _, r := range word {
			size := width(string(r))
			if used > 0 && used+size > limit {
				endLine()
			}
			line.WriteRune(r)
			used += size
		}
	}
	return append(lines, line.String())
}
