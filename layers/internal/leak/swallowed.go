package leak

import (
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/layers/internal/lenient"
)

var nextMember = lazy.Regexp(`^(?:[^{]*?,\s*(\w+):(?:<\|"\|>|<escape>)|[^{]*?(?:<\|"\|>|<escape>),\s*(\w+):|[^{"]*",\s*"(\w+)"\s*:)`)

// Swallowed reports whether the string value of the parameter key ends in markup that belonged to its call, as where
// the model closed the value with a wrong tag and a parser read on. lacks reports whether the tool has a parameter
// that the call lacks, and whether the tool's parameters are known.
//
// A value may also hold such markup as data. It then has the openers that its closers pair with, or has the markup
// in backticks, or goes on after it.
func Swallowed(key, value string, lacks func(key string) (lost, known bool)) bool {
	s := swallowScan{key: key, value: value, lacks: lacks}
	if s.lost(nextKey(value)) {
		return true
	}
	for at, t := range tags(value, 0) {
		switch {
		case t.closing && s.open[t.name] > 0:
			if s.open[t.name]--; s.open[t.name] == 0 {
				delete(s.open, t.name)
			}
		case t.delimiter() == opensCalls || !t.closing && (callTags[t.name] || t.name == functionMarkup.call || t.name == xtmlMarkup.call):
			return false // The value quotes a whole call.
		case s.belongsToCall(at, t):
			return !inCode(value[:at]) && !goesOn(value[at:])
		case t.closing:
			s.stray = t
		case s.open == nil:
			s.open = map[string]int{t.name: 1}
		case len(s.open) < LimitCalls:
			s.open[t.name]++
		}
	}
	return false
}

// A swallowScan follows the tags of a value for Swallowed.
type swallowScan struct {
	key, value string
	lacks      func(key string) (lost, known bool)
	// open counts the elements that are open, by name.
	open map[string]int
	// stray is the latest closer that pairs with nothing.
	stray tag
}

func (s *swallowScan) lost(key string) (lost bool) {
	if key != "" {
		lost, _ = s.lacks(key)
	}
	return lost
}

// closerBefore returns the name of the stray closer that stands right before the given offset, or "".
func (s *swallowScan) closerBefore(at int) string {
	if at < s.stray.end || at-s.stray.end > limitTag || strings.TrimSpace(s.value[s.stray.end:at]) != "" {
		return ""
	}
	return s.stray.name
}

// belongsToCall reports whether the tag at the given offset starts the call's next parameter, or ends the call.
func (s *swallowScan) belongsToCall(at int, t tag) bool {
	closer := s.closerBefore(at)
	valueEnded := closer != "" && (closer == s.key || endsValue(closer))
	next, isParameter := parameterName(s.value, t)
	switch {
	case t.closing:
		return t.closesCall() && valueEnded && onlyTags(s.value[at:])
	case !isParameter:
		// It may be an element named after a parameter, or an unknown tag that names one.
		return valueEnded && s.lost(strings.TrimRight(t.name, valueQuotes)) || t.name == closer && s.lost(t.nameArgument())
	}
	// A parser takes the last value's closer for itself. That tells its work from a piece of an XML file.
	leftOpen := !strings.HasSuffix(strings.TrimSpace(s.value), ">")
	lost, known := s.lacks(next)
	if closer != "" {
		return closer == s.key || lost || !known && valueEnded && leftOpen
	}
	inSentence := strings.HasSuffix(s.value[:at], " ") && !endsWithAny(strings.TrimRight(s.value[:at], " \t"), "\n.!?")
	return lost && !inSentence && (leftOpen || len(s.open) == 0)
}

// nextKey returns the key that follows the end of a string inside value, in Gemma's format or in JSON, or "".
func nextKey(value string) string {
	before, after, _ := strings.Cut(value, `"`)
	if !strings.HasPrefix(after, ",") && !strings.HasPrefix(after, "|>") && !strings.Contains(before, "<escape>") {
		return ""
	}
	if match := nextMember().FindStringSubmatch(value); match != nil {
		return match[1] + match[2] + match[3]
	}
	return ""
}

// parameterName returns the key that a tag opens in any format, and whether it is such a tag.
func parameterName(text string, t tag) (string, bool) {
	switch {
	case t.opens(glmMarkup.opener):
		c := cursor{Finder: lenient.Finder{Text: text}, at: t.end}
		return c.name(), true
	case t.opens(xtmlMarkup.opener):
		return t.attribute("key"), true
	}
	return t.nameArgument(), t.opensParameter()
}

// inCode reports whether text ends inside a fence or inline code.
func inCode(text string) bool {
	line := text[strings.LastIndexByte(text, '\n')+1:]
	return strings.Count(text, fence)%2 == 1 || strings.Count(strings.ReplaceAll(line, fence, ""), "`")%2 == 1
}

// goesOn reports whether text, which starts at a parameter or the end of a call, has more than tags of calls after its last value is closed.
func goesOn(text string) bool {
	first, _ := readTag(text, 0)
	closedAt := -1
	for _, t := range tags(text, 0) {
		_, isParameter := parameterName(text, t)
		switch {
		case t.closing && (endsValue(t.name) || t.name == first.name && t.name != glmMarkup.opener || t.closesCall()):
			closedAt = t.end
		case isParameter || closedAt >= 0 && !t.closing && t.end-closedAt < limitTag && onlyTags(text[closedAt:max(closedAt, t.end)]):
			closedAt = -1
		}
	}
	return closedAt >= 0 && strings.TrimSpace(text[closedAt:]) != ""
}
