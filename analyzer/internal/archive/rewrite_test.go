package archive

import (
	"errors"
	"io"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/internal/span"
)

const jaegerTrace = `{"data":[{"spans":[{"traceID":"a","spanID":"1","operationName":"chat","startTime":1,"duration":2}]}]}`

// rewrite gives each span the attributes listed under its name.
func rewrite(t *testing.T, content string, verdicts map[string]span.Attributes) string {
	var out strings.Builder
	a := open(t, Options{Stdin: strings.NewReader(content)}, "-")
	if _, err := a.Rewrite(t.Context(), &out, func(s *span.Span) span.Attributes { return verdicts[s.Name] }); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestRewriteKeepsEveryField(t *testing.T) {
	for name, content := range framings {
		if got := rewrite(t, content, nil); got != each(line) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestRewriteReplacesVerdicts(t *testing.T) {
	before, want := at.Request(1), at.Request(1)
	for _, s := range before.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		s.Attributes().PutStr("repair.tool.verdict", "rejected")
	}
	want.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(1).Attributes().PutStr("repair.verdict", "ok")
	logs := string(at.Must((&plog.JSONMarshaler{}).MarshalLogs(at.Logs())))
	got := rewrite(t, logs+"\n"+at.JSON(before)+"\n"+jsonOf(2)[:99], map[string]span.Attributes{"1.b": {{Key: "repair.verdict", Value: span.StringValue("ok")}}})
	if got != at.JSON(want)+"\n" {
		t.Errorf("got %s, want %s", got, at.JSON(want))
	}
}

func TestRewriteJaeger(t *testing.T) {
	want := `{"resourceSpans":[{"resource":{},"scopeSpans":[{"scope":{},"spans":[{"traceId":"0000000000000000000000000000000a","spanId":"0000000000000001",` +
		`"name":"chat","startTimeUnixNano":"1000","endTimeUnixNano":"3000","status":{}}]}]}]}` + "\n"
	if got := rewrite(t, jaegerTrace, nil); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRewriteRequestsTooLargeToTakeWhole(t *testing.T) {
	padding := strings.Repeat(" ", 25<<20)
	for _, content := range []string{jsonOf(1), jaegerTrace} {
		padded := content[:len(content)-2] + padding + "]}"
		if got, want := rewrite(t, padded, nil), rewrite(t, content, nil); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRewriteStopsWhenItCannotWrite(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	var calls int
	a := open(t, Options{Stdin: strings.NewReader(each(line))}, "-")
	_, err := a.Rewrite(t.Context(), closed, func(*span.Span) span.Attributes { calls++; return nil })
	if !errors.Is(err, io.ErrClosedPipe) || calls != 2 {
		t.Errorf("got %v after %d spans", err, calls)
	}
}
