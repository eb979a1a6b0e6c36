package frame

import (
	"bytes"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spanmend/spanmend/analyzer/internal/archive/jaeger"
)

// sniffBytes is how far into a file a first record is looked for.
const sniffBytes = 4 << 20

// An UnknownError says that a file holds no telemetry that can be read.
type UnknownError struct {
	// Reason says what the file is, as far as that can be told.
	Reason string
	// Empty is true for a file with no content.
	Empty bool
}

func (e *UnknownError) Error() string { return e.Reason }

// otherFiles lists by their magic numbers the files that users may take for readable.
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

// otherExports lists other tools' JSON by keys that all stand near its start.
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
	{[]string{`"trace_id"`, `"span_id"`, `"start_time"`}, "a flat list of spans, not OTLP; export them with an OTLP exporter"},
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

// sniff picks the splitter for a file.
func sniff(w *window, named bool) (splitter, error) {
	head := w.need(readBytes)
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		utf16 := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder()
		*w = window{ctx: w.ctx, source: transform.NewReader(io.MultiReader(bytes.NewReader(head), w.source), utf16)}
		head = w.need(readBytes)
	}
	prefixed := &prefixedSplitter{w}
	switch _, bare := element(head); {
	case opensRequest(head):
		return newJSONSplitter(w), nil
	case prefixed.startsRecord(0):
		return prefixed, nil
	case bare && bytes.IndexByte(head, tagScopes) >= 0: // JSON can start with the same byte, but never holds this one.
		return &bareSplitter{w}, nil
	}
	for _, other := range otherFiles {
		if bytes.HasPrefix(head[min(other.offset, len(head)):], []byte(other.magic)) {
			return nil, &UnknownError{Reason: other.reason}
		}
	}
	head = w.need(sniffBytes)
	switch text := bytes.TrimLeft(head, blank+byteOrderMark); {
	case len(text) == 0 && w.ended:
		return nil, &UnknownError{Reason: "empty", Empty: true}
	case bytes.IndexByte(head, 0) >= 0 && prefixed.find(1, len(head), true) >= 0:
		return prefixed, nil
	case len(text) == 0 || holdsJSON(text, named):
		return newJSONSplitter(w), nil
	}
	return nil, &UnknownError{Reason: Describe(head)}
}

// holdsJSON tells whether text is telemetry in JSON, perhaps with damage before it.
// In a folder that damage must be a single line, or every manual with an example would count.
func holdsJSON(text []byte, named bool) bool {
	at, opens := findList(text), text[0] == '{' || text[0] == '['
	if opens || named {
		return at >= 0 || jaeger.Resembles(text) || opens && len(bytes.Trim(text, blank+"{}[],")) == 0
	}
	return at >= 0 && bytes.Count(bytes.TrimRight(text[:at], blank+"{"), []byte("\n")) == 0
}
