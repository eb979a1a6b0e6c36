package segments

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

const (
	// leastKept is the least share of a history's tokens that may be left, for a drop that no span shows to be spread over all of it.
	leastKept = 0.75
	// copiesPerCall bounds the segments that are copied for that, so that a conversation's rows stay in proportion to its calls.
	copiesPerCall = 8
)

// A step is what a call's history has after the segments that it shares with an earlier call's.
type step struct {
	kept  tables.SegmentNumber
	parts []part
	// certain is true if the spans show that the earlier call's history goes on in this one. Otherwise only the counts can.
	certain bool
}

// grow splits a call by how much larger it is than an earlier one. It reports whether the two could be compared.
func (s *Splitter) grow(c, base *call) bool {
	keptPreamble, preamble, ok := s.carryPreamble(c, base)
	if !ok {
		return false
	}
	st, ok := s.added(c, base)
	if !ok {
		return false
	}
	history := c.size - s.stored[keptPreamble].total - settled(preamble)
	// Calls without content may have nothing to do with each other, until the counts have once shown that they do.
	if !s.settleReply(&st, base, history) && !st.certain && base.history == 0 {
		return false
	}
	if s.rest(&st, history) < 0 && (!st.certain || !s.shrink(&st, history)) {
		return false
	}
	st.parts = divide(st.parts, s.rest(&st, history), tables.ByGrowth)
	c.Preamble = s.chain(c, keptPreamble, preamble)
	c.history = s.chain(c, st.kept, st.parts)
	s.spare = st.parts[:0]
	return true
}

// rest returns the tokens of a history that are left for the step's open parts.
func (s *Splitter) rest(st *step, history int64) int64 {
	return history - s.stored[st.kept].total - settled(st.parts)
}

// carryPreamble returns the segments of an earlier preamble that are unchanged, and the parts after them.
// One that changed keeps its tokens per byte. It fails if the call has a part that the earlier one lacked.
func (s *Splitter) carryPreamble(c, base *call) (kept tables.SegmentNumber, parts []part, ok bool) {
	now, before := c.digest.Call, base.digest.Call
	if now.Prompt == nil || before.Prompt == nil {
		return base.Preamble, nil, now.Prompt == nil
	}
	if c.ToolsHash == base.ToolsHash && c.SystemHash == base.SystemHash {
		return base.Preamble, nil, true
	}
	own := s.preambleOf(c)
	_, earlier := s.copiesAfter(base.Preamble, never)
	for _, p := range earlier {
		at := slices.IndexFunc(own, func(o part) bool { return o.source == p.source })
		switch {
		case at >= 0 && own[at].hash != p.hash && p.unsized:
			return 0, nil, false
		case at >= 0 && own[at].hash != p.hash:
			own[at].tokens, own[at].measure = int64(float64(p.tokens)*float64(own[at].bytes)/float64(max(p.bytes, 1))), tables.ByBytes
			parts = append(parts, own[at])
		case at < 0 && p.source != tables.FromUnknown:
		case parts == nil && s.stored[p.original].follows == kept:
			kept = p.original
		default:
			parts = append(parts, p)
		}
		if at >= 0 {
			own = slices.Delete(own, at, at+1)
		}
	}
	return kept, parts, len(own) == 0
}

// shrink fits a history into fewer tokens than it had, as when the provider has dropped reasoning that was never counted.
// It fails if the drop is too large to spread evenly, or if that has happened too often, as when a server keeps truncating.
func (s *Splitter) shrink(st *step, history int64) bool {
	_, copies := s.copiesAfter(st.kept, never)
	if s.shrunk += len(copies); s.shrunk > copiesPerCall*len(s.rows.Calls) {
		return false
	}
	st.kept, st.parts = 0, append(copies, st.parts...)
	ratio := float64(history-tallyOf(st.parts, all).expected) / float64(max(settled(st.parts), 1))
	for i := range st.parts {
		if p := &st.parts[i]; !p.open() {
			p.tokens = int64(float64(p.tokens) * ratio)
		}
	}
	return ratio >= leastKept
}
