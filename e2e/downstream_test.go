//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// downstream starts an OTLP/HTTP server that gives each batch to accept, and answers
// 503 if that returns false. It returns the override that makes a collector export there.
func downstream(tb testing.TB, accept func(ptrace.Traces) bool) (override string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !accept(must(new(ptrace.ProtoUnmarshaler).UnmarshalTraces(must(io.ReadAll(r.Body))))) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	tb.Cleanup(server.Close)
	return exportTo(server.URL)
}

// exportTo returns the override that makes a collector export over OTLP/HTTP.
// With no queue and no retry in the exporter, the answer goes back to the sender.
func exportTo(url string) string {
	return fmt.Sprintf(`
exporters:
  otlp_http: {endpoint: %q, compression: none, timeout: %v, sending_queue: {enabled: false}, retry_on_failure: {enabled: false}}
service: {pipelines: {traces: {exporters: [otlp_http]}}}
`, url, waitLimit)
}
