// Package safetext writes text from traces so that neither a terminal nor a CI runner acts on it.
//
// Runners read commands from a job's output. Some count only at the start of a line, such as ::error::,
// and whoever lays out lines asks StartsPlainly about those. Others count anywhere in a line,
// such as ##[error], ##vso[...] and ##teamcity[...], and Line and JSON escape their bracket.
package safetext

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spanmend/spanmend/internal/lazy"
)

// command matches the opening of a command up to its bracket. It allows any characters
// outside ASCII in between, because a runner may compare text in a way that skips invisible ones.
var command = lazy.Regexp(`(#[^\x00-\x7e]*#[A-Za-z\x{7f}-\x{10ffff}]*)\[`)

// Line returns text as one line. Control characters, line breaks, bidirectional overrides,
// bytes that are not UTF-8 and the brackets of commands are spelled out as Go escapes, such as \x1b.
func Line(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case unicode.IsGraphic(r), r == '\u200c', r == '\u200d': // Persian and emoji need the two joiners.
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		text = text[size:]
	}
	if line := out.String(); strings.Contains(line, "#") {
		return command().ReplaceAllString(line, `${1}\x5b`)
	}
	return out.String()
}

// plainStart matches a first word that is a name, a figure or a flag. A colon may only come before a digit, as in a time.
var plainStart = lazy.Regexp(`^\s*($|(--|[-+<>("]?\$?)[\pL\pN]([^\s:]|:\d)*(\s|$))`)

// StartsPlainly reports whether a line starts with an ordinary word, and not with a mark or a label such as "::", "+++" or "error:".
func StartsPlainly(line string) bool { return plainStart().MatchString(line) }

// JSON returns the same JSON value, with the brackets of commands and Unicode's line breaks written as \u escapes.
func JSON(encoded []byte) []byte {
	if command().Match(encoded) {
		encoded = command().ReplaceAll(encoded, []byte(`${1}\u005b`))
	}
	for _, r := range "\u0085\u2028\u2029" {
		if raw := []byte(string(r)); bytes.Contains(encoded, raw) {
			encoded = bytes.ReplaceAll(encoded, raw, fmt.Appendf(nil, `\u%04x`, r))
		}
	}
	return encoded
}

// JSONLines returns a Writer that applies JSON to each write, which must hold whole lines.
func JSONLines(w io.Writer) io.Writer { return jsonLines{w} }

type jsonLines struct{ to io.Writer }

func (j jsonLines) Write(lines []byte) (int, error) {
	if _, err := j.to.Write(JSON(lines)); err != nil {
		return 0, err
	}
	return len(lines), nil
}
