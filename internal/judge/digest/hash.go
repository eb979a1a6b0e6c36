package digest

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
)

// Mix combines two hashes in order. The result is never 0, which means unknown.
func Mix(a, b uint64) uint64 {
	h := (bits.RotateLeft64(a, 29)*0x9e3779b97f4a7c15 ^ b) * 0xbf58476d1ce4e5b9
	return max(h^h>>32, 1)
}

// Hash returns a hash of text, which is 0 only for no text.
func Hash(text string) uint64 {
	if text == "" {
		return 0
	}
	return max(xxhash.Sum64String(text), 1)
}

// ShortHash is Hash for ids that need telling apart only from their few neighbours.
func ShortHash(text string) uint32 {
	if text == "" {
		return 0
	}
	return max(uint32(xxhash.Sum64String(text)), 1)
}

// ErrorBytes is how much of an error's text is read.
const ErrorBytes = 1024

// FailureHash hashes an error without the words that hold a digit, which are ids, times and
// counts, so that the same failure has the same hash. An HTTP status counts if it is the first number.
func FailureHash(kind, text string) uint64 {
	hash, numbers := Mix(1, Hash(kind)), 0
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	for word := range strings.FieldsFuncSeq(text[:min(len(text), ErrorBytes)], separates) {
		if strings.ContainsFunc(word, unicode.IsDigit) {
			numbers++
			if status, _ := strconv.Atoi(word); numbers > 1 || status < 400 || status > 599 {
				continue
			}
		}
		hash = Mix(hash, Hash(word))
	}
	return hash
}

// Differ reports whether two values are both known and are not equal. The zero value is unknown.
func Differ[T comparable](a, b T) bool {
	var unknown T
	return a != unknown && b != unknown && a != b
}

// Agree reports whether two values are known and equal.
func Agree[T comparable](a, b T) bool {
	var unknown T
	return a != unknown && a == b
}
