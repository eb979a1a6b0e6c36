package frame

import (
	"math/bits"
	"sync"
)

// minBufferBytes is the least size of a buffer that is read into.
const minBufferBytes = 2 << 20

// buffers holds idle buffers by the bit length of their size.
var buffers [bits.UintSize]sync.Pool

// newBuffer returns an empty buffer for at least size bytes. Sizes rise in
// steps of a fixed ratio, so a window that keeps growing is copied only so often.
func newBuffer(size int) []byte {
	class := bits.Len(uint(size - 1))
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

// tiers says how many chunks at once may hold more than so many bytes.
var tiers = [...]struct{ bytes, chunks int }{{4 << 20, 4}, {16 << 20, 2}, {32 << 20, 1}}

// A Limiter makes chunks with large records take turns, which bounds the memory of all the Streams that share it.
type Limiter struct{ slots [len(tiers)]chan struct{} }

// NewLimiter returns a Limiter with all its slots free.
func NewLimiter() *Limiter {
	var l Limiter
	for i, tier := range tiers {
		l.slots[i] = make(chan struct{}, tier.chunks)
	}
	return &l
}
