package tables

import (
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/genai"
)

// A Cost is what one call cost. Package price fills it in each time that tables are loaded.
type Cost struct {
	// USD is unknown if the call is unpriced, and Unpriced then says why.
	USD      usd.Amount
	Unpriced Unpriced
	// AtLeast is the dollars for those counts that an unpriced call did report.
	AtLeast float64
	// Input is the part of the dollars that paid for input tokens of every kind, and CacheWrite the part of that which paid for cache writes.
	Input, CacheWrite float64
	// Tariff is nil if no price was looked up or none was found. A priced call has one. Calls may share it.
	Tariff *Tariff
}

// Priced reports whether the whole cost is known.
func (c Cost) Priced() bool { return c.USD.Known() }

// PricedAs names the entry of the price table that applied to the call, or is empty.
func (c Cost) PricedAs() string {
	if c.Tariff == nil {
		return ""
	}
	return c.Tariff.Entry
}

// Unpriced says why a call has no cost.
type Unpriced string

// The reasons for which a call has no cost.
const (
	// UnknownModel: no price is known for its provider and model.
	UnknownModel Unpriced = "unknown-model"
	// UnknownPassModel: no price is known for another model that worked within the call, such as an advisor.
	UnknownPassModel Unpriced = "unknown-model-of-pass"
	// NoUsage: the input or the output was not reported.
	NoUsage Unpriced = "usage-not-reported"
	// PromptUnknown: only a lower bound of the prompt's size was reported.
	PromptUnknown Unpriced = "prompt-size-unknown"
	// FastMode: only the standard price is known, which is a lower bound.
	FastMode Unpriced = "fast-mode"
	// UnknownTier: no price is known for its model at its service tier.
	UnknownTier Unpriced = "unknown-service-tier"
	// NoDate: the price depends on when the call ran, and its times are impossible.
	NoDate Unpriced = "impossible-times"
	// ImpossibleCounts: the cache, audio, image or video counts add up to more than their whole.
	ImpossibleCounts Unpriced = "impossible-counts"
	// Unbilled: the call failed and reported no usage, so it is neither priced nor missing from a total.
	Unbilled Unpriced = "failed-without-usage"
)

// A Tariff is the prices that applied to a call, given its model, its time, its service tier and the size of its prompt.
type Tariff struct {
	// Entry names where they come from: the price table's provider and model, or FromConfig.
	Entry string
	Rates
	// TierUnknown marks base rates for an aggregate, or a sum over passes, that is large enough to hide some in a more expensive tier.
	TierUnknown bool
	// AudioAsText marks a call with audio tokens for which there is no audio price.
	AudioAsText bool
	// ImagesAsText marks a call that may have made images, whose tokens were not counted apart or have no price.
	ImagesAsText bool
	// AnyTier marks a call outside the standard service tier whose prices are from a config entry that names no tier.
	AnyTier bool
	// Fees has what the call paid for each of genai.ServerTools.
	Fees [len(genai.ServerTools)]Fee `json:",omitzero"`
	// Window is the model's context window in tokens, or 0 if it is not known.
	Window int64
}

// A Fee is the dollars for a call's uses of one server tool. They are in its cost if they are Known.
type Fee struct {
	USD   float64
	Known bool
}

// FromConfig is the Entry of the user's own prices.
const FromConfig = "config"

// Rates are the dollars for one token of each kind, and for one request.
type Rates struct {
	Input, CacheRead, CacheWrite, CacheWrite1h, Output, Reasoning, Request float64
}

// A PriceList names the prices that a Set's costs come from.
type PriceList struct {
	Source string `json:"source"`
	// Date is empty for a file that states none.
	Date string `json:"date"`
	// File is nil for the embedded table.
	File *archive.File `json:"file,omitempty"`
	// At is the one time at which all calls were priced. It is absent if each was priced at its own.
	At time.Time `json:"at,omitzero"`
}

// Name is what follows "the prices of": their date, their file, or both.
func (p PriceList) Name() string {
	switch {
	case p.File == nil:
		return p.Date
	case p.Date == "":
		return p.File.Name
	}
	return p.Date + " in " + p.File.Name
}

// CostIn returns the function that gives a call's cost.
func CostIn(b Batch) func(row int) Cost {
	amount, unpriced, atLeast, tariff := CostColumn.In(b), UnpricedColumn.In(b), costAtLeastColumn.In(b), tariffColumn.In(b)
	input, write := inputCostColumn.In(b), writeCostColumn.In(b)
	return func(row int) Cost {
		return Cost{amount(row), unpriced(row), atLeast(row), input(row), write(row), tariff(row)}
	}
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
		b = inputCostColumn.replace(b, func(row int) float64 { return of[row].Input })
		b = writeCostColumn.replace(b, func(row int) float64 { return of[row].CacheWrite })
		return tariffColumn.replace(b, func(row int) *Tariff { return of[row].Tariff })
	})
	priced.Prices = prices
	return priced
}
