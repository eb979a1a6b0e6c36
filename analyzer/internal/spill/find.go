package spill

import (
	"slices"
	"sort"

	"github.com/spanmend/spanmend/internal/judge/packed"
)

// An index reads a Map that is one run, a block at a time.
type index[K comparable, V any] struct {
	cache *packed.Cache
	// recent has blocks that were read, each with those that continue it, at their number modulo its length.
	recent []readBlock[K, V]
}

type readBlock[K comparable, V any] struct {
	number  int
	ranks   []uint64
	entries []entry[K, V]
}

// Seal does the work that Find needs, which the first Find does otherwise.
// The Layout must have no Compare, and nothing may be added afterwards.
func (m *Map[K, V]) Seal() { m.indexOnce.Do(m.buildIndex) }

// Has reports whether Find has any value under a key.
func (m *Map[K, V]) Has(key K) bool { return len(m.Find(key)) > 0 }

// Find returns the values under a key. It is quickest for keys whose ranks are close to those of recent ones.
func (m *Map[K, V]) Find(key K) (values []V) {
	if m.Seal(); m.Empty() {
		return nil
	}
	rank := m.Rank(key)
	if b := m.filling; m.file == nil {
		for i := sort.Search(len(b.order), func(i int) bool { return b.order[i].rank >= rank }); i < len(b.order) && b.order[i].rank == rank; i++ {
			for n := b.order[i].from; n < b.order[i].to && b.entry(n).key == key; n++ {
				values = append(values, b.entry(n).value)
			}
		}
		return values
	}
	b := m.blockWith(rank)
	for i, _ := slices.BinarySearch(b.ranks, rank); i < len(b.ranks) && b.ranks[i] == rank; i++ {
		if b.entries[i].key == key {
			values = append(values, b.entries[i].value)
		}
	}
	return values
}

func (m *Map[K, V]) buildIndex() {
	if m.sealed = true; m.file == nil {
		m.sort(m.filling)
		return
	}
	file := m.space.NewFile(0)
	m.replaceRuns(file, m.writeRun(file, indexBlockBytes, m.merged()))
	// A block takes several times its size once it is read.
	m.index = &index[K, V]{m.newCache(), make([]readBlock[K, V], 1+min(m.limit/(32*indexBlockBytes), 1024))}
}

// blockWith reads the block that has the entries of a rank, if any has.
func (m *Map[K, V]) blockWith(rank uint64) readBlock[K, V] {
	blocks := m.runs[0]
	end := sort.Search(len(blocks), func(i int) bool { return blocks[i].firstRank > rank })
	if end == 0 {
		return readBlock[K, V]{}
	}
	first := end - 1
	for blocks[first].continues {
		first--
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	b := &m.index.recent[end%len(m.index.recent)]
	if b.number != end {
		*b = readBlock[K, V]{number: end}
		for c := (cursor[K, V]{of: m, codec: packed.NewReader(m.index.cache), blocks: blocks[first:end]}); c.next(); {
			b.ranks, b.entries = append(b.ranks, c.rank), append(b.entries, c.entry)
		}
	}
	return *b
}
