package record

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const (
	captureContent = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
	optIn          = "OTEL_SEMCONV_STABILITY_OPT_IN"
	latestGenAI    = "gen_ai_latest_experimental"
)

// switches turn on spans and their content. Each is set unless the user has set it.
var switches = [][2]string{
	{"ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE", "content"},
	{"TRACELOOP_TRACE_CONTENT", "true"},
	{"ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS", "true"},
	{"USE_OTEL_LITELLM_REQUEST_SPAN", "true"},
	{"CLAUDE_CODE_ENABLE_TELEMETRY", "1"},
	{"CLAUDE_CODE_ENHANCED_TELEMETRY_BETA", "1"},
	{"OTEL_LOG_TOOL_DETAILS", "1"},
	{"OTEL_LOG_TOOL_CONTENT", "1"},
	// A history in flat keys soon passes the default of 128.
	{"OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "4096"},
	// A program that ends without flushing loses what is waiting, by default for up to 5 seconds.
	{"OTEL_BSP_SCHEDULE_DELAY", "200"},
	{"OTEL_BLRP_SCHEDULE_DELAY", "200"},
}

const (
	// removedNames matches the variables that would break an export to the receiver, and those that name a file which overrides all the others.
	removedNames = `^OTEL_(PYTHON_)?EXPORTER_OTLP_.*(CERTIFICATE|CLIENT_KEY|COMPRESSION|CREDENTIAL_PROVIDER)$|^OTEL_(EXPERIMENTAL_)?CONFIG_FILE$`
	// pythonWords matches the words of a command that show it to run Python.
	pythonWords = `^(python[\d.]*w?|py|pytest|opentelemetry-instrument|uvx?|poetry|pipenv|pdm|hatch|uvicorn|gunicorn|flask|fastapi|streamlit|adk)(\.exe)?$|\.py$`
)

// An environment is the command's variables, with what was done to the user's.
type environment struct {
	values   map[string]string
	endpoint endpoint
	// switched lists the switches that were set, as NAME=value.
	switched []string
	// overridden names the user's variables that were replaced or removed. Their values may be secrets.
	overridden []string
}

func newEnvironment(user []string, to endpoint, command []string) *environment {
	e := &environment{values: map[string]string{}, endpoint: to}
	for _, entry := range user {
		// Windows has names that start with an equals sign.
		if at := strings.IndexByte(entry[min(1, len(entry)):], '=') + 1; at > 0 {
			e.values[canonical(entry[:at])] = entry[at+1:]
		}
	}
	e.redirect()
	e.bypassProxy()
	e.switchOn(command)
	slices.Sort(e.overridden)
	return e
}

// canonical returns the one spelling of a name, on Windows, where case does not count.
func canonical(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func (e *environment) list() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(e.values)) {
		entries = append(entries, name+"="+e.values[name])
	}
	return entries
}

func (e *environment) override(name, value string) {
	if old := e.values[name]; old != "" && old != value {
		e.overridden = append(e.overridden, name)
	}
	e.values[name] = value
}

// redirect points every exporter at the receiver. Variables are set even where the user has none,
// because a program that loads a .env file would take from it those that are missing.
func (e *environment) redirect() {
	removed := regexp.MustCompile(removedNames)
	for name := range e.values {
		if removed.MatchString(name) {
			e.override(name, "")
			delete(e.values, name)
		}
	}
	url := e.endpoint.String()
	for _, signal := range []string{"", "TRACES_", "LOGS_", "METRICS_"} {
		for setting, value := range map[string]string{"ENDPOINT": url, "PROTOCOL": "http/protobuf", "HEADERS": "", "INSECURE": "true"} {
			e.override("OTEL_EXPORTER_OTLP_"+signal+setting, value)
		}
	}
	for name, value := range map[string]string{
		"OTEL_TRACES_EXPORTER": "otlp", "OTEL_LOGS_EXPORTER": "otlp", "OTEL_METRICS_EXPORTER": "none",
		"OTEL_ENDPOINT": url, "OTEL_HEADERS": "", // LiteLLM's.
		"TRACELOOP_BASE_URL": url, "TRACELOOP_METRICS_ENDPOINT": url, "TRACELOOP_LOGGING_ENDPOINT": url, "TRACELOOP_HEADERS": "",
		// For gRPC, Phoenix replaces the endpoint's port with its own variable.
		"PHOENIX_COLLECTOR_ENDPOINT": url, "PHOENIX_GRPC_PORT": e.endpoint.port, "PHOENIX_CLIENT_HEADERS": "",
		"BETA_TRACING_ENDPOINT": url, // Claude Code's, which comes before the standard ones.
		// These two send a copy beside the OTLP export.
		"LOGFIRE_SEND_TO_LOGFIRE": "false", "MLFLOW_TRACE_ENABLE_OTLP_DUAL_EXPORT": "false",
	} {
		e.override(name, value)
	}
	// Many programs have a variable of this name with values of their own, so LiteLLM's is set only in place of one that names no OTLP.
	if exporter := e.values["OTEL_EXPORTER"]; exporter != "" && !strings.HasPrefix(exporter, "otlp") {
		e.override("OTEL_EXPORTER", "otlp_http")
	}
}

// bypassProxy keeps exports from a proxy. Libraries differ in which spelling they read first, and gRPC has a variable of its own.
func (e *environment) bypassProxy() {
	lower, upper, grpc := canonical("no_proxy"), "NO_PROXY", canonical("no_grpc_proxy")
	lists := map[string]string{lower: cmp.Or(e.values[lower], e.values[upper]), upper: cmp.Or(e.values[upper], e.values[lower])}
	if e.values[grpc] != "" {
		lists[grpc] = e.values[grpc]
	}
	proxied := false
	for name, value := range e.values {
		proxied = proxied || value != "" && slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy", "grpc_proxy"}, strings.ToLower(name))
	}
	if !proxied {
		return // With no_proxy alone, Python would stop using the system's proxy settings.
	}
	for name, list := range lists {
		if list != "*" {
			e.values[name] = withItem(list, e.endpoint.host)
		}
	}
}

func withItem(list, item string) string { return strings.TrimPrefix(list+","+item, ",") }

func (e *environment) switchOn(command []string) {
	set := func(name, value string) {
		e.values[name], e.switched = value, append(e.switched, name+"="+value)
	}
	// No value suits every instrumentation: under the latest conventions, which Python's follow, it is a mode, and elsewhere a boolean.
	if e.values[captureContent] == "" {
		switch python := regexp.MustCompile(pythonWords); {
		case strings.Contains(e.values[optIn], latestGenAI):
			set(captureContent, "span_only")
		case slices.ContainsFunc(command, func(word string) bool { return python.MatchString(filepath.Base(word)) }):
			set(captureContent, "span_only")
			set(optIn, withItem(e.values[optIn], latestGenAI))
		default:
			set(captureContent, "true")
		}
	}
	for _, s := range switches {
		// The general limit stands for that of spans too.
		if e.values[s[0]] == "" && e.values[strings.Replace(s[0], "OTEL_SPAN_", "OTEL_", 1)] == "" {
			set(s[0], s[1])
		}
	}
}
