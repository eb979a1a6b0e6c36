package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

// Fisher returns the two-sided p of Fisher's exact test for a of n against b of m.
// It sums every table that is no more likely than the observed one.
func Fisher(a, n, b, m int) float64 {
	logChoose := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	logWays := func(k int) float64 { return logChoose(n, k) + logChoose(m, a+b-k) }
	const tolerance = 1e-7
	observed, all := logWays(a), logChoose(n+m, a+b)
	p, rest := 0.0, false
	for k := max(0, a+b-m); k <= min(n, a+b); k++ {
		if ways := logWays(k); ways <= observed+tolerance {
			p += math.Exp(ways - all)
		} else {
			rest = true
		}
	}
	if !rest {
		return 1
	}
	return min(p, 1)
}

// McNemar returns the two-sided p of the exact McNemar test, given the numbers
// of pairs in which only the first or only the second succeeded.
func McNemar(onlyFirst, onlySecond int) float64 {
	if max(onlyFirst, onlySecond)-min(onlyFirst, onlySecond) <= 1 {
		return 1
	}
	coin := distuv.Binomial{N: float64(onlyFirst + onlySecond), P: 0.5}
	return 2 * coin.CDF(float64(min(onlyFirst, onlySecond)))
}

// Holm adjusts p-values for having tested them all, and returns them in the same order.
func Holm(ps []float64) []float64 {
	sorted, order := slices.Clone(ps), make([]int, len(ps))
	floats.Argsort(sorted, order)
	adjusted, floor := make([]float64, len(ps)), 0.0
	for rank, i := range order {
		floor = max(floor, min(1, ps[i]*float64(len(ps)-rank)))
		adjusted[i] = floor
	}
	return adjusted
}
