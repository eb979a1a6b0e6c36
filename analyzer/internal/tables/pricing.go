package tables

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/genai"
)

// UsageIn returns the function that gives a call's token counts.
func UsageIn(b Batch) func(row int) genai.Usage {
	input, atLeast, output, reasoning := InputColumn.In(b), inputAtLeastColumn.In(b), OutputColumn.In(b), ReasoningColumn.In(b)
	read, write, write1h, basis := CacheReadColumn.In(b), CacheWriteColumn.In(b), cacheWrite1hColumn.In(b), basisColumn.In(b)
	return func(row int) genai.Usage {
		return genai.Usage{
			Input: input(row), InputAtLeast: atLeast(row), Output: output(row), Reasoning: reasoning(row),
			CacheRead: read(row), CacheWrite: write(row), CacheWrite1h: write1h(row), Basis: basis(row),
		}
	}
}

// CostIn returns the function that gives a call's cost.
func CostIn(b Batch) func(row int) Cost {
	amount, unpriced, atLeast, write, tariff := CostColumn.In(b), UnpricedColumn.In(b), costAtLeastColumn.In(b), writeCostColumn.In(b), tariffColumn.In(b)
	return func(row int) Cost { return Cost{amount(row), unpriced(row), atLeast(row), write(row), tariff(row)} }
}

// WithCosts returns the Set with new costs for all calls. It calls costs for each batch, and the result of that for each row.
func (s *Set) WithCosts(prices PriceList, costs func(Batch) func(row int) Cost) *Set {
	var of []Cost
	priced := s.with(Calls, func(b Batch) Batch {
		of = slices.Grow(of[:0], len(b.keys))[:len(b.keys)]
		cost := costs(b)
		for row := range b.Rows {
			of[row] = cost(row)
		}
		b = CostColumn.replace(b, func(row int) usd.Amount { return of[row].USD })
		b = UnpricedColumn.replace(b, func(row int) Unpriced { return of[row].Unpriced })
		b = costAtLeastColumn.replace(b, func(row int) float64 { return of[row].AtLeast })
		b = writeCostColumn.replace(b, func(row int) float64 { return of[row].CacheWrite })
		return tariffColumn.replace(b, func(row int) *Tariff { return of[row].Tariff })
	})
	priced.Prices = prices
	return priced
}
