package ledger

import (
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

// Conclusion opens a long report with the cost, and the largest things that could be saved.
func (l *Ledger) Conclusion() report.Section {
	t := &l.Totals
	lead := fmt.Sprintf("%s in %s cost %s", report.Plural(t.Calls, "call"), report.Plural(t.Conversations, "conversation"), t.Cost.Cell().Text)
	switch {
	case !t.Cost.Known():
		lead = fmt.Sprintf("The cost of %s in %s is not known", report.Plural(t.Calls, "call"), report.Plural(t.Conversations, "conversation"))
	case t.Unpriced > 0:
		lead += fmt.Sprintf(", not counting the %s of them that are unpriced", report.Percent(&t.UnpricedShare).Text)
	}
	var missed, wasted Loss
	for _, cause := range l.MissCauses {
		missed.Add(cause.Loss)
	}
	for _, waste := range l.Waste {
		wasted.Add(waste.Loss)
	}
	cards := report.Cards{
		{Label: "Cost", Value: t.CostCell().Text, Note: "prices of " + t.Prices.Date},
		{Label: "Cache hit rate", Value: report.Percent(t.CacheHitRate).Text, Note: "cache read over input"},
	}
	var points report.List
	for _, route := range l.Routes[:min(len(l.Routes), longRows)] {
		if stateTones[route.State] == report.Bad {
			points = append(points, fmt.Sprintf("The cache of %s is %s: %s.", route.Route, route.State, route.Sentence))
		}
	}
	if missed.Calls > 0 {
		cards = append(cards, missed.card("Cache misses"))
		points = append(points, fmt.Sprintf("Cache misses: %s; the largest cause is %s.", missed.text(), l.MissCauses[0].Cause))
	}
	if wasted.Calls > 0 {
		cards = append(cards, wasted.card("Waste"))
		points = append(points, fmt.Sprintf("Waste: %s; the largest part is %s.", wasted.text(), l.Waste[0].text()))
	}
	if missed.Calls > 0 && wasted.Calls > 0 {
		points = append(points, "Misses and waste can overlap, so their sum is not a saving.")
	}
	blocks := []report.Block{report.Paragraph{Text: lead + ".", Lead: true}, cards}
	if points != nil {
		blocks = append(blocks, points)
	}
	return report.Section{Title: totals.Label("Conclusion", t.Sampled), Blocks: blocks}
}

func (l Loss) card(label string) report.Card {
	return report.Card{Label: label, Value: l.CostCell().Text, Note: report.Plural(l.Calls, "call"), Tone: report.Warn}
}

func (l Loss) text() string {
	return fmt.Sprintf("%s, %s tokens, %s", report.Plural(l.Calls, "call"), report.Count(l.Tokens).Text, l.CostCell().Text)
}
