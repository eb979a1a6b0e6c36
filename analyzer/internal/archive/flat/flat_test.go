package flat_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/internal/span"
)

const (
	trace = "5b8aa5a2d2c872e8321cf37308d69df2"
	// ids and times are how describe shows those of each span below.
	ids, times = trace + "/051581bf3cb55c13<0000000000000007", "1750000000000000000+500000000"

	python = `{"name": "chat", "context": {"trace_id": "0x` + trace + `", "span_id": "0x051581bf3cb55c13", "trace_state": "['{key=ot, value=th:8}', '{key=a, value=b}']"},
		"kind": "SpanKind.CLIENT", "parent_id": "0x0000000000000007", "start_time": "2025-06-15T15:06:40.000000Z", "end_time": "2025-06-15T15:06:40.500000Z",
		"status": {"status_code": "ERROR", "description": "slow"}, "attributes": {"n": 3, "reasons": ["stop"], "text": "{\"name\": 1}"},
		"events": [{"name": "exception", "timestamp": "2025-06-15T15:06:40.000000Z", "attributes": {"exception.type": "Timeout"}}],
		"links": [{"context": {"trace_id": "0x` + trace + `", "span_id": "0x0000000000000009", "trace_state": "[]"}, "attributes": {}}],
		"resource": {"attributes": {"service.name": "shop"}, "schema_url": ""}}`
	strands = `{"trace_id": "` + trace + `", "span_id": "051581bf3cb55c13", "parent_span_id": "0000000000000007", "name": "chat",
		"start_time": 1.75e+18, "end_time": 1750000000500000000, "attributes": {"n": 3}, "scope": {"name": "lib", "version": "1"}, "status": {"code": "OK"},
		"span_events": [{"event_name": "e", "timestamp": 5, "attributes": {}, "body": {"content": "hi"}}]}`
	cloudWatch = `{"resource": {"attributes": {"service.name": "shop"}}, "scope": {"name": "lib", "version": "1"}, "traceId": "` + trace + `",
		"spanId": "051581bf3cb55c13", "parentSpanId": "0000000000000007", "name": "chat", "kind": "CLIENT", "startTimeUnixNano": 1750000000000000000,
		"endTimeUnixNano": 1750000000500000000, "attributes": {"n": 3}, "status": {"code": "UNSET"}, "droppedAttributesCount": 2}`
	cloudWatchLog = `{"timeUnixNano": 1750000000000000000, "observedTimeUnixNano": 1750000000000000001, "body": {"content": "hi"},
		"attributes": {"event.name": "gen_ai.user.message"}, "traceId": "` + trace + `", "spanId": "051581bf3cb55c13"}`
	phoenixRow = `{"name": "chat", "span_kind": "LLM", "parent_id": "0000000000000007", "start_time": 1750000000000, "end_time": 1750000000500,
		"status_code": "ERROR", "status_message": "slow", "events": [], "context.span_id": "051581bf3cb55c13", "context.trace_id": "` + trace + `",
		"attributes.llm.token_count.prompt": 302.0, "attributes.tool.name": null, "attributes.tool.parameters": {"a": 1}, "attributes.metadata": {"thread_id": "t"},
		"attributes.gen_ai": {"request": {"temperature": 0.5, "stop": ["x"]}},
		"attributes.llm.output_messages": [{"message.role": "assistant", "message.content": null, "message.tool_calls": [{"tool_call.function.name": "f"}]}]}`
	phoenixSpan = `{"id": "U3Bhbjox", "name": "chat", "context": {"trace_id": "` + trace + `", "span_id": "051581bf3cb55c13"}, "span_kind": "LLM",
		"parent_id": "0000000000000007", "start_time": "2025-06-15T15:06:40+00:00", "end_time": "2025-06-15T17:06:40.5+02:00", "status_code": "OK",
		"status_message": "", "attributes": {"llm.model_name": "m"}, "events": []}`
	phoenixOTLP = `{"trace_id": "` + trace + `", "span_id": "051581bf3cb55c13", "parent_span_id": "0000000000000007", "name": "chat", "kind": "SPAN_KIND_INTERNAL",
		"start_time_unix_nano": 1750000000000000000, "end_time_unix_nano": "1750000000500000000", "status": {"code": 2, "message": null}, "events": null,
		"attributes": [{"key": "n", "value": {"string_value": null, "int_value": "3"}}, {"key": "l", "value": {"array_value": {"values": [{"bool_value": true}]}}},
		{"key": "m", "value": {"kvlistValue": {"values": [{"key": "k", "value": {"stringValue": "v"}}]}}}]}`
)

func oneLine(record string) string { return strings.ReplaceAll(record, "\n\t\t", " ") }

func text(list span.Attributes) string { return span.Value{Type: span.Map, Items: list}.Text() }

func describe(s *span.Span) string {
	parts := []string{fmt.Sprintf("%s/%s<%s %d+%d %s", s.Trace, s.Span, s.Parent, s.Start, s.End-s.Start, text(s.Attributes))}
	add := func(present bool, part string) {
		if present {
			parts = append(parts, part)
		}
	}
	add(s.Failed, "failed:"+s.StatusMessage)
	add(s.TraceState != "", s.TraceState)
	add(s.ScopeName != "", s.ScopeName+"@"+s.ScopeVersion)
	add(len(s.Resource) > 0, text(s.Resource))
	add(s.DroppedAttributes > 0, fmt.Sprint("dropped:", s.DroppedAttributes))
	for _, event := range s.Events {
		add(true, event.Name+text(event.Attributes))
	}
	return strings.Join(parts, " ")
}

// read describes the spans and log records at a path, or in content if the path is "-".
func read(t testing.TB, path, content string) (got []string, summary archive.Summary, err error) {
	a := at.Must(archive.Open([]string{path}, archive.Options{Stdin: strings.NewReader(content)}))
	defer a.Close()
	summary, err = a.Read(t.Context(), 1, func() archive.Visitor {
		return archive.Visitor{
			Span: func(s *span.Span) { got = append(got, describe(s)) },
			Log: func(key span.Key, e *span.Event) {
				got = append(got, fmt.Sprint(key.Span, " ", e.Name, " ", e.Body.Text()))
			},
		}
	})
	return got, summary, err
}

func rewrite(t testing.TB, content string) string {
	a := at.Must(archive.Open([]string{"-"}, archive.Options{Stdin: strings.NewReader(content)}))
	defer a.Close()
	var out bytes.Buffer
	at.Must(a.Rewrite(t.Context(), &out, func(*span.Span) span.Attributes { return nil }))
	return out.String()
}

var writers = map[string]string{
	python:      `{"n":3,"reasons":["stop"],"text":"{\"name\": 1}"} failed:slow ot=th:8,a=b {"service.name":"shop"} exception{"exception.type":"Timeout"}`,
	strands:     `{"n":3} lib@1 e{"gen_ai.event.content":{"content":"hi"}}`,
	cloudWatch:  `{"n":3} lib@1 {"service.name":"shop"} dropped:2`,
	phoenixSpan: `{"llm.model_name":"m","openinference.span.kind":"LLM"}`,
	phoenixOTLP: `{"n":3,"l":[true],"m":{"k":"v"}} failed:`,
	phoenixRow: `{"llm.token_count.prompt":302,"tool.parameters":"{\"a\":1}","metadata":"{\"thread_id\":\"t\"}","metadata.thread_id":"t",` +
		`"gen_ai.request.temperature":0.5,"gen_ai.request.stop":["x"],"llm.output_messages.0.message.role":"assistant",` +
		`"llm.output_messages.0.message.tool_calls.0.tool_call.function.name":"f","openinference.span.kind":"LLM"} failed:slow`,
}

func TestEveryWriterInEveryLayout(t *testing.T) {
	for record, rest := range writers {
		want := slices.Repeat([]string{ids + " " + times + " " + rest}, 2)
		for _, layout := range []string{"%s\n%s\n", "%s%s", "[%s,%s]", `{"spans": [%s, %s]}`, `{"data": [%s, %s], "next_cursor": null}`, `[{"spans": [%s]}, {"spans": [%s]}]`} {
			for _, item := range []string{oneLine(record), at.Pretty(record)} {
				content := fmt.Sprintf(layout, item, item)
				got, summary, err := read(t, "-", content)
				if err != nil || len(summary.Damaged) > 0 || !slices.Equal(got, want) {
					t.Fatalf("%s:\ngot  %q, %v, %v\nwant %q", content, got, summary.Damaged, err, want)
				}
				if again, _, err := read(t, "-", rewrite(t, content)); err != nil || !slices.Equal(again, want) {
					t.Fatalf("%s was rewritten as %q, %v", content, again, err)
				}
			}
		}
	}
}

func TestRewritingKeepsKindStatusAndLinks(t *testing.T) {
	got := rewrite(t, oneLine(python)+"\n"+oneLine(strands))
	for _, want := range []string{`"kind":3`, `"status":{"code":1}`, `"links":[{"traceId":"` + trace + `","spanId":"0000000000000009"`} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is not in %s", want, got)
		}
	}
}

func TestLists(t *testing.T) {
	with := func(record, old, replacement string) string {
		return strings.Replace(oneLine(record), old, replacement, 1)
	}
	var full strings.Builder
	for i := range 127 {
		fmt.Fprintf(&full, `"k%d": 1, `, i)
	}
	for _, test := range []struct {
		name, content string
		records       int
		last, damage  string
	}{
		{"the list's session", `{"session_id": "s", "spans": [` + strands + `]}`, 1, `{"n":3,"session.id":"s"}`, ""},
		{"a span's own conversation", `{"session_id": "s", "spans": [` + with(strands, `"n"`, `"conversation.id"`) + "," + strands + `]}`, 2, `{"n":3}`, ""},
		{"ids that are not hex", with(strands, `"0000000000000007"`, `"root"`), 1, "<4813494d137e1631", ""},
		{"a log record", "[" + cloudWatch + "," + cloudWatchLog + "]", 2, `051581bf3cb55c13 gen_ai.user.message {"content":"hi"}`, ""},
		{"a full span", with(strands, `"n"`, full.String()+`"n"`), 1, "dropped:1", ""},
		{"a cut list of spans", `{"spans": [` + strands + "," + strands[:90], 1, ids, "ends early"},
		{"a cut page", `{"data": [` + phoenixSpan + "," + phoenixSpan[:90], 1, ids, "ends early"},
		{"a cut array", "[" + python + "," + python[:200], 1, ids, "ends early"},
		{"an entry that is no span", oneLine(strands) + `{"spans": [` + strands + `, {"name": "x"}]}`, 1, ids, "1 of the 2 entries"},
		{"a line that is no span", oneLine(strands) + "\n{\"name\": \"x\"}", 1, ids, "no telemetry"},
		{"no trace id", with(strands, trace, ""), 0, "", "lacks its trace id"},
		{"a bad time", with(strands, "1.75e+18", `"noon"`), 0, "", `"noon" is not a time`},
		{"a bad status", with(strands, "OK", "FINE"), 0, "", `"FINE" is no status code`},
		{"attributes as text", with(strands, `{"n": 3}`, `"{'n': 3}"`), 0, "", "neither an object nor a list"},
		{"events as text", with(phoenixRow, "[]", `"[]"`), 0, "", "events is not a list"},
	} {
		got, summary, err := read(t, "-", test.content)
		damage := fmt.Sprint(summary.Damaged)
		if err != nil || len(got) != test.records || len(got) > 0 && !strings.Contains(got[len(got)-1], test.last) ||
			len(summary.Damaged) != min(1, len(test.damage)) || !strings.Contains(damage, test.damage) {
			t.Errorf("%s: got %q, %s, %v", test.name, got, damage, err)
		}
	}
}

func TestLayoutsThatAreNotReadSayWhatToDo(t *testing.T) {
	for content, want := range map[string]string{
		"name,start_time,context.span_id,context.trace_id\nchat,2025-06-15,1,2\n":                      `to_json(orient="records")`,
		`{"name":{"1":"chat"},"start_time":{"1":5},"context.span_id":{"1":"1"},"context.trace_id":{}}`: `to_json(orient="records")`,
		"app | " + strings.ReplaceAll(console, "\n", "\napp | "):                                       "a prefix on each line",
	} {
		if _, _, err := read(t, "-", content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v", content, err)
		}
	}
}

func TestAnExampleInAFoldersReadmeIsNotRead(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"README.md": "It prints:\n```json\n" + console + "```\n", "run.log": "```\ncode\n```\n" + console} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, summary, err := read(t, dir, ""); err != nil || len(got) != 1 || len(summary.Skipped) != 1 || !strings.HasSuffix(summary.Skipped[0].File, "README.md") {
		t.Errorf("got %d spans, %+v, %v", len(got), summary, err)
	}
}

// Nothing stops the reader, and what is rewritten has as many spans.
func FuzzRead(f *testing.F) {
	for record := range writers {
		f.Add(`{"spans": [` + record + "]}")
	}
	f.Add(cloudWatchLog)
	f.Add(strings.Join(ownOutput, console))
	f.Fuzz(func(t *testing.T, content string) {
		_, summary, err := read(t, "-", content)
		if err != nil {
			return
		}
		if _, again, err := read(t, "-", rewrite(t, content)); err != nil || again.Spans != summary.Spans {
			t.Fatalf("%q: %d spans read back as %d, %v", content, summary.Spans, again.Spans, err)
		}
	})
}
