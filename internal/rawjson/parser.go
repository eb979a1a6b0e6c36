// Package rawjson looks values up in the JSON that span attributes hold, such as messages and
// tool definitions. It hands them out as substrings, so large documents are neither copied nor converted.
//
// A Parser checks a text and indexes it in one pass. The Value that it returns then
// answers Get, Elements and Members from that index, in any order and any number of times.
// Package jsonscan has the rules for single tokens, and suits text that is read once, in order.
package rawjson

import (
	"errors"
	"math"
	"strings"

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
	ErrCut = errors.New("JSON ends early")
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
	nodes []node
	text  string
	// first is the first node of the document being parsed.
	first int
	err   error
}

// Reset makes every Value invalid, so that the index can be reused. Strings taken from them stay valid.
func (p *Parser) Reset() { p.Release(0) }

// Mark returns a point to which Release can go back.
func (p *Parser) Mark() int { return len(p.nodes) }

// Release makes the Values that were parsed since Mark returned mark invalid.
func (p *Parser) Release(mark int) {
	const keptNodes = 1 << 14 // A larger index is left to the garbage collector.
	p.nodes, p.text = p.nodes[:mark], ""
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
	p.text, p.first, p.err = SkipSpace(text), len(p.nodes), nil
	p.nodes = append(p.nodes, node{})
	end := p.value(0, 0)
	if p.err != nil {
		p.nodes = p.nodes[:p.first]
		return Value{}, "", p.err
	}
	return Value{p.text[:end], p.nodes[p.first:]}, SkipSpace(p.text[end:]), nil
}

// SkipSpace returns text without its leading JSON white space.
func SkipSpace(text string) string { return text[skipSpace(text, 0):] }

func skipSpace(s string, i int) int {
	for i < len(s) && s[i] <= ' ' && (s[i] == ' ' || s[i] == '\n' || s[i] == '\t' || s[i] == '\r') {
		i++
	}
	return i
}

// fail records that the byte at i is wrong or missing.
func (p *Parser) fail(i int) int {
	if p.err == nil {
		p.err = ErrSyntax
		if i >= len(p.text) {
			p.err = ErrCut
		}
	}
	return len(p.text)
}

// value indexes the value at i, whose node is the last one, and returns its end.
func (p *Parser) value(i, depth int) int {
	if i >= len(p.text) {
		return p.fail(i)
	}
	at := len(p.nodes) - 1
	if at-p.first >= LimitValues {
		p.err = ErrLimit
		return i
	}
	start, c := i, p.text[i]
	kind, escaped, keys := kinds[c], false, uint32(0)
	switch c {
	case '"':
		i, escaped = p.quoted(i)
	case '{', '[':
		i, keys = p.children(i, depth+1, c+2) // Each closing bracket is two after its opening one.
	case 't':
		i = p.checked(jsonscan.LiteralEnd(bytesOf(p.text), i, "true"))
	case 'f':
		i = p.checked(jsonscan.LiteralEnd(bytesOf(p.text), i, "false"))
	case 'n':
		i = p.checked(jsonscan.LiteralEnd(bytesOf(p.text), i, "null"))
	default:
		i, kind = p.checked(jsonscan.NumberEnd(bytesOf(p.text), i)), Number
	}
	n := &p.nodes[at]
	n.start, n.end, n.count = uint32(start), uint32(i), uint32(len(p.nodes)-at)
	n.kind, n.escaped, n.keys = kind, escaped, keys
	return i
}

func (p *Parser) children(i, depth int, closer byte) (end int, keys uint32) {
	if depth > LimitDepth {
		p.err = ErrLimit
		return i, 0
	}
	s := p.text
	if i = skipSpace(s, i+1); i < len(s) && s[i] == closer {
		return i + 1, 0
	}
	for {
		p.nodes = append(p.nodes, node{})
		if closer == '}' {
			var bits uint32
			i, bits = p.key(i)
			keys |= bits
		}
		if i = skipSpace(s, p.value(i, depth)); p.err != nil {
			return i, 0
		}
		switch {
		case i < len(s) && s[i] == ',':
			i = skipSpace(s, i+1)
		case i < len(s) && s[i] == closer:
			return i + 1, keys
		default:
			return p.fail(i), 0
		}
	}
}

// key reads the last node's key and its colon, and returns where the value starts.
func (p *Parser) key(i int) (start int, bits uint32) {
	s := p.text
	if i >= len(s) || s[i] != '"' {
		return p.fail(i), 0
	}
	end, escaped := p.quoted(i)
	colon := skipSpace(s, end)
	if colon >= len(s) || s[colon] != ':' {
		return p.fail(colon), 0
	}
	n := &p.nodes[len(p.nodes)-1]
	n.keyStart, n.keyEnd, n.keyEscaped = uint32(i+1), uint32(end-1), escaped
	if bits = keyBit(s[i+1 : end-1]); escaped {
		bits = math.MaxUint32
	}
	return skipSpace(s, colon+1), bits
}

// quoted checks the string at i.
func (p *Parser) quoted(i int) (end int, escaped bool) {
	end, escaped = jsonscan.StringEnd(bytesOf(p.text), i+1)
	if end < len(p.text) && p.text[end] == '"' {
		return end + 1, escaped
	}
	// An escape that is valid as far as it goes is cut, not wrong.
	rest := p.text[end:]
	if digits, ok := strings.CutPrefix(rest, `\u`); ok {
		rest = strings.TrimLeft(digits, "0123456789abcdefABCDEF")
	} else {
		rest = strings.TrimPrefix(rest, `\`)
	}
	return p.fail(len(p.text) - len(rest)), false
}

// checked takes the result of scanning a token, and returns where parsing goes on.
func (p *Parser) checked(end int, ok bool) int {
	if !ok {
		return p.fail(end)
	}
	return end
}
