package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// limitCellCharacters is where a cell's text is cut in the terminal, Markdown and HTML. CSV and JSON keep all of it.
const limitCellCharacters = 600

// Safe returns text as one line that a terminal shows and does not act on.
// Control characters, line breaks, bidirectional overrides and bytes that are
// not UTF-8 are spelled out as Go escapes, such as \x1b.
func Safe(text string) string {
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
	return out.String()
}

// shown returns the cell's text escaped, and cut at limitCellCharacters.
func (c Cell) shown() string {
	if c.ID || utf8.RuneCountInString(c.Text) <= limitCellCharacters {
		return Safe(c.Text)
	}
	return Safe(fmt.Sprintf("%.*s…", limitCellCharacters, c.Text))
}

const barWidth = 16

// bar draws a length from 0 to 1 in eighths of a character. Any length above 0 is visible.
func bar(length float64) string {
	if !(length > 0) {
		return ""
	}
	eighths := max(1, int(math.Round(min(length, 1)*barWidth*8)))
	return strings.Repeat("█", eighths/8) + [8]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
