package synth

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A Release is one version of the coding agent.
type Release struct {
	Version string
	Start   time.Time
	// ClockInPrompt puts the time into the system prompt, so that the cache never hits.
	ClockInPrompt bool
	// ListsLabels tells the model which labels its summary may use.
	ListsLabels bool
	// Sloppiness scales the chance of each mistake that the model makes.
	Sloppiness float64
	// Files is how many files each task edits, which sets a conversation's length.
	Files int
}

// The two releases of the demo.
var (
	Before = Release{Version: "1.4.0", Start: time.Date(2026, 11, 2, 9, 0, 0, 0, time.UTC), ClockInPrompt: true, Sloppiness: 1, Files: 2}
	After  = Release{Version: "1.5.0", Start: time.Date(2026, 11, 2, 9, 2, 0, 0, time.UTC), ListsLabels: true, Sloppiness: 0.35, Files: 2}
)

// Conversations yields the tasks from 1 to n.
func (r Release) Conversations(n int) iter.Seq[ptrace.Traces] {
	return func(yield func(ptrace.Traces) bool) {
		for task := range n {
			if !yield(r.Conversation(task + 1)) {
				return
			}
		}
	}
}

// Conversation returns the spans of one task, with one trace for each turn, in the order in which they end.
func (r Release) Conversation(task int) ptrace.Traces {
	a := &agent{Release: r, task: task, recorder: recorder{
		origin:       Origin{Service: "patchbot", ServiceVersion: r.Version, Scope: "spanmend-synth"},
		conversation: fmt.Sprintf("%s-%04d", r.Version, task),
		now:          r.Start.Add(time.Duration(task) * 5 * time.Minute),
		random:       rand.New(rand.NewPCG(uint64(r.Start.Unix()), uint64(task))),
	}}
	a.work()
	return Batch(a.spans...)
}
