package genai

import (
	"iter"
	"slices"

	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// MLflow records a LangChain model's reply without its tool calls. The whole message, under the same id, is in
// the inputs or outputs of the spans that it passes through. A caller that has those finds the id with
// StrippedReply, takes the earliest of ReplyCopies with that id, and reads the span again WithReply.

// restoredReplyKey holds the whole message on a span that WithReply returns. It is never exported.
const restoredReplyKey = "spanmend.reply"

// strippedMessage returns the message in LangChain's result if it was written without the fields of a model's message.
func strippedMessage(result rawjson.Value) rawjson.Value {
	message := firstGeneration(result).Get("message")
	if !message.Get("additional_kwargs").Set() || message.Get("tool_calls").Kind() != rawjson.Missing {
		return rawjson.Value{}
	}
	return message
}

// mayLackCalls reports whether the reply that was read from a stripped message may have had calls that it does not show.
func (r *Reader) mayLackCalls(message rawjson.Value) bool {
	parts := r.record.Reply.Parts
	switch {
	case !message.Set() || !r.mayHaveTools():
		return false
	case hasPart(parts, PartToolCall):
		return message.Get("additional_kwargs").Get("function_call").Set() // Gemini's package keeps only the last call there.
	}
	// Ollama says "stop" after calls too.
	return r.record.Finish != FinishStop || !hasAnswer(parts) || message.Get("response_metadata").Get("done_reason").Set()
}

// StrippedReply returns the id of the span's reply if that was recorded without its calls, else "".
// It is worth asking only where the reply's Loss is InstrumentationFault.
func StrippedReply(s *span.Span) string {
	result, _ := new(rawjson.Parser).Parse(s.Attributes.Get(mlflowOutputs).Text())
	return strippedMessage(result).Get("id").Str()
}

// A ReplyCopy is a whole message from a model, as another span holds it.
type ReplyCopy struct {
	ID, JSON string
	Rank     CopyRank
}

// A CopyRank orders the copies of a reply by when their spans were given it or returned it, since a later one may have been edited.
type CopyRank struct {
	time int64
	hash uint64
}

// Before reports whether the copy with the rank c is to be preferred.
func (c CopyRank) Before(other CopyRank) bool {
	return c.time < other.time || c.time == other.time && c.hash < other.hash
}

// ReplyCopies yields the whole replies in a span's inputs and outputs.
func ReplyCopies(s *span.Span) iter.Seq[ReplyCopy] {
	return func(yield func(ReplyCopy) bool) {
		var parser rawjson.Parser
		inputs, _ := parser.Parse(s.Attributes.Get(mlflowInputs).Text())
		outputs, _ := parser.Parse(s.Attributes.Get(mlflowOutputs).Text())
		_ = yieldReplies(inputs, s.Start, yield) && yieldReplies(outputs, s.End, yield)
	}
}

func yieldReplies(v rawjson.Value, time int64, yield func(ReplyCopy) bool) bool {
	if _, role := langChainMessage(v); role != "" {
		id := v.Get("id").Str()
		return id == "" || v.Get("tool_calls").Kind() != rawjson.Array || yield(ReplyCopy{id, v.Raw(), CopyRank{time, textOf(v.Raw()).Hash}})
	}
	for _, member := range v.Members() {
		if !yieldReplies(member, time, yield) {
			return false
		}
	}
	for element := range v.Elements() {
		if !yieldReplies(element, time, yield) {
			return false
		}
	}
	return true
}

// WithReply returns a span that reads as s would, had it recorded this JSON of a ReplyCopy.
func WithReply(s *span.Span, message string) *span.Span {
	restored := *s
	restored.Attributes = append(slices.Clip(s.Attributes), span.Attribute{Key: restoredReplyKey, Value: span.StringValue(message)})
	return &restored
}
