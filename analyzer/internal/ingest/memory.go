package ingest

import (
	"cmp"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/internal/span"
)

// A share is the part of Options.Memory that one thing may hold, as its denominator. Few are full at the same time.
type share int64

const (
	// digestShare is for a Map of digests. While one fills, the one before it is read.
	digestShare share = 4
	// digesterShare is for the caches of all digesters, while spans are read.
	digesterShare share = 4
	// idShare is for any other Map, and for the links that prompts share.
	idShare share = 16
	// contentShare is for the buffer of a file of content.
	contentShare share = 64
)

// A workspace is what every stage works with.
type workspace struct {
	*spill.Space
	options Options
}

func (w workspace) bytes(s share) int {
	return int(min(cmp.Or(w.options.Memory, math.MaxInt64)/int64(s), math.MaxInt/2))
}

// newMap returns a Map that gives its keys in no set order.
func newMap[K comparable, V any](w workspace) *spill.Map[K, V] {
	return spill.NewMap(w.Space, w.bytes(idShare), spill.Layout[K, V]{})
}

// newTraceMap returns a Map whose keys are in the same order as those of a spanStore.
func newTraceMap[V any](w workspace) *spill.Map[span.TraceID, V] {
	return spill.NewMap(w.Space, w.bytes(idShare), spill.Layout[span.TraceID, V]{Rank: traceRank})
}

// newSpanMap returns a Map in which to find spans as they come in the input.
func newSpanMap[V any](w workspace) *spill.Map[span.Key, V] {
	return spill.NewMap(w.Space, w.bytes(idShare), spill.Layout[span.Key, V]{Rank: spanRank})
}

func traceRank(trace span.TraceID) uint64 { return xxhash.Sum64(trace[:]) }

// spanRank keeps the spans of a trace together, as the input mostly does.
func spanRank(key span.Key) uint64 { return traceRank(key.Trace)<<24 | xxhash.Sum64(key.Span[:])>>40 }
