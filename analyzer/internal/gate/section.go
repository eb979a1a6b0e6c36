package gate

import (
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/report"
)

var tones = map[Status]report.Tone{Pass: report.Good, Fail: report.Bad, Inconclusive: report.Warn}

// Headline returns the gate's answer in a sentence. The Result must not be nil.
func (r *Result) Headline() report.Paragraph {
	counts := map[Status]int{}
	for _, finding := range r.Rules {
		counts[finding.Status]++
	}
	var parts []string
	for _, part := range []struct {
		status Status
		words  string
	}{{Fail, "failed"}, {Inconclusive, "could not be settled"}, {Pass, "passed"}} {
		if counts[part.status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[part.status], part.words))
		}
	}
	opening := map[Status]string{Pass: "The gate passed.", Fail: "The gate failed.", Inconclusive: "The gate is inconclusive, so it did not pass."}
	text := fmt.Sprintf("%s Of %s, %s.", opening[r.Status], report.Plural(len(r.Rules), "rule"), report.Join(parts))
	return report.Paragraph{Text: text, Tone: tones[r.Status], Lead: true}
}

// Section shows each rule with its answer and the grounds. The Result must not be nil.
func (r *Result) Section() report.Section {
	table := report.Table{Columns: report.Columns("Result", "Rule", ">Measured", "Why")}
	for _, finding := range r.Rules {
		m, _ := metric.Named(finding.Metric)
		measured := m.Unit.Cell(finding.Value)
		if finding.Change != nil {
			measured = report.Text(fmt.Sprintf("%s (%s)", m.Unit.Change(finding.Change.Estimate), m.Unit.Range(finding.Change)))
		}
		status := report.Cell{Text: string(finding.Status), Tone: tones[finding.Status]}
		table.Rows = append(table.Rows, []report.Cell{status, report.Text(finding.Statement), measured, report.Text(finding.Detail)})
	}
	return report.Section{Title: "Gate", Blocks: []report.Block{table}}
}

// NotVerified returns a sentence for each rule that the evidence could not settle.
func (r *Result) NotVerified() (sentences []string) {
	if r == nil {
		return nil
	}
	for _, finding := range r.Rules {
		if finding.Status == Inconclusive {
			sentences = append(sentences, fmt.Sprintf("The gate rule \"%s\" was not settled: %s.", finding.Statement, finding.Detail))
		}
	}
	return sentences
}
