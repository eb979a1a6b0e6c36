package tables

import (
	"slices"
	"sort"
)

// A Lookup reads single conversations of a Set, in any order. It is safe for concurrent use.
type Lookup struct {
	conversations seeker[Conversation]
	calls         seeker[Call]
	toolRuns      seeker[ToolRun]
	verdicts      seeker[Verdict]
	mismatches    seeker[Mismatch]
}

// NewLookup returns a Lookup of the Set as it stands.
func (s *Set) NewLookup() *Lookup {
	return &Lookup{conversationsTable.seeker(s), callsTable.seeker(s), toolRunsTable.seeker(s), verdictsTable.seeker(s), mismatchesTable.seeker(s)}
}

// Conversation returns the one that Set.Conversations yields after n others, which must exist.
func (l *Lookup) Conversation(n int) *Conversation {
	key := int64(n)
	c := &l.conversations.take(key)[0]
	c.Calls, c.ToolRuns, c.Verdicts, c.Mismatches = l.calls.take(key), l.toolRuns.take(key), l.verdicts.take(key), l.mismatches.take(key)
	return c
}

// A seeker has a cursor at the start of each batch of a table that has rows.
type seeker[R any] []cursor[R]

func (t *table[R]) seeker(s *Set) (starts seeker[R]) {
	for c := t.cursor(s.records[t.name]); ; c.row = len(c.keys) {
		if _, ok := c.key(); !ok {
			return starts
		}
		starts = append(starts, *c)
	}
}

func (starts seeker[R]) take(conversation int64) []R {
	at := sort.Search(len(starts), func(i int) bool { return starts[i].keys[len(starts[i].keys)-1] >= conversation })
	if at == len(starts) {
		return nil
	}
	c := starts[at]
	c.row, _ = slices.BinarySearch(c.keys, conversation)
	return c.take(conversation)
}
