package frame

import (
	"context"
	"io"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
)

// MaxContent returns how far so many compressed bytes may expand.
func MaxContent(stored int64) int64 { return max(format.LimitRecordBytes, stored*limitExpansion) }

// IsCompressed tells whether a file starts as gzip or zstd.
func IsCompressed(file io.ReaderAt) bool { return codecOf(file) != nil }

// A Content reads a file as bytes, decompressed if it is gzip or zstd.
type Content struct {
	io.Reader
	disk         *diskReader
	decompressor *decompressor
}

// OpenContent starts to read a file of the given size.
func OpenContent(ctx context.Context, file io.ReaderAt, size int64) *Content {
	c := &Content{disk: newDiskReader(ctx, file, size, func(int64) {})}
	c.Reader = c.disk
	if codec := codecOf(file); codec != nil {
		c.decompressor = newDecompressor(c.disk, codec)
		c.Reader = c.decompressor
	}
	return c
}

// Damage returns the stretches that could not be decompressed so far, and any error in reading the file.
func (c *Content) Damage() ([]Corruption, error) {
	if c.decompressor == nil {
		return nil, c.disk.err
	}
	return c.decompressor.corrupt, c.disk.err
}

// Close lets other files use this one's buffers. It does not close the file.
func (c *Content) Close() {
	if c.decompressor != nil {
		c.decompressor.close()
	}
}
