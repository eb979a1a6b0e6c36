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
	// faultFinish is the finish reason of the calls for which its remedy for InstrumentationFault holds.
	faultFinish Finish
}

// dialects is searched in order. A span that matches none is read by the conventions.
var dialects = []*dialect{
	&liteLLMRaw,
	&liteLLM,
	&openInference,
	&claudeCode,
	&sessionLog,
	&vercel,
	&vercelLegacy,
	&anthropicSDK,
	&claudeAPI,
	&otelJS,
	&pydantic,
	&adk,
	&strands,
	&liteLLMParent,
	&openLLMetryFlat,
	&openLLMetry,
	&langSmith,
	&mlflow,
	&langfuse,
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
	"langsmith.span.kind", "mlflow.spanType", LangfuseType, LangfuseModel,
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

// A version is an instrumentation's major, minor and patch number.
type version [3]int

func versionOf(text string) (v version) {
	for i, number := range strings.SplitN(text, ".", len(v)) {
		v[i], _ = strconv.Atoi(strings.TrimSuffix(number, strings.TrimLeft(number, "0123456789")))
	}
	return v
}

func (v version) atLeast(other version) bool { return slices.Compare(v[:], other[:]) >= 0 }
