package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

// How many rows a table has on one screen and in a long report, and how many labels and details a cause lists. JSON has them all.
const (
	briefRows    = 8
	longRows     = 50
	shownLabels  = 10
	shownDetails = 3
	// stepsAroundFault is how many steps before and after the first fault stay in a timeline that is too long.
	stepsAroundFault = 10
)

// Conclusion says how many failed runs have a cause, and how many of the flagged runs really failed.
func (d *Diagnosis) Conclusion() report.Section {
	c, runs := d.Counts, report.Plural(d.Totals.Conversations, "run")
	text := fmt.Sprintf("Flagged: %s of %s, for a step that went wrong and was not recovered from.", report.Number(c.Flagged), runs)
	if c.WithOutcome > 0 {
		text = fmt.Sprintf("Failed: %s of %s with a known outcome.", report.Number(c.Failed), report.Plural(c.WithOutcome, "run"))
		if c.Failed > 0 {
			text += fmt.Sprintf(" A cause is named for %s; for %s, %s.", report.Number(c.Explained), report.Number(c.Failed-c.Explained), noCause)
		}
		text += fmt.Sprintf(" Flagged: %s of %s", report.Number(c.Flagged), runs)
		if c.FlaggedWithOutcome > 0 {
			text += fmt.Sprintf(", and of those with an outcome %s failed, against %s of all runs", share(c.Explained, c.FlaggedWithOutcome), share(c.Failed, c.WithOutcome))
		}
		text += "."
	}
	if d.Result != nil {
		text += " " + d.Sentence()
	}
	return report.Section{Title: totals.Label("Conclusion", d.Totals.Sampled), Blocks: []report.Block{report.Paragraph{Text: text, Lead: true}}}
}

// Sections shows the causes, then the runs or their timelines. The tables are short enough for a terminal unless long is true.
func (d *Diagnosis) Sections(long bool) []report.Section {
	rows := briefRows
	if long {
		rows = longRows
	}
	sections := []report.Section{
		{Title: totals.Label("Causes", d.Totals.Sampled), Blocks: d.causes(rows)},
		{Title: "What to change", Blocks: d.changes(rows)},
	}
	if d.Result != nil {
		sections = append(sections, d.Section("Where failed runs left the passing ones", rows))
	}
	var opened []Run
	if d.opened {
		opened = slices.Collect(d.Runs.All)
	}
	if !slices.ContainsFunc(opened, func(r Run) bool { return r.Timeline != nil }) {
		return append(sections, report.Section{Title: "Runs: open one with --conversation", Blocks: d.runs(rows)})
	}
	for i, run := range opened {
		sections = append(sections, run.section(i+1))
	}
	return sections
}

func (k Kind) text() string {
	if k.Detail == "" {
		return string(k.Cause)
	}
	return string(k.Cause) + ": " + k.Detail
}

func (d *Diagnosis) causes(rows int) []report.Block {
	columns := report.Columns("Cause", "Layer", ">Runs", ">First in", ">Of those failed", ">Cost of those", ">Steps", ">Cost of steps")
	base := d.Counts.FailureRate
	if base != nil {
		columns = append(columns, report.Columns(">Failure rate", ">Base rate")...)
	}
	blocks := report.Listed(d.Groups, rows, columns, func(g *Group) []report.Cell {
		failed, runsCost := report.Unknown, report.Text("")
		if d.Counts.WithOutcome > 0 {
			failed = report.Int(g.FirstInFailed)
		}
		if g.First > 0 {
			runsCost = g.RunsLoss.CostCell()
		}
		cells := []report.Cell{
			report.Text(string(g.Cause)), report.Text(string(g.Layer)), report.Int(g.Runs), report.Int(g.First), failed, runsCost, report.Int(g.Steps), g.Loss.CostCell(),
		}
		if base != nil {
			cells = append(cells, g.rateCell(), report.Percent(base))
		}
		return cells
	})
	if first := slices.IndexFunc(d.Groups, (*Group).raisesNothing); first >= 0 {
		names := report.JoinFirst(d.Groups[first:], shownDetails, func(g *Group) string { return string(g.Cause) })
		blocks = append(blocks, report.Note("Marked * and ranked last, since their runs fail no more often than all runs: "+names+"."))
	}
	return blocks
}

func (g *Group) rateCell() report.Cell {
	cell := report.Percent(g.FailureRate)
	if g.WithOutcome > 0 {
		cell.Text += " of " + report.Number(g.WithOutcome)
	}
	if g.raisesNothing() {
		cell.Text, cell.Tone = "*"+cell.Text, report.Quiet
	}
	return cell
}

func (d *Diagnosis) changes(rows int) (blocks []report.Block) {
	for _, g := range d.Groups[:min(len(d.Groups), rows)] {
		text := fmt.Sprintf("%s: %s%s%s", g.Cause, g.Suggestion,
			frequencies("Steps", "%s", g.Details, shownDetails), frequencies("Invented labels", "%q", g.Labels, shownLabels))
		blocks = append(blocks, report.List{text}, g.Example.Link())
	}
	return blocks
}

// frequencies returns a sentence with a space before it, or nothing for an empty list.
func frequencies(title, verb string, list []Frequency, limit int) string {
	if len(list) == 0 {
		return ""
	}
	items := report.JoinFirst(list, limit, func(f Frequency) string { return fmt.Sprintf(verb+" (%s)", f.Value, report.Number(f.Count)) })
	return fmt.Sprintf(" %s: %s.", title, items)
}

func (d *Diagnosis) runs(rows int) []report.Block {
	return report.Streamed(d.Runs, rows, report.Columns("Conversation", "Outcome", ">Step", "Layer", "First fault that stands", ">Cost"), func(r Run) []report.Cell {
		step, layer, cause := report.Text(""), "", noCause
		if r.First != nil {
			step, layer, cause = report.Int(r.First.Step), string(r.First.Layer), r.First.text()
		}
		return []report.Cell{report.ID(r.ID).Linked(r.link()), report.Text(string(r.Outcome)), step, report.Text(layer), report.Text(cause), r.sum.CostCell()}
	})
}

// link opens the run at its first fault, or whole if it has none.
func (r *Run) link() report.Link {
	if r.First != nil {
		return r.First.Link()
	}
	return report.LinkTo("--conversation", r.ID)
}

func (r *Run) section(repeat int) report.Section {
	verdict := report.Paragraph{Text: fmt.Sprintf("Outcome: %s; %s.", r.Outcome, noCause)}
	if f := r.First; f != nil {
		verdict = report.Paragraph{Tone: report.Bad, Text: fmt.Sprintf("Outcome: %s. The first fault that stands is at step %d, layer %s, in trace %s: %s.",
			r.Outcome, f.Step, f.Layer, f.TraceID, f.text())}
	}
	table := report.Table{Columns: report.Columns(">Step", ">Turn", ">At", "Span", "Type", "Name", "Result", ">Cost", "Findings")}
	table.Kept = "those around the first fault, at both ends and with findings"
	seen, passedFirst := map[Kind]bool{}, false
	for i, s := range r.Timeline {
		var findings []string
		tone, cost := report.Plain, report.Text("")
		for _, f := range s.Findings {
			// An aside that recurs at every step would bury the faults.
			if f.Fate == Aside && seen[f.Kind] {
				continue
			}
			seen[f.Kind] = f.Fate == Aside
			fate := string(f.Fate)
			if f.Fate == NotRecovered && !passedFirst {
				passedFirst = true
				fate, tone = "FIRST, "+fate, report.Bad
			}
			kind := f.Kind
			if kind.Detail == s.Name {
				kind.Detail = ""
			}
			findings, tone = append(findings, fmt.Sprintf("%s (%s)", kind.text(), fate)), cmp.Or(tone, report.Warn)
		}
		if s.Type == typeCall {
			cost = s.Cost.Cell()
		}
		rank := report.Rank{report.AtAnEnd(i, len(r.Timeline)), float64(len(findings))}
		if r.First != nil && max(s.Number-r.First.Step, r.First.Step-s.Number) <= stepsAroundFault {
			rank[0] = 1
		}
		table.Add(rank,
			report.Int(s.Number), report.Int(s.Turn), report.Seconds(s.After), report.ID(s.SpanID), report.Text(s.Type), report.Text(s.Name),
			report.Text(s.Result), cost, report.Cell{Text: strings.Join(findings, "; "), Tone: tone},
		)
	}
	return report.Section{Title: "Timeline of " + r.ID, Repeat: repeat, Blocks: []report.Block{verdict, report.LinkTo("--conversation", r.ID), table}}
}

// Caveats returns a sentence for each thing that the diagnosis could not check.
func (d *Diagnosis) Caveats() []string {
	var caveats report.List
	c := d.Counts
	if d.hasOutcomes {
		caveats.AddIfAny(d.Totals.Conversations-c.WithOutcome, "run", "No clear outcome for %s.")
	} else {
		caveats = append(caveats, "Which runs failed is not known. Give --outcomes, or outcomes.attribute in the config.")
	}
	if c.Flagged > 0 {
		caveats = append(caveats, "A first fault is a mechanical sign, not proof of why a run failed.")
	}
	caveats.AddIfAny(c.Unchecked, "run", "Some steps of %s could not be judged; spanmend analyze says why.")
	caveats.AddIfAny(c.Incomplete, "run", "Incomplete: %s, in which an earlier fault or a recovery may not have been seen.")
	if slices.ContainsFunc(d.Groups, func(g *Group) bool { return g.Cause == reasonEnumNotOffered && len(g.Labels) == 0 }) {
		caveats = append(caveats, "The invented labels were not kept. Set evidence: content in the config to count them.")
	}
	if len(d.Groups) > 0 {
		caveats.AddIfAny(d.Totals.Estimated, "call", "Dollars rest on estimated token counts for %s.")
	}
	if d.Totals.Unpriced > 0 && len(d.Groups) > 0 {
		caveats = append(caveats, fmt.Sprintf("Dollars, at the prices of %s, leave out %s.", d.Totals.Prices.Name(), report.Plural(d.Totals.Unpriced, "unpriced call")))
	}
	return caveats
}

func share(part, whole int64) string { return report.Percent(rate(part, whole)).Text }
