package archive

import (
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/internal/span"
)

func conversations(encode func(ptrace.Traces) string) []string {
	records := make([]string, 100)
	for n := range records {
		records[n] = encode(at.Conversation(n, 20))
	}
	return records
}

// BenchmarkRead reads from a file with one worker. Its rate counts bytes before compression.
func BenchmarkRead(b *testing.B) {
	text := conversations(at.JSON)
	lines := strings.Join(text, "\n")
	indented := at.Pretty("[" + strings.Join(text, ",") + "]")
	proto := strings.Join(conversations(func(t ptrace.Traces) string { return lengthPrefixed(at.Proto(t)) }), "")
	for _, file := range []struct {
		name, content string
		size          int
	}{{"lines", lines, len(lines)}, {"zstd", zstdOf(lines), len(lines)}, {"pretty", indented, len(indented)}, {"proto", proto, len(proto)}} {
		b.Run(file.name, func(b *testing.B) {
			folder(b, map[string]string{"file": file.content})
			a := open(b, Options{}, "file")
			b.SetBytes(int64(file.size))
			b.ReportAllocs()
			for b.Loop() {
				at.Must(a.ReadAlone(b.Context(), Visitor{Span: func(*span.Span) {}}))
			}
		})
	}
}

// BenchmarkPdata unmarshals the same records from memory.
func BenchmarkPdata(b *testing.B) {
	for _, format := range []struct {
		name      string
		encode    func(ptrace.Traces) string
		unmarshal ptrace.Unmarshaler
	}{{"lines", at.JSON, &ptrace.JSONUnmarshaler{}}, {"proto", at.Proto, &ptrace.ProtoUnmarshaler{}}} {
		b.Run(format.name, func(b *testing.B) {
			var records [][]byte
			var size int64
			for _, record := range conversations(format.encode) {
				records, size = append(records, []byte(record)), size+int64(len(record))
			}
			b.SetBytes(size)
			b.ReportAllocs()
			for b.Loop() {
				for _, record := range records {
					at.Must(format.unmarshal.UnmarshalTraces(record))
				}
			}
		})
	}
}
