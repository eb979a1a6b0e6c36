package judge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers"
)

const (
	// FactInvalidValues is the layers' own list of the enum values that the model invented, as it wrote them.
	FactInvalidValues = "enum_values"
	// FactEnumValues counts the values of an enum that was violated.
	FactEnumValues = "enum_accepted"
	// FactEnumInPrompt counts those of them that the prompt's text mentions.
	FactEnumInPrompt = "enum_in_prompt"

	// limitFactBytes caps one text in evidence.
	limitFactBytes = 64 << 10
	// limitEnumSearch caps the values of an enum times the bytes of the prompt that they are sought in.
	limitEnumSearch = 64 << 20

	hiddenSignature = "<signature>"
	// pieceBytes is the length of the pieces by which a signature is recognised after a quote has cut it.
	pieceBytes = 8
)

func (j *Judge) quotes() bool { return j.config.Evidence == evidenceContent }

// weighEnum adds to the evidence how much of the first violated enum the model was told.
func (r *reading) weighEnum(result *layers.Result, violations []layers.Violation) {
	at := slices.IndexFunc(violations, func(v layers.Violation) bool { return v.Allowed != nil })
	if at < 0 {
		return
	}
	allowed := violations[at].Allowed
	result.Evidence = append(slices.Clip(result.Evidence), layers.Fact{Name: FactEnumValues, Count: int64(len(allowed))})
	if mentioned, known := r.mentioned(allowed); known {
		result.Evidence = append(result.Evidence, layers.Fact{Name: FactEnumInPrompt, Count: mentioned})
	}
}

// mentioned counts the values that stand as words in what the application and the human wrote.
func (r *reading) mentioned(values []string) (mentioned int64, known bool) {
	request := &r.record.Request
	if r.digest.Call.Prompt == nil {
		return 0, false
	}
	texts := []string{request.System.Value}
	for _, message := range request.Messages {
		if message.Role == genai.RoleUser || message.Role == genai.RoleSystem {
			texts = append(texts, textOf(message, genai.PartText))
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

// screen returns the evidence that may be kept: content only if it was asked for, and never a signature.
func (r *reading) screen(evidence []layers.Fact) []layers.Fact {
	var kept []layers.Fact
	var hide func(string) string
	for _, fact := range evidence {
		if fact.Content && !r.judge.quotes() || len(fact.Text) > limitFactBytes {
			continue
		}
		if fact.Content {
			if hide == nil {
				hide = hider(r.signatures())
			}
			fact.Text, fact.List = hide(fact.Text), slices.DeleteFunc(slices.Clone(fact.List), func(s string) bool { return len(s) > limitFactBytes })
			for i, item := range fact.List {
				fact.List[i] = hide(item)
			}
		}
		kept = append(kept, fact)
	}
	return kept
}

// signatures returns each signature on the span.
func (r *reading) signatures() (signatures []string) {
	for _, message := range append(slices.Clip(r.record.Request.Messages), &r.record.Reply) {
		for i := range message.Parts {
			if signature := message.Parts[i].Signature; signature != "" {
				signatures = append(signatures, signature)
			}
		}
	}
	return signatures
}

var (
	// signatureField finds a long value under the names by which providers send signatures, at any depth of quoting.
	signatureField = regexp.MustCompile(`(?i)((?:signature|encrypted_?content|redacted_thinking[\\"']*,\s*[\\"']*data)[\\"']*\s*[:=]\s*[\\"']*)[\w+/=\\-]{15,}[\w+/=-]`)
	opaqueRun      = regexp.MustCompile(`[\w+/=-]+`)
)

// hider returns a function that hides the given signatures, pieces of them, and any other that is named as one.
func hider(signatures []string) func(string) string {
	var pairs []string
	pieces := map[string]bool{}
	for _, signature := range signatures {
		pairs = append(pairs, signature, hiddenSignature)
		for at := 0; at+pieceBytes <= len(signature); at += pieceBytes {
			pieces[signature[at:at+pieceBytes]] = true
		}
	}
	whole := strings.NewReplacer(pairs...)
	return func(text string) string {
		text = signatureField.ReplaceAllString(whole.Replace(text), "${1}"+hiddenSignature)
		return opaqueRun.ReplaceAllStringFunc(text, func(run string) string {
			for at := 0; at+pieceBytes <= len(run); at++ {
				if pieces[run[at:at+pieceBytes]] {
					return hiddenSignature
				}
			}
			return run
		})
	}
}
