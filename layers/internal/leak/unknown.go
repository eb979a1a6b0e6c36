package leak

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// FormatUnknown is the Format of a call that markers beside a tool's name give away, and that no format can read.
const FormatUnknown = "unknown"

// limitWords is how many words may stand between a marker and a name, or between a name and its first key.
const limitWords = 12

// A suspect is a place that is a call in an unknown format, unless a known format reads the name at nameAt.
type suspect struct {
	group
	nameAt int
}

// noteSuspect notes a marker at the given offset that has the name of a tool on offer beside it.
func (s *scanner) noteSuspect(at, proseStart int) {
	if s.tools == nil || len(s.suspects) > LimitCalls {
		return
	}
	m, ok := readMarker(s.Text, at)
	if !ok {
		return
	}
	name, nameAt := s.nameBefore(&m, proseStart)
	if name == "" && !m.closing {
		name, nameAt = s.nameAfter(&m)
	}
	if name == "" {
		return
	}
	call := Call{Name: name, Arguments: lenient.Parsed{Fault: lenient.Syntax}, Format: FormatUnknown, Marked: true, InReasoning: s.inReasoning}
	found := group{proseStart, min(at, nameAt), max(m.end, nameAt+len(name)), []Call{call}, true, s.fenced, s.language}
	s.suspects = append(s.suspects, suspect{found, nameAt})
}

// nameBefore returns the tool whose name starts the marker's line, or the line before, if arguments follow it.
func (s *scanner) nameBefore(m *marker, proseStart int) (name string, at int) {
	from := max(proseStart, m.start-limitTag)
	line := strings.LastIndexByte(strings.TrimRight(s.Text[from:m.start], " \t\r\n"), '\n')
	if line < 0 && from > proseStart {
		return "", 0
	}
	for at, word := range words(s.Text[:m.start], from+line+1) {
		if name, at = s.listedIn(word, at); name != "" && strings.TrimSpace(s.Text[from+line+1:at+len(name)]) == word && s.argumentsFollow(name, at) {
			return name, at
		}
		break
	}
	return "", 0
}

// nameAfter returns the tool that is named in the marker or after it, before any prose. Beside a control token for
// calls, that is enough. Beside any other control token or marker for calls, the name must be in no sentence. Beside the
// rest, arguments must follow it.
func (s *scanner) nameAfter(m *marker) (name string, at int) {
	for at, word := range words(s.Text[:min(len(s.Text), m.end+limitTag)], m.start) {
		if name, at = s.listedIn(word, at); name == "" {
			continue
		}
		if at > m.end && isProse(s.Text[m.end:at], 2) || resultTag().MatchString(s.Text[m.start:at]) || s.isDefinition(name, at) {
			break
		}
		if name == m.name || m.control && m.forCalls() || (m.control || m.forCalls()) && standsAlone(s.Text, at, at+len(name)) || s.argumentsFollow(name, at) {
			return name, at
		}
		if at >= m.end {
			break
		}
	}
	return "", 0
}

// isDefinition reports whether the name at the given offset is in an element that the tool's description follows.
func (s *scanner) isDefinition(name string, at int) bool {
	c := cursor{Finder: lenient.Finder{Text: s.Text}, at: at + len(name)}
	if !slices.ContainsFunc(nameTags, c.takeCloser) {
		return false
	}
	_, described := c.takeTag("description")
	declared, _ := s.tools.Takes(name, "description")
	return described && !declared
}

// listedIn returns the tool on offer that the word at the given offset names, as in NAME or functions.NAME, and the name's offset.
func (s *scanner) listedIn(word string, at int) (string, int) {
	for _, name := range [...]string{word, word[strings.LastIndexAny(word, "./")+1:]} {
		if s.tools.Lists(name) {
			return name, at + len(word) - len(name)
		}
	}
	return "", 0
}

// words yields the first limitWords runs of bytes that could be a name, from an offset on, each with its own offset.
func words(text string, from int) func(yield func(int, string) bool) {
	return func(yield func(int, string) bool) {
		c := cursor{Finder: lenient.Finder{Text: text}, at: from}
		for count := 0; c.at < len(text) && count < limitWords; c.at++ {
			at := c.at
			if word := strings.TrimRight(c.name(), "/"); word != "" {
				if count++; !yield(at, word) {
					return
				}
			}
		}
	}
}

// proseSigns matches a space between two words, or two characters of a script that has no such spaces.
var proseSigns = lazy.Regexp(`\pL[,.!?]? \pL|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}`)

// isProse reports whether text has more signs of prose than are allowed for markup, as in `call tool=`.
func isProse(text string, allowed int) bool {
	return len(proseSigns().FindAllStringIndex(text, allowed+1)) > allowed
}

// standsAlone reports whether the name between two offsets is outside any sentence, list or inline code.
func standsAlone(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text[:start], " "))
	after, _ := utf8.DecodeRuneInString(strings.TrimLeft(text[end:], " :"))
	return !unicode.IsLetter(before) && !unicode.IsLetter(after) && !strings.ContainsRune("`*-•,", before) && !strings.ContainsRune("`*-–—,!?，。", after)
}

// argumentsFollow reports whether the name at the given offset is followed by a JSON object, or by one of the tool's parameters as a key.
func (s *scanner) argumentsFollow(name string, at int) bool {
	from := at + len(name)
	c := cursor{Finder: lenient.Finder{Text: s.Text[:min(len(s.Text), from+limitTag)]}, at: from}
	for more := true; more; more = c.takeMarker() {
		c.at = len(c.Text) - len(strings.TrimLeft(c.rest(), "\"'>]:0123456789 \t\r\n"))
	}
	if c.take("{") {
		return true
	}
	for at, word := range words(c.Text, from) {
		if declared, _ := s.tools.Takes(name, word); declared {
			c.at = at + len(word)
			return strings.IndexByte(`=:<>[]"'|`, c.peek()) >= 0 && !isProse(c.Text[from-1:at+1], 1)
		}
	}
	return false
}

// addSuspects makes a group of each suspect that no format read. It takes the place of any group inside it
// that a format took up and could not read.
func (s *scanner) addSuspects() {
	if len(s.suspects) == 0 {
		return
	}
	read := slices.DeleteFunc(slices.Clone(s.groups), func(g group) bool {
		return g.onlyDelimiters() || g.unreadable() && slices.ContainsFunc(s.suspects, func(found suspect) bool {
			return found.start < g.start && g.start <= found.nameAt
		})
	})
	end := 0
	for _, found := range s.suspects {
		for ; len(read) > 0 && read[0].start <= found.nameAt; read = read[1:] {
			end = max(end, read[0].end)
		}
		if found.start < end {
			continue
		}
		limit := len(s.Text)
		if len(read) > 0 {
			limit = read[0].start
		}
		end = endOfUnknown(s.Text[:limit], min(found.end, limit), found.fenced)
		found.end, found.calls[0].Raw = end, s.Text[found.start:end]
		s.groups = slices.DeleteFunc(s.groups, func(g group) bool { return g.start < found.end && found.start < g.end })
		s.groups, s.count = append(s.groups, found.group), s.count+1
	}
	slices.SortFunc(s.groups, func(a, b group) int { return cmp.Compare(a.start, b.start) })
}

func (g *group) unreadable() bool {
	return len(g.calls) == 1 && g.calls[0].Arguments.Fault == lenient.Syntax
}

func (g *group) onlyDelimiters() bool { return g.unreadable() && g.calls[0].Format == "" }

// endOfUnknown returns where a call in an unknown format ends: after its last marker or bracketed value before the prose goes on.
func endOfUnknown(text string, end int, fenced bool) int {
	if length := strings.Index(text[end:], "\n"+fence); fenced && length >= 0 {
		return end + length
	}
	finder, start, closed := lenient.Finder{Text: text}, end, false
	if strings.HasPrefix(text[end:], "(") {
		end += lenient.Keywords(text[end:]).End
	}
	for at := end; ; at = max(at+1, end) {
		step := strings.IndexAny(text[min(at, len(text)):], "<[{")
		if step < 0 || closed && isProse(text[at:at+step], 1) {
			break
		}
		at += step
		if m, ok := readMarker(text, at); ok {
			end, closed = m.end, m.closing
		} else if _, next, ok := finder.At(at); ok {
			end, closed = next, true
		}
	}
	// Text after an opener is a value if it touches the opener, or if the call has several lines.
	line, _, _ := strings.Cut(text[end:], "\n")
	first, _ := utf8.DecodeRuneInString(line)
	if !closed && (!strings.ContainsRune(" .,;\"'`”’。，", first) || strings.Contains(text[start:end], "\n")) {
		end += len(line)
	}
	return end
}

// widenGroups extends each group over the markers next to it, which would otherwise be taken for prose.
func (s *scanner) widenGroups() {
	for i := range s.groups {
		g, limit := &s.groups[i], len(s.Text)
		if i > 0 {
			g.proseStart = max(g.proseStart, s.groups[i-1].end)
		}
		if i+1 < len(s.groups) {
			limit = s.groups[i+1].start
		}
		for range maxOpeners {
			m, ok := markerAtEnd(s.Text[g.proseStart:g.start])
			// Harmony's <|message|> and the end of a tag of Kimi K3 belong to what comes before them.
			if !ok || m.name == "message" || strings.HasSuffix(s.Text[:g.proseStart+m.end], xtmlEnd) {
				break
			}
			g.start = g.proseStart + m.start
		}
		if !g.calls[len(g.calls)-1].Arguments.Whole() {
			continue // What follows is the rest of that call.
		}
		c := cursor{Finder: lenient.Finder{Text: s.Text[:limit]}, at: min(g.end, limit)}
		for c.takeMarker() {
			g.end = c.at
		}
	}
}
