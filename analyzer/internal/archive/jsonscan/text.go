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

const wordBytes = 8

// specialBytes is 0 unless a little-endian word has a quote, a backslash or a control character. Its lowest bit is then in the first of them.
func specialBytes(word uint64) uint64 {
	const ones = 0x0101010101010101
	// Flipping bit 1 turns a quote into a space and keeps control characters below it.
	marks := ((word ^ ones*0x02) - ones*0x21) | ((word ^ ones*'\\') - ones)
	return marks &^ word & (ones * 0x80)
}

// plainEnd returns the position of the first quote, backslash or control character from pos on.
func plainEnd(data []byte, pos int) int {
	for ; pos+wordBytes <= len(data); pos += wordBytes {
		if marks := specialBytes(binary.LittleEndian.Uint64(data[pos : pos+wordBytes])); marks != 0 {
			return pos + bits.TrailingZeros64(marks)/8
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
	filled, stop := len(out), s.Pos+n
	out = slices.Grow(out, n+2*wordBytes)
	out = out[:cap(out)]
	for s.Pos < stop {
		from := s.Data[s.Pos:min(stop+wordBytes, len(s.Data))]
		read, written := unescapeWords(out[filled:], from)
		if s.Pos, filled = s.Pos+read, filled+written; s.Pos >= stop {
			break
		}
		end := plainEnd(s.Data, s.Pos) // It is near: the words stopped at it, or at the end of the data.
		s.Pos, filled = end, filled+copy(out[filled:], s.Data[s.Pos:end])
		r, done := s.special()
		if done {
			return out[:filled], true
		}
		filled += utf8.EncodeRune(out[filled:], r)
	}
	return out[:filled], false
}

// unescapeWords copies plain text and one-letter escapes a word at a time. It stops
// at anything else, and within a word of the end of from. out must be longer than from.
func unescapeWords(out, from []byte) (read, written int) {
	for read < len(from)-wordBytes {
		next := (*[wordBytes + 1]byte)(from[read : read+wordBytes+1])
		to := (*[wordBytes]byte)(out[written : written+wordBytes])
		word := binary.LittleEndian.Uint64(next[:])
		binary.LittleEndian.PutUint64(to[:], word)
		marks := specialBytes(word)
		if marks == 0 {
			read, written = read+wordBytes, written+wordBytes
			continue
		}
		plain := bits.TrailingZeros64(marks) >> 3 & (wordBytes - 1)
		c := escaped[next[plain+1]]
		if next[plain] != '\\' || c == 0 {
			return read + plain, written + plain
		}
		to[plain] = c
		read, written = read+plain+2, written+plain+1
	}
	return read, written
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
