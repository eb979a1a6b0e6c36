package compare

import (
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/report"
)

func under(all runs, rules ...string) Archive {
	archive := all.archive()
	archive.Input.Rules = map[string]int64{}
	for _, name := range rules {
		archive.Input.Rules[name]++
	}
	return archive
}

func TestAcrossVersionsOfTheRules(t *testing.T) {
	options := plain()
	options.Gate.Rules = []gate.Rule{
		{Metric: "success", NoWorseThan: new(0.2)}, {Metric: "cost_per_conversation", NoWorseThan: new(0.2)},
		{Metric: "usability.tool", NoWorseThan: new(0.2)}, {Metric: "early_stops", NoWorseThan: new(0.2)}, {Metric: "usability.tool", AtLeast: new(0.9)},
	}
	const pass, unlike = "pass", "different-rules"
	for name, test := range map[string]struct {
		before, after []string
		want          []string
	}{
		"one version":        {[]string{"1-a"}, []string{"1-a", ""}, []string{pass, pass, pass, pass, pass}},
		"an older baseline":  {[]string{"1-a"}, []string{"2-a"}, []string{pass, pass, unlike, unlike, pass}},
		"and other settings": {[]string{"1-a", "1-b"}, []string{"2-c"}, []string{pass, pass, unlike, unlike, pass}},
		"a fleet in upgrade": {[]string{"1-a", "2-a"}, []string{"1-a", "2-a"}, []string{pass, pass, unlike, unlike, unlike}},
	} {
		r, err := Archives(under(release(1, 40), test.before...), under(release(2, 40), test.after...), options)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for _, rule := range r.Gate.Rules {
			got = append(got, strings.TrimPrefix(string(rule.Status)+strings.Join(rule.Reasons, " "), string(gate.Inconclusive)))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: the gate gives %q, want %q", name, got, test.want)
		}
		tool, differ := r.Metrics["usability.tool"], test.want[2] == unlike
		if (tool.Finding == NotComparable) != differ || (tool.P == nil) != differ || r.Metrics["tokens_per_conversation"].P == nil {
			t.Errorf("%s: tool usability is %+v", name, tool)
		}
		if page := render(t, r, report.Markdown); strings.Contains(page, "record a new baseline") != differ {
			t.Errorf("%s: the report is\n%s", name, page)
		}
	}
}
