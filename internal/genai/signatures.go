package genai

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

const (
	hiddenSignature = "<signature>"
	// pieceBytes is the length of the pieces by which a signature is recognised after a quote has cut it.
	pieceBytes = 8
)

var (
	// signatureField finds a long value under the names by which providers send signatures, at any depth of quoting.
	signatureField = lazy.Regexp(`(?i)((?:signature|encrypted_?content|redacted_thinking[\\"']*,\s*[\\"']*data)[\\"']*\s*[:=]\s*[\\"']*)[\w+/=\\-]{15,}[\w+/=-]`)
	opaqueRun      = lazy.Regexp(`[\w+/=-]+`)
)

// Signatures is an iter.Seq over the signatures in the history and the reply.
func (r *Record) Signatures(yield func(string) bool) {
	for _, message := range append(slices.Clip(r.Request.Messages), &r.Reply) {
		for i := range message.Parts {
			if signature := message.Parts[i].Signature; signature != "" && !yield(signature) {
				return
			}
		}
	}
}

// SignatureHider returns a function that hides the signatures in a text, pieces of them, and any other that is named as one.
func SignatureHider(signatures []string) func(string) string {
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
		text = signatureField().ReplaceAllString(whole.Replace(text), "${1}"+hiddenSignature)
		return opaqueRun().ReplaceAllStringFunc(text, func(run string) string {
			for at := 0; at+pieceBytes <= len(run); at++ {
				if pieces[run[at:at+pieceBytes]] {
					return hiddenSignature
				}
			}
			return run
		})
	}
}
