package packed

import (
	"math"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// Digest codes a digest.
func (c *Codec) Digest(d *digest.Digest) {
	c.Bytes(d.Trace[:])
	c.Bytes(d.Span[:])
	c.Bytes(d.Parent[:])
	word(c, &d.Start)
	length := d.End - d.Start
	if Number(c, &length); c.Reading() {
		d.End = d.Start + length
	}
	Shared(c, &d.Origin)
	text(c, &d.Conversation)
	c.allocated += len(d.Conversation)
	Number(c, &d.Kind)
	c.Flags(&d.Failed, &d.Cancelled, &d.Untimed, &d.Recorded, &d.Gap, &d.Repeat)
	Number(c, &d.Turn)
	float(c, &d.SampleRate)
	Number(c, &d.First)
	Number(c, &d.Failure)
	word(c, &d.ContentHash)
	Number(c, &d.Size)
	Number(c, &d.Scopes[0])
	Number(c, &d.Scopes[1])
	for i := range Items(c, &d.Findings) {
		Shared(c, &d.Findings[i])
	}
	for i := range Items(c, &d.Steps) {
		c.step(&d.Steps[i])
	}
	for i := range Items(c, &d.Notes) {
		Value(c, &d.Notes[i])
	}
	if Optional(c, &d.Call) {
		c.call(d.Call)
	}
}

func (c *Codec) step(s *digest.Step) {
	Number(c, &s.Source)
	Shared(c, &s.Name)
	word(c, &s.Arguments)
	word(c, &s.Result)
	Number(c, &s.ID)
	c.Flags(&s.Failed, &s.BeforeGap)
}

func (c *Codec) call(call *digest.Call) {
	text(c, &call.ResponseID)
	c.usage(&call.Usage)
	c.count(&call.MaxTokens)
	text(c, &call.Finish)
	text(c, &call.ReplyLoss)
	Number(c, &call.ToolCalls)
	Number(c, &call.LoggedSize)
	Number(c, &call.Flags)
	Shared(c, &call.Offered)
	for _, hash := range call.Position.Hashes() {
		word(c, hash)
	}
	Number(c, &call.Position.Replies)
	Number(c, &call.Position.Traits)
	if Optional(c, &call.Prompt) {
		Shared(c, &call.Prompt.Tools)
		c.block(&call.Prompt.System)
		c.history(&call.Prompt.Last)
	}
}

func (c *Codec) block(b *digest.Block) {
	word(c, &b.Hash)
	Number(c, &b.Size)
}

func (c *Codec) link(link *digest.Link) {
	c.block(&link.Block)
	Number(c, &link.Index)
	Number(c, &link.Label)
}

func (c *Codec) usage(u *genai.Usage) {
	for _, counter := range u.Counters() {
		c.count(counter)
	}
	text(c, &u.Basis)
	float(c, &u.StatedUSD)
	Shared(c, &u.Extras)
	Shared(c, &u.Passes)
}

func (c *Codec) count(n *count.Count) {
	switch {
	case c.Reading():
		*n = count.Of(int64(c.readNumber()) - 1)
	case n.Known():
		c.writeNumber(uint64(n.Value()) + 1)
	default:
		c.writeNumber(0)
	}
}

func float[T float32 | float64](c *Codec, field *T) {
	bits := math.Float64bits(float64(*field))
	if Number(c, &bits); c.Reading() {
		*field = T(math.Float64frombits(bits))
	}
}
