package genai

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
)

// liteLLM follows the conventions, but keeps tool calls in flat keys and cache counts in its metadata.
var liteLLM = dialect{
	name: "litellm",
	matches: func(r *Reader) bool {
		// It may also write its attributes on the application's own span.
		return r.span.ScopeName == "litellm" || r.span.Name == "litellm_request" || r.attributes.has("metadata.usage_object")
	},
	read: (*Reader).readLiteLLM,
	remedies: map[Loss]string{
		NotRecorded: "leave turn_off_message_logging unset and the otel callback's message_logging on",
		Redacted:    "unset turn_off_message_logging and redact after the repair processor; then analyze with --verdicts recorded",
	},
}

func (r *Reader) readLiteLLM() {
	a, rec := &r.attributes, &r.record
	if r.span.Name == "raw_gen_ai_request" {
		return // This span repeats its parent's call, as the provider saw it.
	}
	operation := a.text("gen_ai.operation.name", "llm.request.type")
	if operation == "completion" {
		operation = operationChat
	}
	r.readMetadata(operation)
	r.readLiteLLMUsage()
	r.readContent()
	if rec.Kind != ModelCall {
		return
	}
	r.readFlatRequest()
	// LiteLLM's messages have no parts for tool calls, in the history or in the reply.
	rec.Shows.HistoryCalls = false
	switch {
	case !a.has("gen_ai.output.messages"):
		r.readFlatReply(true)
	case rec.ReplyLoss != "" || hasPart(rec.Reply.Parts, PartToolCall):
	case a.has("gen_ai.completion.0.function_call.name"):
		text := rec.Reply.Parts
		rec.ReplyLoss = NotRecorded
		if r.readFlatReply(true); !hasAnswer(rec.Reply.Parts) {
			rec.Reply = r.newMessage(RoleAssistant, slices.Concat(text, rec.Reply.Parts))
		}
	case rec.Finish == FinishToolCalls:
		rec.ReplyLoss = InstrumentationFault
	}
}

func (r *Reader) readLiteLLMUsage() {
	c, usage := &r.counters, r.attributes.text("metadata.usage_object")
	c.cacheRead = c.cacheRead.Or(pythonCount(usage, "cache_read_input_tokens")).Or(pythonCount(usage, "cached_tokens"))
	c.cacheWrite = c.cacheWrite.Or(pythonCount(usage, "cache_creation_input_tokens"))
	c.cacheWrite1h = c.cacheWrite1h.Or(pythonCount(usage, "ephemeral_1h_input_tokens"))
	c.reasoning = c.reasoning.Or(pythonCount(usage, "reasoning_tokens"))
	c.audioInput = c.audioInput.Or(pythonCount(pythonObject(usage, "prompt_tokens_details"), "audio_tokens"))
	c.audioOutput = c.audioOutput.Or(pythonCount(pythonObject(usage, "completion_tokens_details"), "audio_tokens"))
	c.cacheIs, c.reasoningIs = included, included
	if hidden := r.attributes.text("hidden_params"); c.dollars == 0 && hidden != "" {
		v, _ := r.json.Parse(hidden)
		c.dollars = DollarsOf(v.Get("response_cost").Text())
	}
}

// pythonObject finds a dictionary in the text of another, and returns it up to its first closing brace.
func pythonObject(text, key string) string {
	_, rest, _ := strings.Cut(text, key)
	if rest = strings.TrimLeft(rest, `'": `); !strings.HasPrefix(rest, "{") {
		return ""
	}
	return rest[:strings.IndexByte(rest, '}')+1]
}

// pythonCount finds a counter in the text of a Python dictionary, or of a JSON object.
func pythonCount(text, key string) count.Count {
	for _, quote := range []string{`'`, `"`} {
		if _, rest, found := strings.Cut(text, quote+key+quote+":"); found {
			if end := strings.IndexAny(rest, ",}"); end >= 0 {
				if n, err := strconv.ParseInt(strings.TrimSpace(rest[:end]), 10, 64); err == nil {
					return tokenCount(n)
				}
			}
		}
	}
	return count.Count{}
}
