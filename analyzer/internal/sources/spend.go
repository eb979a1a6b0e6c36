package sources

import (
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
)

// WithSpend returns a set whose calls are priced, with what was spent on each segment.
func WithSpend(set *tables.Set) *tables.Set {
	var chains Chains
	return set.WithSpend(func(c *tables.Conversation) []tables.Spend {
		chains.Load(c)
		spends, _ := spendOf(c, &chains)
		return spends
	})
}

// A charge is what some calls paid for each token of a segment and of all that come before it.
type charge struct {
	calls, unpriced int64
	rate            float64
}

// spendOf returns what was spent on each of a conversation's segments, and on input that has none.
// A call reads the beginning of its input from the cache, writes what follows, and pays the plain price for the rest.
func spendOf(c *tables.Conversation, chains *Chains) (spends []tables.Spend, unsplit tables.Spend) {
	charges, dollars := make([]charge, len(chains.Totals)), make([]float64, len(chains.Totals))
	for i := range c.Calls {
		call := &c.Calls[i]
		input, own := call.Usage.Input.Value(), charge{calls: 1}
		if !call.Cost.Priced() {
			own.unpriced = 1
		}
		if chains.Of(call) != input {
			unsplit.Add(tables.Spend{Calls: 1, Input: input, Unpriced: own.unpriced * input, Cost: known(call.Cost.Input, own)})
			continue
		}
		for _, last := range [...]tables.SegmentNumber{call.Preamble, call.History} {
			charges[last].calls++
			charges[last].unpriced += own.unpriced
		}
		for _, b := range bandsOf(call) {
			if b.tokens > 0 {
				p := chains.Prefix(call, b.tokens)
				charges[p.Preamble].rate += b.rate
				charges[p.History].rate += b.rate
				dollars[p.Cut] += b.rate * float64(p.Tokens)
			}
		}
	}
	spends = make([]tables.Spend, len(c.Segments))
	for n := len(c.Segments); n > 0; n-- {
		s, own := &c.Segments[n-1], charges[n]
		before := &charges[s.Follows]
		*before = charge{before.calls + own.calls, before.unpriced + own.unpriced, before.rate + own.rate}
		spends[n-1] = tables.Spend{
			Calls: own.calls, Input: own.calls * s.Tokens, Unpriced: own.unpriced * s.Tokens, Cost: known(own.rate*float64(s.Tokens)+dollars[n], own),
		}
	}
	return spends, unsplit
}

// known returns the dollars, unless no call behind them was priced.
func known(dollars float64, of charge) usd.Amount {
	if of.unpriced == of.calls {
		return usd.Amount{}
	}
	return usd.Of(dollars)
}

// A band adds a rate, which may be negative, to each of the first tokens of a call's input.
type band struct {
	tokens int64
	rate   float64
}

// bandsOf returns bands that add up to what a call paid for its input.
func bandsOf(call *tables.Call) (bands [3]band) {
	u, cost := &call.Usage, &call.Cost
	input, read, written := u.Input.Value(), u.CacheRead.Value(), u.CacheWrite.Value()
	if !cost.Priced() || input == 0 {
		return bands
	}
	rates, write := &cost.Tariff.Rates, call.WriteRate()
	asText := float64(read)*rates.CacheRead + cost.CacheWrite + float64(input-read-written)*rates.Input
	if u.Passes != nil || asText <= 0 {
		return [3]band{{input, cost.Input / float64(input)}} // The cache counts of several passes have no one place in the prompt.
	}
	// What sound and pictures cost above text is spread over all of it.
	scale := cost.Input / asText
	return [3]band{{input, scale * rates.Input}, {read + written, scale * (write - rates.Input)}, {read, scale * (rates.CacheRead - write)}}
}
