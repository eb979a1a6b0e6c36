package ledger

import (
	"cmp"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// A preamble is the tools and system prompt that open a request, which conversations may share in the cache.
type preamble struct {
	system, tools uint64
	// route counts from 1.
	route int
}

func (p preamble) compare(other preamble) int {
	return cmp.Or(cmp.Compare(p.system, other.system), cmp.Compare(p.tools, other.tools), cmp.Compare(p.route, other.route))
}

// A sharedRead is the most that a thread's first call read of a preamble, and the last time that one did, in Unix nanoseconds.
type sharedRead struct {
	preamble
	tokens, last int64
}

// sharedReads has one sharedRead for each preamble that any was read of. There may be one for each conversation.
type sharedReads struct {
	routes map[Route]int
	reads  *overflow.Index[sharedRead]
}

func (s sharedReads) preambleOf(call *tables.Call) preamble {
	return preamble{call.SystemHash, call.ToolsHash, s.routes[RouteOf(call)]}
}

func findSharedReads(all *tables.Set) sharedReads {
	s := sharedReads{routes: map[Route]int{}}
	add, sorted := overflow.Sort(all.Store(), func(r sharedRead) uint64 { return r.system }, func(a, b sharedRead) int {
		return cmp.Or(a.compare(b.preamble), cmp.Compare(a.last, b.last), cmp.Compare(a.tokens, b.tokens))
	})
	for c := range all.Scan(tables.Selection{tables.Calls: {
		tables.ProviderColumn, tables.ModelColumn, tables.ServerColumn, tables.SystemHashColumn, tables.ToolsHashColumn,
		tables.StartColumn, tables.CacheReadColumn, tables.PreviousColumn,
	}}) {
		for i := range c.Calls {
			call := &c.Calls[i]
			read := sharedRead{tokens: call.Usage.CacheRead.Value()}
			if read.tokens == 0 || call.Prefix.Previous.Known() {
				continue
			}
			if route := RouteOf(call); s.routes[route] == 0 {
				s.routes[route] = len(s.routes) + 1
			}
			if read.preamble = s.preambleOf(call); tables.Dated(call.Start) {
				read.last = call.Start.UnixNano()
			}
			add(read)
		}
	}
	// The latest read of a preamble takes in those before it.
	s.reads = overflow.NewIndex(all.Store(), func(yield func(sharedRead) bool) {
		var before sharedRead
		for read := range sorted {
			if read.preamble == before.preamble {
				read.tokens = max(read.tokens, before.tokens)
			} else if before.route != 0 && !yield(before) {
				return
			}
			before = read
		}
		if before.route != 0 {
			yield(before)
		}
	})
	return s
}

// after returns the most that was read of a call's preamble, if any of it was read after the call, which is Dated, began.
func (s sharedReads) after(call *tables.Call) (tokens int64) {
	own := s.preambleOf(call)
	read, found := s.reads.Last(func(r *sharedRead) bool { return r.compare(own) <= 0 })
	if !found || read.preamble != own || read.last <= call.Start.UnixNano() {
		return 0
	}
	return read.tokens
}
