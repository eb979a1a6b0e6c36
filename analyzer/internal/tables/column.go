package tables

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/span"
)

// A column ties one Arrow column to one field of the row type R.
type column[R any] struct {
	name     string
	dataType arrow.DataType
	// repetitive text is held as a dictionary in memory, and as plain text in files.
	repetitive bool
	put        func(array.Builder, *R)
	// get is not called for a null, which leaves the field zero.
	get func(a arrow.Array, i int, row *R) error
}

// within turns the columns of an embedded struct into columns of the row that holds it.
func within[R, P any](part func(*R) *P, columns []column[P]) []column[R] {
	lifted := make([]column[R], len(columns))
	for n, c := range columns {
		lifted[n] = column[R]{
			name: c.name, dataType: c.dataType, repetitive: c.repetitive,
			put: func(b array.Builder, row *R) { c.put(b, part(row)) },
			get: func(a arrow.Array, i int, row *R) error { return c.get(a, i, part(row)) },
		}
	}
	return lifted
}

// textual makes a text column in which "" is null.
func textual[R any](name string, repetitive bool, format func(*R) string, parse func(string, *R) error) column[R] {
	return column[R]{
		name: name, dataType: arrow.BinaryTypes.String, repetitive: repetitive,
		put: func(b array.Builder, row *R) { putText(b, format(row)) },
		get: func(a arrow.Array, i int, row *R) error { return parse(textAt(a, i), row) },
	}
}

func putText(b array.Builder, s string) {
	if s == "" {
		b.AppendNull()
	} else if dictionary, ok := b.(*dictionaryBuilder); ok {
		dictionary.appendText(s)
	} else {
		b.(*array.StringBuilder).BinaryBuilder.Append([]byte(s))
	}
}

func textAt(a arrow.Array, i int) string {
	if dictionary, ok := a.(*array.Dictionary); ok {
		a, i = dictionary.Dictionary(), dictionary.GetValueIndex(i)
	}
	return a.(*array.String).Value(i)
}

// label is a column of text that many rows share.
func label[R any, S ~string](name string, field func(*R) *S) column[R] {
	return textual(name, true,
		func(row *R) string { return string(*field(row)) },
		func(s string, row *R) error { *field(row) = S(s); return nil })
}

// text is a column of text that differs from row to row.
func text[R any](name string, field func(*R) *string) column[R] {
	c := label(name, field)
	c.repetitive = false
	return c
}

// id is a column of ids in hex.
func id[R any](name string, repetitive bool, field func(*R) []byte) column[R] {
	c := textual(name, repetitive, nil, func(s string, row *R) error { return decodeID(field(row), s) })
	c.put = func(b array.Builder, row *R) {
		var digits [2 * len(span.TraceID{})]byte // On the stack, where a string from hex would not be.
		putText(b, string(hex.AppendEncode(digits[:0], field(row))))
	}
	return c
}

func decodeID(into []byte, s string) error {
	if len(s) != hex.EncodedLen(len(into)) {
		return fmt.Errorf("%q is not an id of %d bytes", s, len(into))
	}
	_, err := hex.Decode(into, []byte(s))
	return err
}

// document is a column of JSON text, which is null for an empty value.
func document[R, V any](name string, field func(*R) *V, size func(V) int) column[R] {
	return textual(name, true,
		func(row *R) string {
			if size(*field(row)) == 0 {
				return ""
			}
			encoded, _ := json.Marshal(*field(row)) // Strings and whole numbers always encode.
			return string(encoded)
		},
		func(s string, row *R) error { return json.Unmarshal([]byte(s), field(row)) })
}

// primitive makes a column of the Arrow builder B and array A. A value for which present is false is null.
func primitive[B interface{ Append(V) }, A interface{ Value(int) V }, R, V any](
	name string, dataType arrow.DataType, format func(*R) (value V, present bool), parse func(V, *R),
) column[R] {
	return column[R]{
		name: name, dataType: dataType,
		put: func(b array.Builder, row *R) {
			if value, present := format(row); present {
				b.(B).Append(value)
			} else {
				b.AppendNull()
			}
		},
		get: func(a arrow.Array, i int, row *R) error { parse(a.(A).Value(i), row); return nil },
	}
}

func tokens[R any](name string, field func(*R) *count.Count) column[R] {
	return primitive[*array.Int64Builder, *array.Int64](name, arrow.PrimitiveTypes.Int64,
		func(row *R) (int64, bool) { return field(row).Value(), field(row).Known() },
		func(n int64, row *R) { *field(row) = count.Of(n) })
}

func large[R any](name string, field func(*R) *int64) column[R] {
	return primitive[*array.Int64Builder, *array.Int64](name, arrow.PrimitiveTypes.Int64,
		func(row *R) (int64, bool) { return *field(row), true },
		func(n int64, row *R) { *field(row) = n })
}

func small[R any](name string, field func(*R) *int) column[R] {
	return primitive[*array.Int32Builder, *array.Int32](name, arrow.PrimitiveTypes.Int32,
		func(row *R) (int32, bool) { return int32(*field(row)), true },
		func(n int32, row *R) { *field(row) = int(n) })
}

// hash is a column of hashes in which 0 is null.
func hash[R any](name string, field func(*R) *uint64) column[R] {
	return primitive[*array.Uint64Builder, *array.Uint64](name, arrow.PrimitiveTypes.Uint64,
		func(row *R) (uint64, bool) { return *field(row), *field(row) != 0 },
		func(n uint64, row *R) { *field(row) = n })
}

// rate is a column of shares in which 0 is null.
func rate[R any](name string, field func(*R) *float64) column[R] {
	return primitive[*array.Float64Builder, *array.Float64](name, arrow.PrimitiveTypes.Float64,
		func(row *R) (float64, bool) { return *field(row), *field(row) != 0 },
		func(f float64, row *R) { *field(row) = f })
}

func flag[R any](name string, field func(*R) *bool) column[R] {
	return primitive[*array.BooleanBuilder, *array.Boolean](name, arrow.FixedWidthTypes.Boolean,
		func(row *R) (bool, bool) { return *field(row), true },
		func(set bool, row *R) { *field(row) = set })
}

// bit is a column of one bit of a set.
func bit[R any, S ~uint16 | ~uint32](name string, mask S, field func(*R) *S) column[R] {
	return primitive[*array.BooleanBuilder, *array.Boolean](name, arrow.FixedWidthTypes.Boolean,
		func(row *R) (bool, bool) { return *field(row)&mask != 0, true },
		func(set bool, row *R) {
			if set {
				*field(row) |= mask
			}
		})
}

func instant[R any](name string, field func(*R) *time.Time) column[R] {
	return primitive[*array.TimestampBuilder, *array.Timestamp](name, arrow.FixedWidthTypes.Timestamp_ns,
		func(row *R) (arrow.Timestamp, bool) { return arrow.Timestamp(field(row).UnixNano()), true },
		func(t arrow.Timestamp, row *R) { *field(row) = time.Unix(0, int64(t)).UTC() })
}

// listOf makes a column of lists of text.
func listOf[R, V any](name string, field func(*R) *[]V, format func(V) string, parse func(string) (V, error)) column[R] {
	return column[R]{
		name: name, dataType: arrow.ListOf(arrow.BinaryTypes.String),
		put: func(b array.Builder, row *R) {
			list := b.(*array.ListBuilder)
			list.Append(true)
			for _, value := range *field(row) {
				list.ValueBuilder().(*array.StringBuilder).Append(format(value))
			}
		},
		get: func(a arrow.Array, i int, row *R) error {
			list := a.(*array.List)
			for at, end := list.ValueOffsets(i); at < end; at++ {
				value, err := parse(textAt(list.ListValues(), int(at)))
				if err != nil {
					return err
				}
				*field(row) = append(*field(row), value)
			}
			return nil
		},
	}
}

func labels[R any](name string, field func(*R) *[]string) column[R] {
	return listOf(name, field, func(s string) string { return s }, func(s string) (string, error) { return s, nil })
}
