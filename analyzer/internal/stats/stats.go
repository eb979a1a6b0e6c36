// Package stats tests whether a metric differs between a baseline and a
// candidate, the two arms. A unit is one independent observation: a conversation,
// or a task. Every metric is a ratio of sums over units, so the calls within a
// conversation are never taken for independent.
//
// Put each unit's Ratio in a Sample and call Compare. Its p comes from exact.go
// for yes-or-no metrics and from permutation.go for the others, and its interval
// from bootstrap.go. Then adjust the p-values of all metrics with Holm, and ask
// each Result for the smallest effect that it could have detected. Resampling is
// seeded, so the same Sample gives the same Result.
package stats

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// Alpha is the chance of a false finding that is accepted. Intervals cover 1-Alpha.
	Alpha = 0.05
	// Resamples is enough draws that the smallest p is still under Alpha after Holm's adjustment for all metrics.
	Resamples = 4999
	// Seed starts every resampling.
	Seed = 1
	// limitGroups is the most units that are resampled one by one. More are first summed in random groups.
	limitGroups = 500
)

// A Ratio is one unit's part of a metric: 9 usable Over 10 judged, or 5,200 tokens Over 1 conversation.
type Ratio struct{ Sum, Over float64 }

// Plus adds both parts.
func (r Ratio) Plus(other Ratio) Ratio { return Ratio{r.Sum + other.Sum, r.Over + other.Over} }

// Times multiplies both parts.
func (r Ratio) Times(weight float64) Ratio { return Ratio{r.Sum * weight, r.Over * weight} }

// Value divides. Over must not be 0.
func (r Ratio) Value() float64 { return r.Sum / r.Over }

// residual is how far the unit's Sum lies above what it would be if its ratio were level.
func (r Ratio) residual(level float64) float64 { return r.Sum - level*r.Over }

// Total adds up units.
func Total(units []Ratio) (total Ratio) {
	for _, unit := range units {
		total = total.Plus(unit)
	}
	return total
}

// A Kind says which values a unit can have.
type Kind uint8

// The kinds.
const (
	// Amount has no upper bound.
	Amount Kind = iota
	// Share lies between 0 and 1.
	Share
	// YesNo is a Share in which every unit is 0 or 1 over 1.
	YesNo
)

// A Sample holds both arms. Each needs a unit whose Over is above 0.
type Sample struct {
	Kind                Kind
	Baseline, Candidate []Ratio
	// Paired means that units of the same index belong together.
	Paired bool
	// Alike, unless it is nil, says of how many equal units each of the candidate's is the sum. Only Dominant reads it, and only with no baseline.
	Alike []int
}

// A Test names how a p was found.
type Test string

// The tests.
const (
	TestFisher            Test = "fisher"
	TestMcNemar           Test = "mcnemar"
	TestPermutation       Test = "permutation"
	TestPairedPermutation Test = "paired_permutation"
)

// An Interval is an estimate with its bounds.
type Interval struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// A Result says how the candidate differs from the baseline.
type Result struct {
	Test Test
	P    float64
	// Effect is candidate minus baseline. It is nil for an Amount that is 0 throughout, which gives no scale for an interval.
	Effect *Interval
	// Relative is the effect as a share of the baseline, for an Amount whose baseline is surely above 0.
	Relative *Interval

	kind Kind
	// minP is the smallest p that samples of these sizes can give.
	minP float64
}

// Compare tests the sample and gives its effect's interval, with that many draws for each resampling.
func Compare(s Sample, resamples int) Result {
	result := Result{kind: s.Kind}
	n, m := len(s.Baseline), len(s.Candidate)
	switch {
	case s.Paired && s.Kind == YesNo:
		result.Test, result.P = TestMcNemar, McNemar(s.Discordant())
	case s.Paired:
		result.Test, result.P = TestPairedPermutation, s.largerP(flipSigns, resamples)
	case s.Kind == YesNo:
		result.Test, result.P = TestFisher, Fisher(int(Total(s.Baseline).Sum), n, int(Total(s.Candidate).Sum), m)
	default:
		result.Test, result.P = TestPermutation, s.largerP(permute, resamples)
	}
	result.minP = min(result.P, 2*math.Exp(-combin.LogGeneralizedBinomial(float64(n+m), float64(n))))
	if s.Paired {
		result.minP = min(result.P, math.Exp2(float64(1-n)))
	}
	if s.Kind != Amount || slices.ContainsFunc(slices.Concat(s.Baseline, s.Candidate), func(r Ratio) bool { return r.Sum != 0 }) {
		result.Effect, result.Relative = bootstrap(s, resamples, seeded())
	}
	result.Effect.agreeWithTest(result.P)
	result.Relative.agreeWithTest(result.P)
	return result
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(Seed, Seed)) }

// Discordant counts the pairs in which the baseline is above the candidate, and those in which it is below.
func (s Sample) Discordant() (baselineAbove, candidateAbove int) {
	for i, baseline := range s.Baseline {
		if baseline.Sum > s.Candidate[i].Sum {
			baselineAbove++
		} else if baseline.Sum < s.Candidate[i].Sum {
			candidateAbove++
		}
	}
	return baselineAbove, candidateAbove
}

// agreeWithTest keeps an interval from contradicting the test. It stops at zero where
// the test has settled the direction, and reaches zero where it has not.
func (i *Interval) agreeWithTest(p float64) {
	if i == nil {
		return
	}
	i.Low, i.High = min(i.Low, i.Estimate), max(i.High, i.Estimate)
	switch {
	case p >= Alpha:
		i.Low, i.High = min(i.Low, 0), max(i.High, 0)
	case i.Estimate > 0:
		i.Low = max(i.Low, 0)
	case i.Estimate < 0:
		i.High = min(i.High, 0)
	}
}

// Detectable estimates the smallest effect that this sample could have shown
// when that many metrics are tested together. It is false if none could be shown.
func (r Result) Detectable(tests int) (float64, bool) {
	level := Alpha / float64(tests)
	if r.Effect == nil || r.minP >= level {
		return 0, false
	}
	halfWidth := (r.Effect.High - r.Effect.Low) / 2
	size := halfWidth * distuv.UnitNormal.Quantile(level/2) / distuv.UnitNormal.Quantile(Alpha/2)
	// The observed effect was not detected, so a detectable one is at least as large.
	size = max(size, math.Abs(r.Effect.Estimate))
	if r.kind != Amount {
		size = min(size, 1)
	}
	return size, true
}

// sumInGroups sums units at random into that many groups of nearly equal size, unless there are no more than that.
func sumInGroups[Unit any](units []Unit, groups int, plus func(Unit, Unit) Unit, random *rand.Rand) []Unit {
	if len(units) <= groups {
		return units
	}
	sums := make([]Unit, groups)
	for n, i := range random.Perm(len(units)) {
		sums[n%groups] = plus(sums[n%groups], units[i])
	}
	return sums
}
