package overflow

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/internal/judge/packed"
)

// An Order places an item in a List: by its first number, then its second and so on, the lowest first.
// Items with equal Orders stay as they were added. Whole numbers are exact up to 2^53.
type Order [4]float64

// Compare returns a negative number if o comes first, and a positive one if other does.
func (o Order) Compare(other Order) int { return slices.Compare(o[:], other[:]) }

// A List is items in order, of which only some are in memory. It is for one goroutine at a time.
// It holds compressed copies of its items, which must have no map, function or cycle.
type List[T any] struct {
	space *spill.Space
	items *spill.Map[place, string]
	size  int
	// writer and compressed are reused from item to item.
	writer     packed.Codec
	compressed []byte
}

type place struct {
	order  Order
	number int
}

// NewList returns an empty List.
func NewList[T any](store *Store) *List[T] {
	space := newSpace()
	return &List[T]{space: space, items: spill.NewMap(space, store.share(), spill.Layout[place, string]{
		Rank:    func(place) uint64 { return 0 },
		Compare: func(a, b place) int { return cmp.Or(a.order.Compare(b.order), a.number-b.number) },
	})}
}

// Insert adds an item at its place.
func (l *List[T]) Insert(order Order, item T) {
	l.writer.Data = l.writer.Data[:0]
	packed.Value(&l.writer, &item)
	l.compressed = s2.Encode(l.compressed[:cap(l.compressed)], l.writer.Data)
	l.items.Add(place{order, l.size}, string(l.compressed), len(l.compressed))
	l.size++
	fail(l.space.Err())
}

// Append adds items to a List that keeps them in the order in which they come.
func (l *List[T]) Append(items ...T) {
	for _, item := range items {
		l.Insert(Order{}, item)
	}
}

// Len returns the number of items.
func (l *List[T]) Len() int { return l.size }

// All is an iter.Seq over the items.
func (l *List[T]) All(yield func(T) bool) {
	reader := packed.NewReader(new(packed.Cache))
	for _, data := range l.items.All {
		var item T
		reader.Data = decompress([]byte(data[0]))
		if packed.Value(reader, &item); !yield(item) {
			break
		}
	}
	fail(l.space.Err())
}

// MarshalJSON writes the whole list at once. A long one is better written item by item.
func (l *List[T]) MarshalJSON() ([]byte, error) {
	return json.Marshal(slices.AppendSeq([]T{}, iter.Seq[T](l.All)))
}

// Sort returns what add is given, in order and without repeats, for values of which few are equal. It can be ranged over once.
// rank gives a value's place, and compare that among values of one rank.
func Sort[T comparable](store *Store, rank func(T) uint64, compare func(a, b T) int) (add func(T), sorted iter.Seq[T]) {
	space := newSpace()
	values := spill.NewMap(space, store.share(), spill.Layout[T, struct{}]{Rank: rank, Compare: compare, Code: func(*packed.Codec, *struct{}) {}})
	add = func(value T) {
		values.Add(value, struct{}{}, 0)
		fail(space.Err())
	}
	return add, func(yield func(T) bool) {
		defer values.Close()
		for value := range values.All {
			if !yield(value) {
				break
			}
		}
		fail(space.Err())
	}
}
