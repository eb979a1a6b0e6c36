package stats

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	// unseenAmount is how far from its arm's value an unseen amount is taken to lie, at the least.
	unseenAmount = 1.0 / 3
	// longTail weighs the extra unit of an Amount, whose tail reaches past the largest one seen.
	longTail = 1.5
)

// A pair holds a unit's readings in the baseline and the candidate. Without pairing, one of them is empty.
type pair [2]Ratio

func (p pair) plus(other pair) pair      { return pair{p[0].Plus(other[0]), p[1].Plus(other[1])} }
func (p pair) times(weight float64) pair { return pair{p[0].Times(weight), p[1].Times(weight)} }
func (p pair) difference() float64       { return p[1].Value() - p[0].Value() }

// A pool is units that were drawn independently of those in other pools.
type pool struct {
	units []pair
	// adverse holds the extra unit for the lower bound, and that for the upper.
	adverse [2]pair
}

// bootstrap bounds the effect by the Bayesian bootstrap, with one extra unit in
// each pool that pulls each bound outwards. A plain bootstrap knows only what
// the sample showed, so it is too sure of small samples and certain of constant
// ones. For YesNo, the extra unit makes these the bounds that match the exact tests.
func bootstrap(s Sample, resamples int, random *rand.Rand) (effect, relative *Interval) {
	total := pair{Total(s.Baseline), Total(s.Candidate)}
	pools := s.pools(total, random)
	var differences, ratios [2][]float64
	positive := s.Kind == Amount
	for range resamples {
		var drawn [2]pair
		for _, pool := range pools {
			var sum pair
			for _, unit := range pool.units {
				weight := random.ExpFloat64()
				sum[0], sum[1] = sum[0].Plus(unit[0].Times(weight)), sum[1].Plus(unit[1].Times(weight))
			}
			weight := random.ExpFloat64()
			if s.Kind == Amount {
				weight *= longTail
			}
			for bound := range drawn {
				drawn[bound] = drawn[bound].plus(sum).plus(pool.adverse[bound].times(weight))
			}
		}
		for bound, arms := range drawn {
			differences[bound] = append(differences[bound], arms.difference())
			ratios[bound] = append(ratios[bound], arms.difference()/arms[0].Value())
			positive = positive && arms[0].Sum > 0
		}
	}
	if positive {
		relative = between(total.difference()/total[0].Value(), ratios)
	}
	return between(total.difference(), differences), relative
}

func between(estimate float64, draws [2][]float64) *Interval {
	slices.Sort(draws[0])
	slices.Sort(draws[1])
	return &Interval{estimate, stat.Quantile(Alpha/2, stat.Empirical, draws[0], nil), stat.Quantile(1-Alpha/2, stat.Empirical, draws[1], nil)}
}

func (s Sample) pools(total pair, random *rand.Rand) []pool {
	baseline, candidate := s.unseen(total[0], len(s.Baseline)), s.unseen(total[1], len(s.Candidate))
	var first, second pool
	for _, unit := range s.Baseline {
		first.units = append(first.units, pair{0: unit})
	}
	for _, unit := range s.Candidate {
		second.units = append(second.units, pair{1: unit})
	}
	first.adverse = [2]pair{{0: baseline[1]}, {0: baseline[0]}}
	second.adverse = [2]pair{{1: candidate[0]}, {1: candidate[1]}}
	pools := []pool{first, second}
	if s.Paired {
		for i, unit := range second.units {
			first.units[i] = first.units[i].plus(unit)
		}
		first.adverse = [2]pair{first.adverse[0].plus(second.adverse[0]), first.adverse[1].plus(second.adverse[1])}
		pools = []pool{first}
	}
	for i := range pools {
		pools[i].takeExtremes(total)
		pools[i].units = grouped(pools[i].units, limitGroups, pair.plus, random)
	}
	return pools
}

// unseen returns a low and a high unit of average size that an arm could have held.
func (s Sample) unseen(total Ratio, units int) [2]Ratio {
	size := total.Over / float64(units)
	if s.Kind != Amount {
		return [2]Ratio{{0, size}, {size, size}}
	}
	value, spread := total.Value(), unseenAmount*math.Abs(total.Value())
	return [2]Ratio{{(value - spread) * size, size}, {(value + spread) * size, size}}
}

// takeExtremes makes a unit that was seen the adverse one, if it pulls harder.
func (p *pool) takeExtremes(total pair) {
	pull := func(unit pair) float64 {
		return unit[1].above(total[1].Value())/total[1].Over - unit[0].above(total[0].Value())/total[0].Over
	}
	for _, unit := range p.units {
		if pull(unit) < pull(p.adverse[0]) {
			p.adverse[0] = unit
		}
		if pull(unit) > pull(p.adverse[1]) {
			p.adverse[1] = unit
		}
	}
}
