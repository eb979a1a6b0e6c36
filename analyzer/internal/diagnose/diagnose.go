// Package diagnose finds where each run, that is each conversation, first went
// wrong, and suggests the change to the code around the model that would prevent it.
//
// Build takes each conversation through these steps:
//
//  1. steps.go puts its calls, tool runs and verdicts in one time order.
//  2. causes.go names the cause of each rejected or repaired verdict and of each
//     failed call or tool run. Each of those is a Finding.
//  3. recovery.go says whether a later step recovered from the finding. The first
//     finding without a recovery is the run's first fault, and makes the run "flagged".
//     checks.go sets aside those that come of a coding agent's normal testing.
//  4. groups.go sums the findings of all runs by cause, and ranks the causes.
//  5. tasks.go hands the runs of each task to package divergence, if they are paired.
//
// The Diagnosis is the JSON answer, and sections.go turns it into the report.
// Most failed runs are simply wrong and show no fault in their spans. They get no finding.
package diagnose

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/divergence"
	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/retries"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
)

// noCause is the diagnosis of a run that has no first fault.
const noCause = "no mechanical cause found"

// minReplays is how often a failed request must be sent again, never with another result, to be a finding.
const minReplays = 2

// Options says what to diagnose.
type Options struct {
	Cache ledger.Config
	// Outcomes may be nil: then no run is known to have failed.
	Outcomes *outcomes.Source
	// Wanted, if set, picks the conversations to report, each with its timeline. Replays are still sought in all.
	Wanted func(*tables.Conversation) bool
	// PairBy, if set, names the attribute that gives a run's task. Failed runs are then compared with its passing runs.
	PairBy string
	// Divergence also says which tools can stand in for one that failed.
	Divergence divergence.Config
}

// A Diagnosis is the answer of the diagnose command.
type Diagnosis struct {
	Totals totals.Totals `json:"totals"`
	Counts Counts        `json:"runs"`
	// Groups are ranked by the runs in which they are the first fault, failed ones first, then by all runs that have them, then by dollars.
	// Those that do not raise the failure rate come last.
	Groups []*Group `json:"causes"`
	// Runs has each conversation that failed, is flagged or was asked for: those with a first fault first, then the costliest.
	Runs *overflow.List[Run] `json:"conversations"`
	// Result is nil without Options.PairBy.
	*divergence.Result

	hasOutcomes bool
	// opened is true if the Runs were asked for, and so have their timelines.
	opened bool
}

// Counts says how many runs failed, how many are flagged, and how the two overlap.
type Counts struct {
	WithOutcome int64 `json:"with_outcome"`
	Failed      int64 `json:"failed"`
	// FailureRate is the base rate: Failed over WithOutcome. It is nil without outcomes.
	FailureRate *float64 `json:"failure_rate"`
	// Explained counts the failed runs that are flagged.
	Explained int64 `json:"failed_with_cause"`
	// Flagged counts the runs with a fault that no later step recovered from.
	Flagged            int64 `json:"flagged"`
	FlaggedWithOutcome int64 `json:"flagged_with_outcome"`
	// Unchecked counts the runs in which a layer lacked evidence; Incomplete those with steps that were not seen.
	Unchecked  int64 `json:"with_unchecked_steps"`
	Incomplete int64 `json:"incomplete"`
}

// A Run is one conversation.
type Run struct {
	ID      string           `json:"id"`
	Service string           `json:"service"`
	Outcome outcomes.Outcome `json:"outcome"`
	// First is the first finding that no later step recovered from. It is nil if there is none.
	First *Finding `json:"first_fault"`
	// Summary is First's cause, or says that none was found.
	Summary string `json:"diagnosis"`
	// Incomplete is true if an earlier fault, or a recovery, may lie in steps that were not seen.
	Incomplete bool       `json:"incomplete"`
	Cost       usd.Amount `json:"cost_usd"`
	Timeline   []*Step    `json:"timeline,omitempty"`

	sum totals.Sum
}

// A Fate says whether the run recovered from a finding.
type Fate string

// The fates.
const (
	// NotRecovered: no later step recovered from it.
	NotRecovered Fate = "not-recovered"
	// Recovered: a later step did.
	Recovered Fate = "recovered"
	// Aside: it only costs money, has an exact repair or comes of running tests, so it is never named as why a run failed.
	Aside Fate = "aside"
)

// A Finding is one thing that went wrong at one step.
type Finding struct {
	Kind
	Step int `json:"step"`
	ledger.Example
	Fate Fate `json:"fate"`

	// loss is what it cost, if that is not the price of the step's call.
	loss   *ledger.Loss
	labels []string
}

type builder struct {
	Options
	cacheRules *ledger.CacheRules
	replays    *retries.Replays
}

func newBuilder(set *tables.Set, options Options) *builder {
	return &builder{options, ledger.NewCacheRules(options.Cache), retries.Find(set)}
}

// Build returns the diagnosis of a set whose calls are priced.
func Build(set *tables.Set, options Options) *Diagnosis {
	d := &Diagnosis{Runs: overflow.NewList[Run](set.Store()), hasOutcomes: options.Outcomes.Expected(set), opened: options.Wanted != nil}
	b, wanted, causes := newBuilder(set, options), set.Where(options.Wanted), groups{}
	for c := range wanted.Conversations {
		run := b.runOf(c)
		causes.addRun(run)
		d.Counts.add(run, slices.ContainsFunc(c.Verdicts, func(v tables.Verdict) bool { return v.Verdict == layers.Unchecked }))
		if d.opened || run.First != nil || run.Outcome == outcomes.Failure {
			d.Runs.Insert(run.order(), run.listed(d.opened))
		}
	}
	d.Counts.FailureRate = rate(d.Counts.Failed, d.Counts.WithOutcome)
	d.Totals, d.Groups = totals.Of(wanted), causes.ranked(d.Counts)
	if options.PairBy != "" {
		d.Result = divergence.Find(tasksOf(set, options))
	}
	return d
}

// runOf returns a conversation with its timeline and findings.
func (b *builder) runOf(c *tables.Conversation) *Run {
	run := &Run{ID: c.ID, Service: c.Service, Outcome: b.Outcomes.Of(c), Summary: noCause, Incomplete: c.Incomplete()}
	for i := range c.Calls {
		run.sum.Add(&c.Calls[i])
	}
	run.Cost = run.sum.Cost
	state, misses := ledger.CacheOf(c, b.cacheRules)
	steps := timeline(c, misses, b.Divergence)
	last := findLastSuccesses(steps)
	for _, s := range steps {
		s.findFaults(last)
		s.findCosts(b.replays, state)
		for _, f := range s.Findings {
			f.Step, f.Example = s.Number, ledger.ExampleOf(c, s.place)
			if f.Fate == NotRecovered && run.First == nil {
				run.First, run.Summary = f, string(f.Cause)
			}
		}
	}
	run.Timeline = steps
	return run
}

// listed returns the run as the Diagnosis lists it, which is without the rows that it was worked out from.
func (r Run) listed(withTimeline bool) Run {
	steps := r.Timeline
	if r.Timeline = nil; withTimeline {
		for _, s := range steps {
			r.Timeline = append(r.Timeline, s.withoutRows())
		}
	}
	return r
}

// findFaults adds a finding for each faulty verdict, and one for a failed tool run or call that no verdict explains.
func (s *Step) findFaults(last lastSuccesses) {
	add := func(kind Kind, v *tables.Verdict) *Finding {
		f := &Finding{Kind: kind, Fate: NotRecovered}
		if last.recovered(s, kind, v) {
			f.Fate = Recovered
		}
		s.Findings = append(s.Findings, f)
		return f
	}
	for _, v := range s.verdicts {
		if !v.Verdict.Faulty() {
			continue
		}
		f := add(kindOfVerdict(v, s.call), v)
		if written, ok := v.Fact(pass.FactInvalidValues); ok {
			f.labels = written.List
		}
		// A trace does not show whether the application made such a repair itself.
		if (v.Layer == passes.Output || v.Layer == passes.Memory) && v.Kind == layers.Exact {
			f.Fate = Aside
		}
		if f.Fate == NotRecovered && s.isNormalChecking(f.Kind, v.Tool) {
			f.Fate = Aside
		}
		// A request that was answered although it passed a budget cost money, and stopped nothing.
		if v.Layer == passes.Context && s.call != nil && s.call.Outcome != tables.Errored {
			f.Fate = Aside
		}
	}
	switch {
	case s.run != nil && s.run.Failed:
		// Tests that fail are a coding agent's normal work.
		if f := add(Kind{reasonToolFailed, layerToolRun, s.Name}, nil); f.Fate == NotRecovered && s.purpose == tooluse.Check {
			f.Fate = Aside
		}
	case s.call != nil:
		kind, found := kindOfCall(s.call)
		// A verdict may already explain it: a bad signature or an overflow explains an error, and a rejected reply a cut at the token limit.
		explained := slices.ContainsFunc(s.Findings, func(f *Finding) bool {
			return f.Cause == kind.Cause || kind.Cause == reasonCallFailed && (f.Layer == passes.Reasoning || f.Layer == passes.Context)
		})
		if found && !explained {
			add(kind, nil)
		}
	}
}

// findCosts adds the findings that only waste money: endless retries, and cache misses on an unstable prefix.
func (s *Step) findCosts(replays *retries.Replays, state ledger.CacheState) {
	if s.call == nil {
		return
	}
	if series := replays.Of(s.call); series.Replayed && series.Replays >= minReplays && !series.Ended {
		s.Findings = append(s.Findings, &Finding{Kind: Kind{reasonReplayed, layerCall, "after " + series.Failure}, Fate: Aside})
	}
	if miss := s.miss; miss != nil && state == ledger.PrefixUnstable && miss.Cause.PrefixChanged() {
		loss := ledger.LossOf(count.Of(miss.Tokens), miss.Cost)
		s.Findings = append(s.Findings, &Finding{Kind: Kind{reasonUnstablePrefix, layerCache, string(miss.Cause)}, Fate: Aside, loss: &loss})
	}
}

func (r *Run) loss() ledger.Loss {
	return ledger.Loss{Calls: r.sum.Calls, Tokens: r.sum.Input.Plus(r.sum.Output), Cost: r.sum.Cost, Unpriced: r.sum.Unpriced}
}

func (c *Counts) add(run *Run, unchecked bool) {
	flagged, failed, known := run.First != nil, run.Outcome == outcomes.Failure, run.Outcome.Known()
	for counter, holds := range map[*int64]bool{
		&c.WithOutcome: known, &c.Failed: failed, &c.Explained: failed && flagged, &c.Flagged: flagged,
		&c.FlaggedWithOutcome: flagged && known, &c.Unchecked: unchecked, &c.Incomplete: run.Incomplete,
	} {
		if holds {
			*counter++
		}
	}
}

// order puts failed runs with a cause first, then the other flagged ones, and of each the costliest.
func (r *Run) order() overflow.Order {
	rank, loss := 0.0, r.loss().Order()
	switch {
	case r.First == nil:
		rank = 2
	case r.Outcome != outcomes.Failure:
		rank = 1
	}
	return overflow.Order{rank, loss[0], loss[1], loss[2]}
}
