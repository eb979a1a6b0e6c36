package stats

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func near(got, want, within float64) bool { return math.Abs(got-want) <= within }

func TestExactTests(t *testing.T) {
	for name, test := range map[string]struct{ got, want float64 }{
		"Fisher 6/8 v 7/8":     {Fisher(6, 8, 7, 8), 1},
		"Fisher 3/4 v 1/4":     {Fisher(3, 4, 1, 4), 34.0 / 70},
		"Fisher 5/5 v 0/5":     {Fisher(5, 5, 0, 5), 2.0 / 252},
		"Fisher 0/9 v 2/2":     {Fisher(0, 9, 2, 2), 1.0 / 55},
		"Fisher none in both":  {Fisher(0, 30, 0, 20), 1},
		"Fisher large":         {Fisher(5, 100_000, 0, 100_000), 0.0624969},
		"McNemar 6 v 0":        {McNemar(6, 0), 2.0 / 64},
		"McNemar 1 v 8":        {McNemar(1, 8), 20.0 / 512},
		"McNemar 2 v 0":        {McNemar(2, 0), 0.5},
		"McNemar 3 v 3":        {McNemar(3, 3), 1},
		"McNemar no such pair": {McNemar(0, 0), 1},
	} {
		if !near(test.got, test.want, 1e-7) {
			t.Errorf("%s: got %v, want %v", name, test.got, test.want)
		}
	}
}

func TestHolm(t *testing.T) {
	got, want := Holm([]float64{0.04, 0.01, 0.6, 0.035, 0.7}), []float64{0.14, 0.05, 1, 0.14, 1}
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return near(a, b, 1e-12) }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func repeat(n int, sum, over float64) []Ratio { return slices.Repeat([]Ratio{{sum, over}}, n) }

func successes(k, n int) []Ratio { return append(repeat(k, 1, 1), repeat(n-k, 0, 1)...) }

func amounts(values ...float64) (units []Ratio) {
	for _, value := range values {
		units = append(units, Ratio{value, 1})
	}
	return units
}

func TestCompare(t *testing.T) {
	// With no failure among n, the exact upper bound of the failure rate is 1 - 0.025^(1/n).
	exact25 := 1 - math.Pow(Alpha/2, 1.0/25)
	for name, test := range map[string]struct {
		sample         Sample
		test           Test
		p              float64
		effect         Interval
		pOff, boundOff float64
	}{
		"no failure in either arm":       {Sample{Kind: YesNo, Baseline: successes(25, 25), Candidate: successes(25, 25)}, TestFisher, 1, Interval{0, -exact25, exact25}, 0, 0.01},
		"no failure in any pair":         {Sample{YesNo, successes(25, 25), successes(25, 25), true, nil}, TestMcNemar, 1, Interval{0, -exact25, exact25}, 0, 0.01},
		"more steps are not more units":  {Sample{Kind: Share, Baseline: repeat(25, 0, 900), Candidate: repeat(25, 0, 900)}, TestPermutation, 1, Interval{0, -exact25, exact25}, 0, 0.01},
		"six pairs lost":                 {Sample{YesNo, successes(19, 25), successes(13, 25), true, nil}, TestMcNemar, 0.03125, Interval{-0.24, -0.451, -0.01}, 1e-9, 0.02},
		"a settled direction stops at 0": {Sample{Kind: Share, Baseline: repeat(25, 20, 20), Candidate: repeat(25, 19, 20)}, TestPermutation, 0.0004, Interval{-0.05, -0.18, 0}, 1e-9, 0.01},
		"the same from the other side":   {Sample{Share, repeat(25, 19, 20), repeat(25, 20, 20), true, nil}, TestPairedPermutation, 0.0004, Interval{0.05, 0, 0.18}, 1e-9, 0.01},
		"constant amounts":               {Sample{Amount, repeat(25, 0.1, 1), repeat(25, 0.1, 1), true, nil}, TestPairedPermutation, 1, Interval{0, -0.1 * exact25, 0.1 * exact25}, 0, 0.001},
		"constant, in unequal arms":      {Sample{Baseline: repeat(7, 0.1, 1), Candidate: repeat(30, 0.1, 1)}, TestPermutation, 1, Interval{0, -0.019, 0.019}, 0, 0.002},
		"three a side prove nothing":     {Sample{Baseline: amounts(10, 11, 12), Candidate: amounts(50, 51, 52)}, TestPermutation, 2.0 / 20, Interval{40, 0, 55}, 0.015, 2},
		"five pairs prove nothing":       {Sample{Amount, amounts(50, 60, 70, 80, 90), amounts(5, 6, 7, 8, 9), true, nil}, TestPairedPermutation, 2.0 / 32, Interval{-63, -80, 0}, 0.012, 2},
	} {
		got := Compare(test.sample, Resamples)
		effect := *got.Effect
		if got.Test != test.test || !near(got.P, test.p, test.pOff) || !near(effect.Estimate, test.effect.Estimate, 1e-9) ||
			!near(effect.Low, test.effect.Low, test.boundOff) || !near(effect.High, test.effect.High, test.boundOff) {
			t.Errorf("%s: got %s, p %v, %+v; want %s, p %v, %+v", name, got.Test, got.P, effect, test.test, test.p, test.effect)
		}
		if (got.Relative != nil) != (test.sample.Kind == Amount) {
			t.Errorf("%s: relative effect %v", name, got.Relative)
		}
		if again := Compare(test.sample, Resamples); !reflect.DeepEqual(got, again) {
			t.Errorf("%s: a second run gave %+v after %+v", name, again, got)
		}
	}
}

func TestOneRunawayUnitIsNoDifference(t *testing.T) {
	for _, paired := range []bool{false, true} {
		sample := Sample{Share, repeat(25, 6, 6), append(repeat(24, 3, 3), Ratio{3, 100}), paired, nil}
		if got := Compare(sample, 999); got.P < 0.5 || got.Effect.Estimate > -0.5 || got.Effect.High < 0 {
			t.Errorf("paired %v: got p %v for %+v", paired, got.P, got.Effect)
		}
	}
}

func TestFailedRunsCountTowardsCostPerSuccess(t *testing.T) {
	sample := Sample{Baseline: repeat(40, 2, 2), Candidate: append(repeat(20, 2, 2), repeat(20, 2, 0)...)}
	if got := Compare(sample, 999); got.P > 0.01 || got.Relative.Estimate != 1 {
		t.Errorf("got p %v for %+v", got.P, got.Relative)
	}
}

func TestAmountsOfZero(t *testing.T) {
	if got := Compare(Sample{Baseline: repeat(50, 0, 1), Candidate: repeat(50, 0, 1)}, 99); got.Effect != nil || got.Relative != nil || got.P != 1 {
		t.Errorf("zeros throughout gave %+v", got)
	}
	if got := Compare(Sample{Baseline: repeat(50, 0, 1), Candidate: repeat(50, 2, 1)}, 99); got.Effect.Estimate != 2 || got.Relative != nil {
		t.Errorf("a baseline of zero gave %+v", got)
	}
}

func TestDetectable(t *testing.T) {
	for name, test := range map[string]struct {
		sample Sample
		tests  int
		want   float64
	}{
		"6/8 v 7/8":           {Sample{Kind: YesNo, Baseline: successes(6, 8), Candidate: successes(7, 8)}, 1, 0.5},
		"400 a side":          {Sample{Kind: YesNo, Baseline: successes(200, 400), Candidate: successes(200, 400)}, 1, 0.072},
		"the same, 10 tests":  {Sample{Kind: YesNo, Baseline: successes(200, 400), Candidate: successes(200, 400)}, 10, 0.103},
		"3 a side never can":  {Sample{Kind: YesNo, Baseline: successes(1, 3), Candidate: successes(2, 3)}, 1, 0},
		"nor 8 pairs of many": {Sample{YesNo, successes(6, 8), successes(7, 8), true, nil}, 10, 0},
	} {
		got, ok := Compare(test.sample, Resamples).Detectable(test.tests)
		if ok != (test.want > 0) || !near(got, test.want, test.want/10) {
			t.Errorf("%s: got %v, %v, want %v", name, got, ok, test.want)
		}
	}
}

func skewed(n int, factor float64, random *rand.Rand) []Ratio {
	units := make([]Ratio, n)
	for i := range units {
		units[i] = Ratio{factor * math.Exp(random.NormFloat64()), 1}
	}
	return units
}

// Token counts are skewed, which is where a plain bootstrap covers too little.
func TestIntervalsCoverInSmallSkewedSamples(t *testing.T) {
	const rounds = 400
	random := rand.New(rand.NewPCG(2, 2))
	for _, size := range [][2]int{{8, 8}, {25, 25}, {60, 10}} {
		covered := 0
		for range rounds {
			sample := Sample{Baseline: skewed(size[0], 1, random), Candidate: skewed(size[1], 1.3, random), Paired: size[0] == 25}
			if got := Compare(sample, 399).Relative; got.Low <= 0.3 && 0.3 <= got.High {
				covered++
			}
		}
		t.Logf("%v: %d of %d", size, covered, rounds)
		if covered < rounds*92/100 {
			t.Errorf("%v: the interval covered the truth %d times of %d", size, covered, rounds)
		}
	}
}

func TestLargeSamplesMatchTheNormalInterval(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, paired := range []bool{false, true} {
		sample := Sample{Baseline: skewed(20_000, 1, random), Candidate: skewed(20_000, 1.03, random), Paired: paired}
		baseline, candidate := sample.residuals()
		standardError := math.Sqrt(momentsOf(baseline).meanVariance() + momentsOf(candidate).meanVariance())
		got := Compare(sample, 1999)
		width, p := got.Effect.High-got.Effect.Low, math.Erfc(math.Abs(got.Effect.Estimate)/standardError/math.Sqrt2)
		if width < 3.7*standardError || width > 4.9*standardError || !near(got.P, p, 0.04) {
			t.Errorf("paired %v: %.2f standard errors wide with p %v, want about 4 and %v", paired, width/standardError, got.P, p)
		}
	}
}

func BenchmarkCompare100k(b *testing.B) {
	random := rand.New(rand.NewPCG(4, 4))
	sample := Sample{Baseline: skewed(100_000, 1, random), Candidate: skewed(100_000, 1, random)}
	for b.Loop() {
		Compare(sample, Resamples)
	}
}

func TestUnitsThatAreAlikeStandOutAsTheyWouldOneByOne(t *testing.T) {
	for outliers, want := range map[int]int{1: 1, 3: 3, 30: 0} {
		each := Sample{Kind: Share, Candidate: append(repeat(200, 1, 2), repeat(outliers, 900, 900)...)}
		summed := Sample{Kind: Share, Candidate: []Ratio{{200, 400}, Ratio{900, 900}.Times(float64(outliers))}, Alike: []int{200, outliers}}
		count, _, rest := summed.Dominant()
		if wantCount, _, wantRest := each.Dominant(); count != want || count != wantCount || Total(rest.Candidate) != Total(wantRest.Candidate) {
			t.Errorf("of %d outliers %d stand out and leave %v, want %d and %v", outliers, count, Total(rest.Candidate), wantCount, Total(wantRest.Candidate))
		}
	}
}
