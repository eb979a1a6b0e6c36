package ledger

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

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

// A preamble is the tools and system prompt that open a request, which conversations may share in the cache.
type preamble struct {
	route         Route
	system, tools uint64
}

func preambleOf(call *tables.Call) preamble {
	return preamble{RouteOf(call), call.SystemHash, call.ToolsHash}
}

// A sharedRead is the most that a thread's first call read of a preamble, and the last time that one did.
type sharedRead struct {
	tokens int64
	last   time.Time
}

// A wasteMeter sums waste by heading.
type wasteMeter struct {
	// replays and shared cover all conversations, since a request may be replayed, or a write read, in another one.
	replays retries.Replays
	shared  map[preamble]sharedRead
	sums    map[wasteKey]*Waste
	// touched has the series that have a call in a conversation that was added.
	touched map[*retries.Series]bool
}

func newWasteMeter(all *tables.Set) *wasteMeter {
	w := &wasteMeter{retries.Find(all), map[preamble]sharedRead{}, map[wasteKey]*Waste{}, map[*retries.Series]bool{}}
	for c := range all.Scan(tables.Selection{tables.Calls: {
		tables.ProviderColumn, tables.ModelColumn, tables.ServerColumn, tables.SystemHashColumn, tables.ToolsHashColumn,
		tables.StartColumn, tables.CacheReadColumn, tables.PreviousColumn,
	}}) {
		for i := range c.Calls {
			call := &c.Calls[i]
			if read := call.Usage.CacheRead.Value(); read > 0 && !call.Prefix.Previous.Known() {
				shared := w.shared[preambleOf(call)]
				shared.tokens = max(shared.tokens, read)
				if tables.Dated(call.Start) && call.Start.After(shared.last) {
					shared.last = call.Start
				}
				w.shared[preambleOf(call)] = shared
			}
		}
	}
	return w
}

func (w *wasteMeter) add(c *conversation) {
	faults := retries.ReplyFaults(c.Conversation)
	for i := range c.steps {
		s := &c.steps[i]
		if series, _ := w.replays.Of(s.Call); series != nil {
			w.touched[series] = true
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
func (w *wasteMeter) ranked() ([]*Waste, []*retries.Series) {
	sums := sortedValues(w.sums, func(a, b *Waste) int {
		return cmp.Or(ByLoss(a.Loss, b.Loss), cmp.Compare(a.Heading, b.Heading), cmp.Compare(a.Layer, b.Layer))
	})
	return sums, slices.DeleteFunc(w.replays.Series, func(s *retries.Series) bool { return !w.touched[s] })
}

// classify returns what a call wasted. The heading is empty if that is nothing. faults are the conversation's ReplyFaults.
func (w *wasteMeter) classify(c *tables.Conversation, s *step, faults map[span.Key]*tables.Verdict) (wasteKey, Loss) {
	_, replayed := w.replays.Of(s.Call)
	fault := faults[s.Key()]
	rejected := fault != nil && fault.Verdict == layers.Rejected
	whole := LossOf(s.Usage.Input.Plus(s.Usage.Output), s.Cost.USD)
	switch {
	case replayed:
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
	furthest := s.laterRead.Value()
	if shared := w.shared[preambleOf(s.Call)]; shared.last.After(s.Start) {
		furthest = max(furthest, shared.tokens)
	}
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

func wasteBlocks(waste []*Waste, replays []*retries.Series, rows int) []report.Block {
	blocks := report.Listed(waste, len(waste), report.Columns("Heading", ">Calls", ">Tokens", ">Cost", "First trace"), func(w *Waste) []report.Cell {
		return []report.Cell{report.Text(w.text()), report.Int(w.Calls), report.Count(w.Tokens), w.CostCell(), w.Example.traceCell()}
	})
	columns := report.Columns("Replayed after", "Model", ">Replays", ">Traces", ">Over", "First trace")
	return append(blocks, report.Listed(replays, rows, columns, func(s *retries.Series) []report.Cell {
		return []report.Cell{
			report.Text(s.Failure), report.Text(s.Model), report.Int(s.Replays), report.Int(s.Traces), report.Seconds(tables.Seconds(s.First, s.Last)),
			Example{TraceID: s.TraceID, SpanID: s.SpanID}.traceCell(),
		}
	})...)
}
