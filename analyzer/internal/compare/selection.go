package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/span"
)

// neither is the side of a conversation that is in no arm.
const neither = -1

// An entry holds the few facts about a conversation that decide its arm and whether it is compared.
type entry struct {
	service, id string
	side        int
	start, end  time.Time
	trace       span.TraceID
	// firstCall identifies its first call, and messages is the number of messages in that call's prompt.
	firstCall span.Key
	messages  count.Count
	// inBothArms is true if the other arm has a conversation that opens with the same span.
	inBothArms bool
	tasks      []string
	// reason says why it is left out, if it is.
	reason string
	// run is set once it is known to be kept.
	run *metric.Run
}

// entryColumns are those that newEntry reads.
var entryColumns = tables.Selection{
	tables.Conversations: tables.Conversations.AllColumns(),
	tables.Calls:         {tables.TraceColumn, tables.SpanColumn, tables.MessagesColumn},
}

func newEntry(c *tables.Conversation, side int, options Options) *entry {
	e := &entry{service: c.Service, id: c.ID, side: side, start: c.Start, end: cmp.Or(tables.Date(c.End), tables.Date(c.Start)), tasks: c.Attributes[options.PairBy]}
	if len(c.Traces) > 0 {
		e.trace = c.Traces[0]
	}
	if len(c.Calls) > 0 {
		e.firstCall, e.messages = c.Calls[0].Key(), c.Calls[0].Prefix.Messages
	}
	if c.Unfinished {
		e.reason = reasonUnfinished
	}
	return e
}

func (e *entry) kept() bool { return e.reason == "" }

// The reasons for which a conversation is left out.
const (
	reasonUnfinished    = "unfinished"
	reasonStraddles     = "straddles"
	reasonNoSplitValue  = "no-split-value"
	reasonOtherArm      = "other-arm"
	reasonNoTask        = "no-task"
	reasonSeveralTasks  = "several-tasks"
	reasonUnmatchedTask = "unmatched-task"
)

var reasonTexts = map[string]string{
	reasonUnfinished:    "still running where the archive ends, or cut by a filter",
	reasonStraddles:     "ran partly under one version and partly under another",
	reasonNoSplitValue:  "no value for the --split-by attribute",
	reasonOtherArm:      "a value of the --split-by attribute that is not compared",
	reasonNoTask:        "no value for the --pair-by attribute",
	reasonSeveralTasks:  "several values for the --pair-by attribute",
	reasonUnmatchedTask: "the other arm has no whole run of its task",
}

// markStraddling finds the conversations that begin in one archive and go on in
// the other. An id in both is not enough, since a test suite may use the same
// ids for each release. The length of the first prompts tells the two cases
// apart. Without prompts, it is taken for a suite if most ids are in both.
func markStraddling(entries [2][]*entry) {
	type name struct{ service, id string }
	before := map[name]*entry{}
	for _, e := range entries[baseline] {
		before[name{e.service, e.id}] = e
	}
	var recurring [][2]*entry
	for _, e := range entries[candidate] {
		if other, ok := before[name{e.service, e.id}]; ok {
			recurring = append(recurring, [2]*entry{other, e})
		}
	}
	suite := 2*len(recurring) > min(len(entries[baseline]), len(entries[candidate]))
	for _, both := range recurring {
		earlier, later := both[0], both[1]
		if later.start.Before(earlier.start) {
			earlier, later = later, earlier
		}
		continues := !suite
		switch {
		case earlier.firstCall == later.firstCall:
			earlier.inBothArms, later.inBothArms, continues = true, true, false
		case earlier.trace == later.trace:
			continues = true
		case earlier.messages.Known() && later.messages.Known():
			// A continued conversation has at least two more messages: a reply and the answer to it.
			continues = later.messages.Value() >= earlier.messages.Value()+2
		}
		if continues {
			earlier.reason, later.reason = reasonStraddles, reasonStraddles
		}
	}
}

// A task holds the runs of one task, for each side.
type task [2][]*entry

// matchTasks returns the tasks that both arms ran, by name, and leaves out all other runs. Without pairing it returns none.
func matchTasks(entries []*entry, pairBy string) ([]task, error) {
	if pairBy == "" {
		return nil, nil
	}
	byName := map[string]task{}
	for _, e := range entries {
		switch {
		case !e.kept():
		case len(e.tasks) == 0:
			e.reason = reasonNoTask
		case len(e.tasks) > 1:
			e.reason = reasonSeveralTasks
		default:
			runs := byName[e.tasks[0]]
			runs[e.side] = append(runs[e.side], e)
			byName[e.tasks[0]] = runs
		}
	}
	var tasks []task
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		runs := byName[name]
		if len(runs[baseline]) > 0 && len(runs[candidate]) > 0 {
			tasks = append(tasks, runs)
			continue
		}
		for _, e := range slices.Concat(runs[:]...) {
			e.reason = reasonUnmatchedTask
		}
	}
	switch {
	case len(byName) == 0:
		return nil, fmt.Errorf("--pair-by %s: no whole conversation has exactly one value for that attribute", pairBy)
	case len(tasks) == 0:
		return nil, fmt.Errorf("--pair-by %s: none of its %s is in both arms", pairBy, report.Plural(len(byName), "value"))
	}
	return tasks, nil
}

// LeftOut counts the conversations that were left out for one reason.
type LeftOut struct {
	Reason      string `json:"reason"`
	Explanation string `json:"explanation"`
	Baseline    int    `json:"baseline"`
	Candidate   int    `json:"candidate"`
	Neither     int    `json:"neither"`
	// Traces has the first trace of each.
	Traces []span.TraceID `json:"trace_ids"`
}

func (l *LeftOut) on(side int) *int {
	return map[int]*int{baseline: &l.Baseline, candidate: &l.Candidate, neither: &l.Neither}[side]
}

func countLeftOut(entries []*entry) []LeftOut {
	groups := []LeftOut{}
	for _, reason := range slices.Sorted(maps.Keys(reasonTexts)) {
		group := LeftOut{Reason: reason, Explanation: reasonTexts[reason]}
		for _, e := range entries {
			if e.reason == reason {
				*group.on(e.side)++
				group.Traces = append(group.Traces, e.trace)
			}
		}
		if len(group.Traces) > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}

func (r *Result) whyEmpty(side int) (why string) {
	for _, group := range r.LeftOut {
		if n := *group.on(side); n > 0 {
			why += fmt.Sprintf("; %s left out: %s", report.Int(n).Text, group.Explanation)
		}
	}
	return why
}

// role says how the conversation belongs to the arm on one side.
func (e *entry) role(side int) outcomes.Role {
	switch {
	case e.side != side:
		return outcomes.Elsewhere
	case e.kept() && !e.inBothArms:
		return outcomes.Counted
	}
	return outcomes.LeftOut
}
