package flat_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
)

// asPrinted lays a record out as the console exporter does.
func asPrinted(record string) string {
	var out bytes.Buffer
	return at.Must(&out, json.Indent(&out, []byte(record), "", "    ")).String() + "\n"
}

var (
	console        = asPrinted(python)
	consoleMetrics = asPrinted(`{"resource_metrics": [{"resource": {"attributes": {}, "schema_url": ""}, "scope_metrics": []}]}`)
	consoleLog     = asPrinted(`{"body": {"content": "hi"}, "severity_number": 9, "attributes": null, "timestamp": null, "observed_timestamp": "2025-06-15T15:06:40.000000Z",
		"trace_id": "0x` + trace + `", "span_id": "0x051581bf3cb55c13", "resource": {"attributes": {}, "schema_url": ""}, "event_name": "gen_ai.user.message"}`)

	ownOutput = []string{
		"INFO:root:starting\n", "[INFO] starting\n", "[2025-06-15 15:06:40] up\n", "\x1b[92mready\x1b[0m\n", "a streamed answer, with no line end:",
		`{"level": "info", "name": "app", "trace_id": "0x1", "span_id": "0x2", "message": "sent"}` + "\n",
		`{"name": "Ada", "context": {"user": 1}}` + "\n", `{"data": [1, 2], "body": "x"}` + "\n", "{}\n[]\n", `[{"a": 1}, {"b": 2}]` + "\n",
		asPrinted(`{"name": "Ada", "pets": [{"name": "Rex"}]}`), "{\n    \"name\": \"Ada\",\n    \"age\": 3\n",
		"{'role': 'user', 'content': \"it's\"}\n", "[{'a': 1}]\n", "} ] \" {\n", `{"name": "shorten...` + "\n", `reply: {"a": [1, {"b": ` + "\n",
		"Traceback (most recent call last):\n  File \"app.py\", line 3, in <module>\n    f({\"name\": x})\nKeyError: 'a'\n",
	}
)

func TestAProgramsOwnOutputIsNoDamage(t *testing.T) {
	for _, own := range ownOutput {
		for _, record := range []string{console, oneLine(python) + "\n", strings.ReplaceAll(console, "\n", "\r\n")} {
			for _, first := range []string{"", "started\n" + own, consoleMetrics, consoleLog} {
				content := first + record + own + consoleLog + own + consoleMetrics + record + own + "done\n"
				_, summary, err := read(t, "-", content)
				logs, metrics := strings.Count(content, consoleLog), strings.Count(content, consoleMetrics)
				if err != nil || summary.Spans != 2 || len(summary.Damaged) > 0 || summary.LogRecords != int64(logs) || summary.MetricRecords != int64(metrics) {
					t.Fatalf("%q after %.20q: got %+v, %v", own, first, summary, err)
				}
			}
		}
		if _, summary, err := read(t, "-", own+console); err != nil || summary.Spans != 1 || len(summary.Damaged) > 0 {
			t.Errorf("%q at the start: got %+v, %v", own, summary, err)
		}
	}
}

func TestSpansAreFoundAfterMegabytesOfOutput(t *testing.T) {
	for _, line := range []string{"INFO " + strings.Repeat("x", 995) + "\n", `{"message": "` + strings.Repeat("x", 985) + "\"}\n"} {
		_, summary, err := read(t, "-", strings.Repeat(line, 5000)+console+console[:300])
		if want := int64(5001 + strings.Count(console, "\n")); err != nil || summary.Spans != 1 || len(summary.Damaged) != 1 || summary.Damaged[0].Line != want {
			t.Errorf("%.12q: got %+v, %v, want damage on line %d", line, summary, err, want)
		}
	}
}

func TestALongLogRecordIsReadAfterBrokenOutput(t *testing.T) {
	for size := 60_000; size < 2<<20; size *= 2 {
		long := strings.Replace(consoleLog, "hi", strings.Repeat("x", size), 1)
		_, summary, err := read(t, "-", console+`reply: {"a": [1, {"b": `+"\n"+long+console)
		if err != nil || summary.LogRecords != 1 || len(summary.Damaged) > 0 {
			t.Errorf("%d bytes: got %+v, %v", size, summary, err)
		}
	}
}

func TestOtherFormatsAmongTheOutputAreRead(t *testing.T) {
	request := at.JSON(at.Request(1))
	_, summary, err := read(t, "-", console+"text\n"+request+"\n"+strands+request[:40])
	if err != nil || summary.Spans != 4 || len(summary.Damaged) != 1 {
		t.Errorf("got %+v, %v", summary, err)
	}
}

func TestABrokenSpanIsDamageWhereverItBreaks(t *testing.T) {
	record := strings.TrimSpace(console)
	for i := 1; i < len(record); i += 3 {
		head, tail := record[:i], record[i:]+"\n"
		broken := map[string]string{
			"cut at the end":    console + console + head,
			"broken by a line":  console + head + "INFO retrying\n" + tail + console,
			"broken by a value": console + head + `{"level": "info"}` + "\n" + tail + console,
		}
		// Less than the first key, or than the last, does not show a span.
		if strings.Contains(head, `"name":`) {
			broken["cut by a restart"] = console + head + "starting\n" + console
		}
		if strings.Contains(tail, `"resource"`) {
			broken["without its start"] = tail + console + console
		}
		for name, content := range broken {
			if _, summary, err := read(t, "-", content); err != nil || summary.Spans != 2 || len(summary.Damaged) != 1 {
				t.Fatalf("%s after %q: got %+v, %v", name, head[max(0, i-30):], summary, err)
			}
		}
	}
}
