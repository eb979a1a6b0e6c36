package packed

import (
	"slices"

	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A Cache lets the readers on one goroutine return one copy of equal shared values.
type Cache struct {
	// Limit is about the most bytes that it holds. When it is full it starts afresh.
	Limit  int
	bytes  int
	values map[string]any
}

// Shared codes a pointer, which may be nil, to a value that many others point to and that nothing changes.
func Shared[T any](c *Codec, field **T) {
	if c.Reading() {
		switch n := int(c.readNumber()); {
		case n > len(c.shared):
			*field = readShared[T](c)
			c.shared = append(c.shared, *field)
		case n > 0:
			*field = c.shared[n-1].(*T)
		}
		return
	}
	if *field == nil {
		c.writeNumber(0)
		return
	}
	if n := c.sharedNumbers[*field]; n > 0 {
		c.writeNumber(uint64(n))
		return
	}
	if c.sharedNumbers == nil {
		c.sharedNumbers = map[any]int{}
	}
	n := len(c.sharedNumbers) + 1
	c.sharedNumbers[*field] = n
	c.writeNumber(uint64(n))
	// Its size goes first, so that a reader can look for the value by its bytes.
	from := len(c.Data)
	Value(c, *field)
	var size Codec
	size.writeNumber(uint64(len(c.Data) - from))
	c.Data = slices.Insert(c.Data, from, size.Data...)
}

func readShared[T any](c *Codec) *T {
	size, cache := int(c.readNumber()), c.cache
	data := c.Data[:size]
	if value, known := cache.values[string(data)].(*T); known {
		c.take(size)
		return value
	}
	value, before := new(T), c.allocated
	Value(c, value)
	if cache.values == nil || cache.bytes > cache.Limit {
		cache.values, cache.bytes = map[string]any{}, 0
	}
	cache.values[string(data)] = value
	cache.bytes += c.allocated - before + size + digest.EntryBytes
	return value
}

// A keyedLink is a link with a hash of the whole chain up to it.
type keyedLink struct {
	*digest.Link
	key uint64
}

// history codes a chain as the longest beginning of it that the stream already has, and the links after that.
func (c *Codec) history(last **digest.Link) {
	if !c.Reading() {
		c.writeHistory(*last)
		return
	}
	if known := c.readNumber(); known > 0 {
		*last = c.links[known-1]
	}
	added := make([]digest.Link, c.readNumber())
	for i := range added {
		link := &added[i]
		c.link(link)
		link.Previous, *last, c.links = *last, link, append(c.links, link)
	}
	c.allocated += digest.SliceBytes(added)
}

func (c *Codec) writeHistory(last *digest.Link) {
	chain := c.chain[:0]
	for link := last; link != nil; link = link.Previous {
		chain = append(chain, keyedLink{Link: link})
	}
	key := uint64(0)
	for i, link := range slices.Backward(chain) {
		key = digest.Mix(digest.Mix(key, link.Hash), digest.Mix(uint64(link.Size), uint64(link.Index)<<32|uint64(link.Label)))
		chain[i].key = key
	}
	added, known := 0, 0
	for ; added < len(chain); added++ {
		if known = c.linkNumbers[chain[added].key]; known > 0 {
			break
		}
	}
	c.writeNumber(uint64(known))
	c.writeNumber(uint64(added))
	if c.linkNumbers == nil {
		c.linkNumbers = map[uint64]int{}
	}
	for _, link := range slices.Backward(chain[:added]) {
		c.link(link.Link)
		c.linkNumbers[link.key] = len(c.linkNumbers) + 1
	}
	c.chain = chain
}
