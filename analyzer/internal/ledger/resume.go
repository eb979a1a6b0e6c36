package ledger

import (
	"fmt"
	"math"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/report"
)

// fewTurns is the number of turns on a side under which a comparison is marked as resting on few.
const fewTurns = 5

// minDifference is the share of the costlier side that a difference must exceed to count.
const minDifference = 0.1

// A Fallback is a turn that started afresh where a resume was to be expected.
type Fallback struct {
	Example
	Route Route `json:"route"`
}

func fallbacksIn(c *conversation) (found []Fallback) {
	for _, turn := range c.turns {
		if turn.FellBack {
			found = append(found, Fallback{ExampleOf(c.Conversation, &turn.steps[0].Place), mainRoute(turn.steps)})
		}
	}
	return found
}

func fallbackBlocks(fallbacks *overflow.List[Fallback], rows int) []report.Block {
	return report.Streamed(fallbacks, rows, report.Columns("Fell back to a fresh start in", ">Turn", "Trace"), func(f Fallback) []report.Cell {
		return []report.Cell{report.ID(f.Conversation), report.Int(f.Turn), f.traceCell()}
	})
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

// fresh returns the turns to compare with. Opening turns do other work than later ones, so they are used only if there are no reruns.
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
		figures = fmt.Sprintf("unpriced, but %s uncached input tokens a %s %s", report.Number(int64(ours)), unit, report.Number(int64(theirs)))
	}
	noise := 2 * math.Hypot(ourMean.standardError()/ourCalls, theirMean.standardError()/theirCalls)
	switch margin := max(noise, minDifference*max(ours, theirs)); {
	case ours < theirs-margin:
		r.Cheaper, r.Sentence = new(true), "resuming is cheaper: "+figures
	case !resumed.CacheRead.Known():
		r.Sentence = "unknown: cache reads are not reported"
		return
	case ours > theirs+margin:
		r.Cheaper, r.Sentence = new(false), "resuming is not cheaper: "+figures
	default:
		r.Sentence = "no clear difference: " + figures
	}
	if least := min(resumed.Turns, fresh.Turns); least < fewTurns {
		r.Sentence += "; one side has only " + report.Plural(least, "turn")
	}
}
