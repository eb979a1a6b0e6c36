package spill

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"
	"unsafe"

	"github.com/spanmend/spanmend/internal/judge/packed"
)

// A Layout says how a Map orders and stores its entries. The zero Layout gives the keys in no set order.
type Layout[K comparable, V any] struct {
	// Rank orders the keys. By default it is a hash.
	Rank func(K) uint64
	// Compare orders the keys of one rank. Without it, all entries of a rank must fit in memory together.
	Compare func(a, b K) int
	// Code writes or reads a value. By default it is packed.Value.
	Code func(*packed.Codec, *V)
}

// A Map leads from each key to all values that were added under it, in the order in which they were added.
// Any number of goroutines may Add at once. When they are done, one may range over All or any number may Find.
type Map[K comparable, V any] struct {
	Layout[K, V]
	space *Space
	limit int

	mutex sync.Mutex
	// filling takes new entries. spare is the other buffer, which a goroutine may be writing to a run until written is done.
	filling, spare *buffer[K, V]
	written        sync.WaitGroup
	// file is nil until the first run is written.
	file *File
	runs []run

	sealed    bool
	indexOnce sync.Once
	index     *index[K, V]
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

// A buffer holds entries in memory.
type buffer[K comparable, V any] struct {
	// chunks has the entries in the order in which they were added. In one slice they would be copied as it grew.
	chunks  [][]entry[K, V]
	entries int
	order   []place
	sorted  bool
	bytes   int
}

const chunkEntries = 256

// A place is the rank and the numbers of entries that were added one after the other under one key, and so are sorted as one.
type place struct {
	rank     uint64
	from, to int
}

// NewMap returns an empty Map that holds about limit bytes in memory.
func NewMap[K comparable, V any](space *Space, limit int, layout Layout[K, V]) *Map[K, V] {
	if layout.Rank == nil {
		seed := maphash.MakeSeed()
		layout.Rank = func(key K) uint64 { return maphash.Comparable(seed, key) }
	}
	if layout.Code == nil {
		layout.Code = packed.Value[V]
	}
	return &Map[K, V]{Layout: layout, space: space, limit: limit, filling: new(buffer[K, V]), spare: new(buffer[K, V])}
}

// Add adds a value, which must not be changed until it is read. The key and the value point to about so many bytes.
func (m *Map[K, V]) Add(key K, value V, bytes int) {
	rank := m.Rank(key)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.add(rank, key, value, bytes)
}

// AddAll adds copies of several values under one key, so that goroutines wait for each other less.
func (m *Map[K, V]) AddAll(key K, values []V, bytes func(*V) int) {
	rank := m.Rank(key)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for i := range values {
		m.add(rank, key, values[i], bytes(&values[i]))
	}
}

func (m *Map[K, V]) add(rank uint64, key K, value V, bytes int) {
	if m.sealed {
		panic("spill: Add after Seal")
	}
	b := m.filling
	n := b.entries
	if n == len(b.chunks)*chunkEntries {
		b.chunks = append(b.chunks, make([]entry[K, V], chunkEntries))
	}
	if last := len(b.order) - 1; last >= 0 && !b.sorted && b.entry(n-1).key == key {
		b.order[last].to++
	} else {
		b.order, b.sorted = append(b.order, place{rank, n, n + 1}), false
	}
	e := b.entry(n)
	e.key, e.value = key, value
	b.entries, b.bytes = n+1, b.bytes+bytes+int(unsafe.Sizeof(*e)+unsafe.Sizeof(place{}))
	// The first run has all of the limit. Later ones have half, and are written while the other half fills.
	switch {
	case m.file == nil && b.bytes > m.limit:
		m.file = m.space.NewFile(0)
		m.writeOut()
	case m.file != nil && b.bytes > m.limit/2:
		m.startRun()
	}
}

func (b *buffer[K, V]) entry(n int) *entry[K, V] { return &b.chunks[n/chunkEntries][n%chunkEntries] }

// Empty reports whether nothing was added.
func (m *Map[K, V]) Empty() bool { return m.file == nil && len(m.filling.order) == 0 }

// startRun has a goroutine write the entries that are in memory.
func (m *Map[K, V]) startRun() {
	m.written.Wait()
	b := m.filling
	m.filling, m.spare = m.spare, b
	m.written.Add(1)
	m.space.writers.Go(func() {
		defer m.written.Done()
		m.runs = append(m.runs, m.writeRun(m.file, runBlockBytes, m.sorted(b)))
		for _, chunk := range b.chunks {
			clear(chunk)
		}
		b.entries, b.order, b.bytes = 0, b.order[:0], 0
	})
}

// writeOut leaves every entry in a run, and frees the buffers.
func (m *Map[K, V]) writeOut() {
	if len(m.filling.order) > 0 {
		m.startRun()
	}
	m.written.Wait()
	*m.filling, *m.spare = buffer[K, V]{}, buffer[K, V]{}
}

// A sequence yields entries in order, with their ranks. Each is valid until the next.
type sequence[K comparable, V any] func(yield func(uint64, *entry[K, V]) bool)

func (m *Map[K, V]) sort(b *buffer[K, V]) {
	if b.sorted {
		return
	}
	b.sorted = true
	slices.SortFunc(b.order, func(x, y place) int {
		if x.rank != y.rank {
			return cmp.Compare(x.rank, y.rank)
		}
		return cmp.Or(m.compare(b.entry(x.from).key, b.entry(y.from).key), x.from-y.from)
	})
}

// compare orders two keys of one rank.
func (m *Map[K, V]) compare(a, b K) int {
	if m.Compare == nil {
		return 0
	}
	return m.Compare(a, b)
}

func (m *Map[K, V]) sorted(b *buffer[K, V]) sequence[K, V] {
	return func(yield func(uint64, *entry[K, V]) bool) {
		m.sort(b)
		for _, p := range b.order {
			for n := p.from; n < p.to; n++ {
				if !yield(p.rank, b.entry(n)) {
					return
				}
			}
		}
	}
}

// All is an iter.Seq2 over the keys in order, each with its values. The slice is valid until the next.
// Values that stayed in memory are not copies. More may be added afterwards.
func (m *Map[K, V]) All(yield func(K, []V) bool) {
	entries := m.sorted(m.filling)
	if m.file != nil {
		entries = m.merged()
	}
	// tied has the other keys' entries that the order does not tell apart from those of key. There nearly never are any.
	var key K
	var keyRank uint64
	var values []V
	var tied []entry[K, V]
	add := func(e *entry[K, V]) {
		if len(values) == 0 || e.key == key {
			key, values = e.key, append(values, e.value)
		} else {
			tied = append(tied, *e)
		}
	}
	yieldTied := func() bool {
		for len(values) > 0 {
			if m.space.ctx.Err() != nil || !yield(key, values) {
				return false
			}
			others := tied
			values, tied = values[:0], nil
			for i := range others {
				add(&others[i])
			}
		}
		return true
	}
	for rank, e := range entries {
		if len(values) > 0 && e.key != key && (rank != keyRank || m.compare(key, e.key) != 0) && !yieldTied() {
			return
		}
		keyRank = rank
		add(e)
	}
	yieldTied()
}

// Close frees the Map's memory and its room on the disk.
func (m *Map[K, V]) Close() {
	m.written.Wait()
	if m.file != nil {
		m.file.Close()
	}
	m.filling, m.spare, m.runs, m.index = nil, nil, nil, nil
}
