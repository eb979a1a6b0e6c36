package extract

import (
	"cmp"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers/tool"
)

// LimitPayload is the most bytes of a reply, or of a tool's arguments, that are judged.
const LimitPayload = 16 << 20

// A Span is one GenAI span while its content is at hand.
type Span struct {
	Raw    *span.Span
	Record *genai.Record
	Digest *digest.Digest
	Parent digest.ParentDefaults
	// Interner copies what the digest keeps.
	Interner *digest.Interner

	// The rest is set for a model call.

	Reply tool.Reply
	// ReplyLoss says why the reply cannot be judged, if it cannot.
	ReplyLoss genai.Loss
	// Calls is what the reply asks for. SetCalls adds the calls that a layer recovers from its text.
	Calls []tool.RawCall
	// Human is the index in History of the latest message in which a human speaks, or -1.
	Human int
	// PreviousReply is the model's latest reply in the history, which some dialects record as several messages.
	PreviousReply []*genai.Message

	extractor *Extractor
}

// History returns the request's messages if they were recorded whole.
func (s *Span) History() []*genai.Message {
	if s.Record.Request.MessagesLoss != "" {
		return nil
	}
	return s.Record.Request.Messages
}

// Agent returns the agent that the span names, or else its parent.
func (s *Span) Agent() string { return cmp.Or(s.Record.Agent, s.Parent.Agent) }

// OffersTools reports whether the request is known to have offered a tool.
func (s *Span) OffersTools() bool {
	tools := s.Record.Request.Tools
	return tools != nil && len(tools.Tools) > 0
}

// Unanswered reports whether the call failed before the model wrote anything.
func (s *Span) Unanswered() bool {
	record := s.Record
	return s.EndedInError() && record.Usage.Output.Value() == 0 && len(record.Reply.Parts) == 0
}

// EndedInError reports whether the call failed before the provider had finished its reply.
func (s *Span) EndedInError() bool {
	return s.Record.Failed && (s.Record.Finish == "" || s.Record.Finish == genai.FinishError)
}

// TextOf joins a message's parts of one type. Providers split text anywhere, even inside a word.
func TextOf(message *genai.Message, kind genai.PartType) string {
	texts := make([]string, 0, 4)
	for i := range message.Parts {
		if part := &message.Parts[i]; part.Type == kind {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "")
}
