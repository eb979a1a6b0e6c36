package archive

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/analyzer/internal/archive/bundle"
)

const bom = "\ufeff"

var knownFormats = strings.TrimPrefix(unknownFormat("").Error(), ". ")

// lengthPrefixed puts a record after its length.
func lengthPrefixed(record string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(record)))) + record
}

var zstdEncoder = at.Must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest)))

// zstdOf compresses data as one frame.
func zstdOf(data string) string { return string(zstdEncoder.EncodeAll([]byte(data), nil)) }

// gzipOf compresses data as one member.
func gzipOf(data string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	at.Must(w.Write([]byte(data)))
	return at.Must(&out, w.Close()).String()
}

// each joins requests 1 to 3, each written by record.
func each(record func(n int) string) string { return record(1) + record(2) + record(3) }

func line(n int) string          { return jsonOf(n) + "\n" }
func pretty(n int) string        { return at.Pretty(jsonOf(n)) + "\n" }
func prefixedProto(n int) string { return lengthPrefixed(protoOf(n)) }
func prefixedZstd(n int) string  { return lengthPrefixed(zstdOf(protoOf(n))) }

func utf16(text string, order unicode.Endianness) string {
	return at.Must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text))
}

var (
	array    = "[" + jsonOf(1) + "," + jsonOf(2) + "," + jsonOf(3) + "]"
	framings = map[string]string{
		"lines":                 each(line),
		"prefixed proto":        each(prefixedProto),
		"prefixed zstd JSON":    each(func(n int) string { return lengthPrefixed(zstdOf(jsonOf(n))) }),
		"prefixed zstd proto":   each(prefixedZstd),
		"empty batches":         each(func(n int) string { return lengthPrefixed("") + prefixedProto(n) }) + lengthPrefixed(""),
		"zstd of lines":         zstdOf(each(line)),
		"zstd of prefixed":      zstdOf(each(prefixedProto)),
		"zstd frames":           each(func(n int) string { return "\x50\x2a\x4d\x18\x01\x00\x00\x00x" + zstdOf(line(n)) }),
		"gzip of lines":         gzipOf(each(line)),
		"gzip members":          each(func(n int) string { return gzipOf(jsonOf(n)) }),
		"gzip of prefixed zstd": gzipOf(each(prefixedZstd)),
		"bare proto":            each(protoOf),
		"gzip of bare proto":    gzipOf(each(protoOf)),
		"glued":                 each(jsonOf),
		"glued on a line":       line(1) + jsonOf(2) + line(3),
		"pretty":                each(pretty),
		"pretty and lines":      line(1) + pretty(2) + line(3),
		"unindented":            strings.ReplaceAll(each(pretty), "  ", ""),
		"broken before a comma": strings.ReplaceAll(each(line), `},"scopeSpans"`, "}\n,\"scopeSpans\""),
		"array":                 array,
		"pretty array":          at.Pretty(array),
		"array on lines":        "[\n" + jsonOf(1) + ",\n" + jsonOf(2) + ",\n" + jsonOf(3) + "\n]\n",
		"arrays":                each(func(n int) string { return "[" + jsonOf(n) + "]\n[]\n" }),
		"BOM":                   each(func(n int) string { return bom + line(n) }),
		"CRLF":                  strings.ReplaceAll(line(1)+pretty(2)+line(3), "\n", "\r\n"),
		"CR":                    strings.ReplaceAll(each(line), "\n", "\r"),
		"blank lines":           each(func(n int) string { return "\n\n \t\n" + line(n) + "\n" }),
		"one blank line first":  "\n" + each(pretty),
		"empty requests":        "{}\n" + each(line) + "{}",
		"UTF-16LE":              utf16(each(line), unicode.LittleEndian),
		"UTF-16BE":              utf16(each(pretty), unicode.BigEndian),
	}
)

func TestFramings(t *testing.T) {
	want := slices.Concat(at.DescribeAll(at.Request(1)), at.DescribeAll(at.Request(2)), at.DescribeAll(at.Request(3)))
	for name, content := range framings {
		r, summary, err := readAll(t, content)
		if err != nil || !slices.Equal(r.spans, want) || summary.Spans != 6 || len(summary.Damaged) > 0 {
			t.Errorf("%s: got %v, %+v, %v", name, r.names, summary, err)
		}
	}
}

// requests returns the numbers of the requests whose spans were read.
func requests(r *recorder) string {
	return strings.NewReplacer(".a", "", ".b", "").Replace(strings.Join(r.names, ""))
}

func TestCutRecordLosesOnlyItself(t *testing.T) {
	for name, record := range map[string]func(int) string{"glued": jsonOf, "lines": line, "pretty": pretty, "proto": prefixedProto, "zstd": prefixedZstd} {
		first, second := record(1), strings.TrimSuffix(record(2), map[string]string{"lines": "\n", "pretty": "\n"}[name])
		for n := 1; n < len(second); n += 1 + min(n, len(second)-n)/6 {
			for after, want := range map[string]string{"": "11", record(3) + record(4): "113344"} {
				r, summary, err := readAll(t, first+second[:n]+after)
				if err != nil || strings.ReplaceAll(requests(r), "2", "") != want || len(summary.Damaged) != 1 {
					t.Fatalf("%s cut after %d: got %v, %+v, %v", name, n, r.names, summary.Damaged, err)
				}
				if d := summary.Damaged[0]; d.Spans != strings.Count(requests(r), "2") || d.Spans == 0 && d.Offset != int64(len(first)) ||
					d.Offset+d.BytesLost != int64(len(first)+n) && name != "pretty" {
					t.Fatalf("%s cut after %d: got %+v", name, n, d)
				}
			}
		}
	}
}

func spoil(record string, at int, with string) string {
	return record[:at] + with + record[at+len(with):]
}

var (
	lineBytes, protoBytes = int64(len(line(1))), int64(len(prefixedProto(1)))
	damaged               = map[string]struct {
		content, requests string
		want              Damage
	}{
		"text line":          {line(1) + "[INFO] stopping\n" + line(3), "1133", damageAt("", 2, lineBytes, 15, "not a JSON object")},
		"text first":         {"# exported\n# today\n" + line(1), "11", damageAt("", 1, 0, 18, "not a JSON object")},
		"other JSON":         {line(1) + "\n{\"level\":1}\n" + line(3), "1133", damageAt("", 3, lineBytes+1, 11, "no telemetry")},
		"cut line":           {line(1) + line(2)[:90] + "\n" + line(3), "1133", damageAt("", 2, lineBytes, 90, "ends early")},
		"cut only line":      {line(1)[:90], "", damageAt("", 1, 0, 90, "ends early")},
		"cut Jaeger":         {jaegerTrace[:80], "", damageAt("", 1, 9, 71, "ends early")},
		"cut second trace":   {jaegerTrace[:len(jaegerTrace)-2] + `,{"spans":[`, "chat", damageAt("", 1, int64(len(jaegerTrace)-1), 10, "ends early")},
		"text before Jaeger": {"// saved\n" + jaegerTrace, "chat", damageAt("", 1, 0, 8, "not a JSON object")},
		"bad Jaeger value":   {strings.Replace(jaegerTrace, `"a"`, `"z"`, 1), "", damageAt("", 1, 0, int64(len(jaegerTrace)), "not an id")},
		"zeros in a line":    {line(1) + spoil(line(2), 40, "\x00\x00") + line(3), "1133", damageAt("", 2, lineBytes, lineBytes-1, "at byte 40 of the record")},
		"bad last span":      {line(1) + strings.Replace(line(2), `"2.b"`, `12345`, 1) + line(3), "1133", damageAt("", 2, lineBytes, lineBytes-1, "expected a string")},
		"text after":         {jsonOf(1) + " and more\n" + line(3), "1133", damageAt("", 1, lineBytes, 8, "not a JSON object")},
		"cut array":          {array[:2*lineBytes+91], "1122", damageAt("", 1, 2*lineBytes+1, 90, "ends early")},
		"unclosed array":     {array[:len(array)-1], "112233", damageAt("", 1, 3*lineBytes, 0, "not closed")},
		"corrupt in array":   {spoil(array, len(line(1))+19, "?"), "1133", damageAt("", 1, lineBytes+1, lineBytes, "expected a value")},
		"corrupt last":       {spoil(array, 2*len(line(1))+19, "?"), "1122", damageAt("", 1, 2*lineBytes+1, lineBytes, "expected a value")},
		"corrupt pretty":     {line(1) + strings.Replace(pretty(2), `"resource"`, `'resource'`, 1) + pretty(3), "1133", damageAt("", 2, lineBytes, int64(len(pretty(2))-1), "on line 5")},
		"corrupt proto":      {prefixedProto(1) + spoil(prefixedProto(2), 100, strings.Repeat("\xff", 40)) + prefixedProto(3), "1133", damageAt("", 0, protoBytes, protoBytes, "protobuf")},
		"length too long":    {prefixedProto(1) + spoil(prefixedProto(2), 1, "\x01") + prefixedProto(3), "112233", Damage{Offset: 2 * protoBytes, Problem: "ends early", Kept: Kept{Spans: 2}}},
		"length too short":   {prefixedProto(1) + spoil(prefixedProto(2), 2, "\x00") + prefixedProto(3), "1133", damageAt("", 0, protoBytes, protoBytes, "no record starts")},
		"first length":       {spoil(prefixedProto(1), 0, "junk") + prefixedProto(2), "22", damageAt("", 0, 0, protoBytes, "no record starts")},
		"zeros between":      {prefixedProto(1) + strings.Repeat("\x00", 300<<10) + prefixedProto(3), "1133", damageAt("", 0, protoBytes, 300<<10, "no record starts")},
		"corrupt zstd":       {spoil(prefixedZstd(1), 60, "junk") + prefixedZstd(2), "22", damageAt("", 0, 0, int64(len(prefixedZstd(1))), "does not decompress")},
		"cut bare proto":     {protoOf(1) + protoOf(2)[:90], "11", damageAt("", 0, protoBytes-4, 90, "after 90 of its")},
		"after bare proto":   {protoOf(1) + "junk", "11", damageAt("", 0, protoBytes-4, 4, "no framing")},
		"cut zstd frame":     {zstdOf(line(1)) + zstdOf(line(2))[:90] + zstdOf(line(3)), "1133", damageAt("", 0, lineBytes, 90, "zstd stream")},
		"cut only frame":     {zstdOf(line(1))[:90], "", damageAt("", 0, 0, 90, "zstd stream ends early")},
		"after gzip":         {gzipOf(line(1)) + "some other bytes" + gzipOf(line(3)), "1133", damageAt("", 0, lineBytes, 16, "gzip stream cannot be read")},
	}
)

func TestDamage(t *testing.T) {
	for name, test := range damaged {
		r, summary, err := readAll(t, test.content)
		if err != nil || requests(r) != test.requests || len(summary.Damaged) != 1 || summary.Spans != int64(len(r.spans)) {
			t.Errorf("%s: got %v, %+v, %v", name, r.names, summary, err)
			continue
		}
		got, want := summary.Damaged[0], test.want
		if want.File = "stdin"; strings.Contains(got.Problem, want.Problem) {
			want.Problem = got.Problem
		}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestDamagedGzip(t *testing.T) {
	whole := gzipOf(each(line))
	for content, want := range map[string][2]string{
		whole[:len(whole)-12]:             {"11223", "the record ends early; the gzip stream ends early"},
		spoil(whole, len(whole)-8, "sum"): {"112233", "fails its checksum"},
	} {
		r, summary, err := readAll(t, content)
		if err != nil || requests(r) != want[0] || len(summary.Damaged) != 1 || !strings.Contains(summary.Damaged[0].Problem, want[1]) {
			t.Errorf("%s: got %v, %+v, %v", want[1], r.names, summary.Damaged, err)
		}
	}
}

func TestDamagePastTheLimitIsSummedUp(t *testing.T) {
	const bad, extra = "{\"a\":1}\n", 2500
	_, summary, err := readAll(t, line(1)+strings.Repeat(bad, limitDamageListed+extra))
	want := damageAt("stdin", 2+limitDamageListed, lineBytes+int64(limitDamageListed*len(bad)), int64(extra*(len(bad)-1)), fmt.Sprint(extra, " more damaged places from here on"))
	if err != nil || len(summary.Damaged) != limitDamageListed+1 || summary.Damaged[limitDamageListed] != want {
		t.Errorf("got %d entries, the last %+v, %v", len(summary.Damaged), summary.Damaged[len(summary.Damaged)-1], err)
	}
}

func TestUnknownFormatsAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		"trace_id,success\n1,true\n":          "not in a known format",
		"\n\n\n\n\n\n\n\n\n\n\n\ntext":        "not in a known format",
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR": "not in a known format",
		`{"data":[{"name":"x"}]}`:             "not in a known format",
		`{"x":{"batches":`:                    "not in a known format (byte 0: the record ends early)",
		gzipOf("PK\x03\x04" + each(line)):     "a zip archive",
		gzipOf(zstdOf(each(line))):            "compressed twice",
	} {
		r, _, err := readAll(t, content)
		if err == nil || len(r.spans) > 0 || !strings.HasPrefix(err.Error(), "stdin: "+want) || !strings.HasSuffix(err.Error(), knownFormats) {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
}

// No file stops the reader, none is skipped without a word, and what is rewritten reads back the same.
func FuzzFramings(f *testing.F) {
	for _, content := range framings {
		f.Add(content)
	}
	for _, test := range damaged {
		if len(test.content) < 10<<10 {
			f.Add(test.content)
		}
	}
	f.Add(jaegerTrace)
	f.Add(zipOf(zip.Deflate, "a", line(1)))
	f.Add(tarOf("a", line(1)))
	f.Fuzz(func(t *testing.T, content string) {
		r, summary, err := readAll(t, content)
		if err != nil {
			if _, refused := errors.AsType[bundle.Refusal](err); !refused && !strings.HasSuffix(err.Error(), knownFormats) {
				t.Fatalf("%q: %v", content, err)
			}
			return
		}
		if summary.Spans != int64(len(r.spans)) || summary.Spans+summary.LogRecords+summary.MetricRecords == 0 && len(summary.Damaged)+len(summary.Skipped) == 0 {
			t.Fatalf("%q: got %d spans and %+v", content, len(r.spans), summary)
		}
		if again, _, err := readAll(t, rewrite(t, content, nil)); err != nil || len(again.spans) != len(r.spans) {
			t.Fatalf("%q: %d spans read back as %d, %v", content, len(r.spans), len(again.spans), err)
		}
	})
}

func damageAt(file string, line, offset, lost int64, problem string) Damage {
	return Damage{File: file, Line: line, Offset: offset, BytesLost: lost, Problem: problem}
}
