package whatif

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
)

const (
	// leastSaving is the fewest dollars that a report shows, and so that count as something.
	leastSaving = 0.00005
	// leadingSavings is how many savings open a report, and leastShare the part of the bill that each must be.
	leadingSavings = 3
	leastShare     = 0.01
)

// A Saving is one thing to change.
type Saving struct {
	// Change is the value of --what-if that asks for it, or a heading of waste.
	Change  string          `json:"change"`
	Saving  usd.Amount      `json:"saving_usd"`
	Share   *float64        `json:"saving_share"`
	Advice  string          `json:"advice"`
	Example *ledger.Example `json:"example,omitempty"`
}

func largestSavings(rows []*Row, l *ledger.Ledger) []Saving {
	savings := []Saving{}
	for _, row := range rows {
		// A combination is no advice if one of its parts saves as much alone.
		parts := strings.Split(row.Flag, ",")
		if len(parts) > 1 && slices.ContainsFunc(rows, func(o *Row) bool { return slices.Contains(parts, o.Flag) && o.Saving.Value() >= row.Saving.Value() }) {
			continue
		}
		saving := Saving{row.Flag, row.Saving, row.Share, row.Advice, row.Example}
		if row.MayBeHad && !strings.Contains(row.Change, nameCache) {
			saving.Advice += " With no cache reads reported, some of this may already be had."
		}
		savings = append(savings, saving)
	}
	for _, waste := range l.Waste {
		savings = append(savings, Saving{string(waste.Heading), waste.Cost, shareOf(waste.Cost, l), waste.Advice(), &waste.Example})
	}
	savings = slices.DeleteFunc(savings, func(s Saving) bool { return s.Share == nil || *s.Share < leastShare })
	slices.SortStableFunc(savings, func(a, b Saving) int { return cmp.Compare(b.Saving.Value(), a.Saving.Value()) })
	savings = slices.CompactFunc(savings, func(a, b Saving) bool { return a.Saving == b.Saving && a.Advice == b.Advice })
	return savings[:min(len(savings), leadingSavings)]
}

// Lead opens a report with the largest savings.
func (r *Result) Lead() report.Section {
	t := &r.ledger.Totals
	section := report.Section{Title: totals.Label("Largest savings", t.Sampled)}
	var unreplayed report.List
	unreplayed.AddIfAny(r.unreplayed, "call", "No change was tried on %s whose counts are sums or estimates, or that have no time or no sources.")
	switch {
	case !t.Cost.Known():
		return section
	case len(r.Savings) == 0:
		section.Blocks = []report.Block{report.Paragraph{Text: fmt.Sprintf(
			"No change that was tried saves %.0f%% of %s. --what-if tries another model, a cap on results or compaction.", 100*leastShare, t.CostCell().Text)}, unreplayed}
		return section
	}
	columns := report.Columns("Change to make", ">Saving", ">Share")
	section.Blocks = report.Listed(r.Savings, leadingSavings, columns, func(s Saving) []report.Cell {
		advice := report.Text(s.Advice)
		if s.Example != nil {
			advice = advice.Linked(s.Example.Link())
		}
		return []report.Cell{advice, s.Saving.Cell(), report.Percent(s.Share)}
	})
	note := "Shares are of " + t.CostCell().Text + "."
	if len(r.Savings) > 1 {
		note += " The savings overlap, so do not add them up; --what-if A,B prices two changes together."
	}
	section.Blocks = append(section.Blocks, report.Note(note), unreplayed)
	return section
}

// Section shows every row, and what each assumes.
func (r *Result) Section() report.Section {
	blocks := report.Listed(r.Rows, len(r.Rows), report.Columns("What if", ">Cost", ">Saving", ">Share"), func(row *Row) []report.Cell {
		return []report.Cell{report.ID(row.Flag), row.Cost.Cell(), row.Saving.Cell(), report.Percent(row.Share)}
	})
	// An assumption that several rows share is stated once.
	var texts []string
	flags := map[string][]string{}
	for _, row := range r.Rows {
		for _, text := range row.Assumptions {
			if flags[text] = append(flags[text], row.Flag); len(flags[text]) == 1 {
				texts = append(texts, text)
			}
		}
	}
	var assumptions report.List
	for _, text := range texts {
		assumptions = append(assumptions, report.Join(flags[text])+": "+text)
	}
	return report.NewSection(totals.Label("What each change would save", r.ledger.Totals.Sampled), append(blocks, assumptions)...)
}
