package transcript

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/diagnose"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/span"
)

// A Selector says what to show. An id may be given by its first characters. All that is set must hold.
type Selector struct {
	// Conversation may also be the id of one of its traces or spans.
	Conversation, Trace, Span string
	// Layer and Reason select the steps that have such a finding.
	Layer, Reason string
	// Limit is the most such steps, or the most conversations that share an id.
	Limit int
}

// A Pick is one conversation, and the steps of it that were asked for.
type Pick struct {
	Rows *tables.Conversation

	run      *diagnose.Run
	selected map[*diagnose.Step]bool
	// around is true if only the steps around the selected ones are wanted, and trace is set if only one trace's are.
	around bool
	trace  string
	// mismatches are those of the span that was asked for, which is then no step.
	mismatches []tables.Mismatch
}

// An Archive is what Select searches.
type Archive struct {
	Set *tables.Set
	// Settings are those of diagnose, so that both name the same findings.
	Settings diagnose.Options
	// TracesWithSpan looks for a span that is no step, such as an agent's. It is nil if only the tables are at hand.
	TracesWithSpan func(prefix string) (map[span.TraceID]bool, error)
}

// A Selection is what a Selector names.
type Selection struct {
	Picks []*Pick
	// Matches counts the steps that have the finding, or else the conversations that have the ids.
	Matches int
}

// Select returns what a selector names, or an error that says what there is to select.
func (a Archive) Select(selector Selector) (Selection, error) {
	examples := selector.Layer+selector.Reason != ""
	named, err := a.resolve(selector)
	if err != nil {
		return Selection{}, err
	}
	var found Selection
	findings := map[string]bool{}
	a.Settings.Wanted = named.has
	if len(named) == 0 && !examples {
		if err := onlyOne(a.Set); err != nil {
			return found, err
		}
	}
	for c, run := range diagnose.Timelines(a.Set, a.Settings) {
		pick, matches := &Pick{Rows: c, run: run, selected: map[*diagnose.Step]bool{}}, 1
		if named.narrow(pick); examples {
			matches = pick.selectFindings(selector, findings)
		}
		if found.Matches += matches; matches > 0 && len(found.Picks) < selector.Limit {
			found.Picks = append(found.Picks, pick)
		}
	}
	switch {
	case found.Matches > 0 && examples:
		shareOut(found.Picks, selector.Limit)
	case found.Matches > 0:
	case len(findings) > 0:
		return found, fmt.Errorf("no step has that layer and reason; there are %s", firstOf(slices.Sorted(maps.Keys(findings)), 4*namedIDs))
	case examples:
		return found, errors.New("no step has a finding")
	default:
		return found, errors.New("no conversation has all of these ids")
	}
	return found, nil
}

func firstOf(texts []string, limit int) string {
	return report.JoinFirst(texts, limit, func(text string) string { return text })
}

func onlyOne(set *tables.Set) error {
	var ids []string
	conversations := 0
	for c := range set.Scan(tables.Selection{tables.Conversations: {tables.ConversationIDColumn}}) {
		if conversations++; conversations <= namedIDs {
			ids = append(ids, c.ID)
		}
	}
	switch conversations {
	case 0:
		return errors.New("there is no conversation to show")
	case 1:
		return nil
	}
	return fmt.Errorf("choose with --conversation, --trace, --span, --layer or --reason; the conversations are %s", report.JoinSome(ids, conversations))
}

// A finding is one name under which a step can be selected.
type finding struct {
	layer, reason string
	// fault is false for a check that could not be made, which only its own reason selects.
	fault bool
}

// findingsOf lists a step's reasons and operators as analyze names them, its causes as diagnose does, and its cache miss as cost does.
func findingsOf(s *diagnose.Step) (found []finding) {
	rows := s.Rows()
	for _, v := range rows.Verdicts {
		for _, reason := range append(slices.Clip(v.Operators), v.Reason) {
			found = append(found, finding{string(v.Layer), reason, v.Verdict.Faulty()})
		}
	}
	for _, f := range s.Findings {
		found = append(found, finding{string(f.Layer), string(f.Cause), true})
	}
	if rows.Miss != nil {
		found = append(found, finding{"cache", string(rows.Miss.Cause), true})
	}
	return found
}

// selectFindings selects the steps that have the selector's finding, and returns their number. It adds each that it meets to seen.
func (p *Pick) selectFindings(selector Selector, seen map[string]bool) int {
	plain := strings.NewReplacer("_", "-", " ", "-")
	is := func(name, wanted string) bool { return strings.EqualFold(plain.Replace(name), plain.Replace(wanted)) }
	matching := map[*diagnose.Step]bool{}
	for _, s := range p.run.Timeline {
		if p.trace != "" && s.TraceID != p.trace || p.around && !p.selected[s] {
			continue
		}
		for _, f := range findingsOf(s) {
			if f.fault && f.reason != "" {
				seen[f.layer+" "+f.reason] = true
			}
			if (selector.Layer == "" || is(f.layer, selector.Layer)) && (selector.Reason == "" && f.fault || f.reason != "" && is(f.reason, selector.Reason)) {
				matching[s] = true
			}
		}
	}
	p.selected, p.around = matching, true
	return len(matching)
}

// shareOut leaves so many steps selected: the first of each conversation, then the second, and so on.
func shareOut(picks []*Pick, limit int) {
	quota := make([]int, len(picks))
	for round, gave := 0, true; gave; round++ {
		gave = false
		for i, p := range picks {
			if limit > 0 && round < len(p.selected) {
				quota[i], limit, gave = quota[i]+1, limit-1, true
			}
		}
	}
	for i, p := range picks {
		for _, s := range p.run.Timeline {
			if p.selected[s] {
				if quota[i]--; quota[i] < 0 {
					delete(p.selected, s)
				}
			}
		}
	}
}
