package ledger

import (
	"cmp"
	"sort"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/retries"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/tool"
)

// A Heading is a kind of waste.
type Heading string

// The headings. A call counts under the first that fits.
const (
	// Replayed: the same request, sent again after a failure, failed in the same way.
	Replayed Heading = "replayed"
	// Storm: the reply repeats a tool call once too often.
	Storm Heading = "storm"
	// NeedlessRetry: the call retries a reply that had a repair.
	NeedlessRetry Heading = "needless_retry"
	// RejectedOutput: a layer rejected the reply.
	RejectedOutput Heading = "rejected_output"
	// UnreadWrite: the call wrote to the cache what nothing read.
	UnreadWrite Heading = "unread_cache_write"
)

// Waste sums the calls under one heading. For UnreadWrite the loss is the
// unread tokens and their price above plain input; for the others, the whole call.
type Waste struct {
	Heading Heading `json:"heading"`
	// Layer is set for RejectedOutput.
	Layer digest.Layer `json:"layer,omitempty"`
	Loss
	// Example is the first such call.
	Example Example `json:"example"`
}

type wasteKey struct {
	heading Heading
	layer   digest.Layer
}

// A wasteMeter sums waste by heading.
type wasteMeter struct {
	// replays and shared cover all conversations, since a request may be replayed, or a write read, in another one.
	replays *retries.Replays
	shared  sharedReads
	sums    map[wasteKey]*Waste
	// touched has the numbers of the series that have a call in a conversation that was added. It is nil if all will be.
	touched map[int]bool
}

// newWasteMeter returns a meter for all conversations of a set, or for only some.
func newWasteMeter(all *tables.Set, some bool) *wasteMeter {
	w := &wasteMeter{replays: retries.Find(all), shared: findSharedReads(all), sums: map[wasteKey]*Waste{}}
	if some {
		w.touched = map[int]bool{}
	}
	return w
}

func (w *wasteMeter) add(c *conversation) {
	faults := retries.ReplyFaults(c.Conversation)
	for i := range c.steps {
		s := &c.steps[i]
		if w.touched != nil {
			w.touched[w.replays.Of(s.Call).Series] = true
		}
		if key, loss := w.classify(c.Conversation, s, faults); key.heading != "" {
			if w.sums[key] == nil {
				w.sums[key] = &Waste{Heading: key.heading, Layer: key.layer, Example: ExampleOf(c.Conversation, &s.Place)}
			}
			w.sums[key].Add(loss)
		}
	}
}

// ranked returns the sums, the largest first, and the series of replays behind them.
func (w *wasteMeter) ranked(store *overflow.Store) ([]*Waste, *overflow.List[retries.Series]) {
	sums := sortedValues(w.sums, func(a, b *Waste) int {
		return cmp.Or(ByLoss(a.Loss, b.Loss), cmp.Compare(a.Heading, b.Heading), cmp.Compare(a.Layer, b.Layer))
	})
	if w.touched == nil {
		return sums, w.replays.Series
	}
	touched := overflow.NewList[retries.Series](store)
	for series := range w.replays.Series.All {
		if w.touched[series.Number()] {
			touched.Append(series)
		}
	}
	return sums, touched
}

// classify returns what a call wasted. The heading is empty if that is nothing. faults are the conversation's ReplyFaults.
func (w *wasteMeter) classify(c *tables.Conversation, s *step, faults map[span.Key]*tables.Verdict) (wasteKey, Loss) {
	fault := faults[s.Key()]
	rejected := fault != nil && fault.Verdict == layers.Rejected
	whole := LossOf(s.Usage.Input.Plus(s.Usage.Output), s.Cost.USD)
	switch {
	case w.replays.Of(s.Call).Replayed:
		return wasteKey{heading: Replayed}, whole
	case rejected && fault.Reason == tool.ReasonStorm:
		return wasteKey{heading: Storm}, whole
	case s.previous != nil && s.previous.Repairable && isRetry(c, s, faults[s.previous.Key()]):
		return wasteKey{heading: NeedlessRetry}, whole
	case rejected:
		return wasteKey{RejectedOutput, fault.Layer}, whole
	}
	if loss := w.unreadWrite(c, s); loss.Tokens.Value() != 0 {
		return wasteKey{heading: UnreadWrite}, loss
	}
	return wasteKey{}, Loss{}
}

// isRetry reports whether the trace shows that the application gave up on the previous reply and asked again.
// Where it may have repaired the reply itself and gone on, the answer is no.
func isRetry(c *tables.Conversation, s *step, fault *tables.Verdict) bool {
	p := s.previous
	switch {
	case fault == nil || s.Gap:
		return false
	case s.RequestHash != 0 && s.RequestHash == p.RequestHash:
		return true
	case s.Turn != p.Turn || s.Prefix.Change != tables.Extends:
		return false
	case fault.Layer == passes.Output:
		return p.ToolCalls == 0
	}
	first := sort.Search(len(c.ToolRuns), func(i int) bool { return !c.ToolRuns[i].Start.Before(p.Start) })
	for i := first; i < len(c.ToolRuns) && !c.ToolRuns[i].Start.After(s.Start); i++ {
		if !c.ToolRuns[i].Failed {
			return false
		}
	}
	return len(c.ToolRuns) > 0 && s.ToolCalls > 0
}

// unreadWrite returns what a call wrote beyond the furthest point that a later call read.
func (w *wasteMeter) unreadWrite(c *tables.Conversation, s *step) Loss {
	last := s.Context() // What an earlier pass wrote, the next one read.
	written := last.CacheWrite.Value()
	readerMayBeMissing := c.Sampled() || c.Gap || s.next == nil && (c.Unfinished || c.Continued) || s.next != nil && !s.laterRead.Known()
	if written == 0 || s.Aggregate || !tables.Dated(s.Start) || readerMayBeMissing {
		return Loss{}
	}
	furthest := max(s.laterRead.Value(), w.shared.after(s.Call))
	unread := min(max(last.CacheRead.Value()+written-furthest, 0), written)
	var premium usd.Amount
	if s.Cost.Priced() {
		premium = usd.Of(float64(unread) * max(s.WriteRate()-s.Cost.Tariff.Input, 0))
	}
	return LossOf(count.Of(unread), premium)
}

var headingTexts = map[Heading]string{
	Replayed: "replayed after the same failure", Storm: "storm of one tool call", NeedlessRetry: "retry that a repair would have spared",
	RejectedOutput: "rejected by layer", UnreadWrite: "cache write never read",
}

var headingAdvice = map[Heading]string{
	Replayed: "Stop sending a request again after it fails in the same way", Storm: "Refuse a tool call that repeats the ones before",
	NeedlessRetry: "Repair a faulty reply in place of asking again", RejectedOutput: "Fix the prompt or schema behind replies that are rejected",
	UnreadWrite: "Stop writing to the cache what no later call reads",
}

// Advice says how to avoid the waste.
func (w *Waste) Advice() string {
	return headingAdvice[w.Heading] + " (" + strings.TrimSuffix(report.Plural(w.Calls, "call")+", "+string(w.Layer), ", ") + ")."
}

func (w *Waste) text() string {
	return strings.TrimSpace(headingTexts[w.Heading] + " " + string(w.Layer))
}

func wasteBlocks(waste []*Waste, replays *overflow.List[retries.Series], rows int) []report.Block {
	blocks := report.Listed(waste, len(waste), report.Columns("Heading", ">Calls", ">Tokens", ">Cost", "First trace"), func(w *Waste) []report.Cell {
		return []report.Cell{report.Text(w.text()), report.Int(w.Calls), report.Count(w.Tokens), w.CostCell(), w.Example.traceCell()}
	})
	columns := report.Columns("Replayed after", "Model", ">Replays", ">Traces", ">Over", "First trace")
	return append(blocks, report.Streamed(replays, rows, columns, func(s retries.Series) []report.Cell {
		return []report.Cell{
			report.Text(s.Failure), report.Text(s.Model), report.Int(s.Replays), report.Int(s.Traces), report.Seconds(tables.Seconds(s.First, s.Last)),
			Example{TraceID: s.TraceID, SpanID: s.SpanID}.traceCell(),
		}
	})...)
}
