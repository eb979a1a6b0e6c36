package ingest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

type unaccountedKey struct {
	reason tables.UnaccountedReason
	scope  string
}

// unaccountedSpans groups the spans that show a use of a model which no total includes.
type unaccountedSpans map[unaccountedKey]tables.Unaccounted

// add merges a group in. The example with the lowest ids is kept, so that the order of the input does not matter.
func (u unaccountedSpans) add(group tables.Unaccounted) {
	key := unaccountedKey{group.Reason, group.Scope}
	if kept, found := u[key]; found {
		if group.Spans += kept.Spans; digest.CompareKeys(kept.Example.Key(), group.Example.Key()) < 0 {
			group.Example = kept.Example
		}
	}
	u[key] = group
}

// sorted lists the groups, the largest first. It is never nil.
func (u unaccountedSpans) sorted() []tables.Unaccounted {
	list := slices.AppendSeq([]tables.Unaccounted{}, maps.Values(u))
	slices.SortFunc(list, func(a, b tables.Unaccounted) int {
		return cmp.Or(cmp.Compare(b.Spans, a.Spans), cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Reason, b.Reason))
	})
	return list
}

func (n *node) clues() *clues {
	if n.labels == nil {
		return nil
	}
	return n.labels.clues
}

// A spend is what some spans add to the totals, or say that they used.
type spend struct {
	spans         int
	input, output int64
}

func (s *spend) add(other spend) {
	s.spans, s.input, s.output = s.spans+other.spans, s.input+other.input, s.output+other.output
}

func spendOf(u *genai.Usage) spend {
	return spend{1, u.LeastInput().Value(), u.Output.Value()}
}

func (c *clues) spend() spend { return spend{1, c.tokens[inputTokens], c.tokens[outputTokens]} }

// covers reports whether s accounts for all of other.
func (s *spend) covers(other spend) bool {
	return s.spans > 0 && s.input >= other.input && s.output >= other.output
}

// findUnaccounted reports the spans of a trace whose clues nothing accounts for. A span is accounted for
// by the counted spans below it, whose total it is; by the call around it; or by a call with its very counts.
func findUnaccounted(t *trace, spans []countedSpan, merged *merger, to unaccountedSpans) {
	if !slices.ContainsFunc(t.nodes, func(n node) bool { return n.clues() != nil }) {
		return
	}
	// usage has that of each span which counts, itself or through its duplicate.
	usage, equalCalls := make([]*genai.Usage, len(t.nodes)), map[spend]int{}
	for i := range t.nodes {
		if n := &t.nodes[i]; isCall(n) || spans[i].role != noUsage {
			usage[i] = &merged.original(n.digest).Call.Usage
			equalCalls[spendOf(usage[i])]++
		}
	}
	suspects := t.suspects(usage)
	around, claimed := t.nearest(isCall), make([]spend, len(t.nodes))
	for _, i := range suspects {
		if around[i] >= 0 {
			claimed[around[i]].add(t.nodes[i].clues().spend())
		}
	}
	report := func(n *node, reason tables.UnaccountedReason, key string) {
		to.add(tables.Unaccounted{
			Reason: reason, Scope: n.clues().scope, Spans: 1,
			Example: tables.SpanExample{Trace: n.Trace, Span: n.Span, Name: n.clues().name, Attribute: key},
		})
	}
	if first := &t.nodes[0]; first.Key == t.nodes[len(t.nodes)-1].Key && first.clues() != nil && first.clues().summary {
		report(first, tables.TraceWithoutSpans, format.TraceSummaryKey)
	}
	for _, i := range suspects {
		n, c := &t.nodes[i], t.nodes[i].clues()
		switch at := around[i]; {
		case at >= 0 && new(spendOf(usage[at])).covers(claimed[at]):
		case c.tokenKey() == "":
			report(n, tables.ModelWithoutCall, c.modelKey)
		case at < 0 && equalCalls[c.spend()] > 0:
			equalCalls[c.spend()]--
		default:
			report(n, tables.TokensWithoutCall, c.tokenKey())
		}
	}
	for i := range t.nodes {
		if n := &t.nodes[i]; spans[i].role != noUsage && n.clues() != nil {
			if key := n.clues().unreadKey(usage[i]); key != "" {
				report(n, tables.UnreadTokens, key)
			} else if n.clues().block {
				report(n, tables.SplitReplies, n.clues().modelKey)
			}
		}
	}
}

// suspects lists the spans that have clues, do not count, and are no total of the spans below them.
func (t *trace) suspects(usage []*genai.Usage) (found []int) {
	below := make([]spend, len(t.nodes))
	for _, i := range slices.Backward(t.downward) {
		n, sum := &t.nodes[i], below[i]
		isCopy := i > 0 && t.nodes[i-1].Key == n.Key
		switch c := n.clues(); {
		case usage[i] != nil:
			sum.add(spendOf(usage[i]))
		case c == nil || c.summary || isCopy || sum.covers(c.spend()):
		default:
			found, sum = append(found, i), spend{1, max(sum.input, c.spend().input), max(sum.output, c.spend().output)}
		}
		if parent := t.parents[i]; parent >= 0 {
			below[parent].add(sum)
		}
	}
	return found
}
