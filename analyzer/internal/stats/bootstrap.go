package stats

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	// minExtraSpread is the least distance of an Amount's extra unit from its arm's value, as a share of that value.
	minExtraSpread = 1.0 / 3
	// extraAmountWeight is the weight of an Amount's extra unit. It is above 1 because amounts have long tails, which a sample understates.
	extraAmountWeight = 1.5
)

// A pair holds a unit's readings in the baseline and the candidate. Without pairing, one of them is empty.
type pair [2]Ratio

func (p pair) plus(other pair) pair      { return pair{p[0].Plus(other[0]), p[1].Plus(other[1])} }
func (p pair) times(weight float64) pair { return pair{p[0].Times(weight), p[1].Times(weight)} }
func (p pair) difference() float64       { return p[1].Value() - p[0].Value() }

// A stratum is a set of units that is resampled by itself: each arm, or with pairing all pairs.
type stratum struct {
	units []pair
	// extra holds the extra unit for the lower bound, and that for the upper.
	extra [2]pair
}

// bootstrap finds the effect's interval by the Bayesian bootstrap, with one extra unit in
// each stratum that pulls each bound outwards. A plain bootstrap knows only what
// the sample showed, so it is too sure of small samples and certain of constant
// ones. For YesNo, the extra unit makes these the bounds that match the exact tests.
func bootstrap(s Sample, resamples int, random *rand.Rand) (effect, relative *Interval) {
	total := pair{Total(s.Baseline), Total(s.Candidate)}
	strata := s.strata(total, random)
	var differences, ratios [2][]float64
	positive := s.Kind == Amount
	for range resamples {
		var drawn [2]pair
		for _, stratum := range strata {
			var sum pair
			for _, unit := range stratum.units {
				weight := random.ExpFloat64()
				sum[0], sum[1] = sum[0].Plus(unit[0].Times(weight)), sum[1].Plus(unit[1].Times(weight))
			}
			weight := random.ExpFloat64()
			if s.Kind == Amount {
				weight *= extraAmountWeight
			}
			for bound := range drawn {
				drawn[bound] = drawn[bound].plus(sum).plus(stratum.extra[bound].times(weight))
			}
		}
		for bound, arms := range drawn {
			differences[bound] = append(differences[bound], arms.difference())
			ratios[bound] = append(ratios[bound], arms.difference()/arms[0].Value())
			positive = positive && arms[0].Sum > 0
		}
	}
	if positive {
		relative = percentileInterval(total.difference()/total[0].Value(), ratios)
	}
	return percentileInterval(total.difference(), differences), relative
}

func percentileInterval(estimate float64, draws [2][]float64) *Interval {
	slices.Sort(draws[0])
	slices.Sort(draws[1])
	return &Interval{estimate, stat.Quantile(Alpha/2, stat.Empirical, draws[0], nil), stat.Quantile(1-Alpha/2, stat.Empirical, draws[1], nil)}
}

func (s Sample) strata(total pair, random *rand.Rand) []stratum {
	baseline, candidate := s.extraUnits(total[0], len(s.Baseline)), s.extraUnits(total[1], len(s.Candidate))
	var first, second stratum
	for _, unit := range s.Baseline {
		first.units = append(first.units, pair{0: unit})
	}
	for _, unit := range s.Candidate {
		second.units = append(second.units, pair{1: unit})
	}
	first.extra = [2]pair{{0: baseline[1]}, {0: baseline[0]}}
	second.extra = [2]pair{{1: candidate[0]}, {1: candidate[1]}}
	strata := []stratum{first, second}
	if s.Paired {
		for i, unit := range second.units {
			first.units[i] = first.units[i].plus(unit)
		}
		first.extra = [2]pair{first.extra[0].plus(second.extra[0]), first.extra[1].plus(second.extra[1])}
		strata = []stratum{first}
	}
	for i := range strata {
		strata[i].useExtremeUnits(total)
		strata[i].units = sumInGroups(strata[i].units, limitGroups, pair.plus, random)
	}
	return strata
}

// extraUnits returns a low and a high unit of average size that an arm could have held.
func (s Sample) extraUnits(total Ratio, units int) [2]Ratio {
	size := total.Over / float64(units)
	if s.Kind != Amount {
		return [2]Ratio{{0, size}, {size, size}}
	}
	value, spread := total.Value(), minExtraSpread*math.Abs(total.Value())
	return [2]Ratio{{(value - spread) * size, size}, {(value + spread) * size, size}}
}

// useExtremeUnits replaces each extra unit with an observed one that moves the effect further in that direction, if there is one.
func (p *stratum) useExtremeUnits(total pair) {
	influence := func(unit pair) float64 {
		return unit[1].residual(total[1].Value())/total[1].Over - unit[0].residual(total[0].Value())/total[0].Over
	}
	for _, unit := range p.units {
		if influence(unit) < influence(p.extra[0]) {
			p.extra[0] = unit
		}
		if influence(unit) > influence(p.extra[1]) {
			p.extra[1] = unit
		}
	}
}
