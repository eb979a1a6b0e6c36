package tables

import (
	"fmt"
	"iter"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/span"
)

// This file is the sources table.

// A Source says where input tokens come from.
type Source string

// The sources.
const (
	FromSystem     Source = "system"
	FromTools      Source = "tools"
	FromUser       Source = "user"
	FromAssistant  Source = "assistant"
	FromToolResult Source = "tool_result"
	FromUnknown    Source = "unknown"
)

// A Measure says how a segment's tokens were found.
type Measure string

// The measures, from the most exact.
const (
	// ByGrowth: from how the provider's count grew between two calls, divided by bytes only within that step.
	ByGrowth Measure = "growth"
	// ByEqualShare: the same, but as an equal share of results whose sizes were not recorded.
	ByEqualShare Measure = "equal-share"
	// ByBytes: from one call's count, divided by bytes.
	ByBytes Measure = "bytes"
)

// A SegmentNumber counts a conversation's segments from 1. 0 stands for none.
type SegmentNumber int32

// A Segment is a piece of a prompt that has one source. It is stored once, however many calls carry it.
//
// A call's input is two chains of segments: its preamble, which is the tools and the system prompt,
// and then its history. A call names the last segment of each, and each segment the one that it follows.
type Segment struct {
	Number, Follows SegmentNumber
	// Original is set where a history was rewritten, and names the first segment with this content.
	Original SegmentNumber
	// Span is that of the first call that carried it.
	Span   span.ID
	Source Source
	// Tool names the tool of a result, if that is known.
	Tool    string
	Tokens  int64
	Measure Measure
	// Bytes is the size of its content, or 0 if that is not known.
	Bytes int64
	// Hash covers the content of the tools, of the system prompt, or of the history up to here. It is 0 if that is not known.
	Hash uint64
	// Offered has the definitions that a segment FromTools holds.
	Offered []OfferedTool
	// Spend is set only for an export.
	Spend Spend
}

// An OfferedTool is one tool's definition in a prompt.
type OfferedTool struct {
	// Name is empty where the definition has no schema.
	Name  string `json:"name,omitempty"`
	Bytes int64  `json:"bytes"`
}

// A Spend is what the calls that carried a segment paid for it.
type Spend struct {
	Calls, Input int64
	// Cost leaves out the Unpriced ones among the Input tokens.
	Cost     usd.Amount
	Unpriced int64
}

// Add adds another Spend.
func (s *Spend) Add(other Spend) {
	*s = Spend{s.Calls + other.Calls, s.Input + other.Input, s.Cost.Plus(other.Cost), s.Unpriced + other.Unpriced}
}

// Segment returns the segment with a number, which must not be 0.
func (c *Conversation) Segment(n SegmentNumber) *Segment { return &c.Segments[n-1] }

func segmentNumber(name string) Column[SegmentNumber] {
	return integer(name, arrow.PrimitiveTypes.Int32,
		func(n SegmentNumber) (int64, bool) { return int64(n), n != 0 }, func(n int64) SegmentNumber { return SegmentNumber(n) })
}

// amount is a column of whole numbers in which 0 is null.
func amount(name string) Column[int64] {
	return integer[int64](name, arrow.PrimitiveTypes.Int64, nullIfZero, same)
}

var (
	preambleColumn = segmentNumber("preamble_segment")
	historyColumn  = segmentNumber("history_segment")

	// OfferedColumn says which tools a segment defines.
	OfferedColumn = sharedList[OfferedTool]("offered_tools")

	spendCallsColumn    = stored(exportedOnly, amount("calls"))
	spendInputColumn    = stored(exportedOnly, amount("input_tokens"))
	spendUnpricedColumn = stored(exportedOnly, amount("unpriced_tokens"))
)

var segmentFields = []field[Segment]{
	bind(segmentNumber("segment"), func(s *Segment) *SegmentNumber { return &s.Number }),
	bind(segmentNumber("follows"), func(s *Segment) *SegmentNumber { return &s.Follows }),
	bind(segmentNumber("original"), func(s *Segment) *SegmentNumber { return &s.Original }),
	bind(id[span.ID]("span_id"), func(s *Segment) *span.ID { return &s.Span }),
	bind(label[Source]("source"), func(s *Segment) *Source { return &s.Source }),
	bind(ToolColumn, func(s *Segment) *string { return &s.Tool }),
	bind(integer64("tokens"), func(s *Segment) *int64 { return &s.Tokens }),
	bind(label[Measure]("measure"), func(s *Segment) *Measure { return &s.Measure }),
	bind(amount("bytes"), func(s *Segment) *int64 { return &s.Bytes }),
	bind(hash("content_hash"), func(s *Segment) *uint64 { return &s.Hash }),
	bind(OfferedColumn, func(s *Segment) *[]OfferedTool { return &s.Offered }),
	bind(spendCallsColumn, func(s *Segment) *int64 { return &s.Spend.Calls }),
	bind(spendInputColumn, func(s *Segment) *int64 { return &s.Spend.Input }),
	bind(CostColumn, func(s *Segment) *usd.Amount { return &s.Spend.Cost }),
	bind(spendUnpricedColumn, func(s *Segment) *int64 { return &s.Spend.Unpriced }),
}

// sharedList is a document column of lists that many rows share, which are encoded once.
func sharedList[V any](name string) Column[[]V] {
	return jsonColumn(name, func(list []V) bool { return len(list) == 0 }, func() func([]V) string {
		var list []V
		encode := cached(func(*V) string { return toJSON(list) })
		return func(next []V) string {
			list = next
			return encode(&list[0])
		}
	})
}

// SegmentColumns are those that give each call's input as segments.
var SegmentColumns = Selection{Calls: {preambleColumn, historyColumn}, Sources: columnsOf(segmentFields)}

// SpendColumns are those that say what a call paid for which part of its input.
var SpendColumns = Selection{Calls: {InputColumn, CacheReadColumn, CacheWriteColumn, passesColumn, CostColumn, inputCostColumn, writeCostColumn, tariffColumn}}

// PrefixColumns are those of calls that compare a prompt with others.
var PrefixColumns = []AnyColumn{
	SystemHashColumn, ToolsHashColumn, ThreadColumn, PreviousColumn, changeColumn, changeItemColumn, ChangeOffsetColumn, MessagesColumn, flag("carries_history"),
}

// WithSpend returns the Set with a Spend on each segment. spend gives those of one conversation, which has the SpendColumns.
func (s *Set) WithSpend(spend func(*Conversation) []Spend) *Set {
	next, stop := iter.Pull(s.Scan(SpendColumns, SegmentColumns))
	defer stop()
	var left []Spend
	return s.with(Sources, func(b Batch) Batch {
		of := make([]Spend, b.Size())
		for row := range b.Rows {
			for len(left) == 0 {
				c, _ := next()
				left = spend(c)
			}
			of[row], left = left[0], left[1:]
		}
		b = spendCallsColumn.replace(b, func(row int) int64 { return of[row].Calls })
		b = spendInputColumn.replace(b, func(row int) int64 { return of[row].Input })
		b = spendUnpricedColumn.replace(b, func(row int) int64 { return of[row].Unpriced })
		return CostColumn.replace(b, func(row int) usd.Amount { return of[row].Cost })
	})
}

// checkSegments makes sure that every chain ends, within the conversation.
func (c *Conversation) checkSegments() error {
	within := func(a, b SegmentNumber, most int) bool { return min(a, b) >= 0 && int(max(a, b)) <= most }
	for i := range c.Segments {
		if s := &c.Segments[i]; int(s.Number) != i+1 || !within(s.Follows, s.Original, i) || !count.Of(s.Tokens).Known() {
			return fmt.Errorf("segment %d of conversation %q is out of place", s.Number, c.ID)
		}
	}
	for i := range c.Calls {
		if call := &c.Calls[i]; !within(call.Preamble, call.History, len(c.Segments)) {
			return fmt.Errorf("call %s names a segment that is not there", call.Span)
		}
	}
	return nil
}
