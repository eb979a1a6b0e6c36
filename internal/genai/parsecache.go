package genai

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// parseCacheBytes is about the most that each parseCache holds. A full one is emptied.
const parseCacheBytes = 4 << 20

// headBytes is how much of a value's start is hashed to guess its entry: enough to get past the keys that all messages begin with.
const headBytes = 192

// A parseCache maps the bytes of a JSON value to what was built from it. Each request of a conversation repeats
// the messages, tools and system prompt of the one before, so most values are parsed only once.
// An entry is built from its own copy of the bytes, and so keeps no larger text in memory.
type parseCache[T any] struct {
	// entries is keyed by the hash of the value's bytes.
	entries map[uint64]*cacheEntry[T]
	// byHead is keyed by the hash of the value's first headBytes bytes, and holds the latest entry that begins so.
	byHead map[uint64]*cacheEntry[T]
	bytes  int
	// start stands before the first value of a list, so that its next predicts that value.
	start cacheEntry[T]
	// recent has the texts last given to parseAll, the newest first. Callers often pass one of those very strings again, which compares at once.
	recent [4]cacheEntry[T]
}

type cacheEntry[T any] struct {
	raw   string
	value T
	// next is the entry that last followed this one. It nearly always does so again, which saves a parse.
	next *cacheEntry[T]
}

// parsePrefix returns the entry for the JSON value at the start of text, and the text after it. It calls build
// only for a value that is not cached. after is the entry of the value before it in a list, or nil.
func (c *parseCache[T]) parsePrefix(r *Reader, text string, after *cacheEntry[T], build func(*Reader, rawjson.Value) T) (*cacheEntry[T], string, error) {
	if after == nil {
		after = &c.start
	}
	if guess := c.guess(text, after); guess != nil {
		after.next = guess
		return guess, rawjson.SkipSpace(text[len(guess.raw):]), nil
	}
	defer r.json.Release(r.json.Mark())
	v, rest, err := r.json.Prefix(text)
	if err != nil {
		return nil, "", err
	}
	hash := xxhash.Sum64String(v.Raw())
	e := c.entries[hash]
	if e == nil || e.raw != v.Raw() {
		size := 2*len(v.Raw()) + 256 // The text, what was built from it, and the entry.
		if v.Kind() < rawjson.String || size > parseCacheBytes {
			// Not cached: it is too large, or a scalar, which as a prefix could match a longer number.
			return &cacheEntry[T]{value: build(r, v)}, rest, nil
		}
		v = v.Clone()
		e = &cacheEntry[T]{raw: v.Raw(), value: build(r, v)}
		c.store(e, hash, size)
	}
	after.next = e
	return e, rest, nil
}

func (c *parseCache[T]) size() int {
	size := c.bytes
	for i := range c.recent {
		size += len(c.recent[i].raw)
	}
	return size
}

// guess returns the entry with which text begins, if it can be found without knowing where the value ends.
func (c *parseCache[T]) guess(text string, after *cacheEntry[T]) *cacheEntry[T] {
	if e := after.next; e != nil && strings.HasPrefix(text, e.raw) {
		return e
	}
	if len(text) >= headBytes {
		if e := c.byHead[xxhash.Sum64String(text[:headBytes])]; e != nil && strings.HasPrefix(text, e.raw) {
			return e
		}
	}
	return nil
}

func (c *parseCache[T]) store(e *cacheEntry[T], hash uint64, size int) {
	if c.entries == nil {
		c.entries, c.byHead = map[uint64]*cacheEntry[T]{}, map[uint64]*cacheEntry[T]{}
	}
	if c.bytes += size; c.bytes > parseCacheBytes {
		clear(c.entries)
		clear(c.byHead)
		c.bytes, c.start.next = size, nil
	}
	c.entries[hash] = e
	if len(e.raw) >= headBytes {
		c.byHead[xxhash.Sum64String(e.raw[:headBytes])] = e
	}
}

// parseAll returns what is built from the one JSON value that is all of text.
func (c *parseCache[T]) parseAll(r *Reader, text string, build func(*Reader, rawjson.Value) T) (value T, err error) {
	for i := range c.recent {
		if e := &c.recent[i]; text == e.raw && text != "" {
			e.raw = text
			return e.value, nil
		}
	}
	e := c.guess(text, &c.start)
	if e == nil || len(e.raw) != len(text) {
		if e = c.entries[xxhash.Sum64String(text)]; e != nil && e.raw != text {
			e = nil
		}
	}
	if e == nil {
		var rest string
		if e, rest, err = c.parsePrefix(r, rawjson.SkipSpace(text), nil, build); err == nil && rest != "" {
			err = rawjson.ErrSyntax
		}
		if err != nil {
			return value, err
		}
	}
	if e.raw != "" {
		copy(c.recent[1:], c.recent[:])
		c.recent[0] = cacheEntry[T]{raw: text, value: e.value}
	}
	return e.value, nil
}
