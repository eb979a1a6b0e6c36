package archive

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/internal/span"
)

// An encoding writes the parts of a request. A span's resource and scope are named after the first one and two digits of its name.
type encoding struct {
	resource, scope, span func(name string) string
	// level joins a resource or a scope, at depth 1 or 2, with its children. Depth 0 is the request.
	level func(depth int, header string, children []string, headerLast bool) string
}

func protoField(number protowire.Number, value string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
}

func jsonLevel(keys ...string) func(int, string, []string, bool) string {
	return func(depth int, header string, children []string, headerLast bool) string {
		list := strings.Join(children, ",")
		if depth == len(keys) {
			return list
		}
		members := []string{header, `"` + keys[depth] + `":[` + list + "]"}
		if headerLast {
			slices.Reverse(members)
		}
		return "{" + strings.Trim(strings.Join(members, ","), ",") + "}"
	}
}

var (
	inOTLPJSON = encoding{
		resource: func(name string) string {
			return `"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"` + name + `"}}]}`
		},
		scope: func(name string) string { return `"scope":{"name":"` + name + `"}` },
		span:  func(name string) string { return `{"name":"` + name + `","flags":12}` },
		level: jsonLevel("resourceSpans", "scopeSpans", "spans"),
	}
	inJaeger = encoding{
		resource: func(name string) string { return `"processes":{"p1":{"serviceName":"` + name + `"}}` },
		scope:    func(string) string { return "" },
		span: func(name string) string {
			return `{"traceID":"a","spanID":"1","operationName":"` + name + `","processID":"p1"}`
		},
		level: jsonLevel("data", "spans"),
	}
	inProto = encoding{
		resource: func(name string) string {
			return protoField(1, protoField(1, protoField(1, "service.name")+protoField(2, protoField(1, name))))
		},
		scope: func(name string) string { return protoField(1, protoField(1, name)) },
		span:  func(name string) string { return protoField(5, name) + "\x39started!" },
		level: func(depth int, header string, children []string, headerLast bool) string {
			var list strings.Builder
			for _, child := range children {
				list.WriteString(protoField(protowire.Number(min(depth+1, 2)), child))
			}
			if headerLast {
				return list.String() + header
			}
			return header + list.String()
		},
	}
	cutNames = []string{"111", "112", "121", "211", "212", "221"}
)

func (e encoding) request(headerLast bool) string {
	var resources []string
	for _, r := range []string{"1", "2"} {
		resources = append(resources, e.level(1, e.resource(r), []string{
			e.level(2, e.scope(r+"1"), []string{e.span(r + "11"), e.span(r + "12")}, headerLast),
			e.level(2, e.scope(r+"2"), []string{e.span(r + "21")}, headerLast),
		}, headerLast))
	}
	return e.level(0, "", resources, false)
}

// complete describes the spans that lie whole in content, each with the resource and the scope that do too.
func (e encoding) complete(content string) (spans []string, noResource, noScope int) {
	squeeze := strings.NewReplacer(" ", "", "\n", "").Replace
	content = squeeze(content)
	for _, name := range cutNames {
		if !strings.Contains(content, squeeze(e.span(name))) {
			continue
		}
		service, scope := name[:1], name[:2]
		if !strings.Contains(content, squeeze(e.resource(service))) {
			service, noResource = "", noResource+1
		}
		if e.scope(scope) == "" {
			scope = ""
		} else if !strings.Contains(content, squeeze(e.scope(scope))) {
			scope, noScope = "", noScope+1
		}
		spans = append(spans, name+" "+service+" "+scope)
	}
	return spans, noResource, noScope
}

func attributed(t *testing.T, file string) (spans []string, summary Summary, err error) {
	a := at.Must(Open([]string{"-"}, Options{Stdin: strings.NewReader(file)}))
	defer a.Close()
	summary, err = a.ReadAlone(t.Context(), Visitor{Span: func(s *span.Span) {
		spans = append(spans, s.Name+" "+s.Resource.Get("service.name").Text()+" "+s.ScopeName)
	}})
	return spans, summary, err
}

// zstdBlocks compresses data as one frame of small blocks.
func zstdBlocks(data string) string {
	var out bytes.Buffer
	w := at.Must(zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstd.MinWindowSize)))
	for block := range slices.Chunk([]byte(data), 100) {
		at.Must(at.Must(w.Write(block)), w.Flush())
	}
	return at.Must(&out, w.Close()).String()
}

func readable(r io.Reader, err error) string {
	if err != nil {
		return ""
	}
	content, _ := io.ReadAll(r)
	return string(content)
}

func TestARequestCutAnywhereKeepsItsCompleteSpans(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many inputs in one way")
	}
	same := func(file string) string { return file }
	gunzip := func(file string) string { return readable(gzip.NewReader(strings.NewReader(file))) }
	decoder := at.Must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)))
	defer decoder.Close()
	unzstd := func(file string) string { return readable(decoder, decoder.Reset(strings.NewReader(file))) }
	for name, c := range map[string]struct {
		encoding
		// pack makes a record of a request, and unpack returns what can be read of a cut one.
		pack, unpack  func(string) string
		before, after string
	}{
		"JSON":           {encoding: inOTLPJSON, pack: same, unpack: same},
		"pretty":         {encoding: inOTLPJSON, pack: at.Pretty, unpack: same},
		"last line":      {encoding: inOTLPJSON, pack: same, unpack: same, before: small + "\n"},
		"middle line":    {inOTLPJSON, same, same, small + "\n", "\n" + small},
		"appended to":    {inOTLPJSON, same, same, small + "\n", small},
		"zeros after":    {inOTLPJSON, same, same, small + "\n", "\x00\x00\x00"},
		"gzip":           {encoding: inOTLPJSON, pack: gzipOf, unpack: gunzip},
		"zstd":           {encoding: inOTLPJSON, pack: zstdBlocks, unpack: unzstd},
		"Jaeger":         {encoding: inJaeger, pack: same, unpack: same},
		"pretty Jaeger":  {encoding: inJaeger, pack: at.Pretty, unpack: same},
		"proto":          {encoding: inProto, pack: same, unpack: same},
		"gzip of proto":  {encoding: inProto, pack: gzipOf, unpack: gunzip},
		"prefixed proto": {encoding: inProto, pack: lengthPrefixed, unpack: same},
		"prefixed zstd": {
			encoding: inProto, pack: func(r string) string { return lengthPrefixed(zstdBlocks(r)) },
			unpack: func(file string) string { return unzstd(file[min(4, len(file)):]) },
		},
	} {
		for _, headerLast := range []bool{false, true} {
			record := c.pack(c.request(headerLast))
			for n := 1; n < len(record); n++ {
				place := fmt.Sprintf("%s, header last %t, cut after %d: %q", name, headerLast, n, record[max(0, n-30):n])
				want, noResource, noScope := c.complete(c.unpack(record[:n]))
				file := c.before + record[:n] + c.after
				got, summary, err := attributed(t, file)
				require.Equal(t, want, got, place)
				if len(want) == 0 {
					continue
				}
				require.NoError(t, err, place)
				if name == "proto" && len(want) == 3 && noResource == 0 && n == len(record)/2 {
					continue // Between two resources, what is left is a whole request.
				}
				require.Len(t, summary.Damaged, 1, place)
				d := summary.Damaged[0]
				require.Equal(t, [2]int{noResource, noScope}, [2]int{d.NoResource, d.NoScope}, place)
				if c.unpack(record) == record && c.after == "" && !strings.HasPrefix(name, "pretty") {
					require.EqualValues(t, len(file), d.Offset+d.BytesLost, place)
				}
				if n%16 == 0 {
					rewritten, _, _ := attributed(t, rewrite(t, file, nil))
					require.Equal(t, want, rewritten, place)
				}
			}
		}
	}
}

func TestARecordWhoseLengthIsPastTheLimitKeepsTheSpansOfItsFirstMebibytes(t *testing.T) {
	one := inProto.span("111")
	size := len(protoField(2, one))
	for _, spans := range []int{3, (1 << 20) / size, (5 << 20) / size} {
		scope := inProto.level(2, "", slices.Repeat([]string{one}, spans), false)
		record := "\x11" + lengthPrefixed(protoField(1, inProto.resource("1")+protoField(2, scope)))[1:]
		got, summary, err := attributed(t, record)
		require.NoError(t, err)
		require.Len(t, summary.Damaged, 1)
		require.InDelta(t, min(spans, (4<<20)/size), len(got), float64(spans>>12))
		require.EqualValues(t, (spans-len(got))*size, summary.Damaged[0].BytesLost)
	}
}

const small = `{"resourceSpans":[]}`

func TestAProtobufRequestOfAnySizeMayOpenWithItsResource(t *testing.T) {
	for _, spans := range []int{1, 100, 2_000, 140_000} {
		scope := inProto.level(2, "", slices.Repeat([]string{inProto.span("111")}, spans), false)
		got, summary, err := attributed(t, protoField(1, inProto.resource("1")+protoField(2, scope)))
		require.NoError(t, err)
		require.Empty(t, summary.Damaged)
		require.Equal(t, spans, len(got))
	}
}
