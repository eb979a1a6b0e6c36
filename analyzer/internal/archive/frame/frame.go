// Package frame cuts a file into records, whatever its compression and framing,
// and says which stretches of it are damaged. It tells framings apart by content alone.
//
// Open stacks three readers: the bytes on disk (disk.go), gzip or zstd (decompress.go), and a sliding
// window (window.go), so a file is never held whole. sniff.go looks at the start of the file and picks a splitter
// (json.go, proto.go, printed.go). Several goroutines may then call Next in turn, each with its own buffer (a Chunk), and the records do not
// depend on who takes them. A format whose lines depend on earlier ones reads the whole file on one goroutine instead.
package frame

import (
	"cmp"
	"context"
	"io"
	"iter"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
)

// A splitter finds the records of one framing.
type splitter interface {
	next() (r format.Record, ok bool)
}

// Options says how a file is to be read.
type Options struct {
	Formats []*format.Format
	// Named is true for a file that the user named. It may start with more damage than one found in a folder.
	Named   bool
	Limiter *Limiter
	// MaxContent, unless it is 0, is a further limit to how far a compressed file may expand.
	MaxContent int64
	// Progress is told of each number of bytes read from disk.
	Progress func(int64)
}

// A Stream is one file being read.
type Stream struct {
	// Owner is the format that has claimed the file for its Read, or nil if the records go to decoders.
	Owner *format.Format

	disk         *diskReader
	decompressor *decompressor
	window       window
	splitter     splitter
	limiter      *Limiter
}

// Open tells the framing of a file of the given size. It returns an *UnknownError for a file that holds no telemetry.
func Open(ctx context.Context, file io.ReaderAt, size int64, options Options) (*Stream, error) {
	s := &Stream{disk: newDiskReader(ctx, file, size, options.Progress), limiter: options.Limiter}
	s.window = window{ctx: ctx, source: s.disk, ahead: &lookahead{open: func() io.Reader { return OpenContent(ctx, file, size) }}}
	if codec := codecOf(file); codec != nil {
		s.decompressor = newDecompressor(s.disk, codec)
		s.decompressor.maxContent = options.MaxContent
		s.window.source = s.decompressor
	}
	var err error
	s.splitter, s.Owner, err = sniff(&s.window, options.Formats, options.Named)
	switch {
	case s.err() != nil:
		err = s.err()
	case err != nil && len(s.window.rest()) == 0 && s.decompressor != nil && len(s.decompressor.corrupt) > 0:
		s.splitter, err = &unframedSplitter{&s.window}, nil // Nothing could be decompressed, which is damage and no unknown format.
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stream) err() error { return cmp.Or(s.disk.err, s.window.ctx.Err()) }

// Next fills an empty Chunk with the next records, and with none at the end of the file.
func (s *Stream) Next(c *Chunk) error {
	w := &s.window
	c.limiter, w.admit = s.limiter, c.admit
	w.attach()
	for start := w.offset; !c.full(w.offset-start, len(w.rest())); {
		r, ok := s.splitter.next()
		if !ok {
			break
		}
		c.Records = append(c.Records, r)
	}
	c.buffer, w.admit = w.detach(), nil
	return s.err()
}

// Records implements format.File. An error in reading ends it, and Finish returns that error.
func (s *Stream) Records() iter.Seq[format.Record] {
	return func(yield func(format.Record) bool) {
		var chunk Chunk
		defer chunk.Release()
		for ; s.Next(&chunk) == nil && len(chunk.Records) > 0; chunk.Release() {
			for _, r := range chunk.Records {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// Read implements format.File: it returns what Open has looked at, and then the rest.
func (s *Stream) Read(p []byte) (int, error) {
	if len(s.window.rest()) == 0 {
		return s.window.source.Read(p)
	}
	n := copy(p, s.window.rest())
	s.window.skip(n)
	return n, nil
}

// Finish returns the hash of the bytes on disk, and the stretches that could not be decompressed.
func (s *Stream) Finish() (hash uint64, corrupt []Corruption, err error) {
	if s.decompressor != nil {
		corrupt = s.decompressor.corrupt
	}
	_, _ = io.Copy(io.Discard, s.disk) // The error is kept in s.disk.
	return s.disk.hash.Sum64(), corrupt, s.err()
}

// Close lets other Streams use this one's buffers. It does not close the file.
func (s *Stream) Close() {
	if s.decompressor != nil {
		s.decompressor.close()
	}
	recycle(s.window.buffer)
	s.window.buffer = nil
}
