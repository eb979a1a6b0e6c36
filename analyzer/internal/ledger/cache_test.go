package ledger

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/count"
)

var (
	gateway       = rowtest.Model("gateway", "house")
	systemChanged = rowtest.Changed(tables.SystemChanged)
	unseen        = rowtest.Changed(tables.NotObservable)
)

func script() *rowtest.Script { return rowtest.New("c") }

func build(scripts ...*rowtest.Script) *Ledger { return Build(rowtest.Set(scripts...), Options{}) }

// openTurns returns the turns of the costliest conversation.
func openTurns(l *Ledger) []TurnDetail { return l.Open(slices.Collect(l.Conversations.All)[0]).Turns }

func TestMisses(t *testing.T) {
	warm := func() *rowtest.Script { return script().Call(10_000, 0, 10_000) }
	long := func(tokens int64) func(*tables.Call) {
		return func(c *tables.Call) { c.Usage.CacheWrite1h = count.Of(tokens) }
	}
	pair := func(model string, input int64, wait time.Duration) *rowtest.Script {
		return script().Call(input, 0, 0, rowtest.Model("", model)).Wait(wait).Call(input, 0, 0, rowtest.Model("", model))
	}
	for name, c := range map[string]struct {
		script *rowtest.Script
		want   string
	}{
		"half is a hit":    {warm().Call(11_000, 5000, 0), ""},
		"reads unreported": {warm().Call(11_000, -1, 0), ""},
		"nothing billed":   {warm().Call(0, 0, 0), ""},
		"rewritten":        {warm().Call(11_000, 0, 11_000, systemChanged), "system_changed 10000 $0.0345 system prompt"},
		"partly read":      {warm().Call(11_000, 4000, 0, systemChanged), "system_changed 6000 $0.0162 system prompt"},
		"smaller prompt":   {warm().Call(2000, 0, 0, rowtest.Changed(tables.MessagesChanged)), "messages_changed 2000 $0.0054 an earlier message"},
		"tool and offset": {warm().Call(11_000, 0, 0, func(c *tables.Call) {
			c.Prefix.Change, c.Prefix.Item, c.Prefix.Offset = tables.ToolsChanged, "beta", count.Of(1234)
		}), "tools_changed 10000 $0.0270 tool beta at byte 1,234"},
		"model comes first": {warm().Call(11_000, 0, 0, systemChanged, gateway), "model_changed 10000 n/a from anthropic claude-sonnet-4-5 to gateway house"},
		"provider":          {warm().Call(11_000, 0, 0, rowtest.Model("aws.bedrock", "claude-sonnet-4-5")), "model_changed"},
		"dated name":        {warm().Call(11_000, 0, 0, func(c *tables.Call) { c.Model += "-20250929" }), "unexplained"},
		"alias moved": {script().Call(10_000, 0, 0, func(c *tables.Call) { c.Model += "-a" }).
			Call(11_000, 0, 0, func(c *tables.Call) { c.Model += "-b" }), "model_changed"},
		"gap hides the model": {warm().Call(11_000, 0, 0, gateway, func(c *tables.Call) { c.Gap = true }), "not_observable"},
		"no content":          {warm().Wait(2*time.Hour).Call(11_000, 0, 0, unseen), "not_observable 10000 $0.0270 the prompts were not recorded whole; idle for 2h"},
		"five minutes":        {warm().Wait(290*time.Second).Call(11_000, 0, 0), "unexplained 10000 $0.0270 40,790-byte identical prefix after 5m"},
		"lifetime unknown":    {warm().Wait(291*time.Second).Call(11_000, 0, 0), "expired 10000 $0.0270 possibly: idle for 5m1s; entries last 5m to 1h"},
		"past any lifetime":   {warm().Wait(time.Hour).Call(11_000, 0, 0), "expired 10000 $0.0270 idle for 1h;"},
		"short writes":        {script().Call(10_000, 0, 10_000, long(0)).Wait(6*time.Minute).Call(11_000, 0, 0), "expired 10000 $0.0270 idle for 6m10s; entries last 5m"},
		"long writes earlier": {script().Call(10_000, 0, 10_000, long(10_000)).Call(10_000, 10_000, 0, long(0)).
			Wait(30*time.Minute).Call(11_000, 0, 11_000, long(11_000)), "unexplained 10000 $0.0570"},
		"under the minimum":      {pair("claude-sonnet-4-5", 1023, 10*time.Minute), "below_minimum 0 $0.00 1,023 tokens; the minimum is 1,024"},
		"at the minimum":         {pair("claude-sonnet-4-5", 1024, 0), "unexplained"},
		"a larger minimum":       {pair("claude-haiku-4.5", 4000, 0), "below_minimum 0"},
		"a disputed minimum":     {pair("claude-sonnet-4-6", 2000, 0), "below_minimum 2000 $0.0054 possibly: 2,000 tokens; the minimum is 1,024 to 2,048"},
		"short but written":      {script().Call(600, 0, 600).Call(700, 0, 700), "unexplained 600"},
		"a longer lifetime":      {pair("gpt-5.6-sol", 5000, 20*time.Minute), "unexplained"},
		"Gemini Flash's range":   {pair("gemini-2.5-flash", 1500, 0), "below_minimum 1500 $0.0004 possibly: 1,500 tokens; the minimum is 1,024 to 2,048"},
		"Gemini Pro's range":     {pair("gemini-2.5-pro", 3000, 0), "below_minimum 3000 $0.0034 possibly: 3,000 tokens; the minimum is 2,048 to 4,096"},
		"a later Gemini's range": {pair("gemini-3-flash-preview", 3000, 0), "below_minimum 3000 $0.0014 possibly: 3,000 tokens; the minimum is 1,024 to 4,096"},
		"configured minimum":     {pair("own", 9000, 0), "below_minimum 0 n/a 9,000 tokens; the minimum is 10,000"},
		"configured life":        {pair("own", 20_000, time.Minute), "expired 20000 n/a idle for 1m10s; entries last 1m"},
	} {
		config := Config{Routes: []RouteRule{{Route: price.Route{Model: "own"}, MinimumTokens: 10_000, Lifetime: time.Minute}, {Route: price.Route{Model: "own"}, MinimumTokens: 1}}}
		_, misses := CacheOf(rowtest.Priced(c.script), NewCacheRules(config))
		got := ""
		if m := misses[len(misses)-1]; m != nil {
			got = fmt.Sprint(m.Cause, " ", m.Tokens, " ", m.Cost.Cell().Text, " ", m.Detail)
		}
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" || misses[0] != nil {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCacheState(t *testing.T) {
	repeat := func(n int, input, read, write int64, edits ...func(*tables.Call)) *rowtest.Script {
		s := script().Call(input, min(read, 0), write)
		for range n {
			s.Call(input, read, write, edits...)
		}
		return s
	}
	for name, c := range map[string]struct {
		script *rowtest.Script
		want   string
	}{
		"reads without writes": {repeat(3, 9000, 8900, -1), "working: 3 of 3 follow-up calls read"},
		"reads, no content":    {repeat(3, 9000, 8900, 0, unseen), "working"},
		"one change":           {repeat(1, 9000, 8900, 0).Call(9000, 0, 0, systemChanged), "working: 1 of 2"},
		"never":                {repeat(3, 9000, 0, 0), "not-caching: cacheWrite always 0 with a 40,790-byte identical prefix; 3 calls read 0 of 27,000 tokens"},
		"near 0":               {repeat(3, 9000, 899, -1), "not-caching: cacheWrite not reported"},
		"not near 0":           {repeat(3, 9000, 900, 0), "undetermined: 3 of 3 follow-up calls missed on an identical prefix"},
		"hits elsewhere":       {repeat(3, 9000, 8900, 0, unseen).Call(9000, 0, 0), "working"},
		"writes, no reads":     {repeat(3, 9000, 0, 9000), "undetermined"},
		"changing prefix":      {repeat(3, 9000, 0, 0, systemChanged), "prefix-unstable: 3 of 3 follow-up calls missed on a changed prefix, first in system prompt"},
		"changing but short":   {repeat(3, 500, 0, 0, systemChanged), "undetermined: 3 of 3 follow-up calls followed a prompt that may be too short"},
		"no reads reported":    {repeat(3, 9000, -1, 0), "not-reported"},
		"one call":             {script().Call(9000, 8000, 0), "undetermined: no call follows another"},
		"no content":           {repeat(3, 9000, 0, 0, unseen), "undetermined: 3 of 3 follow-up calls missed without content"},
		"idle":                 {script().Call(9000, 0, 0).Wait(time.Hour).Call(9000, 0, 0), "undetermined: 1 of 1 follow-up call came after"},
		"other model":          {script().Call(9000, 0, 0).Call(9000, 0, 0, gateway), "undetermined: 1 of 1 follow-up call went to another model"},
	} {
		got := slices.Collect(build(c.script).Conversations.All)[0]
		if text := string(got.State) + ": " + got.Sentence; !strings.HasPrefix(text, c.want) {
			t.Errorf("%s: got %q, want %q", name, text, c.want)
		}
	}
}

func TestRoutesPoolTheirEvidence(t *testing.T) {
	l := build(
		rowtest.New("a").Call(1000, 0, 0).Call(1000, 1000, 0),
		rowtest.New("b").Call(9000, 0, 0).Call(9000, 0, 0, systemChanged).Call(9000, 0, 0, systemChanged),
		rowtest.New("c").Call(9000, 8000, 0, gateway), rowtest.New("d").Call(9000, 8000, 0, gateway),
	)
	var got []string
	for _, r := range l.Routes {
		got = append(got, fmt.Sprintf("%s %d %s %.3f %v", r.Route, r.Conversations, r.State, *r.CacheHitRate, r.States))
	}
	const want = "anthropic claude-sonnet-4-5 2 prefix-unstable 0.034 map[prefix-unstable:1 working:1]; gateway house 2 working 0.889 map[undetermined:2]"
	if text := strings.Join(got, "; "); text != want {
		t.Errorf("got %s", text)
	}
}

func TestMissCausesRankByDollars(t *testing.T) {
	l := build(script().Call(2000, 0, 0).Call(2000, 0, 0, systemChanged).Call(90_000, 0, 0, systemChanged).
		Call(5000, 0, 0, rowtest.Changed(tables.ToolsChanged)).Call(5000, 0, 0).Call(5000, 0, 0, gateway))
	var got []string
	for _, m := range l.MissCauses {
		got = append(got, fmt.Sprint(m.Cause, " ", m.Calls, " ", m.CostCell().Text))
	}
	if text := strings.Join(got, "; "); text != "tools_changed 1 $0.0135; unexplained 1 $0.0135; system_changed 2 $0.0108; model_changed 1 n/a" {
		t.Errorf("got %s", text)
	}
}

func TestValidate(t *testing.T) {
	route := price.Route{Model: "m"}
	for want, rule := range map[string]RouteRule{
		"routes[0]: give a provider":    {MinimumTokens: 1},
		"routes[0]: minimum_tokens":     {Route: route, MinimumTokens: -1},
		"routes[0]: lifetime":           {Route: route, Lifetime: 300},
		"routes[0]: give minimum_token": {Route: route},
		"<nil>":                         {Route: route, Lifetime: time.Second},
	} {
		if got := fmt.Sprint(Config{Routes: []RouteRule{rule}}.Validate()); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
