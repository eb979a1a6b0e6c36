package packed

import (
	"encoding/binary"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

const wordBytes = 8

// A codec moves values to or from the bytes of a packed digest. Each of its
// functions takes a pointer to a field, which it writes out or, when reading, fills in.
type codec struct {
	// Unless it is reading, a codec writes.
	reading bool
	in      string
	at      int
	out     []byte
	pools   *pools

	// What is read lives in these.
	calls    slab[digest.Call]
	prompts  slab[digest.Prompt]
	findings slab[*digest.Finding]
	steps    slab[digest.Step]
	notes    slab[digest.Note]
	numbers  slab[int64]
}

// pools has the values that one Packer's digests refer to by number.
type pools struct {
	origins  pool[*digest.Origin]
	texts    pool[string]
	lists    pool[*digest.ToolList]
	findings pool[*digest.Finding]
	names    pool[*string]
	steps    pool[digest.Step]
	links    pool[*digest.Link]
	extras   pool[*genai.Extras]
	// notes has the values of notes, and noteTypes those that only give a type to their numbers.
	notes, noteTypes pool[digest.NoteValue]
}

// number codes an integer that is mostly small.
func number[T ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int | ~int32 | ~int64](c *codec, field *T) {
	if c.reading {
		*field = T(c.readNumber())
	} else {
		c.writeNumber(uint64(*field))
	}
}

func (c *codec) readNumber() (n uint64) {
	for shift := 0; ; shift += 7 {
		b := c.in[c.at]
		c.at++
		if n |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			return n
		}
	}
}

func (c *codec) writeNumber(n uint64) { c.out = binary.AppendUvarint(c.out, n) }

// word codes an integer that uses all its bits.
func word[T uint64 | int64](c *codec, field *T) {
	if c.reading {
		*field, c.at = T(binary.LittleEndian.Uint64([]byte(c.in[c.at:c.at+wordBytes]))), c.at+wordBytes
	} else {
		c.out = binary.LittleEndian.AppendUint64(c.out, uint64(*field))
	}
}

func (c *codec) flags(fields ...*bool) {
	bits := 0
	for i, field := range fields {
		if *field {
			bits |= 1 << i
		}
	}
	number(c, &bits)
	for i, field := range fields {
		*field = bits&(1<<i) != 0
	}
}

// inline codes a string that no other digest has.
func (c *codec) inline(field *string) {
	size := len(*field)
	if number(c, &size); c.reading {
		*field, c.at = c.in[c.at:c.at+size], c.at+size
	} else {
		c.out = append(c.out, *field...)
	}
}

// sharedText codes a string that many digests have.
func sharedText[S ~string](c *codec, field *S) {
	s := string(*field)
	c.pools.texts.code(c, &s)
	*field = S(s)
}

// items codes the length of a slice and returns it. The caller codes the items.
func items[T any](c *codec, field *[]T, from *slab[T]) int {
	size := len(*field)
	if number(c, &size); c.reading && size > 0 {
		*field = from.take(size)
	}
	return size
}

// optional codes whether a pointer is set and returns that. The caller codes what it points to.
func optional[T any](c *codec, field **T, from *slab[T]) bool {
	set := *field != nil
	if c.flags(&set); c.reading && set {
		*field = &from.take(1)[0]
	}
	return set
}

// recentValues is how many of its latest values a pool can find again.
const recentValues = 4096

// A pool numbers values from 1, and gives a recent one the same number again. The zero value is number 0.
type pool[T comparable] struct {
	values []T
	recent map[T]int
	// distinct says that values seldom come again, and are not worth looking for.
	distinct bool
}

func (p *pool[T]) code(c *codec, field *T) {
	var zero T
	switch {
	case c.reading:
		if at := c.readNumber(); at > 0 {
			*field = p.values[at-1]
		}
	case *field == zero:
		c.writeNumber(0)
	default:
		at := p.recent[*field]
		if at == 0 {
			at = p.add(*field)
		}
		c.writeNumber(uint64(at))
	}
}

func (p *pool[T]) add(value T) int {
	p.values = append(p.values, value)
	if p.distinct {
		return len(p.values)
	}
	if p.recent == nil {
		p.recent = map[T]int{}
	} else if len(p.recent) == recentValues {
		clear(p.recent)
	}
	p.recent[value] = len(p.values)
	return len(p.values)
}

// slabItems is the most items that a slab allocates at once, unless more are asked for.
const slabItems = 1024

// A slab hands out zero values from arrays that it uses again after reset.
type slab[T any] struct{ items []T }

func (s *slab[T]) take(n int) []T {
	if cap(s.items)-len(s.items) < n {
		s.items = make([]T, 0, max(n, min(2*cap(s.items), slabItems)))
	}
	from := len(s.items)
	s.items = s.items[:from+n]
	return s.items[from : from+n : from+n]
}

func (s *slab[T]) reset() {
	clear(s.items)
	s.items = s.items[:0]
}
