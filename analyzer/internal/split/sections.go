package split

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/usability"
	"github.com/spanmend/spanmend/internal/judge/passes"
)

// Sections shows the groups: each layer's usability, then calls and tokens, or for tools their runs.
func (s *Split) Sections() []report.Section {
	groups := s.Groups()
	if len(groups) == 0 {
		return nil
	}
	by := " by " + strings.Join(s.keys, " and ")
	var sections []report.Section
	for _, layer := range passes.Names() {
		table := s.table(groups, usability.TallyColumns, "those with the most faults", func(g *Group) ([]report.Cell, report.Rank) {
			t := g.Layers[layer]
			if t == nil {
				return nil, nil
			}
			return t.Cells(), report.Rank{float64(t.Rejected + t.Repaired), float64(t.OK + t.Unchecked)}
		})
		sections = append(sections, report.NewSection("The "+string(layer)+" layer"+by, table))
	}
	if slices.Contains(s.keys, byTool) {
		return append(sections, report.NewSection("Tool runs"+by, s.table(groups, report.Columns(">Runs", ">Failed"), "those with the most failures", toolRunCells)))
	}
	columns := report.Columns(">Calls", ">Succeeded", ">Usable", ">With repair", ">Unchecked", ">Input", ">Output", ">Cost")
	return append(sections, report.NewSection("Calls and tokens"+by, s.table(groups, columns, "the costliest", callCells)))
}

// CostSection shows each group's tokens and dollars.
func (s *Split) CostSection() report.Section {
	columns := report.Columns(">Calls", ">Input", ">Cache read", ">Cache write", ">Output", ">Hit rate", ">Cost")
	return report.NewSection("Tokens and cost by "+strings.Join(s.keys, " and "), s.table(s.Groups(), columns, "the costliest", func(g *Group) ([]report.Cell, report.Rank) {
		t := g.Totals
		if t.Calls+t.Aggregates == 0 {
			return nil, nil
		}
		return []report.Cell{
			report.Int(t.Calls), report.Count(t.Input), report.Count(t.CacheRead), report.Count(t.CacheWrite), t.OutputCell(), report.Percent(t.HitRate()), t.CostCell(),
		}, report.Rank{t.Cost.Value(), float64(t.Input.Value())}
	}))
}

// table has a row for each group to which cells gives any.
func (s *Split) table(groups []*Group, columns []report.Column, kept string, cells func(*Group) ([]report.Cell, report.Rank)) report.Table {
	table := report.Table{Kept: kept}
	for _, key := range s.keys {
		table.Columns = append(table.Columns, report.Column{Title: key})
	}
	table.Columns = append(table.Columns, columns...)
	for _, group := range groups {
		figures, rank := cells(group)
		if figures == nil {
			continue
		}
		var names []report.Cell
		for _, value := range group.values {
			name := report.ID(value)
			if value == "" {
				name = report.Cell{Text: "(none)", Tone: report.Quiet}
			}
			names = append(names, name)
		}
		table.Add(rank, append(names, figures...)...)
	}
	return table
}

func toolRunCells(g *Group) ([]report.Cell, report.Rank) {
	if g.ToolRuns == 0 {
		return nil, nil
	}
	return []report.Cell{report.Int(g.ToolRuns), report.Int(g.FailedToolRuns)}, report.Rank{float64(g.FailedToolRuns), float64(g.ToolRuns)}
}

func callCells(g *Group) ([]report.Cell, report.Rank) {
	o := g.CallOutcomes
	if o.Calls+g.Totals.Aggregates == 0 {
		return nil, nil
	}
	return []report.Cell{
		report.Int(o.Calls), o.Share(o.Succeeded()), o.Share(o.Usable), o.Share(o.Usable + o.Repairable), report.Int(o.Unchecked),
		report.Count(g.Totals.Input), g.Totals.OutputCell(), g.Totals.CostCell(),
	}, report.Rank{g.Totals.Cost.Value(), float64(g.Totals.Input.Value()), float64(o.Calls)}
}
