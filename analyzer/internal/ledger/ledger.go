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
//   - waste.go: calls and cache writes that need not have been paid for
//   - compaction.go: whether shortening a history paid back
//   - reconcile.go: token counts that do not add up
//   - byconversation.go: each conversation's sum, or its turns and calls for --conversation
//
// Only ledger.go and sections.go know them all. A new analysis needs a field in
// Ledger, a call in Build and a row in Sections. Other commands use single
// parts: GrowthOf and CacheOf.
package ledger

import (
	"slices"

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
	Totals      totals.Totals     `json:"totals"`
	Routes      []*RouteSum       `json:"routes"`
	Growth      Growth            `json:"growth"`
	MissCauses  []*MissCause      `json:"cache_miss_causes"`
	Fallbacks   []Fallback        `json:"fallbacks"`
	Waste       []*Waste          `json:"waste"`
	Replays     []*retries.Series `json:"replays"`
	Compactions []Compaction      `json:"compactions"`
	Mismatches  []Mismatch        `json:"mismatches"`
	Impossible  []Impossible      `json:"impossible_counts"`
	// Conversations lack their turns, which would take more memory than all the rest. Open gives them.
	Conversations []*Conversation `json:"conversations"`
	// Unrecorded counts the calls whose request was not recorded whole.
	Unrecorded int64 `json:"calls_without_content"`
	// Summed counts the calls whose input is known only as a sum over several passes.
	Summed int64 `json:"calls_summed_over_passes"`
	// Unjoined counts the conversations that are a single trace with no conversation id, yet open with a history.
	Unjoined int64 `json:"resumed_traces_without_conversation_id"`

	// Open works a conversation out again from these.
	lookup func(position int) *tables.Conversation
	rules  *CacheRules
	waste  *wasteMeter
}

// Build returns the ledger of a set whose calls are priced.
func Build(set *tables.Set, options Options) *Ledger {
	wanted, columns := set.Where(options.Wanted), tables.Selection{
		tables.Conversations: tables.Conversations.AllColumns(), tables.Calls: tables.Calls.AllColumns(), tables.Mismatches: tables.Mismatches.AllColumns(),
		tables.ToolRuns: {tables.TurnColumn, tables.StartColumn, tables.EndColumn, tables.FailedColumn}, tables.Verdicts: retries.FaultColumns[tables.Verdicts],
	}
	l := &Ledger{
		Totals: totals.Of(wanted), Growth: Growth{Turns: []*TurnMean{}}, lookup: wanted.Select(columns).Lookup(), rules: NewCacheRules(options.Config), waste: newWasteMeter(set),
		Fallbacks: []Fallback{}, Compactions: []Compaction{}, Mismatches: []Mismatch{}, Impossible: []Impossible{}, Conversations: []*Conversation{},
	}
	routes, misses := routeSums{}, missCauses{}
	for rows := range wanted.Scan(columns) {
		c := newConversation(rows, l.rules)
		routes.add(c)
		l.Growth.add(rows, c.turns)
		misses.add(c)
		l.waste.add(c)
		l.Fallbacks = append(l.Fallbacks, fallbacksIn(c)...)
		l.Compactions = append(l.Compactions, compactionsIn(c)...)
		l.Mismatches = append(l.Mismatches, mismatchesIn(rows)...)
		l.Impossible = append(l.Impossible, impossibleCountsIn(c)...)
		l.Conversations = append(l.Conversations, summarize(c, len(l.Conversations)))
		l.countMissingEvidence(c)
	}
	l.Growth.accumulate()
	l.Routes, l.MissCauses = routes.ranked(), misses.ranked()
	l.Waste, l.Replays = l.waste.ranked()
	slices.SortStableFunc(l.Conversations, func(a, b *Conversation) int { return bySpend(&a.Sum, &b.Sum) })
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

// Open returns one of the Conversations with its turns and their calls.
func (l *Ledger) Open(summary *Conversation) *ConversationDetail {
	return detailOf(summary, newConversation(l.lookup(summary.position), l.rules), l.waste)
}
