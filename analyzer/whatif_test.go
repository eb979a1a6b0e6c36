package analyzer

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/sources"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/whatif"
	"github.com/spanmend/spanmend/internal/count"
)

// Claude Sonnet 4.5's dollars for a million tokens.
const plain, read, write, writeHour, output = 3, 0.3, 3.75, 6, 15

func TestWhatIf(t *testing.T) {
	// loop's prompts have 2,100, 5,120 and 5,740 tokens, and its replies 50 in all.
	loop := func(th *scriptedThread, pause int) {
		th.user(100).gets("find", 3000).waits(pause).gets("find", 600).waits(pause).says(10)
	}
	cachedLoop := func(th *scriptedThread) {
		th.user(100).gets("find", 3000, cached(0, 2100)...).gets("find", 600, cached(2100, 3020)...).says(10, cached(5120, 620)...)
	}
	openAI := func(th *scriptedThread) *scriptedThread {
		th.attributes = map[string]any{"gen_ai.provider.name": "openai", "gen_ai.request.model": "gpt-4.1"}
		return th
	}
	clocked := func(s *script) {
		for trace := range 2 {
			th := s.thread(trace+1, 20*trace).user(100)
			for minute := range 2 {
				th.system = string(rune('0'+2*trace+minute)) + th.system[1:]
				th.gets("find", 600)
			}
		}
	}
	// apart makes three lone calls that add to their user's message.
	apart := func(s *script, tokens int, parts ...map[string]any) {
		for trace := range 3 {
			th := s.thread(trace+1, 10*trace)
			th.add("user", tokens, append(parts, map[string]any{"type": "text", "content": filler("q", 384)})...)
			th.says(10).user(100).says(10)
		}
	}
	search := []any{"gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"web_search_call","status":"completed","action":{"type":"search"}}]}]`}
	const uncached = 12960*plain + 50*output
	for name, c := range map[string]struct {
		run            func(*script)
		change, config string
		// want is the cost in millionths of a dollar, and says is part of the row's advice or assumptions.
		want float64
		says string
	}{
		"each call reads the one before": {
			run: func(s *script) { loop(s.thread(1, 0), 0) }, change: "cache", want: 7220*read + 5740*write + 50*output, says: "may already be had",
		},
		"an hour outlasts the pauses": {
			run: func(s *script) { loop(s.thread(1, 0), 600) }, change: "cache", want: 7220*read + 5740*writeHour + 50*output, says: "with one-hour entries",
		},
		"five minutes, as asked, cost more": {
			run: func(s *script) { loop(s.thread(1, 0), 600) }, change: "cache=5m", want: 12960*write + 50*output,
		},
		"no lifetime is long enough": {
			run: func(s *script) { loop(s.thread(1, 0), 4000) }, change: "cache", want: uncached, says: "Leave caching as it is",
		},
		"the config's minimum": {
			run: func(s *script) { loop(s.thread(1, 0), 0) }, change: "cache", config: "cache: {routes: [{provider: anthropic, minimum_tokens: 3000}]}",
			want: 2100*plain + 5120*read + 5740*write + 50*output, says: "not surely reached by 1 call",
		},
		"the config's lifetime": {
			run: func(s *script) { loop(s.thread(1, 0), 600) }, change: "cache", config: "cache: {routes: [{provider: anthropic, lifetime: 20m}]}",
			want: 7220*read + 5740*write + 50*output,
		},
		"OpenAI reads in steps and writes for nothing": {
			run: func(s *script) { loop(openAI(s.thread(1, 0)), 0) }, change: "cache", want: 7168*0.5 + (12960-7168)*2 + 50*8,
		},
		"conversations share a system prompt, and a lone call's message is not written": {
			run: func(s *script) {
				for trace := range 3 {
					s.thread(trace+1, 200*trace).user(100).says(10)
				}
			},
			change: "cache", want: 2000*write + 4000*read + 300*plain + 30*output,
		},
		"calls sent at once cannot read each other": {
			run: func(s *script) {
				s.thread(1, 0).user(100).says(10)
				s.thread(2, 0).user(100).says(10)
			},
			change: "cache=5m", want: 4000*write + 200*plain + 20*output,
		},
		"a turn in a trace of its own reads the turn before": {
			run: func(s *script) {
				th := s.thread(1, 0).user(100).uses([]scriptedResult{{tool: "find", tokens: 900, bytes: 1000}}).says(50).user(30)
				th.trace = 2
				th.says(10)
			},
			change: "cache", want: (2100+3020)*read + 3100*write + 80*output,
		},
		"equal records of pictures are not shared": {
			run:    func(s *script) { apart(s, 1600, map[string]any{"type": "uri", "modality": "image", "uri": "hidden"}) },
			change: "cache", want: (3*3600+2*2000)*read + (3*3710-2*2000)*write + 60*output,
		},
		"nor is input that the content does not show": {
			run:    func(s *script) { apart(s, 50100) },
			change: "cache", want: (3*52100+2*2000)*read + (3*52210-2*2000)*write + 60*output,
		},
		"one call that reports reads does not speak for the rest": {
			run: func(s *script) {
				loop(s.thread(1, 0), 0)
				s.thread(2, 0).user(100).says(10, "gen_ai.usage.input_tokens", 20, "gen_ai.usage.cache_read.input_tokens", 0)
			},
			change: "cache", want: 7220*read + 5740*write + 60*output + 20*plain, says: "this saving may already be had",
		},
		"prompts of one size that never changed are not made one": {
			run: func(s *script) {
				for trace := range 2 {
					th := s.thread(trace+1, 20*trace).user(100)
					th.system = string(rune('0'+trace)) + th.system[1:]
					th.gets("find", 600).says(10)
				}
			},
			change: "stable-prefix", want: 2 * (2100*read + 2720*write + 30*output),
		},
		"a fee that the other model has no price for stays": {
			run: func(s *script) { openAI(s.thread(1, 0)).user(100).says(10, search...) }, change: "model=own", config: "prices: {models: [{model: own, input: 1, output: 2}]}",
			want: 2100 + 20 + 10000, says: "keeps the recorded fees of 1 call",
		},
		"a call stays on its model if the other lacks its tier": {
			run: func(s *script) {
				openAI(s.thread(1, 0)).user(100).says(10, "openai.response.service_tier", "priority")
				openAI(s.thread(2, 0)).user(100).says(10)
			},
			change: "model=claude-sonnet-4-5", want: 2100*3.5 + 10*14 + 2100*plain + 10*output, says: "leaves 1 call on the recorded model",
		},
		"a summary pays no fee": {
			run: func(s *script) {
				s.thread(1, 0).user(100).gets("find", 3000).gets("find", 600).says(10, "anthropic.usage.server_tool_use.web_search_requests", 1)
			},
			change: "compact-at=5500", want: uncached + 302*output + 3022*plain + 10000,
		},
		"a cache that works saves nothing more": {
			run: func(s *script) { cachedLoop(s.thread(1, 0)) }, change: "cache=5m", want: 7220*read + 5740*write + 50*output,
		},
		"a warm start stays warm": {
			run: func(s *script) {
				s.thread(1, 0).user(100).gets("find", 600, cached(2000, 100)...).says(10, cached(0, 0)...)
			},
			change: "cache", want: 4100*read + 720*write + 30*output, says: "Stop the misses",
		},
		"each conversation writes the system prompt anew": {
			run: func(s *script) {
				cachedLoop(s.thread(1, 0))
				cachedLoop(s.thread(2, 60))
			},
			change: "cache", want: (2*7220+2000)*read + (2*5740-2000)*write + 100*output, says: "share the cached system prompt",
		},
		"without content, a miss of a live cache is not called avoidable": {
			run: func(s *script) {
				s.strip = contentKeys
				s.thread(1, 0).user(100).gets("find", 600, cached(0, 2100)...).says(10, cached(0, 2720)...)
			},
			change: "cache", want: 4820*write + 30*output,
		},
		"a clock defeats the cache": {run: clocked, change: "cache", want: 9640*plain + 80*output},
		"a stable system prompt": {
			run: clocked, change: "stable-prefix=system", want: (2100+2000+2100)*read + (2720+720)*write + 80*output, says: "it changed in 2 calls",
		},
		"another model": {
			run: func(s *script) { loop(s.thread(1, 0), 0) }, change: "model=claude-haiku-4-5", want: uncached / 3.0, says: "tokenizer",
		},
		"another model's minimum": {
			run: func(s *script) { cachedLoop(s.thread(1, 0)) }, change: "model=claude-haiku-4-5", want: (2100*plain + 5120*read + 5740*write + 50*output) / 3,
		},
		"another provider's model": {
			run: func(s *script) { cachedLoop(s.thread(1, 0)) }, change: "model=gpt-4.1", want: 7220*0.5 + 5740*2 + 50*8, says: "openai gpt-4.1",
		},
		"a model that charges for writes": {
			run: func(s *script) {
				openAI(s.thread(1, 0)).user(100).gets("find", 600, cached(0, 0)...).says(10, cached(2048, 0)...)
			},
			change: "model=claude-sonnet-4-5", want: 2048*read + 2772*write + 30*output,
		},
		"a cap": {
			run: func(s *script) { loop(s.thread(1, 0), 0) }, change: "cap-results=1k", want: uncached - 2*2000*plain, says: "cuts 1 result,",
		},
		"a cap saves what was really paid": {
			run: func(s *script) { cachedLoop(s.thread(1, 0)) }, change: "cap-results=1000", want: 5220*read + 3740*write + 50*output,
		},
		// The third call's older history of 3,020 tokens becomes 302, beside the request's 100 and the 620 that are new.
		"compaction": {
			run: func(s *script) { loop(s.thread(1, 0), 0) }, change: "compact-at=5500", want: uncached + 302*output + 3022*plain, says: "In 1 compaction",
		},
		"compaction writes the cache again": {
			run: func(s *script) { cachedLoop(s.thread(1, 0)) }, change: "compact-at=5500",
			want: 2100*read + 5120*write + (5120*read + 620*plain + 302*output) + 2000*read + 1022*write + 50*output,
		},
		"a size that nothing fits": {
			run: func(s *script) { loop(s.thread(1, 0), 0) }, change: "compact-at=500", want: uncached, says: "does not shorten 3 calls",
		},
		"combined, and written loosely": {
			run: func(s *script) { loop(s.thread(1, 0), 0) }, change: " Cache , CAP_RESULTS = 1_000", want: 5220*read + 3740*write + 50*output,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, options := new(script), CostOptions{WhatIf: []string{c.change}}
			if c.run(s); c.config != "" {
				options.ConfigFile = saved(t, "config.yaml", c.config)
			}
			answer := costAnswerOf(t, s.paths(t), options)
			row := answer.WhatIf[0]
			wantDollars(t, "the cost", *row.Cost, c.want/1e6)
			wantDollars(t, "the saving", *row.Saving, answer.Totals.Cost-c.want/1e6)
			wantText(t, row.Advice+strings.Join(row.Assumptions, " "), c.says)
		})
	}
}

func TestTheLargestSavingsLead(t *testing.T) {
	s := new(script)
	for trace := range 10 {
		s.thread(trace+1, 10*trace, "find", "spare").user(100).gets("find", 12000).gets("find", 100).says(10)
	}
	s.thread(11, 0, "rare").user(100).says(10)
	paths := s.paths(t)
	answer := costAnswerOf(t, paths, CostOptions{WhatIf: []string{"cap-results=10k"}})
	var changes []string
	for _, saving := range answer.Savings {
		changes = append(changes, saving.Change)
	}
	if want := []string{"cache", "cap-results=10k", "drop-unused-tools=10"}; !slices.Equal(changes, want) {
		t.Fatalf("the savings are %v, want %v", changes, want)
	}
	if got, want := *answer.Savings[2].Saving, 30*500*plain/1e6; math.Abs(got/want-1) > 0.01 {
		t.Errorf("dropping a tool saves $%f, want $%f", got, want)
	}
	for _, format := range []Format{Table, Markdown, HTML} {
		before, _, _ := strings.Cut(written(t, format)(Cost(t.Context(), paths, CostOptions{})), "Tokens and cost")
		wantText(t, before, "Largest savings", "Stop offering spare.", "do not add them up")
	}
}

func TestACombinationThatSavesLessThanItsPartDoesNotLead(t *testing.T) {
	s := new(script)
	s.thread(1, 0).user(100).gets("find", 3000).gets("find", 600).gets("find", 600).says(10)
	answer := costAnswerOf(t, s.paths(t), CostOptions{WhatIf: []string{"cache,compact-at=6000"}})
	if *answer.WhatIf[0].Saving <= 0 || len(answer.Savings) != 1 || answer.Savings[0].Change != "cache" {
		t.Errorf("the combination saves $%f, and the report leads with %+v", *answer.WhatIf[0].Saving, answer.Savings)
	}
}

func TestNothingIsSuggestedThatSavesNothing(t *testing.T) {
	s := new(script)
	s.thread(1, 0, "spare").user(100).says(10)
	if answer := costAnswerOf(t, s.paths(t), CostOptions{}); len(answer.WhatIf)+len(answer.Savings) > 0 {
		t.Errorf("got %+v and %+v", answer.WhatIf, answer.Savings)
	}
}

func TestAnUnpricedModelHasACostElsewhereButNoSaving(t *testing.T) {
	s := new(script)
	s.thread(1, 0).user(100).says(10, "gen_ai.provider.name", "house", "gen_ai.request.model", "own")
	row := costAnswerOf(t, s.paths(t), CostOptions{WhatIf: []string{"model=claude-sonnet-4-5"}}).WhatIf[0]
	if wantDollars(t, "the cost", *row.Cost, (2100*plain+10*output)/1e6); row.Saving != nil {
		t.Errorf("a saving of $%f", *row.Saving)
	}
}

func TestAWrongChangeIsRefused(t *testing.T) {
	s := new(script)
	s.thread(1, 0).user(100).says(10)
	for change, want := range map[string]string{
		"cash": "is no change", "": "is no change", "cache=2h": "cache=5m", "model": "name the model", "model=nonesuch": "no price is known",
		"cap-results": "number of tokens", "cap-results=-1": "number of tokens", "compact-at=20,000": "without one", "cache,cache": "twice",
		"drop-unused-tools=no": "number of conversations", "stable-prefix=all": "tools, system or messages",
	} {
		_, err := Cost(t.Context(), s.paths(t), CostOptions{WhatIf: []string{change}})
		wantError(t, err, want)
	}
}

// TestBacktest hides the cache counts of calls that were cached, replays them with a cache, and compares that with what they
// cost. SPANMEND_BACKTEST is a pattern of further files, whose errors are logged.
func TestBacktest(t *testing.T) {
	s := new(script)
	s.thread(1, 0).user(100).gets("find", 3000, cached(2000, 100)...).gets("find", 600, cached(2100, 3020)...).waits(400).says(10, cached(0, 5740)...)
	if recorded, replayed := backtest(t, s.paths(t)[0]); recorded == 0 || math.Abs(replayed-recorded) > 1e-9 {
		t.Errorf("the replay costs $%f, want $%f", replayed, recorded)
	}
	paths, err := filepath.Glob(os.Getenv("SPANMEND_BACKTEST"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		if recorded, replayed := backtest(t, path); replayed > 0 {
			t.Logf("%s: $%.4f recorded, $%.4f replayed, %+.1f%%", filepath.Base(path), recorded, replayed, 100*(replayed/recorded-1))
		}
	}
}

// backtest returns zeros if no call that follows another read the cache. A thread's first call keeps its read, since the cache may have been warm.
func backtest(t *testing.T, path string) (recorded, replayed float64) {
	t.Helper()
	r, err := newCommand(t.Context(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	set, err := r.load(t.Context(), []string{path}, loadOptions{sources: true})
	if err != nil {
		t.Fatal(err)
	}
	builder, flag, hits := tables.NewBuilder(), "cache=5m", false
	for c := range set.Conversations {
		for i := range c.Calls {
			call, u := &c.Calls[i], &c.Calls[i].Usage
			if recorded += call.Cost.USD.Value(); u.CacheWrite1h.Value() > 0 {
				flag = "cache=1h"
			}
			if u.CacheWrite, u.CacheWrite1h = (count.Count{}), (count.Count{}); call.Prefix.Previous.Known() {
				hits, u.CacheRead = hits || u.CacheRead.Value() > 0, count.Count{}
			}
		}
		builder.Add(c)
	}
	if !hits {
		return 0, 0
	}
	hidden := r.prices.Price(tables.Join(set.Input, builder.Cut()))
	use := sources.FindToolUse(hidden)
	change, parseErr := whatif.Parse(flag)
	result, err := whatif.Run(hidden, hidden, []whatif.Change{change}, whatif.Options{
		Prices: r.prices, Rules: ledger.NewCacheRules(ledger.Config{}), Use: use, Ledger: ledger.Build(hidden, ledger.Options{}), Sources: sources.Of(hidden, use),
	})
	if err = cmp.Or(parseErr, err); err != nil {
		t.Fatal(err)
	}
	return recorded, result.Rows[0].Cost.Value()
}
