package tables

import (
	"github.com/apache/arrow/go/v17/arrow"
)

// A Weight is how many alike conversations or spans a row stands for, where a database has counted them. It is 0 in
// any other row. Such a row has the sums of their token counts, the mean of their durations, and otherwise is the first of them.
// It is in no order with others, so only sums may read it: no export has it, and no work that follows a conversation.
type Weight int64

// Times is how often the row counts.
func (w Weight) Times() int64 { return max(int64(w), 1) }

// If is Times if yes is true, and otherwise 0.
func (w Weight) If(yes bool) int64 {
	if yes {
		return w.Times()
	}
	return 0
}

// WeightColumn is in every table but the sources.
var WeightColumn = stored(memoryOnly, integer("weight", arrow.PrimitiveTypes.Int64,
	func(w Weight) (int64, bool) { return int64(w), w != 0 }, func(n int64) Weight { return Weight(n) }))

// PriceBreaks has the values at which some price changes, each list in rising order. Calls of one
// route and service tier that lie between the same breaks have the same rates, so their sum can be priced.
type PriceBreaks struct {
	// DatedModels has the models whose prices depend on the time.
	DatedModels []string
	// Dates are in Unix seconds, and TimesOfDay in seconds after 00:00 UTC.
	Dates, TimesOfDay []int64
	// Weekends is true if they have other prices than weekdays.
	Weekends bool
	// Prompts has the least input of each long-context tier.
	Prompts []int64
}

// Weights returns those of the conversations that have one, by their numbers.
func (s *Set) Weights() map[int]Weight {
	weights := map[int]Weight{}
	for b := range s.Batches(Conversations) {
		weight := WeightColumn.In(b)
		for row := range b.Rows {
			if w := weight(row); w != 0 {
				weights[b.Conversation(row)] = w
			}
		}
	}
	return weights
}
