package extract

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
)

// resultOpeners begin the tool results that text-only harnesses send under the user role.
var resultOpeners = []string{"<tool_response>", "<tool_result", "<function_results>", "Observation:"}

// OpensResult reports whether a text under the user role is a tool's result.
func OpensResult(text string) bool {
	text = strings.TrimSpace(text)
	return slices.ContainsFunc(resultOpeners, func(opener string) bool { return strings.HasPrefix(text, opener) })
}

// A harness's reminder may stand before or after what the human typed.
const reminderOpen, reminderClose = "<system-reminder>", "</system-reminder>"

// Humans tells a human's words from those that the agent's harness sends under the same role.
type Humans struct {
	// Filler matches the harness's texts.
	Filler []*regexp.Regexp
	// Tools names the tools whose result is a human's answer.
	Tools []string
}

// HumanWords returns what the human says in the message at s.Human.
func (s *Span) HumanWords() string {
	words, _ := s.extractor.options.Humans.words(s.History(), s.Human)
	return words
}

// words returns what a human says in messages[at], if one speaks there. A picture alone is a human's message without words.
func (h *Humans) words(messages []*genai.Message, at int) (words string, human bool) {
	message := messages[at]
	if message.Role != genai.RoleUser && message.Role != genai.RoleTool {
		return "", false
	}
	texts := make([]string, 0, 4)
	for i := range message.Parts {
		switch part := &message.Parts[i]; {
		case part.Type == genai.PartToolResult:
			if len(h.Tools) > 0 && !part.Failed && slices.Contains(h.Tools, ToolOf(messages[:at], part)) {
				texts = append(texts, part.Text)
			}
		case part.Type == genai.PartOther:
			human = human || message.Role == genai.RoleUser
		case part.Type == genai.PartText && message.Role == genai.RoleUser:
			if text := h.withoutFiller(part.Text); text != "" {
				texts = append(texts, text)
			}
		}
	}
	return strings.Join(texts, "\n"), human || len(texts) > 0
}

func (h *Humans) withoutFiller(text string) string {
	if strings.Contains(text, reminderOpen) {
		var kept strings.Builder
		for text != "" {
			before, rest, _ := strings.Cut(text, reminderOpen)
			kept.WriteString(before)
			_, text, _ = strings.Cut(rest, reminderClose)
		}
		text = kept.String()
	}
	text = strings.TrimSpace(text)
	if OpensResult(text) || slices.ContainsFunc(h.Filler, func(filler *regexp.Regexp) bool { return filler.MatchString(text) }) {
		return ""
	}
	return text
}
