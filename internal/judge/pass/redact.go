package pass

import (
	"regexp"
	"slices"
	"strings"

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
				hide = hider(s.signatures())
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

// signatures returns each signature on the span.
func (s *Span) signatures() (signatures []string) {
	for _, message := range append(slices.Clip(s.Record.Request.Messages), &s.Record.Reply) {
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
