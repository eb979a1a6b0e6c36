// Package price says what a call cost. Make a Table with New, then ask it for
// the Cost of one call at a time: tiers and dated prices do not apply to sums.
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
)

// A Table prices calls. It is safe for concurrent use.
type Table struct {
	config Config
	// fixed is the time at which every call is priced, or zero for each call's own.
	fixed time.Time
	// entries caches an *entry for each names.
	entries *sync.Map
}

type names struct{ provider, model, requested, server string }

// An entry is all that is known of one route's prices.
type entry struct {
	own, listed catalog.Model
	// as names the embedded table's entry.
	as string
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

// Fixed returns the time given to At, which is zero if each call is priced at its own.
func (t *Table) Fixed() time.Time { return t.fixed }

// Date returns the day of the embedded prices, as YYYY-MM-DD.
func (t *Table) Date() string { return embedded().date }

// Source names the data that the embedded prices come from.
func (t *Table) Source() string { return embedded().source }

// Window returns a model's context window in tokens, or 0 if it is not known.
func (t *Table) Window(provider, model string) int64 {
	e := t.entry(names{provider: provider, model: model})
	for _, period := range e.listed.Periods {
		// A model with a price for longer prompts is also sold with a longer window.
		if period.Input != nil && slices.ContainsFunc(period.Input.Tiers, func(tier catalog.Tier) bool { return tier.Start >= e.listed.Window }) {
			return e.own.Window
		}
	}
	return cmp.Or(e.own.Window, e.listed.Window)
}

func (t *Table) entry(key names) *entry {
	e, ok := t.entries.Load(key)
	if !ok {
		e, _ = t.entries.LoadOrStore(key, t.resolve(key))
	}
	return e.(*entry)
}

func (t *Table) resolve(key names) *entry {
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
	// The last period that holds wins, and so the first of the user's entries.
	for _, model := range slices.Backward(t.config.Models) {
		if selects(model.Route) || model.Selects(as.provider, as.model, as.server) {
			e.own.Periods = append(e.own.Periods, model.period())
			e.own.Window = cmp.Or(model.ContextWindow, e.own.Window)
		}
	}
	spellings := []string{lower(as.model)}
	// A reseller's id, such as Bedrock's with its region, holds the name that the maker's reply gives.
	if requested := lower(as.requested); strings.Contains(requested, spellings[0]) && !strings.HasPrefix(requested, spellings[0]) {
		spellings = slices.Insert(spellings, 0, requested)
	}
	for _, model := range spellings {
		if provider, listed := embedded().find(lower(as.provider), model, lower(as.server)); listed != nil {
			e.listed, e.as = *listed, provider.ID+" "+listed.ID
			break
		}
	}
	return e
}

// Rates are the dollars for one token of each kind, and for one request.
type Rates struct {
	Input, CacheRead, CacheWrite, CacheWrite1h, Output, Reasoning, Request float64
}

// A Gap says why a call has no cost. The zero Gap means that it has one.
type Gap string

// The gaps.
const (
	// UnknownModel: no price is known for the route.
	UnknownModel Gap = "unknown-model"
	// NoUsage: the input or the output was not reported.
	NoUsage Gap = "usage-not-reported"
	// PromptUnknown: only a lower bound of the prompt's size was reported.
	PromptUnknown Gap = "prompt-size-unknown"
	// Impossible: the cache counts add up to more than the input.
	Impossible Gap = "impossible-counts"
	// Unbilled: the call failed and reported no usage, so it is neither priced nor missing from a total.
	Unbilled Gap = "failed-without-usage"
)

// A Cost is what one call cost. If Gap is set, the dollars are only those of the counts that are known.
type Cost struct {
	Gap Gap
	// NewInput, CacheRead, CacheWrite and Output are dollars. Output includes any fee for the request.
	NewInput, CacheRead, CacheWrite, Output float64
	// Rates are those of the call's time and tier. They are zero for an unknown model.
	Rates Rates
	// As names the entry that gave the rates: the table's provider and model, or "config".
	As string
	// TierUnknown marks an aggregate that is large enough to hide calls in a dearer tier. It has base rates.
	TierUnknown bool
}

// Priced reports whether USD is the whole cost.
func (c Cost) Priced() bool { return c.Gap == "" }

// USD returns the dollars. They are a lower bound unless the call is Priced.
func (c Cost) USD() float64 { return c.NewInput + c.CacheRead + c.CacheWrite + c.Output }

// Cost prices a call. Cache counts that were not reported count as none, and
// writes last five minutes unless the call says that they last an hour.
func (t *Table) Cost(call *tables.Call) Cost {
	u := &call.Usage
	prompt := u.Input.Or(u.InputAtLeast)
	input, read, write := prompt.Value(), u.CacheRead.Value(), u.CacheWrite.Value()
	if call.Outcome == tables.Errored && !prompt.Known() && !u.Output.Known() {
		return Cost{Gap: Unbilled}
	}
	period, as := t.period(call)
	if period == nil || period.Input == nil {
		return Cost{Gap: UnknownModel}
	}
	cost := Cost{Rates: rates(period, input), As: as}
	if call.Aggregate {
		base := rates(period, 0)
		cost.Rates, cost.TierUnknown = base, base != cost.Rates
	}
	long := u.CacheWrite1h.Value()
	switch {
	case long > write, u.Input.Known() && read+write > input:
		cost.Gap = Impossible
		return cost
	case u.InputAtLeast.Known() && !u.Input.Known():
		cost.Gap = PromptUnknown
	case !prompt.Known(), !u.Output.Known() && period.Output != nil:
		cost.Gap = NoUsage
	}
	r, reasoning := &cost.Rates, min(u.Reasoning.Value(), u.Output.Value())
	cost.NewInput = float64(max(input-read-write, 0)) * r.Input
	cost.CacheRead = float64(read) * r.CacheRead
	cost.CacheWrite = float64(write-long)*r.CacheWrite + float64(long)*r.CacheWrite1h
	cost.Output = float64(u.Output.Value()-reasoning)*r.Output + float64(reasoning)*r.Reasoning + r.Request
	return cost
}

func (t *Table) period(call *tables.Call) (period *catalog.Period, as string) {
	e, at := t.entry(names{call.Provider, call.Model, call.RequestModel, call.Server}), t.fixed
	if at.IsZero() {
		at = call.Start
	}
	if own := e.own.At(at); own != nil {
		return own, "config"
	}
	return e.listed.At(at), e.as
}

func rates(p *catalog.Period, prompt int64) Rates {
	const million = 1e6
	input, output := p.Input.For(prompt, 0), p.Output.For(prompt, 0)
	write := p.CacheWrite.For(prompt, input)
	return Rates{
		Input: input / million, Output: output / million, Reasoning: p.Reasoning.For(prompt, output) / million,
		CacheRead: p.CacheRead.For(prompt, input) / million, CacheWrite: write / million,
		CacheWrite1h: p.CacheWrite1h.For(prompt, write) / million, Request: p.Requests / 1000,
	}
}
