package jsonscan

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// Lookahead is how many bytes past its last position AppendText may have looked at.
const Lookahead = len(`\udc00`)

var (
	errControl = errors.New("a string holds a line break or another control character")
	errEscape  = errors.New("a string holds an invalid escape")
)

// escaped gives the byte that a backslash and one letter stand for.
var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// plainBytes counts the bytes of a little-endian word that come before its
// first quote, backslash or control character.
func plainBytes(word uint64) int {
	const ones = 0x0101010101010101
	// Flipping bit 1 turns a quote into a space and keeps control characters below it.
	marks := ((word ^ ones*0x02) - ones*0x21) | ((word ^ ones*'\\') - ones)
	return bits.TrailingZeros64(marks&^word&(ones*0x80)) / 8
}

// plainEnd returns the position of the first quote, backslash or control character from pos on.
func plainEnd(data []byte, pos int) int {
	for ; pos+8 <= len(data); pos += 8 {
		if n := plainBytes(binary.LittleEndian.Uint64(data[pos:])); n < 8 {
			return pos + n
		}
	}
	for pos < len(data) && data[pos] >= ' ' && data[pos] != '"' && data[pos] != '\\' {
		pos++
	}
	return pos
}

// OpenText passes the opening quote of a string.
func (s *Scanner) OpenText() bool {
	if s.Peek() != '"' {
		s.Expected("a string")
		return false
	}
	s.Pos++
	return true
}

// PlainText reads the rest of an open string if it has no escapes and is shorter than n bytes.
func (s *Scanner) PlainText(n int) (text []byte, ok bool) {
	data := s.Data[s.Pos:]
	data = data[:min(n, len(data))]
	end := plainEnd(data, 0)
	if end == len(data) || data[end] != '"' {
		return nil, false
	}
	s.Pos += end + 1
	return data[:end], true
}

// Text reads a string. The result is valid until the next string is read.
func (s *Scanner) Text() []byte {
	if !s.OpenText() {
		return nil
	}
	if text, ok := s.PlainText(len(s.Data)); ok {
		return text
	}
	s.scratch = s.scratch[:0]
	for done := false; !done; {
		s.scratch, done = s.AppendText(s.scratch, 256)
	}
	return s.scratch
}

// AppendText reads on in an open string for about n bytes and appends their
// meaning. It is done after the closing quote, or after an error.
func (s *Scanner) AppendText(out []byte, n int) (_ []byte, done bool) {
	data, pos, filled := s.Data, s.Pos, len(out)
	out = slices.Grow(out, n+16)
	out = out[:cap(out)]
	for stop := pos + n; pos < stop; {
		if pos+9 <= len(data) {
			word := binary.LittleEndian.Uint64(data[pos:])
			binary.LittleEndian.PutUint64(out[filled:], word)
			plain := plainBytes(word)
			pos, filled = pos+plain, filled+plain
			if plain == 8 {
				continue
			}
			if c := escaped[data[pos+1]]; data[pos] == '\\' && c != 0 {
				out[filled] = c
				pos, filled = pos+2, filled+1
				continue
			}
		} else {
			end := plainEnd(data, pos)
			pos, filled = end, filled+copy(out[filled:], data[pos:end])
		}
		s.Pos = pos
		r, done := s.special()
		if done {
			return out[:filled], true
		}
		pos, filled = s.Pos, filled+utf8.EncodeRune(out[filled:], r)
	}
	s.Pos = pos
	return out[:filled], false
}

// TextLeft returns how many bytes of an open string are still to be read.
func (s *Scanner) TextLeft() int {
	ahead := Scanner{Data: s.Data, Pos: s.Pos - 1}
	ahead.skipText()
	return ahead.Pos - s.Pos
}

func (s *Scanner) skipText() {
	for data, pos := s.Data, s.Pos+1; ; {
		pos = plainEnd(data, pos)
		if pos+1 < len(data) && data[pos] == '\\' && escaped[data[pos+1]] != 0 {
			pos += 2
			continue
		}
		s.Pos = pos
		if _, done := s.special(); done {
			return
		}
		pos = s.Pos
	}
}

// special reads what ended a plain stretch of a string: an escape, or else the string is done.
func (s *Scanner) special() (r rune, done bool) {
	switch rest := s.Data[s.Pos:]; {
	case len(rest) > 0 && rest[0] == '"':
		s.Pos++
	case len(rest) > 0 && rest[0] != '\\':
		s.Fail(errControl)
	case len(rest) < 2 || rest[1] == 'u' && len(rest) < Lookahead:
		s.Pos = len(s.Data)
		s.Fail(ErrCut)
	case escaped[rest[1]] != 0:
		s.Pos += 2
		return rune(escaped[rest[1]]), false
	default:
		return s.codePoint(rest)
	}
	return 0, true
}

// codePoint reads a \u escape, or a pair of them. Half a pair becomes U+FFFD.
func (s *Scanner) codePoint(rest []byte) (r rune, done bool) {
	if r = codeUnit(rest); r < 0 {
		s.Fail(errEscape)
		return 0, true
	}
	s.Pos += Lookahead
	if utf16.IsSurrogate(r) {
		if r = utf16.DecodeRune(r, codeUnit(rest[Lookahead:])); r != utf8.RuneError {
			s.Pos += Lookahead
		}
	}
	return r, false
}

// codeUnit returns the number in the \u escape that starts text, or -1.
func codeUnit(text []byte) rune {
	if len(text) < Lookahead || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var unit rune
	for _, c := range text[2:Lookahead] {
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
