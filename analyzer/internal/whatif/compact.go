package whatif

import (
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/contextbudget"
)

// A fold is what compaction has done to one call's prompt.
type fold struct {
	// removed counts the tokens that the history has lost, in this call and in earlier ones.
	removed int64
	// summary is the tokens of a summary that is written just before this call, from a history that had lost removedBefore.
	summary, removedBefore int64
	// cannotFit is true if the prompt is over the size, and too little of it may be folded.
	cannotFit bool
}

// foldOf compacts a call's prompt if it is over the size. It follows the context layer's plan: the preamble, the user's
// latest message and what is new in this call stay, the older history is summarised, and what is still too much is cut.
func (r *replay) foldOf(i int) (f fold) {
	call, previous := &r.Calls[i], r.previous(i)
	if r.compactAt == 0 {
		return f
	}
	history, carried := r.trimmed[call.History], int64(0)
	if previous != nil && call.Prefix.Change != tables.MessagesChanged && (call.Prefix.Messages.Known() || previous.Preamble == call.Preamble) {
		carried = min(r.trimmed[previous.History], history)
		f.removed = min(r.folds[call.Prefix.Previous.Value()].removed, carried)
	} else if call.History != 0 {
		carried = r.trimmed[r.Segment(call.History).Follows]
	}
	preamble := r.trimmed[call.Preamble]
	if preamble+history-f.removed <= r.compactAt {
		return f
	}
	var anchor int64
	older, latest := carried-f.removed, history-carried
	if n := r.latestUser[call.History]; n != 0 && r.trimmed[n] > carried {
		anchor = min(r.Segment(n).Tokens, latest)
		latest -= anchor
	} else if n != 0 {
		anchor = min(r.Segment(n).Tokens, older)
		older -= anchor
	}
	summary := int64(contextbudget.SummaryRatio * float64(older))
	fit := contextbudget.Fit([]contextbudget.Segment{
		{Name: contextbudget.System, Tokens: preamble}, {Name: contextbudget.Anchor, Tokens: anchor}, {Name: contextbudget.History, Tokens: summary + latest},
	}, r.compactAt, contextbudget.Config{})
	if f.cannotFit = fit.Verdict == layers.Rejected; f.cannotFit {
		return f
	}
	return fold{removed: history - anchor - fit.Segments[2].Tokens, summary: max(summary, 1), removedBefore: f.removed}
}

// without returns the use of the cache once some tokens are gone from the start of the history, which follows the preamble.
func (use cacheUse) without(removed, preamble int64) cacheUse {
	moved := func(tokens int64) int64 { return max(tokens-removed, min(tokens, preamble)) }
	return use.redivided(moved(use.read), moved(use.read+use.written))
}

// redivided returns the use that reads the first tokens and writes up to an end, with the same lifetime.
func (use cacheUse) redivided(read, end int64) cacheUse {
	changed := cacheUse{read: read, written: end - read}
	if use.forAnHour > 0 {
		changed.forAnHour = int64(float64(changed.written) * float64(use.forAnHour) / float64(use.written))
	}
	return changed
}
