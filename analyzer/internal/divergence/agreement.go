package divergence

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tooluse"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A parameter is one path in the arguments of one tool.
type parameter struct {
	tool string
	key  uint64
}

// A value is the hash of what a call gave for a parameter.
type value struct {
	parameter
	hash uint64
}

func valueOf(tool string, argument tooluse.Argument) value {
	return value{parameter{tool, argument.Key}, argument.Value}
}

// An agreement is what the passing runs of one task have in common.
type agreement struct {
	// whole are the passing runs in which every action was seen.
	whole []*Run
	// ignored has the parameters that hold free text in some run of the task, or that vary.
	ignored map[parameter]bool
	// defaults has the values that are the same as giving none.
	defaults map[value]bool
	// varies has each parameter that several whole runs could have given. It is true if they have no value in common.
	varies map[parameter]bool
	// seen has the actions of all passing runs, each with the number of whole runs that took it.
	seen map[identity]int
	// required are the actions that every whole run took, as the first of them did.
	required []action
	// optional has each tool that a passing run used. It is true if not all of them took the same actions with it.
	optional map[string]bool
}

// An identity is equal for actions that are the same in all that is compared.
type identity struct {
	tool      string
	arguments uint64
}

// newAgreement finds the parameters to ignore. The actions are not counted until settle.
func newAgreement(task task) *agreement {
	a := &agreement{ignored: map[parameter]bool{}, defaults: map[value]bool{}}
	for _, run := range task.passed {
		if !run.partial && run.unreadable == "" {
			a.whole = append(a.whole, run)
		}
	}
	for _, run := range slices.Concat(task.passed, task.failed) {
		for _, act := range run.actions {
			for _, argument := range act.arguments {
				if v := valueOf(act.tool, argument); v.hash == 0 {
					a.ignored[v.parameter] = true
				} else if argument.Default {
					a.defaults[v] = true
				}
			}
		}
	}
	a.varies = varyingParameters(a.whole)
	return a
}

func varyingParameters(runs []*Run) map[parameter]bool {
	// Each counts runs, not calls.
	users, givers := map[string]int{}, map[value]int{}
	for _, run := range runs {
		tools, values := map[string]bool{}, map[value]bool{}
		for _, act := range run.actions {
			tools[act.tool] = true
			for _, argument := range act.arguments {
				values[valueOf(act.tool, argument)] = true
			}
		}
		countEach(users, tools)
		countEach(givers, values)
	}
	varies := map[parameter]bool{}
	for v, runs := range givers {
		if sofar, known := varies[v.parameter]; users[v.tool] > 1 {
			varies[v.parameter] = (sofar || !known) && runs < users[v.tool]
		}
	}
	return varies
}

func countEach[K comparable](counts map[K]int, set map[K]bool) {
	for key := range set {
		counts[key]++
	}
}

// settle counts the actions of the passing runs. variesElsewhere stands in where this task has too few to show whether a parameter varies.
func (a *agreement) settle(passed []*Run, variesElsewhere tallies[parameter]) {
	a.seen, a.optional = map[identity]int{}, map[string]bool{}
	for _, run := range passed {
		for _, act := range run.actions {
			for _, argument := range act.arguments {
				p := parameter{act.tool, argument.Key}
				if varies, known := a.varies[p]; varies || !known && variesElsewhere[p].often() {
					a.ignored[p] = true
				}
			}
		}
	}
	for _, run := range passed {
		for id := range a.identities(run) {
			a.seen[id] = 0
		}
	}
	for _, run := range a.whole {
		countEach(a.seen, a.identities(run))
	}
	for id, runs := range a.seen {
		a.optional[id.tool] = a.optional[id.tool] || runs < len(a.whole)
	}
	if len(a.whole) == 0 {
		return
	}
	listed := map[identity]bool{}
	for _, act := range a.whole[0].actions {
		if id := a.identify(act); a.seen[id] == len(a.whole) && !listed[id] {
			a.required, listed[id] = append(a.required, act), true
		}
	}
}

func (a *agreement) compares(tool string, argument tooluse.Argument) bool {
	v := valueOf(tool, argument)
	return !a.ignored[v.parameter] && !a.defaults[v]
}

func (a *agreement) identify(act action) identity {
	id := identity{tool: act.tool}
	for _, item := range a.items(act) {
		id.arguments += digest.Mix(1, item)
	}
	for _, argument := range act.arguments {
		if a.compares(act.tool, argument) {
			id.arguments = digest.Mix(digest.Mix(id.arguments, argument.Key), argument.Value)
		}
	}
	return id
}

// items has a hash of the compared values in each item of the action's lists, by the item's position.
func (a *agreement) items(act action) map[uint64]uint64 {
	items := map[uint64]uint64{}
	for _, argument := range act.arguments {
		if len(argument.Items) > 0 && a.compares(act.tool, argument) {
			for _, item := range argument.Items {
				items[item[0]] += digest.Mix(argument.Key, item[1])
			}
		}
	}
	return items
}

func (a *agreement) identities(run *Run) map[identity]bool {
	set := map[identity]bool{}
	for _, act := range run.actions {
		set[a.identify(act)] = true
	}
	return set
}

// A tally counts the tasks whose passing runs agree on a tool or a parameter, and those whose runs do not.
type tally struct{ agree, disagree int }

func (t tally) plus(disagrees bool, tasks int) tally {
	if disagrees {
		return tally{t.agree, t.disagree + tasks}
	}
	return tally{t.agree + tasks, t.disagree}
}

// often reports whether passing runs disagree in at least half of the tasks that can tell.
func (t tally) often() bool { return t.disagree > 0 && t.disagree >= t.agree }

type tallies[K comparable] map[K]tally

// add counts one task.
func (all tallies[K]) add(disagrees map[K]bool) {
	for key := range disagrees {
		all[key] = all[key].plus(disagrees[key], 1)
	}
}
