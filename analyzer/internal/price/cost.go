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
// writes last five minutes unless the call says that they last an hour.
func (t *Table) Cost(call *tables.Call) tables.Cost {
	u := &call.Usage
	whole := u.Whole()
	if call.Outcome == tables.Errored && !whole.Input.Known() && !u.Output.Known() {
		return tables.Cost{Unpriced: tables.Unbilled}
	}
	e := t.entry(routeNames{call.Provider, call.Model, call.RequestModel, call.Server})
	if t.lacksDate(e, call) {
		return tables.Cost{Unpriced: tables.NoDate}
	}
	period, entryName := t.period(e, call)
	if period == nil {
		return tables.Cost{Unpriced: tables.UnknownModel}
	}
	tariff := &tables.Tariff{Entry: entryName, Window: e.window()}
	cost := tables.Cost{Tariff: tariff}
	if impossible(u) {
		cost.Unpriced = tables.ImpossibleCounts
		return cost
	}
	output, size := t.pricePasses(call, period, &cost)
	tariff.Rates = rates(period, size)
	tariff.AudioAsText = u.AudioInput.Value() > 0 && period.AudioInput == nil || u.AudioOutput.Value() > 0 && period.AudioOutput == nil
	audioInput, audioOutput := audioPremium(u, period, size)
	cost.Input += audioInput
	dollars := cost.Input + output + float64(min(u.Reasoning.Value(), u.Output.Value()))*(tariff.Reasoning-tariff.Output) + audioOutput + tariff.Request
	switch {
	case u.InputAtLeast.Known() && !u.Input.Known():
		cost.Unpriced = tables.PromptUnknown
	case !whole.Input.Known(), !u.Output.Known() && period.Output != nil:
		cost.Unpriced = tables.NoUsage
	case e.fast && entryName != tables.FromConfig:
		cost.Unpriced = tables.FastMode
	}
	if cost.Unpriced != "" {
		cost.AtLeast = dollars
	} else {
		cost.USD = usd.Of(dollars)
	}
	return cost
}

// impossible reports whether a count exceeds the one that it is a part of.
func impossible(u *genai.Usage) bool {
	exceeds := func(part, whole count.Count) bool { return whole.Known() && part.Value() > whole.Value() }
	return u.CacheWrite1h.Value() > u.CacheWrite.Value() || exceeds(u.CacheRead.Plus(u.CacheWrite), u.Input) ||
		exceeds(u.AudioInput, u.Input) || exceeds(u.AudioOutput, u.Output)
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
			if prices, _ = t.period(t.entry(routeNames{provider: call.Provider, model: pass.Model, server: call.Server}), call); prices == nil {
				cost.Unpriced = tables.UnknownPassModel
				continue
			}
		}
		input := pass.Input.Value()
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

// audioPremium returns what a call's audio tokens cost above the price of text.
// Where the cache counts do not say how much is audio, the text is taken to be cached first.
func audioPremium(u *genai.Usage, p *catalog.Period, prompt int64) (ofInput, ofOutput float64) {
	audio, read := u.AudioInput.Value(), u.CacheRead.Value()
	uncached := u.Whole().Input.Value() - read - u.CacheWrite.Value()
	cached := min(max(u.AudioCacheRead.Value(), audio-uncached), read)
	if u.AudioInput.Known() {
		cached = min(cached, audio)
	}
	input, output := p.Input.For(prompt, 0), p.Output.For(prompt, 0)
	audioInput := p.AudioInput.For(prompt, input)
	audioRead := p.AudioCacheRead.For(prompt, p.CacheRead.For(prompt, audioInput))
	return (float64(max(min(audio-cached, uncached), 0))*(audioInput-input) + float64(cached)*(audioRead-p.CacheRead.For(prompt, input))) / million,
		float64(u.AudioOutput.Value()) * (p.AudioOutput.For(prompt, output) - output) / million
}

// period returns the prices that hold for a call, or nil if there are none for its tokens.
func (t *Table) period(e *entry, call *tables.Call) (period *catalog.Period, entryName string) {
	at := t.fixed
	if at.IsZero() {
		at = call.Start
	}
	if own := e.configured.Periods.At(at); own != nil {
		return own, tables.FromConfig
	}
	if period = e.builtIn.Periods.At(at); period == nil || period.Input == nil {
		return nil, ""
	}
	return period, e.builtInName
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
