package digest

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// Merge makes d the one record of a call that duplicate records too. It keeps what
// either knows, the larger of each counter and, for each layer, the verdict that
// checked most. The ids are those of the span that recorded more, so the result
// is the same whichever is merged into which. Merge before folding.
func (d *Digest) Merge(duplicate *Digest) {
	main, other := *d, *duplicate
	if cmp.Or(
		cmp.Compare(main.completeness(), other.completeness()), cmp.Compare(main.End, other.End), CompareKeys(other.Key, main.Key),
		cmp.Compare(main.ContentHash, other.ContentHash), cmp.Compare(other.Start, main.Start), cmp.Compare(other.Conversation, main.Conversation),
	) < 0 {
		main, other = other, main
	}
	*d = main
	if main.Parent == other.Span || main.Parent == (span.ID{}) && other.Parent != main.Span {
		d.Parent = other.Parent
	}
	if main.Untimed == other.Untimed {
		d.Start, d.End = min(main.Start, other.Start), max(main.End, other.End)
	} else if main.Untimed {
		d.Start, d.End, d.Untimed = other.Start, other.End, false
	}
	d.Origin = mergeOrigins(main.Origin, other.Origin)
	d.Conversation, d.SampleRate = cmp.Or(main.Conversation, other.Conversation), cmp.Or(main.SampleRate, other.SampleRate)
	d.Scopes = MergeScopes(main.Scopes, other.Scopes)
	// A record that ended before the other began is an attempt that was made again.
	if other.End > main.Start {
		d.Failed, d.Cancelled = main.Failed || other.Failed, main.Cancelled || other.Cancelled
		d.Failure = cmp.Or(main.Failure, other.Failure)
	}
	d.failStep()
	d.Call = mergeCalls(main.Call, other.Call)
	for _, finding := range other.Findings {
		own := main.Finding(finding.Layer)
		// A record that read the reply and found nothing for the layer knows better than one that could not read it.
		ruledOut := own == nil && finding.DependsOnReply && !finding.Verdict.Judged() && main.Call != nil && main.Call.ReplyLoss == ""
		if !ruledOut && (own == nil || finding.checkedMore(own)) {
			d.Put(finding)
		}
	}
	for _, note := range other.Notes {
		if !main.hasNoteLike(note) {
			d.Notes = append(slices.Clip(d.Notes), note)
		}
	}
}

// CompareKeys orders spans by their ids.
func CompareKeys(a, b span.Key) int {
	return cmp.Or(bytes.Compare(a.Trace[:], b.Trace[:]), bytes.Compare(a.Span[:], b.Span[:]))
}

// completeness ranks a digest by how much its span recorded. Each fact outweighs all that follow it.
func (d *Digest) completeness() (score int) {
	var facts []bool
	if call := d.Call; call != nil {
		// A layer leaves a note only where the span showed it something, such as signed reasoning or a token count.
		showedALayerMore := len(d.Notes) > 0
		// LiteLLM's two records of a history hash differently, so every call of a conversation must keep the same one.
		asSent := d.Origin != nil && d.Dialect == genai.DialectLiteLLMRaw && call.Position.Has(HistoryRecorded)
		facts = []bool{
			call.Flags&SubAgent == 0, // A sub-agent's log may begin with a copy of its parent's calls.
			call.ReplyLoss == "", call.Position.Has(HistoryRecorded), call.Position.Has(ShowsCalls), asSent, showedALayerMore,
			call.Position.Has(ShowsSignatures), call.Offered != nil, call.Prompt != nil,
		}
	} else if len(d.Steps) > 0 {
		facts = []bool{d.Steps[0].Result != 0, d.Steps[0].Arguments != 0}
	}
	for _, known := range facts {
		score *= 2
		if known {
			score++
		}
	}
	return score
}

// TakeOutcome makes a tool run fail if child is its execution, and failed, and says so. Call it before folding.
func (d *Digest) TakeOutcome(child *Digest) (taken bool) {
	if taken = d.Kind == genai.ToolRun && child.Failed && child.Operation == genai.OperationExecution; taken {
		d.Failed, d.Failure = true, cmp.Or(d.Failure, child.Failure)
		d.failStep()
	}
	return taken
}

// failStep passes a tool run's failure on to its step.
func (d *Digest) failStep() {
	if d.Kind == genai.ToolRun && d.Failed && len(d.Steps) > 0 {
		d.Steps = slices.Clone(d.Steps)
		d.Steps[0].Failed = true
	}
}

// checkedMore reports whether f rests on more evidence than g or, on as much, found worse.
func (f *Finding) checkedMore(g *Finding) bool {
	if f.Verdict.Judged() && g.Verdict.Judged() && len(f.Skipped) != len(g.Skipped) {
		return len(f.Skipped) < len(g.Skipped)
	}
	return f.Verdict.Worse(g.Verdict)
}

// MergeScopes returns the Scopes of a call that both a and b recorded.
func MergeScopes(a, b [2]uint32) [2]uint32 {
	all := []uint32{a[0], a[1], b[0], b[1], 0}
	slices.SortFunc(all, func(x, y uint32) int { return cmp.Compare(y, x) })
	all = append(slices.Compact(all), 0)
	return [2]uint32(all)
}

func mergeOrigins(main, other *Origin) *Origin {
	if main == nil || other == nil {
		return cmp.Or(main, other)
	}
	merged := *main
	theirs := other.fields()
	for i, field := range merged.fields() {
		*field = cmp.Or(*field, *theirs[i])
	}
	if merged == *main {
		return main
	}
	return &merged
}

func mergeCalls(main, other *Call) *Call {
	if main == nil || other == nil {
		return cmp.Or(main, other)
	}
	merged := *main
	merged.ResponseID, merged.Finish = cmp.Or(main.ResponseID, other.ResponseID), main.Finish.Or(other.Finish)
	merged.Prompt, merged.Offered = cmp.Or(main.Prompt, other.Prompt), cmp.Or(main.Offered, other.Offered)
	merged.MaxTokens, merged.ToolCalls = main.MaxTokens.Larger(other.MaxTokens), max(main.ToolCalls, other.ToolCalls)
	merged.Flags |= other.Flags &^ (EmptyReply | AnnouncedStep | SubAgent)
	if merged.Position.Has(HistoryRecorded) {
		merged.Flags &^= HistoryUnreadable
	}
	if merged.ToolCalls > 0 || merged.Finish == genai.FinishMalformedCall {
		merged.Flags &^= EmptyReply | AnnouncedStep
	}
	merged.Usage = main.Usage.Merged(other.Usage)
	return &merged
}
