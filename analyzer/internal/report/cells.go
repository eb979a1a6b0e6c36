package report

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spanmend/spanmend/internal/count"
)

// Unknown is the cell of a figure that nothing reported.
var Unknown = Cell{Text: "n/a", Tone: Quiet}

// Columns makes a header from titles. A title that starts with ">" heads a numeric column.
func Columns(titles ...string) []Column {
	columns := make([]Column, len(titles))
	for i, title := range titles {
		columns[i].Title, columns[i].Numeric = strings.CutPrefix(title, ">")
	}
	return columns
}

// Text returns a cell of text.
func Text(text string) Cell { return Cell{Text: text} }

// ID returns a cell of text that is meant to be copied.
func ID(id string) Cell { return Cell{Text: id, ID: true} }

// Int returns a whole number with commas between the thousands.
func Int[N int | int64](n N) Cell {
	raw := strconv.FormatInt(int64(n), 10)
	return Cell{Text: withCommas(raw), Raw: raw}
}

// Number is the text of Int, for use in a sentence.
func Number[N int | int64](n N) string { return Int(n).Text }

// Note returns a paragraph of small print.
func Note(text string) Paragraph { return Paragraph{Text: text, Tone: Quiet} }

// Count returns a count that may be unknown.
func Count(c count.Count) Cell {
	if !c.Known() {
		return Unknown
	}
	return Int(c.Value())
}

// Percent returns a share that may be unknown. It shows 0% and 100% only when they are exact.
func Percent(share *float64) Cell {
	if share == nil {
		return Unknown
	}
	text := fmt.Sprintf("%.1f%%", *share*100)
	switch {
	case text == "100.0%" && *share < 1:
		text = ">99.9%"
	case text == "0.0%" && *share > 0:
		text = "<0.1%"
	}
	return Cell{Text: text, Raw: strconv.FormatFloat(*share, 'f', 6, 64)}
}

// Dollars returns an amount that may be unknown. An amount under a dollar keeps four decimals.
func Dollars(usd *float64) Cell {
	if usd == nil {
		return Unknown
	}
	size, decimals := math.Abs(*usd), 2
	if size < 1 && size > 0 {
		decimals = 4
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(size, 'f', decimals, 64), ".")
	text := "$" + withCommas(whole) + "." + fraction
	switch {
	case text == "$0.0000":
		text = "<$0.0001"
	case *usd < 0:
		text = "-" + text
	}
	return Cell{Text: text, Raw: strconv.FormatFloat(*usd, 'f', 8, 64)}
}

// Plural returns "1 call" or "1,200 calls".
func Plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Int(n).Text + " " + noun + "s"
}

func withCommas(digits string) string {
	first := strings.IndexFunc(digits, func(r rune) bool { return r != '-' })
	for at := len(digits) - 3; at > first; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Capital returns a title of the program's own, which must not be empty, with a capital first letter.
func Capital(title string) string { return strings.ToUpper(title[:1]) + title[1:] }

// Join lists items as prose does: "a", "a and b", "a, b and c".
func Join(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// JoinFirst is Join for the texts of the first items. If there are others, it ends in "and 3 more".
func JoinFirst[T any](items []T, limit int, text func(T) string) string {
	var texts []string
	for _, item := range items[:min(len(items), limit)] {
		texts = append(texts, text(item))
	}
	return JoinSome(texts, len(items))
}

// JoinSome is JoinFirst for the texts of the first among so many items.
func JoinSome(texts []string, items int) string {
	if items > len(texts) {
		texts = append(slices.Clip(texts), Number(items-len(texts))+" more")
	}
	return Join(texts)
}

// AddIfAny adds a sentence about n things, unless n is 0. The format's %s stands for their Plural.
func (l *List) AddIfAny(n int64, noun, format string) {
	if n > 0 {
		*l = append(*l, fmt.Sprintf(format, Plural(n, noun)))
	}
}

// Excerpt makes a table that has only the shown items, except in CSV, which has all. Write adds a note if there are more.
func Excerpt[T any](all, shown []T, columns []Column, row func(T) []Cell) Table {
	return excerpt(slices.Values(all), len(all), shown, columns, row)
}

func excerpt[T any](all iter.Seq[T], size int, shown []T, columns []Column, row func(T) []Cell) Table {
	table := Table{Columns: columns, omitted: size - len(shown), Whole: func(yield func([]Cell) bool) {
		for item := range all {
			if !yield(row(item)) {
				return
			}
		}
	}}
	for _, item := range shown {
		table.Rows = append(table.Rows, row(item))
	}
	return table
}

// Listed is an Excerpt of the first items.
func Listed[T any](items []T, limit int, columns []Column, row func(T) []Cell) []Block {
	return []Block{Excerpt(items, first(items, limit), columns, row)}
}

// A Stream is a list that need not fit in memory.
type Stream[T any] interface {
	Len() int
	All(yield func(T) bool)
}

// Streamed is Listed for a Stream. The limit must be 1 or more.
func Streamed[T any](items Stream[T], limit int, columns []Column, row func(T) []Cell) []Block {
	var shown []T
	for item := range items.All {
		if shown = append(shown, item); len(shown) == limit {
			break
		}
	}
	return []Block{excerpt(items.All, items.Len(), shown, columns, row)}
}

// Seconds returns a length of time, which may be unknown.
func Seconds(s *float64) Cell {
	if s == nil {
		return Unknown
	}
	return Cell{Text: Duration(time.Duration(*s * float64(time.Second))), Raw: strconv.FormatFloat(*s, 'f', 3, 64)}
}

// Time returns a moment in a layout. The zero time is unknown.
func Time(at time.Time, layout string) Cell {
	if at.IsZero() {
		return Unknown
	}
	return ID(at.Format(layout))
}

// Duration writes a time in at most two units: 1.5s, 5m, 2h1m.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		d = d.Round(100 * time.Millisecond)
	case d < time.Hour:
		d = d.Round(time.Second)
	default:
		d = d.Round(time.Minute)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
