package passes

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/reasoning"
)

// Reasoning is the name of the reasoning layer.
const Reasoning digest.Layer = "reasoning"

var reasoningLayer = Layer{Name: Reasoning, New: newReasoningPass, SetDefaults: func(c *Config) { c.Reasoning.Settings = c.Reasoning.Settings.WithDefaults() }}

const (
	reasonSignaturesHidden = "not-observable"
	// limitBlocks is the most blocks of one message that a digest keeps. It is more than the layer compares.
	limitBlocks = 300
)

// reasoningPass checks that signed reasoning comes back unchanged in the next request of a tool loop.
type reasoningPass struct{ config reasoning.Config }

// reasoningNote is what a digest keeps of the reasoning that a call sent back and was given.
type reasoningNote struct {
	digest.IsNote
	sent, returned []reasoning.Block
	fault          reasoning.Fault
	// sentReasoning is true if what was sent holds reasoning.
	sentReasoning bool
	// hidden is true if the reply reasoned and asked for tools, but its span cannot show signatures.
	hidden bool
}

// reasoningState is what the reasoning layer keeps of a thread.
type reasoningState struct {
	// hidden is true while the latest reply may have had signatures that its span cannot show.
	hidden bool
}

func (*reasoningState) Size() int { return 1 }

// Gap changes nothing, since hidden signatures only ever make a call unchecked.
func (*reasoningState) Gap(timeline.Gap) {}

func newReasoningPass(c *Config) (pass.Pass, error) {
	return ifOn(c.Reasoning, &reasoningPass{c.Reasoning.Settings})
}

func (c *reasoningPass) Check(s *pass.Span) digest.Finding {
	record := s.Record
	if record.Kind != genai.ModelCall {
		return digest.Finding{}
	}
	p := &s.Digest.Call.Position
	var note reasoningNote
	if record.Failed {
		note.fault = c.config.Classify(record.ErrorType + " " + record.ErrorText)
	}
	if !p.Has(digest.OpensTurn) && !record.Request.HistoryOnServer {
		p.Traits |= digest.ContinuesLoop
		p.SetIf(digest.ShowsSignatures, p.Has(digest.HistoryRecorded) && record.Shows.HistorySignatures)
		note.sent, note.sentReasoning = blocksOf(s.PreviousReply, p.Has(digest.ShowsSignatures))
	}
	if s.Digest.Call.AsksForTools() {
		blocks, reasoned := blocksOf([]*genai.Message{&record.Reply}, false)
		if s.ReplyLoss == "" {
			note.returned = slices.DeleteFunc(blocks, func(b reasoning.Block) bool { return !b.Signed() })
		}
		note.hidden = len(note.returned) == 0 && (reasoned || record.Usage.Reasoning.Value() > 0 && s.ReplyLoss != "") &&
			(!record.Shows.ReplySignatures || s.ReplyLoss != "")
	}
	if len(note.sent)+len(note.returned) > 0 || note.fault != 0 || note.hidden {
		kept := note // Most calls have no note, and so allocate none.
		s.Digest.AddNote(&kept)
	}
	return digest.Finding{}
}

// blocksOf fingerprints the reasoning of one reply and, if asked, its text, which may be reasoning in disguise.
func blocksOf(messages []*genai.Message, withText bool) (blocks []reasoning.Block, reasoned bool) {
	for _, message := range messages {
		for i := 0; i < len(message.Parts) && len(blocks) < limitBlocks; i++ {
			switch part := &message.Parts[i]; {
			case part.Type == genai.PartReasoning:
				blocks, reasoned = append(blocks, reasoning.Fingerprint(part.Text, part.Signature)), true
			case part.Signature != "":
				blocks, reasoned = append(blocks, reasoning.Fingerprint("", part.Signature)), true
			case part.Type == genai.PartText && withText:
				blocks = append(blocks, reasoning.Plain(part.Text))
			}
		}
	}
	return blocks, reasoned
}

func (c *reasoningPass) Fold(e *timeline.Event) digest.Finding {
	d := e.Digest
	if d.Kind != genai.ModelCall || e.Duplicate && d.Failed {
		return digest.Finding{}
	}
	note, noted := digest.NoteOf[*reasoningNote](d)
	if !noted {
		note = &reasoningNote{}
	}
	hidden := false
	if t := e.Thread; t != nil {
		state := timeline.StateOf[reasoningState](t)
		hidden, state.hidden = state.hidden && e.Relation != timeline.Retries, note.hidden || state.hidden && d.Failed
	}
	if _, tracking := timeline.Find[*reasoning.Tracker](e.States); !noted && !hidden && !tracking {
		return digest.Finding{}
	}
	p := &d.Call.Position
	call := reasoning.Call{
		Model: cmp.Or(d.RequestModel, d.ResponseModel), Blind: !p.Has(digest.ShowsSignatures),
		Reply: reasoning.Message{Key: e.ReplyKey, Blocks: note.returned}, Failed: d.Failed, Fault: note.fault,
	}
	if len(note.returned) > 0 {
		call.ID = d.Span.String()
	}
	if p.Has(digest.ContinuesLoop) {
		call.Replayed = reasoning.Message{Key: e.PreviousReplyKey, Blocks: note.sent}
	}
	result := timeline.Keep(&e.States, func() *reasoning.Tracker { return reasoning.NewTracker(c.config) }).Add(call).Result
	if result.Verdict == "" && p.Has(digest.ContinuesLoop) && !e.Duplicate {
		result = note.withoutSource(e, hidden)
	}
	return digest.Finding{Result: result}
}

// withoutSource gives the result for a call whose history goes on from no signed reply that is known.
func (note *reasoningNote) withoutSource(e *timeline.Event, hidden bool) layers.Result {
	signed := len(note.returned) > 0 || slices.ContainsFunc(note.sent, reasoning.Block.Signed)
	switch lost := e.PreviousReplyKey == 0 && e.Relation != timeline.Starts && e.Relation != timeline.Retries; {
	case hidden:
		return digest.Unchecked(reasonSignaturesHidden)
	case lost && (signed || note.sentReasoning && !e.Digest.Call.Position.Has(digest.ShowsSignatures)):
		return digest.Unchecked(pass.ReasonGap)
	case slices.ContainsFunc(note.sent, reasoning.Block.Signed):
		// The signature came from a reply whose span did not show it, or that has been let go.
		return digest.Unchecked(reasonSignaturesHidden)
	}
	return layers.Result{}
}
