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
	// MayHoldSpans is true for a file that is packed or written in a way that is known, but is not read.
	MayHoldSpans bool
}

func (e *UnknownError) Error() string { return e.Reason }

func unread(reason string) UnknownError { return UnknownError{Reason: reason, MayHoldSpans: true} }

// otherFiles lists, by their magic numbers, files that cannot be read but that users may try.
var otherFiles = []struct {
	magic string
	UnknownError
}{
	{"PK\x03\x04", unread("a zip archive inside another archive or compressed again; unpack the outer one first")},
	{"PK\x07\x08", unread("the first part of a split zip archive; join the parts first")},
	{"7z\xbc\xaf\x27\x1c", unread("a 7z archive; unpack it first")},
	{"\xfd7zXZ", unread("compressed with xz; decompress it first")},
	{"BZh", unread("compressed with bzip2; decompress it first")},
	{"\x04\x22\x4d\x18", unread("compressed with lz4; decompress it first")},
	{gzipMagic, unread("compressed twice; decompress it once first")},
	{zstdMagic, unread("compressed twice; decompress it once first")},
	{"PAR1", UnknownError{Reason: "a Parquet file"}},
	{"ARROW1", UnknownError{Reason: "an Arrow file"}},
}

// otherFile returns the error for a file in otherFiles, or nil.
func otherFile(head []byte) *UnknownError {
	for _, other := range otherFiles {
		if bytes.HasPrefix(head, []byte(other.magic)) {
			return &other.UnknownError
		}
	}
	return nil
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
	keys []string
	UnknownError
}{
	{[]string{"parentObservationId"}, unread(alteredLangfuse)},
	{[]string{"parent_observation_id"}, unread(alteredLangfuse)},
	{[]string{"observation_id", "data_type", "string_value"}, UnknownError{Reason: "Langfuse's scores, which hold no spans"}},
	{[]string{`"localEndpoint"`, `"traceId"`}, unread("Zipkin JSON; export the traces as OTLP")},
	{[]string{"context.span_id", "context.trace_id"}, unread(`Phoenix's dataframe, but not as JSON records; save it with to_json(orient="records")`)},
	{[]string{`"kind": "SpanKind.`}, unread("console output in which no span is whole; if a log collector put a prefix on each line, remove it")},
}

const alteredLangfuse = "Langfuse's observations, but not as it exports them; use JSON or comma-separated CSV, with nothing before it and with the id, type and time of each"

// Describe says what a file in none of the formats is, given its start.
func Describe(head []byte) *UnknownError {
	for _, export := range otherExports {
		if !slices.ContainsFunc(export.keys, func(key string) bool { return !bytes.Contains(head, []byte(key)) }) {
			// A script or a note may name the same keys.
			text := bytes.TrimLeft(head, blank+byteOrderMark)
			export.MayHoldSpans = export.MayHoldSpans && (text[0] == '{' || text[0] == '[')
			return &export.UnknownError
		}
	}
	return &UnknownError{Reason: "not in a known format"}
}
