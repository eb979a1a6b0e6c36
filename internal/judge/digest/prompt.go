package digest

import (
	"encoding/binary"
	"encoding/hex"
	"net/url"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
)

// LimitListedTools is the longest tool list that a prompt describes tool by tool.
const LimitListedTools = 1024

// A Prompt describes a request by hashes, in the order in which providers cache it.
type Prompt struct {
	// Tools is nil when no tool list was recorded.
	Tools  *ToolList
	System Block
	// Last is the last message, or nil.
	Last *Link
}

// A Link stands for a history up to and including one message.
type Link struct {
	// Previous is nil for the first message, and for the earliest link that a recorded span kept.
	Previous *Link
	// Block covers every message up to this one.
	Block
	// Index counts messages from 0.
	Index int32
	// Label is what an extract.Labeler said of the message, or 0.
	Label uint32
}

// A Block is the hash and the size in bytes of a part of a prompt.
type Block struct {
	Hash uint64
	Size int64
}

// AppendText appends the block as attributes hold it: its hash in hex, a colon and its size.
func (b Block) AppendText(out []byte) []byte {
	var hash [8]byte
	binary.BigEndian.PutUint64(hash[:], b.Hash)
	return strconv.AppendInt(append(hex.AppendEncode(out, hash[:]), ':'), b.Size, 10)
}

// ParseBlock reads what AppendText wrote.
func ParseBlock(text string) (Block, bool) {
	hashText, sizeText, _ := strings.Cut(text, ":")
	hash, hashErr := strconv.ParseUint(hashText, 16, 64)
	size, sizeErr := strconv.ParseInt(sizeText, 10, 64)
	return Block{hash, size}, hashErr == nil && sizeErr == nil && count.Of(size).Known()
}

// A ToolList describes the tools on offer. Equal lists are shared.
type ToolList struct {
	Block
	Names []string
	// Each describes every tool's definition, in the order of Names.
	Each []Block
	// Text is the list as an attribute: its block, then name=block for each tool, with spaces between.
	Text string
}

func (l *ToolList) format() string {
	out := l.AppendText(nil)
	for i, name := range l.Names {
		out = append(append(append(out, ' '), url.QueryEscape(name)...), '=')
		out = l.Each[i].AppendText(out)
	}
	return string(out)
}

// parseToolList reads the Text of a list. It returns nil if any of it is damaged.
func parseToolList(text string) *ToolList {
	fields := strings.SplitN(text, " ", LimitListedTools+1)
	whole, ok := ParseBlock(fields[0])
	list := &ToolList{Block: whole}
	for _, field := range fields[1:] {
		escaped, blockText, _ := strings.Cut(field, "=")
		name, err := url.QueryUnescape(escaped)
		each, valid := ParseBlock(blockText)
		ok = ok && valid && err == nil
		list.Names, list.Each = append(list.Names, name), append(list.Each, each)
	}
	if !ok {
		return nil
	}
	return list
}
