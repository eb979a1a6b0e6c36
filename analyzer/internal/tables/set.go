// Package tables holds an archive as Arrow tables: conversations, calls, tool
// runs, verdicts and mismatches, with no message bodies. Fill a Builder with
// conversations, then compute answers by ranging over Set.Conversations.
// Export and Import move a Set to and from Parquet or Arrow IPC files.
//
// This is the only package that imports Arrow.
package tables

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
)

// A Set is the tables of one archive. It is safe for concurrent use.
type Set struct {
	Input Input
	// Prices is zero until the calls are priced.
	Prices PriceList
	// records has each table's batches by the table's name.
	records map[string][]arrow.Record
}

// A Builder fills a Set.
type Builder struct {
	next          int64
	conversations *appender[Conversation]
	calls         *appender[Call]
	toolRuns      *appender[ToolRun]
	verdicts      *appender[Verdict]
	mismatches    *appender[Mismatch]
}

// NewBuilder returns an empty Builder.
func NewBuilder() *Builder {
	return &Builder{
		conversations: conversationsTable.appender(true),
		calls:         callsTable.appender(true),
		toolRuns:      toolRunsTable.appender(true),
		verdicts:      verdictsTable.appender(true),
		mismatches:    mismatchesTable.appender(true),
	}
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
	b.next++
}

// A Part is some consecutive conversations of a Set.
type Part struct{ records map[string][]arrow.Record }

// Cut hands over all that was added, and leaves the Builder empty.
func (b *Builder) Cut() Part {
	return Part{map[string][]arrow.Record{
		conversationsTable.name: b.conversations.cut(),
		callsTable.name:         b.calls.cut(),
		toolRunsTable.name:      b.toolRuns.cut(),
		verdictsTable.name:      b.verdicts.cut(),
		mismatchesTable.name:    b.mismatches.cut(),
	}}
}

// Finish returns the Set of all that was added.
func (b *Builder) Finish(input Input) *Set { return Join(input, b.Cut()) }

// Join returns the Set of its parts, which must be in order.
func Join(input Input, parts ...Part) *Set {
	set := &Set{Input: input, records: map[string][]arrow.Record{}}
	for _, part := range parts {
		for table, batches := range part.records {
			set.records[table] = append(set.records[table], batches...)
		}
	}
	return set
}

// readAheadRows is about how many rows are read while the caller is busy with those before them.
const readAheadRows = 256

// Conversations is an iter.Seq over the conversations in the order in which
// they were added. Each is read afresh from the tables and may be kept or changed.
func (s *Set) Conversations(yield func(*Conversation) bool) {
	ahead, done := make(chan []*Conversation, 1), make(chan struct{})
	var reader sync.WaitGroup
	defer reader.Wait()
	defer close(done)
	reader.Go(func() { s.readAhead(ahead, done) })
	for conversations := range ahead {
		for _, c := range conversations {
			if !yield(c) {
				return
			}
		}
	}
}

func (s *Set) readAhead(ahead chan<- []*Conversation, done <-chan struct{}) {
	defer close(ahead)
	var read []*Conversation
	rows := 0
	send := func() bool {
		select {
		case ahead <- read:
			read, rows = nil, 0
			return true
		case <-done:
			return false
		}
	}
	// There is no error: a Set comes from a Builder, or Import has scanned it.
	_ = s.scan(func(c *Conversation) bool {
		read, rows = append(read, c), rows+1+len(c.Calls)+len(c.ToolRuns)+len(c.Verdicts)
		return rows < readAheadRows || send()
	})
	send()
}

func (s *Set) scan(yield func(*Conversation) bool) error {
	conversations := conversationsTable.cursor(s.records[conversationsTable.name])
	calls := callsTable.cursor(s.records[callsTable.name])
	toolRuns := toolRunsTable.cursor(s.records[toolRunsTable.name])
	verdicts := verdictsTable.cursor(s.records[verdictsTable.name])
	mismatches := mismatchesTable.cursor(s.records[mismatchesTable.name])
	for key := int64(0); ; key++ {
		if next, ok := conversations.key(); !ok || next != key {
			break
		}
		row := []Conversation{{
			Calls: calls.take(key), ToolRuns: toolRuns.take(key), Verdicts: verdicts.take(key), Mismatches: mismatches.take(key),
		}}
		if conversations.read(row); !yield(&row[0]) {
			return nil
		}
	}
	return errors.Join(conversations.close(), calls.close(), toolRuns.close(), verdicts.close(), mismatches.close())
}

// EditCalls changes every call in place, one batch at a time. Nothing else may use the Set meanwhile.
func (s *Set) EditCalls(edit func(*Call)) {
	batches := s.records[callsTable.name]
	var edited []arrow.Record
	for i := range batches {
		edited, batches[i] = slices.AppendSeq(edited, callsTable.rewrite(batches[i:i+1], true, edit)), nil
	}
	s.records[callsTable.name] = edited
}

// Edit returns a Set of the conversations for which edit returns true, as edit leaves them.
func (s *Set) Edit(edit func(*Conversation) bool) *Set {
	into := NewBuilder()
	for c := range s.Conversations {
		if edit(c) {
			into.Add(c)
		}
	}
	edited := into.Finish(s.Input)
	edited.Prices = s.Prices
	return edited
}

// Where returns the Set of the conversations that are wanted. A nil test wants all.
func (s *Set) Where(wanted func(*Conversation) bool) *Set {
	if wanted == nil {
		return s
	}
	return s.Edit(wanted)
}

// WithCosts returns the Set with each call's Cost replaced.
func (s *Set) WithCosts(prices PriceList, cost func(*Call) Cost) *Set {
	priced := &Set{Input: s.Input, Prices: prices, records: maps.Clone(s.records)}
	priced.records[callsTable.name] = slices.Collect(callsTable.rewrite(s.records[callsTable.name], true, func(call *Call) { call.Cost = cost(call) }))
	return priced
}

// Only returns the Set of the conversations whose place in the mask is true.
func (s *Set) Only(mask []bool) *Set {
	n := -1
	return s.Edit(func(*Conversation) bool { n++; return mask[n] })
}
