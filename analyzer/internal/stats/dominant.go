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

// Dominant returns how many units carry the sample's estimate, the first of them, and the sample without them. Units that are
// equally absurd hide each other, so as in Rosner's test it leaves out one after another, and counts up to the last that stands out.
func (s Sample) Dominant() (count int, first Unit, rest Sample) {
	const limitCount, limitShare = 20, 5
	for i := range max(min(s.fewestUnits()/limitShare, limitCount), 1) {
		unit, standsOut := s.mostInfluential()
		if i == 0 {
			first = unit
		}
		if s = s.without(unit); standsOut {
			count, rest = i+1, s
		}
	}
	return count, first, rest
}

// fewestUnits is the size of the smaller arm, or of the only one.
func (s Sample) fewestUnits() int {
	if len(s.Baseline) == 0 {
		units := 0
		for i := range s.Candidate {
			units += s.alike(i)
		}
		return units
	}
	return min(len(s.Baseline), len(s.Candidate))
}

// mostInfluential returns the unit whose absence moves the estimate most. It stands out if that move is over twice
// the standard error of the others, and far more than a unit of ordinary size could cause. The estimate is the difference
// of shares or the ratio of amounts or, in a Sample without a baseline, the candidate's value.
func (s Sample) mostInfluential() (dominant Unit, standsOut bool) {
	whole, most := s.estimate(s.total()), 0.0
	for unit, estimate := range s.withoutEach {
		if shift := math.Abs(estimate - whole); shift > most {
			dominant, most = unit, shift
		}
	}
	rest := s.without(dominant)
	// This is the jackknife's variance, with room for one more unit at the end of a share's range, or at twice an amount's mean.
	level, ordinary := rest.estimate(rest.total()), 1/float64(rest.fewestUnits())
	if s.Kind == Amount {
		ordinary *= level
	}
	variance := ordinary * ordinary
	for unit, estimate := range rest.withoutEach {
		variance += float64(rest.alike(unit.Index)) * (estimate - level) * (estimate - level)
	}
	return dominant, s.fewestUnits() > 1 && most*most > 4*variance
}

// without returns the sample less one unit.
func (s Sample) without(unit Unit) Sample {
	less := func(units []Ratio) []Ratio {
		return slices.Concat(units[:unit.Index], units[min(unit.Index+1, len(units)):])
	}
	if i := unit.Index; s.alike(i) > 1 {
		s.Candidate, s.Alike = slices.Clone(s.Candidate), slices.Clone(s.Alike)
		s.Candidate[i], s.Alike[i] = s.Candidate[i].Plus(s.one(i).Times(-1)), s.Alike[i]-1
		return s
	} else if i < len(s.Alike) {
		s.Alike = slices.Delete(slices.Clone(s.Alike), i, i+1)
	}
	if unit.Candidate || s.Paired {
		s.Candidate = less(s.Candidate)
	}
	if !unit.Candidate || s.Paired {
		s.Baseline = less(s.Baseline)
	}
	return s
}

func (s Sample) alike(i int) int {
	if i >= len(s.Alike) {
		return 1
	}
	return s.Alike[i]
}

// one returns one of the units that the candidate has at an index.
func (s Sample) one(i int) Ratio { return s.Candidate[i].Times(1 / float64(s.alike(i))) }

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
	for i := range s.Candidate {
		part := pair{1: s.one(i)}
		if s.Paired {
			part[0] = s.Baseline[i]
		}
		if !next(Unit{true, i}, part) {
			return
		}
	}
}
