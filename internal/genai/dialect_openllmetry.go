package genai

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

var openLLMetryRemedies = map[Loss]string{
	NotRecorded:          "turn on content capture; in OpenLLMetry, whose keys other libraries write too, unset TRACELOOP_TRACE_CONTENT or set it to true",
	InstrumentationFault: "OpenLLMetry for JavaScript loses the tool calls of Anthropic streams and of the Responses API: do not stream, or use another instrumentation",
}

// openLLMetryFlat is OpenLLMetry before it followed the conventions, with content in flat keys.
var openLLMetryFlat = dialect{
	name: "openllmetry-flat",
	matches: func(r *Reader) bool {
		a := &r.attributes
		return a.has("llm.request.type", "gen_ai.prompt.0.role", "gen_ai.prompt.0.content", "gen_ai.completion.0.role",
			"gen_ai.completion.0.content", "gen_ai.completion.0.finish_reason") && !a.has("gen_ai.input.messages", "gen_ai.output.messages")
	},
	read:     (*Reader).readOpenLLMetryFlat,
	remedies: openLLMetryRemedies,
}

// openLLMetry is OpenLLMetry's later versions, and its spans for tools and workflows.
var openLLMetry = dialect{
	name: "openllmetry",
	matches: func(r *Reader) bool {
		return r.isOpenLLMetryJS() || r.attributes.has("traceloop.span.kind", "llm.request.type") ||
			r.span.ScopeName == "opentelemetry.instrumentation.openai.v1"
	},
	read:     (*Reader).readOpenLLMetry,
	remedies: openLLMetryRemedies,
}

func (r *Reader) isOpenLLMetryJS() bool { return strings.HasPrefix(r.span.ScopeName, "@traceloop/") }

func (r *Reader) readOpenLLMetryMetadata() {
	a, rec := &r.attributes, &r.record
	r.readMetadata(a.text("gen_ai.operation.name", "llm.request.type", "traceloop.span.kind"))
	if base, err := url.Parse(a.text("gen_ai.openai.api_base")); err == nil {
		rec.Server = cmp.Or(rec.Server, base.Hostname())
	}
	rec.Provider = providerName(rec.Provider)
	switch {
	case r.isOpenLLMetryJS() && inputExcludesCache(rec.Provider):
		r.counters.cacheIs = excludedMaybeOmitted // JavaScript copies the provider's input counter; Python adds the cache to it.
	case r.span.ScopeName != "" && rec.Provider != providerBedrock:
		r.counters.cacheIs = included
	}
}

func (r *Reader) readOpenLLMetry() {
	a, rec := &r.attributes, &r.record
	r.readOpenLLMetryMetadata()
	r.readContent()
	switch name := a.text("traceloop.entity.name"); {
	case rec.Kind == ToolRun && a.has("traceloop.entity.name") && !a.has("gen_ai.tool.call.arguments"):
		rec.Run.Name = cmp.Or(a.text("gen_ai.tool.name"), name)
		r.readRun(a.get("traceloop.entity.input"), a.get("traceloop.entity.output"))
		r.unwrapTraceloopInput()
	case rec.Operation == OperationAgent:
		rec.Agent = cmp.Or(rec.Agent, name)
	case rec.Kind == ModelCall && r.isOpenLLMetryJS():
		r.correctAnthropicStream()
		r.correctResponsesAPI()
	}
}

// unwrapTraceloopInput takes a LangChain tool's arguments from among the run's metadata, which differs on every call.
func (r *Reader) unwrapTraceloopInput() {
	v, _ := r.json.Parse(r.record.Run.Arguments)
	if v.Get("input_str").Set() {
		r.record.Run.Arguments = v.Any("inputs", "input_str").Text()
	}
}

// correctAnthropicStream handles OpenLLMetry's span for a streamed Anthropic reply, which has no finish reason.
// It records only the stream's text: tool arguments come out as {}, and thinking as empty.
func (r *Reader) correctAnthropicStream() {
	rec := &r.record
	if !strings.HasSuffix(r.span.ScopeName, "anthropic") {
		return
	}
	if rec.Finish != "" || rec.ReplyLoss != "" {
		return
	}
	rec.Shows.ReplySignatures = false
	if slices.ContainsFunc(rec.Reply.Parts, func(p Part) bool { return p.Type == PartToolCall && p.Text == "{}" }) {
		rec.ReplyLoss = InstrumentationFault
	}
	rec.Reply = r.newMessage(RoleAssistant, slices.DeleteFunc(slices.Clone(rec.Reply.Parts), func(p Part) bool {
		return p.Type == PartReasoning && p.Text == ""
	}))
}

// correctResponsesAPI handles OpenLLMetry's span for OpenAI's Responses API. It records only the text of the reply,
// puts the whole history as JSON into the text of one message, and leaves the instructions out.
func (r *Reader) correctResponsesAPI() {
	rec, request := &r.record, &r.record.Request
	var items string
	if len(request.Messages) == 1 && len(request.Messages[0].Parts) == 1 {
		if text := request.Messages[0].Parts[0].Text; strings.HasPrefix(text, `[{"role":`) || strings.HasPrefix(text, `[{"type":`) {
			items = text
		}
	}
	if !strings.HasSuffix(r.span.ScopeName, "openai") || !strings.HasPrefix(rec.ResponseID, "resp_") && (items == "" || rec.ResponseID != "") {
		return
	}
	if items != "" {
		request.Messages, request.MessagesLoss = nil, NotRecorded
		r.readHistory(items)
		rec.Shows.HistorySignatures = true
	}
	if request.System.Value == "" {
		request.SystemLoss = cmp.Or(request.SystemLoss, NotRecorded)
	}
	if hasPart(rec.Reply.Parts, PartToolCall) {
		return
	}
	if rec.Finish == FinishStop {
		rec.Finish = "" // OpenLLMetry records "stop" after a tool call too.
	}
	if rec.ReplyLoss == "" && len(rec.Reply.Parts) == 0 {
		rec.ReplyLoss = InstrumentationFault
	}
}

func (r *Reader) readOpenLLMetryFlat() {
	rec := &r.record
	r.readOpenLLMetryMetadata()
	if rec.Kind == 0 {
		r.readMetadata(operationChat)
	}
	if rec.Kind != ModelCall {
		return
	}
	r.readContent()
	r.readFlatRequest()
	r.readFlatReply(false)
	if r.isOpenLLMetryJS() && rec.Provider == ProviderAnthropic {
		rec.Shows.ReplySignatures, rec.Shows.HistorySignatures = true, true // The flat content holds the provider's own blocks.
		r.correctAnthropicStream()
	}
}

// readFlatRequest reads tools and history from the flat keys that OpenLLMetry introduced.
func (r *Reader) readFlatRequest() {
	r.readFlatTools("llm.request.functions.")
	if r.record.Request.MessagesLoss != "" {
		h := r.flatHistory("gen_ai.prompt.", func(keys span.Attributes) draft { return r.flatMessage(keys, RoleUser, true) })
		r.setHistory(h)
		r.record.Shows.HistoryCalls = h.calls == h.results
	}
}

func (r *Reader) readFlatTools(prefix string) {
	if r.record.Request.ToolsLoss == "" {
		return
	}
	groups, loss := r.flatList(prefix)
	texts := make([]string, len(groups))
	for i, keys := range groups {
		schema := cmp.Or(keys.Get("parameters").Text(), keys.Get("arguments").Text(), keys.Get("input_schema").Text(), "null")
		mark := r.json.Mark()
		_, schemaLoss := r.parse(schema)
		r.json.Release(mark)
		loss = cmp.Or(loss, schemaLoss)
		definition := span.Value{Type: span.Map, Items: span.Attributes{
			{Key: "name", Value: keys.Get("name")}, {Key: "description", Value: keys.Get("description")},
		}}
		texts[i] = strings.TrimSuffix(definition.Text(), "}") + `,"parameters":` + schema + "}"
	}
	r.readToolTexts(texts, loss)
}

// readFlatReply reads the first choice. With eachCall, each index is one call of that choice.
func (r *Reader) readFlatReply(eachCall bool) {
	groups, loss := r.flatList("gen_ai.completion.")
	reply := draft{loss: loss}
	for _, keys := range groups {
		// Elsewhere a reply that looks like content blocks is the model's own JSON.
		inBlocks := inputExcludesCache(r.record.Provider) && r.isOpenLLMetryJS()
		next := r.flatMessage(keys, RoleAssistant, inBlocks)
		if inBlocks && slices.ContainsFunc(next.parts, func(p Part) bool { return strings.HasPrefix(p.Text, "[{") && p.Text == keys.Get("content").Str }) {
			next.noteUnknown()
		}
		if next.continuesReply = eachCall && hasPart(next.parts, PartToolCall); !reply.extend(&next) {
			break
		}
	}
	r.setReply(&reply)
}

// flatMessage reads one message. With blocks, its content may be the JSON of content blocks.
func (r *Reader) flatMessage(keys span.Attributes, role Role, blocks bool) draft {
	name, content := keys.Get("role").Str, keys.Get("content")
	d := draft{role: cmp.Or(roleOf(name), role), finish: keys.Get("finish_reason").Str}
	callID := keys.Get("tool_call_id").Text()
	switch text := content.Text(); {
	case content.Type == span.Empty, d.role == RoleAssistant && blocks && (text == "null" || text == "[]"):
	case name == "thinking":
		d.role = RoleAssistant
		r.addFlatPart(&d, Part{Type: PartReasoning, Text: text})
	case blocks:
		r.addFlatContent(&d, text, callID)
	default:
		r.addPlainContent(&d, text, callID)
	}
	calls, _ := groupByIndex(keys, "tool_calls.")
	if len(calls) > 0 {
		d.parts = slices.DeleteFunc(d.parts, func(p Part) bool { return p.Type == PartToolCall })
	}
	for _, call := range calls {
		part := Part{ID: call.Get("id").Text(), Name: cmp.Or(call.Get("name").Str, call.Get("function.name").Str)}
		if call.Get("name").Type == span.Empty && call.Get("function.name").Type == span.Empty {
			d.noteLoss(r.lossIfAbsent())
		}
		r.addFlatCall(&d, part, call, "arguments", "function.arguments")
	}
	if call := keys.Get("function_call.name").Str; call != "" && len(calls) == 0 {
		r.addFlatCall(&d, Part{Name: call}, keys, "function_call.arguments")
	}
	r.checkFlatKeys(&d, keys, "content")
	return d
}
