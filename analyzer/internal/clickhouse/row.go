package clickhouse

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spanmend/spanmend/internal/span"
)

// A decoder reads ClickHouse's RowBinary format. Past the end it gives zeros, and sets short.
type decoder struct {
	rest  string
	short bool
}

func (d *decoder) take(size uint64) (taken string) {
	if size > uint64(len(d.rest)) {
		d.rest, d.short = "", true
		return ""
	}
	taken, d.rest = d.rest[:size], d.rest[size:]
	return taken
}

// length reads the size of a text, or the number of items in an array or a map.
func (d *decoder) length() uint64 {
	n, size := binary.Uvarint([]byte(d.rest[:min(len(d.rest), binary.MaxVarintLen64)]))
	if d.take(uint64(max(size, 1))); size <= 0 || n > uint64(len(d.rest)) {
		d.rest, d.short = "", true
		return 0
	}
	return n
}

func (d *decoder) text() string { return d.take(d.length()) }

func (d *decoder) integer() int64 {
	var bytes [8]byte
	copy(bytes[:], d.take(8))
	return int64(binary.LittleEndian.Uint64(bytes[:]))
}

// attributes reads a map into room, sorted by key, since the table's order is not the span's.
func (d *decoder) attributes(room span.Attributes) span.Attributes {
	room = room[:0]
	for range d.length() {
		room = append(room, span.Attribute{Key: d.text(), Value: span.StringValue(d.text())})
	}
	slices.SortStableFunc(room, func(a, b span.Attribute) int { return strings.Compare(a.Key, b.Key) })
	return room
}

// A rowReader turns the rows of the query "spans" into spans. It keeps their number, their size, and a hash that does not depend on their order.
type rowReader struct {
	spans, bytes int64
	hash         uint64
	span         span.Span
}

func (r *rowReader) read(row string, visit func(*span.Span)) error {
	r.bytes += int64(len(row))
	for d, s := (decoder{rest: row}), &r.span; d.rest != ""; r.spans++ {
		from := d.rest
		trace, id, parent := d.text(), d.text(), d.text()
		*s = span.Span{Start: d.integer(), Resource: s.Resource, Attributes: s.Attributes}
		s.End, s.Failed = s.Start+d.integer(), d.take(1) == "\x01"
		s.Name, s.TraceState, s.ScopeName, s.ScopeVersion, s.StatusMessage = d.text(), d.text(), d.text(), d.text(), d.text()
		s.Resource, s.Attributes = d.attributes(s.Resource), d.attributes(s.Attributes)
		for range d.length() {
			s.Events = append(s.Events, span.Event{Name: d.text(), Time: d.integer(), Attributes: d.attributes(nil)})
		}
		if d.short {
			return errors.New("a row ends early, so the table's columns are not those that the exporter writes")
		}
		if !decodeID(s.Trace[:], trace) || !decodeID(s.Span[:], id) || !decodeID(s.Parent[:], parent) {
			return fmt.Errorf("span %.40q of trace %.40q has an id that is not hex of the right length", id, trace)
		}
		r.hash += xxhash.Sum64String(from[:len(from)-len(d.rest)])
		visit(s)
	}
	return nil
}

// decodeID reads an id as the exporter writes it, which is "" for none.
func decodeID(into []byte, text string) bool {
	if len(text) != 2*len(into) {
		return text == ""
	}
	_, err := hex.Decode(into, []byte(text))
	return err == nil
}
