package compare

import (
	"cmp"
	"reflect"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
)

// A Finding says what a metric shows, once all metrics are adjusted for.
type Finding string

// The findings.
const (
	Better Finding = "better"
	Worse  Finding = "worse"
	// Changed is for a metric that is neither good nor bad.
	Changed                Finding = "changed"
	NoDetectableDifference Finding = "no_detectable_difference"
	NotMeasured            Finding = "not_measured"
	// NotComparable is for a metric that depends on the rules, where the arms were judged by different versions of them.
	NotComparable Finding = "not_comparable"
)

// A Difference is one metric in both arms.
type Difference struct {
	Finding   Finding       `json:"finding"`
	Unit      metric.Unit   `json:"unit"`
	Baseline  metric.Figure `json:"baseline"`
	Candidate metric.Figure `json:"candidate"`
	// N counts the independent units of the smaller arm: conversations, or tasks if they are paired.
	N int `json:"n"`
	// Effect is candidate minus baseline. Relative is that as a share of the baseline, for amounts.
	Effect    *stats.Interval `json:"effect"`
	Relative  *stats.Interval `json:"relative_effect,omitempty"`
	Test      stats.Test      `json:"test,omitempty"`
	P         *float64        `json:"p"`
	PAdjusted *float64        `json:"p_adjusted"`
	// Detectable is about the smallest effect that this sample could have shown. It is nil if none could be.
	Detectable *float64 `json:"smallest_detectable_effect"`
	// SameAs names a metric with the same value in every run. The two count as one test.
	SameAs string `json:"same_as,omitempty"`
	// Dominant is set if one run or task carries the effect.
	Dominant *Dominant `json:"carried_by,omitempty"`

	metric metric.Metric
	sample stats.Sample
	// names has the conversation or the task of each unit of the sample.
	names  [2][]string
	result stats.Result
}

func (d *Difference) detected() bool { return d.PAdjusted != nil && *d.PAdjusted < stats.Alpha }

// unconfirmed reports whether the metric differs when tested alone, but not once all metrics are adjusted for.
func (d *Difference) unconfirmed() bool {
	return d.Finding == NoDetectableDifference && *d.P < stats.Alpha
}

// stopsAtZero reports whether the test finds a change, but the interval was cut off at 0 to agree with it.
func (d *Difference) stopsAtZero() bool {
	change := d.change()
	return change != nil && *d.P < stats.Alpha && (change.Low == 0 || change.High == 0)
}

// change returns the effect as the report and the gate use it: relative for an amount, absolute for a share.
func (d *Difference) change() *stats.Interval {
	if d.Unit.IsAmount() {
		return d.Relative
	}
	return d.Effect
}

// testMetrics tests every metric that both arms have.
func (r *Result) testMetrics(tasks []task) {
	r.Metrics = map[string]*Difference{}
	var tested []*Difference
	var ps []float64
	for _, m := range metric.All() {
		d := r.sample(m, tasks)
		r.Metrics[m.Name] = d
		switch like := r.Metrics[m.SimilarTo]; {
		case d.Baseline.Value == nil || d.Candidate.Value == nil || d.N == 0:
		case m.DependsOnRules() && len(r.Method.DifferingRules) > 0:
			d.Finding = NotComparable
		case like != nil && reflect.DeepEqual(d.sample, r.sample(like.metric, tasks).sample):
			d.SameAs = cmp.Or(like.SameAs, m.SimilarTo)
		default:
			d.result = stats.Compare(d.sample, r.Method.Resamples)
			d.findDominant(r.Method.Resamples)
			tested, ps = append(tested, d), append(ps, d.result.P)
		}
		// The units of all metrics would take more memory than the runs. The report counts only those of yes or no.
		if d.names = [2][]string{}; d.sample.Kind != stats.YesNo {
			d.sample.Baseline, d.sample.Candidate = nil, nil
		}
	}
	r.Method.Tests = len(tested)
	for i, adjusted := range stats.Holm(ps) {
		tested[i].setFinding(adjusted, len(tested))
	}
	for _, d := range r.Metrics {
		if d.SameAs != "" {
			d.result, d.Dominant = r.Metrics[d.SameAs].result, r.Metrics[d.SameAs].Dominant
			d.setFinding(*r.Metrics[d.SameAs].PAdjusted, len(tested))
		}
	}
}

func (d *Difference) setFinding(adjusted float64, tests int) {
	d.Test, d.P, d.PAdjusted, d.Effect, d.Relative = d.result.Test, &d.result.P, &adjusted, d.result.Effect, d.result.Relative
	switch {
	case !d.detected():
		d.Finding = NoDetectableDifference
		if size, ok := d.result.Detectable(tests); ok {
			d.Detectable = &size
		}
	case d.metric.Neutral:
		d.Finding = Changed
	case d.Effect.Estimate > 0 == d.metric.HigherIsBetter:
		d.Finding = Better
	default:
		d.Finding = Worse
	}
}

func (r *Result) sample(m metric.Metric, tasks []task) *Difference {
	d := &Difference{Finding: NotMeasured, Unit: m.Unit, Baseline: m.Summarize(r.Baseline.runs), Candidate: m.Summarize(r.Candidate.runs), metric: m}
	if len(tasks) > 0 {
		d.samplePaired(tasks)
		return d
	}
	var units [2][]stats.Ratio
	for side, arm := range r.arms() {
		units[side], d.names[side] = m.Units(arm.runs)
	}
	d.N = min(len(units[baseline]), len(units[candidate]))
	d.sample = stats.Sample{Kind: m.Unit.Kind(), Baseline: units[baseline], Candidate: units[candidate]}
	return d
}

// samplePaired makes each task one unit, whose trials are averaged, so that
// repeating a task adds neither weight nor false certainty. A task that one arm
// lacks the evidence for is dropped from both.
func (d *Difference) samplePaired(tasks []task) {
	d.sample = stats.Sample{Kind: d.Unit.Kind(), Paired: true}
	var units, runs [2]int
	for _, task := range tasks {
		before, after := averageOf(d.metric, task[baseline]), averageOf(d.metric, task[candidate])
		if before.trials == 0 || after.trials == 0 || before.seen+after.seen == 0 {
			continue
		}
		if d.sample.Kind == stats.YesNo && (before.trials+after.trials > 2 || before.seen != after.seen) {
			d.sample.Kind = stats.Share
		}
		d.sample.Baseline, d.sample.Candidate = append(d.sample.Baseline, before.Ratio), append(d.sample.Candidate, after.Ratio)
		d.names[candidate] = append(d.names[candidate], task[candidate][0].tasks[0])
		for side, mean := range [2]average{before, after} {
			units[side] += min(mean.seen, 1)
			runs[side] += mean.seen
		}
	}
	d.N = min(units[baseline], units[candidate])
	totals := [2]stats.Ratio{stats.Total(d.sample.Baseline), stats.Total(d.sample.Candidate)}
	if totals[baseline].Over == 0 || totals[candidate].Over == 0 {
		d.N = 0
		return
	}
	for side, figure := range [2]*metric.Figure{&d.Baseline, &d.Candidate} {
		figure.Value, figure.N = new(totals[side].Value()), runs[side]
	}
}

// An average is a metric's mean over one arm's trials of a task. trials counts those that have the evidence, and seen those that the metric applies to.
type average struct {
	stats.Ratio
	trials, seen int
}

func averageOf(m metric.Metric, trials []*entry) (mean average) {
	for _, e := range trials {
		if reading := m.Read(e.run); !reading.AllMissing() {
			mean.Ratio = mean.Plus(reading.Ratio)
			mean.trials++
			mean.seen += int(min(reading.Seen, 1))
		}
	}
	mean.Ratio = mean.Times(1 / float64(max(mean.trials, 1)))
	return mean
}
