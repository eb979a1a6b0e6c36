package judge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
)

// resultOpeners begin the tool results that text-only harnesses send under the user role.
var resultOpeners = []string{"<tool_response>", "<tool_result", "<function_results>", "Observation:"}

// A harness's reminder may stand before or after what the human typed.
const reminderOpen, reminderClose = "<system-reminder>", "</system-reminder>"

// speakers tells a human's words from the harness's.
type speakers struct {
	filler []*regexp.Regexp
	tools  []string
}

// heard returns what a human says in messages[at], if one speaks there. A picture alone is speech without words.
func (s *speakers) heard(messages []*genai.Message, at int) (words string, human bool) {
	message := messages[at]
	if message.Role != genai.RoleUser && message.Role != genai.RoleTool {
		return "", false
	}
	texts := make([]string, 0, 4)
	for i := range message.Parts {
		switch part := &message.Parts[i]; {
		case part.Type == genai.PartToolResult:
			if len(s.tools) > 0 && !part.Failed && slices.Contains(s.tools, toolOf(messages[:at], part)) {
				texts = append(texts, part.Text)
			}
		case part.Type == genai.PartOther:
			human = human || message.Role == genai.RoleUser
		case part.Type == genai.PartText && message.Role == genai.RoleUser:
			if text := s.withoutFiller(part.Text); text != "" {
				texts = append(texts, text)
			}
		}
	}
	return strings.Join(texts, "\n"), human || len(texts) > 0
}

func (s *speakers) withoutFiller(text string) string {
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
	if slices.ContainsFunc(resultOpeners, func(opener string) bool { return strings.HasPrefix(text, opener) }) ||
		slices.ContainsFunc(s.filler, func(filler *regexp.Regexp) bool { return filler.MatchString(text) }) {
		return ""
	}
	return text
}

// toolOf names the tool that gave a result, from the result or else from the call just before it.
func toolOf(before []*genai.Message, result *genai.Part) string {
	if result.Name != "" {
		return result.Name
	}
	budget := 2 * limitSteps
	for i := len(before) - 1; i >= 0 && budget > 0; i-- {
		parts := before[i].Parts[:min(len(before[i].Parts), budget)]
		budget -= len(parts) + 1
		for p := range parts {
			if parts[p].Type == genai.PartToolCall && agree(parts[p].ID, result.ID) {
				return parts[p].Name
			}
		}
	}
	return ""
}
