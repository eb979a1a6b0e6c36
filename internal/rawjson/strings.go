package rawjson

import (
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// unescaped gives the byte that each one-letter escape stands for.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// plainEnd returns the place of the first quote, backslash or control character from i on, testing eight bytes at a time.
func plainEnd(s string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s); i += 8 {
		b := s[i : i+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		quotes, backslashes := w^(ones*'"'), w^(ones*'\\')
		if found := ((quotes - ones) | (backslashes - ones) | (w - ones*' ')) &^ w & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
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
		switch {
		case s[i] != '\\':
			end := plainEnd(s, i)
			n += copy(out[n:], s[i:end])
			i = end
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
