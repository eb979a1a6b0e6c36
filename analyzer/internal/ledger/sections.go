package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

// How many rows a table has on one screen, and in a long report. JSON has them all.
const (
	briefRows = 5
	longRows  = 12
)

// Sections shows the ledger: turn by turn if opened is true, else as a summary.
// The tables are short enough for a terminal unless long is true.
func (l *Ledger) Sections(opened, long bool) []report.Section {
	rows, turns, growth := briefRows, briefTurns, Curves{{Growth: l.Growth}}
	if long {
		rows, turns = longRows, longTurns
	}
	section := func(title string, blocks []report.Block) report.Section {
		return report.Section{Title: totals.Label(title, l.Totals.Sampled), Blocks: blocks}
	}
	sections := []report.Section{l.Totals.Section(), section("Routes", routeBlocks(l.Routes, 2*rows))}
	if opened {
		var charts []report.Block
		if l.Conversations.Len() == 1 {
			charts = growth.charts()
		}
		for i, c := range slices.Collect(l.Conversations.All) {
			sections = append(sections, l.Open(c).sections(i+1, charts)...)
		}
	} else {
		sections = append(sections, growth.section(turns), section("Costliest conversations: open one with --conversation", conversationBlocks(l.Conversations, rows)))
	}
	var notFound []string
	for _, part := range []struct {
		// name, if set, is how the last line says that the analysis found nothing.
		title, name string
		blocks      []report.Block
	}{
		{"Why the cache missed", "", missBlocks(l.MissCauses)},
		{"Resume or rerun: mean turn", "", append(resumeBlocks(l.Routes, rows, long), fallbackBlocks(l.Fallbacks, rows)...)},
		{"Waste", "waste", wasteBlocks(l.Waste, l.Replays, rows)},
		{"History compaction", "compaction", compactionBlocks(l.Compactions, rows)},
		{"Counts that do not add up", "counts that do not add up", reconcileBlocks(l.Mismatches, l.Impossible, rows)},
	} {
		if found := section(part.title, part.blocks); !found.Empty() {
			sections = append(sections, found)
		} else if part.name != "" {
			notFound = append(notFound, part.name)
		}
	}
	if notFound != nil {
		sections = append(sections, report.Section{Blocks: []report.Block{report.Note("Looked for and not found: " + strings.Join(notFound, ", ") + ".")}})
	}
	return sections
}

// Caveats returns a sentence for each thing that the ledger could not check.
func (l *Ledger) Caveats() []string {
	caveats := report.List(l.Totals.Caveats())
	caveats.AddIfAny(l.Unrecorded, "call", "The prompts of %s were not recorded whole, so what changed in them, and any replay, cannot be seen.")
	caveats.AddIfAny(l.Summed, "call", "The input of %s is a sum over several passes, as with server tools, so cache misses there and on the next call cannot be seen.")
	caveats.AddIfAny(l.Unjoined, "trace",
		"No conversation id on %s with an earlier history, so each stands alone. Set gen_ai.conversation.id to see growth and misses across turns.")
	return caveats
}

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
		{Label: "Cost", Value: t.CostCell().Text, Note: "prices of " + t.Prices.Name()},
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
	blocks := []report.Block{report.Paragraph{Text: lead + ".", Lead: true}, cards, points}
	return report.Section{Title: totals.Label("Conclusion", t.Sampled), Blocks: blocks}
}

func (l Loss) card(label string) report.Card {
	return report.Card{Label: label, Value: l.CostCell().Text, Note: report.Plural(l.Calls, "call"), Tone: report.Warn}
}

func (l Loss) text() string {
	return fmt.Sprintf("%s, %s tokens, %s", report.Plural(l.Calls, "call"), report.Count(l.Tokens).Text, l.CostCell().Text)
}
