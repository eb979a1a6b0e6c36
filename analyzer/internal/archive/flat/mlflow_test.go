package flat_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/internal/span"
)

const (
	mlflowFields = `"name": "chat", "attributes": {"mlflow.traceRequestId": "\"tr-1\""}`
	mlflowTimes  = `"start_time_unix_nano": 1750000000000000000, "end_time_unix_nano": 1750000000500000000`
	mlflow3      = `{"trace_id": "W4qlotLIcugyHPNzCNad8g==", "span_id": "BRWBvzy1XBM=", "parent_span_id": "AAAAAAAAAAc=", ` + mlflowTimes +
		`, "status": {"code": "STATUS_CODE_ERROR", "message": "slow"}, ` + mlflowFields + `}`
	mlflow350 = `{"trace_id": "tr-` + trace + `", "span_id": "051581bf3cb55c13", "parent_span_id": "0000000000000007", ` + mlflowTimes +
		`, "status": {"code": "ERROR", "message": "slow"}, ` + mlflowFields + `}`
	mlflow2 = `{"context": {"trace_id": "0x` + trace + `", "span_id": "0x051581bf3cb55c13"}, "parent_id": "0x0000000000000007", "start_time": 1750000000000000000,
		"end_time": 1750000000500000000, "status_code": "ERROR", "status_message": "slow", "events": [], ` + mlflowFields + `}`
	mlflowMetadata = `{"mlflow.trace.session": "s", "mlflow.trace_schema.version": "3"}`
	mlflowTrace    = `{"info": {"trace_metadata": ` + mlflowMetadata + `}, "data": {"spans": [` + mlflow3 + `]}}`

	mlflowAlone     = ids + " " + times + ` {"mlflow.traceRequestId":"\"tr-1\""} failed:slow`
	mlflowInSession = ids + " " + times + ` {"mlflow.traceRequestId":"\"tr-1\"","session.id":"s"} failed:slow`
)

var mlflowFiles = []struct {
	name, file string
	want       []string
	damaged    int
}{
	{"a trace", mlflowTrace, []string{mlflowInSession}, 0},
	{"an indented array", at.Pretty("[" + mlflowTrace + "," + mlflowTrace + "]"), []string{mlflowInSession, mlflowInSession}, 0},
	{"a page", `{"traces": [` + mlflowTrace + `], "next_page_token": null}`, []string{mlflowInSession}, 0},
	{"version 2", `{"info": {"request_metadata": ` + mlflowMetadata + `}, "data": {"spans": [` + mlflow2 + `], "request": "{}"}}`, []string{mlflowInSession}, 0},
	{"an artifact of version 3.5.0", `{"spans": [` + mlflow350 + `]}`, []string{mlflowAlone}, 0},
	{"a row", `{"trace": ` + strconv.Quote(mlflowTrace) + `, "spans": [` + mlflow3 + `]}`, []string{mlflowInSession}, 0},
	{"a row with only the trace", `{"trace": ` + strconv.Quote(mlflowTrace) + `}`, []string{mlflowInSession}, 0},
	{"a trace without spans", mlflowTrace + "\n" + `{"info": {"trace_metadata": ` + mlflowMetadata + `}, "data": {"spans": []}}`, []string{mlflowInSession}, 1},
	{"a span without an id", mlflowTrace + "\n" + `{"spans": [{` + mlflowFields + `}]}`, []string{mlflowInSession}, 1},
	{"a cut trace", strings.TrimSuffix(mlflowTrace, "]}}") + `, {"name`, []string{mlflowInSession}, 1},
	{"tags", `{"tags": {"task": "7", "mlflow.user": "u"}, "spans": [` + strings.Replace(mlflow3, `"AAAAAAAAAAc="`, "null", 1) + `]}`,
		[]string{strings.NewReplacer("007 ", "000 ", `"}`, `","mlflow.traceTag.task":"7"}`).Replace(mlflowAlone)}, 0},
	{"another instrumentation's span", strings.Replace(mlflowTrace, `"attributes": {`, `"attributes": {"gen_ai.system": "\"x\"", "n": "3", `, 1),
		[]string{strings.Replace(mlflowInSession, "{", `{"gen_ai.system":"x","n":3,`, 1)}, 0},
}

func TestMLflowTraces(t *testing.T) {
	for _, c := range mlflowFiles {
		t.Run(c.name, func(t *testing.T) {
			got, summary, err := read(t, "-", c.file)
			if err != nil || !slices.Equal(got, c.want) || len(summary.Damaged) != c.damaged {
				t.Errorf("got %q, %v, %v; want %q and %d damaged", got, summary.Damaged, err, c.want, c.damaged)
			}
		})
	}
}

func TestMLflowsNumbersComeOffNames(t *testing.T) {
	var spans, got []string
	for name := range strings.FieldsSeq("find_1 find_2 step_2 f f_1 f_2") {
		spans = append(spans, strings.Replace(mlflow3, "chat", name, 1))
	}
	a := at.Must(archive.Open([]string{"-"}, archive.Options{Stdin: strings.NewReader(`{"spans": [` + strings.Join(spans, ",") + "]}")}))
	defer a.Close()
	at.Must(a.Read(t.Context(), 1, func() archive.Visitor {
		return archive.Visitor{Span: func(s *span.Span) { got = append(got, s.Name) }}
	}))
	if want := "find find step_2 f f_1 f_2"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func FuzzMLflow(f *testing.F) {
	for _, c := range mlflowFiles {
		f.Add(c.file)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if _, summary, err := read(t, "-", content); err == nil && summary.Spans > 0 {
			if _, again, err := read(t, "-", rewrite(t, content)); err != nil || again.Spans != summary.Spans {
				t.Fatalf("%d spans read back as %d, %v", summary.Spans, again.Spans, err)
			}
		}
	})
}
