package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers"
)

// steps reads "open=a read!e": an action, = for success or ! for failure, and the observation.
func steps(text string) []Step {
	var list []Step
	for _, field := range strings.Fields(text) {
		at := strings.IndexAny(field, "=!")
		list = append(list, Step{Action: field[:at], Observation: field[at+1:], OK: field[at] == '='})
	}
	return list
}

func TestCheck(t *testing.T) {
	const stall = "open=a list=b read!1 grep!2 find!3"
	tests := []struct {
		name, steps, alternatives string
		config                    Config
		want                      string
	}{
		{"no steps", "", "", Config{}, "   -1 []"},
		{"healthy", "open=a read=b", "", Config{}, "ok   -1 []"},
		{"two failures", "open=a read!1 grep!2", "ask", Config{}, "ok   -1 []"},
		{"a success ends the streak", "a!1 b!2 c=3 d!4 e!5", "ask", Config{}, "ok   -1 []"},
		{"stall", stall, "ask", Config{}, "repaired stall replan 1 [ask]"},
		{"failed and repeated alternatives go", stall, "grep ask open ask read", Config{}, "repaired stall replan 1 [ask open]"},
		{"an old failure is an alternative", "ask!0 " + stall, "ask", Config{}, "repaired stall replan 2 [ask]"},
		{"no alternative", stall, "", Config{}, "rejected stall  -1 []"},
		{"all alternatives just failed", stall, "read find", Config{}, "rejected stall  -1 []"},
		{"rewind", stall, "read", Config{CanRewind: true}, "repaired stall backtrack 1 []"},
		{"replan before rewind", stall, "ask", Config{CanRewind: true}, "repaired stall replan 1 [ask]"},
		{"nothing to resume from", "a!1 b!2 c!3", "", Config{CanRewind: true}, "repaired stall escalate -1 []"},
		{"longer stall setting", stall, "ask", Config{StallFailures: 4}, "ok   -1 []"},
		{"success before the window", "a=0 b!1 c!2 d!3 e!4", "ask e", Config{Window: 3}, "repaired stall replan 0 [ask]"},
		{"twice is no loop", "a=x a=x", "", Config{}, "ok   -1 []"},
		{"loop of successes", "a=x a=x a=x", "", Config{}, "repaired loop escalate -1 []"},
		{"loop of two steps", "a=x b=y a=x b=y a=x", "", Config{}, "repaired loop escalate -1 []"},
		{"loop with empty observations", "a= a= a=", "", Config{}, "repaired loop escalate -1 []"},
		{"loop before stall and budget", "a!x a!x a!x", "ask", Config{Budget: 3}, "repaired loop escalate -1 []"},
		{"loop that was left", "a=x a=x a=x b=y", "", Config{}, "ok   -1 []"},
		{"repeats outside the window", "a=x b=1 a=x c=2 a=x", "", Config{Window: 4}, "ok   -1 []"},
		{"polling", "a=1 a=2 a=3", "", Config{}, "ok   -1 []"},
		{"same result of other actions", "a=x b=x c=x", "", Config{}, "ok   -1 []"},
		{"budget spent", "a!1 b!2", "", Config{Budget: 2}, "repaired budget-exhausted escalate -1 []"},
		{"budget before stall", "a!1 b!2 c!3", "ask", Config{Budget: 2}, "repaired budget-exhausted escalate -1 []"},
		{"budget left", "a!1 b!2", "", Config{Budget: 3}, "ok   -1 []"},
		{"budget spent with a success", "a=1 b!2", "", Config{Budget: 2}, "ok   -1 []"},
	}
	for _, test := range tests {
		got := Check(steps(test.steps), strings.Fields(test.alternatives), test.config)
		if text := fmt.Sprintf("%s %s %s %d %v", got.Verdict, got.Reason, got.Action, got.ResumeFrom, got.Alternatives); text != test.want {
			t.Errorf("%s: got %q, want %q", test.name, text, test.want)
		}
		if got.Verdict == layers.Repaired && (got.Kind != layers.Advice || !slices.Equal(got.Operators, []string{string(got.Action)})) {
			t.Errorf("%s: kind %q and operators %v", test.name, got.Kind, got.Operators)
		}
	}
}

func TestUnrecordedStepsMakeNoLoop(t *testing.T) {
	for _, mark := range []Mark{{Action: 1, OK: true}, {Observation: 1, OK: true}} {
		tracker := NewTracker(Config{})
		for range 3 {
			tracker.Add(mark)
		}
		if got := tracker.Check(nil); got.Verdict != layers.OK || !slices.Equal(got.Skipped, []string{"loop"}) {
			t.Errorf("%+v: got %+v", mark, got)
		}
	}
}

func TestTrackerStaysSmallAndNamesTheSpan(t *testing.T) {
	tracker := NewTracker(Config{})
	tracker.Add(Mark{Tool: "open", OK: true, Span: [8]byte{7: 0xab}})
	for n := range uint64(10000) {
		tracker.Add(Mark{Tool: "read", Action: n + 1, Observation: 1})
	}
	got := tracker.Check([]string{"open"})
	span, _ := got.Fact(factResumeSpan)
	failures, _ := got.Fact(factFailures)
	if span.Text != "00000000000000ab" || failures.Count != 10000 || tracker.Size() > 4096 {
		t.Errorf("span %q, %d failures, %d bytes", span.Text, failures.Count, tracker.Size())
	}
}

func TestValidate(t *testing.T) {
	for setting, config := range map[string]Config{
		"loop_repeats": {LoopRepeats: 1}, "stall_failures": {StallFailures: -1}, "budget": {Budget: -1},
		"window": {Window: 2}, "window must": {Window: limitWindow + 1},
	} {
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), setting) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
	for _, config := range []Config{{}, {LoopRepeats: 2, StallFailures: 1, Window: 2}, {StallFailures: 100}} {
		if err := config.Validate(); err != nil {
			t.Error(err)
		}
	}
}
