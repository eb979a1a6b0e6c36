package sources

import "github.com/spanmend/spanmend/analyzer/internal/tables"

// Totals has, for each segment of a conversation by its number, the tokens of its chain up to and including it.
type Totals []int64

// Fill returns the Totals of a conversation, in t's memory. tokens gives each segment's.
func (t Totals) Fill(c *tables.Conversation, tokens func(*tables.Segment) int64) Totals {
	t = append(t[:0], 0)
	for i := range c.Segments {
		t = append(t, t[c.Segments[i].Follows]+tokens(&c.Segments[i]))
	}
	return t
}

// Of returns the tokens of a call's input.
func (t Totals) Of(call *tables.Call) int64 { return t[call.Preamble] + t[call.History] }

// Chains finds places in a conversation's prompts. It is valid until the next Load.
type Chains struct {
	Totals
	conversation *tables.Conversation
	// jumps has for each segment an earlier one of its chain, spaced as in a skew-binary list, so that a search takes logarithmic time.
	jumps []jump
}

type jump struct {
	to    tables.SegmentNumber
	depth int32
}

// Load takes a conversation's segments as they were recorded.
func (t *Chains) Load(c *tables.Conversation) {
	t.conversation, t.jumps = c, append(t.jumps[:0], jump{})
	t.Totals = t.Fill(c, func(s *tables.Segment) int64 { return s.Tokens })
	for i := range c.Segments {
		before := c.Segments[i].Follows
		first := t.jumps[before]
		second, own := t.jumps[first.to], jump{before, first.depth + 1}
		if first.depth-second.depth == second.depth-t.jumps[second.to].depth {
			own.to = second.to
		}
		t.jumps = append(t.jumps, own)
	}
}

// A Prefix is the beginning of a call's input: two whole chains, and then the first Tokens of the segment Cut.
type Prefix struct {
	Preamble, History, Cut tables.SegmentNumber
	Tokens                 int64
}

// Prefix returns the first tokens of a call's input.
func (t *Chains) Prefix(call *tables.Call, tokens int64) Prefix {
	p := Prefix{Preamble: call.Preamble, History: call.History}
	last := &p.History
	if tokens <= t.Totals[p.Preamble] {
		p.History, last = 0, &p.Preamble
	} else {
		tokens -= t.Totals[p.Preamble]
	}
	for *last != 0 && t.Totals[*last] > tokens {
		if far := t.jumps[*last].to; t.Totals[far] > tokens {
			*last = far
			continue
		}
		p.Cut, *last = *last, t.conversation.Segment(*last).Follows
		p.Tokens = tokens - t.Totals[*last]
	}
	return p
}
