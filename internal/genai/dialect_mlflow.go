package genai

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// mlflow is MLflow Tracing. Every value is JSON in a string, and inputs and outputs are those of the function that it wrapped.
var mlflow = dialect{
	name:    "mlflow",
	matches: func(r *Reader) bool { return r.attributes.has("mlflow.spanType") },
	read:    (*Reader).readMLflow,
	remedies: map[Loss]string{
		NotRecorded:          "turn on MLflow's autolog for the model's SDK, or set the span's inputs and outputs to the request and the response",
		AttributesDropped:    "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT from 128: a streamed reply's calls are only in its events",
		InstrumentationFault: "MLflow leaves the calls out of a LangChain model's span: analyze whole traces offline, or turn on autolog for the provider's SDK too",
	},
	faultFinish: FinishToolCalls,
}

const (
	mlflowInputs  = "mlflow.spanInputs"
	mlflowOutputs = "mlflow.spanOutputs"
)

// mlflowOperations translates the span types that are not among operationAliases.
var mlflowOperations = map[string]string{"CHAT_MODEL": operationChat, "PARSER": operationWorkflow, "UNKNOWN": operationWorkflow}

// mlflowProviders has the message formats that name a provider.
var mlflowProviders = setOf("openai anthropic gemini bedrock groq mistral")

// mlflowJSON returns the JSON under the first of the keys that the span has, or "" if that holds nothing.
func (r *Reader) mlflowJSON(keys ...string) string {
	if text := r.attributes.text(keys...); text != "null" && !isOmitted(text) {
		return text
	}
	return ""
}

func (r *Reader) mlflowValue(keys ...string) rawjson.Value {
	v, _ := r.json.Parse(r.mlflowJSON(keys...))
	return v
}

// mlflowText returns a string without the quotes that MLflow gives it.
func (r *Reader) mlflowText(keys ...string) string { return r.unquoted(r.mlflowJSON(keys...)) }

func (r *Reader) unquoted(text string) string {
	if v, _ := r.json.Parse(text); v.Kind() == rawjson.String {
		return v.Str()
	}
	return text
}

func (r *Reader) readMLflow() {
	a, rec := &r.attributes, &r.record
	metadata := r.mlflowValue("metadata") // LangChain's
	rec.Conversation = cmp.Or(r.unquoted(rec.Conversation), r.conversationIn(metadata), r.mlflowValue("kwargs").Get("run_config").Get("group_id").Str())
	spanType := r.mlflowText("mlflow.spanType")
	switch {
	case spanType == "UNKNOWN" && a.has("mlflow.chat.tokenUsage") && a.has("mlflow.llm.model"):
		spanType = operationChat
	case spanType == "UNKNOWN" && rec.Conversation == "" && !a.has("mlflow.chat.tokenUsage"):
		r.readConventions() // It is any function with the decorator, unless it says more.
		return
	case strings.HasSuffix(r.span.Name, ".count_tokens"):
		spanType = "count_tokens"
	case spanType == "TOOL" && r.mlflowJSON(mlflowInputs) == "" && r.mlflowValue(mlflowOutputs).Get("triggered").Set():
		spanType = operationGuardrail
	}
	r.readMetadata(cmp.Or(mlflowOperations[spanType], spanType))
	rec.Agent = cmp.Or(rec.Agent, metadata.Get("lc_agent_name").Str())
	if a.has("handoffs") { // An agent of the OpenAI Agents SDK. Other agents' spans are named after a function.
		rec.Agent = r.span.Name
	}
	inputs, outputs := r.mlflowJSON(mlflowInputs), r.mlflowJSON(mlflowOutputs)
	switch {
	case inputs == "" && outputs == "" || a.has("gen_ai.operation.name"):
		r.readContent() // MLflow's server gives a type to the spans that it receives.
	case rec.Kind == ToolRun:
		r.readTracedRun(inputs, outputs, rawjson.Value.Text, rawjson.Value.Raw)
	case rec.Kind == Retrieval:
		r.readTracedSearch(inputs, outputs)
	case rec.Kind == ModelCall:
		r.readMLflowRequest(inputs)
		r.readMLflowReply(outputs)
	}
	if rec.Kind == ToolRun {
		rec.Run.CallID = cmp.Or(r.mlflowText("tool_call_id"), rec.Run.CallID)
		return
	}
	r.readMLflowModel(metadata)
	r.readMLflowUsage()
}

func (r *Reader) readMLflowModel(metadata rawjson.Value) {
	rec := &r.record
	rec.RequestModel = cmp.Or(r.mlflowText("mlflow.llm.model"), rec.RequestModel)
	if rec.Kind != ModelCall {
		return
	}
	if rec.ResponseModel == "" {
		rec.RequestModel = cmp.Or(rec.RequestModel, metadata.Get("ls_model_name").Str(), r.mlflowText("model"))
	}
	rec.Provider = cmp.Or(r.mlflowText("mlflow.llm.provider"), metadata.Get("ls_provider").Str(), rec.Provider)
	if format := r.mlflowText("mlflow.message.format"); rec.Provider == "" && mlflowProviders[format] {
		rec.Provider = format
	}
	if strings.HasPrefix(r.span.Name, "BedrockRuntime.") {
		rec.Provider = providerBedrock
	}
}

func (r *Reader) readMLflowUsage() {
	c := &r.counters
	if r.record.Kind == ModelCall {
		r.readResponseUsage(r.mlflowValue("usage")) // The OpenAI Agents SDK's and LiteLLM's
	}
	usage := r.mlflowValue("mlflow.chat.tokenUsage")
	if !usage.Set() {
		return
	}
	*c = anthropicUsage.read(usage) // MLflow has taken Anthropic's names, but not always their meaning.
	c.cacheIs, c.dollars = included, DollarsOf(r.mlflowValue("mlflow.llm.cost").Get("total_cost").Text())
	switch format := r.mlflowText("mlflow.message.format"); {
	case format == ProviderAnthropic:
		c.cacheIs, c.total = excludedMaybeOmitted, count.Count{} // Its total is only the sum of the two.
	case format == "gemini":
		c.reasoningIs = excluded
	case r.record.Provider == providerBedrock && format != "langchain":
		c.cacheIs = excluded
	}
}

func (r *Reader) readMLflowRequest(inputs string) {
	rec := &r.record
	r.readInvocationParameters(r.mlflowJSON("invocation_params"))
	if r.isAgentsResponse() {
		r.readSystem(r.mlflowText("instructions"))
		r.readToolsText(r.mlflowJSON("tools"))
		r.readFormat(r.mlflowValue("text").Get("format"))
		rec.MaxTokens = countOf(r.mlflowValue("max_output_tokens"))
		rec.Request.PreviousResponseID = r.mlflowText("previous_response_id")
		rec.Request.HistoryOnServer = rec.Request.PreviousResponseID != "" || r.mlflowJSON("conversation") != ""
		if strings.HasPrefix(inputs, `"`) {
			inputs = `{"input":` + inputs + "}"
		}
	}
	if strings.HasPrefix(r.span.Name, "BedrockRuntime.invoke_model") {
		inputs = r.mlflowValue(mlflowInputs).Get("body").Text()
	}
	r.readArguments(inputs)
	// This copy comes last, since MLflow drops from a schema what its own model of one lacks.
	r.readToolsText(r.mlflowJSON("mlflow.chat.tools"))
	rec.Shows.HistoryCalls = true
	// Some versions rewrite LangChain's messages, a list, as an object in OpenAI's shape.
	if r.mlflowText("mlflow.message.format") != "langchain" || strings.HasPrefix(inputs, "[") {
		rec.Shows.HistorySignatures = true
	}
}

// isAgentsResponse reports whether the span is the OpenAI Agents SDK's own, with a response's members as its attributes.
func (r *Reader) isAgentsResponse() bool { return r.mlflowText("object") == "response" }

func (r *Reader) readMLflowReply(outputs string) {
	rec := &r.record
	if r.isAgentsResponse() {
		r.setResponseID(r.mlflowText("id"))
		rec.ResponseModel = r.mlflowText("model")
		r.noteFinish(FinishOf(r.mlflowValue("incomplete_details").Get("reason").Str()))
	}
	if restored := r.attributes.text(restoredReplyKey); restored != "" {
		r.readResponse(restored)
		return
	}
	streamLoss := r.readMLflowStream()
	r.readReturned(outputs)
	r.showSignaturesSeen()
	switch {
	case rec.ReplyLoss != "":
	case streamLoss != "" && !hasPart(rec.Reply.Parts, PartToolCall):
		rec.ReplyLoss = streamLoss
	case r.mayLackCalls(strippedMessage(r.mlflowValue(mlflowOutputs))):
		rec.ReplyLoss = InstrumentationFault
	case r.mlflowText("mlflow.message.format") == ProviderAnthropic && strings.HasSuffix(r.span.Name, ".stream"):
		r.distrustClosedArguments()
	}
}

// readMLflowStream reads the chunks in the span's events. The reply that MLflow itself makes of OpenAI's chat
// chunks has only their text, so it returns a Loss if there may have been calls in chunks that are not there.
func (r *Reader) readMLflowStream() Loss {
	var chunks stream
	var loss Loss
	next := 0
	for i := range r.span.Events {
		event := &r.span.Events[i]
		index, isChunk := strings.CutPrefix(event.Name, "mlflow.chunk.item.")
		if !isChunk {
			continue
		}
		if index != strconv.Itoa(next) {
			loss = cmp.Or(loss, AttributesDropped)
		}
		mark := r.json.Mark()
		chunk, chunkLoss := r.parse(event.Attributes.Get("mlflow.chunk.value").Text())
		chunks.add(r, chunk)
		r.json.Release(mark)
		loss, next = cmp.Or(loss, chunkLoss), next+1
	}
	if r.span.DroppedEvents > 0 {
		loss = cmp.Or(loss, AttributesDropped)
	}
	r.noteFinish(FinishOf(chunks.finish)) // MLflow writes "stop" if the last chunk has only usage.
	switch {
	case chunks.seen && loss == "":
		r.setReply(chunks.reply())
	case chunks.seen && chunks.finish != "" && len(chunks.calls) == 0 && loss == AttributesDropped:
		// The oldest events are dropped, and a reply's calls come last.
	case (chunks.seen || r.mlflowText("stream") == "true" && strings.HasSuffix(r.span.Name, "Completions")) && r.mayHaveTools():
		return cmp.Or(loss, InstrumentationFault)
	}
	return ""
}

func (r *Reader) mayHaveTools() bool {
	tools := r.record.Request.Tools
	return tools == nil || len(tools.Tools) > 0
}
