package ingest

import (
	"cmp"
	"slices"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/promptcache"
	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// limitOffsetPrompts is how many bytes of prompts are read again for offsets. The costliest misses come first.
const limitOffsetPrompts = 128 << 20

// A miss is a call that missed the cache because its prompt differs from the previous call's.
type miss struct {
	previous, current span.Key
	// bytes is the larger prompt's size.
	bytes int64
}

// A missKey has the tokens that the previous call could have left in the cache, and the number of the conversation.
type missKey struct {
	tokens       int64
	conversation int
}

// A missList has the costliest misses first, and equal ones in the order of the rows.
type missList = spill.Map[missKey, miss]

func newMissList(w workspace) *missList {
	return spill.NewMap(w.Space, w.bytes(idShare), spill.Layout[missKey, miss]{
		Rank:    func(key missKey) uint64 { return ^uint64(key.tokens) },
		Compare: func(a, b missKey) int { return cmp.Compare(a.conversation, b.conversation) },
	})
}

func addMisses(misses *missList, number int, c *tables.Conversation) {
	for i := range c.Calls {
		call := &c.Calls[i]
		if change := call.Prefix.Change; change != tables.ToolsChanged && change != tables.SystemChanged && change != tables.MessagesChanged {
			continue
		}
		if previous := &c.Calls[call.Prefix.Previous.Value()]; !call.FromLog() && promptcache.Missed(previous, call) {
			size := previous.Prefix.PromptBytes.Larger(call.Prefix.PromptBytes)
			misses.Add(missKey{previous.Context().Input.Value(), number}, miss{previous.Key(), call.Key(), size.Value()}, 0)
		}
	}
}

// An offsetFinder holds each request until the other of its pair has been read.
type offsetFinder struct {
	// wanted has each miss under both of its spans, and offsets its result under the later.
	wanted  *spill.Map[span.Key, miss]
	offsets *spill.Map[span.Key, count.Count]

	mutex sync.Mutex
	held  map[span.Key]*heldRequest
}

// A heldRequest is a request with its misses that still lack their offset.
type heldRequest struct {
	genai.Request
	pending []miss
}

// withOffsets reads the misses' prompts again, and gives their rows the byte at which each first differs.
func withOffsets(set *tables.Set, misses *missList, again rereader) *tables.Set {
	defer misses.Close()
	if misses.Empty() {
		return set
	}
	f := &offsetFinder{wanted: newSpanMap[miss](again.workspace), offsets: newSpanMap[count.Count](again.workspace), held: map[span.Key]*heldRequest{}}
	room := int64(limitOffsetPrompts)
	for _, equal := range misses.All {
		for _, m := range equal {
			if m.bytes <= room {
				room -= m.bytes
				f.wanted.Add(m.previous, m, 0)
				f.wanted.Add(m.current, m, 0)
			}
		}
	}
	again.readRecords(f.wanted.Has, f.add)
	return tables.Replace(set, tables.Calls, tables.ChangeOffsetColumn, func(b tables.Batch) func(int) count.Count {
		trace, id := tables.TraceColumn.In(b), tables.SpanColumn.In(b)
		return func(row int) (offset count.Count) {
			if found := f.offsets.Find(span.Key{Trace: trace(row), Span: id(row)}); len(found) > 0 {
				offset = found[0]
			}
			return offset
		}
	})
}

func (f *offsetFinder) add(key span.Key, record *genai.Record) {
	request := &heldRequest{record.Request, f.wanted.Find(key)}
	request.Messages = slices.Clone(request.Messages)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if earlierCopy := f.held[key]; earlierCopy != nil {
		request.pending = earlierCopy.pending
	}
	f.held[key] = request
	for _, m := range slices.Clone(request.pending) {
		if previous, current := f.held[m.previous], f.held[m.current]; previous != nil && current != nil {
			f.offsets.Add(m.current, promptcache.FirstDifference(&previous.Request, &current.Request).Offset, 0)
			f.finish(m.previous, previous, m)
			f.finish(m.current, current, m)
		}
	}
}

// finish frees a span's request once no miss waits for it.
func (f *offsetFinder) finish(key span.Key, request *heldRequest, done miss) {
	if request.pending = slices.DeleteFunc(request.pending, func(m miss) bool { return m == done }); len(request.pending) == 0 {
		delete(f.held, key)
	}
}
