package diagnose

import (
	"iter"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// This file gives timelines to the show command.

// Timelines yields each conversation that options want with its Run, and keeps none of them.
func Timelines(set *tables.Set, options Options) iter.Seq2[*tables.Conversation, *Run] {
	return func(yield func(*tables.Conversation, *Run) bool) {
		b := newBuilder(set, options)
		for c := range set.Where(options.Wanted).Conversations {
			if !yield(c, b.runOf(c)) {
				return
			}
		}
	}
}

// Rows are what the tables hold on one step. Call, Run and Miss may be nil.
type Rows struct {
	*tables.Place
	Call     *tables.Call
	Run      *tables.ToolRun
	Verdicts []*tables.Verdict
	Miss     *ledger.Miss
}

// Rows returns the step's rows.
func (s *Step) Rows() Rows { return Rows{s.place, s.call, s.run, s.verdicts, s.miss} }

// Suggestion returns what to change for one of the step's findings.
func (s *Step) Suggestion(f *Finding) string { return suggestionFor(f.Cause, s) }
