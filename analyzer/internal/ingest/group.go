package ingest

import (
	"context"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
)

// A group is one trace, or several that are tied, unpacked while its calls are
// counted once and its spans are given to conversations. A worker reuses one.
type group struct {
	*settlement
	unpacker judge.Unpacker
	packer   judge.Packer
	// nodes is sorted by trace and span id.
	nodes []node
	// mergedInto leads from a copy or a twin to the digest that took in what it knew.
	mergedInto map[*judge.Digest]*judge.Digest
	// changed has the digests that are no longer what was packed.
	changed map[*judge.Digest]bool
	// placed has the members, and copies the nodes that mergeCopies took the digest from.
	placed []placement
	copies []node
	// setting is shared by neighbouring entries that say the same.
	setting *setting
}

type placement struct {
	conversationKey
	*member
	record *record
}

// A settlement is what came of one shard's traces.
type settlement struct {
	// conversations may each have more entries in other shards.
	conversations map[conversationKey]*conversation
	leftOut       tables.LeftOut
	rules         map[string]int64
	roots         map[string]rootTally
	// successors leads from a record to the one that stands for it now, where that is another. It is nil unless it is wanted.
	successors map[*record]*record
}

// A rootTally counts a service's GenAI spans, and those whose trace has its root.
type rootTally struct{ all, rooted int }

// assemble counts each call once and sorts the spans into conversations, which are in no order yet.
func (l *loader) assemble(ctx context.Context) ([]*conversation, error) {
	tied := newTies(l.responses)
	l.responses = nil
	settlements := make([]settlement, len(l.index))
	err := inParallel(ctx, l.options.Workers, len(l.index), func(g *group, i int) error {
		g.settlement = &settlements[i]
		*g.settlement = settlement{conversations: map[conversationKey]*conversation{}, rules: map[string]int64{}, roots: map[string]rootTally{}}
		if l.successors != nil {
			g.successors = map[*record]*record{}
		}
		g.leftOut.Copies = l.index[i].stubCopies()
		for trace := range l.index[i].traces {
			if set := tied[trace]; set == nil {
				g.settle(&l.index, trace)
			} else if set[0] == trace {
				g.settle(&l.index, set...)
			}
		}
		return nil
	})
	var conversations []*conversation
	byKey := map[conversationKey]*conversation{}
	for i := range settlements {
		l.count(&settlements[i])
		for key, part := range settlements[i].conversations {
			if whole := byKey[key]; whole != nil {
				whole.entries = append(whole.entries, part.entries...)
				whole.start, whole.mayReread = min(whole.start, part.start), whole.mayReread || part.mayReread
			} else {
				byKey[key], conversations = part, append(conversations, part)
			}
		}
		settlements[i], l.index[i].stubs = settlement{}, nil
	}
	return conversations, err
}

// count adds what one shard had to the whole.
func (l *loader) count(s *settlement) {
	leftOut := &l.input.LeftOut
	leftOut.Copies += s.leftOut.Copies
	leftOut.Twins += s.leftOut.Twins
	leftOut.RepeatingParents += s.leftOut.RepeatingParents
	leftOut.OtherOperations += s.leftOut.OtherOperations
	for rules, spans := range s.rules {
		l.input.Rules[rules] += spans
		l.input.GenAISpans += spans
	}
	for service, tally := range s.roots {
		l.roots[service] = rootTally{l.roots[service].all + tally.all, l.roots[service].rooted + tally.rooted}
	}
	for from, to := range s.successors {
		l.successors[from] = to
	}
}

// settle adds the spans of some traces to the settlement.
func (g *group) settle(from *index, ids ...span.TraceID) {
	g.unpacker.Reset()
	g.nodes, g.placed, g.copies = g.nodes[:0], g.placed[:0], g.copies[:0]
	// Clearing a map would cost as much as the most that it has ever held.
	if g.changed == nil || len(g.changed) > 0 {
		g.mergedInto, g.changed = map[*judge.Digest]*judge.Digest{}, map[*judge.Digest]bool{}
	}
	for _, id := range ids {
		g.nodes = from.appendNodes(g.nodes, id, &g.unpacker)
	}
	g.mergeCopies()
	for t := range traces(g.nodes) {
		g.demoteWrappers(t)
	}
	g.mergeByResponse()
	for t := range traces(g.nodes) {
		g.mergeByShape(t)
		g.mergeToolRuns(t)
		members := g.members(t)
		for i, id := range t.conversationIDs() {
			if m := members[i]; m != nil {
				g.placed = append(g.placed, placement{conversationKey{m.Service, id}, m, t.nodes[i].record})
				g.note(m)
			}
		}
		g.countUsage(t, members)
	}
	for i := range g.placed {
		if p := &g.placed[i]; g.changed[p.Digest] {
			p.record = &record{Packed: g.packer.Pack(p.Digest)}
		}
	}
	g.enter()
	if len(g.changed) > 0 && g.successors != nil {
		g.noteSuccessors()
	}
}

func (g *group) note(m *member) {
	g.rules[m.Rules]++
	tally := g.roots[m.Service]
	tally.all++
	if m.rooted {
		tally.rooted++
	}
	g.roots[m.Service] = tally
}

// enter gives each member an entry in its conversation.
func (g *group) enter() {
	var c *conversation
	for i, p := range g.placed {
		if c == nil || c.conversationKey != p.conversationKey {
			if c = g.conversations[p.conversationKey]; c == nil {
				c = &conversation{conversationKey: p.conversationKey, start: p.Start, entries: make([]entry, 0, g.run(i))}
				g.conversations[c.conversationKey] = c
			}
		}
		if s := g.setting; s == nil || s.agent != p.agent || s.mismatch != p.mismatch || !slices.Equal(s.attributes, p.attributes) {
			g.setting = &setting{p.agent, p.attributes, p.mismatch}
		}
		c.entries = append(c.entries, entry{p.record, g.setting, p.role, p.rooted})
		c.start, c.mayReread = min(c.start, p.Start), c.mayReread || p.MayBeReread()
	}
}

// run counts the members from one on that are in its conversation.
func (g *group) run(from int) (n int) {
	for from+n < len(g.placed) && g.placed[from+n].conversationKey == g.placed[from].conversationKey {
		n++
	}
	return n
}

func (g *group) noteSuccessors() {
	standing := map[*judge.Digest]*record{}
	for _, p := range g.placed {
		standing[p.Digest] = p.record
	}
	for _, nodes := range [...][]node{g.nodes, g.copies} {
		for _, n := range nodes {
			if successor := standing[g.original(n.digest)]; successor != nil && successor != n.record {
				g.successors[n.record] = successor
			}
		}
	}
}
