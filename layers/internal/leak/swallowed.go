package leak

import (
	"regexp"
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

var nextMember = regexp.MustCompile(`^(?:[^{]*?,\s*(\w+):(?:<\|"\|>|<escape>)|[^{]*?(?:<\|"\|>|<escape>),\s*(\w+):|[^{"]*",\s*"(\w+)"\s*:)`)

// Swallowed reports whether the string value of the parameter key ends in markup that belonged to its call, as where
// the model closed the value with a wrong tag and a parser read on. lacks reports whether the tool has a parameter
// that the call lacks, and whether the tool's parameters are known.
//
// A value may also hold such markup as data. It then has the openers that its closers pair with, or has the markup
// in backticks, or goes on after it.
func Swallowed(key, value string, lacks func(key string) (lost, known bool)) bool {
	lost := func(key string) bool {
		if key == "" {
			return false
		}
		lost, _ := lacks(key)
		return lost
	}
	if lost(nextKey(value)) {
		return true
	}
	if strings.IndexByte(value, '<') < 0 {
		return false
	}
	open := map[string]int{}
	// stray is the latest closer that pairs with nothing.
	var stray tag
	for at, t := range tags(value, 0) {
		afterStray := stray.end > 0 && at >= stray.end && at-stray.end < limitTag && strings.TrimSpace(value[stray.end:at]) == ""
		ownCloser, valueCloser := afterStray && stray.name == key, afterStray && endsValue(stray.name)
		next, isParameter := parameterName(value, t)
		var found bool
		switch {
		case t.closing && open[t.name] > 0:
			if open[t.name]--; open[t.name] == 0 {
				delete(open, t.name)
			}
		case t.closesCall():
			found = (ownCloser || valueCloser) && onlyTags(value[at:])
		case t.closing:
			stray = t
		case t.delimiter() == opensCalls || callTags[t.name] || t.opens(functionMarkup.call) || t.opens(xtmlMarkup.call):
			return false // The value quotes a whole call.
		case isParameter:
			inSentence := !afterStray && at > 0 && value[at-1] == ' ' && !strings.HasSuffix(strings.TrimRight(value[:at], " \t"), "\n")
			isLost, known := lacks(next)
			// A parser takes the last value's closer for itself. That tells its work from a piece of an XML file.
			leftOpen := !strings.HasSuffix(strings.TrimSpace(value), ">")
			found = ownCloser || isLost && !inSentence && (afterStray || leftOpen || len(open) == 0) || !known && valueCloser && leftOpen
		default:
			// An element named after a parameter, or an unknown tag that names one.
			found = (ownCloser || valueCloser) && lost(t.name) || afterStray && t.name == stray.name && lost(t.nameArgument())
		}
		if found {
			return !inCode(value[:at]) && !goesOn(value[at:])
		}
		if !t.closing && len(open) < LimitCalls {
			open[t.name]++
		}
	}
	return false
}

// nextKey returns the key that follows the end of a string inside value, in Gemma's format or in JSON, or "".
func nextKey(value string) string {
	before, after, _ := strings.Cut(value, `"`)
	if !strings.HasPrefix(after, ",") && !strings.HasPrefix(after, "|>") && !strings.Contains(before, "<escape>") {
		return ""
	}
	if match := nextMember.FindStringSubmatch(value); match != nil {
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
