package genai

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// A placement says whether a counter's tokens are also counted in the larger counter beside it.
type placement uint8

const (
	// unsettled means that nothing is known of the instrumentation.
	unsettled placement = iota
	inside
	outside
	// outsideIfRecorded is outside, by an instrumentation that may leave the counter out although it was not 0.
	outsideIfRecorded
)

// counters are token counts as they were recorded.
type counters struct {
	input, output, total count.Count
	read, write, write1h count.Count
	reasoning            count.Count
	// Anthropic bills a compaction on its servers with the call, and leaves it out of the call's counters.
	compactionInput, compactionOutput count.Count
	// cacheIs and reasoningIs are what is known of the instrumentation.
	cacheIs, reasoningIs placement
}

// usage gives the span's counters one meaning. The provider's own response fills in what they lack.
func (r *Reader) usage() Usage {
	rec := &r.record
	if r.counters == (counters{}) && r.served == (counters{}) {
		return Usage{}
	}
	separate := reportsCacheApart(rec.Provider) || strings.Contains(rec.RequestModel, "claude")
	served := r.served.normalise(separate)
	// A counter that equals the provider's whole leaves nothing out, whatever other versions of the instrumentation do.
	if c := &r.counters; c.input.Known() && c.input == served.Input {
		c.cacheIs = inside
	}
	if c := &r.counters; c.output.Known() && c.output == served.Output {
		c.reasoningIs = inside
	}
	u := r.counters.normalise(separate)
	if served.Input.Known() && (u.Basis == "" || !u.Input.Known()) {
		u.Basis = served.Basis
	}
	// The larger counter wins, since a streamed response may hold only the counts at its start.
	u.Input, u.Output = u.Input.Larger(served.Input), u.Output.Larger(served.Output)
	u.CacheRead, u.CacheWrite = u.CacheRead.Larger(served.CacheRead), u.CacheWrite.Larger(served.CacheWrite)
	u.CacheWrite1h, u.Reasoning = u.CacheWrite1h.Larger(served.CacheWrite1h), u.Reasoning.Larger(served.Reasoning)
	if u.Input.Known() {
		u.InputAtLeast = count.Count{}
	}
	return u
}

// reportsCacheApart reports whether the provider's own input counter leaves cached tokens out.
func reportsCacheApart(provider string) bool {
	return provider == ProviderAnthropic || provider == providerBedrock
}

// A finding is how many tokens a counter leaves out, and the test that showed it.
type finding struct {
	missing int64
	basis   Basis
}

// normalise applies the tests in the order of the Basis constants.
func (c *counters) normalise(cacheApart bool) Usage {
	cached, reasoned := c.read.Value()+c.write.Value(), c.reasoning.Value()
	var input, output finding
	if c.input.Known() && cached > c.input.Value() {
		input = finding{cached, BasisPart}
	}
	if c.output.Known() && reasoned > c.output.Value() {
		output = finding{reasoned, BasisPart}
	}
	u := Usage{CacheRead: c.read, CacheWrite: c.write, CacheWrite1h: c.write1h, Reasoning: c.reasoning}
	if c.input.Known() && c.output.Known() {
		c.applyTotal(&input, &output, cacheApart)
	}
	input.settle(cached, c.cacheIs)
	output.settle(reasoned, c.reasoningIs)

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
	if c.cacheIs == outsideIfRecorded && input.basis != BasisTotal && u.Input.Known() && (!c.read.Known() || !c.write.Known()) {
		u.Input, u.InputAtLeast, u.Basis = count.Count{}, u.Input, BasisScope
	}
	return u
}

// applyTotal accounts for the tokens by which the total exceeds input and output.
// A total that does not exceed them proves nothing, for many instrumentations just add the two.
func (c *counters) applyTotal(input, output *finding, cacheApart bool) {
	extra := c.total.Value() - c.input.Value() - c.output.Value() - input.missing - output.missing
	if extra <= 0 {
		return
	}
	// These are the counters that no earlier test placed.
	cached := c.read.Value() + c.write.Value() - input.missing
	reasoned := c.reasoning.Value() - output.missing
	var toOutput int64
	switch {
	case extra == cached && (cacheApart || extra != reasoned):
	case reasoned > 0 && extra >= reasoned:
		toOutput = reasoned // What remains is cache, or the prompts of Gemini's own tools.
	case !c.reasoning.Known() && !cacheApart:
		toOutput = extra
	case extra < cached:
		return // No reading of the counters gives this total.
	}
	if toOutput > 0 {
		*output = finding{output.missing + toOutput, cmp.Or(output.basis, BasisTotal)}
	}
	if extra > toOutput {
		*input = finding{input.missing + extra - toOutput, cmp.Or(input.basis, BasisTotal)}
	} else if cached > 0 {
		input.basis = BasisTotal // The total is explained with the cache inside.
	}
}

// settle falls back on what is known of the instrumentation, and then on the conventions.
func (f *finding) settle(part int64, known placement) {
	switch {
	case f.basis != "" || part == 0:
	case known == unsettled:
		f.basis = BasisAssumed
	case known == inside:
		f.basis = BasisScope
	default:
		*f = finding{part, BasisScope}
	}
}

// readCounters reads usage under the conventions' keys, in every spelling that has been in use.
func (r *Reader) readCounters() {
	a, c := &r.attributes, &r.counters
	c.input = a.count("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
	c.output = a.count("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
	c.total = a.count("gen_ai.usage.total_tokens", "llm.usage.total_tokens")
	c.read = a.count("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
		"gen_ai.usage.cache_read_tokens", "gen_ai.usage.cached_tokens", "gen_ai.usage.cached_input_tokens",
		"gen_ai.usage.input_tokens.cached", "gen_ai.usage.input_tokens_details.cached_tokens",
		"gen_ai.usage.prompt_tokens_details.cached_tokens", "gen_ai.usage.details.cache_read_tokens",
		"gen_ai.usage.details.cache_read_input_tokens", "gen_ai.usage.details.cached_content_tokens")
	c.write = a.count("gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens",
		"gen_ai.usage.cache_write_input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		"gen_ai.usage.cache_write_tokens", "gen_ai.usage.cache_creation_tokens", "gen_ai.usage.input_tokens.cache_write",
		"gen_ai.usage.details.cache_write_tokens", "gen_ai.usage.details.cache_creation_input_tokens")
	c.compactionInput, c.compactionOutput = a.count("anthropic.usage.compaction.input_tokens"), a.count("anthropic.usage.compaction.output_tokens")
	c.write1h = a.count("anthropic.usage.cache_creation.ephemeral_1h_input_tokens")
	c.reasoning = a.count("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens",
		"gen_ai.usage.reasoning_output_tokens", "gen_ai.usage.output_tokens.reasoning", "gen_ai.usage.thoughts_tokens",
		"gen_ai.usage.thinking_tokens", "gen_ai.usage.output_tokens_details.reasoning_tokens",
		"gen_ai.usage.completion_tokens_details.reasoning_tokens", "gen_ai.usage.details.reasoning_tokens",
		"gen_ai.usage.details.thoughts_tokens", "llm.usage.reasoning_tokens")
}

// A usageShape names the counters in one API's usage object. A dot leads into an inner object.
type usageShape struct {
	// sign is the key that tells the shape from those after it.
	sign                                         string
	input, output, total, read, write, reasoning string
	cacheIs, reasoningIs                         placement
}

var usageShapes = []usageShape{
	{"prompt_cache_hit_tokens", "prompt_tokens", "completion_tokens", "total_tokens", // DeepSeek
		"prompt_cache_hit_tokens", "", "completion_tokens_details.reasoning_tokens", inside, inside},
	{"prompt_tokens", "prompt_tokens", "completion_tokens", "total_tokens", // OpenAI chat
		"prompt_tokens_details.cached_tokens", "prompt_tokens_details.cache_write_tokens",
		"completion_tokens_details.reasoning_tokens", inside, inside},
	{"input_tokens_details", "input_tokens", "output_tokens", "total_tokens", // OpenAI Responses
		"input_tokens_details.cached_tokens", "input_tokens_details.cache_write_tokens",
		"output_tokens_details.reasoning_tokens", inside, inside},
	{"input_token_details", "input_tokens", "output_tokens", "total_tokens", // LangChain
		"input_token_details.cache_read", "input_token_details.cache_creation", "output_token_details.reasoning", inside, inside},
	{"input_tokens", "input_tokens", "output_tokens", "total_tokens", // Anthropic
		"cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens_details.thinking_tokens", outside, inside},
	{"inputTokens", "inputTokens", "outputTokens", "totalTokens", // Bedrock
		"cacheReadInputTokens", "cacheWriteInputTokens", "", outside, inside},
	{"promptTokenCount", "promptTokenCount", "candidatesTokenCount", "totalTokenCount", // Gemini
		"cachedContentTokenCount", "", "thoughtsTokenCount", inside, outside},
	{"prompt_token_count", "prompt_token_count", "candidates_token_count", "total_token_count", // Gemini from Python
		"cached_content_token_count", "", "thoughts_token_count", inside, outside},
}

// readServedUsage reads the usage object of a provider's response, unless one has been read.
func (r *Reader) readServedUsage(v rawjson.Value) {
	at := func(path string) count.Count {
		outer, inner, nested := strings.Cut(path, ".")
		if nested {
			return countOf(v.Get(outer).Get(inner))
		}
		return countOf(v.Get(outer))
	}
	for i := 0; i < len(usageShapes) && !r.served.input.Known(); i++ {
		if shape := &usageShapes[i]; v.Get(shape.sign).Set() {
			r.served = counters{
				input: at(shape.input), output: at(shape.output), total: at(shape.total),
				read: at(shape.read), write: at(shape.write), write1h: at("cache_creation.ephemeral_1h_input_tokens"),
				reasoning: at(shape.reasoning), cacheIs: shape.cacheIs, reasoningIs: shape.reasoningIs,
			}
			r.served.addCompactions(v.Get("iterations"))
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

func tokens(n int64) count.Count {
	if n > limitTokens {
		return count.Count{}
	}
	return count.Of(n)
}

func countOf(v rawjson.Value) count.Count {
	if v.Set() {
		if n, err := strconv.ParseInt(v.Text(), 10, 64); err == nil {
			return tokens(n)
		}
	}
	return count.Count{}
}
