package overflow

// A Sieve is a set of hashes in a bounded space. It also lets some through that were never added, and more as it fills.
type Sieve []uint64

// NewSieve returns an empty Sieve for about so many hashes.
func NewSieve(store *Store, hashes int) Sieve {
	const bitsPerHash = 16
	return make(Sieve, 1+min(hashes*bitsPerHash/8, store.share()/2)/8)
}

// bits returns the word of a hash, and its two bits there.
func (s Sieve) bits(hash uint64) (*uint64, uint64) {
	return &s[(hash>>12)%uint64(len(s))], 1<<(hash&63) | 1<<(hash>>6&63)
}

// Add adds a hash.
func (s Sieve) Add(hash uint64) {
	word, bits := s.bits(hash)
	*word |= bits
}

// MayHave is true for every hash that was added.
func (s Sieve) MayHave(hash uint64) bool {
	word, bits := s.bits(hash)
	return *word&bits == bits
}
