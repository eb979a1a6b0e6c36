package report

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// This file bounds the terminal, Markdown and HTML, and says there what was left out. CSV and JSON have no limits.
const (
	// limitRows is the most rows of a table, items of a list, and labels or rows of a chart.
	limitRows = 200
	// limitSeries is the most series of a chart.
	limitSeries = 8
	// limitRepeats is the most conversations that get sections of their own.
	limitRepeats = 10
	// These are the most characters of a cell or a title, of an id, and of a paragraph or a list's item.
	limitCellCharacters  = 600
	limitIDCharacters    = 1_000
	limitProseCharacters = 4_000
)

// limited returns the document within the limits. It is given no empty section or block.
func limited(doc Document) Document {
	short := Document{Title: cut(doc.Title, limitCellCharacters), Subject: Shorten(doc.Subject)}
	repeats, noted := 0, false
	for _, section := range doc.Sections {
		repeats = max(repeats, section.Repeat)
	}
	for _, section := range doc.Sections {
		if section.Repeat > limitRepeats {
			if !noted {
				short.Sections = append(short.Sections, NewSection("", omission(limitRepeats, repeats, "conversations", "", "csv or json")))
			}
			noted = true
			continue
		}
		var blocks []Block
		for _, block := range section.Blocks {
			blocks = append(blocks, limitedBlock(block)...)
		}
		section.Title, section.Blocks = cut(section.Title, limitCellCharacters), blocks
		short.Sections = append(short.Sections, section)
	}
	return short
}

// limitedBlock returns what is shown of a block, and a note if that is not all.
func limitedBlock(block Block) []Block {
	switch block := block.(type) {
	case Paragraph:
		block.Text = Shorten(block.Text)
		return []Block{block}
	case List:
		var shown List
		for _, item := range first(block, limitRows) {
			shown = append(shown, Shorten(item))
		}
		if len(shown) < len(block) {
			return []Block{shown, omission(len(shown), len(block), "items", "", "json")}
		}
		return []Block{shown}
	case Table:
		all := len(block.Rows) + block.omitted
		if block.Rows = block.highestRanked(); len(block.Rows) < all {
			return []Block{block, omission(len(block.Rows), all, "rows", block.Kept, "csv or json")}
		}
	case Chart:
		return []Block{block.thinned()}
	case Intervals:
		if all := len(block.Rows); all > limitRows {
			block.Rows, block.Title = block.Rows[:limitRows], block.Title+" "+omission(limitRows, all, "rows", "", "json").Text
		}
		return []Block{block}
	}
	return []Block{block}
}

func omission(shown, all int, things, kept, formats string) Paragraph {
	if kept != "" {
		kept = ", " + kept
	}
	return Note(fmt.Sprintf("Shown: %s of %s %s%s. --format %s has all.", Number(shown), Number(all), things, kept, formats))
}

func first[S ~[]E, E any](items S, n int) S { return items[:min(len(items), n)] }

// highestRanked returns as many rows as may be shown, in their own order. Of rows that rank the same, the earlier stay.
func (t Table) highestRanked() [][]Cell {
	if len(t.Rows) <= limitRows {
		return t.Rows
	}
	order, ranks := make([]int, len(t.Rows)), make([]Rank, len(t.Rows))
	copy(ranks, t.Ranks)
	for row := range order {
		order[row] = row
	}
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(ranks[b], ranks[a]) })
	var rows [][]Cell
	for _, row := range slices.Sorted(slices.Values(order[:limitRows])) {
		rows = append(rows, t.Rows[row])
	}
	return rows
}

// thinned keeps the first series, and labels at even steps from the first to the last. The title says so, since only HTML shows a chart.
func (c Chart) thinned() Chart {
	thin := c
	thin.Title, thin.Series = cut(c.Title, limitCellCharacters), nil
	if len(c.Series) > limitSeries {
		thin.Title += " " + omission(limitSeries, len(c.Series), "series", "", "json").Text
	}
	if len(c.Labels) > limitRows {
		thin.Title += " " + omission(limitRows, len(c.Labels), "points", "evenly spaced", "json").Text
	}
	thin.Labels = evenlySpaced(c.Labels, len(c.Labels))
	for _, series := range first(c.Series, limitSeries) {
		thin.Series = append(thin.Series, Series{cut(series.Name, limitCellCharacters), evenlySpaced(series.Values, len(c.Labels))})
	}
	return thin
}

// evenlySpaced picks at most limitRows of so many places, and returns the items that are in them.
func evenlySpaced[T any](items []T, places int) (picked []T) {
	if places <= limitRows {
		return items
	}
	for i := range limitRows {
		if at := i * (places - 1) / (limitRows - 1); at < len(items) {
			picked = append(picked, items[at])
		}
	}
	return picked
}

// Shorten cuts a paragraph or a warning that quotes too much of a trace.
func Shorten(text string) string { return cut(text, limitProseCharacters) }

func cut(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s…", limit, text)
}

// shown returns the cell's text cut and escaped.
func (c Cell) shown() string {
	if c.ID {
		return Safe(cut(c.Text, limitIDCharacters))
	}
	return Safe(cut(c.Text, limitCellCharacters))
}

// AtAnEnd is a figure for a Rank: 1 for the first and the last few rows of a sequence, and else 0.
func AtAnEnd(row, rows int) float64 {
	const few = 10
	if row < few || row >= rows-few {
		return 1
	}
	return 0
}
