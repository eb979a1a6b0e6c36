package tables

import (
	"iter"
	"sort"
)

// WithToolRunModels gives each tool run the model of the latest call that started no later. A row with a Weight keeps its own.
func (s *Set) WithToolRunModels() *Set {
	next, stop := iter.Pull(func(yield func(string) bool) {
		for c := range s.Scan(Selection{Calls: {StartColumn, ModelColumn}, ToolRuns: {StartColumn, ModelColumn, WeightColumn}}) {
			sort.SliceStable(c.Calls, func(i, j int) bool { return c.Calls[i].Start.Before(c.Calls[j].Start) })
			for _, run := range c.ToolRuns {
				if after := sort.Search(len(c.Calls), func(i int) bool { return c.Calls[i].Start.After(run.Start) }); after > 0 && run.Weight == 0 {
					run.Model = c.Calls[after-1].Model
				}
				if !yield(run.Model) {
					return
				}
			}
		}
	})
	defer stop()
	return Replace(s, ToolRuns, ModelColumn, func(Batch) func(int) string {
		return func(int) string {
			model, _ := next()
			return model
		}
	})
}
