package otlp

import "bytes"

// OpeningBytes is room for a request's brace, first key and bracket, however they are indented.
const OpeningBytes = 256

const blank = " \t\r\n"

// A signal is what a list in a request holds.
type signal uint8

// The signals, and noSignal for a key that names no such list.
const (
	noSignal signal = iota
	traceSignal
	logSignal
	metricSignal
)

// signalOf tells what a request keeps under a key.
var signalOf = map[string]signal{
	"resourceSpans": traceSignal, "resource_spans": traceSignal, "batches": traceSignal,
	"resourceLogs": logSignal, "resource_logs": logSignal,
	"resourceMetrics": metricSignal, "resource_metrics": metricSignal,
}

// IsList tells whether a request keeps its resources under key.
func IsList(key string) bool { return signalOf[key] != noSignal }

// Wraps tells whether a query API puts a request under key, as Tempo's API v2 and Jaeger's API v3 do.
func Wraps(key string) bool { return key == "trace" || key == "result" }

func isScopeList(key string) bool {
	return key == "scopeSpans" || key == "scope_spans" || key == "instrumentationLibrarySpans" || key == "instrumentation_library_spans"
}

func isScope(key string) bool {
	return key == "scope" || key == "instrumentationLibrary" || key == "instrumentation_library"
}

// firstKey returns the first key of the object that data starts with, and the byte that its value starts with.
func firstKey(data []byte) (key []byte, value byte) {
	rest, object := bytes.CutPrefix(data[:min(len(data), OpeningBytes)], []byte("{"))
	rest, quoted := bytes.CutPrefix(bytes.TrimLeft(rest, blank), []byte(`"`))
	if !object || !quoted {
		return nil, 0
	}
	key, rest, _ = bytes.Cut(rest, []byte(`"`))
	rest, colon := bytes.CutPrefix(bytes.TrimLeft(rest, blank), []byte(":"))
	if rest = bytes.TrimLeft(rest, blank); !colon || len(rest) == 0 {
		return nil, 0
	}
	return key, rest[0]
}

// OpensRequest tells whether data starts with a request. No string
// inside a record can look like that, since its quotes would be escaped.
func OpensRequest(data []byte) bool {
	key, value := firstKey(data)
	return value == '[' && IsList(string(key))
}

// OpensElement tells whether data starts with an element of a request's list.
func OpensElement(data []byte) bool {
	key, value := firstKey(data)
	return value == '{' && string(key) == "resource"
}

// FindList returns the position of the first key in text that names a request's list, or -1.
func FindList(text []byte) int {
	for at := 0; ; at++ {
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 {
			return -1
		}
		at += quote
		key, rest, _ := bytes.Cut(text[at+1:min(len(text), at+OpeningBytes)], []byte(`"`))
		if IsList(string(key)) && bytes.HasPrefix(bytes.TrimLeft(rest, blank), []byte(":")) {
			return at
		}
	}
}
