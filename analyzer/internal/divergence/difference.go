package divergence

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/internal/span"
)

// A Kind says how an action departs from the passing runs.
type Kind string

// The kinds.
const (
	// Extra is an action that no passing run took.
	Extra Kind = "extra"
	// Different is an action that every passing run took with other arguments.
	Different Kind = "different"
	// Missing is an action that every passing run took, and this run did not.
	Missing Kind = "missing"
)

// A Difference is one action in which a run departs from its peers.
type Difference struct {
	Kind Kind
	Tool string
	// Paths are those of the arguments that differ, sorted. Only a Different action has any.
	Paths []string
	// Span is zero for a Missing action, and PeerSpan for an Extra one. Each is
	// a tool run's span or, where the tool has none, that of the call that asked for it.
	Span, PeerSpan span.Key

	// presumed is true if nothing says that the tool changes anything.
	presumed bool
}

// Between lists the actions in which run departs from peer, the likeliest lead first. Both must have been
// loaded with their arguments. If they cannot be compared, unavailable says why, as a clause in lower case.
func Between(run, peer *tables.Conversation, config Config) (differences []Difference, unavailable string) {
	own := NewRun(run, config)
	task := Task{Passed: []*Run{NewRun(peer, config)}, Failed: []*Run{own}}
	a := newAgreement(task)
	if why := a.obstacle(task, own); why != "" {
		return nil, explanations[why]
	}
	a.settle(task.Passed, nil)
	return a.differences(own), ""
}

// obstacle says why a failed run of the task cannot be compared, if it cannot.
func (a *agreement) obstacle(task Task, run *Run) reason {
	switch {
	case run.unreadable != "":
		return run.unreadable
	case len(task.Passed) == 0 && task.Name == "":
		return reasonUnknownTask
	case len(task.Passed) == 0:
		return reasonNoPeer
	case len(a.whole) == 0:
		return cmp.Or(task.Passed[0].unreadable, reasonPartialPeers)
	}
	return ""
}

// differences lists what the run did otherwise in time order, and then what it left out. Tools that are only presumed to act come last.
func (a *agreement) differences(run *Run) (found []Difference) {
	var unexpected, undone []action
	taken := map[identity]bool{}
	for _, act := range run.actions {
		id := a.identify(act)
		if _, seen := a.seen[id]; !seen && !taken[id] {
			unexpected = append(unexpected, act)
		}
		taken[id] = true
	}
	for _, act := range a.required {
		if !taken[a.identify(act)] {
			undone = append(undone, act)
		}
	}
	counterparts, replaced := a.pair(unexpected, undone)
	for i, act := range unexpected {
		if peer, paired := counterparts[i]; paired {
			found = append(found, Difference{Different, act.tool, a.differingPaths(act, peer), act.span, peer.span, act.presumed})
		} else if !a.optional[act.tool] {
			found = append(found, Difference{Kind: Extra, Tool: act.tool, Span: act.span, presumed: act.presumed})
		}
	}
	for i, act := range undone {
		if !replaced[i] && !run.partial {
			found = append(found, Difference{Kind: Missing, Tool: act.tool, PeerSpan: act.span, presumed: act.presumed})
		}
	}
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(found, func(x, y Difference) int { return cmp.Compare(rank[x.presumed], rank[y.presumed]) })
	return found
}

// limitPaired is how many of a run's unexpected actions, and of those it left undone, are tried as pairs.
const limitPaired = 256

// pair matches unexpected and undone actions of the same tool, the closest first. Both results are keyed by index.
func (a *agreement) pair(unexpected, undone []action) (counterparts map[int]action, replaced map[int]bool) {
	type candidate struct{ own, peer, distance int }
	var candidates []candidate
	for i, own := range unexpected[:min(len(unexpected), limitPaired)] {
		for j, peer := range undone[:min(len(undone), limitPaired)] {
			if own.tool == peer.tool {
				candidates = append(candidates, candidate{i, j, len(a.differingPaths(own, peer))})
			}
		}
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int { return cmp.Compare(x.distance, y.distance) })
	counterparts, replaced = map[int]action{}, map[int]bool{}
	for _, c := range candidates {
		if _, paired := counterparts[c.own]; !paired && !replaced[c.peer] {
			counterparts[c.own], replaced[c.peer] = undone[c.peer], true
		}
	}
	return counterparts, replaced
}

func (a *agreement) differingPaths(own, peer action) (paths []string) {
	for _, sides := range [][2]action{{own, peer}, {peer, own}} {
		others := sides[1].arguments
		for _, argument := range sides[0].arguments {
			at, given := slices.BinarySearchFunc(others, argument.Key, func(other tooluse.Argument, key uint64) int { return cmp.Compare(other.Key, key) })
			if (!given || others[at].Value != argument.Value) && a.compares(own.tool, argument) {
				paths = append(paths, argument.Path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
