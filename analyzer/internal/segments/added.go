package segments

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/promptcache"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// appendOpening appends the parts of the history of a call that is split by bytes.
func (s *Splitter) appendOpening(parts []part, c *call) []part {
	last := c.lastLink()
	if last != nil && c.historyOnServer() {
		parts = append(parts, unrecorded)
	}
	switch {
	case c.labelled():
		return s.appendMessages(parts, nil, last)
	case last == nil:
		return parts
	case c.Flags&digest.CarriesHistory == 0:
		return append(parts, part{piece: piece{kind{source: tables.FromUser}, last.Size}, link: last})
	}
	return append(parts, part{piece: piece{kind{source: tables.FromUnknown}, last.Size}, link: last})
}

// appendMessages appends the parts of the messages after one link, which may be nil, up to another.
func (s *Splitter) appendMessages(parts []part, after, last *digest.Link) []part {
	links := make([]*digest.Link, 0, 8)
	for link := last; link != nil && (after == nil || link.Index > after.Index); link = link.Previous {
		links = append(links, link)
	}
	for _, link := range slices.Backward(links) {
		parts = s.Labels.appendParts(parts, link)
	}
	return parts
}

// added returns what a call's history has beyond an earlier call's. It fails if nothing shows what is left of that.
func (s *Splitter) added(c, base *call) (st step, ok bool) {
	follows := c.Prefix.Previous.Value() == int64(base.index)
	switch {
	case c.labelled() && !c.historyOnServer():
		if !base.labelled() || base.historyOnServer() {
			return st, false
		}
		st = s.comparedStep(c, base)
	case !follows || c.Prefix.Change == tables.MessagesChanged || c.Flags&digest.Compacted != 0 || !c.FromLog() && !base.extendedBy(c):
		return st, false
	case c.labelled():
		st = step{base.history, s.appendMessages(append(s.spare, replyOf(base)), nil, c.lastLink()), c.Flags&digest.CarriesHistory != 0}
	default:
		st = step{base.history, s.appendImplied(append(s.spare, replyOf(base)), c, base), c.FromLog() || c.Prefix.Change == tables.Extends}
	}
	nameResults(st.parts, c, base)
	// A log only says that its tools or system prompt changed, and a call of several passes leaves more than its reply behind.
	hidden := c.FromLog() && (c.Prefix.Change != tables.Extends || c.Flags&digest.LoadedTools != 0) || base.Usage.Passes != nil
	if hidden || c.Gap && (!c.labelled() || c.historyOnServer()) {
		st.parts = append(st.parts, unrecorded)
	}
	return st, true
}

// extendedBy is false if the hashes of two whole histories show that the later does not begin with the earlier.
func (c *call) extendedBy(later *call) bool {
	own, other := c.lastLink(), later.lastLink()
	return own == nil || other == nil || later.historyOnServer() || promptcache.Shared(own, other) == own
}

// comparedStep compares two recorded histories. A message that only moved keeps its tokens.
func (s *Splitter) comparedStep(c, base *call) step {
	shared := promptcache.Shared(base.lastLink(), c.lastLink())
	kept, earlier := s.copiesAfter(base.history, func(at *stored) bool {
		return shared == base.lastLink() || shared != nil && at.link != nil && at.link.Index <= shared.Index
	})
	st := step{kept, recall(s.appendMessages(s.spare, shared, c.lastLink()), earlier), true}
	now, before := &c.digest.Call.Position, &base.digest.Call.Position
	if !digest.Agree(now.PreviousReply, before.Reply) && (shared != base.lastLink() || now.Replies != before.Replies+1) {
		return st
	}
	inReply := false
	for i := range slices.Backward(st.parts) {
		p := &st.parts[i]
		if p.source != tables.FromAssistant && inReply || !p.open() {
			break
		}
		p.ofReply = p.source == tables.FromAssistant
		inReply = p.ofReply
	}
	return st
}

// recall gives each part the tokens of the next earlier one that has the same kind and size.
func recall(parts, earlier []part) []part {
	if len(earlier) == 0 {
		return parts
	}
	byPiece := map[piece][]part{}
	for _, p := range earlier {
		byPiece[p.piece] = append(byPiece[p.piece], p)
	}
	for i := range parts {
		if p, same := &parts[i], byPiece[parts[i].piece]; len(same) > 0 {
			p.tokens, p.measure, p.original, byPiece[p.piece] = same[0].tokens, same[0].measure, same[0].original, same[1:]
		}
	}
	return parts
}

// replyOf returns the part for a reply that the next call's span does not show.
func replyOf(c *call) part {
	reply := piece{kind{source: tables.FromAssistant, unsized: c.digest.Size == 0}, int64(c.digest.Size)}
	return part{piece: reply, ofReply: true}
}

// appendImplied appends what must have followed a reply, where the next call's messages are not known: the results of its tools, or a user's words.
func (s *Splitter) appendImplied(parts []part, c, base *call) []part {
	replyOnly := len(parts)
	result := func(tool string, bytes int32, sized bool) {
		parts = append(parts, part{piece: piece{kind{source: tables.FromToolResult, tool: tool, unsized: !sized}, int64(bytes)}})
	}
	for _, run := range s.toolsOf(base.index) {
		result(run.Tool, max(run.Size, 0), run.Size > 0 || run.Size == 0 && c.FromLog())
	}
	if len(parts) == replyOnly && base.digest.Call.AsksForTools() {
		for range max(len(base.digest.StepsFrom(digest.Asked, digest.Asked)), 1) {
			result("", 0, false)
		}
	}
	switch words := int64(c.digest.Call.LoggedSize); {
	case words > 0:
		parts = append(parts, part{piece: piece{kind{source: tables.FromUser}, words}})
	case c.FromLog():
	case c.Turn != base.Turn, len(parts) == replyOnly && base.Finish == genai.FinishStop:
		parts = append(parts, part{piece: piece{kind: kind{source: tables.FromUser, unsized: true}}})
	case len(parts) == replyOnly:
		parts = append(parts, unrecorded)
	}
	parts[len(parts)-1].link = c.lastLink()
	return parts
}

// nameResults names the results that do not say which tool gave them, from the calls in the reply before.
func nameResults(parts []part, c, base *call) {
	var results []*part
	for i := range parts {
		if p := &parts[i]; p.ofReply {
			results = results[:0]
		} else if p.source == tables.FromToolResult && p.open() {
			results = append(results, p)
		}
	}
	asked, answered := base.digest.StepsFrom(digest.Asked, digest.Asked), c.digest.StepsFrom(digest.Answered, digest.Answered)
	if len(results) != len(asked) || !slices.ContainsFunc(parts, func(p part) bool { return p.ofReply }) {
		return
	}
	for i, result := range results {
		// Results come in the order of their calls, unless their ids say otherwise.
		at := slices.IndexFunc(asked, func(a digest.Step) bool { return len(answered) == len(asked) && digest.Agree(a.ID, answered[i].ID) })
		if at < 0 {
			at = i
		}
		if result.tool == "" {
			result.tool = asked[at].Tool()
		}
	}
}
