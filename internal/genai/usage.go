package genai

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// An inclusion says whether cached tokens are also counted in the input counter, or reasoning tokens in the output counter.
type inclusion uint8

const (
	// inclusionUnknown means that nothing is known of the instrumentation.
	inclusionUnknown inclusion = iota
	included
	excluded
	// excludedMaybeOmitted is excluded, by an instrumentation that may also omit the cache counters when they are not 0.
	excludedMaybeOmitted
)

// counters are token counts as they were recorded.
type counters struct {
	input, output, total                count.Count
	cacheRead, cacheWrite, cacheWrite1h count.Count
	reasoning                           count.Count
	// Anthropic bills a server-side compaction of the history with the call, but leaves it out of the call's counters.
	compactionInput, compactionOutput count.Count
	// cacheIs and reasoningIs are what the dialect is known to do. They decide only where the numbers themselves do not.
	cacheIs, reasoningIs inclusion
}

// usage turns the span's counters into a Usage. Those in the provider's own response fill in what they lack.
func (r *Reader) usage() Usage {
	rec := &r.record
	if r.counters == (counters{}) && r.responseCounters == (counters{}) {
		return Usage{}
	}
	cacheExcluded := inputExcludesCache(rec.Provider) || strings.Contains(rec.RequestModel, "claude")
	response := r.responseCounters.normalise(cacheExcluded)
	// A counter that equals the response's full count leaves nothing out, whatever other versions of the instrumentation do.
	if c := &r.counters; c.input.Known() && c.input == response.Input {
		c.cacheIs = included
	}
	if c := &r.counters; c.output.Known() && c.output == response.Output {
		c.reasoningIs = included
	}
	u := r.counters.normalise(cacheExcluded)
	if response.Input.Known() && (u.Basis == "" || !u.Input.Known()) {
		u.Basis = response.Basis
	}
	// The larger counter wins, since a streamed response may hold only the counts at its start.
	u.Input, u.Output = u.Input.Larger(response.Input), u.Output.Larger(response.Output)
	u.CacheRead, u.CacheWrite = u.CacheRead.Larger(response.CacheRead), u.CacheWrite.Larger(response.CacheWrite)
	u.CacheWrite1h, u.Reasoning = u.CacheWrite1h.Larger(response.CacheWrite1h), u.Reasoning.Larger(response.Reasoning)
	if u.Input.Known() {
		u.InputAtLeast = count.Count{}
	}
	return u
}

// inputExcludesCache reports whether the provider's own input counter leaves cached tokens out.
func inputExcludesCache(provider string) bool {
	return provider == ProviderAnthropic || provider == providerBedrock
}

// A shortfall is how many tokens the input or the output counter leaves out, and the test that showed it.
type shortfall struct {
	missing int64
	basis   Basis
}

// normalise adds to input and output what they leave out, by the tests in the order of the Basis constants.
// cacheExcluded says that the provider's own input counter leaves cached tokens out.
func (c *counters) normalise(cacheExcluded bool) Usage {
	cached, reasoned := c.cacheRead.Value()+c.cacheWrite.Value(), c.reasoning.Value()
	var input, output shortfall
	if c.input.Known() && cached > c.input.Value() {
		input = shortfall{cached, BasisPart}
	}
	if c.output.Known() && reasoned > c.output.Value() {
		output = shortfall{reasoned, BasisPart}
	}
	u := Usage{CacheRead: c.cacheRead, CacheWrite: c.cacheWrite, CacheWrite1h: c.cacheWrite1h, Reasoning: c.reasoning}
	if c.input.Known() && c.output.Known() {
		c.applyTotal(&input, &output, cacheExcluded)
	}
	input.fallBack(cached, c.cacheIs)
	output.fallBack(reasoned, c.reasoningIs)

	if c.input.Known() {
		u.Input = count.Of(c.input.Value() + input.missing + c.compactionInput.Value())
	}
	if c.output.Known() {
		u.Output = count.Of(c.output.Value() + output.missing + c.compactionOutput.Value())
	}
	if output.missing > 0 {
		u.Reasoning = u.Reasoning.Or(count.Of(output.missing))
	}
	if u.Basis = cmp.Or(input.basis, output.basis); output.missing > 0 && input.missing == 0 {
		u.Basis = output.basis
	}
	if c.cacheIs == excludedMaybeOmitted && input.basis != BasisTotal && u.Input.Known() && (!c.cacheRead.Known() || !c.cacheWrite.Known()) {
		u.Input, u.InputAtLeast, u.Basis = count.Count{}, u.Input, BasisScope
	}
	return u
}

// applyTotal accounts for the tokens by which the total exceeds input and output.
// A total that does not exceed them proves nothing, for many instrumentations just add the two.
func (c *counters) applyTotal(input, output *shortfall, cacheExcluded bool) {
	extra := c.total.Value() - c.input.Value() - c.output.Value() - input.missing - output.missing
	if extra <= 0 {
		return
	}
	// These are the cached and reasoning tokens that no earlier test has added.
	cached := c.cacheRead.Value() + c.cacheWrite.Value() - input.missing
	reasoned := c.reasoning.Value() - output.missing
	var toOutput int64
	switch {
	case extra == cached && (cacheExcluded || extra != reasoned):
	case reasoned > 0 && extra >= reasoned:
		toOutput = reasoned // What remains is cache, or the prompts of Gemini's own tools.
	case !c.reasoning.Known() && !cacheExcluded:
		toOutput = extra
	case extra < cached:
		return // No reading of the counters gives this total.
	}
	if toOutput > 0 {
		*output = shortfall{output.missing + toOutput, cmp.Or(output.basis, BasisTotal)}
	}
	if extra > toOutput {
		*input = shortfall{input.missing + extra - toOutput, cmp.Or(input.basis, BasisTotal)}
	} else if cached > 0 {
		input.basis = BasisTotal // The total adds up with the cache included in input.
	}
}

// fallBack decides what the numbers have left open: by what the dialect is known to do, else by the conventions.
// part is the cached or the reasoning tokens.
func (s *shortfall) fallBack(part int64, known inclusion) {
	switch {
	case s.basis != "" || part == 0:
	case known == inclusionUnknown:
		s.basis = BasisAssumed
	case known == included:
		s.basis = BasisScope
	default:
		*s = shortfall{part, BasisScope}
	}
}

// readCounters reads usage under the conventions' keys, in every spelling that has been in use.
func (r *Reader) readCounters() {
	a, c := &r.attributes, &r.counters
	c.input = a.count("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
	c.output = a.count("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
	c.total = a.count("gen_ai.usage.total_tokens", "llm.usage.total_tokens")
	c.cacheRead = a.count("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
		"gen_ai.usage.cache_read_tokens", "gen_ai.usage.cached_tokens", "gen_ai.usage.cached_input_tokens",
		"gen_ai.usage.input_tokens.cached", "gen_ai.usage.input_tokens_details.cached_tokens",
		"gen_ai.usage.prompt_tokens_details.cached_tokens", "gen_ai.usage.details.cache_read_tokens",
		"gen_ai.usage.details.cache_read_input_tokens", "gen_ai.usage.details.cached_content_tokens")
	c.cacheWrite = a.count("gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens",
		"gen_ai.usage.cache_write_input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		"gen_ai.usage.cache_write_tokens", "gen_ai.usage.cache_creation_tokens", "gen_ai.usage.input_tokens.cache_write",
		"gen_ai.usage.details.cache_write_tokens", "gen_ai.usage.details.cache_creation_input_tokens")
	c.compactionInput, c.compactionOutput = a.count("anthropic.usage.compaction.input_tokens"), a.count("anthropic.usage.compaction.output_tokens")
	c.cacheWrite1h = a.count("anthropic.usage.cache_creation.ephemeral_1h_input_tokens")
	c.reasoning = a.count("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens",
		"gen_ai.usage.reasoning_output_tokens", "gen_ai.usage.output_tokens.reasoning", "gen_ai.usage.thoughts_tokens",
		"gen_ai.usage.thinking_tokens", "gen_ai.usage.output_tokens_details.reasoning_tokens",
		"gen_ai.usage.completion_tokens_details.reasoning_tokens", "gen_ai.usage.details.reasoning_tokens",
		"gen_ai.usage.details.thoughts_tokens", "llm.usage.reasoning_tokens")
}

// A usageShape names the counters in one API's usage object. A dot leads into an inner object.
type usageShape struct {
	// marker is the key that tells the shape from those after it.
	marker                                                 string
	input, output, total, cacheRead, cacheWrite, reasoning string
	cacheIs, reasoningIs                                   inclusion
}

var usageShapes = []usageShape{
	{"prompt_cache_hit_tokens", "prompt_tokens", "completion_tokens", "total_tokens", // DeepSeek
		"prompt_cache_hit_tokens", "", "completion_tokens_details.reasoning_tokens", included, included},
	{"prompt_tokens", "prompt_tokens", "completion_tokens", "total_tokens", // OpenAI chat
		"prompt_tokens_details.cached_tokens", "prompt_tokens_details.cache_write_tokens",
		"completion_tokens_details.reasoning_tokens", included, included},
	{"input_tokens_details", "input_tokens", "output_tokens", "total_tokens", // OpenAI Responses
		"input_tokens_details.cached_tokens", "input_tokens_details.cache_write_tokens",
		"output_tokens_details.reasoning_tokens", included, included},
	{"input_token_details", "input_tokens", "output_tokens", "total_tokens", // LangChain
		"input_token_details.cache_read", "input_token_details.cache_creation", "output_token_details.reasoning", included, included},
	{"input_tokens", "input_tokens", "output_tokens", "total_tokens", // Anthropic
		"cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens_details.thinking_tokens", excluded, included},
	{"inputTokens", "inputTokens", "outputTokens", "totalTokens", // Bedrock
		"cacheReadInputTokens", "cacheWriteInputTokens", "", excluded, included},
	{"promptTokenCount", "promptTokenCount", "candidatesTokenCount", "totalTokenCount", // Gemini
		"cachedContentTokenCount", "", "thoughtsTokenCount", included, excluded},
	{"prompt_token_count", "prompt_token_count", "candidates_token_count", "total_token_count", // Gemini from Python
		"cached_content_token_count", "", "thoughts_token_count", included, excluded},
}

// readResponseUsage reads the usage object of a provider's response, unless one has been read.
func (r *Reader) readResponseUsage(v rawjson.Value) {
	at := func(path string) count.Count {
		outer, inner, nested := strings.Cut(path, ".")
		if nested {
			return countOf(v.Get(outer).Get(inner))
		}
		return countOf(v.Get(outer))
	}
	for i := 0; i < len(usageShapes) && !r.responseCounters.input.Known(); i++ {
		if shape := &usageShapes[i]; v.Get(shape.marker).Set() {
			r.responseCounters = counters{
				input: at(shape.input), output: at(shape.output), total: at(shape.total),
				cacheRead: at(shape.cacheRead), cacheWrite: at(shape.cacheWrite), cacheWrite1h: at("cache_creation.ephemeral_1h_input_tokens"),
				reasoning: at(shape.reasoning), cacheIs: shape.cacheIs, reasoningIs: shape.reasoningIs,
			}
			r.responseCounters.addCompactions(v.Get("iterations"))
			return
		}
	}
}

func (c *counters) addCompactions(iterations rawjson.Value) {
	for v := range iterations.Elements() {
		if v.Get("type").Str() == "compaction" {
			for _, key := range []string{"input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"} {
				c.compactionInput = c.compactionInput.Plus(countOf(v.Get(key)))
			}
			c.compactionOutput = c.compactionOutput.Plus(countOf(v.Get("output_tokens")))
		}
	}
}

// limitTokens is the largest counter that is believed. Above it are the likes of -1 read as unsigned.
const limitTokens = 1_000_000_000

func tokenCount(n int64) count.Count {
	if n > limitTokens {
		return count.Count{}
	}
	return count.Of(n)
}

func countOf(v rawjson.Value) count.Count {
	if v.Set() {
		if n, err := strconv.ParseInt(v.Text(), 10, 64); err == nil {
			return tokenCount(n)
		}
	}
	return count.Count{}
}
