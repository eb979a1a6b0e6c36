package outcomes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/report"
)

// shownNames is how many tests, evaluations or files a sentence names.
const shownNames = 5

// An Account says where outcomes came from, and what did not fit.
type Account struct {
	// Unmatched is nil unless files were given.
	Unmatched *Unmatched
	// Notes state rules that a reader cannot see from the command.
	Notes    []string
	Warnings []string
}

// Unmatched counts the ids and tests of the files that match no run. They may be runs that crashed before exporting.
type Unmatched struct {
	// File is the first of Files.
	File     archive.File   `json:"file"`
	Files    []archive.File `json:"files"`
	Rows     int            `json:"rows"`
	Count    int            `json:"in_neither_arm"`
	Failures int            `json:"in_neither_arm_failures"`
	IDs      []string       `json:"ids_in_neither_arm"`
}

func quote(name string) string { return fmt.Sprintf("%.100q", name) }

func names(results []*result) string {
	return report.JoinFirst(results, shownNames, func(r *result) string { return quote(r.name) })
}

func fileNames(files []archive.File) string {
	return report.JoinFirst(files, shownNames, func(f archive.File) string { return f.Name })
}

// addFiles describes the outcomes that files, now or before an export, gave to one arm.
func (a *Account) addFiles(arm Runs, runs []*run, d doubts) {
	var warnings []string
	basis, stored := "", arm.Set.Input.OutcomeFiles
	if len(stored) > 0 {
		basis = "the export, which keeps the outcomes of " + fileNames(stored)
	}
	for _, doubt := range []struct {
		tests []*result
		text  string
	}{
		{d.flaky, "%s passed only when tried again, so the runs of the earlier attempts count as failures: %s."},
		{d.unclear, "%s passed only when tried again, and the runs cannot be matched to the attempts, so they have no outcome: %s."},
		{d.shared, "%s matched more runs than were tried, and every run takes its test's outcome: %s. Check that the traces do not hold an earlier run of the suite."},
	} {
		if len(doubt.tests) > 0 {
			warnings = append(warnings, fmt.Sprintf(doubt.text, report.Plural(len(doubt.tests), "test"), names(doubt.tests)))
		}
	}
	if changed := slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return !r.stored.Known() || !r.outcome.Known() || r.stored == r.outcome }); len(changed) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s contradicts the outcomes that the export keeps from %s, and replaces them, in %s such as %s.",
			changed[0].statedBy.file, fileNames(stored), report.Plural(len(changed), "conversation"), quote(changed[0].id)))
	}
	a.add(arm.Arm, basis, warnings)
}

// add notes what an arm's outcomes are taken from, unless basis is empty, and adds its warnings.
func (a *Account) add(arm Arm, basis string, warnings []string) {
	if basis != "" {
		a.Notes = addFor(arm, a.Notes, "Task success is taken from "+basis+".")
	}
	for _, warning := range warnings {
		a.Warnings = addFor(arm, a.Warnings, warning)
	}
}

// addFor adds a sentence about an arm, or widens the same one about the baseline to both.
func addFor(arm Arm, sentences []string, sentence string) []string {
	if arm == "" {
		return append(sentences, sentence)
	}
	if at := slices.Index(sentences, "In the baseline: "+sentence); at >= 0 {
		return slices.Replace(sentences, at, at+1, sentence)
	}
	return append(sentences, "In the "+string(arm)+": "+sentence)
}

// addUnmatched counts what matched no run, and refuses a file of which nothing did. For one input, a table only gets a warning.
func (a *Account) addUnmatched(m *matcher, arms []Runs) error {
	if len(m.lists) == 0 {
		return nil
	}
	a.Unmatched = &Unmatched{File: m.lists[0].files[0], IDs: []string{}}
	for _, l := range m.lists {
		unmatched, failed := m.unmatched(l)
		isTests := l.results[0].isTest()
		if !slices.ContainsFunc(l.results, func(r *result) bool { return m.matched[r] }) && len(unmatched) > 0 && (isTests || len(arms) > 1) {
			return m.noMatch(l, arms)
		}
		a.Unmatched.add(l, unmatched, len(failed))
		count, failures := len(unmatched), report.Plural(len(failed), "failure")
		switch {
		case isTests && !slices.ContainsFunc(l.results, func(r *result) bool { return r.outcome.Known() }):
			a.Warnings = append(a.Warnings, "Every test of "+l.path+" was skipped.")
		case count == 0:
		case isTests:
			passed := slices.DeleteFunc(unmatched, func(r *result) bool { return r.outcome == Failure })
			a.Warnings = append(a.Warnings, fmt.Sprintf("%s has %s with no run, with %s: %s. They call no model, or crashed before exporting.",
				l.path, report.Plural(count, "test"), failures, names(append(failed, passed...))))
		default:
			a.Warnings = append(a.Warnings, fmt.Sprintf("%s has %s %s, with %s. They belong to other archives, or to runs that crashed before exporting.",
				l.path, report.Plural(count, "id"), nowhere(l, arms), failures))
		}
	}
	a.warnOfCopies(m.Source, arms)
	return nil
}

func (u *Unmatched) add(l *list, unmatched []*result, failures int) {
	u.Files, u.Rows, u.Count, u.Failures = append(u.Files, l.files...), u.Rows+len(l.results), u.Count+len(unmatched), u.Failures+failures
	for _, r := range unmatched {
		u.IDs = append(u.IDs, r.name)
	}
}

func nowhere(l *list, arms []Runs) string {
	switch {
	case l.arm != "":
		return "not in the " + string(l.arm)
	case len(arms) > 1:
		return "in neither arm"
	}
	return "not in the traces"
}

// noMatch says why nothing in a list names a run, with an example from each side.
func (m *matcher) noMatch(l *list, arms []Runs) error {
	first := l.results[0]
	if !l.byTask {
		where := strings.NewReplacer("not ", "", "neither", "either").Replace(nowhere(l, arms))
		return fmt.Errorf("%s: none of its %s, such as %s, is %s", l.path, report.Plural(len(l.results), "id"), quote(first.keys[0].text), where)
	}
	for _, arm := range arms {
		for r := range m.runsOf(arm) {
			if len(r.tasks) == 1 && (l.arm == "" || l.arm == arm.Arm) {
				return fmt.Errorf("%s: none of its %s, such as %s, matches a value of %s, such as %s; set that attribute to the test's name, or record it as a property of the test",
					l.path, report.Plural(len(l.results), "test"), quote(first.name), m.pairBy, quote(r.tasks[0]))
			}
		}
	}
	return fmt.Errorf("%s: no test matches a run, since no conversation has exactly one value for --pair-by %s", l.path, m.pairBy)
}

// warnOfCopies finds a test report that stands for both arms, as when a failed job leaves the last one in place.
func (a *Account) warnOfCopies(s *Source, arms []Runs) {
	baseline := slices.Clone(arms[0].Set.Input.OutcomeFiles)
	for _, l := range s.lists {
		if l.arm == Baseline {
			baseline = append(baseline, l.files...)
		}
	}
	for _, l := range s.lists {
		at := slices.IndexFunc(baseline, func(f archive.File) bool { return f.Hash == l.files[0].Hash })
		if l.arm == Candidate && l.byTask && at >= 0 {
			a.Warnings = append(a.Warnings, fmt.Sprintf("The candidate's %s has the same bytes as the baseline's %s. Check that it holds the candidate's results.", l.files[0].Name, baseline[at].Name))
		}
	}
}
