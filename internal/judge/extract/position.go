package extract

import (
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// locate works out the call's position from its history, which blocks covers message by message.
func (s *Span) locate(blocks []digest.Block) {
	p, messages, request := &s.Digest.Call.Position, s.History(), &s.Record.Request
	if s.ReplyLoss == "" {
		p.Reply = replyHash([]*genai.Message{&s.Record.Reply})
	}
	if request.MessagesLoss != "" {
		return
	}
	upTo := func(end int) uint64 {
		if end == 0 {
			return digest.Mix(0, 0)
		}
		return blocks[end-1].Hash
	}
	p.Request, p.Traits = upTo(len(messages)), digest.HistoryRecorded
	p.SetIf(digest.ShowsCalls, s.Record.Shows.HistoryCalls && !request.HistoryOnServer)

	first, end := 0, 0 // The latest reply is messages[first:end].
	for i, message := range messages {
		switch message.Role {
		case genai.RoleAssistant:
			if i == 0 || end != i {
				first = i
				p.Replies++
			}
			end = i + 1
		case genai.RoleTool:
			p.Traits |= digest.HasSteps
		}
	}
	s.PreviousReply = messages[first:end]
	if end > 0 {
		p.PreviousRequest, p.PreviousReply = upTo(first), replyHash(s.PreviousReply)
	} else if len(messages) > 0 && messages[0].Role == genai.RoleTool && len(messages[0].Parts) > 0 {
		// The server holds the reply, and only its results are sent.
		p.PreviousReply = digest.Hash(messages[0].Parts[0].ID)
	}

	isHuman := func(at int) bool { _, human := s.extractor.options.Humans.words(messages, at); return human }
	for s.Human = len(messages) - 1; s.Human >= 0 && !isHuman(s.Human); {
		s.Human--
	}
	opening := 0
	for opening < s.Human && !isHuman(opening) {
		opening++
	}
	p.Opening = upTo(min(opening+1, len(messages)))
	if s.Human >= 0 {
		p.Human = messages[s.Human].Hash
		p.SetIf(digest.OpensTurn, s.Human >= end)
	}
}

// replyHash returns a hash that a reply and its copy in a later history most
// likely share, though the copy may have lost its reasoning or been encoded anew.
func replyHash(messages []*genai.Message) (hash uint64) {
	for _, message := range messages {
		for i := range message.Parts {
			switch part := &message.Parts[i]; {
			case part.Type == genai.PartToolCall && part.ID != "":
				return digest.Hash(part.ID)
			case part.Type == genai.PartToolCall:
				return digest.Mix(digest.Hash(part.Name), digest.Hash(part.Text))
			case part.Type == genai.PartText && hash == 0:
				hash = digest.Hash(strings.TrimSpace(part.Text))
			}
		}
	}
	return hash
}
