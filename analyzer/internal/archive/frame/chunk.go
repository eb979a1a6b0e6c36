package frame

import (
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
)

var errTooLarge = fmt.Errorf("the record is larger than the limit of %d MiB; export smaller batches", format.LimitRecordBytes>>20)

const (
	// chunkBytes is about how much of a file one Chunk holds.
	chunkBytes = 512 << 10
	// aloneBytes is the size from which one record fills a Chunk, so that it is decoded while it is still in the CPU's cache.
	aloneBytes = 64 << 10
)

// A Chunk is a run of records that one worker has taken from a Stream. They are valid until Release.
type Chunk struct {
	Records []format.Record

	buffer, decompressed []byte
	limiter              *Limiter
	// tiers counts the tiers of the Limiter in which the Chunk holds a slot.
	tiers int
}

// full tells whether the Chunk should end. Ending it copies the rest of the window to a new buffer, so
// the Chunk must first be at least as large as that rest. Tiny records count by their own overhead.
func (c *Chunk) full(taken int64, rest int) bool {
	const recordBytes = 100 // About what a Record itself takes.
	if len(c.Records) == 1 && taken >= int64(max(aloneBytes, rest)) {
		return true
	}
	return max(taken, int64(len(c.Records))*recordBytes) >= int64(max(chunkBytes, rest))
}

// Release empties the Chunk.
func (c *Chunk) Release() {
	recycle(c.buffer)
	clear(c.Records)
	c.Records, c.buffer = c.Records[:0], nil
	if cap(c.decompressed) > tiers[0].bytes {
		c.decompressed = nil
	}
	for ; c.tiers > 0; c.tiers-- {
		<-c.limiter.slots[c.tiers-1]
	}
}

// admit waits until the Chunk may hold size bytes. Slots are taken in the order of the tiers, so no two chunks wait for each other.
func (c *Chunk) admit(size int) {
	for ; c.tiers < len(tiers) && size > tiers[c.tiers].bytes; c.tiers++ {
		c.limiter.slots[c.tiers] <- struct{}{}
	}
}
