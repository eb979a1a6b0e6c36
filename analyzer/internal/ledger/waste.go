package ledger

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/replay"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge"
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
	Layer judge.Layer `json:"layer,omitempty"`
	Loss
	// Example is the first such call.
	Example Example `json:"example"`
}

type wasteKey struct {
	heading Heading
	layer   judge.Layer
}

// A preamble is the start of a prompt, which conversations may share in the cache.
type preamble struct {
	route         Route
	system, tools uint64
}

func preambleOf(call *tables.Call) preamble {
	return preamble{routeOf(call), call.SystemHash, call.ToolsHash}
}

// A sharedRead is the most that a thread's first call read of a preamble, and the last time that one did.
type sharedRead struct {
	tokens int64
	last   time.Time
}

// A wasteMeter must survey every conversation before it is asked about any.
type wasteMeter struct {
	replays replay.Replays
	shared  map[preamble]sharedRead
	sums    map[wasteKey]*Waste
}

func (w *wasteMeter) survey(c *tables.Conversation) {
	for i := range c.Calls {
		call := &c.Calls[i]
		if read := call.Usage.CacheRead.Value(); read > 0 && !call.Prefix.Previous.Known() {
			shared := w.shared[preambleOf(call)]
			shared.tokens = max(shared.tokens, read)
			if call.Start.After(shared.last) {
				shared.last = call.Start
			}
			w.shared[preambleOf(call)] = shared
		}
	}
}

// wasted is what one call wasted.
type wasted struct {
	wasteKey
	loss Loss
}

// find returns the waste of those calls of a conversation that have any.
func (w *wasteMeter) find(c *tables.Conversation, steps []step) map[*step]wasted {
	found, faults := map[*step]wasted{}, replay.ReplyFaults(c)
	for i := range steps {
		s := &steps[i]
		key, loss := w.wholeCall(c, s, faults), LossOf(s.Usage.Input.Plus(s.Usage.Output), s.Cost.USD)
		if key.heading == "" {
			if key.heading, loss = UnreadWrite, w.unreadWrite(c, s); loss.Tokens.Value() == 0 {
				continue
			}
		}
		found[s] = wasted{key, loss}
	}
	return found
}

// add counts a conversation's waste.
func (w *wasteMeter) add(c *tables.Conversation, steps []step) {
	found := w.find(c, steps)
	for i := range steps {
		waste, wastes := found[&steps[i]]
		if !wastes {
			continue
		}
		if w.sums[waste.wasteKey] == nil {
			w.sums[waste.wasteKey] = &Waste{Heading: waste.heading, Layer: waste.layer, Example: ExampleOf(c, &steps[i].Place)}
		}
		w.sums[waste.wasteKey].Add(waste.loss)
	}
}

func (w *wasteMeter) wholeCall(c *tables.Conversation, s *step, faults map[span.Key]*tables.Verdict) wasteKey {
	_, replayed := w.replays.Of(s.Call)
	fault := faults[replay.Key(&s.Place)]
	rejected := fault != nil && fault.Verdict == layers.Rejected
	switch {
	case replayed:
		return wasteKey{heading: Replayed}
	case rejected && fault.Reason == tool.ReasonStorm:
		return wasteKey{heading: Storm}
	case s.previous != nil && s.previous.Repairable && retries(c, s, faults[replay.Key(&s.previous.Place)]):
		return wasteKey{heading: NeedlessRetry}
	case rejected:
		return wasteKey{RejectedOutput, fault.Layer}
	}
	return wasteKey{}
}

// retries reports whether the trace shows that the application gave up on the previous reply and asked again.
// Where it may have repaired the reply itself and gone on, the answer is no.
func retries(c *tables.Conversation, s *step, fault *tables.Verdict) bool {
	p := s.previous
	switch {
	case fault == nil || s.Gap:
		return false
	case s.RequestHash != 0 && s.RequestHash == p.RequestHash:
		return true
	case s.Turn != p.Turn || s.Prefix.Change != tables.Extends:
		return false
	case fault.Layer == judge.Output:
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
	written := s.Usage.CacheWrite.Value()
	unseen := totals.Sampled(c) || s.next == nil && (c.Unfinished || c.Continued) || s.next != nil && !s.laterRead.Known()
	if written == 0 || s.Aggregate || unseen {
		return Loss{}
	}
	furthest := s.laterRead.Value()
	if shared := w.shared[preambleOf(s.Call)]; shared.last.After(s.Start) {
		furthest = max(furthest, shared.tokens)
	}
	unread := min(max(s.Usage.CacheRead.Value()+written-furthest, 0), written)
	var premium usd.Amount
	if s.Cost.Priced() {
		premium = usd.Of(float64(unread) * max(s.writeRate()-s.Cost.Tariff.Rates.Input, 0))
	}
	return LossOf(count.Of(unread), premium)
}

func (w *wasteMeter) ranked() []*Waste {
	ranked := values(w.sums)
	slices.SortFunc(ranked, func(a, b *Waste) int {
		return cmp.Or(ByLoss(a.Loss, b.Loss), cmp.Compare(a.Heading, b.Heading), cmp.Compare(a.Layer, b.Layer))
	})
	return ranked
}
