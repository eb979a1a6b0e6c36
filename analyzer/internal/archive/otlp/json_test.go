package otlp

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	at "github.com/spanmend/spanmend/analyzer/internal/archive/archivetest"
	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/span"
)

const testMemory = 1 << 20

var (
	reading   = format.Options{Memory: testMemory}
	rewriting = format.Options{Memory: testMemory, Rewrite: true}
)

func jsonRecord(text string) format.Record {
	return format.Record{Form: format.JSON, Data: []byte(text)}
}
func protoRecord(data string) format.Record {
	return format.Record{Form: format.Proto, Data: []byte(data)}
}

func describe(b *format.Batch) []string {
	var all []string
	for i := range b.Spans {
		all = append(all, at.Describe(&b.Spans[i]))
	}
	return all
}

func withSpan(members string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[{` + members + `}]}]}]}`
}

func withValue(value string) string {
	return withSpan(`"attributes":[{"key":"k","value":{` + value + `}}]`)
}

var full = at.JSON(at.Request(1))

var snakeCase = strings.NewReplacer(`\"resourceSpans`, `\"resourceSpans`, "Spans", "_spans", "SpanId", "_span_id", "Id", "_id", "State", "_state", "TimeUnixNano", "_time_unix_nano", "UnixNano", "_unix_nano",
	"Value", "_value", "Url", "_url", "AttributesCount", "_attributes_count", "EventsCount", "_events_count", "LinksCount", "_links_count",
	"Logs", "_logs", "Records", "_records", "Name", "_name", "Metrics", "_metrics")

// spellings pairs what is read with the same in pdata's own spelling.
var spellings = map[string][2]string{
	"every field":  {full, full},
	"pretty":       {at.Pretty(full), full},
	"snake case":   {snakeCase.Replace(full), full},
	"Tempo":        {strings.NewReplacer(`{"resourceSpans"`, `{"batches"`, "scopeSpans", "instrumentationLibrarySpans", `"scope"`, `"instrumentationLibrary"`).Replace(full), full},
	"Tempo v2":     {`{"trace":` + full + `,"metrics":{"inspectedBytes":"1"}}`, full},
	"Jaeger v3":    {`{"result":` + full + `}`, full},
	"base64 ids":   {withSpan(`"traceId":"AAECAwQFBgcICQoLDA0ODw==","spanId":"+/8AAAAAAAE=","parentSpanId":"-_8AAAAAAAI="`), withSpan(`"traceId":"000102030405060708090a0b0c0d0e0f","spanId":"fbff000000000001","parentSpanId":"fbff000000000002"`)},
	"base64 link":  {withSpan(`"links":[{"spanId":"+\/8AAAAAAAE="}]`), withSpan(`"links":[{"spanId":"fbff000000000001"}]`)},
	"64-bit trace": {withSpan(`"traceId":"0001020304050607"`), withSpan(`"traceId":"00000000000000000001020304050607"`)},
	"float enum":   {withSpan(`"kind":3.0`), withSpan(`"kind":3`)},
	"upper hex":    {withSpan(`"spanId":"FBFF000000000001","parentSpanId":""`), withSpan(`"spanId":"fbff000000000001"`)},
	"enum names":   {withSpan(`"kind":"SPAN_KIND_CONSUMER","status":{"code":"STATUS_CODE_ERROR"}`), withSpan(`"kind":5,"status":{"code":2}`)},
	"short enums":  {withSpan(`"kind":"client","status":{"code":"Ok"}`), withSpan(`"kind":3,"status":{"code":1}`)},
	"number times": {withSpan(`"startTimeUnixNano":1777555053780274701,"endTimeUnixNano":1.8e+18`), withSpan(`"startTimeUnixNano":"1777555053780274701","endTimeUnixNano":"1800000000000000000"`)},
	"wrapped time": {withSpan(`"startTimeUnixNano":"11651379494838206464","endTimeUnixNano":-1`), withSpan(`"startTimeUnixNano":"11651379494838206464","endTimeUnixNano":"18446744073709551615"`)},
	"float int":    {withValue(`"intValue":12.0`), withValue(`"intValue":"12"`)},
	"infinity":     {withValue(`"doubleValue":"-Infinity"`), withValue(`"doubleValue":"-Infinity"`)},
	"bare base64":  {withValue(`"bytesValue":"AP8"`), withValue(`"bytesValue":"AP8="`)},
	"null value":   {withValue(`"stringValue":null,"intValue":null`), withValue(``)},
	"nulls":        {withSpan(`"name":"n","parentSpanId":null,"flags":null,"events":null,"status":null`), withSpan(`"name":"n"`)},
	"unknown":      {`{"x":1,"resourceSpans":[{"x":[{}],"scopeSpans":[{"x":[{}],"spans":[{"":1,"n\u0061me":"n"}]}]}]}`, withSpan(`"name":"n"`)},
	"value first":  {withSpan(`"attributes":[{"value":{"stringValue":"v"},"key":"k"}]`), withValue(`"stringValue":"v"`)},
	"value, more":  {withValue(`"stringValue":"v","x":1`), withValue(`"stringValue":"v"`)},
	"context last": {
		`{"resourceSpans":[{"scopeSpans":[{"spans":[{}],"scope":{"name":"s"}},{"spans":[{}]}],"resource":{"attributes":[{"key":"k"}],"entityRefs":[{"type":"t","idKeys":["k"]}]}},{"scopeSpans":[{"spans":[{}]}]}]}`,
		`{"resourceSpans":[{"resource":{"attributes":[{"key":"k"}],"entityRefs":[{"type":"t","idKeys":["k"]}]},"scopeSpans":[{"scope":{"name":"s"},"spans":[{}]},{"spans":[{}]}]},{"scopeSpans":[{"spans":[{}]}]}]}`,
	},
}

func TestJSONSpellings(t *testing.T) {
	d := newDecoder(rewriting)
	for name, pair := range spellings {
		want := at.Must((&ptrace.JSONUnmarshaler{}).UnmarshalTraces([]byte(pair[1])))
		batch, err := d.Decode(jsonRecord(pair[0]))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if got := describe(batch); len(got) == 0 || !slices.Equal(got, at.DescribeAll(want)) {
			t.Errorf("%s: got spans\n%v, want\n%v", name, got, at.DescribeAll(want))
		}
		if got := at.JSON(at.Must(batch.Traces())); got != at.JSON(want) {
			t.Errorf("%s: got traces\n%s, want\n%s", name, got, at.JSON(want))
		}
	}
}

var corruptJSON = map[string]string{
	full[:len(full)-1]: "ends early",
	full + full:        "expected the end of the record",
	withSpan(`"traceId":"000102030405060708"`):                  "not an id of 16 bytes",
	withSpan(`"traceId":"000102030405060708090a0b"`):            "not an id of 16 bytes",
	withSpan(`"spanId":"fbff00000000000g"`):                     "not an id of 8 bytes",
	withSpan(`"spanId":"+/8AAAAAAA*="`):                         "not an id of 8 bytes",
	withSpan(`"links":[{"traceId":"1"}]`):                       "not an id of 16 bytes",
	withSpan(`"kind":4294967299`):                               "no SPAN_KIND name",
	withSpan(`"spanId":7`):                                      "expected a string",
	withSpan(`"kind":"SPAN_KIND_OTHER"`):                        "no SPAN_KIND name",
	withSpan(`"startTimeUnixNano":"18446744073709551616"`):      "not a whole number",
	withSpan(`"startTimeUnixNano":"2025-01-01"`):                "not a whole number",
	withSpan(`"droppedEventsCount":4294967296`):                 "not a whole number",
	withSpan(`"attributes":{"k":"v"}`):                          "expected an array",
	withSpan(`"attributes":[{"key":"k"}],"attributes":[]`):      "given twice",
	withValue(`"arrayValue":{"values":[{}],"values":[{}]}`):     "given twice",
	withValue(`"intValue":1.5`):                                 "not a whole number",
	withValue(`"intValue":1e19`):                                "not a whole number",
	withValue(`"intValue":"9223372036854775808"`):               "not a whole number",
	withValue(`"doubleValue":"half"`):                           "not a number",
	withValue(`"boolValue":"true"`):                             "expected false",
	withValue(`"stringValue":5`):                                "expected a string",
	withValue(`"stringValue":"\q"`):                             "invalid escape",
	withValue(`"bytesValue":"*"`):                               "not base64",
	strings.Replace(full, "scopeSpans", "scopeSpanz", 1):        "where spans belong",
	strings.Replace(full, `"spans"`, `"spanz"`, 1):              "where spans belong",
	withValue(strings.Repeat(`"arrayValue":{"values":[{`, 400)): "nested deeper",
}

func TestCorruptJSONGivesNoSpans(t *testing.T) {
	d := newDecoder(reading)
	for text, want := range corruptJSON {
		if batch, err := d.Decode(jsonRecord(text)); batch != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s: got %v, want %q", text, err, want)
		}
	}
}

func TestTooManyItems(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and on one goroutine")
	}
	d := newDecoder(reading)
	if _, err := d.Decode(jsonRecord(withSpan(`"events":[{}` + strings.Repeat(",{}", 1_000_000-1) + "]"))); err == nil || !strings.Contains(err.Error(), "limit of 1000000 spans") {
		t.Errorf("got %v", err)
	}
}

func TestForeignJSON(t *testing.T) {
	for text, foreign := range map[string]bool{
		`{}`: false, `{"resourceSpans":[]}`: false, `{"a":1}`: true, `{"batches":3}`: true, `{"trace":{}}`: true, `{"trace":{"trace":` + full + `}}`: true,
	} {
		if _, err := newDecoder(reading).Decode(jsonRecord(text)); errors.Is(err, format.ErrForeign) != foreign || !foreign && err != nil {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
}

func TestSignalsAreToldByContent(t *testing.T) {
	logs := &format.Batch{Logs: []format.Log{
		{Key: span.Key{Trace: span.TraceID{0xab}, Span: span.ID{0xfb, 0xff, 7: 1}}, Event: span.Event{
			Name: "gen_ai.choice", Time: 5, Attributes: span.Attributes{{Key: "gen_ai.system", Value: span.StringValue("openai")}},
			Body: span.Value{Type: span.Map, Items: span.Attributes{{Key: "content", Value: span.StringValue("hello")}}},
		}},
		{Event: span.Event{Body: span.StringValue("started")}},
	}}
	onlyBody := at.Logs()
	onlyBody.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().RemoveIf(func(r plog.LogRecord) bool { return r.EventName() != "" })
	named := span.Attributes{{Key: "event.name", Value: span.StringValue("e")}}
	jsonLogs := string(at.Must((&plog.JSONMarshaler{}).MarshalLogs(at.Logs())))
	for data, want := range map[string]*format.Batch{
		jsonLogs:                    logs,
		snakeCase.Replace(jsonLogs): logs,
		string(at.Must((&plog.ProtoMarshaler{}).MarshalLogs(at.Logs()))):          logs,
		string(at.Must((&plog.ProtoMarshaler{}).MarshalLogs(onlyBody))):           {Logs: logs.Logs[1:]},
		string(at.Must((&pmetric.JSONMarshaler{}).MarshalMetrics(at.Metrics()))):  {Metrics: true},
		string(at.Must((&pmetric.ProtoMarshaler{}).MarshalMetrics(at.Metrics()))): {Metrics: true},
		`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"observedTimeUnixNano":"6","attributes":[{"key":"event.name","value":{"stringValue":"e"}}]}]}]}]}`: {
			Logs: []format.Log{{Event: span.Event{Name: "e", Time: 6, Attributes: named}}},
		},
	} {
		d := newDecoder(reading)
		got, err := d.Decode(jsonRecord(data))
		if data[0] != '{' {
			got, err = d.Decode(protoRecord(data))
		}
		if err != nil || len(got.Spans) > 0 || got.Metrics != want.Metrics || !reflect.DeepEqual(got.Logs, want.Logs) {
			t.Errorf("%q: got %+v, %v; want %+v", data, got, err, want)
		}
	}
}

// What the decoder takes, pdata must read the same once the edits are applied. Edits only respell values and drop what OTLP does not define.
func FuzzJSONAgreesWithPdata(f *testing.F) {
	for _, pair := range spellings {
		f.Add([]byte(pair[0]))
	}
	for text := range corruptJSON {
		f.Add([]byte(text))
	}
	d, rewriter := newDecoder(reading), newDecoder(rewriting)
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, err := d.Decode(jsonRecord(string(data)))
		if err != nil {
			return
		}
		got := describe(batch)
		batch, err = rewriter.Decode(jsonRecord(string(data)))
		if err != nil {
			t.Fatalf("pdata refuses %q: %v", data, err)
		}
		// pdata reads a lone surrogate together with the escape after it.
		if want := at.DescribeAll(at.Must(batch.Traces())); len(got) != len(want) || !slices.Equal(got, want) && !strings.Contains(strings.ToLower(string(data)), `\ud`) {
			t.Fatalf("%q: got\n%v, want\n%v", data, got, want)
		}
	})
}

// The decoder guesses each attribute from the spans before, which must never change what it reads.
func TestAttributesThatNearlyRepeat(t *testing.T) {
	random, d := rand.New(rand.NewPCG(1, 2)), newDecoder(reading)
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 2000 {
		var attributes []string
		for _, key := range []string{"a", "ab", `a\"`, "b"} {
			if random.IntN(5) > 0 {
				value := pick(`"stringValue":"`+pick("", "x", "xy", `x\"`, `x\\`, `\"`, `\u0078`, strings.Repeat("x", shortText))+`"`, `"intValue":"1"`, `"stringValue":"x" `, `"boolValue":true`)
				attributes = append(attributes, `{"key":"`+key+`","value":{`+value+`}}`)
			}
		}
		text := withSpan(`"attributes":[` + strings.Join(attributes, ",") + `]`)
		want := at.DescribeAll(at.Must((&ptrace.JSONUnmarshaler{}).UnmarshalTraces([]byte(text))))
		if got := describe(at.Must(d.Decode(jsonRecord(text)))); !slices.Equal(got, want) {
			t.Fatalf("%s: got\n%v, want\n%v", text, got, want)
		}
	}
}
