package whatif

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
)

// The ways in which a route can cache. A replay prices each call in all of them, and each route then takes one.
const (
	asRecorded = iota
	shortCache
	longCache
	cacheChoices
)

// A tally is what a replay has added up.
type tally struct {
	routes map[routeKey]*routeTally
	// before and after are the dollars of the calls that have no prompt to replay and are priced both ways.
	// newly is those of the ones that only the change prices.
	before, after, newly usd.Amount
	// whole counts the priced calls with no prompt to replay, unpriced those that the change leaves without a price, and gained those that it gives one.
	whole, unpriced, gained int64
	// hidden counts the calls whose messages were not recorded, and overWindow those that are larger than the new model's window.
	// short counts those under their route's minimum for the cache.
	hidden, overWindow, short        int64
	cutResults, summaries, cannotFit int64
	// sharedResults counts the results whose size is only an equal share of several.
	sharedResults int64
	// unmoved counts the calls that stay on their model, and keptFees those that keep a fee.
	unmoved, keptFees int64
	pricedAs          []string
}

type routeKey struct {
	ledger.Route
	// priced is false for calls that had no price as recorded.
	priced bool
}

// A routeTally sums the replayed calls that went to one route.
type routeTally struct {
	routeKey
	before float64
	// opening is the part of after that is for the first calls of threads, and silent that for calls that report no cache reads.
	after, opening, silent [cacheChoices]float64
	// read sums the recorded cache reads.
	read                      int64
	offersHour, hasCachePrice bool
	// wroteForAnHour is true if a call is recorded to have done so.
	wroteForAnHour bool
}

// addWhole adds a call whose counts stay as they are. cost and fees are under the change.
func (t *tally) addWhole(call *tables.Call, cost tables.Cost, fees float64) {
	switch {
	case !cost.Priced():
		t.unpriced++
	case call.Cost.Priced():
		t.before, t.after, t.whole = t.before.Plus(call.Cost.USD), t.after.Plus(usd.Of(cost.USD.Value()+fees)), t.whole+1
	default:
		t.newly, t.whole, t.gained = t.newly.Plus(cost.USD), t.whole+1, t.gained+1
	}
}

func (r *replay) addReplayed(i int, to route, tariff *tables.Tariff, dollars [cacheChoices]float64) {
	call, f := &r.Calls[i], r.folds[i]
	key := routeKey{ledger.RouteOf(&r.changed), call.Cost.Priced()}
	if key.Provider != call.Provider {
		key.Provider = "" // It only stood for the model's maker.
	}
	sum := r.routes[key]
	if sum == nil {
		sum = &routeTally{routeKey: key}
		r.routes[key] = sum
	}
	for choice := range dollars {
		if sum.after[choice] += dollars[choice]; !call.Prefix.Previous.Known() {
			sum.opening[choice] += dollars[choice]
		}
		if !call.Usage.CacheRead.Known() {
			sum.silent[choice] += dollars[choice]
		}
	}
	sum.before, sum.read = sum.before+call.Cost.USD.Value(), sum.read+call.Usage.CacheRead.Value()
	sum.offersHour, sum.hasCachePrice = sum.offersHour || to.offersHour, sum.hasCachePrice || tariff.CacheRead < tariff.Input
	sum.wroteForAnHour = sum.wroteForAnHour || r.lifetimes[i] == longLifetime
	r.gained += count.If(!key.priced)
	r.short += count.If(r.trimmed.Of(call)-f.removed < to.Minimum && tariff.CacheRead < tariff.Input)
	r.summaries += count.If(f.summary > 0)
	r.cannotFit += count.If(f.cannotFit)
	r.hidden += count.If(!call.Prefix.Messages.Known() && call.Prefix.Previous.Known())
	r.overWindow += count.If(r.model != "" && tariff.Window > 0 && r.trimmed.Of(call)-f.removed > tariff.Window)
}

// choice returns how the route caches under a change: as it was asked to, or else in the cheapest way.
func (t *routeTally) choice(c Change) int {
	switch {
	case !c.cache:
		return asRecorded
	case c.lifetime == longLifetime:
		return longCache
	case c.lifetime == shortLifetime:
		return shortCache
	}
	cheapest := asRecorded
	for choice, dollars := range t.after {
		if usd.Round(dollars) < usd.Round(t.after[cheapest]) {
			cheapest = choice
		}
	}
	return cheapest
}

// fromCache returns what the route saves by caching differently.
func (t *routeTally) fromCache(c Change) float64 {
	return usd.Round(t.after[asRecorded] - t.after[t.choice(c)])
}

// shareOf returns how much of that is saved on some of its calls, whose dollars are given.
func (t *routeTally) shareOf(part [cacheChoices]float64, c Change) float64 {
	if t.fromCache(c) <= 0 {
		return 0
	}
	return usd.Round(part[asRecorded]-part[t.choice(c)]) / t.fromCache(c)
}

// ranked returns the routes, first those that gain most from the cache.
func (r *replay) ranked() []*routeTally {
	return slices.SortedFunc(maps.Values(r.routes), func(a, b *routeTally) int {
		return cmp.Or(cmp.Compare(b.fromCache(r.Change), a.fromCache(r.Change)), cmp.Compare(b.before, a.before), cmp.Compare(a.String(), b.String()))
	})
}
