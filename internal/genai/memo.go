package genai

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// memoBytes is about the most that each of a Reader's memos holds. A full memo is emptied.
const memoBytes = 4 << 20

// headBytes is enough of a value to get past the keys that all messages begin with.
const headBytes = 192

// A memo remembers what was built from JSON values, by their bytes. Each is
// built from its own copy, so it keeps no larger text in memory.
type memo[T any] struct {
	// entries is keyed by the hash of the bytes.
	entries map[uint64]*entry[T]
	// heads has the latest entry that begins with each headBytes bytes, by their hash.
	heads map[uint64]*entry[T]
	bytes int
	// start is the entry before the first of a sequence.
	start entry[T]
	// recent is the text last given to whole. Callers often pass that very string again, which compares at once.
	recent      string
	recentValue T
}

type entry[T any] struct {
	raw   string
	value T
	// next is the entry that last followed this one. It nearly always does so again, which saves a parse.
	next *entry[T]
}

// prefix returns the entry for the JSON value at the start of text, and the text after it.
// after is the entry of the value before it in a list, or nil.
func (m *memo[T]) prefix(r *Reader, text string, after *entry[T], build func(*Reader, rawjson.Value) T) (*entry[T], string, error) {
	if after == nil {
		after = &m.start
	}
	if guess := m.guess(text, after); guess != nil {
		after.next = guess
		return guess, rawjson.SkipSpace(text[len(guess.raw):]), nil
	}
	defer r.json.Release(r.json.Mark())
	v, rest, err := r.json.Prefix(text)
	if err != nil {
		return nil, "", err
	}
	hash := xxhash.Sum64String(v.Raw())
	e := m.entries[hash]
	if e == nil || e.raw != v.Raw() {
		size := 2*len(v.Raw()) + 256 // The text, what was built from it, and the entry.
		if v.Kind() < rawjson.String || size > memoBytes {
			// A number is no sure prefix of a text, for more digits may follow.
			return &entry[T]{value: build(r, v)}, rest, nil
		}
		v = v.Clone()
		e = &entry[T]{raw: v.Raw(), value: build(r, v)}
		m.store(e, hash, size)
	}
	after.next = e
	return e, rest, nil
}

// guess returns the entry with which text begins, if it can be found without knowing where the value ends.
func (m *memo[T]) guess(text string, after *entry[T]) *entry[T] {
	if e := after.next; e != nil && strings.HasPrefix(text, e.raw) {
		return e
	}
	if len(text) >= headBytes {
		if e := m.heads[xxhash.Sum64String(text[:headBytes])]; e != nil && strings.HasPrefix(text, e.raw) {
			return e
		}
	}
	return nil
}

func (m *memo[T]) store(e *entry[T], hash uint64, size int) {
	if m.entries == nil {
		m.entries, m.heads = map[uint64]*entry[T]{}, map[uint64]*entry[T]{}
	}
	if m.bytes += size; m.bytes > memoBytes {
		clear(m.entries)
		clear(m.heads)
		m.bytes, m.start.next = size, nil
	}
	m.entries[hash] = e
	if len(e.raw) >= headBytes {
		m.heads[xxhash.Sum64String(e.raw[:headBytes])] = e
	}
}

// whole returns what is built from the one JSON value in text.
func (m *memo[T]) whole(r *Reader, text string, build func(*Reader, rawjson.Value) T) (value T, err error) {
	if text == m.recent && text != "" {
		m.recent = text
		return m.recentValue, nil
	}
	e := m.entries[xxhash.Sum64String(text)]
	if e == nil || e.raw != text {
		var rest string
		if e, rest, err = m.prefix(r, rawjson.SkipSpace(text), nil, build); err == nil && rest != "" {
			err = rawjson.ErrSyntax
		}
		if err != nil {
			return value, err
		}
	}
	if e.raw != "" {
		m.recent, m.recentValue = text, e.value
	}
	return e.value, nil
}
