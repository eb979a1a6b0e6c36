// Package price says what each call cost. Make a Table with New, from the
// user's Config, then let Price fill the cost columns of the loaded tables.
// Every answer reads those columns. Calls are priced one by one, since a price can
// depend on the size of the prompt and on the day. lookup.go finds a model's prices.
//
// The embedded table.jsonl holds the numbers and matching rules of genai-prices,
// under table.LICENSE. "make prices" writes it.
package price

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
)

// A Table prices calls. It is safe for concurrent use.
type Table struct {
	config Config
	// fixed is the time at which every call is priced, or zero for each call's own.
	fixed time.Time
	// entries caches an *entry for each routeNames.
	entries *sync.Map
}

type routeNames struct{ provider, model, requested, server string }

// An entry has one route's prices from the user's config and from the embedded table.
type entry struct {
	configured, builtIn catalog.Model
	// builtInName is the provider and model that the embedded table has for the route.
	builtInName string
}

// New returns the embedded table with the user's changes.
func New(config Config) (*Table, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	return &Table{config: config, entries: new(sync.Map)}, nil
}

// At returns a table that prices every call as if it ran at that time.
func (t *Table) At(at time.Time) *Table {
	fixed := *t
	fixed.fixed = at
	return &fixed
}

// Date returns the day of the embedded prices, as YYYY-MM-DD.
func (t *Table) Date() string { return embedded().Date }

// Window returns a model's context window in tokens, or 0 if it is not known.
func (t *Table) Window(provider, model string) int64 {
	e := t.entry(routeNames{provider: provider, model: model})
	for _, period := range e.builtIn.Periods {
		// A model with a price for longer prompts is also sold with a longer window.
		if period.Input != nil && slices.ContainsFunc(period.Input.Tiers, func(tier catalog.Tier) bool { return tier.Start >= e.builtIn.Window }) {
			return e.configured.Window
		}
	}
	return cmp.Or(e.configured.Window, e.builtIn.Window)
}

func (t *Table) entry(key routeNames) *entry {
	e, ok := t.entries.Load(key)
	if !ok {
		e, _ = t.entries.LoadOrStore(key, t.resolve(key))
	}
	return e.(*entry)
}

func (t *Table) resolve(key routeNames) *entry {
	selects := func(r Route) bool {
		return r.Selects(key.provider, key.model, key.server) ||
			key.requested != "" && r.Selects(key.provider, key.requested, key.server)
	}
	as := key
	if i := slices.IndexFunc(t.config.Aliases, func(a Alias) bool { return selects(a.Route) }); i >= 0 {
		alias := t.config.Aliases[i]
		if alias.AsProvider != "" {
			as.provider, as.server = alias.AsProvider, ""
		}
		if alias.AsModel != "" {
			as.model, as.requested = alias.AsModel, ""
		}
	}
	e := new(entry)
	// The last period that applies wins, so adding them backwards lets the user's first entry win.
	for _, model := range slices.Backward(t.config.Models) {
		if selects(model.Route) || model.Selects(as.provider, as.model, as.server) {
			e.configured.Periods = append(e.configured.Periods, model.period())
			e.configured.Window = cmp.Or(model.ContextWindow, e.configured.Window)
		}
	}
	spellings := []string{lower(as.model)}
	// A reseller's id, such as Bedrock's with its region, contains the model name in the response, and is the more exact of the two.
	if requested := lower(as.requested); strings.Contains(requested, spellings[0]) && !strings.HasPrefix(requested, spellings[0]) {
		spellings = slices.Insert(spellings, 0, requested)
	}
	for _, model := range spellings {
		if provider, listed := embedded().find(lower(as.provider), model, lower(as.server)); listed != nil {
			e.builtIn, e.builtInName = *listed, provider.ID+" "+listed.ID
			break
		}
	}
	return e
}

// Price returns the set with every call's cost under this table, in place of any that it had.
func (t *Table) Price(set *tables.Set) *tables.Set {
	return set.WithCosts(tables.PriceList{Source: embedded().Source, Date: t.Date(), At: t.fixed}, func(b tables.Batch) func(int) tables.Cost {
		provider, server := tables.ProviderColumn.In(b), tables.ServerColumn.In(b)
		model, requested := tables.ModelColumn.In(b), tables.RequestModelColumn.In(b)
		start, usage, outcome, aggregate := tables.StartColumn.In(b), tables.UsageIn(b), tables.OutcomeColumn.In(b), tables.AggregateColumn.In(b)
		var call tables.Call
		return func(row int) tables.Cost {
			call.Provider, call.Server, call.Model, call.RequestModel = provider(row), server(row), model(row), requested(row)
			call.Start, call.Usage, call.Outcome, call.Aggregate = start(row), usage(row), outcome(row), aggregate(row)
			return t.Cost(&call)
		}
	})
}

// Cost prices a call, real or imagined. Cache counts that were not reported count as none, and
// writes last five minutes unless the call says that they last an hour.
func (t *Table) Cost(call *tables.Call) tables.Cost {
	u := &call.Usage
	prompt := u.Input.Or(u.InputAtLeast)
	input, read, write := prompt.Value(), u.CacheRead.Value(), u.CacheWrite.Value()
	if call.Outcome == tables.Errored && !prompt.Known() && !u.Output.Known() {
		return tables.Cost{Unpriced: tables.Unbilled}
	}
	if t.lacksDate(call) {
		return tables.Cost{Unpriced: tables.NoDate}
	}
	period, entryName := t.period(call)
	if period == nil || period.Input == nil {
		return tables.Cost{Unpriced: tables.UnknownModel}
	}
	tariff := &tables.Tariff{Entry: entryName, Rates: rates(period, input)}
	if call.Aggregate {
		base := rates(period, 0)
		tariff.Rates, tariff.TierUnknown = base, base != tariff.Rates
	}
	long := u.CacheWrite1h.Value()
	if long > write || u.Input.Known() && read+write > input {
		return tables.Cost{Unpriced: tables.ImpossibleCounts, Tariff: tariff}
	}
	reasoning := min(u.Reasoning.Value(), u.Output.Value())
	newInput, reads := float64(max(input-read-write, 0))*tariff.Input, float64(read)*tariff.CacheRead
	writes := float64(write-long)*tariff.CacheWrite + float64(long)*tariff.CacheWrite1h
	output := float64(u.Output.Value()-reasoning)*tariff.Output + float64(reasoning)*tariff.Reasoning + tariff.Request
	cost := tables.Cost{CacheWrite: writes, Tariff: tariff}
	switch dollars := newInput + reads + writes + output; {
	case u.InputAtLeast.Known() && !u.Input.Known():
		cost.Unpriced, cost.AtLeast = tables.PromptUnknown, dollars
	case !prompt.Known(), !u.Output.Known() && period.Output != nil:
		cost.Unpriced, cost.AtLeast = tables.NoUsage, dollars
	default:
		cost.USD = usd.Of(dollars)
	}
	return cost
}

func (t *Table) period(call *tables.Call) (period *catalog.Period, entryName string) {
	e, at := t.entry(routeNames{call.Provider, call.Model, call.RequestModel, call.Server}), t.fixed
	if at.IsZero() {
		at = call.Start
	}
	if own := e.configured.At(at); own != nil {
		return own, tables.FromConfig
	}
	return e.builtIn.At(at), e.builtInName
}

func rates(p *catalog.Period, prompt int64) tables.Rates {
	const million = 1e6
	input, output := p.Input.For(prompt, 0), p.Output.For(prompt, 0)
	write := p.CacheWrite.For(prompt, input)
	return tables.Rates{
		Input: input / million, Output: output / million, Reasoning: p.Reasoning.For(prompt, output) / million,
		CacheRead: p.CacheRead.For(prompt, input) / million, CacheWrite: write / million,
		CacheWrite1h: p.CacheWrite1h.For(prompt, write) / million, Request: p.Requests / 1000,
	}
}
