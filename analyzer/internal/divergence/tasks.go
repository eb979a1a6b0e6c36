package divergence

import "github.com/spanmend/spanmend/analyzer/internal/overflow"

// Tasks collects runs by their task, so that only one task's need be in memory at a time.
type Tasks struct {
	store *overflow.Store
	runs  *overflow.List[taskRun]
}

type taskRun struct {
	task   string
	passed bool
	run    *Run
}

// NewTasks returns an empty Tasks.
func NewTasks(store *overflow.Store) *Tasks { return &Tasks{store, overflow.NewList[taskRun](store)} }

// Add adds a run that passed or failed. number is its task's place among the tasks.
// The task with no name has the failed runs whose task is not known.
func (t *Tasks) Add(number int, name string, passed bool, run *Run) {
	order := overflow.Order{float64(number), 1}
	if run.InBaseline {
		order[1] = 0
	}
	t.runs.Insert(order, taskRun{name, passed, run})
}

// A task has its runs in the order in which they were added, but the baseline's first.
type task struct {
	name           string
	passed, failed []*Run
}

// all is an iter.Seq over the tasks.
func (t *Tasks) all(yield func(task) bool) {
	var open task
	for r := range t.runs.All {
		// Runs whose task is not known have nothing to do with each other, and may be very many.
		if len(open.passed)+len(open.failed) > 0 && (r.task != open.name || r.task == "" && len(open.passed) == 0) {
			if !yield(open) {
				return
			}
			open = task{}
		}
		if open.name = r.task; r.passed {
			open.passed = append(open.passed, r.run)
		} else {
			open.failed = append(open.failed, r.run)
		}
	}
	if len(open.passed)+len(open.failed) > 0 {
		yield(open)
	}
}
