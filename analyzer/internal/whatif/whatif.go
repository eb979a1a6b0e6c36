// Package whatif replays recorded calls under a change, and prices them again.
//
// Parse reads a change (change.go), and Run replays each conversation under it (replay.go). A replay trims segments of
// the prompts, folds long histories (compact.go) and works out each call's use of the cache (cache.go), from when
// any conversation last sent the same prefix (prefixes.go). tally.go adds up the dollars, row.go says what they rest
// on, and sections.go shows them. Run also tries the changes that the input itself suggests (suggest.go).
package whatif

import (
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/sources"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// Options says what to replay with.
type Options struct {
	Prices *price.Table
	Rules  *ledger.CacheRules
	Use    *sources.ToolUse
	// Ledger and Sources are those of the conversations to replay.
	Ledger  *ledger.Ledger
	Sources *sources.Report
}

// A Result is what some changes would save.
type Result struct {
	// Savings has the largest, of these changes and of the ledger's waste. They may overlap.
	Savings []Saving `json:"largest_savings"`
	// Rows has the changes that were asked for, in their order, and then the others that would save something.
	Rows []*Row `json:"what_if"`

	ledger *ledger.Ledger
	// unreplayed counts the priced calls that have no prompt to replay.
	unreplayed int64
}

// prefixColumns are those that say which prefixes a call sent, and when.
var prefixColumns = tables.Selection{
	tables.Conversations: {tables.ConversationIDColumn, tables.ServiceColumn},
	tables.Calls: slices.Concat(tables.PrefixColumns, []tables.AnyColumn{
		tables.SpanColumn, tables.StartColumn, tables.EndColumn, tables.AgentColumn, tables.AggregateColumn, tables.ProviderColumn, tables.ServerColumn, tables.ModelColumn,
	}),
}

// Run replays some of a set's conversations, which are priced. All of them keep shared prefixes in the cache.
func Run(all, replayed *tables.Set, asked []Change, options Options) (*Result, error) {
	changes, causes := suggest(replayed, asked, options.Sources)
	indexes := indexesOf(all, changes)
	replays := make([]*replay, len(changes))
	for i, change := range changes {
		replays[i] = &replay{Change: change, Options: options, index: indexes[change.stable], tally: tally{routes: map[routeKey]*routeTally{}}}
	}
	var c conversation
	for rows := range replayed.Scan(prefixColumns, tables.SegmentColumns, tables.Selection{tables.Calls: tables.Calls.AllColumns()}) {
		c.load(rows)
		for _, r := range replays {
			r.add(&c)
		}
	}
	result := &Result{Rows: []*Row{}, ledger: options.Ledger}
	var fromCache float64
	for i, r := range replays {
		if r.model != "" && r.pricedAs == nil && r.unpriced+r.unmoved > 0 {
			return nil, fmt.Errorf("--what-if %q: no price is known for the model %s; give one under prices.models in the config", r.Change, r.model)
		}
		row := r.row(causes)
		if row.Asked = i < len(asked); r.settings == (settings{cache: true}) {
			fromCache, result.unreplayed = row.Saving.Value(), r.whole
		}
		// A stable prefix needs a cache that works, so it is news only where it saves more than that.
		if row.Asked || row.Saving.Value() >= leastSaving && (r.stable == stableParts{} || row.Saving.Value()-fromCache >= leastSaving) {
			result.Rows = append(result.Rows, row)
		}
	}
	result.Savings = largestSavings(result.Rows, options.Ledger)
	return result, nil
}

// indexesOf returns the index for the stable parts of each change that needs one.
func indexesOf(all *tables.Set, changes []Change) map[stableParts]*index {
	indexes := map[stableParts]*index{}
	for _, change := range changes {
		if change.cache && indexes[change.stable] == nil {
			indexes[change.stable] = newIndex(all)
		}
	}
	var c conversation
	var keys []preambleKey
	for rows := range all.Scan(prefixColumns, tables.SegmentColumns) {
		c.load(rows)
		for stable, x := range indexes {
			keys = appendKeys(keys[:0], rows, stable)
			x.add(rows, keys, c.recorded.Totals, c.standsAlone)
		}
	}
	for _, x := range indexes {
		x.sort()
	}
	return indexes
}
