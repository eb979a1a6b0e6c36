package segments

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/extract"
)

// Labels holds what each message and tool list of an archive is made of. It is an extract.Labeler:
// the workers that read spans fill it, and Splitters read it once they are done.
type Labels struct {
	mutex sync.Mutex
	// messages has the pieces under each label as varints, at the offset that is 1 below it: how many, then each one's
	// kind and bytes. Every message of several kinds takes a label, so they are kept this small.
	messages []byte
	// kinds has each kind by its number, and numbers the reverse.
	kinds   []kind
	numbers map[kind]uint64
	// whole has the label of a message that is all one kind, which most are.
	whole map[kind]uint32
	lists map[uint64][]tables.OfferedTool
}

// NewLabels returns an empty Labels.
func NewLabels() *Labels {
	return &Labels{numbers: map[kind]uint64{}, whole: map[kind]uint32{}, lists: map[uint64][]tables.OfferedTool{}}
}

// A kind says what some content is.
type kind struct {
	source tables.Source
	tool   string
	// reasoning may be left out when the history is sent again.
	reasoning bool
	// unsized is for content whose size is not known or, as with a picture, says nothing of its tokens.
	unsized bool
}

// A piece is the content of one kind in a message. Where it is the only one, its bytes are those of the message.
type piece struct {
	kind
	bytes int64
}

var roleSources = map[genai.Role]tables.Source{
	genai.RoleSystem: tables.FromSystem, genai.RoleUser: tables.FromUser, genai.RoleAssistant: tables.FromAssistant, genai.RoleTool: tables.FromToolResult,
}

// Label implements extract.Labeler.
func (l *Labels) Label(messages []*genai.Message) uint32 {
	pieces := appendPieces(make([]piece, 0, 4), messages)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if label := l.whole[pieces[0].kind]; label != 0 && len(pieces) == 1 {
		return label
	}
	label := uint32(len(l.messages) + 1)
	l.messages = binary.AppendUvarint(l.messages, uint64(len(pieces)))
	for _, p := range pieces {
		p.tool = digest.CopyID(p.tool)
		number, known := l.numbers[p.kind]
		if !known {
			number = uint64(len(l.kinds))
			l.kinds, l.numbers[p.kind] = append(l.kinds, p.kind), number
		}
		if l.messages = binary.AppendUvarint(binary.AppendUvarint(l.messages, number), uint64(p.bytes)); len(pieces) == 1 {
			l.whole[p.kind] = label
		}
	}
	return label
}

// appendPieces appends at least one piece for the last of the messages. Each result is a piece of its own.
func appendPieces(pieces []piece, messages []*genai.Message) []piece {
	before, message := messages[:len(messages)-1], messages[len(messages)-1]
	author, known := roleSources[message.Role]
	if !known {
		author = tables.FromUnknown
	}
	for i := range message.Parts {
		part := &message.Parts[i]
		k := kind{source: author, reasoning: part.Type == genai.PartReasoning, unsized: part.Type == genai.PartOther}
		switch {
		case part.Type == genai.PartToolResult:
			k.source, k.tool = tables.FromToolResult, extract.ToolOf(before, part)
			k.unsized = extract.HoldsPicture(part.Text)
		case part.Type == genai.PartText && author == tables.FromUser && extract.OpensResult(part.Text):
			k.source = tables.FromToolResult
		case part.Type == genai.PartText && author == tables.FromToolResult && len(pieces) > 0:
			k.source = tables.FromUser // Anthropic's API has a user's words follow the results in one message.
		}
		at := slices.IndexFunc(pieces, func(p piece) bool { return p.kind == k && part.Type != genai.PartToolResult })
		if at < 0 {
			at, pieces = len(pieces), append(pieces, piece{kind: k})
		}
		pieces[at].bytes += int64(len(part.Text) + len(part.Name))
	}
	if len(pieces) == 0 {
		return append(pieces, piece{kind: kind{source: author}})
	}
	return pieces
}

// SeeTools implements extract.Labeler.
func (l *Labels) SeeTools(set *genai.ToolSet) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if _, seen := l.lists[set.Hash]; seen {
		return
	}
	var sent []tables.OfferedTool
	for _, tool := range set.Tools {
		offered := tables.OfferedTool{Bytes: int64(len(tool.Definition.Value))}
		// A tool with no schema is the provider's own, or is recorded by name alone. Neither its size nor its use can be seen.
		if tool.Schema != "" {
			offered.Name = digest.CopyID(tool.Name)
		}
		if !tool.Deferred() {
			sent = append(sent, offered)
		}
	}
	l.lists[set.Hash] = sent
}

// offered returns the definitions that a list puts in the prompt. Of a list that was read from repair.* attributes, that is all of them.
func (l *Labels) offered(list *digest.ToolList) []tables.OfferedTool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	sent, seen := l.lists[list.Hash]
	if !seen && len(list.Names) > 0 {
		for i, name := range list.Names {
			sent = append(sent, tables.OfferedTool{Name: name, Bytes: list.Each[i].Size})
		}
		l.lists[list.Hash] = sent
	}
	return sent
}

// appendParts appends the parts of the message that ends at a link, which must have a label.
func (l *Labels) appendParts(parts []part, link *digest.Link) []part {
	rest := l.messages[link.Label-1:]
	next := func() uint64 {
		n, size := binary.Uvarint(rest)
		rest = rest[size:]
		return n
	}
	pieces := next()
	for range pieces {
		p := piece{l.kinds[next()], int64(next())}
		if pieces == 1 {
			p.bytes = messageSize(link)
		}
		parts = append(parts, part{piece: p, link: link})
	}
	return parts
}

func messageSize(link *digest.Link) int64 {
	if link.Previous == nil {
		return link.Size
	}
	return link.Size - link.Previous.Size
}
