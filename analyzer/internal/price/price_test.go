package price

import (
	"encoding/json"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/price/catalog"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

var tuesday = time.Date(2026, 11, 3, 12, 0, 0, 0, time.UTC)

func table(t testing.TB, config Config) *Table {
	t.Helper()
	prices, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return prices
}

func call(provider, model string, at time.Time, input, output int64) *tables.Call {
	return &tables.Call{Place: tables.Place{Start: at}, Provider: provider, Model: model,
		Usage: genai.Usage{Input: count.Of(input), Output: count.Of(output)}}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

// The dollars in testdata/cases.jsonl were computed by genai-prices itself.
func TestCostAgreesWithTheSource(t *testing.T) {
	data, err := os.ReadFile("testdata/cases.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	prices := table(t, Config{})
	for line := range strings.Lines(string(data)) {
		var c struct {
			Provider, Model, Note string
			Timestamp             time.Time
			Input                 int64 `json:"input_tokens"`
			Output                int64 `json:"output_tokens"`
			Read                  int64 `json:"cache_read"`
			Write                 int64 `json:"cache_write"`
			Long                  int64 `json:"cache_write_1h"`
			USD                   *float64
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		row := call(c.Provider, c.Model, c.Timestamp, c.Input, c.Output)
		row.Usage.CacheRead, row.Usage.CacheWrite, row.Usage.CacheWrite1h = count.Of(c.Read), count.Of(c.Write), count.Of(c.Long)
		if got := prices.Cost(row); got.Priced() != (c.USD != nil) || got.Priced() && !near(got.USD.Value(), *c.USD) {
			t.Errorf("%s (%s): got %+v", c.Model, c.Note, got)
		}
	}
}

func TestEveryRuleLoads(t *testing.T) {
	var check func(owner string, m *catalog.Match)
	check = func(owner string, m *catalog.Match) {
		if m == nil {
			return
		}
		if _, err := regexp.Compile(m.Regex); err != nil {
			t.Errorf("%s: %v", owner, err)
		}
		if text := m.Equals + m.StartsWith + m.EndsWith + m.Contains; text != strings.ToLower(text) {
			t.Errorf("%s: %q can never match", owner, text)
		}
		check(owner, m.Not)
		for _, part := range append(m.Or, m.And...) {
			check(owner, &part)
		}
	}
	models := 0
	for _, s := range embedded().Providers {
		for _, m := range []*catalog.Match{s.Names, s.URLs, s.Makes} {
			check(s.ID, m)
		}
		for _, model := range s.Models() {
			check(model.ID, &model.Match)
			if models++; model.Periods.At(tuesday) == nil {
				t.Errorf("%s %s has no price in force", s.ID, model.ID)
			}
		}
	}
	if models < 1000 {
		t.Errorf("only %d models loaded", models)
	}
	for name, id := range providerAliases {
		if embedded().byID(id) == nil {
			t.Errorf("alias %s names no provider", name)
		}
	}
}

func TestNames(t *testing.T) {
	const sonnet = "claude-sonnet-4-5-20250929"
	prices := table(t, Config{})
	for _, c := range []struct{ provider, model, requested, server, want string }{
		{" OpenAI ", "GPT-4o", "", "", "openai gpt-4o"},
		{"", "gpt-4o", "", "", "openai gpt-4o"},
		{"", "mistral-large-latest", "", "", "mistral mistral-large"},
		{"", "mistralai/unlisted", "", "", ""},
		{"", "google/gemma-3-27b-it", "", "", ""},
		{"openai", "deepseek/deepseek-r1-distill-llama-8b", "", "", ""},
		{"azure.ai.openai", "phi-4", "", "", "azure phi-4"},
		{"azure.ai.openai", "o4-mini", "", "", "openai o4-mini"},
		{"litellm", "anthropic/" + sonnet, "", "", "anthropic claude-sonnet-4-5"},
		{"openai", "openai/gpt-4o", "", "localhost", "openai gpt-4o"},
		{"gcp.gen_ai", "models/gemini-2.5-pro", "", "", "google gemini-2.5-pro"},
		{"gcp.gemini", "gemini-2.5-flash-lite-preview-06-17", "", "", "google gemini-2.5-flash-lite"},
		{"gcp.gemini", "gemini-2.5-flash-lite-preview-tts", "", "", "google gemini-2.5-flash-lite-preview-tts"},
		{"x_ai", "grok-3", "", "", "x-ai grok-3"},
		{"azure.ai.inference", "phi-4", "", "", "azure phi-4"},
		{"azure.ai.inference", "gpt-4o", "", "", "azure gpt-4o"},
		{"deepseek.chat", "deepseek-chat", "", "", "deepseek deepseek-chat"},
		{"openai", "deepseek-chat", "", "", "deepseek deepseek-chat"},
		{"openai", "deepseek-chat", "", "api.deepseek.com", "deepseek deepseek-chat"},
		{"openai", "deepseek-chat", "", "localhost", ""},
		{"anthropic", "deepseek-chat", "", "", ""},
		{"openai", "openai/gpt-4o-mini", "", "openrouter.ai:443", "openrouter openai/gpt-4o-mini"},
		{"ollama", "deepseek-chat", "", "", ""},
		{"gateway", "gpt-4o", "", "", ""},
		{"openai", "house-model", "gpt-4o", "", ""},
		{"openai", "gpt-4o", "gpt-4o-mini", "", "openai gpt-4o"},
		{"openai", "", "", "", ""},
		{"aws.bedrock", sonnet, "global.anthropic." + sonnet + "-v1:0", "", "aws global.anthropic." + sonnet + "-v1:0"},
		{"aws.bedrock", "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic." + sonnet + "-v1:0", "", "", "aws global.anthropic." + sonnet + "-v1:0"},
		{"openai", "whisper-1", "", "", ""},
	} {
		row := call(c.provider, c.model, tuesday, 10, 10)
		row.RequestModel, row.Server = c.requested, c.server
		if got := prices.Cost(row); got.PricedAs() != c.want || got.Priced() != (c.want != "") {
			t.Errorf("%+v: priced as %q with the reason %q", c, got.PricedAs(), got.Unpriced)
		}
	}
}

func TestTimes(t *testing.T) {
	prices := table(t, Config{})
	for at, want := range map[string]float64{
		"2026-07-01T02:00:00Z":      0.435, // before there were peak hours
		"2026-08-22T02:00:00Z":      1.32,  // the last Saturday that had them
		"2026-11-03T02:00:00Z":      1.32,
		"2026-11-03T10:00:00+08:00": 1.32,
		"2026-11-03T10:00:00Z":      0.66,
		"2026-11-07T02:00:00Z":      0.66,
		"2026-11-08T07:00:00Z":      0.66,
	} {
		when, _ := time.Parse(time.RFC3339, at)
		own := prices.Cost(call("deepseek", "deepseek-v4-pro", when, 1e6, 0)).USD.Value()
		fixed := prices.At(when).Cost(call("deepseek", "deepseek-v4-pro", tuesday, 1e6, 0)).USD.Value()
		if !near(own, want) || !near(fixed, want) {
			t.Errorf("at %s: $%v, and $%v at that fixed time, want $%v", at, own, fixed, want)
		}
	}
}

func TestUnpricedCalls(t *testing.T) {
	n := count.Of
	prices := table(t, Config{})
	for name, c := range map[string]struct {
		call     tables.Call
		unpriced tables.Unpriced
		usd      float64
	}{
		"no usage":         {tables.Call{}, tables.NoUsage, 0},
		"no output":        {tables.Call{Usage: genai.Usage{Input: n(1000)}}, tables.NoUsage, 0.003},
		"no input":         {tables.Call{Usage: genai.Usage{Output: n(1000)}}, tables.NoUsage, 0.015},
		"lower bound":      {tables.Call{Usage: genai.Usage{InputAtLeast: n(1000), Output: n(1000)}}, tables.PromptUnknown, 0.018},
		"failed":           {tables.Call{Outcome: tables.Errored}, tables.Unbilled, 0},
		"failed, billed":   {tables.Call{Outcome: tables.Errored, Usage: genai.Usage{Input: n(1000), Output: n(0)}}, "", 0.003},
		"cache over input": {tables.Call{Usage: genai.Usage{Input: n(10), Output: n(1), CacheRead: n(6), CacheWrite: n(5)}}, tables.ImpossibleCounts, 0},
		"1h over writes":   {tables.Call{Usage: genai.Usage{Input: n(10), Output: n(1), CacheWrite: n(5), CacheWrite1h: n(6)}}, tables.ImpossibleCounts, 0},
		"long call":        {tables.Call{Usage: genai.Usage{Input: n(1e6), Output: n(0)}}, "", 6},
		"aggregate":        {tables.Call{Aggregate: true, Usage: genai.Usage{Input: n(1e6), Output: n(0)}}, "", 3},
	} {
		c.call.Provider, c.call.Model, c.call.Start = "anthropic", "claude-sonnet-4-5", tuesday
		if got := prices.Cost(&c.call); got.Unpriced != c.unpriced || got.Priced() != (c.unpriced == "") || !near(got.USD.Value()+got.AtLeast, c.usd) ||
			(got.Tariff != nil && got.Tariff.TierUnknown) != c.call.Aggregate {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOtherCharges(t *testing.T) {
	prices := table(t, Config{})
	embedding := call("openai", "text-embedding-3-small", tuesday, 1e6, -1)
	thinking := call("perplexity", "sonar-deep-research", tuesday, 0, 2e6)
	thinking.Usage.Reasoning = count.Of(1e6)
	for row, want := range map[*tables.Call]float64{embedding: 0.02, thinking: 11, call("perplexity", "sonar", tuesday, 0, 0): 0.012} {
		if got := prices.Cost(row); !got.Priced() || !near(got.USD.Value(), want) {
			t.Errorf("%s: got %+v, want $%v", row.Model, got, want)
		}
	}
}

func TestConfiguredAudioPrices(t *testing.T) {
	prices := table(t, Config{Models: []Model{{Route: Route{Model: "voice"}, Prices: Prices{
		Input: new(1.0), Output: new(2.0), AudioInput: new(10.0), AudioCacheRead: new(5.0), AudioOutput: new(20.0),
	}}}})
	row := call("", "voice", tuesday, 4e6, 2e6)
	u := &row.Usage
	u.CacheRead, u.AudioInput, u.AudioCacheRead, u.AudioOutput = count.Of(1e6), count.Of(3e6), count.Of(1e6), count.Of(1e6)
	if got := prices.Cost(row); !near(got.USD.Value(), 1+2*10+5+2+20) || !near(got.Input, 1+2*10+5) {
		t.Errorf("got %+v", got)
	}
}

func TestConfig(t *testing.T) {
	flat := func(usd float64) Prices { return Prices{Input: &usd, Output: &usd} }
	prices := table(t, Config{
		Models: []Model{
			{Route: Route{Model: "gpt-4o"}, Prices: flat(1), From: tuesday},
			{Route: Route{Provider: "Gateway", Model: "house-*-v*"}, Prices: flat(2), ContextWindow: 8000, Tiers: []Tier{{Above: 1e6, Prices: flat(4)}}},
			{Route: Route{Provider: "gateway", Model: "house-*"}, Prices: flat(0)},
		},
		Aliases: []Alias{
			{Route: Route{Model: "arn:*/abc"}, AsProvider: "anthropic", AsModel: "claude-haiku-4-5"},
			{Route: Route{Model: "nickname"}, AsModel: "house-a-v1"},
			{Route: Route{Provider: "proxy"}, AsProvider: "openai"},
		},
	})
	for _, c := range []struct {
		call *tables.Call
		want float64
	}{
		{call("openai", "gpt-4o", tuesday, 1e6, 0), 1},
		{call("openai", "gpt-4o", tuesday.Add(-time.Second), 1e6, 0), 2.5},
		{call("openai", "gpt-4o-mini", tuesday, 1e6, 0), 0.15},
		{call("gateway", "house-a/b-v2", tuesday, 1e6, 0), 2},
		{call("gateway", "house-a-v2", tuesday, 2e6, 0), 8},
		{call("gateway", "house-a", tuesday, 1e6, 0), 0},
		{call("gateway", "nickname", tuesday, 1e6, 0), 2},
		{call("aws.bedrock", "arn:aws:bedrock:profile/abc", tuesday, 1e6, 0), 1},
		{call("proxy", "gpt-4o-mini", tuesday, 1e6, 0), 0.15},
	} {
		if got := prices.Cost(c.call); !got.Priced() || !near(got.USD.Value(), c.want) {
			t.Errorf("%s %s: got %+v, want $%v", c.call.Provider, c.call.Model, got, c.want)
		}
	}
	if got := prices.Window("anthropic", "claude-sonnet-4-5"); got != 0 {
		t.Errorf("a model that is priced beyond its window has the window %d", got)
	}
	for want, model := range map[int64][2]string{8000: {"gateway", "house-a-v1"}, 128000: {"openai", "gpt-4o"}, 0: {"gateway", "other"}} {
		if got := prices.Window(model[0], model[1]); got != want {
			t.Errorf("window of %v is %d, want %d", model, got, want)
		}
	}
}

func TestValidate(t *testing.T) {
	route, both := Route{Model: "m"}, Prices{Input: new(1.0), Output: new(1.0)}
	for want, config := range map[string]Config{
		"models[0]: give a provider":            {Models: []Model{{Prices: both}}},
		"models[0]: give both":                  {Models: []Model{{Route: route, Prices: Prices{Input: new(1.0)}}}},
		"models[0]: input must":                 {Models: []Model{{Route: route, Prices: Prices{Input: new(-1.0)}}}},
		"models[0]: output must":                {Models: []Model{{Route: route, Prices: Prices{Output: new(math.NaN())}}}},
		"models[0]: context_window":             {Models: []Model{{Route: route, Prices: both, ContextWindow: -1}}},
		"models[0]: tiers[1]: above":            {Models: []Model{{Route: route, Prices: both, Tiers: []Tier{{Above: 5}, {Above: 5}}}}},
		"models[0]: tiers[0]: input must":       {Models: []Model{{Route: route, Prices: both, Tiers: []Tier{{5, Prices{Input: new(math.Inf(1))}}}}}},
		"models[0]: tiers[0]: cache_read needs": {Models: []Model{{Route: route, Prices: both, Tiers: []Tier{{5, Prices{CacheRead: new(1.0)}}}}}},
		"aliases[0]: give a provider":           {Aliases: []Alias{{AsModel: "m"}}},
		"aliases[0]: give as_provider":          {Aliases: []Alias{{Route: route}}},
	} {
		if _, err := New(config); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func BenchmarkCost(b *testing.B) {
	prices, row := table(b, Config{}), call("openai", "gpt-4.1", tuesday, 1000, 10)
	for b.Loop() {
		prices.Cost(row)
	}
}

func TestRatesAndInputAreThoseOfTheServiceTier(t *testing.T) {
	row := call("openai", "gpt-5", tuesday, 1e6, 1e6)
	row.Usage.Extras = &genai.Extras{AnsweredTier: "flex", WebSearches: count.Of(1000)}
	if got := table(t, Config{}).Cost(row); !near(got.Tariff.Input*million, 0.625) || !near(got.Input, 0.625) || !near(got.USD.Value(), 0.625+5+10) {
		t.Errorf("got %+v with %+v", got, got.Tariff)
	}
}
