package genai

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// This file reads a Langfuse generation's input and output, which hold whatever an integration or the application passed.

// mayReplace reports whether content with this loss may still be read from Langfuse's attribute.
func mayReplace(loss Loss) bool {
	return loss == NotRecorded || loss == AttributesDropped || loss == Unreadable
}

// decoded returns the JSON value in text, and its text. Some integrations encode either once more, as a JSON string.
func (r *Reader) decoded(text string) (rawjson.Value, string, Loss) {
	v, loss := r.parse(text)
	if v.Kind() == rawjson.String {
		text = v.Str()
		v, loss = r.parse(text)
	}
	return v, text, loss
}

// readLangfuseInput reads a list of messages, a request, one message or a prompt.
func (r *Reader) readLangfuseInput(text string) {
	rec := &r.record
	if text == "" || !mayReplace(rec.Request.MessagesLoss) {
		return
	}
	v, text, loss := r.decoded(text)
	var h history
	switch {
	case v.Kind() == rawjson.Array:
		r.addLangfuseMessages(&h, v)
	case v.Get("role").Set():
		h.add(r, new(parseMessage(r, v)))
	case v.Get("messages").Head().Get("role").Set():
		r.readRequest(strings.Replace(text, v.Get("messages").Raw(), "null", 1))
		if v.Get("model").Set() {
			r.setNoTools(text)
		}
		v = v.Get("messages")
		r.addLangfuseMessages(&h, v)
	case v.Kind() == rawjson.Object:
		r.readArguments(text)
		// Any other object is the arguments of the application's function, and may have messages in a list.
		if rec.Shows.HistoryCalls = true; mayHoldCalls(v) {
			r.setHistory(&history{loss: Unreadable})
		}
		return
	case startsList(text) || strings.HasPrefix(text, `{"`):
		h.noteLoss(loss)
	default:
		d := draft{role: RoleUser}
		r.addPlainContent(&d, text, "")
		h.add(r, new(r.finishMessage(&d)))
	}
	r.setHistory(&h)
	rec.Shows.HistoryCalls = v.Kind() == rawjson.Array && h.calls == h.results && !slices.ContainsFunc(h.messages, lacksCallID)
}

func lacksCallID(m *Message) bool {
	return slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Type == PartToolResult && p.ID == "" })
}

// addLangfuseMessages reads a list of messages. In that of Langfuse's handlers for LangChain the tools on
// offer follow as messages from a tool, and JavaScript's gives a tool's result the tool's name as its role.
func (r *Reader) addLangfuseMessages(h *history, list rawjson.Value) {
	var tools, called []string
	for v := range list.Elements() {
		role, content := v.Get("role").Str(), v.Get("content")
		switch {
		case role == "tool" && !v.Any(callIDKeys...).Set() && definesTool(content):
			tools = append(tools, content.Raw())
		case role == "" && definesTool(v):
			tools = append(tools, v.Raw())
		case roleOf(role) == "" && slices.Contains(called, role):
			d := draft{role: RoleTool}
			d.addChatMessage(v)
			h.add(r, new(r.finishMessage(&d)))
		default:
			message := parseMessage(r, v)
			if h.add(r, &message); message.calls > 0 && message.rest != nil {
				called = called[:0]
				for _, part := range message.rest.Parts {
					if part.Type == PartToolCall && part.Name != "" {
						called = append(called, part.Name)
					}
				}
			}
		}
	}
	if tools != nil {
		r.readToolTexts(tools, "")
	}
}

// definesTool reports whether v is the definition of a function, or of one of a provider's own tools.
func definesTool(v rawjson.Value) bool {
	function := unwrap(v, "function", "toolSpec")
	return function.Get("name").Set() && function.Any("parameters", "input_schema", "inputSchema", "description").Set() ||
		v.Any(declarationKeys...).Set() || strings.HasPrefix(v.Get("type").Str(), "web_search") && !v.Get("id").Set()
}

// readLangfuseOutput reads a response, a message or its blocks, or else the text that the model wrote, which may be JSON too.
func (r *Reader) readLangfuseOutput(text string) {
	rec := &r.record
	if text == "" || !mayReplace(rec.ReplyLoss) {
		return
	}
	v, text, loss := r.decoded(text)
	wrapped := isWrapper(text, rec.Request.OutputSchema) || holdsCall(text) || v.Get("object").Str() == "response"
	d := draft{role: RoleAssistant}
	switch first := v.Head(); {
	case loss == "" && wrapped && first.Set() && !first.Any("role", "message", "content").Set():
		for item := range v.Elements() {
			d.addMessage(item)
		}
		r.setReply(&d)
	case loss == "" && wrapped:
		if v.Any("choices", "candidates", "generations", "output", "usage", "usage_metadata", "response_metadata").Set() {
			r.readResponse(text)
		}
		r.readReply(text)
	case loss == CutBySDK && isWrapper(text+"}", rec.Request.OutputSchema), loss == TooLarge:
		r.setReply(&draft{loss: loss})
	case mayHoldCalls(v) && !rec.Request.WantsJSON, strings.Contains(text, "<not serializable object of type"):
		r.setReply(&draft{loss: Unreadable})
	case !r.mayHaveLostCalls():
		r.addPlainContent(&d, text, "")
		r.setReply(&d)
	}
}

// mayHaveLostCalls reports whether a reply's text may be only a part of it. Of another instrumentation's
// span Langfuse keeps one copy of the reply, and that may be the one without its calls.
func (r *Reader) mayHaveLostCalls() bool {
	rec := &r.record
	offered := rec.Request.Tools != nil && len(rec.Request.Tools.Tools) > 0
	return rec.Finish == FinishToolCalls || rec.Finish == "" && offered && rec.Dialect != DialectLangfuse
}

// holdsCall reports whether text has a member that only an API's own record of a tool call has.
func holdsCall(text string) bool {
	return slices.ContainsFunc([]string{"tool_calls", "function_call", "functionCall", "toolUse", "call_id", "toolCallId"}, func(key string) bool {
		return hasMemberText(text, key, func(string) bool { return true })
	}) || hasMemberText(text, "id", func(id string) bool { return strings.HasPrefix(id, "toolu_") })
}
