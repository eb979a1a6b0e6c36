package tables

import (
	"slices"
	"time"

	"github.com/spanmend/spanmend/internal/count"
)

// Where returns the Set of the conversations that are wanted. The test sees none of their calls or other rows, and a nil test wants all.
func (s *Set) Where(wanted func(*Conversation) bool) *Set {
	if wanted == nil {
		return s
	}
	var keep []bool
	for c := range s.Scan(Selection{Conversations: Conversations.AllColumns()}) {
		keep = append(keep, wanted(c))
	}
	return s.Only(keep)
}

// Only returns the Set of the conversations whose number is true in keep. They are numbered again.
func (s *Set) Only(keep []bool) *Set {
	for table := range tableCount {
		// kept counts those before the conversation next. It is a row's new number or, for a
		// masked row, that of the next conversation that is kept, so that keys never fall.
		next, kept := 0, int64(0)
		s = s.with(table, func(b Batch) Batch {
			keys := make([]int64, len(b.keys))
			for row := range keys {
				for ; next < min(b.Conversation(row), len(keep)); next++ {
					kept += count.If(keep[next])
				}
				keys[row] = kept
			}
			b = b.mask(func(row int) bool { return keep[b.Conversation(row)] })
			b.keys = keys
			return b
		})
	}
	return s
}

// mask returns the batch with only those of its rows that are wanted.
func (b Batch) mask(wanted func(row int) bool) Batch {
	masked := make([]bool, len(b.keys))
	for row := range masked {
		masked[row] = !b.has(row) || !wanted(row)
	}
	b.masked = masked
	return b
}

// A Filter keeps the rows whose spans start in a period and have some attribute values.
type Filter struct {
	// Until is excluded, and a zero time sets no bound. A row that is not Dated is in no period.
	Since, Until time.Time
	Attributes   map[string]string
}

// KeepsAll reports whether the filter sets no condition.
func (f Filter) KeepsAll() bool {
	return f.Since.IsZero() && f.Until.IsZero() && len(f.Attributes) == 0
}

func (f Filter) in(b Batch) func(row int) bool {
	start, attributes := StartColumn.In(b), AttributesColumn.In(b)
	return func(row int) bool {
		if len(f.Attributes) == 0 {
			return f.passes(start(row), nil)
		}
		return f.passes(start(row), attributes(row))
	}
}

func (f Filter) passes(at time.Time, attributes map[string]string) bool {
	if bounded := !f.Since.IsZero() || !f.Until.IsZero(); bounded && !Dated(at) || at.Before(f.Since) || !f.Until.IsZero() && !at.Before(f.Until) {
		return false
	}
	for key, value := range f.Attributes {
		if attributes[key] != value {
			return false
		}
	}
	return true
}

// Narrow returns the rows that pass the filter, and whether any did. It counts the other calls and
// tool runs in LeftOut. Verdicts stand as they were made with the whole history in view, and
// segments stay, since a call that passes may carry those of one that does not.
// A conversation that loses some of its calls is marked as unfinished, and one that loses all its rows is dropped.
func (s *Set) Narrow(filter Filter) (narrowed *Set, matched bool) {
	conversations := s.nextNumber()
	hasRows, lostCalls := make([]bool, conversations), make([]bool, conversations)
	narrowed = s.narrowEmbeddings(filter, hasRows)
	matched = slices.Contains(hasRows, true)
	var links relinker
	for table := Calls; table <= Mismatches; table++ {
		var lost int64
		narrowed = narrowed.with(table, func(b Batch) Batch {
			passes := filter.in(b)
			left := b.mask(func(row int) bool {
				n := b.Conversation(row)
				if !passes(row) {
					lost, lostCalls[n] = lost+1, lostCalls[n] || table == Calls
					return false
				}
				matched, hasRows[n] = true, hasRows[n] || table != Mismatches
				return true
			})
			if table == Calls {
				return links.relink(b, left)
			}
			return left
		})
		if table == Calls || table == ToolRuns {
			narrowed.Input.LeftOut.Filtered += lost
		}
	}
	narrowed = Replace(narrowed, Conversations, unfinishedColumn, func(b Batch) func(int) bool {
		unfinished := unfinishedColumn.In(b)
		return func(row int) bool { return unfinished(row) || lostCalls[b.Conversation(row)] }
	})
	return narrowed.Only(hasRows), matched
}

// A relinker makes previous_call in narrowed calls count only the rows that are left, batch after batch.
// A call whose previous one is gone starts its thread, and so has no prefix to compare.
type relinker struct {
	conversation int
	// moved has the new index of each of the conversation's calls so far, which is unknown for one that is gone. left counts the others.
	moved []count.Count
	left  int64
}

// relink takes a batch before and after it was narrowed.
func (r *relinker) relink(before, b Batch) Batch {
	previous, relinked, starts := PreviousColumn.In(b), make([]count.Count, len(b.keys)), make([]bool, len(b.keys))
	for row := range before.Rows {
		if b.Conversation(row) != r.conversation {
			*r = relinker{conversation: b.Conversation(row), moved: r.moved[:0]}
		}
		if !b.has(row) {
			r.moved = append(r.moved, count.Count{})
			continue
		}
		if index := previous(row); index.Known() {
			relinked[row] = r.moved[index.Value()]
			starts[row] = !relinked[row].Known()
		}
		r.moved, r.left = append(r.moved, count.Of(r.left)), r.left+1
	}
	b = PreviousColumn.replace(b, func(row int) count.Count { return relinked[row] })
	if slices.Contains(starts, true) {
		b = changeItemColumn.erase(changeColumn.erase(b, starts), starts)
		b = sharedBytesColumn.erase(ChangeOffsetColumn.erase(b, starts), starts)
	}
	return b
}

// erase returns the batch with a null in the column wherever rows is true.
func (c Column[V]) erase(b Batch, rows []bool) Batch {
	if b.leftOut[c.name] {
		return b
	}
	value := c.In(b)
	return c.replace(b, func(row int) (zero V) {
		if rows[row] {
			return zero
		}
		return value(row)
	})
}
