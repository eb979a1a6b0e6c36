package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// openInference records content twice: as the provider's own request and response, and as flat keys.
// The first is preferred, because the flat keys leave things out.
var openInference = dialect{
	name: "openinference",
	matches: func(r *Reader) bool {
		return r.attributes.has("openinference.span.kind", "llm.token_count.prompt", "llm.output_messages.0.message.role") && !r.hasLiteLLMCallbackKeys()
	},
	read: (*Reader).readOpenInference,
	remedies: map[Loss]string{
		NotRecorded:    "unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the other OPENINFERENCE_HIDE_* variables",
		partlyRecorded: "content is being recorded, but not this part of it: unset any variable that hides it from OpenInference, or else upgrade the instrumentation",
		Redacted:       "unset the OPENINFERENCE_HIDE_* variables and redact after the repair processor; then analyze with --verdicts recorded",
	},
}

func (r *Reader) readOpenInference() {
	a, rec := &r.attributes, &r.record
	r.readMetadata(cmp.Or(a.text("openinference.span.kind", "gen_ai.operation.name"), operationChat))
	rec.Agent = cmp.Or(rec.Agent, a.text("agent.name", "graph.node.id"))
	if metadata := a.text("metadata"); rec.Conversation == "" && strings.Contains(metadata, `_id"`) {
		v, _ := r.json.Parse(metadata)
		rec.Conversation = r.conversationIn(v)
	}
	switch rec.Kind {
	case ToolRun:
		rec.Run.Name, rec.Run.CallID = cmp.Or(a.text("tool.name"), rec.Run.Name), cmp.Or(a.text("tool.id", "tool_call.id"), rec.Run.CallID)
		arguments, result := a.get("gen_ai.tool.call.arguments"), a.get("gen_ai.tool.call.result")
		r.readRun(firstSet(r.openInferenceInput(), arguments), firstSet(r.openInferenceOutput(), result))
	case Retrieval:
		r.readOpenInferenceSearch()
	case ModelCall:
		if a.has(strandsStartKey) {
			r.readConvertedStrandsCall()
		} else {
			r.readOpenInferenceCall()
		}
		r.joinBeeAIEvents()
	}
	r.readOpenInferenceMetadata()
	r.adjustForAgentFramework()
}

func (r *Reader) openInferenceInput() *span.Value {
	return r.openInferenceValue("input", "input.value", "input.mime_type")
}

func (r *Reader) openInferenceOutput() *span.Value {
	return r.openInferenceValue("output", "output.value", "output.mime_type")
}

func (r *Reader) readOpenInferenceMetadata() {
	a, rec, c := &r.attributes, &r.record, &r.counters
	rec.Provider = cmp.Or(a.text("llm.provider", "llm.system"), rec.Provider)
	rec.RequestModel = cmp.Or(a.text("llm.request.model_name"), rec.RequestModel, a.text("llm.model_name", "embedding.model_name"))
	rec.ResponseModel = cmp.Or(a.text("llm.response.model_name"), rec.ResponseModel)
	if model := a.text("llm.model_name"); rec.ResponseModel == "" && model != rec.RequestModel {
		rec.ResponseModel = model
	}
	if !a.has("llm.token_count.prompt", "llm.token_count.completion") {
		c.total = c.total.Or(a.count("llm.token_count.total"))
		return
	}
	*c = counters{
		input: a.count("llm.token_count.prompt"), output: a.count("llm.token_count.completion"), total: a.count("llm.token_count.total"),
		cacheRead: a.count("llm.token_count.prompt_details.cache_read"), cacheWrite: a.count("llm.token_count.prompt_details.cache_write"),
		reasoning:  a.count("llm.token_count.completion_details.reasoning"),
		audioInput: a.count("llm.token_count.prompt_details.audio"), audioOutput: a.count("llm.token_count.completion_details.audio"),
		image: c.image, video: c.video, dollars: c.dollars, cacheIs: included, reasoningIs: included,
	}
	c.image.Input = a.count("llm.token_count.prompt_details.image").Or(c.image.Input)
	c.image.Output = a.count("llm.token_count.completion_details.image").Or(c.image.Output)
	if strings.HasSuffix(r.span.ScopeName, "anthropic") {
		r.zeroOmittedCache("llm.token_count.prompt_details.cache_read", "llm.token_count.prompt_details.cache_write")
	}
}

// zeroOmittedCache reads an absent cache counter as 0, for instrumentations that know both and record only those above 0.
func (r *Reader) zeroOmittedCache(readKey, writeKey string) {
	c := &r.counters
	if !c.input.Known() || r.span.DroppedAttributes > 0 {
		return
	}
	if !r.attributes.has(readKey) {
		c.cacheRead = c.cacheRead.Or(count.Of(0))
	}
	if !r.attributes.has(writeKey) {
		c.cacheWrite = c.cacheWrite.Or(count.Of(0))
	}
}

func (r *Reader) readOpenInferenceCall() {
	a, rec := &r.attributes, &r.record
	rec.Finish = FinishOf(a.text("llm.finish_reason")).Or(rec.Finish)

	// Under text/plain, input.value and output.value hold the prompt and the reply, not the provider's JSON.
	input, parameters := r.openInferenceInput().Text(), a.text("llm.invocation_parameters")
	if a.text("input.mime_type") == "text/plain" && !r.masks.isPlaceholder(input) {
		input = ""
	}
	wholeRequest := r.readRequest(input)
	if rec.Request.MessagesLoss == "" {
		rec.Shows.HistorySignatures, rec.Shows.HistoryCalls = true, true
	}
	if !wholeRequest {
		r.readRequest(parameters)
	}
	r.readOpenInferenceTools()
	if wholeRequest && rec.Request.ToolsLoss == r.lossIfAbsent() {
		r.setTools(&ToolSet{}, "")
	}
	r.readOpenInferenceHistory()

	if output := r.openInferenceOutput().Text(); a.text("output.mime_type") != "text/plain" || r.masks.isPlaceholder(output) {
		r.readResponse(output)
	} else if r.recentOpenInference() {
		r.cancelIfUnfinished()
	}
	r.readOpenInferenceReply()
	if a.has("gen_ai.input.messages", "gen_ai.output.messages") {
		r.readContent()
	}
}

func (r *Reader) readOpenInferenceTools() {
	if r.record.Request.ToolsLoss == "" {
		return
	}
	groups, loss := r.flatList("llm.tools.")
	texts := make([]string, len(groups))
	for i, keys := range groups {
		texts[i] = keys.Get("tool.json_schema").Text()
	}
	r.readToolTexts(texts, loss)
}

const scopeOpenInferenceOpenAI = "@arizeai/openinference-instrumentation-openai"

// recentVersions gives the first version of each instrumentation that is known to put signatures and a
// stream's finish reason in flat keys.
var recentVersions = map[string]version{
	"@arizeai/openinference-instrumentation-anthropic": {0, 2, 8},
	scopeOpenInferenceOpenAI:                           {4, 4, 6},
}

func (r *Reader) recentOpenInference() bool {
	first, ok := recentVersions[r.span.ScopeName]
	return ok && versionOf(r.span.ScopeVersion).atLeast(first)
}

func (r *Reader) readOpenInferenceHistory() {
	if r.record.Request.MessagesLoss == "" {
		return
	}
	h := r.flatHistory("llm.input_messages.", r.openInferenceMessage)
	r.setHistory(h)
	r.record.Shows.HistoryCalls = h.calls == h.results
	if r.recentOpenInference() {
		r.record.Shows.HistorySignatures = true
	}
}

func (r *Reader) readOpenInferenceReply() {
	if r.record.ReplyLoss == "" {
		return
	}
	groups, loss := r.flatList("llm.output_messages.")
	reply := draft{loss: loss}
	// The Responses API's items are each a message. Elsewhere further messages are further choices.
	items := strings.Contains(r.span.Name, "Response")
	for _, keys := range groups {
		next := r.openInferenceMessage(keys)
		if next.continuesReply = items; !reply.extend(&next) {
			break
		}
	}
	if text := r.attributes.text("llm.choices.0.completion.text"); len(groups) == 0 && text != "" {
		reply = draft{role: RoleAssistant}
		r.addPlainContent(&reply, text, "")
	}
	if r.record.Finish == FinishToolCalls && !hasPart(reply.parts, PartToolCall) && r.record.ReplyLoss != NotRecorded {
		reply.noteLoss(r.record.ReplyLoss) // The calls were only in the copy that was lost.
	}
	if r.hasConcatenatedCalls(reply.parts) {
		reply.noteLoss(InstrumentationFault)
	}
	r.setReply(&reply)
	r.record.Shows.ReplySignatures = r.record.Shows.ReplySignatures || r.recentOpenInference()
}

// hasConcatenatedCalls reports whether one call is really several: older versions for OpenAI join a stream's parallel calls end to end.
func (r *Reader) hasConcatenatedCalls(parts []Part) bool {
	if r.span.ScopeName != scopeOpenInferenceOpenAI || r.recentOpenInference() || r.attributes.text("output.mime_type") != "text/plain" {
		return false
	}
	return slices.ContainsFunc(parts, func(p Part) bool {
		if p.Type != PartToolCall {
			return false
		}
		_, rest, err := r.json.Prefix(p.Text)
		return err == nil && strings.HasPrefix(rest, "{")
	})
}

func (r *Reader) openInferenceMessage(keys span.Attributes) draft {
	d := draft{role: cmp.Or(roleOf(keys.Get("message.role").Str), RoleUser)}
	content := keys.Get("message.content")
	if content.Type != span.Empty {
		r.addPlainContent(&d, content.Text(), keys.Get("message.tool_call_id").Text())
	}
	blocks, _ := groupByIndex(keys, "message.contents.")
	for _, block := range blocks {
		r.addOpenInferenceBlock(&d, block)
	}
	// Calls that were among the blocks are listed again.
	if calls, _ := groupByIndex(keys, "message.tool_calls."); len(calls) > 0 {
		d.parts = slices.DeleteFunc(d.parts, func(p Part) bool { return p.Type == PartToolCall })
		for _, call := range calls {
			r.addOpenInferenceBlock(&d, call)
		}
	} else if name := keys.Get("message.function_call_name").Str; name != "" {
		r.addFlatCall(&d, Part{Name: name}, keys, "message.function_call_arguments_json")
	}
	r.checkFlatKeys(&d, keys, "message.content")
	return d
}

func (r *Reader) addOpenInferenceBlock(d *draft, keys span.Attributes) {
	text, name := keys.Get("message_content.text").Text(), keys.Get("message_content.type").Str
	if text == "" && partTypes[name] != 0 && slices.ContainsFunc(keys, func(key span.Attribute) bool {
		member, ofContent := strings.CutPrefix(key.Key, "message_content.")
		return ofContent && !knownKeys[member] && key.Value.Str != ""
	}) {
		d.noteLoss(Unreadable)
	}
	switch call := keys.Get("tool_call.function.name"); {
	case call.Type != span.Empty:
		part := Part{Name: call.Str, ID: keys.Get("tool_call.id").Text(), Signature: keys.Get("tool_call.reasoning_signature").Str}
		r.addFlatCall(d, part, keys, "tool_call.function.arguments")
	case partTypes[name] == PartReasoning:
		r.addFlatPart(d, Part{Type: PartReasoning, Text: text, Signature: cmp.Or(keys.Get("message_content.signature").Str,
			keys.Get("message_content.encrypted_content").Str, keys.Get("message_content.data").Str)})
	case partTypes[name] == PartText || text != "":
		r.addPlainContent(d, text, "")
	default:
		if !isOtherBlock(name) {
			d.noteUnknown()
		}
		d.parts = append(d.parts, Part{Type: PartOther, Text: span.Value{Type: span.Map, Items: keys}.Text()})
	}
}

func (r *Reader) readOpenInferenceSearch() {
	search := &r.record.Search
	r.readQuery(r.attributes.get("input.value"))
	groups, loss := r.flatList("retrieval.documents.")
	if loss == "" {
		scores := make([]string, len(groups))
		for i, keys := range groups {
			mark := r.json.Mark()
			metadata, _ := r.json.Parse(keys.Get("document.metadata").Text())
			scores[i] = cmp.Or(keys.Get("document.score").Text(), scoreOf(metadata))
			r.json.Release(mark)
		}
		search.setResults(scores)
		return
	}
	// No keys may mean no results or no recording, and the output tells which.
	output, outputLoss := r.parse(r.attributes.text("output.value"))
	if documents := output.Get("documents"); documents.Set() {
		output = documents
	}
	if outputLoss == "" && output.Kind() != rawjson.Array {
		outputLoss = loss
	}
	r.readDocuments(output, outputLoss)
}
