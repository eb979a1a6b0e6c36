package flat

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// The names of the fields by which a record is recognised.
var (
	spanIDKeys   = []string{"span_id", "spanId", "context.span_id"}
	startKeys    = []string{"start_time", "startTimeUnixNano", "start_time_unix_nano"}
	observedKeys = []string{"observed_timestamp", "observedTimeUnixNano"}
)

// The names of span kinds and status codes, in the order of their numbers in OTLP.
var (
	kinds       = []string{"UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"}
	statusCodes = []string{"UNSET", "OK", "ERROR"}
)

func isSpan(v rawjson.Value) bool {
	return idsOf(v).Any(spanIDKeys...).Set() && v.Get("name").Set() && (v.Any(startKeys...).Set() || v.Get("span_events").Set())
}

// isLog is true for an OpenTelemetry log record, and false for a line of a program's log that only names its span.
func isLog(v rawjson.Value) bool {
	return v.Any(observedKeys...).Set() || v.Get("body").Kind() != rawjson.Missing && v.Any("severity_number", "timeUnixNano").Set()
}

// idsOf returns the object that holds a record's ids.
func idsOf(v rawjson.Value) rawjson.Value {
	if context := v.Get("context"); context.Any(spanIDKeys...).Set() {
		return context
	}
	return v
}

func keyOf(v rawjson.Value) span.Key {
	ids := idsOf(v)
	return span.Key{
		Trace: format.TraceIDOf(plainID(ids.Any("trace_id", "traceId", "context.trace_id"))),
		Span:  format.SpanIDOf(plainID(ids.Any(spanIDKeys...))),
	}
}

// plainID returns an id as hex where MLflow has written it in base64, or after a prefix.
func plainID(v rawjson.Value) string {
	text := v.Text()
	if raw, err := format.ParseBytes([]byte(text)); err == nil && strings.HasSuffix(text, "=") {
		return hex.EncodeToString(raw)
	}
	if strings.HasPrefix(text, "trace:/") {
		text = path.Base(text)
	}
	return strings.TrimPrefix(text, "tr-")
}

func addSpan(batch *format.Batch, v rawjson.Value) error {
	var f fields
	status, scope := v.Get("status"), v.Any("scope", "instrumentation_scope")
	code := f.status(cmp.Or(status.Any("code", "status_code").Text(), v.Get("status_code").Text(), status.Str()))
	s := span.Span{
		Key:           keyOf(v),
		Parent:        format.SpanIDOf(plainID(v.Any("parent_span_id", "parentSpanId", "parent_id"))),
		Name:          v.Get("name").Text(),
		Start:         f.time(v.Any(startKeys...)),
		End:           f.time(v.Any("end_time", "endTimeUnixNano", "end_time_unix_nano")),
		TraceState:    traceState(idsOf(v).Any("trace_state", "traceState").Str()),
		Failed:        code == ptrace.StatusCodeError,
		StatusMessage: cmp.Or(status.Any("description", "message").Text(), v.Get("status_message").Text()),
		DroppedEvents: f.count(v.Any("dropped_events_count", "droppedEventsCount")),
		Resource:      f.resource(v.Get("resource")),
		ScopeName:     scope.Get("name").Text(),
		ScopeVersion:  scope.Get("version").Text(),
	}
	if s.Trace == (span.TraceID{}) || s.Span == (span.ID{}) {
		return errors.New("a span lacks its trace id or its span id")
	}
	if isPhoenix(v) {
		s.Attributes = f.phoenixAttributes(v)
	} else {
		s.Attributes = f.attributes(v.Get("attributes"))
	}
	dropped := v.Any("dropped_attributes_count", "droppedAttributesCount")
	if s.DroppedAttributes = f.count(dropped); !dropped.Set() {
		s.DroppedAttributes = format.LikelyDropped(s.Attributes)
	}
	for _, key := range []string{"events", "span_events"} {
		for item := range f.list(v, key).Elements() {
			s.Events = append(s.Events, withBodyAsAttribute(f.event(item)))
		}
	}
	details := format.Details{Kind: ptrace.SpanKind(max(0, numberOf(v.Get("kind").Text(), kinds))), StatusOK: code == ptrace.StatusCodeOk}
	for link := range v.Get("links").Elements() {
		details.Links = append(details.Links, keyOf(link))
	}
	if f.err != nil {
		return f.err
	}
	return batch.Add(s, details)
}

func addLog(batch *format.Batch, v rawjson.Value) error {
	var f fields
	batch.Logs = append(batch.Logs, format.Log{Key: keyOf(v), Event: f.event(v)})
	return cmp.Or(f.err, format.CheckLimits(len(batch.Logs), 0))
}

// withBodyAsAttribute makes a span event of a log record that the writer joined to its span. OTLP's span events have no body.
func withBodyAsAttribute(event span.Event) span.Event {
	if body := event.Body; body.Str != "" || len(body.Items) > 0 {
		event.Attributes.Add(genai.EventContentKey, body)
	}
	event.Body = span.Value{}
	return event
}

// numberOf returns an enum's number, or -1. It takes the number or the name, also as in SpanKind.CLIENT and SPAN_KIND_CLIENT.
func numberOf(text string, names []string) int {
	if n, err := strconv.Atoi(text); err == nil && n < len(names) {
		return n
	}
	return slices.Index(names, strings.ToUpper(text[strings.LastIndexAny(text, "._")+1:]))
}

// pythonTraceState turns ['{key=ot, value=th:8}', ...], which is how Python prints a trace state, into its header.
var pythonTraceState = strings.NewReplacer("[]", "", "['{key=", "", ", value=", "=", "}', '{key=", ",", "}']", "")

func traceState(text string) string {
	if strings.HasPrefix(text, "[") {
		return pythonTraceState.Replace(text)
	}
	return text
}

// fields reads the fields of one record, and keeps the first error.
type fields struct{ err error }

func (f *fields) time(v rawjson.Value) int64 {
	at, err := format.ParseTime(v.Text())
	f.err = cmp.Or(f.err, err)
	return at
}

func (f *fields) count(v rawjson.Value) uint32 {
	n, err := format.ParseInteger([]byte(cmp.Or(v.Text(), "0")), 0, math.MaxUint32)
	f.err = cmp.Or(f.err, err)
	return uint32(n)
}

func (f *fields) status(text string) ptrace.StatusCode {
	code := numberOf(cmp.Or(text, "UNSET"), statusCodes)
	if code < 0 {
		f.err = cmp.Or(f.err, fmt.Errorf("%.40q is no status code", text))
	}
	return ptrace.StatusCode(code)
}

func (f *fields) list(v rawjson.Value, key string) rawjson.Value {
	list := v.Get(key)
	if list.Set() && list.Kind() != rawjson.Array {
		f.err = cmp.Or(f.err, fmt.Errorf("the field %s is not a list", key))
	}
	return list
}

// event reads a span event or a log record.
func (f *fields) event(v rawjson.Value) span.Event {
	attributes := f.attributes(v.Get("attributes"))
	return span.Event{
		Name:       cmp.Or(v.Any("event_name", "eventName", "name").Text(), attributes.Get("event.name").Text()),
		Time:       cmp.Or(f.time(v.Any("timestamp", "timeUnixNano", "time_unix_nano")), f.time(v.Any(observedKeys...))),
		Attributes: attributes,
		Body:       format.ValueOf(v.Get("body")),
	}
}

// resource reads a resource's attributes, which older SDKs write with nothing around them.
func (f *fields) resource(v rawjson.Value) span.Attributes {
	if attributes := v.Get("attributes"); attributes.Kind() != rawjson.Missing {
		return f.attributes(attributes)
	}
	return format.AttributesOf(v)
}

// attributes reads a plain map, or OTLP's list of keys and typed values.
func (f *fields) attributes(v rawjson.Value) span.Attributes {
	if v.Set() && v.Kind() != rawjson.Object && v.Kind() != rawjson.Array {
		f.err = cmp.Or(f.err, errors.New("attributes are neither an object nor a list"))
	}
	list := format.AttributesOf(v)
	for item := range v.Elements() {
		if item.Get("key").Kind() != rawjson.String {
			f.err = cmp.Or(f.err, errors.New("an attribute in a list has no key"))
		}
		list.Add(item.Get("key").Str(), f.typedValue(item.Get("value")))
	}
	return list
}

// typedValue reads OTLP's AnyValue.
func (f *fields) typedValue(v rawjson.Value) span.Value {
	if array := v.Any("array_value", "arrayValue"); array.Set() {
		list := span.Value{Type: span.List}
		for item := range array.Get("values").Elements() {
			list.Items = append(list.Items, span.Attribute{Value: f.typedValue(item)})
		}
		return list
	}
	if entries := v.Any("kvlist_value", "kvlistValue"); entries.Set() {
		return span.Value{Type: span.Map, Items: f.attributes(entries.Get("values"))}
	}
	if n, ok := format.ValueOf(v.Any("int_value", "intValue")).Integer(); ok {
		return span.IntValue(n)
	}
	for _, scalar := range v.Members() {
		if scalar.Set() {
			return format.ValueOf(scalar)
		}
	}
	return span.Value{}
}
