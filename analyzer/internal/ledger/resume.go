package ledger

import (
	"fmt"
	"math"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge"
)

// A Context says what a turn starts from.
type Context string

// The contexts.
const (
	// Resumed: the request carries an earlier context.
	Resumed Context = "resumed"
	// Fresh: it starts afresh.
	Fresh Context = "fresh"
	// UnknownContext: the request was not recorded.
	UnknownContext Context = "unknown"
)

// fewTurns is the number of turns on a side under which a comparison is marked as thin.
const fewTurns = 5

// leastGap is the share of the dearer side that a difference must exceed to be called one.
const leastGap = 0.1

func (s *step) context() Context {
	switch {
	case s.Signs&(judge.Compacted|judge.CarriesHistory) != 0:
		return Resumed
	case s.Prefix.Messages.Value() > 0:
		return Fresh
	}
	return UnknownContext
}

// markContexts sets each turn's Context, FellBack and rerun.
func markContexts(turns []*Turn) {
	// latest has the context of each thread's latest turn.
	latest := map[int]Context{}
	for _, turn := range turns {
		opener, afterRefusal := openerOf(turn)
		if turn.Context = UnknownContext; opener == nil {
			continue
		}
		thread := opener.Prefix.Thread
		turn.Context = opener.context()
		// A fresh turn in a new thread is another agent's work, and repeats nothing.
		turn.rerun = turn.Context == Fresh && (opener.previous != nil || afterRefusal)
		turn.FellBack = turn.rerun && (afterRefusal || latest[thread] == Resumed)
		latest[thread] = turn.Context
	}
}

// openerOf returns the call that decides a turn's context, or nil. Of the calls
// that open a thread's part of the turn, one that resumes outranks the others,
// since a side job or a sub-agent always starts afresh. If it was refused, a
// fresh start of the same agent takes its place.
func openerOf(turn *Turn) (opener *step, afterRefusal bool) {
	var refused *step
	for _, s := range turn.steps {
		if s.previous != nil && s.previous.Turn == s.Turn {
			continue
		}
		switch own := s.context(); {
		case own == Resumed && s.Outcome == tables.Errored:
			opener, refused = s, s
		case own == Resumed:
			return s, false
		case own == Fresh && refused != nil && refused.Agent == s.Agent:
			return s, true
		case own == Fresh && refused == nil && (opener == nil || opener.previous == nil && s.previous != nil):
			opener = s
		}
	}
	return opener, false
}

// A Fallback is a turn that started afresh where a resume was to be expected.
type Fallback struct {
	Example
	Route Route `json:"route"`
}

// Resume compares a route's resumed turns with its fresh ones.
type Resume struct {
	Resumed Means `json:"resumed"`
	// Rerun has the turns in which an agent started afresh again, and Opening the fresh first turns of conversations.
	Rerun   Means `json:"rerun"`
	Opening Means `json:"opening"`
	// Cheaper says whether resuming costs less: by the turn against reruns, by the call against openings. It is nil if that cannot be said.
	Cheaper  *bool  `json:"resuming_is_cheaper"`
	Sentence string `json:"conclusion"`
}

func (r *Resume) add(turn *Turn, opening bool) {
	switch {
	case turn.Context == Resumed:
		r.Resumed.add(turn)
	case turn.rerun:
		r.Rerun.add(turn)
	case turn.Context == Fresh && opening:
		r.Opening.add(turn)
	}
}

// fresh returns the turns to compare with. Opening turns do other work than later ones, so they only stand in.
func (r *Resume) fresh() (means *Means, name string) {
	if r.Rerun.Turns > 0 {
		return &r.Rerun, "rerun"
	}
	return &r.Opening, "opening turn"
}

func (r *Resume) conclude() {
	fresh, _ := r.fresh()
	resumed := &r.Resumed
	switch {
	case resumed.Turns == 0 || fresh.Turns == 0:
		r.Sentence = "no comparison: it needs both resumed and fresh turns"
		return
	case !resumed.Input.Known() || !fresh.Input.Known():
		r.Sentence = "unknown: tokens are not reported"
		return
	}
	unit, ourCalls, theirCalls := "turn against a rerun's", 1.0, 1.0
	// A rerun may need more calls for the same work, which counts. An opening turn just has other work.
	if fresh == &r.Opening {
		unit, ourCalls, theirCalls = "call against an opening turn's", max(resumed.Calls.Value(), 1), max(fresh.Calls.Value(), 1)
	}
	ourMean, theirMean, priced := resumed.Cost, fresh.Cost, resumed.Cost.Known() && fresh.Cost.Known()
	if !priced {
		ourMean, theirMean = resumed.uncached, fresh.uncached
	}
	ours, theirs := ourMean.Value()/ourCalls, theirMean.Value()/theirCalls
	figures := fmt.Sprintf("%s a %s %s", report.Dollars(&ours).Text, unit, report.Dollars(&theirs).Text)
	if !priced {
		figures = fmt.Sprintf("unpriced, but %s uncached input tokens a %s %s", number(int64(ours)), unit, number(int64(theirs)))
	}
	noise := 2 * math.Hypot(ourMean.standardError()/ourCalls, theirMean.standardError()/theirCalls)
	switch gap := max(noise, leastGap*max(ours, theirs)); {
	case ours < theirs-gap:
		r.Cheaper, r.Sentence = new(true), "resuming is cheaper: "+figures
	case !resumed.CacheRead.Known():
		r.Sentence = "unknown: cache reads are not reported"
		return
	case ours > theirs+gap:
		r.Cheaper, r.Sentence = new(false), "resuming is not cheaper: "+figures
	default:
		r.Sentence = "no clear difference: " + figures
	}
	if least := min(resumed.Turns, fresh.Turns); least < fewTurns {
		r.Sentence += "; one side has only " + report.Plural(least, "turn")
	}
}
