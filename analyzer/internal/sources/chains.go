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

// Recorded returns a segment's own tokens, for Fill.
func Recorded(s *tables.Segment) int64 { return s.Tokens }

// Of returns the tokens of a call's input.
func (t Totals) Of(call *tables.Call) int64 { return t[call.Preamble] + t[call.History] }

// A Prefix is the beginning of a call's input: two whole chains, and then the first Tokens of the segment Cut.
type Prefix struct {
	Preamble, History, Cut tables.SegmentNumber
	Tokens                 int64
}

// Prefix returns the first tokens of a call's input.
func (t Totals) Prefix(c *tables.Conversation, call *tables.Call, tokens int64) Prefix {
	p := Prefix{Preamble: call.Preamble, History: call.History}
	last := &p.History
	if tokens <= t[p.Preamble] {
		p.History, last = 0, &p.Preamble
	} else {
		tokens -= t[p.Preamble]
	}
	for *last != 0 && t[*last] > tokens {
		p.Cut, *last = *last, c.Segment(*last).Follows
		p.Tokens = tokens - t[*last]
	}
	return p
}
