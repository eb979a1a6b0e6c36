package repairprocessor

import (
	"hash/maphash"
	"strconv"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// An idHash is the hash of a conversation id, or 0 for none.
type idHash uint64

// A traceConversation is the conversation of the earliest span of a trace that names one.
type traceConversation struct {
	id    idHash
	start int64
	// ambiguous is true if the trace's spans name more than one conversation.
	ambiguous bool
	// hasRaw is true if one of LiteLLM's raw spans came before any id. The parent that repeats its call may bring one.
	hasRaw bool
}

func (b *batch) hashID(id string) idHash {
	if id == "" {
		return 0
	}
	return idHash(maphash.String(b.seed, id) | 1)
}

func (b *batch) hashTrace(s ptrace.Span) uint64 { return maphash.Comparable(b.seed, s.TraceID()) }

// idOf hashes the conversation id of a span that has no digest. It allocates nothing for text or an integer.
func (b *batch) idOf(s ptrace.Span) idHash {
	id := genai.ConversationValue(b.filler.Attributes(s, genai.NamesConversation))
	if id.Type == span.Int {
		var digits [20]byte
		return idHash(maphash.Bytes(b.seed, strconv.AppendInt(digits[:0], id.Num, 10)) | 1)
	}
	return b.hashID(id.Text())
}

// keyOf returns the key of a service's conversation, which without an id is the span's trace.
func (b *batch) keyOf(d *digest.Digest, id idHash) conversationKey {
	name := struct {
		service string
		id      idHash
		trace   span.TraceID
	}{service: d.Service, id: id}
	if id == 0 {
		name.trace = d.Trace
	}
	return conversationKey(maphash.Comparable(b.seed, name))
}

// noteConversation notes the conversation that a span names, for the spans of its trace that name none.
func (b *batch) noteConversation(s ptrace.Span, id idHash) {
	if id == 0 {
		return
	}
	start := int64(s.StartTimestamp())
	b.traces.update(b.hashTrace(s), func(known traceConversation) traceConversation {
		known.ambiguous = known.ambiguous || known.id != 0 && known.id != id
		if known.id == 0 || start < known.start {
			known.id, known.start = id, start
		}
		return known
	})
}

// assign finds the item's conversation: the one that the span names, else its
// nearest ancestor in the batch, else the earliest span of its trace so far.
func (b *batch) assign(it *item) {
	id, trace := b.hashID(it.digest.Conversation), it.trace
	known, _ := b.traces.get(trace)
	if it.joinsTrace = known.hasRaw; id == 0 {
		id, it.joinsTrace = known.id, known.id != 0
		if id == 0 && it.digest.Dialect == genai.DialectLiteLLMRaw {
			b.traces.update(trace, func(known traceConversation) traceConversation { known.hasRaw = true; return known })
		}
		if known.ambiguous {
			if parent, found := b.nearest(it.digest, func(r ancestor) bool { return r.id != 0 }); found {
				id = parent.id
			}
		}
	}
	it.conversation = b.keyOf(it.digest, id)
}

// takeTraceHistory gives the conversation the history that its trace gathered before the id was known, if any.
// Roots end last, so where only they have the id, that is the conversation's latest history.
func (b *batch) takeTraceHistory(c *conversation, d *digest.Digest) {
	early := b.conversations.take(b.keyOf(d, 0), b.began)
	if early == nil {
		return
	}
	early.lock.Lock()
	defer early.lock.Unlock()
	if early.called && early.history != nil {
		c.history, early.history = early.history, nil
	}
}
