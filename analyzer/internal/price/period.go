package price

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
)

// A quote is the prices that were found for a call.
type quote struct {
	// Period is nil if there are none.
	*catalog.Period
	entry string
	// anyTier is as in a Tariff.
	anyTier bool
	// lacking says why the prices are not the call's. Only in fast mode are there any then, as a lower bound.
	lacking tables.Unpriced
}

// quote returns a route's prices at the time and service tier of a call. prompt is the size of its largest prompt, as far as that is known.
func (t *Table) quote(e *entry, call *tables.Call, prompt int64) quote {
	at, tier := t.fixed, call.Usage.Extras.Tier()
	if at.IsZero() {
		at = call.Start
	}
	if e.fast && tier == genai.TierStandard {
		tier = genai.TierFast
	}
	if t.fixed.IsZero() && !tables.Dated(at) && e.dependsOnDate(tier) {
		return quote{lacking: tables.NoDate}
	}
	if own := e.configured.ServiceTiers[tier].At(at); own != nil {
		return quote{Period: own, entry: tables.FromConfig}
	}
	if own := e.configured.Periods.At(at); own != nil {
		return quote{Period: own, entry: tables.FromConfig, anyTier: tier != genai.TierStandard && !e.fast}
	}
	standard := e.builtIn.Periods.At(at)
	if standard == nil || standard.Input == nil {
		return quote{lacking: tables.UnknownModel}
	}
	if tier == genai.TierStandard {
		return quote{Period: standard, entry: e.builtInName}
	}
	switch replaced := atTier(standard, e.builtIn.ServiceTiers[tier].At(at), prompt); {
	case replaced != nil:
		return quote{Period: replaced, entry: e.builtInName}
	case e.fast || tier == genai.TierFast:
		return quote{Period: standard, entry: e.builtInName, lacking: tables.FastMode}
	}
	return quote{lacking: tables.UnknownTier}
}

// atTier returns the standard prices with those of a service tier in their place. It is nil if
// the tier has none, or has none for a prompt so long that the standard ones rise.
func atTier(standard, tier *catalog.Period, prompt int64) *catalog.Period {
	if tier == nil || tier.Input != nil && tier.Input.Tiers == nil && standard.Input.For(prompt, 0) != standard.Input.Base {
		return nil
	}
	replaced := *standard
	for k, price := range tier.Prices() {
		if *price != nil {
			*replaced.Prices()[k] = *price
		}
	}
	return &replaced
}

// dependsOnDate reports whether the prices at a service tier change with the time.
func (e *entry) dependsOnDate(tier string) bool {
	periods := slices.Concat(e.configured.Periods, e.configured.ServiceTiers[tier])
	if len(periods) == 0 {
		periods = slices.Concat(e.builtIn.Periods, e.builtIn.ServiceTiers[tier])
	}
	return slices.ContainsFunc(periods, func(p catalog.Period) bool { return !p.From.IsZero() || p.Daily != nil })
}
