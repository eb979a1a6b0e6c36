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
	// A masked row takes the number of the next conversation that is kept, so that keys never fall.
	numbers, kept := make([]int64, len(keep)), int64(0)
	for n := range keep {
		if numbers[n] = kept; keep[n] {
			kept++
		}
	}
	for table := range tableCount {
		s = s.with(table, func(b Batch) Batch {
			keys := slices.Repeat([]int64{kept}, len(b.keys))
			for row, key := range b.keys {
				if key < int64(len(numbers)) {
					keys[row] = numbers[key]
				}
			}
			b = b.mask(func(row int) bool { return keep[b.Conversation(row)] })
			b.keys = keys
			return b
		})
		s.batches[table] = slices.DeleteFunc(s.batches[table], func(b Batch) bool { return !slices.Contains(b.masked, false) })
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
	conversations := 0
	for _, b := range s.batches[Conversations] {
		conversations += b.Size() // Masked ones add numbers that no row has.
	}
	hasRows, lostCalls := make([]bool, conversations), make([]bool, conversations)
	narrowed = s.narrowEmbeddings(filter, hasRows)
	matched = slices.Contains(hasRows, true)
	for table := Calls; table <= Mismatches; table++ {
		var lost int64
		narrowed = narrowed.with(table, func(b Batch) Batch {
			passes := filter.in(b)
			return b.mask(func(row int) bool {
				n := b.Conversation(row)
				if !passes(row) {
					lost, lostCalls[n] = lost+1, lostCalls[n] || table == Calls
					return false
				}
				matched, hasRows[n] = true, hasRows[n] || table != Mismatches
				return true
			})
		})
		if table == Calls || table == ToolRuns {
			narrowed.Input.LeftOut.Filtered += lost
		}
	}
	relink(s.batches[Calls], narrowed.batches[Calls])
	narrowed = Replace(narrowed, Conversations, unfinishedColumn, func(b Batch) func(int) bool {
		unfinished := unfinishedColumn.In(b)
		return func(row int) bool { return unfinished(row) || lostCalls[b.Conversation(row)] }
	})
	return narrowed.Only(hasRows), matched
}

// relink makes previous_call in the narrowed calls count only the rows that are left.
// A call whose previous one is gone starts its thread, and so has no prefix to compare.
func relink(before, narrowed []Batch) {
	// moved has the new index of each of the conversation's calls so far, which is unknown for one that is gone.
	var moved []count.Count
	conversation, left := -1, int64(0)
	for i, b := range narrowed {
		previous, relinked, starts := PreviousColumn.In(b), make([]count.Count, len(b.keys)), make([]bool, len(b.keys))
		for row := range before[i].Rows {
			if b.Conversation(row) != conversation {
				conversation, moved, left = b.Conversation(row), moved[:0], 0
			}
			if !b.has(row) {
				moved = append(moved, count.Count{})
				continue
			}
			if index := previous(row); index.Known() {
				relinked[row] = moved[index.Value()]
				starts[row] = !relinked[row].Known()
			}
			moved, left = append(moved, count.Of(left)), left+1
		}
		b = PreviousColumn.replace(b, func(row int) count.Count { return relinked[row] })
		if slices.Contains(starts, true) {
			b = changeItemColumn.erase(changeColumn.erase(b, starts), starts)
			b = sharedBytesColumn.erase(ChangeOffsetColumn.erase(b, starts), starts)
		}
		narrowed[i] = b
	}
}

// erase returns the batch with a null in the column wherever rows is true.
func (c Column[V]) erase(b Batch, rows []bool) Batch {
	value := c.In(b)
	return c.replace(b, func(row int) (zero V) {
		if rows[row] {
			return zero
		}
		return value(row)
	})
}
