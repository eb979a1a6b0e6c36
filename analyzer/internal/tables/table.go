package tables

import (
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
	// rowsAtOnce is how many rows are moved column by column, which stay in the processor's cache meanwhile.
	rowsAtOnce = 64
)

// A table maps rows of type R to Arrow columns.
type table[R any] struct {
	name    string
	columns []column[R]
}

// written returns the columns of a batch that stays in memory, or else those of a file.
func (t *table[R]) written(inMemory bool) []column[R] {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c column[R]) bool { return c.inMemory && !inMemory })
}

func (t *table[R]) schema(dictionaries bool) *arrow.Schema {
	fields := []arrow.Field{{Name: keyColumn, Type: arrow.PrimitiveTypes.Int64}}
	for _, c := range t.written(dictionaries) {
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
	schema *arrow.Schema
	// compact is true for batches that stay in memory. They have dictionaries, and lack the columns that are all null.
	compact bool
	// drafts has the open batch, with the keys first. writers fill the other columns.
	keys    *valueDraft[*array.Int64Builder, int64]
	drafts  []draft
	writers []func([]R)
	records []arrow.Record
}

func (t *table[R]) appender(compact bool) *appender[R] {
	keys := &valueDraft[*array.Int64Builder, int64]{dataType: arrow.PrimitiveTypes.Int64}
	a := &appender[R]{schema: t.schema(compact), compact: compact, keys: keys, drafts: []draft{keys}}
	for n, c := range t.written(compact) {
		draft, write := c.writer(a.schema.Field(n + 1).Type)
		a.drafts, a.writers = append(a.drafts, draft), append(a.writers, write)
	}
	return a
}

func (a *appender[R]) add(key int64, rows []R) {
	for len(rows) > 0 {
		size := min(len(rows), rowsAtOnce, batchRows-len(a.keys.values))
		for range size {
			a.keys.add(key, true)
		}
		for _, write := range a.writers {
			write(rows[:size])
		}
		if rows = rows[size:]; len(a.keys.values) == batchRows {
			a.endBatch()
		}
	}
}

func (a *appender[R]) endBatch() {
	rows := len(a.keys.values)
	if rows == 0 {
		return
	}
	var fields []arrow.Field
	var columns []arrow.Array
	for n, draft := range a.drafts {
		if !a.compact || !draft.allNull() {
			fields, columns = append(fields, a.schema.Field(n)), append(columns, draft.array())
		}
		draft.reset()
	}
	a.records = append(a.records, array.NewRecord(arrow.NewSchema(fields, nil), columns, int64(rows)))
}

// cut ends the open batch and hands over all batches.
func (a *appender[R]) cut() (records []arrow.Record) {
	a.endBatch()
	records, a.records = a.records, nil
	return records
}

// rewrite reads the rows of some batches, and yields new batches with the rows as edit leaves them.
func (t *table[R]) rewrite(records []arrow.Record, compact bool, edit func(*R)) iter.Seq[arrow.Record] {
	return func(yield func(arrow.Record) bool) {
		from, into := t.cursor(records), t.appender(compact)
		room := make([]R, rowsAtOnce)
		for key, ok := from.key(); ok; key, ok = from.key() {
			rows := room[:from.run()]
			clear(rows)
			from.read(rows)
			for i := range rows {
				edit(&rows[i])
			}
			if into.add(key, rows); len(into.records) > 0 && !yield(into.records[0]) {
				return
			}
			into.records = nil
		}
		if last := into.cut(); len(last) > 0 {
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
