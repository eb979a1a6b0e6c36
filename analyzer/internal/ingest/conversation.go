package ingest

import (
	"cmp"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge"
)

// A member is a GenAI span that counts, with what its trace says about it.
type member struct {
	*judge.Digest
	setting
	role role
	// rooted is true if its trace has its root span.
	rooted bool
}

// A setting is the part of a member that it mostly has in common with its neighbours.
type setting struct {
	// agent is the span's own agent, or that of its nearest ancestor that names one.
	agent string
	// attributes has the values of the kept attributes, or is nil.
	attributes []string
	mismatch   *tables.Mismatch
}

// An entry is a member with its digest still packed.
type entry struct {
	record  *record
	setting *setting
	role    role
	rooted  bool
}

type conversationKey struct{ service, id string }

type conversation struct {
	conversationKey
	entries []entry
	// start is that of its earliest span.
	start int64
	// mayReread is true if the fold may need the content of one of its tool runs.
	mayReread bool
}

// members returns a member for each node that counts, and nil for the others.
func (g *group) members(t *trace) []*member {
	members, all := make([]*member, len(t.nodes)), make([]member, len(t.nodes))
	named := t.nearest(func(n *node) bool { return n.digest != nil && n.digest.Agent != "" })
	attributes, rooted := t.attributes(), t.rooted()
	for i, n := range t.nodes {
		if n.digest == nil || g.mergedInto[n.digest] != nil {
			continue
		}
		m := &all[i]
		*m = member{Digest: n.digest, setting: setting{agent: n.digest.Agent, attributes: attributes[i]}, rooted: rooted}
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
			if earliest == nil || n.before(earliest) {
				earliest = n
			}
		} else if parent := t.parents[i]; parent >= 0 {
			ids[i] = ids[parent]
		}
	}
	var fallback string
	if earliest != nil {
		fallback = earliest.conversation()
	} else {
		fallback = t.nodes[0].Trace.String()
	}
	for i := range ids {
		ids[i] = cmp.Or(ids[i], fallback)
	}
	return ids
}

// before puts GenAI spans first, and among them the earlier and then the longer.
func (n *node) before(other *node) bool {
	a, b := n.digest, other.digest
	if a == nil || b == nil {
		return a != nil
	}
	return a.Start < b.Start || a.Start == b.Start && a.End > b.End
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
