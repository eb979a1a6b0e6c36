package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// strandsStartKey is on every span of Strands, and on no other.
const strandsStartKey = "gen_ai.event.start_time"

// strands is Strands Agents, which puts content in span events.
var strands = dialect{
	name:     "strands",
	matches:  func(r *Reader) bool { return r.attributes.has(strandsStartKey) },
	read:     (*Reader).readStrands,
	remedies: map[Loss]string{NotRecorded: "keep span events in the pipeline, since Strands records content there"},
}

func (r *Reader) readStrands() {
	a, rec := &r.attributes, &r.record
	operation := ""
	if r.span.Name == "execute_event_loop_cycle" {
		operation = r.span.Name
	}
	r.readMetadata(operation)
	if a.has("strands.cancellation.type") {
		rec.Finish = FinishCancelled
	}
	if rec.Kind == ToolRun {
		rec.Failed = a.text("gen_ai.tool.status", "tool.status") == "error"
		r.readStrandsRun()
		return
	}
	// Strands names itself as the provider, so the real one is told from the model's id. Older versions copy that provider's
	// input counter. Newer ones add the cache in, and have the conventions' keys for it. Bedrock's total shows which it was.
	switch model := rec.RequestModel; {
	case strings.HasPrefix(model, "claude"):
		rec.Provider = ProviderAnthropic
	case isBedrockID(model):
		rec.Provider = providerBedrock
	}
	if c := &r.counters; inputExcludesCache(rec.Provider) {
		c.cacheIs = excluded
		if a.has("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_creation.input_tokens") || rec.Provider == providerBedrock && c.total.Known() {
			c.cacheIs = included
		}
	}
	r.readContent()
	if choice := adotEvent(r.span, "output", "message"); choice != nil && rec.Kind == ModelCall {
		r.setReply(new(r.eventMessage(&span.Event{Name: eventChoice, Attributes: choice}, RoleAssistant)))
	}
	if rec.Request.System.Value == "" {
		rec.Request.SystemLoss = cmp.Or(rec.Request.SystemLoss, NotRecorded) // It may be only on the agent's span.
	}
}

func (r *Reader) readStrandsRun() {
	arguments := *firstSet(r.attributes.get("gen_ai.tool.call.arguments"), new(adotEvent(r.span, "input", "content").Get("content")))
	result := *firstSet(r.attributes.get("gen_ai.tool.call.result"), new(adotEvent(r.span, "output", "message").Get("message")))
	for i := range r.span.Events {
		switch event := &r.span.Events[i]; event.Name {
		case "gen_ai.tool.message":
			arguments = event.Attributes.Get("content")
		case eventChoice:
			result = event.Attributes.Get("message")
		}
	}
	// Under the later conventions each is the one part of a message.
	for key, target := range map[string]*span.Value{"gen_ai.input.messages": &arguments, "gen_ai.output.messages": &result} {
		messages, _ := r.parse(r.attributes.text(key))
		if v := messages.Head().Get("parts").Head().Any("arguments", "response"); v.Set() {
			*target = span.StringValue(v.Text())
		}
	}
	r.readRun(&arguments, &result)
}
