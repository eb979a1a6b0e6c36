package ledger

import (
	"cmp"
	"math"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
)

// A Mean is an average over the turns that report the figure for all their calls.
type Mean struct {
	sum, squares float64
	n            int64
}

func (m *Mean) add(value float64, known bool) {
	if known {
		m.sum, m.squares, m.n = m.sum+value, m.squares+value*value, m.n+1
	}
}

// Known reports whether any turn gave the figure.
func (m Mean) Known() bool { return m.n > 0 }

// Value returns the mean, or 0 if it is unknown.
func (m Mean) Value() float64 { return m.sum / float64(max(m.n, 1)) }

// standardError is 0 for a mean of one.
func (m Mean) standardError() float64 {
	return math.Sqrt(max(m.squares-m.sum*m.Value(), 0) / float64(max(m.n*(m.n-1), 1)))
}

// MarshalJSON writes the mean, or null.
func (m Mean) MarshalJSON() ([]byte, error) { return m.dollars().MarshalJSON() }

func (m Mean) dollars() usd.Amount {
	if !m.Known() {
		return usd.Amount{}
	}
	return usd.Of(m.Value())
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

	uncached Mean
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
	tokens(&m.uncached, turn.NewInput.Plus(turn.CacheWrite))
	m.Seconds.add(turn.Seconds, true)
	m.Cost.add(turn.Cost.Value(), turn.Cost.Known() && turn.Unpriced == 0)
}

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

// Growth is cost and cache use by turn number.
type Growth struct {
	Sampled bool        `json:"sampled"`
	Turns   []*TurnMean `json:"turns"`
}

// A growthMeter builds a Growth from conversations.
type growthMeter struct {
	turns   map[int]*TurnMean
	sampled bool
	// counted and priced are the conversations behind the running totals.
	counted, priced int64
}

func newGrowthMeter() *growthMeter { return &growthMeter{turns: map[int]*TurnMean{}} }

// GrowthOf returns the Growth of a set whose calls are priced. It does none of the ledger's other work.
func GrowthOf(set *tables.Set) Growth {
	g := newGrowthMeter()
	for c := range set.Conversations {
		steps := make([]step, len(c.Calls))
		for i := range steps {
			steps[i].Call = &c.Calls[i]
		}
		g.addTurns(c, turnsOf(c, steps))
	}
	return g.growth()
}

func (g *growthMeter) addTurns(c *tables.Conversation, turns []*Turn) {
	g.sampled = g.sampled || totals.Sampled(c)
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
		mean := g.turns[turn.Number]
		if mean == nil {
			mean = &TurnMean{Number: turn.Number}
			g.turns[turn.Number] = mean
		}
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

func (g *growthMeter) growth() Growth {
	turns := values(g.turns)
	slices.SortFunc(turns, func(a, b *TurnMean) int { return cmp.Compare(a.Number, b.Number) })
	var input, cost float64
	for _, turn := range turns {
		input, cost = input+turn.addedInput, cost+turn.addedCost
		turn.CumulativeInput, turn.CumulativeCost = Mean{sum: input, n: g.counted}, Mean{sum: cost, n: g.priced}
	}
	return Growth{Sampled: g.sampled, Turns: turns}
}
