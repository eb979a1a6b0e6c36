package tables

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"
	"sync"
)

// Conversations is an iter.Seq over the conversations in order, each with its rows, which the caller may keep.
func (s *Set) Conversations(yield func(*Conversation) bool) {
	// Nothing fails: a Set comes from a Builder, or Import has scanned it.
	_ = s.scan(func() *Conversation { return new(Conversation) }, yield)
}

// Scan ranges over the conversations as Select leaves them. It reads each into the memory of the one before.
func (s *Set) Scan(selections ...Selection) iter.Seq[*Conversation] {
	return func(yield func(*Conversation) bool) {
		c := new(Conversation)
		_ = s.Select(selections...).scan(func() *Conversation { return c }, yield)
	}
}

func (s *Set) scan(room func() *Conversation, yield func(*Conversation) bool) error {
	conversations, calls := newCursor(s, Conversations, conversationFields), newCursor(s, Calls, callFields)
	toolRuns, verdicts, mismatches := newCursor(s, ToolRuns, toolRunFields), newCursor(s, Verdicts, verdictFields), newCursor(s, Mismatches, mismatchFields)
	segments := newCursor(s, Sources, segmentFields)
	own := make([]Conversation, 1)
	for key := int64(0); ; key++ {
		if next, ok := conversations.key(); !ok || next != key {
			break
		}
		c := room()
		own[0] = Conversation{
			Calls: calls.take(key, c.Calls), ToolRuns: toolRuns.take(key, c.ToolRuns),
			Verdicts: verdicts.take(key, c.Verdicts), Mismatches: mismatches.take(key, c.Mismatches), Segments: segments.take(key, c.Segments),
		}
		conversations.read(own)
		if *c = own[0]; !yield(c) {
			return nil
		}
	}
	return errors.Join(conversations.close(), calls.close(), toolRuns.close(), verdicts.close(), mismatches.close(), segments.close())
}

// A cursor reads a table's rows in order. It stops after the first value that it cannot read, and sets err.
type cursor[R any] struct {
	set    *Set
	table  Table
	fields []field[R]
	// open is the batch being read, with a reader for each column that it has. later are the batches after it.
	open    Batch
	readers []func(from int, rows []R)
	row     int
	later   []storedBatch
	err     error
}

func newCursor[R any](s *Set, table Table, fields []field[R]) *cursor[R] {
	return &cursor[R]{set: s, table: table, fields: fields, later: s.batches[table]}
}

// key moves on to the next row that is not masked, and returns its conversation.
func (c *cursor[R]) key() (int64, bool) {
	for c.err == nil {
		switch {
		case c.row < len(c.open.keys) && c.open.has(c.row):
			return c.open.keys[c.row], true
		case c.row < len(c.open.keys):
			c.row++
		case len(c.later) > 0:
			c.nextBatch()
		default:
			return 0, false
		}
	}
	return 0, false
}

func (c *cursor[R]) nextBatch() {
	c.open, c.later, c.row, c.readers = c.set.load(c.table, c.later[0]), c.later[1:], 0, nil
	for _, f := range c.fields {
		if name := f.name; c.open.holds(name) {
			c.readers = append(c.readers, f.reader(c.open, func(err error) { c.err = fmt.Errorf("column %s.%s: %w", c.table, name, err) }))
		}
	}
}

// run returns how many rows to read at once, from the one that key stopped at. They are all of its conversation.
func (c *cursor[R]) run() int {
	keys := c.open.keys[c.row:min(c.row+rowsAtOnce, len(c.open.keys))]
	rows := 1
	for rows < len(keys) && keys[rows] == keys[0] && c.open.has(c.row+rows) {
		rows++
	}
	return rows
}

// read fills rows, which must be zero and no more than the run.
func (c *cursor[R]) read(rows []R) {
	for _, read := range c.readers {
		read(c.row, rows)
	}
	c.row += len(rows)
}

// take reads the rows of one conversation, into room if they fit.
func (c *cursor[R]) take(conversation int64, room []R) []R {
	rows := room[:0]
	for key, ok := c.key(); ok && key == conversation; key, ok = c.key() {
		if len(rows) == 0 {
			rows = slices.Grow(rows, c.count(conversation))
		}
		from, size := len(rows), c.run()
		rows = slices.Grow(rows, size)[:from+size]
		clear(rows[from:])
		c.read(rows[from:])
	}
	return rows
}

// count returns how many of the next rows are the conversation's, so that even a long one is allocated once.
func (c *cursor[R]) count(conversation int64) (rows int) {
	for b, from, later := c.open, c.row, c.later; ; b, from, later = c.set.load(c.table, later[0]), 0, later[1:] {
		for row := from; row < len(b.keys); row++ {
			if b.keys[row] != conversation {
				return rows
			} else if b.has(row) {
				rows++
			}
		}
		if len(later) == 0 || later[0].first != conversation {
			return rows
		}
	}
}

// close returns the error that stopped the cursor, or one for rows that were never taken.
func (c *cursor[R]) close() error {
	if key, ok := c.key(); ok {
		return fmt.Errorf("table %s has a row of conversation %d out of place", c.table, key)
	}
	return c.err
}

// Lookup returns the function that reads the conversation with a number, which must exist. It is for a few: one that is not
// in the same batches as the one before takes as long as those do. The function is safe for concurrent use, and its caller may keep the result.
func (s *Set) Lookup() func(n int) *Conversation {
	conversations, calls := newCursor(s, Conversations, conversationFields), newCursor(s, Calls, callFields)
	toolRuns, verdicts, mismatches := newCursor(s, ToolRuns, toolRunFields), newCursor(s, Verdicts, verdictFields), newCursor(s, Mismatches, mismatchFields)
	segments := newCursor(s, Sources, segmentFields)
	var mutex sync.Mutex
	return func(n int) *Conversation {
		mutex.Lock()
		defer mutex.Unlock()
		key := int64(n)
		c := &conversations.seek(key)[0]
		c.Calls, c.ToolRuns, c.Verdicts, c.Mismatches = calls.seek(key), toolRuns.seek(key), verdicts.seek(key), mismatches.seek(key)
		c.Segments = segments.seek(key)
		return c
	}
}

// seek moves to a conversation, forwards or back, and takes its rows.
func (c *cursor[R]) seek(conversation int64) []R {
	all := c.set.batches[c.table]
	at := sort.Search(len(all), func(i int) bool { return all[i].last >= conversation })
	if at == len(all) || all[at].first > conversation {
		return nil
	}
	if isOpen := len(c.later) == len(all)-at-1; !isOpen {
		c.later = all[at:]
		c.nextBatch()
	}
	c.row, _ = slices.BinarySearch(c.open.keys, conversation)
	return c.take(conversation, nil)
}
