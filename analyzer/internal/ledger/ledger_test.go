package ledger

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/tables/rowtest"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
)

func fresh(c *tables.Call) {
	if c.Flags = 0; c.Prefix.Previous.Known() {
		c.Prefix.Change = tables.MessagesChanged
	}
}

func newThread(c *tables.Call) {
	c.Flags, c.Prefix = 0, tables.Prefix{Thread: 2, Messages: count.Of(1)}
}

func wantJSON[T any](t *testing.T, name string, value T, parts ...string) {
	t.Helper()
	data, err := json.Marshal(value)
	for _, part := range parts {
		if !strings.Contains(string(data), part) {
			t.Errorf("%s: want %s in %s (%v)", name, part, data, err)
		}
	}
}

func TestTurnsAccumulate(t *testing.T) {
	turns := openTurns(build(script().Call(144_949, 0, 0).Turn().Call(130_099, 100_000, 99).Call(130_099, 130_000, 0).Run("save", false).
		Turn().Call(202_997, 0, 0, gateway)))
	wantJSON(t, "turn 1", turns[0], `"cumulative_input_tokens":144949`, `"cumulative_cost_usd":0.436347`, `"cache_miss":null`)
	wantJSON(t, "turn 2", turns[1], `"llm_calls":2,"input_tokens":260198,"new_input_tokens":30099,"cache_read_tokens":230000,"cache_write_tokens":99`,
		`"duration_seconds":22,"cumulative_input_tokens":405147,"cumulative_output_tokens":300`)
	wantJSON(t, "turn 3", turns[2], `"cumulative_input_tokens":608144`, `"cost_usd":null,"not_priced":"unknown-model","cache_miss":"model_changed"`)
}

func TestGrowthLeavesOutWhatIsUnknown(t *testing.T) {
	scripts := []*rowtest.Script{
		rowtest.New("a").Call(1000, 0, 0).Turn().Call(3000, 1000, 0),
		rowtest.New("b").Call(3000, 0, 0, gateway),
		rowtest.New("c").Call(9000, 0, 0).Call(-1, -1, -1).Turn().Call(5000, -1, -1),
	}
	for _, growth := range []Growth{GrowthOf(rowtest.Set(scripts...)), build(scripts...).Growth} {
		wantJSON(t, "turn 1", growth.Turns[0], `"turns":3`, `"input_tokens":2000`, `"cost_usd":0.0045,"cumulative_input_tokens":2000,"cumulative_cost_usd":0.0045`)
		wantJSON(t, "turn 2", growth.Turns[1], `"turns":2`, `"input_tokens":4000`, `"cumulative_input_tokens":3500,"cumulative_cost_usd":0.0123`)
		wantJSON(t, "section", growth.Section(), `"Input so far","Values":[2000,3500]`, `"Cache read","Values":[0,500]`, `"New input","Values":[2000,3500]`,
			"Of 5 turns, tokens cover the 4 that report them and dollars the 3 that are priced.")
	}
}

func TestRunningTotalKeepsConversationsThatEnded(t *testing.T) {
	growth := build(rowtest.New("long turn").Call(90_000, 0, 0), rowtest.New("short turns").Call(1000, 0, 0).Turn().Call(2000, 0, 0)).Growth
	wantJSON(t, "alone", growth.Section(), `"Input so far","Values":[45500,46500]`)
	wantJSON(t, "beside a shorter one", Curves{{"Old", growth}, {"New", build(script().Call(700, 0, 0)).Growth}}.Section(),
		`"Old","Values":[45500,46500]`, `"New","Values":[700,700]`, "46,500 → 700", "2,000 → n/a")
}

func TestSampleTurnsKeepsBothEnds(t *testing.T) {
	var turns []*TurnMean
	for n := 1; n < 300; n++ {
		turns = append(turns, &TurnMean{Number: n})
		for _, rows := range []int{briefTurns, longTurns} {
			got := SampleTurns(turns, rows)
			if len(got) != min(n, rows) || got[0].Number != 1 || got[len(got)-1].Number != n {
				t.Fatalf("%d of %d turns: got %d, up to %d", rows, n, len(got), got[len(got)-1].Number)
			}
		}
	}
}

func TestContexts(t *testing.T) {
	first := func() *rowtest.Script { return script().Call(9000, 0, 0) }
	unrecorded := func(c *tables.Call) { c.Flags, c.Prefix.Messages = 0, count.Count{} }
	for name, c := range map[string]struct {
		script *rowtest.Script
		want   string
	}{
		"tool loop":            {first().Call(9000, 0, 0).Turn().Call(9000, 0, 0), "fresh resumed"},
		"always afresh":        {first().Turn().Call(9000, 0, 0, fresh).Call(9000, 0, 0), "fresh fresh"},
		"history lost":         {first().Turn().Call(9000, 0, 0).Turn().Call(9000, 0, 0, fresh), "fresh resumed fresh!"},
		"resume refused":       {first().Turn().Call(0, 0, 0, rowtest.Refused(1)).Call(9000, 0, 0, fresh), "fresh fresh!"},
		"resume retried":       {first().Turn().Call(0, 0, 0, rowtest.Refused(1)).Call(9000, 0, 0), "fresh resumed"},
		"side job before":      {first().Turn().Call(90, 0, 0, newThread).Call(9000, 0, 0, func(c *tables.Call) { c.Prefix.Previous = count.Of(0) }), "fresh resumed"},
		"another agent's turn": {first().Turn().Call(9000, 0, 0).Turn().Call(90, 0, 0, newThread), "fresh resumed fresh"},
		"lost behind a side job": {first().Turn().Call(9000, 0, 0).Turn().Call(90, 0, 0, newThread).
			Call(9000, 0, 0, fresh, func(c *tables.Call) { c.Prefix.Previous = count.Of(1) }), "fresh resumed fresh!"},
		"no content": {first().Turn().Call(9000, 9000, 0, unrecorded), "fresh unknown"},
	} {
		l := build(c.script)
		var got []string
		for _, turn := range openTurns(l) {
			got = append(got, string(turn.Context)+map[bool]string{true: "!"}[turn.FellBack])
		}
		if text := strings.Join(got, " "); text != c.want || l.Fallbacks.Len() != strings.Count(c.want, "!") {
			t.Errorf("%s: got %s with %d fallbacks, want %s", name, text, l.Fallbacks.Len(), c.want)
		}
	}
}

func TestResume(t *testing.T) {
	turns := func(read int64, edits ...func(*tables.Call)) *rowtest.Script {
		return script().Call(1000, min(read, 0), 0, edits...).Turn().Call(50_000, read, 0, edits...).Turn().Call(20_000, min(read, 0), 0, append(edits, fresh)...)
	}
	for name, c := range map[string]struct {
		script *rowtest.Script
		want   string
	}{
		"cached":               {turns(49_000), `true,"conclusion":"resuming is cheaper: $0.0192 a turn against a rerun's $0.0615; one side has only 1 turn"`},
		"not cached":           {turns(0), `false,"conclusion":"resuming is not cheaper: $0.1515 a turn against a rerun's $0.0615`},
		"unpriced":             {turns(49_000, gateway), `true,"conclusion":"resuming is cheaper: unpriced, but 1,000 uncached input tokens a turn against a rerun's 20,000`},
		"unreported":           {turns(-1), `null,"conclusion":"unknown: cache reads`},
		"no tokens":            {script().Call(-1, 0, 0).Turn().Call(-1, 0, 0), `null,"conclusion":"unknown: tokens`},
		"no rerun":             {script().Call(9000, 0, 0).Turn().Call(9000, 9000, 0), `true,"conclusion":"resuming is cheaper: $0.0042 a call against an opening turn's $0.0285`},
		"side job is no rerun": {script().Call(9000, 0, 0).Turn().Call(9000, 9000, 0).Turn().Call(9, 0, 0, newThread), `true,"conclusion":"resuming is cheaper: $0.0042 a call against an opening turn's $0.0285`},
		"busy opening":         {script().Call(1000, 0, 0).Call(2000, 0, 0).Call(3000, 0, 0).Turn().Call(4000, 0, 0), `false,"conclusion":"resuming is not cheaper: $0.0135 a call`},
		"nearly equal":         {script().Call(9000, 0, 0).Turn().Call(8800, 0, 0), `null,"conclusion":"no clear difference: $0.0279 a call against an opening turn's $0.0285`},
		"within noise":         {script().Call(9000, 0, 0).Turn().Call(1000, 0, 0).Turn().Call(12_000, 0, 0), `null,"conclusion":"no clear difference: $0.0210 a call`},
		"no resume":            {script().Call(9000, 0, 0), `null,"conclusion":"no comparison`},
	} {
		wantJSON(t, name, build(c.script).Routes[0].Resume, `"resuming_is_cheaper":`+c.want)
	}
}

func TestWaste(t *testing.T) {
	type scripts = []*rowtest.Script
	same, calls := rowtest.Request(7), func(c *tables.Call) { c.ToolCalls = 1 }
	rejected := func(id string, wait time.Duration) *rowtest.Script {
		return rowtest.New(id).Wait(wait).Call(1000, 0, 0, same).Judge(passes.Output, "", rowtest.Rejected("schema"))
	}
	fenced := func() *rowtest.Script {
		return script().Call(1000, 0, 0, same).Judge(passes.Output, "", rowtest.Repaired("fence"))
	}
	badCall := func() *rowtest.Script {
		return script().Call(1000, 0, 0, calls).Judge(passes.Tool, "t", rowtest.Repaired("syntax"))
	}
	unfinished, sampled := script().Call(9000, 0, 9000), script().Call(9000, 0, 9000)
	continued := script().Call(9000, 0, 9000)
	unfinished.Unfinished, sampled.SampleRate, continued.Continued = true, 0.5, true
	for name, c := range map[string]struct {
		scripts scripts
		want    string
	}{
		"replays are not also rejections": {scripts{rejected("b", time.Hour), rejected("a", 0), rejected("c", 2*time.Hour)},
			"replayed 2 2200 $0.0090; rejected_output output 1 1100 $0.0045"},
		"a rejection's write is not also unread": {scripts{script().Call(1000, 0, 1000).Judge(passes.Tool, "", rowtest.Rejected("unknown-tool"))},
			"rejected_output tool 1 1100 $0.0053"},
		"storm":                {scripts{script().Call(1000, 0, 0, gateway).Judge(passes.Tool, "", rowtest.Rejected("storm"))}, "storm 1 1100 n/a"},
		"advice is no waste":   {scripts{script().Call(1000, 0, 0).Judge(passes.Plan, "", rowtest.Rejected("stall"))}, ""},
		"asked again":          {scripts{fenced().Turn().Call(2000, 0, 0, same)}, "needless_retry 1 2100 $0.0075"},
		"told to fix it":       {scripts{fenced().Call(2000, 0, 0)}, "needless_retry 1 2100 $0.0075"},
		"next question":        {scripts{fenced().Turn().Call(2000, 0, 0)}, ""},
		"other history":        {scripts{fenced().Call(2000, 0, 0, fresh)}, ""},
		"retry of a rejection": {scripts{rejected("a", 0).Call(2000, 0, 0, same)}, "rejected_output output 1 1100 $0.0045"},
		"tool refused it":      {scripts{badCall().Run("t", true).Call(2000, 0, 0, calls).Run("t", false)}, "needless_retry 1 2100 $0.0075"},
		"tool took it":         {scripts{badCall().Run("t", false).Call(2000, 0, 0, calls)}, ""},
		"model gave up":        {scripts{badCall().Run("t", true).Call(2000, 0, 0)}, ""},
		"no tool spans":        {scripts{badCall().Call(2000, 0, 0, calls)}, ""},
		"last write":           {scripts{script().Call(9000, 0, 9000).Call(13_000, 9000, 4000)}, "unread_cache_write 1 4000 $0.0030"},
		"write partly read":    {scripts{script().Call(9000, 1000, 8000).Call(9000, 5000, 0)}, "unread_cache_write 1 4000 $0.0030"},
		"read by another conversation": {scripts{script().Call(9000, 0, 9000), rowtest.New("b").Wait(time.Minute).Call(9000, 5000, 0)},
			"unread_cache_write 1 4000 $0.0030"},
		"read only before": {scripts{script().Wait(time.Minute).Call(4000, 0, 4000), rowtest.New("b").Call(9000, 5000, 0)}, "unread_cache_write 1 4000 $0.0030"},
		"reads unreported": {scripts{script().Call(9000, 0, 9000).Call(9000, -1, 0)}, ""},
		"reader not seen":  {scripts{unfinished, sampled, continued}, ""},
	} {
		var got []string
		for _, w := range build(c.scripts...).Waste {
			got = append(got, strings.Join(strings.Fields(fmt.Sprintln(w.Heading, w.Layer, w.Calls, w.Tokens.Value(), w.CostCell().Text)), " "))
		}
		if text := strings.Join(got, "; "); text != c.want {
			t.Errorf("%s: got %q, want %q", name, text, c.want)
		}
	}
}

func TestOneConversationKeepsItsReplays(t *testing.T) {
	job := func(id string, wait time.Duration, request uint64) *rowtest.Script {
		return rowtest.New(id).Wait(wait).Call(0, 0, 0, rowtest.Request(request), rowtest.Refused(1))
	}
	l := Build(rowtest.Set(job("a", 0, 1), job("b", time.Hour, 1), job("c", 0, 2), job("d", time.Hour, 2)),
		Options{Wanted: func(c *tables.Conversation) bool { return c.ID == "b" }})
	if l.Totals.Calls != 1 || l.Replays.Len() != 1 || openTurns(l)[0].Rows[0].Waste != Replayed {
		t.Errorf("got %d calls, %d series and %+v", l.Totals.Calls, l.Replays.Len(), openTurns(l)[0].Rows)
	}
}

func TestCompaction(t *testing.T) {
	rewritten := rowtest.Changed(tables.MessagesChanged)
	before := func() *rowtest.Script { return script().Call(100_000, 90_000, 0).Turn() }
	// Rewriting 20,000 tokens costs $0.069 above a read, and the 80,000 that were dropped save $0.024 a call.
	compacted := func() *rowtest.Script { return before().Call(20_000, 0, 20_000, rewritten) }
	for name, c := range map[string]struct {
		script *rowtest.Script
		want   string
	}{
		"pays back": {compacted().Turn().Call(20_000, 20_000, 0).Turn().Call(20_000, 20_000, 0).Turn().Call(20_000, 20_000, 0),
			`"tokens_saved":80000,"rewritten_tokens":20000,"rewrite_cost_usd":0.069,"savings_usd":0.096,"paid_back_after_turns":2,"calls_short_of_payback":null`},
		"ends too soon":  {compacted(), `"paid_back_after_turns":null,"calls_short_of_payback":2`},
		"a later miss":   {compacted().Turn().Call(20_000, 0, 0), `"savings_usd":0.264,"paid_back_after_turns":1`},
		"compacts again": {compacted().Call(10_000, 0, 0, rewritten), `"rewrite_cost_usd":0.069,"savings_usd":0.024`},
		"no cache":       {script().Call(100_000, 0, 0).Call(20_000, 0, 0, rewritten), `"rewritten_tokens":0,"rewrite_cost_usd":0,"savings_usd":0.24,"paid_back_after_turns":0`},
		"unreported":     {before().Call(20_000, -1, -1, rewritten), `"tokens_saved":80000,"rewritten_tokens":null,"rewrite_cost_usd":null,"savings_usd":null`},
		"the span says":  {before().Call(99_000, 0, 0, unseen, func(c *tables.Call) { c.Flags |= digest.Compacted }), `"tokens_saved":1000`},
		"summary in system": {before().Call(20_000, 0, 0, systemChanged, func(c *tables.Call) { c.Prefix.Messages = count.Count{} }),
			`"tokens_saved":80000`},
		"shorter system": {before().Call(20_000, 0, 0, systemChanged), `[]`},
		"small edit":     {before().Call(90_001, 0, 0, rewritten), `[]`},
		"fresh start":    {before().Call(20_000, 0, 0, fresh), `[]`},
		"other model":    {before().Call(20_000, 0, 0, rewritten, gateway), `[]`},
	} {
		wantJSON(t, name, build(c.script).Compactions, c.want)
	}
}

func TestMismatches(t *testing.T) {
	for want, row := range map[string]tables.Mismatch{
		`"ratio":2,"likely_cause":"doubled"`:             {Reported: 2_419_276, Actual: 1_209_638, Last: 609_638},
		`"ratio":0.7,"likely_cause":"last-call-only"`:    {Reported: 70, Actual: 100, Last: 70},
		`"ratio":1.5,"likely_cause":"children-missing"`:  {Reported: 150, Actual: 100, Last: 70},
		`"ratio":null,"likely_cause":"children-missing"`: {Reported: 150},
		`"ratio":0.5,"likely_cause":"unknown"`:           {Reported: 50, Actual: 100, Last: 70},
	} {
		s := script()
		s.Mismatches = []tables.Mismatch{row}
		wantJSON(t, "mismatch", build(s).Mismatches, want)
	}
}

func TestImpossibleCounts(t *testing.T) {
	n := count.Of
	for want, s := range map[string]*rowtest.Script{
		`"output-above-max-tokens","value":100,"bound":99`: script().Call(9, 0, 0, func(c *tables.Call) { c.MaxTokens = n(99) }),
		`"cache-above-input","value":10,"bound":9`:         script().Call(9, 5, 5),
		`"one-hour-write-above-write"`:                     script().Call(9, 0, 5, func(c *tables.Call) { c.Usage.CacheWrite1h = n(6) }),
		`"reasoning-above-output"`:                         script().Call(9, 0, 0, func(c *tables.Call) { c.Usage.Reasoning = n(101) }),
		`"output-without-input"`:                           script().Call(0, 0, 0),
		`[]`:                                               script().Call(9, 4, 5, func(c *tables.Call) { c.MaxTokens = n(100) }).Call(-1, 5, 5, func(c *tables.Call) { c.MaxTokens = n(0) }),
	} {
		l := build(s)
		if wantJSON(t, "impossible", l.Impossible, want); l.Totals.Output.Value() != 100*l.Totals.Calls {
			t.Errorf("%s: the output was changed to %d", want, l.Totals.Output.Value())
		}
	}
}

func TestSectionsShowEveryPart(t *testing.T) {
	s := script().Call(100_000, 0, 100_000).Turn().Call(20_000, 0, 0, rowtest.Changed(tables.MessagesChanged)).
		Turn().Call(9000, 0, 0, fresh, rowtest.Request(7), func(c *tables.Call) { c.MaxTokens = count.Of(5) }).Judge(passes.Output, "", rowtest.Rejected("schema")).
		Call(9000, 0, 0, fresh, rowtest.Request(7)).Judge(passes.Output, "", rowtest.Rejected("schema"))
	s.SampleRate, s.Mismatches = 0.5, []tables.Mismatch{{Reported: 2, Actual: 1}}
	l := build(s)
	for opened, parts := range map[bool][]string{
		true:  {"Conversation c of shop", "fell back", "138,000  ████", "Calls that missed the cache"},
		false: {"Cost and cache per turn", "Costliest conversations"},
	} {
		sections := append(l.Sections(opened, false), l.Conclusion())
		var out strings.Builder
		if err := report.Write(&out, report.Document{Sections: sections}, report.Terminal); err != nil {
			t.Fatal(err)
		}
		for _, part := range append(parts, "is prefix-unstable", "messages_changed", "no clear difference", "Fell back to a fresh start", "replayed after the same failure",
			"rejected by layer output", "output schema", "Paid back", "doubled", "output-above-max-tokens", "4 calls in 1 conversation cost $0.4950.") {
			if !strings.Contains(out.String(), part) {
				t.Errorf("%q is missing from\n%s", part, &out)
			}
		}
		for _, section := range sections {
			if !strings.HasSuffix(section.Title, "(sampled)") {
				t.Errorf("section %q is not labelled as sampled", section.Title)
			}
		}
	}
}

func BenchmarkBuild(b *testing.B) {
	for _, calls := range []int{10_000, 100_000} {
		s := script()
		for range calls {
			s.Turn().Call(9000, 8000, 1000)
		}
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			for b.Loop() {
				openTurns(build(s))
			}
		})
	}
}
