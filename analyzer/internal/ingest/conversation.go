package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

type conversationKey struct{ service, id string }

// A conversation is the GenAI spans that count.
type conversation struct {
	conversationKey
	spans []countedSpan
}

// A countedSpan is a GenAI span that is neither a copy nor a duplicate, with what its trace says about it.
type countedSpan struct {
	*digest.Digest
	// traceFacts is shared by neighbouring spans where it is equal, as it mostly is.
	*traceFacts
	// records has the spans of the input that it stands for, itself included, in no order. It is nil unless they were asked for.
	records []record
	// bytes is as in a node.
	bytes int32
	role  role
	// hasRoot is true if its trace has its root span.
	hasRoot bool
	// embedding is true if it is the one span that counts for a request for embeddings.
	embedding bool
}

// A record is a span of the input, with the times that its own digest had.
type record struct {
	span.Key
	start, end int64
}

func codeCountedSpan(c *packed.Codec, s *countedSpan) {
	before := c.Allocated()
	packed.Optional(c, &s.Digest)
	c.Digest(s.Digest)
	packed.Shared(c, &s.traceFacts)
	for i := range packed.Items(c, &s.records) {
		packed.Value(c, &s.records[i])
	}
	packed.Number(c, &s.role)
	c.Flags(&s.hasRoot, &s.embedding)
	s.bytes = int32(s.Bytes() + c.Allocated() - before)
}

// traceFacts are what a span gets from the other spans of its trace.
type traceFacts struct {
	// agent is the span's own agent, or that of its nearest ancestor that names one.
	agent string
	// attributes has the values of Options.Attributes, or is nil.
	attributes []string
	// mismatch is set on a parent whose usage disagrees with that of its calls.
	mismatch *tables.Mismatch
}

// A role says how a span's usage is counted.
type role uint8

const (
	// noUsage is a span that is no call and adds no tokens.
	noUsage role = iota
	// request is a call to a model.
	request
	// aggregate is an agent span whose usage no call below it reports.
	aggregate
)

// A conversationStore holds the spans that count, by conversation.
type conversationStore = spill.Map[conversationKey, countedSpan]

func newConversationStore(w workspace) *conversationStore {
	return spill.NewMap(w.Space, w.bytes(digestShare), spill.Layout[conversationKey, countedSpan]{Code: codeCountedSpan})
}

// A startKey is a conversation with the start of its earliest span.
type startKey struct {
	start int64
	conversationKey
}

// sortedConversations holds the same spans by the start of their conversations, each in the order in which it is folded.
type sortedConversations struct {
	*spill.Map[startKey, countedSpan]
	// spans is the number of them all.
	spans int
}

// sortConversations closes the conversationStore. It shows each conversation to visit, one at a time and in no set order.
func sortConversations(w workspace, from *conversationStore, visit func([]countedSpan)) sortedConversations {
	sorted := sortedConversations{Map: spill.NewMap(w.Space, w.bytes(digestShare), spill.Layout[startKey, countedSpan]{
		Rank: func(key startKey) uint64 { return uint64(key.start) ^ 1<<63 },
		Compare: func(a, b startKey) int {
			return cmp.Or(strings.Compare(a.service, b.service), strings.Compare(a.id, b.id))
		},
		Code: codeCountedSpan,
	})}
	for key, spans := range from.All {
		slices.SortFunc(spans, func(a, b countedSpan) int { return timeline.Order(a.Digest, b.Digest) })
		visit(spans)
		start := slices.MinFunc(spans, func(a, b countedSpan) int { return cmp.Compare(a.Start, b.Start) }).Start
		sorted.AddAll(startKey{start, key}, spans, func(s *countedSpan) int { return int(s.bytes) })
		sorted.spans += len(spans)
	}
	from.Close()
	return sorted
}

// A batch has a sixteenth of the spans, so that workers end together, but within
// these bounds, since its rows become one record batch in each table.
const (
	batchCount                   = 16
	minBatchSpans, maxBatchSpans = 1024, 8192
)

// A batch is consecutive conversations that one worker takes.
type batch struct {
	// number is its own, and first that of its first conversation.
	number, first int
	conversations []conversation
}

// batches yields the conversations in batches that depend on the input alone, and closes the Map.
func (s sortedConversations) batches(yield func(batch) bool) {
	defer s.Close()
	var open batch
	size, filled := min(max(s.spans/batchCount, minBatchSpans), maxBatchSpans), 0
	for key, spans := range s.All {
		open.conversations = append(open.conversations, conversation{key.conversationKey, slices.Clone(spans)})
		if filled += len(spans); filled >= size {
			if !yield(open) {
				return
			}
			open, filled = batch{number: open.number + 1, first: open.first + len(open.conversations)}, 0
		}
	}
	if filled > 0 {
		yield(open)
	}
}
