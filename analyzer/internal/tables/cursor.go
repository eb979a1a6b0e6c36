package tables

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// A cursor reads a table's rows in order. It stops at the first row that it cannot read, and sets err.
type cursor[R any] struct {
	table   *table[R]
	records []arrow.Record
	// keys and readers are the open batch's columns. A reader is nil where the batch lacks the column or it is all null.
	keys    []int64
	readers []reader[R]
	row     int
	err     error
}

func (t *table[R]) cursor(records []arrow.Record) *cursor[R] {
	return &cursor[R]{table: t, records: records}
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
	c.keys, c.row, c.readers = keysOf(record), 0, make([]reader[R], len(c.table.columns))
	for n, column := range c.table.columns {
		found := record.Schema().FieldIndices(column.name)
		if len(found) == 0 {
			continue
		}
		values := record.Column(found[0])
		if !holds(values.DataType(), column.dataType) {
			return fmt.Errorf("column %s.%s has type %s, not %s", c.table.name, column.name, values.DataType(), column.dataType)
		}
		if values.NullN() < values.Len() {
			c.readers[n] = column.reader(values)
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

// run returns how many rows to read at once, from the one that key announced. They are all of its conversation.
func (c *cursor[R]) run() int {
	keys := c.keys[c.row:min(c.row+rowsAtOnce, len(c.keys))]
	rows := 1
	for rows < len(keys) && keys[rows] == keys[0] {
		rows++
	}
	return rows
}

// read fills zero rows, which must be no more than the run.
func (c *cursor[R]) read(rows []R) {
	for n, read := range c.readers {
		if read == nil {
			continue
		}
		if err := read(c.row, rows); err != nil {
			c.err = fmt.Errorf("column %s.%s: %w", c.table.name, c.table.columns[n].name, err)
		}
	}
	c.row += len(rows)
}

// take reads the rows of one conversation.
func (c *cursor[R]) take(conversation int64) []R {
	var rows []R
	if key, ok := c.key(); ok && key == conversation {
		rows = make([]R, 0, c.count(conversation))
	}
	for key, ok := c.key(); ok && key == conversation; key, ok = c.key() {
		from, size := len(rows), c.run()
		rows = slices.Grow(rows, size)[:from+size]
		c.read(rows[from:])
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
