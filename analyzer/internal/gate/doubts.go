package gate

import (
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/report"
)

// The reasons for which a rule is inconclusive.
const (
	reasonNoBaseline      = "no-baseline"
	reasonNotMeasured     = "not-measured"
	reasonTooFewRuns      = "too-few-runs"
	reasonUnpricedCalls   = "unpriced-calls"
	reasonMissingEvidence = "missing-evidence"
	reasonRunsLeftOut     = "runs-left-out"
	reasonDamagedInput    = "damaged-input"
	reasonBiasedSampling  = "biased-sampling"
	reasonIntervalTooWide = "interval-too-wide"
)

type doubt struct{ reason, detail string }

// doubts lists every ground on which the evidence cannot settle the rule.
func (c Config) doubts(rule Rule, m metric.Metric, evidence Evidence) []doubt {
	candidate := c.armDoubts(m, evidence.Candidate)
	if rule.NoWorseThan == nil {
		return append(candidate, c.samplingDoubts(evidence.Candidate.Runs)...)
	}
	if evidence.Baseline == nil {
		return []doubt{{reasonNoBaseline, "a relative rule needs a baseline; run spanmend compare"}}
	}
	baseline := c.armDoubts(m, *evidence.Baseline)
	var doubts []doubt
	for _, d := range baseline {
		arm := "baseline"
		if slices.Contains(candidate, d) {
			arm = "each arm"
		}
		doubts = append(doubts, doubt{d.reason, arm + ": " + d.detail})
	}
	for _, d := range candidate {
		if !slices.Contains(baseline, d) {
			doubts = append(doubts, doubt{d.reason, "candidate: " + d.detail})
		}
	}
	doubts = append(doubts, c.samplingDoubts(slices.Concat(evidence.Baseline.Runs, evidence.Candidate.Runs))...)
	switch change := evidence.Changes[m.Name]; {
	case len(doubts) > 0:
	case change.Units < c.minConversations():
		doubts = append(doubts, c.tooFew(change.Units, "matched task"))
	case change.Interval == nil:
		doubts = append(doubts, doubt{reasonNotMeasured, "the change has no interval, as when the baseline could be 0"})
	}
	return doubts
}

func (c Config) tooFew(n int, noun string) doubt {
	return doubt{reasonTooFewRuns, fmt.Sprintf("only %s, and min_conversations is %d", report.Plural(n, noun), c.minConversations())}
}

func (c Config) armDoubts(m metric.Metric, arm Arm) (doubts []doubt) {
	figure := m.Summarize(arm.Runs)
	switch {
	case m.Unit == metric.Dollars && slices.ContainsFunc(arm.Runs, (*metric.Run).Unpriced):
		// One unpriced call may cost any amount, so no share of them is allowed.
		doubts = append(doubts, doubt{reasonUnpricedCalls, m.Lack(figure)})
	case figure.MissingShare() > c.maxMissing():
		doubts = append(doubts, doubt{reasonMissingEvidence, m.Lack(figure)})
	case figure.Value == nil:
		doubts = append(doubts, doubt{reasonNotMeasured, m.Lack(figure)})
	}
	if figure.Value != nil && figure.N < c.minConversations() {
		doubts = append(doubts, c.tooFew(figure.N, "conversation"))
	}
	if all := arm.LeftOut + len(arm.Runs); float64(arm.LeftOut) > c.maxMissing()*float64(all) {
		doubts = append(doubts, doubt{reasonRunsLeftOut, fmt.Sprintf("%s of %s left out", report.Int(arm.LeftOut).Text, report.Plural(all, "conversation"))})
	}
	if arm.Damaged {
		doubts = append(doubts, doubt{reasonDamagedInput, "part of the input could not be read"})
	}
	return doubts
}

// samplingDoubts says why the runs may not stand for all traffic. A tail sampler
// keeps failures and slow runs, and a trace does not say which kind of sampler kept it.
func (c Config) samplingDoubts(runs []*metric.Run) []doubt {
	rates, gaps := map[float64]bool{}, 0
	for _, run := range runs {
		if run.SampleRate > 0 && run.SampleRate < 1 {
			rates[run.SampleRate] = true
		} else {
			rates[1] = true
		}
		if run.Gap {
			gaps++
		}
	}
	switch {
	case len(rates) > 1:
		return []doubt{{reasonBiasedSampling, "conversations were sampled at different rates"}}
	case len(rates) == 1 && !rates[1] && !c.UniformSampling:
		return []doubt{{reasonBiasedSampling, "traces were sampled; set uniform_sampling if chance alone chose them"}}
	case float64(gaps) > c.maxMissing()*float64(len(runs)):
		return []doubt{{reasonBiasedSampling, fmt.Sprintf("steps were not seen in %s of %s", report.Int(gaps).Text, report.Plural(len(runs), "conversation"))}}
	}
	return nil
}
