package digest

import (
	"reflect"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
)

// A Note carries something from a layer's look at one span to its look at the
// conversation. It is found by its Go type, so a type that is private to a layer
// makes a note that only that layer can read. It must not point into the span, and holds
// no map or function, which cannot be packed. Its type embeds IsNote.
type Note interface{ isNote() }

// IsNote is embedded, as the first field, in each type of note.
type IsNote struct{}

func (IsNote) isNote() {}

func (ParentDefaults) isNote() {}

// AddNote keeps a note whose type no other note of the digest has.
func (d *Digest) AddNote(note Note) { d.Notes = append(d.Notes, note) }

// NoteOf returns the digest's note of type T.
func NoteOf[T Note](d *Digest) (note T, found bool) {
	for i := 0; i < len(d.Notes) && !found; i++ {
		note, found = d.Notes[i].(T)
	}
	return note, found
}

// hasNoteLike reports whether the digest has a note of the same type.
func (d *Digest) hasNoteLike(note Note) bool {
	return slices.ContainsFunc(d.Notes, func(own Note) bool { return reflect.TypeOf(own) == reflect.TypeOf(note) })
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
