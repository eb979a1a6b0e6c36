package segments

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// A replay is one way in which a history may carry reasoning on. Providers and applications differ in this, and spans seldom show it.
type replay struct {
	// visible and reasoning are the reply's tokens that were sent back.
	visible, reasoning int64
	// dropped is the reasoning of earlier replies that is no longer sent, as is usual once a user has spoken.
	dropped int64
}

// settleReply gives the parts of the previous reply their tokens, from that call's output count.
// It reports whether that count fits in the growth. If not, the reply is left to be divided with the rest.
func (s *Splitter) settleReply(st *step, base *call, history int64) bool {
	first := slices.IndexFunc(st.parts, func(p part) bool { return p.ofReply })
	if first < 0 {
		return false
	}
	reasoning := part{piece: piece{kind: kind{source: tables.FromAssistant, reasoning: true, unsized: true}}, link: st.parts[first].link}
	if u := &base.Usage; !u.Output.Known() || u.Basis == genai.BasisStreamStart || u.Passes != nil {
		if base.Flags&digest.Reasoned != 0 && !slices.ContainsFunc(st.parts, func(p part) bool { return p.reasoning }) {
			st.parts = slices.Insert(st.parts, first, reasoning)
		}
		return false
	}
	others := tallyOf(st.parts, func(p *part) bool { return !p.ofReply })
	chosen, fits := likeliest(s.replays(st, base), s.rest(st, history), others)
	if !fits {
		return false
	}
	st.parts = slices.DeleteFunc(st.parts, func(p part) bool { return p.ofReply && p.reasoning })
	switch reply := tallyOf(st.parts, func(p *part) bool { return p.ofReply }); {
	case reply.sized == nil && reply.unsized == nil:
		chosen.reasoning += chosen.visible
	case base.Usage.Reasoning.Value() == 0 && chosen.visible+chosen.reasoning < base.Usage.Output.Value() && others.unsized == nil:
		// No count says how much of the output came back, so it is divided with the rest.
	default:
		share(append(reply.sized, reply.unsized...), chosen.visible, tables.ByGrowth)
	}
	if reasoning.tokens, reasoning.measure = chosen.reasoning, tables.ByGrowth; others.unsized != nil {
		reasoning.source = tables.FromUnknown // These tokens may as well belong to the parts that have no size.
	}
	st.parts = slices.Insert(st.parts, first, reasoning)
	if chosen.dropped > 0 {
		var copies []part
		st.kept, copies = s.copiesAfter(st.kept, func(at *stored) bool { return at.reasoningTokens == 0 })
		st.parts = append(slices.DeleteFunc(copies, func(p part) bool { return p.reasoning }), st.parts...)
	}
	return true
}

// replays lists the ways in which the previous reply may have come back. The first is that all of its output did.
func (s *Splitter) replays(st *step, base *call) []replay {
	output, reasoning := base.Usage.Output.Value(), base.Usage.Reasoning.Value()
	shown := tallyOf(st.parts, func(p *part) bool { return p.ofReply && !p.reasoning })
	visible, whole := output-min(reasoning, output), replay{visible: output}
	if reasoning == 0 && shown.unsized == nil {
		visible = min(shown.expected, output)
	}
	// Output of three times what its bytes suggest holds reasoning, though nothing counts it.
	if reasoning > 0 || base.Flags&digest.Reasoned != 0 || output > 3*visible {
		whole = replay{visible: visible, reasoning: output - visible}
	}
	replays := []replay{whole, {visible: visible}}
	if slices.ContainsFunc(st.parts, func(p part) bool { return p.source == tables.FromUser }) {
		replays = append(replays, replay{visible: visible, dropped: s.stored[st.kept].reasoningTokens})
	}
	return replays
}

// likeliest returns the replay that leaves for the other parts what their bytes suggest. If some have no size,
// or nothing shows reasoning and the first is near enough, it returns the first that leaves them anything.
func likeliest(replays []replay, growth int64, others tally) (best replay, fits bool) {
	var least int64
	for i, r := range replays {
		left := growth - r.visible - r.reasoning + r.dropped
		off := max(left-others.expected, others.expected-left)
		switch {
		case left < 0:
		case others.unsized != nil, i == 0 && r.reasoning == 0 && 2*left >= others.expected:
			return r, true
		case !fits || off < least:
			best, least, fits = r, off, true
		}
	}
	return best, fits
}
