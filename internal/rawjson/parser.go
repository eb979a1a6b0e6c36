// Package rawjson reads JSON text in one pass and hands out its values as
// substrings, so that large documents are neither copied nor converted.
// A Parser checks a text and indexes it; a Value then walks that index.
package rawjson

import (
	"errors"
	"math"
	"strings"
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
	// ErrLimit means that the text passes LimitDepth or LimitValues.
	ErrLimit = errors.New("JSON is too deep or has too many values")
)

// A node locates one value, and its key if it is a member of an object. The nodes of its children follow it.
type node struct {
	start, end       uint32
	keyStart, keyEnd uint32
	// count is the number of nodes of the value, its own included.
	count uint32
	// keys has the keyBit of each of an object's keys, so that most absent keys need no search.
	keys                uint32
	kind                Kind
	escaped, keyEscaped bool
}

func keyBit(key string) uint32 {
	if key == "" {
		return 1
	}
	return 1 << ((uint(len(key))*7 + uint(key[0])) % 32)
}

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

// Reset ends the life of every Value, so that their index can be reused. Strings taken from them stay valid.
func (p *Parser) Reset() { p.Release(0) }

// Mark returns a point to which Release can go back.
func (p *Parser) Mark() int { return len(p.nodes) }

// Release ends the life of the Values that were parsed since Mark returned mark.
func (p *Parser) Release(mark int) {
	const kept = 1 << 14
	p.nodes, p.text = p.nodes[:mark], ""
	if mark == 0 && cap(p.nodes) > kept {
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
		i = p.word(i, "true")
	case 'f':
		i = p.word(i, "false")
	case 'n':
		i = p.word(i, "null")
	default:
		i, kind = p.number(i), Number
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

func (p *Parser) quoted(i int) (end int, escaped bool) {
	s := p.text
	for i++; ; {
		var passed bool
		if i, passed = passSimple(s, i); i >= len(s) || s[i] < ' ' {
			return p.fail(i), false
		}
		if s[i] == '"' {
			return i + 1, escaped || passed
		}
		escaped = true
		switch i++; {
		case i < len(s) && unescaped[s[i]] != 0:
			i++
		case i < len(s) && s[i] == 'u':
			for last := i + 4; i < last; {
				if i++; i >= len(s) || hexDigit(s[i]) < 0 {
					return p.fail(i), false
				}
			}
			i++
		default:
			return p.fail(i), false
		}
	}
}

func (p *Parser) word(i int, word string) int {
	for j := range len(word) {
		if i+j >= len(p.text) || p.text[i+j] != word[j] {
			return p.fail(i + j)
		}
	}
	return i + len(word)
}

func (p *Parser) number(i int) int {
	if p.has(i, "-") {
		i++
	}
	if p.has(i, "0") {
		i++
	} else {
		i = p.digits(i)
	}
	if p.has(i, ".") {
		i = p.digits(i + 1)
	}
	if p.has(i, "eE") {
		if i++; p.has(i, "+-") {
			i++
		}
		i = p.digits(i)
	}
	return i
}

func (p *Parser) has(i int, oneOf string) bool {
	return i < len(p.text) && strings.IndexByte(oneOf, p.text[i]) >= 0
}

func (p *Parser) digits(start int) int {
	i := start
	for i < len(p.text) && p.text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return p.fail(i)
	}
	return i
}
