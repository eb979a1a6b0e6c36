package packed

import (
	"math"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// The methods below name each field once, for both packing and unpacking.

func (c *codec) times(start, end *int64) {
	word(c, start)
	length := *end - *start
	if number(c, &length); c.reading {
		*end = *start + length
	}
}

func (c *codec) digest(d *digest.Digest) {
	c.times(&d.Start, &d.End)
	c.pools.origins.code(c, &d.Origin)
	sharedText(c, &d.Conversation)
	number(c, &d.Kind)
	c.flags(&d.Failed, &d.Cancelled, &d.Untimed, &d.Recorded, &d.Gap, &d.Repeat)
	number(c, &d.Turn)
	rate := math.Float32bits(d.SampleRate)
	number(c, &rate)
	d.SampleRate = math.Float32frombits(rate)
	number(c, &d.First)
	number(c, &d.Failure)
	word(c, &d.ContentHash)
	number(c, &d.Size)
	number(c, &d.Scopes[0])
	number(c, &d.Scopes[1])
	for i := range items(c, &d.Findings, &c.findings) {
		c.pools.findings.code(c, &d.Findings[i])
	}
	for i := range items(c, &d.Steps, &c.steps) {
		c.step(&d.Steps[i])
	}
	for i := range items(c, &d.Notes, &c.notes) {
		c.note(&d.Notes[i])
	}
	if optional(c, &d.Call, &c.calls) {
		c.call(d.Call)
	}
}

// step keeps one copy of a finished step, which several later histories repeat.
func (c *codec) step(s *digest.Step) {
	source := s.Source
	if number(c, &source); source == digest.Asked {
		c.pools.names.code(c, &s.Name)
		word(c, &s.Arguments)
		number(c, &s.Result)
		number(c, &s.ID)
		c.flags(&s.Failed, &s.BeforeGap)
	} else {
		s.Source = digest.Earlier
		c.pools.steps.code(c, s)
	}
	s.Source = source
}

func (c *codec) note(n *digest.Note) {
	values := &c.pools.notes
	for i := range items(c, &n.Numbers, &c.numbers) {
		number(c, &n.Numbers[i])
		values = &c.pools.noteTypes
	}
	values.code(c, &n.Value)
}

func (c *codec) call(call *digest.Call) {
	c.inline(&call.ResponseID)
	c.usage(&call.Usage)
	c.count(&call.MaxTokens)
	sharedText(c, &call.Finish)
	sharedText(c, &call.ReplyLoss)
	number(c, &call.ToolCalls)
	number(c, &call.LoggedSize)
	number(c, &call.Flags)
	c.pools.lists.code(c, &call.Offered)
	for _, hash := range call.Position.Hashes() {
		word(c, hash)
	}
	number(c, &call.Position.Replies)
	number(c, &call.Position.Traits)
	if optional(c, &call.Prompt, &c.prompts) {
		c.pools.lists.code(c, &call.Prompt.Tools)
		word(c, &call.Prompt.System.Hash)
		number(c, &call.Prompt.System.Size)
		c.pools.links.code(c, &call.Prompt.Last)
	}
}

func (c *codec) usage(u *genai.Usage) {
	for _, counter := range u.Counters() {
		c.count(counter)
	}
	sharedText(c, &u.Basis)
	dollars := math.Float64bits(u.StatedUSD)
	number(c, &dollars)
	u.StatedUSD = math.Float64frombits(dollars)
	c.pools.extras.code(c, &u.Extras)
	// Few calls have passes, and their rows keep them, so they come from no slab that is used again.
	if !optional(c, &u.Passes, new(slab[genai.Passes])) {
		return
	}
	for i := range items(c, (*[]genai.Pass)(u.Passes), new(slab[genai.Pass])) {
		pass := &(*u.Passes)[i]
		sharedText(c, &pass.Kind)
		sharedText(c, &pass.Model)
		for _, counter := range pass.Counters() {
			c.count(counter)
		}
	}
}

func (c *codec) count(n *count.Count) {
	switch {
	case c.reading:
		*n = count.Of(int64(c.readNumber()) - 1)
	case n.Known():
		c.writeNumber(uint64(n.Value()) + 1)
	default:
		c.writeNumber(0)
	}
}
