package lenient

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// oddSpaces are read as white space between tokens.
var oddSpaces = [...]string{`\n`, `\r`, `\t`, "\ufeff", "\u00a0", "\u200b", "\u3000"}

// skipSpace skips white space and comments.
func (p *parser) skipSpace() {
	for p.at < len(p.text) {
		switch c := p.text[p.at]; {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			p.at++
		case c == '#' || c == '/':
			if !p.comment() {
				return
			}
		case c != '\\' && c < utf8.RuneSelf || !p.oddSpace():
			return
		}
	}
}

func (p *parser) oddSpace() bool {
	for _, space := range oddSpaces {
		if p.take(space) {
			p.changes |= Punctuation
			return true
		}
	}
	return false
}

func (p *parser) comment() bool {
	end := "\n"
	if p.take("/*") {
		end = "*/"
	} else if !p.take("//") && !p.take("#") {
		return false
	}
	p.changes |= Comments
	body, _, found := strings.Cut(p.rest(), end)
	p.at += len(body)
	p.take(end)
	if p.depth == 0 {
		return true
	}
	if !found {
		p.stop(Cut)
	}
	// A comment that opens with an ellipsis stands for items that were left out.
	if body = strings.TrimSpace(body); strings.HasPrefix(body, "...") || strings.HasPrefix(body, "…") {
		p.stop(Syntax)
	}
	return true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// word reads a bare key or literal.
func (p *parser) word() string {
	start := p.at
	for _, r := range p.rest() {
		joins := p.at > start && (r == '-' || r == '.')
		if !joins && r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			break
		}
		p.at += utf8.RuneLen(r)
	}
	return p.text[start:p.at]
}

var literals = map[string]Value{
	"true": {Kind: Bool, Text: "true"}, "True": {Kind: Bool, Text: "true"},
	"false": {Kind: Bool, Text: "false"}, "False": {Kind: Bool, Text: "false"},
	"null": {Kind: Null, Text: "null"}, "None": {Kind: Null, Text: "null"},
}

func (p *parser) literal() Value {
	start := p.at
	word := p.word()
	v, ok := literals[word]
	if ok {
		p.noteIf(v.Text != word, Literals)
		return v
	}
	for literal := range literals {
		if p.at == len(p.text) && strings.HasPrefix(literal, word) {
			p.stop(Cut)
			return Value{}
		}
	}
	p.at = start
	p.unexpected()
	return Value{}
}

func (p *parser) digits() string {
	start := p.at
	for isDigit(p.peek()) {
		p.at++
	}
	return p.text[start:p.at]
}

func (p *parser) number() Value {
	start := p.at
	p.take("-")
	point := p.at
	whole := p.digits()
	valid := whole != "" && (whole == "0" || whole[0] != '0')
	if p.take(".") {
		valid = p.digits() != "" && (valid || whole == "")
	}
	exponent := 0
	if valid && (p.take("e") || p.take("E")) {
		_ = p.take("+") || p.take("-")
		digits := p.digits()
		exponent, _ = strconv.Atoi(digits)
		valid = digits != ""
	}
	literal := p.text[start:p.at]
	switch {
	case !valid && p.at == len(p.text):
		p.stop(Cut)
		return Value{}
	case !valid:
		p.at = start
		p.stop(Syntax)
		return Value{}
	case len(literal) > limitNumber || exponent > limitNumber:
		p.stop(TooLarge)
		return Value{}
	case p.depth > 0 && p.atEnd():
		p.stop(Cut)
	}
	if whole == "" {
		p.changes |= Literals
		literal = p.text[start:point] + "0" + p.text[point:p.at]
	}
	return Value{Kind: Number, Text: literal}
}

// Scalar reads text as exactly one number, boolean or null, with nothing but white space round it.
func Scalar(text string) (Value, bool) {
	text = strings.TrimSpace(text)
	parsed := Prefix(text)
	bare := parsed.Whole() && parsed.End == len(text) && parsed.Changes&^Literals == 0
	return parsed.Value, bare && parsed.Value.Kind <= Number
}
