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
	for i, mask := range c.Masks {
		pattern, err := regexp.Compile(mask)
		if err != nil {
			return fmt.Errorf("masks[%d]: %w", i, err)
		}
		if pattern.MatchString("") {
			return fmt.Errorf("masks[%d]: %q matches the empty text, so it could match all content", i, mask)
		}
	}
	return nil
}

// compile leaves out the masks that do not compile, which Validate reports.
func (c Config) compile() masks {
	var patterns masks
	for _, mask := range c.Masks {
		if pattern, err := regexp.Compile(mask); err == nil {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// masks recognises redaction by the usual marks and the configured ones.
type masks []*regexp.Regexp

var placeholders = []string{
	"__REDACTED__", "<REDACTED>", "[REDACTED]", "REDACTED", "<redacted>", "[redacted]", "redacted-by-litellm",
	"<elided>", "<not specified>", "[MASKED]", "<MASKED>", "[FILTERED]", "[Filtered]", "[Scrubbed]",
}

var opensPlaceholder = func() (opens [256]bool) {
	for _, placeholder := range placeholders {
		opens[placeholder[0]] = true
	}
	return opens
}()

// replace reports whether text is nothing but a placeholder or a mask.
func (m masks) replace(text string) bool {
	const longest = 200
	if text == "" || len(text) > longest {
		return false
	}
	if opensPlaceholder[text[0]] && slices.Contains(placeholders, text) ||
		len(text) >= 3 && text[0] == '*' && strings.Trim(text, "*") == "" || strings.HasPrefix(text, "[Scrubbed due to ") {
		return true
	}
	return slices.ContainsFunc(m, func(pattern *regexp.Regexp) bool { return pattern.FindString(text) == text })
}

// touch reports whether any of text was masked.
func (m masks) touch(text string) bool {
	return m.replace(text) || hasFourStars(text) || hasMaskWord(text) || m.configured(text)
}

// hasMaskWord first looks for the bare words, whose capitals are rare and so quick to search for.
func hasMaskWord(text string) bool {
	return (strings.Contains(text, "REDACTED") || strings.Contains(text, "Scrubbed")) &&
		slices.ContainsFunc(maskWords, func(word string) bool { return strings.Contains(text, word) })
}

var maskWords = []string{"_REDACTED_", "<REDACTED", "[REDACTED", "[Scrubbed due to "}

func (m masks) configured(text string) bool {
	return slices.ContainsFunc(m, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
}

// hasFourStars finds the collector's mask. Longer runs are rules and banners.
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

// isDigest reports whether text is what the collector's redaction leaves when it hashes a value.
func isDigest(text string) bool {
	return (len(text) == 32 || len(text) == 40 || len(text) == 64 || len(text) == 128) && strings.Trim(text, "0123456789abcdef") == ""
}
