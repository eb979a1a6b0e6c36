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

const (
	refusal = `(\bnot|n't|\bnever|\bcannot|\brefuse to|\bdecline to|\bunable to|\brather than|\binstead of|\bwithout)( \w+){0,3}? ` +
		`(send|sent|call|run|ran|execut|us(e|ing)|invok|mak(e|ing)|issu|do|emit|perform|trigger|submit)\w*`
	showing = `example|sample|illustrat\w+|hypothetical\w*|template|syntax|format`
)

// The phrases, in lower case, by which prose says what it does with a call.
var (
	// mentioning phrases lead to a call that is quoted, explained or declined.
	mentioning = regexp.MustCompile(refusal + `|\b(would|could|might|(i|you|it)'d|either|suppose|imagine|e\.g\.|for instance|such as|` +
		`(for|an?|the|this|following|another|one) (\w+ )?(` + showing + `)s?( is| of| for| call|[:,]|$)|looks? like|show you (how|what)|explain|` +
		`you (can|may|should|need to|must|just|sent|wrote|pasted|typed)|if you|your (logs?|message|code)|logs? (shows?|line|says?|entry)|` +
		`(writes|emits|produces|outputs|sends|uses|expects|said|says|wrote|emitted|produced|received|returned|sent|contains|failed|was)\b|` +
		`earlier|previous(ly)?|yesterday)|^(` + showing + `|usage|e\.g)\b|<\|channel\|>final|例如|比如|示例|例子|格式|不会|不要|不应|你可以|您可以`)
	// intending phrases lead to a call that is made.
	intending = regexp.MustCompile(`\b(i'll|i will|we'll|we will|let me|let's|i('m| am) (now )?\w+ing|i (need|have|want) to|i (should|must)|` +
		`one (moment|sec\w*)|now:?$|here('s| is| are) (the|my) (\w+ )?(call|request)s?:$)|^(\w+, )?\w{2,}ing\b|^((tool|function)[ _])?calls?:?$|^action:$|` +
		`我来|让我|正在|我将|我先|稍等`)
	// presenting sentences are about the call that follows, even after a full stop.
	presenting = regexp.MustCompile(`^(here|this|below|the following)( is|'s| are| shows) (how|what|(\w+ ){0,3}(` + showing + `))|^for example\b`)
	// disowning sentences follow a call that was not meant.
	disowning = regexp.MustCompile(refusal + ` (it|this|that|them)\b|^(this|that|the above|it)( \w+)?( is|'s| was| shows) ` +
		`((just|only) )?(how|what|an? (` + showing + `)|the (` + showing + `))`)
	// asking sentences follow a call that waits for leave, and waiting ones a call that is under way.
	asking  = regexp.MustCompile(`\b(shall i|should i|do you want|want me to|if you (confirm|agree|approve))\b`)
	waiting = regexp.MustCompile(`\b(i'll|i will|let me|one moment|a moment|please wait|waiting|hold on)\b|稍等`)

	lastSentence  = regexp.MustCompile(`(?s)^.*([.!?]\s|[\n。！？])\s*(\S.*)$`)
	firstSentence = regexp.MustCompile(`^[^\n.!?。]*`)
	fences        = regexp.MustCompile("```+\\w*")
	plainWords    = strings.NewReplacer("’", "'", "would like", "want", "'d like", " want", "e.g. ", "e.g., ", "**", "")
)

// A setting is the prose round a run.
type setting struct {
	// lead is the sentence before the run and trail the one after it, in lower case.
	lead, trail string
	// before and after are the rest of the run's first and last lines, as written.
	before, after string
}

func (s *scanner) setting(i int) setting {
	r := &s.runs[i]
	limit := len(s.Text)
	if i+1 < len(s.runs) {
		limit = s.runs[i+1].start
	}
	before, after := s.Text[max(r.floor, r.start-nearby):r.start], s.Text[r.end:min(limit, r.end+nearby)]
	prose := func(text string) string {
		return strings.TrimSpace(plainWords.Replace(strings.ToLower(fences.ReplaceAllString(text, ""))))
	}
	lead := prose(before)
	if match := lastSentence.FindStringSubmatch(lead); match != nil {
		lead = match[2]
	}
	line, _, _ := strings.Cut(after, "\n")
	return setting{
		lead:   lead,
		trail:  firstSentence.FindString(strings.TrimLeft(prose(after), ".,;: \n")),
		before: strings.TrimSpace(fences.ReplaceAllString(before[strings.LastIndexByte(before, '\n')+1:], "")),
		after:  strings.TrimRight(line, " \t\r`"),
	}
}

// made returns the calls that are made and not only talked about. Under
// lastOnly, those are the ones after which the text says nothing more.
func (s *scanner) made(lastOnly bool) (calls []Call) {
	if s.count > LimitCalls {
		return []Call{{Marked: true, Arguments: lenient.Parsed{Fault: lenient.TooLarge}}}
	}
	mentioned := false
	for i := range s.runs {
		r, around := &s.runs[i], s.setting(i)
		// A run that is merely joined to the one before shares its fate.
		joined := i > 0 && slices.Contains([]string{"", "and", "or", "then", "and then", "and:", "or:", "then:"}, strings.Trim(around.lead, ",; "))
		if mentioned = joined && mentioned || r.mentioned(&around, joined, i+1 < len(s.runs)); mentioned {
			continue
		}
		if joined && strings.Contains(around.lead, "or") {
			r.calls[0].Arguments.Fault = lenient.Ambiguous
		}
		calls = append(calls, r.calls...)
		if lastOnly && hasLetter(around.trail) {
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
// outside a fence, is a call unless the prose disowns it. Any other is a call
// only if it ends the reply or the prose announces it.
func (r *run) mentioned(around *setting, joined, followed bool) bool {
	finished := around.lead == "" || joined || endsWithAny(around.lead, ".!?…。！？>") && !strings.HasSuffix(around.lead, "<|message|>")
	if r.quoted(around, finished) || presenting.MatchString(around.lead) || disowning.MatchString(around.trail) {
		return true
	}
	mention, intent := lastMatch(mentioning, around.lead), lastMatch(intending, around.lead)
	intended := intent > mention
	if r.marked && !r.fenced {
		return mention >= 0 && !intended && !finished
	}
	switch {
	case mention >= 0 && !intended, !finished && !intended, asking.MatchString(around.trail):
		return true
	case followed || !hasLetter(around.trail):
		return false
	}
	return !intended && !waiting.MatchString(around.trail)
}

// quoted reports whether the run's place alone shows that it is no call: in a
// program, in a quotation, or as part of a sentence.
func (r *run) quoted(around *setting, finished bool) bool {
	if r.fenced && !slices.Contains(dataLanguages, r.language) && !(r.marked && r.calls[0].Format == "pythonic") {
		return true
	}
	if strings.HasPrefix(around.before, ">") || around.after != "" && endsWithAny(around.before, "\"'“‘«「`") {
		return true
	}
	if next, _ := utf8.DecodeRuneInString(strings.TrimLeft(around.after, " ,")); unicode.IsLower(next) && !isNameByte(around.after[0]) && !r.stopsInside() {
		return true
	}
	midSentence := around.before != "" && !finished && !endsWithAny(around.before, ":：")
	return midSentence && (around.after != "" || r.calls[0].Format == "")
}

// stopsInside reports whether reading stopped in the middle of a call, so that what follows is no prose.
func (r *run) stopsInside() bool {
	last := &r.calls[len(r.calls)-1]
	return last.Arguments.Fault == lenient.Syntax && (len(r.calls) > 1 || len(last.Arguments.Value.Items) > 0)
}

// lastMatch returns the offset at which the last match of phrases in text ends, or -1.
func lastMatch(phrases *regexp.Regexp, text string) int {
	matches := phrases.FindAllStringIndex(text, -1)
	if len(matches) == 0 {
		return -1
	}
	return matches[len(matches)-1][1]
}
