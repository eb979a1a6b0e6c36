package genai

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// A usageShape names the counters in one API's usage object. Each is a list of paths, of which the first that has a count is taken.
// In a path a dot leads into an inner object, and key=value picks the element of a list.
type usageShape struct {
	// marker is the path that tells the shape from those after it.
	marker                                  string
	input, output, total                    []string
	cacheRead, cacheWrite, cacheWrite1h     []string
	reasoning, toolInput, prompt            []string
	audioInput, audioCacheRead, audioOutput []string
	imageInput, imageCacheRead, imageOutput []string
	videoInput, videoOutput                 []string
	cacheIs, reasoningIs                    inclusion
	// toolAudio is the part of toolInput that is audio.
	toolAudio []string
	// cacheWrite5m is for a shape that may give cache writes only by lifetime.
	cacheWrite5m []string
	// omitsZero is true if the API leaves out an output counter that is 0.
	omitsZero bool
}

func paths(list ...string) []string { return list }

var anthropicUsage = usageShape{
	marker: "input_tokens", input: paths("input_tokens"), output: paths("output_tokens"), total: paths("total_tokens"),
	cacheRead: paths("cache_read_input_tokens"), cacheWrite: paths("cache_creation_input_tokens"),
	cacheWrite1h: paths("cache_creation.ephemeral_1h_input_tokens"), reasoning: paths("output_tokens_details.thinking_tokens"),
	cacheIs: excluded, reasoningIs: included,
}

// openAIUsage is that of OpenAI's chat, with the cache fields of DeepSeek, Mistral, Moonshot and LiteLLM.
var openAIUsage = usageShape{
	marker: "prompt_tokens", input: paths("prompt_tokens"), output: paths("completion_tokens"), total: paths("total_tokens"),
	cacheRead: paths("prompt_cache_hit_tokens", "prompt_tokens_details.cached_tokens", "cache_read_input_tokens",
		"num_cached_tokens", "prompt_token_details.cached_tokens", "cached_tokens"),
	cacheWrite: paths("prompt_tokens_details.cache_write_tokens", "prompt_tokens_details.cache_creation_tokens",
		"prompt_tokens_details.cache_creation_input_tokens", "cache_creation_input_tokens"),
	cacheWrite1h: paths("prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens", "cache_creation.ephemeral_1h_input_tokens"),
	reasoning:    paths("completion_tokens_details.reasoning_tokens"),
	audioInput:   paths("prompt_tokens_details.audio_tokens"), audioOutput: paths("completion_tokens_details.audio_tokens"),
	audioCacheRead: paths("prompt_tokens_details.cached_tokens_details.audio_tokens"),
	imageInput:     paths("prompt_tokens_details.image_tokens"), imageOutput: paths("completion_tokens_details.image_tokens"),
	cacheIs: included, reasoningIs: included,
}

var usageShapes = []usageShape{
	openAIUsage,
	{ // The same from the TypeScript SDKs of Mistral and OpenRouter
		marker: "promptTokens", input: paths("promptTokens"), output: paths("completionTokens"), total: paths("totalTokens"),
		cacheRead: paths("promptTokensDetails.cachedTokens", "numCachedTokens", "num_cached_tokens"), cacheWrite: paths("promptTokensDetails.cacheWriteTokens"),
		reasoning:  paths("completionTokensDetails.reasoningTokens"),
		audioInput: paths("promptTokensDetails.audioTokens"), audioOutput: paths("completionTokensDetails.audioTokens"),
		cacheIs: included, reasoningIs: included,
	},
	{ // OpenAI Responses and Images
		marker: "input_tokens_details", input: paths("input_tokens"), output: paths("output_tokens"), total: paths("total_tokens"),
		cacheRead: paths("input_tokens_details.cached_tokens"), cacheWrite: paths("input_tokens_details.cache_write_tokens"),
		reasoning:  paths("output_tokens_details.reasoning_tokens"),
		audioInput: paths("input_tokens_details.audio_tokens"), audioOutput: paths("output_tokens_details.audio_tokens"),
		imageInput: paths("input_tokens_details.image_tokens"), imageOutput: paths("output_tokens_details.image_tokens"),
		cacheIs: included, reasoningIs: included,
	},
	{ // LangChain, which puts a service tier before some names, and OpenAI Realtime
		marker: "input_token_details", input: paths("input_tokens"), output: paths("output_tokens"), total: paths("total_tokens"),
		cacheRead: paths("input_token_details.cache_read", "input_token_details.cached_tokens",
			"input_token_details.priority_cache_read", "input_token_details.flex_cache_read"),
		cacheWrite:   paths("input_token_details.cache_creation"),
		cacheWrite5m: paths("input_token_details.ephemeral_5m_input_tokens"), cacheWrite1h: paths("input_token_details.ephemeral_1h_input_tokens"),
		reasoning:      paths("output_token_details.reasoning", "output_token_details.priority_reasoning", "output_token_details.flex_reasoning"),
		audioInput:     paths("input_token_details.audio", "input_token_details.audio_tokens"),
		audioCacheRead: paths("input_token_details.cached_tokens_details.audio_tokens"),
		audioOutput:    paths("output_token_details.audio", "output_token_details.audio_tokens"),
		imageInput:     paths("input_token_details.image", "input_token_details.image_tokens"), imageOutput: paths("output_token_details.image"),
		imageCacheRead: paths("input_token_details.cached_tokens_details.image_tokens"),
		cacheIs:        included, reasoningIs: included,
	},
	anthropicUsage,
	{ // Bedrock
		marker: "inputTokens", input: paths("inputTokens"), output: paths("outputTokens"), total: paths("totalTokens"),
		cacheRead: paths("cacheReadInputTokens"), cacheWrite: paths("cacheWriteInputTokens"), cacheWrite1h: paths("cacheDetails.ttl=1h.inputTokens"),
		cacheIs: excluded, reasoningIs: included,
	},
	{ // Gemini, also its Live API
		marker: "promptTokenCount", input: paths("promptTokenCount"), output: paths("candidatesTokenCount", "responseTokenCount"),
		total: paths("totalTokenCount"), cacheRead: paths("cachedContentTokenCount"),
		reasoning: paths("thoughtsTokenCount"), toolInput: paths("toolUsePromptTokenCount"),
		audioInput: paths("promptTokensDetails.modality=AUDIO.tokenCount"), audioCacheRead: paths("cacheTokensDetails.modality=AUDIO.tokenCount"),
		audioOutput: paths("candidatesTokensDetails.modality=AUDIO.tokenCount", "responseTokensDetails.modality=AUDIO.tokenCount"),
		imageInput:  paths("promptTokensDetails.modality=IMAGE.tokenCount"), imageCacheRead: paths("cacheTokensDetails.modality=IMAGE.tokenCount"),
		imageOutput: paths("candidatesTokensDetails.modality=IMAGE.tokenCount"),
		videoInput:  paths("promptTokensDetails.modality=VIDEO.tokenCount"), videoOutput: paths("candidatesTokensDetails.modality=VIDEO.tokenCount"),
		cacheIs: included, reasoningIs: excluded, omitsZero: true, toolAudio: paths("toolUsePromptTokensDetails.modality=AUDIO.tokenCount"),
	},
	{ // The same from Python
		marker: "prompt_token_count", input: paths("prompt_token_count"), output: paths("candidates_token_count", "response_token_count"),
		total: paths("total_token_count"), cacheRead: paths("cached_content_token_count"),
		reasoning: paths("thoughts_token_count"), toolInput: paths("tool_use_prompt_token_count"),
		audioInput: paths("prompt_tokens_details.modality=AUDIO.token_count"), audioCacheRead: paths("cache_tokens_details.modality=AUDIO.token_count"),
		audioOutput: paths("candidates_tokens_details.modality=AUDIO.token_count", "response_tokens_details.modality=AUDIO.token_count"),
		imageInput:  paths("prompt_tokens_details.modality=IMAGE.token_count"), imageCacheRead: paths("cache_tokens_details.modality=IMAGE.token_count"),
		imageOutput: paths("candidates_tokens_details.modality=IMAGE.token_count"),
		videoInput:  paths("prompt_tokens_details.modality=VIDEO.token_count"), videoOutput: paths("candidates_tokens_details.modality=VIDEO.token_count"),
		cacheIs: included, reasoningIs: excluded, omitsZero: true, toolAudio: paths("tool_use_prompt_tokens_details.modality=AUDIO.token_count"),
	},
	{ // Cohere, which does not bill the tokens that it adds to a prompt
		marker: "billed_units", input: paths("billed_units.input_tokens"), output: paths("billed_units.output_tokens"),
		prompt: paths("tokens.input_tokens", "billed_units.input_tokens"), cacheRead: paths("cached_tokens"), cacheIs: included, reasoningIs: included,
	},
	{ // The same from TypeScript
		marker: "billedUnits", input: paths("billedUnits.inputTokens"), output: paths("billedUnits.outputTokens"),
		prompt: paths("tokens.inputTokens", "billedUnits.inputTokens"), cacheRead: paths("cachedTokens"), cacheIs: included, reasoningIs: included,
	},
}

// readResponseUsage reads the usage object of a provider's response. Of any after the first, it takes only
// details that the first lacks: LangChain keeps the provider's object beside its own.
func (r *Reader) readResponseUsage(v rawjson.Value) {
	for i := range usageShapes {
		if !v.Get(usageShapes[i].marker).Set() {
			continue
		}
		read, c := usageShapes[i].read(v), &r.responseCounters
		if !c.input.Known() {
			*c = read
		} else if c.cacheWrite1h = c.cacheWrite1h.Or(read.cacheWrite1h); read.reasoningIs == c.reasoningIs {
			c.reasoning = c.reasoning.Or(read.reasoning)
		}
		r.readExtras(v)
		c.dollars, c.image = cmp.Or(c.dollars, statedDollars(v)), cmp.Or(c.image, read.image)
		c.passes = cmp.Or(c.passes, iterationsOf(v.Get("iterations")))
		for _, requests := range v.Get("server_tool_use").Members() {
			c.summed = c.summed || countOf(requests).Value() > 0
		}
		return
	}
}

func (s *usageShape) read(v rawjson.Value) counters {
	at := func(paths []string) (n count.Count) {
		for _, path := range paths {
			// A gateway writes 0 under one name beside the count under another.
			if n = n.Larger(countAt(v, path)); n.Value() > 0 {
				break
			}
		}
		return n
	}
	c := counters{
		input: at(s.input), output: at(s.output), total: at(s.total), reasoning: at(s.reasoning), toolInput: at(s.toolInput),
		cacheRead: at(s.cacheRead), cacheWrite: at(s.cacheWrite), cacheWrite1h: at(s.cacheWrite1h),
		audioInput: at(s.audioInput).Plus(at(s.toolAudio)), audioCacheRead: at(s.audioCacheRead), audioOutput: at(s.audioOutput),
		image: Medium{at(s.imageInput), at(s.imageCacheRead), at(s.imageOutput)}, video: Medium{Input: at(s.videoInput), Output: at(s.videoOutput)},
		cacheIs: s.cacheIs, reasoningIs: s.reasoningIs,
	}
	if s.cacheWrite5m != nil {
		c.cacheWrite = c.cacheWrite.Larger(at(s.cacheWrite5m).Plus(c.cacheWrite1h))
	}
	// The total shows that the output is 0, and not under a key that is unknown here.
	if s.omitsZero && !c.output.Known() && c.input.Known() && c.total == c.input.Plus(c.toolInput).Plus(c.reasoning) {
		c.output = count.Of(0)
	}
	if c.input.Known() && c.output.Known() {
		if c.prompt = at(s.prompt); c.prompt.Known() && c.cacheRead.Value() > c.input.Value() {
			c.cacheRead = count.Count{} // It counts tokens that are not billed, so the billed part is not known.
		}
	}
	return c
}

// countAt follows a path of a usageShape. A list that lacks the element has a count of 0 for it.
func countAt(v rawjson.Value, path string) count.Count {
	for step := range strings.SplitSeq(path, ".") {
		key, wanted, picks := strings.Cut(step, "=")
		if !picks {
			if v = v.Get(key); !v.Set() {
				return count.Count{}
			}
			continue
		}
		list := v
		v = rawjson.Value{}
		for element := range list.Elements() {
			if strings.HasSuffix(element.Get(key).Str(), wanted) { // Python may write an enum's type before its name.
				v = element
			}
		}
		if !v.Set() && list.Head().Set() {
			return count.Of(0)
		}
	}
	return countOf(v)
}

// statedDollars reads the cost that OpenRouter, Perplexity and xAI put in a usage object.
func statedDollars(usage rawjson.Value) float64 {
	const ticksPerDollar = 1e10
	cost := usage.Get("cost")
	switch ticks, err := strconv.ParseInt(usage.Get("cost_in_usd_ticks").Text(), 10, 64); {
	case err == nil && ticks > 0:
		return min(float64(ticks)/ticksPerDollar, limitUSD)
	case usage.Any("is_byok", "isByok").True(): // The cost is then only OpenRouter's fee.
		return DollarsOf(usage.Any("cost_details", "costDetails").Any("upstream_inference_cost", "upstreamInferenceCost").Text())
	case cost.Kind() == rawjson.Object:
		return DollarsOf(cost.Get("total_cost").Text())
	}
	return DollarsOf(cost.Text())
}

// iterationsOf reads Anthropic's list of passes. It is nil if there is none.
// The response's own counters cover only the messages of the model that answered.
func iterationsOf(iterations rawjson.Value) *Passes {
	if !iterations.Head().Set() {
		return nil
	}
	// Without a fallback every message is the same model's, under whichever of its names.
	served := ""
	for v := range iterations.Elements() {
		if v.Get("type").Str() == "fallback_message" {
			served = v.Get("model").Str()
		}
	}
	var list Passes
	for v := range iterations.Elements() {
		c := anthropicUsage.read(v)
		u := c.normalise(true)
		p, named := u.Whole(), v.Get("model").Str()
		switch kind := v.Get("type").Str(); {
		case !p.Input.Known() && !p.Output.Known():
			continue
		case kind == "fallback_message", (kind == "message" || kind == "") && SameModel(named, served):
			named = ""
		case kind == "compaction":
			p.Kind = PassCompaction
		case kind == "message" && p.Output.Value() == 0:
			p.Kind = PassDeclined
		default:
			p.Kind = PassSide
		}
		p.Model = strings.Clone(named)
		list = append(list, p)
	}
	if list == nil {
		return nil
	}
	return &list
}
