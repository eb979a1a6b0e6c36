// Package jsonscan reads JSON from left to right, strictly and without allocating.
// The archive readers use it on records of any size, of which they keep little.
//
// Reset a Scanner, walk the value with Members, Elements, Text and Number, Skip
// what is not wanted, and ask for Err once at the end: a Scanner keeps its first
// error and reads nothing after it. With Editing set it also notes replacements,
// and AppendEdited gives the text back with them applied.
//
// The functions in token.go, with Unescape, are the one copy of JSON's rules for
// strings, numbers and literals. Package rawjson builds its index with them.
package jsonscan

import (
	"errors"
	"fmt"
	"iter"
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
	*s = Scanner{Data: data, Editing: s.Editing, edits: s.edits[:0]}
}

// Err returns the first error and the position at which it was met.
func (s *Scanner) Err() (pos int, err error) { return s.errPos, s.err }

// Fail stops the Scanner with err, unless it has already stopped.
func (s *Scanner) Fail(err error) {
	if s.err == nil {
		s.err, s.errPos = err, s.Pos
	}
	s.Pos = len(s.Data)
}

// expected fails because what comes next is not the thing named.
func (s *Scanner) expected(thing string) {
	if s.Pos >= len(s.Data) {
		s.Fail(ErrCut)
	} else {
		s.Fail(fmt.Errorf("expected %s", thing))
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
		s.expected("the end of the record")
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
		for more := s.open('{', "an object"); more; more = s.next('}') {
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
		for more := s.open('[', "an array"); more && yield(); {
			more = s.next(']')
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
		s.expected("a colon")
	}
	return key
}

// open enters an object or an array and tells whether it holds anything.
func (s *Scanner) open(bracket byte, thing string) bool {
	if s.Peek() != bracket {
		s.expected(thing)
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

// next skips a comma, or the bracket that ends the object or array.
func (s *Scanner) next(bracket byte) bool {
	switch s.Peek() {
	case ',':
		s.Pos++
		return true
	case bracket:
		s.Pos++
		s.depth--
	default:
		s.expected("a comma or " + string(bracket))
	}
	return false
}

// Skip checks and skips one value of any type.
func (s *Scanner) Skip() {
	switch s.Peek() {
	case '{':
		for more := s.open('{', "an object"); more; more = s.next('}') {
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
		s.Number()
	}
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
	var ok bool
	if s.Pos, ok = LiteralEnd(s.Data, s.Pos, word); !ok {
		s.expected(word)
	}
}

// Number reads a number and returns it as it is written.
func (s *Scanner) Number() []byte {
	s.Peek()
	start, ok := s.Pos, false
	if s.Pos, ok = NumberEnd(s.Data, start); !ok {
		s.expected("a value")
		return nil
	}
	return s.Data[start:s.Pos]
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
