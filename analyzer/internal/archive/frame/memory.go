package frame

import (
	"math/bits"
	"sync"
)

// leastBytes is the least size of a buffer.
const leastBytes = 2 << 20

// buffers holds idle buffers by the bit length of their size.
var buffers [bits.UintSize]sync.Pool

// newBuffer returns an empty buffer for at least size bytes. Sizes rise in
// steps of a fixed ratio, so a window that keeps growing is copied only so often.
func newBuffer(size int) []byte {
	class := bits.Len(uint(max(size, leastBytes) - 1))
	if idle, ok := buffers[class].Get().(*[]byte); ok {
		return (*idle)[:0]
	}
	return make([]byte, 0, 1<<class)
}

func recycle(buffer []byte) {
	if size := cap(buffer); size > 0 {
		buffers[bits.Len(uint(size-1))].Put(&buffer)
	}
}

// tiers says how many batches at once may hold more than so many bytes.
var tiers = [...]struct{ bytes, batches int }{{4 << 20, 4}, {16 << 20, 2}, {32 << 20, 1}}

// A Gate makes batches with large records take turns, which bounds the memory of all the Streams that share it.
type Gate struct{ slots [len(tiers)]chan struct{} }

// NewGate returns a Gate that no Batch has passed.
func NewGate() *Gate {
	var g Gate
	for i, tier := range tiers {
		g.slots[i] = make(chan struct{}, tier.batches)
	}
	return &g
}

// admit waits until the Batch may hold size bytes. Tiers are entered in order, so no two batches wait for each other.
func (b *Batch) admit(size int) {
	for ; b.tiers < len(tiers) && size > tiers[b.tiers].bytes; b.tiers++ {
		b.gate.slots[b.tiers] <- struct{}{}
	}
}

func (b *Batch) leave() {
	for ; b.tiers > 0; b.tiers-- {
		<-b.gate.slots[b.tiers-1]
	}
}
