package pass

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/attrs"
	"github.com/spanmend/spanmend/layers"
)

const (
	hiddenSignature = "<signature>"
	// pieceBytes is the length of the pieces by which a signature is recognised after a quote has cut it.
	pieceBytes = 8
)

// redact returns the evidence that may be kept: content only if it was asked for, and never a signature.
func (s *Span) redact(evidence []layers.Fact) []layers.Fact {
	var kept []layers.Fact
	var hide func(string) string
	for _, fact := range evidence {
		if fact.Content && !s.WithContent || len(fact.Text) > attrs.LimitFactBytes {
			continue
		}
		if fact.Content {
			if hide == nil {
				hide = hider(append(slices.Clip(s.Record.Request.Messages), &s.Record.Reply))
			}
			fact.Text, fact.List = hide(fact.Text), slices.DeleteFunc(slices.Clone(fact.List), func(item string) bool { return len(item) > attrs.LimitFactBytes })
			for i, item := range fact.List {
				fact.List[i] = hide(item)
			}
		}
		kept = append(kept, fact)
	}
	return kept
}

var (
	// signatureField finds a long value under the names by which providers send signatures, at any depth of quoting.
	signatureField = regexp.MustCompile(`(?i)((?:signature|encrypted_?content|redacted_thinking[\\"']*,\s*[\\"']*data)[\\"']*\s*[:=]\s*[\\"']*)[\w+/=\\-]{15,}[\w+/=-]`)
	opaqueRun      = regexp.MustCompile(`[\w+/=-]+`)
)

// hider returns a function that hides the messages' signatures, pieces of them, and any other that is named as one.
func hider(messages []*genai.Message) func(string) string {
	var pairs []string
	pieces := map[string]bool{}
	for _, message := range messages {
		for _, part := range message.Parts {
			if part.Signature != "" {
				pairs = append(pairs, part.Signature, hiddenSignature)
			}
			for at := 0; at+pieceBytes <= len(part.Signature); at += pieceBytes {
				pieces[part.Signature[at:at+pieceBytes]] = true
			}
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
