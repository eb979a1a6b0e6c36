package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/internal/span"
)

// A recorder keeps what it visits.
type recorder struct{ spans, names, logs []string }

func (r *recorder) Span(s *span.Span) {
	r.spans, r.names = append(r.spans, at.Describe(s)), append(r.names, s.Name)
}

func (r *recorder) Log(key span.Key, e *span.Event) {
	r.logs = append(r.logs, fmt.Sprint(key.Span, " ", e.Name, " ", e.Body.Text()))
}

func (r *recorder) visitor() Visitor { return Visitor{r.Span, r.Log} }

// folder writes files, and makes their folder the working directory.
func folder(t testing.TB, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func open(t testing.TB, options Options, paths ...string) *Archive {
	a, err := Open(paths, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close() })
	return a
}

// readAll reads one file in order.
func readAll(t *testing.T, content string) (*recorder, Summary, error) {
	var r recorder
	summary, err := open(t, Options{Stdin: strings.NewReader(content)}, "-").ReadAlone(t.Context(), r.visitor())
	return &r, summary, err
}

func jsonOf(n int) string  { return at.JSON(at.Request(n)) }
func protoOf(n int) string { return at.Proto(at.Request(n)) }

func TestFolders(t *testing.T) {
	files := map[string]string{
		"in/traces.jsonl": jsonOf(2),
		"in/traces-2025-01-01T00-00-00.000-size.jsonl": jsonOf(1),
		"in/year=2025/traces_1.binpb.gz":               gzipOf(protoOf(3)),
		"in/logs.json":                                 string(at.Must((&plog.JSONMarshaler{}).MarshalLogs(at.Logs()))),
		"in/metrics.pb":                                lengthPrefixed(string(at.Must((&pmetric.ProtoMarshaler{}).MarshalMetrics(at.Metrics())))),
		"in/README.md":                                 "# Traces\n\nOne looks like this:\n" + jsonOf(9) + "\n",
		"in/empty":                                     "",
		"in/idle.json":                                 "{}\n",
		"in/golden.json":                               `{"want":` + jsonOf(9) + "}",
		"in/z-tail.jsonl":                              jsonOf(9)[50:] + "\n" + jsonOf(4) + "\n",
	}
	folder(t, files)
	if err := errors.Join(os.Symlink("..", "in/year=2025/loop"), os.Symlink("traces.jsonl", "in/zz-current"), os.Symlink("gone", "in/dangling")); err != nil {
		t.Skip(err)
	}
	var r recorder
	got, err := open(t, Options{}, "in", "./in/traces.jsonl", "in/empty", "in/").ReadAlone(t.Context(), r.visitor())
	want := Summary{
		Spans: 8, LogRecords: 2, MetricRecords: 1,
		Damaged: []Damage{damageAt("in/z-tail.jsonl", 1, 0, int64(len(jsonOf(9))-50), "not a JSON object")},
		Skipped: []Skipped{
			{File: "in/README.md", Reason: "not in a known format"}, {File: "in/dangling", Reason: "a link to nothing"}, {File: "in/empty", Reason: "empty"},
			{File: "in/golden.json", Reason: "not in a known format"}, {File: "in/idle.json", Reason: "holds only empty requests"},
		},
	}
	for _, name := range []string{"logs.json", "metrics.pb", "traces-2025-01-01T00-00-00.000-size.jsonl", "traces.jsonl", "year=2025/traces_1.binpb.gz", "z-tail.jsonl"} {
		content := files["in/"+name]
		want.Files = append(want.Files, File{"in/" + name, int64(len(content)), fmt.Sprintf("xxh3:%016x", xxh3.HashString(content))})
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	if got, want := strings.Join(r.names, " "), "1.a 1.b 2.a 2.b 3.a 3.b 4.a 4.b"; got != want {
		t.Errorf("got spans %s, want %s", got, want)
	}
	if want := []string{`fbff000000000001 gen_ai.choice {"content":"hello"}`, "0000000000000000  started"}; !slices.Equal(r.logs, want) {
		t.Errorf("got logs %q, want %q", r.logs, want)
	}
}

func TestOpenErrors(t *testing.T) {
	if _, err := Open(nil, Options{}); err == nil {
		t.Error("no path is no error")
	}
	if _, err := Open([]string{"absent.jsonl"}, Options{}); !errors.Is(err, os.ErrNotExist) || !strings.HasPrefix(err.Error(), "absent.jsonl: ") {
		t.Errorf("got %v", err)
	}
}

func TestNamedFileInAFolderIsRefused(t *testing.T) {
	folder(t, map[string]string{"in/a.jsonl": jsonOf(1), "in/b.txt": "notes", "in/c.txt": "notes"})
	_, err := open(t, Options{}, "in", "in/c.txt", "in/b.txt").Read(t.Context(), 3, func() Visitor { return new(recorder).visitor() })
	if err == nil || !strings.HasPrefix(err.Error(), "in/b.txt: not in a known format") {
		t.Errorf("got %v", err)
	}
}

func TestStandardInputIsReadTwiceAndRemoved(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	a := open(t, Options{Stdin: strings.NewReader(jsonOf(1))}, "-", "-")
	for range 2 {
		if summary, err := a.ReadAlone(t.Context(), new(recorder).visitor()); err != nil || summary.Spans != 2 || summary.Files[0].Name != "stdin" {
			t.Errorf("got %+v, %v", summary, err)
		}
	}
	if err := a.Close(); err != nil || len(at.Must(os.ReadDir(temporary))) > 0 {
		t.Errorf("the copy is left: %v", err)
	}
}

func TestPassesSeeTheSameInput(t *testing.T) {
	folder(t, map[string]string{"live": jsonOf(1), "next": jsonOf(2) + jsonOf(3)})
	a := open(t, Options{}, "live")
	if err := os.WriteFile("live", []byte(jsonOf(1)+jsonOf(2)), 0o600); err != nil {
		t.Fatal(err)
	}
	if summary, err := a.ReadAlone(t.Context(), new(recorder).visitor()); err != nil || summary.Spans != 2 {
		t.Errorf("after an append: got %+v, %v", summary, err)
	}
	if err := os.Rename("next", "live"); err != nil {
		t.Fatal(err)
	}
	if _, err := a.ReadAlone(t.Context(), new(recorder).visitor()); err == nil || !strings.HasPrefix(err.Error(), "live: it was rotated") {
		t.Errorf("after a rotation: got %v", err)
	}
}

// longFiles returns files of several chunks each, with damage all through them.
func longFiles() map[string]string {
	var lines, prefixed, array strings.Builder
	for n := range 40 {
		traces := at.Conversation(n, 6)
		text, wire := at.JSON(traces), lengthPrefixed(at.Proto(traces))
		if n%9 == 4 {
			text, wire = text[:len(text)/2], wire[:len(wire)/2]
		}
		lines.WriteString(text + "\n" + strings.Repeat("{\"level\":\"info\"}\n", 70))
		prefixed.WriteString(wire)
		array.WriteString(text + ",\n")
	}
	return map[string]string{
		"lines": lines.String(), "lines.zst": zstdOf(lines.String()), "prefixed": prefixed.String(), "prefixed.gz": gzipOf(prefixed.String()),
		"array": "[" + array.String() + "{}]", "notes": strings.Repeat("text ", 1<<20),
	}
}

// A summer adds up a hash of all that it visits.
type summer struct{ sum *uint64 }

func (v summer) Span(s *span.Span) {
	*v.sum += xxh3.HashString(s.Trace.String() + s.Attributes.Get("gen_ai.input.messages").Text())
}

func TestWorkersChangeNothing(t *testing.T) {
	files := longFiles()
	folder(t, files)
	var want Summary
	var wantSum uint64
	for _, workers := range []int{1, 2, 7} {
		var done, total, sum uint64
		progress := func(d, t int64) { done, total = max(done, uint64(d)), uint64(t) }
		sums := make([]uint64, 0, workers)
		got, err := open(t, Options{Progress: progress}, ".").Read(t.Context(), workers, func() Visitor {
			sums = append(sums, 0)
			return Visitor{Span: summer{&sums[len(sums)-1]}.Span}
		})
		for _, s := range sums {
			sum += s
		}
		if workers == 1 {
			want, wantSum = got, sum
		}
		if err != nil || len(sums) != workers || got.Spans != 5*(36*6+4*3) || sum != wantSum || !reflect.DeepEqual(got, want) {
			t.Errorf("%d workers: %d spans, %d damaged, %v", workers, got.Spans, len(got.Damaged), err)
		}
		if done != total || total < uint64(len(files["notes"])) {
			t.Errorf("%d workers: progress ends at %d of %d", workers, done, total)
		}
	}
}

// A canceller cancels at its first span.
type canceller struct {
	recorder
	cancel func()
}

func (c *canceller) Span(s *span.Span) {
	c.recorder.Span(s)
	c.cancel()
}

func TestCancelStopsAfterTheRecord(t *testing.T) {
	folder(t, map[string]string{"a": strings.Repeat(jsonOf(1)+"\n", 100), "b": jsonOf(2)})
	ctx, cancel := context.WithCancel(t.Context())
	visitor := &canceller{cancel: cancel}
	if _, err := open(t, Options{}, ".").ReadAlone(ctx, Visitor{Span: visitor.Span}); !errors.Is(err, context.Canceled) || len(visitor.spans) != 2 {
		t.Errorf("got %d spans, %v", len(visitor.spans), err)
	}
}

func TestCancelWhileStandardInputIsSilent(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	a := open(t, Options{Stdin: stdin}, "-")
	if _, err := a.ReadAlone(ctx, new(recorder).visitor()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := a.ReadAlone(t.Context(), new(recorder).visitor()); err == nil {
		t.Error("a part of the input was read as if it were all")
	}
}
