package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
)

// namedMetrics is how many metrics a sentence names, and how many gains the conclusion spells out.
const namedMetrics = 4

// keyMetrics has the metrics that a reader looks for first.
var keyMetrics = []string{metric.Success, costMetric, "cost_per_success", "usability.tool", "usability.output", "tokens_per_conversation", "duration"}

// Subject says in one line what was compared.
func (r *Result) Subject() string {
	text := fmt.Sprintf("Baseline %s (%s) against candidate %s (%s)",
		r.label(baseline), report.Plural(len(r.Baseline.runs), "conversation"), r.label(candidate), report.Int(len(r.Candidate.runs)).Text)
	if r.Method.PairBy != "" {
		text += ", on " + report.Plural(r.Method.Tasks, "matched task")
	}
	return text
}

// label names an arm by its version where that tells the two apart.
func (r *Result) label(side int) string {
	if version := r.Facets[0]; version.Standing == Differs && version.Baseline.Distinct+version.Candidate.Distinct == 2 && r.Method.SplitBy == "" {
		return version.sides()[side].Top[0].Value
	}
	return r.arms()[side].Name
}

// Opening returns the conclusion.
func (r *Result) Opening() []report.Section {
	blocks := []report.Block{r.headline(), r.cards(), r.points()}
	for _, warning := range r.Warnings {
		blocks = append(blocks, report.Paragraph{Text: warning, Tone: report.Warn})
	}
	return []report.Section{{Title: "Conclusion", Blocks: blocks}}
}

// withFindings returns the metrics with any of these findings, in the order of the report. Repeats are left out.
func (r *Result) withFindings(findings ...Finding) (found []*Difference) {
	for _, finding := range findings {
		for _, m := range metric.All() {
			if d := r.Metrics[m.Name]; d.Finding == finding && d.SameAs == "" {
				found = append(found, d)
			}
		}
	}
	return found
}

// notable returns the metrics with a finding, the key metrics first. It leaves
// out a metric "with repair" or "per success" whose finding is that of the plain metric.
func (r *Result) notable(finding Finding) []*Difference {
	notable := slices.DeleteFunc(r.withFindings(finding), func(d *Difference) bool {
		plain := cmp.Or(d.metric.SimilarTo, strings.Replace(d.metric.Name, "_per_success", "_per_conversation", 1))
		return plain != d.metric.Name && r.Metrics[plain].Finding == d.Finding
	})
	rank := func(d *Difference) int {
		if at := slices.Index(keyMetrics, d.metric.Name); at >= 0 {
			return at
		}
		return len(keyMetrics)
	}
	slices.SortStableFunc(notable, func(a, b *Difference) int { return cmp.Compare(rank(a), rank(b)) })
	return notable
}

func titles(differences []*Difference) string {
	return report.JoinFirst(differences, len(differences), func(d *Difference) string { return d.metric.Title })
}

// shortTitles is titles cut down for a headline: it names only the first few, and drops "per conversation" and "per turn".
func shortTitles(differences []*Difference) string {
	text := titles(differences)
	if shown := namedMetrics - 1; len(differences) > namedMetrics {
		text = strings.Replace(titles(differences[:shown]), " and ", ", ", 1) + " and " + report.Plural(len(differences)-shown, "more metric")
	}
	return strings.NewReplacer(" per conversation", "", " per turn", "").Replace(text)
}

// possiblyWorse reports whether the metric is worse when tested alone, but not after the adjustment for all metrics.
func (d *Difference) possiblyWorse() bool {
	return d.unconfirmed() && d.Effect.Estimate > 0 != d.metric.HigherIsBetter
}

func (r *Result) headline() report.Paragraph {
	worse, better, doubt := shortTitles(r.notable(Worse)), shortTitles(r.notable(Better)), ""
	if d := r.Metrics[metric.Success]; d.possiblyWorse() {
		doubt = fmt.Sprintf("Task success may have fallen, from %s to %s; it takes more runs to be sure. ", d.valueText(baseline), d.valueText(candidate))
	}
	headline := report.Paragraph{Lead: true}
	switch {
	case worse != "" && better != "":
		headline.Text, headline.Tone = "The candidate is worse on "+worse+", and better on "+better+".", report.Bad
	case worse != "":
		headline.Text, headline.Tone = "The candidate is worse on "+worse+".", report.Bad
	case better != "" && doubt == "":
		headline.Text, headline.Tone = "The candidate is better on "+better+", and not detectably worse on anything measured.", report.Good
	case better != "":
		headline.Text = "The candidate is better on " + better + "."
	case len(r.withFindings(Changed)) > 0:
		headline.Text = "The candidate differs in " + titles(r.withFindings(Changed)) + ", and is not detectably better or worse."
	default:
		headline.Text = "There is no detectable difference between the arms on " + report.Plural(r.Method.Tests, "metric") + ". That does not show that they are equal."
	}
	headline.Text = doubt + headline.Text
	if doubt != "" && headline.Tone != report.Bad {
		headline.Tone = report.Warn
	}
	return headline
}

// cards shows the figures that a reader looks for first.
func (r *Result) cards() (cards report.Cards) {
	const most = 4
	for _, name := range keyMetrics {
		d := r.Metrics[name]
		if d.P == nil || len(cards) == most {
			continue
		}
		note := d.findingText()
		if d.detected() || d.unconfirmed() {
			note = d.changeText() + ", " + note
		}
		cards = append(cards, report.Card{Label: report.Capital(d.metric.Title), Value: d.valueText(baseline) + " → " + d.valueText(candidate), Note: note, Tone: d.tone()})
	}
	return cards
}

func (r *Result) points() report.List {
	points := report.List{r.successPoint()}
	// Every regression is spelt out. Gains past the first few are only named.
	better := r.notable(Better)
	spelt := len(better)
	if spelt > namedMetrics {
		spelt = namedMetrics - 1
	}
	for _, d := range append(r.notable(Worse), better[:spelt]...) {
		if d.metric.Name != metric.Success {
			points = append(points, d.changeSentence(d.valueText(baseline), d.valueText(candidate)))
		}
	}
	if spelt < len(better) {
		points = append(points, "Also better: "+titles(better[spelt:])+".")
	}
	if r.Metrics[costMetric].detected() {
		points = append(points, r.CostShifts.Sentence())
	}
	if r.Metrics[costMetric].Finding != NotMeasured && r.Baseline.Totals.Assumed.Uncached+r.Candidate.Totals.Assumed.Uncached > 0 {
		points = append(points, fmt.Sprintf("Dollars have no cache discount on %s of the baseline and %s of the candidate, which report no cache reads. The real bills may be lower, and not by the same share.",
			report.Plural(r.Baseline.Totals.Assumed.Uncached, "call"), report.Int(r.Candidate.Totals.Assumed.Uncached).Text))
	}
	if differing := r.facetTitles(Differs); len(differing) > 0 {
		point := "The arms differ in " + report.Join(differing) + "."
		if same := r.facetTitles(Same); len(same) > 0 {
			point += " They have the same " + report.Join(same) + "."
		}
		points = append(points, point)
	}
	points.AddIfAny(int64(r.Baseline.LeftOut+r.Candidate.LeftOut), "conversation", "The comparison leaves out %s, for the reasons below.")
	return points
}

func (r *Result) successPoint() string {
	d := r.Metrics[metric.Success]
	if d.Finding == NotMeasured {
		return "Task success was not measured: it needs outcomes for both arms, from --outcomes, outcomes.attribute or evaluation events."
	}
	counts := [2]string{d.valueText(baseline), d.valueText(candidate)}
	if d.sample.Kind == stats.YesNo {
		for side, units := range [2][]stats.Ratio{d.sample.Baseline, d.sample.Candidate} {
			counts[side] = report.Int(int(stats.Total(units).Sum)).Text + " of " + report.Int(len(units)).Text
		}
	}
	sensitivity := "This sample is too small to show a difference of any size."
	if d.Detectable != nil {
		sensitivity = "The smallest that this sample could have shown is about " + d.Unit.Size(*d.Detectable) + "."
	}
	moved := d.changeSentence(counts[baseline], counts[candidate])
	if d.Test == stats.TestMcNemar {
		lost, won := d.sample.Discordant()
		moved += fmt.Sprintf(" The candidate failed %s that the baseline passed, and passed %s that it failed.", report.Plural(lost, "task"), report.Int(won).Text)
	}
	switch {
	case d.detected():
		return moved
	case d.possiblyWorse():
		return fmt.Sprintf("%s Tested alone that is unlikely to be chance (p %s), but among %s it could be (adjusted p %s), so it counts as no detectable difference.",
			moved, pText(*d.P), report.Plural(r.Method.Tests, "metric"), pText(*d.PAdjusted))
	case d.unconfirmed():
		sensitivity = "A gain is not confirmed among " + report.Plural(r.Method.Tests, "metric") + ". " + sensitivity
	}
	return fmt.Sprintf("Task success shows no detectable difference: %s against %s (p %s, adjusted p %s). %s", counts[baseline], counts[candidate], pText(*d.P), pText(*d.PAdjusted), sensitivity)
}

func (d *Difference) tone() report.Tone {
	if d.possiblyWorse() && d.metric.Name == metric.Success {
		return report.Warn
	}
	return map[Finding]report.Tone{Better: report.Good, Worse: report.Bad, NoDetectableDifference: report.Quiet}[d.Finding]
}

func (d *Difference) findingText() string {
	if d.unconfirmed() {
		return "not confirmed"
	}
	return strings.ReplaceAll(string(d.Finding), "_", " ")
}

func (d *Difference) changeSentence(from, to string) string {
	verb := "rose"
	if d.Effect.Estimate < 0 {
		verb = "fell"
	}
	return fmt.Sprintf("%s %s %s, from %s to %s (95%% interval %s).", report.Capital(d.metric.Title), verb, strings.TrimLeft(d.changeText(), "+-"), from, to, d.rangeText())
}

// valueText rounds dollars to cents where both arms have at least ten, and that keeps them apart.
func (d *Difference) valueText(side int) string {
	cents := [2]float64{math.Round(*d.Baseline.Value * 100), math.Round(*d.Candidate.Value * 100)}
	if d.Unit == metric.Dollars && min(cents[baseline], cents[candidate]) >= 10 && cents[baseline] != cents[candidate] {
		return d.Unit.Text(cents[side] / 100)
	}
	return d.Unit.Text(*[2]metric.Figure{d.Baseline, d.Candidate}[side].Value)
}

// changeText is in the metric's own unit where the baseline is too near 0 for a percentage.
func (d *Difference) changeText() string {
	switch {
	case d.change() != nil:
		return d.Unit.Change(d.change().Estimate)
	case d.Effect != nil:
		return d.signed(d.Effect.Estimate)
	}
	return "0"
}

func (d *Difference) rangeText() string {
	switch {
	case d.change() != nil:
		return d.Unit.Range(d.change())
	case d.Effect != nil:
		return d.signed(d.Effect.Low) + " to " + d.signed(d.Effect.High)
	}
	return report.Unknown.Text
}

func (d *Difference) signed(amount float64) string {
	if amount > 0 {
		return "+" + d.Unit.Text(amount)
	}
	return d.Unit.Text(amount)
}

// pCell rounds p, but never up to stats.Alpha, so that a detected difference still looks like one.
func pCell(p float64) report.Cell {
	cell := report.Cell{Text: fmt.Sprintf("%.2f", p), Raw: strconv.FormatFloat(p, 'g', 6, 64)}
	switch {
	case p < 0.001:
		cell.Text = "<0.001"
	case p < stats.Alpha:
		cell.Text = fmt.Sprintf("%.3f", min(math.Round(p*1000)/1000, stats.Alpha-0.001))
	}
	return cell
}

// pText is what follows "p" in a sentence: "= 0.04" or "< 0.001".
func pText(p float64) string {
	if bound, below := strings.CutPrefix(pCell(p).Text, "<"); below {
		return "< " + bound
	}
	return "= " + pCell(p).Text
}
