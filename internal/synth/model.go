package synth

import (
	"strings"
	"time"
)

const (
	modelName     = "claude-sonnet-4-5"
	bytesPerToken = 4
	// minimumCached is the shortest prefix, in tokens, that the provider caches.
	minimumCached = 1024
)

// A thread is one agent's prompt and message history, with what the provider has cached of it.
type thread struct {
	system, tools string
	messages      []string
	// cachedSystem is the system prompt under which cached tokens were written.
	cachedSystem string
	cached       int64
}

func (t *thread) add(role string, parts ...object) {
	t.messages = append(t.messages, encode(object{"role": role, "parts": parts}))
}

func text(content string) object { return object{"type": "text", "content": content} }

// request records a call of the model with the thread's history, and returns its span and its prompt's size in tokens.
func (a *agent) request(t *thread, length time.Duration) (Span, int64) {
	span := a.record("chat", modelName, length)
	history := "[" + strings.Join(t.messages, ",") + "]"
	attributes := span.Attributes()
	attributes.PutStr("gen_ai.provider.name", "anthropic")
	attributes.PutStr("gen_ai.request.model", modelName)
	attributes.PutInt("gen_ai.request.max_tokens", 1024)
	attributes.PutStr("gen_ai.system_instructions", encode([]object{text(t.system)}))
	if t.tools != "" {
		attributes.PutStr("gen_ai.tool.definitions", t.tools)
	}
	attributes.PutStr("gen_ai.input.messages", history)
	return span, int64(len(t.tools)+len(t.system)+len(history)) / bytesPerToken
}

// reply records a call that the model answers with parts, and adds them to the history.
func (a *agent) reply(t *thread, finish string, parts ...object) Span {
	output := int64(len(encode(parts))) / bytesPerToken
	span, input := a.request(t, time.Duration(600+a.random.Int64N(900)+15*output)*time.Millisecond)
	var read, written int64
	if t.cachedSystem == t.system {
		read = t.cached
	}
	if input > minimumCached {
		// The provider leaves the last few tokens of a prompt out of the cache.
		t.cachedSystem, t.cached = t.system, input-3
		written = t.cached - read
	}
	t.add("assistant", parts...)
	attributes := span.Attributes()
	attributes.PutStr("gen_ai.response.id", "msg_"+a.newID().String())
	attributes.PutEmptySlice("gen_ai.response.finish_reasons").AppendEmpty().SetStr(finish)
	attributes.PutStr("gen_ai.output.messages", "["+t.messages[len(t.messages)-1]+"]")
	attributes.PutInt("gen_ai.usage.input_tokens", input)
	attributes.PutInt("gen_ai.usage.output_tokens", output)
	attributes.PutInt("gen_ai.usage.cache_read.input_tokens", read)
	attributes.PutInt("gen_ai.usage.cache_write.input_tokens", written)
	return span
}

// refusal records a call that the provider refuses.
func (a *agent) refusal(t *thread, errorType, message string) {
	span, _ := a.request(t, 200*time.Millisecond)
	fail(span, errorType, message)
}
