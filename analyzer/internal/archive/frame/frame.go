// Package frame cuts a file into records, whatever its compression and framing,
// and says which stretches of it are no record. It tells framings apart by content alone.
//
// A Stream holds only a window of its file. Several goroutines may take batches
// from one Stream in turn, and the records do not depend on who takes them.
package frame

import (
	"context"
	"fmt"
	"io"
	"iter"
)

// LimitRecordBytes is the size of the largest record, after decompression.
const LimitRecordBytes = 256 << 20

// batchBytes is about how much of a file one Batch holds.
const batchBytes = 512 << 10

var problemTooLarge = fmt.Sprintf("the record is larger than the limit of %d MiB; export smaller batches", LimitRecordBytes>>20)

// A Form tells what a Record's Data is.
type Form uint8

// The forms of a record.
const (
	// Lost is a damaged stretch, which has no Data.
	Lost Form = iota
	// Line is a line that looks like one JSON object. If it is not, Split finds what it holds.
	Line
	// JSON is one JSON object.
	JSON
	// Proto is one protobuf request.
	Proto
	// Zstd is a compressed JSON or Proto record, for Batch.Inflate.
	Zstd
)

// A Record is a request, a part of a large request, or a damaged stretch.
type Record struct {
	Form Form
	Data []byte
	// List is the key of the list that a JSON record is an element of, if its request was too large to take whole.
	List string
	// Line counts from 1, and is 0 where the framing has no lines.
	Line int64
	// Offset and Size place the record, with its length prefix, in the decompressed file.
	Offset, Size int64
	// Problem says why the record is Lost.
	Problem string
	// Known is true if the record starts as only telemetry does.
	Known bool
}

// A splitter finds the records of one framing.
type splitter interface {
	next() (r Record, ok bool)
}

// A Stream is one file being read.
type Stream struct {
	stored   *stored
	unpacker *unpacker
	window   window
	splitter splitter
	gate     *Gate
}

// Open tells the framing of a file of the given size. It returns an *UnknownError
// for a file that holds no telemetry. A file that its user named gets the
// benefit of more doubt. Progress is told of stored bytes as they are read.
func Open(ctx context.Context, file io.ReaderAt, size int64, named bool, gate *Gate, progress func(int64)) (*Stream, error) {
	s := &Stream{stored: newStored(ctx, file, size, progress), gate: gate}
	s.window = window{ctx: ctx, source: s.stored}
	if codec := codecOf(file); codec != nil {
		s.unpacker = newUnpacker(s.stored, codec)
		s.window.source = s.unpacker
	}
	var err error
	s.splitter, err = sniff(&s.window, named)
	switch {
	case s.err() != nil:
		err = s.err()
	case err != nil && len(s.window.rest()) == 0 && s.unpacker != nil && len(s.unpacker.gaps) > 0:
		s.splitter, err = &bareSplitter{&s.window}, nil // Nothing came out, which the gaps explain.
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stream) err() error {
	if s.stored.err != nil {
		return s.stored.err
	}
	return s.window.ctx.Err()
}

// Next fills an empty Batch with the next records, and with none at the end of the file.
func (s *Stream) Next(b *Batch) error {
	w := &s.window
	b.gate, w.admit = s.gate, b.admit
	b.admit(cap(w.buffer))
	for start := w.offset; !b.full(w.offset-start, len(w.rest())); {
		r, ok := s.splitter.next()
		if !ok {
			break
		}
		b.Records = append(b.Records, r)
	}
	b.buffer, w.admit = w.detach(), nil
	return s.err()
}

// Finish returns the hash of the stored bytes, and the gaps in their compression.
func (s *Stream) Finish() (hash uint64, gaps []Gap, err error) {
	if s.unpacker != nil {
		gaps = s.unpacker.gaps
	}
	_, _ = io.Copy(io.Discard, s.stored) // The error is kept in s.stored.
	return s.stored.hash.Sum64(), gaps, s.err()
}

// Close lets other Streams use this one's buffers. It does not close the file.
func (s *Stream) Close() {
	if s.unpacker != nil {
		s.unpacker.close()
	}
	recycle(s.window.buffer)
	s.window.buffer = nil
}

// A Batch is a run of records. They are valid until Release.
type Batch struct {
	Records []Record

	buffer, inflated []byte
	gate             *Gate
	// tiers counts the tiers of the Gate that the Batch has entered.
	tiers int
}

// full tells whether the Batch should end. That copies the rest of the window,
// so the Batch first grows as large as that rest, in bytes or in tiny records.
func (b *Batch) full(taken int64, rest int) bool {
	const recordBytes = 100 // About what a Record itself takes.
	return max(taken, int64(len(b.Records))*recordBytes) >= int64(max(batchBytes, rest))
}

// Release empties the Batch.
func (b *Batch) Release() {
	recycle(b.buffer)
	clear(b.Records)
	b.Records, b.buffer = b.Records[:0], nil
	if cap(b.inflated) > tiers[0].bytes {
		b.inflated = nil
	}
	b.leave()
}

// Split yields the objects and the damage that a Line really holds.
func Split(line Record) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		j := newJSONSplitter(&window{buffer: line.Data, offset: line.Offset, newlines: line.Line - 1, ended: true})
		j.lines = false
		for r, ok := j.next(); ok && yield(r); {
			r, ok = j.next()
		}
	}
}
