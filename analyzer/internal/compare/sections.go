package compare

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usability"
	"github.com/spanmend/spanmend/internal/judge/passes"
)

// Body returns the sections that follow the opening. Some are empty.
func (r *Result) Body() []report.Section {
	shifts := r.CostShifts.Section()
	shifts.Long = !r.Metrics[costMetric].detected()
	figures := totals.LabelAll(r.Baseline.Totals.Sampled || r.Candidate.Totals.Sampled,
		r.chartSection(), r.detectedSection(), shifts, r.undetectedSection(), r.layerSection(), r.outcomeSection(), r.totalSection())
	faults := r.Candidate.CauseSection()
	faults.Title, faults.Long = "The candidate's most frequent faults", true
	turns := ledger.Curves{{Name: "Baseline", Growth: r.Baseline.Growth}, {Name: "Candidate", Growth: r.Candidate.Growth}}.Section()
	return append(slices.Insert(figures, 1, r.divergenceSection(), r.armSection()), turns, r.failedRunSection(), faults, r.leftOutSection(), r.methodSection())
}

func (r *Result) armSection() report.Section {
	table := report.Table{Columns: report.Columns("What", "Baseline", "Candidate", "Compared")}
	add := func(title, standing string, text func(side int) string) {
		table.Rows = append(table.Rows, []report.Cell{report.Text(title), report.Text(text(baseline)), report.Text(text(candidate)), report.Text(standing)})
	}
	for _, facet := range r.Facets {
		add(facet.title, strings.ReplaceAll(string(facet.Standing), "_", " "), func(side int) string { return facet.sides()[side].text() })
		if facet.Standing != Differs {
			table.Rows[len(table.Rows)-1][3].Tone = report.Quiet
		}
	}
	const minute = "2006-01-02 15:04"
	add("from (UTC)", "", func(side int) string { return report.Time(r.arms()[side].Start, minute).Text })
	add("to (UTC)", "", func(side int) string { return report.Time(r.arms()[side].End, minute).Text })
	if r.Baseline.Totals.Cost.Known() || r.Candidate.Totals.Cost.Known() {
		add("priced as of", "", func(int) string { return report.Time(r.Method.PricedAt, time.DateOnly).Text })
	}
	return report.Section{Title: "What differs between the arms", Blocks: []report.Block{table}}
}

func (v Values) text() string {
	const shown = 3
	switch v.Distinct {
	case 0:
		return report.Unknown.Text
	case 1:
		return v.Top[0].Value
	}
	var parts []string
	for _, value := range v.Top[:min(len(v.Top), shown)] {
		parts = append(parts, fmt.Sprintf("%s (%s)", value.Value, report.Int(value.Conversations).Text))
	}
	if v.Distinct > shown {
		parts = append(parts, report.Int(v.Distinct-shown).Text+" more")
	}
	return report.Join(parts)
}

func (r *Result) chartSection() report.Section {
	charts := map[bool]*report.Intervals{
		false: {Title: "Rates", XTitle: "Candidate minus baseline, in percentage points. Lines are 95% intervals."},
		true:  {Title: "Amounts", XTitle: "Change from the baseline, in percent. Lines are 95% intervals."},
	}
	for _, d := range r.withFindings(Worse, Better, Changed, NoDetectableDifference) {
		if change, chart := d.change(), charts[d.Unit.IsAmount()]; change != nil {
			chart.Rows = append(chart.Rows, report.Interval{
				Label: d.metric.Title, Text: d.changeText() + " (" + d.rangeText() + ")", Note: d.findingText(), Tone: d.tone(),
				Effect: 100 * change.Estimate, Low: 100 * change.Low, High: 100 * change.High,
			})
		}
	}
	return longSection("Differences at a glance", *charts[false], *charts[true])
}

func (r *Result) differenceTable(differences []*Difference, last string, lastCell func(*Difference) report.Cell) []report.Block {
	table := report.Table{Columns: report.Columns("Metric", ">Baseline", ">Candidate", ">Change", ">95% interval", ">n", ">p", ">Holm p", last)}
	for _, d := range differences {
		n := report.Text(report.Int(d.Baseline.N).Text + " + " + report.Int(d.Candidate.N).Text)
		if d.sample.Paired {
			n = report.Int(d.N)
		}
		change := report.Text(d.changeText())
		if interval := d.change(); interval != nil {
			change.Raw = strconv.FormatFloat(interval.Estimate, 'f', 6, 64)
		}
		table.Rows = append(table.Rows, []report.Cell{
			report.Text(d.metric.Title), d.Unit.Cell(d.Baseline.Value), d.Unit.Cell(d.Candidate.Value),
			change, report.Text(d.rangeText()), n, pCell(*d.P), pCell(*d.PAdjusted), lastCell(d),
		})
	}
	blocks := []report.Block{table}
	// explain adds a note on the intervals that seem to contradict their findings.
	explain := func(applies func(*Difference) bool, format string) {
		if noted := slices.DeleteFunc(slices.Clone(differences), func(d *Difference) bool { return !applies(d) }); len(noted) > 0 {
			blocks = append(blocks, report.Note(fmt.Sprintf(format, titles(noted))))
		}
	}
	explain((*Difference).unconfirmed, "Not confirmed: %s. The interval and p are for one metric alone, and speak against chance; Holm p allows for how many were tried, and decides.")
	explain((*Difference).stopsAtZero, "The interval stops at 0 for %s: the test gives the direction, but the change may be very small.")
	return blocks
}

func (r *Result) detectedSection() report.Section {
	return report.Section{Title: "Detected differences", Blocks: r.differenceTable(r.withFindings(Worse, Better, Changed), "Candidate is", func(d *Difference) report.Cell {
		cell := report.Cell{Text: string(d.Finding), Tone: d.tone()}
		if flags := examplesOf(d.metric.Name); d.Finding == Worse && flags != nil {
			return cell.Linked(report.LinkTo(flags...))
		}
		return cell
	})}
}

// examplesOf returns the flags of show that select the steps which count against a metric, or nil if no single step does.
func examplesOf(name string) []string {
	if _, layer, ofLayer := strings.Cut(name, "."); ofLayer {
		return []string{"--layer", layer}
	}
	return map[string][]string{"failed_calls": {"--reason", "call-failed"}, "reasoning_replay": {"--layer", "reasoning"}}[name]
}

func (r *Result) undetectedSection() report.Section {
	undetected := r.withFindings(NoDetectableDifference)
	blocks := r.differenceTable(undetected, ">Smallest detectable", func(d *Difference) report.Cell {
		switch {
		case d.Detectable == nil:
			return report.Cell{Text: "none", Tone: report.Quiet}
		case d.change() == nil:
			return d.Unit.Cell(d.Detectable)
		case d.Unit.IsAmount():
			return report.Text(d.Unit.Size(*d.Detectable / *d.Baseline.Value))
		}
		return report.Text(d.Unit.Size(*d.Detectable))
	})
	if len(undetected) > 0 {
		blocks = append(blocks, report.Paragraph{Tone: report.Quiet, Text: "The last column is about the smallest change that this sample could have shown. A smaller one may well exist."})
	}
	return report.Section{Title: "No detectable difference", Blocks: blocks}
}

func (r *Result) layerSection() report.Section {
	table := report.Table{Columns: append(report.Columns("Layer", "Arm"), usability.TallyColumns...)}
	for _, layer := range passes.Names() {
		tallies := [2]usability.Tally{r.Baseline.Layers[layer].Tally, r.Candidate.Layers[layer].Tally}
		if tallies == [2]usability.Tally{} {
			continue
		}
		for side, name := range sideNames {
			table.Rows = append(table.Rows, append([]report.Cell{report.Text(string(layer)), report.Text(name)}, tallies[side].Cells()...))
		}
	}
	return longSection("Usability by layer", r.withRulesNote(table)...)
}

// withRulesNote says below a table of both arms' verdicts if they were made by different versions of the rules.
func (r *Result) withRulesNote(table report.Table) []report.Block {
	if len(r.Method.DifferingRules) == 0 || len(table.Rows) == 0 {
		return []report.Block{table}
	}
	return []report.Block{table, report.Note("Different versions of the rules decided what is usable, so the arms are not comparable in that.")}
}

func longSection(title string, blocks ...report.Block) report.Section {
	return report.Section{Title: title, Long: true, Blocks: blocks}
}

func (r *Result) outcomeSection() report.Section {
	table := report.Table{Columns: report.Columns("Arm", ">Calls", ">Succeeded", ">Usable", ">Unusable", ">Empty", ">Errored", ">Cancelled", ">Unchecked")}
	for side, arm := range r.arms() {
		l := arm.CallOutcomes
		table.Rows = append(table.Rows, []report.Cell{
			report.Text(sideNames[side]), report.Int(l.Calls), l.Share(l.Succeeded()), l.Share(l.Usable),
			report.Int(l.Unusable), report.Int(l.Empty), report.Int(l.Errored), report.Int(l.Cancelled), report.Int(l.Unchecked),
		})
	}
	return longSection("Calls that succeeded, and calls that were usable", r.withRulesNote(table)...)
}

func (r *Result) totalSection() report.Section {
	table := report.Table{Columns: report.Columns("Arm", ">Conversations", ">Input", ">Cache read", ">Cache write", ">Output", ">Reasoning", ">Cost")}
	for side, arm := range r.arms() {
		t := &arm.Totals
		table.Rows = append(table.Rows, []report.Cell{
			report.Text(sideNames[side]), report.Int(t.Conversations), report.Count(t.Input), report.Count(t.CacheRead),
			report.Count(t.CacheWrite), t.OutputCell(), report.Count(t.Reasoning), t.CostCell(),
		})
	}
	return longSection("Tokens and dollars", table, report.Note("Both arms have the prices that held on the day of the last run, so a change in list prices is no change in cost."))
}

// shownFailedRuns is how many failed runs a report lists. JSON has them all.
const shownFailedRuns = 10

func (r *Result) failedRunSection() report.Section {
	if len(r.FailedRuns) == 0 {
		return report.Section{}
	}
	title, columns := "Runs that the candidate failed", report.Columns("Conversation", "Trace")
	if r.Method.PairBy != "" {
		title, columns = "Tasks that the candidate lost", report.Columns("Task", "Candidate's failed trace", "Baseline's successful trace")
	}
	table := report.Excerpt(r.FailedRuns, r.FailedRuns[:min(len(r.FailedRuns), shownFailedRuns)], columns, func(run FailedRun) []report.Cell {
		link := report.Link{Flags: []string{"--conversation", run.Conversation}, Against: run.baselineConversation, InBaseline: run.baselineConversation != ""}
		if r.Method.PairBy != "" {
			return []report.Cell{report.Text(run.Task).Linked(link), report.ID(run.Trace.String()), report.ID(run.BaselineTrace.String())}
		}
		return []report.Cell{report.Text(run.Conversation).Linked(link), report.ID(run.Trace.String())}
	})
	return longSection(title, table, report.Note("spanmend diagnose looks for a mechanical cause in each."))
}

func (r *Result) divergenceSection() report.Section {
	if r.Result == nil || len(r.FailedRuns) == 0 {
		return report.Section{}
	}
	return r.Section("Where the lost tasks left the passing runs", shownFailedRuns)
}

func (r *Result) leftOutSection() report.Section {
	table := report.Table{Columns: report.Columns("Why", ">Baseline", ">Candidate", ">Neither", "First trace")}
	for _, group := range r.LeftOut {
		table.Rows = append(table.Rows, []report.Cell{
			report.Text(group.Explanation), report.Int(group.Baseline), report.Int(group.Candidate), report.Int(group.Neither), report.ID(group.Traces[0].String()),
		})
	}
	return report.Section{Title: "Conversations left out", Blocks: []report.Block{table}}
}

var testNames = []struct {
	test stats.Test
	name string
}{
	{stats.TestFisher, "Fisher's exact test"},
	{stats.TestMcNemar, "the exact McNemar test"},
	{stats.TestPermutation, "a permutation test"},
	{stats.TestPairedPermutation, "a permutation test within tasks"},
}

func (r *Result) methodSection() report.Section {
	unit := "The unit is the conversation, since the calls within one are not independent."
	if r.Method.PairBy != "" {
		unit = "The unit is the task, matched by " + r.Method.PairBy + "."
	}
	if r.Method.RepeatedTrials {
		unit += " Repeated trials of a task are averaged, so each task counts once."
	}
	points := report.List{unit}
	for _, test := range testNames {
		if used := slices.DeleteFunc(r.withFindings(Worse, Better, Changed, NoDetectableDifference), func(d *Difference) bool { return d.Test != test.test }); len(used) > 0 {
			which := titles(used)
			if len(used) > namedMetrics {
				which = report.Plural(len(used), "metric")
			}
			points = append(points, "p comes from "+test.name+" for "+which+".")
		}
	}
	points = append(points,
		fmt.Sprintf("A difference is detected if p is under %v after Holm's adjustment for %s.", r.Method.Alpha, report.Plural(r.Method.Tests, "metric")),
		fmt.Sprintf("Intervals are not adjusted. They come from %s seeded resamples, and allow for one more adverse run than was seen.", report.Int(r.Method.Resamples).Text))
	return longSection("Method", points)
}
