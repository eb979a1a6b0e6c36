package frame

import (
	"bufio"
	"io"
)

// A lookahead measures a large JSON value through a second reader of the file, so that one past the limit is refused without being held.
type lookahead struct {
	// open returns the same content as the window's source, from its start.
	open   func() io.Reader
	in     *bufio.Reader
	offset int64
}

// measure returns about how long the value or member at an offset is, or more than limit. It checks no syntax, but
// stops where a cut value plainly runs into the next record: at a line end in a string, or at an object where none can start.
func (l *lookahead) measure(offset int64, limit int) (size int) {
	if l.in == nil || l.offset > offset {
		l.in, l.offset = bufio.NewReaderSize(l.open(), readBytes), 0
	}
	var value extent
	for size <= limit {
		data, _ := l.in.Peek(readBytes) // The window meets the same error.
		n, ended := int(min(offset-l.offset, int64(len(data)))), false
		if l.offset >= offset {
			n, ended = value.advance(data)
			size += n
		}
		_, _ = l.in.Discard(n) // These bytes are buffered.
		if l.offset += int64(n); ended || len(data) == 0 {
			break
		}
	}
	return size
}

// An extent follows the brackets and strings of one value.
type extent struct {
	depth             int
	inString, escaped bool
	// last is the latest byte that is neither white space nor in a string.
	last byte
}

// advance returns how many bytes of data belong to the value, and whether it ends there.
func (e *extent) advance(data []byte) (n int, ended bool) {
	for i, c := range data {
		switch {
		case e.escaped:
			e.escaped = false
		case e.inString && c < ' ':
			return i, true
		case e.inString:
			e.inString, e.escaped = c != '"', c == '\\'
		case c > ' ':
			if c == '{' && e.depth > 0 && e.last != ':' && e.last != ',' && e.last != '[' || c == ',' && e.depth == 0 {
				return i, true
			}
			if e.last, e.inString = c, c == '"'; c == '{' || c == '[' {
				e.depth++
			} else if c == '}' || c == ']' {
				if e.depth--; e.depth <= 0 {
					return i + 1, true
				}
			}
		}
	}
	return len(data), false
}
