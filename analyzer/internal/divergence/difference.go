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
	// generated is true if only ids and times differ, which no second passing run shows to be fixed.
	generated bool
}

// rank puts the differences that may well be harmless last.
func (d Difference) rank() int {
	switch {
	case d.generated:
		return 2
	case d.presumed:
		return 1
	}
	return 0
}

// Between lists the actions in which run departs from peer, the likeliest lead first. Both must have been
// loaded with their arguments. If they cannot be compared, unavailable says why, as a clause in lower case.
func Between(run, peer *tables.Conversation, config Config) (differences []Difference, unavailable string) {
	own := NewRun(run, config)
	task := task{passed: []*Run{NewRun(peer, config)}, failed: []*Run{own}}
	a := newAgreement(task)
	if why := a.obstacle(task, own); why != "" {
		return nil, explanations[why]
	}
	a.settle(task.passed, nil)
	return a.differences(own), ""
}

// obstacle says why a failed run of the task cannot be compared, if it cannot.
func (a *agreement) obstacle(task task, run *Run) reason {
	switch {
	case run.unreadable != "":
		return run.unreadable
	case len(task.passed) == 0 && task.name == "":
		return reasonUnknownTask
	case len(task.passed) == 0:
		return reasonNoPeer
	case len(a.whole) == 0:
		return cmp.Or(task.passed[0].unreadable, reasonPartialPeers)
	}
	return ""
}

// differences lists what the run did otherwise in time order, and then what it left out. Those of a lower rank come first.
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
			arguments := a.differing(act, peer)
			generated := len(a.whole) == 1 && !slices.ContainsFunc(arguments, func(argument tooluse.Argument) bool { return !argument.Generated })
			found = append(found, Difference{Different, act.tool, pathsOf(arguments), act.span, peer.span, act.presumed, generated})
		} else if !a.optional[act.tool] {
			found = append(found, Difference{Kind: Extra, Tool: act.tool, Span: act.span, presumed: act.presumed})
		}
	}
	for i, act := range undone {
		if !replaced[i] && !run.partial {
			found = append(found, Difference{Kind: Missing, Tool: act.tool, PeerSpan: act.span, presumed: act.presumed})
		}
	}
	slices.SortStableFunc(found, func(x, y Difference) int { return cmp.Compare(x.rank(), y.rank()) })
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
				candidates = append(candidates, candidate{i, j, len(pathsOf(a.differing(own, peer)))})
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

// differing returns the arguments of either action that are not the same in the other.
func (a *agreement) differing(own, peer action) (found []tooluse.Argument) {
	for _, sides := range [][2]action{{own, peer}, {peer, own}} {
		others := sides[1].arguments
		for _, argument := range sides[0].arguments {
			at, given := slices.BinarySearchFunc(others, argument.Key, func(other tooluse.Argument, key uint64) int { return cmp.Compare(other.Key, key) })
			if (!given || others[at].Value != argument.Value) && a.compares(own.tool, argument) {
				found = append(found, argument)
			}
		}
	}
	if len(found) > 0 {
		return found
	}
	// The values are the same, so some list has them in other items.
	ownItems, surplus := a.items(own), map[uint64]int{}
	for _, item := range ownItems {
		surplus[item]++
	}
	for _, item := range a.items(peer) {
		surplus[item]--
	}
	for _, argument := range own.arguments {
		if a.compares(own.tool, argument) && slices.ContainsFunc(argument.Items, func(item [2]uint64) bool { return surplus[ownItems[item[0]]] > 0 }) {
			found = append(found, argument)
		}
	}
	return found
}

func pathsOf(arguments []tooluse.Argument) (paths []string) {
	for _, argument := range arguments {
		paths = append(paths, argument.Path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
