package spill

import (
	"cmp"
	"slices"
	"sort"

	"github.com/spanmend/spanmend/internal/judge/packed"
)

// A merge reads one run for each bytesPerRun of the Map's limit, and at least minMergedRuns.
const bytesPerRun, minMergedRuns = 256 << 10, 16

// merged returns all entries of a Map that has runs. While those are too many to read at once, it merges them into fewer.
func (m *Map[K, V]) merged() sequence[K, V] {
	m.writeOut()
	for atOnce := max(m.limit/bytesPerRun, minMergedRuns); len(m.runs) > atOnce; {
		var fewer []run
		file := m.space.NewFile(0)
		for runs := range slices.Chunk(m.runs, atOnce) {
			fewer = append(fewer, m.writeRun(file, runBlockBytes, m.merge(runs)))
		}
		m.replaceRuns(file, fewer...)
	}
	return m.merge(m.runs)
}

func (m *Map[K, V]) replaceRuns(file *File, runs ...run) {
	m.file.Close()
	m.file, m.runs = file, runs
}

func (m *Map[K, V]) newCache() *packed.Cache { return &packed.Cache{Limit: m.limit / 16} }

func (m *Map[K, V]) merge(runs []run) sequence[K, V] {
	order := func(a, b *cursor[K, V]) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return cmp.Or(m.compare(a.key, b.key), a.number-b.number)
	}
	return func(yield func(uint64, *entry[K, V]) bool) {
		// cursors stays sorted. The first mostly remains so, since a run has the entries of a key together.
		var cursors []*cursor[K, V]
		cache := m.newCache()
		for i, blocks := range runs {
			if c := (&cursor[K, V]{of: m, codec: packed.NewReader(cache), blocks: blocks, number: i}); c.next() {
				cursors = append(cursors, c)
			}
		}
		slices.SortFunc(cursors, order)
		for len(cursors) > 0 && yield(cursors[0].rank, &cursors[0].entry) {
			switch c, rest := cursors[0], cursors[1:]; {
			case !c.next():
				cursors = rest
			case len(rest) > 0 && order(c, rest[0]) > 0:
				before := sort.Search(len(rest), func(i int) bool { return order(c, rest[i]) < 0 })
				copy(cursors, rest[:before])
				cursors[before] = c
			}
		}
	}
}
