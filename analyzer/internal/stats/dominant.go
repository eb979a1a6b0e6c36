package stats

import (
	"math"
	"slices"
)

// A Unit names one unit of a Sample: an index into the candidate's units, or else the baseline's. With pairing it is in both.
type Unit struct {
	Candidate bool
	Index     int
}

// Dominant returns the unit that carries the sample's estimate, if one does: leaving it out moves the estimate by over twice
// the standard error of the others, and by far more than a unit of ordinary size could. The estimate is the difference
// of shares or the ratio of amounts or, in a Sample without a baseline, the candidate's value.
func (s Sample) Dominant() (dominant Unit, found bool) {
	whole, most := s.estimate(s.total()), 0.0
	for unit, estimate := range s.withoutEach {
		if shift := math.Abs(estimate - whole); shift > most {
			dominant, most = unit, shift
		}
	}
	rest := s.Without(dominant)
	// This is the jackknife's variance, with room for one more unit at the end of a share's range, or at twice an amount's mean.
	level, units := rest.estimate(rest.total()), len(rest.Candidate)
	if len(s.Baseline) > 0 {
		units = min(units, len(rest.Baseline))
	}
	ordinary := 1 / float64(units)
	if s.Kind == Amount {
		ordinary *= level
	}
	variance := ordinary * ordinary
	for _, estimate := range rest.withoutEach {
		variance += (estimate - level) * (estimate - level)
	}
	return dominant, most*most > 4*variance
}

// Without returns the sample less one unit.
func (s Sample) Without(unit Unit) Sample {
	without := func(units []Ratio) []Ratio {
		return slices.Concat(units[:unit.Index], units[min(unit.Index+1, len(units)):])
	}
	if unit.Candidate || s.Paired {
		s.Candidate = without(s.Candidate)
	}
	if !unit.Candidate || s.Paired {
		s.Baseline = without(s.Baseline)
	}
	return s
}

func (s Sample) total() pair { return pair{Total(s.Baseline), Total(s.Candidate)} }

// estimate is NaN where there is nothing to divide by.
func (s Sample) estimate(total pair) float64 {
	switch {
	case total[1].Over <= 0 || len(s.Baseline) > 0 && total[0].Over <= 0:
		return math.NaN()
	case len(s.Baseline) == 0:
		return total[1].Value()
	case s.Kind != Amount:
		return total.difference()
	case total[0].Sum <= 0:
		return math.NaN()
	}
	return total[1].Value() / total[0].Value()
}

// withoutEach yields every unit without which there is an estimate, with that estimate.
func (s Sample) withoutEach(yield func(Unit, float64) bool) {
	total := s.total()
	next := func(unit Unit, part pair) bool {
		estimate := s.estimate(total.plus(part.times(-1)))
		return math.IsNaN(estimate) || yield(unit, estimate)
	}
	for i, unit := range s.Baseline {
		if !s.Paired && !next(Unit{Index: i}, pair{0: unit}) {
			return
		}
	}
	for i, unit := range s.Candidate {
		part := pair{1: unit}
		if s.Paired {
			part[0] = s.Baseline[i]
		}
		if !next(Unit{true, i}, part) {
			return
		}
	}
}
