package analyzer

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A usageSpan is a span's attributes. The keys "name", "scope" and "parent" are the span's own.
type usageSpan map[string]any

func (s usageSpan) with(pairs ...any) usageSpan {
	s = maps.Clone(s)
	for i := 0; i < len(pairs); i += 2 {
		s[pairs[i].(string)] = pairs[i+1]
	}
	return s
}

func counted(provider, model string, input, output int) usageSpan {
	return usageSpan{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": provider, "gen_ai.request.model": model,
		"gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": output,
	}
}

func responded(provider, model, usage string) usageSpan {
	return usageSpan{"openinference.span.kind": "LLM", "llm.provider": provider, "llm.model_name": model, "output.value": `{"usage":` + usage + `}`}
}

// usageArchive saves spans of one conversation, numbered from 1. Each without a parent has a trace of its own.
func usageArchive(t *testing.T, spans ...usageSpan) string {
	traces := ptrace.NewTraces()
	resource, trace := traces.ResourceSpans().AppendEmpty(), byte(0)
	for i, attributes := range spans {
		scope := resource.ScopeSpans().AppendEmpty()
		s, start := scope.Spans().AppendEmpty(), time.Date(2026, 11, 3, 12, 0, 10*i, 0, time.UTC)
		if err := s.Attributes().FromRaw(attributes.with("gen_ai.conversation.id", "c")); err != nil {
			t.Fatal(err)
		}
		if parent, nested := attributes["parent"].(int); nested {
			s.SetParentSpanID(pcommon.SpanID{7: byte(parent)})
		} else {
			trace++
		}
		name, _ := attributes["name"].(string)
		scopeName, _ := attributes["scope"].(string)
		s.SetName(name)
		scope.Scope().SetName(scopeName)
		s.SetTraceID(pcommon.TraceID{15: trace})
		s.SetSpanID(pcommon.SpanID{7: byte(i + 1)})
		s.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
		s.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Second)))
	}
	line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	if err != nil {
		t.Fatal(err)
	}
	return saved(t, "usage.jsonl", string(line))
}

type usageTotals struct {
	Calls  int64   `json:"llm_calls"`
	Input  int64   `json:"input_tokens"`
	Output int64   `json:"output_tokens"`
	USD    float64 `json:"cost_usd"`
}

func usageTotalsOf(t *testing.T, fields map[string]string) (totals usageTotals) {
	if err := json.Unmarshal([]byte(fields["totals"]), &totals); err != nil {
		t.Fatal(err)
	}
	return totals
}

func iteration(kind, model string, input, read, write, output int) string {
	return fmt.Sprintf(`{"type":%q,"model":%q,"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":%d}`,
		kind, model, input, read, write, output)
}

func iterated(model string, input, read, write, output int, iterations ...string) usageSpan {
	return responded("anthropic", model, strings.TrimSuffix(iteration("", "", input, read, write, output), "}")+`,"iterations":[`+strings.Join(iterations, ",")+`]}`)
}

// Dollars for a million tokens. Haiku 4.5 costs 1 in and 5 out, Opus 4.8 5 and 25, and Sonnet 4.5 3 and 15, or 6 and 22.5 above 200,000.
// Claude's cache reads cost a tenth of the input, and its writes 1.25 times, or twice for an hour.
const haiku, sonnet, opus = "claude-haiku-4-5", "claude-sonnet-4-5", "claude-opus-4-8"

func TestProvidersUsage(t *testing.T) {
	request := func(model string, input, output int) usageSpan {
		return counted("anthropic", model, input, output).with("scope", "com.anthropic.claude-platform", "name", "anthropic.messages.create")
	}
	pass := func(model string, input, output int) usageSpan {
		return request(model, input, output).with("name", "anthropic.model_request", "parent", 1, "gen_ai.operation.name", nil)
	}
	advised := iterated(haiku, 3000, 0, 0, 30, iteration("message", "", 1000, 0, 0, 10), iteration("advisor_message", opus, 2000, 0, 0, 200), iteration("message", "", 2000, 0, 0, 20))
	compacted := request(haiku, 1000, 10).with("anthropic.usage.compaction.input_tokens", 100_000, "anthropic.usage.compaction.output_tokens", 1000)
	gemini := usageSpan{"llm.token_count.prompt": 100, "llm.token_count.completion": 900, "llm.token_count.completion_details.reasoning": 700, "llm.token_count.total": 3000}
	mini := counted("openai", "gpt-4o-mini", 10_000, 1000) // 0.15 in, 0.6 out
	for name, c := range map[string]struct {
		spans []usageSpan
		// microdollars is 0 for an unpriced call. says is in the caveats, and warns in the warnings, of which there are otherwise none.
		input, output int64
		microdollars  float64
		says, warns   string
	}{
		"an advisor": {spans: []usageSpan{advised}, input: 5000, output: 230, microdollars: 3000 + 150 + 10_000 + 5000},
		"an advisor that the span's counters leave out": {
			spans: []usageSpan{advised.with("llm.token_count.prompt", 3000, "llm.token_count.completion", 30, "llm.token_count.total", 3030)},
			input: 5000, output: 230, microdollars: 18_150},
		"an advisor in one of two records": {
			spans: []usageSpan{counted("anthropic", haiku, 3000, 30), advised.with("parent", 1)}, input: 5000, output: 230, microdollars: 18_150},
		"an advisor without a price": {
			spans: []usageSpan{iterated(haiku, 10, 0, 0, 1, iteration("message", "", 10, 0, 0, 1), iteration("advisor_message", "house", 20, 0, 0, 2))},
			input: 30, output: 3, says: "an advisor or another model"},
		"a cached compaction": {
			spans: []usageSpan{iterated(haiku, 0, 0, 2000, 10, iteration("compaction", "", 1000, 99_000, 0, 1000), iteration("message", "", 0, 0, 2000, 10))},
			input: 102_000, output: 1010, microdollars: 1000 + 9900 + 2500 + 5050},
		"a compaction that the span's counters include": {
			spans: []usageSpan{iterated(haiku, 10, 0, 0, 1, iteration("compaction", "", 90, 0, 0, 9), iteration("message", "", 10, 0, 0, 1)).
				with("llm.token_count.prompt", 100, "llm.token_count.completion", 10)}, input: 100, output: 10, microdollars: 150},
		"tiers go by pass": {
			spans: []usageSpan{iterated(sonnet, 400_000, 0, 0, 200, iteration("message", "", 150_000, 0, 0, 100), iteration("message", "", 250_000, 0, 0, 100))},
			input: 400_000, output: 200, microdollars: 450_000 + 1500 + 1_500_000 + 2250},
		"a sum over server tools": {
			spans: []usageSpan{responded("anthropic", sonnet, `{"input_tokens":300000,"output_tokens":100,"server_tool_use":{"web_search_requests":3}}`)},
			input: 300_000, output: 100, microdollars: 931_500, says: "Base prices were used for 1 span"},
		"a server tool in the reply": {
			spans: []usageSpan{counted("anthropic", sonnet, 300_000, 100).with("gen_ai.output.messages",
				`[{"role":"assistant","parts":[{"type":"server_tool_call","name":"web_search"},{"type":"text","content":"Done."}]}]`)},
			input: 300_000, output: 100, microdollars: 911_500, says: "Base prices were used for 1 span"},
		"one long prompt": {
			spans: []usageSpan{responded("anthropic", sonnet, `{"input_tokens":300000,"output_tokens":100,"server_tool_use":{"web_search_requests":0}}`)},
			input: 300_000, output: 100, microdollars: 1_802_250},
		"a fallback after some output": {
			spans: []usageSpan{iterated(haiku, 100, 0, 0, 10, iteration("message", opus, 100, 0, 0, 2), iteration("fallback_message", haiku, 100, 0, 0, 10))},
			input: 200, output: 12, microdollars: 550 + 150},
		"a fallback before any": {
			spans: []usageSpan{iterated(haiku, 100, 0, 0, 10, iteration("message", opus, 100, 0, 0, 0), iteration("fallback_message", haiku, 100, 0, 0, 10))},
			input: 100, output: 10, microdollars: 150, says: "refused before any output"},
		"the API's passes": {
			spans: []usageSpan{request(sonnet, 300_000, 200), pass(sonnet, 140_000, 100), pass(sonnet+"-20250929", 160_000, 100)},
			input: 300_000, output: 200, microdollars: 903_000},
		"the API's passes, one lost": {spans: []usageSpan{request(sonnet, 300_000, 200), pass(sonnet, 140_000, 100)}, input: 300_000, output: 200, microdollars: 903_000},
		"the API's passes without their request": {
			spans: []usageSpan{pass(sonnet, 140_000, 100).with("parent", 9), pass(sonnet, 160_000, 100).with("parent", 9)}, input: 300_000, output: 200, microdollars: 903_000},
		"the API's pass of another model": {
			spans: []usageSpan{request(haiku, 3000, 30), pass(opus, 2000, 200), pass(haiku, 3000, 30)}, input: 5000, output: 230, microdollars: 18_150},
		"the API's compaction": {
			spans: []usageSpan{compacted, pass(haiku, 100_000, 1000).with("name", "anthropic.compaction", "gen_ai.usage.cache_read.input_tokens", 99_000), pass(haiku, 1000, 10)},
			input: 101_000, output: 1010, microdollars: 2000 + 9900 + 5050},
		"a compaction without cache counts": {
			spans: []usageSpan{compacted.with("gen_ai.usage.cache_read.input_tokens", 0)}, input: 101_000, output: 1010, microdollars: 106_050, says: "the bill may be lower"},

		"Gemini's tool input, in the response": { // 0.3 in, 2.5 out
			spans: []usageSpan{gemini.with("llm.model_name", "gemini-2.5-flash", "output.value",
				`{"usage_metadata":{"prompt_token_count":100,"candidates_token_count":200,"thoughts_token_count":700,"tool_use_prompt_token_count":2000,"total_token_count":3000}}`)},
			input: 2100, output: 900, microdollars: 630 + 2250},
		"Gemini's tool input, recorded as output": {
			spans: []usageSpan{responded("google", "gemini-2.5-flash", `{"promptTokenCount":100,"candidatesTokenCount":900,"toolUsePromptTokenCount":2000,"totalTokenCount":3000}`).
				with("llm.token_count.prompt", 100, "llm.token_count.completion", 2900, "llm.token_count.total", 3000)}, input: 2100, output: 900, microdollars: 2880},
		"Gemini's tool input, only in the total": {
			spans: []usageSpan{gemini.with("llm.model_name", "gemini-2.5-flash")}, input: 2100, output: 900, microdollars: 2880, warns: "3,000 tokens, but their counts add up to 1,000"},
		"Bedrock's lifetimes": {
			spans: []usageSpan{responded("aws", "global.anthropic.claude-haiku-4-5-20251001-v1:0",
				`{"inputTokens":10,"outputTokens":2,"totalTokens":312,"cacheWriteInputTokens":300,"cacheDetails":[{"ttl":"5m","inputTokens":100},{"ttl":"1h","inputTokens":200}]}`)},
			input: 310, output: 2, microdollars: 10 + 125 + 400 + 10},
		"LiteLLM's lifetimes": {
			spans: []usageSpan{responded("anthropic", haiku,
				`{"prompt_tokens":210,"completion_tokens":2,"prompt_tokens_details":{"cache_creation_tokens":200,"cache_creation_token_details":{"ephemeral_1h_input_tokens":200}}}`)},
			input: 210, output: 2, microdollars: 420},
		"Cohere's billed units": { // 2.5 in, 10 out
			spans: []usageSpan{responded("cohere", "command-a-03-2025", `{"billed_units":{"input_tokens":20,"output_tokens":5},"tokens":{"input_tokens":520,"output_tokens":7}}`).
				with("llm.token_count.prompt", 520, "llm.token_count.completion", 7, "llm.token_count.total", 527)}, input: 20, output: 5, microdollars: 100},
		"Cohere's floats, and cached tokens that it does not bill": {
			spans: []usageSpan{responded("cohere", "command-a-03-2025", `{"billed_units":{"input_tokens":20.0,"output_tokens":5.0},"tokens":{"input_tokens":520.0},"cached_tokens":448.0}`).
				with("llm.token_count.prompt", 520, "llm.token_count.prompt_details.cache_read", 448)}, input: 20, output: 5, microdollars: 100},

		"audio in attributes": { // text 2.5 and 10, audio 32 and 64
			spans: []usageSpan{counted("openai", "gpt-audio", 100, 10).with("gen_ai.usage.audio.input_tokens", 90, "gen_ai.usage.audio.output_tokens", 8)},
			input: 100, output: 10, microdollars: 25 + 2880 + 20 + 512},
		"audio in OpenAI's response": {
			spans: []usageSpan{responded("openai", "gpt-audio",
				`{"prompt_tokens":100,"completion_tokens":10,"prompt_tokens_details":{"audio_tokens":90},"completion_tokens_details":{"audio_tokens":8}}`)},
			input: 100, output: 10, microdollars: 3437},
		"cached audio in Gemini's response": { // text 0.3 and cached 0.03, audio 1 and cached 0.1
			spans: []usageSpan{responded("google", "gemini-2.5-flash", `{"promptTokenCount":1000,"candidatesTokenCount":10,"cachedContentTokenCount":500,
				"promptTokensDetails":[{"modality":"TEXT","tokenCount":400},{"modality":"AUDIO","tokenCount":600}],"cacheTokensDetails":[{"modality":"AUDIO","tokenCount":400}]}`)},
			input: 1000, output: 10, microdollars: 90 + 3 + 200 + 40 + 25},
		"audio that Gemini's tool fetched": {
			spans: []usageSpan{responded("google", "gemini-2.5-flash",
				`{"promptTokenCount":100,"candidatesTokenCount":10,"toolUsePromptTokenCount":500,"toolUsePromptTokensDetails":[{"modality":"AUDIO","tokenCount":500}]}`)},
			input: 600, output: 10, microdollars: 30 + 500 + 25},
		"audio that must have been cached": {
			spans: []usageSpan{counted("google", "gemini-2.5-flash", 1000, 10).with("gen_ai.usage.audio.input_tokens", 900, "gen_ai.usage.cache_read.input_tokens", 500)},
			input: 1000, output: 10, microdollars: 3 + 40 + 500 + 25},
		"audio without a price":  {spans: []usageSpan{mini.with("gen_ai.usage.audio.input_tokens", 90)}, input: 10_000, output: 1000, microdollars: 2100, says: "price of text"},
		"an image model":         {spans: []usageSpan{mini.with("gen_ai.provider.name", "gcp.gemini", "gen_ai.request.model", "gemini-2.5-flash-image")}, input: 10_000, output: 1000, microdollars: 5500, says: "image or video models"},
		"more audio than output": {spans: []usageSpan{mini.with("gen_ai.usage.audio.output_tokens", 1001)}, input: 10_000, output: 1000, says: "image counts are impossible"},

		"a total without the cache": {
			spans: []usageSpan{mini.with("gen_ai.usage.cache_read.input_tokens", 4000, "gen_ai.usage.total_tokens", 7000)}, input: 10_000, output: 1000, microdollars: 1800},
		"a total without reasoning": {
			spans: []usageSpan{mini.with("gen_ai.usage.reasoning.output_tokens", 400, "gen_ai.usage.total_tokens", 10_600)}, input: 10_000, output: 1000, microdollars: 2100},
		"a partial record's total": {
			spans: []usageSpan{mini.with("gen_ai.response.id", "r"), mini.with("gen_ai.response.id", "r", "gen_ai.usage.output_tokens", 1, "gen_ai.usage.total_tokens", 10_001, "operation.cost", 0.0015006)},
			input: 10_000, output: 1000, microdollars: 2100},
		"placeholders": {spans: []usageSpan{mini.with("gen_ai.usage.total_tokens", 0, "gen_ai.usage.cost", 0.0)}, input: 10_000, output: 1000, microdollars: 2100},
		"a smaller total": {spans: []usageSpan{mini.with("gen_ai.usage.total_tokens", 9000)}, input: 10_000, output: 1000, microdollars: 2100,
			warns: "1 call state a total of 9,000 tokens, but their counts add up to 11,000. The largest difference is on span 0000000000000001"},
		"a rounded cost": {spans: []usageSpan{mini.with("llm.cost.total", "0.002")}, input: 10_000, output: 1000, microdollars: 2100},
		"another cost":   {spans: []usageSpan{mini.with("gen_ai.usage.cost", 0.0022)}, input: 10_000, output: 1000, microdollars: 2100, warns: "$0.002200, but their tokens come to $0.002100"},
		"LiteLLM's cost": {spans: []usageSpan{mini.with("scope", "litellm", "hidden_params", `{"response_cost":0.0042}`)}, input: 10_000, output: 1000, microdollars: 2100, warns: "$0.004200"},
		"a cost in the response": {
			spans: []usageSpan{responded("openai", "gpt-4o-mini", `{"prompt_tokens":10000,"completion_tokens":1000,"cost":0.0042}`)}, input: 10_000, output: 1000, microdollars: 2100, warns: "$0.004200"},
		"a fee beside the user's own key": {
			spans: []usageSpan{responded("openai", "gpt-4o-mini", `{"prompt_tokens":10000,"completion_tokens":1000,"cost":0.0001,"is_byok":true,"cost_details":{"upstream_inference_cost":0.0021}}`)},
			input: 10_000, output: 1000, microdollars: 2100},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := usageArchive(t, c.spans...)
			direct, warnings := analyzed(t, AnalyzeOptions{}, path)
			if got := usageTotalsOf(t, direct); got.Calls != 1 || got.Input != c.input || got.Output != c.output || math.Abs(got.USD*1e6-c.microdollars) > 1e-3 {
				t.Errorf("got %+v, want 1 call, %d in, %d out and %v microdollars", got, c.input, c.output, c.microdollars)
			}
			wantText(t, direct["not_verified"], c.says, c.warns)
			if wantText(t, warnings, c.warns); c.warns == "" && warnings != "" {
				t.Errorf("warnings: %s", warnings)
			}
			for how, got := range storedTotals(t, path) {
				if got != direct["totals"] {
					t.Errorf("%s:\ngot  %s\nwant %s", how, got, direct["totals"])
				}
			}
		})
	}
}

// storedTotals returns an archive's totals after an export, and after annotating it.
func storedTotals(t *testing.T, path string) map[string]string {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "export")
	if err := Export(t.Context(), folder, []string{path}, ExportOptions{Encoding: "arrow"}); err != nil {
		t.Fatal(err)
	}
	var annotated strings.Builder
	if err := Annotate(t.Context(), &annotated, []string{path}, Options{}); err != nil {
		t.Fatal(err)
	}
	var options AnalyzeOptions
	exported, _ := analyzed(t, options, folder)
	options.Recorded = true
	recorded, _ := analyzed(t, options, saved(t, "annotated.jsonl", annotated.String()))
	return map[string]string{"exported": exported["totals"], "recorded": recorded["totals"]}
}

func TestCacheMissesGoByPass(t *testing.T) {
	next := func(read, write int) usageSpan { return iterated(haiku, 0, read, write, 10) }
	searched := iterated(haiku, 0, 110_000, 60_000, 30,
		iteration("message", "", 0, 0, 50_000, 10), iteration("message", "", 0, 50_000, 10_000, 10), iteration("message", "", 0, 60_000, 0, 10))
	compacted := iterated(haiku, 0, 0, 9000, 10, iteration("compaction", "", 0, 90_000, 0, 500), iteration("message", "", 0, 0, 9000, 10))
	for name, c := range map[string]struct {
		spans []usageSpan
		// lost has the tokens of each miss.
		lost string
	}{
		"a hit on the last pass":       {[]usageSpan{searched, next(60_000, 40_000)}, ""},
		"a miss on the last pass":      {[]usageSpan{searched, next(0, 100_000)}, "60000"},
		"a first pass that misses":     {[]usageSpan{next(0, 40_000), searched}, "40000"},
		"a compaction that hits":       {[]usageSpan{next(0, 90_000), compacted, next(9000, 9000)}, ""},
		"after a sum above the window": {[]usageSpan{next(183_000, 63_000), next(63_000, 60_000)}, ""},
	} {
		var lost []string
		text := written(t, JSON)(Cost(t.Context(), []string{usageArchive(t, c.spans...)}, CostOptions{}))
		for _, match := range regexp.MustCompile(`"detail": ?"[^"]*",\s*"tokens": ?(\d+)`).FindAllStringSubmatch(text, -1) {
			lost = append(lost, match[1])
		}
		if got := strings.Join(slices.Compact(lost), " "); got != c.lost {
			t.Errorf("%s: the misses lost %q, want %q", name, got, c.lost)
		}
	}
}

func TestGrowthGoesByTheLastPass(t *testing.T) {
	searched := iterated(haiku, 90_000, 0, 0, 20, iteration("message", "", 40_000, 0, 0, 10), iteration("message", "", 50_000, 0, 0, 10))
	for name, c := range map[string]struct {
		first usageSpan
		want  string
	}{
		"passes":                 {searched, "prompt growth per turn 10,000 10,000"},
		"a sum above the window": {iterated(haiku, 246_000, 0, 0, 20), "a call without the size of its prompt"},
	} {
		paths := slices.Repeat([]string{usageArchive(t, c.first, iterated(haiku, 60_000, 0, 0, 10))}, 2)
		if text := strings.Join(strings.Fields(written(t, Table)(Compare(t.Context(), paths, CompareOptions{}))), " "); !strings.Contains(text, c.want) {
			t.Errorf("%s: %q is missing from:\n%s", name, c.want, text)
		}
	}
}

func TestEveryCommandWarnsOfAStatedDifference(t *testing.T) {
	paths := []string{usageArchive(t, counted("openai", "gpt-4o-mini", 100, 10).with("gen_ai.usage.total_tokens", 90))}
	var warnings string
	var cost CostOptions
	var compare CompareOptions
	cost.Warn = func(warning string) { warnings += warning }
	compare.Warn = cost.Warn
	const sentence = "state a total of 90 tokens"
	wantText(t, written(t, JSON)(Cost(t.Context(), paths, cost)), sentence, `"stated_differences"`)
	wantText(t, warnings, sentence)
	wantText(t, written(t, JSON)(Compare(t.Context(), slices.Repeat(paths, 2), compare)), sentence, `"stated_differences"`)
	wantText(t, warnings, "In the candidate: The spans of 1 call "+sentence)
}

// totalledCounter matches the input, output and total counters of a span, as attributes or within a response, with their values.
// Cache counters are not among them, since most totals would be the same without them.
var totalledCounter = regexp.MustCompile(`((?:(?:usage\.|")(?:input|output|prompt|completion|total)(?:_tokens|Tokens)|token_count\.(?:prompt|completion|total))(?:",\s*"value":\s*\{"intValue":\s*"?|\\":\s*))(\d+)`)

func TestAlteredUsageIsNeverSilent(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many inputs in one way")
	}
	paths, _ := filepath.Glob("../internal/genai/testdata/*.json")
	random, changes := rand.New(rand.NewPCG(13, 1)), 0
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text := string(data)
		if !regexp.MustCompile(`"key":\s*"[\w.]+\.total(_tokens|Tokens)?"`).MatchString(text) {
			continue
		}
		fields, warnings := analyzed(t, AnalyzeOptions{}, path)
		if strings.Contains(warnings, "state a") {
			t.Errorf("%s is healthy, but: %s", path, warnings)
		}
		before, keys := usageTotalsOf(t, fields), totalledCounter.FindAllStringSubmatchIndex(text, -1)
		for range 32 {
			at := keys[random.IntN(len(keys))]
			key, value := text[at[2]:at[3]], text[at[4]:at[5]]
			if n, _ := strconv.Atoi(value); random.IntN(3) == 0 {
				key = key[:8] + "x" + key[8:]
			} else {
				value = strconv.Itoa(1 + random.IntN(3*n+9))
			}
			fields, warnings := analyzed(t, AnalyzeOptions{}, saved(t, "altered.jsonl", text[:at[0]]+key+value+text[at[1]:]))
			if after := usageTotalsOf(t, fields); after != before {
				if changes++; !strings.Contains(warnings, "state a total") {
					t.Errorf("%s, with %s%s for %s at byte %d: %+v became %+v in silence", path, key, value, text[at[0]:at[1]], at[0], before, after)
				}
			}
		}
	}
	if t.Logf("%d alterations changed the totals", changes); changes < 40 {
		t.Error("too few alterations changed the totals to show anything")
	}
}
