package genai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// This file is for tracers that record a function's arguments and its return value as JSON, as LangSmith and MLflow do.

// InheritsModel reports whether a span of this dialect and operation may name a model that it has nothing to do with.
// MLflow takes the name from any chain's state, and LangSmith hands metadata down to every run.
func InheritsModel(dialect, operation string) bool {
	return operation == operationWorkflow && (dialect == mlflow.name || dialect == langSmith.name)
}

// omissions begin what such a tracer prints for an argument that the caller of a Python SDK left out.
var omissions = []string{`"<openai.Omit `, `"<anthropic.Omit `, `"NOT_GIVEN"`}

// isOmitted reports whether the JSON at the start of text stands for an argument that was not given.
func isOmitted(text string) bool {
	for _, omission := range omissions {
		if strings.HasPrefix(text, omission) {
			return true
		}
	}
	return false
}

// readArguments reads a model's request from the arguments of a function: its named ones, or a list of messages.
func (r *Reader) readArguments(text string) {
	if strings.HasPrefix(text, "[") {
		q := requestBody{r: r}
		if _, err := q.readMember("messages", text); err != nil {
			q.history.loss = r.lossOfJSON(text, err)
		}
		r.setHistory(&q.history)
	} else if r.readRequest(text) {
		r.setNoTools(text)
	}
}

// readInvocationParameters reads the tools and settings that LangChain records apart from the messages.
func (r *Reader) readInvocationParameters(text string) {
	r.readRequest(text)
	if v, _ := r.json.Parse(text); v.Get("_type").Set() { // Python's, which holds all that was bound to the model
		r.setNoTools(text)
	}
}

// setNoTools takes a whole request for one that offered no tools, unless it has some in a form that was not read.
func (r *Reader) setNoTools(request string) {
	if r.record.Request.ToolsLoss == "" {
		return
	}
	v, _ := r.json.Parse(request)
	if !unwrap(v, "config", "toolConfig").Any("tools", "functions").Head().Set() {
		r.setTools(&ToolSet{}, "")
	}
}

// readReturned reads a model's reply from what a function returned.
func (r *Reader) readReturned(text string) {
	if text == "" || text == "null" {
		return
	}
	v, loss := r.parse(text)
	if loss != "" {
		r.readResponse(text)
		return
	}
	inner := v.Any("output", "outputs", "messages", "body")
	// In the responses of Bedrock's Converse and of the Responses API, "output" is only one part.
	if !inner.Set() || inner.Get("message").Set() || v.Any("status", "choices", "generations", "role").Set() {
		inner = v
	} else {
		defer r.readResponseMetadata(v)
	}
	switch inner.Kind() {
	case rawjson.Array:
		r.readReturnedList(inner)
	case rawjson.Object:
		r.readResponseValue(inner, "")
	default:
		var d draft
		d.addText(inner.Text())
		r.setReply(&d)
	}
}

// readReturnedList reads the chunks of a stream, or messages and items of which the last are the reply.
func (r *Reader) readReturnedList(list rawjson.Value) {
	var chunks stream
	d := draft{role: RoleAssistant}
	for v := range list.Elements() {
		if chunks.add(r, v) {
			continue
		}
		if d.addMessage(v); d.role != RoleAssistant || len(d.parts) > 0 && d.parts[len(d.parts)-1].Type == PartToolResult {
			d = draft{role: RoleAssistant}
		}
	}
	switch {
	case chunks.seen:
		r.setReply(chunks.reply())
	case len(d.parts) > 0 || d.loss != "":
		r.setReply(&d)
	}
}

// readTracedRun reads a tool run. unwrapArguments and unwrapResult take what the tool was given and returned out of the tracer's JSON.
func (r *Reader) readTracedRun(inputs, outputs string, unwrapArguments, unwrapResult func(rawjson.Value) string) {
	read := func(text string, unwrap func(rawjson.Value) string) (*span.Value, Loss) {
		v, loss := r.parse(text)
		if loss == "" {
			text = unwrap(v)
		}
		if loss != CutBySDK { // A value that is not JSON at all is still what the tool saw.
			loss = ""
		}
		if text == "" {
			return &noValue, loss
		}
		return new(span.StringValue(text)), loss
	}
	arguments, argumentsLoss := read(inputs, unwrapArguments)
	result, resultLoss := read(outputs, unwrapResult)
	r.readRun(arguments, result)
	run := &r.record.Run
	run.ArgumentsLoss, run.ResultLoss = cmp.Or(argumentsLoss, run.ArgumentsLoss), cmp.Or(resultLoss, run.ResultLoss)
}

// readTracedSearch reads a retriever's query and documents.
func (r *Reader) readTracedSearch(inputs, outputs string) {
	v, loss := r.parse(inputs)
	query := &noValue
	if text := cmp.Or(v.Str(), v.Any("query", "input", "question", "str_or_query_bundle").Str()); text != "" {
		query = new(span.StringValue(text))
	}
	r.readQuery(query)
	r.record.Search.Loss = cmp.Or(loss, r.record.Search.Loss)
	list, loss := r.parse(outputs)
	if inner := list.Any("documents", "output", "outputs"); inner.Set() {
		list = inner
	} else if loss == "" && list.Kind() != rawjson.Array && countMembers(list) == 0 {
		loss = NotRecorded
	}
	r.readDocuments(list, loss)
}

// showSignaturesSeen is for a tracer that may rewrite a reply, and leave its signed reasoning out in doing so.
func (r *Reader) showSignaturesSeen() {
	r.record.Shows.ReplySignatures = slices.ContainsFunc(r.record.Reply.Parts, hasSignature)
}
