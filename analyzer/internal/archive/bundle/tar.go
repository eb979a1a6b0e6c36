package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spanmend/spanmend/analyzer/internal/archive/frame"
)

const tarBlock = 512

func isTar(ctx context.Context, file io.ReaderAt, size int64) bool {
	content := frame.OpenContent(ctx, file, size)
	defer content.Close()
	head := make([]byte, tarBlock)
	n, _ := io.ReadFull(content, head) // The first header may be cut.
	return frame.StartsTar(head[:n])
}

// A tarStream is the decompressed archive.
type tarStream struct {
	in     *bufio.Reader
	offset int64
}

func (s *tarStream) Read(p []byte) (int, error) {
	n, err := s.in.Read(p)
	s.offset += int64(n)
	return n, err
}

func (s *tarStream) skip(n int64) { _, _ = io.CopyN(io.Discard, s, n) } // The next read meets the same end.

func (u *unpacking) readTar() error {
	content := frame.OpenContent(u.ctx, u.file, u.size)
	defer content.Close()
	damage, err := u.readTarEntries(&tarStream{in: bufio.NewReaderSize(content, 64<<10)})
	corrupt, readErr := content.Damage()
	for _, c := range corrupt {
		if damage != nil && c.Offset >= damage.Offset {
			damage.Problem, damage.BytesLost = damage.Problem+"; "+c.Problem, damage.BytesLost+c.Size
		} else {
			u.Damaged = append(u.Damaged, Damage{Offset: c.Offset, BytesLost: c.Size, Problem: c.Problem})
		}
	}
	if damage != nil {
		u.Damaged = append(u.Damaged, *damage)
	}
	return errors.Join(err, readErr)
}

// readTarEntries reads to the end of the stream, or to the damage that it returns. It passes the blocks of zeros that end an archive
// itself: a tar.Reader takes a cut between two members for the end, and does not see archives that were joined with cat.
func (u *unpacking) readTarEntries(s *tarStream) (*Damage, error) {
	zeros := make([]byte, tarBlock)
	for closed := false; ; {
		s.skip(-s.offset & (tarBlock - 1))
		block, _ := s.in.Peek(tarBlock) // A short block is the end.
		switch {
		case len(block) == 0 && closed:
			return nil, nil
		case len(block) == 0:
			return &Damage{Offset: s.offset, Problem: endsEarly("tar", "")}, nil
		}
		if closed = bytes.HasPrefix(zeros, block); closed {
			s.skip(tarBlock)
			u.expanded += tarBlock
			if err := u.allow(0); err != nil {
				return nil, err
			}
		} else if damage, err := u.readTarEntry(s); damage != nil || err != nil {
			return damage, err
		}
	}
}

func (u *unpacking) readTarEntry(s *tarStream) (*Damage, error) {
	start, reader := s.offset, tar.NewReader(s)
	header, err := reader.Next()
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return &Damage{Offset: start, BytesLost: s.offset - start, Problem: endsEarly("tar", "")}, nil
	case err != nil && !errors.Is(err, tar.ErrInsecurePath):
		s.skip(limitBytesOfAnyRatio) // To count what is lost, within reason.
		return &Damage{Offset: start, BytesLost: s.offset - start, Problem: fmt.Sprintf("a header is damaged (%v), so later members were not read", err)}, nil
	}
	u.expanded += s.offset - start
	name, err := u.admit(tarEntry(header))
	if err = errors.Join(err, u.allow(uint64(max(header.Size, 0)))); err != nil {
		return nil, err
	}
	var length int64
	var short error
	if name != "" {
		length, short, err = u.keep(name, reader)
	} else {
		length, short = io.Copy(io.Discard, reader)
		u.expanded += length
	}
	if short == nil {
		return nil, err
	}
	return &Damage{Offset: s.offset, BytesLost: header.Size - length, Problem: endsEarly("tar", name)}, nil
}

func tarEntry(header *tar.Header) entry {
	const gnuVolumeLabel, gnuFolderDump = 'V', 'D'
	e := entry{name: header.Name}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
	case tar.TypeDir, tar.TypeXGlobalHeader, gnuVolumeLabel, gnuFolderDump:
		e.folder = true
	case tar.TypeLink, tar.TypeSymlink:
		e.unreadable = isLink
	default:
		e.unreadable = isNotRegular
	}
	return e
}
