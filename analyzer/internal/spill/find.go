package spill

import (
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
	collect := func(size int, rankAt func(int) uint64, entryAt func(int) *entry[K, V]) {
		for i := sort.Search(size, func(i int) bool { return rankAt(i) >= rank }); i < size && rankAt(i) == rank; i++ {
			if e := entryAt(i); e.key == key {
				values = append(values, e.value)
			}
		}
	}
	if b := m.filling; m.file == nil {
		collect(len(b.order), func(i int) uint64 { return b.order[i].rank }, func(i int) *entry[K, V] { return b.entry(b.order[i].at) })
		return values
	}
	b := m.blockWith(rank)
	collect(len(b.ranks), func(i int) uint64 { return b.ranks[i] }, func(i int) *entry[K, V] { return &b.entries[i] })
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
