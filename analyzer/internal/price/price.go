// Package price says what each call cost. Make a Table with New, from the
// user's Config, then let Price fill the cost columns of the loaded tables.
// Every answer reads those columns. Calls are priced one by one, since a price can
// depend on the size of the prompt and on the day. lookup.go finds a model's prices, period.go those
// for a call's time and service tier, and cost.go applies them, with media.go for all that is not text.
//
// The embedded table.jsonl holds the numbers and matching rules of genai-prices,
// under table.LICENSE. "make prices" writes it, and Table.From puts a file in its place.
package price

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

// A Table prices calls. It is safe for concurrent use.
type Table struct {
	config Config
	list   func() *priceList
	// file is where list comes from, or nil for the embedded one.
	file *archive.File
	// fixed is the time at which every call is priced, or zero for each call's own.
	fixed   time.Time
	entries *entries
}

// entries is a sync.Map of *entry by routeNames, with the latest apart: calls in a row mostly have one route.
type entries struct {
	sync.Map
	latest atomic.Pointer[entry]
}

type routeNames struct{ provider, model, requested, server string }

// An entry has one route's prices from the user's config and from the price list.
type entry struct {
	route               routeNames
	configured, builtIn catalog.Model
	// builtInName is the provider and model that the price list has for the route.
	builtInName string
	// fast is true for a model whose name says that it ran in fast mode.
	fast bool
}

// New returns the embedded table with the user's changes.
func New(config Config) (*Table, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	return &Table{config: config, list: embedded, entries: new(entries)}, nil
}

// From returns the table with the prices in a file in place of the embedded ones.
func (t *Table) From(file *archive.File, data []byte) (*Table, error) {
	parsed, err := catalog.Parse(data)
	if err != nil {
		return nil, err
	}
	list := &priceList{parsed}
	return &Table{config: t.config, list: func() *priceList { return list }, file: file, fixed: t.fixed, entries: new(entries)}, nil
}

// At returns a table that prices every call as if it ran at that time.
func (t *Table) At(at time.Time) *Table {
	fixed := *t
	fixed.fixed = at
	return &fixed
}

// List names the prices.
func (t *Table) List() tables.PriceList {
	return tables.PriceList{Source: t.list().Source, Date: t.list().Date, File: t.file, At: t.fixed}
}

// Window returns a model's context window in tokens, or 0 if it is not known.
func (t *Table) Window(provider, model string) int64 {
	return t.entry(routeNames{provider: provider, model: model}).window()
}

func (e *entry) window() int64 {
	for _, period := range e.builtIn.Periods {
		// A model with a price for longer prompts is also sold with a longer window.
		if period.Input != nil && slices.ContainsFunc(period.Input.Tiers, func(tier catalog.Tier) bool { return tier.Start >= e.builtIn.Window }) {
			return e.configured.Window
		}
	}
	return cmp.Or(e.configured.Window, e.builtIn.Window)
}

func (t *Table) entry(key routeNames) *entry {
	if latest := t.entries.latest.Load(); latest != nil && latest.route == key {
		return latest
	}
	e, ok := t.entries.Load(key)
	if !ok {
		e, _ = t.entries.LoadOrStore(key, t.resolve(key))
	}
	t.entries.latest.Store(e.(*entry))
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
	plain, fast := strings.CutSuffix(as.model, genai.FastSuffix)
	e := &entry{route: key, fast: fast, configured: catalog.Model{ServiceTiers: map[string]catalog.Periods{}}}
	// The last period that applies wins, so adding them backwards lets the user's first entry win.
	for _, model := range slices.Backward(t.config.Models) {
		tier := model.tier()
		if selects(model.Route) || model.Selects(as.provider, as.model, as.server) || tier != "" && model.Selects(as.provider, plain, as.server) {
			if tier != "" {
				e.configured.ServiceTiers[tier] = append(e.configured.ServiceTiers[tier], model.period())
			} else {
				e.configured.Periods = append(e.configured.Periods, model.period())
			}
			e.configured.Window = cmp.Or(model.ContextWindow, e.configured.Window)
		}
	}
	spellings := []string{lower(plain)}
	// A reseller's id, such as Bedrock's with its region, contains the model name in the response, and is the more exact of the two.
	if requested := lower(as.requested); strings.Contains(requested, spellings[0]) && !strings.HasPrefix(requested, spellings[0]) {
		spellings = slices.Insert(spellings, 0, requested)
	}
	for _, model := range spellings {
		if provider, listed := t.list().find(lower(as.provider), model, lower(as.server)); listed != nil {
			e.builtIn, e.builtInName = *listed, provider.ID+" "+listed.ID
			break
		}
	}
	return e
}

// priceEmbeddings prices each as a call with no output.
func (t *Table) priceEmbeddings(_ int, list []tables.Embedding) []tables.Embedding {
	for i, e := range list {
		call := tables.Call{
			Place: tables.Place{Start: e.Start, Weight: e.Weight}, Provider: e.Provider, Server: e.Server, Model: e.Model, RequestModel: e.RequestModel,
			Usage: genai.Usage{Input: e.Input, AudioInput: e.AudioInput, Extras: e.Extras},
		}
		if e.Input.Known() {
			call.Usage.Output = count.Of(0)
		} else if e.Failed {
			call.Outcome = tables.Errored
		}
		cost := t.Cost(&call)
		list[i].USD, list[i].Unpriced = cost.USD.Value(), cost.Unpriced
	}
	return list
}

// Price returns the set with the cost of every call and embedding under this table, in place of any that it had.
func (t *Table) Price(set *tables.Set) *tables.Set {
	return set.WithEmbeddings(t.priceEmbeddings).WithCosts(t.List(), func(b tables.Batch) func(int) tables.Cost {
		provider, server := tables.ProviderColumn.In(b), tables.ServerColumn.In(b)
		model, requested := tables.ModelColumn.In(b), tables.RequestModelColumn.In(b)
		start, usage, outcome, aggregate := tables.StartColumn.In(b), tables.UsageIn(b), tables.OutcomeColumn.In(b), tables.AggregateColumn.In(b)
		weight := tables.WeightColumn.In(b)
		var call tables.Call
		return func(row int) tables.Cost {
			call.Provider, call.Server, call.Model, call.RequestModel = provider(row), server(row), model(row), requested(row)
			call.Start, call.Usage, call.Outcome, call.Aggregate, call.Weight = start(row), usage(row), outcome(row), aggregate(row), weight(row)
			return t.Cost(&call)
		}
	})
}
