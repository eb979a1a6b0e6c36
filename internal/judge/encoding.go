package judge

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

// limitRecordedLinks is the most messages that a span's attribute describes one
// by one. It drops the oldest half at a time, so that neighbouring calls keep
// chains that begin alike and can share their links when they are read back.
const limitRecordedLinks = 256

var compact = base64.RawURLEncoding

// appendText appends the block as its hash in hex, a colon and its size.
func (b Block) appendText(out []byte) []byte {
	var hash [8]byte
	binary.BigEndian.PutUint64(hash[:], b.Hash)
	return strconv.AppendInt(append(hex.AppendEncode(out, hash[:]), ':'), b.Size, 10)
}

func decodeBlock(text string) (Block, bool) {
	hashText, sizeText, _ := strings.Cut(text, ":")
	hash, hashErr := strconv.ParseUint(hashText, 16, 64)
	size, sizeErr := strconv.ParseInt(sizeText, 10, 64)
	return Block{hash, size}, hashErr == nil && sizeErr == nil && count.Of(size).Known()
}

// encode writes the list's block, then name=block for each tool, with spaces between.
func (l *ToolList) encode() string {
	out := l.appendText(nil)
	for i, name := range l.Names {
		out = append(append(append(out, ' '), url.QueryEscape(name)...), '=')
		out = l.Each[i].appendText(out)
	}
	return string(out)
}

func (s *shared) decodeToolList(text string) (*ToolList, bool) {
	key := hashOf(text)
	if list := s.lists[key]; list != nil {
		return list, true
	}
	fields := strings.SplitN(text, " ", limitListedTools+1)
	whole, ok := decodeBlock(fields[0])
	list := &ToolList{Block: whole}
	for _, field := range fields[1:] {
		escaped, blockText, _ := strings.Cut(field, "=")
		name, err := url.QueryUnescape(escaped)
		each, valid := decodeBlock(blockText)
		if ok = ok && valid && err == nil; ok {
			list.Names, list.Each = append(list.Names, s.text(name)), append(list.Each, each)
		}
	}
	if !ok {
		return nil, false
	}
	list.text = list.encode()
	s.keepList(key, list)
	return list, true
}

// encodeChain writes the number of messages, a colon and, from the latest
// message back, each link's hash and size.
func encodeChain(last *Link) string {
	if last == nil {
		return "0:"
	}
	const half = limitRecordedLinks / 2
	first := max(last.Index/half-1, 0) * half
	packed := make([]byte, 0, 512)
	for link := last; link != nil && link.Index >= first; link = link.Previous {
		packed = binary.AppendUvarint(binary.LittleEndian.AppendUint64(packed, link.Hash), uint64(link.Size))
	}
	out := append(strconv.AppendInt(make([]byte, 0, 704), int64(last.Index)+1, 10), ':')
	return string(compact.AppendEncode(out, packed))
}

// decodeChain appends a chain's blocks, oldest first, and returns the index of the first.
func decodeChain(blocks []Block, text string) (_ []Block, first int32, ok bool) {
	countText, packedText, _ := strings.Cut(text, ":")
	messages, countErr := strconv.ParseInt(countText, 10, 32)
	packed, err := compact.DecodeString(packedText)
	if countErr != nil || err != nil {
		return blocks, 0, false
	}
	for ceiling := uint64(count.Max); len(packed) > 0; {
		size, n := binary.Uvarint(packed[min(len(packed), 8):])
		if n <= 0 || size > ceiling || len(blocks) == limitRecordedLinks {
			return blocks, 0, false
		}
		blocks = append(blocks, Block{binary.LittleEndian.Uint64(packed), int64(size)})
		packed, ceiling = packed[8+n:], size
	}
	slices.Reverse(blocks)
	return blocks, int32(messages) - int32(len(blocks)), messages >= int64(len(blocks)) && (messages == 0) == (len(blocks) == 0)
}

func (p *place) hashes() [6]*uint64 {
	return [...]*uint64{&p.request, &p.before, &p.root, &p.human, &p.prior, &p.reply}
}

// The packed lengths of a thread: for every span its scope and content, then for a tool run its step or for a call its place.
const (
	packedSpan = 4 + 8
	packedRun  = packedSpan + 8 + 4
	packedCall = packedSpan + 6*8 + 4 + 1
)

// encodeThread packs what Fold needs to number turns, find gaps and tell twins.
func (d *Digest) encodeThread() string {
	le := binary.LittleEndian
	packed := le.AppendUint64(le.AppendUint32(make([]byte, 0, packedCall), d.scopes[0]), d.content)
	switch {
	case d.Kind == genai.ToolRun && len(d.steps) > 0:
		packed = le.AppendUint32(le.AppendUint64(packed, d.steps[0].action), d.steps[0].id)
	case d.Kind == genai.ModelCall && d.Call != nil:
		for _, hash := range d.Call.place.hashes() {
			packed = le.AppendUint64(packed, *hash)
		}
		packed = append(le.AppendUint32(packed, uint32(d.Call.place.replies)), byte(d.Call.place.traits))
	default:
		return ""
	}
	return compact.EncodeToString(packed)
}

// decodeThread unpacks into a digest whose kind, tool and call are set. Anything but a whole thread changes nothing.
func (d *Digest) decodeThread(text string) {
	le := binary.LittleEndian
	packed, err := compact.DecodeString(text)
	switch {
	case err == nil && d.Kind == genai.ToolRun && len(packed) == packedRun:
		d.steps[0].action, d.steps[0].id = le.Uint64(packed[packedSpan:]), le.Uint32(packed[packedSpan+8:])
	case err == nil && d.Kind == genai.ModelCall && len(packed) == packedCall:
		p, rest := &d.Call.place, packed[packedSpan:]
		for _, hash := range p.hashes() {
			*hash, rest = le.Uint64(rest), rest[8:]
		}
		p.replies, p.traits = int32(min(le.Uint32(rest), math.MaxInt32/2)), traits(rest[4])
	default:
		return
	}
	d.scopes[0], d.content = le.Uint32(packed), le.Uint64(packed[4:])
}
