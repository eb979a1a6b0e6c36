// Package reasoning checks that the signed reasoning which a model call returned comes back unchanged in the
// next call of its tool loop, as providers require. That sending back is called the replay.
//
// Turn each block into a Block with Fingerprint or Plain, and a provider's error into a Fault with
// Config.Classify (providererror.go). Then give a conversation's calls, in order, to one Tracker (tracker.go).
// Nothing here keeps reasoning text or a signature: a signature is known only by its length and the first
// bytes of its SHA-256.
package reasoning

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/layers"
)

const (
	operatorRestore = "restore_signature"
	operatorStrip   = "strip_and_retry"

	reasonDropped       = "dropped"
	reasonAltered       = "altered"
	reasonPlainText     = "plain-text"
	reasonAmbiguous     = "ambiguous"
	reasonNoExactMatch  = "no-exact-match"
	reasonOtherModel    = "other-model"
	reasonInvalid       = "invalid-signature"
	reasonInvalidAgain  = "invalid-signature-again"
	reasonMissing       = "missing-signature"
	reasonNotObservable = "not-observable"

	factSourceSpan      = "source_span"
	factSignatureLength = "signature_length"
	factSignatureHash   = "signature_sha256"
	factCandidates      = "candidates"

	defaultRemember = 64

	limitRemember = 4096
	limitBlocks   = 256
)

// Config holds the layer's settings. The zero Config is the defaults.
type Config struct {
	// Remember is how many signed replies of a conversation are kept. The default is 64.
	Remember int `mapstructure:"remember"`
	// InvalidErrors and MissingErrors add phrases by which a gateway's errors say
	// that a signature is invalid or missing. Case, quotes and backticks do not count.
	InvalidErrors []string `mapstructure:"invalid_errors"`
	MissingErrors []string `mapstructure:"missing_errors"`
}

// Validate returns an error that names the first bad setting.
func (c Config) Validate() error {
	blank := func(phrase string) bool { return strings.TrimSpace(lowerUnquoted(phrase)) == "" }
	switch {
	case c.Remember < 0 || c.Remember > limitRemember:
		return fmt.Errorf("remember must be between 1 and %d", limitRemember)
	case slices.ContainsFunc(c.InvalidErrors, blank):
		return errors.New("invalid_errors has an empty phrase")
	case slices.ContainsFunc(c.MissingErrors, blank):
		return errors.New("missing_errors has an empty phrase")
	}
	return nil
}

// WithDefaults returns the config with each setting that is zero at its default.
func (c Config) WithDefaults() Config {
	c.Remember = cmp.Or(c.Remember, defaultRemember)
	return c
}

// A Result is the verdict on one call.
type Result struct {
	layers.Result
	// Source is the Call.ID of the call whose reply holds the block to restore, under restore_signature.
	Source string
}

// A Block is the fingerprint of one block of a message. Blocks can be compared with ==.
type Block struct {
	// text hashes the text as it is, and trimmed the text without the space around it. Both are 0 for no text.
	text, trimmed uint64
	signature     signatureDigest
	form          form
}

type signatureDigest struct {
	prefix [8]byte
	length int32
}

// A form says how a block was sent.
type form uint8

const (
	asReasoning  form = iota
	asTaggedText      // text that opens with a thinking tag, so it is known to be reasoning
	asText
)

// Fingerprint describes a reasoning block. Either part may be empty: some models
// sign an empty text, and Gemini signs a tool call, whose text is best left out.
func Fingerprint(text, signature string) Block {
	var block Block
	if trimmed := strings.TrimSpace(text); trimmed != "" {
		block.text, block.trimmed = xxhash.Sum64String(text), xxhash.Sum64String(trimmed)
	}
	if signature != "" && !slices.Contains(placeholders, signature) {
		sum := sha256.Sum256([]byte(signature))
		block.signature = signatureDigest{prefix: [8]byte(sum[:8]), length: int32(len(signature))}
	}
	return block
}

// placeholders switch a provider's check off and carry no reasoning.
var placeholders = []string{"skip_thought_signature_validator", "context_engineering_is_the_way_to_go"}

var thinkingTags = [][2]string{{"<thinking>", "</thinking>"}, {"<think>", "</think>"}, {"<reasoning>", "</reasoning>"}}

// Plain describes an ordinary text block, which may be reasoning that was replayed as text, bare or in thinking tags.
func Plain(text string) Block {
	kind := asText
	for _, tag := range thinkingTags {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(text), tag[0]); ok {
			text, _, _ = strings.Cut(rest, tag[1])
			kind = asTaggedText
			break
		}
	}
	block := Fingerprint(text, "")
	block.form = kind
	return block
}

// Signed reports whether the block has a signature.
func (b Block) Signed() bool { return b.signature.length > 0 }
