package gate

import (
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/report"
)

var tones = map[Status]report.Tone{Pass: report.Good, Fail: report.Bad, Inconclusive: report.Warn}

// Headline returns the gate's answer in a sentence. The Result must not be nil.
func (r *Result) Headline() report.Paragraph {
	failed, unsettled := r.titles(Fail), r.titles(Inconclusive)
	text := "The gate passed."
	switch {
	case failed != "" && unsettled != "":
		text = "The gate failed on " + failed + ", and is inconclusive on " + unsettled + "."
	case failed != "":
		text = "The gate failed on " + failed + "."
	case unsettled != "":
		text = "The gate did not pass: it is inconclusive on " + unsettled + "."
	}
	passed := slices.DeleteFunc(slices.Clone(r.Rules), func(f Finding) bool { return f.Status != Pass })
	text += fmt.Sprintf(" %d of %s passed.", len(passed), report.Plural(len(r.Rules), "rule"))
	return report.Paragraph{Text: text, Tone: tones[r.Status], Lead: true}
}

// titles lists the metrics of the rules with that status.
func (r *Result) titles(status Status) string {
	var titles []string
	for _, finding := range r.Rules {
		if finding.Status == status && !slices.Contains(titles, finding.metric.Title) {
			titles = append(titles, finding.metric.Title)
		}
	}
	return report.Join(titles)
}

// Section shows each rule with its answer and the reasons. The Result must not be nil.
func (r *Result) Section() report.Section {
	table := report.Table{Columns: report.Columns("Result", "Rule", ">Measured", "Why")}
	for _, finding := range r.Rules {
		m := finding.metric
		measured := m.Unit.Cell(finding.Value)
		if finding.Change != nil {
			measured = report.Text(fmt.Sprintf("%s (%s)", m.Unit.Change(finding.Change.Estimate), m.Unit.Range(finding.Change)))
		}
		status := report.Cell{Text: string(finding.Status), Tone: tones[finding.Status]}
		table.Rows = append(table.Rows, []report.Cell{status, report.Text(finding.Statement), measured, report.Text(finding.Detail)})
	}
	return report.Section{Title: "Gate", Blocks: []report.Block{table}}
}

// NotVerified returns a sentence for each rule that the evidence could not decide. The Result must not be nil.
func (r *Result) NotVerified() (sentences []string) {
	for _, finding := range r.Rules {
		if finding.Status == Inconclusive {
			sentences = append(sentences, fmt.Sprintf("The gate rule \"%s\" was not settled: %s.", finding.Statement, finding.Detail))
		}
	}
	return sentences
}
