package genai

import (
	"cmp"
	"strings"
)

// conventions is the OpenTelemetry GenAI conventions, under their current and their older names.
var conventions = dialect{name: "otel", read: (*Reader).readConventions, remedies: map[Loss]string{
	NotRecorded: "turn on content capture, which in OpenTelemetry's own instrumentations is OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT (true, or span_only where it takes a mode); " +
		"if content goes to logs, analyze those too; if the spans do hold content, it is under keys that spanmend does not read",
}}

// OperationAgent is the operation of an agent's span.
const OperationAgent = "invoke_agent"

// The other operations that dialects are translated to.
const (
	operationChat      = "chat"
	operationComplete  = "text_completion"
	operationTool      = "execute_tool"
	operationWorkflow  = "invoke_workflow"
	operationRetrieval = "retrieval"
	operationEmbed     = "embeddings"
	operationGuardrail = "guardrail"
)

var operationKinds = map[string]Kind{
	operationChat: ModelCall, operationComplete: ModelCall, "generate_content": ModelCall,
	operationTool:  ToolRun,
	OperationAgent: Container, operationWorkflow: Container, "agent_step": Container, "plan": Container,
	operationRetrieval: Retrieval,
	"search_memory":    Memory, "create_memory": Memory, "update_memory": Memory, "upsert_memory": Memory, "delete_memory": Memory,
}

// operationAliases translates what instrumentations write in place of the conventions' operations.
var operationAliases = map[string]string{
	"llm_call": operationChat, "call_llm": operationChat, "llm": operationChat, "responses": operationChat,
	"completion": operationComplete, "acompletion": operationChat, "aresponses": operationChat, "chat.completions": operationChat,
	"tool_call": operationTool, "tool": operationTool,
	"agent_call": OperationAgent, "agent": OperationAgent,
	"workflow": operationWorkflow, "task": operationWorkflow, "chain": operationWorkflow,
	"execute_event_loop_cycle": "agent_step", "invoke_graph": operationWorkflow, "invoke_swarm": operationWorkflow,
	"retriever": operationRetrieval, "retrieve": operationRetrieval,
	"embedding": operationEmbed, "aembedding": operationEmbed,
}

// setOperation sets the operation and the Kind that follows from it.
func (r *Reader) setOperation(name string) {
	kind, ok := operationKinds[name]
	if !ok && name != "" {
		name = strings.ToLower(name)
		name = cmp.Or(operationAliases[name], name)
		kind = cmp.Or(operationKinds[name], Other)
	}
	r.record.Operation, r.record.Kind = name, kind
}

// impliedOperation infers the operation of a span that names none. It is "" for a span
// that only inherited some GenAI attributes, such as a conversation id.
func (r *Reader) impliedOperation() string {
	a := &r.attributes
	switch first, _, _ := strings.Cut(r.span.Name, " "); {
	case operationKinds[first] != 0 || first == operationEmbed:
		return first
	case a.has("gen_ai.tool.name"):
		return operationTool
	case a.has("gen_ai.request.model") && !a.has("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "gen_ai.output.messages") && GeneratesNothing(first):
		return first
	case a.has("gen_ai.request.model", "gen_ai.response.model", "gen_ai.output.messages"):
		return operationChat
	case a.has("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens") && a.has("gen_ai.agent.name"):
		return OperationAgent
	case a.has("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"):
		return operationChat
	}
	return ""
}

func (r *Reader) readConventions() {
	r.readMetadata("")
	r.readContent()
}

// readMetadata reads all but the content under the conventions' keys: operation, model, ids, usage and request
// settings. Every dialect starts with it. operation, if given, replaces the one that the span names.
func (r *Reader) readMetadata(operation string) {
	a, rec := &r.attributes, &r.record
	if operation = cmp.Or(operation, a.text("gen_ai.operation.name")); operation == "" {
		operation = r.impliedOperation()
	}
	if r.setOperation(operation); r.isMislabelledCall() {
		r.setOperation(operationChat)
	}
	rec.Agent = a.text("gen_ai.agent.name")
	if rec.Kind == ToolRun {
		rec.Run.Name = cmp.Or(a.text("gen_ai.tool.name"), strings.TrimPrefix(r.span.Name, operationTool+" "))
		rec.Run.CallID = a.text("gen_ai.tool.call.id", "gen_ai.tool.call_id")
		if !a.has("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens") {
			return
		}
	}
	rec.Provider, rec.Server = a.text("gen_ai.provider.name", "gen_ai.system"), a.text("server.address")
	rec.RequestModel, rec.ResponseModel = a.text("gen_ai.request.model"), a.text("gen_ai.response.model")
	r.setResponseID(a.text("gen_ai.response.id"))
	rec.MaxTokens = a.count("gen_ai.request.max_tokens", "gen_ai.request.max_output_tokens")
	rec.Finish = firstFinish(a.get("gen_ai.response.finish_reasons", "gen_ai.response.finish_reason", "anthropic.message.stop_reason"))
	r.readCounters()

	switch a.text("gen_ai.output.type", "gen_ai.openai.request.response_format") {
	case "json", "json_object", "json_schema":
		rec.Request.WantsJSON = true
	}
	r.readOutputSchema(a.text("gen_ai.request.structured_output_schema", "gen_ai.output.schema", "ai.schema"))
	rec.Request.PreviousResponseID = a.text("gen_ai.request.previous_response.id", "gen_ai.request.previous_response_id",
		"openai.request.previous_response_id")
	if id := a.text("gen_ai.conversation.id"); isResponseID(id) {
		rec.Request.PreviousResponseID = cmp.Or(rec.Request.PreviousResponseID, id)
	}
	rec.Request.HistoryOnServer = rec.Request.PreviousResponseID != ""
	rec.Request.Compacted = a.isTrue("gen_ai.conversation.compacted") || a.has("anthropic.usage.compaction.input_tokens")
}

// setResponseID keeps the first real id. A placeholder would make all calls look like duplicates of one.
func (r *Reader) setResponseID(id string) {
	if r.record.ResponseID == "" && id != "unknown" && id != "None" && !r.masks.foundIn(id) {
		r.record.ResponseID = id
	}
}

// readOutputSchema reads a JSON Schema, or a response format that holds one.
func (r *Reader) readOutputSchema(text string) {
	if text == "" {
		return
	}
	v, _ := r.parse(text)
	switch v.Get("type").Str() {
	case "text":
	case "json_object", "json_schema":
		r.readFormat(v)
	default:
		r.record.Request.WantsJSON = true
		r.setOutputSchema(unwrap(v, "schema"))
	}
}

// readContent reads the content that suits the Kind under the conventions' keys. What is already read without a Loss stays.
func (r *Reader) readContent() {
	a, rec := &r.attributes, &r.record
	switch rec.Kind {
	case ModelCall, Container:
		r.readSystem(a.text("gen_ai.system_instructions"))
		r.readTools(a.get("gen_ai.tool.definitions"))
		r.readHistoryValue(a.get("gen_ai.input.messages", "gen_ai.prompt"))
		if rec.Kind == ModelCall {
			r.readStreamedItems()
			r.readReply(a.text("gen_ai.output.messages", "gen_ai.completion"))
		}
		r.readEvents()
		rec.Shows.HistoryCalls = true
	case ToolRun:
		r.readRun(a.get("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gen_ai.tool.input"),
			a.get("gen_ai.tool.call.result", "gen_ai.output", "gen_ai.tool.output"))
	case Retrieval:
		r.readQuery(a.get("gen_ai.retrieval.query.text"))
		r.readDocuments(r.parse(a.text("gen_ai.retrieval.documents")))
	case Memory:
		r.readStore(a.text("gen_ai.memory.records"))
	}
}
