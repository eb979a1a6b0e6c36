package compare

import (
	"flag"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/layers"
)

var rounds = flag.Int("rounds", 60, "comparisons for each simulated design")

// A world draws releases whose spans are clustered twice over: a task has its
// own difficulty and size, and each run of it its own rate of faults.
type world struct {
	random *rand.Rand
	tasks  []float64
}

func newWorld(seed, tasks int) *world {
	w := &world{random: rand.New(rand.NewPCG(uint64(seed), 7))}
	for range tasks {
		w.tasks = append(w.tasks, w.random.NormFloat64())
	}
	return w
}

// release runs each task that many times. faults is added to the log odds of a fault, and tokens multiplies the prompt.
func (w *world) release(version, trials int, faults, tokens float64) runs {
	all := release(version, len(w.tasks)*trials)
	for i, c := range all {
		task := w.tasks[i%len(w.tasks)]
		trouble := task + w.random.NormFloat64() + faults
		happens := func(logOdds float64) bool { return w.random.Float64() < 1/(1+math.Exp(-logOdds)) }
		c.Attributes = map[string][]string{"task": {strconv.Itoa(i % len(w.tasks))}, "ok": {strconv.FormatBool(!happens(trouble - 1))}}
		call, verdict := c.Calls[0], c.Verdicts[0]
		c.Calls, c.Verdicts = nil, nil
		for step := range 2 + int(8*math.Exp(0.4*task+0.2*w.random.NormFloat64())) {
			call.Turn, call.Usage.Input = 1+step/3, count.Of(int64(tokens*float64(900+300*step)*math.Exp(0.1*w.random.NormFloat64())))
			if verdict.Verdict = layers.OK; happens(1.5*trouble - 2.5) {
				verdict.Verdict = layers.Rejected
			}
			c.Calls, c.Verdicts = append(c.Calls, call), append(c.Verdicts, verdict)
		}
		c.End = c.Start.Add(time.Duration(float64(len(c.Calls)) * w.random.ExpFloat64() * float64(time.Second)))
	}
	return all
}

var designs = []struct {
	name string
	// tasks and trials are those of each arm. Unpaired arms draw their own tasks.
	tasks, trials [2]int
	paired        bool
}{
	{"unpaired", [2]int{30, 30}, [2]int{1, 1}, false},
	{"unpaired, unequal", [2]int{60, 20}, [2]int{1, 1}, false},
	{"paired", [2]int{30, 30}, [2]int{1, 1}, true},
	{"repeated trials", [2]int{20, 20}, [2]int{3, 1}, true},
}

// simulate returns the share of comparisons of each design that count.
func simulate(t *testing.T, rounds int, faults, tokens float64, counts ...func(*Result) bool) map[string][]float64 {
	shares := map[string][]float64{}
	for _, design := range designs {
		shares[design.name] = make([]float64, len(counts))
		for round := range rounds {
			w, options := newWorld(2*round, design.tasks[baseline]), paired()
			before := w.release(1, design.trials[baseline], 0, 1)
			if !design.paired {
				w, options = newWorld(2*round+1, design.tasks[candidate]), plain()
			}
			options.Resamples = 599
			options.Gate.Rules = []gate.Rule{{Metric: "usability.tool", NoWorseThan: new(0.02)}, {Metric: "success", NoWorseThan: new(0.0)}}
			r := mustCompare(t, before, w.release(2, design.trials[candidate], faults, tokens), options)
			for i, count := range counts {
				if count(r) {
					shares[design.name][i] += 1 / float64(rounds)
				}
			}
		}
	}
	return shares
}

func TestSameReleaseIsRarelyARegression(t *testing.T) {
	regression := func(r *Result) bool { return len(r.withFindings(Worse)) > 0 || r.Gate.Status == gate.Fail }
	// Taking each span for independent shows that the clustering is strong enough to matter.
	bySpan := func(r *Result) bool {
		a, b := r.Baseline.Layers["tool"].Tally, r.Candidate.Layers["tool"].Tally
		return *b.WithoutRepair() < *a.WithoutRepair() && stats.Fisher(int(a.OK), int(a.Judged()), int(b.OK), int(b.Judged())) < stats.Alpha
	}
	for design, shares := range simulate(t, *rounds, 0, 1, regression, bySpan) {
		t.Logf("%s: false regressions %.1f%%, and %.1f%% by a test of spans", design, 100*shares[0], 100*shares[1])
		if shares[0] > 0.05 || shares[1] < 0.08 {
			t.Errorf("%s: want at most 5%%, where a test of spans has many more", design)
		}
	}
}

func TestPlantedRegressionIsCaught(t *testing.T) {
	worse := func(name string) func(*Result) bool {
		return func(r *Result) bool { return r.Metrics[name].Finding == Worse }
	}
	passed := func(r *Result) bool { return r.Gate.Rules[0].Status == gate.Pass }
	for design, shares := range simulate(t, *rounds/3, 2, 3, worse("usability.tool"), worse("cost_per_conversation"), passed) {
		t.Logf("%s: usability caught %.1f%%, cost caught %.1f%%, gate passed %.1f%%", design, 100*shares[0], 100*shares[1], 100*shares[2])
		if shares[0] < 0.8 || shares[1] < 0.8 || shares[2] > 0 {
			t.Errorf("%s: want both caught at least 80%% of the time, and no pass", design)
		}
	}
}

func TestFlawlessArmsPassOnlyWhenLargeEnough(t *testing.T) {
	options := plain()
	options.Gate.Rules = []gate.Rule{{Metric: "usability.tool", NoWorseThan: new(0.05)}}
	for n, want := range map[int]gate.Status{30: gate.Inconclusive, 100: gate.Pass} {
		if got := mustCompare(t, release(1, n), release(2, n), options).Gate; got.Status != want {
			t.Errorf("%d a side: got %+v, want %s", n, got, want)
		}
	}
}

func BenchmarkArchives100k(b *testing.B) {
	var arms [2]runs
	for side := range arms {
		random := rand.New(rand.NewPCG(uint64(side), 1))
		arms[side] = release(side+1, 100_000).with(100_000, func(c *tables.Conversation) { input(random.Int64N(9000))(c) }).with(20_000, failed).with(900, rejected)
	}
	options := plain()
	options.Resamples = stats.Resamples
	for b.Loop() {
		mustCompare(b, arms[baseline], arms[candidate], options)
	}
}
