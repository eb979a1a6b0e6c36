package metric

import (
	"iter"
	"slices"
	"unique"

	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usability"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
)

// A Run is what the metrics need of one conversation.
type Run struct {
	// ID is the conversation's.
	ID      string
	Outcome outcomes.Outcome
	// LacksFees is true if its cost leaves out a server tool that it used.
	LacksFees bool
	// SampleRate, Gap and Weight are those of the conversation.
	SampleRate float64
	Gap        bool
	Weight     tables.Weight

	sum                   totals.Sum
	errored, logged       int64
	duration              *float64
	replays               usability.Tally
	cacheRead, cacheWrite Reading
	growth, earlyStop     Reading
	// layers is in the order of passes.Table. Most runs have the same few tallies, which would be half of their size.
	layers []unique.Handle[usability.Tally]
}

// Scan ranges over a set's conversations with the columns that Measure and outcomes.Source.Of read, and those of any other selections.
func Scan(set *tables.Set, others ...tables.Selection) iter.Seq[*tables.Conversation] {
	return set.Scan(append(others, totals.SumColumns, tables.PromptColumns, tables.FeeColumns, tables.Selection{
		tables.Conversations: tables.Conversations.AllColumns(),
		tables.Calls: {
			tables.SpanColumn, tables.TurnColumn, tables.ThreadColumn, tables.OutcomeColumn,
			tables.ReplyLossColumn, tables.EmptyReplyColumn, tables.AnnouncedStepColumn, tables.DialectColumn,
		},
		tables.Verdicts: {tables.SpanColumn, tables.LayerColumn, tables.VerdictColumn, tables.KindColumn, tables.SkippedColumn, tables.WeightColumn},
	})...)
}

// Measure reduces a conversation to a Run.
func Measure(c *tables.Conversation, outcome outcomes.Outcome) *Run {
	run := &Run{
		ID: c.ID, Outcome: outcome, SampleRate: c.SampleRate, Gap: c.Gap, Weight: c.Weight,
		duration: tables.Seconds(c.Start, c.End), layers: make([]unique.Handle[usability.Tally], len(passes.Table)),
		growth: growth(c), earlyStop: earlyStop(c),
	}
	failed, tallies := map[span.ID]bool{}, make([]usability.Tally, len(passes.Table))
	for i := range c.Calls {
		call := &c.Calls[i]
		run.LacksFees = run.LacksFees || call.LacksFees()
		if run.sum.Add(call); call.FromLog() {
			run.logged += call.Weight.Times()
		}
		if call.Outcome == tables.Errored && !call.Aggregate {
			run.errored += call.Weight.Times()
			failed[call.Span] = true
		}
		if call.Cost.Unpriced != tables.Unbilled {
			run.cacheRead = run.cacheRead.plus(partOfInput(call.Usage.CacheRead, call.Usage.Input, call.Weight))
			run.cacheWrite = run.cacheWrite.plus(partOfInput(call.Usage.CacheWrite, call.Usage.Input, call.Weight))
		}
	}
	for i := range c.Verdicts {
		v := &c.Verdicts[i]
		if layer := passes.Order(v.Layer); layer >= 0 {
			tallies[layer].Add(&v.Result, v.Weight)
		}
		// Failed calls are left out: every dialect shows that a provider refused replayed reasoning, but only some that it was intact.
		if v.Layer == passes.Reasoning && !failed[v.Span] {
			run.replays.Add(&v.Result, v.Weight)
		}
	}
	for i, tally := range tallies {
		run.layers[i] = unique.Make(tally)
	}
	return run
}

// A Reading is one conversation's part of a metric. The zero Reading means that the metric does not apply to it.
type Reading struct {
	stats.Ratio
	// Seen counts the conversations, calls or results behind the ratio, and Missing those that lack the evidence.
	Seen, Missing int64
	// Partial counts the results among Seen for which a check was skipped.
	Partial int64
}

var missing = Reading{Missing: 1}

// AllMissing reports whether the metric applies but none of it could be read.
func (r Reading) AllMissing() bool { return r.Seen == 0 && r.Missing > 0 }

func (r Reading) plus(other Reading) Reading {
	return Reading{r.Plus(other.Ratio), r.Seen + other.Seen, r.Missing + other.Missing, r.Partial + other.Partial}
}

func measured[N int64 | float64](sum N, over int64) Reading {
	return Reading{Ratio: stats.Ratio{Sum: float64(sum), Over: float64(over)}, Seen: 1}
}

func yesOrNo(happened bool) Reading {
	if happened {
		return measured(1.0, 1)
	}
	return measured(0.0, 1)
}

// times returns the reading of one row as that of all which the row stands for. Its sum is theirs already.
func (r Reading) times(w tables.Weight) Reading {
	r.Seen, r.Missing = r.Seen*w.Times(), r.Missing*w.Times()
	return r
}

func partOfInput(part, input count.Count, w tables.Weight) Reading {
	if !part.Known() || !input.Known() || part.Value() > input.Value() {
		return missing.times(w)
	}
	return measured(part.Value(), input.Value()).times(w)
}

// A threadTurns is one thread's first and last turn, with the largest prompt of each.
type threadTurns struct {
	first, last int
	from, to    count.Count
}

// growth reads how much the prompt grows from the first turn to the last, in
// the thread that lasts longest: a sub-agent or a side call has a prompt of its own.
func growth(c *tables.Conversation) Reading {
	threads, longest := map[int]*threadTurns{}, &threadTurns{}
	for i := range c.Calls {
		call := &c.Calls[i]
		if call.Aggregate || call.Outcome == tables.Errored {
			continue
		}
		s := threads[call.Prefix.Thread]
		if s == nil {
			s = &threadTurns{first: call.Turn}
			threads[call.Prefix.Thread] = s
		}
		if call.Turn == s.first {
			s.from = s.from.Larger(call.Context().Input)
		}
		if call.Turn != s.last {
			s.last, s.to = call.Turn, count.Count{}
		}
		s.to = s.to.Larger(call.Context().Input)
		if s.last-s.first > longest.last-longest.first {
			longest = s
		}
	}
	switch {
	case longest.last <= longest.first:
		return Reading{}
	case !longest.from.Known() || !longest.to.Known():
		return missing
	}
	return measured(longest.to.Value()-longest.from.Value(), int64(longest.last-longest.first))
}

// earlyStop reads whether some turn ends on an empty reply, or on one that announces a step and takes none.
func earlyStop(c *tables.Conversation) Reading {
	var reading Reading
	turn := -1
	for i := range slices.Backward(c.Calls) {
		call := &c.Calls[i]
		if call.Aggregate || call.Turn == turn {
			continue
		}
		turn = call.Turn
		switch {
		case call.Flags&(digest.AnnouncedStep|digest.EmptyReply) != 0:
			return yesOrNo(true)
		case call.ReplyLoss != "" && call.Outcome != tables.Errored:
			reading = missing
		case !reading.AllMissing():
			reading = yesOrNo(false)
		}
	}
	return reading
}

func (r *Run) success() Reading {
	if !r.Outcome.Known() {
		return missing
	}
	return yesOrNo(r.Outcome == outcomes.Success)
}

// ifComplete returns a conversation's amount only if it covers every call, since a partial sum would look like a small one.
func (r *Run) ifComplete(amount float64, callsLeftOut int64) Reading {
	if callsLeftOut > 0 || r.sum.Calls+r.sum.Aggregates == 0 {
		return missing.times(r.Weight)
	}
	return measured(amount, r.Weight.Times()).times(r.Weight)
}

func (r *Run) tokens() Reading {
	return r.ifCounted(float64(r.sum.Input.Value()+r.sum.Output.Value()), r.sum.Uncounted)
}

func (r *Run) cost() Reading { return r.ifCounted(r.sum.Cost.Value(), r.sum.Unpriced) }

// ifCounted is ifComplete for tokens and dollars. No prompt is empty, so answered calls that all report 0 have not reported.
func (r *Run) ifCounted(amount float64, callsLeftOut int64) Reading {
	if r.sum.Input.Value() == 0 && r.errored < r.sum.Calls {
		return missing.times(r.Weight)
	}
	return r.ifComplete(amount, callsLeftOut)
}

func (r *Run) calls() Reading { return r.ifComplete(float64(r.sum.Calls), r.sum.Aggregates) }

// failedCalls leaves out the calls of a coding agent's log, which holds only those that were answered.
func (r *Run) failedCalls() Reading {
	reading := measured(r.errored, r.sum.Calls-r.logged)
	reading.Seen, reading.Missing = r.sum.Calls-r.logged, r.logged
	return reading
}

// perSuccess spreads an amount, that of failed runs too, over the successes.
func perSuccess(read func(*Run) Reading) func(*Run) Reading {
	return func(r *Run) Reading {
		amount, success := read(r), r.success()
		if amount.AllMissing() || success.AllMissing() {
			return missing
		}
		amount.Over = success.Sum
		return amount
	}
}

func usable(layer digest.Layer, withRepair bool) func(*Run) Reading {
	index := passes.Order(layer)
	return func(r *Run) Reading {
		tally := r.layers[index].Value()
		if withRepair {
			return shareOfJudged(tally.UsableWithRepair(), tally)
		}
		return shareOfJudged(tally.OK, tally)
	}
}

func (r *Run) intactReplays() Reading { return shareOfJudged(r.replays.OK, r.replays) }

func shareOfJudged(good int64, tally usability.Tally) Reading {
	return Reading{measured(good, tally.Judged()).Ratio, tally.Judged(), tally.Unchecked, tally.Partial}
}

func (r *Run) seconds() Reading {
	if r.duration == nil || *r.duration == 0 {
		return missing.times(r.Weight)
	}
	return measured(*r.duration*float64(r.Weight.Times()), r.Weight.Times()).times(r.Weight)
}

// Unpriced reports whether the conversation has a call without a cost.
func (r *Run) Unpriced() bool { return r.sum.Unpriced > 0 }

// Estimated reports whether the conversation has a call whose counts are estimates or lower bounds.
func (r *Run) Estimated() bool { return r.sum.Estimated+r.sum.OutputAtLeast > 0 }

// Count returns the number of conversations that the runs stand for.
func Count(runs []*Run) (conversations int) {
	for _, r := range runs {
		conversations += int(r.Weight.Times())
	}
	return conversations
}

// CountCalls returns the number of model calls in the runs.
func CountCalls(runs []*Run) (calls int64) {
	for _, r := range runs {
		calls += r.sum.Calls
	}
	return calls
}
