package record

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	anything = `.`
	on       = `^(true|1|yes|on)$`
	off      = `^(false|0|no|off|no_content|none)$`

	noContent   = "content will be missing, and verdicts unchecked"
	toLangSmith = "runs go to LangSmith; set LANGSMITH_OTEL_ENABLED=true and LANGSMITH_OTEL_ONLY=true to have them come here instead"

	// vendorKeys are the credentials of SDKs that export to an address of their own.
	vendorKeys = `LANGFUSE_SECRET_KEY|(ARIZE|AGENTOPS|BRAINTRUST|LANGWATCH|LMNR_PROJECT|OPIK)_API_KEY|(SENTRY|UPTRACE)_DSN|APPLICATIONINSIGHTS_CONNECTION_STRING`
)

// hazards lists the user's settings that record leaves alone, but that send content elsewhere or keep it from the file.
// Name and value are regular expressions.
var hazards = []struct{ name, value, effect string }{
	{`OTEL_SDK_DISABLED`, `^true$`, "the SDK will export nothing"},
	{`OTEL_TRACES_SAMPLER`, `off|ratio|remote|xray`, "traces may be left out"},
	{`OTEL_(SPAN_)?ATTRIBUTE_VALUE_LENGTH_LIMIT`, anything, "longer content will be cut"},
	{captureContent + `|TRACELOOP_TRACE_CONTENT|ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS|ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE`, off, noContent},
	{`OPENINFERENCE_HIDE_(INPUT|OUTPUT)(S|_MESSAGES|_TEXT)`, on, noContent},
	{`MLFLOW_ENABLE_OTLP_EXPORTER`, off, "MLflow will send its traces to its tracking server, and none here"},

	{vendorKeys, anything, "that vendor's SDK may send it spans, with the content that is turned on here"},
	{`DD_(LLMOBS|TRACE_OTEL)_ENABLED`, on, "Datadog's tracer may send content to Datadog"},
	{`LANG(SMITH|CHAIN)_TRACING(_V2)?`, on, toLangSmith},
	{`OTEL_INSTRUMENTATION_GENAI_UPLOAD_BASE_PATH`, anything, "content may be uploaded to that path"},
	{`JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS`, `-dotel\.(exporter|.*config)`, "its otel properties come before the environment, so spans and their content may go elsewhere"},
}

// warnings names the hazards that apply, and never a value.
func (e *environment) warnings() (warnings []string) {
	names := slices.Sorted(maps.Keys(e.values))
	for _, h := range hazards {
		if h.effect == toLangSmith && e.langSmithUsesOnlyOTel() {
			continue
		}
		isName, isValue := regexp.MustCompile(`^(`+h.name+`)$`), regexp.MustCompile(`(?i)`+h.value)
		for _, name := range names {
			if isName.MatchString(name) && isValue.MatchString(strings.TrimSpace(e.values[name])) {
				warnings = append(warnings, fmt.Sprintf("as %s is set, %s", name, h.effect))
			}
		}
	}
	return warnings
}

func (e *environment) langSmithUsesOnlyOTel() bool {
	if mode := e.values["LANGSMITH_TRACING_MODE"]; mode != "" {
		return mode == "otel"
	}
	return e.values["LANGSMITH_OTEL_ENABLED"] == "true" && e.values["LANGSMITH_OTEL_ONLY"] == "true"
}
