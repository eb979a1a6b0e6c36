// Package lenient reads JSON as models write it, with single quotes, trailing commas, comments and the like,
// and says what it had to change. It forgives only what has one reading: it never supplies a value, and never
// changes the characters of a string.
//
// Parse reads a text that should be one value, Prefix the value that a text starts with (parse.go, with
// string.go and token.go for scalars), and a Finder the values among prose (find.go). Each gives a Parsed:
// the Value (value.go), the Changes that were needed and, if the value is not whole, a Fault. All take linear time.
package lenient

import (
	"slices"
	"strings"
	"sync"
)

// The limits on what is read.
const (
	// LimitPayload is the size in bytes of the largest text that the layers judge.
	LimitPayload = 1 << 20
	// LimitNesting is the deepest nesting of objects and arrays.
	LimitNesting = 128
	limitValues  = 100_000
	// limitNumber bounds a number's length and its exponent, which exact arithmetic would otherwise expand.
	limitNumber = 1000
)

// A Fault says why a text is not a whole value. The zero Fault means that it is one. Callers compare faults by their order.
type Fault uint8

// The faults.
const (
	// Unclosed means that only the closers of objects are missing, after a whole last value.
	Unclosed Fault = iota + 1
	// Cut means that the text ends anywhere else inside the value.
	Cut
	// Ambiguous means that the text has two readings, as with one key given two values.
	Ambiguous
	// Syntax means that the text has no reading.
	Syntax
	// TooDeep means that the nesting is past its limit.
	TooDeep
	// TooLarge means that the text, its number of values or one number is past its limit.
	TooLarge
)

// Changes is a set of departures from strict JSON.
type Changes uint8

// The changes.
const (
	// Quotes: a string or key had other quotes than JSON's, or a key had none.
	Quotes Changes = 1 << iota
	// Literals: a literal, tuple or number was written as in Python.
	Literals
	// Punctuation: a comma was stray or missing, a closer was spare, or a separator or space was not JSON's.
	Punctuation
	// Comments were skipped.
	Comments
	// Escapes: a string held a raw control character or an invalid escape.
	Escapes
	// Repeats: a member or a whole value was given again, unchanged.
	Repeats
)

// Parsed is what was read.
type Parsed struct {
	// Value is, after a Fault, as much as had been read.
	Value   Value
	Fault   Fault
	Changes Changes
	// End is the offset at which reading stopped.
	End int
}

// Whole reports whether the value ended properly.
func (p *Parsed) Whole() bool { return p.Fault == 0 }

// Parse reads text as one value with nothing after it but space, comments and spare closers.
func Parse(text string) Parsed {
	parsed := Prefix(text)
	if !parsed.Whole() && parsed.Fault != Unclosed || parsed.End == len(text) {
		return parsed
	}
	p := parser{text: text, at: parsed.End}
	for p.skipSpace(); parsed.Value.IsContainer() && (p.peek() == '}' || p.peek() == ']'); p.skipSpace() {
		p.at++
		p.changes |= Punctuation
	}
	parsed.Changes |= p.changes
	if p.at < len(text) || p.fault != 0 {
		parsed.Fault = Syntax
	}
	return parsed
}

// Prefix reads the value that text starts with. A closing tag or a code fence
// where a comma should be ends the value as the end of the text would.
func Prefix(text string) Parsed { return read(text, (*parser).value) }

// Keywords reads the Python keyword arguments that text starts with, from "(" to ")", as an object.
func Keywords(text string) Parsed {
	return read(text, func(p *parser) Value { return p.container(keywords) })
}

// parsers keeps parsers for their stacks, so that each container costs one allocation of its exact size.
var parsers = sync.Pool{New: func() any { return new(parser) }}

func read(text string, rule func(*parser) Value) Parsed {
	if len(text) > LimitPayload {
		return Parsed{Fault: TooLarge}
	}
	p := parsers.Get().(*parser)
	p.text = text
	p.skipSpace()
	parsed := Parsed{Value: rule(p)}
	parsed.Fault, parsed.Changes, parsed.End = p.fault, p.changes, p.at
	if p.ambiguous && p.fault <= Unclosed {
		parsed.Fault = Ambiguous
	}
	*p = parser{stack: p.stack}
	parsers.Put(p)
	return parsed
}

type parser struct {
	text          string
	at            int
	depth, values int
	// stack holds the items of the containers that are being read.
	stack   []Value
	fault   Fault
	changes Changes
	// ambiguous does not stop the parser, so that callers still learn where the value ends.
	ambiguous bool
}

func (p *parser) rest() string { return p.text[p.at:] }

func (p *parser) peek() byte {
	if p.at < len(p.text) {
		return p.text[p.at]
	}
	return 0
}

func (p *parser) take(token string) bool {
	return p.peek() == token[0] && p.takeRest(token)
}

// takeRest is the rare half of take. It is a function of its own so that take is small enough to inline.
func (p *parser) takeRest(token string) bool {
	if len(token) > 1 && !strings.HasPrefix(p.rest(), token) {
		return false
	}
	p.at += len(token)
	return true
}

// stop records the first fault.
func (p *parser) stop(fault Fault) {
	if p.fault == 0 {
		p.fault = fault
	}
}

// unexpected stops at something that cannot come here.
func (p *parser) unexpected() {
	if p.atEnd() {
		p.stop(Cut)
	}
	p.stop(Syntax)
}

// atEnd reports whether the text, or the part of it that was meant to be JSON, is over.
func (p *parser) atEnd() bool {
	rest := p.rest()
	if rest == "" || rest[0] != '`' && rest[0] != '<' {
		return rest == ""
	}
	for _, end := range [...]string{"```", "</", "<|", "<｜", "<tool_call", "<end_"} {
		if strings.HasPrefix(rest, end) {
			return true
		}
	}
	return false
}

func (p *parser) value() Value {
	if p.values++; p.values > limitValues {
		p.stop(TooLarge)
	}
	if p.fault != 0 {
		return Value{}
	}
	switch c := p.peek(); {
	case c == '{':
		return p.container(object)
	case c == '[':
		return p.container(array)
	case c == '(':
		p.changes |= Literals
		return p.container(tuple)
	case c == '-' || c == '.' || isDigit(c):
		return p.number()
	}
	if text, ok := p.quoted(); ok {
		return Value{Kind: String, Text: text}
	}
	return p.literal()
}

// A grammar describes one kind of container.
type grammar struct {
	kind Kind
	// separator stands between a key and its value.
	separator, closer string
}

var (
	object   = &grammar{Object, ":", "}"}
	keywords = &grammar{Object, "=", ")"}
	array    = &grammar{Array, "", "]"}
	tuple    = &grammar{Array, "", ")"}
)

func (p *parser) container(g *grammar) Value {
	if p.depth == LimitNesting {
		p.stop(TooDeep)
		return Value{}
	}
	p.at++
	p.depth++
	base := len(p.stack)
	closed := p.items(g)
	p.depth--
	v := Value{Kind: g.kind, Open: !closed, Items: append([]Value(nil), p.stack[base:]...)}
	clear(p.stack[base:])
	p.stack = p.stack[:base]

	switch read := len(v.Items); {
	case g.kind == Array && p.fault == Unclosed:
		p.fault = Cut
	case g.kind == Object && !v.MergeRepeatedKeys():
		p.ambiguous = true
	case len(v.Items) < read:
		p.changes |= Repeats
	}
	return v
}

// items pushes a container's items on the stack and reports whether its closer came.
func (p *parser) items(g *grammar) bool {
	var last Kind
	for count := 0; p.fault == 0; count++ {
		before := p.at
		commas := p.commas(last)
		// An empty place in a list is a missing item; among members it holds nothing.
		missingItem := g.kind == Array && commas > min(count, 1)
		switch {
		case p.fault != 0:
			return false
		case missingItem:
			p.stop(Syntax)
		case p.take(g.closer):
			if g == tuple && count == 1 && commas == 0 {
				p.stop(Syntax)
			}
			p.noteIf(commas > 0, Punctuation)
			return true
		case p.atEnd() && !p.atQuote():
			if count > 0 && commas == 0 {
				p.stop(Unclosed)
			}
			p.stop(Cut)
		case count > 0 && commas == 0 && !p.mayLackComma(g, last, p.text[before:p.at]):
			p.stop(Syntax)
		default:
			p.noteIf(commas != min(count, 1), Punctuation)
			if item := p.item(g); item.Kind != 0 {
				p.push(&item)
				last = item.Kind
			}
		}
	}
	return false
}

// push doubles the stack when it is full, since append would copy a long list many times.
func (p *parser) push(item *Value) {
	if len(p.stack) == cap(p.stack) {
		p.stack = slices.Grow(p.stack, max(16, len(p.stack)))
	}
	p.stack = append(p.stack, *item)
}

func (p *parser) noteIf(changed bool, change Changes) {
	if changed {
		p.changes |= change
	}
}

// commas skips the space and commas after a value of the given kind, and counts the commas.
func (p *parser) commas(last Kind) (count int) {
	before := p.at
	p.skipSpace()
	// In `"see "#1" here",` what looks like a comment is the rest of a string with unescaped quotes.
	if gap := p.text[before:p.at]; last == String && gap != "" {
		if gap[0] == '#' || gap[0] == '/' || strings.Count(gap, p.text[before-1:before])%2 == 1 {
			p.stop(Syntax)
		}
	}
	for ; p.takePunctuation(",", "，"); p.skipSpace() {
		count++
	}
	return count
}

// takePunctuation moves past a mark or its full-width form.
func (p *parser) takePunctuation(plain, wide string) bool {
	if p.take(plain) {
		return true
	}
	found := p.take(wide)
	p.noteIf(found, Punctuation)
	return found
}

// mayLackComma reports whether what follows gap can only be a next item, and
// not the rest of a string with unescaped quotes or of a number such as 1 200.
func (p *parser) mayLackComma(g *grammar, last Kind, gap string) bool {
	switch {
	case strings.Contains(gap, "\n"):
		return true
	case g.kind == Object:
		return p.atQuote()
	}
	return last == Object || last == Array || last == String && gap != "" && p.atQuote()
}

func (p *parser) item(g *grammar) Value {
	if g.kind == Array {
		return p.value()
	}
	key, quoted := p.quoted()
	if !quoted {
		key = p.word()
		p.noteIf(g != keywords, Quotes)
	}
	p.skipSpace()
	if p.fault != 0 || key == "" && !quoted || !p.takePunctuation(g.separator, "：") {
		p.unexpected()
		return Value{}
	}
	p.skipSpace()
	member := p.value()
	member.Key = key
	return member
}
