package ingest

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/promptcache"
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
	// tokens is what the previous call could have left in the cache, and bytes the larger prompt's size.
	tokens, bytes int64
}

func appendMisses(misses []miss, c *tables.Conversation) []miss {
	for i := range c.Calls {
		call := &c.Calls[i]
		if change := call.Prefix.Change; change != tables.ToolsChanged && change != tables.SystemChanged && change != tables.MessagesChanged {
			continue
		}
		if previous := &c.Calls[call.Prefix.Previous.Value()]; !call.FromLog() && promptcache.Missed(previous, call) {
			size := previous.Prefix.PromptBytes.Larger(call.Prefix.PromptBytes)
			misses = append(misses, miss{previous.Key(), call.Key(), previous.Context().Input.Value(), size.Value()})
		}
	}
	return misses
}

// An offsetFinder holds each request until the other of its pair has been read.
type offsetFinder struct {
	sync.Mutex
	// pending has, under both of its spans, each miss that still lacks its offset.
	pending  map[span.Key][]miss
	requests map[span.Key]*genai.Request
	offsets  map[span.Key]count.Count
}

// addOffsets reads the misses' prompts again, and gives their rows the byte at which each first differs.
func addOffsets(ctx context.Context, set *tables.Set, misses []miss, again rereader) error {
	if len(misses) == 0 {
		return nil
	}
	f := &offsetFinder{pending: map[span.Key][]miss{}, requests: map[span.Key]*genai.Request{}, offsets: map[span.Key]count.Count{}}
	wanted := map[span.Key]bool{}
	slices.SortStableFunc(misses, func(a, b miss) int { return cmp.Compare(b.tokens, a.tokens) })
	room := int64(limitOffsetPrompts)
	for _, m := range misses {
		if m.bytes <= room {
			room -= m.bytes
			f.pending[m.previous], f.pending[m.current] = append(f.pending[m.previous], m), append(f.pending[m.current], m)
			wanted[m.previous], wanted[m.current] = true, true
		}
	}
	if err := again.readRecords(ctx, wanted, f.add); err != nil {
		return err
	}
	*set = *tables.Replace(set, tables.Calls, tables.ChangeOffsetColumn, func(b tables.Batch) func(int) count.Count {
		trace, id := tables.TraceColumn.In(b), tables.SpanColumn.In(b)
		return func(row int) count.Count { return f.offsets[span.Key{Trace: trace(row), Span: id(row)}] }
	})
	return nil
}

func (f *offsetFinder) add(key span.Key, record *genai.Record) {
	request := record.Request
	request.Messages = slices.Clone(request.Messages)
	f.Lock()
	defer f.Unlock()
	f.requests[key] = &request
	for _, m := range slices.Clone(f.pending[key]) {
		if previous, current := f.requests[m.previous], f.requests[m.current]; previous != nil && current != nil {
			f.offsets[m.current] = promptcache.FirstDifference(previous, current).Offset
			f.finish(m.previous, m)
			f.finish(m.current, m)
		}
	}
}

// finish frees a span's request once no miss waits for it.
func (f *offsetFinder) finish(key span.Key, done miss) {
	if f.pending[key] = slices.DeleteFunc(f.pending[key], func(m miss) bool { return m == done }); len(f.pending[key]) == 0 {
		delete(f.requests, key)
	}
}
