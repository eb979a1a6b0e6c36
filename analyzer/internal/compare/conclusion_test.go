package compare

import (
	"strings"
	"testing"
)

func TestConclusionSpellsOutEveryRegressionAndTheFirstGains(t *testing.T) {
	for finding, want := range map[Finding]struct {
		headline string
		spelt    int
	}{
		Better: {"better on cost, tool usability, tokens and 3 more metrics, and not", 3},
		Worse:  {"worse on cost, tool usability, tokens and 3 more metrics.", 6},
	} {
		r := mustCompare(t, release(1, 25), release(2, 25), paired())
		for _, name := range []string{"failed_calls", "usability.tool", "cost_per_conversation", "cost_per_success", "tokens_per_conversation", "calls_per_conversation", "duration"} {
			r.Metrics[name].Finding = finding
		}
		points := strings.Join(r.points(), "\n")
		if headline := r.headline().Text; !strings.Contains(headline, want.headline) {
			t.Errorf("%s: the headline is %q", finding, headline)
		}
		named := strings.Contains(points, "Also better: duration, failed calls and calls per conversation.")
		if strings.Count(points, "95% interval") != want.spelt || named != (finding == Better) {
			t.Errorf("%s: the points are\n%s", finding, points)
		}
	}
}

func TestConclusionSaysWhenDollarsLackTheCacheDiscount(t *testing.T) {
	r := mustCompare(t, release(1, 8), release(2, 8), plain())
	for _, calls := range []int64{0, 5} {
		r.Baseline.Totals.Assumed.Uncached = calls
		if points := strings.Join(r.points(), "\n"); strings.Contains(points, "Dollars have no cache discount on") != (calls > 0) {
			t.Errorf("%d such calls: the points are\n%s", calls, points)
		}
	}
}
