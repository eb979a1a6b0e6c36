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
		columns = append(columns, b.columns[f.Name])
	}
	return array.NewRecord(schema, columns, int64(len(b.keys)))
}

// batchesOf takes a file's records as they are, after checking their types. It ignores columns that it does not know.
func (t Table) batchesOf(records []arrow.Record) (batches []Batch, err error) {
	for _, whole := range records {
		if whole.NumCols() == 0 || whole.ColumnName(0) != keyColumn || whole.Column(0).DataType().ID() != arrow.INT64 {
			return nil, fmt.Errorf("table %s does not start with the column %s", t, keyColumn)
		}
		for from := int64(0); from < whole.NumRows(); from += batchRows {
			record := whole.NewSlice(from, min(from+batchRows, whole.NumRows()))
			b := Batch{keys: record.Column(0).(*array.Int64).Int64Values(), columns: map[string]arrow.Array{}}
			for _, column := range t.AllColumns() {
				c := column.describe()
				found := record.Schema().FieldIndices(c.name)
				if len(found) == 0 || c.storage != exportedAndImported {
					continue
				}
				values := record.Column(found[0])
				if !holds(values.DataType(), c.fileType) {
					return nil, fmt.Errorf("column %s.%s has type %s, not %s", t, c.name, values.DataType(), c.fileType)
				}
				if values.NullN() < values.Len() {
					b.keep(c.name, values)
				}
			}
			batches = append(batches, b)
		}
	}
	return batches, nil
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
