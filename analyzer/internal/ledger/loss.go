package ledger

import (
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
)

// An Example names a span that shows a finding, for the user to open.
type Example struct {
	Conversation string `json:"conversation_id"`
	Turn         int    `json:"turn"`
	TraceID      string `json:"trace_id"`
	SpanID       string `json:"span_id"`
}

// ExampleOf names a row's span.
func ExampleOf(c *tables.Conversation, place *tables.Place) Example {
	return Example{c.ID, place.Turn, place.Trace.String(), place.Span.String()}
}

// Link opens the example.
func (e Example) Link() report.Link { return report.LinkTo("--span", e.SpanID) }

// traceCell shows the example's trace, in a row that opens it.
func (e Example) traceCell() report.Cell { return report.ID(e.TraceID).Linked(e.Link()) }

// A Loss is tokens and dollars that need not have been spent. Unpriced counts the calls that Cost leaves out.
type Loss struct {
	Calls    int64       `json:"calls"`
	Tokens   count.Count `json:"tokens"`
	Cost     usd.Amount  `json:"cost_usd"`
	Unpriced int64       `json:"unpriced_calls"`
}

// LossOf returns the Loss of one call.
func LossOf(tokens count.Count, cost usd.Amount) Loss {
	loss := Loss{Calls: 1, Tokens: tokens, Cost: cost}
	if !cost.Known() {
		loss.Unpriced = 1
	}
	return loss
}

// Add adds another Loss.
func (l *Loss) Add(other Loss) {
	*l = Loss{l.Calls + other.Calls, l.Tokens.Plus(other.Tokens), l.Cost.Plus(other.Cost), l.Unpriced + other.Unpriced}
}

// Order puts the larger loss first. Its last number is free.
func (l Loss) Order() overflow.Order {
	return overflow.Order{-l.Cost.Value(), -float64(l.Tokens.Value()), -float64(l.Calls)}
}

// ByLoss compares losses by their Order.
func ByLoss(a, b Loss) int { return a.Order().Compare(b.Order()) }

// spendOf is all that some calls cost, to be ordered by.
func spendOf(s *totals.Sum) Loss { return Loss{Calls: s.Calls, Tokens: s.Input, Cost: s.Cost} }

// CostCell shows the dollars, with a "+" if some calls are left out of them.
func (l Loss) CostCell() report.Cell {
	return totals.CostCell(l.Cost, l.Unpriced)
}

// sortedValues returns a map's values in order. The slice is never nil, so JSON shows an empty list.
func sortedValues[K comparable, V any](m map[K]V, compare func(a, b V) int) []V {
	values := slices.AppendSeq(make([]V, 0, len(m)), maps.Values(m))
	slices.SortFunc(values, compare)
	return values
}
