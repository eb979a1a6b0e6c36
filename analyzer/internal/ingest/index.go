package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// A record is what is kept of a span that is GenAI or has labels.
type record struct {
	judge.Packed
	labels *labels
}

// A stub is what is kept of any other span: its place in the tree.
type stub struct {
	span.Key
	parent span.ID
}

// An index holds every span that was read. A trace's spans are all in one shard, so workers can share out the shards.
type index [64]shard

// A shard has records in the order of compareRecords, and stubs by their ids, once the index has absorbed them.
type shard struct {
	records []record
	stubs   []stub
}

func (x *index) shardOf(trace span.TraceID) *shard {
	return &x[xxhash.Sum64(trace[:])%uint64(len(x))]
}

// absorb moves the spans of other indexes into x, and sorts them.
func (x *index) absorb(ctx context.Context, workers int, others []*index) error {
	return inParallel(ctx, workers, len(x), func(_ *struct{}, i int) error {
		records, stubs := [][]record{x[i].records}, [][]stub{x[i].stubs}
		for _, other := range others {
			records, stubs, other[i] = append(records, other[i].records), append(stubs, other[i].stubs), shard{}
		}
		x[i] = shard{slices.Concat(records...), slices.Concat(stubs...)}
		slices.SortFunc(x[i].records, compareRecords)
		slices.SortFunc(x[i].stubs, func(a, b stub) int {
			if order := compareKeys(a.Key, b.Key); order != 0 {
				return order
			}
			return compareIDs(a.parent, b.parent)
		})
		return nil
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

// compareRecords also orders spans that share an id, so that the order of files does not decide which is kept.
func compareRecords(a, b record) int {
	if order := compareKeys(a.Key, b.Key); order != 0 {
		return order
	}
	if !a.HasDigest() || !b.HasDigest() {
		return compareBools(!a.HasDigest(), !b.HasDigest())
	}
	aStart, aEnd := a.Times()
	bStart, bEnd := b.Times()
	return cmp.Or(cmp.Compare(aStart, bStart), cmp.Compare(bEnd, aEnd))
}

// remove takes out the spans with the wanted ids.
func (x *index) remove(wanted func(span.Key) bool) {
	for i := range x {
		x[i].records = slices.DeleteFunc(x[i].records, func(r record) bool { return wanted(r.Key) })
		x[i].stubs = slices.DeleteFunc(x[i].stubs, func(s stub) bool { return wanted(s.Key) })
	}
}

func (x *index) size() (spans int64) {
	for i := range x {
		spans += int64(len(x[i].records) + len(x[i].stubs))
	}
	return spans
}

// digested yields the records of the GenAI spans.
func (x *index) digested(yield func(*record) bool) {
	for i := range x {
		for at := range x[i].records {
			if r := &x[i].records[at]; r.HasDigest() && !yield(r) {
				return
			}
		}
	}
}

// find returns the record of a GenAI span, or nil. Of several under its id, it is the latest that does not start after it.
func (x *index) find(key span.Key, start int64) *record {
	records := x.shardOf(key.Trace).records
	records = equalRange(records, func(r *record) int { return cmp.Or(compareKeys(r.Key, key), compareBools(!r.HasDigest(), false)) })
	if len(records) == 0 {
		return nil
	}
	after := sort.Search(len(records), func(i int) bool {
		began, _ := records[i].Times()
		return began > start
	})
	return &records[max(after-1, 0)]
}

// equalRange returns the part of a sorted slice for which compare gives 0.
func equalRange[T any](sorted []T, compare func(*T) int) []T {
	sorted = sorted[sort.Search(len(sorted), func(i int) bool { return compare(&sorted[i]) >= 0 }):]
	return sorted[:sort.Search(len(sorted), func(i int) bool { return compare(&sorted[i]) > 0 })]
}

// appendNodes appends a node for each span of a trace, by span id and with its digest unpacked. Copies of a stub are left out.
func (x *index) appendNodes(nodes []node, trace span.TraceID, unpacker *judge.Unpacker) []node {
	s := x.shardOf(trace)
	records := equalRange(s.records, func(r *record) int { return compareTraces(r.Trace, trace) })
	stubs := equalRange(s.stubs, func(s *stub) int { return compareTraces(s.Trace, trace) })
	nodes = slices.Grow(nodes, len(records)+len(stubs))
	for at := 0; len(records) > 0 || at < len(stubs); {
		if len(records) > 0 && (at == len(stubs) || compareKeys(records[0].Key, stubs[at].Key) <= 0) {
			r := &records[0]
			nodes, records = append(nodes, node{r.Key, r.Parent, unpacker.Unpack(&r.Packed), r.labels, r}), records[1:]
			continue
		}
		if !repeats(stubs, at) {
			nodes = append(nodes, node{Key: stubs[at].Key, parent: stubs[at].parent})
		}
		at++
	}
	return nodes
}

func repeats(stubs []stub, at int) bool { return at > 0 && stubs[at].Key == stubs[at-1].Key }

// stubCopies counts the stubs that appendNodes leaves out.
func (s *shard) stubCopies() (copies int64) {
	for at := range s.stubs {
		if repeats(s.stubs, at) {
			copies++
		}
	}
	return copies
}

// traces yields each trace that has a record.
func (s *shard) traces(yield func(span.TraceID) bool) {
	for i := range s.records {
		if trace := s.records[i].Trace; (i == 0 || trace != s.records[i-1].Trace) && !yield(trace) {
			return
		}
	}
}
