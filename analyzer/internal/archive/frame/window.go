package frame

import (
	"bytes"
	"context"
	"io"
)

// readBytes is the size of every read, so that what a window holds depends on the file alone.
const readBytes = 128 << 10

// A window is the part of a file from a position on. Bytes that it has
// shown stay as they are until their buffer is detached and recycled.
type window struct {
	ctx    context.Context
	source io.Reader
	ended  bool
	// admit, if set, is told the size of a buffer before it is made, and may wait.
	admit func(size int)

	buffer []byte
	pos    int
	// offset is the position in the file, and newlines is how many of them passText has passed.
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
		read, err := io.ReadFull(w.source, w.buffer[filled:filled+readBytes])
		w.buffer = w.buffer[:filled+read]
		w.ended = err != nil || w.ctx.Err() != nil
	}
	return w.rest()
}

// grow goes on in a buffer of at least the given size.
func (w *window) grow(size int) {
	if w.admit != nil {
		w.admit(size)
	}
	w.buffer, w.pos = append(newBuffer(size), w.rest()...), 0
}

func (w *window) pass(n int) {
	w.pos += n
	w.offset += int64(n)
}

func (w *window) passText(n int) {
	w.newlines += int64(bytes.Count(w.rest()[:n], []byte("\n")))
	w.pass(n)
}

// detach hands over the buffer and goes on in another.
func (w *window) detach() []byte {
	old, rest := w.buffer, w.rest()
	w.buffer, w.pos = nil, 0
	if len(rest) > 0 {
		w.buffer = append(newBuffer(len(rest)+readBytes), rest...)
	}
	return old
}
