package ledger

import (
	"fmt"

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

func (s *step) context() Context {
	switch {
	case s.Signs&(judge.Compacted|judge.CarriesHistory) != 0:
		return Resumed
	case s.Prefix.Messages.Value() > 0:
		return Fresh
	}
	return UnknownContext
}

// markContexts sets each turn's Context and FellBack.
func markContexts(turns []*Turn) {
	before := UnknownContext
	for _, turn := range turns {
		turn.Context, turn.FellBack = contextOf(turn)
		turn.FellBack = turn.FellBack || turn.Context == Fresh && before == Resumed
		before = turn.Context
	}
}

// contextOf looks at the calls that open a thread's part of the turn. One that
// resumes decides, since a side job or a sub-agent always starts afresh.
func contextOf(turn *Turn) (context Context, fellBack bool) {
	context = UnknownContext
	var refused *step
	for _, s := range turn.steps {
		if s.previous != nil && s.previous.Turn == s.Turn {
			continue
		}
		switch own := s.context(); {
		case own == Resumed && s.Outcome == tables.Errored:
			context, refused = Resumed, s
		case own == Resumed:
			return Resumed, false
		case own == Fresh && refused != nil && refused.Agent == s.Agent:
			return Fresh, true
		case own == Fresh && context == UnknownContext:
			context = Fresh
		}
	}
	return context, false
}

// A Fallback is a turn that started afresh where a resume was to be expected.
type Fallback struct {
	Example
	Route Route `json:"route"`
}

// Resume compares a route's resumed turns with its fresh ones.
type Resume struct {
	Resumed Means `json:"resumed"`
	// Rerun has the later turns that started afresh, and Opening the fresh first turns of conversations.
	Rerun   Means `json:"rerun"`
	Opening Means `json:"opening"`
	// Cheaper says whether the mean resumed turn costs less than the mean fresh one. It is nil if that cannot be said.
	Cheaper  *bool  `json:"resuming_is_cheaper"`
	Sentence string `json:"conclusion"`
}

func (r *Resume) add(turn *Turn, opening bool) {
	switch {
	case turn.Context == Resumed:
		r.Resumed.add(turn)
	case turn.Context == Fresh && opening:
		r.Opening.add(turn)
	case turn.Context == Fresh:
		r.Rerun.add(turn)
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
	fresh, name := r.fresh()
	resumed := &r.Resumed
	switch {
	case resumed.Turns == 0 || fresh.Turns == 0:
		r.Sentence = "no comparison: it needs both resumed and fresh turns"
		return
	case !resumed.Input.Known() || !fresh.Input.Known():
		r.Sentence = "unknown: tokens are not reported"
		return
	}
	ours, theirs := resumed.Cost.Value(), fresh.Cost.Value()
	figures := fmt.Sprintf("%s against %s per %s", resumed.Cost.dollars().Cell().Text, fresh.Cost.dollars().Cell().Text, name)
	verdicts := map[bool]string{true: "resuming is cheaper", false: "resuming is not cheaper"}
	if !resumed.Cost.Known() || !fresh.Cost.Known() {
		ours, theirs = resumed.uncached(), fresh.uncached()
		figures = fmt.Sprintf("%s against %s uncached input tokens per %s; unpriced", number(int64(ours)), number(int64(theirs)), name)
	}
	if ours >= theirs && !resumed.CacheRead.Known() {
		r.Sentence = "unknown: cache reads are not reported"
		return
	}
	r.Cheaper = new(ours < theirs)
	r.Sentence = verdicts[*r.Cheaper] + ": " + figures
	if least := min(resumed.Turns, fresh.Turns); least < fewTurns {
		r.Sentence += "; one side has only " + report.Plural(least, "turn")
	}
}

func (m *Means) uncached() float64 { return m.NewInput.Value() + m.CacheWrite.Value() }
