package ledger

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

// How many turn numbers the terminal's table and a long report's show.
const (
	briefTurns = 6
	longTurns  = 30
)

// Curves sets several Growths side by side.
type Curves []Curve

// A Curve is a Growth with its name, which is empty if it stands alone.
type Curve struct {
	Name string
	Growth
}

// Section is the long reports' view: charts of token accumulation and cache use, and their table.
func (g Growth) Section() report.Section { return Curves{{Growth: g}}.Section() }

// Section is like Growth's, with every curve's figure in each cell.
func (curves Curves) Section() report.Section {
	section := curves.section(longTurns)
	section.Long = true
	return section
}

// section shows at most the given number of turns, spread from the first to the last.
func (curves Curves) section(rows int) report.Section {
	section := report.Section{Title: totals.Label("Cost and cache per turn", slices.ContainsFunc(curves, func(c Curve) bool { return c.Sampled }))}
	numbers := curves.numbers()
	if len(numbers) == 0 {
		section.Blocks = []report.Block{quiet("No turn reports its tokens.")}
		return section
	}
	columns := report.Columns(">Turn", ">Reached", ">New input", ">Cache read", ">Cache write", ">Output", ">Cost", ">Input so far")
	table := report.Excerpt(numbers, spread(numbers, rows), columns, curves.row)
	section.Blocks = append(curves.charts(), table, quiet(curves.note()))
	return section
}

// numbers returns, in order, the turns whose tokens any curve knows.
func (curves Curves) numbers() (numbers []int) {
	for _, curve := range curves {
		for _, t := range curve.Turns {
			if t.Input.Known() {
				numbers = append(numbers, t.Number)
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// at returns a turn. One that no conversation reached has only the input so far.
func (g Growth) at(number int) *TurnMean {
	switch i := sort.Search(len(g.Turns), func(i int) bool { return g.Turns[i].Number > number }) - 1; {
	case i < 0:
		return &TurnMean{}
	case g.Turns[i].Number < number:
		return &TurnMean{CumulativeInput: g.Turns[i].CumulativeInput}
	default:
		return g.Turns[i]
	}
}

func (curves Curves) row(number int) []report.Cell {
	row := curves[0].cells(number)
	for _, curve := range curves[1:] {
		for i, cell := range curve.cells(number) {
			if cell != report.Unknown || row[i] != report.Unknown {
				row[i] = report.Text(row[i].Text + " → " + cell.Text)
			}
		}
	}
	return append([]report.Cell{report.Int(number)}, row...)
}

func (g Growth) cells(number int) []report.Cell {
	t := g.at(number)
	soFar := t.CumulativeInput.tokens()
	soFar.Bar = t.CumulativeInput.Value() / max(g.at(math.MaxInt).CumulativeInput.Value(), 1)
	return []report.Cell{
		report.Int(t.Turns), t.NewInput.tokens(), ifReported(t.CacheRead, t.read), ifReported(t.CacheWrite, t.write), t.Output.tokens(), t.Cost.dollars().Cell(), soFar,
	}
}

func ifReported(own, stacked Mean) report.Cell {
	if !own.Known() {
		return report.Unknown
	}
	return stacked.tokens()
}

func (curves Curves) note() string {
	var names []string
	var turns, counted, priced int64
	for _, curve := range curves {
		names = append(names, curve.Name)
		for _, t := range curve.Turns {
			turns, counted, priced = turns+t.Turns, counted+t.Input.n, priced+t.Cost.n
		}
	}
	note := "Means of the conversations that reach the turn; input so far also counts those that have ended."
	if len(curves) > 1 {
		note = strings.Join(names, " → ") + ". " + note
	}
	if counted < turns || 0 < priced && priced < turns {
		note += fmt.Sprintf(" Of %s, tokens cover the %s that report them and dollars the %s that are priced.", report.Plural(turns, "turn"), number(counted), number(priced))
	}
	return note
}

func (curves Curves) charts() []report.Block {
	numbers := spread(curves.numbers(), longTurns)
	blank := report.Chart{XTitle: "Turn", YTitle: "Tokens"}
	for _, number := range numbers {
		blank.Labels = append(blank.Labels, strconv.Itoa(number))
	}
	soFar := blank
	soFar.Title = "Input tokens so far, per conversation"
	for _, curve := range curves {
		if curve.at(math.MaxInt).CumulativeInput.Known() {
			soFar.Series = append(soFar.Series, curve.series(cmp.Or(curve.Name, "Input so far"), numbers, func(t *TurnMean) Mean { return t.CumulativeInput }))
		}
		for _, number := range numbers {
			blank.Reach = max(blank.Reach, curve.at(number).Input.Value())
		}
	}
	blocks := []report.Block{report.Lines(soFar)}
	for _, curve := range curves {
		blocks = append(blocks, curve.stacks(blank, numbers))
	}
	return blocks
}

// stacks fills a blank chart with the parts of each turn's input. It stays blank if no turn's is known.
func (c Curve) stacks(chart report.Chart, numbers []int) report.Stacks {
	if chart.Title = "Input of each turn"; c.Name != "" {
		chart.Title = c.Name + ": input of each turn"
	}
	for _, part := range []struct {
		name              string
		reported, stacked func(*TurnMean) Mean
	}{
		{"Cache read", func(t *TurnMean) Mean { return t.CacheRead }, func(t *TurnMean) Mean { return t.read }},
		{"Cache write", func(t *TurnMean) Mean { return t.CacheWrite }, func(t *TurnMean) Mean { return t.write }},
		{"New input", func(t *TurnMean) Mean { return t.Input }, func(t *TurnMean) Mean { return t.NewInput }},
	} {
		if slices.ContainsFunc(c.Turns, func(t *TurnMean) bool { return part.reported(t).Known() }) {
			chart.Series = append(chart.Series, c.series(part.name, numbers, part.stacked))
		}
	}
	if len(chart.Series) == 1 {
		chart.Series[0].Name = "Input (cache not reported)"
	}
	return report.Stacks(chart)
}

func (g Growth) series(name string, numbers []int, pick func(*TurnMean) Mean) report.Series {
	series := report.Series{Name: name}
	for _, number := range numbers {
		series.Values = append(series.Values, math.Round(pick(g.at(number)).Value()))
	}
	return series
}

// spread picks at most n items, the first and the last among them, closer together at the start, where most conversations are.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	picked, at := make([]T, n), -1
	for i := range picked {
		at = max(at+1, int(math.Round(math.Pow(float64(len(items)), float64(i)/float64(n-1))))-1)
		picked[i] = items[at]
	}
	return picked
}
