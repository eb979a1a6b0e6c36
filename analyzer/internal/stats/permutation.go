package stats

import (
	"math"
	"math/rand/v2"
	"slices"
)

// roundingError is the relative size below which a difference comes from rounding.
const roundingError = 1e-9

// residuals returns each unit's residual from the metric's value over both
// arms. The arms' ratios are equal exactly when their mean residuals are.
func (s Sample) residuals() (baseline, candidate []float64) {
	level := Total(s.Baseline).Plus(Total(s.Candidate)).Value()
	var all []float64
	for _, unit := range slices.Concat(s.Baseline, s.Candidate) {
		residual := unit.residual(level)
		if math.Abs(residual) <= roundingError*math.Abs(unit.Sum) {
			residual = 0
		}
		all = append(all, residual)
	}
	return all[:len(s.Baseline)], all[len(s.Baseline):]
}

// largerP returns the larger p of a test on the ratio of sums and of the same test with every
// unit weighing alike. The first alone would let one very long conversation, together with
// a mere difference in the others' lengths, pass for a difference in rate.
func (s Sample) largerP(test func(Sample, int, *rand.Rand) float64, resamples int) float64 {
	p := test(s, resamples, seeded())
	units, reweighted := slices.Concat(s.Baseline, s.Candidate), false
	for i, unit := range units {
		switch {
		case unit.Over == 0 && unit.Sum != 0:
			return p // A failed run has a cost, but no cost per success of its own.
		case unit.Over != 0 && unit.Over != 1:
			units[i], reweighted = Ratio{unit.Value(), 1}, true
		}
	}
	if !reweighted {
		return p
	}
	s.Baseline, s.Candidate = units[:len(s.Baseline)], units[len(s.Baseline):]
	return max(p, test(s, resamples, seeded()))
}

func add(a, b float64) float64 { return a + b }

// flipSigns is the paired permutation test: each pair's arms swap at random.
func flipSigns(s Sample, resamples int, random *rand.Rand) float64 {
	baseline, differences := s.residuals()
	observed, scale := 0.0, 0.0
	for i := range differences {
		scale += math.Abs(differences[i])
		differences[i] -= baseline[i]
		observed += differences[i]
	}
	differences = sumInGroups(differences, limitGroups, add, random)
	return twoSided(observed, roundingError*scale, resamples, func() (sum float64) {
		for _, difference := range differences {
			sum += difference * float64(2*int(random.Uint32()&1)-1)
		}
		return sum
	})
}

// permute is the unpaired permutation test. Its statistic is Welch's t, which
// keeps it valid for arms that differ in size and spread.
func permute(s Sample, resamples int, random *rand.Rand) float64 {
	few, many := s.residuals()
	if len(few) > len(many) {
		few, many = many, few
	}
	size := (len(few) + limitGroups - 1) / limitGroups
	few, many = sumInGroups(few, len(few)/size, add, random), sumInGroups(many, len(many)/size, add, random)
	units := slices.Concat(few, many)
	all := momentsOf(units)
	if all.squares == 0 {
		return 1
	}
	welch := func() float64 {
		first := momentsOf(units[:len(few)])
		second := moments{all.n - first.n, all.sum - first.sum, all.squares - first.squares}
		// The small addition keeps t finite and steady when neither arm varies.
		return (first.sum/first.n - second.sum/second.n) / math.Sqrt(first.meanVariance()+second.meanVariance()+1e-6*all.meanVariance())
	}
	observed := welch()
	return twoSided(observed, 1e-6*(1+math.Abs(observed)), resamples, func() float64 {
		for i := range few {
			j := i + random.IntN(len(units)-i)
			units[i], units[j] = units[j], units[i]
		}
		return welch()
	})
}

type moments struct{ n, sum, squares float64 }

func momentsOf(values []float64) moments {
	m := moments{n: float64(len(values))}
	for _, value := range values {
		m.sum += value
		m.squares += value * value
	}
	return m
}

func (m moments) meanVariance() float64 {
	return max(m.squares-m.sum*m.sum/m.n, 0) / (m.n * max(m.n-1, 1))
}

// twoSided doubles the smaller tail. The statistic that was seen counts as a draw, so p is never 0.
func twoSided(observed, tolerance float64, resamples int, draw func() float64) float64 {
	atLeast, atMost := 1, 1
	for range resamples {
		drawn := draw()
		if drawn >= observed-tolerance {
			atLeast++
		}
		if drawn <= observed+tolerance {
			atMost++
		}
	}
	return min(1, 2*float64(min(atLeast, atMost))/float64(resamples+1))
}
