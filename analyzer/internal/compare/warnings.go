package compare

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
)

// shareTolerance is how far the arms' shares of coverage or traffic may differ before there is a warning.
const shareTolerance = 0.10

func (r *Result) addWarning(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// warn notes every way in which the arms are not alike apart from the release.
func (r *Result) warn(entries []*entry, options Options) {
	if len(r.facetTitles(Differs)) == 0 {
		r.addWarning("Nothing recorded differs between the arms: not the version, model, system prompt or tools. Check that these are the right archives.")
	}
	if copies := len(slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !e.inBothArms || !e.kept() || e.side != candidate })); copies > 0 {
		r.addWarning("The arms share the span ids of %s, so they are not independent runs.", report.Plural(copies, "conversation"))
	}
	r.warnOfRules()
	r.warnOfDominant()
	r.warnOfMixedArms()
	r.warnOfCoverage()
	for side, arm := range r.arms() {
		for _, warning := range arm.Totals.Warnings() {
			r.addWarning("In the %s: %s", sideNames[side], warning)
		}
	}
	r.warnOfTime()
	for _, key := range slices.Concat([]string{"service", "agent"}, options.MixBy) {
		r.warnOfTraffic(key)
	}
	r.Warnings = append(r.Warnings, r.account.Warnings...)
	if key := options.Outcomes.Attribute(); key != "" {
		if r.Baseline.Outcomes[outcomes.Unknown]+r.Candidate.Outcomes[outcomes.Unknown] == len(r.Baseline.runs)+len(r.Candidate.runs) {
			r.addWarning("No conversation has the outcome attribute %s.", key)
		}
	}
}

func (r *Result) warnOfMixedArms() {
	for side, name := range sideNames {
		var mixes []string
		for _, facet := range r.Facets {
			if values := facet.sides()[side]; values.Mixed {
				mixes = append(mixes, report.Plural(values.Distinct, facet.title))
			}
		}
		if len(mixes) > 0 {
			r.addWarning("The %s is mixed: its conversations ran with %s.", name, report.Join(mixes))
		}
	}
}

// coverages are the shares of evidence that should be alike in both arms.
var coverages = []struct {
	what  string
	share func(*Arm) (part, whole int64)
}{
	{"calls with a recorded reply", func(a *Arm) (int64, int64) { return a.repliesRecorded, a.replies }},
	{"calls with token counts", func(a *Arm) (int64, int64) { return a.shareWithout(a.Totals.Uncounted) }},
	{"calls with cache counts", func(a *Arm) (int64, int64) { return a.shareWithout(a.Totals.NotReported.CacheRead) }},
	{"priced calls", func(a *Arm) (int64, int64) { return a.shareWithout(a.Totals.Unpriced) }},
	{"conversations with an outcome", func(a *Arm) (int64, int64) {
		return int64(a.Outcomes[outcomes.Success] + a.Outcomes[outcomes.Failure]), a.Totals.Conversations
	}},
	{"sampled conversations", func(a *Arm) (int64, int64) { return a.Totals.SampledConversations, a.Totals.Conversations }},
	{"conversations with gaps", func(a *Arm) (int64, int64) { return a.Totals.ConversationsWithGaps, a.Totals.Conversations }},
	{"conversations left out", func(a *Arm) (int64, int64) { return int64(a.LeftOut), int64(a.LeftOut) + a.Totals.Conversations }},
}

func (a *Arm) shareWithout(lacking int64) (part, whole int64) {
	whole = a.Totals.Calls + a.Totals.Aggregates
	return whole - lacking, whole
}

func (r *Result) warnOfCoverage() {
	var gaps []string
	for _, coverage := range coverages {
		var shares [2]float64
		for side, arm := range r.arms() {
			part, whole := coverage.share(arm)
			shares[side] = float64(part) / float64(max(whole, 1))
		}
		if math.Abs(shares[baseline]-shares[candidate]) >= shareTolerance {
			gaps = append(gaps, fmt.Sprintf("%s (%s against %s)", coverage.what, percent(shares[baseline]), percent(shares[candidate])))
		}
	}
	if len(gaps) > 0 {
		r.addWarning("The arms differ in coverage: %s.", report.Join(gaps))
	}
}

func percent(share float64) string { return report.Percent(&share).Text }

// warnOfTime warns unless the arms share half of the time that they cover, or all ran within an hour.
func (r *Result) warnOfTime() {
	before, after := r.Baseline, r.Candidate
	if before.Start.IsZero() || after.Start.IsZero() {
		return
	}
	times := []time.Time{before.Start, before.End, after.Start, after.End}
	slices.SortFunc(times, time.Time.Compare)
	whole, shared := times[3].Sub(times[0]), times[2].Sub(times[1])
	if before.End.Before(after.Start) || after.End.Before(before.Start) {
		shared = 0
	}
	if whole > time.Hour && shared < whole/2 {
		r.addWarning("The arms cover different time windows, so users, provider load and latency may differ as well.")
	}
}

// warnOfTraffic names the value whose share differs most, if that is more than chance and enough to matter.
func (r *Result) warnOfTraffic(key string) {
	var counts [2]map[string]int
	values := map[string]int{}
	for side, arm := range r.arms() {
		if traffic := arm.traffic[key]; traffic != nil {
			counts[side] = traffic.counts
			maps.Copy(values, traffic.counts)
		}
	}
	if len(values) == 0 && key != "service" && key != "agent" {
		r.addWarning("No conversation has the --mix-by attribute %s.", key)
	}
	n, m := len(r.Baseline.runs), len(r.Candidate.runs)
	widest, warning := shareTolerance, ""
	for _, value := range slices.Sorted(maps.Keys(values)) {
		a, b := counts[baseline][value], counts[candidate][value]
		before, after := float64(a)/float64(n), float64(b)/float64(m)
		if gap := math.Abs(before - after); gap > widest && stats.Fisher(a, n, b, m)*float64(len(values)) < stats.Alpha {
			widest, warning = gap, fmt.Sprintf("%s %.80q is %s of the baseline and %s of the candidate", key, value, percent(before), percent(after))
		}
	}
	if warning != "" {
		r.addWarning("The arms differ in traffic mix: %s.", warning)
	}
}
