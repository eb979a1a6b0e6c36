package segments

import (
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/layers/contextbudget"
)

const (
	// framingBytes is what a part's role and delimiters weigh, beside its content.
	framingBytes = 16
	// mostFraming is the most tokens that a provider is taken to put around a part.
	mostFraming = 64
)

// A part is a segment in the making.
type part struct {
	piece
	// link ends the message that it is from, if that was recorded.
	link *digest.Link
	// ofReply is true for a part of the previous call's reply.
	ofReply bool
	// measure is empty until tokens is known.
	tokens  int64
	measure tables.Measure
	// original is the segment that had this content before.
	original tables.SegmentNumber
	// hash and offered are for the tools and the system prompt.
	hash    uint64
	offered []tables.OfferedTool
}

// unrecorded stands for whatever a call was sent that its span does not show.
var unrecorded = part{piece: piece{kind: kind{source: tables.FromUnknown, unsized: true}}}

func (p *part) open() bool { return p.measure == "" }

// weight is a rough count in twelfths of a token: one to four bytes of prose, or to three of a result, which is mostly JSON or code.
func (p *part) weight() int64 {
	if p.source == tables.FromToolResult {
		return (p.bytes + framingBytes) * 4
	}
	return (p.bytes + framingBytes) * 3
}

// settled sums the tokens of the parts that have theirs.
func settled(parts []part) (tokens int64) {
	for i := range parts {
		tokens += parts[i].tokens
	}
	return tokens
}

// A tally sums some open parts.
type tally struct {
	// expected and most are the likely and the greatest tokens of those with a size.
	expected, most int64
	unsized        []*part
	sized          []*part
}

func tallyOf(parts []part, wanted func(*part) bool) (t tally) {
	for i := range parts {
		switch p := &parts[i]; {
		case !wanted(p) || !p.open():
		case p.unsized:
			t.unsized = append(t.unsized, p)
		default:
			// No tokenizer makes more than a token of a byte.
			t.expected, t.most, t.sized = t.expected+p.weight()/12, t.most+p.bytes+mostFraming, append(t.sized, p)
		}
	}
	return t
}

func all(*part) bool { return true }

// divide shares tokens among the open parts by their bytes. Where some have no size, the others get what their
// bytes suggest and those get the rest. If the tokens are more than the parts can hold, an unknown part is put first.
func divide(parts []part, tokens int64, measure tables.Measure) []part {
	t := tallyOf(parts, all)
	if t.unsized == nil && tokens > t.most {
		parts = slices.Insert(parts, 0, unrecorded)
		t = tallyOf(parts, all)
	}
	if t.unsized == nil {
		share(t.sized, tokens, measure)
		return parts
	}
	share(t.sized, min(t.expected, tokens), tables.ByBytes)
	first := t.unsized[0].kind
	sameSource := !slices.ContainsFunc(t.unsized, func(p *part) bool { return p.source != first.source })
	sameTool := !slices.ContainsFunc(t.unsized, func(p *part) bool { return p.tool != first.tool })
	for _, p := range t.unsized {
		if p.bytes = 0; !sameSource {
			p.source = tables.FromUnknown
		}
		if !sameTool {
			p.tool = ""
		}
	}
	if len(t.unsized) > 1 {
		measure = tables.ByEqualShare
	}
	share(t.unsized, max(tokens-t.expected, 0), measure)
	return parts
}

// share gives the parts exactly so many tokens, in proportion to their weights.
func share(parts []*part, tokens int64, measure tables.Measure) {
	sizes := make([]contextbudget.Segment, len(parts))
	for i, p := range parts {
		sizes[i].Tokens = p.weight()
	}
	for i, given := range contextbudget.Apportion(sizes, tokens) {
		parts[i].tokens, parts[i].measure = given.Tokens, measure
	}
}
