package tables

import (
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
)

// This file converts between a Set's batches and the Arrow records that files hold.

// keyColumn comes first in every table of an export. It has the number of the row's conversation.
const keyColumn = "conversation"

func (t Table) fileSchema() *arrow.Schema {
	fields := []arrow.Field{{Name: keyColumn, Type: arrow.PrimitiveTypes.Int64}}
	for _, column := range t.AllColumns() {
		if c := column.describe(); c.storage != memoryOnly {
			fields = append(fields, arrow.Field{Name: c.name, Type: c.fileType, Nullable: true})
		}
	}
	return arrow.NewSchema(fields, nil)
}

// records yields a table as files hold it: in full batches, with no masked rows and no dictionaries.
func (s *Set) records(table Table) iter.Seq[arrow.Record] {
	return [...]iter.Seq[arrow.Record]{
		newCursor(s, Conversations, conversationFields).records, newCursor(s, Calls, callFields).records, newCursor(s, ToolRuns, toolRunFields).records,
		newCursor(s, Verdicts, verdictFields).records, newCursor(s, Mismatches, mismatchFields).records, newCursor(s, Sources, segmentFields).records,
	}[table]
}

func (c *cursor[R]) records(yield func(arrow.Record) bool) {
	c.fields = slices.DeleteFunc(slices.Clone(c.fields), func(f field[R]) bool { return f.storage == memoryOnly })
	into, room := newAppender(c.fields, true), make([]R, rowsAtOnce)
	for key, ok := c.key(); ok; key, ok = c.key() {
		rows := room[:c.run()]
		clear(rows)
		c.read(rows)
		if into.add(key, rows); len(into.full) > 0 && !yield(c.table.record(into.full[0])) {
			return
		}
		into.full = nil
	}
	if last := into.cut(); len(last) > 0 {
		yield(c.table.record(last[0]))
	}
}

func (t Table) record(b Batch) arrow.Record {
	keys, schema := array.NewInt64Builder(allocator), t.fileSchema()
	keys.AppendValues(b.keys, nil)
	columns := []arrow.Array{keys.NewArray()}
	for _, f := range schema.Fields()[1:] {
		columns = append(columns, b.array(f.Name))
	}
	return array.NewRecord(schema, columns, int64(len(b.keys)))
}

// addRecord adds a file's record to a table as it is, after checking its types. It ignores columns that it does not know.
func (s *Set) addRecord(t Table, record arrow.Record) error {
	if record.NumCols() == 0 || record.ColumnName(0) != keyColumn || record.Column(0).DataType().ID() != arrow.INT64 {
		return fmt.Errorf("table %s does not start with the column %s", t, keyColumn)
	}
	keys := record.Column(0).(*array.Int64).Int64Values()
	for from := 0; from < len(keys); from += batchRows {
		to := min(from+batchRows, len(keys))
		b := Batch{keys: slices.Clone(keys[from:to]), columns: map[string]storedColumn{}}
		for _, column := range t.AllColumns() {
			c := column.describe()
			found := record.Schema().FieldIndices(c.name)
			if len(found) == 0 || c.storage != exportedAndImported {
				continue
			}
			values := array.NewSlice(record.Column(found[0]), int64(from), int64(to))
			if !holds(values.DataType(), c.fileType) {
				return fmt.Errorf("column %s.%s has type %s, not %s", t, c.name, values.DataType(), c.fileType)
			}
			if values.NullN() == values.Len() {
				continue
			}
			// A copy does not hold on to the rest of the record, so the budget sees its true size.
			values, err := array.Concatenate([]arrow.Array{values}, allocator)
			if err != nil {
				return fmt.Errorf("column %s.%s: %w", t, c.name, err)
			}
			b.keep(c.name, values)
		}
		s.batches[t] = append(s.batches[t], b.storeIn(s.store))
	}
	return nil
}

// holds reports whether an array of one type can be read as a column of the other.
func holds(got, want arrow.DataType) bool {
	switch got := got.(type) {
	case *arrow.DictionaryType:
		return want.ID() == arrow.STRING && holds(got.ValueType, want)
	case *arrow.ListType:
		return want.ID() == arrow.LIST && got.Elem().ID() == arrow.STRING
	}
	return arrow.TypeEqual(got, want)
}
