package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// strands is Strands Agents, which puts content in span events.
var strands = dialect{
	name:     "strands",
	matches:  func(r *Reader) bool { return r.attributes.has("gen_ai.event.start_time") },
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
	if rec.Kind == ToolRun {
		rec.Failed = a.text("gen_ai.tool.status", "tool.status") == "error"
		r.readStrandsRun()
		return
	}
	// Strands names itself as the provider but copies the real one's counters, so the provider is told from the model's id.
	switch model := rec.RequestModel; {
	case strings.HasPrefix(model, "claude"):
		rec.Provider, r.counters.cacheIs = ProviderAnthropic, excluded
	case !strings.Contains(model, "/") && (strings.Contains(model, "anthropic.") || strings.Contains(model, "amazon.")):
		rec.Provider, r.counters.cacheIs = providerBedrock, excluded
	}
	r.readContent()
	if rec.Request.System.Value == "" {
		rec.Request.SystemLoss = cmp.Or(rec.Request.SystemLoss, NotRecorded) // It may be only on the agent's span.
	}
}

func (r *Reader) readStrandsRun() {
	arguments, result := *r.attributes.get("gen_ai.tool.call.arguments"), *r.attributes.get("gen_ai.tool.call.result")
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
