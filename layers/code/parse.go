package code

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spanmend/spanmend/internal/lazy"
)

// ParseText returns the edits in a text, one for each file in the order first
// named: SEARCH/REPLACE blocks and unified diffs, or one "*** Begin Patch" envelope that is the whole text.
// A block that never closes is no edit.
func ParseText(text string) []Edit {
	if patch := strings.TrimSpace(text); strings.HasPrefix(patch, applyPatchStart) {
		return parseApplyPatch(patch)
	}
	if !mayHoldEdits(text) {
		return nil
	}
	p := editParser{lines: slices.Collect(strings.Lines(text))}
	for p.at < len(p.lines) {
		current := strings.TrimSpace(p.lines[p.at])
		switch {
		case isMarker(current, "<-", "SEARCH"):
			p.readBlock()
		case p.atFileHeader():
			p.readFileHeader()
		case strings.HasPrefix(p.lines[p.at], "@@") && (p.inDiff || hunkHeader().MatchString(current)):
			p.readHunk()
		default:
			if name := namedPath(current); name != "" {
				p.path, p.inDiff = name, false
			}
			p.at++
		}
	}
	return mergeByPath(p.edits)
}

// mayHoldEdits is a quick test that is false for nearly all prose.
func mayHoldEdits(text string) bool {
	return strings.Contains(text, "@@") || strings.Contains(text, "=====")
}

// mergeByPath joins the edits of each file.
func mergeByPath(edits []Edit) []Edit {
	var merged []Edit
	index := map[string]int{}
	for _, edit := range edits {
		i, ok := index[edit.Path]
		if !ok {
			i, index[edit.Path] = len(merged), len(merged)
			merged = append(merged, Edit{Path: edit.Path})
		}
		merged[i].Hunks = append(merged[i].Hunks, edit.Hunks...)
	}
	return merged
}

// An editParser reads the edits of a text line by line.
type editParser struct {
	lines []string
	at    int
	// path is the file last named, and inDiff says that a diff's header named it.
	path   string
	inDiff bool
	edits  []Edit
}

func (p *editParser) add(hunk Hunk) {
	hunk.Lines = true
	p.edits = append(p.edits, Edit{p.path, []Hunk{hunk}})
}

// isMarker reports whether text is five or more of the given characters and then the word.
func isMarker(text, chars, word string) bool {
	const least = 5
	rest := strings.TrimLeft(text, chars)
	return len(text)-len(rest) >= least && strings.TrimSpace(rest) == word
}

// readBlock reads a SEARCH/REPLACE block.
func (p *editParser) readBlock() {
	opener := strings.TrimSpace(p.lines[p.at])
	width := len(opener) - len(strings.TrimLeft(opener, "<-"))
	p.at++
	if p.at+1 < len(p.lines) && strings.HasPrefix(p.lines[p.at], ":start_line:") {
		// Some tools put a line number and a row of dashes under the opener.
		p.at += 2
	}
	start, divider := p.at, -1
	for ; p.at < len(p.lines); p.at++ {
		switch current := strings.TrimRight(p.lines[p.at], " \t\r\n"); {
		case isMarker(current, "=", "") && (divider < 0 || len(current) == width && len(strings.TrimSpace(p.lines[divider])) != width):
			// A heading's underline looks like the divider, which is the one as wide as the opener.
			divider = p.at
		case isMarker(current, ">+", "REPLACE"):
			if divider >= 0 {
				p.add(Hunk{Search: strings.Join(p.lines[start:divider], ""), Replace: strings.Join(p.lines[divider+1:p.at], "")})
			}
			p.at++
			return
		case isMarker(current, "<-", "SEARCH"):
			return
		}
	}
}

func (p *editParser) atFileHeader() bool {
	return p.at+1 < len(p.lines) && strings.HasPrefix(p.lines[p.at], "--- ") && strings.HasPrefix(p.lines[p.at+1], "+++ ")
}

func (p *editParser) readFileHeader() {
	name := func(header string) string {
		name, _, _ := strings.Cut(header[len("--- "):], "\t")
		return strings.Trim(strings.TrimSpace(name), `"`)
	}
	before, after := name(p.lines[p.at]), name(p.lines[p.at+1])
	switch {
	case before == "/dev/null":
		p.path = strings.TrimPrefix(after, "b/")
	case strings.HasPrefix(after, "b/") || after == "/dev/null":
		p.path = strings.TrimPrefix(before, "a/")
	default:
		p.path = after
	}
	p.inDiff = true
	p.at += 2
}

var hunkHeader = lazy.Regexp(`^@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@`)

// readHunk reads one hunk of a unified diff. Its lines say where it ends, because models miscount.
func (p *editParser) readHunk() {
	header := hunkHeader().FindStringSubmatch(p.lines[p.at])
	p.at++
	body := p.readHunkBody()
	// An empty line is context that lost its space, unless it ends the hunk and the header does not count it.
	hunk := hunkOf(withoutEmptyEnd(body))
	if header != nil {
		line, before, after := headerNumber(header[1]), headerNumber(header[2]), headerNumber(header[3])
		length, counted := countedLines(body, before, after)
		if counted {
			hunk = hunkOf(body[:length])
		}
		hunk.Line, hunk.miscounted = max(1, line), !counted
		if hunk.Search == "" {
			// An empty range is numbered by the line before it.
			hunk.Line = line + 1
		}
	}
	if hunk.Search != hunk.Replace {
		p.add(hunk)
	}
}

// headerNumber reads a number of a hunk's header, where a count that is left out is 1.
func headerNumber(digits string) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return 1
}

func isEmpty(text string) bool { return text[0] == '\n' || text[0] == '\r' }

func withoutEmptyEnd(body []string) []string {
	for len(body) > 0 && isEmpty(body[len(body)-1]) {
		body = body[:len(body)-1]
	}
	return body
}

// countedLines returns how many lines of the body give the header's counts. It
// reports false unless they do, and leave out only empty lines and a list in prose.
func countedLines(body []string, before, after int) (length int, ok bool) {
	for ; length < len(body) && (before > 0 || after > 0 || body[length][0] == '\\'); length++ {
		switch body[length][0] {
		case '\\':
		case '-':
			before--
		case '+':
			after--
		default:
			before, after = before-1, after-1
		}
	}
	rest := body[length:]
	inHunk := func(text string) bool { return !isEmpty(text) && !strings.HasPrefix(text, "- ") }
	return length, before == 0 && after == 0 && (len(rest) == 0 || isEmpty(rest[0]) && !slices.ContainsFunc(rest, inHunk))
}

func (p *editParser) readHunkBody() []string {
	start := p.at
	for p.at < len(p.lines) && strings.IndexByte(" +-\\\r\n", p.lines[p.at][0]) >= 0 && !p.atFileHeader() {
		p.at++
	}
	return p.lines[start:p.at]
}

func hunkOf(body []string) Hunk {
	var search, replace strings.Builder
	for i, text := range body {
		sign := text[0]
		if !isEmpty(text) {
			text = text[1:]
		}
		if i+1 < len(body) && body[i+1][0] == '\\' {
			// "\ No newline at end of file"
			text = strings.TrimRight(text, "\r\n")
		} else if !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		if sign != '\\' && sign != '+' {
			search.WriteString(text)
		}
		if sign != '\\' && sign != '-' {
			replace.WriteString(text)
		}
	}
	return Hunk{Search: search.String(), Replace: replace.String()}
}

// namedPath returns the file that a line names as a heading does: alone, or last and before a colon.
func namedPath(text string) string {
	fields := strings.Fields(text)
	if len(fields) == 0 || strings.HasPrefix(text, "```") && len(fields) == 1 {
		return ""
	}
	labelled := strings.HasSuffix(strings.TrimRight(text, "*"), ":") || strings.ContainsAny(fields[0], "#:`")
	name := strings.Trim(fields[len(fields)-1], "`*\"':")
	extension := path.Ext(name)
	plausible := len(extension) > 1 && strings.ContainsFunc(extension, unicode.IsLetter) || slices.Contains(bareNames, path.Base(name))
	if len(fields) > 1 && !labelled || !plausible || strings.ContainsFunc(name, func(r rune) bool { return !inWord(r) && !strings.ContainsRune(`./\-@~`, r) }) {
		return ""
	}
	return name
}

// bareNames are common file names that have no extension.
var bareNames = []string{"Makefile", "Dockerfile", "Gemfile", "Rakefile", "Jenkinsfile", "LICENSE", "README"}
