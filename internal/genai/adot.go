package genai

import (
	"slices"

	"github.com/spanmend/spanmend/internal/span"
)

// AWS's distribution of OpenTelemetry (ADOT) takes content off a span, and logs it in one record whose body lists it as
// input and output messages. It sorts them by role alone, so the assistant's part of a history is among the output, and
// the history's order is lost. Only values whose place is certain are read back.

// adotSide returns the messages in a record's body on the side "input" or "output".
func adotSide(body span.Value, side string) span.Attributes {
	return body.Items.Get(side).Items.Get("messages").Items
}

// adotMessages returns the content of the messages that ADOT logged for the span on one side.
func adotMessages(s *span.Span, side string) (contents []span.Value) {
	for i := range s.Events {
		body := s.Events[i].Body
		if body.Type == span.Empty {
			body = s.Events[i].Attributes.Get(EventContentKey)
		}
		for _, message := range adotSide(body, side) {
			contents = append(contents, message.Value.Items.Get("content"))
		}
	}
	return contents
}

// openInferenceValue returns input.value or output.value, from the span or from ADOT's record. It comes first there, but
// is not marked, so it is taken only from a span that has no messages or has that value's MIME type.
func (r *Reader) openInferenceValue(side, key, mimeKey string) *span.Value {
	v := r.attributes.get(key)
	if v == &noValue && (r.record.Kind == ToolRun || r.attributes.has(mimeKey) && !r.attributes.has("llm.prompts")) {
		if contents := adotMessages(r.span, side); len(contents) > 0 && contents[0].Type == span.String {
			return &contents[0]
		}
	}
	return v
}

// adotEvent returns the attributes of a span event that ADOT moved: the one on the given side that has the key.
func adotEvent(s *span.Span, side, key string) span.Attributes {
	contents := adotMessages(s, side)
	if at := slices.IndexFunc(contents, func(v span.Value) bool { return v.Items.Get(key).Type != span.Empty }); at >= 0 {
		return contents[at].Items
	}
	return nil
}
