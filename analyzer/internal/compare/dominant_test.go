package compare

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/layers"
)

func repeated(n int) edit {
	return func(c *tables.Conversation) {
		c.Calls, c.Verdicts = slices.Repeat(c.Calls[:1], n), slices.Repeat(c.Verdicts[:1], n)
	}
}

func lasting(d time.Duration) edit { return func(c *tables.Conversation) { c.End = c.Start.Add(d) } }

func cached(read, of int64) edit {
	return func(c *tables.Conversation) {
		c.Calls[0].Usage.CacheRead, c.Calls[0].Usage.Input = count.Of(read), count.Of(of)
	}
}

func grownBy(tokens int64) edit {
	return func(c *tables.Conversation) {
		c.Calls = append(c.Calls[:1], c.Calls[0])
		c.Calls[1].Turn, c.Calls[1].Usage.Input = 2, count.Of(900+tokens)
	}
}

func judged(v layers.Verdict) edit { return func(c *tables.Conversation) { c.Verdicts[0].Verdict = v } }

func ended(o tables.Outcome) edit { return func(c *tables.Conversation) { c.Calls[0].Outcome = o } }

func TestOneAbsurdRunPassesNoGate(t *testing.T) {
	const n, huge = 60, 900_000_000
	before, after := func() runs { return release(1, n) }, func() runs { return release(2, n) }
	relative := func(name string) gate.Rule { return gate.Rule{Metric: name, NoWorseThan: new(0.1)} }
	for name, test := range map[string]struct {
		rule          gate.Rule
		before, after runs
	}{
		"tokens":           {relative("tokens_per_conversation"), before().with(1, input(huge)), after().with(n, input(2900))},
		"tokens a success": {relative("tokens_per_success"), before().with(1, input(huge)), after().with(n, input(2900))},
		"dollars":          {relative("cost_per_conversation"), before().with(1, input(huge)), after().with(n, input(2900))},
		"a near miss":      {relative("cost_per_conversation"), before().with(1, input(huge)), after().with(n, input(999))},
		"calls":            {relative("calls_per_conversation"), before().with(1, repeated(20_000)), after().with(n, repeated(3))},
		"growth":           {relative("growth_per_turn"), before().with(n, grownBy(100)).with(1, grownBy(huge)), after().with(n, grownBy(300))},
		"duration":         {relative("duration"), before().with(1, lasting(1000*time.Hour)), after().with(n, lasting(3*time.Second))},
		"cache reads":      {relative("cache_read_share"), before().with(n, cached(800, 900)).with(1, cached(0, huge)), after().with(n, cached(200, 900))},
		"usability":        {gate.Rule{Metric: "usability.tool", AtLeast: new(0.9)}, before(), after().with(n/2, judged(layers.Rejected)).with(1, judged(layers.OK), repeated(5000))},
		"failed calls":     {gate.Rule{Metric: "failed_calls", AtMost: new(0.1)}, before(), after().with(n/2, ended(tables.Errored)).with(1, ended(tables.Usable), repeated(5000))},
		"a cache minimum":  {gate.Rule{Metric: "cache_read_share", AtLeast: new(0.5)}, before(), after().with(n, cached(0, 900)).with(1, cached(huge, huge))},
	} {
		for _, options := range []Options{plain(), paired()} {
			options.Gate.Rules, options.Resamples = []gate.Rule{test.rule}, 199
			r := mustCompare(t, test.before, test.after, options)
			if got := r.Gate.Rules[0]; got.Status != gate.Inconclusive || !strings.Contains(got.Detail, "one run carries") || !strings.Contains(got.Detail, `0"`) {
				t.Errorf("%s, paired by %q: the rule is %s: %s", name, options.PairBy, got.Status, got.Detail)
			}
			if test.rule.NoWorseThan != nil && !strings.Contains(strings.Join(r.Warnings, ""), "One run carries a result") {
				t.Errorf("%s, paired by %q: the warnings are %q", name, options.PairBy, r.Warnings)
			}
		}
	}
}

func TestAbsurdRunsDoNotHideEachOther(t *testing.T) {
	const n, huge = 60, 900_000_000
	for _, absurd := range []int{2, 3, n / 5} {
		for _, options := range []Options{plain(), paired()} {
			options.Resamples = 199
			options.Gate.Rules = []gate.Rule{{Metric: "duration", NoWorseThan: new(0.1)}, {Metric: "cache_read_share", AtLeast: new(0.5)}}
			r := mustCompare(t, release(1, n).with(absurd, lasting(24*time.Hour)),
				release(2, n).with(n, lasting(3*time.Second), cached(0, 900)).with(absurd, cached(huge, huge)), options)
			for _, got := range r.Gate.Rules {
				if got.Status != gate.Inconclusive || !strings.HasPrefix(got.Detail, "a few runs carry") {
					t.Errorf("%d absurd runs, paired by %q: %s is %s: %s", absurd, options.PairBy, got.Metric, got.Status, got.Detail)
				}
			}
			if carrier := r.Metrics["duration"].Dominant; carrier == nil || carrier.Others != absurd-1 {
				t.Errorf("%d absurd runs, paired by %q: carried by %+v", absurd, options.PairBy, carrier)
			}
		}
	}
}

func TestWhatTheOtherRunsBearOutStands(t *testing.T) {
	const n = 60
	options := plain()
	options.Gate.Rules = []gate.Rule{{Metric: "cost_per_conversation", NoWorseThan: new(0.1)}, {Metric: "cost_per_conversation", AtMost: new(2.0)}}
	r := mustCompare(t, release(1, n).with(1, input(1e8)), release(2, n), options)
	if carrier := r.Metrics["cost_per_conversation"].Dominant; !r.Gate.Passed() || carrier.Conversation != "v1-0" || carrier.Without.Estimate != 0 {
		t.Errorf("a runaway in the baseline gives %+v, carried by %+v", r.Gate, carrier)
	}
	r = mustCompare(t, release(1, n), release(2, n).with(1, input(1e8)), options)
	if got := r.Gate.Rules[1]; got.Status != gate.Fail || !strings.HasSuffix(got.Detail, `without conversation "v2-0" it is $1.00`) {
		t.Errorf("a runaway in the candidate gives %+v", got)
	}
	r = mustCompare(t, release(1, n), release(2, n).with(n, input(0)), options)
	if got := r.Gate.Rules; got[0].Status != gate.Inconclusive || got[1].Status != gate.Inconclusive {
		t.Errorf("prompts of 0 tokens give %+v", got)
	}
}

func TestOrdinaryLongTailsSeldomCarryAResult(t *testing.T) {
	const rounds = 200
	random, carried := rand.New(rand.NewPCG(1, 2)), 0
	for range rounds {
		var d Difference
		for range 30 {
			d.sample.Baseline = append(d.sample.Baseline, stats.Ratio{Sum: math.Exp(random.NormFloat64()), Over: 1})
			d.sample.Candidate = append(d.sample.Candidate, stats.Ratio{Sum: math.Exp(random.NormFloat64()), Over: 1})
		}
		if count, _, _ := d.sample.Dominant(); count > 0 {
			carried++
		}
	}
	if t.Logf("one run carries %d of %d", carried, rounds); carried > rounds/20 {
		t.Fail()
	}
}
