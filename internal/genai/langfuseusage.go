package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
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

// langfuseCounters reads usage as Langfuse stores it. It takes each count whose key begins with input_ or output_ out of
// "input" or "output", so those add up. Other keys are copied from a span or a response, and are mostly parts of them.
func langfuseCounters(details rawjson.Value) counters {
	c := counters{input: countOf(details.Any("input", "input_tokens")), output: countOf(details.Any("output", "output_tokens"))}
	var besideInput, besideOutput, sum int64
	// read and written have the cache counts that add up, and the counters those that may repeat them.
	var read, written count.Count
	for key, v := range details.Members() {
		n, key := countOf(v), strings.ToLower(key)
		has := func(word string) bool { return strings.Contains(key, word) }
		if key == "total" || key == "total_tokens" {
			c.total = n
			continue
		}
		if sum += n.Value(); key == "input" || key == "output" || key == "input_tokens" || key == "output_tokens" || has("cost") {
			continue
		}
		ofInput := !has(".") && !has("ephemeral") && (strings.HasPrefix(key, "input_") || strings.HasSuffix(key, "_input_tokens") || strings.HasPrefix(key, "cached_modality_"))
		if ofInput {
			besideInput += n.Value()
		} else if !has(".") && (strings.HasPrefix(key, "output_") || key == "thoughts_token_count") {
			besideOutput += n.Value()
		}
		writes, reads := has("cache_creation") || has("cache_write"), has("cache_read") || has("cached") || has("cache_hit")
		switch {
		case writes && ofInput:
			written = written.Plus(n)
		case writes:
			c.cacheWrite = c.cacheWrite.Larger(n)
		case reads && ofInput:
			read = read.Plus(n)
		case reads:
			c.cacheRead = c.cacheRead.Larger(n)
		case has("reasoning") || has("thoughts"):
			c.reasoning = c.reasoning.Larger(n)
		case has("audio") && (has("input") || has("prompt")):
			c.audioInput = n
		case has("audio") && (has("output") || has("completion")):
			c.audioOutput = n
		}
		if has("_1h") {
			c.cacheWrite1h = n
		}
	}
	// LangChain gives Anthropic's writes by lifetime, beside their sum or in its place.
	if byLifetime := countOf(details.Get("input_ephemeral_5m_input_tokens")).Plus(countOf(details.Get("input_ephemeral_1h_input_tokens"))); byLifetime.Known() {
		besideInput, written = besideInput+byLifetime.Value(), written.Larger(byLifetime)
	}
	c.cacheRead, c.cacheWrite = c.cacheRead.Larger(read), c.cacheWrite.Larger(written)
	c.addBeside(besideInput, besideOutput)
	if c.total.Value() == sum {
		c.total = count.Count{} // Where it is given no total, Langfuse adds up all keys, parts too.
	}
	return c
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
