package genai

import "github.com/spanmend/spanmend/internal/count"

// A counterSpelling lists a counter's keys in the conventions, in every spelling that has been in use. The first that a span has counts.
type counterSpelling struct {
	in   func(*counters) *count.Count
	keys []string
}

var counterSpellings = []counterSpelling{
	{func(c *counters) *count.Count { return &c.input }, []string{"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"}},
	{func(c *counters) *count.Count { return &c.output }, []string{"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"}},
	{func(c *counters) *count.Count { return &c.total }, []string{"gen_ai.usage.total_tokens", "llm.usage.total_tokens"}},
	{func(c *counters) *count.Count { return &c.cacheRead }, []string{
		"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
		"gen_ai.usage.cache_read_tokens", "gen_ai.usage.cached_tokens", "gen_ai.usage.cached_input_tokens",
		"gen_ai.usage.input_tokens.cached", "gen_ai.usage.input_tokens_details.cached_tokens",
		"gen_ai.usage.prompt_tokens_details.cached_tokens", "gen_ai.usage.details.cache_read_tokens",
		"gen_ai.usage.details.cache_read_input_tokens", "gen_ai.usage.details.cached_content_tokens",
	}},
	{func(c *counters) *count.Count { return &c.cacheWrite }, []string{
		"gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens",
		"gen_ai.usage.cache_write_input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		"gen_ai.usage.cache_write_tokens", "gen_ai.usage.cache_creation_tokens", "gen_ai.usage.input_tokens.cache_write",
		"gen_ai.usage.details.cache_write_tokens", "gen_ai.usage.details.cache_creation_input_tokens",
	}},
	{func(c *counters) *count.Count { return &c.compactionInput }, []string{"anthropic.usage.compaction.input_tokens"}},
	{func(c *counters) *count.Count { return &c.compactionOutput }, []string{"anthropic.usage.compaction.output_tokens"}},
	{func(c *counters) *count.Count { return &c.cacheWrite1h }, []string{"anthropic.usage.cache_creation.ephemeral_1h_input_tokens"}},
	{func(c *counters) *count.Count { return &c.reasoning }, []string{
		"gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens",
		"gen_ai.usage.reasoning_output_tokens", "gen_ai.usage.output_tokens.reasoning", "gen_ai.usage.thoughts_tokens",
		"gen_ai.usage.thinking_tokens", "gen_ai.usage.output_tokens_details.reasoning_tokens",
		"gen_ai.usage.completion_tokens_details.reasoning_tokens", "gen_ai.usage.details.reasoning_tokens",
		"gen_ai.usage.details.thoughts_tokens", "llm.usage.reasoning_tokens",
	}},
	{func(c *counters) *count.Count { return &c.audioInput }, []string{
		"gen_ai.usage.audio.input_tokens", "gen_ai.usage.input_audio_tokens", "gen_ai.usage.audio_input_tokens",
		"gen_ai.usage.input_tokens_details.audio_tokens", "gen_ai.usage.prompt_tokens_details.audio_tokens",
		"gen_ai.usage.details.input_audio_tokens", "gen_ai.usage.details.audio_prompt_tokens",
	}},
	{func(c *counters) *count.Count { return &c.audioCacheRead }, []string{
		"gen_ai.usage.audio.cache_read.input_tokens", "gen_ai.usage.details.cache_audio_read_tokens",
		"gen_ai.usage.details.audio_cache_tokens",
	}},
	{func(c *counters) *count.Count { return &c.audioOutput }, []string{
		"gen_ai.usage.audio.output_tokens", "gen_ai.usage.output_audio_tokens", "gen_ai.usage.audio_output_tokens",
		"gen_ai.usage.output_tokens_details.audio_tokens", "gen_ai.usage.completion_tokens_details.audio_tokens",
		"gen_ai.usage.details.output_audio_tokens", "gen_ai.usage.details.audio_candidates_tokens",
	}},
	{func(c *counters) *count.Count { return &c.image.Input }, []string{
		"gen_ai.usage.image.input_tokens", "gen_ai.usage.details.image_prompt_tokens",
	}},
	{func(c *counters) *count.Count { return &c.image.CacheRead }, []string{
		"gen_ai.usage.image.cache_read.input_tokens", "gen_ai.usage.details.image_cache_tokens",
	}},
	{func(c *counters) *count.Count { return &c.image.Output }, []string{
		"gen_ai.usage.image.output_tokens", "gen_ai.usage.details.image_candidates_tokens",
	}},
	{func(c *counters) *count.Count { return &c.video.Input }, []string{
		"gen_ai.usage.video.input_tokens", "gen_ai.usage.details.video_prompt_tokens",
	}},
	{func(c *counters) *count.Count { return &c.video.Output }, []string{
		"gen_ai.usage.video.output_tokens", "gen_ai.usage.details.video_candidates_tokens",
	}},
}

// A span has far fewer keys than there are spellings, so its own are looked up.
var counterByKey, counterKeys = func() (byKey map[string]*counterSpelling, filter keyFilter) {
	byKey = map[string]*counterSpelling{}
	for i, spelling := range counterSpellings {
		for _, key := range spelling.keys {
			byKey[key] = &counterSpellings[i]
			filter.add(key)
		}
	}
	return byKey, filter
}()

// readCounters reads usage under the conventions' keys.
func (r *Reader) readCounters() {
	a, c := &r.attributes, &r.counters
	for i := range a.list {
		if key := a.list[i].Key; counterKeys.mayHave(key) {
			if spelling := counterByKey[key]; spelling != nil {
				*spelling.in(c) = a.count(spelling.keys...)
			}
		}
	}
	c.dollars = DollarsOf(a.text("gen_ai.usage.cost", "gen_ai.usage.total_cost", "gen_ai.cost.total_cost", "llm.cost.total", "operation.cost"))
}
