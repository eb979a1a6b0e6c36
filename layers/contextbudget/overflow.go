package contextbudget

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// An Overflow is what a provider's error says about a request that was too long. What it does not state is 0.
type Overflow struct {
	// Limit is the most tokens that the model takes.
	Limit int64
	// Input is the request's tokens.
	Input int64
	// Reserved is the tokens set aside for the reply, where they counted against the limit.
	Reserved int64
}

// overflowPhrases mark an error as an overflow. Errors about rates and about the reply's length have none of them.
var overflowPhrases = []string{
	"prompt is too long", "input is too long", "exceed context limit", "context_length_exceeded", "maximum context length",
	"exceeds the context window", "context window exceeded", "contextwindowexceeded", "input tokens exceed the configured limit",
	"maximum prompt length", "maximum number of tokens allowed", "prompt token count of", "exceeds the available context size", "exceeded model token limit",
	"is longer than the model's context length", "`inputs` tokens + `max_new_tokens`", "range of input length", "tokens in the prompt cannot exceed",
}

// overflowNumbers find the numbers. For each number, the first pattern that gives it counts.
var overflowNumbers = compileLazily(
	`(?P<input>#) tokens > (?P<limit>#)`,
	`(?P<input>#) \+ (?P<reserved>#) > (?P<limit>#)`,
	`\((?P<input>#) (?:in the messages|in your prompt)[,;] (?:and )?(?P<reserved>#) (?:in|for) the completion`,
	`<= (?P<limit>#)\. given: (?P<input>#) .inputs. tokens and (?P<reserved>#)`,
	`\((?P<input>#) tokens\) is longer than the model's context length \((?P<limit>#)`,
	`cannot exceed (?P<limit>#) - received (?P<input>#)`,
	`input length should be \[1, (?P<limit>#)`,
	`(?P<reserved>#) output tokens`,
	`(?:maximum (?:context|prompt) length (?:is|of)|limit of|token limit:|tokens allowed|context size) \(?(?P<limit>#)`,
	`(?P<limit>#) maximum context length`,
	`(?P<input>#) input tokens`,
	`(?:resulted in|requested:?(?: about)?|contains|token count(?: of)?|request) \(?(?P<input>#)`,
)

// compileLazily compiles the patterns when an overflow is first met. In them, # stands for a number.
func compileLazily(patterns ...string) func() []*regexp.Regexp {
	return sync.OnceValue(func() (compiled []*regexp.Regexp) {
		for _, pattern := range patterns {
			compiled = append(compiled, regexp.MustCompile(strings.ReplaceAll(pattern, "#", `\d+(?:,\d{3})*`)))
		}
		return compiled
	})
}

// limitErrorText is how many bytes of an error are read.
const limitErrorText = 8 << 10

// ReadOverflow reports whether a provider's error is a context overflow, and what it states.
func ReadOverflow(errorText string) (Overflow, bool) {
	text := strings.ToLower(errorText[:min(len(errorText), limitErrorText)])
	if !slices.ContainsFunc(overflowPhrases, func(phrase string) bool { return strings.Contains(text, phrase) }) {
		return Overflow{}, false
	}
	// Go servers escape ">" in JSON.
	text = strings.ReplaceAll(text, `\u003e`, ">")
	var overflow Overflow
	fields := map[string]*int64{"limit": &overflow.Limit, "input": &overflow.Input, "reserved": &overflow.Reserved}
	for _, pattern := range overflowNumbers() {
		for i, digits := range pattern.FindStringSubmatch(text) {
			if field := fields[pattern.SubexpNames()[i]]; field != nil && *field == 0 {
				if number, err := strconv.ParseInt(strings.ReplaceAll(digits, ",", ""), 10, 48); err == nil {
					*field = number
				}
			}
		}
	}
	return overflow, true
}
