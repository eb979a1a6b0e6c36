package overflow

import (
	"iter"
	"sort"
	"unsafe"
)

// pageValues is how many values are read from the file at once.
const pageValues = 256

// An Index searches sorted values, which must hold no pointer or string. It is for one goroutine at a time.
type Index[T any] struct {
	store *Store
	// firsts has the first value of each page, and extents its place in the file once it has been written.
	firsts  []T
	extents []Extent
	// recent has the pages that are in memory, each at its number modulo slots.
	recent []page[T]
	slots  int
}

type page[T any] struct {
	number int
	values []T
}

// NewIndex returns the Index of some values.
func NewIndex[T any](store *Store, sorted iter.Seq[T]) *Index[T] {
	x := &Index[T]{store: store, slots: 1 + store.share()/(pageValues*sizeOf[T]())}
	var last *page[T]
	for value := range sorted {
		if last == nil || len(last.values) == pageValues {
			last = x.slotFor(len(x.firsts))
			x.firsts, x.extents = append(x.firsts, value), append(x.extents, Extent{})
		}
		last.values = append(last.values, value)
	}
	return x
}

// slotFor makes room for a page, and returns it empty.
func (x *Index[T]) slotFor(number int) *page[T] {
	if number%x.slots == len(x.recent) {
		x.recent = append(x.recent, page[T]{number, make([]T, 0, pageValues)})
	}
	p := &x.recent[number%x.slots]
	if len(p.values) > 0 && x.extents[p.number].Size == 0 {
		x.extents[p.number] = x.store.Write(bytesOf(p.values))
	}
	p.number, p.values = number, p.values[:0]
	return p
}

// Last returns the last of the values that pass a test, which must be true up to some value and false after it.
func (x *Index[T]) Last(passes func(*T) bool) (value T, found bool) {
	lastIn := func(values []T) int {
		return sort.Search(len(values), func(i int) bool { return !passes(&values[i]) }) - 1
	}
	number := lastIn(x.firsts)
	if number < 0 {
		return value, false
	}
	p := &x.recent[number%x.slots]
	if p.number != number {
		data := x.store.Read(x.extents[number])
		p.values = x.slotFor(number).values[:len(data)/sizeOf[T]()]
		copy(bytesOf(p.values), data)
	}
	return p.values[lastIn(p.values)], true
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*sizeOf[T]())
}
