package jsonscan

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	errControl = errors.New("a string holds a line break or another control character")
	errEscape  = errors.New("a string holds an invalid escape")
)

// plainEnd returns the position of the first quote, backslash or control character from pos on.
func plainEnd(data []byte, pos int) int {
	for ; pos+wordBytes <= len(data); pos += wordBytes {
		if found := specialBytes(binary.LittleEndian.Uint64(data[pos : pos+wordBytes])); found != 0 {
			return pos + bits.TrailingZeros64(found)/8
		}
	}
	for pos < len(data) && isPlain(data[pos]) {
		pos++
	}
	return pos
}

// OpenText skips the opening quote of a string.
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

// AppendText unescapes about n more bytes of an open string and appends
// them. It is done after the closing quote, or after an error.
func (s *Scanner) AppendText(out []byte, n int) (_ []byte, done bool) {
	filled, stop := len(out), s.Pos+n
	out = slices.Grow(out, n+2*wordBytes)
	out = out[:cap(out)]
	for s.Pos < stop {
		from := s.Data[s.Pos:min(stop+stepBytes, len(s.Data))]
		read, written := unescapeWords(out[filled:], from)
		if s.Pos, filled = s.Pos+read, filled+written; s.Pos >= stop {
			break
		}
		end := plainEnd(s.Data, s.Pos) // It is near: unescapeWords stopped at it, or just before the end of the data.
		s.Pos, filled = end, filled+copy(out[filled:], s.Data[s.Pos:end])
		r, done := s.special()
		if done {
			return out[:filled], true
		}
		filled += utf8.EncodeRune(out[filled:], r)
	}
	return out[:filled], false
}

// innerQuote is a quote in JSON that is itself in a string of JSON, as a tool's result in a history is.
const innerQuote = `\\\"`

// stepBytes is the most that unescapeWords reads in one step.
const stepBytes = wordBytes - 1 + len(innerQuote)

// unescapeWords copies plain text and one-letter escapes eight bytes at a time. It stops
// at anything else, and within stepBytes of the end of from. out must be longer than from.
func unescapeWords(out, from []byte) (read, written int) {
	for read < len(from)-stepBytes {
		next := (*[stepBytes]byte)(from[read : read+stepBytes])
		to := (*[wordBytes + 1]byte)(out[written : written+wordBytes+1])
		word := binary.LittleEndian.Uint64(next[:])
		binary.LittleEndian.PutUint64(to[:], word)
		found := specialBytes(word)
		if found == 0 {
			read, written = read+wordBytes, written+wordBytes
			continue
		}
		plain := bits.TrailingZeros64(found) >> 3 & (wordBytes - 1)
		if string(next[plain:plain+len(innerQuote)]) == innerQuote {
			to[plain+1] = '"' // The backslash before it is in place.
			read, written = read+plain+len(innerQuote), written+plain+2
			continue
		}
		c := escapes[next[plain+1]]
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

// skipText checks and skips the string whose opening quote is next.
func (s *Scanner) skipText() {
	s.Pos, _ = StringEnd(s.Data, s.Pos+1)
	s.special()
}

// Unescape decodes a valid string, given from after its opening quote through its closing one.
func Unescape(text []byte) []byte {
	s := Scanner{Data: text}
	out, _ := s.AppendText(make([]byte, 0, len(text)+2*wordBytes), len(text))
	return out
}

// special reads what follows plain text in a string: an escape, or else the closing quote or an error, after which it is done.
func (s *Scanner) special() (r rune, done bool) {
	switch rest := s.Data[s.Pos:]; {
	case len(rest) > 0 && rest[0] == '"':
		s.Pos++
	case len(rest) > 0 && rest[0] != '\\':
		s.Fail(errControl)
	case len(rest) < 2 || rest[1] == 'u' && len(rest) < UnicodeEscapeBytes:
		s.Pos = len(s.Data)
		s.Fail(ErrCut)
	case escapes[rest[1]] != 0:
		s.Pos += 2
		return rune(escapes[rest[1]]), false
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
	s.Pos += UnicodeEscapeBytes
	if utf16.IsSurrogate(r) {
		if r = utf16.DecodeRune(r, codeUnit(rest[UnicodeEscapeBytes:])); r != utf8.RuneError {
			s.Pos += UnicodeEscapeBytes
		}
	}
	return r, false
}
