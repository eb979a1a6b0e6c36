package judge

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers"
)

const (
	factValue   = "value"
	factRawHead = "raw_head"
	factRawTail = "raw_tail"
	// FactInvalidValues lists the enum values that the model invented, as it wrote them.
	FactInvalidValues = "invalid_values"
	// FactEnumValues counts the values of an enum that was violated.
	FactEnumValues = "enum_values"
	// FactEnumInPrompt counts those of them that the prompt's text mentions.
	FactEnumInPrompt = "enum_in_prompt"

	// The raw text is quoted by its head and, if it is longer than both together, its tail. These count characters.
	limitRawHead = 300
	limitRawTail = 200

	limitInvalidValues = 5
	// limitFactBytes caps one text in evidence.
	limitFactBytes = 64 << 10
	// limitEnumSearch caps the values of an enum times the bytes of the prompt that they are sought in.
	limitEnumSearch = 64 << 20

	hiddenSignature = "<signature>"
)

func (j *Judge) quotes() bool { return j.config.Evidence == evidenceContent }

// explain adds the judge's own evidence to a fault in the payload raw.
func (r *reading) explain(result *layers.Result, raw, repaired string, violations []layers.Violation) {
	if !result.Verdict.Faulty() {
		return
	}
	add := func(fact layers.Fact) {
		if _, has := result.Fact(fact.Name); !has {
			result.Evidence = append(slices.Clip(result.Evidence), fact)
		}
	}
	var written []string
	for _, violation := range violations {
		if violation.Allowed == nil {
			continue
		}
		if written == nil {
			add(layers.Fact{Name: FactEnumValues, Count: int64(len(violation.Allowed))})
			if mentioned, known := r.mentioned(violation.Allowed); known {
				add(layers.Fact{Name: FactEnumInPrompt, Count: mentioned})
			}
		}
		if len(written) < limitInvalidValues {
			written = append(written, violation.Written)
		}
	}
	if !r.judge.quotes() {
		return
	}
	if written != nil {
		add(layers.Fact{Name: FactInvalidValues, List: written, Content: true})
	}
	// A signature is hidden before the text is cut, or a short piece of it could stay.
	head, tail := headAndTail(strings.NewReplacer(r.signaturePairs()...).Replace(raw))
	for _, quote := range [][2]string{{factValue, repaired}, {factRawHead, head}, {factRawTail, tail}} {
		if quote[1] != "" {
			add(layers.Fact{Name: quote[0], Text: quote[1], Content: true})
		}
	}
}

func headAndTail(raw string) (head, tail string) {
	end, start := 0, len(raw)
	for range limitRawHead {
		_, size := utf8.DecodeRuneInString(raw[end:])
		end += size
	}
	for range limitRawTail {
		_, size := utf8.DecodeLastRuneInString(raw[:start])
		start -= size
	}
	if start <= end {
		return raw[:end], ""
	}
	return raw[:end], raw[start:]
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
				hide = hider(r.signaturePairs())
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

// signaturePairs returns each signature on the span followed by what takes its place.
func (r *reading) signaturePairs() (pairs []string) {
	for _, message := range append(slices.Clip(r.record.Request.Messages), &r.record.Reply) {
		for i := range message.Parts {
			if signature := message.Parts[i].Signature; signature != "" {
				pairs = append(pairs, signature, hiddenSignature)
			}
		}
	}
	return pairs
}

var (
	// signatureField finds a long value under the names by which providers send signatures, at any depth of quoting.
	signatureField = regexp.MustCompile(`(?i)((?:signature|encrypted_?content|redacted_thinking[\\"']*,\s*[\\"']*data)[\\"']*\s*[:=]\s*[\\"']*)[\w+/=\\-]{15,}[\w+/=-]`)
	opaqueRun      = regexp.MustCompile(`[\w+/=-]{16,}`)
)

// hider returns a function that hides the known signatures, pieces of them, and any that is named as one.
func hider(pairs []string) func(string) string {
	whole, all := strings.NewReplacer(pairs...), strings.Join(pairs, " ")
	return func(text string) string {
		text = signatureField.ReplaceAllString(whole.Replace(text), "${1}"+hiddenSignature)
		return opaqueRun.ReplaceAllStringFunc(text, func(run string) string {
			if strings.Contains(all, run[:16]) || strings.Contains(all, run[len(run)-16:]) {
				return hiddenSignature
			}
			return run
		})
	}
}
