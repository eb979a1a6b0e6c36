package code

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// silentCutLines is the number of lines at which common read tools stop without saying so.
const silentCutLines = 2000

// fileInResult returns the file text in a read tool's result, and whether nothing suggests that there is more.
func fileInResult(name, result string) (text string, whole bool) {
	result = textInJSON(name, result)
	text, around, first := stripLineNumbers(result)
	if first == 0 {
		text, around = result, result[:min(len(result), noticeBytes)]+result[max(0, len(result)-noticeBytes):]
		// A lone line with no end is as likely a notice, such as one that stands for a result that was cleared.
		if strings.Contains(result, "\n") || strings.HasSuffix(name, ".json") && json.Valid([]byte(result)) {
			first = 1
		}
	}
	whole = first == 1 && lineCount(text) != silentCutLines && !mentionsCut(around) && !containsAny(text, cutMarks)
	if text != "" && !strings.HasSuffix(text, "\n") {
		// Tools trim their results, so a missing last line end means nothing.
		text += lineEnd(text)
	}
	return text, whole
}

// noticeBytes is how many bytes at each end of a result are searched for a tool's notice of a cut or an error.
const noticeBytes = 300

var (
	cutWords  = []string{"truncated", "clipped", "omitted", "more lines", "has more"}
	lineRange = lazy.Regexp(`lines? \d+ ?(?:-|to) ?\d+`)
	// cutMarks stand where a tool left out the middle of a file or of a line.
	cutMarks = []string{"truncated]", "truncated>", "truncated ...", "truncated...", "[truncated", "<response clipped>", "lines omitted"}
)

// mentionsCut reports whether the text around a file says that there is more.
func mentionsCut(around string) bool {
	around = strings.ToLower(strings.TrimRight(around, " \t\n\f\r"))
	return strings.HasSuffix(around, "...") || strings.HasSuffix(around, "…") || lineRange().MatchString(around) || containsAny(around, cutWords)
}

func containsAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// textInJSON takes the text out of a JSON string, an object with the content, or a list of one text block.
func textInJSON(name, result string) string {
	for value := parseJSON(strings.TrimSpace(result)); ; {
		switch value.Kind() {
		case rawjson.String:
			inner := value.Str()
			// A JSON file may have such a shape of its own, but then it does not hold JSON.
			if strings.HasSuffix(name, ".json") && !json.Valid([]byte(inner)) {
				if _, _, first := stripLineNumbers(inner); first == 0 {
					return result
				}
			}
			return inner
		case rawjson.Array:
			if len(slices.Collect(value.Elements())) != 1 {
				return result
			}
			value = value.Head()
		case rawjson.Object:
			args := argumentsOf(value)
			keys := append([]string{"output", "result", "file"}, contentKeys...)
			i := slices.IndexFunc(keys, func(key string) bool { return args.get(key).Set() })
			if i < 0 || args.hasAny("truncated", "hasmore", "encoding") {
				return result
			}
			value = args.get(keys[i])
		default:
			return result
		}
	}
}

// separators stand between a line's number and its text. Longer ones come first.
var separators = []string{"\t", "→", " | ", "| ", "|", ": ", ":"}

// preambleLines is how many lines may come before the first numbered one.
const preambleLines = 4

// stripLineNumbers strips the numbers from a run of consecutively numbered lines. It returns
// the text that was around the run, and the run's first number, which is 0 if there is none.
func stripLineNumbers(result string) (text, around string, first int) {
	lines := slices.Collect(strings.Lines(result))
	for start := range min(len(lines), preambleLines+1) {
		longest := 0
		for _, separator := range separators {
			if body, from := numberedRun(lines[start:], separator); len(body) > longest {
				text, first, longest = strings.Join(body, ""), from, len(body)
			}
		}
		if longest == 0 {
			continue
		}
		rest := lines[start+longest:]
		if longest == 1 && len(lines) > 1 {
			break
		}
		around = strings.Join(lines[:start], "") + strings.Join(rest, "")
		if slices.ContainsFunc(rest, func(l string) bool { number, _ := cutNumber(l); return number > 0 }) {
			// The numbers go on after a jump.
			first = -1
		}
		return text, around, first
	}
	return "", "", 0
}

func numberedRun(lines []string, separator string) (body []string, first int) {
	for i, numbered := range lines {
		number, rest := cutNumber(numbered)
		if i == 0 {
			first = number
		}
		text, ok := strings.CutPrefix(rest, separator)
		if content := strings.TrimRight(rest, "\r\n"); !ok && i > 0 && content == strings.TrimRight(separator, " \t") {
			// An empty line lost the space after its number.
			text, ok = rest[len(content):], true
		}
		if !ok || number == 0 || number != first+i {
			break
		}
		body = append(body, text)
	}
	return body, first
}

// cutNumber returns the number that a line begins with, or 0, and the rest of the line.
func cutNumber(numbered string) (int, string) {
	numbered = strings.TrimPrefix(strings.TrimLeft(numbered, " "), "L")
	rest := strings.TrimLeftFunc(numbered, func(r rune) bool { return '0' <= r && r <= '9' })
	if len(rest) == len(numbered) {
		return 0, rest // Most lines have none, and the error of Atoi is costly.
	}
	number, err := strconv.Atoi(numbered[:len(numbered)-len(rest)])
	if err != nil {
		return 0, rest
	}
	return number, rest
}

// errorStart matches the start of a result that reports an error.
var errorStart = lazy.Regexp(`(?i)^[\s"{\[<]*(?:tool_use_error|error\b|\w*(?:Error|Exception):|failed\b|traceback|enoent|no such file|` +
	`file (?:\S+ )?(?:not found|does not exist)|permission denied|could not|cannot|unable to|no replacement was performed|the user (?:doesn't|denied|rejected))`)

func looksFailed(result string) bool {
	return errorStart().MatchString(result[:min(len(result), noticeBytes)])
}

// ellipsisLine matches a line that stands for lines which were left out.
var ellipsisLine = lazy.Regexp(`(?im)^\s*(?:#|//|/\*|<!--)?\s*(?:\.\.\.|…|⋮)`)

func hasEllipsisLine(text string) bool {
	return (strings.Contains(text, "...") || strings.Contains(text, "…") || strings.Contains(text, "⋮")) && ellipsisLine().MatchString(text)
}

// excerptWords match a heading which says that its block is only part of a file.
var excerptWords = lazy.Regexp(`(?i)\b(?:snippet|excerpt|part|portion|section|lines?|function|from|in)\b`)

// eachFencedBlock calls visit for each fenced block of a message, with the file that the line above it names, if any.
func eachFencedBlock(message string, visit func(name, text string, whole bool)) {
	var heading, fence string
	var body strings.Builder
	for current := range strings.Lines(message) {
		trimmed := strings.TrimSpace(current)
		switch {
		case fence == "" && strings.HasPrefix(current, "```"):
			fence = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, "`"))]
		case fence == "":
			heading = cmp.Or(trimmed, heading)
		case strings.TrimRight(current, " \r\n") == fence:
			name := namedPath(heading)
			visit(name, body.String(), !hasEllipsisLine(body.String()) && !excerptWords().MatchString(strings.Replace(heading, name, "", 1)))
			heading, fence = "", ""
			body.Reset()
		default:
			body.WriteString(current)
		}
	}
}
