package frame

import (
	"bytes"
	"slices"
)

// An UnknownError says that a file holds no telemetry that can be read.
type UnknownError struct {
	// Reason says what the file is, as far as that can be told.
	Reason string
	// Empty is true for a file with no content.
	Empty bool
}

func (e *UnknownError) Error() string { return e.Reason }

// otherFiles lists, by their magic numbers, files that cannot be read but that users may try.
var otherFiles = []struct {
	offset        int
	magic, reason string
}{
	{0, "PK\x03\x04", "a zip archive; unpack it first"},
	{257, "ustar", "a tar archive; unpack it first"},
	{0, "\xfd7zXZ", "compressed with xz; decompress it first"},
	{0, "BZh", "compressed with bzip2; decompress it first"},
	{0, "\x04\x22\x4d\x18", "compressed with lz4; decompress it first"},
	{0, gzipMagic, "compressed twice; decompress it once first"},
	{0, zstdMagic, "compressed twice; decompress it once first"},
	{0, "PAR1", "a Parquet file"},
	{0, "ARROW1", "an Arrow file"},
}

// otherExports lists other tools' JSON that no format reads, by keys that all stand near its start.
var otherExports = []struct {
	keys   []string
	reason string
}{
	{[]string{`"projectId"`, `"observations"`}, langfuse},
	{[]string{`"projectId"`, `"traceId"`}, langfuse},
	{[]string{`"projectId"`, `"bookmarked"`}, langfuse},
	{[]string{`"parentObservationId"`}, langfuse},
	{[]string{`"parent_observation_id"`}, langfuse},
	{[]string{`"htmlPath"`, `"observations"`}, langfuse},
	{[]string{`"run_type"`, `"trace_id"`}, "a LangSmith export, which holds runs and not spans; send the traces to an OpenTelemetry Collector too"},
	{[]string{`"localEndpoint"`, `"traceId"`}, "Zipkin JSON; export the traces as OTLP"},
	{[]string{"context.span_id", "context.trace_id"}, `Phoenix's dataframe, but not as JSON records; save it with to_json(orient="records")`},
	{[]string{`"kind": "SpanKind.`}, "console output in which no span is whole; if a log collector put a prefix on each line, remove it"},
}

const langfuse = "a Langfuse export, which holds observations and not spans; send the traces to an OpenTelemetry Collector too"

// Describe says what a file that holds no telemetry is, given its start.
func Describe(head []byte) string {
	for _, export := range otherExports {
		if !slices.ContainsFunc(export.keys, func(key string) bool { return !bytes.Contains(head, []byte(key)) }) {
			return export.reason
		}
	}
	return "not in a known format"
}
