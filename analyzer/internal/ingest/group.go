package ingest

import (
	"context"
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/parallel"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/span"
)

// A grouping is the conversations of some traces, and what was counted on the way.
type grouping struct {
	conversations map[conversationKey]*conversation
	leftOut       tables.LeftOut
	unaccounted   unaccountedSpans
	unreadable    tables.Unreadable
	logs          tables.Logs
	// lostReplies counts the calls whose reply was judged, and is now in none of their records.
	lostReplies int64
	// embeddingSpans is as in tables.Input.
	embeddingSpans int64
	// rules counts the spans by their repair.rules, and roots by their service.
	rules map[string]int64
	roots map[string]rootTally
	// replacedBy leads from a span in the index to the result of merging it, where it was merged or changed.
	replacedBy map[*storedSpan]*storedSpan
}

// A rootTally counts GenAI spans, and those whose trace has its root span.
type rootTally struct{ all, withRoot int }

func newGrouping() *grouping {
	return &grouping{
		conversations: map[conversationKey]*conversation{}, rules: map[string]int64{}, unaccounted: unaccountedSpans{},
		roots: map[string]rootTally{}, replacedBy: map[*storedSpan]*storedSpan{},
	}
}

// groupSpans counts each call once and sorts the spans into conversations. It drops the
// bare spans from the index, and leaves replacedBy empty unless trackReplaced is true.
func groupSpans(ctx context.Context, spans *index, linked linkedTraces, workers int, trackReplaced bool) (*grouping, error) {
	var parts [len(spans)]*grouping
	err := parallel.Do(ctx, workers, len(spans), func() func(int) error {
		g := grouper{from: spans, trackReplaced: trackReplaced}
		return func(i int) error {
			parts[i] = newGrouping()
			for trace := range stretches(spans[i].stored, func(s *storedSpan) span.TraceID { return s.Trace }) {
				if set := linked[trace]; set == nil {
					g.group(parts[i], trace)
				} else if (*set)[0] == trace {
					g.group(parts[i], *set...)
				}
			}
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	whole := newGrouping()
	for i := range parts {
		whole.add(parts[i])
		parts[i], spans[i].bare = nil, nil
	}
	return whole, nil
}

func (g *grouping) add(other *grouping) {
	for key, part := range other.conversations {
		if c := g.conversations[key]; c != nil {
			c.spans, c.start, c.mayReread = append(c.spans, part.spans...), min(c.start, part.start), c.mayReread || part.mayReread
		} else {
			g.conversations[key] = part
		}
	}
	addLeftOut(&g.leftOut, other.leftOut)
	g.unreadable.Replies += other.unreadable.Replies
	g.unreadable.Histories += other.unreadable.Histories
	g.lostReplies += other.lostReplies
	g.embeddingSpans += other.embeddingSpans
	g.logs.Calls += other.logs.Calls
	g.logs.Errors += other.logs.Errors
	for _, group := range other.unaccounted {
		g.unaccounted.add(group)
	}
	for rules, spans := range other.rules {
		g.rules[rules] += spans
	}
	for service, tally := range other.roots {
		g.roots[service] = rootTally{g.roots[service].all + tally.all, g.roots[service].withRoot + tally.withRoot}
	}
	maps.Copy(g.replacedBy, other.replacedBy)
}

func (g *grouping) count(s *countedSpan) {
	g.rules[s.Rules]++
	if s.Call != nil && s.Call.Flags&digest.HistoryUnreadable != 0 {
		g.unreadable.Histories++
	}
	if s.Call != nil && s.Call.ReplyLoss == genai.Unreadable {
		g.unreadable.Replies++
	}
	if s.Call != nil && s.Call.Flags&digest.LostReply != 0 && s.Call.ReplyLoss != "" {
		g.lostReplies++
	}
	if s.FromLog() && s.Kind == genai.ModelCall {
		g.logs.Calls++
	} else if s.FromLog() && s.Operation == genai.OperationLoggedError {
		g.logs.Errors++
	}
	tally := g.roots[s.Service]
	if tally.all++; s.hasRoot {
		tally.withRoot++
	}
	g.roots[s.Service] = tally
}

func (g *grouping) addCountsTo(input *tables.Input) {
	addLeftOut(&input.LeftOut, g.leftOut)
	input.RedactedAfterJudging += g.lostReplies
	input.EmbeddingSpans = g.embeddingSpans
	input.Rules, input.Unaccounted, input.Unreadable, input.Logs = g.rules, g.unaccounted.sorted(), g.unreadable, g.logs
	for _, spans := range g.rules {
		input.GenAISpans += spans
	}
}

func addLeftOut(sum *tables.LeftOut, part tables.LeftOut) {
	sum.Copies += part.Copies
	sum.Duplicates += part.Duplicates
	sum.RepeatingParents += part.RepeatingParents
	sum.Passes += part.Passes
	sum.OtherOperations += part.OtherOperations
}

// A grouper is one worker of groupSpans, with the buffers that it reuses.
type grouper struct {
	from          *index
	trackReplaced bool

	unpacker packed.Unpacker
	packer   packed.Packer
	merger   merger
	// nodes is sorted by trace and span id.
	nodes    []node
	assigned []assignedSpan
	// lastFacts belongs to the latest span that was added to a conversation.
	lastFacts *traceFacts
}

// An assignedSpan is a span whose conversation is known.
type assignedSpan struct {
	conversationKey
	*countedSpan
}

// group adds one trace, or several that are linked, to a grouping.
func (g *grouper) group(to *grouping, ids ...span.TraceID) {
	g.unpacker.Reset()
	g.merger.reset(&to.leftOut)
	g.nodes, g.assigned = g.nodes[:0], g.assigned[:0]
	for _, id := range ids {
		g.nodes = appendNodes(g.nodes, g.from, id, &g.unpacker)
	}
	g.merger.mergeCopies(g.nodes)
	for t := range traces(g.nodes) {
		adoptProviderSpans(t, g.merger.changed)
		g.merger.mergeRawSpans(t, to.unaccounted)
		demoteWrappers(t, &g.merger)
	}
	g.merger.mergeByResponse(g.nodes)
	for t := range traces(g.nodes) {
		g.merger.mergeCalls(t)
		g.merger.attachPasses(t)
		g.merger.mergeToolRuns(t)
		spans := spansOf(t, &g.merger)
		for i, id := range t.conversationIDs() {
			if s := &spans[i]; s.Digest != nil {
				g.assigned = append(g.assigned, assignedSpan{conversationKey{s.Service, id}, s})
				to.count(s)
			}
		}
		countUsage(t, spans, &g.merger, to)
		findUnaccounted(t, spans, &g.merger, to.unaccounted)
	}
	g.addToConversations(to.conversations)
	if g.trackReplaced && len(g.merger.changed) > 0 {
		g.addReplaced(to.replacedBy)
	}
}

// addToConversations packs each assigned span again, if it changed, and appends it to its conversation.
func (g *grouper) addToConversations(conversations map[conversationKey]*conversation) {
	for key, spans := range stretches(g.assigned, func(s *assignedSpan) conversationKey { return s.conversationKey }) {
		c := conversations[key]
		if c == nil {
			c = &conversation{conversationKey: key, start: spans[0].Start, spans: make([]packedSpan, 0, len(spans))}
			conversations[key] = c
		}
		for _, s := range spans {
			if last := g.lastFacts; last == nil || last.agent != s.agent || last.mismatch != s.mismatch || !slices.Equal(last.attributes, s.attributes) {
				g.lastFacts = new(*s.traceFacts)
			}
			if g.merger.changed[s.Digest] {
				s.stored = &storedSpan{Packed: g.packer.Pack(s.Digest)}
			}
			c.spans = append(c.spans, packedSpan{s.stored, g.lastFacts, s.role, s.hasRoot, s.embedding})
			c.start, c.mayReread = min(c.start, s.Start), c.mayReread || s.MayBeReread()
		}
	}
}

func (g *grouper) addReplaced(replacedBy map[*storedSpan]*storedSpan) {
	current := map[*digest.Digest]*storedSpan{}
	for _, s := range g.assigned {
		current[s.Digest] = s.stored
	}
	for _, nodes := range [...][]node{g.nodes, g.merger.copies} {
		for _, n := range nodes {
			if stored := current[g.merger.original(n.digest)]; stored != nil && stored != n.stored {
				replacedBy[n.stored] = stored
			}
		}
	}
}
