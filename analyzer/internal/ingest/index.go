package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/parallel"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/span"
)

// A storedSpan is what is kept of a span that is GenAI or has labels.
type storedSpan struct {
	packed.Packed
	labels *labels
}

// times returns the span's start and end. Those of a span that is not GenAI are not kept, and sort last.
func (s *storedSpan) times() (start, end int64) {
	if !s.HasDigest() {
		return math.MaxInt64, math.MinInt64
	}
	return s.Times()
}

// labels is what a span says besides its digest. Most spans have none.
type labels struct {
	// conversation is the id on a span that is not GenAI.
	conversation string
	// own and resource have the values of Options.Attributes, in their order; or are nil if there is none.
	own, resource []string
	// clues is set if the span shows more use of a model than its digest has.
	clues *clues
}

// A bareSpan is what is kept of any other span: its place in the tree.
type bareSpan struct {
	span.Key
	parent span.ID
}

// An index holds every span that was read. A trace's spans are all in one shard, so each shard is a task for one worker.
type index [64]shard

// A shard is sorted by trace and span id, once takeFrom has filled it.
type shard struct {
	stored []storedSpan
	bare   []bareSpan
}

func (x *index) shardOf(trace span.TraceID) *shard {
	return &x[xxhash.Sum64(trace[:])%uint64(len(x))]
}

// takeFrom moves the spans of other indexes into x, sorts them, and drops the copies of bare spans.
func (x *index) takeFrom(ctx context.Context, others []*index, workers int) error {
	return parallel.Do(ctx, workers, len(x), func() func(int) error {
		return func(i int) error {
			stored, bare := [][]storedSpan{x[i].stored}, [][]bareSpan{x[i].bare}
			for _, other := range others {
				stored, bare, other[i] = append(stored, other[i].stored), append(bare, other[i].bare), shard{}
			}
			x[i] = shard{slices.Concat(stored...), slices.Concat(bare...)}
			slices.SortFunc(x[i].stored, compareStored)
			slices.SortFunc(x[i].bare, func(a, b bareSpan) int { return cmp.Or(compareKeys(a.Key, b.Key), compareIDs(a.parent, b.parent)) })
			x[i].bare = slices.CompactFunc(x[i].bare, func(a, b bareSpan) bool { return a.Key == b.Key })
			return nil
		}
	})
}

func compareTraces(a, b span.TraceID) int { return bytes.Compare(a[:], b[:]) }

func compareIDs(a, b span.ID) int {
	return cmp.Compare(binary.BigEndian.Uint64(a[:]), binary.BigEndian.Uint64(b[:]))
}

func compareKeys(a, b span.Key) int {
	if a.Trace != b.Trace {
		return compareTraces(a.Trace, b.Trace)
	}
	return compareIDs(a.Span, b.Span)
}

// compareStored also orders spans that share an id, so that the order of files does not decide which is kept.
func compareStored(a, b storedSpan) int {
	if order := compareKeys(a.Key, b.Key); order != 0 {
		return order
	}
	aStart, aEnd := a.times()
	bStart, bEnd := b.times()
	return cmp.Or(cmp.Compare(aStart, bStart), cmp.Compare(bEnd, aEnd))
}

// remove takes out the spans with the wanted ids.
func (x *index) remove(wanted func(span.Key) bool) {
	for i := range x {
		x[i].stored = slices.DeleteFunc(x[i].stored, func(s storedSpan) bool { return wanted(s.Key) })
		x[i].bare = slices.DeleteFunc(x[i].bare, func(s bareSpan) bool { return wanted(s.Key) })
	}
}

func (x *index) size() (spans int64) {
	for i := range x {
		spans += int64(len(x[i].stored) + len(x[i].bare))
	}
	return spans
}

// genAISpans yields the GenAI spans.
func (x *index) genAISpans(yield func(*storedSpan) bool) {
	for i := range x {
		for at := range x[i].stored {
			if s := &x[i].stored[at]; s.HasDigest() && !yield(s) {
				return
			}
		}
	}
}

// find returns a GenAI span, or nil. Of several under its id, it is the latest that does not start after it.
func (x *index) find(key span.Key, start int64) *storedSpan {
	stored := equalRange(x.shardOf(key.Trace).stored, func(s *storedSpan) int { return compareKeys(s.Key, key) })
	if len(stored) == 0 || !stored[0].HasDigest() {
		return nil
	}
	after := sort.Search(len(stored), func(i int) bool {
		began, _ := stored[i].times()
		return began > start || !stored[i].HasDigest()
	})
	return &stored[max(after-1, 0)]
}

// equalRange returns the part of a sorted slice for which compare gives 0.
func equalRange[T any](sorted []T, compare func(*T) int) []T {
	sorted = sorted[sort.Search(len(sorted), func(i int) bool { return compare(&sorted[i]) >= 0 }):]
	return sorted[:sort.Search(len(sorted), func(i int) bool { return compare(&sorted[i]) > 0 })]
}

// stretches yields each longest stretch of neighbouring items that have the same key.
func stretches[T any, K comparable](items []T, key func(*T) K) iter.Seq2[K, []T] {
	return func(yield func(K, []T) bool) {
		for from, to := 0, 1; from < len(items); from, to = to, to+1 {
			shared := key(&items[from])
			for to < len(items) && key(&items[to]) == shared {
				to++
			}
			if !yield(shared, items[from:to]) {
				return
			}
		}
	}
}
