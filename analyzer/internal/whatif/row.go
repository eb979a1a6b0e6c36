package whatif

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/sources"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/layers/contextbudget"
)

// namedItems is how many routes or tools a sentence names.
const namedItems = 3

// A Row is the bill under one change.
type Row struct {
	// Change names it, with "+" between combined ones, and Flag is the value of --what-if that asks for it.
	Change string `json:"change"`
	Flag   string `json:"flag"`
	Asked  bool   `json:"asked"`
	// Cost is of every call that has a price under the change. Saving is over those that also had one before, and is negative if they cost more.
	Cost   usd.Amount `json:"cost_usd"`
	Saving usd.Amount `json:"saving_usd"`
	Share  *float64   `json:"saving_share"`
	// Advice says what to do.
	Advice      string      `json:"advice"`
	Assumptions report.List `json:"assumptions"`
	// MayBeHad is true if some of the saving is from caching on a route that reports no cache reads.
	MayBeHad bool         `json:"may_already_be_had"`
	Routes   []RouteCache `json:"routes,omitempty"`
	// Example is a call whose prefix changed, for a stable prefix.
	Example *ledger.Example `json:"example,omitempty"`
}

// A RouteCache is what one route's calls cost under the other changes, with each way of caching.
type RouteCache struct {
	ledger.Route
	AsRecorded usd.Amount `json:"as_recorded_usd"`
	// Cached is with the route's own lifetime or, if it offers an hour, with five minutes.
	Cached usd.Amount `json:"cached_usd"`
	Hour   usd.Amount `json:"one_hour_usd"`
	// Chosen is the one in the row's cost: "as-recorded", "cached" or "one-hour".
	Chosen string `json:"chosen"`
}

var choiceNames = [cacheChoices]string{"as-recorded", "cached", "one-hour"}

func (r *replay) row(causes map[tables.Change]cause) *Row {
	row := &Row{Change: strings.Join(r.names, "+"), Flag: r.String(), Assumptions: report.List{}}
	routes, before, after, newly := r.ranked(), r.before, r.after, r.newly
	for _, route := range routes {
		if dollars := usd.Of(route.after[route.choice(r.Change)]); route.priced {
			before, after = before.Plus(usd.Of(route.before)), after.Plus(dollars)
		} else {
			newly = newly.Plus(dollars)
		}
	}
	// Only another model can be priced without a prompt to replay.
	if len(routes) > 0 || r.model != "" {
		row.Cost = after.Plus(newly)
	}
	if row.Cost.Known() && before.Known() {
		row.Saving = usd.Of(usd.Round(before.Value() - after.Value()))
		row.Share = shareOf(row.Saving, r.Ledger)
	}
	var advice []string
	for _, name := range r.names {
		advice = append(advice, r.describe(name, row, routes, causes))
	}
	if row.Advice = strings.Join(advice, " "); r.cache {
		r.describeCache(row, routes)
	}
	if r.cache || r.trims() || r.compactAt > 0 {
		row.Assumptions.AddIfAny(r.whole, "call", "The counts of %s stay as recorded: they are sums or estimates, or have no time or no sources.")
	}
	row.Assumptions.AddIfAny(r.unpriced, "call", "It leaves out %s with no price.")
	row.Assumptions.AddIfAny(r.gained, "call", "The cost has %s with no price as recorded, which the saving leaves out.")
	return row
}

func shareOf(saving usd.Amount, l *ledger.Ledger) *float64 {
	if bill := l.Totals.Cost.Value(); bill > 0 {
		return new(usd.Round(saving.Value() / bill))
	}
	return nil
}

// describe adds the assumptions of one part of the change, and returns its advice.
func (r *replay) describe(name string, row *Row, routes []*routeTally, causes map[tables.Change]cause) string {
	assume := func(format string, args ...any) {
		row.Assumptions = append(row.Assumptions, fmt.Sprintf(format, args...))
	}
	switch name {
	case nameStable:
		assume("The part keeps its size, the threads in which it changed share it where their agent and its size are equal, and the cache works.")
		return r.stableAdvice(row, causes)
	case nameModel:
		assume("The same tokens, priced as %s with its cache rules. Its tokenizer and its behaviour will differ, so test it with spanmend compare.", report.Join(r.pricedAs))
		row.Assumptions.AddIfAny(r.unmoved, "call", "It leaves %s on the recorded model, since this one has no price for that service tier or date.")
		row.Assumptions.AddIfAny(r.keptFees, "call", "It keeps the recorded fees of %s, for server tools that have no price with this model.")
		row.Assumptions.AddIfAny(r.overWindow, "call", "Its context window is too small for %s.")
		return "Move the calls to " + r.model + "."
	case nameCap:
		assume("It cuts %s, and the agent does as well without the rest and does not ask again.", report.Plural(r.cutResults, "result"))
		row.Assumptions.AddIfAny(r.sharedResults, "result", "It takes %s to be equal shares of their steps, since no sizes were recorded, so the saving may be larger.")
		return fmt.Sprintf("Cut tool results to %s tokens%s.", report.Number(r.cap), r.largestTool())
	case nameCompact:
		assume("In %s the older history becomes a summary of %.0f%% of its size. The call that writes it and the cache's rewrite are charged. The agent does as well.",
			report.Plural(r.summaries, "compaction"), 100*contextbudget.SummaryRatio)
		row.Assumptions.AddIfAny(r.cannotFit, "call", "It does not shorten %s whose tools, system prompt, request or unknown opening alone are over the size.")
		return fmt.Sprintf("Compact the history past %s tokens.", report.Number(r.compactAt))
	case nameDrop:
		dropped := slices.DeleteFunc(slices.Clone(r.Sources.Unused), func(t sources.Tool) bool { return t.Conversations < r.unusedIn })
		if len(dropped) == 0 {
			assume("No recorded tool list has a tool that is known to be unused.")
			return "Stop offering unused tools."
		}
		fewest := slices.MinFunc(dropped, func(a, b sources.Tool) int { return cmp.Compare(a.Conversations, b.Conversations) }).Conversations
		assume("A tool is not needed if at least %s offered it and none called it. Each definition's tokens are estimated from its bytes.", report.Plural(fewest, "conversation"))
		return "Stop offering " + report.JoinFirst(dropped, namedItems, func(t sources.Tool) string { return t.Tool }) + "."
	}
	return r.cacheAdvice(routes)
}

func (r *replay) largestTool() string {
	if largest := r.Sources.Largest; len(largest) > 0 && largest[0].Tokens > r.cap && largest[0].Tool != "" {
		return ", starting with those of " + largest[0].Tool
	}
	return ""
}

var stableAdvice = map[tables.Change]string{
	tables.ToolsChanged:    "Keep the tool list the same, in the same order",
	tables.SystemChanged:   "Keep the system prompt the same, with clocks and ids in the last message",
	tables.MessagesChanged: "Only append to the history",
}

func (r *replay) stableAdvice(row *Row, causes map[tables.Change]cause) string {
	var sentences []string
	for _, part := range promptParts {
		found := causes[part]
		if !r.stable.has(part) || found.calls == 0 {
			continue
		}
		where := found.item
		if found.offset.Known() {
			where = strings.TrimSpace(where + " byte " + report.Count(found.offset).Text)
		}
		if where != "" {
			where = ", as at " + where
		}
		sentences = append(sentences, fmt.Sprintf("%s: it changed in %s%s.", stableAdvice[part], report.Plural(found.calls, "call"), where))
		if row.Example == nil {
			row.Example = &found.example
		}
	}
	if sentences == nil {
		return "Keep the prefix the same; no call was seen to change it."
	}
	return strings.Join(sentences, " ")
}

// cacheAdvice speaks of the route that gains most.
func (r *replay) cacheAdvice(routes []*routeTally) string {
	if len(routes) == 0 || routes[0].choice(r.Change) == asRecorded {
		return "Leave caching as it is."
	}
	top, entries := routes[0], ""
	if top.offersHour {
		entries = [cacheChoices]string{shortCache: ", with five-minute entries", longCache: ", with one-hour entries"}[top.choice(r.Change)]
	}
	if others := len(slices.DeleteFunc(slices.Clone(routes[1:]), func(t *routeTally) bool { return t.fromCache(r.Change) <= 0 })); others > 0 {
		entries += " (" + report.Plural(others, "more route") + " would gain too)"
	}
	switch {
	case top.shareOf(top.silent, r.Change) > 0.5:
		return fmt.Sprintf("Cache prompts on %s%s. Its calls report no cache reads, so this saving may already be had.", top, entries)
	case top.read == 0:
		return fmt.Sprintf("Get prompt caching to work on %s%s: no call read from the cache.", top, entries)
	case top.offersHour && top.wroteForAnHour != (top.choice(r.Change) == longCache):
		return fmt.Sprintf("Cache on %s%s.", top, entries)
	case top.shareOf(top.opening, r.Change) > 0.5:
		return fmt.Sprintf("Let conversations share the cached system prompt on %s%s: put a cache breakpoint after it, or give them one cache key.", top, entries)
	}
	return fmt.Sprintf("Stop the misses on %s%s: put a cache breakpoint on the last message, and keep a conversation on one server and cache key.", top, entries)
}

func (r *replay) describeCache(row *Row, routes []*routeTally) {
	var silent, noPrice, noHour, lifetimes []string
	for _, t := range routes {
		route := RouteCache{Route: t.Route, AsRecorded: usd.Of(t.after[asRecorded]), Cached: usd.Of(t.after[shortCache]), Chosen: choiceNames[t.choice(r.Change)]}
		if t.offersHour {
			route.Hour = usd.Of(t.after[longCache])
			lifetimes = append(lifetimes, fmt.Sprintf("%s costs %s with five minutes and %s with an hour", t, route.Cached.Cell().Text, route.Hour.Cell().Text))
		} else if r.lifetime == longLifetime {
			noHour = append(noHour, t.String())
		}
		if row.Routes = append(row.Routes, route); !t.hasCachePrice {
			noPrice = append(noPrice, t.String())
		} else if t.shareOf(t.silent, r.Change) > 0 {
			silent, row.MayBeHad = append(silent, t.String()), true
		}
	}
	row.Assumptions = append(row.Assumptions, "A call reads any prefix that a call of any conversation sent on its route within the lifetime, and never misses by chance.")
	assume := func(items []string, format string) {
		if len(items) > 0 {
			row.Assumptions = append(row.Assumptions, fmt.Sprintf(format, report.JoinFirst(items, namedItems, func(item string) string { return item })))
		}
	}
	assume(lifetimes, "By lifetime, %s.")
	assume(silent, "Calls on %s report no cache reads, so their saving may already be had.")
	assume(noHour, "No one-hour entries are on offer for %s, so the usual lifetime applies.")
	assume(noPrice, "No cache price is known for %s.")
	row.Assumptions.AddIfAny(r.short, "call", "The route's minimum for the cache is not surely reached by %s.")
	row.Assumptions.AddIfAny(r.hidden, "call", "The prompts of %s were not recorded. Each is taken to begin with the one before where its count says so.")
}
