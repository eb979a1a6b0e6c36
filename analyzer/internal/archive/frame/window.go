package frame

import (
	"bytes"
	"context"
	"io"
	"sync"
)

const (
	// readBytes is the size of every read, so that what a window holds depends on the file alone.
	readBytes = 128 << 10
	// bufferBytes is the least size of a buffer, and buffers up to pooledBytes are used again.
	bufferBytes = 2 << 20
	pooledBytes = 8 << 20
	// largeBytes is the size of buffer that must pass the Gate.
	largeBytes = 16 << 20
)

var buffers sync.Pool

func newBuffer(size int) []byte {
	if size <= pooledBytes {
		if pooled, ok := buffers.Get().(*[]byte); ok && cap(*pooled) >= size {
			return (*pooled)[:0]
		}
	}
	return make([]byte, 0, max(size, bufferBytes))
}

func recycle(buffer []byte) {
	if cap(buffer) > 0 && cap(buffer) <= pooledBytes {
		buffers.Put(&buffer)
	}
}

// A window is the part of a file from a position on. Bytes that it has
// shown stay as they are until their buffer is detached and recycled.
type window struct {
	ctx    context.Context
	source io.Reader
	ended  bool
	// onLarge, if set, is called before a very large buffer is made.
	onLarge func()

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
			size := max(n, 2*len(w.rest())) + readBytes
			if size > largeBytes && w.onLarge != nil {
				w.onLarge()
			}
			w.buffer, w.pos = append(newBuffer(min(size, max(n, LimitRecordBytes)+2*readBytes)), w.rest()...), 0
		}
		filled := len(w.buffer)
		read, err := io.ReadFull(w.source, w.buffer[filled:filled+readBytes])
		w.buffer = w.buffer[:filled+read]
		w.ended = err != nil || w.ctx.Err() != nil
	}
	return w.rest()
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
