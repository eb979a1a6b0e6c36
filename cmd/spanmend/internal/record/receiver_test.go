package record

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

const (
	oneSpan = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"0123456789abcdef0123456789abcdef","spanId":"0123456789abcdef","name":"a\nb","startTimeUnixNano":"1"}]}]}]}`
	oneLog  = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"hello"}}]}]}]}`
)

// newReceiver returns a receiver on loopback, and its address.
func newReceiver(t testing.TB) (*receiver, string) {
	out, err := openFile(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := serve(listener, out)
	t.Cleanup(func() { r.stop(); out.close() })
	return r, listener.Addr().String()
}

func compressed[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var out bytes.Buffer
	w := newWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func protoSpan(t testing.TB) string {
	r := ptraceotlp.NewExportRequest()
	require.NoError(t, r.UnmarshalJSON([]byte(oneSpan)))
	data, err := r.MarshalProto()
	require.NoError(t, err)
	return string(data)
}

// protoGauge returns a metric that would pass for a span, since its name and description are as long as a span's ids.
func protoGauge(t testing.TB) string {
	r := pmetricotlp.NewExportRequest()
	metric := r.Metrics().ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName("sixteen.letters.")
	metric.SetDescription("8letters")
	metric.SetEmptyGauge()
	data, err := r.MarshalProto()
	require.NoError(t, err)
	return string(data)
}

func post(r *receiver, line, mediaType, encoding, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	request, answer := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header = http.Header{"Content-Type": {mediaType}, "Content-Encoding": {encoding}}
	r.ServeHTTP(answer, request)
	return answer
}

func TestHTTPRequests(t *testing.T) {
	const traces = "POST /v1/traces"
	deep := `{"resourceSpans":[{"resource":{"attributes":[{"value":` + strings.Repeat(`{"arrayValue":{"values":[`, 5000) + strings.Repeat(`]}}`, 5000) + `}]}}]}`
	bomb := strings.Repeat(compressed(gzip.NewWriter, strings.Repeat(" ", 1<<20)), limitRequestBytes>>20+1)
	for name, c := range map[string]struct {
		line, mediaType, encoding, body string
		status                          int
		want                            counts
	}{
		"JSON":               {traces, "Application/JSON; charset=utf-8", "", oneSpan, 200, counts{spans: 1}},
		"gzip":               {traces, jsonType, "gzip", compressed(gzip.NewWriter, oneSpan), 200, counts{spans: 1}},
		"deflate":            {traces, protobufType, "deflate", compressed(zlib.NewWriter, protoSpan(t)), 200, counts{spans: 1}},
		"a longer path":      {"POST /otel/v1/logs/", jsonType, "", oneLog, 200, counts{logs: 1}},
		"spans at the root":  {"POST /", protobufType, "", protoSpan(t), 200, counts{spans: 1}},
		"logs at the root":   {"POST /", jsonType, "", oneLog, 200, counts{logs: 1}},
		"metric at the root": {"POST /", protobufType, "", protoGauge(t), 200, counts{metrics: 1}},
		"empty":              {traces, protobufType, "", "", 200, counts{}},
		"cut protobuf":       {"POST /", protobufType, "", protoSpan(t)[:30], 400, counts{}},
		"two values":         {traces, jsonType, "", oneSpan + oneSpan, 400, counts{}},
		"a bad id":           {traces, jsonType, "", strings.Replace(oneSpan, "0123", "hunter2", 1), 400, counts{}},
		"deep":               {traces, jsonType, "", deep, 400, counts{}},
		"not gzip":           {traces, jsonType, "gzip", oneSpan, 400, counts{}},
		"another path":       {"POST /v2/spans", jsonType, "", oneSpan, 404, counts{}},
		"another method":     {"GET /v1/traces", "", "", "", 405, counts{}},
		"too large":          {traces, jsonType, "gzip", bomb, 413, counts{}},
		"another type":       {traces, "text/hunter2", "", oneSpan, 415, counts{}},
		"another encoding":   {traces, jsonType, "hunter2", oneSpan, 415, counts{}},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := newReceiver(t)
			answer := post(r, c.line, c.mediaType, c.encoding, c.body)
			got := r.stop()
			assert.Equal(t, c.status, answer.Code)
			assert.Equal(t, c.want, got.counts)
			assert.Equal(t, c.status != 200, got.refused == 1)
			assert.Contains(t, answer.Body.String(), strings.ReplaceAll(got.firstRefusal, `"`, `\"`))
			assert.NotContains(t, got.firstRefusal, "hunter2")
			written, _ := os.ReadFile(r.out.name)
			assert.Equal(t, c.want.spans+c.want.logs, bytes.Count(written, []byte("\n")))
		})
	}
}

func TestGRPCTakesLargeRequestsUpToTheLimit(t *testing.T) {
	r, address := newReceiver(t)
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	require.NoError(t, err)
	defer connection.Close()
	for size, want := range map[int]codes.Code{5 << 20: codes.OK, limitRequestBytes: codes.ResourceExhausted} {
		request := ptraceotlp.NewExportRequest()
		request.Traces().ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty().SetName(strings.Repeat("a", size))
		_, err := ptraceotlp.NewGRPCClient(connection).Export(t.Context(), request, grpc.UseCompressor("gzip"))
		assert.Equal(t, want, status.Code(err))
	}
	assert.Equal(t, received{counts: counts{spans: 1}, refused: 1, firstRefusal: tooLarge}, r.stop())
}

func TestAnExportThatIsNotWrittenIsNotAcknowledged(t *testing.T) {
	r, _ := newReceiver(t)
	require.NoError(t, r.out.close())
	assert.Equal(t, http.StatusInsufficientStorage, post(r, "POST /", jsonType, "", oneSpan).Code)
	assert.Equal(t, received{}, r.stop())
	assert.ErrorContains(t, r.out.failure(), "lacks 1 export")
}

// FuzzRequest checks that whatever is taken becomes one line of JSON.
func FuzzRequest(f *testing.F) {
	for _, seed := range []string{oneSpan, oneLog, protoSpan(f), protoGauge(f)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, mediaType := range []string{jsonType, protobufType} {
			if r, refused := decode(body, mediaType, candidates("/")); refused == nil && countsOf(r).spans+countsOf(r).logs > 0 {
				line, err := r.MarshalJSON()
				if err != nil || !json.Valid(line) || bytes.ContainsRune(line, '\n') || !bytes.HasPrefix(line, []byte(lineStart)) {
					t.Errorf("wrote %q, %v", line, err)
				}
			}
		}
	})
}
