// Package ledger says where tokens and dollars went, for the cost command.
//
// Build prepares each conversation once. conversation.go groups its calls into
// turns and pairs each with the previous one of its thread, and miss.go says
// why a call missed the cache, under the rules of its route: its provider, server and model (route.go).
//
// Each analysis then reads that conversation, and has one file with its result,
// its rule and its table. loss.go has the avoidable tokens and dollars that several report.
//
//   - byroute.go: sums by route, with cachestate.go (does it cache?) and resume.go (is carrying on a history cheaper than starting afresh?)
//   - growth.go: the mean size of turn 1, turn 2 and so on, averaged by mean.go
//   - misscauses.go: cache misses by cause
//   - waste.go: calls and cache writes that need not have been paid for, with sharedreads.go (did another conversation read a write?)
//   - compaction.go: whether shortening a history paid back
//   - reconcile.go: token counts that do not add up
//   - byconversation.go: each conversation's sum, or its turns and calls for --conversation
//
// Only ledger.go and sections.go know them all. A new analysis needs a field in
// Ledger, a call in Build and a row in Sections. Other commands use single
// parts: GrowthOf and CacheOf.
package ledger

import (
	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/retries"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// Options says what to build.
type Options struct {
	Config Config
	// Wanted, if set, picks the conversations to report. Replays and shared cache reads are still sought in all.
	Wanted func(*tables.Conversation) bool
}

// A Ledger is the answer of the cost command. Its lists have the largest or costliest first, or else are in time order.
type Ledger struct {
	Totals      totals.Totals                  `json:"totals"`
	Routes      []*RouteSum                    `json:"routes"`
	Growth      Growth                         `json:"growth"`
	MissCauses  []*MissCause                   `json:"cache_miss_causes"`
	Fallbacks   *overflow.List[Fallback]       `json:"fallbacks"`
	Waste       []*Waste                       `json:"waste"`
	Replays     *overflow.List[retries.Series] `json:"replays"`
	Compactions *overflow.List[Compaction]     `json:"compactions"`
	Mismatches  *overflow.List[Mismatch]       `json:"mismatches"`
	Impossible  *overflow.List[Impossible]     `json:"impossible_counts"`
	// Conversations lack their turns, which only some reports need. Open and Details give them.
	Conversations *overflow.List[Conversation] `json:"conversations"`
	// Unrecorded counts the calls whose request was not recorded whole.
	Unrecorded int64 `json:"calls_without_content"`
	// Summed counts the calls whose input is known only as a sum over several passes.
	Summed int64 `json:"calls_summed_over_passes"`
	// Unjoined counts the conversations that are a single trace with no conversation id, yet open with a history.
	Unjoined int64 `json:"resumed_traces_without_conversation_id"`

	// Open and Details work a conversation out again from these.
	set   *tables.Set
	rules *CacheRules
	waste *wasteMeter
}

// ledgerColumns are those that the analyses read.
var ledgerColumns = tables.Selection{
	tables.Conversations: tables.Conversations.AllColumns(), tables.Calls: tables.Calls.AllColumns(), tables.Mismatches: tables.Mismatches.AllColumns(),
	tables.ToolRuns: {tables.TurnColumn, tables.StartColumn, tables.EndColumn, tables.FailedColumn}, tables.Verdicts: retries.FaultColumns[tables.Verdicts],
}

// Build returns the ledger of a set whose calls are priced.
func Build(set *tables.Set, options Options) *Ledger {
	wanted := set.Where(options.Wanted)
	store := set.Store()
	l := &Ledger{
		Totals: totals.Of(wanted), Growth: Growth{Turns: []*TurnMean{}}, set: wanted, rules: NewCacheRules(options.Config), waste: newWasteMeter(set, options.Wanted != nil),
		Fallbacks: overflow.NewList[Fallback](store), Compactions: overflow.NewList[Compaction](store), Mismatches: overflow.NewList[Mismatch](store),
		Impossible: overflow.NewList[Impossible](store), Conversations: overflow.NewList[Conversation](store),
	}
	routes, misses := routeSums{}, missCauses{}
	for rows := range wanted.Scan(ledgerColumns) {
		c := newConversation(rows, l.rules)
		routes.add(c)
		l.Growth.add(rows, c.turns)
		misses.add(c)
		l.waste.add(c)
		l.Fallbacks.Append(fallbacksIn(c)...)
		l.Compactions.Append(compactionsIn(c)...)
		l.Mismatches.Append(mismatchesIn(rows)...)
		l.Impossible.Append(impossibleCountsIn(c)...)
		summary := summarize(c, l.Conversations.Len())
		l.Conversations.Insert(summary.Order(), summary)
		l.countMissingEvidence(c)
	}
	l.Growth.accumulate()
	l.Routes, l.MissCauses = routes.ranked(), misses.ranked()
	l.Waste, l.Replays = l.waste.ranked(store)
	return l
}

func (l *Ledger) countMissingEvidence(c *conversation) {
	for _, s := range c.byTurn {
		if !s.Aggregate && !s.FromLog() && (!s.Prefix.Messages.Known() || s.Flags&digest.HistoryOnServer != 0) {
			l.Unrecorded++
		}
		if !s.Aggregate && s.Usage.Input.Known() && !s.Context().Input.Known() {
			l.Summed++
		}
	}
	if len(c.turns) > 0 && c.turns[0].Context == Resumed && c.ID == c.turns[0].TraceID.String() {
		l.Unjoined++
	}
}

// Open returns one of the Conversations with its turns and their calls. It is for a few.
func (l *Ledger) Open(summary Conversation) *ConversationDetail {
	return detailOf(summary, newConversation(l.set.Select(ledgerColumns).Lookup()(summary.position), l.rules), l.waste)
}

// Details is an iter.Seq over all Conversations as Open returns them, but in time order. Each is valid until the next.
func (l *Ledger) Details(yield func(*ConversationDetail) bool) {
	position := 0
	for rows := range l.set.Scan(ledgerColumns) {
		c := newConversation(rows, l.rules)
		if !yield(detailOf(summarize(c, position), c, l.waste)) {
			return
		}
		position++
	}
}
