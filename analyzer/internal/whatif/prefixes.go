package whatif

import (
	"cmp"
	"iter"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/sources"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// lookBack is how many of a prompt's last segments are tried as the end of another thread's prompt.
const lookBack = 64

// A preambleKey is equal for calls that begin alike on one route: tools covers their tools, and whole their system prompt too.
type preambleKey struct {
	tools, whole uint64
	// toolsPart and systemPart are what those were made of.
	toolsPart, systemPart uint64
}

// appendKeys appends the key of each of a conversation's calls, as if the stable parts did not change. Such a part stays as its thread
// began. The threads of an agent in which it did change share it where it has one size, since a clock or an id changes no size.
func appendKeys(keys []preambleKey, c *tables.Conversation, stable stableParts) []preambleKey {
	changed := changedParts(c, stable)
	for i := range c.Calls {
		call, key := &c.Calls[i], preambleKey{}
		var before preambleKey
		if at := call.Prefix.Previous; at.Known() {
			before = keys[at.Value()]
		}
		agent := digest.Mix(digest.Hash(c.Service), digest.Hash(call.Agent))
		switch change := call.Prefix.Change; {
		case call.Prefix.Messages.Known():
			// Only one agent's calls are taken to share tools that were not recorded.
			key.toolsPart, key.systemPart = cmp.Or(call.ToolsHash, agent), call.SystemHash
			if changed[threadPart{call.Prefix.Thread, tables.ToolsChanged}] {
				key.toolsPart = cmp.Or(before.toolsPart, digest.Mix(agent, uint64(preambleBytes(c, call, tables.FromTools))))
			}
			if changed[threadPart{call.Prefix.Thread, tables.SystemChanged}] {
				key.systemPart = cmp.Or(before.systemPart, digest.Mix(agent, uint64(preambleBytes(c, call, tables.FromSystem))))
			}
		case call.Prefix.Previous.Known() && c.Calls[call.Prefix.Previous.Value()].Preamble == call.Preamble &&
			(change != tables.ToolsChanged && change != tables.SystemChanged || stable.has(change)):
			key = before
		default:
			key.toolsPart = digest.Mix(digest.Hash(c.ID), digest.Hash(call.Span.String()))
		}
		route := digest.Mix(digest.Hash(call.Provider), digest.Mix(digest.Hash(call.Model), digest.Hash(call.Server)))
		key.tools = digest.Mix(route, key.toolsPart)
		key.whole = digest.Mix(key.tools, key.systemPart)
		keys = append(keys, key)
	}
	return keys
}

type threadPart struct {
	thread int
	part   tables.Change
}

// changedParts returns which of the stable parts of the preamble did change, in which thread.
func changedParts(c *tables.Conversation, stable stableParts) map[threadPart]bool {
	if stable == (stableParts{}) {
		return nil
	}
	changed := map[threadPart]bool{}
	for i := range c.Calls {
		call := &c.Calls[i]
		if !call.Prefix.Previous.Known() || call.Prefix.Change == tables.NotObservable {
			continue
		}
		previous := &c.Calls[call.Prefix.Previous.Value()]
		if stable.has(tables.ToolsChanged) && call.ToolsHash != previous.ToolsHash {
			changed[threadPart{call.Prefix.Thread, tables.ToolsChanged}] = true
		}
		if stable.has(tables.SystemChanged) && call.SystemHash != previous.SystemHash {
			changed[threadPart{call.Prefix.Thread, tables.SystemChanged}] = true
		}
	}
	return changed
}

// shareable returns the last segment of a call's preamble that other threads can share: an unknown end is its own.
func shareable(c *tables.Conversation, call *tables.Call) tables.SegmentNumber {
	if call.Preamble != 0 && c.Segment(call.Preamble).Source == tables.FromUnknown {
		return c.Segment(call.Preamble).Follows
	}
	return call.Preamble
}

// inPreamble returns the segment of a call's preamble that has a source, or 0.
func inPreamble(c *tables.Conversation, call *tables.Call, source tables.Source) tables.SegmentNumber {
	n := call.Preamble
	for n != 0 && c.Segment(n).Source != source {
		n = c.Segment(n).Follows
	}
	return n
}

func preambleBytes(c *tables.Conversation, call *tables.Call, source tables.Source) int64 {
	if n := inPreamble(c, call, source); n != 0 {
		return c.Segment(n).Bytes
	}
	return 0
}

// A use is one call's sending of a prefix, which puts it in the cache or keeps it there.
type use struct {
	key uint64
	// end is in Unix nanoseconds. From then on another call can read the prefix.
	end                  int64
	milliseconds, tokens int32
}

// An index has the uses of prefixes in all conversations, in the order of their keys and then of their ends.
type index struct {
	store *overflow.Store
	// keys spares the search for most prefixes that no call sent.
	keys   overflow.Sieve
	addUse func(use)
	sorted iter.Seq[use]
	// uses is set by sort, once all are added.
	uses *overflow.Index[use]
}

func newIndex(all *tables.Set) *index {
	x := &index{store: all.Store(), keys: overflow.NewSieve(all.Store(), all.Size(tables.Calls))}
	x.addUse, x.sorted = overflow.Sort(x.store, func(u use) uint64 { return u.key }, func(a, b use) int {
		if a.end != b.end {
			return cmp.Compare(a.end, b.end)
		}
		return cmp.Or(cmp.Compare(b.milliseconds, a.milliseconds), cmp.Compare(a.tokens, b.tokens))
	})
	return x
}

// add adds a conversation's uses.
func (x *index) add(c *tables.Conversation, keys []preambleKey, recorded sources.Totals, standsAlone []bool) {
	for i := range c.Calls {
		call := &c.Calls[i]
		if call.Aggregate || !call.Timed() || recorded.Of(call) == 0 || !call.Prefix.Messages.Known() {
			continue
		}
		add := func(key uint64, tokens int64) {
			x.keys.Add(key)
			x.addUse(use{key, call.End.UnixNano(), int32(min(call.End.Sub(call.Start), 24*time.Hour).Milliseconds()), int32(tokens)})
		}
		if add(keys[i].whole, recorded[shareable(c, call)]); call.ToolsHash != 0 {
			add(keys[i].tools, recorded[inPreamble(c, call, tables.FromTools)])
		}
		if call.History != 0 && c.Segment(call.History).Hash != 0 && !standsAlone[i] {
			add(digest.Mix(keys[i].whole, c.Segment(call.History).Hash), recorded.Of(call))
		}
	}
}

func (x *index) sort() { x.uses = overflow.NewIndex(x.store, x.sorted) }

// latest returns the last use of a prefix that had ended before a call began, and whether that began within the lifetime.
func (x *index) latest(key uint64, call *tables.Call, lifetime time.Duration) (found use, alive bool) {
	if !x.keys.MayHave(key) {
		return use{}, false
	}
	now := call.Start.UnixNano()
	found, exists := x.uses.Last(func(u *use) bool { return u.key < key || u.key == key && u.end < now })
	if !exists || found.key != key {
		return use{}, false
	}
	return found, time.Duration(now-found.end)+time.Duration(found.milliseconds)*time.Millisecond <= lifetime
}
