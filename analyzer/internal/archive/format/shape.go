package format

import (
	"slices"

	"github.com/spanmend/spanmend/internal/jsonscan"
)

// A Shape tells a format's objects by their keys, for Format.Claims.
type Shape struct {
	// Lists names the keys under which such objects may be listed.
	Lists []string
	// Marks says which of the two marks of such an object a member is. value is the text from the start of its value on, and may end anywhere.
	Marks func(key string, value []byte) (first, second bool)
}

// Found reads a value, which may be cut, until it has seen both marks in one object.
func (shape Shape) Found(s *jsonscan.Scanner) bool {
	if s.Peek() == '[' {
		for range s.Elements() {
			if shape.Found(s) {
				return true
			}
		}
		return false
	}
	var hasFirst, hasSecond bool
	for key := range s.Members() {
		name := string(key)
		opening := s.Peek()
		first, second := shape.Marks(name, s.Data[min(s.Pos, len(s.Data)):])
		if hasFirst, hasSecond = hasFirst || first, hasSecond || second; hasFirst && hasSecond {
			return true
		}
		if opening != '[' || !slices.Contains(shape.Lists, name) {
			s.Skip()
		} else if shape.Found(s) {
			return true
		}
	}
	return false
}
