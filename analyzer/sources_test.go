package analyzer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/synth"
)

func bySource(rows []sourceRow) map[string]int64 {
	tokens := map[string]int64{}
	for _, row := range rows {
		tokens[cmp.Or(row.Tool, row.Source)] = row.Input
	}
	return tokens
}

func TestInputBySource(t *testing.T) {
	const reasoning = "gen_ai.usage.reasoning.output_tokens"
	two := []scriptedResult{{tool: "find", tokens: 900}, {tool: "read", tokens: 100}}
	for name, c := range map[string]struct {
		strip []string
		run   func(*scriptedThread)
		want  map[string]int64
	}{
		"a result counts in every later call": {
			run:  func(th *scriptedThread) { th.user(100).gets("find", 600).says(50).user(30).says(10) },
			want: map[string]int64{"system": 6000, "user": 330, "assistant": 90, "find": 1200},
		},
		"counts outrank bytes": {
			run: func(th *scriptedThread) {
				th.user(100).uses([]scriptedResult{{tool: "find", tokens: 900, bytes: 1000}}).uses([]scriptedResult{{tool: "read", tokens: 200, bytes: 1000}}).says(10)
			},
			want: map[string]int64{"system": 6000, "user": 300, "assistant": 60, "find": 1800, "read": 200},
		},
		"bytes divide one step": {
			run:  func(th *scriptedThread) { th.user(100).uses(two).says(10) },
			want: map[string]int64{"system": 4000, "user": 200, "assistant": 20, "find": 900, "read": 100},
		},
		"a first call with no message": {
			run: func(th *scriptedThread) {
				th.uses([]scriptedResult{{tool: "find", tokens: 900, bytes: 1000}}, "gen_ai.input.messages", []any{}).says(10)
			},
			want: map[string]int64{"system": 4000, "assistant": 20, "find": 900},
		},
		"reasoning that is not sent back": {
			run: func(th *scriptedThread) {
				th.user(100).gets("find", 600, "gen_ai.usage.output_tokens", 420, reasoning, 400).says(10)
			},
			want: map[string]int64{"system": 4000, "user": 200, "assistant": 20, "find": 600},
		},
		"reasoning that nothing counts": {
			run:  func(th *scriptedThread) { th.user(100).says(50, "gen_ai.usage.output_tokens", 700).user(200).says(10) },
			want: map[string]int64{"system": 4000, "user": 400, "assistant": 50},
		},
		"reasoning that is sent back until the user speaks": {
			run: func(th *scriptedThread) {
				th.user(100).gets("find", 600, "gen_ai.usage.output_tokens", 420, reasoning, 400)
				th.history += 400
				th.says(50).history -= 400
				th.user(30).says(10)
			},
			want: map[string]int64{"system": 6000, "user": 330, "assistant": 490, "find": 1200},
		},
		"a clock in the system prompt": {
			run: func(th *scriptedThread) {
				th.user(100).uses([]scriptedResult{{tool: "find", tokens: 900, bytes: 1000}}).system = "1" + th.system[1:]
				th.says(10)
			},
			want: map[string]int64{"system": 4000, "user": 200, "assistant": 20, "find": 900},
		},
		"a message that moves keeps its tokens": {
			run: func(th *scriptedThread) {
				th.user(100).says(50).user(30).uses([]scriptedResult{{tool: "find", tokens: 900, bytes: 1000}}).says(40).user(60)
				th.messages, th.history = th.messages[2:], th.history-150
				th.says(10)
			},
			want: map[string]int64{"system": 8000, "user": 450, "assistant": 180, "find": 1800},
		},
		"growth that the content cannot hold is unknown": {
			run: func(th *scriptedThread) {
				th.user(100).uses([]scriptedResult{{tool: "find", tokens: 5100, bytes: 284}}).says(10)
			},
			want: map[string]int64{"system": 4000, "user": 200, "assistant": 20, "find": 100, "unknown": 5000},
		},
		"content off, with tool spans": {
			strip: contentKeys,
			run:   func(th *scriptedThread) { th.user(100).gets("find", 600).says(50).user(30).says(10) },
			want:  map[string]int64{"unknown": 6300, "user": 30, "assistant": 90, "find": 1200},
		},
		"content off, and two tools at once": {
			strip: contentKeys,
			run:   func(th *scriptedThread) { th.user(100).uses(two).says(10) },
			want:  map[string]int64{"unknown": 4200, "assistant": 20, "tool_result": 1000},
		},
		"only the tools' spans have content": {
			strip: contentKeys[:4],
			run:   func(th *scriptedThread) { th.user(100).uses(two).says(10) },
			want:  map[string]int64{"unknown": 4200, "assistant": 20, "find": 900, "read": 100},
		},
		"a picture takes what is left of its step, and a link to one is text": {
			strip: contentKeys[:4],
			run: func(th *scriptedThread) {
				th.user(100).uses([]scriptedResult{
					{tool: "look", tokens: 1500, bytes: 90000, opening: `[{"type":"image","source":{"type":"base64","data":"`},
					{tool: "find", tokens: 9000, opening: `{"image_url":"a.png","mimeType":"image/png"`},
				}).says(10)
			},
			want: map[string]int64{"unknown": 4200, "assistant": 20, "look": 1500, "find": 9000},
		},
		"content off, and sub-agents that take turns": {
			strip: contentKeys,
			run: func(a *scriptedThread) {
				b := a.thread(1, 4).user(300)
				a.parent, b.parent = 200, 201
				a.user(100).gets("grep", 50).waits(4)
				b.gets("read", 5000).waits(4)
				a.gets("grep", 50).waits(4).says(10)
				b.says(10)
			},
			want: map[string]int64{"unknown": 3*2100 + 2*2300, "assistant": 80, "grep": 150, "read": 5000},
		},
		"tools that were used but not recorded": {
			strip: []string{"gen_ai.tool.definitions"},
			run: func(th *scriptedThread) {
				th.preamble += 700
				th.user(100).gets("find", 600).says(10)
			},
			want: map[string]int64{"system": 4000, "unknown": 1400, "user": 200, "assistant": 20, "find": 600},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &script{strip: c.strip}
			c.run(s.thread(1, 0))
			if got := bySource(costAnswerOf(t, s.paths(t), CostOptions{}).Sources); !maps.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestEachSourceHasThePriceThatItsPlaceInThePromptPaid(t *testing.T) {
	s := new(script)
	s.thread(1, 0).user(100).gets("find", 600, cached(0, 2000)...).says(10, cached(2050, 570)...)
	want := map[string]float64{"system": 2000*3.75 + 2000*0.3, "user": 100*3 + 50*0.3 + 50*3.75, "assistant": 20 * 3.75, "find": 500*3.75 + 100*3}
	answer := costAnswerOf(t, s.paths(t), CostOptions{})
	for _, row := range answer.Sources {
		wantDollars(t, row.Source, row.Cost, want[cmp.Or(row.Tool, row.Source)]/1e6)
	}
	if want := []sourceRow{{Tool: "find", Tokens: 600, Calls: 1, Input: 600, Cost: 0.002175}}; !slices.Equal(answer.Largest, want) {
		t.Errorf("the largest results are %v, want %v", answer.Largest, want)
	}
}

func TestUnusedToolsAndServers(t *testing.T) {
	s := new(script)
	tools := []string{"mcp__git__log", "mcp__git__push", "submit", "spare"}
	s.thread(1, 0, tools...).user(100).gets("mcp__git__log", 600).says(10)
	// This tool is asked for in a last reply, and has neither a span nor a result.
	s.thread(2, 0, tools...).user(100).call(20, "tool_calls", []map[string]any{{"type": "tool_call", "name": "submit", "arguments": "{}"}})
	answer := costAnswerOf(t, s.paths(t), CostOptions{})
	near := func(got, want int64) bool { return max(got-want, want-got) <= want/100 }
	var unused []string
	for _, tool := range answer.Unused {
		if unused = append(unused, tool.Tool); tool.Calls != 3 || !near(tool.Input, 1500) {
			t.Errorf("%+v, want 500 tokens in each of 3 calls", tool)
		}
	}
	if want := []string{"mcp__git__push", "spare"}; !slices.Equal(unused, want) {
		t.Errorf("unused are %v, want %v", unused, want)
	}
	if len(answer.Servers) != 1 || answer.Servers[0].Server != "git" || !near(answer.Servers[0].Input, 3600) {
		t.Errorf("the servers are %+v, want git with 3,600 tokens", answer.Servers)
	}
}

func TestNoToolIsUnusedWhereItsUseOrItsCostCannotBeSeen(t *testing.T) {
	for name, attributes := range map[string][]any{
		"deferred":     {"gen_ai.tool.definitions", `[{"name":"spare","input_schema":{"type":"object"},"defer_loading":true}]`},
		"a provider's": {"gen_ai.tool.definitions", `[{"type":"web_search_20250305","name":"web_search"}]`},
		"no reply":     {"gen_ai.output.messages", "", "gen_ai.response.finish_reasons", "tool_calls"},
	} {
		s := new(script)
		s.thread(1, 0, "spare").user(100).says(10, attributes...)
		if unused := costAnswerOf(t, s.paths(t), CostOptions{}).Unused; len(unused) > 0 {
			t.Errorf("%s: unused are %v", name, unused)
		}
	}
}

// erratic scripts threads whose counts, content and history change at random.
func erratic(random *rand.Rand) *script {
	s := new(script)
	for trace := range 3 {
		th := s.thread(trace+1, random.IntN(20), "find", "spare").user(50)
		for range 12 {
			s.strip = contentKeys[:[]int{0, 0, 0, 2, 5}[random.IntN(5)]]
			read := random.IntN(th.preamble + th.history)
			attributes := append(cached(read, random.IntN(th.preamble+th.history-read)), "gen_ai.usage.output_tokens", random.IntN(900))
			switch random.IntN(8) {
			case 0:
				th.history = random.IntN(2 * (th.history + 1))
			case 1:
				th.messages = th.messages[random.IntN(len(th.messages)):]
			case 2:
				th.system = fmt.Sprint(random.Int()) + th.system[random.IntN(100):]
			case 3:
				attributes = append(attributes, "gen_ai.request.model", "claude-haiku-4-5")
			case 4:
				th.waits(random.IntN(900)).says(30, attributes...).user(20 + random.IntN(99))
				continue
			}
			th.gets("find", 10+random.IntN(3000), attributes...)
		}
	}
	return s
}

func TestSourcesAddUpWhateverTheCounts(t *testing.T) {
	for seed := range uint64(40) {
		paths := erratic(rand.New(rand.NewPCG(seed, 1))).paths(t)
		options := CostOptions{WhatIf: []string{"cap-results=900000", "compact-at=900000", "model=claude-opus-4-5,cache,cap-results=500,compact-at=5000,drop-unused-tools"}}
		if seed%4 == 0 {
			options.Since = time.Date(2026, 11, 3, 12, 0, 30, 0, time.UTC)
		}
		answer := costAnswerOf(t, paths, options)
		var sum sourceRow
		for _, row := range answer.Sources {
			if sum.Input, sum.Cost = sum.Input+row.Input, sum.Cost+row.Cost; row.Input <= 0 || row.Cost <= 0 {
				t.Errorf("seed %d: %+v", seed, row)
			}
		}
		if sum.Input != answer.Totals.Input || sum.Cost >= answer.Totals.Cost {
			t.Errorf("seed %d: the sources have %+v of %+v", seed, sum, answer.Totals)
		}
		for _, row := range answer.WhatIf[:2] {
			wantDollars(t, fmt.Sprint("seed ", seed, ": a limit that nothing reaches, ", row.Flag), *row.Cost, answer.Totals.Cost)
		}
		if combined := answer.WhatIf[2]; *combined.Cost <= 0 || math.Abs(*combined.Cost+*combined.Saving-answer.Totals.Cost) > 1e-8 {
			t.Errorf("seed %d: $%f and a saving of $%f, of $%f", seed, *combined.Cost, *combined.Saving, answer.Totals.Cost)
		}
	}
}

func TestAnExportKeepsSourcesAndSavings(t *testing.T) {
	archive, dir := erratic(rand.New(rand.NewPCG(1, 1))).paths(t), filepath.Join(t.TempDir(), "export")
	if err := Export(t.Context(), dir, archive, ExportOptions{}); err != nil {
		t.Fatal(err)
	}
	options := CostOptions{WhatIf: []string{"cache=1h,cap-results=500,drop-unused-tools"}}
	want := costAnswerOf(t, archive, options)
	if got := costAnswerOf(t, []string{dir}, options); !reflect.DeepEqual(got, want) {
		t.Errorf("the export gives\n%+v, want\n%+v", got, want)
	}

	// An export of an earlier release has no sources, so a file of that name is the user's own.
	var manifest map[string]any
	path := filepath.Join(dir, "spanmend-export.json")
	data, err := os.ReadFile(path)
	if err = cmp.Or(err, json.Unmarshal(data, &manifest)); err != nil {
		t.Fatal(err)
	}
	delete(manifest["sha256"].(map[string]any), tables.Sources.String())
	data, err = json.Marshal(manifest)
	if err = cmp.Or(err, os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	wantError(t, Export(t.Context(), dir, archive, ExportOptions{}), "sources.parquet, which is no part of an export")
}

func TestAnExportWithoutSourcesHasThemUnknown(t *testing.T) {
	answer := costAnswerOf(t, []string{"../testdata/export-v1"}, CostOptions{WhatIf: []string{"cache"}})
	if got, want := bySource(answer.Sources), (map[string]int64{"unknown": answer.Totals.Input}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	wantText(t, strings.Join(answer.NotVerified, "\n"), "Export the archive again")
	wantText(t, written(t, Table)(Cost(t.Context(), []string{"../testdata/export-v1"}, CostOptions{})), "No change was tried on")
	if row := answer.WhatIf[0]; row.Saving != nil {
		t.Errorf("a saving of $%f is claimed where nothing could be replayed", *row.Saving)
	}
}

func TestCompareSaysWhichSourceCostMore(t *testing.T) {
	arm := func(result int) string {
		s := new(script)
		for trace := range 12 {
			s.thread(trace+1, 0, "find").user(100+trace).gets("find", result).says(10)
		}
		return s.paths(t)[0]
	}
	r, err := Compare(t.Context(), []string{arm(600), arm(2600)}, CompareOptions{})
	wantText(t, strings.Join(strings.Fields(written(t, Table)(r, err)), " "),
		"Of the change in cost per conversation (+$0.0060), the largest part is results of find (+$0.0060): from 600 to 2,600 tokens.")
}

func TestCompareDoesNotSplitInputThatOneArmHides(t *testing.T) {
	text := written(t, Markdown)(Compare(t.Context(), []string{"../testdata/export-v1", "../testdata/demo/before.jsonl.zst"}, CompareOptions{}))
	wantText(t, text, "the largest part is input (", "Input is not split")
}

func TestShiftsAddUpToTheChangeInCost(t *testing.T) {
	for _, pairBy := range []string{"", "task.id"} {
		var got struct {
			Metrics map[string]struct{ Baseline, Candidate struct{ Value float64 } }
			Shifts  []struct {
				Change float64 `json:"change_usd"`
			} `json:"cost_by_source"`
		}
		text := written(t, JSON)(Compare(t.Context(), []string{saved(t, "a.jsonl", scripted(t, synth.Before, 20)), saved(t, "b.jsonl", scripted(t, synth.After, 14))}, CompareOptions{PairBy: pairBy}))
		if err := json.Unmarshal([]byte(text), &got); err != nil {
			t.Fatal(err)
		}
		sum, cost := 0.0, got.Metrics["cost_per_conversation"]
		for _, shift := range got.Shifts {
			sum += shift.Change
		}
		wantDollars(t, "the sum of the shifts, paired by "+pairBy, sum, cost.Candidate.Value-cost.Baseline.Value)
	}
}
