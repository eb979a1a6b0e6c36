package tables

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

var allocator memory.Allocator = memory.NewGoAllocator()

// A columnBuffer gathers one column of a batch, so that its array is allocated once, at its final size, and not at all
// if it is all null. It uses its own memory again for the next batch. Arrow's builders do neither: with them in its
// place, analyze runs 16% more instructions on 30,000 calls without content, or 5% with its dictionaries built by hand.
type columnBuffer interface {
	allNull() bool
	array() arrow.Array
	reset()
}

// A bulkBuilder is the Arrow builder of values of type V.
type bulkBuilder[V any] interface {
	array.Builder
	AppendValues(values []V, present []bool)
}

// A valueBuffer is for values of a fixed size.
type valueBuffer[V any] struct {
	dataType arrow.DataType
	values   []V
	present  []bool
	// nulls counts the rows that are null. Until one is not, as in most columns none is, that is all that is kept of them.
	nulls int
}

func (d *valueBuffer[V]) add(value V, present bool) {
	if !present {
		if d.nulls++; len(d.values) == 0 {
			return
		}
	} else if len(d.values) == 0 {
		d.layOutNulls()
	}
	d.values, d.present = append(d.values, value), append(d.present, present)
}

// layOutNulls makes rows of the nulls that were only counted.
func (d *valueBuffer[V]) layOutNulls() {
	if len(d.values) == 0 {
		d.values, d.present = append(d.values, make([]V, d.nulls)...), append(d.present, make([]bool, d.nulls)...)
	}
}

func (d *valueBuffer[V]) allNull() bool { return len(d.values) == 0 }

func (d *valueBuffer[V]) array() arrow.Array {
	d.layOutNulls()
	builder := array.NewBuilder(allocator, d.dataType).(bulkBuilder[V])
	builder.Resize(len(d.values))
	if d.nulls == 0 {
		builder.AppendValues(d.values, nil)
	} else {
		builder.AppendValues(d.values, d.present)
	}
	return builder.NewArray()
}

func (d *valueBuffer[V]) reset() { d.values, d.present, d.nulls = d.values[:0], d.present[:0], 0 }

// An integerBuffer gives the narrowest array that holds its values, and is at least of its type. Most counts take two bytes.
type integerBuffer struct{ valueBuffer[int64] }

func (d *integerBuffer) array() arrow.Array {
	var magnitude int64
	for _, value := range d.values {
		magnitude |= max(value, ^value)
	}
	switch width := max(bits.Len64(uint64(magnitude))+1, d.dataType.(arrow.FixedWidthDataType).BitWidth()); {
	case width <= 8:
		return narrowed[int8](d, arrow.PrimitiveTypes.Int8)
	case width <= 16:
		return narrowed[int16](d, arrow.PrimitiveTypes.Int16)
	case width <= 32:
		return narrowed[int32](d, arrow.PrimitiveTypes.Int32)
	}
	return narrowed[int64](d, arrow.PrimitiveTypes.Int64)
}

func narrowed[T int8 | int16 | int32 | int64](d *integerBuffer, dataType arrow.DataType) arrow.Array {
	values := make([]T, len(d.values))
	for i, value := range d.values {
		values[i] = T(value)
	}
	return (&valueBuffer[T]{dataType, values, d.present, d.nulls}).array()
}

var dictionaryType = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint16, ValueType: arrow.BinaryTypes.String}

// A textBuffer is for text in which "" is null, either plain or as a dictionary.
type textBuffer struct {
	// rows has each row's index in the dictionary. For plain text only its nulls count.
	rows valueBuffer[uint16]
	// texts has the dictionary, or else each row's text.
	texts []string
	// copies holds the bytes of the latest texts.
	copies strings.Builder
	// indices is nil for plain text.
	indices map[string]uint16
	// latest is the index that was last looked up, which most rows have again.
	latest uint16
}

func newTextBuffer(dataType arrow.DataType) *textBuffer {
	d := new(textBuffer)
	if d.rows.dataType = dictionaryType.IndexType; dataType == dictionaryType {
		d.indices = map[string]uint16{}
	}
	return d
}

// add keeps no reference to text.
func (d *textBuffer) add(text string) {
	switch {
	case d.indices == nil:
		d.keep(text)
	case text != "" && (len(d.texts) == 0 || text != d.texts[d.latest]):
		var known bool
		if d.latest, known = d.indices[text]; !known {
			d.latest = uint16(len(d.texts))
			d.indices[d.keep(text)] = d.latest
		}
	}
	d.rows.add(d.latest, text != "")
}

func (d *textBuffer) keep(text string) string {
	from := d.copies.Len()
	d.copies.WriteString(text)
	d.texts = append(d.texts, d.copies.String()[from:])
	return d.texts[len(d.texts)-1]
}

func (d *textBuffer) allNull() bool { return d.rows.allNull() }

func (d *textBuffer) array() arrow.Array {
	if d.rows.layOutNulls(); d.indices == nil {
		return textArray(d.texts, d.rows.present)
	}
	return array.NewDictionaryArray(dictionaryType, d.rows.array(), textArray(d.texts, nil))
}

func (d *textBuffer) reset() {
	size := d.copies.Len()
	d.copies.Reset()
	d.copies.Grow(size)
	d.rows.reset()
	clear(d.indices)
	d.texts, d.latest = d.texts[:0], 0
}

// textArray lays the texts out itself, since Arrow's builder leaves spare room after them. present may be nil.
func textArray(texts []string, present []bool) arrow.Array {
	offsets, valid, nulls := make([]int32, len(texts)+1), make([]byte, bitutil.BytesForBits(int64(len(texts)))), 0
	for i, text := range texts {
		if offsets[i+1] = offsets[i] + int32(len(text)); present == nil || present[i] {
			bitutil.SetBit(valid, i)
		} else {
			nulls++
		}
	}
	joined := make([]byte, 0, offsets[len(texts)])
	for _, text := range texts {
		joined = append(joined, text...)
	}
	buffers := []*memory.Buffer{memory.NewBufferBytes(valid), memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(joined)}
	return array.NewStringData(array.NewData(arrow.BinaryTypes.String, len(texts), buffers, nil, nulls, 0))
}

// A listBuffer is for lists of text, none of which is null.
type listBuffer struct {
	starts []int32
	items  []string
}

// open starts the next row's list, to which the caller appends items.
func (d *listBuffer) open() { d.starts = append(d.starts, int32(len(d.items))) }

func (d *listBuffer) allNull() bool { return false }

func (d *listBuffer) array() arrow.Array {
	offsets := slices.Concat(d.starts, []int32{int32(len(d.items))})
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets))}
	items := []arrow.ArrayData{textArray(d.items, nil).Data()}
	return array.NewListData(array.NewData(arrow.ListOf(arrow.BinaryTypes.String), len(d.starts), buffers, items, 0, 0))
}

func (d *listBuffer) reset() { d.starts, d.items = d.starts[:0], d.items[:0] }
