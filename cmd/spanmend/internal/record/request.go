package record

import (
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
)

// limitRequestBytes is the size of the largest request, both as sent and decompressed.
const limitRequestBytes = 64 << 20

var tooLarge = fmt.Sprintf("the request is larger than %d MiB; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE", limitRequestBytes>>20)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
)

// A request is pdata's export request for one signal.
type request interface {
	UnmarshalProto([]byte) error
	UnmarshalJSON([]byte) error
	MarshalJSON() ([]byte, error)
}

// counts says what one or more requests hold.
type counts struct{ spans, logs, metrics int }

func countsOf(r request) (c counts) {
	switch r := r.(type) {
	case ptraceotlp.ExportRequest:
		c.spans = r.Traces().SpanCount()
	case plogotlp.ExportRequest:
		c.logs = r.Logs().LogRecordCount()
	case pmetricotlp.ExportRequest:
		c.metrics = r.Metrics().MetricCount()
	}
	return c
}

// A refusal is why an HTTP request was not taken, with the status that says so.
type refusal struct {
	status int
	reason string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// candidates returns an empty request for each signal that a path can take.
//
// The root takes all three, because the per-signal endpoints have no path: Go's gRPC exporter would take one for a part of the
// host's name. In protobuf a span's fields have the wrong types for a log record or a metric, but not the reverse, so spans come last.
func candidates(path string) []request {
	traces, logs, metrics := ptraceotlp.NewExportRequest(), plogotlp.NewExportRequest(), pmetricotlp.NewExportRequest()
	switch path = strings.TrimRight(path, "/"); {
	case path == "":
		return []request{logs, metrics, traces}
	case strings.HasSuffix(path, "/v1/traces"):
		return []request{traces}
	case strings.HasSuffix(path, "/v1/logs"):
		return []request{logs}
	case strings.HasSuffix(path, "/v1/metrics"):
		return []request{metrics}
	}
	return nil
}

func mediaTypeOf(r *http.Request) string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // A bad type is an unknown one.
	return mediaType
}

// readRequest decodes an OTLP/HTTP request. No refusal quotes a header or the body.
func readRequest(r *http.Request) (request, *refusal) {
	signals, mediaType := candidates(r.URL.Path), mediaTypeOf(r)
	switch {
	case signals == nil:
		return nil, refuse(http.StatusNotFound, "the path %.80q is not /v1/traces, /v1/logs or /v1/metrics", r.URL.Path)
	case r.Method != http.MethodPost:
		return nil, refuse(http.StatusMethodNotAllowed, "the method is not POST")
	case mediaType != protobufType && mediaType != jsonType:
		return nil, refuse(http.StatusUnsupportedMediaType, "the Content-Type is neither %s nor %s", protobufType, jsonType)
	}
	body, refused := readBody(r)
	if refused != nil {
		return nil, refused
	}
	return decode(body, mediaType, signals)
}

func readBody(r *http.Request) (body []byte, _ *refusal) {
	var err error
	content := http.MaxBytesReader(nil, r.Body, limitRequestBytes)
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity", "none":
	case "gzip":
		content, err = gzip.NewReader(content)
	case "deflate":
		content, err = zlib.NewReader(content)
	default:
		return nil, refuse(http.StatusUnsupportedMediaType, "the Content-Encoding is neither gzip nor deflate")
	}
	if err == nil {
		body, err = io.ReadAll(http.MaxBytesReader(nil, content, limitRequestBytes))
	}
	if _, past := errors.AsType[*http.MaxBytesError](err); past {
		return nil, refuse(http.StatusRequestEntityTooLarge, "%s", tooLarge)
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	return body, nil
}

// decode fills the first of the signals of which the body holds anything, or else returns the last, empty.
func decode(body []byte, mediaType string, signals []request) (request, *refusal) {
	unmarshal := request.UnmarshalProto
	if mediaType == jsonType {
		// pdata ignores what follows the first value, and sets no limit to nesting.
		if !json.Valid(body) {
			return nil, refuse(http.StatusBadRequest, "the body is not one JSON value")
		}
		unmarshal = request.UnmarshalJSON
	}
	valid := true
	for _, r := range signals {
		if unmarshal(r, body) != nil {
			valid = false
		} else if countsOf(r) != (counts{}) {
			return r, nil
		}
	}
	if !valid {
		return nil, refuse(http.StatusBadRequest, "the body is not an OTLP request in %s", mediaType)
	}
	return signals[len(signals)-1], nil
}
