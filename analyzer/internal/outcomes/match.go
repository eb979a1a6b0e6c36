package outcomes

import (
	"fmt"
	"slices"
	"strings"
)

// A matcher finds the runs that each result of the files names.
type matcher struct {
	*Source
	matched map[*result]bool
	// countedIn has the arm of the counted runs that a result names.
	countedIn map[*result]Arm
}

// doubts lists the tests that do not fit their runs one to one.
type doubts struct {
	// flaky tests have a run for each attempt, and unclear ones are flaky and do not. shared ones have more runs than attempts.
	flaky, unclear, shared []*result
}

// match gives one arm's runs their outcomes.
func (m *matcher) match(arm Arm, runs []*run) (d doubts, err error) {
	for _, l := range m.listsFor(arm) {
		named := map[*result][]*run{}
		for _, r := range runs {
			for _, found := range l.find(r) {
				if have := named[found]; len(have) == 0 || have[len(have)-1] != r {
					named[found] = append(have, r)
				}
			}
		}
		for _, res := range l.results {
			if len(named[res]) == 0 {
				continue
			}
			m.matched[res] = true
			if err := m.checkRelease(arm, res, named[res]); err != nil {
				return d, err
			}
			for i, outcome := range d.share(l, res, named[res]) {
				if err := named[res][i].state(res, outcome); err != nil {
					return d, err
				}
			}
		}
	}
	return d, nil
}

// unmatched returns the results of a list that name no run so far, and those of them that failed. A skipped test needs no run.
func (m *matcher) unmatched(l *list) (all, failed []*result) {
	for _, r := range l.results {
		if m.matched[r] || r.isTest() && (r.hasSubtests || r.outcome == Unknown) {
			continue
		}
		if all = append(all, r); r.outcome == Failure {
			failed = append(failed, r)
		}
	}
	return all, failed
}

// find returns the results that name a run by one of its ids, or else by its task.
func (l *list) find(r *run) (found []*result) {
	found = append(found, l.index[key{byConversation, r.id}]...)
	for _, trace := range r.traces {
		found = append(found, l.index[key{byTrace, trace.String()}]...)
	}
	if len(found) > 0 || !l.byTask || len(r.tasks) != 1 {
		return found
	}
	for _, k := range taskKeys(r.tasks[0]) {
		if tests := l.index[k]; len(tests) > 0 {
			return tests
		}
	}
	return nil
}

// checkRelease refuses a result that names runs of two releases.
func (m *matcher) checkRelease(arm Arm, res *result, runs []*run) error {
	versions := map[string][]string{}
	for _, r := range runs {
		if !r.counted {
			continue
		}
		if other, seen := m.countedIn[res]; seen && other != arm {
			return fmt.Errorf("%s: line %d: %s names a run in each arm, so its outcome could be either's; give an id that only one has, or each arm a file of its own with --outcomes baseline=FILE",
				res.file, res.line, quote(res.name))
		}
		m.countedIn[res] = arm
		if earlier, seen := versions[r.service]; seen && res.isTest() && !slices.Equal(earlier, r.versions) {
			return fmt.Errorf("%s: line %d: %s matches runs of the versions %s and %s, and a test report is of one release; choose it with --where service.version=VERSION",
				res.file, res.line, quote(res.name), quote(strings.Join(earlier, ",")), quote(strings.Join(r.versions, ",")))
		}
		versions[r.service] = r.versions
	}
	return nil
}

// share returns the outcome that a result gives to each of its runs, which are in time order.
func (d *doubts) share(l *list, res *result, runs []*run) []Outcome {
	outcomes := slices.Repeat([]Outcome{res.outcome}, len(runs))
	switch {
	case res.flaky() && len(runs) == res.attempts && !slices.ContainsFunc(runs, func(r *run) bool { return r.service != runs[0].service }):
		d.flaky = append(d.flaky, res)
		return append(slices.Repeat([]Outcome{Failure}, len(runs)-1), Success)
	case res.flaky():
		d.unclear = append(d.unclear, res)
		return slices.Repeat([]Outcome{Conflicting}, len(runs))
	case !res.hasID() && len(runs) > max(res.attempts, len(l.find(runs[0]))):
		d.shared = append(d.shared, res)
	}
	return outcomes
}

// state adds what one result says of the run. Only the rows of one table may disagree, as when each grades one turn.
func (r *run) state(by *result, outcome Outcome) error {
	earlier := r.statedBy
	if r.outcome.Known() && outcome.Known() && r.outcome != outcome && (by.isTest() || by.file != earlier.file) {
		remedy := "keep one of the two"
		if by.isTest() && by.file == earlier.file {
			remedy = "give each test a --pair-by value of its own, or have it record its trace as the property trace_id"
		}
		return fmt.Errorf("conversation %s is a %s by %s (%s, line %d) and a %s by %s (%s, line %d); %s", quote(r.id),
			r.outcome, quote(earlier.name), earlier.file, earlier.line, outcome, quote(by.name), by.file, by.line, remedy)
	}
	if r.outcome = r.outcome.merge(outcome); outcome.Known() {
		r.statedBy = by
	}
	return nil
}
