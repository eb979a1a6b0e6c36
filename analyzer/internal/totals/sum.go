package totals

import (
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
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
	// Estimated counts those whose counts are a tracing tool's estimates. Their tokens and dollars are in the sums.
	Estimated int64 `json:"calls_with_estimated_usage,omitempty"`
	// OutputAtLeast counts those whose output, and so whose cost, is in the sums only as a lower bound.
	OutputAtLeast int64 `json:"calls_with_output_at_least,omitempty"`

	// hitRead and hitInput are summed over the calls that report both.
	hitRead, hitInput int64
}

// SumColumns are those that Add reads.
var SumColumns = tables.Selection{tables.Calls: {
	tables.AggregateColumn, tables.InputColumn, tables.CacheReadColumn, tables.CacheWriteColumn,
	tables.OutputColumn, tables.ReasoningColumn, tables.BasisColumn, tables.CostColumn, tables.UnpricedColumn, tables.WeightColumn,
}}

// SumBy adds each row of a batch of calls to the Sum of its group.
func SumBy(calls tables.Batch, group func(row int) *Sum) {
	aggregate, usage, weight := tables.AggregateColumn.In(calls), tables.UsageIn(calls), tables.WeightColumn.In(calls)
	cost, unpriced := tables.CostColumn.In(calls), tables.UnpricedColumn.In(calls)
	for row := range calls.Rows {
		group(row).add(weight(row), aggregate(row), usage(row), cost(row), unpriced(row))
	}
}

// Add adds a call or an aggregate.
func (s *Sum) Add(call *tables.Call) {
	s.add(call.Weight, call.Aggregate, call.Usage, call.Cost.USD, call.Cost.Unpriced)
}

func (s *Sum) add(w tables.Weight, aggregate bool, u genai.Usage, cost usd.Amount, unpriced tables.Unpriced) {
	s.Calls += w.If(!aggregate)
	s.Aggregates += w.If(aggregate)
	s.Estimated += w.If(u.Estimated())
	s.OutputAtLeast += w.If(u.Basis == genai.BasisStreamStart)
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
	s.Cost = s.Cost.Plus(cost)
	if unpriced != tables.Unbilled {
		s.Unpriced += w.If(!cost.Known())
		s.Uncounted += w.If(!u.Input.Known() || !u.Output.Known())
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
	s.Estimated += other.Estimated
	s.OutputAtLeast += other.OutputAtLeast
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

// OutputCell shows the output, with a "+" if it is a lower bound.
func (s *Sum) OutputCell() report.Cell {
	cell := report.Count(s.Output)
	if s.OutputAtLeast > 0 {
		cell.Text += "+"
	}
	return cell
}

// CostCell shows the dollars, with a "+" if some calls or tokens are left out of them.
func (s *Sum) CostCell() report.Cell { return CostCell(s.Cost, s.Unpriced+s.OutputAtLeast) }

// CostCell shows dollars, with a "+" if anything is lacking from them.
func CostCell(cost usd.Amount, lacking int64) report.Cell {
	cell := cost.Cell()
	if cost.Known() && lacking > 0 {
		cell.Text += "+"
	}
	return cell
}
