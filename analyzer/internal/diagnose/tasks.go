package diagnose

import (
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/divergence"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// tasksOf sorts the wanted runs that failed, and all runs that passed, by their task.
func tasksOf(set *tables.Set, options Options) *divergence.Tasks {
	nameOf := func(c *tables.Conversation) string {
		if values := c.Attributes[options.PairBy]; len(values) == 1 {
			return values[0]
		}
		return ""
	}
	seen := map[string]bool{}
	for c := range set.Scan(tables.Selection{tables.Conversations: tables.Conversations.AllColumns()}) {
		seen[nameOf(c)] = true
	}
	tasks, names := divergence.NewTasks(set.Store()), slices.Sorted(maps.Keys(seen))
	for c := range set.Scan(tables.UseColumns) {
		name, outcome := nameOf(c), options.Outcomes.Of(c)
		if outcome == outcomes.Success && name != "" || outcome == outcomes.Failure && (options.Wanted == nil || options.Wanted(c)) {
			number, _ := slices.BinarySearch(names, name)
			tasks.Add(number, name, outcome == outcomes.Success, divergence.NewRun(c, options.Divergence))
		}
	}
	return tasks
}
