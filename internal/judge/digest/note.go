package digest

import (
	"reflect"

	"github.com/spanmend/spanmend/internal/genai"
)

// A Note carries something from a layer's look at one span to its look at the
// conversation. It is found by its Go type, so a type that is private to a layer
// makes a note that only that layer can read. It must not point into the span.
type Note struct {
	// Value is a pointer or another comparable value.
	Value NoteValue
	// Numbers suits a note that nearly every span has, since numbers pack into a few bytes. Value then only gives the type.
	Numbers []int64
}

// A NoteValue is a type that embeds IsNote.
type NoteValue interface{ isNote() }

// IsNote is embedded, as the first field, in each type of note.
type IsNote struct{}

func (IsNote) isNote() {}

func (ParentDefaults) isNote() {}

// AddNote keeps a value whose type no other note of the digest has.
func (d *Digest) AddNote(value NoteValue, numbers ...int64) {
	d.Notes = append(d.Notes, Note{value, numbers})
}

// NoteOf returns the digest's note of type T.
func NoteOf[T NoteValue](d *Digest) (value T, found bool) {
	for i := 0; i < len(d.Notes) && !found; i++ {
		value, found = d.Notes[i].Value.(T)
	}
	return value, found
}

// NumbersOf returns the numbers of the digest's note of type T, or nil.
func NumbersOf[T NoteValue](d *Digest) []int64 {
	for _, note := range d.Notes {
		if _, found := note.Value.(T); found {
			return note.Numbers
		}
	}
	return nil
}

func (n Note) sameType(other Note) bool {
	return reflect.TypeOf(n.Value) == reflect.TypeOf(other.Value)
}

// RunContent is the note of a tool run whose arguments and result a layer needs in time order.
// It is the one note with content, which the judge lets go as soon as the run is folded.
type RunContent struct {
	IsNote
	// Run is nil if the span has to be read again for it.
	Run *genai.Run
}

// MayBeReread reports whether a layer may ask for the span's content to be read again.
func (d *Digest) MayBeReread() bool {
	content, noted := NoteOf[*RunContent](d)
	return noted && content.Run == nil
}
