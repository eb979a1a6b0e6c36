package tables

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
)

// This file moves batches to a Store's file and back. There each column is apart from the others, so that it is read
// only if it is asked for, and so that a batch in which some columns are replaced still shares the rest.

// A storedBatch is a Batch as a Set holds it.
type storedBatch struct {
	// inMemory is nil if the batch is in the file. head then has its keys, its mask and where its columns are.
	inMemory *Batch
	head     overflow.Extent
	// first and last are the keys of its first and last row.
	first, last int64
}

// A storedColumn has either an array or its place in the file.
type storedColumn struct {
	array arrow.Array
	at    overflow.Extent
	// reserved is true once the array counts against the budget.
	reserved bool
}

// storeIn keeps the batch in memory if there is room for what is new in it, and else writes it to the file.
func (b Batch) storeIn(store *overflow.Store) storedBatch {
	store.CheckIn()
	stored := storedBatch{first: b.keys[0], last: b.keys[len(b.keys)-1]}
	// columnOverhead is about what Arrow's structures take for one array.
	const columnOverhead = 512
	size, columns := 8*len(b.keys)+len(b.masked), make(map[string]storedColumn, len(b.columns))
	for name, c := range b.columns {
		if c.array != nil && !c.reserved {
			size, c.reserved = size+columnOverhead+int(c.array.Data().SizeInBytes()), true
		}
		columns[name] = c
	}
	if b.store, b.columns = store, columns; store.Reserve(size) {
		stored.inMemory = &b
		return stored
	}
	var head encoder
	head.bytes(arrow.GetBytes(b.keys))
	mask := make([]byte, len(b.masked))
	for row, masked := range b.masked {
		if masked {
			mask[row] = 1
		}
	}
	head.bytes(mask)
	var values encoder
	for name, c := range b.columns {
		if c.array != nil {
			values = values[:0]
			values.array(c.array.Data())
			c.at = store.Write(values)
		}
		head.bytes([]byte(name))
		head.numbers(c.at.Offset, c.at.Size)
	}
	stored.head = store.Write(head)
	return stored
}

func (stored storedBatch) load(store *overflow.Store) Batch {
	if stored.inMemory != nil {
		return *stored.inMemory
	}
	head := decoder(store.Read(stored.head))
	b := Batch{keys: arrow.GetData[int64](head.bytes()), columns: map[string]storedColumn{}, store: store}
	for _, masked := range head.bytes() {
		b.masked = append(b.masked, masked != 0)
	}
	for len(head) > 0 {
		name := string(head.bytes())
		b.columns[name] = storedColumn{at: overflow.Extent{Offset: head.number(), Size: head.number()}}
	}
	return b
}

// holds reports whether a column is selected and is not all null.
func (b Batch) holds(name string) bool {
	if b.selected != nil && !b.selected[name] {
		return false
	}
	if b.leftOut[name] {
		panic("tables: column " + name + " is read but was not built")
	}
	_, found := b.columns[name]
	return found
}

// array returns a column, or nil unless the batch holds it.
func (b Batch) array(name string) arrow.Array {
	c := b.columns[name]
	switch {
	case !b.holds(name):
		return nil
	case c.array != nil:
		return c.array
	}
	values := decoder(b.store.Read(c.at))
	return array.MakeFromData(values.array())
}

// An encoder writes in words of eight bytes, so that arrays can be used where they lie.
type encoder []byte

func (e *encoder) numbers(numbers ...int64) {
	for _, n := range numbers {
		*e = binary.NativeEndian.AppendUint64(*e, uint64(n))
	}
}

func (e *encoder) bytes(data []byte) {
	e.numbers(int64(len(data)))
	*e = append(append(*e, data...), make([]byte, -len(data)&7)...)
}

func (e *encoder) array(data arrow.ArrayData) {
	dataType, dictionary := data.DataType(), int64(0)
	if typed, ok := dataType.(*arrow.DictionaryType); ok {
		dataType, dictionary = typed.IndexType, 1
	}
	e.numbers(int64(dataType.ID()), dictionary, int64(data.Len()), int64(data.NullN()), int64(data.Offset()), int64(len(data.Buffers())))
	for _, buffer := range data.Buffers() {
		if buffer == nil {
			e.bytes(nil)
		} else {
			e.bytes(buffer.Bytes())
		}
	}
	if dictionary != 0 {
		e.array(data.Dictionary())
	} else if dataType.ID() == arrow.LIST {
		e.array(data.Children()[0])
	}
}

// A decoder is what is left to read of an encoder's bytes.
type decoder []byte

func (d *decoder) number() int64 {
	n := binary.NativeEndian.Uint64(*d)
	*d = (*d)[8:]
	return int64(n)
}

func (d *decoder) bytes() []byte {
	size := d.number()
	data := (*d)[:size:size]
	*d = (*d)[(size+7)&^7:]
	return data
}

// storedTypes has the type of every column, and of every dictionary's indices.
var storedTypes = []arrow.DataType{
	arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64,
	arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64,
	arrow.PrimitiveTypes.Float64, arrow.FixedWidthTypes.Boolean, arrow.FixedWidthTypes.Timestamp_ns,
	arrow.BinaryTypes.String, arrow.ListOf(arrow.BinaryTypes.String),
}

func (d *decoder) array() *array.Data {
	id, dictionary := arrow.Type(d.number()), d.number()
	dataType := storedTypes[slices.IndexFunc(storedTypes, func(t arrow.DataType) bool { return t.ID() == id })]
	length, nulls, offset := int(d.number()), int(d.number()), int(d.number())
	buffers := make([]*memory.Buffer, d.number())
	for i := range buffers {
		if data := d.bytes(); len(data) > 0 {
			buffers[i] = memory.NewBufferBytes(data)
		}
	}
	switch {
	case dictionary != 0:
		// Answers keep some of these texts, which must not hold the indices in memory too.
		texts := slices.Clone(*d)
		dataType = &arrow.DictionaryType{IndexType: dataType, ValueType: arrow.BinaryTypes.String}
		return array.NewDataWithDictionary(dataType, length, buffers, nulls, offset, texts.array())
	case id == arrow.LIST:
		return array.NewData(dataType, length, buffers, []arrow.ArrayData{d.array()}, nulls, offset)
	}
	return array.NewData(dataType, length, buffers, nil, nulls, offset)
}
