package ledger

import (
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
)

// The likely causes of a mismatch.
const (
	reasonDoubled         = "doubled"
	reasonLastCallOnly    = "last-call-only"
	reasonChildrenMissing = "children-missing"
	reasonUnknown         = "unknown"
)

// A Mismatch is a parent span whose usage is not the sum of its calls. Totals use the calls.
type Mismatch struct {
	Example
	Counter  string `json:"counter"`
	Reported int64  `json:"reported"`
	Actual   int64  `json:"actual"`
	Calls    int    `json:"calls"`
	// Ratio is Reported over Actual, or nil if Actual is 0.
	Ratio *float64 `json:"ratio"`
	Cause string   `json:"likely_cause"`
}

func mismatchesIn(c *tables.Conversation) (found []Mismatch) {
	for _, row := range c.Mismatches {
		m := Mismatch{Example: ExampleOf(c, &row.Place), Counter: row.Counter, Reported: row.Reported, Actual: row.Actual, Calls: row.Calls, Cause: reasonUnknown}
		if row.Actual > 0 {
			m.Ratio = new(float64(row.Reported) / float64(row.Actual))
		}
		switch {
		case row.Reported == 2*row.Actual:
			m.Cause = reasonDoubled
		case row.Reported == row.Last:
			m.Cause = reasonLastCallOnly
		case row.Reported > row.Actual:
			m.Cause = reasonChildrenMissing
		}
		found = append(found, m)
	}
	return found
}

// The kinds of impossible count.
const (
	reasonOutputAboveMax  = "output-above-max-tokens"
	reasonCacheAboveInput = "cache-above-input"
	reasonLongAboveWrite  = "one-hour-write-above-write"
	reasonReasoningAbove  = "reasoning-above-output"
	reasonOutputNoInput   = "output-without-input"
)

// An Impossible is a count that cannot be right. It stays in the sums as it was reported.
type Impossible struct {
	Example
	Problem string `json:"problem"`
	// Value is above Bound, which should hold it.
	Value int64 `json:"value"`
	Bound int64 `json:"bound"`
}

func impossibleCountsIn(c *conversation) (found []Impossible) {
	for _, s := range c.byTurn {
		check := func(problem string, value, bound count.Count) {
			if bound.Known() && value.Value() > bound.Value() {
				found = append(found, Impossible{ExampleOf(c.Conversation, &s.Place), problem, value.Value(), bound.Value()})
			}
		}
		u := &s.Usage
		if s.MaxTokens.Value() > 0 {
			check(reasonOutputAboveMax, s.Context().Output, s.MaxTokens)
		}
		check(reasonCacheAboveInput, u.CacheRead.Plus(u.CacheWrite), u.Input)
		check(reasonLongAboveWrite, u.CacheWrite1h, u.CacheWrite)
		check(reasonReasoningAbove, u.Reasoning, u.Output)
		if u.Input == count.Of(0) {
			check(reasonOutputNoInput, u.Output, u.Input)
		}
	}
	return found
}

func reconcileBlocks(mismatches *overflow.List[Mismatch], impossible *overflow.List[Impossible], rows int) []report.Block {
	columns := report.Columns("Parent span", "Counter", ">Reported", ">Its calls", ">Ratio", "Likely cause", "Trace")
	blocks := report.Streamed(mismatches, rows, columns, func(m Mismatch) []report.Cell {
		ratio := report.Unknown
		if m.Ratio != nil {
			ratio = report.Text(fmt.Sprintf("%.2f", *m.Ratio))
		}
		return []report.Cell{
			report.ID(m.SpanID), report.Text(m.Counter), report.Int(m.Reported), report.Int(m.Actual), ratio, report.Text(m.Cause), m.traceCell(),
		}
	})
	columns = report.Columns("Span", "Impossible count, left as reported", ">Value", ">Bound", "Trace")
	return append(blocks, report.Streamed(impossible, rows, columns, func(i Impossible) []report.Cell {
		return []report.Cell{report.ID(i.SpanID), report.Text(i.Problem), report.Int(i.Value), report.Int(i.Bound), i.traceCell()}
	})...)
}
