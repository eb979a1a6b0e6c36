package bundle

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
)

const (
	zipMember = "PK\x03\x04"
	// zipEnd starts an archive only if it is empty.
	zipEnd = "PK\x05\x06"
	// limitZipIndexBytes bounds the central directory, which is held in memory before its entries can be counted.
	limitZipIndexBytes = 32 << 20
)

var zipMethods = map[uint16]zip.Decompressor{
	zip.Store:            io.NopCloser,
	zip.Deflate:          flate.NewReader,
	zstd.ZipMethodWinZip: func(r io.Reader) io.ReadCloser { return zstd.ZipDecompressor()(r) },
}

func isZip(file io.ReaderAt) bool {
	return hasAt(file, 0, zipMember) || hasAt(file, 0, zipEnd)
}

func hasAt(file io.ReaderAt, offset int64, text string) bool {
	found := make([]byte, len(text))
	n, _ := file.ReadAt(found, offset) // What cannot be read is not there.
	return string(found[:n]) == text
}

func zipEntry(header *zip.FileHeader) entry {
	const encrypted = 1
	e := entry{name: header.Name, folder: header.Mode().IsDir()}
	switch {
	case header.Flags&encrypted != 0:
		e.unreadable = "encrypted; unpack it with its password first"
	case header.Mode()&fs.ModeSymlink != 0:
		e.unreadable = isLink
	case zipMethods[header.Method] == nil:
		e.unreadable = fmt.Sprintf("compressed with zip's method %d, which is not deflate or zstd; unpack it first", header.Method)
	}
	return e
}

// A rationedReader fails once left bytes have been read.
type rationedReader struct {
	io.ReaderAt
	left int64
}

func (r *rationedReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func (u *unpacking) readZip() error {
	rationed := &rationedReader{u.file, limitZipIndexBytes}
	archive, err := zip.NewReader(rationed, u.size)
	if rationed.left < 0 {
		return pastLimit("the archive's list of entries is larger than the limit of %d MiB", limitZipIndexBytes>>20)
	}
	rationed.left = 1 << 62
	switch {
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return u.readCutZip()
	case len(archive.File) > limitEntries:
		return errEntries
	case !u.ownsIndex(archive):
		return u.readCutZip()
	}
	var stated uint64
	for _, f := range archive.File {
		if f.Name == "[Content_Types].xml" {
			return ErrDocument
		}
		stated += min(f.UncompressedSize64, limitBytes+1)
	}
	if err := u.allow(stated); err != nil {
		return err
	}
	for method, decompressor := range zipMethods {
		archive.RegisterDecompressor(method, decompressor)
	}
	for _, f := range archive.File {
		if err := u.readZipMember(f); err != nil {
			return err
		}
	}
	return nil
}

// ownsIndex tells whether the central directory lists the file's first member. In a cut archive, it may be that of a zip that is stored inside.
func (u *unpacking) ownsIndex(archive *zip.Reader) bool {
	_, first, ok := u.localHeader(0)
	return !ok || slices.ContainsFunc(archive.File, func(f *zip.File) bool {
		offset, err := f.DataOffset()
		return err == nil && offset == first
	})
}

func (u *unpacking) readZipMember(f *zip.File) error {
	name, err := u.admit(zipEntry(&f.FileHeader))
	if name == "" {
		return err
	}
	var length int64
	content, short := f.Open()
	if short == nil {
		defer content.Close()
		length, short, err = u.keep(name, content)
	}
	switch {
	case errors.Is(short, zip.ErrChecksum):
		u.Damaged = append(u.Damaged, Damage{Name: name, Problem: "the member fails its checksum, so what was read from it may be altered"})
	case short != nil:
		u.Damaged = append(u.Damaged, Damage{name, length, max(int64(f.UncompressedSize64)-length, 0), fmt.Sprintf("the member cannot be read on: %v", short)})
	}
	return err
}
