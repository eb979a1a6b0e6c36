package otlp

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/span"
)

const (
	// shortText is the length below which a string is hashed whole, and is cheaper to read again than to look for.
	shortText = 128
	// longText is the length from which a JSON string is remembered. Shorter ones seldom repeat, and are soon read again.
	longText  = 512
	tableSize = 1 << 13
	// recentValues is how many values are remembered under one key, so that interleaved conversations each keep theirs.
	recentValues = 16
	// idleReads is how many strings are read before a value that was not used makes way, so that few are kept where few take turns.
	idleReads = 8 * recentValues
	// checkpointEvery is the distance between checkpoints.
	checkpointEvery = 256
	// entryBytes is about the overhead of one remembered value.
	entryBytes = 256
)

// A stringTable interns strings: it returns the same string for the same bytes, until another takes its slot.
type stringTable struct {
	slots        [tableSize]string
	size, budget int
}

func (t *stringTable) get(text []byte) string {
	var hash uint64
	switch n := len(text); {
	case n == 0 || n > t.budget/4:
		return string(text)
	case n < shortText:
		hash = xxh3.Hash(text)
	default:
		hash = xxh3.Hash(text[:shortText/2]) ^ xxh3.Hash(text[n-shortText/2:]) + uint64(n)
	}
	slot := &t.slots[hash%tableSize]
	if *slot != string(text) {
		if t.size += len(text) - len(*slot); t.size > t.budget {
			clear(t.slots[:])
			t.size = len(text)
		}
		*slot = string(text)
	}
	return *slot
}

// A longStrings remembers the long JSON strings that were last seen under each key.
type longStrings struct {
	// recent lists a key's values, the last used first.
	recent       map[string][]*remembered
	size, budget int
	histories    historyTable
	reads        int
	// text and checkpoints are those of the string being read.
	text        []byte
	checkpoints []checkpoint
}

// A remembered value is a JSON string both as it was written and unescaped.
type remembered struct {
	// raw runs from after the opening quote through the closing one.
	raw         []byte
	value       span.Value
	checkpoints []checkpoint
	// used is the count of reads when it was last read.
	used int
}

// hugeText is the size past which the rest of a string is measured before it is read, since doubling its buffer would leave much garbage.
const hugeText = 1 << 20

// A checkpoint is a place at which unescaping can resume: the first raw bytes of a string unescape to its first text bytes.
type checkpoint struct{ raw, text int }

func (r *remembered) bytes() int { return entryBytes + cap(r.raw) + len(r.value.Str) }

// read reads the rest of an open string. It unescapes only what follows the
// longest prefix that the string shares with a recent value under key.
func (l *longStrings) read(s *jsonscan.Scanner, key string) span.Value {
	start, recent := s.Pos, l.recent[key]
	l.reads++
	best, shared := closest(recent, s.Data[start:])
	l.text, l.checkpoints = l.text[:0], l.checkpoints[:0]
	var head string
	if best >= 0 {
		like := recent[best]
		if shared == len(like.raw) {
			s.Pos, like.used = s.Pos+shared, l.reads
			moveToFront(recent, best)
			return like.value
		}
		usable, _ := slices.BinarySearchFunc(like.checkpoints, shared-jsonscan.UnicodeEscapeBytes, func(c checkpoint, raw int) int { return c.raw - raw })
		if l.checkpoints = append(l.checkpoints, like.checkpoints[:usable]...); usable > 0 {
			s.Pos += like.checkpoints[usable-1].raw
			head = like.value.Str[:like.checkpoints[usable-1].text]
		}
	}
	for done := false; !done; {
		if cap(l.text)-len(l.text) < 2*checkpointEvery {
			more := len(l.text)
			if more > hugeText {
				more = s.TextLeft()
			}
			l.text = slices.Grow(l.text, more+2*checkpointEvery)
		}
		if l.text, done = s.AppendText(l.text, checkpointEvery); !done {
			l.checkpoints = append(l.checkpoints, checkpoint{s.Pos - start, len(head) + len(l.text)})
		}
	}
	var value span.Value
	if isHistory(key, head, l.text) {
		value = l.histories.get(head, l.text)
	} else {
		value = span.StringValue(head + string(l.text))
	}
	raw := s.Data[start:s.Pos]
	if _, err := s.Err(); len(raw) > l.budget/4 {
		l.text, l.checkpoints = nil, nil
	} else if err == nil && len(raw) >= longText {
		l.remember(key, raw, value, best, shared)
	}
	return value
}

// closest finds the value that has the longest common prefix with data, and the length of that prefix.
// It gives -1 if none shares enough to reach a checkpoint.
func closest(recent []*remembered, data []byte) (best, shared int) {
	best, shared = -1, checkpointEvery
	for i, value := range recent {
		// A value can share more than the best so far only if it shares the byte that ended that one.
		if shared >= min(len(value.raw), len(data)) || value.raw[shared] != data[shared] {
			continue
		}
		if open := len(value.raw) - len(`]"`); open > shared && bytes.HasPrefix(data, value.raw[:open]) {
			// Data repeats or extends this value, so no other is likely to share more.
			return i, open + commonPrefix(value.raw[open:], data[open:])
		}
		if n := commonPrefix(value.raw, data); n > shared {
			best, shared = i, n
		}
	}
	return best, shared
}

// remember stores a value in place of the one that it extends, or else of the one unused for longest.
func (l *longStrings) remember(key string, raw []byte, value span.Value, best, shared int) {
	if l.recent == nil || l.size > l.budget {
		l.recent, l.size, best = map[string][]*remembered{}, 0, -1
	}
	recent := l.recent[key]
	if best < 0 || shared < len(recent[best].raw)-len(recent[best].raw)/8 {
		if n := len(recent); n == 0 || n < recentValues && l.reads-recent[n-1].used < idleReads {
			recent = append(recent, &remembered{})
			l.recent[key] = recent
			l.size += entryBytes + len(key)
		}
		best, shared = len(recent)-1, 0
	}
	kept := recent[best]
	l.size -= kept.bytes()
	if cap(kept.raw) < len(raw) {
		kept.raw = append(make([]byte, 0, max(len(raw), min(2*cap(kept.raw), l.budget/4))), kept.raw[:shared]...) // Append alone grows it by only a quarter.
	}
	kept.raw = append(kept.raw[:shared], raw[shared:]...)
	kept.value, kept.used = value, l.reads
	kept.checkpoints, l.checkpoints = l.checkpoints, kept.checkpoints
	l.size += kept.bytes()
	moveToFront(recent, best)
}

func moveToFront[T any](recent []T, i int) {
	value := recent[i]
	copy(recent[1:], recent[:i])
	recent[0] = value
}

func commonPrefix(a, b []byte) int {
	n, end := 0, min(len(a), len(b))
	for _, block := range [...]int{4096, 512, 64} {
		for n+block <= end && bytes.Equal(a[n:n+block], b[n:n+block]) {
			n += block
		}
	}
	for ; n+8 <= end; n += 8 {
		if diff := binary.LittleEndian.Uint64(a[n:n+8]) ^ binary.LittleEndian.Uint64(b[n:n+8]); diff != 0 {
			return n + bits.TrailingZeros64(diff)/8
		}
	}
	for n < end && a[n] == b[n] {
		n++
	}
	return n
}
