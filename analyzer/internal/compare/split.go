package compare

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// attributeVersion has a column of its own, so it need not be loaded as an attribute.
const attributeVersion = "service.version"

// A Splitter names the attribute whose value puts a conversation in one arm or the other.
type Splitter struct {
	Attribute string
	// Baseline and Candidate are the attribute's values. They may be left empty
	// if it has only two: the one that was seen first is then the baseline.
	Baseline, Candidate string
}

// Attributes names the span attributes that must be loaded with the conversations.
func (s Splitter) Attributes() []string {
	if s.Attribute == attributeVersion {
		return nil
	}
	return []string{s.Attribute}
}

func (s Splitter) values(c *tables.Conversation) []string {
	if s.Attribute == attributeVersion {
		return c.Versions
	}
	return c.Attributes[s.Attribute]
}

// Split compares two parts of one archive.
func Split(archive Archive, splitter Splitter, options Options) (*Result, error) {
	var entries []*entry
	var values [][]string
	firstSeen := map[string]time.Time{}
	for c := range archive.Scan(entryColumns) {
		entries, values = append(entries, newEntry(c, neither, options)), append(values, splitter.values(c))
		for _, value := range splitter.values(c) {
			// A conversation with several values does not say when each began, only that it had by its end.
			at := c.Start
			if len(splitter.values(c)) > 1 {
				at = c.End
			}
			if first, ok := firstSeen[value]; !ok || tables.Earlier(at, first) {
				firstSeen[value] = tables.Date(at)
			}
		}
	}
	arms, err := splitter.choose(firstSeen)
	if err != nil {
		return nil, fmt.Errorf("--split-by %s: %w", splitter.Attribute, err)
	}
	for i, e := range entries {
		e.assign(values[i], arms)
	}
	r, err := compare([]Archive{archive}, [][]*entry{entries}, arms, options)
	if err != nil {
		return nil, err
	}
	r.Method.SplitBy = splitter.Attribute
	if splitter.Baseline+splitter.Candidate == "" {
		r.addWarning("The baseline is taken to be %s, which was seen first; --baseline says otherwise.", arms[baseline])
	}
	return r, nil
}

func (e *entry) assign(values []string, arms [2]string) {
	// A conversation with both arms' values is left out, and counted under the baseline.
	e.side = slices.IndexFunc(arms[:], func(arm string) bool { return slices.Contains(values, arm) })
	switch {
	case len(values) == 0:
		e.reason = reasonNoSplitValue
	case e.side == neither:
		e.reason = reasonOtherArm
	case len(values) > 1:
		e.reason = reasonStraddles
	}
}

func (s Splitter) choose(firstSeen map[string]time.Time) ([2]string, error) {
	arms, values := [2]string{s.Baseline, s.Candidate}, slices.Sorted(maps.Keys(firstSeen))
	if len(values) == 0 {
		return arms, errors.New("no conversation has that attribute")
	}
	for _, arm := range arms {
		if arm != "" && !slices.Contains(values, arm) {
			return arms, fmt.Errorf("no conversation has the value %q; there are %s", arm, quoteSome(values))
		}
	}
	switch {
	case s.Baseline != "" && s.Baseline == s.Candidate:
		return arms, errors.New("--baseline and --candidate are the same")
	case s.Baseline != "" && s.Candidate != "":
		return arms, nil
	case len(values) == 1:
		return arms, fmt.Errorf("its only value is %s, so there is nothing to compare", quoteSome(values))
	case len(values) > 2:
		return arms, fmt.Errorf("it has the values %s; choose with --baseline and --candidate", quoteSome(values))
	case s.Baseline == values[0], s.Candidate == values[1]:
		return [2]string(values), nil
	case s.Baseline+s.Candidate == "" && (firstSeen[values[0]].IsZero() || firstSeen[values[1]].IsZero()):
		return arms, fmt.Errorf("the times do not show which of %s came first; choose with --baseline", quoteSome(values))
	case s.Baseline == values[1], s.Candidate == values[0], firstSeen[values[1]].Before(firstSeen[values[0]]):
		return [2]string{values[1], values[0]}, nil
	case firstSeen[values[0]].Equal(firstSeen[values[1]]):
		return arms, fmt.Errorf("%s start at the same time; choose with --baseline", quoteSome(values))
	}
	return [2]string(values), nil
}

// quoteSome quotes the first few values.
func quoteSome(values []string) string {
	const shown = 10
	return report.JoinFirst(values, shown, func(value string) string { return strconv.Quote(fmt.Sprintf("%.80s", value)) })
}
