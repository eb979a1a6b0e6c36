package repairprocessor

import (
	"hash/maphash"
	"strconv"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// limitAncestors is how far up a span's ancestors are searched. Parents may also form a ring.
const limitAncestors = 64

// An idHash is the hash of a conversation id, or 0 for none.
type idHash uint64

// A traceOwner is the conversation of the earliest span of a trace that names one.
type traceOwner struct {
	id    idHash
	start int64
	// contested is true if the trace's spans name more than one conversation.
	contested bool
}

// A relative is what a span of the batch can hand down.
type relative struct {
	parent span.ID
	id     idHash
	// owns is true if leaves, even when empty, is what the calls below inherit.
	owns   bool
	leaves judge.Inheritance
}

func (b *batch) hashID(id string) idHash {
	if id == "" {
		return 0
	}
	return idHash(maphash.String(b.seed, id) | 1)
}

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
func (b *batch) keyOf(d *judge.Digest, id idHash) conversationKey {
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

// claimTrace notes the conversation that a span names, for the spans of its trace that name none.
func (b *batch) claimTrace(s ptrace.Span, id idHash) {
	if id == 0 {
		return
	}
	start := int64(s.StartTimestamp())
	b.traces.update(maphash.Comparable(b.seed, span.TraceID(s.TraceID())), func(owner traceOwner) traceOwner {
		owner.contested = owner.contested || owner.id != 0 && owner.id != id
		if owner.id == 0 || start < owner.start {
			owner.id, owner.start = id, start
		}
		return owner
	})
}

// assign finds the item's conversation: the one that the span names, else its
// nearest ancestor in the batch, else the earliest span of its trace so far.
func (b *batch) assign(it *item) {
	id := b.hashID(it.digest.Conversation)
	if id == 0 {
		owner, _ := b.traces.get(maphash.Comparable(b.seed, it.digest.Trace))
		id, it.joined = owner.id, owner.id != 0
		if owner.contested {
			if ancestor, found := b.nearest(it.digest, func(r relative) bool { return r.id != 0 }); found {
				id = ancestor.id
			}
		}
	}
	it.conversation = b.keyOf(it.digest, id)
}

// adopt gives the conversation the history that its trace gathered before the id was known, if any.
// Roots end last, so where only they have the id, that is the conversation's latest history.
func (b *batch) adopt(c *conversation, d *judge.Digest) {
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

// inherit digests again the calls below a span of the batch that says what they were asked for.
func (b *batch) inherit() {
	bequeathed := false
	for i := range b.items {
		_, leaves := b.items[i].digest.ParentDefaults()
		bequeathed = bequeathed || leaves
	}
	for i := 0; bequeathed && i < len(b.items); i++ {
		if it := &b.items[i]; it.digest.Kind == genai.ModelCall {
			if ancestor, found := b.nearest(it.digest, func(r relative) bool { return r.owns }); found && ancestor.leaves != (judge.Inheritance{}) {
				b.digest(it, b.fill(it.located), ancestor.leaves)
			}
		}
	}
}

// nearest returns the closest ancestor in the batch that is wanted.
func (b *batch) nearest(d *judge.Digest, wanted func(relative) bool) (relative, bool) {
	if b.family == nil {
		b.gatherFamily()
	}
	parent := d.Parent
	for range limitAncestors {
		ancestor, found := b.family[span.Key{Trace: d.Trace, Span: parent}]
		if !found || wanted(ancestor) {
			return ancestor, found
		}
		parent = ancestor.parent
	}
	return relative{}, false
}

func (b *batch) gatherFamily() {
	b.family = make(map[span.Key]relative, b.traffic.SpanCount())
	for s := range spansOf(b.traffic) {
		key := span.Key{Trace: span.TraceID(s.TraceID()), Span: span.ID(s.SpanID())}
		b.family[key] = relative{parent: span.ID(s.ParentSpanID()), id: b.idOf(s.Span)}
	}
	for i := range b.items {
		d := b.items[i].digest
		leaves, _ := d.ParentDefaults()
		b.family[d.Key] = relative{d.Parent, b.hashID(d.Conversation), d.OwnsCalls(), leaves}
	}
}
