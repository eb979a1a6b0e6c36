package output

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/schema"
	"github.com/spanmend/spanmend/layers/internal/think"
)

const (
	// limitCandidates bounds the different values in one reply that are compared with the schema.
	limitCandidates = 32
	// proseWindow is how many bytes on each side of a value are read to tell how it stands in the prose.
	proseWindow = 80
	fence       = "```"
)

// A place says how a value stands in the prose. The earlier places are the likelier for an answer.
type place uint8

const (
	// ownLines is on lines of its own, or in a fence or tags.
	ownLines place = iota
	// afterColon is after a colon on its line.
	afterColon
	// midSentence is in the middle of a sentence.
	midSentence
)

// A candidate is a value, whole or broken, that may be the answer.
type candidate struct {
	lenient.Parsed
	// extracted is true if the reply holds more than the value.
	extracted bool
	place     place
	// template is true if the value shows the form of an answer, as {"n": <number>} does.
	template bool
	// dismissed is true if the words before the value refuse it or give it as an example.
	dismissed bool
}

var (
	placeholder = lazy.Regexp(`^(<\w|\.\.\.|…|(str|string|int|integer|float|number|bool|boolean)\b)`)
	// A value with a member before or after it is a piece of a larger one that lost a bracket.
	memberBefore = lazy.Regexp(`(^|[\n,{])\s*"[^"\n]*"\s*:\s*$`)
	memberAfter  = lazy.Regexp(`^[\s}\]]*(,\s*)?"[^"\n]*"\s*:|^\s*,\s*("[^"\n]*"\s*[,\]]|\.\.\.|…|$)`)
	dismissal    = lazy.Regexp(`(?i)(\b(cannot|can['’]t|won['’]t|will not|unable to)( \w+){1,2}|\b(such as|e\.g\.,?|something like|looks? like))[\s\x60]*$`)
	// A bracket right after a word is an index, and one right before a parenthesis is a link.
	wordBefore = lazy.Regexp(`[\w)]$`)
)

func faultyCandidate(fault lenient.Fault) candidate {
	return candidate{Parsed: lenient.Parsed{Fault: fault}}
}

// findAnswer returns the reply's answer, or false if it has no JSON. Where there is no single answer, the candidate's Fault says why.
func findAnswer(reply Reply, s *schema.Schema) (candidate, bool) {
	whole := lenient.Parse(reply.Text)
	switch {
	case whole.Whole() && whole.Value.Kind == lenient.Number && reply.Cut:
		return faultyCandidate(lenient.Cut), true
	case whole.Whole() && (whole.Value.IsContainer() || whole.Changes&lenient.Comments == 0) && !commentHidesValue(reply.Text, &whole),
		whole.Fault == lenient.TooLarge:
		return candidate{Parsed: whole}, true
	}
	f := finder{Finder: lenient.Finder{Text: reply.Text}}
	f.scan()
	if answer, ok := choose(f.found, s); ok && !answer.dismissed {
		if reply.Cut && answer.place == midSentence {
			// The sentence round the value may have gone on to take it back.
			return faultyCandidate(lenient.Cut), true
		}
		return answer, true
	}
	text := strings.TrimSpace(reply.Text[f.answerAt:])
	if scalar, ok := scalarAnswer(text); ok && (!reply.Cut || scalar.Value.Kind != lenient.Number) {
		return scalar, true
	}
	cutString := strings.HasPrefix(text, `"`) && lenient.Parse(text).Fault == lenient.Cut
	return faultyCandidate(lenient.Cut), reply.Cut || f.thinking || cutString
}

// commentHidesValue reports whether what was skipped as a comment round a value holds another, as a Markdown heading may.
func commentHidesValue(text string, whole *lenient.Parsed) bool {
	return whole.Changes&lenient.Comments != 0 &&
		(strings.ContainsAny(text[whole.End:], "{[") || !strings.ContainsAny(strings.TrimSpace(text)[:1], "{["))
}

// scalarAnswer returns the string, number, boolean or null that is all of text, or all of its only fence.
func scalarAnswer(text string) (candidate, bool) {
	if parts := strings.SplitN(text, fence, 4); len(parts) == 3 {
		_, text, _ = strings.Cut(parts[1], "\n")
	}
	parsed := lenient.Parse(text)
	return candidate{Parsed: parsed, extracted: true}, parsed.Whole() && parsed.Changes&lenient.Comments == 0
}

// A finder collects the different objects and arrays outside a reply's think blocks.
type finder struct {
	lenient.Finder
	found []candidate
	// seen maps the canonical form of each whole value to its index in found.
	seen map[string]int
	// answerAt is the offset after the last think block, and thinking is true if that never closed.
	answerAt int
	thinking bool
}

func (f *finder) scan() {
	f.seen = map[string]int{}
	for at := 0; ; {
		step := strings.IndexAny(f.Text[at:], "{[<")
		if step < 0 {
			return
		}
		at += step
		if block, ok := think.At(f.Text, at); ok {
			if block.Orphan {
				f.found, f.seen = nil, map[string]int{}
			}
			at, f.answerAt, f.thinking = block.End, block.End, block.Open
		} else if f.Text[at] == '<' {
			at++
		} else {
			at = f.tryValue(at)
		}
	}
}

// tryValue considers the bracket at start and returns the offset from which to scan on.
func (f *finder) tryValue(start int) int {
	parsed, end, ok := f.At(start)
	if !ok {
		return end
	}
	before, after := f.Text[max(start-proseWindow, 0):start], f.Text[end:min(end+proseWindow, len(f.Text))]
	c := candidate{Parsed: parsed, place: placeOf(before, after)}
	c.extracted = strings.TrimSpace(before) != "" || strings.TrimSpace(after) != "" || start > proseWindow || end+proseWindow < len(f.Text)
	switch {
	case c.place == midSentence && c.Whole() && isFootnoteOrCheckbox(&c.Value), len(f.found) > limitCandidates:
		return end
	case c.place == midSentence && c.Value.Kind == lenient.Array && (wordBefore().MatchString(before) || strings.HasPrefix(after, "(")):
		return end
	case c.Fault == lenient.Syntax:
		stopped := start + c.End
		c.template = end < len(f.Text) && placeholder().MatchString(f.Text[stopped:min(stopped+proseWindow, len(f.Text))]) ||
			len(c.Value.Items) == 0 && !strings.Contains(f.Text[start:end], `"`)
	case c.Whole() && (strings.Contains(before, ":") && memberBefore().MatchString(before) || memberAfter().MatchString(after)):
		c = faultyCandidate(lenient.Syntax)
	case c.Whole():
		form := string(c.Value.AppendCanonical(nil))
		if at, seen := f.seen[form]; seen {
			first := &f.found[at]
			first.place, first.dismissed = min(first.place, c.place), first.dismissed && c.isDismissed(before)
			return end
		}
		f.seen[form] = len(f.found)
	}
	c.dismissed = c.isDismissed(before)
	f.found = append(f.found, c)
	return end
}

func (c *candidate) isDismissed(before string) bool {
	return c.place == midSentence && dismissal().MatchString(before)
}

func placeOf(before, after string) place {
	before = strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:])
	after, _, _ = strings.Cut(after, "\n")
	after = strings.TrimSpace(after)
	switch {
	case strings.HasSuffix(before, ":") || strings.HasSuffix(before, "："):
		return afterColon
	case strings.Contains(before, fence):
		return ownLines
	case before != "" && !strings.HasSuffix(before, ">") && before != "`", after != "" && after[0] != '<' && after[0] != '`':
		return midSentence
	}
	return ownLines
}

// isFootnoteOrCheckbox reports whether v could be a footnote, an index or a check box, such as [1] or [ ].
func isFootnoteOrCheckbox(v *lenient.Value) bool {
	return len(v.Items) == 0 || v.Kind == lenient.Array && len(v.Items) == 1 && v.Items[0].Kind == lenient.Number
}

// choose returns the one candidate that was meant as the answer.
func choose(found []candidate, s *schema.Schema) (candidate, bool) {
	if len(found) > limitCandidates {
		return faultyCandidate(lenient.Ambiguous), true
	}
	answers := slices.DeleteFunc(slices.Clone(found), func(c candidate) bool { return c.template || !resemblesAnswer(&c, s) })
	if len(answers) == 0 {
		// An unlikely value that stands apart from the prose is still what the model answered.
		answers = slices.DeleteFunc(found, func(c candidate) bool { return c.place == midSentence || isCitationList(&c) })
		if len(answers) == 0 {
			return candidate{}, false
		}
	}
	last := answers[len(answers)-1]
	switch {
	case len(answers) == 1 || last.Fault == lenient.Cut || last.Fault >= lenient.TooDeep:
		return last, true
	case slices.ContainsFunc(answers, func(c candidate) bool { return c.Fault != lenient.Syntax }) &&
		!slices.ContainsFunc(answers, func(c candidate) bool { return c.Value.Kind == 0 }):
		return faultyCandidate(lenient.Ambiguous), true
	}
	return faultyCandidate(lenient.Syntax), true
}

// isCitationList reports whether c is a list of numbers on a line of prose, as references are.
func isCitationList(c *candidate) bool {
	return c.place != ownLines && c.Value.Kind == lenient.Array && len(c.Value.Items) > 0 &&
		!slices.ContainsFunc(c.Value.Items, func(item lenient.Value) bool { return item.Kind != lenient.Number })
}

// resemblesAnswer reports whether c could be an attempt at what the schema asks for,
// be it one object for a list of them or the reverse.
func resemblesAnswer(c *candidate, s *schema.Schema) bool {
	v := &c.Value
	if s == nil || v.Kind == 0 {
		return c.place != midSentence || !isCitationList(c)
	}
	switch run := s.Start(v); {
	case !run.Admits(v.Kind) && v.Kind == lenient.Object:
		return run.Valid(&lenient.Value{Kind: lenient.Array, Items: []lenient.Value{*v}})
	case !run.Admits(v.Kind):
		return len(v.Items) > 0 && v.Items[0].Kind == lenient.Object
	case v.Kind == lenient.Array:
		return !isCitationList(c) || run.Valid(v) || run.Problem() != 0
	default:
		declared, named := run.Declared(v)
		return declared > 0 || !named || !c.Whole()
	}
}
