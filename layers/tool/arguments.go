package tool

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/layers/internal/jsonverdict"
	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/schema"
)

const fence = "```"

var closingTokens = lazy.Regexp(`^(\s*(</[\w:]+>|<[|｜][\w▁]+[|｜]>))+$`)

// readArguments reads the argument text of a call that a provider parsed. It
// returns the operator, if any, that was needed to get at the value.
func readArguments(text string) (parsed lenient.Parsed, operator string) {
	parsed = lenient.Parse(text)
	trimmed := strings.TrimSpace(text)
	switch {
	case parsed.Fault == lenient.TooLarge:
	case trimmed == "" || parsed.Whole() && (parsed.Value.Kind == lenient.Null || trimmed == `""`):
		return lenient.Parsed{Value: lenient.Value{Kind: lenient.Object}}, operatorEmptyArguments
	case parsed.Whole() || parsed.End == len(text):
	case strings.HasPrefix(trimmed, `{\"`):
		if unquoted := lenient.Parse(`"` + trimmed + `"`); unquoted.Whole() {
			return lenient.Parse(unquoted.Value.Text), jsonverdict.OperatorFlatten
		}
	case strings.HasPrefix(trimmed, fence):
		body := strings.TrimPrefix(trimmed[len(fence):], "json")
		return lenient.Parse(strings.TrimSuffix(body, fence)), jsonverdict.OperatorExtract
	case parsed.Fault == lenient.Syntax:
		return readConcatenated(text, parsed)
	}
	return parsed, ""
}

// readConcatenated reads objects that a stream joined end to end, or left a closing token after. Those that are not
// empty must be equal. whole is the reading of text as one value, which stands if text is no such series.
func readConcatenated(text string, whole lenient.Parsed) (lenient.Parsed, string) {
	var kept lenient.Parsed
	count := 0
	for text = strings.TrimSpace(text); strings.HasPrefix(text, "{"); count++ {
		next := lenient.Prefix(text)
		if !next.Whole() {
			next.Fault = max(next.Fault, lenient.Cut)
			return lenient.Parsed{Fault: next.Fault}, ""
		}
		if len(kept.Value.Items) == 0 {
			kept.Value = next.Value
		} else if len(next.Value.Items) > 0 && !next.Value.Equal(&kept.Value) {
			return lenient.Parsed{Fault: lenient.Ambiguous}, ""
		}
		kept.Changes |= next.Changes
		text = strings.TrimSpace(text[next.End:])
	}
	if count > 1 {
		kept.Changes |= lenient.Repeats
	}
	switch {
	case count > 0 && text == "":
		return kept, ""
	case count > 0 && closingTokens().MatchString(text):
		return kept, jsonverdict.OperatorExtract
	}
	return whole, ""
}

// decodeObject returns the object that v holds if v is one encoded as a string.
func decodeObject(v lenient.Value) (lenient.Value, bool) {
	if v.Kind != lenient.String {
		return v, false
	}
	object, ok := schema.Decode(v.Text)
	return object, ok && object.Kind == lenient.Object
}

// flattenMembers returns the members of v with nested objects turned into dotted keys.
func flattenMembers(members []lenient.Value, prefix string, v *lenient.Value) []lenient.Value {
	for _, member := range v.Items {
		member.Key = prefix + member.Key
		if member.Kind == lenient.Object && len(member.Items) > 0 && len(member.Key) <= limitName {
			members = flattenMembers(members, member.Key+".", &member)
		} else {
			members = append(members, member)
		}
	}
	return members
}

// Fingerprint hashes a call's arguments as a JSON value, so that key order,
// spacing, the way a number is written and lenient syntax make no difference.
// Text that is no value is hashed as it is. To count schema repairs too, pass
// the Arguments of a Call. The result is never 0.
func Fingerprint(arguments string) uint64 {
	parsed, _ := readArguments(arguments)
	if !parsed.Whole() && parsed.Fault != lenient.Unclosed {
		return xxhash.Sum64String(arguments) | 1
	}
	if object, ok := decodeObject(parsed.Value); ok {
		parsed.Value = object
	}
	return xxhash.Sum64(parsed.Value.AppendCanonical(make([]byte, 0, len(arguments)+16))) | 1
}
