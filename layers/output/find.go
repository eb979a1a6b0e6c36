package output

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
	"github.com/spanmend/spanmend/layers/internal/schema"
	"github.com/spanmend/spanmend/layers/internal/think"
)

const (
	// limitCandidates bounds the different values in one reply that are compared with the schema.
	limitCandidates = 32
	// nearby is how many bytes round a value are read to tell how it stands in the prose.
	nearby = 80
	fence  = "```"
)

// A candidate is a value, whole or broken, that may be the answer.
type candidate struct {
	lenient.Parsed
	// extracted is true if the reply holds more than the value.
	extracted bool
	// inline is true if the value stands in the middle of a sentence.
	inline bool
	// template is true if the value shows the form of an answer, as {"n": <number>} does.
	template bool
}

var (
	placeholder = regexp.MustCompile(`^(<\w|\.\.\.|…|(str|string|int|integer|float|number|bool|boolean)\b)`)
	// A value with a member before or after it is a piece of a larger one that lost a bracket.
	memberBefore = regexp.MustCompile(`(^|[\n,{])\s*"[^"\n]*"\s*:\s*$`)
	memberAfter  = regexp.MustCompile(`^[\s}\]]*(,\s*)?"[^"\n]*"\s*:|^\s*,\s*(\.\.\.|…|$)`)
)

func broken(fault lenient.Fault) candidate {
	return candidate{Parsed: lenient.Parsed{Fault: fault}}
}

// find returns the reply's answer. Where there is no single answer, the candidate's Fault says why.
func find(reply Reply, s *schema.Schema) (candidate, bool) {
	whole := lenient.Parse(reply.Text)
	switch {
	case whole.Whole() && whole.Value.Kind == lenient.Number && reply.Cut:
		return broken(lenient.Cut), true
	case whole.Whole() && (whole.Value.IsContainer() || whole.Changes&lenient.Comments == 0) && !hidesValue(reply.Text, &whole),
		whole.Fault == lenient.TooLarge:
		return candidate{Parsed: whole}, true
	}
	f := finder{Finder: lenient.Finder{Text: reply.Text}}
	f.scan()
	if answer, ok := choose(f.found, s); ok {
		return answer, true
	}
	text := strings.TrimSpace(reply.Text[f.answerAt:])
	if scalar, ok := scalarAnswer(text); ok && !reply.Cut {
		return scalar, true
	}
	cutString := strings.HasPrefix(text, `"`) && lenient.Parse(text).Fault == lenient.Cut
	return broken(lenient.Cut), reply.Cut || f.thinking || cutString
}

// hidesValue reports whether what was skipped as a comment round a value holds another, as a Markdown heading may.
func hidesValue(text string, whole *lenient.Parsed) bool {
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
	// seen holds the canonical forms of the whole values in found.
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
			at = f.value(at)
		}
	}
}

// value considers the bracket at start and returns the offset from which to scan on.
func (f *finder) value(start int) int {
	parsed, end, ok := f.At(start)
	if !ok {
		return end
	}
	before, after := f.Text[max(start-nearby, 0):start], f.Text[end:min(end+nearby, len(f.Text))]
	c := candidate{Parsed: parsed, inline: isInline(before, after)}
	c.extracted = strings.TrimSpace(before) != "" || strings.TrimSpace(after) != "" || start > nearby || end+nearby < len(f.Text)
	switch {
	case c.inline && c.Whole() && isMark(&c.Value), len(f.found) > limitCandidates:
		return end
	case c.Fault == lenient.Syntax:
		stopped := start + c.End
		c.template = end < len(f.Text) && placeholder.MatchString(f.Text[stopped:min(stopped+nearby, len(f.Text))])
	case c.Whole() && (memberBefore.MatchString(before) || memberAfter.MatchString(after)):
		c = broken(lenient.Syntax)
	case c.Whole():
		form := string(c.Value.AppendCanonical(nil))
		if at, seen := f.seen[form]; seen {
			f.found[at].inline = f.found[at].inline && c.inline
			return end
		}
		f.seen[form] = len(f.found)
	}
	f.found = append(f.found, c)
	return end
}

// isInline reports whether prose runs up to a value, or on from it, and no colon introduces it.
func isInline(before, after string) bool {
	before = strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:])
	after, _, _ = strings.Cut(after, "\n")
	if strings.HasSuffix(before, ":") || strings.HasSuffix(before, "：") || strings.HasPrefix(before, fence) {
		return false
	}
	after = strings.TrimSpace(after)
	return before != "" && !strings.HasSuffix(before, ">") || after != "" && after[0] != '<' && after[0] != '`'
}

// isMark reports whether v could be a footnote, an index or a check box, such as [1] or [ ].
func isMark(v *lenient.Value) bool {
	return len(v.Items) == 0 || v.Kind == lenient.Array && len(v.Items) == 1 && v.Items[0].Kind == lenient.Number
}

// choose returns the one candidate that was meant as the answer.
func choose(found []candidate, s *schema.Schema) (candidate, bool) {
	if len(found) > limitCandidates {
		return broken(lenient.Ambiguous), true
	}
	answers := slices.DeleteFunc(slices.Clone(found), func(c candidate) bool { return c.template || !resembles(&c, s) })
	if len(answers) == 0 {
		// What is left can only be rejected, but it shows that the model did more than talk.
		answers = slices.DeleteFunc(found, func(c candidate) bool { return c.inline && c.Value.Kind == lenient.Array })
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
		return broken(lenient.Ambiguous), true
	}
	return broken(lenient.Syntax), true
}

// resembles reports whether c could be an attempt at what the schema asks for.
func resembles(c *candidate, s *schema.Schema) bool {
	v := &c.Value
	aside := c.inline && v.Kind == lenient.Array && !slices.ContainsFunc(v.Items, func(item lenient.Value) bool { return item.Kind != lenient.Number })
	if s == nil || v.Kind == 0 {
		return !aside
	}
	run := s.Start(v)
	switch {
	case !run.Admits(v.Kind):
		// A list of objects where one object is wanted is an answer in the wrong form.
		return v.Kind == lenient.Array && len(v.Items) > 0 && v.Items[0].Kind == lenient.Object
	case v.Kind == lenient.Array:
		return !aside || run.Valid(v) || run.Problem() != 0
	}
	declared, named := run.Declared(v)
	return declared > 0 || !named || !c.Whole()
}
