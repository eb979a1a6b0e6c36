package digest

import "sync"

// Chain links the blocks of a history, of which the first is that of message number first, and returns the last link.
func (in *Interner) Chain(blocks []Block, first int32) *Link {
	var last *Link
	if in.links == nil {
		links := make([]Link, len(blocks))
		for i, block := range blocks {
			links[i] = Link{last, block, first + int32(i)}
			last = &links[i]
		}
		return last
	}
	// A key covers the whole chain up to its link, so a forged chain cannot get into another's.
	key := uint64(first)
	in.chainKeys = in.chainKeys[:0]
	for _, block := range blocks {
		key = Mix(key, Mix(block.Hash, uint64(block.Size)))
		in.chainKeys = append(in.chainKeys, key)
	}
	known := len(blocks)
	for ; known > 0; known-- {
		if last = in.links.get(in.chainKeys[known-1]); last != nil {
			break
		}
	}
	for i := known; i < len(blocks); i++ {
		last = in.links.share(in.chainKeys[i], &Link{last, blocks[i], first + int32(i)})
	}
	return last
}

// A LinkTable holds one copy of each link, in shards so that workers seldom wait. It is safe for concurrent use.
type LinkTable [64]struct {
	sync.Mutex
	links map[uint64]*Link
}

func (t *LinkTable) get(key uint64) *Link {
	shard := &t[key%uint64(len(t))]
	shard.Lock()
	defer shard.Unlock()
	return shard.links[key]
}

// share returns the table's copy of link.
func (t *LinkTable) share(key uint64, link *Link) *Link {
	shard := &t[key%uint64(len(t))]
	shard.Lock()
	defer shard.Unlock()
	if kept := shard.links[key]; kept != nil {
		return kept
	}
	if shard.links == nil {
		shard.links = map[uint64]*Link{}
	}
	shard.links[key] = link
	return link
}
