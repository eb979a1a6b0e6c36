package whatif

import (
	"cmp"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/sources"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A conversation is the rows of one, with what every replay of it needs.
type conversation struct {
	*tables.Conversation
	recorded sources.Chains
	// latestUser has, for each segment by its number, the last one of its chain that is a user's, or 0.
	latestUser []tables.SegmentNumber
	// The rest have an item for each call. standsAlone is true for one that is in no history, and whose messages are so not worth caching.
	standsAlone, readLater []bool
	// lifetimes has that of the thread's latest writes, or 0.
	lifetimes []time.Duration
}

func (c *conversation) load(rows *tables.Conversation) {
	c.Conversation, c.latestUser = rows, append(c.latestUser[:0], 0)
	c.recorded.Load(rows)
	for i := range rows.Segments {
		s := &rows.Segments[i]
		if c.latestUser = append(c.latestUser, c.latestUser[s.Follows]); s.Source == tables.FromUser {
			c.latestUser[s.Number] = s.Number
		}
	}
	c.standsAlone, c.readLater, c.lifetimes = c.standsAlone[:0], c.readLater[:0], ledger.Lifetimes(rows.Calls)
	for i := range rows.Calls {
		call := &rows.Calls[i]
		at := call.Prefix.Previous
		c.standsAlone = append(c.standsAlone, !at.Known() && call.Flags&digest.CarriesHistory == 0)
		c.readLater = append(c.readLater, false)
		if at.Known() {
			c.standsAlone[at.Value()], c.readLater[at.Value()] = false, c.readLater[at.Value()] || call.Usage.CacheRead.Value() > 0
		}
	}
}

func (c *conversation) previous(i int) *tables.Call {
	if at := c.Calls[i].Prefix.Previous; at.Known() {
		return &c.Calls[at.Value()]
	}
	return nil
}

// hasPrompt reports whether a call's counts are the provider's, for one prompt that was sent at a known time.
func (c *conversation) hasPrompt(call *tables.Call) bool {
	input := call.Usage.Input.Value()
	return !call.Aggregate && call.Timed() && !call.Usage.Estimated() && input > 0 && call.Sent().Input.Value() == input && call.Usage.Passes == nil && c.recorded.Of(call) == input
}

// A replay prices conversations again under one change.
type replay struct {
	Change
	Options
	tally

	*conversation
	index *index
	keys  []preambleKey
	// trimmed is recorded with the segments that the change makes smaller.
	trimmed sources.Totals
	folds   []fold
	// changed is the call being priced.
	changed tables.Call
}

func (r *replay) add(c *conversation) {
	r.conversation, r.folds = c, r.folds[:0]
	if r.trimmed = r.trimmed.Fill(c.Conversation, r.tokensOf); r.cache {
		r.keys = appendKeys(r.keys[:0], c.Conversation, r.stable)
	}
	for i := range c.Calls {
		r.folds = append(r.folds, r.foldOf(i))
		r.addCall(i)
	}
}

func (r *replay) tokensOf(s *tables.Segment) int64 {
	switch {
	case r.cap > 0 && s.Source == tables.FromToolResult:
		r.cutResults += count.If(s.Original == 0 && s.Tokens > r.cap)
		r.sharedResults += count.If(s.Original == 0 && s.Measure == tables.ByEqualShare)
		return min(s.Tokens, r.cap)
	case r.unusedIn > 0 && s.Source == tables.FromTools:
		return s.Tokens - int64(float64(s.Tokens)*r.Use.UnusedShare(r.Service, s, r.unusedIn))
	}
	return s.Tokens
}

func (r *replay) addCall(i int) {
	call := &r.Calls[i]
	if call.Cost.Unpriced == tables.Unbilled {
		return
	}
	r.changed = *call
	cost, fees := call.Cost, 0.0
	if r.model != "" {
		cost, fees = r.switchModel(call)
	}
	if !cost.Priced() || !r.hasPrompt(call) {
		r.addWhole(call, cost, fees)
		return
	}
	from, to := r.routesOf(i, cost.Tariff)
	use := r.recordedUse(call)
	if r.changed.Model != call.Model && (cost.PricedAs() != call.Cost.PricedAs() || cost.PricedAs() == tables.FromConfig) {
		use = r.onOtherModel(i, use, from, to).within(to)
	} else if cached := cmp.Or(call.Usage.CacheRead.Value(), call.Usage.CacheWrite.Value()); cached > 0 {
		to.Minimum = min(to.Minimum, cached) // What was cached is long enough, whatever the rule says.
	}
	var dollars [cacheChoices]float64
	dollars[asRecorded] = fees + r.dollars(i, use, to, cost)
	if r.cache {
		dollars[shortCache] = fees + r.dollars(i, r.workingUse(i, to, r.shortestOn(to), use.read), to, cost)
		if dollars[longCache] = dollars[shortCache]; to.offersHour {
			dollars[longCache] = fees + r.dollars(i, r.workingUse(i, to, longLifetime, use.read), to, cost)
		}
	}
	r.addReplayed(i, to, cost.Tariff, dollars)
}

func (r *replay) shortestOn(on route) time.Duration {
	if on.offersHour {
		return shortLifetime
	}
	return on.Lifetime
}

// routesOf returns the route that a call had, and the one that it has under the change.
func (r *replay) routesOf(i int, tariff *tables.Tariff) (from, to route) {
	to = r.routeOf(&r.changed, tariff, r.lifetimes[i])
	if call := &r.Calls[i]; r.model != "" && call.Cost.Tariff != nil {
		return r.routeOf(call, call.Cost.Tariff, r.lifetimes[i]), to
	}
	return to, to
}

// switchModel moves the call to the other model: at its own provider, or else at that model's.
// A call that has no price there stays as it is. fees is what it paid for server tools that have no price there.
func (r *replay) switchModel(call *tables.Call) (cost tables.Cost, fees float64) {
	r.changed.Model, r.changed.RequestModel = r.model, ""
	cost = r.Prices.Cost(&r.changed)
	if cost.Unpriced == tables.UnknownModel {
		r.changed.Provider, r.changed.Server = price.AnyProvider, ""
		cost = r.Prices.Cost(&r.changed)
	}
	if name := cost.PricedAs(); name != "" && !slices.Contains(r.pricedAs, name) {
		r.pricedAs = append(r.pricedAs, name)
	}
	r.changed.Cost = cost
	switch {
	case !call.Cost.Priced():
	case !cost.Priced():
		r.changed, r.unmoved = *call, r.unmoved+1
		return call.Cost, 0
	case r.changed.LacksFees():
		r.keptFees++
		for tool, fee := range call.Cost.Tariff.Fees {
			if !cost.Tariff.Fees[tool].Known {
				fees += fee.USD
			}
		}
	}
	return cost, fees
}

// dollars prices a call under the change, with the summary that compaction writes before it. use is before compaction.
func (r *replay) dollars(i int, use cacheUse, on route, unchanged tables.Cost) float64 {
	call, f := &r.Calls[i], r.folds[i]
	size, preamble, own := r.trimmed.Of(call), r.trimmed[call.Preamble], &call.Usage
	var summary float64
	if f.summary > 0 {
		r.changed.Usage = genai.Usage{Output: count.Of(f.summary), Extras: own.Extras.TierOnly()}
		summary = r.price(size-f.removedBefore, cacheUse{read: use.without(f.removedBefore, preamble).read}).Value()
		r.changed.Usage = *own
		// Only the preamble is still in the cache, and the rest is written again.
		use = use.redivided(min(use.read, preamble), use.read+use.written)
	}
	if use, size = use.without(f.removed, preamble), size-f.removed; size != own.Input.Value() {
		use = use.within(on)
	} else if use == (cacheUse{own.CacheRead.Value(), own.CacheWrite.Value(), own.CacheWrite1h.Value()}) {
		return unchanged.USD.Value()
	}
	if changed := r.price(size, use); changed.Known() {
		return changed.Value() + summary
	}
	return unchanged.USD.Value() // Its sound or pictures alone are more than is left.
}

func (r *replay) price(input int64, use cacheUse) usd.Amount {
	u := &r.changed.Usage
	u.Input, u.CacheRead, u.CacheWrite, u.CacheWrite1h = count.Of(input), count.Of(use.read), count.Of(use.written), count.Of(use.forAnHour)
	return r.Prices.Cost(&r.changed).USD
}
