// Package jsonscan reads JSON from left to right, strictly and without allocating.
// The archive readers use it on records of any size, of which they keep little.
//
// Reset a Scanner, walk the value with Members, Elements, Text and Number, Skip
// what is not wanted, and ask for Err once at the end: a Scanner keeps its first
// error and reads nothing after it. With Editing set it also notes replacements,
// and AppendEdited gives the text back with them applied.
//
// This is the one copy of JSON's grammar: package rawjson builds its index with a Scanner too.
package jsonscan

import (
	"errors"
	"fmt"
	"iter"
	"unsafe"
)

// limitNesting is the deepest nesting of objects and arrays that is read.
const limitNesting = 1_000

// ErrCut says that the data ended inside a value.
var ErrCut = errors.New("the record ends early")

// A Scanner reads one text.
type Scanner struct {
	// Data is the text, and Pos the next byte of it to read.
	Data []byte
	Pos  int
	// Editing makes the Scanner keep edits for AppendEdited.
	Editing bool
	// NonFinite makes Skip take NaN and the infinities, as Python writes them, and edit each to null.
	NonFinite bool

	err      error
	errPos   int
	depth    int
	keyStart int
	scratch  []byte
	edits    []edit
}

// An edit replaces Data[start:end].
type edit struct {
	start, end int
	text       string
}

// Reset starts reading data.
func (s *Scanner) Reset(data []byte) {
	*s = Scanner{Data: data, Editing: s.Editing, NonFinite: s.NonFinite, edits: s.edits[:0]}
}

// ReadOnly returns the bytes of text without a copy, for a Scanner, which only reads them.
func ReadOnly(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Err returns the first error and the position at which it was met.
func (s *Scanner) Err() (pos int, err error) { return s.errPos, s.err }

// Fail stops the Scanner with err, unless it has already stopped.
func (s *Scanner) Fail(err error) {
	if s.err == nil {
		s.err, s.errPos = err, s.Pos
	}
	s.Pos = len(s.Data)
}

// An expectation is the error of finding something other than the thing named.
type expectation string

func (e expectation) Error() string { return "expected " + string(e) }

// Expected fails because what comes next is not the thing named.
func (s *Scanner) Expected(thing string) {
	if s.Pos >= len(s.Data) {
		s.Fail(ErrCut)
	} else {
		s.Fail(expectation(thing))
	}
}

// Peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.Pos < len(s.Data); s.Pos++ {
		if c := s.Data[s.Pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// End fails unless only white space is left.
func (s *Scanner) End() {
	if s.Peek(); s.Pos < len(s.Data) {
		s.Expected("the end of the record")
	}
}

// Take skips text if exactly that comes next.
func (s *Scanner) Take(text string) bool {
	if rest := s.Data[s.Pos:]; len(rest) >= len(text) && string(rest[:len(text)]) == text {
		s.Pos += len(text)
		return true
	}
	return false
}

// Members yields the keys of an object. The loop's body must read each value,
// after which the key is no longer valid. Members that are null are left out.
func (s *Scanner) Members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := s.Open('{', "an object"); more; more = s.Next('}') {
			if key := s.Key(); s.Peek() == 'n' {
				s.Drop()
			} else if !yield(key) {
				return
			}
		}
	}
}

// Elements yields once for each element of an array. The loop's body must read it.
func (s *Scanner) Elements() func(yield func() bool) {
	return func(yield func() bool) {
		for more := s.Open('[', "an array"); more && yield(); {
			more = s.Next(']')
		}
	}
}

// Key reads a key and its colon.
func (s *Scanner) Key() []byte {
	s.Peek()
	s.keyStart = s.Pos
	key := s.Text()
	if s.Peek() == ':' {
		s.Pos++
	} else {
		s.Expected("a colon")
	}
	return key
}

// Open enters an object or an array and tells whether it holds anything.
func (s *Scanner) Open(bracket byte, thing string) bool {
	if s.Peek() != bracket {
		s.Expected(thing)
		return false
	}
	if s.depth == limitNesting {
		s.Fail(fmt.Errorf("nested deeper than the limit of %d levels", limitNesting))
		return false
	}
	s.Pos++
	if s.Peek() == bracket+2 { // In ASCII each closing bracket is two after its opening one.
		s.Pos++
		return false
	}
	s.depth++
	return true
}

// Next skips a comma and is true, or skips the bracket that ends the object or array.
func (s *Scanner) Next(bracket byte) bool {
	switch s.Peek() {
	case ',':
		s.Pos++
		return true
	case bracket:
		s.Pos++
		s.depth--
	default:
		s.Expected("a comma or " + string(bracket))
	}
	return false
}

// Skip checks and skips one value of any type.
func (s *Scanner) Skip() {
	switch s.Peek() {
	case '{':
		for more := s.Open('{', "an object"); more; more = s.Next('}') {
			s.Key()
			s.Skip()
		}
	case '[':
		for range s.Elements() {
			s.Skip()
		}
	case '"':
		s.skipText()
	case 't', 'f':
		s.Bool()
	case 'n':
		s.literal("null")
	default:
		if !s.NonFinite || !s.skipNonFinite() {
			s.Number()
		}
	}
}

// skipNonFinite reads NaN or an infinity, if the next bytes begin one.
func (s *Scanner) skipNonFinite() bool {
	start := s.Pos
	switch {
	case s.Take("N"):
		s.literal("aN")
	case s.Take("I") || s.Take("-I"):
		s.literal("nfinity")
	default:
		return false
	}
	s.Replace(start, "null")
	return true
}

// Bool reads true or false.
func (s *Scanner) Bool() bool {
	if s.Peek() == 't' {
		s.literal("true")
		return true
	}
	s.literal("false")
	return false
}

func (s *Scanner) literal(word string) {
	for i := range len(word) {
		if !s.skipOne(word[i], word[i]) {
			s.Expected(word)
		}
	}
}

// Number reads a number and returns it as it is written.
func (s *Scanner) Number() []byte {
	s.Peek()
	start := s.Pos
	s.skipOne('-', '-')
	ok := s.skipOne('0', '0') || s.skipDigits()
	if ok && s.skipOne('.', '.') {
		ok = s.skipDigits()
	}
	if ok && s.skipOne('e', 'E') {
		s.skipOne('+', '-')
		ok = s.skipDigits()
	}
	if !ok {
		s.Expected("a value")
		return nil
	}
	return s.Data[start:s.Pos]
}

// skipOne skips the next byte if it is a or b.
func (s *Scanner) skipOne(a, b byte) bool {
	if s.Pos < len(s.Data) && (s.Data[s.Pos] == a || s.Data[s.Pos] == b) {
		s.Pos++
		return true
	}
	return false
}

func (s *Scanner) skipDigits() bool {
	start := s.Pos
	for s.Pos < len(s.Data) && s.Data[s.Pos]-'0' <= 9 {
		s.Pos++
	}
	return s.Pos > start
}

// Scalar reads a number, or a string as Text does.
func (s *Scanner) Scalar() []byte {
	if s.Peek() == '"' {
		return s.Text()
	}
	return s.Number()
}

// Replace notes an edit: text replaces what was read since start.
func (s *Scanner) Replace(start int, text string) {
	if s.Editing {
		s.edits = append(s.edits, edit{start, s.Pos, text})
	}
}

// Rename notes an edit: another key for the member whose value comes next.
func (s *Scanner) Rename(key string) {
	if s.Editing {
		s.Replace(s.keyStart, `"`+key+`":`)
	}
}

// Drop skips the value of a member. The edited text has `"_":0` in the member's place, so that its commas stay right.
func (s *Scanner) Drop() {
	start := s.keyStart
	s.Skip()
	s.Replace(start, `"_":0`)
}

// AppendEdited appends what was read since start, with its edits, and forgets all edits.
func (s *Scanner) AppendEdited(out []byte, start int) []byte {
	for _, e := range s.edits {
		if e.start >= start {
			out = append(append(out, s.Data[start:e.start]...), e.text...)
			start = e.end
		}
	}
	s.edits = s.edits[:0]
	return append(out, s.Data[start:s.Pos]...)
}
