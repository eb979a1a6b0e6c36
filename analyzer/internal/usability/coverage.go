package usability

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// A BlindSpot is something that could not be judged, with the setting that would fix it.
type BlindSpot struct {
	// Layer is "reply" for calls whose reply could not be read, so that it is not known which layers apply.
	Layer digest.Layer `json:"layer"`
	// Reason is that of an unchecked verdict. Skipped names instead a check that a judged one left out.
	Reason  string `json:"reason,omitempty"`
	Skipped string `json:"skipped,omitempty"`
	Count   int64  `json:"count"`
	Remedy  string `json:"remedy"`
}

// wholeReply stands for the layer of a call that has no verdict.
const wholeReply digest.Layer = "reply"

// coverage counts the spans that could not be judged in full.
type coverage map[unjudged]int64

// unjudged is what a BlindSpot follows from. One of reason and skipped is set.
type unjudged struct {
	clues
	layer           digest.Layer
	reason, skipped string
}

var coverageColumns = tables.Selection{
	tables.Conversations: {tables.SampleRateColumn, tables.GapColumn},
	tables.Calls:         {tables.SpanColumn, tables.DialectColumn, tables.OutcomeColumn, tables.ReplyLossColumn, tables.FinishColumn, tables.MessagesColumn, tables.WeightColumn},
	tables.Verdicts:      {tables.SpanColumn, tables.LayerColumn, tables.VerdictColumn, tables.ReasonColumn, tables.SkippedColumn, tables.WeightColumn},
}

func (counts coverage) add(c *tables.Conversation, recorded bool) {
	finder := clueFinder{c: c, recorded: recorded}
	explained := map[span.ID]bool{}
	for i := range c.Verdicts {
		v := &c.Verdicts[i]
		if v.Verdict != layers.Unchecked && len(v.Skipped) == 0 {
			continue
		}
		clues := finder.of(v.Span)
		if v.Verdict == layers.Unchecked {
			explained[v.Span] = explained[v.Span] || passes.JudgesReply(v.Layer)
			counts[unjudged{clues, v.Layer, v.Reason, ""}] += v.Weight.Times()
			continue
		}
		for _, skipped := range v.Skipped {
			counts[unjudged{clues, v.Layer, "", skipped}] += v.Weight.Times()
		}
	}
	for i := range c.Calls {
		if call := &c.Calls[i]; call.Outcome == tables.Unchecked && call.ReplyLoss != "" && !explained[call.Span] {
			counts[unjudged{finder.of(call.Span), wholeReply, string(call.ReplyLoss), ""}] += call.Weight.Times()
		}
	}
}

func (counts coverage) ranked() []BlindSpot {
	// Spans that have the same remedy share a BlindSpot.
	merged := map[BlindSpot]int64{}
	for u, n := range counts {
		merged[BlindSpot{Layer: u.layer, Reason: u.reason, Skipped: u.skipped, Remedy: u.remedy(u.layer, u.reason+u.skipped)}] += n
	}
	spots := []BlindSpot{}
	for spot, n := range merged {
		spot.Count = n
		spots = append(spots, spot)
	}
	slices.SortFunc(spots, func(a, b BlindSpot) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Layer, b.Layer),
			cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Skipped, b.Skipped), cmp.Compare(a.Remedy, b.Remedy))
	})
	return spots
}
