package compare

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

func TestRunsLeftOut(t *testing.T) {
	messages := func(n int64) edit { return func(c *tables.Conversation) { c.Calls[0].Prefix.Messages = count.Of(n) } }
	sameTrace := func(c *tables.Conversation) { c.Traces = release(1, 1)[0].Traces }
	otherService := func(c *tables.Conversation) { c.Service = "other" }
	for name, test := range map[string]struct {
		before, after runs
		options       Options
		want          string
	}{
		"none":                     {release(1, 6), release(2, 6), plain(), ""},
		"unfinished":               {release(1, 6).with(1, unfinished), release(2, 6).with(2, unfinished), plain(), "unfinished 1/2/0"},
		"two versions":             {release(1, 6), release(2, 6).with(1, versions("v1", "v2")), plain(), "straddles 0/1/0"},
		"goes on in the other":     {release(1, 6).with(4, namedByTask), release(2, 6).with(4, namedByTask, messages(3)), plain(), "straddles 4/4/0"},
		"in either direction":      {release(2, 6).with(4, namedByTask, messages(3)), release(1, 6).with(4, namedByTask), plain(), "straddles 4/4/0"},
		"a trace in both":          {release(1, 6).with(1, namedByTask), release(2, 6).with(1, namedByTask, sameTrace), plain(), "straddles 1/1/0"},
		"an id starts afresh":      {release(1, 6).with(1, namedByTask), release(2, 6).with(1, namedByTask, messages(2)), plain(), ""},
		"no content, few ids":      {release(1, 6).with(3, namedByTask), release(2, 6).with(3, namedByTask, messages(-1)), plain(), "straddles 3/3/0"},
		"no content, a suite":      {release(1, 6).with(4, namedByTask), release(2, 6).with(4, namedByTask, messages(-1)), plain(), ""},
		"an id of another service": {release(1, 6).with(1, namedByTask), release(2, 6).with(1, namedByTask, messages(3), otherService), plain(), ""},
		"no task":                  {release(1, 6).with(1, set("task")), release(2, 6).with(1, set("task", "a", "b")), paired(), "no-task 1/0/0, several-tasks 0/1/0"},
		"no partner":               {release(1, 8).with(1, unfinished), release(2, 6), paired(), "unfinished 1/0/0, unmatched-task 2/1/0"},
	} {
		r := mustCompare(t, test.before, test.after, test.options)
		if got := leftOut(r); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		for side, all := range []runs{test.before, test.after} {
			if arm := r.arms()[side]; int(arm.Totals.Conversations)+arm.LeftOut != len(all) || arm.Totals.Calls != arm.Totals.Conversations {
				t.Errorf("%s: the %s counts %d and leaves out %d of %d", name, sideNames[side], arm.Totals.Conversations, arm.LeftOut, len(all))
			}
		}
	}
}

func TestSplit(t *testing.T) {
	version := func(baseline, candidate string) Splitter { return Splitter{attributeVersion, baseline, candidate} }
	two, three := slices.Concat(release(9, 3), release(10, 4)), slices.Concat(release(1, 3), release(2, 4), release(3, 5))
	for name, test := range map[string]struct {
		all      runs
		splitter Splitter
		want     string
	}{
		"the first seen":      {two, version("", ""), "v9 v10 "},
		"also by name":        {three[:7], version("", ""), "v1 v2 "},
		"a baseline":          {two, version("v10", ""), "v10 v9 "},
		"a candidate":         {three[:7], version("", "v1"), "v2 v1 "},
		"two of three":        {three, version("v3", "v1"), "v3 v1 other-arm 0/0/4"},
		"both versions":       {append(release(1, 3).with(1, versions("v1", "v2")), release(2, 3).with(1, versions())...), version("", ""), "v1 v2 no-split-value 0/0/1, straddles 1/0/0"},
		"any attribute":       {release(1, 5).with(5, set("flag", "on")).with(2, set("flag", "off")), Splitter{Attribute: "flag"}, "off on "},
		"no such attribute":   {two, Splitter{Attribute: "flag"}, "--split-by flag: no conversation has that attribute"},
		"no such value":       {two, version("v8", ""), `no conversation has the value "v8"; there are "v10" and "v9"`},
		"one value":           {release(1, 3), version("", ""), `its only value is "v1"`},
		"three values":        {three, version("v1", ""), "choose with --baseline and --candidate"},
		"the same value":      {two, version("v9", "v9"), "are the same"},
		"no first":            {append(release(1, 3), release(2, 3).with(3, later(-time.Minute))...), version("", ""), "start at the same time"},
		"nothing but stumps":  {append(release(1, 3), release(2, 2).with(2, unfinished)...), version("", ""), "the candidate (v2) has no conversation to compare; 2 left out: still running"},
		"too many to list":    {release(1, 12), Splitter{Attribute: "task"}, `"7" and 2 more`},
		"a straddler is late": {append(release(9, 2).with(1, versions("v10", "v9")), release(10, 2)...), version("", ""), "v9 v10 straddles 1/0/0"},
	} {
		r, err := Split(test.all.archive(), test.splitter, plain())
		if err != nil {
			if !strings.Contains(err.Error(), test.want) {
				t.Errorf("%s: got %v, want %q", name, err, test.want)
			}
			continue
		}
		if got := r.Baseline.Name + " " + r.Candidate.Name + " " + leftOut(r); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		if said := strings.Contains(strings.Join(r.Warnings, " "), "seen first"); said != (test.splitter.Baseline+test.splitter.Candidate == "") {
			t.Errorf("%s: warnings are %q", name, r.Warnings)
		}
	}
}

func TestWarnings(t *testing.T) {
	call := func(change func(*tables.Call)) edit { return func(c *tables.Conversation) { change(&c.Calls[0]) } }
	model := call(func(c *tables.Call) { c.Model = "m2" })
	ownPrompt := call(func(c *tables.Call) { c.SystemHash = uint64(c.Start.UnixNano()) })
	twoModels := func(c *tables.Conversation) {
		c.Calls = append(c.Calls, c.Calls[0])
		c.Calls[1].Model = "m2"
	}
	tenant := plain()
	tenant.MixBy = []string{"tenant"}
	for name, test := range map[string]struct {
		before, after runs
		options       Options
		want          []string
	}{
		"alike":                 {release(1, 30), release(2, 30), plain(), nil},
		"nothing differs":       {release(1, 30), release(2, 30).with(30, versions("v1")), plain(), []string{"Nothing recorded differs"}},
		"only the model":        {release(1, 30), release(2, 30).with(30, versions("v1"), model), plain(), nil},
		"only the prompt":       {release(1, 30), release(2, 30).with(30, versions("v1"), call(func(c *tables.Call) { c.SystemHash = 7 })), plain(), nil},
		"only the tools":        {release(1, 30), release(2, 30).with(30, versions("v1"), call(func(c *tables.Call) { c.ToolsHash = 7 })), plain(), nil},
		"a prompt with a date":  {release(1, 30).with(30, ownPrompt), release(2, 30).with(30, versions("v1"), ownPrompt), plain(), []string{"Nothing recorded", "30 system prompts", "30 system prompts"}},
		"beside a fixed one":    {release(1, 30).with(30, twoModels, ownPrompt), release(2, 30).with(30, versions("v1"), twoModels, ownPrompt), plain(), []string{"Nothing recorded"}},
		"that changed":          {release(1, 30).with(30, twoModels, ownPrompt), release(2, 30).with(30, versions("v1"), call(func(c *tables.Call) { c.SystemHash = 7 }), twoModels, ownPrompt), plain(), nil},
		"the same file":         {release(1, 30), release(1, 30), plain(), []string{"Nothing recorded", "share the span ids of 30 conversations"}},
		"mixed":                 {release(1, 30), release(2, 30).with(3, model, versions("v3")), plain(), []string{"candidate is mixed: its conversations ran with 2 versions and 2 models"}},
		"a helper model":        {release(1, 30), release(2, 30).with(9, twoModels), plain(), nil},
		"content off":           {release(1, 30), release(2, 30).with(6, call(func(c *tables.Call) { c.ReplyLoss = genai.NotRecorded })), plain(), []string{"recorded reply (100.0% against 80.0%)"}},
		"a little usage lost":   {release(1, 30), release(2, 30).with(2, input(-1)), plain(), nil},
		"much usage lost":       {release(1, 30).with(15, input(-1)), release(2, 30), plain(), []string{"token counts (50.0% against 100.0%) and priced calls"}},
		"outcomes lost":         {release(1, 30), release(2, 30).with(6, set("ok")), plain(), []string{"with an outcome (100.0% against 80.0%)"}},
		"no outcome at all":     {release(1, 30).with(30, set("ok")), release(2, 30).with(30, set("ok")), plain(), []string{"outcome attribute ok"}},
		"crashes":               {release(1, 30), release(2, 30).with(6, unfinished), plain(), []string{"left out (0.0% against 20.0%)"}},
		"another time":          {release(1, 30), release(2, 30).with(30, later(2*time.Hour)), plain(), []string{"time windows"}},
		"a longer time":         {release(1, 30).with(1, later(5*time.Hour)), release(2, 30).with(1, later(2*time.Hour)), plain(), []string{"time windows"}},
		"the same long time":    {release(1, 30).with(1, later(5*time.Hour)), release(2, 30).with(1, later(4*time.Hour)), plain(), nil},
		"other agents":          {release(1, 30), release(2, 30).with(15, call(func(c *tables.Call) { c.Agent = "refunds" })), plain(), []string{`agent "refunds" is 0.0% of the baseline and 50.0%`}},
		"other tenants":         {release(1, 30).with(24, set("tenant", "a")), release(2, 30).with(6, set("tenant", "a")), tenant, []string{`traffic mix: tenant "a"`}},
		"tenants within chance": {release(1, 30).with(18, set("tenant", "a")), release(2, 30).with(12, set("tenant", "a")), tenant, nil},
		"no tenants":            {release(1, 30), release(2, 30), tenant, []string{"--mix-by attribute tenant"}},
	} {
		test.options.Resamples = 9
		got := mustCompare(t, test.before, test.after, test.options).Warnings
		if !slices.EqualFunc(got, test.want, strings.Contains) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, test := range map[string]struct {
		before, after Archive
		options       Options
	}{
		"":                                       {under(release(1, 3), "1-a", ""), under(release(2, 3), "1-a"), plain()},
		"different repair.rules (1-a, 1-b)":      {under(release(1, 3), "1-a"), under(release(2, 3), "1-b"), plain()},
		"the baseline (traces) has no":           {under(nil), under(release(2, 3)), plain()},
		"--pair-by task: no whole conversation":  {under(release(1, 3).with(3, set("task"))), under(release(2, 3).with(3, set("task"))), paired()},
		"none of its 4 values is in both arms":   {under(release(1, 3)), under(release(2, 3).with(3, set("task", "x"))), paired()},
		`line 2: "0" names a run in each arm`:    {under(release(1, 3).with(3, namedByTask)), under(release(2, 3).with(3, namedByTask)), withFile(t, "conversation_id,success\n0,1\n")},
		`none of its 1 id, such as "x", is in e`: {under(release(1, 3)), under(release(2, 3)), withFile(t, "conversation_id,success\nx,1\n")},
	} {
		if _, err := Archives(test.before, test.after, test.options); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestIDsInNeitherArmAreCounted(t *testing.T) {
	options := withFile(t, "conversation_id,success\nv1-0,0\nv1-1,1\nv2-0,0\ncrashed,0\nelsewhere,1\n")
	r := mustCompare(t, release(1, 3).with(1, unfinished), release(2, 3), options)
	if got := r.Outcomes; got.Failures != 1 || !slices.Equal(got.IDs, []string{"crashed", "elsewhere"}) || !strings.Contains(strings.Join(r.Warnings, ""), "2 ids in neither arm") {
		t.Errorf("got %+v with %q", got, r.Warnings)
	}
}

func TestBothArmsHaveOnePrice(t *testing.T) {
	r := mustCompare(t, release(1, 3), release(2, 3).with(3, later(24*time.Hour)), plain())
	if cost := r.Metrics["cost_per_conversation"]; *cost.Baseline.Value != 2 || *cost.Candidate.Value != 2 || r.Baseline.Totals.Cost.Value() != 6 {
		t.Errorf("got %v and %v", *cost.Baseline.Value, *cost.Candidate.Value)
	}
}
