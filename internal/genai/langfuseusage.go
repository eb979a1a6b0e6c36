package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// readLangfuseUsage reads the usage and the cost that were given to Langfuse, unless the span has its own.
func (r *Reader) readLangfuseUsage() {
	a, c := &r.attributes, &r.counters
	costs, _ := r.json.Parse(a.text(LangfuseCost))
	dollars := cmp.Or(c.dollars, DollarsOf(costs.Get("total").Text()))
	if details, _ := r.json.Parse(a.text(LangfuseUsage)); !c.input.Known() && !c.output.Known() {
		if details.Any("input", "output", "input_cache_creation_5m", "input_cache_creation_1h").Set() {
			*c = langfuseCounters(details)
		} else if r.readResponseUsage(details); !r.responseCounters.input.Known() {
			c.total = c.total.Or(countOf(details.Get("total")))
		}
	}
	c.dollars = dollars
}

// Langfuse takes the counts under these keys out of "input" and "output", so that they add up. Other
// keys, such as those with a dot, are copied from a span or a response, and are mostly parts of the two.
var (
	besideInputKey  = lazy.Regexp(`^(input_\w+|cache_\w+_input_tokens|cached_modality_\w+)$`)
	besideOutputKey = lazy.Regexp(`^(output_\w+|thoughts_token_count)$`)
)

// langfuseCounters reads usage as Langfuse stores it.
func langfuseCounters(details rawjson.Value) counters {
	c := counters{
		input: countOf(details.Any("input", "input_tokens")), output: countOf(details.Any("output", "output_tokens")),
		total: countOf(details.Any("total", "total_tokens")),
	}
	// beside has the counts that add up, and byLifetime the writes that LangChain gives beside their sum or in its place.
	var beside counters
	var byLifetime count.Count
	var sum int64
	for key, v := range details.Members() {
		n, key := countOf(v), strings.ToLower(key)
		sum += n.Value()
		if strings.Contains(key, "_1h") {
			c.cacheWrite1h = n
		}
		switch {
		case key == "input_tokens" || key == "output_tokens" || strings.Contains(key, "cost"):
			continue
		case besideInputKey().MatchString(key):
			beside.input = beside.input.Plus(n)
			if part := beside.namedBy(key); part != nil {
				*part = part.Plus(n)
			} else if strings.Contains(key, "ephemeral") {
				byLifetime = byLifetime.Plus(n)
			}
		case besideOutputKey().MatchString(key):
			beside.output = beside.output.Plus(n)
		}
		if part := c.namedBy(key); part != nil {
			*part = part.Larger(n)
		}
	}
	c.cacheRead, c.cacheWrite = c.cacheRead.Larger(beside.cacheRead), c.cacheWrite.Larger(beside.cacheWrite).Larger(byLifetime)
	c.addBeside(beside.input.Value(), beside.output.Value())
	if sum == 2*c.total.Value() {
		c.total = count.Count{} // Where it is given no total, Langfuse adds up all other keys, parts too.
	}
	return c
}

// namedBy returns the counter of the part of input or output that a key's words name, or nil.
func (c *counters) namedBy(key string) *count.Count {
	has := func(word string) bool { return strings.Contains(key, word) }
	switch {
	case has("cache_creation") || has("cache_write"):
		return &c.cacheWrite
	case has("cache_read") || has("cached") || has("cache_hit"):
		return &c.cacheRead
	case has("reasoning") || has("thoughts"):
		return &c.reasoning
	case has("audio") && (has("input") || has("prompt")):
		return &c.audioInput
	case has("audio") && (has("output") || has("completion")):
		return &c.audioOutput
	case has("image") && (has("input") || has("prompt")):
		return &c.image.Input
	case has("image") && (has("output") || has("completion") || has("candidates")):
		return &c.image.Output
	}
	return nil
}

// addBeside adds to input and output the tokens that Langfuse lists beside them, as far as the total allows.
func (c *counters) addBeside(input, output int64) {
	total := c.total.Value()
	if total > 0 && total == c.input.Value()+c.output.Value() {
		return // Older integrations take nothing out.
	}
	if output > 0 {
		c.output, c.reasoningIs = c.output.Plus(count.Of(output)), included
	}
	if input > 0 {
		c.input, c.cacheIs = c.input.Plus(count.Of(input)), included
		// Counts that overlap were each taken out of the input, but only down to 0.
		if rest := total - c.output.Value(); rest >= c.cacheRead.Plus(c.cacheWrite).Value() && total > 0 && rest < c.input.Value() {
			c.input = count.Of(rest)
		}
	}
}
