package judge

import "encoding/binary"

// A codec moves values to or from the bytes of a packed digest. Each of its
// functions takes a pointer to a field, which it writes out or, when reading, fills in.
type codec struct {
	// Unless it is reading, a codec writes. One that is matching adds nothing to the pools, and tries to write what is in.
	reading, matching bool
	in                string
	out               []byte
	pools             *pools

	// What is read lives in these.
	calls    slab[Call]
	prompts  slab[Prompt]
	findings slab[*Finding]
	steps    slab[step]
	notes    slab[note]
	requests slab[request]
}

// number codes an integer that is mostly small.
func number[T ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int | ~int32 | ~int64](c *codec, field *T) {
	if !c.reading {
		c.out = binary.AppendUvarint(c.out, uint64(*field))
		return
	}
	var n uint64
	size := 0
	for ; c.in[size] >= 0x80; size++ {
		n |= uint64(c.in[size]&0x7f) << (7 * size)
	}
	*field, c.in = T(n|uint64(c.in[size])<<(7*size)), c.in[size+1:]
}

// word codes an integer that uses all its bits.
func word[T uint64 | int64](c *codec, field *T) {
	if c.reading {
		*field, c.in = T(binary.LittleEndian.Uint64([]byte(c.in[:wordBytes]))), c.in[wordBytes:]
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
		*field, c.in = c.in[:size], c.in[size:]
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
	at := 0
	switch {
	case c.reading || *field == zero:
	case c.matching:
		at = p.match(c.in[min(len(c.out), len(c.in)):], *field)
	default:
		if at = p.recent[*field]; at == 0 {
			at = p.add(*field)
		}
	}
	if number(c, &at); c.reading && at > 0 {
		*field = p.values[at-1]
	}
}

// match returns the number with which in begins if that is the value's, or else one that no value has.
func (p *pool[T]) match(in string, value T) int {
	at, _ := binary.Uvarint([]byte(in[:min(len(in), binary.MaxVarintLen64)]))
	if at-1 < uint64(len(p.values)) && p.values[at-1] == value {
		return int(at)
	}
	return -1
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
