package price

import (
	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

const million = 1e6

// Cost prices a call, real or imagined. Cache counts that were not reported count as none, and
// writes last five minutes unless the call says that they last an hour. A row with a weight is priced at the tier of its mean prompt.
func (t *Table) Cost(call *tables.Call) tables.Cost {
	u := &call.Usage
	whole := u.Whole()
	if call.Outcome == tables.Errored && !whole.Input.Known() && !u.Output.Known() {
		return tables.Cost{Unpriced: tables.Unbilled}
	}
	e := t.entry(routeNames{call.Provider, call.Model, call.RequestModel, call.Server})
	q := t.quote(e, call, largestPrompt(call))
	if q.Period == nil {
		return tables.Cost{Unpriced: q.lacking}
	}
	tariff := &tables.Tariff{Entry: q.entry, AnyTier: q.anyTier, Window: e.window()}
	cost, media := tables.Cost{Tariff: tariff}, mediaOf(u, q.Period)
	if impossible(u, media[:]) {
		cost.Unpriced = tables.ImpossibleCounts
		return cost
	}
	output, size := t.pricePasses(call, q.Period, &cost)
	tariff.Rates = rates(q.Period, size)
	tariff.AudioAsText = u.AudioInput.Value() > 0 && q.AudioInput == nil || u.AudioOutput.Value() > 0 && q.AudioOutput == nil
	tariff.ImagesAsText = imagesAsText(q, media[1], media[2])
	mediaInput, mediaOutput := premium(u, media[:], q.Period, size)
	cost.Input += mediaInput
	var tools float64
	tariff.Fees, tools = fees(u.Extras, q, call.Weight.Times())
	dollars := cost.Input + output + float64(min(u.Reasoning.Value(), u.Output.Value()))*(tariff.Reasoning-tariff.Output) + mediaOutput + tariff.Request*float64(call.Weight.Times()) + tools
	switch {
	case u.InputAtLeast.Known() && !u.Input.Known():
		cost.Unpriced = tables.PromptUnknown
	case !whole.Input.Known(), !u.Output.Known() && q.Output != nil:
		cost.Unpriced = tables.NoUsage
	case q.lacking != "":
		cost.Unpriced = q.lacking
	}
	if cost.Unpriced != "" {
		cost.AtLeast = dollars
	} else {
		cost.USD = usd.Of(dollars)
	}
	return cost
}

// largestPrompt returns the input of the call's largest pass, where a sum over several shows none.
func largestPrompt(call *tables.Call) (size int64) {
	switch u := &call.Usage; {
	case call.Aggregate:
	case u.Passes == nil:
		size = u.LeastInput().Value() / call.Weight.Times()
	default:
		for _, pass := range *u.Passes {
			if pass.Kind != genai.PassSum {
				size = max(size, pass.Input.Value())
			}
		}
	}
	return size
}

// impossible reports whether counts exceed the one that they are a part of.
func impossible(u *genai.Usage, media []medium) bool {
	var input, output count.Count
	for _, m := range media {
		input, output = input.Plus(m.Input), output.Plus(m.Output)
	}
	exceeds := func(part, whole count.Count) bool { return whole.Known() && part.Value() > whole.Value() }
	return u.CacheWrite1h.Value() > u.CacheWrite.Value() || exceeds(u.CacheRead.Plus(u.CacheWrite), u.Input) ||
		exceeds(input, u.Input) || exceeds(output, u.Output)
}

// pricePasses prices each pass as text, by its own model and tier, and notes in cost all but the dollars for output.
// own has the prices of the call's model, and size is the input that decided the tier of that model's last pass.
func (t *Table) pricePasses(call *tables.Call, own *catalog.Period, cost *tables.Cost) (output float64, size int64) {
	passes := genai.Passes{call.Usage.Whole()}
	if call.Usage.Passes != nil {
		passes = call.Usage.AllPasses()
	}
	for i := range passes {
		pass, prices := &passes[i], own
		if pass.Kind == genai.PassDeclined {
			continue
		}
		if pass.Model != "" || pass.Kind == genai.PassSide {
			other := t.quote(t.entry(routeNames{provider: call.Provider, model: pass.Model, server: call.Server}), call, pass.Input.Value())
			if prices = other.Period; prices == nil {
				cost.Unpriced = tables.UnknownPassModel
				continue
			}
		}
		input := pass.Input.Value() / call.Weight.Times()
		if pass.Kind == genai.PassSum || call.Aggregate {
			cost.Tariff.TierUnknown, input = cost.Tariff.TierUnknown || rates(prices, input) != rates(prices, 0), 0
		}
		if pass.Kind != genai.PassSide {
			size = input
		}
		r := rates(prices, input)
		all, writes := inputDollars(pass, r)
		cost.Input, cost.CacheWrite = cost.Input+all, cost.CacheWrite+writes
		output += float64(pass.Output.Value()) * r.Output
	}
	return output, size
}

// inputDollars prices all of a pass's input as text. writes is the part that pays for cache writes.
func inputDollars(p *genai.Pass, r tables.Rates) (all, writes float64) {
	read, write := p.CacheRead.Value(), p.CacheWrite.Value()
	long := min(p.CacheWrite1h.Value(), write)
	writes = float64(write-long)*r.CacheWrite + float64(long)*r.CacheWrite1h
	return float64(max(p.Input.Value()-read-write, 0))*r.Input + float64(read)*r.CacheRead + writes, writes
}

func rates(p *catalog.Period, prompt int64) tables.Rates {
	input, output := p.Input.For(prompt, 0), p.Output.For(prompt, 0)
	write := p.CacheWrite.For(prompt, input)
	return tables.Rates{
		Input: input / million, Output: output / million, Reasoning: p.Reasoning.For(prompt, output) / million,
		CacheRead: p.CacheRead.For(prompt, input) / million, CacheWrite: write / million,
		CacheWrite1h: p.CacheWrite1h.For(prompt, write) / million, Request: p.Requests / 1000,
	}
}
