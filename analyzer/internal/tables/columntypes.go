package tables

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/span"
)

// This file has the kinds of column: how each Go type is held in Arrow.

// primitive makes a column of Arrow's fixed-size type T. A value for which encode returns false is null.
func primitive[V, T any](name string, dataType arrow.DataType, encode func(V) (T, bool), decode func(T) V) Column[V] {
	return Column[V]{
		columnSpec{name, dataType, dataType, exportedAndImported},
		func(arrow.DataType) (columnBuffer, func(V)) {
			values := &valueBuffer[T]{dataType: dataType}
			return values, func(value V) { values.add(encode(value)) }
		},
		func(a arrow.Array, _ func(error)) func(int) V {
			typed := a.(interface{ Value(int) T })
			return func(row int) V { return decode(typed.Value(row)) }
		},
	}
}

// integer is primitive for whole numbers. In memory each batch has them as narrow as they allow.
func integer[V any](name string, fileType arrow.DataType, encode func(V) (int64, bool), decode func(int64) V) Column[V] {
	return Column[V]{
		columnSpec{name, fileType, arrow.PrimitiveTypes.Int8, exportedAndImported},
		func(dataType arrow.DataType) (columnBuffer, func(V)) {
			values := &integerBuffer{valueBuffer[int64]{dataType: dataType}}
			return values, func(value V) { values.add(encode(value)) }
		},
		func(a arrow.Array, _ func(error)) func(int) V {
			switch a := a.(type) {
			case *array.Int8:
				return widened(a.Int8Values(), decode)
			case *array.Int16:
				return widened(a.Int16Values(), decode)
			case *array.Int32:
				return widened(a.Int32Values(), decode)
			}
			return widened(a.(*array.Int64).Int64Values(), decode)
		},
	}
}

func widened[T int8 | int16 | int32 | int64, V any](values []T, decode func(int64) V) func(row int) V {
	return func(row int) V { return decode(int64(values[row])) }
}

func same[V any](value V) V { return value }

func neverNull[V any](value V) (V, bool) { return value, true }

func nullIfZero[V int64 | uint64 | float64](value V) (V, bool) { return value, value != 0 }

func flag(name string) Column[bool] {
	return primitive[bool](name, arrow.FixedWidthTypes.Boolean, neverNull, same)
}

func integer64(name string) Column[int64] {
	return integer[int64](name, arrow.PrimitiveTypes.Int64, neverNull, same)
}

func integer32(name string) Column[int] {
	return integer(name, arrow.PrimitiveTypes.Int32, func(n int) (int64, bool) { return int64(int32(n)), true }, func(n int64) int { return int(n) })
}

// counter is a column of counts that may be unknown.
func counter(name string) Column[count.Count] {
	return integer(name, arrow.PrimitiveTypes.Int64, func(n count.Count) (int64, bool) { return n.Value(), n.Known() }, count.Of)
}

func dollars(name string) Column[usd.Amount] {
	return primitive(name, arrow.PrimitiveTypes.Float64, func(a usd.Amount) (float64, bool) { return a.Value(), a.Known() }, usd.Of)
}

// hash is a column of hashes in which 0 is null.
func hash(name string) Column[uint64] {
	return primitive[uint64](name, arrow.PrimitiveTypes.Uint64, nullIfZero, same)
}

// float is a column of numbers in which 0 is null.
func float(name string) Column[float64] {
	return primitive[float64](name, arrow.PrimitiveTypes.Float64, nullIfZero, same)
}

func timestamp(name string) Column[time.Time] {
	return primitive(name, arrow.FixedWidthTypes.Timestamp_ns,
		func(t time.Time) (arrow.Timestamp, bool) { return arrow.Timestamp(t.UnixNano()), true },
		func(t arrow.Timestamp) time.Time { return time.Unix(0, int64(t)).UTC() })
}

// textual makes a column of values that are held as text, in which "" is null. In memory it is a dictionary.
// writer and parser make the functions that add one value and that give one row's.
func textual[V any](name string, writer func(*textBuffer) func(V), parser func(textAt func(int) string, fail func(error)) func(row int) V) Column[V] {
	return Column[V]{
		columnSpec{name, arrow.BinaryTypes.String, dictionaryType, exportedAndImported},
		func(dataType arrow.DataType) (columnBuffer, func(V)) {
			texts := newTextBuffer(dataType)
			return texts, writer(texts)
		},
		func(a arrow.Array, fail func(error)) func(int) V { return parser(textsOf(a), fail) },
	}
}

// textsOf returns the function that gives an element of an array of text, which may be a dictionary.
func textsOf(a arrow.Array) func(row int) string {
	dictionary, ok := a.(*array.Dictionary)
	if !ok {
		return a.(*array.String).Value
	}
	texts := dictionary.Dictionary().(*array.String)
	if indices, ok := dictionary.Indices().(*array.Uint16); ok {
		return func(row int) string { return texts.Value(int(indices.Value(row))) }
	}
	return func(row int) string { return texts.Value(dictionary.GetValueIndex(row)) }
}

// label is a column of text that many rows share.
func label[S ~string](name string) Column[S] {
	return textual(name, func(texts *textBuffer) func(S) {
		return func(s S) { texts.add(string(s)) }
	}, func(textAt func(int) string, _ func(error)) func(int) S {
		return func(row int) S { return S(textAt(row)) }
	})
}

// distinct marks a text column that differs from row to row, so that a dictionary would save nothing.
func distinct[V any](c Column[V]) Column[V] {
	c.memoryType = c.fileType
	return c
}

// id is a column of ids in hex. Rows repeat a trace id, so it converts only those that differ from the last.
func id[V span.TraceID | span.ID](name string) Column[V] {
	const most = len(span.TraceID{})
	return textual(name, func(texts *textBuffer) func(V) {
		var last V
		var digits []byte
		return func(id V) {
			if id != last || digits == nil {
				var raw [most]byte
				for i := range len(id) {
					raw[i] = id[i]
				}
				last, digits = id, hex.AppendEncode(digits[:0], raw[:len(id)])
			}
			texts.add(string(digits))
		}
	}, func(textAt func(int) string, fail func(error)) func(int) V {
		var last string
		var raw [most]byte
		return func(row int) (id V) {
			if text := textAt(row); len(text) != 2*len(id) {
				fail(fmt.Errorf("%q is not an id of %d bytes", text, len(id)))
			} else if text != last {
				if _, err := hex.Decode(raw[:], []byte(text)); err != nil {
					fail(err)
				}
				last = text
			}
			return V(raw[:])
		}
	})
}

// document is a column of JSON text, which is null for an empty value.
func document[V any](name string, empty func(V) bool) Column[V] {
	return jsonColumn(name, empty, func() func(V) string { return toJSON[V] })
}

// shared is a document column of values that many rows have. It encodes each distinct one once.
func shared[V comparable](name string) Column[*V] {
	return jsonColumn(name, func(v *V) bool { return v == nil }, func() func(*V) string {
		encode := cached(toJSON[V])
		return func(v *V) string { return encode(*v) }
	})
}

func jsonColumn[V any](name string, empty func(V) bool, newEncoder func() func(V) string) Column[V] {
	return textual(name, func(texts *textBuffer) func(V) {
		encode := newEncoder()
		return func(value V) {
			if empty(value) {
				texts.add("")
			} else {
				texts.add(encode(value))
			}
		}
	}, func(textAt func(int) string, fail func(error)) func(int) V {
		// Rows repeat a few documents, so each is parsed once.
		parse := cached(func(text string) (value V) {
			if err := json.Unmarshal([]byte(text), &value); err != nil {
				fail(err)
			}
			return value
		})
		return func(row int) V { return parse(textAt(row)) }
	})
}

func toJSON[V any](value V) string {
	encoded, _ := json.Marshal(value) // Strings and finite numbers always encode.
	return string(encoded)
}

// cached returns a function that remembers a few recent results of compute.
func cached[K comparable, V any](compute func(K) V) func(K) V {
	const size = 32
	results := map[K]V{}
	return func(key K) V {
		value, found := results[key]
		if !found {
			if len(results) == size {
				clear(results)
			}
			value = compute(key)
			results[key] = value
		}
		return value
	}
}

// listOf makes a column of lists of a text column's values, which format turns into text. No list or item is null.
func listOf[V any](item Column[V], format func(V) string) Column[[]V] {
	dataType := arrow.ListOf(arrow.BinaryTypes.String)
	return Column[[]V]{
		columnSpec{item.name, dataType, dataType, exportedAndImported},
		func(arrow.DataType) (columnBuffer, func([]V)) {
			lists := new(listBuffer)
			return lists, func(values []V) {
				lists.open()
				for _, value := range values {
					lists.items = append(lists.items, format(value))
				}
			}
		},
		func(a arrow.Array, fail func(error)) func(int) []V {
			lists := a.(*array.List)
			decode := item.decoder(lists.ListValues(), fail)
			return func(row int) (values []V) {
				for at, end := lists.ValueOffsets(row); at < end; at++ {
					values = append(values, decode(int(at)))
				}
				return values
			}
		},
	}
}

func labels(name string) Column[[]string] { return listOf(label[string](name), same) }
