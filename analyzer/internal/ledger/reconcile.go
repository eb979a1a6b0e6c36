package ledger

import (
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

func mismatchOf(c *tables.Conversation, row *tables.Mismatch) Mismatch {
	m := Mismatch{Example: ExampleOf(c, &row.Place), Counter: row.Counter, Reported: row.Reported, Actual: row.Actual, Calls: row.Calls}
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
	default:
		m.Cause = reasonUnknown
	}
	return m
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

func impossibleCounts(c *tables.Conversation, call *tables.Call) (found []Impossible) {
	u := &call.Usage
	var maxTokens, noInput count.Count
	if call.MaxTokens.Value() > 0 {
		maxTokens = call.MaxTokens
	}
	if u.Input == count.Of(0) {
		noInput = u.Input
	}
	for _, check := range [...]struct {
		problem      string
		value, bound count.Count
	}{
		{reasonOutputAboveMax, u.Output, maxTokens},
		{reasonCacheAboveInput, u.CacheRead.Plus(u.CacheWrite), u.Input},
		{reasonLongAboveWrite, u.CacheWrite1h, u.CacheWrite},
		{reasonReasoningAbove, u.Reasoning, u.Output},
		{reasonOutputNoInput, u.Output, noInput},
	} {
		if check.bound.Known() && check.value.Value() > check.bound.Value() {
			found = append(found, Impossible{ExampleOf(c, &call.Place), check.problem, check.value.Value(), check.bound.Value()})
		}
	}
	return found
}
