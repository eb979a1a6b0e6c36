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
var otherFiles = []struct{ magic, reason string }{
	{"PK\x03\x04", "a zip archive inside another archive or compressed again; unpack the outer one first"},
	{"7z\xbc\xaf\x27\x1c", "a 7z archive; unpack it first"},
	{"\xfd7zXZ", "compressed with xz; decompress it first"},
	{"BZh", "compressed with bzip2; decompress it first"},
	{"\x04\x22\x4d\x18", "compressed with lz4; decompress it first"},
	{gzipMagic, "compressed twice; decompress it once first"},
	{zstdMagic, "compressed twice; decompress it once first"},
	{"PAR1", "a Parquet file"},
	{"ARROW1", "an Arrow file"},
}

// otherFile returns the reason for a file in otherFiles, or "".
func otherFile(head []byte) string {
	for _, other := range otherFiles {
		if bytes.HasPrefix(head, []byte(other.magic)) {
			return other.reason
		}
	}
	return ""
}

// nestedTar is the reason for a tar archive, which gets here only as a member of another.
const nestedTar = "a tar archive inside another archive; unpack the outer one first"

// StartsTar tells whether head starts with a header of POSIX's or GNU's tar.
func StartsTar(head []byte) bool {
	magic := head[min(257, len(head)):]
	return bytes.HasPrefix(magic, []byte("ustar\x0000")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// otherExports lists other tools' JSON that no format reads, by keys that all stand near its start.
var otherExports = []struct {
	keys   []string
	reason string
}{
	{[]string{"parentObservationId"}, alteredLangfuse},
	{[]string{"parent_observation_id"}, alteredLangfuse},
	{[]string{"observation_id", "data_type", "string_value"}, "Langfuse's scores, which hold no spans"},
	{[]string{`"localEndpoint"`, `"traceId"`}, "Zipkin JSON; export the traces as OTLP"},
	{[]string{"context.span_id", "context.trace_id"}, `Phoenix's dataframe, but not as JSON records; save it with to_json(orient="records")`},
	{[]string{`"kind": "SpanKind.`}, "console output in which no span is whole; if a log collector put a prefix on each line, remove it"},
}

const alteredLangfuse = "Langfuse's observations, but not as it exports them; use JSON or comma-separated CSV, with nothing before it and with the id, type and time of each"

// Describe says what a file that holds no telemetry is, given its start.
func Describe(head []byte) string {
	for _, export := range otherExports {
		if !slices.ContainsFunc(export.keys, func(key string) bool { return !bytes.Contains(head, []byte(key)) }) {
			return export.reason
		}
	}
	return "not in a known format"
}
