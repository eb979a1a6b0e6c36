package code

import (
	"strings"
	"unicode"

	"github.com/spanmend/spanmend/layers"
)

// A line is one line of text in its parts. All the space of a blank line is trailing.
type line struct {
	indent, text, trailing, end string
}

func splitLines(text string) []line {
	lines := make([]line, 0, lineCount(text))
	for whole := range strings.Lines(text) {
		lines = append(lines, splitLine(whole))
	}
	return lines
}

func splitLine(whole string) line {
	body := strings.TrimRight(whole, "\r\n")
	left := strings.TrimRight(body, " \t")
	core := strings.TrimLeft(left, " \t")
	return line{left[:len(left)-len(core)], core, body[len(left):], whole[len(body):]}
}

// leadingLine returns the text up to and including its first line end.
func leadingLine(text string) string {
	if at := strings.IndexByte(text, '\n'); at >= 0 {
		return text[:at+1]
	}
	return text
}

func joinLines(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(l.indent)
		text.WriteString(l.text)
		text.WriteString(l.trailing)
		text.WriteString(l.end)
	}
	return text.String()
}

// joinTrimmed joins the lines without the space around them, with a newline on both sides of each, so that a
// substring search matches whole lines.
func joinTrimmed(lines []line) string {
	var text strings.Builder
	text.WriteByte('\n')
	for _, l := range lines {
		text.WriteString(l.text)
		text.WriteByte('\n')
	}
	return text.String()
}

func lineCount(text string) int {
	if text == "" {
		return 0
	}
	return lineOf(text, len(text)-1)
}

// lineOf returns the number, from 1, of the line that holds an offset.
func lineOf(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }

// lineOffset returns where the line with the given number begins, if there is one or it would be the next.
func lineOffset(text string, number int) (offset int, ok bool) {
	for range number - 1 {
		length := strings.IndexByte(text[offset:], '\n')
		if length < 0 {
			return 0, false
		}
		offset += length + 1
	}
	return offset, number > 0
}

// lineEnd returns the line end that most of the text uses.
func lineEnd(text string) string {
	if 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") {
		return "\r\n"
	}
	return "\n"
}

func endLines(text, end string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", end)
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

func hasWord(text string) bool { return strings.ContainsFunc(text, inWord) }

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !inWord(r) })
}

// closestLines returns the lines of the file that share the most words with search, if more than half match, and their numbers as evidence.
func closestLines(file, search string) (string, []layers.Fact) {
	wanted, size := map[string]int{}, 0
	for _, word := range words(search) {
		wanted[word]++
		size++
	}
	// The window's words are taken from wanted as they enter, and given back as they leave.
	lines, height := splitLines(file), lineCount(search)
	shared, inWindow := 0, 0
	best, bestLast := 0.5, 0
	for i := range lines {
		for _, word := range words(lines[i].text) {
			inWindow++
			if wanted[word]--; wanted[word] >= 0 {
				shared++
			}
		}
		if i >= height {
			for _, word := range words(lines[i-height].text) {
				inWindow--
				if wanted[word]++; wanted[word] > 0 {
					shared--
				}
			}
		}
		if likeness := 2 * float64(shared) / float64(max(1, size+inWindow)); likeness > best && i+1 >= min(height, len(lines)) {
			best, bestLast = likeness, i+1
		}
	}
	if bestLast == 0 {
		return "", nil
	}
	first := max(1, bestLast-height+1)
	return joinLines(lines[first-1 : bestLast]), []layers.Fact{{Name: factClosestFirst, Count: int64(first)}, {Name: factClosestLast, Count: int64(bestLast)}}
}
