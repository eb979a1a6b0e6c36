package judge

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/layers"
	"github.com/spanmend/spanmend/layers/reasoning"
)

const (
	reasonSignaturesHidden = "not-observable"
	// limitBlocks is the most blocks of one message that a digest keeps. It is more than the layer compares.
	limitBlocks = 300
)

type reasoningCheck struct{ config reasoning.Config }

// A replay is what a digest keeps of the reasoning that a call sent back and was given.
type replay struct {
	sent, returned []reasoning.Block
	fault          reasoning.Fault
	// sentReasoning is true if what was sent holds reasoning.
	sentReasoning bool
	// hidden is true if the reply reasoned and asked for tools, but its span cannot show signatures.
	hidden bool
}

func newReasoningCheck(c *Config) (check, error) {
	if err := c.Reasoning.Settings.Validate(); err != nil || !c.Reasoning.On() {
		return nil, err
	}
	return &reasoningCheck{c.Reasoning.Settings}, nil
}

func (c *reasoningCheck) digest(r *reading) Finding {
	record := r.record
	if record.Kind != genai.ModelCall {
		return Finding{}
	}
	p := &r.digest.Call.place
	var note replay
	if record.Failed {
		note.fault = c.config.Classify(record.ErrorType + " " + record.ErrorText)
	}
	if !p.is(opens) && !record.Request.HistoryOnServer {
		p.traits |= replays
		p.set(showsSignatures, p.is(recorded) && record.Shows.HistorySignatures)
		note.sent, note.sentReasoning = blocksOf(r.latest, p.is(showsSignatures))
	}
	if r.digest.Call.ToolCalls > 0 || record.Finish == genai.FinishToolCalls {
		blocks, reasoned := blocksOf([]*genai.Message{&record.Reply}, false)
		if r.replyLoss == "" {
			note.returned = slices.DeleteFunc(blocks, func(b reasoning.Block) bool { return !b.Signed() })
		}
		note.hidden = len(note.returned) == 0 && (reasoned || record.Usage.Reasoning.Value() > 0 && r.replyLoss != "") &&
			(!record.Shows.ReplySignatures || r.replyLoss != "")
	}
	if len(note.sent)+len(note.returned) > 0 || note.fault != 0 || note.hidden {
		kept := note // Most calls have no note, and so allocate none.
		addNote(r.digest, &kept)
	}
	return Finding{}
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

func (c *reasoningCheck) fold(f *folding) *Finding {
	d, h := f.digest, f.history
	if d.Kind != genai.ModelCall || f.twin != nil && d.Failed {
		return nil
	}
	note, noted := noteOf[*replay](d)
	if !noted {
		note = &replay{}
	}
	hidden := false
	if t := f.thread; t != nil {
		hidden, t.hidden = t.hidden && f.link != again, note.hidden || t.hidden && d.Failed
	}
	if !noted && !hidden && len(h.states) == 0 {
		return nil
	}
	p := &d.Call.place
	call := reasoning.Call{
		Model: cmp.Or(d.RequestModel, d.ResponseModel), Blind: !p.is(showsSignatures),
		Reply: reasoning.Message{Key: f.reply, Blocks: note.returned}, Failed: d.Failed, Fault: note.fault,
	}
	if len(note.returned) > 0 {
		call.ID = d.Span.String()
	}
	if p.is(replays) {
		call.Replayed = reasoning.Message{Key: f.replayed, Blocks: note.sent}
	}
	result := stateOf(h, func() *reasoning.Tracker { return reasoning.NewTracker(c.config) }).Add(call).Result
	if result.Verdict == "" && p.is(replays) && f.twin == nil {
		result = note.unseen(f, hidden)
	}
	if result.Verdict == "" {
		return nil
	}
	return &Finding{Result: result}
}

// unseen gives the result for a call whose history goes on from no signed reply that is known.
func (note *replay) unseen(f *folding, hidden bool) layers.Result {
	signed := len(note.returned) > 0 || slices.ContainsFunc(note.sent, reasoning.Block.Signed)
	switch lost := f.replayed == 0 && f.link != fresh && f.link != again; {
	case hidden:
		return unchecked(reasonSignaturesHidden)
	case lost && (signed || note.sentReasoning && !f.digest.Call.place.is(showsSignatures)):
		return unchecked(reasonGap)
	case slices.ContainsFunc(note.sent, reasoning.Block.Signed):
		// The signature came from a reply whose span did not show it, or that has been let go.
		return unchecked(reasonSignaturesHidden)
	}
	return layers.Result{}
}
