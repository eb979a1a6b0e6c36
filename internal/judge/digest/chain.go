package digest

import "sync/atomic"

// shortStep is the most messages that are added to the previous chain without looking for a longer one.
const shortStep = 8

// A Chainer turns the blocks of a history into a chain of links. It is for one goroutine at a time.
type Chainer struct {
	// Shared makes histories that begin alike share their links, so that a conversation costs
	// one link a message. If it is nil, a chain shares only the links of the one before, when it extends that.
	Shared *LinkTable

	// made counts the links that it has made.
	made int

	keys []uint64
	// The latest chain, which the next call most likely extends.
	last       *Link
	lastKey    uint64
	lastLength int
}

// Chain returns the last link of a chain whose first block is that of message number first.
// label, if it is not nil, gives the Label of a block for which there is no link yet.
func (c *Chainer) Chain(blocks []Block, first int32, label func(block int) uint32) *Link {
	// A key covers the whole chain up to its link, so a forged chain cannot get into another's.
	key := uint64(first)
	if label != nil {
		key = ^key
	}
	c.keys = c.keys[:0]
	for _, block := range blocks {
		key = Mix(key, Mix(block.Hash, uint64(block.Size)))
		c.keys = append(c.keys, key)
	}
	var last *Link
	known := len(blocks)
	if n := c.lastLength; n > 0 && n <= known && known-n <= shortStep && c.keys[n-1] == c.lastKey {
		known, last = n, c.last
	}
	for ; last == nil && known > 0; known-- {
		if last = c.Shared.get(c.keys[known-1]); last != nil {
			break
		}
	}
	added := make([]sharedLink, len(blocks)-known)
	for i := known; i < len(blocks); i++ {
		link := &added[i-known]
		*link = sharedLink{Link{Previous: last, Block: blocks[i], Index: first + int32(i)}, c.keys[i]}
		if label != nil {
			link.Label = label(i)
		}
		last = c.Shared.share(link)
	}
	c.last, c.lastKey, c.lastLength = last, key, len(blocks)
	c.made += len(blocks) - known
	c.Shared.count(len(blocks) - known)
	return last
}

// A LinkTable holds one copy of each recent link, until another takes its slot. A nil one holds none. It is safe for concurrent use.
type LinkTable struct {
	slots []atomic.Pointer[sharedLink]
	added atomic.Int64
}

type sharedLink struct {
	Link
	key uint64
}

// NewLinkTable returns a table that holds about so many bytes at most.
func NewLinkTable(bytes int) *LinkTable {
	const mostSlots = 1 << 17
	return &LinkTable{slots: make([]atomic.Pointer[sharedLink], min(bytes/(2*linkBytes), mostSlots)+1)}
}

// count empties the table once it has taken as many links as it has slots, since any link that stays holds all those before it.
func (t *LinkTable) count(links int) {
	if t != nil && t.added.Add(int64(links)) > int64(len(t.slots)) {
		t.added.Store(0)
		for i := range t.slots {
			t.slots[i].Store(nil)
		}
	}
}

func (t *LinkTable) slot(key uint64) *atomic.Pointer[sharedLink] {
	return &t.slots[key%uint64(len(t.slots))]
}

func (t *LinkTable) get(key uint64) *Link {
	if t == nil {
		return nil
	}
	if kept := t.slot(key).Load(); kept != nil && kept.key == key {
		return &kept.Link
	}
	return nil
}

// share returns the table's copy of link.
func (t *LinkTable) share(link *sharedLink) *Link {
	if t == nil {
		return &link.Link
	}
	for slot := t.slot(link.key); ; {
		if kept := slot.Load(); kept != nil && kept.key == link.key {
			return &kept.Link
		} else if slot.CompareAndSwap(kept, link) {
			return &link.Link
		}
	}
}
