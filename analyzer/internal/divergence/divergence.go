// Package divergence names the action at which a failed run left the passing runs of its task.
//
// Runs look things up in any order, so only actions are compared, and as sets:
//
//  1. run.go keeps a conversation's successful uses of tools that may change something.
//     tasks.go sorts the runs by task.
//  2. agreement.go finds what the passing runs of a task have in common. Whatever they disagree on cannot be what decides.
//  3. difference.go lists where one run departs from that.
//  4. Find picks one lead for each failed run, and groups the leads.
//
// The Result is part of a JSON answer, and sections.go turns it into part of a report.
package divergence

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/internal/span"
)

// A Result has the leads for the failed runs of some tasks.
type Result struct {
	// Leads has at most one for each failed run, in the order of their Groups.
	Leads   *overflow.List[Lead] `json:"divergences"`
	Groups  []Group              `json:"divergence_groups"`
	Summary Summary              `json:"divergence_summary"`
}

// A Lead is the action at which a failed run left the passing ones.
type Lead struct {
	Task         string `json:"task"`
	Conversation string `json:"conversation_id"`
	// Trace is that of the span or, for a missing action, the conversation's first.
	Trace span.TraceID `json:"trace_id"`
	Span  span.ID      `json:"span_id,omitzero"`
	Kind  Kind         `json:"kind"`
	Tool  string       `json:"tool"`
	Paths []string     `json:"arguments,omitempty"`
	// Support counts the task's Passing runs that are seen to have done otherwise.
	Support int `json:"supporting_runs"`
	Passing int `json:"passing_runs"`
	// The peer is one of those. An extra action has no PeerSpan.
	PeerConversation string       `json:"peer_conversation_id"`
	PeerTrace        span.TraceID `json:"peer_trace_id"`
	PeerSpan         span.ID      `json:"peer_span_id,omitzero"`
	PeerInBaseline   bool         `json:"peer_in_baseline,omitempty"`
}

// A Group is the leads of one kind with the same tool and differing arguments.
type Group struct {
	Kind   Kind     `json:"kind"`
	Tool   string   `json:"tool"`
	Paths  []string `json:"arguments,omitempty"`
	Failed int      `json:"failed_runs"`
	Tasks  int      `json:"tasks"`
	// Example is the lead with the most support.
	Example Lead `json:"example"`
}

// A Summary says how many failed runs could be compared, and why the others could not.
type Summary struct {
	Failed      int           `json:"failed_runs"`
	Compared    int           `json:"compared"`
	Unavailable []Unavailable `json:"unavailable"`
}

// Unavailable counts the failed runs that could not be compared for one reason.
type Unavailable struct {
	Reason      reason `json:"reason"`
	Explanation string `json:"explanation"`
	Runs        int    `json:"runs"`
}

type reason string

const (
	reasonNotKept      reason = "arguments-not-kept"
	reasonNoContent    reason = "arguments-not-recorded"
	reasonUnknownTask  reason = "task-not-known"
	reasonNoPeer       reason = "no-passing-run"
	reasonPartialPeers reason = "passing-runs-incomplete"
)

var explanations = map[reason]string{
	reasonNotKept:      "an export made by an earlier version has no hashes of tool arguments, nor have recorded verdicts; use or export the original spans",
	reasonNoContent:    "tool arguments were not recorded, or were cut, redacted or unreadable",
	reasonUnknownTask:  "there is not exactly one value for the --pair-by attribute",
	reasonNoPeer:       "no run of the same task passed",
	reasonPartialPeers: "the runs to compare with are sampled, unfinished or have gaps",
}

// Find gives a lead for each failed run that has one. Tasks in which no run failed help too: they show what may vary without harm.
func Find(tasks *Tasks) *Result {
	parameters, tools := tallies[parameter]{}, tallies[string]{}
	for t := range tasks.all {
		parameters.add(newAgreement(t).varies)
	}
	settled := func(t task) *agreement {
		a := newAgreement(t)
		a.settle(t.passed, parameters)
		return a
	}
	for t := range tasks.all {
		if a := settled(t); len(a.whole) > 1 {
			tools.add(a.optional)
		}
	}
	r, unavailable := &Result{Summary: Summary{Unavailable: []Unavailable{}}}, map[reason]int{}
	leads := overflow.NewList[Lead](tasks.store)
	for task := range tasks.all {
		if len(task.failed) == 0 {
			continue
		}
		a := settled(task)
		for _, run := range task.failed {
			r.Summary.Failed++
			if why := a.obstacle(task, run); why != "" {
				unavailable[why]++
				continue
			}
			r.Summary.Compared++
			differences := a.differences(run)
			if at := slices.IndexFunc(differences, func(d Difference) bool { return a.isLead(d, tools) }); at >= 0 {
				leads.Append(a.newLead(task, run, differences[at]))
			}
		}
	}
	for _, why := range slices.Sorted(maps.Keys(unavailable)) {
		r.Summary.Unavailable = append(r.Summary.Unavailable, Unavailable{why, explanations[why], unavailable[why]})
	}
	r.Leads, r.Groups = group(leads, tasks.store)
	return r
}

// enoughRuns is how many passing runs of a task outweigh what other tasks show of a tool.
const enoughRuns = 3

// isLead reports whether a difference is worth naming, given how the passing runs of all tasks use its tool.
func (a *agreement) isLead(d Difference, tools tallies[string]) bool {
	everywhere := tools[d.Tool]
	elsewhere := everywhere
	optional, used := a.optional[d.Tool]
	if used && len(a.whole) > 1 {
		elsewhere = everywhere.plus(optional, -1)
	}
	if d.presumed && (everywhere.agree == 0 || optional) {
		return false
	}
	return d.Kind == Different && !d.presumed || len(a.whole) >= enoughRuns || !elsewhere.often()
}

func (a *agreement) newLead(task task, run *Run, d Difference) Lead {
	peer := a.whole[0]
	return Lead{
		Task: task.name, Conversation: run.id, Trace: cmp.Or(d.Span.Trace, run.trace), Span: d.Span.Span,
		Kind: d.Kind, Tool: d.Tool, Paths: d.Paths, Support: len(a.whole), Passing: len(task.passed),
		PeerConversation: peer.id, PeerTrace: cmp.Or(d.PeerSpan.Trace, peer.trace), PeerSpan: d.PeerSpan.Span, PeerInBaseline: peer.InBaseline,
	}
}

type groupKey struct {
	kind        Kind
	tool, paths string
}

func (l *Lead) groupKey() groupKey { return groupKey{l.Kind, l.Tool, strings.Join(l.Paths, " ")} }

// group takes leads that come task by task, and ranks their groups by their failed runs.
// It returns the leads in the order of their groups, the best supported first.
func group(leads *overflow.List[Lead], store *overflow.Store) (ordered *overflow.List[Lead], groups []Group) {
	sums, lastTasks := map[groupKey]Group{}, map[groupKey]string{}
	for lead := range leads.All {
		key := lead.groupKey()
		g := sums[key]
		if g.Failed == 0 || lead.Task != lastTasks[key] {
			g.Tasks, lastTasks[key] = g.Tasks+1, lead.Task
		}
		if g.Failed++; g.Failed == 1 || lead.Support > g.Example.Support {
			g.Kind, g.Tool, g.Paths, g.Example = lead.Kind, lead.Tool, lead.Paths, lead
		}
		sums[key] = g
	}
	ordered, groups = overflow.NewList[Lead](store), []Group{}
	ranks := map[groupKey]int{}
	for rank, key := range slices.SortedFunc(maps.Keys(sums), func(a, b groupKey) int {
		return cmp.Or(cmp.Compare(sums[b].Failed, sums[a].Failed), cmp.Compare(a.tool, b.tool), cmp.Compare(a.kind, b.kind), cmp.Compare(a.paths, b.paths))
	}) {
		groups, ranks[key] = append(groups, sums[key]), rank
	}
	for lead := range leads.All {
		ordered.Insert(overflow.Order{float64(ranks[lead.groupKey()]), -float64(lead.Support)}, lead)
	}
	return ordered, groups
}
