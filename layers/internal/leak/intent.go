package leak

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// proseWindow is how many bytes of prose on each side of a group are read to tell whether it is meant.
const proseWindow = 300

// dataLanguages are the fences in which a call may be meant, with those named after calls. Any other holds a program.
var dataLanguages = []string{"", "json", "jsonc", "json5", "xml", "text", "plaintext"}

// surroundings holds the prose around a group.
type surroundings struct {
	// sentenceBefore and sentenceAfter are in lower case.
	sentenceBefore, sentenceAfter string
	// lineBefore and lineAfter are the rest of the group's first and last lines, as written.
	lineBefore, lineAfter string
	// sentenceEnded is true if sentenceBefore is complete, and does not run into the call.
	sentenceEnded bool
	// spaceBefore is true if a space sets the group off from that sentence, as it would a word.
	spaceBefore bool
	// previousMade is true if the group before this one was meant as calls, and hasNext if another group follows.
	previousMade, hasNext bool
}

func (s *scanner) surroundingsOf(i int) surroundings {
	g := &s.groups[i]
	limit := len(s.Text)
	if i+1 < len(s.groups) {
		limit = s.groups[i+1].start
	}
	before, after := s.Text[max(g.proseStart, g.start-proseWindow):g.start], s.Text[g.end:min(limit, g.end+proseWindow)]
	prose := func(text string) string {
		return strings.TrimSpace(simplifyWording.Replace(strings.ToLower(wrappers().ReplaceAllString(text, ""))))
	}
	sentence := prose(before)
	if match := lastSentence().FindStringSubmatch(sentence); match != nil {
		sentence = match[2]
	}
	line, _, _ := strings.Cut(after, "\n")
	stops := endsWithAny(sentence, ".!?…。！？>") && !strings.HasSuffix(sentence, "<|message|>")
	return surroundings{
		sentenceBefore: sentence,
		spaceBefore:    strings.HasSuffix(before, " "),
		sentenceEnded:  sentence == "" || strings.HasPrefix(sentence, "thought:") || stops,
		sentenceAfter:  firstSentence().FindString(strings.TrimLeft(prose(after), ".,;: \n")),
		lineBefore:     strings.TrimSpace(wrappers().ReplaceAllString(before[strings.LastIndexByte(before, '\n')+1:], "")),
		lineAfter:      strings.TrimRight(line, " \t\r`"),
	}
}

// conjunctions stand between two groups of which the second is meant only if the first is.
var conjunctions = []string{"", "and", "or", "then", "and then"}

// madeCalls returns the calls that are made and not only talked about. In reasoning,
// those are the ones after which it says nothing more.
func (s *scanner) madeCalls() (calls []Call) {
	if s.count > LimitCalls {
		return []Call{{Marked: true, Arguments: lenient.Parsed{Fault: lenient.TooLarge}}}
	}
	made := false
	for i := range s.groups {
		g, around := &s.groups[i], s.surroundingsOf(i)
		between := strings.Trim(around.sentenceBefore, ",;: ")
		joined := i > 0 && slices.Contains(conjunctions, between)
		around.sentenceEnded = around.sentenceEnded || joined
		around.previousMade, around.hasNext = made, i+1 < len(s.groups)
		if made = (made || !joined) && !g.onlyMentioned(&around); !made {
			continue
		}
		if joined && between == "or" {
			g.calls[0].Arguments.Fault = lenient.Ambiguous
		}
		calls = append(calls, g.calls...)
		if s.inReasoning && hasLetter(around.sentenceAfter) {
			calls = nil
		}
	}
	return calls
}

func endsWithAny(text, characters string) bool {
	r, size := utf8.DecodeLastRuneInString(text)
	return size > 0 && strings.ContainsRune(characters, r)
}

// onlyMentioned reports whether the prose only talks about the group. A marked group outside a
// fence is meant unless the prose retracts it or embeds it. Any other is meant only if it
// ends the reply or the prose announces it.
func (g *group) onlyMentioned(around *surroundings) bool {
	if g.isQuoted(around) || matches(retractsCall, around.sentenceAfter) || matches(refusesOrAsksFirst, around.sentenceBefore) ||
		matches(presentsExample, around.sentenceBefore) && !matches(promisesCall, around.sentenceBefore) {
		return true
	}
	endsSentence := around.spaceBefore && around.runsIntoGroup()
	if (g.fenced || endsSentence) && g.calls[0].Format == FormatUnknown {
		// Neither its format nor its place shows that it is a call, so only the prose can.
		_, intended := around.intent()
		return !intended && (around.sentenceBefore != "" || around.sentenceAfter != "")
	}
	markedUnfenced := g.marked && !g.fenced
	if markedUnfenced && around.sentenceEnded {
		return false
	}
	against, intended := around.intent()
	switch {
	case against:
		return true
	case markedUnfenced:
		// A model stops after a real call, so one that prose leads into and out of is part of that prose.
		return !intended && !around.hasNext && hasLetter(around.sentenceAfter) && !matches(awaitsResult, around.sentenceAfter)
	case !around.sentenceEnded && !intended, matches(asksToConfirm, around.sentenceAfter):
		return true
	case around.hasNext || !hasLetter(around.sentenceAfter):
		return false
	}
	return !intended && !matches(awaitsResult, around.sentenceAfter)
}

// intent reports whether sentenceBefore speaks against the group being meant, or for it. It may do neither.
func (s *surroundings) intent() (against, intended bool) {
	if matches(declinesCall, s.sentenceBefore) || matches(introducesExample, s.sentenceBefore) && !matches(promisesLookup, s.sentenceBefore) {
		return true, false
	}
	if matches(promisesCall, s.sentenceBefore) {
		return false, true
	}
	doubt := lastMatch(hypothetical, s.sentenceBefore)
	if !s.sentenceEnded {
		doubt = max(doubt, lastMatch(quotesCall, s.sentenceBefore))
	}
	if lastMatch(announcesCall, s.sentenceBefore) > doubt {
		return false, true
	}
	return doubt >= 0, doubt < 0 && s.previousMade
}

func matches(phrases func() *regexp.Regexp, text string) bool {
	return text != "" && phrases().MatchString(text)
}

// isQuoted reports whether the group's place alone shows that it is not meant: in a
// program, in a quotation, or as part of a sentence.
func (g *group) isQuoted(around *surroundings) bool {
	markedPython := g.marked && g.calls[0].Format == "pythonic"
	if g.fenced && !slices.Contains(dataLanguages, g.language) && !callWords().MatchString(g.language) && !markedPython {
		return true
	}
	if g.fenced && !g.marked && g.calls[0].Format == formatElement {
		return true // XML about some function that is not on offer.
	}
	if strings.HasPrefix(around.lineBefore, ">") || around.lineAfter != "" && endsWithAny(around.lineBefore, "\"'“‘«「`") {
		return true
	}
	if next, _ := utf8.DecodeRuneInString(strings.TrimLeft(around.lineAfter, " ,")); unicode.IsLower(next) && !isNameByte(around.lineAfter[0]) && !g.stopsInside() {
		return true
	}
	return around.runsIntoGroup() && (around.lineAfter != "" || g.calls[0].Format == "")
}

// runsIntoGroup reports whether the group starts in the middle of a sentence.
func (s *surroundings) runsIntoGroup() bool {
	return s.lineBefore != "" && !s.sentenceEnded && !endsWithAny(s.lineBefore, ":：")
}

// stopsInside reports whether reading stopped in the middle of a call, so that what follows is no prose.
func (g *group) stopsInside() bool {
	last := &g.calls[len(g.calls)-1]
	return last.Arguments.Fault >= lenient.Ambiguous && (len(g.calls) > 1 || len(last.Arguments.Value.Items) > 0)
}

// lastMatch returns the offset at which the last match of phrases in text ends, or -1.
func lastMatch(phrases func() *regexp.Regexp, text string) int {
	found := phrases().FindAllStringIndex(text, -1)
	if len(found) == 0 {
		return -1
	}
	return found[len(found)-1][1]
}
