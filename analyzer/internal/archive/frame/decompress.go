package frame

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
)

const (
	// limitExpansion is how many times its size on disk a stream may grow, once it is larger than a record may be.
	limitExpansion = 10_000
	// limitCorruptions is how often reading resumes in a damaged stream.
	limitCorruptions = 1_000
)

const (
	gzipMagic = "\x1f\x8b\x08"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// zstdSkippable starts the files that pzstd writes.
	zstdSkippable = "\x50\x2a\x4d\x18"
)

var errExpansion = fmt.Errorf("it expands more than the limit of %d times; decompress it first if that is right", limitExpansion)

// A Corruption is a stretch of a compressed file that could not be decompressed.
type Corruption struct {
	// Offset is the number of bytes that came out before the stretch.
	Offset int64
	// Size counts bytes on disk.
	Size    int64
	Problem string
}

// A codec reads the self-contained parts of a compressed file: gzip's members or zstd's frames.
type codec struct {
	name, magic string
	readers     sync.Pool
}

// A partReader reads one part at a time, and no byte after it.
type partReader interface {
	io.Reader
	start(*bufio.Reader) error
}

var (
	gzipCodec = codec{name: "gzip", magic: gzipMagic, readers: sync.Pool{New: func() any { return &gzipReader{} }}}
	zstdCodec = codec{name: "zstd", magic: zstdMagic, readers: sync.Pool{New: func() any { return &zstdReader{Decoder: newZstdDecoder(1)} }}}
)

func codecOf(file io.ReaderAt) *codec {
	var head [4]byte
	_, _ = file.ReadAt(head[:], 0) // The first real read meets the same error.
	switch {
	case string(head[:3]) == gzipMagic:
		return &gzipCodec
	case string(head[:]) == zstdMagic || string(head[:]) == zstdSkippable:
		return &zstdCodec
	}
	return nil
}

// A decompressor reads a gzip or zstd file. After damage it notes a Corruption and goes on with the
// next part, as when a collector was killed and a new one appended to its file.
type decompressor struct {
	disk   *diskReader
	in     *bufio.Reader
	codec  *codec
	reader partReader
	// maxContent is Options.MaxContent.
	maxContent int64

	inPart, ended bool
	// partStart is where the current part starts on disk, and good is the position up to which it has given output.
	partStart, good int64
	produced        int64
	resumed         int
	corrupt         []Corruption
}

func newDecompressor(s *diskReader, c *codec) *decompressor {
	return &decompressor{disk: s, in: bufio.NewReaderSize(s, 32<<10), codec: c, reader: c.readers.Get().(partReader)}
}

func (d *decompressor) close() { d.codec.readers.Put(d.reader) }

func (d *decompressor) position() int64 { return d.disk.pos - int64(d.in.Buffered()) }

func (d *decompressor) Read(p []byte) (n int, err error) {
	for n == 0 && !d.ended {
		n, err = d.readPart(p)
		d.produced += int64(n)
		if err == nil && (d.produced > MaxContent(d.position()) || d.maxContent > 0 && d.produced > d.maxContent) {
			err = errExpansion
		}
		if err != nil {
			d.resume(err)
		}
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (d *decompressor) readPart(p []byte) (int, error) {
	if !d.inPart {
		if _, err := d.in.Peek(1); err != nil {
			d.ended = true
			return 0, nil
		}
		d.partStart, d.good = d.position(), d.position()
		if err := d.reader.start(d.in); err != nil {
			return 0, err
		}
		d.inPart = true
	}
	n, err := d.reader.Read(p)
	if err == nil {
		d.good = d.position()
	} else if errors.Is(err, io.EOF) {
		d.inPart, err = false, nil
	}
	return n, err
}

// resume notes a Corruption and moves to the next part. A cut part runs on into the
// one after it before it fails, so the search starts where the part did.
func (d *decompressor) resume(cause error) {
	d.inPart = false
	d.resumed++
	next := d.disk.size
	if d.ended = errors.Is(cause, errExpansion) || d.resumed > limitCorruptions; !d.ended {
		next = d.find(d.partStart + 1)
	}
	lost := max(0, next-d.good)
	if last := len(d.corrupt) - 1; last >= 0 && d.corrupt[last].Offset == d.produced {
		d.corrupt[last].Size += lost
		return
	}
	d.corrupt = append(d.corrupt, Corruption{Offset: d.produced, Size: lost, Problem: d.problem(cause, min(d.good, next))})
}

// find moves to the first magic number from a position on disk on, or else to the end.
func (d *decompressor) find(from int64) int64 {
	d.disk.pos = from
	d.in.Reset(d.disk)
	for {
		data, err := d.in.Peek(d.in.Size())
		skip := bytes.Index(data, []byte(d.codec.magic))
		switch {
		case skip >= 0:
			_, _ = d.in.Discard(skip) // These bytes are buffered.
			return d.position()
		case err != nil:
			d.ended = true
			return d.disk.size
		}
		_, _ = d.in.Discard(len(data) - len(d.codec.magic))
	}
}

func (d *decompressor) problem(cause error, at int64) string {
	switch {
	case errors.Is(cause, io.ErrUnexpectedEOF):
		return fmt.Sprintf("the %s stream ends early after stored byte %d", d.codec.name, at)
	case errors.Is(cause, gzip.ErrChecksum) || errors.Is(cause, zstd.ErrCRCMismatch):
		return fmt.Sprintf("the %s stream from stored byte %d fails its checksum, so what was read from it may be altered", d.codec.name, d.partStart)
	}
	return fmt.Sprintf("the %s stream cannot be read after stored byte %d: %v", d.codec.name, at, cause)
}

type gzipReader struct{ gzip.Reader }

func (g *gzipReader) start(in *bufio.Reader) error {
	err := g.Reset(in)
	g.Multistream(false)
	return err
}

func newZstdDecoder(concurrency int) *zstd.Decoder {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(concurrency), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxMemory(format.LimitRecordBytes))
	if err != nil {
		panic(err) // Only an invalid option is an error.
	}
	return decoder
}

type zstdReader struct {
	*zstd.Decoder
	frame zstdFrame
}

func (z *zstdReader) start(in *bufio.Reader) error {
	head, _ := in.Peek(zstd.HeaderMaxSize) // A short header fails to decode.
	var header zstd.Header
	if err := header.Decode(head); err != nil {
		return err
	}
	z.frame = zstdFrame{in: in, left: int64(header.HeaderSize) + int64(header.SkippableSize), last: header.Skippable, checksum: header.HasCheckSum}
	return z.Reset(&z.frame)
}

// A zstdFrame reads up to the end of one frame, which it finds by the sizes in the block headers.
type zstdFrame struct {
	in *bufio.Reader
	// left counts the bytes up to the next block header or, if last is set, to the end.
	left           int64
	last, checksum bool
}

func (f *zstdFrame) Read(p []byte) (int, error) {
	if f.left == 0 {
		if f.last {
			return 0, io.EOF
		}
		head, err := f.in.Peek(3)
		if err != nil {
			return 0, io.ErrUnexpectedEOF
		}
		header := int64(head[0]) | int64(head[1])<<8 | int64(head[2])<<16
		f.last, f.left = header&1 != 0, 3+header>>3
		if repeatedByte := header>>1&3 == 1; repeatedByte {
			f.left = 3 + 1
		}
		if f.last && f.checksum {
			f.left += 4
		}
	}
	n, err := f.in.Read(p[:min(int64(len(p)), f.left)])
	f.left -= int64(n)
	if err != nil {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

var recordDecoder = sync.OnceValue(func() *zstd.Decoder { return newZstdDecoder(0) })

// Decompress returns the record that a Zstd record holds, which is valid until the next Decompress.
// Of one that is cut, it returns a cut record with the content of its complete blocks.
func (c *Chunk) Decompress(r format.Record) format.Record {
	size := contentSize(r.Data)
	data, err := c.decompressed[:0], zstd.ErrDecoderSizeExceeded
	if size <= format.LimitRecordBytes {
		c.admit(int(size))
		data, err = recordDecoder().DecodeAll(r.Data, slices.Grow(data, int(size)))
	}
	switch {
	case r.Cut == format.Zstd:
		r.Cut, r.Data = formOf(data), data
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		r.Form, r.Data, r.Err = format.Damaged, nil, errTooLarge
	case err != nil:
		r.Form, r.Data, r.Err = format.Damaged, nil, fmt.Errorf("the record does not decompress: %w", err)
	case formOf(data) == format.Zstd:
		r.Form, r.Data, r.Err = format.Damaged, nil, errors.New("the record is compressed twice")
	default:
		r.Form, r.Data, c.decompressed = formOf(data), data, data
	}
	return r
}

// contentSize returns the size that a frame states. If it states none, it counts the content, to just past the limit, without keeping it.
func contentSize(frame []byte) uint64 {
	var header zstd.Header
	if header.Decode(frame) != nil || header.HasFCS {
		return header.FrameContentSize
	}
	reader := zstdCodec.readers.Get().(partReader)
	defer zstdCodec.readers.Put(reader)
	if reader.start(bufio.NewReader(bytes.NewReader(frame))) != nil {
		return 0
	}
	size, _ := io.Copy(io.Discard, io.LimitReader(reader, format.LimitRecordBytes+1)) // Decompress meets the same error.
	return uint64(size)
}
