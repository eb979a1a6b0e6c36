package usability

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
)

// The rows that a section shows. JSON has them all.
const (
	shownCauses     = 4
	shownBlindSpots = 8
)

// TallyColumns heads the cells of a Tally.
var TallyColumns = report.Columns(">Judged", ">Usable", ">With repair", ">Lossy", ">Advice", ">Rejected", ">Unchecked")

// Cells shows a tally under TallyColumns.
func (t Tally) Cells() []report.Cell {
	return []report.Cell{
		report.Int(t.Judged()), report.Percent(t.WithoutRepair()), report.Percent(t.WithRepair()),
		report.Int(t.Lossy), report.Int(t.Advice), toned(t.Rejected, report.Bad), toned(t.Unchecked, report.Warn),
	}
}

// toned colours a count that is not 0.
func toned(n int64, tone report.Tone) report.Cell {
	cell := report.Int(n)
	if n > 0 {
		cell.Tone = tone
	}
	return cell
}

// exercised lists the layers that gave any verdict, and those that gave none.
func (s Summary) exercised() (some []digest.Layer, none []string) {
	for _, name := range passes.Names() {
		if tally := s.Layers[name].Tally; tally.Judged()+tally.Unchecked > 0 {
			some = append(some, name)
		} else {
			none = append(none, string(name))
		}
	}
	return some, none
}

// LayerSection shows each layer's usability.
func (s Summary) LayerSection() report.Section {
	const title = "Usability by layer"
	exercised, _ := s.exercised()
	if len(exercised) == 0 {
		return report.NewSection(title, report.Paragraph{Text: "No layer applied to any span."})
	}
	table := report.Table{Columns: slices.Concat(report.Columns("Layer"), TallyColumns, report.Columns(">Partly checked"))}
	for _, name := range exercised {
		tally := s.Layers[name].Tally
		table.Rows = append(table.Rows, slices.Concat([]report.Cell{report.Text(string(name))}, tally.Cells(), []report.Cell{report.Int(tally.Partial)}))
	}
	return report.NewSection(title, table,
		report.Note("Usable is ok over judged. With repair adds the exact and lossy repairs that were available; advice never counts."))
}

// CauseSection shows each layer's most frequent rejections and repairs. It is empty if there are none.
func (s Summary) CauseSection() report.Section {
	type finding struct {
		layer string
		Cause
	}
	findings := func(limit int) (list []finding) {
		for _, name := range passes.Names() {
			for _, cause := range s.Layers[name].topCauses(limit) {
				list = append(list, finding{string(name), cause})
			}
		}
		return list
	}
	columns := report.Columns("Layer", "Verdict", "Reason or operator", ">Count", "First seen (UTC)", "Trace")
	table := report.Excerpt(findings(math.MaxInt), findings(shownCauses), columns, func(f finding) []report.Cell {
		verdict := report.Cell{Text: string(f.Verdict), Tone: report.Warn}
		if f.Verdict == layers.Rejected {
			verdict.Tone = report.Bad
		}
		reason, _, _ := strings.Cut(f.Name, ":")
		return []report.Cell{
			report.Text(f.layer).Linked(report.LinkTo("--layer", f.layer, "--reason", reason)), verdict, report.Text(f.Name), report.Int(f.Count),
			report.Time(f.FirstSeen, "2006-01-02 15:04"), report.ID(f.Trace.String()),
		}
	})
	table.Kept = "the most frequent of each layer"
	return report.NewSection("Top findings", table)
}

// topCauses lists the most frequent faults, rejections first. A reason and an
// operator that are as frequent and begin on one span share a row.
func (l *Layer) topCauses(limit int) []Cause {
	reasons := slices.DeleteFunc(slices.Clone(l.Reasons), func(c Cause) bool { return !c.Verdict.Faulty() })
	slices.SortStableFunc(reasons, func(a, b Cause) int { return cmp.Compare(a.Verdict, b.Verdict) })
	reasons = reasons[:min(len(reasons), limit)]
	var operators []Cause
	for _, operator := range l.Operators {
		at := slices.IndexFunc(reasons, func(reason Cause) bool { reason.Name = operator.Name; return reason == operator })
		if at >= 0 && reasons[at].Name != operator.Name {
			reasons[at].Name += ": " + operator.Name
		} else if at < 0 && operator.Verdict == layers.Repaired && len(operators) < limit {
			operators = append(operators, operator)
		}
	}
	return append(reasons, operators...)
}

// Share shows n as a share of all calls.
func (o CallOutcomes) Share(n int64) report.Cell { return report.Percent(share(n, o.Calls)) }

// Section shows, side by side, how many calls succeeded and how many gave usable output.
func (o CallOutcomes) Section() report.Section {
	entry := func(name string, n int64) []report.Cell {
		return []report.Cell{report.Text(name), report.Int(n), o.Share(n)}
	}
	table := report.Table{SideBySide: true, Columns: report.Columns("Did the call succeed?", ">Calls", ">Share", "Was its output usable?", ">Calls", ">Share")}
	if o.Calls == 0 {
		return report.Section{}
	}
	requests := [][]report.Cell{entry("succeeded", o.Succeeded()), entry("errored", o.Errored), entry("cancelled", o.Cancelled)}
	for i, output := range [][]report.Cell{
		entry("usable", o.Usable), entry("unusable, has a repair", o.Repairable), entry("unusable, has none", o.Unusable-o.Repairable),
		entry("empty", o.Empty), entry("errored or cancelled", o.Errored+o.Cancelled), entry("unchecked", o.Unchecked),
	} {
		request := make([]report.Cell, len(output))
		if i < len(requests) {
			request = requests[i]
		}
		table.Rows = append(table.Rows, slices.Concat(request, output))
	}
	return report.NewSection("The two ledgers", table)
}

// ReasoningSection shows reasoning and its replay by step. It is empty if no call reasoned.
func (s Summary) ReasoningSection() report.Section {
	table := report.Table{Columns: report.Columns("Step in turn", ">Calls", ">Reasoned", ">Reasoning tokens a call", ">Replays judged", ">Replayed intact")}
	for _, step := range s.ReasoningByStep {
		name, mean := strconv.Itoa(step.Step), report.Unknown
		if step.Step == lastStep {
			name += "+"
		}
		if step.Reporting > 0 {
			mean = report.Int((step.ReasoningTokens.Value() + step.Reporting/2) / step.Reporting)
		}
		table.Rows = append(table.Rows, []report.Cell{
			report.Text(name), report.Int(step.Calls), report.Percent(share(step.Reasoned, step.Calls)),
			mean, report.Int(step.Replays), report.Percent(step.ReplayRate),
		})
	}
	return report.NewSection("Reasoning by step", table)
}

// CoverageSection shows what could not be judged and what would fix it. It is empty if all was judged.
func (s Summary) CoverageSection() report.Section {
	columns := report.Columns("Layer", "Not judged", ">Spans", "What would fix it")
	return report.NewSection("Coverage", report.Listed(s.Coverage, shownBlindSpots, columns, func(spot BlindSpot) []report.Cell {
		return []report.Cell{
			report.Text(string(spot.Layer)), report.Text(cmp.Or(spot.Reason, spot.Skipped+" skipped")), report.Int(spot.Count), report.Text(spot.Remedy),
		}
	})...)
}

// Conclusion says in a sentence or two how many calls did their job.
func (o CallOutcomes) Conclusion() report.Paragraph {
	if o.Calls == 0 {
		return report.Paragraph{Text: "There are no model calls.", Tone: report.Warn}
	}
	percent := func(n int64) string { return o.Share(n).Text }
	text := fmt.Sprintf("Of %s, %s succeeded", report.Plural(o.Calls, "model call"), percent(o.Succeeded()))
	switch {
	case o.Unchecked > 0 && o.Unchecked == o.Succeeded():
		return report.Paragraph{Text: text + ". Whether their output was usable could not be checked.", Tone: report.Warn}
	case o.Repairable > 0:
		text += fmt.Sprintf(" and %s gave usable output; the available repairs would make that %s.", percent(o.Usable), percent(o.Usable+o.Repairable))
	default:
		text += fmt.Sprintf(" and %s gave usable output.", percent(o.Usable))
	}
	if o.Unchecked > 0 {
		text += fmt.Sprintf(" Another %s could not be checked.", percent(o.Unchecked))
	}
	return report.Paragraph{Text: text, Lead: true}
}

// Caveats returns a sentence for each layer that was unchecked, partly checked or never exercised.
func (s Summary) Caveats() []string {
	var caveats []string
	exercised, idle := s.exercised()
	for _, name := range exercised {
		tally := s.Layers[name].Tally
		if tally.Unchecked > 0 {
			caveats = append(caveats, fmt.Sprintf("The %s layer could not check %s of %s.",
				name, report.Int(tally.Unchecked).Text, report.Plural(tally.Unchecked+tally.Judged(), "span")))
		}
		if tally.Partial > 0 {
			caveats = append(caveats, fmt.Sprintf("The %s layer skipped a check on %s of %s that it judged.",
				name, report.Int(tally.Partial).Text, report.Plural(tally.Judged(), "span")))
		}
	}
	if len(idle) > 0 {
		caveats = append(caveats, "Layers that nothing exercised: "+strings.Join(idle, ", ")+".")
	}
	return caveats
}
