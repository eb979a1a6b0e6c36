// Package pyrepr turns a value as Python's repr prints it into JSON. Python instrumentations record
// messages, tools and usage that way when they pass an object to str.
//
//	None, True, False, numbers, strings   the same in JSON; bytes become a string, a character a byte
//	lists, tuples, sets                   arrays
//	dicts                                 objects; a key that is no string becomes the text of its JSON
//	Message(role='user')                  an object of its fields, without the name of the class
//	<Role.USER: 'user'>                   the enum's value
//	Decimal('1'), <X at 0x7f>, a.b, nan   a string of the text as it stands, since JSON has no such value
package pyrepr

import (
	"encoding/json"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// JSON returns the JSON of the one value that text holds. Its errors and its limits are those of package rawjson.
// With rawjson.ErrCut it returns the JSON as far as the text goes, which a JSON parser finds cut too.
func JSON(text string) (string, error) {
	p := parser{text: text, out: make([]byte, 0, len(text)+len(text)/8)}
	p.value(0)
	if p.skipSpace(); p.text != "" {
		p.fail(rawjson.ErrSyntax)
	}
	if p.err != nil && p.err != rawjson.ErrCut { //nolint:errorlint // The parser wraps no error.
		return "", p.err
	}
	return string(p.out), p.err
}

type parser struct {
	// text is what is left to read. It is empty after an error.
	text   string
	out    []byte
	values int
	err    error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err, p.text = err, ""
	}
}

// unexpected fails at the next byte, or at the end of the text.
func (p *parser) unexpected() {
	if p.text == "" {
		p.fail(rawjson.ErrCut)
	}
	p.fail(rawjson.ErrSyntax)
}

func (p *parser) skipSpace() { p.text = rawjson.SkipSpace(p.text) }

// take skips white space, and then c if it is next.
func (p *parser) take(c byte) bool {
	if p.skipSpace(); p.text == "" || p.text[0] != c {
		return false
	}
	p.text = p.text[1:]
	return true
}

// write adds to the JSON, unless the text has ended early.
func (p *parser) write(text string) {
	if p.err == nil {
		p.out = append(p.out, text...)
	}
}

func (p *parser) value(depth int) {
	if p.skipSpace(); p.text == "" {
		p.fail(rawjson.ErrCut)
		return
	}
	c := p.text[0]
	if p.values++; p.values > rawjson.LimitValues || depth >= rawjson.LimitDepth {
		p.fail(rawjson.ErrLimit)
		return
	}
	switch {
	case c == '\'' || c == '"':
		p.quoted()
	case p.take('['):
		p.sequence(']', depth)
	case p.take('('):
		p.sequence(')', depth)
	case p.take('{'):
		p.dictOrSet(depth)
	case c == '<':
		p.angled(depth)
	default:
		p.word(depth)
	}
}

// items calls item for each of the comma-separated items up to closer.
func (p *parser) items(closer byte, item func()) {
	for first := true; p.err == nil && !p.take(closer); first = false {
		if !first {
			if !p.take(',') {
				p.unexpected()
			} else if p.take(closer) {
				return
			}
			p.write(",")
		}
		item()
	}
}

func (p *parser) sequence(closer byte, depth int) {
	p.write("[")
	p.items(closer, func() { p.value(depth + 1) })
	p.write("]")
}

func (p *parser) dictOrSet(depth int) {
	opening, first, set := len(p.out), true, false
	p.write("{")
	p.items('}', func() {
		key := len(p.out)
		p.value(depth + 1)
		switch isString := len(p.out) > key && p.out[key] == '"'; {
		case set:
		case p.take(':'):
			if kind := p.out[key]; kind == '{' || kind == '[' && strings.Contains(string(p.out[key:]), "{") {
				p.fail(rawjson.ErrSyntax) // A dict is no key, and quoting keys within keys would double the JSON at each level.
			} else if !isString {
				p.replace(key, string(p.out[key:]))
			}
			p.write(":")
			p.value(depth + 1)
		case first && p.text != "":
			set, p.out[opening] = true, '['
		default:
			if !isString {
				p.out = p.out[:key]
			}
			p.unexpected()
		}
		first = false
	})
	p.write(string(p.out[opening] + 2)) // Each closing bracket is two after its opening one.
}

// replace writes text as a string in place of the JSON from start on.
func (p *parser) replace(start int, text string) {
	if p.out = p.out[:start]; p.err == nil {
		p.out = append(appendText(append(p.out, '"'), text), '"')
	}
}

// angled reads an enum, or else what Python prints for an object that it cannot show.
func (p *parser) angled(depth int) {
	source, start := p.text, len(p.out)
	if name, rest := cutName(source[1:]); name != "" && strings.HasPrefix(rest, ": ") {
		p.text = rest[1:]
		if p.value(depth + 1); !p.take('>') {
			p.out = p.out[:start]
			p.unexpected()
		}
		return
	}
	open := 0
	for i := range len(source) {
		switch source[i] {
		case '<':
			open++
		case '>':
			if open--; open == 0 {
				p.text = source[i+1:]
				p.replace(start, source[:i+1])
				return
			}
		}
	}
	p.fail(rawjson.ErrCut)
}

var constants = map[string]string{
	"None": "null", "True": "true", "False": "false", "nan": `"nan"`, "inf": `"inf"`, "-inf": `"-inf"`,
}

// word reads a constant, a number, bytes, a dotted name or an object.
func (p *parser) word(depth int) {
	source := p.text
	name, rest := cutName(source)
	switch p.text = rest; {
	case name == "":
		p.unexpected()
	case rest == "" && depth > 0:
		p.fail(rawjson.ErrCut)
	case constants[name] != "":
		p.write(constants[name])
	case name[0] <= '9' && name[0] != '.':
		if !json.Valid([]byte(name)) {
			p.fail(rawjson.ErrSyntax)
		}
		p.write(name)
	case name == "b" && rest != "" && (rest[0] == '\'' || rest[0] == '"'):
		p.quoted()
	case strings.HasPrefix(rest, "("):
		p.text = rest[1:]
		p.object(source, depth)
	case depth > 0 && strings.Contains(name, "."):
		p.replace(len(p.out), name)
	default:
		p.fail(rawjson.ErrSyntax)
	}
}

// object reads the arguments of the object with which source begins. Only names say what they mean.
func (p *parser) object(source string, depth int) {
	start, named := len(p.out), true
	p.write("{")
	p.items(')', func() {
		p.skipSpace()
		if name, rest := cutName(p.text); name != "" && strings.HasPrefix(rest, "=") {
			p.text = rest[1:]
			p.replace(len(p.out), name)
			p.write(":")
		} else if rest == "" {
			p.fail(rawjson.ErrCut)
		} else {
			named = false
		}
		p.value(depth + 1)
	})
	if p.write("}"); !named {
		p.replace(start, source[:len(source)-len(p.text)])
	}
}

// cutName splits text after the letters, digits, dots and signs with which it begins.
func cutName(text string) (name, rest string) {
	for i := range len(text) {
		c := text[i]
		if (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && c != '_' && c != '.' && c != '-' && c != '+' && c < 0x80 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}
