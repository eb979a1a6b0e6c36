package totals

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/genai"
)

// A ServiceTier sums the calls at one tier. Their dollars are in the totals.
type ServiceTier struct {
	Tier  string     `json:"service_tier"`
	Calls int64      `json:"calls"`
	Cost  usd.Amount `json:"cost_usd"`
	// Unpriced counts those that Cost leaves out, and unknown those of them whose model has no price at this tier.
	Unpriced int64 `json:"unpriced_calls"`
	unknown  int64
}

// A ServerTool sums the fees for one of the provider's own tools. They are in the totals.
type ServerTool struct {
	Tool string     `json:"tool"`
	Uses int64      `json:"uses"`
	Cost usd.Amount `json:"cost_usd"`
	// Unpriced counts the uses that Cost leaves out: those with no known fee, and those of unpriced calls.
	Unpriced int64 `json:"unpriced_uses"`
}

// lineOf returns the line with a name, which it adds, in the order of names, if the list lacks it.
func lineOf[L ServiceTier | ServerTool](list *[]*L, name string, nameOf func(*L) *string) *L {
	at, found := slices.BinarySearchFunc(*list, name, func(line *L, name string) int { return cmp.Compare(*nameOf(line), name) })
	if !found {
		*list = slices.Insert(*list, at, new(L))
		*nameOf((*list)[at]) = name
	}
	return (*list)[at]
}

func (t *Totals) addExtras(w tables.Weight, e *genai.Extras, cost tables.Cost) {
	if e == nil || cost.Unpriced == tables.Unbilled {
		return
	}
	if name := e.Tier(); name != genai.TierStandard {
		tier := lineOf(&t.ServiceTiers, name, func(line *ServiceTier) *string { return &line.Tier })
		tier.Calls += w.Times()
		tier.Cost = tier.Cost.Plus(cost.USD)
		tier.Unpriced += w.If(!cost.Priced())
		tier.unknown += w.If(cost.Unpriced == tables.UnknownTier)
	}
	for i, each := range e.Uses() {
		uses := each.Value() * w.Times()
		if uses == 0 {
			continue
		}
		tool := lineOf(&t.ServerTools, genai.ServerTools[i], func(line *ServerTool) *string { return &line.Tool })
		if tool.Uses += uses; cost.Priced() && cost.Tariff.Fees[i].Known {
			tool.Cost = tool.Cost.Plus(usd.Of(cost.Tariff.Fees[i].USD))
		} else {
			tool.Unpriced += uses
		}
	}
}

// partsTable shows what of the cost went on service tiers and server tools.
func (t Totals) partsTable() report.Table {
	table := report.Table{Columns: report.Columns("Included in the cost", ">Count", ">Cost")}
	add := func(name, amount string, cost usd.Amount, unpriced int64) {
		table.Rows = append(table.Rows, []report.Cell{report.Text(name), report.Text(amount), CostCell(cost, unpriced)})
	}
	for _, tier := range t.ServiceTiers {
		add("service tier "+tier.Tier, report.Plural(tier.Calls, "call"), tier.Cost, tier.Unpriced)
	}
	for _, tool := range t.ServerTools {
		add("fees for "+tool.Tool, report.Plural(tool.Uses, "use"), tool.Cost, tool.Unpriced)
	}
	return table
}

// CostCell shows the dollars, with a "+" if some calls, tokens or fees are left out of them.
func (t Totals) CostCell() report.Cell { return CostCell(t.Cost, t.lacking()) }

// lacking counts the calls and the uses of tools of which Cost has less than all.
func (t Totals) lacking() int64 {
	lacking := t.Unpriced + t.OutputAtLeast
	for _, tool := range t.ServerTools {
		lacking += tool.Unpriced
	}
	return lacking
}

func (t Totals) extrasCaveats() (caveats report.List) {
	for _, tier := range t.ServiceTiers {
		if tier.unknown > 0 {
			caveats = append(caveats, fmt.Sprintf("No cost for %s at the service tier %s, for which no price is known. Add one with service_tier under prices in the config.",
				report.Plural(tier.unknown, "call"), tier.Tier))
		}
	}
	for _, tool := range t.ServerTools {
		caveats.AddIfAny(tool.Unpriced, "use", "The cost leaves out the fees for %s of the server tool "+tool.Tool+". Add "+tool.Tool+" to the model under prices in the config.")
	}
	caveats.AddIfAny(t.Assumed.TierAsAsked, "call", "Priced at the service tier that was asked for: %s with no record of the tier that answered.")
	caveats.AddIfAny(t.Assumed.AnyTier, "call", "The config's prices name no service_tier, and were also used for %s outside the standard tier.")
	return caveats
}
