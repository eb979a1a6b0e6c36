package gate

import (
	"math"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/stats"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/layers"
)

var prices, _ = price.New(price.Config{Models: []price.Model{{Route: price.Route{Model: "m"}, Prices: price.Prices{Input: new(1e5), Output: new(1e5)}}}})

type edit func(*tables.Conversation)

// conversations returns n that cost $0.30 and have a usable tool call, of which the first few are edited.
func conversations(n, edited int, change edit) *tables.Set {
	var all []*tables.Conversation
	for i := range n {
		c := &tables.Conversation{
			Calls:    []tables.Call{{Model: "m", Usage: genai.Usage{Input: count.Of(2), Output: count.Of(1)}}},
			Verdicts: []tables.Verdict{{Layer: passes.Tool, Result: layers.Result{Verdict: layers.OK}}},
		}
		if i < edited {
			change(c)
		}
		all = append(all, c)
	}
	return prices.Price(rowtest.SetOf(all...))
}

func arm(n, edited int, change edit) (a Arm) {
	for c := range conversations(n, edited, change).Conversations {
		a.Runs = append(a.Runs, metric.Measure(c, outcomes.Unknown))
	}
	return a
}

func verdict(v layers.Verdict) edit {
	return func(c *tables.Conversation) { c.Verdicts[0].Verdict, c.Verdicts[0].Kind = v, layers.Exact }
}
func unpriced(c *tables.Conversation) { c.Calls[0].Model = "no-such-model" }
func sampled(c *tables.Conversation)  { c.SampleRate = 0.1 }
func gap(c *tables.Conversation)      { c.Gap = true }

var (
	clean    = arm(40, 0, nil)
	usable   = Rule{Metric: "usability.tool", AtLeast: new(0.9)}
	cheap    = Rule{Metric: "cost_per_conversation", AtMost: new(0.3)}
	asUsable = Rule{Metric: "usability.tool", NoWorseThan: new(0.05)}
	asCheap  = Rule{Metric: "cost_per_conversation", NoWorseThan: new(0.05)}
)

// answer is the status, or the reasons for which a rule is inconclusive.
func answer(t *testing.T, config Config, rule Rule, evidence Evidence) string {
	t.Helper()
	config.Rules = []Rule{rule}
	result := Check(config, evidence)
	finding := result.Rules[0]
	if result.Status != finding.Status || result.Passed() != (finding.Status == Pass) || (finding.Status == Inconclusive) != (len(result.NotVerified()) == 1) {
		t.Errorf("the gate is %+v", result)
	}
	if finding.Change != evidence.Changes[rule.Metric].Interval || strings.Contains(finding.Detail, "skipped") {
		t.Errorf("the finding is %+v", finding)
	}
	if finding.Status == Inconclusive {
		return strings.Join(finding.Reasons, " ")
	}
	return string(finding.Status)
}

func TestAbsoluteRules(t *testing.T) {
	for name, test := range map[string]struct {
		config Config
		rule   Rule
		arm    Arm
		want   string
	}{
		"at the minimum":           {rule: usable, arm: arm(40, 4, verdict(layers.Rejected)), want: "pass"},
		"repairs do not count":     {rule: usable, arm: arm(40, 5, verdict(layers.Repaired)), want: "fail"},
		"unless asked to":          {rule: Rule{Metric: "usability_with_repair.tool", AtLeast: new(1.0)}, arm: arm(40, 5, verdict(layers.Repaired)), want: "pass"},
		"at the maximum":           {rule: cheap, arm: clean, want: "pass"},
		"at a minimum of 0":        {rule: Rule{Metric: usable.Metric, AtLeast: new(0.0)}, arm: arm(40, 40, verdict(layers.Rejected)), want: "pass"},
		"at a maximum of 0":        {rule: Rule{Metric: usable.Metric, AtMost: new(0.0)}, arm: arm(40, 40, verdict(layers.Rejected)), want: "pass"},
		"above the maximum":        {rule: Rule{Metric: cheap.Metric, AtMost: new(0.299)}, arm: clean, want: "fail"},
		"just enough runs":         {rule: usable, arm: arm(20, 0, nil), want: "pass"},
		"too few runs":             {rule: usable, arm: arm(19, 0, nil), want: reasonTooFewRuns},
		"a lower minimum of runs":  {Config{MinConversations: 5}, usable, arm(5, 0, nil), "pass"},
		"no runs":                  {rule: usable, want: reasonNotMeasured},
		"one unpriced call":        {rule: cheap, arm: arm(40, 1, unpriced), want: reasonUnpricedCalls},
		"which tokens do not mind": {rule: Rule{Metric: "tokens_per_conversation", AtMost: new(3.0)}, arm: arm(40, 1, unpriced), want: "pass"},
		"a little unchecked":       {rule: usable, arm: arm(40, 2, verdict(layers.Unchecked)), want: "pass"},
		"too much unchecked":       {rule: usable, arm: arm(40, 3, verdict(layers.Unchecked)), want: reasonMissingEvidence},
		"none may be unchecked":    {Config{MaxMissing: new(0.0)}, usable, arm(40, 1, verdict(layers.Unchecked)), reasonMissingEvidence},
		"all may be, and all is":   {Config{MaxMissing: new(1.0)}, usable, arm(40, 40, verdict(layers.Unchecked)), reasonNotMeasured},
		"a layer never exercised":  {rule: Rule{Metric: "usability.code", AtLeast: new(0.0)}, arm: clean, want: reasonNotMeasured},
		"no outcomes":              {rule: Rule{Metric: "success", AtLeast: new(0.0)}, arm: clean, want: reasonMissingEvidence},
		"a few left out":           {rule: usable, arm: Arm{Runs: clean.Runs, LeftOut: 2}, want: "pass"},
		"many left out":            {rule: usable, arm: Arm{Runs: clean.Runs, LeftOut: 3}, want: reasonRunsLeftOut},
		"damaged":                  {rule: usable, arm: Arm{Runs: clean.Runs, Damaged: true}, want: reasonDamagedInput},
		"sampled":                  {rule: usable, arm: arm(40, 40, sampled), want: reasonBiasedSampling},
		"sampled by chance":        {Config{UniformSampling: true}, usable, arm(40, 40, sampled), "pass"},
		"sampled unevenly":         {Config{UniformSampling: true}, usable, arm(40, 30, sampled), reasonBiasedSampling},
		"a few gaps":               {rule: usable, arm: arm(40, 2, gap), want: "pass"},
		"many gaps":                {rule: usable, arm: arm(40, 3, gap), want: reasonMissingEvidence},
		"relative, with one arm":   {rule: asUsable, arm: clean, want: reasonNoBaseline},
	} {
		if got := answer(t, test.config, test.rule, Evidence{Candidate: test.arm}); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func change(low, estimate, high float64, detected bool) Change {
	return Change{Interval: &stats.Interval{Low: low, Estimate: estimate, High: high}, Detected: detected, Units: 20}
}

func TestRelativeRules(t *testing.T) {
	fine := change(0, 0, 0, false)
	for name, test := range map[string]struct {
		rule                Rule
		change              Change
		baseline, candidate Arm
		want                string
	}{
		"ruled out":                    {asUsable, change(-0.05, 0, 0.3, false), clean, clean, "pass"},
		"worse, but within the margin": {asUsable, change(-0.04, -0.03, -0.02, true), clean, clean, "pass"},
		"noise":                        {asUsable, change(-0.051, 0.1, 0.3, false), clean, clean, reasonIntervalTooWide},
		"past the margin, undetected":  {asUsable, change(-0.3, -0.1, -0.05, false), clean, clean, reasonIntervalTooWide},
		"past the margin, detected":    {asUsable, change(-0.3, -0.1, -0.01, true), clean, clean, "fail"},
		"detected, perhaps within":     {asUsable, change(-0.3, -0.05, -0.01, true), clean, clean, reasonIntervalTooWide},
		"wholly past the margin":       {asUsable, change(-0.3, -0.1, -0.06, false), clean, clean, "fail"},
		"cheaper":                      {asCheap, change(-0.3, -0.1, -0.06, true), clean, clean, "pass"},
		"dearer":                       {asCheap, change(0.06, 0.1, 0.3, false), clean, clean, "fail"},
		"a thousandth of the tokens":   {Rule{Metric: "tokens_per_conversation", NoWorseThan: asCheap.NoWorseThan}, change(-1, -0.9995, -0.99, true), clean, clean, reasonImplausible},
		"next to free":                 {asCheap, change(-1, -0.9995, -0.99, true), clean, clean, "pass"},
		"no interval":                  {asCheap, Change{Units: 20}, clean, clean, reasonNotMeasured},
		"many trials of few tasks":     {asCheap, Change{Interval: fine.Interval, Units: 19}, clean, clean, reasonTooFewRuns},
		"an unpriced baseline":         {asCheap, fine, arm(40, 1, unpriced), clean, reasonUnpricedCalls},
		"an unpriced candidate":        {asCheap, fine, clean, arm(40, 1, unpriced), reasonUnpricedCalls},
		"a sampled baseline":           {asCheap, fine, arm(40, 40, sampled), clean, reasonBiasedSampling},
	} {
		evidence := Evidence{Baseline: &test.baseline, Candidate: test.candidate, Changes: map[string]Change{test.rule.Metric: test.change}}
		if got := answer(t, Config{}, test.rule, evidence); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestTheWorstRuleDecides(t *testing.T) {
	tooCostly := Rule{Metric: cheap.Metric, AtMost: new(0.1)}
	for _, test := range []struct {
		rules []Rule
		want  Status
		text  string
	}{
		{[]Rule{usable, cheap}, Pass, "The gate passed. 2 of 2 rules passed."},
		{[]Rule{asUsable, cheap}, Inconclusive, "The gate did not pass: it is inconclusive on tool usability. 1 of 2 rules passed."},
		{[]Rule{tooCostly, tooCostly, cheap}, Fail, "The gate failed on cost per conversation. 1 of 3 rules passed."},
		{[]Rule{asUsable, tooCostly, asUsable}, Fail, "The gate failed on cost per conversation, and is inconclusive on tool usability. 0 of 3 rules passed."},
	} {
		got := CheckArchive(Config{Rules: test.rules}, conversations(20, 0, nil), nil)
		if got.Status != test.want || got.Headline().Text != test.text {
			t.Errorf("got %s: %s\nwant %s: %s", got.Status, got.Headline().Text, test.want, test.text)
		}
	}
	if none := Check(Config{}, Evidence{}); none != nil || !none.Passed() {
		t.Errorf("no rules gave %+v", none)
	}
}

func TestAnArchivesDamageAndSkippedChecksAreShown(t *testing.T) {
	all := conversations(20, 3, func(c *tables.Conversation) { c.Verdicts[0].Skipped = []string{"schema"} })
	config := Config{Rules: []Rule{usable}}
	if got := CheckArchive(config, all, nil).Rules[0]; got.Statement != "tool usability at least 90%" || !strings.HasSuffix(got.Detail, "skipped on 3 results") {
		t.Errorf("got %+v", got)
	}
	all.Input.Damaged = make([]archive.Damage, 1)
	if got := CheckArchive(config, all, nil); got.Passed() {
		t.Error("damaged input passed")
	}
}

func TestValidate(t *testing.T) {
	second := func(rule Rule) Config { return Config{Rules: []Rule{cheap, rule}} }
	for want, config := range map[string]Config{
		"min_conversations":                   {MinConversations: -1},
		"max_missing: 5":                      {MaxMissing: new(5.0)},
		"max_missing: -1":                     {MaxMissing: new(-1.0)},
		`rules[1].metric: "usability.tools"`:  second(Rule{Metric: "usability.tools", AtLeast: new(1.0)}),
		"rules[1].metric: success needs one":  second(Rule{Metric: "success"}),
		"rules[1].at_most: the rule already":  second(Rule{Metric: "success", AtLeast: new(0.1), AtMost: new(0.9)}),
		"for 95% write 0.95":                  second(Rule{Metric: "success", AtLeast: new(95.0)}),
		"for 10% write 0.1":                   second(Rule{Metric: "duration", NoWorseThan: new(10.0)}),
		"rules[1].no_worse_than: -0.1 is not": second(Rule{Metric: "success", NoWorseThan: new(-0.1)}),
		"rules[1].at_most: NaN":               second(Rule{Metric: "duration", AtMost: new(math.NaN())}),
		"rules[1].at_most: +Inf":              second(Rule{Metric: "duration", AtMost: new(math.Inf(1))}),
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := (Config{Rules: []Rule{usable, asCheap, {Metric: "duration", AtMost: new(60.0)}}}).Validate(); err != nil {
		t.Error(err)
	}
}
