package ledger

import (
	"math"

	"github.com/spanmend/spanmend/analyzer/internal/report"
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

func (m Mean) seconds() report.Cell {
	if !m.Known() {
		return report.Unknown
	}
	return report.Seconds(new(m.Value()))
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

	// uncached is the input that was not read from the cache.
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
	if turn.Seconds != nil {
		m.Seconds.add(*turn.Seconds, true)
	}
	m.Cost.add(turn.Cost.Value(), turn.Cost.Known() && turn.Unpriced == 0)
}
