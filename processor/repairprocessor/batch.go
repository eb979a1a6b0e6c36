package repairprocessor

import (
	"context"
	"fmt"
	"hash/maphash"
	"runtime"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/internal/span/pspan"
)

// A batch is one goroutine's work on one ptrace.Traces. It is used again for later ones.
type batch struct {
	*repairProcessor
	filler     pspan.Filler
	digester   digester
	attributes span.Attributes
	texts      repeatedTexts
	grouper    grouper

	input ptrace.Traces
	began time.Time
	// deadline is that of the step that is running.
	deadline time.Time
	// items points into picked, so that reordering moves little.
	picked []item
	items  []*item
	// ancestors has every span of the batch. It is built only if an ancestor matters.
	ancestors map[span.Key]ancestor
}

// An item is a GenAI span of the batch.
type item struct {
	raw pspan.Span
	// trace is the hash of the trace's id.
	trace uint64
	// next is for the grouper.
	next *item
	// duplicate is another span whose digest was merged into this one's, or nil. It gets the same attributes.
	duplicate *pspan.Span
	// digest has only ids, times and names if the span was not read.
	digest *digest.Digest
	// unjudged is the reason why no layer has a verdict on the span, or "".
	unjudged     string
	conversation conversationKey
	// stripped is the id of a reply that the span recorded without its calls, and reply that message as another span has it.
	stripped, reply string
	// joinsTrace is true if the span's conversation goes on from what its trace gathered without an id.
	joinsTrace bool
}

func (b *batch) process(ctx context.Context, traces ptrace.Traces) {
	// Folding has a quarter of the time to itself, or all that was digested would be shed too.
	quarter := b.config.BatchDeadline / 4
	b.input, b.began = traces, b.now()
	b.deadline = b.began.Add(3 * quarter)
	for s := range pspan.All(traces) {
		b.pick(s)
	}
	b.read()
	b.restoreReplies()
	b.applyParentDefaults()
	b.mergeRawSpans()
	for _, it := range b.items {
		b.assign(it)
		b.habits.update(maphash.String(b.seed, it.digest.Service), func(known timeline.Habits) timeline.Habits { return known.With(it.digest) })
	}
	b.grouper.group(b.items, func(it *item) uint64 { return uint64(it.conversation) })
	b.deadline = b.began.Add(max(b.now().Sub(b.began), 3*quarter) + quarter)
	b.foldAll()
	// Attributes are quickest to write in the spans' order in memory, but a call's records must be counted as they were folded.
	for i := range b.picked {
		if it := &b.picked[i]; it.digest != nil {
			b.write(it)
		}
	}
	for _, it := range b.items {
		b.count(ctx, it)
	}

	clear(b.picked)
	clear(b.texts)
	b.input, b.picked, b.items, b.ancestors = ptrace.Traces{}, b.picked[:0], b.items[:0], nil
	b.filler.Reset()
}

// pick adds an item for a span that may be GenAI. Of any other, it notes the conversation id.
func (b *batch) pick(s pspan.Span) {
	named := false
	for key := range s.Attributes().All() {
		if genai.Marks(key) {
			b.texts.share(s.Attributes())
			b.picked = append(b.picked, item{raw: s, trace: b.hashTrace(s.Span)})
			return
		}
		named = named || genai.NamesConversation(key)
	}
	if named {
		b.noteConversation(s.Span, b.idOf(s.Span))
	}
}

// read digests the items, and drops those that are not GenAI after all. It goes trace by trace,
// so that a deadline costs some conversations their state, not all that are in the batch.
func (b *batch) read() {
	for i := range b.picked {
		b.items = append(b.items, &b.picked[i])
	}
	b.grouper.group(b.items, func(it *item) uint64 { return it.trace })
	for _, it := range b.items {
		if b.digest(it, b.filler.Fill(it.raw), digest.ParentDefaults{}); it.digest != nil {
			b.noteConversation(it.raw.Span, b.hashID(it.digest.Conversation))
		} else {
			b.noteConversation(it.raw.Span, b.idOf(it.raw.Span))
		}
	}
	b.items = slices.DeleteFunc(b.items, func(it *item) bool { return it.digest == nil })
}

// digest sets the item's digest, which is nil if the span turns out not to be GenAI.
func (b *batch) digest(it *item, s *span.Span, parent digest.ParentDefaults) {
	if b.digester == nil {
		b.digester = b.newDigester()
	}
	if it.reply != "" {
		s = genai.WithReply(s, it.reply)
	}
	if b.now().After(b.deadline) && slices.ContainsFunc(s.Attributes, func(a span.Attribute) bool { return genai.MarksSurely(a.Key) }) {
		it.unjudged = digest.ReasonOverload
	} else if !b.try(func() { it.digest = b.digester.DigestUnder(s, parent) }) {
		it.unjudged, b.digester = digest.ReasonInternalError, nil
	}
	if it.unjudged != "" {
		it.digest = unread(s)
	}
	it.stripped = judge.StrippedReply(s, it.digest)
}

// unread returns what is known of a span without reading its content.
func unread(s *span.Span) *digest.Digest {
	return &digest.Digest{
		Key: s.Key, Parent: s.Parent, Start: s.Start, End: s.End, Conversation: genai.ConversationID(s),
		Origin: &digest.Origin{Service: s.Resource.Get("service.name").Text(), Version: s.Resource.Get("service.version").Text()},
	}
}

// foldAll sorts each conversation's items by time, and folds them. They must be grouped. Conversations that
// another batch is folding come last, so that the wait for a busy one does not use up the time of the rest.
func (b *batch) foldAll() {
	var busy [][]*item
	for rest := b.items; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].conversation == rest[0].conversation {
			n++
		}
		slices.SortStableFunc(rest[:n], func(x, y *item) int { return timeline.InlineOrder(x.digest, y.digest) })
		if !b.conversations.tryUse(rest[0].conversation, b.began, func(c *conversation) int { return b.fold(c, rest[:n]) }) {
			busy = append(busy, rest[:n])
		}
		rest = rest[n:]
	}
	for _, items := range busy {
		b.conversations.use(items[0].conversation, b.began, func(c *conversation) int { return b.fold(c, items) })
	}
}

// fold takes one conversation's items through its history, and returns the history's size.
func (b *batch) fold(c *conversation, items []*item) int {
	habits, _ := b.habits.get(maphash.String(b.seed, items[0].digest.Service))
	for i, it := range items {
		if it.joinsTrace && (i == 0 || !items[i-1].joinsTrace || items[i-1].digest.Trace != it.digest.Trace) {
			b.takeTraceHistory(c, it.digest)
		}
		if c.history == nil {
			_, forgotten := b.hadHistory.update(uint64(it.conversation), func(struct{}) struct{} { return struct{}{} })
			c.history = b.judge.NewHistory(timeline.Options{
				Inline: true, Forgotten: forgotten, MaxBytes: b.config.State.ConversationLimitKiB<<10 - conversationOverhead,
			})
		}
		c.history.SetHabits(habits)
		switch {
		case it.unjudged != "":
		case b.now().After(b.deadline):
			it.unjudged = digest.ReasonOverload
		case !b.try(func() { c.history.Fold(it.digest) }):
			it.unjudged = digest.ReasonInternalError
		}
		c.called = c.called || it.digest.Kind == genai.ModelCall
		if it.unjudged != "" {
			// The step that the history missed may have been the one that voids an approval or ends a loop.
			c.history = nil
		}
	}
	if c.history == nil {
		return 0
	}
	return c.history.Size()
}

func (b *batch) write(it *item) {
	if it.unjudged == "" && !b.try(func() { b.attributes = b.judge.AppendAttributes(b.attributes[:0], it.digest) }) {
		it.unjudged = digest.ReasonInternalError
	}
	if it.unjudged != "" {
		b.attributes = append(b.attributes[:0], b.judge.Unchecked(it.unjudged)...)
	}
	pspan.ReplaceRepair(it.raw.Span, b.attributes)
	if it.duplicate != nil {
		pspan.ReplaceRepair(it.duplicate.Span, b.attributes)
	}
}

func (b *batch) count(ctx context.Context, it *item) {
	if it.unjudged == "" {
		b.metrics.count(ctx, it.digest)
	} else {
		b.metrics.countUnjudged(ctx, it.digest, it.unjudged, maphash.Comparable(b.seed, it.digest.Key))
	}
	if it.duplicate != nil {
		b.metrics.ProcessorRepairRepeatedSpans.Add(ctx, 1)
	}
}

// try runs step and reports whether it ended without a panic. Senders retry, so a
// panic that ended the collector would end it again on every restart.
func (b *batch) try(step func()) (ok bool) {
	defer func() {
		if ok {
			return
		}
		// Only the runtime's own messages are sure to quote nothing from a span.
		cause := recover()
		text := fmt.Sprintf("%T", cause)
		if err, isRuntime := cause.(runtime.Error); isRuntime {
			text = err.Error()
		}
		b.logger.Error("A fault in spanmend left a span unchecked; please report it", zap.String("panic", text), zap.Stack("stack"))
	}()
	step()
	return true
}
