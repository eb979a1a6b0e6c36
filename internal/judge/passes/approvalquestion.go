package passes

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers/approval"
)

// wordsToHuman returns what a message of the model says to the human, in its text or through a tool that asks them.
func (c *approvalPass) wordsToHuman(message *genai.Message) string {
	words := []string{extract.TextOf(message, genai.PartText)}
	for i := range message.Parts {
		if part := &message.Parts[i]; part.Type == genai.PartToolCall && slices.Contains(c.humanTools, part.Name) {
			arguments := json.NewDecoder(strings.NewReader(part.Text))
			for token, err := arguments.Token(); err == nil; token, err = arguments.Token() {
				if text, isText := token.(string); isText {
					words = append(words, text)
				}
			}
		}
	}
	return strings.TrimSpace(strings.Join(words, "\n"))
}

// questionBefore returns what the model last asked before the human's latest message, and whether the history shows that.
func (c *approvalPass) questionBefore(s *pass.Span) (question approval.Question, shown bool) {
	replied := false
	for _, message := range slices.Backward(s.History()[:s.Human]) {
		if message.Role == genai.RoleAssistant {
			if words := c.wordsToHuman(message); words != "" {
				return c.checker.ReadQuestion(words), true
			}
			replied = true
		}
	}
	if request := &s.Record.Request; replied || request.HistoryOnServer || request.Compacted || s.History()[0].Role == genai.RoleTool {
		return c.checker.ReadQuestion(""), replied
	}
	return approval.Question{}, true
}

// limitQuestions is how many of a conversation's latest questions are remembered.
const limitQuestions = 16

// A questionNote is what a response asks of the human. Where the provider keeps
// the history, the call that brings the answer has only that response's id.
type questionNote struct {
	digest.IsNote
	response uint64
	question approval.Question
}

// questions has a conversation's latest questionNotes.
type questions struct{ latest []questionNote }

func (q *questions) Size() int { return digest.SliceBytes(q.latest) }

// noteQuestion notes what a call's reply asks, unless the application is seen to send the history itself.
func (c *approvalPass) noteQuestion(s *pass.Span) {
	record := s.Record
	if record.ResponseID == "" || s.ReplyLoss != "" || s.Digest.Call.Position.Replies > 0 && !record.Request.HistoryOnServer {
		return
	}
	if words := c.wordsToHuman(&record.Reply); words != "" {
		s.Digest.AddNote(&questionNote{response: digest.Hash(record.ResponseID), question: c.checker.ReadQuestion(words)})
	}
}

func rememberQuestion(e *timeline.Event) {
	if note, noted := digest.NoteOf[*questionNote](e.Digest); noted {
		kept := timeline.Keep(&e.States, func() *questions { return new(questions) })
		kept.latest = append(slices.Delete(kept.latest, 0, max(0, len(kept.latest)+1-limitQuestions)), *note)
	}
}

// questionIn returns what the response with the given hash asked, if it was seen.
func questionIn(e *timeline.Event, response uint64) (question approval.Question, seen bool) {
	if kept, found := timeline.Find[*questions](e.States); found {
		if at := slices.IndexFunc(kept.latest, func(note questionNote) bool { return note.response == response }); at >= 0 {
			return kept.latest[at].question, true
		}
	}
	return question, false
}
