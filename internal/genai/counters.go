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
	input, output, total                    count.Count
	cacheRead, cacheWrite, cacheWrite1h     count.Count
	reasoning                               count.Count
	audioInput, audioCacheRead, audioOutput count.Count
	image, video                            Medium
	// toolInput is what Gemini's own tools gave the model. It is billed as input, but its input counter leaves it out.
	toolInput count.Count
	// prompt is set where the input counter is what was billed, and the prompt was longer.
	prompt  count.Count
	dollars float64
	// passes is the passes that the response lists, and summed says that it shows several without listing them.
	passes *Passes
	summed bool
	// Anthropic bills a server-side compaction of the history with the call, but leaves it out of the call's counters.
	compactionInput, compactionOutput count.Count
	// cacheIs and reasoningIs are what the dialect is known to do. They decide only where the numbers themselves do not.
	cacheIs, reasoningIs inclusion
}

// usage turns the span's counters into a Usage. Those in the provider's own response fill in what they lack.
func (r *Reader) usage() Usage {
	rec := &r.record
	inResponse := r.responseCounters != counters{}
	if r.counters == (counters{}) && !inResponse {
		return Usage{}
	}
	if r.answeredByLiteLLM() {
		return Usage{Input: count.Of(0), Output: count.Of(0)}
	}
	c, body := &r.counters, &r.responseCounters
	cacheExcluded := inputExcludesCache(rec.Provider) || strings.Contains(rec.RequestModel, "claude")
	var response Usage
	if inResponse {
		response = body.normalise(cacheExcluded)
	}
	if body.prompt.Known() {
		response.StatedUSD = c.dollars
		return response // The span's counters may hold tokens that are not billed.
	}
	// A counter that equals the response's full count leaves nothing out, whatever other versions of the instrumentation do.
	if c.input.Known() && c.input == response.Input {
		c.cacheIs = included
	}
	if c.output.Known() && c.output == response.Output {
		c.reasoningIs = included
	}
	// Where output was taken as the total less the prompt, it holds the input of Gemini's own tools.
	if body.toolInput.Value() > 0 && c.input == body.input && c.output == response.Output.Plus(body.toolInput) {
		c.output, c.toolInput, c.reasoningIs = response.Output, body.toolInput, included
	}
	own := c.normalise(cacheExcluded)
	if own.Total() > 0 && r.attributes.isTrue(EstimatedKey) {
		own.Basis = BasisEstimated
	}
	var u Usage
	switch {
	case body.passes != nil:
		u = own.Merged(response.WithPasses(*body.passes))
	case inResponse:
		u = own.Merged(response).withCompaction(c.compactionInput, c.compactionOutput)
	default:
		u = own.withCompaction(c.compactionInput, c.compactionOutput)
	}
	u.StatedTotal, u.StatedUSD = own.StatedTotal.Or(u.StatedTotal), cmp.Or(own.StatedUSD, u.StatedUSD)
	if body.passes == nil && (body.summed || !u.Prompt.Known() && ranServerTool(rec.Reply.Parts)) {
		u = u.summed()
	}
	if rec.Request.Log != nil && r.attributes.isTrue(LogStreamStartKey) {
		u.Basis = BasisStreamStart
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
	u := Usage{
		CacheRead: c.cacheRead, CacheWrite: c.cacheWrite, CacheWrite1h: c.cacheWrite1h, Reasoning: c.reasoning,
		AudioInput: c.audioInput, AudioCacheRead: c.audioCacheRead, AudioOutput: c.audioOutput, Prompt: c.prompt, StatedUSD: c.dollars,
		Extras: Extras{Image: c.image, Video: c.video}.Kept(),
	}
	if c.total.Value() > 0 { // A total of 0 is a placeholder.
		u.StatedTotal = c.total
	}
	cached, reasoned := c.cacheRead.Value()+c.cacheWrite.Value(), c.reasoning.Value()
	if !c.output.Known() && reasoned > 0 && c.input.Known() && c.total == c.input.Plus(c.reasoning) {
		c.output = count.Of(0) // The reply is all reasoning, and Gemini then has no output counter to copy.
	}
	var input, output shortfall
	if c.input.Known() && cached > c.input.Value() {
		input = shortfall{cached, BasisPart}
	}
	if c.output.Known() && reasoned > c.output.Value() {
		output = shortfall{reasoned, BasisPart}
	}
	if c.input.Known() && c.output.Known() {
		if unexplained := c.applyTotal(&input, &output, cacheExcluded); unexplained > 0 {
			u.Unexplained = count.Of(unexplained)
		}
	}
	input.fallBack(cached, c.cacheIs)
	output.fallBack(reasoned, c.reasoningIs)

	if c.input.Known() {
		u.Input = count.Of(c.input.Value() + input.missing)
		if c.toolInput.Value() > 0 {
			u.Prompt, u.Input = u.Input, u.Input.Plus(c.toolInput)
		}
	}
	if c.output.Known() {
		u.Output = count.Of(c.output.Value() + output.missing)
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

// applyTotal accounts for the tokens by which the total exceeds input and output, and returns how many of those it
// added with no counter to say what they are. A total that does not exceed them proves nothing, for many instrumentations just add the two.
func (c *counters) applyTotal(input, output *shortfall, cacheExcluded bool) (unexplained int64) {
	extra := c.total.Value() - c.input.Value() - c.output.Value() - c.toolInput.Value() - input.missing - output.missing
	if extra <= 0 {
		return 0
	}
	// These are the cached and reasoning tokens that no earlier test has added.
	cached := c.cacheRead.Value() + c.cacheWrite.Value() - input.missing
	reasoned := c.reasoning.Value() - output.missing
	var toOutput int64
	switch {
	case extra == cached && (cacheExcluded || extra != reasoned):
	case reasoned > 0 && (extra == reasoned || extra == reasoned+cached):
		toOutput = reasoned
	case reasoned > 0 && extra > reasoned && c.reasoningIs != included:
		toOutput, unexplained = reasoned, extra-reasoned // What remains may be the input of Gemini's own tools.
	case !c.reasoning.Known() && !cacheExcluded:
		toOutput, unexplained = extra, extra
	case extra < cached && (cacheExcluded || c.cacheIs != included):
		return 0 // No reading of the counters gives this total.
	default:
		unexplained = extra
	}
	if toOutput > 0 {
		*output = shortfall{output.missing + toOutput, cmp.Or(output.basis, BasisTotal)}
	}
	if extra > toOutput {
		*input = shortfall{input.missing + extra - toOutput, cmp.Or(input.basis, BasisTotal)}
	} else if cached > 0 {
		input.basis = BasisTotal // The total adds up with the cache included in input.
	}
	return unexplained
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
		// Cohere's Python SDK keeps its counts as floats.
		if n, err := strconv.ParseInt(strings.TrimSuffix(v.Text(), ".0"), 10, 64); err == nil {
			return tokenCount(n)
		}
	}
	return count.Count{}
}

// limitUSD is the largest cost of one call that is believed.
const limitUSD = 1_000_000

// DollarsOf reads a cost. It is 0 for none, which is also what libraries write for a model whose price they lack.
func DollarsOf(text string) float64 {
	if text == "" {
		return 0
	}
	if dollars, err := strconv.ParseFloat(text, 64); err == nil && dollars > 0 && dollars <= limitUSD {
		return dollars
	}
	return 0
}
