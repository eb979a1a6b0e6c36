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
	// withholding phrases lead to a call that is not made, whatever else their sentence says.
	withholding = regexp.MustCompile(`\b(i'll|will|let's|should|must) (not|never)\b|\b(shouldn't|mustn't|refusing|declining|show you (how|what)|explain|for instance)\b|\blooks? like( this| so| the following)?:?$|` +
		`\b(for|an?|the|this|following|another|one) (\w+ )?(` + showing + `)s?( is\b| of\b| call|[:,]|$)|^(` + showing + `|usage|if you|once you|when you)\b|` +
		`\be\.g\.|\bbut[\w' ]{0,12}` + refusal + `|<\|channel\|>final|例如|比如|示例|例子|格式|不会|不要|不应|你可以|您可以`)
	// supposing phrases lead to a call that is declined or only possible, unless a promise goes with them.
	supposing = regexp.MustCompile(refusal + `|\b(would|could|might|(i|you|it)'d|either|suppose|imagine|such as|if you|` +
		`you (can|may|should|need to|must|just))\b`)
	// reporting phrases lead to a call that is quoted, unless a full stop or a promise comes between.
	reporting = regexp.MustCompile(`\b(your (logs?|message|code)|logs? (shows?|line|entry)|writes|emits|produces|outputs|sends|uses|expects|contains|` +
		`\w{3,}s (write|emit|produce|output|send|use)|says|said|wrote|typed|pasted|emitted|produced|received|returned|sent|failed|was|` +
		`earlier|previous(ly)?|yesterday)\b`)
	// promising phrases lead to a call that is made. Announcing ones do so unless another phrase follows them.
	promising  = regexp.MustCompile(`\b(i'll|i will|we'll|we will|let me|let's|i('m| am) (now )?\w+ing|i (need|have|want) to|i (should|must))\b|我来|让我|正在|我将|我先`)
	announcing = regexp.MustCompile(`\b(one (moment|sec\w*)|(now|again):?$|here('s| is| are) (the|my) (\w+ )?(call|request)s?:$)|(^|, |^now )\w{2,}ing\b|` +
		`^((tool|function)[ _])?calls?:?$|^action:$|^(sure|ok|okay|alright|certainly|on it|here you go)\b|稍等`)
	// presenting sentences are about the call that follows, even after a full stop.
	presenting = regexp.MustCompile(`^(here|this|below|the following)( is|'s| are| shows) (how|what|(\w+ ){0,3}(` + showing + `))|^for example\b`)
	// disowning sentences follow a call that was not meant.
	disowning = regexp.MustCompile(refusal + ` (it|this|that|them)\b|^(this|that|the above|it)( \w+)?( is|'s| was| shows) ` +
		`((just|only) )?(how|what|an? (` + showing + `)|the (` + showing + `))`)
	// asking sentences follow a call that waits for leave, and waiting ones a call that is under way.
	asking  = regexp.MustCompile(`\b(shall i|should i|do you want|want me to|let me know (if|whether|when) (i should|you want (me|it|this|that))|if you (confirm|agree|approve))\b`)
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
		return strings.TrimSpace(plainWords.Replace(strings.ToLower(fences.ReplaceAllString(text, ""))))
	}
	lead := prose(before)
	if match := lastSentence.FindStringSubmatch(lead); match != nil {
		lead = match[2]
	}
	line, _, _ := strings.Cut(after, "\n")
	return setting{
		lead:     lead,
		finished: lead == "" || strings.HasPrefix(lead, "thought:") || endsWithAny(lead, ".!?…。！？>") && !strings.HasSuffix(lead, "<|message|>"),
		trail:    firstSentence.FindString(strings.TrimLeft(prose(after), ".,;: \n")),
		before:   strings.TrimSpace(fences.ReplaceAllString(before[strings.LastIndexByte(before, '\n')+1:], "")),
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
// outside a fence, is a call unless the prose disowns it. Any other is a call
// only if it ends the reply or the prose announces it.
func (r *run) mentioned(around *setting) bool {
	if r.quoted(around) || matches(disowning, around.trail) || matches(presenting, around.lead) && !matches(promising, around.lead) {
		return true
	}
	firm := r.marked && !r.fenced
	if firm && around.finished {
		return false
	}
	against, intended := around.intent()
	switch {
	case against || firm:
		return against
	case !around.finished && !intended, matches(asking, around.trail):
		return true
	case around.followed || !hasLetter(around.trail):
		return false
	}
	return !intended && !matches(waiting, around.trail)
}

// intent reports whether the lead speaks against the run being a call, or for it. It may do neither.
func (s *setting) intent() (against, intended bool) {
	if matches(withholding, s.lead) {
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

func matches(phrases *regexp.Regexp, text string) bool {
	return text != "" && phrases.MatchString(text)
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
func lastMatch(phrases *regexp.Regexp, text string) int {
	found := phrases.FindAllStringIndex(text, -1)
	if len(found) == 0 {
		return -1
	}
	return found[len(found)-1][1]
}
