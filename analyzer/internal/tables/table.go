package tables

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

const (
	// keyColumn comes first in every table. It numbers the conversations from 0, and all tables are sorted by it.
	keyColumn = "conversation"
	// batchRows is the size of a record batch. A power of two fills Arrow's buffers exactly.
	batchRows = 8192
)

// A table maps rows of type R to Arrow columns.
type table[R any] struct {
	name    string
	columns []column[R]
}

func (t *table[R]) schema(dictionaries bool) *arrow.Schema {
	fields := []arrow.Field{{Name: keyColumn, Type: arrow.PrimitiveTypes.Int64}}
	for _, c := range t.columns {
		dataType := c.dataType
		if c.repetitive && dictionaries {
			dataType = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint16, ValueType: dataType}
		}
		fields = append(fields, arrow.Field{Name: c.name, Type: dataType, Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

// An appender turns rows into record batches.
type appender[R any] struct {
	table   *table[R]
	schema  *arrow.Schema
	builder *array.RecordBuilder
	rows    int
	records []arrow.Record
}

func (t *table[R]) appender(dictionaries bool) *appender[R] {
	return &appender[R]{table: t, schema: t.schema(dictionaries)}
}

func (a *appender[R]) add(key int64, row *R) {
	if a.builder == nil {
		a.builder = array.NewRecordBuilder(memory.DefaultAllocator, a.schema)
	}
	builders := a.builder.Fields()
	builders[0].(*array.Int64Builder).Append(key)
	for n := range a.table.columns {
		a.table.columns[n].put(builders[n+1], row)
	}
	if a.rows++; a.rows == batchRows {
		a.finish()
	}
}

func (a *appender[R]) addAll(key int64, rows []R) {
	for i := range rows {
		a.add(key, &rows[i])
	}
}

// finish ends the open batch and returns all batches.
func (a *appender[R]) finish() []arrow.Record {
	if a.builder != nil {
		a.records = append(a.records, a.builder.NewRecord())
		a.builder, a.rows = nil, 0
	}
	return a.records
}

// A cursor reads a table's rows in order. It stops at the first row that it cannot read, and sets err.
type cursor[R any] struct {
	table   *table[R]
	records []arrow.Record
	// keys and arrays are the open batch's columns. An array is nil where the batch lacks the column or it is all null.
	keys   []int64
	arrays []arrow.Array
	row    int
	err    error
}

func (t *table[R]) cursor(records []arrow.Record) *cursor[R] {
	return &cursor[R]{table: t, records: records, arrays: make([]arrow.Array, len(t.columns))}
}

// key returns the next row's conversation, if there is a next row.
func (c *cursor[R]) key() (int64, bool) {
	for c.err == nil && c.row == len(c.keys) && len(c.records) > 0 {
		c.err = c.open(c.records[0])
		c.records = c.records[1:]
	}
	if c.err != nil || c.row == len(c.keys) {
		return 0, false
	}
	return c.keys[c.row], true
}

func (c *cursor[R]) open(record arrow.Record) error {
	if record.NumCols() == 0 || record.ColumnName(0) != keyColumn || record.Column(0).DataType().ID() != arrow.INT64 {
		return fmt.Errorf("table %s does not start with the column %s", c.table.name, keyColumn)
	}
	c.keys, c.row = record.Column(0).(*array.Int64).Int64Values(), 0
	for n, column := range c.table.columns {
		c.arrays[n] = nil
		found := record.Schema().FieldIndices(column.name)
		if len(found) == 0 {
			continue
		}
		values := record.Column(found[0])
		if !holds(values.DataType(), column.dataType) {
			return fmt.Errorf("column %s.%s has type %s, not %s", c.table.name, column.name, values.DataType(), column.dataType)
		}
		if values.NullN() < values.Len() {
			c.arrays[n] = values
		}
	}
	return nil
}

func holds(got, want arrow.DataType) bool {
	switch got := got.(type) {
	case *arrow.DictionaryType:
		return want.ID() == arrow.STRING && holds(got.ValueType, want)
	case *arrow.ListType:
		return want.ID() == arrow.LIST && got.Elem().ID() == arrow.STRING
	}
	return arrow.TypeEqual(got, want)
}

// read fills a zero row with the row that key announced.
func (c *cursor[R]) read(row *R) {
	for n, values := range c.arrays {
		if values == nil || values.IsNull(c.row) {
			continue
		}
		if err := c.table.columns[n].get(values, c.row, row); err != nil {
			c.err = fmt.Errorf("column %s.%s: %w", c.table.name, c.table.columns[n].name, err)
		}
	}
	c.row++
}

// take reads the rows of one conversation.
func (c *cursor[R]) take(conversation int64) []R {
	size := 0
	for _, key := range c.keys[c.row:] {
		if key != conversation {
			break
		}
		size++
	}
	var rows []R
	if size > 0 {
		rows = make([]R, 0, size)
	}
	for key, ok := c.key(); ok && key == conversation; key, ok = c.key() {
		rows = append(rows, *new(R))
		c.read(&rows[len(rows)-1])
	}
	return rows
}

// close returns the error that stopped the cursor, or one for rows that were never taken.
func (c *cursor[R]) close() error {
	if key, ok := c.key(); ok {
		return fmt.Errorf("table %s has a row of conversation %d out of place", c.table.name, key)
	}
	return c.err
}
