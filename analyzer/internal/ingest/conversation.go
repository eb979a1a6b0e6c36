package ingest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge"
)

// A member is a GenAI span that counts, with what its trace says about it.
type member struct {
	*judge.Digest
	// agent is the span's own agent, or that of its nearest ancestor that names one.
	agent string
	// attributes has the values of the kept attributes, or is nil.
	attributes []string
	mismatch   *tables.Mismatch
	role       role
	// rooted is true if its trace has its root span.
	rooted bool
}

type conversationKey struct{ service, id string }

type conversation struct {
	conversationKey
	members []*member
}

// A rootTally counts a service's GenAI spans, and those whose trace has its root.
type rootTally struct{ all, rooted int }

// assemble counts each call once and sorts the spans into conversations, the earliest first.
func (l *loader) assemble() []*conversation {
	for t := range traces(l.nodes) {
		t.demoteWrappers()
	}
	l.mergeByResponse()
	byKey := map[conversationKey]*conversation{}
	for t := range traces(l.nodes) {
		l.mergeByShape(t)
		l.mergeToolRuns(t)
		members := l.members(t)
		for i, id := range t.conversationIDs() {
			m := members[i]
			if m == nil {
				continue
			}
			key := conversationKey{m.Service, id}
			if byKey[key] == nil {
				byKey[key] = &conversation{conversationKey: key}
			}
			byKey[key].members = append(byKey[key].members, m)
			l.note(m)
		}
		l.countUsage(t, members)
	}
	conversations := slices.Collect(maps.Values(byKey))
	for _, c := range conversations {
		slices.SortStableFunc(c.members, func(a, b *member) int { return judge.Order(a.Digest, b.Digest) })
	}
	slices.SortFunc(conversations, func(a, b *conversation) int {
		return cmp.Or(cmp.Compare(a.members[0].Start, b.members[0].Start), cmp.Compare(a.service, b.service), cmp.Compare(a.id, b.id))
	})
	return conversations
}

func (l *loader) note(m *member) {
	l.input.GenAISpans++
	l.input.Rules[m.Rules]++
	tally := l.roots[m.Service]
	tally.all++
	if m.rooted {
		tally.rooted++
	}
	l.roots[m.Service] = tally
}

// members returns a member for each node that counts, and nil for the others.
func (l *loader) members(t *trace) []*member {
	members := make([]*member, len(t.nodes))
	named := t.nearest(func(n *node) bool { return n.digest != nil && n.digest.Agent != "" })
	attributes, rooted := t.attributes(), t.rooted()
	for i, n := range t.nodes {
		if n.digest == nil || l.mergedInto[n.digest] != nil {
			continue
		}
		m := &member{Digest: n.digest, agent: n.digest.Agent, attributes: attributes[i], rooted: rooted}
		if m.agent == "" && named[i] >= 0 {
			m.agent = t.nodes[named[i]].digest.Agent
		}
		members[i] = m
	}
	return members
}

// conversationIDs returns each node's conversation: the id on the span, else on
// its nearest ancestor, else on the trace's earliest span with one, else the trace id.
func (t *trace) conversationIDs() []string {
	ids := make([]string, len(t.nodes))
	var earliest *node
	for _, i := range t.downward {
		n := &t.nodes[i]
		if ids[i] = n.conversation(); ids[i] != "" {
			if earliest == nil || compareCopies(n, earliest) < 0 {
				earliest = n
			}
		} else if parent := t.parents[i]; parent >= 0 {
			ids[i] = ids[parent]
		}
	}
	fallback := t.nodes[0].Trace.String()
	if earliest != nil {
		fallback = earliest.conversation()
	}
	for i := range ids {
		ids[i] = cmp.Or(ids[i], fallback)
	}
	return ids
}

func (n *node) conversation() string {
	switch {
	case n.digest != nil:
		return n.digest.Conversation
	case n.labels != nil:
		return n.labels.conversation
	}
	return ""
}
