package langsmith_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// The ids differ only at the end, as UUIDv7s of one moment do.
const (
	rootID, callID = "019c5e98-5524-7711-96c4-000000000001", "019c5e98-5524-7711-96c4-000000000002"
	order          = `"dotted_order":"20250615T150640000000Z` + rootID + `.20250615T150640250000Z` + callID + `"`

	root     = `"id":"` + rootID + `","name":"agent","run_type":"chain","inputs":{},"start_time":"2025-06-15T15:06:40","end_time":"2025-06-15T15:06:41"`
	place    = `"trace_id":"` + rootID + `","parent_run_id":"` + rootID + `"`
	inputs   = `{"messages":[{"role":"user","content":"Hi"}]}`
	extra    = `{"metadata":{"ls_model_name":"m","thread_id":"t"},"invocation_params":{"tools":[{"name":"f"}]}}`
	outputs  = `{"choices":[{"message":{"role":"assistant","content":"a"}}],"usage_metadata":{"input_tokens":9,"output_tokens":2}}`
	identity = `"id":"` + callID + `","name":"chat","run_type":"llm"`
	begun    = identity + `,"start_time":"2025-06-15T15:06:40.250000","inputs":` + inputs + `,"extra":` + extra
	ended    = `"end_time":"2025-06-15 15:06:40.5+00:00","outputs":` + outputs
	post     = begun + `,"outputs":{},` + place
	patch    = `"id":"` + callID + `","inputs":{},"extra":{"metadata":{"user":"u"}},` + ended

	wholeCall = "chat 250..500 m in t: 1 messages, 1 tools, reply a, 9+2"
)

// read describes each span as the dialect reads it.
func read(t testing.TB, content string) (got []string, summary archive.Summary, err error) {
	a := at.Must(archive.Open([]string{"-"}, archive.Options{Stdin: strings.NewReader(content)}))
	defer a.Close()
	reader := genai.NewReader(genai.Config{})
	summary, err = a.Read(t.Context(), 1, func() archive.Visitor {
		return archive.Visitor{Span: func(s *span.Span) { got = append(got, describe(s, reader.Read(s))) }}
	})
	return got, summary, err
}

func describe(s *span.Span, r *genai.Record) string {
	const epoch, millisecond = 1_750_000_000_000, 1_000_000
	text := fmt.Sprintf("%s %d..%d", s.Name, s.Start/millisecond-epoch, s.End/millisecond-epoch)
	if s.Trace != format.TraceIDOf(rootID) || s.Name == "chat" && s.Parent != format.SpanIDOf(rootID) || s.Parent == s.Span || r == nil {
		return text + " is misplaced"
	}
	if r.Kind == genai.ModelCall {
		text += fmt.Sprintf(" %s in %s: %d messages", r.RequestModel, r.Conversation, len(r.Request.Messages))
		if r.Request.Tools != nil {
			text += fmt.Sprintf(", %d tools", len(r.Request.Tools.Tools))
		}
		for _, part := range r.Reply.Parts {
			text += ", reply " + part.Text
		}
	}
	if r.Usage.Input.Known() {
		text += fmt.Sprintf(", %d+%d", r.Usage.Input.Value(), r.Usage.Output.Value())
	}
	if r.Usage.Estimated() {
		text += " estimated"
	}
	if r.Failed {
		text += ", " + r.ErrorType
	}
	return text
}

func rewrite(t testing.TB, content string) string {
	a := at.Must(archive.Open([]string{"-"}, archive.Options{Stdin: strings.NewReader(content)}))
	defer a.Close()
	var out bytes.Buffer
	at.Must(a.Rewrite(t.Context(), &out, func(*span.Span) span.Attributes { return nil }))
	return out.String()
}

func lines(runs ...string) string { return "{" + strings.Join(runs, "}\n{") + "}\n" }

var cases = []struct {
	name, file string
	want       []string
	damaged    int
}{
	{"lines", lines(root, begun+","+ended+","+place), []string{"agent 0..1000", wholeCall}, 0},
	{"an indented array", at.Pretty("[{" + begun + "," + ended + "," + order + "}]"), []string{wholeCall}, 0},
	{"the API's page", `{"cursors":{},"runs":[{` + begun + "," + ended + "," + place + `}]}`, []string{wholeCall}, 0},
	{"a cut page", `{"runs":[{` + begun + "," + ended + "," + place + `},{"id":"x`, []string{wholeCall}, 1},
	{"nested runs", `{"child_runs":[{` + begun + "," + ended + `}],` + root + `,"prompt_tokens":9,"completion_tokens":2}`, []string{"agent 0..1000, 9+2", wholeCall}, 0},
	{"a batch", `{"patch":[{` + patch + `}],"post":[{` + post + `}]}`, []string{wholeCall}, 0},
	{"two batches", lines(`"post":[{`+post+`}],"patch":[]`, `"post":[],"patch":[{`+patch+`}]`), []string{wholeCall}, 0},
	{"the patch first", lines(`"operation":"patch",`+order+","+patch, root, `"operation":"post",`+post), []string{"agent 0..1000", wholeCall}, 0},
	{"JavaScript's times", lines(identity + `,"start_time":1750000000250,"end_time":1750000000500,` + place), []string{"chat 250..500  in : 0 messages"}, 0},
	{"JSON in strings", lines(identity + "," + order + `,"end_time":1750000000500,"inputs":` + strconv.Quote(inputs) + `,"outputs":` + strconv.Quote(outputs) + `,"extra":` + strconv.Quote(extra)),
		[]string{wholeCall}, 0},
	{"a run that never ended", lines(post), []string{"chat 250..250 m in t: 1 messages, 1 tools"}, 0},
	{"a patch without its post", lines(root, `"operation":"patch",`+patch), []string{"agent 0..1000"}, 1},
	{"a failure", lines(post + `,"end_time":1750000000500,"error":"RateLimitError('slow')","prompt_tokens":0,"completion_tokens":0`),
		[]string{"chat 250..500 m in t: 1 messages, 1 tools, RateLimitError"}, 0},
	{"the provider's counts", lines(begun + "," + ended + "," + place + `,"prompt_tokens":9,"completion_tokens":2`), []string{wholeCall}, 0},
	{"the server's counts", lines(begun + "," + place + `,"end_time":1750000000500,"outputs":{"output":"a"},"prompt_tokens":9.0,"completion_tokens":2`),
		[]string{wholeCall + " estimated"}, 0},
	{"counts without outputs", lines(post + `,"end_time":1750000000500,"prompt_tokens":9,"completion_tokens":2`), []string{"chat 250..500 m in t: 1 messages, 1 tools, 9+2"}, 0},
	{"a sum with no trace id", lines(root + `,"prompt_tokens":9`), []string{"agent 0..1000"}, 0},
	{"records that are no runs", `{"id":` + "\n" + lines(root, `"level":"info"`, `"runs":[null]`, `"runs":3`, post+`,"end_time":"noon"`), []string{"agent 0..1000"}, 5},
}

func TestRunsBecomeSpans(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got, summary, err := read(t, c.file)
			if err != nil || !slices.Equal(got, c.want) || len(summary.Damaged) != c.damaged {
				t.Fatalf("got %q, %v, %v; want %q and %d damaged", got, summary.Damaged, err, c.want, c.damaged)
			}
			if again, _, err := read(t, rewrite(t, c.file)); err != nil || !slices.Equal(again, got) {
				t.Errorf("as OTLP: got %q, %v", again, err)
			}
		})
	}
}

func TestOtherFilesAreNotClaimed(t *testing.T) {
	for _, file := range []string{`{"runs":[{"tool":{}}]}`, `{"run_type":"nightly","id":1}`, `{"note":{` + post + `}}`, "An example:\n" + lines(post)} {
		if got, _, err := read(t, file); err == nil {
			t.Errorf("%s: got %q", file, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range cases {
		f.Add(c.file)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if _, summary, err := read(t, content); err == nil && summary.Spans > 0 {
			if _, again, err := read(t, rewrite(t, content)); err != nil || again.Spans != summary.Spans {
				t.Fatalf("%d spans read back as %d, %v", summary.Spans, again.Spans, err)
			}
		}
	})
}
