package sources

import (
	"slices"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/span"
)

// largestKept is how many single results a Report lists.
const largestKept = 10

// A Result is one result of a tool. Its Example is the first call that carried it.
type Result struct {
	ledger.Example
	Tool   string `json:"tool,omitempty"`
	Tokens int64  `json:"tokens"`
	// Calls counts those that carried it, and Amount is what they paid for it.
	Calls int64 `json:"calls"`
	Amount

	// history is the hash of the messages up to it, or 0.
	history uint64
}

// addResults keeps those of a conversation's results that are among the largest. It moves each copy's spend to its original.
func (r *Report) addResults(c *tables.Conversation, spends []tables.Spend) {
	calls := sync.OnceValue(func() map[span.ID]*tables.Call {
		byID := make(map[span.ID]*tables.Call, len(c.Calls))
		for i := range c.Calls {
			byID[c.Calls[i].Span] = &c.Calls[i]
		}
		return byID
	})
	for i, s := range slices.Backward(c.Segments) {
		if s.Original != 0 {
			spends[s.Original-1].Add(spends[i])
			continue
		}
		if s.Source != tables.FromToolResult || s.Measure == tables.ByEqualShare || len(r.Largest) == largestKept && s.Tokens <= r.Largest[largestKept-1].Tokens {
			continue
		}
		// A filter may have taken its call away. Where turns have no conversation id, each of their traces has the result again.
		first := calls()[s.Span]
		if first == nil || s.Hash != 0 && slices.ContainsFunc(r.Largest, func(kept Result) bool { return kept.history == s.Hash }) {
			continue
		}
		at := 0
		for at < len(r.Largest) && r.Largest[at].Tokens >= s.Tokens {
			at++
		}
		r.Largest = slices.Insert(r.Largest, at, Result{ledger.ExampleOf(c, &first.Place), s.Tool, s.Tokens, spends[i].Calls, amountOf(spends[i]), s.Hash})
		r.Largest = r.Largest[:min(len(r.Largest), largestKept)]
	}
}
