package attrs

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
)

// limitRecordedLinks is the most messages that a span's attribute describes one
// by one. It drops the oldest half at a time, so that neighbouring calls keep
// chains that begin alike and can share their links when they are read back.
const limitRecordedLinks = 256

var compact = base64.RawURLEncoding

// encodeChain writes the number of messages, a colon and, from the latest
// message back, each link's hash and size.
func encodeChain(last *digest.Link) string {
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
func decodeChain(blocks []digest.Block, text string) (_ []digest.Block, first int32, ok bool) {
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
		blocks = append(blocks, digest.Block{Hash: binary.LittleEndian.Uint64(packed), Size: int64(size)})
		packed, ceiling = packed[8+n:], size
	}
	slices.Reverse(blocks)
	return blocks, int32(messages) - int32(len(blocks)), messages >= int64(len(blocks)) && (messages == 0) == (len(blocks) == 0)
}

// The lengths of repair.span.thread before base64: every span has its scope and content hash, then a tool run its step and a call its position.
const (
	packedSpan = 4 + 8
	packedRun  = packedSpan + 8 + 4
	packedCall = packedSpan + 6*8 + 4 + 1
)

// encodeThread packs what the timeline needs to number turns, find gaps and recognise duplicates.
func encodeThread(d *digest.Digest) string {
	le := binary.LittleEndian
	packed := le.AppendUint64(le.AppendUint32(make([]byte, 0, packedCall), d.Scopes[0]), d.ContentHash)
	switch {
	case d.Kind == genai.ToolRun && len(d.Steps) > 0:
		packed = le.AppendUint32(le.AppendUint64(packed, d.Steps[0].Arguments), d.Steps[0].ID)
	case d.Kind == genai.ModelCall && d.Call != nil:
		for _, hash := range d.Call.Position.Hashes() {
			packed = le.AppendUint64(packed, *hash)
		}
		packed = append(le.AppendUint32(packed, uint32(d.Call.Position.Replies)), byte(d.Call.Position.Traits))
	default:
		return ""
	}
	return string(compact.AppendEncode(make([]byte, 0, 2*packedCall), packed))
}

// decodeThread unpacks into a digest whose kind, tool and call are set. A damaged text changes nothing.
func decodeThread(d *digest.Digest, text string) {
	le := binary.LittleEndian
	packed, err := compact.DecodeString(text)
	switch {
	case err == nil && d.Kind == genai.ToolRun && len(packed) == packedRun:
		d.Steps[0].Arguments, d.Steps[0].ID = le.Uint64(packed[packedSpan:]), le.Uint32(packed[packedSpan+8:])
	case err == nil && d.Kind == genai.ModelCall && len(packed) == packedCall:
		p, rest := &d.Call.Position, packed[packedSpan:]
		for _, hash := range p.Hashes() {
			*hash, rest = le.Uint64(rest), rest[8:]
		}
		p.Replies, p.Traits = int32(min(le.Uint32(rest), math.MaxInt32/2)), digest.Traits(rest[4])
	default:
		return
	}
	d.Scopes[0], d.ContentHash = le.Uint32(packed), le.Uint64(packed[4:])
}
