package ingest

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/parallel"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A grouping is what was counted while some traces were grouped.
type grouping struct {
	// spans counts those of the first read, without the copies of bare spans.
	spans       int64
	leftOut     tables.LeftOut
	unaccounted unaccountedSpans
	unreadable  tables.Unreadable
	logs        tables.Logs
	// lostReplies counts the calls whose reply was judged, and is now in none of their records.
	lostReplies int64
	// embeddingSpans and contradictions are as in tables.Input.
	embeddingSpans, contradictions int64
	// rules counts the spans by their repair.rules, and roots by their service.
	rules map[string]int64
	roots map[string]rootTally
}

// A rootTally counts GenAI spans, and those whose trace has its root span.
type rootTally struct{ all, withRoot int }

func newGrouping() *grouping {
	return &grouping{rules: map[string]int64{}, unaccounted: unaccountedSpans{}, roots: map[string]rootTally{}}
}

// groupSpans counts each call once, and sorts the spans that count into conversations. It closes the spanStore and the links.
// Each span gets its records only if withRecords is true.
func groupSpans(w workspace, spans spanStore, links traceLinks, withRecords bool) (*conversationStore, *grouping) {
	conversations, linked := newConversationStore(w), newSpanStore(w, idShare)
	var groupers []*grouper
	onEach := func(from spanStore, work func(*grouper, []node)) {
		parallel.Each(w.options.Workers, from.tasks, func() func([][]node) {
			g := &grouper{counts: newGrouping(), to: conversations, withRecords: withRecords}
			groupers = append(groupers, g)
			return func(task [][]node) {
				for _, nodes := range task {
					work(g, nodes)
				}
			}
		})
		from.Close()
	}
	onEach(spans, func(g *grouper, nodes []node) {
		nodes, distinct := arrange(nodes)
		g.counts.spans += distinct
		leader, isLinked := links.leader(nodes[0].Trace)
		if !isLinked {
			g.group(nodes)
			return
		}
		for _, n := range nodes {
			linked.Add(leader, n, int(n.bytes))
		}
	})
	links.Close()
	onEach(linked, func(g *grouper, nodes []node) {
		slices.SortStableFunc(nodes, func(a, b node) int { return compareTraces(a.Trace, b.Trace) })
		g.group(nodes)
	})
	whole := newGrouping()
	for _, g := range groupers {
		whole.add(g.counts)
		whole.contradictions += g.merger.contradictions
	}
	return conversations, whole
}

// taskNodes is about how many nodes a worker takes at a time.
const taskNodes = 512

// tasks yields copies of the nodes under each key, several keys at a time.
func (s spanStore) tasks(yield func([][]node) bool) {
	var task [][]node
	room := make([]node, 0, taskNodes)
	for _, nodes := range s.All {
		if len(room)+len(nodes) > cap(room) {
			if !yield(task) {
				return
			}
			task, room = nil, make([]node, 0, max(taskNodes, len(nodes)))
		}
		room = append(room, nodes...)
		task = append(task, slices.Clip(room[len(room)-len(nodes):]))
	}
	yield(task)
}

func (g *grouping) add(other *grouping) {
	g.spans += other.spans
	g.leftOut.Add(other.leftOut)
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
	input.LeftOut = g.leftOut
	input.LeftOut.Copies += input.Spans - g.spans
	input.RedactedAfterJudging += g.lostReplies
	input.EmbeddingSpans, input.Contradictions = g.embeddingSpans, g.contradictions
	input.Rules, input.Unaccounted, input.Unreadable, input.Logs = g.rules, g.unaccounted.sorted(), g.unreadable, g.logs
	for _, spans := range g.rules {
		input.GenAISpans += spans
	}
}

// A grouper is one worker of groupSpans, with the buffers that it reuses.
type grouper struct {
	counts      *grouping
	to          *conversationStore
	withRecords bool

	merger   merger
	assigned []assignedSpan
	// lastFacts belongs to the latest span that was added to a conversation.
	lastFacts *traceFacts
}

// An assignedSpan is a span whose conversation is known.
type assignedSpan struct {
	conversationKey
	*countedSpan
}

// group takes one trace, or several that are linked, sorted by trace and span id.
func (g *grouper) group(nodes []node) {
	to, bytes := g.counts, 0
	g.merger.reset(&to.leftOut)
	g.assigned = g.assigned[:0]
	records := map[*digest.Digest]record{}
	for _, n := range nodes {
		if bytes += int(n.bytes); g.withRecords && n.digest != nil {
			records[n.digest] = record{n.Key, n.digest.Start, n.digest.End}
		}
	}
	g.merger.mergeCopies(nodes)
	for t := range traces(nodes) {
		adoptProviderSpans(t)
		g.merger.mergeRawSpans(t, to.unaccounted)
		demoteWrappers(t, &g.merger)
	}
	g.merger.mergeByResponse(nodes)
	for t := range traces(nodes) {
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
	if g.withRecords {
		g.addRecords(records)
	}
	g.addToConversations(bytes)
}

// addRecords gives each assigned span the records that it stands for.
func (g *grouper) addRecords(records map[*digest.Digest]record) {
	byOriginal := map[*digest.Digest][]record{}
	for d, r := range records {
		byOriginal[g.merger.original(d)] = append(byOriginal[g.merger.original(d)], r)
	}
	for _, s := range g.assigned {
		s.records = byOriginal[s.Digest]
	}
}

// addToConversations hands on the assigned spans, which together point to so many bytes.
func (g *grouper) addToConversations(bytes int) {
	for _, s := range g.assigned {
		s.bytes = int32(bytes/len(g.assigned) + len(s.id) + digest.SliceBytes(s.records))
		if last := g.lastFacts; last == nil || last.agent != s.agent || last.mismatch != s.mismatch || !slices.Equal(last.attributes, s.attributes) {
			g.lastFacts = new(*s.traceFacts)
			s.bytes += digest.EntryBytes
		}
		s.traceFacts = g.lastFacts
		g.to.Add(s.conversationKey, *s.countedSpan, int(s.bytes))
	}
}
