package tables

import (
	"maps"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
)

// A Column is a named Arrow column whose values Go code sees as V. A null reads as the zero V.
type Column[V any] struct {
	columnSpec
	// encoder returns an empty columnBuffer of one of the column's two types, and the function that adds a value to it.
	encoder func(arrow.DataType) (columnBuffer, func(V))
	// decoder returns the function that gives an element that is not null. It tells fail of one that it cannot read.
	decoder func(a arrow.Array, fail func(error)) func(row int) V
}

// AnyColumn is a Column of any type.
type AnyColumn interface{ describe() columnSpec }

// A columnSpec is a column's name and Arrow type.
type columnSpec struct {
	name string
	// fileType is its type in an export, and memoryType that in a Set, where text that rows share is a dictionary.
	fileType, memoryType arrow.DataType
	storage              storage
}

// storage says whether Export writes a column and Import reads it.
type storage int

const (
	exportedAndImported storage = iota
	exportedOnly
	memoryOnly
)

func stored[V any](how storage, c Column[V]) Column[V] {
	c.storage = how
	return c
}

func (c columnSpec) describe() columnSpec { return c }

// In returns the function that gives the column's value in a row of the batch. That function is for one goroutine.
// Rows may share a map or a slice that it returns, so these must not be changed.
func (c Column[V]) In(b Batch) func(row int) V {
	// Nothing fails: a Set comes from a Builder, or Import has read all its values.
	return c.read(b, func(error) {})
}

func (c Column[V]) read(b Batch, fail func(error)) func(row int) V {
	a := b.array(c.name)
	if a == nil {
		return func(int) (zero V) { return zero }
	}
	decode := c.decoder(a, fail)
	if a.NullN() == 0 {
		return decode
	}
	present, offset := a.NullBitmapBytes(), a.Data().Offset()
	return func(row int) (zero V) {
		if bitutil.BitIsNotSet(present, offset+row) {
			return zero
		}
		return decode(row)
	}
}

// Replace returns the set with new values in one column of a table.
// It calls values for each batch, and the result of that for each row, in order.
func Replace[V any](s *Set, table Table, c Column[V], values func(Batch) func(row int) V) *Set {
	return s.with(table, func(b Batch) Batch { return c.replace(b, values(b)) })
}

func (c Column[V]) replace(b Batch, value func(row int) V) Batch {
	values, add := c.encoder(c.memoryType)
	for row := range b.keys {
		var v V
		if b.has(row) {
			v = value(row)
		}
		add(v)
	}
	b.columns = maps.Clone(b.columns)
	if delete(b.columns, c.name); !values.allNull() {
		b.keep(c.name, values.array())
	}
	return b
}

// keep makes an array one of the batch's columns.
func (b Batch) keep(name string, a arrow.Array) {
	if dictionary, ok := a.(*array.Dictionary); ok {
		dictionary.Dictionary() // Arrow fills this in on first use, which two readers must not do at once.
	}
	b.columns[name] = storedColumn{array: a}
}

// A field ties a column to its place in the row type R. It moves many rows at a time.
type field[R any] struct {
	columnSpec
	writer func(arrow.DataType) (columnBuffer, func(rows []R))
	reader func(b Batch, fail func(error)) func(from int, rows []R)
}

// bind makes the field of a column whose value is at that place in a row.
func bind[R, V any](c Column[V], at func(*R) *V) field[R] {
	return field[R]{
		columnSpec: c.columnSpec,
		writer: func(dataType arrow.DataType) (columnBuffer, func([]R)) {
			values, add := c.encoder(dataType)
			return values, func(rows []R) {
				for i := range rows {
					add(*at(&rows[i]))
				}
			}
		},
		reader: func(b Batch, fail func(error)) func(int, []R) {
			value := c.read(b, fail)
			return func(from int, rows []R) {
				for i := range rows {
					*at(&rows[i]) = value(from + i)
				}
			}
		},
	}
}
