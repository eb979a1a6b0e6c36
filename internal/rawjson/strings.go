package rawjson

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// unescaped gives the byte that each one-letter escape stands for.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const wordBytes = 8

// specialBytes is 0 unless a little-endian word has a quote, a backslash or a control character. Its lowest bit is then in the first of them.
func specialBytes(word uint64) uint64 {
	const ones = 0x0101010101010101
	// Flipping bit 1 turns a quote into a space and keeps control characters below it.
	marks := ((word ^ ones*0x02) - ones*0x21) | ((word ^ ones*'\\') - ones)
	return marks &^ word & (ones * 0x80)
}

func wordAt(s string, i int) uint64 { return binary.LittleEndian.Uint64([]byte(s[i : i+wordBytes])) }

// passSimple passes plain text and one-letter escapes from i on, and tells whether there were escapes.
func passSimple(s string, i int) (end int, escaped bool) {
	for i < len(s)-wordBytes {
		marks := specialBytes(wordAt(s, i))
		if marks == 0 {
			i += wordBytes
			continue
		}
		if i += bits.TrailingZeros64(marks) >> 3; s[i] != '\\' || unescaped[s[i+1]] == 0 {
			return i, escaped
		}
		i, escaped = i+2, true
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i, escaped
}

func hexDigit(c byte) rune {
	switch {
	case c-'0' <= 9:
		return rune(c - '0')
	case (c|0x20)-'a' <= 5:
		return rune((c|0x20)-'a') + 10
	}
	return -1
}

func hex4(s string) rune {
	return hexDigit(s[0])<<12 | hexDigit(s[1])<<8 | hexDigit(s[2])<<4 | hexDigit(s[3])
}

// unescape decodes the inside of a string that a Parser has checked. Half a surrogate pair becomes U+FFFD.
func unescape(s string) string {
	out := make([]byte, len(s)) // No escape is shorter than what it stands for.
	n := 0
	for i := 0; i < len(s); {
		if i < len(s)-wordBytes {
			word := wordAt(s, i)
			binary.LittleEndian.PutUint64(out[n:n+wordBytes], word)
			marks := specialBytes(word)
			if marks == 0 {
				n, i = n+wordBytes, i+wordBytes
				continue
			}
			plain := bits.TrailingZeros64(marks) >> 3
			n, i = n+plain, i+plain
		}
		switch {
		case s[i] != '\\':
			out[n] = s[i]
			n, i = n+1, i+1
		case s[i+1] != 'u':
			out[n] = unescaped[s[i+1]]
			n, i = n+1, i+2
		default:
			r := hex4(s[i+2:])
			if i += 6; utf16.IsSurrogate(r) && i+6 <= len(s) && s[i:i+2] == `\u` {
				if pair := utf16.DecodeRune(r, hex4(s[i+2:])); pair != utf8.RuneError {
					r, i = pair, i+6
				}
			}
			n += utf8.EncodeRune(out[n:], r)
		}
	}
	return unsafe.String(unsafe.SliceData(out), n) // Nothing else refers to out.
}
