package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryBlockIsBoundedAndSaysSo(t *testing.T) {
	const n = 3_000
	table, chart := Table{Columns: Columns("Name"), Kept: "the largest"}, Chart{Title: "Chart", Series: make([]Series, 9)}
	var list List
	var intervals Intervals
	var repeated []Section
	for i := range n {
		name := fmt.Sprintf("row%04d", i)
		table.Add(Rank{AtAnEnd(i, n), float64(i % 20)}, Text(name))
		list, intervals.Rows = append(list, "item"), append(intervals.Rows, Interval{Label: "interval"})
		chart.Labels, chart.Series[0].Values = append(chart.Labels, fmt.Sprint("label", i)), append(chart.Series[0].Values, float64(i))
		repeated = append(repeated, Section{Title: fmt.Sprint("Conversation ", i+1), Repeat: i + 1, Blocks: []Block{Note("text")}})
	}
	long := strings.Repeat("long ", 100_000)
	doc := Document{Title: "Title", Subject: long, Sections: append(repeated,
		NewSection(long, table, list, chart, intervals, Note(long), List{long}, Table{Columns: Columns("a", "b"), Rows: [][]Cell{{ID(long), Text(long)}}}))}

	for _, format := range []Format{Terminal, Markdown, HTML} {
		out := render(t, doc, format)
		require.Less(t, len(out), 250_000, format)
		require.Equal(t, limitRows, strings.Count(out, "row0")+strings.Count(out, "row1")+strings.Count(out, "row2"), format)
		require.Regexp(t, `(?s)row0000.*row0009.*row0019.*row2979.*row2990.*row2999`, out)
		require.NotContains(t, out, "row2989")
		require.NotContains(t, out, "Conversation 11")
		for _, note := range []string{"200 of 3,000 rows, the largest. --format csv or json has all.", "200 of 3,000 items", "10 of 3,000 conversations"} {
			require.Equal(t, 1, strings.Count(out, note), "%s: %s", format, note)
		}
	}
	for _, want := range []string{"8 of 9 series", "200 of 3,000 points", "label2999, : 3k", "200 of 3,000 rows. --format json"} {
		require.Contains(t, render(t, doc, HTML), want)
	}
	doc.Sections[n].Title = "Table"
	csv := render(t, doc, CSV)
	require.Equal(t, n, strings.Count(csv, "row"))
	require.Contains(t, csv, long)
}

func TestAnExcerptSaysWhatItLeavesOut(t *testing.T) {
	for limit, note := range map[int]bool{2: true, 3: false} {
		doc := Document{Sections: []Section{NewSection("", Listed([]string{"a", "b", "c"}, limit, Columns("Name"), func(s string) []Cell { return []Cell{Text(s)} })...)}}
		require.Equal(t, note, strings.Contains(render(t, doc, Terminal), "Shown: 2 of 3 rows."))
	}
}

func TestNoCommandStartsALine(t *testing.T) {
	for _, text := range []string{"::error::x", "  ::error::x", "\u200d::error::x", strings.Repeat("w", 110) + "::error::x", strings.Repeat("::error::x ", 40)} {
		for format := range writers {
			doc := everywhere(text)
			doc.Sections[0].Title = "About " + text // A title and a command start with the program's own words.
			doc.Sections[0].Blocks[3] = Command("spanmend " + text)
			require.NotRegexp(t, `(?m)^[\s\x{200d}]*::`, render(t, doc, format), format)
		}
	}
}
