package frame

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/analyzer/internal/archive/jaeger"
)

// splitSmall splits JSON as if 100 bytes were too many to take whole, and 200 too many for a record.
func splitSmall(text string) []format.Record {
	j := newJSONSplitter(&window{ctx: context.Background(), source: strings.NewReader(text)}, []*format.Format{jaeger.Format}, true)
	j.whole, j.largest = 100, 200
	var records []format.Record
	for r, ok := j.next(); ok; r, ok = j.next() {
		records = append(records, r)
	}
	return records
}

var (
	padding = `"` + strings.Repeat("x", 60) + `"`
	part    = `{"resource":{},"x":` + padding + `}`
	large   = `{"resourceSpans":[` + part + `,` + part + `]}`
	small   = `{"resourceSpans":[]}`
)

var largeRequests = map[string]struct {
	text string
	want []string
}{
	"on one line":  {large + "\n" + small, []string{"resourceSpans", "resourceSpans", ""}},
	"pretty":       {at.Pretty(large) + at.Pretty(large), []string{"resourceSpans", "resourceSpans", "resourceSpans", "resourceSpans"}},
	"in an array":  {"[" + large + "," + small + "]", []string{"resourceSpans", "resourceSpans", ""}},
	"wrapped":      {`{"a":12,"trace":` + large + `,"b":{"c":[]}}` + small, []string{"resourceSpans", "resourceSpans", ""}},
	"two lists":    {`{"data":[` + part + `,` + part + `],"total":0,"resourceLogs":[` + part + `]}`, []string{"data", "data", "resourceLogs"}},
	"without list": {`{"spans":[` + part + `,` + part + `]}`, []string{""}},
	"too large":    {`{"spans":[` + part + `,` + part + `,` + part + "]}\n" + small, []string{"limit of 256 MiB", ""}},
	"large part":   {`{"batches":[{"resource":{},"x":"` + strings.Repeat("x", 200) + `"},` + part + "]}", []string{"limit of 256 MiB", "batches"}},
	"cut in part":  {large[:len(large)-9] + small, []string{"resourceSpans", "ends early", ""}},
	"cut after":    {large[:len(large)-2] + "\n" + small, []string{"resourceSpans", "resourceSpans", "not closed", ""}},
	"cut at end":   {large[:len(large)-1], []string{"resourceSpans", "resourceSpans", "not closed"}},
	"corrupt part": {`{"resourceSpans":[` + part + `,` + part + `,{"resource":?},` + part + `]}`, []string{"resourceSpans", "resourceSpans", "expected a value", "resourceSpans"}},
	"corrupt trace": {
		strings.Replace(at.Pretty(`{"data":[`+part+`,{"a":[{"b":1},{}]},{"c":2}]}`), "1", "?", 1),
		[]string{"data", "expected a value on line 10", "data"},
	},
	"corrupt member": {`{"data":[` + part + `,` + part + `],"total":?}` + "\n" + small, []string{"data", "data", "expected a value", ""}},
}

func TestLargeRequestsAreReadByElement(t *testing.T) {
	for name, test := range largeRequests {
		records := splitSmall(test.text)
		if !slices.EqualFunc(records, test.want, func(r format.Record, want string) bool {
			return r.Form == format.Damaged && want != "" && strings.Contains(r.Err.Error(), want) || r.Form != format.Damaged && r.List == want
		}) {
			t.Errorf("%s: got %s, want %q", name, outline(records), test.want)
		}
	}
}

func outline(records []format.Record) (text string) {
	for _, r := range records {
		text += fmt.Sprintf("[%d+%d %s %v]", r.Offset, r.Size, r.List, r.Err)
	}
	return text
}

// Records lie in order, hold the file's own bytes and know their line.
func FuzzJSONSplitter(f *testing.F) {
	for _, test := range largeRequests {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var end int64
		for _, r := range splitSmall(text) {
			if r.Offset < end || r.Offset+r.Size > int64(len(text)) {
				t.Fatalf("%q: a record at %d+%d follows one that ends at %d", text, r.Offset, r.Size, end)
			}
			end = r.Offset + r.Size
			if r.Form != format.Damaged && string(r.Data) != text[r.Offset:end] || r.Line != int64(1+strings.Count(text[:r.Offset], "\n")) {
				t.Fatalf("%q: got %+v", text, r)
			}
		}
	})
}

func TestCutRecordsInsideEachOtherAreSearchedOnlySoOften(t *testing.T) {
	text := strings.Repeat(`{"resourceSpans":[`, 300) + strings.Repeat(" ", 1000)
	if records := slices.Collect(SplitLine(format.Record{Data: []byte(text), Line: 1}, nil)); len(records) != rescans+1 {
		t.Errorf("got %s", outline(records))
	}
}

func TestZstdRecordPastTheLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it expands a stream to the record limit")
	}
	header := zstdMagic + "\xa0\x01\x00\x00\x10" // One segment of 256 MiB and a byte.
	b := Chunk{limiter: NewLimiter()}
	if r := b.Decompress(format.Record{Form: format.Zstd, Data: []byte(header + "\x01\x00\x00")}); r.Form != format.Damaged || !errors.Is(r.Err, errTooLarge) {
		t.Errorf("got %+v", r)
	}
}

func TestStreamThatExpandsPastTheLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it expands a stream to the record limit")
	}
	const blockBytes = 128 << 10
	file := zstdMagic + "\x00\x38" + strings.Repeat("\x02\x00\x10 ", 4*format.LimitRecordBytes/blockBytes) // Each block is a run of spaces.
	u := newDecompressor(newDiskReader(t.Context(), strings.NewReader(file), int64(len(file)), func(int64) {}), &zstdCodec)
	n, err := io.Copy(io.Discard, u)
	if err != nil || n > format.LimitRecordBytes+blockBytes || len(u.corrupt) != 1 || !strings.Contains(u.corrupt[0].Problem, "limit of 10000 times") {
		t.Errorf("got %d bytes, %v, %+v", n, err, u.corrupt)
	}
}

func TestLimiterAdmitsOneVeryLargeChunk(t *testing.T) {
	limiter := NewLimiter()
	first, second, usual := Chunk{limiter: limiter}, Chunk{limiter: limiter}, Chunk{limiter: limiter}
	first.admit(format.LimitRecordBytes)
	usual.admit(minBufferBytes)
	admitted := make(chan struct{})
	go func() {
		second.admit(format.LimitRecordBytes)
		close(admitted)
	}()
	select {
	case <-admitted:
		t.Error("two very large chunks were admitted")
	case <-time.After(20 * time.Millisecond):
	}
	first.Release()
	<-admitted
}
