// Package segments splits each call's input into segments that have one source, with no tokenizer.
//
// Between two calls of a thread the provider's count grows by the last reply and by what
// followed it, so each message is measured once, when it enters, and keeps its tokens from then on.
//
//   - labels.go notes, while spans are read, who wrote each message and which tool gave each result.
//   - split.go goes through a conversation's calls. It divides a thread's first by bytes.
//   - growth.go splits a later call by its growth, and added.go lists what that call added.
//   - reply.go decides how much of the growth is the reply, whose reasoning may or may not be sent back.
//   - divide.go shares the rest by bytes, and leaves as unknown what the content cannot account for.
package segments

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/promptcache"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// lookBack is how many earlier calls of a thread are tried as the one to measure from.
const lookBack = 8

// A Splitter splits one conversation after another. It is for one goroutine at a time.
type Splitter struct {
	Labels *Labels

	rows    *tables.Conversation
	calls   []call
	toolsOf func(call int) []*digest.Digest
	// stored has an item for each segment, after one for the number 0.
	stored []stored
	// spare is the memory of the last step's parts, for the next.
	spare []part
	// shrunk counts the segments that shrink has copied.
	shrunk int
}

// A call is a row with its digest.
type call struct {
	*tables.Call
	digest *digest.Digest
	index  int
	// size is the tokens of its prompt, or 0 if they are not known, and history the last segment of that prompt.
	size    int64
	history tables.SegmentNumber
}

// stored is a segment's part, with sums over its chain up to and including it.
type stored struct {
	part
	follows                tables.SegmentNumber
	total, reasoningTokens int64
	// opaque is true from the first picture or unknown part on. Equal hashes then need not mean equal content.
	opaque bool
}

// Split gives rows their Segments. calls has an item for each of rows.Calls, whose Prefix
// must be set. toolsOf returns the tool runs that answered the call with an index.
func (s *Splitter) Split(rows *tables.Conversation, calls []promptcache.Call, toolsOf func(call int) []*digest.Digest) {
	s.rows, s.toolsOf, s.calls, s.stored = rows, toolsOf, s.calls[:0], append(s.stored[:0], stored{})
	s.shrunk = 0
	for i := range rows.Calls {
		c := call{Call: &rows.Calls[i], digest: calls[i].Digest, index: i}
		billed := c.Usage.Input.Value()
		if sent := c.Usage.Sent().Input.Value(); !c.Aggregate && sent <= billed {
			c.size = sent
		}
		if base := s.baseOf(&c); c.size > 0 && (base == nil || !s.grow(&c, base)) {
			s.open(&c)
		}
		// Further passes, as with server tools, are billed as input but are no part of the prompt.
		extra := unrecorded
		extra.tokens, extra.measure = billed-c.size, tables.ByGrowth
		c.History = s.chain(&c, c.history, []part{extra})
		s.calls = append(s.calls, c)
	}
}

// baseOf returns the latest earlier call of the thread whose count can be compared with this one's, or nil.
func (s *Splitter) baseOf(c *call) *call {
	base := c
	for range lookBack {
		if !base.Prefix.Previous.Known() {
			break
		}
		// Another model may have another tokenizer.
		if base = &s.calls[base.Prefix.Previous.Value()]; base.size > 0 && sameModel(base, c) {
			return base
		}
	}
	return nil
}

func sameModel(a, b *call) bool {
	return strings.EqualFold(a.Model, b.Model) || a.RequestModel != "" && strings.EqualFold(a.RequestModel, b.RequestModel)
}

// open splits a call that cannot be measured from an earlier one.
func (s *Splitter) open(c *call) {
	parts, prompt := s.preambleOf(c), c.digest.Call.Prompt
	if prompt == nil || prompt.Tools == nil && s.usesTools() {
		parts = slices.Insert(parts, 0, unrecorded)
	}
	history := s.appendOpening(nil, c)
	recorded := len(parts)
	parts = divide(append(parts, history...), c.size, tables.ByBytes)
	preamble := len(parts) - len(history)
	if preamble > recorded {
		// What the content cannot account for may be anywhere, so it ends the part that other threads can share.
		parts = slices.Concat(parts[1:preamble], parts[:1], parts[preamble:])
	}
	c.Preamble = s.chain(c, 0, parts[:preamble])
	c.history = s.chain(c, 0, parts[preamble:])
}

// usesTools reports whether the conversation shows that its calls were offered tools.
func (s *Splitter) usesTools() bool { return len(s.rows.ToolsUsed)+len(s.rows.ToolRuns) > 0 }

// preambleOf returns the parts for a call's tools and system prompt, as far as they were recorded.
func (s *Splitter) preambleOf(c *call) (parts []part) {
	if list := c.digest.Call.Offered; list != nil && list.Size > 0 {
		tools := part{piece: piece{kind: kind{source: tables.FromTools}}, hash: list.Hash, offered: s.Labels.offered(list)}
		for _, tool := range tools.offered {
			tools.bytes += tool.Bytes
		}
		tools.unsized = !slices.ContainsFunc(tools.offered, func(t tables.OfferedTool) bool { return t.Name != "" })
		parts = append(parts, tools)
	}
	if prompt := c.digest.Call.Prompt; prompt != nil && prompt.System.Size > 0 {
		parts = append(parts, part{piece: piece{kind{source: tables.FromSystem}, prompt.System.Size}, hash: prompt.System.Hash})
	}
	return parts
}

// chain stores the parts that have tokens as segments that follow another, and returns the last.
func (s *Splitter) chain(c *call, last tables.SegmentNumber, parts []part) tables.SegmentNumber {
	for i, p := range parts {
		if p.tokens == 0 {
			continue
		}
		before := &s.stored[last]
		next := stored{p, last, before.total + p.tokens, before.reasoningTokens, before.opaque || p.unsized && !p.reasoning}
		if p.reasoning {
			next.reasoningTokens += p.tokens
		}
		segment := tables.Segment{
			Number: tables.SegmentNumber(len(s.stored)), Follows: last, Original: p.original, Span: c.Span,
			Source: p.source, Tool: p.tool, Tokens: p.tokens, Measure: p.measure, Bytes: p.bytes, Hash: p.hash, Offered: p.offered,
		}
		// A copy gets no hash: the span may still show something before it that the provider dropped.
		endsMessage := p.link != nil && (i == len(parts)-1 || parts[i+1].link != p.link)
		if endsMessage && p.original == 0 && !next.opaque && !c.historyOnServer() && s.stored[c.Preamble].source != tables.FromUnknown {
			segment.Hash = p.link.Hash
		}
		last, s.stored, s.rows.Segments = segment.Number, append(s.stored, next), append(s.rows.Segments, segment)
	}
	return last
}

// copiesAfter returns the parts of a chain, oldest first, back to the first segment for which stop is true, and that segment.
func (s *Splitter) copiesAfter(last tables.SegmentNumber, stop func(*stored) bool) (kept tables.SegmentNumber, copies []part) {
	for kept = last; kept != 0 && !stop(&s.stored[kept]); kept = s.stored[kept].follows {
		copied := s.stored[kept].part
		if copied.ofReply = false; copied.original == 0 {
			copied.original = kept
		}
		copies = append(copies, copied)
	}
	slices.Reverse(copies)
	return kept, copies
}

func never(*stored) bool { return false }

func (c *call) historyOnServer() bool { return c.Flags&digest.HistoryOnServer != 0 }

// lastLink returns the last of the messages that the span recorded, or nil.
func (c *call) lastLink() *digest.Link {
	if prompt := c.digest.Call.Prompt; prompt != nil {
		return prompt.Last
	}
	return nil
}

// labelled reports whether the call's messages were read. Under recorded verdicts only their hashes and sizes are known.
func (c *call) labelled() bool {
	prompt := c.digest.Call.Prompt
	return prompt != nil && (prompt.Last == nil || prompt.Last.Label != 0)
}
