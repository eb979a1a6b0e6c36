package repairprocessor

import (
	"math/bits"
	"slices"
	"sync"
	"unsafe"
)

const (
	bucketSlots = 8
	lockStripes = 64
	// firstBits is the bit length of a stripe's first number of buckets, which it doubles to reach its limit.
	firstBits = 3
)

// recent maps hashes to the values that were stored lately. It grows to its limit before it
// forgets anything, and allocates nothing from then on: a full bucket forgets the entry that
// has gone unused for longest. It is safe for concurrent use.
type recent[V any] struct {
	stripes []stripe[V]
	// mostBuckets is the limit of each stripe.
	mostBuckets int
}

// A stripe is the buckets that share a lock.
type stripe[V any] struct {
	sync.Mutex
	buckets []bucket[V]
}

// A bucket has its most lately used slot first. A free slot has the hash 0.
type bucket[V any] [bucketSlots]slot[V]

type slot[V any] struct {
	value V // First, because a last field of no size is padded.
	hash  uint64
}

// newRecent returns a table that takes at most the given bytes, or else one bucket.
func newRecent[V any](bytes int) *recent[V] {
	buckets := max(1, bytes/int(unsafe.Sizeof(bucket[V]{})))
	doublings := max(0, bits.Len(uint(buckets/lockStripes))-firstBits)
	first := max(1, buckets/lockStripes>>doublings)
	r := &recent[V]{stripes: make([]stripe[V], buckets/(first<<doublings)), mostBuckets: first << doublings}
	for i := range r.stripes {
		r.stripes[i].buckets = make([]bucket[V], first)
	}
	return r
}

func (r *recent[V]) get(hash uint64) (value V, found bool) {
	s := r.stripeOf(hash)
	s.Lock()
	defer s.Unlock()
	if b := s.bucketOf(hash); b.moveToFront(hash) {
		return b[0].value, true
	}
	return value, false
}

// update stores change(old) under hash and returns old, which is zero if there was none.
func (r *recent[V]) update(hash uint64, change func(old V) V) (old V, found bool) {
	s := r.stripeOf(hash)
	s.Lock()
	defer s.Unlock()
	b := s.bucketOf(hash)
	if found = b.moveToFront(hash); found {
		old = b[0].value
	} else {
		for ; b[bucketSlots-1].hash != 0 && len(s.buckets) < r.mostBuckets; b = s.bucketOf(hash) {
			s.double()
		}
		copy(b[1:], b[:])
	}
	b[0] = slot[V]{change(old), hash | 1}
	return old, found
}

func (r *recent[V]) stripeOf(hash uint64) *stripe[V] {
	return &r.stripes[uint32(hash>>32)%uint32(len(r.stripes))]
}

func (s *stripe[V]) bucketOf(hash uint64) *bucket[V] {
	return &s.buckets[uint32(hash)>>1%uint32(len(s.buckets))]
}

// double splits each bucket in two, so every entry finds room, in the same order.
func (s *stripe[V]) double() {
	old := s.buckets
	s.buckets = make([]bucket[V], 2*len(old))
	for i := range old {
		for _, entry := range slices.Backward(old[i][:]) {
			if entry.hash != 0 {
				b := s.bucketOf(entry.hash)
				copy(b[1:], b[:])
				b[0] = entry
			}
		}
	}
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
