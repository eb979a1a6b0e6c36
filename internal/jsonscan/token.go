package jsonscan

import (
	"encoding/binary"
	"math/bits"
)

const (
	wordBytes = 8
	// UnicodeEscapeBytes is the length of a \u escape. It is also how far past its last position AppendText may have looked.
	UnicodeEscapeBytes = len(`\udc00`)
)

// escapes gives the byte that a backslash and one letter stand for.
var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// specialBytes is 0 unless a little-endian word has a quote, a backslash or a control character. Its lowest bit is then in the first of them.
func specialBytes(word uint64) uint64 {
	const ones = 0x0101010101010101
	// Flipping bit 1 turns a quote into a space and keeps control characters below it.
	found := ((word ^ ones*0x02) - ones*0x21) | ((word ^ ones*'\\') - ones)
	return found &^ word & (ones * 0x80)
}

func isPlain(c byte) bool { return c >= ' ' && c != '"' && c != '\\' }

// StringEnd checks the inside of a string from pos on, and tells whether it has escapes. It stops at
// the closing quote or, in an invalid string, at a control character, a bad escape or the end of data.
func StringEnd(data []byte, pos int) (end int, escaped bool) {
	for {
		if pos <= len(data)-wordBytes {
			found := specialBytes(binary.LittleEndian.Uint64(data[pos : pos+wordBytes]))
			if found == 0 {
				pos += wordBytes
				continue
			}
			pos += bits.TrailingZeros64(found) >> 3
		} else {
			for pos < len(data) && isPlain(data[pos]) {
				pos++
			}
		}
		switch {
		case pos+1 >= len(data) || data[pos] != '\\':
			return pos, escaped
		case escapes[data[pos+1]] != 0:
			pos += 2
		case codeUnit(data[pos:]) >= 0:
			pos += UnicodeEscapeBytes
		default:
			return pos, escaped
		}
		escaped = true
	}
}

// codeUnit returns the number in the \u escape that starts text, or -1.
func codeUnit(text []byte) rune {
	if len(text) < UnicodeEscapeBytes || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var unit rune
	for _, c := range text[2:UnicodeEscapeBytes] {
		switch {
		case c-'0' <= 9:
			unit = unit<<4 | rune(c-'0')
		case (c|0x20)-'a' < 6:
			unit = unit<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return unit
}
