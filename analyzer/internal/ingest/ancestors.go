package ingest

import (
	"cmp"
	"slices"
)

// spansOf returns a countedSpan for each node, with what the trace says of it.
// That of a node which is not GenAI, or was merged into another, has no Digest.
func spansOf(t *trace, merged *merger) []countedSpan {
	spans, facts := make([]countedSpan, len(t.nodes)), make([]traceFacts, len(t.nodes))
	named := t.nearest(func(n *node) bool { return n.digest != nil && n.digest.Agent != "" })
	attributes, hasRoot := t.attributes(), slices.Contains(t.parents, noParent)
	for i, n := range t.nodes {
		if n.digest == nil || merged.mergedInto[n.digest] != nil {
			continue
		}
		facts[i] = traceFacts{agent: n.digest.Agent, attributes: attributes[i]}
		if n.digest.Agent == "" && named[i] >= 0 {
			facts[i].agent = t.nodes[named[i]].digest.Agent
		}
		spans[i] = countedSpan{Digest: n.digest, traceFacts: &facts[i], hasRoot: hasRoot}
	}
	return spans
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
	fallback := t.nodes[0].Trace.String()
	if earliest != nil {
		fallback = earliest.conversation()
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

// attributes returns the values of Options.Attributes for each node: from the span,
// else its nearest ancestor, else its resource, else from the other spans of
// the trace if they agree, as when a grader's span carries the outcome.
func (t *trace) attributes() [][]string {
	values := make([][]string, len(t.nodes))
	for _, i := range t.downward {
		if parent := t.parents[i]; parent >= 0 {
			values[i] = values[parent]
		}
		if labels := t.nodes[i].labels; labels != nil {
			values[i] = overlay(labels.own, values[i])
		}
	}
	agreed := t.agreedAttributes()
	for i, n := range t.nodes {
		if n.labels != nil {
			values[i] = overlay(values[i], n.labels.resource)
		}
		values[i] = overlay(values[i], agreed)
	}
	return values
}

// agreedAttributes returns the values on which all spans that carry the attribute agree.
func (t *trace) agreedAttributes() []string {
	var agreed []string
	var disputed []int
	for _, n := range t.nodes {
		if n.labels == nil {
			continue
		}
		agreed = overlay(agreed, n.labels.own)
		for at, value := range n.labels.own {
			if value != "" && value != agreed[at] && !slices.Contains(disputed, at) {
				disputed = append(disputed, at)
			}
		}
	}
	agreed = slices.Clone(agreed)
	for _, at := range disputed {
		agreed[at] = ""
	}
	return agreed
}

// overlay returns values with its gaps filled from fallback. It changes neither.
func overlay(values, fallback []string) []string {
	if values == nil {
		return fallback
	}
	shared := true
	for at, value := range fallback {
		if values[at] == "" && value != "" {
			if shared {
				values, shared = slices.Clone(values), false
			}
			values[at] = value
		}
	}
	return values
}
