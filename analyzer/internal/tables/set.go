// Package tables holds an archive as six Arrow tables with no message bodies:
// conversations, calls, tool runs, verdicts, mismatches (parent spans whose token counts are not
// the sum of their calls'), and sources (the segments of prompts). It is the only package that imports Arrow.
//
// calls.go, sources.go and schema.go declare each table's row type, and the column that holds
// each field. A Builder turns rows into a Set, and Export and Import move a Set to
// and from Parquet or Arrow IPC files.
//
// A Set never changes. Narrow masks spans, Where and Only mask whole conversations,
// and Replace and WithCosts swap some columns; the new Set shares all the rest.
//
// Batches that do not fit in the budget of the Set's overflow.Store are in its file (stored.go). Whatever reads
// or derives such a Set must do so under overflow.Catch.
//
// A command reads a Set in one of two ways. A sum ranges over the Batches of one
// table and takes the columns that it needs with Column.In. Work that needs a
// conversation in order builds rows, of only the columns in a Selection, with Scan.
package tables

import (
	"iter"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
)

// A Table is one of the tables.
type Table int

// The tables. Each is sorted by conversation, and then by time.
const (
	Conversations Table = iota
	Calls
	ToolRuns
	Verdicts
	Mismatches
	Sources
	tableCount
)

// String returns the table's name in an export.
func (t Table) String() string {
	return [...]string{"conversations", "calls", "tool_runs", "verdicts", "mismatches", "sources"}[t]
}

// batchRows is the most rows of a Batch. It must be within what a dictionary can index.
const batchRows = 8192

// A Batch is some consecutive rows of one table.
type Batch struct {
	// keys has each row's conversation. It never falls, masked rows included.
	keys []int64
	// masked is true for the rows that a filter took away. It is nil if none did.
	masked []bool
	// columns has the arrays by name. A column that is absent reads as null.
	columns map[string]storedColumn
	// selected names the columns that may be read. It is nil if all may.
	selected map[string]bool
	// leftOut names the columns that the Builder was not asked for.
	leftOut map[string]bool
	store   *overflow.Store
}

// Size returns the number of rows, masked ones included. Each row has a number below it.
func (b Batch) Size() int { return len(b.keys) }

// Rows is an iter.Seq over the numbers of the rows that are not masked.
func (b Batch) Rows(yield func(row int) bool) {
	for row := range b.keys {
		if b.has(row) && !yield(row) {
			return
		}
	}
}

func (b Batch) has(row int) bool { return b.masked == nil || !b.masked[row] }

// Conversation returns the number of a row's conversation. A Set numbers its conversations from 0, with none skipped.
func (b Batch) Conversation(row int) int { return int(b.keys[row]) }

// A Set is the tables of one archive. It is safe for concurrent use.
type Set struct {
	Input Input
	// Prices is zero until the calls are priced.
	Prices            PriceList
	batches           [tableCount][]storedBatch
	selected, leftOut [tableCount]map[string]bool
	store             *overflow.Store
}

// Store returns the Store that holds the Set, for what else grows with it. It is nil if there is no budget.
func (s *Set) Store() *overflow.Store { return s.store }

// Batches ranges over all of one table, in order.
func (s *Set) Batches(table Table) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		for _, stored := range s.batches[table] {
			if !yield(s.load(table, stored)) {
				return
			}
		}
	}
}

// Size returns the number of a table's rows, with some that are masked.
func (s *Set) Size(table Table) (rows int) {
	for b := range s.Batches(table) {
		rows += b.Size()
	}
	return rows
}

func (s *Set) load(table Table, stored storedBatch) Batch {
	s.store.CheckIn()
	b := stored.load(s.store)
	b.selected, b.leftOut = s.selected[table], s.leftOut[table]
	return b
}

// with returns the Set with each batch of one table as change returns it, unless all its rows are then masked.
func (s *Set) with(table Table, change func(Batch) Batch) *Set {
	changed := *s
	changed.batches[table] = nil
	for b := range s.Batches(table) {
		if b = change(b); b.masked == nil || slices.Contains(b.masked, false) {
			changed.batches[table] = append(changed.batches[table], b.storeIn(s.store))
		}
	}
	return &changed
}

// nextNumber is greater than the number of every conversation.
func (s *Set) nextNumber() int {
	all := s.batches[Conversations]
	if len(all) == 0 {
		return 0
	}
	return int(all[len(all)-1].last) + 1
}

// A Selection lists the columns that some work needs of each table.
type Selection map[Table][]AnyColumn

// namesIn returns the names of the table's columns that some selection lists.
func (t Table) namesIn(selections []Selection) map[string]bool {
	names := map[string]bool{}
	for _, selection := range selections {
		for _, column := range selection[t] {
			names[column.describe().name] = true
		}
	}
	return names
}

// Select returns a Set of only the columns that some selection lists. Other fields of its rows read as zero.
// A table that none names has no rows, except for that of the conversations.
func (s *Set) Select(selections ...Selection) *Set {
	selected := *s
	for table := range tableCount {
		names := table.namesIn(selections)
		for name := range names {
			names[name] = s.selected[table] == nil || s.selected[table][name]
		}
		if selected.selected[table] = names; len(names) == 0 && table != Conversations {
			selected.batches[table] = nil
		}
	}
	return &selected
}
