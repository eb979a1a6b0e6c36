package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

var vercelRemedies = map[Loss]string{
	NotRecorded:    "leave recordInputs and recordOutputs on in the AI SDK's telemetry settings",
	partlyRecorded: "content is being recorded, but not this part of it: the AI SDK has one setting for inputs and one for outputs, and streamObject never records a reply that fails its schema",
}

// vercel is the AI SDK from version 7, which follows the conventions.
var vercel = dialect{
	name:    "vercel",
	matches: func(r *Reader) bool { return r.span.ScopeName == "gen_ai" },
	read: func(r *Reader) {
		r.readConventions()
		r.counters.cacheIs = included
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
	return OperationAgent
}

func (r *Reader) readVercelLegacy() {
	a, rec := &r.attributes, &r.record
	id := a.text("ai.operationId")
	r.readMetadata(vercelOperation(id))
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
		rec.ResponseID = "" // The SDK made it up, so a duplicate span of this call would not share it.
	}
	rec.MaxTokens = rec.MaxTokens.Or(a.count("ai.settings.maxOutputTokens", "ai.settings.maxTokens"))
	r.noteFinish(FinishOf(a.text("ai.response.finishReason")))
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
		rec.Shows.HistorySignatures = true
	}
}

func (r *Reader) readVercelUsage(provider string) {
	a, c := &r.attributes, &r.counters
	c.input = a.count("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens").Or(c.input)
	c.output = a.count("ai.usage.outputTokens", "ai.usage.completionTokens").Or(c.output)
	c.total = a.count("ai.usage.totalTokens")
	c.cacheRead = a.count("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens").Or(c.cacheRead)
	c.cacheWrite = a.count("ai.usage.inputTokenDetails.cacheWriteTokens").Or(c.cacheWrite)
	c.reasoning = a.count("ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens").Or(c.reasoning)

	// Before version 6 the counters are the provider's own.
	_, agent, _ := strings.Cut(a.text("ai.request.headers.user-agent"), "ai/")
	normalised := a.hasPrefix("ai.usage.inputTokenDetails.") || versionOf(agent).atLeast(version{6})
	switch {
	case normalised:
		c.cacheIs, c.reasoningIs = included, included
	case strings.Contains(provider, "anthropic"):
		c.cacheIs = excludedMaybeOmitted
	case r.record.Provider == providerBedrock:
		c.cacheIs = excluded
	case strings.HasPrefix(provider, "google"):
		c.cacheIs, c.reasoningIs = included, excluded
	default:
		c.cacheIs = included
	}

	metadata, _ := r.json.Parse(a.text("ai.response.providerMetadata"))
	for _, fields := range metadata.Members() {
		r.readExtras(fields)
		r.readResponseUsage(fields.Any("usage", "usageMetadata"))
	}
	if r.record.Kind == ModelCall {
		r.readVercelCache(metadata)
	} else if r.responseCounters.input != c.input && r.responseCounters.normalise(false).Input != c.input {
		r.responseCounters = counters{} // The metadata's usage is the last step's, while this span's counters sum all steps.
	}
}

// readVercelCache reads the cache counters that providers' packages put in their metadata.
func (r *Reader) readVercelCache(metadata rawjson.Value) {
	c := &r.counters
	for _, fields := range metadata.Members() {
		fields = unwrap(fields, "usage")
		c.cacheRead = c.cacheRead.Or(countOf(fields.Any("cacheReadInputTokens", "cachedPromptTokens", "promptCacheHitTokens")))
		c.cacheWrite = c.cacheWrite.Or(countOf(fields.Get("cacheWriteInputTokens")))
	}
	c.cacheWrite = c.cacheWrite.Or(countOf(metadata.Get("anthropic").Get("cacheCreationInputTokens")))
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
		d.noteLoss(loss)
		for call := range calls.Elements() {
			d.addCall(call)
		}
	}
	r.setReply(&d)
}
