package price

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

func TestCallsBetweenTheSameBreaksCostWhatTheirSumDoes(t *testing.T) {
	prices, random := table(t, Config{}), rand.New(rand.NewPCG(1, 7))
	for _, route := range [][2]string{{"anthropic", "claude-sonnet-4-5"}, {"deepseek", "deepseek-flash"}, {"openai", "o3"}, {"google", "gemini-2.5-pro"}, {"perplexity", "sonar"}} {
		var breaks tables.PriceBreaks
		if prices.AddBreaks(&breaks, route[0], "", route[1], ""); prices.AddBreaks(&breaks, route[0], "", route[1], "") {
			t.Errorf("%s has new breaks the second time", route)
		}
		past := func(list []int64, value int64) int {
			at, _ := slices.BinarySearch(list, value+1)
			return at
		}
		sums, dollars := map[[4]int]*tables.Call{}, map[[4]int]float64{}
		for range 2000 {
			c := call(route[0], route[1], tuesday.Add(-time.Duration(random.Int64N(600*86400))*time.Second), 199_990+random.Int64N(20), 100+random.Int64N(900))
			c.Usage.CacheRead, c.Usage.Extras = count.Of(random.Int64N(1000)), &genai.Extras{WebSearches: count.Of(2)}
			key := [4]int{past(breaks.Prompts, c.Usage.Input.Value())}
			if slices.Contains(breaks.DatedModels, route[1]) {
				key[1], key[2] = past(breaks.Dates, c.Start.Unix()), past(breaks.TimesOfDay, c.Start.Unix()%86400)
				key[3] = int(count.If(breaks.Weekends && (c.Start.Weekday()+1)%7 < 2))
			}
			dollars[key] += prices.Cost(c).USD.Value()
			if sum := sums[key]; sum == nil {
				sums[key] = c
			} else {
				u := &sum.Usage
				u.Input, u.Output, u.CacheRead = u.Input.Plus(c.Usage.Input), u.Output.Plus(c.Usage.Output), u.CacheRead.Plus(c.Usage.CacheRead)
			}
			sums[key].Weight++
		}
		for key, sum := range sums {
			if got := prices.Cost(sum).USD.Value(); got == 0 || math.Abs(got-dollars[key]) > 1e-9 {
				t.Errorf("%d calls to %s cost %v as one row, and %v one by one", sum.Weight, route, got, dollars[key])
			}
		}
	}
}
