package genai

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// A stream puts a reply together from the chunks of OpenAI's chat API.
type stream struct {
	// seen is true once there was such a chunk.
	seen                     bool
	text, reasoning, refusal strings.Builder
	calls                    []*streamedCall
	// latest has the call that each index last stood for.
	latest map[string]*streamedCall
	finish string
	loss   Loss
}

type streamedCall struct {
	id, name  string
	arguments strings.Builder
}

// add reports whether v is a chunk, an event of the Responses API or a whole response. It
// gives the Reader the metadata in a chunk, and any whole response, as a stream's last event holds one.
func (s *stream) add(r *Reader, v rawjson.Value) bool {
	choices := v.Get("choices")
	switch name := v.Get("type").Str(); {
	case name == "response.completed", name == "response.incomplete", name == "response.failed":
		r.readResponseValue(v.Get("response"), "")
	case strings.HasPrefix(name, "response."):
	case v.Get("object").Str() == "response", choices.Head().Get("message").Set():
		r.readResponseValue(v, "")
	case choices.Kind() == rawjson.Array && !choices.Head().Get("text").Set():
		s.seen = true
		for choice := range choices.Elements() {
			if countOf(choice.Get("index")).Value() == 0 {
				s.addDelta(choice.Get("delta"))
				s.finish = cmp.Or(choice.Get("finish_reason").Str(), s.finish)
			}
		}
		r.setResponseID(v.Get("id").Str())
		r.readExtras(v)
		r.record.ResponseModel = cmp.Or(r.record.ResponseModel, v.Get("model").Str())
		if usage := v.Get("usage"); usage.Set() {
			r.responseCounters = counters{} // Some servers count as they go.
			r.readResponseUsage(usage)
		}
	default:
		return false
	}
	return true
}

func (s *stream) addDelta(delta rawjson.Value) {
	text, isText := blocksText(delta.Get("content"))
	if !isText && mayHoldText(delta.Get("content")) || hasUnknownMember(delta, mayHoldCalls) {
		s.loss = Unreadable
	}
	s.text.WriteString(text)
	s.reasoning.WriteString(delta.Any("reasoning_content", "reasoning").Str())
	s.refusal.WriteString(delta.Get("refusal").Str())
	for call := range delta.Get("tool_calls").Elements() {
		s.addCall(call.Get("index").Raw(), call.Get("id").Str(), call.Get("function"))
	}
	if function := delta.Get("function_call"); function.Set() {
		s.addCall("", "", function)
	}
}

func (s *stream) addCall(index, id string, function rawjson.Value) {
	call := s.latest[index]
	if call == nil || id != "" && call.id != "" && id != call.id { // Some servers give every call the index 0.
		if call = new(streamedCall); s.latest == nil {
			s.latest = map[string]*streamedCall{}
		}
		s.latest[index], s.calls = call, append(s.calls, call)
	}
	call.id, call.name = cmp.Or(call.id, id), cmp.Or(call.name, function.Get("name").Str())
	call.arguments.WriteString(function.Get("arguments").Text())
}

// reply returns what the chunks add up to.
func (s *stream) reply() *draft {
	d := &draft{role: RoleAssistant, finish: s.finish, loss: s.loss}
	if s.reasoning.Len() > 0 {
		d.parts = append(d.parts, Part{Type: PartReasoning, Text: s.reasoning.String()})
	}
	d.addText(s.text.String())
	if s.refusal.Len() > 0 {
		d.parts = append(d.parts, Part{Type: PartOther, Text: s.refusal.String()})
	}
	for _, call := range s.calls {
		d.parts = append(d.parts, Part{Type: PartToolCall, Name: call.name, ID: call.id, Text: call.arguments.String()})
	}
	return d
}
