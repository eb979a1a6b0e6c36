package jaeger

import (
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
)

const (
	jaegerIDs = `"traceID":"abc","spanID":"1","operationName":"chat"`
	otlpIDs   = `"traceId":"00000000000000000000000000000abc","spanId":"0000000000000001","name":"chat"`
)

func inTrace(members string) string { return `{"spans":[{` + jaegerIDs + `,` + members + `}]}` }

func inRequest(members string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[{` + otlpIDs + `,` + members + `}]}]}]}`
}

var conversions = map[string][2]string{
	"times": {
		inTrace(`"startTime":1771237534577907,"duration":5.5,"flags":1`),
		inRequest(`"startTimeUnixNano":"1771237534577907000","endTimeUnixNano":"1771237534577912500","flags":1`),
	},
	"times as text": {inTrace(`"startTime":"5","duration":-1`), inRequest(`"startTimeUnixNano":"5000","endTimeUnixNano":"5000"`)},
	"types": {
		inTrace(`"tags":[{"key":"s","type":"string","value":"7"},{"key":"i","type":"int64","value":9007199254740993},{"key":"q","type":"int64","value":"8"},
			{"key":"f","type":"float64","value":1},{"key":"b","type":"bool","value":"True"},{"key":"x","type":"binary","value":"AP8="},{"key":"n","value":null},
			{"key":"l","type":"string","value":["a"]},{"key":"error","type":"bool","value":false},{"key":"span.kind","value":"odd"}]`),
		inRequest(`"attributes":[{"key":"s","value":{"stringValue":"7"}},{"key":"i","value":{"intValue":"9007199254740993"}},{"key":"q","value":{"intValue":"8"}},
			{"key":"f","value":{"doubleValue":1}},{"key":"b","value":{"boolValue":true}},{"key":"x","value":{"bytesValue":"AP8="}},{"key":"n"},
			{"key":"l","value":{"stringValue":"[\"a\"]"}},{"key":"error","value":{"boolValue":false}},{"key":"span.kind","value":{"stringValue":"odd"}}]`),
	},
	"fields in tags": {
		inTrace(`"tags":[{"key":"span.kind","value":"client"},{"key":"error","value":true},{"key":"otel.status_code","value":"OK"},{"key":"otel.status_description","value":"busy"},
			{"key":"w3c.tracestate","value":"ot=th:8"},{"key":"otel.dropped_attributes_count","type":"int64","value":2}]`),
		inRequest(`"kind":3,"status":{"code":2,"message":"busy"},"traceState":"ot=th:8","droppedAttributesCount":2`),
	},
	"repeated key": {
		inTrace(`"tags":[{"key":"k","value":"1"},{"key":"k","value":"2"}]`),
		inRequest(`"attributes":[{"key":"k","value":{"stringValue":"1"}},{"key":"k","value":{"stringValue":"2"}}]`),
	},
	"equal processes stay apart": {
		`{"spans":[{` + jaegerIDs + `,"process":{}},{` + jaegerIDs + `,"process":{}}]}`,
		`{"resourceSpans":[{"scopeSpans":[{"spans":[{` + otlpIDs + `}]}]},{"scopeSpans":[{"spans":[{` + otlpIDs + `}]}]}]}`,
	},
	"status code": {inTrace(`"tags":[{"key":"otel.status_code","value":"ERROR"}]`), inRequest(`"status":{"code":2}`)},
	"references": {
		inTrace(`"parentSpanID":"0","references":[{"refType":"FOLLOWS_FROM","traceID":"abc","spanID":"2"},{"refType":"CHILD_OF","traceID":"d","spanID":"3"},
			{"refType":"CHILD_OF","traceID":"0abc","spanID":"4"},{"refType":"CHILD_OF","traceID":"abc","spanID":"5"}]`),
		inRequest(`"parentSpanId":"0000000000000004","links":[{"traceId":"00000000000000000000000000000abc","spanId":"0000000000000002"},
			{"traceId":"0000000000000000000000000000000d","spanId":"0000000000000003"},{"traceId":"00000000000000000000000000000abc","spanId":"0000000000000005"}]`),
	},
	"only follows": {inTrace(`"references":[{"refType":"FOLLOWS_FROM","traceID":"abc","spanID":"2"}]`), inRequest(`"parentSpanId":"0000000000000002"`)},
	"parent field": {inTrace(`"parentSpanID":"4","references":[{"refType":"CHILD_OF","traceID":"abc","spanID":"4"}]`), inRequest(`"parentSpanId":"0000000000000004"`)},
	"logs": {
		inTrace(`"logs":[{"timestamp":3,"fields":[{"key":"k","value":"v"},{"key":"event","value":"exception"}]}]`),
		inRequest(`"events":[{"timeUnixNano":"3000","name":"exception","attributes":[{"key":"k","value":{"stringValue":"v"}}]}]`),
	},
	"processes and scopes": {
		`{"data":[{"spans":[]},{"spans":[{` + jaegerIDs + `,"processID":"p1","tags":[{"key":"otel.scope.name","value":"a"},{"key":"otel.library.version","value":"1"}]},
			{` + jaegerIDs + `,"processID":"p1"},{` + jaegerIDs + `,"processID":"p1"},{` + jaegerIDs + `,"process":{"serviceName":"inline"}}],
			"processes":{"p1":{"serviceName":"shop","tags":[{"key":"k","value":"v"}]}}}],"errors":null}`,
		`{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}},{"key":"k","value":{"stringValue":"v"}}]},
			"scopeSpans":[{"scope":{"name":"a","version":"1"},"spans":[{` + otlpIDs + `}]},{"spans":[{` + otlpIDs + `},{` + otlpIDs + `}]}]},
			{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"inline"}}]},"scopeSpans":[{"spans":[{` + otlpIDs + `}]}]}]}`,
	},
}

func convert(text string) (*format.Batch, error) {
	return decoder{}.Decode(format.Record{Form: format.JSON, Data: []byte(text)})
}

func describe(batch *format.Batch) (all []string) {
	for i := range batch.Spans {
		all = append(all, at.Describe(&batch.Spans[i]))
	}
	return all
}

func TestConversions(t *testing.T) {
	for name, pair := range conversions {
		want := at.Must((&ptrace.JSONUnmarshaler{}).UnmarshalTraces([]byte(pair[1])))
		batch, err := convert(pair[0])
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if got := describe(batch); !slices.Equal(got, at.DescribeAll(want)) {
			t.Errorf("%s: got spans\n%v, want\n%v", name, got, at.DescribeAll(want))
		}
		if got := at.JSON(at.Must(batch.Traces())); got != at.JSON(want) {
			t.Errorf("%s: got\n%s, want\n%s", name, got, at.JSON(want))
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"data":[1,{"operationName":"query"}]}`:                     format.ErrForeign.Error(),
		`{"spans":[{"traceId":"abc","spanId":"1","name":"chat"}]}`:   format.ErrForeign.Error(),
		`{"spans":[{"operationName":"chat","spanID":"1"}]}`:          "lacks its ids",
		`{"spans":[{"operationName":"chat","traceID":"1"}]}`:         "lacks its ids",
		inTrace(`"processID":"p9"`):                                  "its process",
		inTrace(`"flags":-1`):                                        "not a whole number",
		inTrace(`"parentSpanID":"xyz"`):                              "not an id of 8 bytes",
		inTrace(`"tags":[{"key":"k","type":"float64","value":[]}]`):  "expected a value",
		inTrace(`"tags":[{"key":"k","type":"binary","value":"*"}]`):  "not base64",
		inTrace(`"startTime":true`):                                  "starttime holds a JSON bool",
		inTrace(`"startTime":1771237534577907000`):                   "not a whole number",
		inTrace(`"tags":[{"key":"k","type":"int64","value":"ten"}]`): "not a whole number",
	} {
		if _, err := convert(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// The spans that are analyzed are the spans that annotate writes.
func FuzzDecode(f *testing.F) {
	for _, pair := range conversions {
		f.Add(pair[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		batch, err := convert(text)
		if err != nil {
			return
		}
		if got, want := at.DescribeAll(at.Must(batch.Traces())), describe(batch); !slices.Equal(got, want) {
			t.Fatalf("%q: wrote\n%v, read\n%v", text, got, want)
		}
	})
}
