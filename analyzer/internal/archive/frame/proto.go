package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
)

// Every request is a list of field 1, and each element of it has a resource, scopes and a schema URL, in any order.
const (
	tagElement  = 1<<3 | 2
	tagResource = 1<<3 | 2
	tagScopes   = 2<<3 | 2
	tagSchema   = 3<<3 | 2
)

const (
	prefixBytes = 4
	// probeBytes is how much of a record is looked at to see whether it starts like one.
	probeBytes = 64
	// elementBytes is how much of an element is checked: enough to get past its resource.
	elementBytes = 16 << 10
	// salvageBytes is the most that is kept of a record whose length is past the limit.
	salvageBytes = 4 << 20
	// To be found after damage, a record must have no more elements than this, and be longer than a field that holds an id.
	searchElements = 1024
	searchBytes    = 32
)

var errNoRecord = errors.New("no record starts here")

// field returns the length of the header of a length-delimited field, and that of the whole field.
func field(data []byte) (header, size int, ok bool) {
	if len(data) == 0 {
		return 0, 0, false
	}
	length, n := binary.Uvarint(data[1:])
	return 1 + n, 1 + n + int(length), n > 0 && length < 1<<31
}

// element tells whether data starts like an element of a request, as far as data reaches, and how long that is.
func element(data []byte) (size int, ok bool) {
	pos, size, ok := field(data)
	if !ok || data[0] != tagElement {
		return 0, false
	}
	for range 2 {
		if pos == size || pos >= len(data)-binary.MaxVarintLen32 && len(data) < size {
			break
		}
		_, inner, ok := field(data[pos:])
		if pos += inner; !ok || pos > size {
			return 0, false
		}
		if tag := data[pos-inner]; tag != tagResource && tag != tagScopes && tag != tagSchema {
			return 0, false
		}
	}
	return size, true
}

func formOf(payload []byte) format.Form {
	switch {
	case bytes.HasPrefix(payload, []byte(zstdMagic)):
		return format.Zstd
	case len(payload) > 0 && payload[0] == '{':
		return format.JSON
	}
	return format.Proto
}

// An unframedSplitter reads a request with nothing around it, as the S3 exporter stores one.
// Each element is a request in itself, so a request of any size is read piece by piece.
type unframedSplitter struct{ w *window }

func (b *unframedSplitter) next() (format.Record, bool) {
	w := b.w
	head := w.need(probeBytes)
	if len(head) == 0 {
		return format.Record{}, false
	}
	r := format.Record{Offset: w.offset, Recognized: w.offset > 0}
	_, size, ok := field(head)
	switch {
	case !ok || head[0] != tagElement:
		r.Err = errors.New("the protobuf request is corrupt, and has no framing by which to resume")
	case size > format.LimitRecordBytes:
		r.Err, r.Recognized = errTooLarge, true
	case len(w.need(size)) < size:
		r.Err, r.Recognized = cutShort(len(w.rest()), size), true
		r.Cut, r.Data = format.Proto, w.rest()
	default:
		r.Form, r.Data, r.Size = format.Proto, w.rest()[:size], int64(size)
		w.skip(size)
		return r, true
	}
	for len(w.need(1)) > 0 {
		w.skip(len(w.rest()))
	}
	r.Size = w.offset - r.Offset
	return r, true
}

func cutShort(have, want int) error {
	return fmt.Errorf("the record ends early, after %d of its %d bytes", have, want)
}

// A prefixedSplitter reads records that each follow their length, as the file exporter writes them.
type prefixedSplitter struct{ w *window }

func (p *prefixedSplitter) next() (format.Record, bool) {
	w := p.w
	if len(w.need(prefixBytes)) == 0 {
		return format.Record{}, false
	}
	r := format.Record{Offset: w.offset, Recognized: true, Err: errNoRecord}
	size := p.size(0)
	// Past its first bytes, a record that was cut and then appended to need not look like one.
	probe, allowed := w.peek(prefixBytes, probeBytes+1), size-prefixBytes <= format.LimitRecordBytes
	starts := p.startsRecord(0) || min(size-prefixBytes, len(probe)) > probeBytes && startsPayload(probe[:probeBytes], size-prefixBytes)
	if starts && allowed && p.whole(size) {
		r.Data, r.Size = w.rest()[prefixBytes:size], int64(size)
		r.Form, r.Err = formOf(r.Data), nil
		w.skip(size)
		return r, true
	}
	held := w.rest()
	if starts && !allowed {
		held = w.peek(0, salvageBytes)
	}
	p.resume()
	r.Size = w.offset - r.Offset
	switch {
	case starts && !allowed && r.Size >= int64(size):
		r.Err = errTooLarge
	case starts:
		r.Err = cutShort(int(r.Size), size)
		if prefixBytes < r.Size && r.Size <= int64(size) {
			r.Prefix, r.Data = prefixBytes, held[prefixBytes:min(int(r.Size), len(held))]
			r.Cut = formOf(r.Data)
		}
	}
	return r, true
}

// size returns the size of the record at a distance from the position, with its prefix.
func (p *prefixedSplitter) size(at int) int {
	prefix := p.w.peek(at, prefixBytes)
	if len(prefix) < prefixBytes {
		return prefixBytes
	}
	return prefixBytes + int(binary.BigEndian.Uint32(prefix))
}

// whole tells whether the record at the position is all there. One that
// was cut and then appended to has the start of the next inside it.
func (p *prefixedSplitter) whole(size int) bool {
	have := len(p.w.need(size + 1))
	return have == size || have > size && (p.surelyStarts(size) || p.find(1, size, false) < 0)
}

// startsRecord tells whether the bytes at a distance from the position look like a prefix and a record.
func (p *prefixedSplitter) startsRecord(at int) bool {
	for empty := 0; empty < 2; empty, at = empty+1, at+prefixBytes {
		data := p.w.peek(at, elementBytes)
		if len(data) < prefixBytes {
			return empty > 0 && len(data) == 0
		}
		if size := p.size(at); size > prefixBytes {
			return startsPayload(data[prefixBytes:min(size, len(data))], size-prefixBytes)
		}
	}
	return false // A run of zeros is what a crash leaves, not a run of empty requests.
}

func startsPayload(head []byte, size int) bool {
	if formOf(head) == format.Zstd {
		return true
	}
	first, ok := element(head)
	return ok && first <= size && size < 1<<29
}

// find returns the distance to the first place in a range at which a record surelyStarts, or -1.
// With followed, another record or the end of the file must come after it.
func (p *prefixedSplitter) find(from, to int, followed bool) int {
	data := p.w.need(to + prefixBytes)
	for at := from; at < to && at+prefixBytes < len(data); at++ {
		if c := data[at+prefixBytes]; c != tagElement && c != zstdMagic[0] || data[at] > format.LimitRecordBytes>>24 {
			continue
		}
		if !p.surelyStarts(at) {
			continue
		}
		if !followed {
			return at
		}
		end := at + p.size(at)
		if have := len(p.w.need(end + 1)); have == end || have > end && p.startsRecord(end) {
			return at
		}
	}
	return -1
}

// surelyStarts is a stricter startsRecord for searching after damage, where a run of attributes can look like a record.
func (p *prefixedSplitter) surelyStarts(at int) bool {
	size := p.size(at)
	return size >= searchBytes && size-prefixBytes <= format.LimitRecordBytes && p.startsRecord(at) && p.addsUp(at+prefixBytes, at+size)
}

// addsUp tells whether the elements of a protobuf record end just where it does, which is unlikely to happen by chance.
func (p *prefixedSplitter) addsUp(at, end int) bool {
	if p.w.rest()[at] != tagElement {
		return true
	}
	for n := 0; at < end && n < searchElements; n++ {
		size, ok := element(p.w.peek(at, elementBytes))
		if !ok {
			return false
		}
		at += size
	}
	return at == end
}

// resume moves on to the next record, or to the end.
func (p *prefixedSplitter) resume() {
	for from := 1; ; from = 0 {
		stretch := min(readBytes, len(p.w.need(readBytes)))
		if at := p.find(from, stretch, false); at >= 0 {
			p.w.skip(at)
			return
		}
		if p.w.skip(stretch); stretch == 0 {
			return
		}
	}
}
