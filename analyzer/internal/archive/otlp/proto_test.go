package otlp

import (
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
)

func nest(field protowire.Number, payload string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType), payload))
}

// protoSpanWith returns a request with one span, which has a start time and the given fields.
func protoSpanWith(fields string) string { return nest(1, nest(2, nest(2, "\x3912345678"+fields))) }

func nestedMaps(n int) string {
	attribute := nest(2, "")
	for range n {
		attribute = nest(2, nest(6, nest(1, attribute)))
	}
	return protoSpanWith(nest(9, attribute))
}

var validProto = map[string]string{
	"every field":    at.Proto(at.Request(1)),
	"joined":         at.Proto(at.Request(1)) + at.Proto(at.Conversation(2, 3)),
	"unknown fields": protoSpanWith("\xa0\x06\x01"+nest(30, "x")) + nest(9, "x"),
	"no times":       nest(1, nest(2, nest(2, nest(1, "0123456789abcdef")+nest(2, "01234567")+nest(5, "n")))),
	"interleaved":    protoSpanWith(nest(9, nest(1, "a")) + nest(11, nest(3, nest(1, "e"))) + nest(13, nest(4, nest(1, "l"))) + nest(9, nest(1, "b"))),
	"resource last":  nest(1, nest(2, nest(2, "\x3912345678")+nest(1, nest(1, "s")+nest(3, nest(1, "no"))))+nest(1, nest(1, nest(1, "k")))),
	"deepest":        nestedMaps(32),
}

var corruptProto = map[string]string{
	at.Proto(at.Request(1))[:100]:                          "runs past the end",
	protoSpanWith("\x41123"):                               "runs past the end",
	protoSpanWith("\x85\x01123"):                           "runs past the end",
	protoSpanWith("\x02\x00"):                              "malformed",
	protoSpanWith("\x33"):                                  "malformed",
	protoSpanWith("\x30\x80"):                              "malformed",
	protoSpanWith(nest(1, "short")):                        "5 bytes instead of 16",
	protoSpanWith(nest(13, nest(2, "short"))):              "5 bytes instead of 8",
	protoSpanWith("\x28\x01"):                              "field 5 has the wrong wire type",
	protoSpanWith(nest(6, "")):                             "field 6 has the wrong wire type",
	protoSpanWith(nest(9, nest(2, nest(3, "1")))):          "field 3 has the wrong wire type",
	nest(1, nest(2, nest(2, nest(1, "0123456789abcdef")))): "neither times nor ids",
	nest(1, nest(2, nest(6, nest(1, "0123456789abcdef")))): "where spans belong",
	"\x2a" + at.Proto(at.Request(1))[1:]:                   "where spans belong",
	protoSpanWith("") + nest(1, nest(6, "x")):              "where spans belong",
	nestedMaps(33):                                         "nested deeper",
}

func TestProtoReadsAsPdataDoes(t *testing.T) {
	d := newDecoder(rewriting)
	for name, data := range validProto {
		batch, err := d.Decode(protoRecord(data))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got, want := describe(batch), at.DescribeAll(*batch.Original); len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got\n%v, want\n%v", name, got, want)
		}
	}
}

func TestCorruptProtoGivesNoSpans(t *testing.T) {
	d := newDecoder(reading)
	for data, want := range corruptProto {
		if batch, err := d.Decode(protoRecord(data)); batch != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func FuzzProtoAgreesWithPdata(f *testing.F) {
	for _, data := range validProto {
		f.Add([]byte(data))
	}
	for data := range corruptProto {
		f.Add([]byte(data))
	}
	d := newDecoder(reading)
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, err := d.Decode(protoRecord(string(data)))
		if err != nil || len(batch.Spans) == 0 {
			return
		}
		traces, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(data)
		if err != nil {
			t.Fatalf("pdata refuses %q: %v", data, err)
		}
		if got, want := describe(batch), at.DescribeAll(traces); !slices.Equal(got, want) {
			t.Fatalf("%q: got\n%v, want\n%v", data, got, want)
		}
	})
}
