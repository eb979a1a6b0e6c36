package genai

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/span"
)

// A dialect is one instrumentation's way of recording a GenAI operation on a span.
type dialect struct {
	name    string
	matches func(*Reader) bool
	// read fills in the Reader's record and counters. It leaves the Kind zero if the span is not GenAI after all.
	read func(*Reader)
	// remedies replaces the general remedies where the instrumentation has its own setting.
	remedies map[Loss]string
}

// dialects is searched in order. A span that matches none is read by the conventions.
var dialects = []*dialect{
	&openInference,
	&claudeCode,
	&vercel,
	&vercelLegacy,
	&anthropicSDK,
	&otelJS,
	&pydantic,
	&adk,
	&strands,
	&liteLLM,
	&openLLMetryFlat,
	&openLLMetry,
}

func (r *Reader) dialect() *dialect {
	for _, d := range dialects {
		if d.matches(r) {
			return d
		}
	}
	return &conventions
}

// Markers lists the attribute keys of which a GenAI span has at least one. One that ends in a dot is a prefix.
var Markers = append([]string{
	"gen_ai.", "llm.", "gcp.vertex.agent.", "openinference.span.kind", "ai.operationId", "traceloop.span.kind",
}, ambiguousMarkers...)

// ambiguousMarkers are keys that software other than GenAI instrumentation writes too.
var ambiguousMarkers = []string{"span.type", "tool_name", "input_tokens"}

// MarksSurely is Marks without the keys that other spans often have too. It is for a caller that decides from the keys alone.
func MarksSurely(key string) bool {
	return Marks(key) && !slices.Contains(ambiguousMarkers, key) && !NamesConversation(key)
}

// Marks reports whether a span with this attribute key could be a GenAI span. It does not allocate.
func Marks(key string) bool {
	for _, marker := range Markers {
		if len(key) >= len(marker) && key[0] == marker[0] && key[:len(marker)] == marker &&
			(len(key) == len(marker) || marker[len(marker)-1] == '.') {
			return true
		}
	}
	return false
}

func hasMarker(list span.Attributes) bool {
	return slices.ContainsFunc(list, func(a span.Attribute) bool { return Marks(a.Key) })
}

// remedies holds, for each Loss, the advice that suits any dialect.
var remedies = map[Loss]string{
	NotRecorded:          "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT (true, or span_only where it takes a mode); if content goes to logs, analyze those too",
	CutBySDK:             "raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT",
	AttributesDropped:    "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT from its default of 128, to 4096 for example",
	Redacted:             "run the repair processor before redaction, and analyze with --verdicts recorded",
	InstrumentationFault: "upgrade the instrumentation, or use one that records the provider's response",
	Unreadable:           "record messages as the JSON that the OpenTelemetry GenAI conventions describe",
	TooLarge:             "record less deeply nested or smaller values",
}

// Remedy says in one line which setting would prevent a loss in a dialect. It is "" for what is no Loss.
func Remedy(dialect string, loss Loss) string {
	for _, d := range dialects {
		if d.name == dialect && d.remedies[loss] != "" {
			return d.remedies[loss]
		}
	}
	return remedies[loss]
}

// A version is an instrumentation's major, minor and patch number.
type version [3]int

func versionOf(text string) (v version) {
	for i, number := range strings.SplitN(text, ".", len(v)) {
		v[i], _ = strconv.Atoi(strings.TrimSuffix(number, strings.TrimLeft(number, "0123456789")))
	}
	return v
}

func (v version) atLeast(other version) bool { return slices.Compare(v[:], other[:]) >= 0 }
