package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

var vercelRemedies = map[Loss]string{NotRecorded: "leave recordInputs and recordOutputs on in the AI SDK's telemetry settings; streamObject never records a reply that fails its schema"}

// vercel is the AI SDK from version 7, which follows the conventions.
var vercel = dialect{
	name:    "vercel",
	matches: func(r *Reader) bool { return r.span.ScopeName == "gen_ai" },
	read: func(r *Reader) {
		r.readConventions()
		r.counters.cacheIs = inside
		r.record.Shows.HistoryReasoning = true
	},
	remedies: vercelRemedies,
}

// vercelLegacy is the AI SDK's own attributes, which version 7 writes on request.
var vercelLegacy = dialect{
	name:     "vercel-legacy",
	matches:  func(r *Reader) bool { return r.attributes.has("ai.operationId") },
	read:     (*Reader).readVercelLegacy,
	remedies: vercelRemedies,
}

func vercelOperation(id string) string {
	switch last := id[strings.LastIndexByte(id, '.')+1:]; {
	case id == "ai.toolCall":
		return operationTool
	case last == "doEmbed":
		return operationEmbed
	case !strings.Contains(id, "Text") && !strings.Contains(id, "Object") && !strings.Contains(id, "Agent"):
		if strings.HasPrefix(id, "ai.embed") && !strings.HasPrefix(last, "do") {
			return operationWorkflow // It repeats the usage of its requests.
		}
		return last
	case last == "doGenerate" || last == "doStream":
		return operationChat
	}
	return operationAgent
}

func (r *Reader) readVercelLegacy() {
	a, rec := &r.attributes, &r.record
	id := a.text("ai.operationId")
	r.readFacts(vercelOperation(id))
	rec.Agent = cmp.Or(rec.Agent, a.text("ai.telemetry.functionId"))
	if rec.Kind == ToolRun {
		rec.Run.Name, rec.Run.CallID = a.text("ai.toolCall.name"), a.text("ai.toolCall.id")
		r.readRun(a.get("ai.toolCall.args", "ai.toolCall.input"), a.get("ai.toolCall.result", "ai.toolCall.output"))
		return
	}
	provider := a.text("ai.model.provider", "gen_ai.system")
	rec.Provider = providerName(provider)
	rec.RequestModel = cmp.Or(rec.RequestModel, a.text("ai.model.id"))
	rec.ResponseModel = cmp.Or(rec.ResponseModel, a.text("ai.response.model"))
	if r.setResponseID(a.text("ai.response.id")); strings.HasPrefix(rec.ResponseID, "aitxt-") || strings.HasPrefix(rec.ResponseID, "aiobj-") {
		rec.ResponseID = "" // The SDK made it up, so a twin span would not share it.
	}
	rec.MaxTokens = rec.MaxTokens.Or(a.count("ai.settings.maxOutputTokens", "ai.settings.maxTokens"))
	rec.Finish = cmp.Or(rec.Finish, FinishOf(a.text("ai.response.finishReason")))
	rec.Request.WantsJSON = rec.Request.WantsJSON || strings.Contains(id, "Object")
	if output := a.text("ai.settings.output"); output == "array" || output == "enum" {
		rec.Request.OutputSchema = "" // The model is asked for a wrapper around what ai.schema may describe.
	}
	r.readVercelUsage(provider)
	if rec.Kind == ModelCall {
		r.readTools(a.get("ai.prompt.tools"))
		if strings.Contains(id, "Object") {
			r.setTools(&ToolSet{}, "") // These functions take no tools.
		}
		r.readHistory(a.text("ai.prompt.messages"))
		r.readVercelReply()
		r.readContent()
		rec.Shows.HistorySignatures, rec.Shows.HistoryReasoning = true, true
	}
}

func (r *Reader) readVercelUsage(provider string) {
	a, c := &r.attributes, &r.counters
	c.input = a.count("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens").Or(c.input)
	c.output = a.count("ai.usage.outputTokens", "ai.usage.completionTokens").Or(c.output)
	c.total = a.count("ai.usage.totalTokens")
	c.read = a.count("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens").Or(c.read)
	c.write = a.count("ai.usage.inputTokenDetails.cacheWriteTokens").Or(c.write)
	c.reasoning = a.count("ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens").Or(c.reasoning)

	// Before version 6 the counters are the provider's own.
	_, agent, _ := strings.Cut(a.text("ai.request.headers.user-agent"), "ai/")
	normalised := a.hasPrefix("ai.usage.inputTokenDetails.") || versionOf(agent).atLeast(version{6})
	switch {
	case normalised:
		c.cacheIs, c.reasoningIs = inside, inside
	case strings.Contains(provider, "anthropic"):
		c.cacheIs = outsideIfRecorded
	case r.record.Provider == providerBedrock:
		c.cacheIs = outside
	case strings.HasPrefix(provider, "google"):
		c.cacheIs, c.reasoningIs = inside, outside
	default:
		c.cacheIs = inside
	}

	metadata, _ := r.json.Parse(a.text("ai.response.providerMetadata"))
	for _, facts := range metadata.Members() {
		r.readServedUsage(facts.Any("usage", "usageMetadata"))
	}
	if r.record.Kind == ModelCall {
		r.readVercelCache(metadata)
	} else if r.served.input != c.input && r.served.normalise(false).Input != c.input {
		r.served = counters{} // It is the last step's, and the counters are a sum.
	}
}

// readVercelCache reads the cache counters that providers' packages put in their metadata.
func (r *Reader) readVercelCache(metadata rawjson.Value) {
	c := &r.counters
	for _, facts := range metadata.Members() {
		facts = unwrap(facts, "usage")
		c.read = c.read.Or(countOf(facts.Any("cacheReadInputTokens", "cachedPromptTokens", "promptCacheHitTokens")))
		c.write = c.write.Or(countOf(facts.Get("cacheWriteInputTokens")))
	}
	c.write = c.write.Or(countOf(metadata.Get("anthropic").Get("cacheCreationInputTokens")))
}

func (r *Reader) readVercelReply() {
	a := &r.attributes
	if !a.has("ai.response.text", "ai.response.object", "ai.response.toolCalls") {
		return
	}
	d := draft{role: RoleAssistant}
	if reasoning := a.text("ai.response.reasoning"); reasoning != "" {
		r.addFlatPart(&d, Part{Type: PartReasoning, Text: reasoning})
	}
	r.addPlainContent(&d, a.text("ai.response.object", "ai.response.text"), "")
	// The id is written after the calls, so where it was dropped they may have been too.
	if a.has("ai.response.toolCalls") || r.span.DroppedAttributes > 0 && !a.has("ai.response.id") {
		calls, loss := r.parse(a.text("ai.response.toolCalls"))
		d.lose(loss)
		for call := range calls.Elements() {
			d.addCall(call)
		}
	}
	r.setReply(&d)
}
