package frame

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	// limitExpansion is how many times its stored size a stream may grow, once it is larger than a record may be.
	limitExpansion = 10_000
	// limitGaps is how often reading resumes in a damaged stream.
	limitGaps = 1_000
)

const (
	gzipMagic = "\x1f\x8b\x08"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// zstdSkippable starts the files that pzstd writes.
	zstdSkippable = "\x50\x2a\x4d\x18"
)

var errExpansion = fmt.Errorf("it expands more than the limit of %d times; decompress it first if that is right", limitExpansion)

// A Gap is a stretch of a compressed file that could not be decompressed.
type Gap struct {
	// Offset is the number of bytes that came out before the gap.
	Offset int64
	// Size counts stored bytes.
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

// An unpacker decompresses a file. After damage it notes a Gap and goes on with the
// next part, as when a collector was killed and a new one appended to its file.
type unpacker struct {
	stored *stored
	in     *bufio.Reader
	codec  *codec
	reader partReader

	inPart, ended bool
	// partStart is where the current part is stored, and good is how far it has given output.
	partStart, good int64
	produced        int64
	resumed         int
	gaps            []Gap
}

func newUnpacker(s *stored, c *codec) *unpacker {
	return &unpacker{stored: s, in: bufio.NewReaderSize(s, 32<<10), codec: c, reader: c.readers.Get().(partReader)}
}

func (u *unpacker) close() { u.codec.readers.Put(u.reader) }

func (u *unpacker) position() int64 { return u.stored.pos - int64(u.in.Buffered()) }

func (u *unpacker) Read(p []byte) (n int, err error) {
	for n == 0 && !u.ended {
		n, err = u.readPart(p)
		u.produced += int64(n)
		if err == nil && u.produced > max(LimitRecordBytes, u.position()*limitExpansion) {
			err = errExpansion
		}
		if err != nil {
			u.resume(err)
		}
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (u *unpacker) readPart(p []byte) (int, error) {
	if !u.inPart {
		if _, err := u.in.Peek(1); err != nil {
			u.ended = true
			return 0, nil
		}
		u.partStart, u.good = u.position(), u.position()
		if err := u.reader.start(u.in); err != nil {
			return 0, err
		}
		u.inPart = true
	}
	n, err := u.reader.Read(p)
	if err == nil {
		u.good = u.position()
	} else if errors.Is(err, io.EOF) {
		u.inPart, err = false, nil
	}
	return n, err
}

// resume notes a gap and moves to the next part. A cut part runs on into the
// one after it before it fails, so the search starts where the part did.
func (u *unpacker) resume(cause error) {
	u.inPart = false
	u.resumed++
	next := u.stored.size
	if u.ended = errors.Is(cause, errExpansion) || u.resumed > limitGaps; !u.ended {
		next = u.find(u.partStart + 1)
	}
	lost := max(0, next-u.good)
	if last := len(u.gaps) - 1; last >= 0 && u.gaps[last].Offset == u.produced {
		u.gaps[last].Size += lost
		return
	}
	u.gaps = append(u.gaps, Gap{Offset: u.produced, Size: lost, Problem: u.problem(cause, min(u.good, next))})
}

// find moves to the first magic number from a stored position on, or else to the end.
func (u *unpacker) find(from int64) int64 {
	u.stored.pos = from
	u.in.Reset(u.stored)
	for {
		data, err := u.in.Peek(u.in.Size())
		skip := bytes.Index(data, []byte(u.codec.magic))
		switch {
		case skip >= 0:
			_, _ = u.in.Discard(skip) // These bytes are buffered.
			return u.position()
		case err != nil:
			u.ended = true
			return u.stored.size
		}
		_, _ = u.in.Discard(len(data) - len(u.codec.magic))
	}
}

func (u *unpacker) problem(cause error, at int64) string {
	switch {
	case errors.Is(cause, io.ErrUnexpectedEOF):
		return fmt.Sprintf("the %s stream ends early after stored byte %d", u.codec.name, at)
	case errors.Is(cause, gzip.ErrChecksum) || errors.Is(cause, zstd.ErrCRCMismatch):
		return fmt.Sprintf("the %s stream from stored byte %d fails its checksum, so what was read from it may be altered", u.codec.name, u.partStart)
	}
	return fmt.Sprintf("the %s stream cannot be read after stored byte %d: %v", u.codec.name, at, cause)
}

type gzipReader struct{ gzip.Reader }

func (g *gzipReader) start(in *bufio.Reader) error {
	err := g.Reset(in)
	g.Multistream(false)
	return err
}

func newZstdDecoder(concurrency int) *zstd.Decoder {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(concurrency), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxMemory(LimitRecordBytes))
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

// Inflate returns the record that a Zstd record holds, which is valid until the next Inflate.
func (b *Batch) Inflate(r Record) Record {
	var header zstd.Header
	if header.Decode(r.Data) == nil {
		const usualRatio = 32 // For a frame that does not say how large it is.
		b.admit(int(min(LimitRecordBytes, cmp.Or(header.FrameContentSize, uint64(len(r.Data))*usualRatio))))
	}
	data, err := recordDecoder().DecodeAll(r.Data, b.inflated[:0])
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		r.Form, r.Data, r.Problem = Lost, nil, problemTooLarge
	case err != nil:
		r.Form, r.Data, r.Problem = Lost, nil, "the record does not decompress: "+err.Error()
	case formOf(data) == Zstd:
		r.Form, r.Data, r.Problem = Lost, nil, "the record is compressed twice"
	default:
		r.Form, r.Data, b.inflated = formOf(data), data, data
	}
	return r
}
