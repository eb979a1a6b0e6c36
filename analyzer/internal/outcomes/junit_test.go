package outcomes

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/span"
)

// runsOf returns a run of each task, with the traces 1, 2 and so on.
func runsOf(tasks ...string) (runs []*tables.Conversation) {
	for i, task := range tasks {
		runs = append(runs, &tables.Conversation{ID: fmt.Sprint("c", i+1), Traces: []span.TraceID{{15: byte(i + 1)}}, Attributes: map[string][]string{"task": {task}}})
	}
	return runs
}

func suite(name, cases string) string {
	return `<?xml version="1.0" encoding="utf-8"?>` + "\n" + `<testsuites><testsuite name="` + name + `">` + cases + `</testsuite></testsuites>`
}

const twoTests = `<testcase name="a"/><testcase name="b"><failure/></testcase>`

// In junitFiles, tasks are separated by |, and a warning is a part of the only one.
var junitFiles = map[string]struct{ xml, tasks, want, warning string }{
	"pytest's names": {
		xml: suite("pytest", `<testcase classname="tests.test_shop.TestRefund" name="test_late[a/b::c]"/><testcase classname="tests.test_shop" name="test_plain"><failure message="no"/></testcase>
			<testcase classname="tests.test_shop" name="test_task[7]"><error/></testcase><testcase classname="tests.test_shop" name="test_now"/><testcase classname="m" name="test_full"/>`),
		tasks: "tests/test_shop.py::TestRefund::test_late[a/b::c]|test_plain|7|tests/test_shop.py::test_now (call)|m.test_full", want: "success failure failure success success",
	},
	"skips and expected failures": {
		xml:   suite("pytest", `<testcase name="a"><skipped type="pytest.skip"/></testcase><testcase name="b"><skipped type="pytest.xfail"/></testcase><testcase name="c" status="notrun"/><testcase name="d"><skipped/></testcase>`),
		tasks: "a|b|c", want: "unknown failure unknown",
	},
	"a property comes before a name": {
		xml:   suite("pytest", `<testcase name="a"><properties><property name="task" value="b"/></properties></testcase><testcase name="x"><properties><property name="task">a</property></properties><failure/></testcase>`),
		tasks: "a|b|x", want: "failure success unknown",
	},
	"recorded ids tell trials apart": {
		xml: suite("pytest", `<testcase name="t[1]"><properties><property name="trace_id" value="0x2"/></properties></testcase>
			<testcase name="t[2]"><properties><property name="conversation_id" value="c1"/></properties><failure/></testcase>`),
		tasks: "t|t", want: "failure success",
	},
	"pytest's reruns": {
		xml:   suite("pytest", `<testcase name="a"/><testcase name="a"/><testcase name="b"/><testcase name="b"><failure/></testcase>`),
		tasks: "a|a|b|b", want: "failure success failure failure", warning: `1 test passed only when tried again, so the runs of the earlier attempts count as failures: "a"`,
	},
	"surefire": {
		xml: `<testsuite name="com.shop.AgentTest"><properties><property name="task" value="refund"/></properties>
			<testcase classname="com.shop.AgentTest" name="refund"><flakyFailure><stackTrace>x</stackTrace></flakyFailure><system-out><![CDATA[<failure/>]]></system-out></testcase>
			<testcase classname="com.shop.AgentTest" name="cancel"><error/><rerunError/></testcase></testsuite>`,
		tasks: "com.shop.AgentTest#refund|cancel|cancel", want: "conflicting failure failure", warning: "cannot be matched to the attempts",
	},
	"a position is no task": {xml: suite("java", `<testcase name="run[1]"/><testcase name="run[late]"/>`), tasks: "1|late", want: "unknown success", warning: `1 test with no run, with 0 failures: "run[1]"`},
	"Go": {
		xml:   suite("shop", `<testcase classname="example.com/shop" name="TestTasks"><failure/></testcase><testcase classname="example.com/shop" name="TestTasks/a"/><testcase classname="example.com/shop" name="TestTasks/b"><failure/></testcase>`),
		tasks: "a|TestTasks/b", want: "success failure",
	},
	"Jest":              {xml: suite("agent", `<testcase classname=" says &quot;hi&quot;" name=" says &quot;hi&quot;"/>`), tasks: `says "hi"`, want: "success"},
	"promptfoo":         {xml: suite("[gpt] prompt 1", `<testcase classname="[gpt] prompt 1" name="test 1: late refund"><failure type="assertion"/></testcase>`), tasks: "late refund", want: "failure"},
	"UTF-16":            {xml: utf16(`<?xml version="1.0" encoding="UTF-16"?><testsuite>` + twoTests + `</testsuite>`), tasks: "a|b", want: "success failure"},
	"nested, joined":    {xml: "\ufeff\r\n" + suite("x", `<testsuite><testcase name="a"/></testsuite>`) + suite("y", `<testcase name="b"><failure/></testcase>`), tasks: "a|b", want: "success failure"},
	"an earlier run":    {xml: suite("x", twoTests), tasks: "a|b|b", want: "success failure failure", warning: "1 test matched more runs than were tried"},
	"a crashed test":    {xml: suite("x", twoTests), tasks: "a", want: "success", warning: `1 test with no run, with 1 failure: "b"`},
	"trials that agree": {xml: suite("x", twoTests+twoTests), tasks: "a|b|a|b", want: "success failure success failure"},
	"all skipped":       {xml: suite("x", `<testcase name="b"><skipped/></testcase>`), tasks: "a", want: "unknown", warning: "Every test of 1 was skipped"},
}

func TestJUnitAsToolsWriteIt(t *testing.T) {
	for name, test := range junitFiles {
		got, account, err := applied(t, []string{test.xml}, runsOf(strings.Split(test.tasks, "|")...)...)
		require.NoError(t, err, name)
		assert.Equal(t, test.want, got, name)
		if test.warning == "" {
			assert.Empty(t, account.Warnings, name)
		} else if assert.Len(t, account.Warnings, 1, name) {
			assert.Contains(t, account.Warnings[0], test.warning, name)
		}
	}
}

func TestJUnitThatCannotBeUsedNamesTheCause(t *testing.T) {
	for xml, want := range map[string]string{
		"<html></html>":                          "XML with no <testsuite>",
		suite("x", ""):                           "no test ran",
		`<testsuite>` + twoTests:                 "cut short or damaged: XML syntax error on line 1",
		`<testsuite><testcase name="a"><fail`:    "cut short or damaged",
		suite("x", `<testcase name="unknown"/>`): `none of its 1 test, such as "unknown", matches a value of task, such as "a"`,
		suite("x", `<testcase name="a"><properties><property name="trace_id" value="None"/></properties></testcase>`):  `line 2: the property trace_id is "None"`,
		suite("x", `<testcase classname="m" name="a"/>`+"\n"+`<testcase classname="n" name="a"><failure/></testcase>`): `a success by "m.a" (1, line 2) and a failure by "n.a" (1, line 3); give each test`,
	} {
		_, _, err := applied(t, []string{xml}, runsOf("a")...)
		assert.ErrorContains(t, err, want)
	}
	_, err := Open("", Config{}, saved(t, suite("x", twoTests))...)
	assert.ErrorContains(t, err, "give --pair-by")

	releases := runsOf("a", "a")
	releases[0].Versions, releases[1].Versions = []string{"1.0"}, []string{"1.1"}
	_, _, err = applied(t, []string{suite("x", twoTests)}, releases...)
	assert.ErrorContains(t, err, `matches runs of the versions "1.0" and "1.1"`)
}

func TestAFolderOfReports(t *testing.T) {
	names := saved(t, suite("x", `<testcase name="a"/>`), suite("y", `<testcase name="b"><error/></testcase>`), "<failsafe-summary/>")
	_, err := Open("task", Config{}, ".")
	require.ErrorContains(t, err, "has no TEST-*.xml")
	require.NoError(t, os.Rename(names[0], "TEST-x.xml"))
	require.NoError(t, os.Rename(names[1], "TEST-y.xml"))
	source, err := Open("task", Config{}, ".")
	require.NoError(t, err)
	sets, _, err := source.Apply(Runs{Set: rowtest.SetOf(runsOf("a", "b")...)})
	require.NoError(t, err)
	assert.Equal(t, "success failure", outcomesOf(source, sets[0]))
}

func TestEachArmHasItsOwnResults(t *testing.T) {
	saved(t, suite("x", twoTests), suite("x", `<testcase name="a"><error/></testcase><testcase name="b"/>`), "conversation_id,success\nc1,1\nc2,1\n")
	fresh := rowtest.SetOf(runsOf("a", "b")...)
	source, err := Open("task", Config{}, "1")
	require.NoError(t, err)
	sets, _, err := source.Apply(Runs{Set: fresh})
	require.NoError(t, err)
	stored := sets[0]

	for _, test := range []struct {
		baseline, candidate *tables.Set
		arguments, want     string
	}{
		{fresh, fresh, "baseline=1 candidate=2", "success failure; failure success; []"},
		{fresh, fresh, "baseline=3 candidate=2", "success success; failure success; []"},
		{fresh, fresh, "candidate=2", "unknown unknown; failure success; []"},
		{stored, fresh, "2", "success failure; failure success; []"},
		{stored, fresh, "1", "The candidate's 1 has the same bytes as the baseline's 1."},
		{stored, fresh, "baseline=3", "success success; unknown unknown; [In the baseline: 3 contradicts the outcomes that the export keeps from 1, and replaces them, in 1 conversation"},
		{fresh, fresh, "2", "say whose results it holds with --outcomes baseline=2 or candidate=2"},
		{fresh, stored, "2", "say whose results it holds"},
		{stored, stored, "2", "say whose results it holds"},
		{fresh, fresh, "3", `"c1" names a run in each arm`},
		{fresh, fresh, "candidate=1 candidate=2", `a success by "a" (1, line 2) and a failure by "a" (2, line 2); keep one`},
	} {
		source, err := Open("task", Config{}, strings.Fields(test.arguments)...)
		require.NoError(t, err)
		sets, account, err := source.Apply(Runs{Arm: Baseline, Set: test.baseline}, Runs{Arm: Candidate, Set: test.candidate})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s; %s; %s", outcomesOf(source, sets[0]), outcomesOf(source, sets[1]), account.Warnings)
		}
		assert.Contains(t, got, test.want, test.arguments)
	}

	source, err = Open("task", Config{}, "baseline=1")
	require.NoError(t, err)
	_, _, err = source.Apply(Runs{Set: fresh})
	assert.ErrorContains(t, err, "only compare has arms")
}
