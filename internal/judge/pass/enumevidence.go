package pass

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/layers"
)

const (
	// FactInvalidValues is the layers' own list of the enum values that the model invented, as it wrote them.
	FactInvalidValues = "enum_values"
	// FactEnumValues counts the values of an enum that was violated.
	FactEnumValues = "enum_accepted"
	// FactEnumInPrompt counts those of them that the prompt's text mentions.
	FactEnumInPrompt = "enum_in_prompt"

	// limitEnumSearch caps the values of an enum times the bytes of the prompt that they are sought in.
	limitEnumSearch = 64 << 20
)

// AddEnumEvidence adds to the evidence how much of the first violated enum the model was told.
func (s *Span) AddEnumEvidence(result *layers.Result, violations []layers.Violation) {
	at := slices.IndexFunc(violations, func(v layers.Violation) bool { return v.Allowed != nil })
	if at < 0 {
		return
	}
	allowed := violations[at].Allowed
	result.Evidence = append(slices.Clip(result.Evidence), layers.Fact{Name: FactEnumValues, Count: int64(len(allowed))})
	if mentioned, known := s.mentioned(allowed); known {
		result.Evidence = append(result.Evidence, layers.Fact{Name: FactEnumInPrompt, Count: mentioned})
	}
}

// mentioned counts the values that stand as words in what the application and the human wrote.
func (s *Span) mentioned(values []string) (mentioned int64, known bool) {
	request := &s.Record.Request
	if s.Digest.Call.Prompt == nil {
		return 0, false
	}
	texts := []string{request.System.Value}
	for _, message := range request.Messages {
		if message.Role == genai.RoleUser || message.Role == genai.RoleSystem {
			texts = append(texts, extract.TextOf(message, genai.PartText))
		}
	}
	prompt := strings.ToLower(strings.Join(texts, "\n"))
	if len(values)*len(prompt) > limitEnumSearch {
		return 0, false
	}
	for _, value := range values {
		if hasWord(prompt, strings.ToLower(value)) {
			mentioned++
		}
	}
	return mentioned, true
}

// hasWord reports whether word stands in text other than inside a longer ASCII word.
func hasWord(text, word string) bool {
	inWord := func(c byte) bool { return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' }
	for from := 0; word != ""; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		start, end := from+at, from+at+len(word)
		if (start == 0 || !inWord(text[start-1]) || !inWord(word[0])) && (end == len(text) || !inWord(text[end]) || !inWord(word[len(word)-1])) {
			return true
		}
		from = end
	}
	return false
}
