package leak

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// nearby is how many bytes of prose on each side of a run are read to tell whether it is meant.
const nearby = 300

// dataLanguages are the fences in which a call may be meant. Any other holds a program.
var dataLanguages = []string{"", "json", "jsonc", "json5", "xml", "text", "plaintext", "tool", "tool_use", "function", "function_call"}

// A setting is the prose round a run.
type setting struct {
	// lead is the sentence before the run and trail the one after it, in lower case.
	lead, trail string
	// before and after are the rest of the run's first and last lines, as written.
	before, after string
	// finished is true if the lead is a whole sentence, and does not run into the call.
	finished bool
	// continues is true if the run before was made, and followed if another comes after.
	continues, followed bool
}

func (s *scanner) setting(i int) setting {
	r := &s.runs[i]
	limit := len(s.Text)
	if i+1 < len(s.runs) {
		limit = s.runs[i+1].start
	}
	before, after := s.Text[max(r.floor, r.start-nearby):r.start], s.Text[r.end:min(limit, r.end+nearby)]
	prose := func(text string) string {
		return strings.TrimSpace(plainWords.Replace(strings.ToLower(wrappers().ReplaceAllString(text, ""))))
	}
	lead := prose(before)
	if match := lastSentence().FindStringSubmatch(lead); match != nil {
		lead = match[2]
	}
	line, _, _ := strings.Cut(after, "\n")
	return setting{
		lead:     lead,
		finished: lead == "" || strings.HasPrefix(lead, "thought:") || endsWithAny(lead, ".!?…。！？>") && !strings.HasSuffix(lead, "<|message|>"),
		trail:    firstSentence().FindString(strings.TrimLeft(prose(after), ".,;: \n")),
		before:   strings.TrimSpace(wrappers().ReplaceAllString(before[strings.LastIndexByte(before, '\n')+1:], "")),
		after:    strings.TrimRight(line, " \t\r`"),
	}
}

// joiners stand between two runs that share their fate.
var joiners = []string{"", "and", "or", "then", "and then"}

// made returns the calls that are made and not only talked about. In reasoning,
// those are the ones after which it says nothing more.
func (s *scanner) made() (calls []Call) {
	if s.count > LimitCalls {
		return []Call{{Marked: true, Arguments: lenient.Parsed{Fault: lenient.TooLarge}}}
	}
	previous := false
	for i := range s.runs {
		r, around := &s.runs[i], s.setting(i)
		joiner := strings.Trim(around.lead, ",;: ")
		joined := i > 0 && slices.Contains(joiners, joiner)
		around.finished = around.finished || joined
		around.continues, around.followed = previous, i+1 < len(s.runs)
		if previous = (previous || !joined) && !r.mentioned(&around); !previous {
			continue
		}
		if joined && joiner == "or" {
			r.calls[0].Arguments.Fault = lenient.Ambiguous
		}
		calls = append(calls, r.calls...)
		if s.inReasoning && hasLetter(around.trail) {
			calls = nil
		}
	}
	return calls
}

func endsWithAny(text, characters string) bool {
	r, size := utf8.DecodeLastRuneInString(text)
	return size > 0 && strings.ContainsRune(characters, r)
}

// mentioned reports whether the prose only talks about the run. A run with marks,
// outside a fence, is a call unless the prose disowns or embeds it. Any other is
// a call only if it ends the reply or the prose announces it.
func (r *run) mentioned(around *setting) bool {
	if r.quoted(around) || matches(disowning, around.trail) || matches(suspending, around.lead) ||
		matches(presenting, around.lead) && !matches(promising, around.lead) {
		return true
	}
	firm := r.marked && !r.fenced
	if firm && around.finished {
		return false
	}
	against, intended := around.intent()
	switch {
	case against:
		return true
	case firm:
		// A call ends the turn, so one that prose leads into and out of is part of that prose.
		return !intended && !around.followed && hasLetter(around.trail) && !matches(waiting, around.trail)
	case !around.finished && !intended, matches(asking, around.trail):
		return true
	case around.followed || !hasLetter(around.trail):
		return false
	}
	return !intended && !matches(waiting, around.trail)
}

// intent reports whether the lead speaks against the run being a call, or for it. It may do neither.
func (s *setting) intent() (against, intended bool) {
	if matches(withholding, s.lead) || matches(illustrating, s.lead) && !matches(inquiring, s.lead) {
		return true, false
	}
	if matches(promising, s.lead) {
		return false, true
	}
	doubt := lastMatch(supposing, s.lead)
	if !s.finished {
		doubt = max(doubt, lastMatch(reporting, s.lead))
	}
	if lastMatch(announcing, s.lead) > doubt {
		return false, true
	}
	return doubt >= 0, doubt < 0 && s.continues
}

func matches(phrases func() *regexp.Regexp, text string) bool {
	return text != "" && phrases().MatchString(text)
}

// quoted reports whether the run's place alone shows that it is no call: in a
// program, in a quotation, or as part of a sentence.
func (r *run) quoted(around *setting) bool {
	markedPython := r.marked && r.calls[0].Format == "pythonic"
	if r.fenced && !slices.Contains(dataLanguages, r.language) && !markedPython {
		return true
	}
	if strings.HasPrefix(around.before, ">") || around.after != "" && endsWithAny(around.before, "\"'“‘«「`") {
		return true
	}
	if next, _ := utf8.DecodeRuneInString(strings.TrimLeft(around.after, " ,")); unicode.IsLower(next) && !isNameByte(around.after[0]) && !r.stopsInside() {
		return true
	}
	midSentence := around.before != "" && !around.finished && !endsWithAny(around.before, ":：")
	return midSentence && (around.after != "" || r.calls[0].Format == "")
}

// stopsInside reports whether reading stopped in the middle of a call, so that what follows is no prose.
func (r *run) stopsInside() bool {
	last := &r.calls[len(r.calls)-1]
	return last.Arguments.Fault >= lenient.Ambiguous && (len(r.calls) > 1 || len(last.Arguments.Value.Items) > 0)
}

// lastMatch returns the offset at which the last match of phrases in text ends, or -1.
func lastMatch(phrases func() *regexp.Regexp, text string) int {
	found := phrases().FindAllStringIndex(text, -1)
	if len(found) == 0 {
		return -1
	}
	return found[len(found)-1][1]
}
