package diagnose

import (
	"iter"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/retries"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// This file gives timelines to the show command.

// Timelines yields each conversation that options want with its Run, and keeps none of them.
func Timelines(set *tables.Set, options Options) iter.Seq2[*tables.Conversation, *Run] {
	return func(yield func(*tables.Conversation, *Run) bool) {
		b := builder{Options: options, cacheRules: ledger.NewCacheRules(options.Cache), replays: retries.Find(set), groups: groups{}}
		for c := range set.Where(options.Wanted).Conversations {
			b.Runs = nil
			if b.add(c); !yield(c, b.Runs[0]) {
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
