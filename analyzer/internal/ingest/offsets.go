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

func keyOf(call *tables.Call) span.Key { return span.Key{Trace: call.Trace, Span: call.Span} }

func appendMisses(misses []miss, c *tables.Conversation) []miss {
	for i := range c.Calls {
		call := &c.Calls[i]
		if change := call.Prefix.Change; change != tables.ToolsChanged && change != tables.SystemChanged && change != tables.MessagesChanged {
			continue
		}
		if previous := &c.Calls[call.Prefix.Previous.Value()]; promptcache.Missed(&previous.Usage, &call.Usage) {
			size := previous.Prefix.PromptBytes.Larger(call.Prefix.PromptBytes)
			misses = append(misses, miss{keyOf(previous), keyOf(call), previous.Usage.Input.Value(), size.Value()})
		}
	}
	return misses
}

// An offsetFinder holds each request until the other of its pair has been read.
type offsetFinder struct {
	sync.Mutex
	// open has, under both of its spans, each miss that still lacks its offset.
	open     map[span.Key][]miss
	requests map[span.Key]*genai.Request
	offsets  map[span.Key]count.Count
}

// withOffsets reads the misses' prompts again and returns the set with the byte at which each first differs.
func (l *loader) withOffsets(ctx context.Context, set *tables.Set, misses []miss) (*tables.Set, error) {
	if len(misses) == 0 {
		return set, nil
	}
	f := &offsetFinder{open: map[span.Key][]miss{}, requests: map[span.Key]*genai.Request{}, offsets: map[span.Key]count.Count{}}
	wanted := map[span.Key]bool{}
	slices.SortStableFunc(misses, func(a, b miss) int { return cmp.Compare(b.tokens, a.tokens) })
	room := int64(limitOffsetPrompts)
	for _, m := range misses {
		if m.bytes <= room {
			room -= m.bytes
			f.open[m.previous], f.open[m.current] = append(f.open[m.previous], m), append(f.open[m.current], m)
			wanted[m.previous], wanted[m.current] = true, true
		}
	}
	err := l.reread(ctx, func(key span.Key) bool { return wanted[key] }, func() func(*span.Span) {
		reader := l.options.Judge.NewReader()
		return func(s *span.Span) {
			if record := reader.Read(s); record != nil {
				f.add(s.Key, record.Request)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	set.EditCalls(func(call *tables.Call) { call.Prefix.Offset = f.offsets[keyOf(call)] })
	return set, nil
}

func (f *offsetFinder) add(key span.Key, request genai.Request) {
	request.Messages = slices.Clone(request.Messages)
	f.Lock()
	defer f.Unlock()
	f.requests[key] = &request
	for _, m := range slices.Clone(f.open[key]) {
		if previous, current := f.requests[m.previous], f.requests[m.current]; previous != nil && current != nil {
			f.offsets[m.current] = promptcache.Offset(previous, current)
			f.close(m.previous, m)
			f.close(m.current, m)
		}
	}
}

func (f *offsetFinder) close(key span.Key, done miss) {
	if f.open[key] = slices.DeleteFunc(f.open[key], func(m miss) bool { return m == done }); len(f.open[key]) == 0 {
		delete(f.requests, key)
	}
}
