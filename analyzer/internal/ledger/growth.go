package ledger

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

// A TurnMean is the average turn with one number, over the conversations that reached it.
type TurnMean struct {
	Number int `json:"turn"`
	Means
	// The running totals are means over every conversation whose whole figure is known, those that have ended too, so they never fall.
	CumulativeInput Mean `json:"cumulative_input_tokens"`
	CumulativeCost  Mean `json:"cumulative_cost_usd"`

	// read and write count a turn that reports no cache use as 0, as NewInput does, so that the three stack up to Input.
	read, write Mean
	// addedInput and addedCost are this turn's parts of the running totals' sums.
	addedInput, addedCost float64
}

// Growth is cost and cache use by turn number, in the order of the numbers.
type Growth struct {
	Sampled bool        `json:"sampled"`
	Turns   []*TurnMean `json:"turns"`

	// counted and priced are the conversations behind the running totals.
	counted, priced int64
}

// GrowthOf returns the Growth of a set whose calls are priced. It does none of the ledger's other work.
func GrowthOf(set *tables.Set) Growth {
	g := Growth{Turns: []*TurnMean{}}
	for c := range set.Scan(totals.SumColumns, tables.Selection{
		tables.Conversations: {tables.SampleRateColumn},
		tables.Calls:         {tables.TurnColumn, tables.StartColumn, tables.EndColumn},
		tables.ToolRuns:      {tables.TurnColumn, tables.StartColumn, tables.EndColumn},
	}) {
		steps := make([]step, len(c.Calls))
		for i := range steps {
			steps[i].Call = &c.Calls[i]
		}
		g.add(c, turnsOf(c, steps))
	}
	g.accumulate()
	return g
}

func (g *Growth) add(c *tables.Conversation, turns []*Turn) {
	g.Sampled = g.Sampled || c.Sampled()
	if len(turns) == 0 {
		return
	}
	whole := &turns[len(turns)-1].running
	allCounted, allPriced := whole.Input.Known() && whole.Uncounted == 0, whole.Cost.Known() && whole.Unpriced == 0
	if allCounted {
		g.counted++
	}
	if allPriced {
		g.priced++
	}
	for _, turn := range turns {
		i, found := g.find(turn.Number)
		if !found {
			g.Turns = slices.Insert(g.Turns, i, &TurnMean{Number: turn.Number})
		}
		mean := g.Turns[i]
		mean.add(turn)
		counted := turn.Input.Known() && turn.Uncounted == 0
		mean.read.add(float64(turn.CacheRead.Value()), counted)
		mean.write.add(float64(turn.CacheWrite.Value()), counted)
		if allCounted {
			mean.addedInput += float64(turn.Input.Value())
		}
		if allPriced {
			mean.addedCost += turn.Cost.Value()
		}
	}
}

func (g *Growth) find(number int) (index int, found bool) {
	return slices.BinarySearchFunc(g.Turns, number, func(t *TurnMean, number int) int { return cmp.Compare(t.Number, number) })
}

// accumulate sets the running totals, once all conversations are added.
func (g *Growth) accumulate() {
	var input, cost float64
	for _, turn := range g.Turns {
		input, cost = input+turn.addedInput, cost+turn.addedCost
		turn.CumulativeInput, turn.CumulativeCost = Mean{sum: input, n: g.counted}, Mean{sum: cost, n: g.priced}
	}
}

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
func (g *Growth) Section() report.Section { return Curves{{Growth: *g}}.Section() }

// Section is like Growth's, with every curve's figure in each cell.
func (curves Curves) Section() report.Section {
	section := curves.section(longTurns)
	section.Long = true
	return section
}

// section shows at most the given number of turns, picked from the first to the last.
func (curves Curves) section(rows int) report.Section {
	section := report.Section{Title: totals.Label("Cost and cache per turn", slices.ContainsFunc(curves, func(c Curve) bool { return c.Sampled }))}
	numbers := curves.numbers()
	if len(numbers) == 0 {
		section.Blocks = []report.Block{report.Note("No turn reports its tokens.")}
		return section
	}
	columns := report.Columns(">Turn", ">Reached", ">New input", ">Cache read", ">Cache write", ">Output", ">Cost", ">Input so far")
	table := report.Excerpt(numbers, SampleTurns(numbers, rows), columns, curves.row)
	table.Kept = "from the first turn to the last"
	section.Blocks = append(curves.charts(), table, report.Note(curves.note()))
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

// turn returns a turn. One that no conversation reached has only the input so far.
func (g *Growth) turn(number int) *TurnMean {
	switch i, found := g.find(number); {
	case found:
		return g.Turns[i]
	case i > 0:
		return &TurnMean{CumulativeInput: g.Turns[i-1].CumulativeInput}
	}
	return &TurnMean{}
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

func (g *Growth) cells(number int) []report.Cell {
	t := g.turn(number)
	soFar := t.CumulativeInput.tokens()
	soFar.Bar = t.CumulativeInput.Value() / max(g.turn(math.MaxInt).CumulativeInput.Value(), 1)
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
		note += fmt.Sprintf(" Of %s, tokens cover the %s that report them and dollars the %s that are priced.", report.Plural(turns, "turn"), report.Number(counted), report.Number(priced))
	}
	return note
}

func (curves Curves) charts() []report.Block {
	numbers := SampleTurns(curves.numbers(), longTurns)
	template := report.Chart{XTitle: "Turn", YTitle: "Tokens"}
	for _, number := range numbers {
		template.Labels = append(template.Labels, strconv.Itoa(number))
	}
	soFar := template
	soFar.Title, template.Stacked = "Input tokens so far, per conversation", true
	for _, curve := range curves {
		if curve.turn(math.MaxInt).CumulativeInput.Known() {
			soFar.Series = append(soFar.Series, curve.series(cmp.Or(curve.Name, "Input so far"), numbers, func(t *TurnMean) Mean { return t.CumulativeInput }))
		}
		for _, number := range numbers {
			template.Reach = max(template.Reach, curve.turn(number).Input.Value())
		}
	}
	blocks := []report.Block{soFar}
	for _, curve := range curves {
		blocks = append(blocks, curve.stacks(template, numbers))
	}
	return blocks
}

// stacks fills an empty chart with the parts of each turn's input. It stays empty if no turn's is known.
func (c Curve) stacks(chart report.Chart, numbers []int) report.Chart {
	if chart.Title = "Input of each turn"; c.Name != "" {
		chart.Title = c.Name + ": input of each turn"
	}
	add := func(name string, reported, stacked func(*TurnMean) Mean) {
		if slices.ContainsFunc(c.Turns, func(t *TurnMean) bool { return reported(t).Known() }) {
			chart.Series = append(chart.Series, c.series(name, numbers, stacked))
		}
	}
	add("Cache read", func(t *TurnMean) Mean { return t.CacheRead }, func(t *TurnMean) Mean { return t.read })
	add("Cache write", func(t *TurnMean) Mean { return t.CacheWrite }, func(t *TurnMean) Mean { return t.write })
	add("New input", func(t *TurnMean) Mean { return t.Input }, func(t *TurnMean) Mean { return t.NewInput })
	if len(chart.Series) == 1 {
		chart.Series[0].Name = "Input (cache not reported)"
	}
	return chart
}

func (g *Growth) series(name string, numbers []int, pick func(*TurnMean) Mean) report.Series {
	series := report.Series{Name: name}
	for _, number := range numbers {
		series.Values = append(series.Values, math.Round(pick(g.turn(number)).Value()))
	}
	return series
}

// SampleTurns picks at most n items, the first and the last among them, closer together at the start, where most conversations are.
func SampleTurns[T any](items []T, n int) []T {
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
