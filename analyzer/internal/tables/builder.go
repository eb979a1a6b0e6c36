package tables

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
)

// rowsAtOnce is how many rows are moved column by column, which stay in the processor's cache meanwhile.
const rowsAtOnce = 64

// A Builder turns conversations into tables. Several Builders can each make Parts of one Set.
type Builder struct {
	next          int64
	leftOut       [tableCount]map[string]bool
	conversations *appender[Conversation]
	calls         *appender[Call]
	toolRuns      *appender[ToolRun]
	verdicts      *appender[Verdict]
	mismatches    *appender[Mismatch]
	segments      *appender[Segment]
}

// NewBuilder returns an empty Builder. Of a table that a selection names, it keeps only the columns that one lists.
// To read another is a fault of the program, which panics and does not pass for null.
func NewBuilder(only ...Selection) *Builder {
	b := new(Builder)
	b.conversations, b.calls = appenderOf(b, Conversations, conversationFields, only), appenderOf(b, Calls, callFields, only)
	b.toolRuns, b.verdicts = appenderOf(b, ToolRuns, toolRunFields, only), appenderOf(b, Verdicts, verdictFields, only)
	b.mismatches, b.segments = appenderOf(b, Mismatches, mismatchFields, only), appenderOf(b, Sources, segmentFields, only)
	return b
}

func appenderOf[R any](b *Builder, table Table, fields []field[R], only []Selection) *appender[R] {
	names, kept := table.namesIn(only), []field[R]{}
	b.leftOut[table] = map[string]bool{}
	for _, f := range fields {
		if len(names) == 0 || names[f.name] {
			kept = append(kept, f)
		} else {
			b.leftOut[table][f.name] = true
		}
	}
	return newAppender(kept, false)
}

// Start begins a Part that comes after so many conversations.
func (b *Builder) Start(before int) { b.next = int64(before) }

// Add appends a conversation with its rows. It keeps no reference to them.
func (b *Builder) Add(c *Conversation) {
	b.conversations.add(b.next, []Conversation{*c})
	b.calls.add(b.next, c.Calls)
	b.toolRuns.add(b.next, c.ToolRuns)
	b.verdicts.add(b.next, c.Verdicts)
	b.mismatches.add(b.next, c.Mismatches)
	b.segments.add(b.next, c.Segments)
	b.next++
}

// A Part is some consecutive conversations of a Set.
type Part struct {
	batches [tableCount][]storedBatch
	leftOut [tableCount]map[string]bool
	store   *overflow.Store
}

// Cut hands over all that was added, and leaves the Builder empty.
func (b *Builder) Cut() Part { return b.cut(nil) }

// CutInto is Cut for a Set that lies in a Store. Until then the rows are in memory, so cut after some thousands.
func (b *Builder) CutInto(store *overflow.Store) (_ Part, err error) {
	defer overflow.Catch(&err)
	return b.cut(store), nil
}

func (b *Builder) cut(store *overflow.Store) Part {
	part := Part{leftOut: b.leftOut, store: store}
	for table, batches := range [...][]Batch{b.conversations.cut(), b.calls.cut(), b.toolRuns.cut(), b.verdicts.cut(), b.mismatches.cut(), b.segments.cut()} {
		for _, batch := range batches {
			part.batches[table] = append(part.batches[table], batch.storeIn(store))
		}
	}
	return part
}

// Join returns the Set of its parts, which must be in order and in one Store.
func Join(input Input, parts ...Part) *Set {
	set := &Set{Input: input}
	for _, part := range parts {
		set.leftOut, set.store = part.leftOut, cmp.Or(set.store, part.store)
		for table, batches := range part.batches {
			set.batches[table] = append(set.batches[table], batches...)
		}
	}
	return set
}

// Append returns the Set with more conversations after its own, none of which may be masked.
func (s *Set) Append(conversations []*Conversation) *Set {
	builder, longer := NewBuilder(), *s
	builder.Start(s.nextNumber())
	for _, c := range conversations {
		builder.Add(c)
	}
	for table, batches := range builder.cut(s.store).batches {
		longer.batches[table] = slices.Concat(s.batches[table], batches)
	}
	return &longer
}

// An appender turns one table's rows into batches.
type appender[R any] struct {
	fields []field[R]
	// forFile asks for every column, also those that are all null, with its type in a file.
	forFile bool
	// keys and buffers are the open batch. buffers and their writers are in the order of fields.
	keys    []int64
	buffers []columnBuffer
	writers []func([]R)
	full    []Batch
}

func newAppender[R any](fields []field[R], forFile bool) *appender[R] {
	a := &appender[R]{fields: fields, forFile: forFile}
	for _, f := range fields {
		dataType := f.memoryType
		if forFile {
			dataType = f.fileType
		}
		values, write := f.writer(dataType)
		a.buffers, a.writers = append(a.buffers, values), append(a.writers, write)
	}
	return a
}

func (a *appender[R]) add(key int64, rows []R) {
	for len(rows) > 0 {
		size := min(len(rows), rowsAtOnce, batchRows-len(a.keys))
		for range size {
			a.keys = append(a.keys, key)
		}
		for _, write := range a.writers {
			write(rows[:size])
		}
		if rows = rows[size:]; len(a.keys) == batchRows {
			a.endBatch()
		}
	}
}

func (a *appender[R]) endBatch() {
	b := Batch{keys: slices.Clone(a.keys), columns: map[string]storedColumn{}}
	for n, values := range a.buffers {
		if a.forFile || !values.allNull() {
			b.keep(a.fields[n].name, values.array())
		}
		values.reset()
	}
	a.full, a.keys = append(a.full, b), a.keys[:0]
}

// cut ends the open batch and hands over all batches.
func (a *appender[R]) cut() (batches []Batch) {
	if len(a.keys) > 0 {
		a.endBatch()
	}
	batches, a.full = a.full, nil
	return batches
}
