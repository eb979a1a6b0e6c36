package totals

import (
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
)

// A Sum is the tokens and dollars of some calls. The zero Sum is that of none.
// Each figure covers the calls that report it, and is unknown if none does.
type Sum struct {
	Calls int64 `json:"llm_calls"`
	// Aggregates counts agent spans whose usage no call accounts for. Their tokens and dollars are in the sums.
	Aggregates int64 `json:"aggregates,omitempty"`
	// Input is the whole prompt, and NewInput the part that was not reported as read from the cache or written to it.
	Input      count.Count `json:"input_tokens"`
	NewInput   count.Count `json:"new_input_tokens"`
	CacheRead  count.Count `json:"cache_read_tokens"`
	CacheWrite count.Count `json:"cache_write_tokens"`
	Output     count.Count `json:"output_tokens"`
	Reasoning  count.Count `json:"reasoning_tokens"`
	Cost       usd.Amount  `json:"cost_usd"`
	// Unpriced counts the calls and aggregates that Cost leaves out, apart from failures that reported no usage.
	Unpriced int64 `json:"unpriced_calls"`
	// Uncounted counts those whose input or output is not known, apart from the same failures.
	Uncounted int64 `json:"calls_without_usage"`

	// hitRead and hitInput are summed over the calls that report both.
	hitRead, hitInput int64
}

// Add adds a call or an aggregate.
func (s *Sum) Add(call *tables.Call) {
	u, cost := &call.Usage, &call.Cost
	s.Calls += one(!call.Aggregate)
	s.Aggregates += one(call.Aggregate)
	s.Input = s.Input.Plus(u.Input)
	s.CacheRead = s.CacheRead.Plus(u.CacheRead)
	s.CacheWrite = s.CacheWrite.Plus(u.CacheWrite)
	s.Output = s.Output.Plus(u.Output)
	s.Reasoning = s.Reasoning.Plus(u.Reasoning)
	if u.Input.Known() {
		s.NewInput = s.NewInput.Plus(count.Of(u.Input.Value() - u.CacheRead.Value() - u.CacheWrite.Value()))
		if u.CacheRead.Known() && u.CacheRead.Value() <= u.Input.Value() {
			s.hitRead += u.CacheRead.Value()
			s.hitInput += u.Input.Value()
		}
	}
	s.Cost = s.Cost.Plus(cost.USD)
	if cost.Unpriced != tables.Unbilled {
		s.Unpriced += one(!cost.Priced())
		s.Uncounted += one(!u.Input.Known() || !u.Output.Known())
	}
}

// Merge adds another Sum.
func (s *Sum) Merge(other *Sum) {
	s.Calls += other.Calls
	s.Aggregates += other.Aggregates
	s.Input = s.Input.Plus(other.Input)
	s.NewInput = s.NewInput.Plus(other.NewInput)
	s.CacheRead = s.CacheRead.Plus(other.CacheRead)
	s.CacheWrite = s.CacheWrite.Plus(other.CacheWrite)
	s.Output = s.Output.Plus(other.Output)
	s.Reasoning = s.Reasoning.Plus(other.Reasoning)
	s.Cost = s.Cost.Plus(other.Cost)
	s.Unpriced += other.Unpriced
	s.Uncounted += other.Uncounted
	s.hitRead += other.hitRead
	s.hitInput += other.hitInput
}

// HitRate returns cache read over input, both summed over the calls that report both, or nil if none does.
func (s *Sum) HitRate() *float64 {
	if s.hitInput == 0 {
		return nil
	}
	return new(float64(s.hitRead) / float64(s.hitInput))
}

// CostCell shows the dollars, with a "+" if some calls are left out of them.
func (s *Sum) CostCell() report.Cell {
	cell := s.Cost.Cell()
	if s.Cost.Known() && s.Unpriced > 0 {
		cell.Text += "+"
	}
	return cell
}
