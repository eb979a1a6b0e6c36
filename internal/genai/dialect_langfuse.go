package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// DialectLangfuse is a Record's Dialect for the spans of Langfuse's SDKs.
const DialectLangfuse = "langfuse"

// The attributes that Langfuse's SDKs write, and under which the reader of its exports puts an observation's fields.
const (
	LangfuseType       = "langfuse.observation.type"
	LangfuseModel      = "langfuse.observation.model.name"
	LangfuseParameters = "langfuse.observation.model.parameters"
	LangfuseUsage      = "langfuse.observation.usage_details"
	LangfuseCost       = "langfuse.observation.cost_details"
	LangfuseInput      = "langfuse.observation.input"
	LangfuseOutput     = "langfuse.observation.output"
	// LangfuseMetadata is the prefix of each key of the observation's metadata.
	LangfuseMetadata = "langfuse.observation.metadata."
)

// langfuse is Langfuse's SDKs. It comes last among the dialects, since applications add its attributes to any other's spans.
var langfuse = dialect{
	name:    DialectLangfuse,
	matches: func(r *Reader) bool { return r.attributes.has(LangfuseType, LangfuseModel) },
	read:    (*Reader).readLangfuse,
	remedies: map[Loss]string{
		NotRecorded: "record the messages as the generation's input and the model's message as its output; in an export, include the io and metadata fields",
	},
}

func (r *Reader) readLangfuse() {
	operation := r.langfuseOperation()
	if operation == "" {
		return
	}
	if r.readMetadata(operation); r.record.Operation == OperationAgent {
		r.record.Agent = cmp.Or(r.record.Agent, r.span.Name)
	}
	r.readContent()
}

var langfuseOperations = map[string]string{
	"agent": OperationAgent, "chain": operationWorkflow, "tool": operationTool, "retriever": operationRetrieval, "embedding": operationEmbed,
}

// langfuseOperation returns the operation that an observation's type stands for, or "" for a plain span.
func (r *Reader) langfuseOperation() string {
	a := &r.attributes
	name := strings.ToLower(a.text(LangfuseType))
	switch {
	case a.has("gen_ai.operation.name"):
		return a.text("gen_ai.operation.name")
	case langfuseOperations[name] != "":
		return langfuseOperations[name]
	case a.hasPrefix("gen_ai.") && r.impliedOperation() != "":
		return r.impliedOperation()
	case GeneratesNothing(a.text(LangfuseModel)):
		return operationEmbed
	case a.has(LangfuseModel): // Up to version 3.3, the Python SDK leaves some generations the type of a span.
		return operationChat
	case name != "generation":
		return ""
	case a.has(LangfuseUsage) || r.span.Failed || isWrapper(a.text(LangfuseOutput), ""):
		return operationChat
	}
	return operationWorkflow // Applications give this type to their own functions too.
}

// readLangfuseFields fills in, from Langfuse's attributes, what the span's own dialect did not find.
// Langfuse stores content there in place of the attributes that it took it from.
func (r *Reader) readLangfuseFields() {
	a, rec := &r.attributes, &r.record
	if !a.has(LangfuseType, LangfuseModel, LangfuseInput, LangfuseOutput, LangfuseUsage) {
		return
	}
	if strings.EqualFold(a.text("langfuse.observation.level"), "error") {
		rec.Failed, rec.ErrorText = true, cmp.Or(rec.ErrorText, a.text("langfuse.observation.status_message"))
	}
	input, output := a.get(LangfuseInput), a.get(LangfuseOutput)
	switch rec.Kind {
	case ToolRun:
		if run := &rec.Run; run.Arguments == "" && run.Result == "" {
			run.CallID = cmp.Or(run.CallID, a.text(LangfuseMetadata+"tool_call_id"))
			r.readRun(input, output)
			run.Arguments = r.keywordArguments(run.Arguments)
		}
		return
	case Retrieval:
		if rec.Search.Loss != "" && input.Type != span.Empty {
			r.readQuery(input)
			r.readDocuments(r.parse(output.Text()))
		}
	case ModelCall:
		rec.Provider = cmp.Or(rec.Provider, a.text("langfuse.observation.metadata.ls_provider"))
		r.readLangfuseSettings()
		r.readLangfuseInput(r.keywordArguments(input.Text()))
		r.readLangfuseOutput(output.Text())
	}
	// Another dialect may have left out a model or a usage that only repeats a call's.
	if rec.Kind != ModelCall && rec.Dialect != DialectLangfuse {
		return
	}
	if rec.RequestModel == "" && rec.ResponseModel == "" {
		rec.RequestModel = a.text(LangfuseModel)
	}
	r.readLangfuseUsage()
}

// keywordArguments returns a function's arguments by name, if text has them as a Python decorator does, under "kwargs". Else it returns text.
func (r *Reader) keywordArguments(text string) string {
	if !strings.HasPrefix(text, `{"args":`) {
		return text
	}
	if v, _ := r.json.Parse(text); v.Get("kwargs").Set() && !v.Get("args").Head().Set() {
		return v.Get("kwargs").Raw()
	}
	return text
}

func (r *Reader) readLangfuseSettings() {
	a, rec := &r.attributes, &r.record
	settings, _ := r.json.Parse(a.text(LangfuseParameters))
	rec.MaxTokens = rec.MaxTokens.Or(countOf(settings.Any("max_completion_tokens", "max_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens")))
	if format := cmp.Or(a.text(LangfuseMetadata+"response_format"), settings.Get("response_format").Text()); strings.HasPrefix(format, "{") {
		r.readOutputSchema(format)
	}
}
