package diagnose

import (
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/divergence"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// tasksOf sorts the wanted runs that failed, and all runs that passed, by their task.
func tasksOf(set *tables.Set, options Options) (tasks []divergence.Task) {
	byName := map[string]divergence.Task{}
	for c := range set.Scan(tables.UseColumns) {
		name := ""
		if values := c.Attributes[options.PairBy]; len(values) == 1 {
			name = values[0]
		}
		task := byName[name]
		switch outcome := options.Outcomes.Of(c); {
		case outcome == outcomes.Success && name != "":
			task.Passed = append(task.Passed, divergence.NewRun(c, options.Divergence))
		case outcome == outcomes.Failure && (options.Wanted == nil || options.Wanted(c)):
			task.Failed = append(task.Failed, divergence.NewRun(c, options.Divergence))
		}
		task.Name = name
		byName[name] = task
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		tasks = append(tasks, byName[name])
	}
	return tasks
}
