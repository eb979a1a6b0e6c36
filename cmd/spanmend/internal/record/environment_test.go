package record

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func environmentOf(user, command string) *environment {
	return newEnvironment(strings.Fields(user), endpoint{"127.0.0.1", "9"}, strings.Fields(command))
}

func TestEnvironment(t *testing.T) {
	for _, c := range []struct{ user, command, has, lacks string }{
		{"HOME=/h =C:=C:\\ A=b=c", "node a.js", "HOME=/h =C:=C:\\ A=b=c " + captureContent + "=true OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=4096", optIn + " NO_PROXY OTEL_EXPORTER"},
		// These are set though the user has none, or a .env file could supply them.
		{"", "a", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=http://127.0.0.1:9 OTEL_EXPORTER_OTLP_TRACES_HEADERS= TRACELOOP_BASE_URL=http://127.0.0.1:9 PHOENIX_GRPC_PORT=9", ""},
		{"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc OTEL_TRACES_EXPORTER=zipkin,console OTEL_EXPORTER=console", "a",
			"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf OTEL_TRACES_EXPORTER=otlp OTEL_EXPORTER=otlp_http", ""},
		{"OTEL_CONFIG_FILE=a OTEL_EXPORTER_OTLP_LOGS_CLIENT_KEY=a OTEL_EXPORTER_OTLP_COMPRESSION=zstd OTEL_EXPORTER_OTLP_TIMEOUT=5 OTEL_EXPORTER=otlp", "a",
			"OTEL_EXPORTER_OTLP_TIMEOUT=5 OTEL_EXPORTER=otlp", "OTEL_CONFIG_FILE OTEL_EXPORTER_OTLP_LOGS_CLIENT_KEY OTEL_EXPORTER_OTLP_COMPRESSION"},
		{captureContent + "=false TRACELOOP_TRACE_CONTENT=false OTEL_ATTRIBUTE_COUNT_LIMIT=9000", "python a", captureContent + "=false TRACELOOP_TRACE_CONTENT=false",
			optIn + " OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"},
		{"", ".venv/bin/python3.12 -m a", captureContent + "=span_only " + optIn + "=" + latestGenAI, ""},
		{optIn + "=http", "env ./agent.py", captureContent + "=span_only " + optIn + "=http," + latestGenAI, ""},
		{optIn + "=" + latestGenAI, "make", captureContent + "=span_only " + optIn + "=" + latestGenAI, ""},
		{"HTTP_PROXY=p NO_PROXY=corp", "a", "HTTP_PROXY=p NO_PROXY=corp,127.0.0.1 " + canonical("no_proxy") + "=corp,127.0.0.1", "no_grpc_proxy"},
		{"https_proxy=p no_proxy=* no_grpc_proxy=corp", "a", canonical("no_proxy") + "=* " + canonical("no_grpc_proxy") + "=corp,127.0.0.1", ""},
	} {
		e := environmentOf(c.user, c.command)
		assert.Subset(t, e.list(), strings.Fields(c.has), c.user)
		for _, name := range strings.Fields(c.lacks) {
			assert.NotContains(t, e.values, name, c.user)
		}
	}
}

func TestWhatIsSaidAtTheStart(t *testing.T) {
	for user, want := range map[string]string{
		"OTEL_SDK_DISABLED=false OTEL_TRACES_SAMPLER=parentbased_always_on OPENINFERENCE_HIDE_INPUTS=false":    "",
		"LANGSMITH_TRACING=true LANGSMITH_TRACING_MODE=otel":                                                   "",
		"LANGSMITH_TRACING=true LANGSMITH_OTEL_ENABLED=true LANGSMITH_OTEL_ONLY=true JAVA_TOOL_OPTIONS=-Xmx1g": "",

		"OTEL_HEADERS=key=hunter2 PHOENIX_COLLECTOR_ENDPOINT=hunter2": "overrode your OTEL_HEADERS, PHOENIX_COLLECTOR_ENDPOINT",
		"OTEL_SDK_DISABLED=TRUE":                                 "as OTEL_SDK_DISABLED is set, the SDK will export nothing",
		"OTEL_TRACES_SAMPLER=parentbased_traceidratio":           "traces may be left out",
		"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT=512":                  "will be cut",
		captureContent + "=NO_CONTENT":                           "content will be missing",
		"OPENINFERENCE_HIDE_OUTPUT_TEXT=true":                    "content will be missing",
		"LANGFUSE_SECRET_KEY=hunter2":                            "may send it spans",
		"APPLICATIONINSIGHTS_CONNECTION_STRING=hunter2":          "may send it spans",
		"BETA_TRACING_ENDPOINT=hunter2":                          "overrode your BETA_TRACING_ENDPOINT",
		"LANGSMITH_TRACING=true LANGSMITH_OTEL_ONLY=true":        "runs go to LangSmith",
		"LANGCHAIN_TRACING_V2=true":                              "runs go to LangSmith",
		"JAVA_TOOL_OPTIONS=-Dotel.exporter.otlp.headers=hunter2": "may go elsewhere",
	} {
		var said strings.Builder
		console{&said}.starting(environmentOf(user, "a"), "file")
		assert.Contains(t, said.String(), want)
		assert.Equal(t, 3+min(len(want), 1), strings.Count(said.String(), "\n"), said.String())
		assert.NotContains(t, said.String(), "hunter2")
	}
}

func TestAddresses(t *testing.T) {
	for listen, want := range map[string]string{"": "127.0.0.1:4318", "4317": "127.0.0.1:4317", "http://[::1]:9": "[::1]:9"} {
		assert.Equal(t, want, listenAddress(Options{Listen: listen}))
	}
	for _, c := range []struct {
		ip, endpoint string
		warns        bool
	}{{"127.0.0.1", "http://127.0.0.1:9", false}, {"::1", "http://[::1]:9", false}, {"::", "http://127.0.0.1:9", true}, {"192.0.2.1", "http://192.0.2.1:9", true}} {
		var said strings.Builder
		address := &net.TCPAddr{IP: net.ParseIP(c.ip), Port: 9}
		console{&said}.exposure(address, "file")
		assert.Equal(t, c.endpoint, endpointOf(address).String())
		assert.Equal(t, c.warns, strings.Contains(said.String(), "not a loopback address"), c.ip)
	}
}
