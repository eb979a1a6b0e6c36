package frame

import (
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
)

func TestMeasure(t *testing.T) {
	for _, c := range []struct{ value, after string }{
		{`{"a":["}]\"\\",{}]}`, `,{}`},
		{`"key": {"a":1}`, `}`},
		{`"key":"a,b"`, `,"next":1`},
		{`{"a":"cut`, "\n{}"},
		{`{"a":[{"b":1}` + "\n", `{"next":1}`},
		{`{"a":[`, ""},
	} {
		before := strings.Repeat("x", readBytes-3)
		l := lookahead{open: func() io.Reader { return strings.NewReader(before + c.value + c.after) }}
		for range 2 {
			require.Equal(t, len(c.value), l.measure(int64(len(before)), 100), c.value)
		}
	}
}

// A padded file has a long run of one letter between its head and its tail.
type padded struct {
	head, tail string
	size       int64
}

func (f padded) ReadAt(p []byte, offset int64) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	copy(p, f.head[min(offset, int64(len(f.head))):])
	if at := f.size - int64(len(f.tail)) - offset; at < int64(len(p)) {
		copy(p[max(at, 0):], f.tail[max(-at, 0):])
	}
	return len(p), nil
}

func TestARecordPastTheLimitIsRefusedWithoutBeingHeld(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads past the record limit")
	}
	file := padded{`{"resourceSpans":[{"resource":{},"x":"`, "\"}]}\n" + small, format.LimitRecordBytes + 1000}
	stream, err := Open(t.Context(), file, file.size, Options{Limiter: NewLimiter(), Progress: func(int64) {}})
	require.NoError(t, err)
	defer stream.Close()
	largest := 0
	stream.window.admit = func(size int) { largest = max(largest, size) }
	refused, _ := stream.splitter.next()
	next, _ := stream.splitter.next()
	require.ErrorIs(t, refused.Err, errTooLarge)
	require.Equal(t, small, string(next.Data))
	require.Less(t, largest, format.LimitRecordBytes/4)
}

func TestAZstdRecordThatStatesNoSizeIsRefusedWithoutBeingHeld(t *testing.T) {
	const blockBytes = 128 << 10
	frame := zstdMagic + "\x00\x38" + strings.Repeat("\x02\x00\x10 ", format.LimitRecordBytes/blockBytes) + "\x03\x00\x10 "
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r := (&Chunk{limiter: NewLimiter()}).Decompress(format.Record{Form: format.Zstd, Data: []byte(frame)})
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, r.Err, errTooLarge)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(format.LimitRecordBytes/4))
}
