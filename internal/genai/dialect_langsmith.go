package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/pyrepr"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// langSmith is the OpenTelemetry export of LangSmith's SDKs: a span for each run, with the run's inputs and outputs as JSON.
var langSmith = dialect{
	name:    "langsmith",
	matches: func(r *Reader) bool { return r.attributes.has("langsmith.span.kind") },
	read:    (*Reader).readLangSmith,
	remedies: map[Loss]string{
		NotRecorded:          "unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS",
		InstrumentationFault: "the client closes a stream's arguments that the token limit cut off: raise max_tokens",
	},
	faultFinish: FinishLength,
}

const langSmithMetadata = "langsmith.metadata."

// BlockSpanName is the name of each span for which MayBeOneBlock can hold.
const BlockSpanName = "claude.assistant.turn"

// MayBeOneBlock reports whether a call's span, by its name and usage, may hold only one block of a reply. Earlier versions
// of LangSmith's integration for the Claude Agent SDK write a run for each block, and give it no usage of its own.
func MayBeOneBlock(spanName string, usage *Usage) bool {
	return spanName == BlockSpanName && (usage.Estimated() || !usage.Output.Known())
}

// pythonError begins a run's error, which is the exception as Python prints it and then its traceback.
var pythonError = lazy.Regexp(`^([A-Z]\w*)\(`)

func (r *Reader) readLangSmith() {
	a, rec := &r.attributes, &r.record
	operation := strings.ToLower(a.text("langsmith.span.kind"))
	if operation == "parser" || operation == "prompt" {
		operation = operationWorkflow
	}
	r.readMetadata(operation)
	rec.Agent = cmp.Or(rec.Agent, a.text("langsmith.metadata.lc_agent_name"))
	if operation != "llm" && r.span.ScopeName == "langsmith" {
		// The exporter copies counts and an id from any reply that passes through a run.
		r.setOperation(operation)
		r.counters, rec.ResponseID = counters{}, ""
	}
	for i := range r.span.Events {
		if match := pythonError().FindStringSubmatch(r.span.Events[i].Attributes.Get("exception.message").Str); match != nil && r.span.Failed {
			rec.ErrorType = match[1]
		}
	}
	inputs, outputs := r.langSmithJSON("gen_ai.prompt"), r.langSmithJSON("gen_ai.completion")
	switch {
	case !strings.HasPrefix(inputs, "{") && !strings.HasPrefix(outputs, "{"):
		r.readContent() // Applications set the kind on spans of their own too.
	case rec.Kind == ModelCall:
		r.readLangSmithContent(inputs, outputs)
	case rec.Kind == ToolRun && a.has("langsmith.metadata.triggered"):
		r.setOperation(operationGuardrail)
		rec.Run = Run{}
	case rec.Kind == ToolRun:
		r.readTracedRun(inputs, outputs, r.langSmithArguments, langSmithResult)
	case rec.Kind == Retrieval:
		r.readTracedSearch(inputs, outputs)
	}
	if rec.Kind == ModelCall {
		r.readLangSmithMetadata()
	}
}

// langSmithJSON returns a run's inputs or outputs, which the Python SDK hands over as bytes.
func (r *Reader) langSmithJSON(key string) string {
	if v := r.attributes.get(key); v.Type == span.Bytes {
		return v.Str
	}
	return r.attributes.text(key)
}

func (r *Reader) readLangSmithContent(inputs, outputs string) {
	a, rec := &r.attributes, &r.record
	r.readInvocationParameters(a.text("langsmith.metadata.invocation_params", "langsmith.metadata.ls_invocation_params"))
	// LangChain copies the settings of a call to its metadata.
	settings := requestBody{r: r}
	for _, key := range []string{"tools", "response_format", "output_config", "output_format", "text", "previous_response_id"} {
		if text := a.text(langSmithMetadata + key); key == "previous_response_id" && text != "" {
			rec.Request.PreviousResponseID, rec.Request.HistoryOnServer = text, true
		} else if text != "" {
			_, _ = settings.readMember(key, text) // A user's own metadata may have the same key, and any value.
		}
	}
	if strings.HasPrefix(inputs, `{"args":`) { // The JavaScript SDK lists the arguments of a function that is given several.
		if v, _ := r.json.Parse(inputs); v.Get("args").Head().Set() {
			inputs = v.Get("args").Head().Raw()
		}
	}
	if strings.Contains(inputs, `"model_parameters"`) { // LiteLLM's callback has the tools and the format there.
		v, _ := r.json.Parse(inputs)
		r.readRequest(v.Get("model_parameters").Text())
	}
	r.readArguments(inputs)
	rec.Shows.HistoryCalls, rec.Shows.HistorySignatures = true, true

	// The tracing of the OpenAI Agents SDK moves all of a response but its output to the metadata.
	if a.text("langsmith.metadata.object") == "response" {
		r.setResponseID(a.text("langsmith.metadata.id"))
		details, _ := r.json.Parse(a.text("langsmith.metadata.incomplete_details"))
		r.noteFinish(FinishOf(details.Get("reason").Str()))
	}
	r.readReturned(outputs)
	r.showSignaturesSeen()
	if rec.Finish == FinishLength && a.text("langsmith.metadata.ls_provider") == ProviderAnthropic {
		if request, _ := r.json.Parse(inputs); request.Get("stream").True() {
			r.distrustClosedArguments() // wrap_anthropic joins the events with the SDK's own code.
		}
	}
}

func (r *Reader) readLangSmithMetadata() {
	a, rec := &r.attributes, &r.record
	// The exporter's own gen_ai.system is a guess from the model's name.
	rec.Provider = cmp.Or(a.text("langsmith.metadata.ls_provider"), rec.Provider)
	rec.RequestModel = cmp.Or(a.text("langsmith.metadata.ls_model_name"), rec.RequestModel)
	rec.MaxTokens = rec.MaxTokens.Or(a.count("langsmith.metadata.ls_max_tokens"))
	usage, _ := r.json.Parse(a.text("langsmith.metadata.usage_metadata"))
	r.readResponseUsage(usage)
	r.counters.cacheIs, r.counters.reasoningIs = included, included
}

// langSmithArguments returns a tool's arguments, which LangChain records as one string: in JSON, or as Python prints them.
func (r *Reader) langSmithArguments(inputs rawjson.Value) string {
	text := inputs.Get("input").Str()
	if countMembers(inputs) != 1 || !strings.HasPrefix(text, "{") {
		return inputs.Raw()
	}
	if _, err := r.json.Parse(text); err != nil && strings.HasPrefix(text, "{'") {
		if converted, err := pyrepr.JSON(text); err == nil {
			return converted
		}
	}
	return text
}

// langSmithResult returns the JSON of a tool's result. Outputs are always an object, which is empty if they were hidden.
func langSmithResult(outputs rawjson.Value) string {
	switch result := outputs.Any("output", "outputs"); {
	case countMembers(outputs) == 0:
		return ""
	case countMembers(outputs) == 1 && result.Set():
		return result.Raw()
	}
	return outputs.Raw()
}
