package ledger

import (
	"math"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A Compaction is a call whose history was shortened.
type Compaction struct {
	Example
	// Saved is how much smaller the prompt is than the previous one.
	Saved int64 `json:"tokens_saved"`
	// Rewritten tokens could have been read from the cache without it. RewriteCost is their price above a read.
	Rewritten   count.Count `json:"rewritten_tokens"`
	RewriteCost usd.Amount  `json:"rewrite_cost_usd"`
	// Savings is what the saved tokens would have cost in this call and the thread's later ones, up to its next compaction.
	Savings usd.Amount `json:"savings_usd"`
	// PaidBackTurns is after how many more turns the savings had covered the rewrite; 0 is within the same turn.
	PaidBackTurns count.Count `json:"paid_back_after_turns"`
	// CallsShort is how many more calls it would have taken, if it did not pay back.
	CallsShort count.Count `json:"calls_short_of_payback"`
}

// compacts reports whether the span says so, or a history that is carried on was rewritten and lost at least a tenth of its tokens.
func (s *step) compacts() bool {
	after := s.Context().Input.Value()
	if s.previous == nil || s.Gap || after == 0 || after >= s.previousInput() || s.modelChanged() {
		return false
	}
	rewritten := s.Prefix.Change == tables.MessagesChanged ||
		s.Prefix.Change == tables.SystemChanged && s.Prefix.Messages.Value() < s.previous.Prefix.Messages.Value()
	return s.Flags&digest.Compacted != 0 || rewritten && s.Flags&digest.CarriesHistory != 0 && 10*after <= 9*s.previousInput()
}

func compactionsIn(c *conversation) (found []Compaction) {
	for _, s := range c.byTurn {
		if s.compacts() {
			found = append(found, compactionOf(c.Conversation, s))
		}
	}
	return found
}

func compactionOf(c *tables.Conversation, s *step) Compaction {
	after := s.Context()
	result := Compaction{Example: ExampleOf(c, &s.Place), Saved: s.previousInput() - after.Input.Value()}
	if !after.CacheRead.Known() {
		return result
	}
	rewritten, cost := s.unread(after)
	caching := s.previous.UsedCache()
	if !caching && cost.Known() {
		cost = usd.Of(0)
	}
	if !caching {
		rewritten = 0
	}
	if result.Rewritten, result.RewriteCost = count.Of(rewritten), cost; !cost.Known() {
		return result
	}
	var savings, each float64
	for later := s; later != nil && (later == s || !later.compacts()); later = later.next {
		if !later.Cost.Priced() {
			continue
		}
		// The saved tokens would have been read wherever the rest of the prompt was.
		rate := later.Cost.Tariff.Input
		if later == s && caching || later != s && later.comparable() && later.miss == nil {
			rate = later.Cost.Tariff.CacheRead
		}
		each = float64(result.Saved) * rate
		if savings += each; savings >= cost.Value() && !result.PaidBackTurns.Known() {
			result.PaidBackTurns = count.Of(int64(later.Turn - s.Turn))
		}
	}
	result.Savings = usd.Of(savings)
	if !result.PaidBackTurns.Known() && each > 0 {
		result.CallsShort = count.Of(int64(math.Ceil((cost.Value() - savings) / each)))
	}
	return result
}

func compactionBlocks(compactions *overflow.List[Compaction], rows int) []report.Block {
	columns := report.Columns("Trace", ">Turn", ">Tokens saved", ">Rewritten", ">Rewrite cost", ">Savings", "Paid back")
	return report.Streamed(compactions, rows, columns, func(c Compaction) []report.Cell {
		paid := report.Unknown
		switch {
		case c.CallsShort.Known():
			paid = report.Text("no: " + report.Plural(c.CallsShort.Value(), "call") + " short")
		case c.PaidBackTurns.Value() > 0:
			paid = report.Text("after " + report.Plural(c.PaidBackTurns.Value(), "turn"))
		case c.PaidBackTurns.Known():
			paid = report.Text("in the same turn")
		}
		return []report.Cell{c.traceCell(), report.Int(c.Turn), report.Int(c.Saved), report.Count(c.Rewritten), c.RewriteCost.Cell(), c.Savings.Cell(), paid}
	})
}
