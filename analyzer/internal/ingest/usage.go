package ingest

import (
	"math"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/timeline"
)

// maxOrphanParents is how many of a trace's agent spans are tried as the parent of an orphan.
const maxOrphanParents = 1024

// A subtotal is the usage of the calls below one span.
type subtotal struct {
	input, output count.Count
	last          *digest.Digest
	calls         int
	// partial is true if the sum lacks calls that count under another agent span, which has their duplicates.
	partial bool
	// estimated is true if the sum includes estimates.
	estimated bool
}

func (s *subtotal) addCall(d *digest.Digest) {
	s.add(subtotal{input: inputOf(d), output: d.Call.Usage.Output, last: d, calls: 1, estimated: d.Call.Usage.Estimated()})
}

func (s *subtotal) add(other subtotal) {
	s.input, s.output = s.input.Plus(other.input), s.output.Plus(other.output)
	s.calls, s.partial, s.estimated = s.calls+other.calls, s.partial || other.partial, s.estimated || other.estimated
	if s.last == nil || other.last != nil && timeline.Order(s.last, other.last) < 0 {
		s.last = other.last
	}
}

func (s *subtotal) known() bool { return s.input.Known() || s.output.Known() }

func inputOf(d *digest.Digest) count.Count { return d.Call.Usage.LeastInput() }

func reportsUsage(n *node) bool {
	return n.digest != nil && n.digest.Call != nil && !isPass(n) && (inputOf(n.digest).Known() || n.digest.Call.Usage.Output.Known())
}

func reportsOtherUsage(n *node) bool { return reportsUsage(n) && !isCall(n) }

// countUsage gives each of a trace's spans its role, so that no token counts twice: a span
// adds its usage only if nothing below it reports any.
func countUsage(t *trace, spans []countedSpan, merged *merger, to *grouping) {
	t.adoptOrphans()
	embedded := countEmbeddings(t, spans)
	for i := range t.nodes {
		if isCall(&t.nodes[i]) {
			spans[i].role = request
		}
	}
	if slices.ContainsFunc(t.nodes, func(n node) bool { return reportsOtherUsage(&n) }) {
		countOtherUsage(t, spans, embedded, merged, to)
	}
}

// countOtherUsage is countUsage for the spans that are no calls. Where a parent disagrees
// with what is below it, the calls are believed and the parent gets a mismatch.
func countOtherUsage(t *trace, spans []countedSpan, embedded []count.Count, merged *merger, to *grouping) {
	leftOut, above := &to.leftOut, t.nearest(reportsUsage)
	below := make([]subtotal, len(t.nodes))
	agents := t.nearest(reportsOtherUsage)
	countedUnder := map[*digest.Digest]int{}
	// own has each agent's calls without those of its tools and sub-agents, which most frameworks leave out of its sum.
	owners := t.nearest(func(n *node) bool {
		return reportsOtherUsage(n) || n.digest != nil && n.digest.Kind == genai.ToolRun
	})
	own := make([]subtotal, len(t.nodes))
	for at := len(t.downward) - 1; at >= 0; at-- {
		i := t.downward[at]
		n, sum := &t.nodes[i], below[i]
		if n.digest == nil || n.digest.Call == nil {
			continue
		}
		original := merged.original(n.digest)
		switch {
		case isCall(n):
			// A duplicate stands in for its original, which may be elsewhere in the tree.
			if agent, counted := countedUnder[original]; counted {
				sum.partial = sum.partial || agent != agents[i]
			} else if agents[i] >= 0 {
				countedUnder[original] = agents[i]
				sum.addCall(original)
				own[owners[i]].addCall(original)
			}
		case !reportsUsage(n) || spans[i].Digest == nil:
		case isEmbedding(n), sumsEmbeddings(n.digest, &sum, embedded[i]):
			leftOut.OtherOperations++
			to.embeddingSpans++
		case n.digest.Call.Usage.Output.Value() == 0 && (n.digest.Kind != genai.Container || genai.GeneratesNothing(n.digest.Model())):
			leftOut.OtherOperations++
		case sum.known() || sum.partial:
			leftOut.RepeatingParents++
			sum.takeCacheReads(n.digest)
			spans[i].mismatch = mismatchOfAny(n.digest, own[i], sum, embedded[i])
		default:
			// With nothing below it, only an agent's span is taken for a total of calls that were not seen.
			if spans[i].role = aggregate; n.digest.Model() != "" && n.digest.Operation != genai.OperationAgent {
				spans[i].role = request
			}
			sum.addCall(n.digest)
		}
		if above[i] >= 0 {
			below[above[i]].add(sum)
		}
	}
}

// sumsEmbeddings reports whether a span's usage is only that of the embeddings below it.
func sumsEmbeddings(d *digest.Digest, calls *subtotal, embedded count.Count) bool {
	return d.Call.Usage.Output.Value() == 0 && !calls.known() && digest.Agree(inputOf(d), embedded)
}

// mismatchOfAny is the mismatch with all of a parent's calls, unless it sums only its own, or all and the embeddings below it.
func mismatchOfAny(parent *digest.Digest, own, all subtotal, embedded count.Count) *tables.Mismatch {
	withEmbeddings := all
	withEmbeddings.input = all.input.Plus(embedded)
	if own.known() && mismatch(parent, &own) == nil || mismatch(parent, &withEmbeddings) == nil {
		return nil
	}
	return mismatch(parent, &all)
}

// mismatch compares a parent's usage with its calls'. It returns nil if they agree, or cannot be compared.
func mismatch(parent *digest.Digest, sum *subtotal) *tables.Mismatch {
	if sum.partial || sum.estimated || parent.Call.Usage.Estimated() {
		return nil
	}
	input := inputOf(parent)
	if !parent.Call.Usage.Input.Known() && input.Value() <= sum.input.Value() {
		input = count.Count{} // It is a lower bound, and holds.
	}
	for _, counter := range []struct {
		name                   string
		reported, actual, last count.Count
	}{
		{"input_tokens", input, sum.input, inputOf(sum.last)},
		{"output_tokens", parent.Call.Usage.Output, sum.output, sum.last.Call.Usage.Output},
	} {
		if counter.reported.Known() && counter.actual.Known() && counter.reported != counter.actual {
			return &tables.Mismatch{
				Counter: counter.name, Calls: sum.calls,
				Reported: counter.reported.Value(), Actual: counter.actual.Value(), Last: counter.last.Value(),
			}
		}
	}
	return nil
}

// adoptOrphans puts each call whose parent span is missing under the shortest
// agent span with usage that ran around it. Left apart, both would be counted.
func (t *trace) adoptOrphans() {
	var agents []int
	for i := range t.nodes {
		if n := &t.nodes[i]; reportsUsage(n) && n.digest.Kind == genai.Container && len(agents) < maxOrphanParents {
			agents = append(agents, i)
		}
	}
	if len(agents) == 0 {
		return
	}
	above := t.nearest(reportsUsage)
	for i := range t.nodes {
		if above[i] != missingParent || !isCall(&t.nodes[i]) {
			continue
		}
		call, shortest := t.nodes[i].digest, int64(math.MaxInt64)
		for _, at := range agents {
			agent := t.nodes[at].digest
			if length := agent.End - agent.Start; agent.Start <= call.Start && call.End <= agent.End && length < shortest {
				t.parents[i], shortest = at, length
			}
		}
	}
	t.orderDownward()
}
