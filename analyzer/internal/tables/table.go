package tables

import (
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

const (
	// keyColumn comes first in every table. It numbers the conversations from 0, and all tables are sorted by it.
	keyColumn = "conversation"
	// batchRows is the most rows of a record batch. It must be within what a dictionary can index.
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
			dataType = dictionaryType
		}
		fields = append(fields, arrow.Field{Name: c.name, Type: dataType, Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

// An appender turns rows into record batches.
type appender[R any] struct {
	table  *table[R]
	schema *arrow.Schema
	// compact is true for batches that stay in memory. They have dictionaries, and lack the columns that are all null.
	compact bool
	// builders is nil while no batch is open.
	builders []array.Builder
	records  []arrow.Record
}

func (t *table[R]) appender(compact bool) *appender[R] {
	return &appender[R]{table: t, schema: t.schema(compact), compact: compact}
}

func (a *appender[R]) add(key int64, row *R) {
	if a.builders == nil {
		for _, field := range a.schema.Fields() {
			a.builders = append(a.builders, newBuilderOf(field.Type))
		}
	}
	a.builders[0].(*array.Int64Builder).Append(key)
	for n := range a.table.columns {
		a.table.columns[n].put(a.builders[n+1], row)
	}
	if a.builders[0].Len() == batchRows {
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
	if a.builders == nil {
		return a.records
	}
	rows := a.builders[0].Len()
	var fields []arrow.Field
	var columns []arrow.Array
	for n, builder := range a.builders {
		if !a.compact || builder.NullN() < rows {
			fields, columns = append(fields, a.schema.Field(n)), append(columns, trimmed(builder))
		}
	}
	a.records, a.builders = append(a.records, array.NewRecord(arrow.NewSchema(fields, nil), columns, int64(rows))), nil
	return a.records
}

// rewrite reads the rows of some batches, and yields new batches with the rows as edit leaves them.
func (t *table[R]) rewrite(records []arrow.Record, compact bool, edit func(*R)) iter.Seq[arrow.Record] {
	return func(yield func(arrow.Record) bool) {
		from, into := t.cursor(records), t.appender(compact)
		var row, zero R
		for key, ok := from.key(); ok; key, ok = from.key() {
			row = zero
			from.read(&row)
			edit(&row)
			if into.add(key, &row); len(into.records) > 0 && !yield(into.records[0]) {
				return
			}
			into.records = nil
		}
		if last := into.finish(); len(last) > 0 {
			yield(last[0])
		}
	}
}

// A filed table is one of any row type, as an export needs it.
type filed interface {
	schema(dictionaries bool) *arrow.Schema
	// plain yields the batches as files hold them.
	plain([]arrow.Record) iter.Seq[arrow.Record]
}

func (t *table[R]) plain(records []arrow.Record) iter.Seq[arrow.Record] {
	return t.rewrite(records, false, func(*R) {})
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
	if !hasKeys(record) {
		return fmt.Errorf("table %s does not start with the column %s", c.table.name, keyColumn)
	}
	c.keys, c.row = keysOf(record), 0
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
	var rows []R
	if key, ok := c.key(); ok && key == conversation {
		rows = make([]R, 0, c.count(conversation))
	}
	for key, ok := c.key(); ok && key == conversation; key, ok = c.key() {
		rows = append(rows, *new(R))
		c.read(&rows[len(rows)-1])
	}
	return rows
}

// count returns how many of the next rows are the conversation's, so that even a long one is allocated once.
func (c *cursor[R]) count(conversation int64) (rows int) {
	for keys, later := c.keys[c.row:], c.records; ; keys, later = keysOf(later[0]), later[1:] {
		if end := slices.IndexFunc(keys, func(key int64) bool { return key != conversation }); end >= 0 {
			return rows + end
		}
		if rows += len(keys); len(later) == 0 {
			return rows
		}
	}
}

// keysOf returns a batch's first column, or nil if that cannot be the key.
func keysOf(record arrow.Record) []int64 {
	if !hasKeys(record) {
		return nil
	}
	return record.Column(0).(*array.Int64).Int64Values()
}

func hasKeys(record arrow.Record) bool {
	return record.NumCols() > 0 && record.ColumnName(0) == keyColumn && record.Column(0).DataType().ID() == arrow.INT64
}

// close returns the error that stopped the cursor, or one for rows that were never taken.
func (c *cursor[R]) close() error {
	if key, ok := c.key(); ok {
		return fmt.Errorf("table %s has a row of conversation %d out of place", c.table.name, key)
	}
	return c.err
}
