package reasoning

import (
	"slices"
	"strings"
)

// A Fault is what a provider's error says about replayed reasoning. The zero Fault is any other error, or none.
type Fault uint8

// The faults.
const (
	// Invalid means that the provider refused reasoning that was sent.
	Invalid Fault = iota + 1
	// Missing means that the provider wanted reasoning that was not sent.
	Missing
)

// providerErrors lists what providers say. An error matches if it holds all of an entry's phrases.
var providerErrors = []struct {
	fault   Fault
	phrases []string
}{
	{Missing, []string{"expected thinking or redacted_thinking", "but found"}},
	{Missing, []string{"must start with a thinking block"}},
	{Missing, []string{"thinking.signature", "field required"}},
	{Missing, []string{"missing a thought_signature"}},
	{Missing, []string{"missing a thought signature"}},
	{Missing, []string{"without its required reasoning item"}},
	{Missing, []string{"thinking mode must be passed back"}},
	{Missing, []string{"reasoning_content", "missing", "assistant"}},
	{Invalid, []string{"invalid signature in thinking block"}},
	{Invalid, []string{"invalid data in redacted_thinking block"}},
	{Invalid, []string{"thinking", "block is bound to a different conversation"}},
	{Invalid, []string{"thinking", "latest assistant message cannot be modified"}},
	{Invalid, []string{"thinking_signature_invalid"}},
	{Invalid, []string{"invalid thought signature"}},
	{Invalid, []string{"corrupted thought signature"}},
	{Invalid, []string{"thought signature is not valid"}},
	{Invalid, []string{"of type reasoning was provided without its required following item"}},
	{Invalid, []string{"item with id rs_", "not found"}},
	{Invalid, []string{"invalid_encrypted_content"}},
	{Invalid, []string{"encrypted content", "could not be verified"}},
}

// Classify reads a provider's error text, with its code if there is one.
func (c Config) Classify(errorText string) Fault {
	if errorText == "" {
		return 0
	}
	text := lowerUnquoted(errorText)
	lacks := func(phrase string) bool { return !strings.Contains(text, phrase) }
	for _, known := range providerErrors {
		if !slices.ContainsFunc(known.phrases, lacks) {
			return known.fault
		}
	}
	holds := func(phrase string) bool { return !lacks(lowerUnquoted(phrase)) }
	switch {
	case slices.ContainsFunc(c.MissingErrors, holds):
		return Missing
	case slices.ContainsFunc(c.InvalidErrors, holds):
		return Invalid
	}
	return 0
}

// quotes drops the quotes and escapes that SDKs and gateways vary. Some JSON encoders write quotes by number.
var quotes = strings.NewReplacer(`\u0060`, "", `\u0027`, "", `\u0022`, "", "`", "", "'", "", `"`, "", `\`, "")

func lowerUnquoted(text string) string { return quotes.Replace(strings.ToLower(text)) }
