package ledger

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/internal/count"
)

// A Mean is an average over the turns that report the figure for all their calls.
type Mean struct {
	sum float64
	n   int64
}

func (m *Mean) add(value float64, known bool) {
	if known {
		m.sum, m.n = m.sum+value, m.n+1
	}
}

// Known reports whether any turn gave the figure.
func (m Mean) Known() bool { return m.n > 0 }

// Value returns the mean, or 0 if it is unknown.
func (m Mean) Value() float64 { return m.sum / float64(max(m.n, 1)) }

// MarshalJSON writes the mean, or null.
func (m Mean) MarshalJSON() ([]byte, error) { return m.dollars().MarshalJSON() }

func (m Mean) dollars() totals.USD {
	if !m.Known() {
		return totals.USD{}
	}
	return totals.Dollars(m.Value())
}

func (m Mean) tokens() report.Cell {
	if !m.Known() {
		return report.Unknown
	}
	return report.Int(int64(math.Round(m.Value())))
}

// Means describes the average of some turns.
type Means struct {
	Turns      int64 `json:"turns"`
	Calls      Mean  `json:"llm_calls"`
	Input      Mean  `json:"input_tokens"`
	NewInput   Mean  `json:"new_input_tokens"`
	CacheRead  Mean  `json:"cache_read_tokens"`
	CacheWrite Mean  `json:"cache_write_tokens"`
	Output     Mean  `json:"output_tokens"`
	Seconds    Mean  `json:"duration_seconds"`
	Cost       Mean  `json:"cost_usd"`
}

func (m *Means) add(turn *Turn) {
	tokens := func(mean *Mean, n count.Count) { mean.add(float64(n.Value()), n.Known() && turn.Uncounted == 0) }
	m.Turns++
	m.Calls.add(float64(turn.Calls), true)
	tokens(&m.Input, turn.Input)
	tokens(&m.NewInput, turn.NewInput)
	tokens(&m.CacheRead, turn.CacheRead)
	tokens(&m.CacheWrite, turn.CacheWrite)
	tokens(&m.Output, turn.Output)
	m.Seconds.add(turn.Seconds, true)
	m.Cost.add(turn.Cost.Value(), turn.Cost.Known() && turn.Unpriced == 0)
}

// A TurnMean is the average turn with one number, over the conversations that reached it.
type TurnMean struct {
	Number int `json:"turn"`
	Means
	CumulativeInput Mean `json:"cumulative_input_tokens"`
	CumulativeCost  Mean `json:"cumulative_cost_usd"`

	// read and write count a turn that reports no cache use as 0, as NewInput does, so that the three stack up to Input.
	read, write Mean
}

// Growth is cost and cache use by turn number.
type Growth struct {
	Sampled bool        `json:"sampled"`
	Turns   []*TurnMean `json:"turns"`
}

// A GrowthMeter builds a Growth from conversations. It does none of the ledger's other work.
type GrowthMeter struct {
	prices  *price.Table
	turns   map[int]*TurnMean
	sampled bool
}

// NewGrowthMeter returns an empty GrowthMeter.
func NewGrowthMeter(prices *price.Table) *GrowthMeter {
	return &GrowthMeter{prices: prices, turns: map[int]*TurnMean{}}
}

// Add adds a conversation.
func (g *GrowthMeter) Add(c *tables.Conversation) {
	steps := make([]step, len(c.Calls))
	for i := range steps {
		steps[i].Call, steps[i].cost = &c.Calls[i], g.prices.Cost(&c.Calls[i])
	}
	g.addTurns(c, turnsOf(c, steps))
}

func (g *GrowthMeter) addTurns(c *tables.Conversation, turns []*Turn) {
	g.sampled = g.sampled || totals.Sampled(c)
	for _, turn := range turns {
		mean := g.turns[turn.Number]
		if mean == nil {
			mean = &TurnMean{Number: turn.Number}
			g.turns[turn.Number] = mean
		}
		mean.add(turn)
		counted, running := turn.Input.Known() && turn.Uncounted == 0, &turn.running
		mean.read.add(float64(turn.CacheRead.Value()), counted)
		mean.write.add(float64(turn.CacheWrite.Value()), counted)
		mean.CumulativeInput.add(float64(running.Input.Value()), running.Input.Known() && running.Uncounted == 0)
		mean.CumulativeCost.add(running.Cost.Value(), running.Cost.Known() && running.Unpriced == 0)
	}
}

// Growth returns the means so far.
func (g *GrowthMeter) Growth() Growth {
	turns := values(g.turns)
	slices.SortFunc(turns, func(a, b *TurnMean) int { return cmp.Compare(a.Number, b.Number) })
	return Growth{Sampled: g.sampled, Turns: turns}
}

// How many turn numbers the terminal's table and a long report's show.
const (
	briefTurns = 6
	longTurns  = 60
)

// Section is the long reports' view: charts of token accumulation and cache use, and their table.
func (g Growth) Section() report.Section {
	section := g.section(longTurns)
	section.Long = true
	return section
}

// section shows at most the given number of turns, spread from the first to the last.
func (g Growth) section(rows int) report.Section {
	section := report.Section{Title: totals.Label("Cost and cache per turn: mean of the conversations that reach it", g.Sampled)}
	known := g.counted()
	if len(known) == 0 {
		section.Blocks = []report.Block{report.Paragraph{Text: "No turn reports its tokens.", Tone: report.Quiet}}
		return section
	}
	table := report.Table{Columns: report.Columns(
		">Turn", ">Reached", ">New input", ">Cache read", ">Cache write", ">Output", ">Cost", ">Input so far")}
	shown, most := spread(known, rows), 1.0
	for _, t := range shown {
		most = max(most, t.CumulativeInput.Value())
	}
	for _, t := range shown {
		soFar := t.CumulativeInput.tokens()
		soFar.Bar = t.CumulativeInput.Value() / most
		table.Rows = append(table.Rows, []report.Cell{
			report.Int(t.Number), report.Int(t.Turns), t.NewInput.tokens(), ifReported(t.CacheRead, t.read), ifReported(t.CacheWrite, t.write),
			t.Output.tokens(), t.Cost.dollars().Cell(), soFar,
		})
	}
	section.Blocks = append(charts(spread(known, longTurns)), table)
	var turns, counted, priced int64
	for _, t := range g.Turns {
		turns, counted, priced = turns+t.Turns, counted+t.Input.n, priced+t.Cost.n
	}
	if counted < turns || 0 < priced && priced < turns {
		section.Blocks = append(section.Blocks, quiet(fmt.Sprintf("Of %s, tokens cover the %s that report them and dollars the %s that are priced.",
			report.Plural(turns, "turn"), number(counted), number(priced))))
	}
	return section
}

// counted returns the turns whose tokens are known.
func (g Growth) counted() []*TurnMean {
	return slices.DeleteFunc(slices.Clone(g.Turns), func(t *TurnMean) bool { return !t.Input.Known() })
}

func ifReported(own, stacked Mean) report.Cell {
	if !own.Known() {
		return report.Unknown
	}
	return stacked.tokens()
}

func charts(turns []*TurnMean) []report.Block {
	chart := func(title string, turns []*TurnMean) report.Chart {
		c := report.Chart{Title: title, XTitle: "Turn", YTitle: "Tokens"}
		for _, t := range turns {
			c.Labels = append(c.Labels, strconv.Itoa(t.Number))
		}
		return c
	}
	series := func(name string, turns []*TurnMean, pick func(*TurnMean) Mean) report.Series {
		s := report.Series{Name: name}
		for _, t := range turns {
			s.Values = append(s.Values, math.Round(pick(t).Value()))
		}
		return s
	}
	use := chart("Input of each turn", turns)
	if slices.ContainsFunc(turns, func(t *TurnMean) bool { return t.CacheRead.Known() }) {
		use.Series = append(use.Series, series("Cache read", turns, func(t *TurnMean) Mean { return t.read }))
	}
	if slices.ContainsFunc(turns, func(t *TurnMean) bool { return t.CacheWrite.Known() }) {
		use.Series = append(use.Series, series("Cache write", turns, func(t *TurnMean) Mean { return t.write }))
	}
	use.Series = append(use.Series, series("New input", turns, func(t *TurnMean) Mean { return t.NewInput }))
	whole := slices.DeleteFunc(slices.Clone(turns), func(t *TurnMean) bool { return !t.CumulativeInput.Known() })
	if len(whole) == 0 {
		return []report.Block{report.Stacks(use)}
	}
	sum := chart("Input tokens accumulated", whole)
	sum.Series = []report.Series{series("Input so far", whole, func(t *TurnMean) Mean { return t.CumulativeInput })}
	return []report.Block{report.Lines(sum), report.Stacks(use)}
}

// spread picks at most n items, the first and the last among them, closer together at the start, where most conversations are.
func spread(items []*TurnMean, n int) []*TurnMean {
	if len(items) <= n {
		return items
	}
	picked, at := make([]*TurnMean, n), -1
	for i := range picked {
		at = max(at+1, int(math.Round(math.Pow(float64(len(items)), float64(i)/float64(n-1))))-1)
		picked[i] = items[at]
	}
	return picked
}
