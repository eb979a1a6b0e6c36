package lenient

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/lazy"
)

// Each of escapeLetters, after a backslash, stands for the character at its place in escapedCharacters.
const (
	escapeLetters     = "bfnrt"
	escapedCharacters = "\b\f\n\r\t"
)

// A quote is one way of delimiting a string.
type quote struct {
	open, close string
	// raw means that a backslash is an ordinary character.
	raw bool
}

// quotes has the longer of two openers that start alike first.
var quotes = [...]quote{
	{`"""`, `"""`, false}, {`"`, `"`, false}, {`'''`, `'''`, false}, {`'`, `'`, false},
	{"“", "”", false}, {"”", "”", false}, {"‘", "’", false},
	{`r"`, `"`, true}, {`r'`, `'`, true},
	{`<|"|>`, `<|"|>`, true}, {"<escape>", "<escape>", true},
}

// firstQuote has, for each byte, the first of the quotes that starts with it, or else their number.
var firstQuote = func() (first [256]uint8) {
	for c := range first {
		for int(first[c]) < len(quotes) && quotes[first[c]].open[0] != byte(c) {
			first[c]++
		}
	}
	return first
}()

func (p *parser) quote() *quote {
	rest := p.rest()
	if rest == "" {
		return nil
	}
	for i := int(firstQuote[rest[0]]); i < len(quotes); i++ {
		open := quotes[i].open
		if last := len(open) - 1; open[0] == rest[0] && (last == 0 || last < len(rest) && open[last] == rest[last] && strings.HasPrefix(rest, open)) {
			return &quotes[i]
		}
	}
	return nil
}

func (p *parser) atQuote() bool { return p.quote() != nil }

// quoted reads a string, if one starts here.
func (p *parser) quoted() (string, bool) {
	q := p.quote()
	if q == nil {
		return "", false
	}
	p.at += len(q.open)
	p.noteIf(q.open != `"`, Quotes)
	start := p.at
	escaped := p.skipString(q)
	body := p.text[start:p.at]
	if !p.take(q.close) {
		p.stop(Cut)
	}
	if escaped {
		return p.unescape(body, q), true
	}
	return body, true
}

// skipString moves to a string's closing quote and reports whether it passed an escape.
func (p *parser) skipString(q *quote) (escaped bool) {
	text, at, nested := p.text, p.at, 0
	for closer := q.close[0]; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\' && !q.raw:
			escaped = true
			at++
		case c < ' ':
			p.changes |= Escapes
		case c != closer:
		case len(q.close) == 1 || strings.HasPrefix(text[at:], q.close):
			if q.close == "’" && startsWithLetter(text[at+len(q.close):]) {
				continue
			}
			if nested == 0 {
				p.at = at
				return escaped
			}
			nested--
		case strings.HasPrefix(text[at:], q.open):
			nested++
		}
	}
	p.at = len(text)
	return escaped
}

func startsWithLetter(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(r)
}

// unescape decodes a string's escapes and keeps the backslash of an invalid one.
func (p *parser) unescape(body string, q *quote) string {
	written, out := body, make([]byte, 0, len(body))
	var invalid, valid bool
	for {
		plain, rest, _ := strings.Cut(body, `\`)
		out = append(out, plain...)
		if rest == "" {
			break
		}
		c, size := rest[0], 1
		if at := strings.IndexByte(escapeLetters, c); at >= 0 {
			out, valid = append(out, escapedCharacters[at]), true
		} else if c == '"' || c == '\\' || c == '/' || c == q.close[0] {
			out = append(out, c)
		} else if c == '\'' {
			out, valid = append(out, c), true
			p.changes |= Escapes
		} else if r, length := codePoint(rest, q.open[0] == '\''); length > 0 {
			out, size = appendRune(out, r), length
		} else {
			out, size, invalid = append(out, '\\'), 0, true
			p.changes |= Escapes
		}
		body = rest[size:]
	}
	if invalid && valid {
		if unescapedText().MatchString(written) {
			return written
		}
		p.ambiguous = p.ambiguous || ambiguousEscape().MatchString(strings.ReplaceAll(written, `\\`, "/"))
	}
	return string(out)
}

// A string with an invalid escape may not have been escaped at all. These say what its valid escapes then mean.
var (
	// unescapedText is a Windows path, or text whose only valid escapes are \b and \f, as in \bword\s and
	// \frac{\pi}{2}. Neither holds control characters, so each backslash is itself.
	unescapedText = lazy.Regexp(`^[A-Za-z]:(\\[^\\/:"'<>|\n]+)+$|^([^\\]|\\[^\\"'/nrtu])*$`)
	// ambiguousEscape shows that \n, \r or \t may be the start of a word, as in dir\sub\new or \pi\times.
	ambiguousEscape = lazy.Regexp(`\\[bf']|\\[a-mo-qsv-zA-Z][a-zA-Z]|\\[nrt][\w.-]+\\[^nrt"]|\\[^nrt"][\w.-]*\\[nrt]\w`)
)

// codePoint reads the numeric escape that follows a backslash. Its length is 0 if there is none.
func codePoint(text string, python bool) (r rune, length int) {
	if python {
		if r, ok := hex(text, "x", 2); ok {
			return r, len("xFF")
		}
		if r, ok := hex(text, "U", 8); ok && utf8.ValidRune(r) {
			return r, len("U0010FFFF")
		}
	}
	r, ok := hex(text, "u", 4)
	if !ok {
		return 0, 0
	}
	if low, ok := hex(text[len("uFFFF"):], `\u`, 4); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return utf16.DecodeRune(r, low), len(`uFFFF\uFFFF`)
	}
	return r, len("uFFFF")
}

func hex(text, prefix string, digits int) (rune, bool) {
	text, ok := strings.CutPrefix(text, prefix)
	if !ok || len(text) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(text[:digits], 16, 31)
	return rune(n), err == nil
}

// appendRune keeps half a surrogate pair as three bytes, which appendString turns back into its escape.
func appendRune(out []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(out, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
	}
	return utf8.AppendRune(out, r)
}
