package frame

import (
	"context"
	"errors"
	"io"

	"github.com/zeebo/xxh3"
)

// A diskReader reads a file's bytes as they are on disk. It hashes and reports
// each byte once, even if pos is set back, and keeps its first error.
type diskReader struct {
	ctx      context.Context
	file     io.ReaderAt
	size     int64
	progress func(int64)

	pos, hashed int64
	hash        *xxh3.Hasher
	err         error
}

func newDiskReader(ctx context.Context, file io.ReaderAt, size int64, progress func(int64)) *diskReader {
	return &diskReader{ctx: ctx, file: file, size: size, progress: progress, hash: xxh3.New()}
}

func (s *diskReader) Read(p []byte) (int, error) {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err != nil {
		return 0, s.err
	}
	if s.pos == s.size {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.size-s.pos)]
	n, err := s.file.ReadAt(p, s.pos)
	if n < len(p) {
		if s.err = err; errors.Is(err, io.EOF) {
			s.err = errors.New("it became shorter while being read; run again, or read a copy")
		}
		return 0, s.err
	}
	if s.pos += int64(n); s.pos > s.hashed {
		fresh := s.pos - s.hashed
		_, _ = s.hash.Write(p[int64(n)-fresh:]) // A hash takes all that it is given.
		s.hashed = s.pos
		s.progress(fresh)
	}
	return n, nil
}
