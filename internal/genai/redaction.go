package genai

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Config says how redacted content is recognised. The zero Config knows the usual placeholders and masks.
type Config struct {
	// Masks are regular expressions for what a redaction step leaves in place of content, besides the usual ones.
	Masks []string `mapstructure:"masks"`
}

// Validate names the first mask that cannot be used.
func (c Config) Validate() error {
	_, err := c.compile()
	return err
}

func (c Config) compile() (patterns masks, err error) {
	for i, mask := range c.Masks {
		pattern, err := regexp.Compile(mask)
		if err != nil {
			return nil, fmt.Errorf("masks[%d]: %w", i, err)
		}
		if pattern.MatchString("") {
			return nil, fmt.Errorf("masks[%d]: %q matches the empty text, so it could match all content", i, mask)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// masks holds the configured patterns. Its methods recognise redaction by those and by the built-in ones.
type masks []*regexp.Regexp

var placeholders = []string{
	"__REDACTED__", "<REDACTED>", "[REDACTED]", "REDACTED", "<redacted>", "[redacted]", "redacted-by-litellm",
	"<elided>", "<not specified>", "[MASKED]", "<MASKED>", "[FILTERED]", "[Filtered]", "[Scrubbed]", "<fully masked due to failed mask function>",
	"readacted", // So spelled by OpenTelemetry's instrumentation of the OpenAI Agents SDK.
}

// placeholderFirstBytes rules most texts out before the list is searched.
var placeholderFirstBytes = func() (opens [256]bool) {
	for _, placeholder := range placeholders {
		opens[placeholder[0]] = true
	}
	return opens
}()

// isPlaceholder reports whether all of text was redacted, so that it is nothing but a placeholder or a mask.
func (m masks) isPlaceholder(text string) bool {
	const longest = 200
	if text == "" || len(text) > longest {
		return false
	}
	if placeholderFirstBytes[text[0]] && slices.Contains(placeholders, text) ||
		len(text) >= 3 && text[0] == '*' && strings.Trim(text, "*") == "" || strings.HasPrefix(text, "[Scrubbed due to ") {
		return true
	}
	return slices.ContainsFunc(m, func(pattern *regexp.Regexp) bool { return pattern.FindString(text) == text })
}

// foundIn reports whether any part of text was redacted.
func (m masks) foundIn(text string) bool {
	return m.isPlaceholder(text) || hasFourStars(text) || hasMaskWord(text) ||
		slices.ContainsFunc(m, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
}

// hasMaskWord reports whether text holds one of maskWords. It first looks for their two stems, which is quicker.
func hasMaskWord(text string) bool {
	return (strings.Contains(text, "REDACTED") || strings.Contains(text, "Scrubbed")) &&
		slices.ContainsFunc(maskWords, func(word string) bool { return strings.Contains(text, word) })
}

var maskWords = []string{"_REDACTED_", "<REDACTED", "[REDACTED", "[Scrubbed due to "}

// hasFourStars finds the mask of the collector's redaction processor, exactly "****". A longer run of stars is decoration.
func hasFourStars(text string) bool {
	for {
		_, after, found := strings.Cut(text, "****")
		if !found {
			return false
		}
		if text = strings.TrimLeft(after, "*"); len(text) == len(after) {
			return true
		}
	}
}

// isHexHash reports whether text is what the collector's redaction processor leaves when it hashes a value.
func isHexHash(text string) bool {
	return (len(text) == 32 || len(text) == 40 || len(text) == 64 || len(text) == 128) && strings.Trim(text, "0123456789abcdef") == ""
}
