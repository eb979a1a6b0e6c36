package archive_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/analyzer"
	"github.com/spanmend/spanmend/analyzer/internal/archive"
	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/span"
)

// chatLog is a format in which no line stands alone: the first names the session and the
// model, token counts are running totals, and the program's own log lines lie in between.
var chatLog = &format.Format{
	Name:   "chat logs",
	Claims: func(text []byte) bool { return bytes.Contains(text, []byte(`{"chat_log":`)) },
	Read:   readChatLog,
}

type chatLine struct {
	Session   byte `json:"chat_log"`
	Model     string
	Total     int64
	Arguments string
}

func readChatLog(file format.File, to format.Sink) error {
	var header, last chatLine
	for r := range file.Records() {
		var line chatLine
		err := r.Err
		if err == nil {
			err = json.Unmarshal(r.Data, &line)
		}
		switch {
		case errors.Is(err, format.ErrNoObject):
		case err != nil:
			to.Damage(r, err)
		case line.Session != 0:
			header = line
		default:
			if err := deliver(to, call(header, r.Line, line.Total-last.Total, line.Arguments)); err != nil {
				return err
			}
			last = line
		}
	}
	return nil
}

func call(header chatLine, line, tokens int64, arguments string) span.Span {
	s := span.Span{Key: span.Key{Trace: span.TraceID{header.Session}}, Name: "chat", Start: line, End: line + 1, Attributes: span.Attributes{
		{Key: "gen_ai.operation.name", Value: span.StringValue("chat")},
		{Key: "gen_ai.request.model", Value: span.StringValue(header.Model)},
		{Key: "gen_ai.usage.input_tokens", Value: span.IntValue(tokens)},
		{Key: "gen_ai.output.messages", Value: span.StringValue(fmt.Sprintf(`[{"role":"assistant","parts":[{"type":"tool_call","name":"find","arguments":%q}]}]`, arguments))},
	}}
	binary.BigEndian.PutUint64(s.Span[:], uint64(line))
	return s
}

func deliver(to format.Sink, s span.Span) error {
	var batch format.Batch
	if err := batch.Add(s, format.Details{Kind: ptrace.SpanKindClient}); err != nil {
		return err
	}
	return to.Deliver(&batch)
}

const session = `[INFO] starting
{"chat_log":1,"model":"gpt-4o"}
{"total":100,"arguments":"{\"id\":1}"}
retrying in 1s
{"total":250,"arguments":"{'id':2}"}
{"total":3
{"total":450,"arguments":"{\"id\":3}"}
`

func writeFiles(t *testing.T, files map[string]string) []string {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return []string{dir}
}

func TestOneLineInTheTableMakesAFormatAnalyzable(t *testing.T) {
	paths := writeFiles(t, map[string]string{
		"one": session, "two": archive.GzipOf(strings.Replace(session, `"chat_log":1`, `"chat_log":2`, 1)),
		"idle": `{"chat_log":3}`, "otlp": at.JSON(at.Request(1)),
	})
	archive.AddFormat(t, chatLog)
	var out bytes.Buffer
	report := at.Must(analyzer.Analyze(t.Context(), paths, analyzer.AnalyzeOptions{}))
	var got, want struct {
		Input struct {
			Spans   int
			Damaged []struct {
				Line    int
				Problem string
			}
			Skipped []struct{ Reason string }
		}
		Totals struct {
			Conversations int
			Tokens        int `json:"input_tokens"`
		}
		Layers struct{ Tool struct{ OK, Repaired int } }
	}
	const cut = `{"line":6,"problem":"the record ends early"}`
	err := errors.Join(report.Write(&out, at.Must(analyzer.ParseFormat("json"))), json.Unmarshal(out.Bytes(), &got), json.Unmarshal([]byte(`{
		"input":{"spans":8,"damaged":[`+cut+`,`+cut+`],"skipped":[{"reason":"holds no spans"}]},
		"totals":{"conversations":2,"input_tokens":900},"layers":{"tool":{"ok":4,"repaired":2}}}`), &want))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestOneLineInTheTableMakesAFormatAnnotatable(t *testing.T) {
	annotate := func(w io.Writer, input string) error {
		return analyzer.Annotate(t.Context(), w, []string{"-"}, analyzer.Options{Stdin: strings.NewReader(input)})
	}
	if err := annotate(io.Discard, session); err == nil || !strings.Contains(err.Error(), "not in a known format") {
		t.Errorf("without its line: got %v", err)
	}
	archive.AddFormat(t, chatLog)
	if err := annotate(io.Discard, "notes"); err == nil || !strings.Contains(err.Error(), chatLog.Name) {
		t.Errorf("the known formats are listed as %v", err)
	}
	var out bytes.Buffer
	if err := annotate(&out, archive.ZstdOf(session)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range bytes.Lines(out.Bytes()) {
		s := at.Must((&ptrace.JSONUnmarshaler{}).UnmarshalTraces(line)).ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
		attributes := s.Attributes().AsRaw()
		got = append(got, fmt.Sprintf("%v %v %v %v", s.Kind(), attributes["gen_ai.request.model"], attributes["gen_ai.usage.input_tokens"], attributes["repair.tool.verdict"]))
	}
	if want := []string{"Client gpt-4o 100 ok", "Client gpt-4o 150 repaired", "Client gpt-4o 200 ok"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// plainLog is a format that is not JSON: a running total on each line.
var plainLog = &format.Format{
	Claims: func(text []byte) bool { return bytes.HasPrefix(text, []byte("total ")) },
	Read: func(file format.File, to format.Sink) error {
		var total, last int64
		for lines := bufio.NewScanner(file); lines.Scan(); last = total {
			at.Must(fmt.Sscanf(lines.Text(), "total %d", &total))
			if err := deliver(to, call(chatLine{}, total, total-last, "")); err != nil {
				return err
			}
		}
		return nil
	},
}

func TestAFormatWithStateReadsALongFileInOrderAndBitByBit(t *testing.T) {
	const lines = 2000
	padding := strings.Repeat(" ", 6000)
	archive.AddFormat(t, chatLog)
	archive.AddFormat(t, plainLog)
	for layout, header := range map[string]string{`{"total":%d%s}`: `{"chat_log":1}` + "\n", "total %d%s": ""} {
		text := bytes.NewBufferString(header)
		for n := range lines {
			fmt.Fprintf(text, layout+"\n", 7*(n+1), padding)
		}
		var done, doneAtFirstSpan int64
		a := at.Must(archive.Open(writeFiles(t, map[string]string{"log": text.String()}), archive.Options{Progress: func(d, _ int64) { done = d }}))
		ctx, cancel := context.WithCancel(t.Context())
		summary, err := a.Read(ctx, 4, func() archive.Visitor {
			return archive.Visitor{Span: func(s *span.Span) {
				if doneAtFirstSpan == 0 {
					doneAtFirstSpan = done
				}
				if s.Attributes.Get("gen_ai.usage.input_tokens").Num != 7 {
					t.Errorf("%s: the line at %d did not follow the one before", layout, s.Start)
				}
			}}
		})
		if err != nil || summary.Spans != lines || done != int64(text.Len()) || doneAtFirstSpan > done/2 {
			t.Errorf("%s: got %+v, %v; the first span came after %d of %d bytes", layout, summary, err, doneAtFirstSpan, done)
		}
		seen := 0
		if _, err := a.ReadAlone(ctx, archive.Visitor{Span: func(*span.Span) { seen++; cancel() }}); !errors.Is(err, context.Canceled) || seen != 1 {
			t.Errorf("%s: after cancelling, got %d spans, %v", layout, seen, err)
		}
		cancel()
	}
}
