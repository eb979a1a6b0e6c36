// Package rawjson looks values up in the JSON that span attributes hold, such as messages and
// tool definitions. It hands them out as substrings, so large documents are neither copied nor converted.
//
// A Parser checks a text and indexes it in one pass. The Value that it returns then
// answers Get, Elements and Members from that index, in any order and any number of times.
// Package jsonscan does the reading, and by itself suits text that is read once, in order.
package rawjson

import (
	"bytes"
	"cmp"
	"errors"
	"math"

	"github.com/spanmend/spanmend/internal/jsonscan"
)

// The most that one document may hold.
const (
	LimitDepth  = 200
	LimitValues = 1_000_000
)

// The ways in which a text fails to parse.
var (
	// ErrCut means that the text is the beginning of a JSON value.
	ErrCut = jsonscan.ErrCut
	// ErrSyntax means that no continuation would make the text JSON.
	ErrSyntax = errors.New("not JSON")
	// ErrLimit means that the text exceeds LimitDepth or LimitValues.
	ErrLimit = errors.New("JSON is too deep or has too many values")
)

// kinds gives a value's kind by its first byte, except that it has no entry for numbers.
var kinds = [256]Kind{'"': String, '{': Object, '[': Array, 'n': Null, 't': Bool, 'f': Bool}

// A Parser indexes JSON texts. The zero Parser is ready for use. Values stay
// valid while further texts are parsed, until Reset.
type Parser struct {
	nodes   []node
	scanner jsonscan.Scanner
	// first is the first node of the document being parsed.
	first int
}

// Reset makes every Value invalid, so that the index can be reused. Strings taken from them stay valid.
func (p *Parser) Reset() { p.Release(0) }

// Mark returns a point to which Release can go back.
func (p *Parser) Mark() int { return len(p.nodes) }

// Release makes the Values that were parsed since Mark returned mark invalid.
func (p *Parser) Release(mark int) {
	const keptNodes = 1 << 14 // A larger index is left to the garbage collector.
	p.nodes, p.scanner.Data = p.nodes[:mark], nil
	if mark == 0 && cap(p.nodes) > keptNodes {
		p.nodes = nil
	}
}

// Parse returns the one value that text holds.
func (p *Parser) Parse(text string) (Value, error) {
	v, rest, err := p.Prefix(text)
	if err == nil && rest != "" {
		return Value{}, ErrSyntax
	}
	return v, err
}

// Prefix returns the value with which text begins, and what follows it and any white space.
func (p *Parser) Prefix(text string) (v Value, rest string, err error) {
	if uint64(len(text)) > math.MaxUint32 {
		return Value{}, "", ErrLimit
	}
	text, p.first = SkipSpace(text), len(p.nodes)
	p.scanner.Reset(jsonscan.ReadOnly(text))
	p.nodes = append(p.nodes, node{})
	p.value(0)
	if _, err = p.scanner.Err(); err == nil {
		return Value{text[:p.scanner.Pos], p.nodes[p.first:]}, SkipSpace(text[p.scanner.Pos:]), nil
	}
	p.nodes = p.nodes[:p.first]
	if !errors.Is(err, ErrCut) && !errors.Is(err, ErrLimit) {
		err = ErrSyntax
	}
	return Value{}, "", err
}

// SkipSpace returns text without its leading JSON white space.
func SkipSpace(text string) string {
	s := jsonscan.Scanner{Data: jsonscan.ReadOnly(text)}
	s.Peek()
	return text[s.Pos:]
}

// value indexes the next value, whose node is the last one.
func (p *Parser) value(depth int) {
	s, at := &p.scanner, len(p.nodes)-1
	c := s.Peek()
	if at-p.first >= LimitValues && s.Pos < len(s.Data) || depth == LimitDepth && (c == '{' || c == '[') {
		s.Fail(ErrLimit)
		return
	}
	start, escaped, keys := s.Pos, false, uint32(0)
	switch c {
	case '"':
		escaped = p.quoted()
	case '{', '[':
		for more := s.Open(c, "a bracket"); more; more = s.Next(c + 2) { // Each closing bracket is two after its opening one.
			if p.nodes = append(p.nodes, node{}); c == '{' {
				keys |= p.key()
			}
			p.value(depth + 1)
		}
	default:
		s.Skip()
	}
	n := &p.nodes[at]
	n.start, n.end, n.count = uint32(start), uint32(s.Pos), uint32(len(p.nodes)-at)
	n.kind, n.escaped, n.keys = cmp.Or(kinds[c], Number), escaped, keys
}

// key reads the last node's key and its colon, and returns the key's keyBit.
func (p *Parser) key() uint32 {
	s, n := &p.scanner, &p.nodes[len(p.nodes)-1]
	if s.Peek() != '"' {
		s.Expected("a key")
		return 0
	}
	n.keyStart = uint32(s.Pos + 1)
	n.keyEscaped = p.quoted()
	n.keyEnd = uint32(s.Pos - 1)
	if s.Peek() != ':' {
		s.Expected("a colon")
		return 0
	}
	if s.Pos++; n.keyEscaped {
		return math.MaxUint32
	}
	return keyBit(s.Data[n.keyStart:n.keyEnd])
}

// quoted checks the string whose opening quote is next, and tells whether it has escapes.
func (p *Parser) quoted() (escaped bool) {
	s := &p.scanner
	if s.Pos, escaped = jsonscan.StringEnd(s.Data, s.Pos+1); !s.Take(`"`) {
		// An escape that is valid as far as it goes is cut, not wrong.
		if s.Take(`\`) && s.Take("u") {
			s.Pos = len(s.Data) - len(bytes.TrimLeft(s.Data[s.Pos:], "0123456789abcdefABCDEF"))
		}
		s.Expected("a quote")
	}
	return escaped
}
