package outcomes

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

// A testcase is the JUnit element of that name.
type testcase struct {
	Class      string `xml:"classname,attr"`
	Name       string `xml:"name,attr"`
	Status     string `xml:"status,attr"`
	Properties []struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
		Text  string `xml:",chardata"`
	} `xml:"properties>property"`
	Children []struct {
		XMLName xml.Name
		Type    string `xml:"type,attr"`
	} `xml:",any"`
}

// parseJUnit returns a result for each test, however deeply its suites nest.
func parseJUnit(text, pairBy string) (results []*result, err error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	hasSuite, pytest, earlier := false, false, map[string]*result{}
	for {
		token, err := decoder.Token()
		switch element, _ := token.(xml.StartElement); {
		case errors.Is(err, io.EOF) && !hasSuite:
			return nil, errors.New("it is XML with no <testsuite>; have the test runner write JUnit XML")
		case errors.Is(err, io.EOF):
			markParents(results)
			return results, nil
		case element.Name.Local == "testsuites" || element.Name.Local == "testsuite":
			hasSuite = true
			pytest = pytest || slices.ContainsFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == "name" && strings.HasPrefix(a.Value, "pytest") })
		case element.Name.Local == "testcase":
			var test testcase
			line, _ := decoder.InputPos()
			if err = decoder.DecodeElement(&test, &element); err != nil {
				return nil, fmt.Errorf("it is cut short or damaged: %w", err)
			}
			r, err := test.result(line, pairBy, pytest)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
			// pytest's rerun plugins write a test once for each attempt, and those that failed look like passes.
			if first := earlier[r.name]; first != nil && pytest {
				first.addAttempt(r)
			} else {
				earlier[r.name], results = r, append(results, r)
			}
		case err != nil:
			return nil, fmt.Errorf("it is cut short or damaged: %w", err)
		}
	}
}

func (t *testcase) result(line int, pairBy string, pytest bool) (r *result, err error) {
	t.Class, t.Name = trim(t.Class), trim(t.Name)
	r = &result{name: t.Name, line: line, outcome: Success, attempts: 1}
	if t.Class != "" && t.Class != t.Name {
		r.name = t.Class + "." + t.Name
	}
	failed, skipped := false, slices.Contains([]string{"notrun", "disabled", "skipped"}, strings.ToLower(t.Status))
	for _, child := range t.Children {
		switch child.XMLName.Local {
		case "failure", "error":
			failed = true
		case "skipped":
			// A test that was expected to fail, and did, has run. Leaving it out would count only the times that it passes.
			failed, skipped = failed || child.Type == "pytest.xfail", true
		case "flakyFailure", "flakyError", "rerunFailure", "rerunError":
			r.attempts++
		}
	}
	switch {
	case failed:
		r.outcome = Failure
	case skipped:
		r.outcome = Unknown
	}
	if r.keys, err = t.propertyKeys(pairBy); len(r.keys) == 0 {
		r.keys = append([]key{{byFullName, r.name}, {byName, t.Name}}, parameterKeys(t.Name, pytest)...)
	}
	return r, err
}

// addAttempt joins a later record of the same test to r.
func (r *result) addAttempt(later *result) {
	r.attempts, r.keys = max(r.attempts+1, later.attempts), append(r.keys, later.keys...)
	r.line, r.outcome = later.line, later.outcome
}

// propertyKeys returns the ids of runs that the test recorded or, if it has none, its tasks.
func (t *testcase) propertyKeys(pairBy string) ([]key, error) {
	var ids, tasks []key
	for _, p := range t.Properties {
		switch value, name := trim(p.Value+p.Text), columnNames([]string{p.Name})[0]; {
		case value == "":
		case name == "traceid":
			id, ok := parseTraceID(value)
			if !ok {
				return nil, fmt.Errorf("the property %s is %.40q, which is not up to 32 hex digits", p.Name, value)
			}
			ids = append(ids, key{byTrace, id.String()})
		case name == "conversationid":
			ids = append(ids, key{byConversation, value})
		case p.Name == pairBy:
			tasks = append(tasks, key{byProperty, value})
		}
	}
	if len(ids) > 0 {
		return ids, nil
	}
	return tasks, nil
}

var (
	bracketed = lazy.Regexp(`^\w+\[(.+)\]$`)
	// subtest matches a subtest of Go, and a test of promptfoo with its description.
	subtest = lazy.Regexp(`^(?:Test\w*/|test \d+: )(.+)$`)
)

// parameterKeys returns the part of a parametrised test's name that tells it from its siblings.
func parameterKeys(name string, pytest bool) []key {
	found := subtest().FindStringSubmatch(name)
	// Java's runners put a position between the brackets, which a task's number could equal by chance.
	if inner := bracketed().FindStringSubmatch(name); inner != nil && (pytest || strings.Trim(inner[1], "0123456789") != "") {
		found = inner
	}
	if found == nil {
		return nil
	}
	return []key{{byParameter, found[1]}}
}

// markParents finds the Go tests that have subtests.
func markParents(results []*result) {
	parents := map[string]bool{}
	for _, r := range results {
		if at := strings.LastIndex(r.name, "/"); at >= 0 {
			parents[r.name[:at]] = true
		}
	}
	for _, r := range results {
		r.hasSubtests = parents[r.name]
	}
}

var nodeSeparators = strings.NewReplacer(".py::", ".", "::", ".", "/", ".", "#", ".")

// taskKeys returns the keys that a value of --pair-by may match, the most exact first.
func taskKeys(task string) []key {
	task = trim(task)
	// pytest's node id, as in tests/test_shop.py::test_refund[a/b], and Java's ShopTest#refund, are full names.
	path, parameter, _ := strings.Cut(strings.TrimSuffix(task, " (call)"), "[")
	dotted := nodeSeparators.Replace(path)
	if parameter != "" {
		dotted += "[" + parameter
	}
	return []key{{byProperty, task}, {byFullName, task}, {byFullName, dotted}, {byName, task}, {byParameter, task}}
}
