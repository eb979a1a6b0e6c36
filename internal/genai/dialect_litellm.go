package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/pyrepr"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// LiteLLM describes a call on a span of its own or, by default, on the application's span if there is one.
// Below either it adds a raw span with the provider's own request and response (dialect_litellm_raw.go).
const (
	DialectLiteLLM       = "litellm"
	DialectLiteLLMParent = "litellm-parent"
	DialectLiteLLMRaw    = "litellm-raw"
)

const liteLLMScope = "litellm"

var liteLLMRemedies = map[Loss]string{
	NotRecorded:    "leave turn_off_message_logging unset and the otel callback's message_logging on",
	partlyRecorded: "LiteLLM records this only on its raw_gen_ai_request spans, and not for streams: export those spans, and do not stream",
	Redacted:       "unset turn_off_message_logging and redact after the repair processor; then analyze with --verdicts recorded",
	InstrumentationFault: "LiteLLM has the Responses API's replies, and tool calls under its Phoenix and Langfuse callbacks, only on its " +
		"raw_gen_ai_request spans, and not for streams: export those spans and do not stream, or use its otel callback with completion()",
}

// liteLLM is a span that LiteLLM started: that of one call, or of one request to its proxy.
var liteLLM = dialect{
	name:     DialectLiteLLM,
	matches:  func(r *Reader) bool { return r.span.ScopeName == liteLLMScope || r.span.Name == "litellm_request" },
	read:     (*Reader).readLiteLLM,
	remedies: liteLLMRemedies,
}

// liteLLMParent is an application's span on which LiteLLM wrote each call over the one before. It is read as the last call.
var liteLLMParent = dialect{
	name: DialectLiteLLMParent,
	matches: func(r *Reader) bool {
		a := &r.attributes
		// Many tools push the oldest keys off the span, and those that are left are in no other instrumentation's mix.
		return a.has("metadata.usage_object") || r.hasLiteLLMCallbackKeys() ||
			r.span.DroppedAttributes > 0 && !a.has("llm.request.type") && a.has("gen_ai.output.messages") && a.hasPrefix("llm.request.functions.")
	},
	read: func(r *Reader) {
		sure := r.forgetEarlierCalls()
		if r.readLiteLLM(); !sure && r.attributes.has("gen_ai.completion.0.function_call.name") {
			r.record.ReplyLoss = cmp.Or(r.record.ReplyLoss, InstrumentationFault)
		}
	},
	remedies: map[Loss]string{
		NotRecorded: liteLLMRemedies[NotRecorded], Redacted: liteLLMRemedies[Redacted],
		partlyRecorded: RemedyForOverwriting, InstrumentationFault: RemedyForOverwriting,
	},
}

// RemedyForOverwriting says how to keep LiteLLM from writing on the application's spans.
const RemedyForOverwriting = "set USE_OTEL_LITELLM_REQUEST_SPAN=true, so that LiteLLM gives each call a span of its own"

// hasLiteLLMCallbackKeys tells LiteLLM's callbacks for Phoenix, Arize and Langfuse from OpenInference, most of whose keys they use.
func (r *Reader) hasLiteLLMCallbackKeys() bool {
	a := &r.attributes
	return a.has("llm.is_streaming") && a.has("openinference.span.kind") && a.has("llm.request.type") && !a.has("metadata.usage_object")
}

// Some of LiteLLM's keys, in the order in which its otel callback and its other callbacks write them for each call.
var (
	liteLLMKeyOrder         = []string{"metadata.usage_object", "gen_ai.request.model", "llm.request.type", "gen_ai.system", "llm.is_streaming"}
	liteLLMCallbackKeyOrder = []string{"metadata", "llm.model_name", "llm.request.type", "llm.is_streaming", "openinference.span.kind"}
)

// forgetEarlierCalls hides the attributes that only an earlier call wrote. Python moves a key to the end when it is
// set again, so those stand before the metadata, with which each call begins. It returns false if the keys have lost their order.
func (r *Reader) forgetEarlierCalls() (sure bool) {
	list, order := r.attributes.list, liteLLMKeyOrder
	if r.hasLiteLLMCallbackKeys() {
		order = liteLLMCallbackKeyOrder
	}
	places := make([]int, len(order))
	for i, key := range order {
		places[i] = slices.IndexFunc(list, func(a span.Attribute) bool { return a.Key == key })
	}
	if places[0] < 0 {
		return r.span.DroppedAttributes > 0 && !r.keysWereSorted() // Whatever was older than the metadata was dropped before it.
	}
	isOfACall := func(a span.Attribute) bool {
		family, _, _ := strings.Cut(a.Key, ".")
		return slices.Contains([]string{"gen_ai", "llm", "langfuse", "error"}, family) && a.Key != "gen_ai.agent.name"
	}
	// A collector that deletes a key moves the last one into its place.
	start := slices.IndexFunc(list, func(a span.Attribute) bool { return strings.HasPrefix(a.Key, "metadata") })
	if !slices.IsSorted(places) || slices.ContainsFunc(list[start:places[0]], isOfACall) {
		return false
	}
	r.attributes.list = append(slices.DeleteFunc(slices.Clone(list[:start]), isOfACall), list[start:]...)
	return true
}

func (r *Reader) readLiteLLM() {
	a, rec := &r.attributes, &r.record
	operation := a.text("gen_ai.operation.name", "llm.request.type", "openinference.span.kind")
	if operation == "completion" || operation == "" && a.has("llm.token_count.completion") {
		operation = operationChat
	}
	r.readMetadata(operation)
	callback := !a.has("metadata.usage_object") && a.has("openinference.span.kind", "llm.token_count.total")
	switch {
	case callback && rec.Kind != ModelCall:
		r.readOpenInference()
	case callback:
		r.readLiteLLMCallback()
	default:
		r.readLiteLLMUsage(r.parseCounts(a.text("metadata.usage_object")))
		if r.readContent(); rec.Kind == ModelCall {
			r.readFlatRequest()
			r.readLiteLLMReply()
		}
	}
	if rec.Kind == ModelCall {
		r.findLiteLLMGaps()
		r.unwrapJSONTool()
	}
}

// parseCounts reads nested objects of counts, in JSON or as Python prints them. Of a text that was cut, it keeps the whole counts.
func (r *Reader) parseCounts(text string) rawjson.Value {
	if converted, _ := pyrepr.JSON(text); converted != "" {
		text = converted
	}
	v, loss := r.parse(text)
	if loss == CutBySDK {
		text = text[:max(0, strings.LastIndexByte(text, ','))]
		v, _ = r.json.Parse(text + strings.Repeat("}", max(0, strings.Count(text, "{")-strings.Count(text, "}"))))
	}
	return v
}

// readLiteLLMUsage takes the details of the counts from LiteLLM's usage object, which has OpenAI's shape for every provider.
func (r *Reader) readLiteLLMUsage(usage rawjson.Value) {
	c, details := &r.counters, openAIUsage.read(usage)
	c.cacheRead, c.cacheWrite, c.cacheWrite1h = c.cacheRead.Or(details.cacheRead), c.cacheWrite.Or(details.cacheWrite), c.cacheWrite1h.Or(details.cacheWrite1h)
	c.reasoning, c.audioInput, c.audioOutput = c.reasoning.Or(details.reasoning), c.audioInput.Or(details.audioInput), c.audioOutput.Or(details.audioOutput)
	c.image, c.cacheIs, c.reasoningIs = cmp.Or(c.image, details.image), included, included
	r.readExtras(usage)
	if hidden := r.attributes.text("hidden_params"); c.dollars == 0 && hidden != "" {
		v, _ := r.json.Parse(hidden)
		c.dollars = DollarsOf(v.Get("response_cost").Text())
	}
}

// answeredByLiteLLM reports whether the reply came from LiteLLM's own cache. Its counts are then those of the call that filled that.
func (r *Reader) answeredByLiteLLM() bool {
	a := &r.attributes
	hidden, _ := r.parse(a.text("hidden_params"))
	return hidden.Get("cache_key").Str() != "" || a.isTrue("cache_hit") && a.has("litellm_call_id") // The latter are on MLflow's span.
}

// readLiteLLMReply adds the calls to the reply, whose message has no parts for them.
func (r *Reader) readLiteLLMReply() {
	a, rec := &r.attributes, &r.record
	switch {
	case !a.has("gen_ai.output.messages"):
		r.readFlatReply(true)
	case rec.ReplyLoss != "" || hasPart(rec.Reply.Parts, PartToolCall):
	case a.has("gen_ai.completion.0.function_call.name", "gen_ai.completion.0.function_call.arguments"):
		text := rec.Reply.Parts
		rec.ReplyLoss = NotRecorded
		if r.readFlatReply(true); !hasAnswer(rec.Reply.Parts) {
			rec.Reply = r.newMessage(RoleAssistant, slices.Concat(text, rec.Reply.Parts))
		}
	case rec.Finish == FinishToolCalls:
		rec.ReplyLoss = InstrumentationFault
	}
}

// readLiteLLMCallback reads a call in OpenInference's keys. Its input.value and output.value are plain text, not the provider's JSON.
func (r *Reader) readLiteLLMCallback() {
	a, rec := &r.attributes, &r.record
	r.readOpenInferenceMetadata()
	r.setResponseID(a.text("llm.response.id"))
	rec.ResponseModel = cmp.Or(rec.ResponseModel, a.text("llm.response.model"))
	metadata, _ := r.json.Parse(a.text("metadata"))
	r.readLiteLLMUsage(metadata.Get("usage_object"))

	r.readContent()
	r.readRequest(a.text("llm.invocation_parameters"))
	r.readFlatTools("llm.tools.")
	if input := a.text(LangfuseInput); strings.HasPrefix(input, "{") {
		r.readRequest(input)
	} else {
		r.readHistory(input)
	}
	r.readOpenInferenceHistory()

	if output := a.text(LangfuseOutput); output != "" {
		r.readLangfuseCallbackReply(output)
		return
	}
	// These keys have a reply's text and not its calls, and no finish reason says whether there were any.
	if r.readOpenInferenceReply(); rec.ReplyLoss == "" && len(rec.Reply.Parts) == 0 {
		rec.ReplyLoss = InstrumentationFault
	}
}

// readLangfuseCallbackReply reads one message, or a list of items in which arguments that are no JSON have become {}.
func (r *Reader) readLangfuseCallbackReply(output string) {
	v, loss := r.parse(output)
	d := draft{loss: loss}
	if v.Kind() == rawjson.Object {
		d.addMessage(v)
	}
	for item := range v.Elements() {
		if item.Get("role").Str() == "reasoning_summary" {
			d.addReasoning(item)
		} else {
			d.addMessage(item)
		}
	}
	if len(d.parts) == 0 || slices.ContainsFunc(d.parts, func(p Part) bool { return p.Type == PartToolCall && p.Text == "{}" }) {
		d.noteLoss(InstrumentationFault)
	}
	r.setReply(&d)
}

// findLiteLLMGaps finds what the span leaves out, which depends on the version, the callback and the API.
func (r *Reader) findLiteLLMGaps() {
	request := &r.record.Request
	calls, results, blank := 0, 0, false
	for _, m := range request.Messages {
		blank = blank || m.Role == RoleUser && len(m.Parts) == 0
		for i := range m.Parts {
			if m.Parts[i].Type == PartToolCall {
				calls++
			} else if m.Role == RoleTool {
				results++
			}
		}
	}
	r.record.Shows.HistoryCalls = calls == results
	if !strings.HasSuffix(r.attributes.text("llm.request.type", "gen_ai.operation.name"), "responses") {
		return
	}
	// The Responses API's reply and instructions are left out, and its calls, results and reasoning become empty messages of the user.
	if r.record.ReplyLoss == NotRecorded && request.MessagesLoss != NotRecorded && !r.span.Failed {
		r.record.ReplyLoss = InstrumentationFault
	}
	if request.System.Value == "" {
		request.SystemLoss = cmp.Or(request.SystemLoss, NotRecorded)
	}
	if blank {
		request.Messages, request.MessagesLoss = nil, InstrumentationFault
	}
}

// jsonTool is the tool through which LiteLLM gets structured output from a provider that has no response format.
const jsonTool = "json_tool_call"

// unwrapJSONTool takes that tool's schema as the output's, and a call of it as the text that the application was given.
func (r *Reader) unwrapJSONTool() {
	rec := &r.record
	if tools := rec.Request.Tools; tools != nil {
		if at := slices.IndexFunc(tools.Tools, func(t Tool) bool { return t.Name == jsonTool }); at >= 0 {
			rec.Request.WantsJSON, rec.Request.OutputSchema = true, cmp.Or(rec.Request.OutputSchema, tools.Tools[at].Schema)
		}
	}
	at := slices.IndexFunc(rec.Reply.Parts, func(p Part) bool { return p.Type == PartToolCall && p.Name == jsonTool })
	if at < 0 {
		return
	}
	parts := slices.Clone(rec.Reply.Parts)
	answer := Part{Type: PartText, Text: parts[at].Text}
	parts = slices.DeleteFunc(parts, func(p Part) bool { return p.Type == PartText || p.Name == jsonTool })
	rec.Reply, rec.Request.WantsJSON = r.newMessage(RoleAssistant, append(parts, answer)), true
	if rec.Finish == FinishToolCalls && !hasPart(parts, PartToolCall) {
		rec.Finish = FinishStop
	}
}
