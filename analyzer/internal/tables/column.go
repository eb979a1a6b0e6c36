package tables

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/span"
)

// A column ties one Arrow column to one field of the row type R. It moves many rows at a time.
type column[R any] struct {
	name     string
	dataType arrow.DataType
	// repetitive text is held as a dictionary in memory, and as plain text in files.
	repetitive bool
	// inMemory is true for a column that exports leave out.
	inMemory bool
	// writer returns an empty draft of the given type, and the function that adds rows to it.
	writer func(arrow.DataType) (draft, func(rows []R))
	reader func(arrow.Array) reader[R]
}

// A reader fills rows from its array's elements, starting at one. A null leaves the field zero.
type reader[R any] func(from int, rows []R) error

// A presence tells an array's values from its nulls.
type presence struct {
	// bits is nil if there are no nulls.
	bits   []byte
	offset int
}

func presenceOf(a arrow.Array) presence {
	if a.NullN() == 0 {
		return presence{}
	}
	return presence{a.NullBitmapBytes(), a.Data().Offset()}
}

func (p presence) has(i int) bool { return p.bits == nil || bitutil.BitIsSet(p.bits, p.offset+i) }

// textsOf returns a function that gives an element of an array of text, which may be a dictionary.
func textsOf(a arrow.Array) func(i int) string {
	dictionary, ok := a.(*array.Dictionary)
	if !ok {
		return a.(*array.String).Value
	}
	texts := dictionary.Dictionary().(*array.String)
	if indices, ok := dictionary.Indices().(*array.Uint16); ok {
		return func(i int) string { return texts.Value(int(indices.Value(i))) }
	}
	return func(i int) string { return texts.Value(dictionary.GetValueIndex(i)) }
}

// textual makes a text column in which "" is null.
func textual[R any](name string, repetitive bool, write func(*textDraft, []R), parse func(string, *R) error) column[R] {
	return column[R]{
		name: name, dataType: arrow.BinaryTypes.String, repetitive: repetitive,
		writer: func(dataType arrow.DataType) (draft, func([]R)) {
			texts := newTextDraft(dataType)
			return texts, func(rows []R) { write(texts, rows) }
		},
		reader: func(a arrow.Array) reader[R] { return textReader(a, parse) },
	}
}

func textReader[R any](a arrow.Array, parse func(string, *R) error) reader[R] {
	present, textAt := presenceOf(a), textsOf(a)
	return func(from int, rows []R) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			if present.has(from + i) {
				err = parse(textAt(from+i), &rows[i])
			}
		}
		return err
	}
}

// label is a column of text that many rows share.
func label[R any, S ~string](name string, field func(*R) *S) column[R] {
	return textual(name, true,
		func(texts *textDraft, rows []R) {
			for i := range rows {
				texts.add(string(*field(&rows[i])))
			}
		},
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
	c := textual(name, repetitive, func(texts *textDraft, rows []R) {
		var buffer [2 * len(span.TraceID{})]byte // On the stack, where a string from hex would not be.
		var last, digits []byte
		for i := range rows {
			if raw := field(&rows[i]); !bytes.Equal(raw, last) {
				last, digits = raw, hex.AppendEncode(buffer[:0], raw)
			}
			texts.add(string(digits))
		}
	}, nil)
	c.reader = func(a arrow.Array) reader[R] {
		present, textAt := presenceOf(a), textsOf(a)
		return func(from int, rows []R) (err error) {
			var last string
			var decoded []byte
			for i := 0; i < len(rows) && err == nil; i++ {
				if !present.has(from + i) {
					continue
				}
				if text := textAt(from + i); decoded != nil && text == last {
					copy(field(&rows[i]), decoded)
				} else {
					last, decoded = text, field(&rows[i])
					err = decodeID(decoded, text)
				}
			}
			return err
		}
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
		func(texts *textDraft, rows []R) {
			for i := range rows {
				var encoded []byte
				if value := *field(&rows[i]); size(value) > 0 {
					encoded, _ = json.Marshal(value) // Strings and whole numbers always encode.
				}
				texts.add(string(encoded))
			}
		},
		func(s string, row *R) error { return json.Unmarshal([]byte(s), field(row)) })
}

// primitive makes a column of the Arrow builder B and array A. A value for which present is false is null.
func primitive[B bulkBuilder[V], A interface{ Value(int) V }, R, V any](
	name string, dataType arrow.DataType, format func(*R) (value V, present bool), parse func(V, *R),
) column[R] {
	return column[R]{
		name: name, dataType: dataType,
		writer: func(arrow.DataType) (draft, func([]R)) {
			values := &valueDraft[B, V]{dataType: dataType}
			return values, func(rows []R) {
				for i := range rows {
					values.add(format(&rows[i]))
				}
			}
		},
		reader: func(a arrow.Array) reader[R] {
			present, values := presenceOf(a), a.(A)
			return func(from int, rows []R) error {
				for i := range rows {
					if present.has(from + i) {
						parse(values.Value(from+i), &rows[i])
					}
				}
				return nil
			}
		},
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
		writer: func(arrow.DataType) (draft, func([]R)) {
			lists := new(listDraft)
			return lists, func(rows []R) {
				for i := range rows {
					lists.open()
					for _, value := range *field(&rows[i]) {
						lists.items = append(lists.items, format(value))
					}
				}
			}
		},
		reader: func(a arrow.Array) reader[R] {
			list := a.(*array.List)
			present, textAt := presenceOf(a), textsOf(list.ListValues())
			return func(from int, rows []R) error {
				for i := range rows {
					for at, end := list.ValueOffsets(from + i); at < end && present.has(from+i); at++ {
						value, err := parse(textAt(int(at)))
						if err != nil {
							return err
						}
						*field(&rows[i]) = append(*field(&rows[i]), value)
					}
				}
				return nil
			}
		},
	}
}

func labels[R any](name string, field func(*R) *[]string) column[R] {
	return listOf(name, field, func(s string) string { return s }, func(s string) (string, error) { return s, nil })
}

func dollars[R any](name string, field func(*R) *usd.Amount) column[R] {
	return primitive[*array.Float64Builder, *array.Float64](name, arrow.PrimitiveTypes.Float64,
		func(row *R) (float64, bool) { return field(row).Value(), field(row).Known() },
		func(f float64, row *R) { *field(row) = usd.Of(f) })
}

func inMemory[R any](c column[R]) column[R] {
	c.inMemory = true
	return c
}
