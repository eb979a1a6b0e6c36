package judge

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// mix combines two hashes in order. The result is never 0, which means unknown.
func mix(a, b uint64) uint64 {
	h := (bits.RotateLeft64(a, 29)*0x9e3779b97f4a7c15 ^ b) * 0xbf58476d1ce4e5b9
	return max(h^h>>32, 1)
}

// hashOf returns a hash of text, which is 0 only for no text.
func hashOf(text string) uint64 {
	if text == "" {
		return 0
	}
	return max(xxhash.Sum64String(text), 1)
}

// shortHash is hashOf for ids that need telling apart only from their few neighbours.
func shortHash(text string) uint32 {
	if text == "" {
		return 0
	}
	return max(uint32(xxhash.Sum64String(text)), 1)
}

// differ reports whether two values are both known and are not equal.
func differ[T comparable](a, b T) bool {
	var unknown T
	return a != unknown && b != unknown && a != b
}

// agree reports whether two values are known and equal.
func agree[T comparable](a, b T) bool {
	var unknown T
	return a != unknown && a == b
}
