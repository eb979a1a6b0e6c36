// Package packed turns digests, and the values that go with them, into bytes and back, for a caller that has more of
// them than fit in memory. The bytes mean something only to the process that wrote them.
//
// A Codec either writes or reads. Each function takes a pointer to a field, which it writes out or fills in, so one
// list of fields serves both ways. A field added to digest.Digest needs a line in fields.go; a test fails until it has one.
package packed

import (
	"encoding/binary"

	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A Codec writes or reads one stream of values. It is for one goroutine at a time, and changes nothing that it writes.
// The zero Codec writes.
type Codec struct {
	// Data is what has been written, or what is left to read.
	Data []byte
	// cache is set if the Codec reads.
	cache *Cache
	// allocated is about the bytes of the shared values and links that reading has made.
	allocated int

	// A shared value or a link is in the stream once, and later named by its number. A writer has the maps, and a reader the lists.
	sharedNumbers map[any]int
	linkNumbers   map[uint64]int
	shared        []any
	links         []*digest.Link
	// chain is reused from prompt to prompt.
	chain []keyedLink
}

// NewReader returns a Codec that reads.
func NewReader(cache *Cache) *Codec { return &Codec{cache: cache} }

// Reading reports whether the Codec reads.
func (c *Codec) Reading() bool { return c.cache != nil }

// Restart begins a stream that refers to nothing before it. A reader must restart where the writer did.
func (c *Codec) Restart() { c.sharedNumbers, c.linkNumbers, c.shared, c.links = nil, nil, nil, nil }

// Allocated returns about the bytes that reading has spent so far on what digest.Digest.Bytes leaves out.
func (c *Codec) Allocated() int { return c.allocated }

// Number codes an integer that is mostly small.
func Number[T ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int | ~int32 | ~int64](c *Codec, field *T) {
	if c.Reading() {
		*field = T(c.readNumber())
	} else {
		c.writeNumber(uint64(*field))
	}
}

func (c *Codec) readNumber() uint64 {
	n, size := binary.Uvarint(c.Data)
	c.Data = c.Data[size:]
	return n
}

func (c *Codec) writeNumber(n uint64) { c.Data = binary.AppendUvarint(c.Data, n) }

func (c *Codec) take(size int) (taken []byte) {
	taken, c.Data = c.Data[:size], c.Data[size:]
	return taken
}

// word codes an integer that uses all its bits.
func word[T uint64 | int64](c *Codec, field *T) {
	if c.Reading() {
		*field = T(binary.LittleEndian.Uint64(c.take(8)))
	} else {
		c.Data = binary.LittleEndian.AppendUint64(c.Data, uint64(*field))
	}
}

// Bytes codes bytes whose number both sides know, such as an id.
func (c *Codec) Bytes(field []byte) {
	if c.Reading() {
		copy(field, c.take(len(field)))
	} else {
		c.Data = append(c.Data, field...)
	}
}

// Flags codes several booleans as one number.
func (c *Codec) Flags(fields ...*bool) {
	bits := 0
	for i, field := range fields {
		if *field {
			bits |= 1 << i
		}
	}
	if Number(c, &bits); c.Reading() {
		for i, field := range fields {
			*field = bits&(1<<i) != 0
		}
	}
}

// text codes a string.
func text[S ~string](c *Codec, field *S) {
	size := len(*field)
	if Number(c, &size); c.Reading() {
		*field = S(c.take(size))
	} else {
		c.Data = append(c.Data, *field...)
	}
}

// Items codes the length of a slice and returns it. The caller codes the items.
func Items[T any](c *Codec, field *[]T) int {
	size := len(*field)
	if Number(c, &size); c.Reading() && size > 0 {
		*field = make([]T, size)
	}
	return size
}

// Optional codes whether a pointer is set and returns that. The caller codes what it points to.
func Optional[T any](c *Codec, field **T) bool {
	set := *field != nil
	if c.Flags(&set); c.Reading() && set {
		*field = new(T)
	}
	return set
}
