package pyrepr

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// quoted reads the string whose opening quote is next.
func (p *parser) quoted() {
	quote := p.text[0]
	p.text = p.text[1:]
	p.write(`"`)
	for p.err == nil {
		end := 0
		for end < len(p.text) && p.text[end] != quote && p.text[end] != '\\' {
			end++
		}
		p.out, p.text = appendText(p.out, p.text[:end]), p.text[end:]
		switch {
		case p.text == "" || p.text == `\`:
			p.fail(rawjson.ErrCut)
		case p.text[0] == quote:
			p.text = p.text[1:]
			p.write(`"`)
			return
		default:
			p.escape()
		}
	}
}

// escape reads the escape whose backslash is next.
func (p *parser) escape() {
	const letters, meanings = `\'"abfnrtv`, "\\'\"\a\b\f\n\r\t\v"
	c := p.text[1]
	switch i := strings.IndexByte(letters, c); {
	case i >= 0:
		p.out, p.text = appendText(p.out, meanings[i:i+1]), p.text[2:]
	case c == 'x':
		p.codePoint(2, 2, 16)
	case c == 'u':
		p.codePoint(2, 4, 16)
	case c == 'U':
		p.codePoint(2, 8, 16)
	case '0' <= c && c <= '7':
		digits := p.text[1:min(4, len(p.text))]
		p.codePoint(1, len(digits)-len(strings.TrimLeft(digits, "01234567")), 8)
	default: // Python keeps the backslash of what is no escape.
		p.out, p.text = appendText(p.out, `\`), p.text[1:]
	}
}

// codePoint reads a character's number, whose digits begin at start.
func (p *parser) codePoint(start, digits, base int) {
	if len(p.text) < start+digits {
		p.fail(rawjson.ErrCut)
		return
	}
	n, err := strconv.ParseUint(p.text[start:start+digits], base, 32)
	switch p.text = p.text[start+digits:]; {
	case err != nil || n > utf8.MaxRune:
		p.fail(rawjson.ErrSyntax)
	case utf8.ValidRune(rune(n)):
		p.out = appendText(p.out, string(rune(n)))
	default: // Half of a surrogate pair, which only an escape can hold.
		p.out = fmt.Appendf(p.out, `\u%04x`, n)
	}
}

// appendText appends text as it stands between the quotes of a JSON string.
func appendText(out []byte, text string) []byte {
	start := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out, start = append(out, text[start:i]...), i+1
		if short := strings.IndexByte("\"\\\n\r\t", c); short >= 0 {
			out = append(out, '\\', `"\nrt`[short])
		} else {
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return append(out, text[start:]...)
}
