package ingest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/judge/timeline"
)

type conversationKey struct{ service, id string }

// A conversation is the GenAI spans that count, with their digests packed.
type conversation struct {
	conversationKey
	spans []packedSpan
	// start is that of its earliest span.
	start int64
	// mayReread is true if the fold may need the content of one of its tool runs.
	mayReread bool
}

// A packedSpan is a GenAI span that is neither a copy nor a duplicate, with what its trace says about it.
type packedSpan struct {
	stored *storedSpan
	// traceFacts is shared by neighbouring spans where it is equal, as it mostly is.
	*traceFacts
	role role
	// hasRoot is true if its trace has its root span.
	hasRoot bool
	// embedding is true if it is the one span that counts for a request for embeddings.
	embedding bool
}

// A countedSpan is a packedSpan while its digest is unpacked.
type countedSpan struct {
	*digest.Digest
	packedSpan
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

// A conversationBuffer holds one conversation unpacked, and is reused for the next.
type conversationBuffer struct {
	unpacker packed.Unpacker
	spans    []countedSpan
}

// unpack returns a conversation's spans in the order in which they are folded.
func (b *conversationBuffer) unpack(c *conversation) []countedSpan {
	b.unpacker.Reset()
	b.spans = slices.Grow(b.spans[:0], len(c.spans))
	for _, s := range c.spans {
		b.spans = append(b.spans, countedSpan{b.unpacker.Unpack(&s.stored.Packed), s})
	}
	slices.SortFunc(b.spans, func(x, y countedSpan) int { return timeline.Order(x.Digest, y.Digest) })
	return b.spans
}

// A batch has a sixteenth of the spans, so that workers end together, but within
// these bounds, since its rows become one record batch in each table.
const (
	batchCount                   = 16
	minBatchSpans, maxBatchSpans = 1024, 8192
)

// A batch is consecutive conversations that one worker takes.
type batch struct {
	// first is the number of its first conversation.
	first         int
	conversations []*conversation
}

// inBatches sorts the conversations by start, and cuts them into batches in a way that depends on the input alone.
func inBatches(byKey map[conversationKey]*conversation, allSpans int64) (batches []batch) {
	conversations := slices.SortedFunc(maps.Values(byKey), func(a, b *conversation) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(a.service, b.service), cmp.Compare(a.id, b.id))
	})
	size := min(max(int(allSpans)/batchCount, minBatchSpans), maxBatchSpans)
	first, spans := 0, 0
	for i, c := range conversations {
		if spans += len(c.spans); spans >= size || i == len(conversations)-1 {
			batches = append(batches, batch{first, conversations[first : i+1]})
			first, spans = i+1, 0
		}
	}
	return batches
}

// detach copies each conversation's spans out of the index, so that they are freed with the conversation.
func (b batch) detach() {
	for _, c := range b.conversations {
		own := make([]storedSpan, len(c.spans))
		for i := range c.spans {
			own[i], c.spans[i].stored = *c.spans[i].stored, &own[i]
		}
	}
}
