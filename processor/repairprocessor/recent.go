package repairprocessor

import (
	"sync"
	"unsafe"
)

const (
	bucketSlots = 8
	lockStripes = 64
)

// recent maps hashes to the values that were stored lately. Its memory is taken
// once, so using it allocates nothing. A full bucket forgets the entry that
// has gone unused for longest. It is safe for concurrent use.
type recent[V any] struct {
	buckets []bucket[V]
	locks   [lockStripes]sync.Mutex
}

// A bucket has its most lately used slot first. A free slot has the hash 0.
type bucket[V any] [bucketSlots]slot[V]

type slot[V any] struct {
	value V // First, because a last field of no size is padded.
	hash  uint64
}

// newRecent returns a table that takes at most the given bytes, or else one bucket.
func newRecent[V any](bytes int) *recent[V] {
	return &recent[V]{buckets: make([]bucket[V], max(1, bytes/int(unsafe.Sizeof(bucket[V]{}))))}
}

func (r *recent[V]) get(hash uint64) (value V, found bool) {
	b, lock := r.bucketOf(hash)
	lock.Lock()
	defer lock.Unlock()
	if b.moveToFront(hash) {
		return b[0].value, true
	}
	return value, false
}

// update stores change(old) under hash and returns old, which is zero if there was none.
func (r *recent[V]) update(hash uint64, change func(old V) V) (old V, found bool) {
	b, lock := r.bucketOf(hash)
	lock.Lock()
	defer lock.Unlock()
	if found = b.moveToFront(hash); found {
		old = b[0].value
	} else {
		copy(b[1:], b[:])
	}
	b[0] = slot[V]{change(old), hash | 1}
	return old, found
}

func (r *recent[V]) bucketOf(hash uint64) (*bucket[V], *sync.Mutex) {
	i := (hash >> 1) % uint64(len(r.buckets))
	return &r.buckets[i], &r.locks[i%lockStripes]
}

// moveToFront moves the slot of hash to the front and reports whether there is one.
func (b *bucket[V]) moveToFront(hash uint64) bool {
	for i := range b {
		if b[i].hash == hash|1 {
			found := b[i]
			copy(b[1:i+1], b[:i])
			b[0] = found
			return true
		}
	}
	return false
}
