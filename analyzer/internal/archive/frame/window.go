package frame

import (
	"bytes"
	"context"
	"io"
)

const (
	// readBytes is how far ahead a splitter looks at a time.
	readBytes = 128 << 10
	// fillBytes is the size of every read. It is small because what is read past a Chunk's end has to be copied.
	fillBytes = readBytes / 2
)

// A window is the part of a file from a position on. Bytes that it has
// returned stay as they are until their buffer is detached and recycled.
type window struct {
	ctx    context.Context
	source io.Reader
	ended  bool
	// ahead is nil if the source cannot be read twice.
	ahead *lookahead
	// admit, if set, is told the size of a buffer before it is made, and may wait.
	admit func(size int)

	buffer []byte
	pos    int
	// offset is the position in the file, and newlines counts the line ends that skipText has skipped.
	offset, newlines int64
}

func (w *window) rest() []byte { return w.buffer[w.pos:] }

// need returns the bytes from the position on: at least n, unless the file ends first.
// The source keeps its own errors, and here they end the file.
func (w *window) need(n int) []byte {
	for len(w.rest()) < n && !w.ended {
		if cap(w.buffer)-len(w.buffer) < readBytes {
			w.grow(max(n, len(w.rest())) + readBytes)
		}
		filled := len(w.buffer)
		read, err := io.ReadFull(w.source, w.buffer[filled:filled+fillBytes])
		w.buffer = w.buffer[:filled+read]
		w.ended = err != nil || w.ctx.Err() != nil
	}
	return w.rest()
}

// peek returns n bytes at a distance from the position, or fewer if the file ends first.
// It is for a test that says more the more it sees, and must not depend on where a read happened to end.
func (w *window) peek(at, n int) []byte {
	data := w.need(at + n)
	return data[min(at, len(data)):min(at+n, len(data))]
}

// grow moves the rest to a new buffer of at least the given size.
func (w *window) grow(size int) {
	if w.admit != nil {
		w.admit(size)
	}
	w.buffer, w.pos = append(newBuffer(max(size, minBufferBytes)), w.rest()...), 0
}

func (w *window) skip(n int) {
	w.pos += n
	w.offset += int64(n)
}

func (w *window) skipText(n int) {
	w.newlines += int64(bytes.Count(w.rest()[:n], []byte("\n")))
	w.skip(n)
}

// attach moves a small rest to the buffer that this goroutine last recycled, which is still in its core's cache. No record may point into the window.
func (w *window) attach() {
	w.admit(cap(w.buffer))
	if old := w.buffer; cap(old) < minBufferBytes {
		w.buffer, w.pos = append(newBuffer(minBufferBytes), w.rest()...), 0
		recycle(old)
	}
}

// detach returns the buffer, which records point into, and moves the rest to a new one.
func (w *window) detach() []byte {
	old, rest := w.buffer, w.rest()
	w.buffer, w.pos = nil, 0
	if len(rest) > 0 {
		w.buffer = append(newBuffer(len(rest)+readBytes), rest...)
	}
	return old
}
