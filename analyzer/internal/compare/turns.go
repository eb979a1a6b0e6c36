package compare

import (
	"math"
	"strconv"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/internal/count"
)

func (r *Result) turnSection() report.Section {
	if !r.Baseline.Totals.Input.Known() && !r.Candidate.Totals.Input.Known() {
		return report.Section{}
	}
	labels := make([]string, max(len(r.Baseline.Turns), len(r.Candidate.Turns)))
	table := report.Table{Columns: report.Columns("Turn", ">Runs", ">New input", ">Cache read", ">Cache write", ">Output", ">Cost")}
	for i := range labels {
		if labels[i] = strconv.Itoa(i + 1); i+1 == shownTurns {
			labels[i] += "+"
		}
		row, after := []report.Cell{report.Text(labels[i])}, r.Candidate.turn(i).cells()
		for column, cell := range r.Baseline.turn(i).cells() {
			if cell != report.Unknown || after[column] != report.Unknown {
				cell = report.Text(cell.Text + " → " + after[column].Text)
			}
			row = append(row, cell)
		}
		table.Rows = append(table.Rows, row)
	}
	note := "Baseline → candidate. Each figure is the mean over the runs that reached the turn."
	if r.Baseline.Totals.Unpriced+r.Candidate.Totals.Unpriced > 0 {
		note += " A + marks one that lacks some calls."
	}
	section := longSection("Cost and cache per turn", table, note)
	section.Blocks = append(r.turnCharts(labels), section.Blocks...)
	return section
}

// turn returns an empty Turn if no conversation reached it.
func (a *Arm) turn(index int) *Turn {
	if index >= len(a.Turns) {
		return &Turn{}
	}
	return &a.Turns[index]
}

func (t *Turn) mean(tokens count.Count) float64 {
	return float64(tokens.Value()) / float64(max(t.Conversations, 1))
}

func (t *Turn) cells() []report.Cell {
	cells := []report.Cell{report.Int(t.Conversations)}
	for _, tokens := range []count.Count{t.NewInput, t.CacheRead, t.CacheWrite, t.Output} {
		cell := report.Unknown
		if tokens.Known() {
			cell = report.Int(int64(math.Round(t.mean(tokens))))
		}
		if tokens.Known() && t.Uncounted > 0 {
			cell.Text += "+"
		}
		cells = append(cells, cell)
	}
	mean := t.Sum
	if t.Cost.Known() {
		mean.Cost = totals.Dollars(t.Cost.Value() / float64(t.Conversations))
	}
	return append(cells, mean.CostCell())
}

func (r *Result) turnCharts(labels []string) []report.Block {
	growth := report.Lines{Title: "Input tokens so far, per conversation", XTitle: "Turn", YTitle: "Tokens", Labels: labels}
	var stacks []report.Stacks
	tallest := 0.0
	for side, arm := range r.arms() {
		if !arm.Totals.Input.Known() {
			continue
		}
		soFar, sum := report.Series{Name: sideNames[side]}, 0.0
		if arm.Totals.Uncounted > 0 {
			soFar.Name += " (at least)"
		}
		parts := []report.Series{{Name: "cache read"}, {Name: "cache write"}, {Name: "new input"}}
		first := 0
		if !arm.Totals.CacheRead.Plus(arm.Totals.CacheWrite).Known() {
			first, parts[2].Name = 2, "input (cache not reported)"
		}
		for _, turn := range arm.Turns {
			// Conversations that have ended stay in the mean, so the line ends at the arm's own figure.
			sum += float64(turn.Input.Value())
			soFar.Values = append(soFar.Values, sum/float64(len(arm.runs)))
			for i := range parts {
				parts[i].Values = append(parts[i].Values, turn.mean([]count.Count{turn.CacheRead, turn.CacheWrite, turn.NewInput}[i]))
			}
			tallest = max(tallest, turn.mean(turn.Input))
		}
		growth.Series = append(growth.Series, soFar)
		stacks = append(stacks, report.Stacks{Title: capital(sideNames[side]) + ": input per turn", XTitle: "Turn", YTitle: "Tokens", Labels: labels, Series: parts[first:]})
	}
	blocks := []report.Block{growth}
	for _, stack := range stacks {
		stack.Reach = tallest
		blocks = append(blocks, stack)
	}
	return blocks
}
