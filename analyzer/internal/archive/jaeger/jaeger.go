// Package jaeger turns the JSON of Jaeger's query API and UI into OTLP/JSON.
// It undoes the mapping by which Jaeger stores OpenTelemetry spans: kind,
// status, scope and trace state move from tags back to their fields.
package jaeger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/otlp"
	"github.com/spanmend/spanmend/internal/jsonscan"
)

// List is the key under which a response lists its traces.
const List = "data"

// A document is a response or a single trace.
type document struct {
	Data []trace
	trace
}

type trace struct {
	Spans     []span
	Processes map[string]*process
}

type span struct {
	TraceID, SpanID, ParentSpanID string
	OperationName                 string
	Flags                         json.Number
	References                    []reference
	StartTime, Duration           json.Number
	Tags                          []tag
	Logs                          []log
	ProcessID                     string
	Process                       *process
}

type reference struct{ RefType, TraceID, SpanID string }

type process struct {
	ServiceName string
	Tags        []tag
}

type log struct {
	Timestamp json.Number
	Fields    []tag
}

type tag struct {
	Key, Type string
	Value     json.RawMessage
}

// nanoseconds converts microseconds, which a float holds exactly until the year 2255.
// A time that is out of range gives -1, which no reader takes.
func nanoseconds(microseconds json.Number) int64 {
	f, _ := cmp.Or(microseconds, "0").Float64() // Too large a number gives infinity.
	whole, fraction := math.Modf(f)
	if whole < 0 || whole >= math.MaxInt64/1000 {
		return -1
	}
	return int64(whole)*1000 + int64(fraction*1000)
}

// An object is a JSON object on its way out.
type object = map[string]any

// ToOTLP converts a response or a single trace to one request. Values are checked by whoever reads that.
// Any other JSON gives otlp.ErrForeign.
func ToOTLP(data []byte) ([]byte, error) {
	var s jsonscan.Scanner
	if s.Reset(data); !holdsSpans(&s, false) {
		return nil, otlp.ErrForeign
	}
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("the Jaeger field %s holds a JSON %s", strings.ToLower(mismatch.Field), mismatch.Value)
		}
		return nil, err
	}
	var out request
	for _, t := range append(doc.Data, doc.trace) {
		for _, s := range t.Spans {
			from := cmp.Or(s.Process, t.Processes[s.ProcessID])
			if s.TraceID == "" || s.SpanID == "" || from == nil && s.ProcessID != "" {
				return nil, errors.New("a Jaeger span lacks its ids or its process")
			}
			out.add(from, s)
		}
	}
	return json.Marshal(out)
}

// Resembles tells whether text, which need not be valid JSON, has the keys of a Jaeger span.
func Resembles(text []byte) bool {
	return bytes.Contains(text, []byte(`"operationName"`)) && bytes.Contains(text, []byte(`"spanID"`))
}

// holdsSpans looks for a span with an operation name, which other lists of spans do not have.
func holdsSpans(s *jsonscan.Scanner, isSpan bool) bool {
	if s.Peek() != '{' {
		s.Skip()
		return false
	}
	for key := range s.Members() {
		switch name := string(key); {
		case isSpan && name == "operationName":
			return true
		case (name == List || name == "spans") && s.Peek() == '[':
			for range s.Elements() {
				if holdsSpans(s, name == "spans") {
					return true
				}
			}
		default:
			s.Skip()
		}
	}
	return false
}

// A request groups spans that follow each other by process and scope, and so keeps their order.
type request struct {
	ResourceSpans []*resourceSpans `json:"resourceSpans"`
}

type resourceSpans struct {
	from       *process
	Resource   object        `json:"resource"`
	ScopeSpans []*scopeSpans `json:"scopeSpans"`
}

type scopeSpans struct {
	Scope scope    `json:"scope"`
	Spans []object `json:"spans"`
}

type scope struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

func (r *request) add(from *process, s span) {
	if n := len(r.ResourceSpans); n == 0 || r.ResourceSpans[n-1].from != from {
		r.ResourceSpans = append(r.ResourceSpans, &resourceSpans{from: from, Resource: from.resource()})
	}
	resource := r.ResourceSpans[len(r.ResourceSpans)-1]
	converted, in := s.convert()
	if n := len(resource.ScopeSpans); n == 0 || resource.ScopeSpans[n-1].Scope != in {
		resource.ScopeSpans = append(resource.ScopeSpans, &scopeSpans{Scope: in})
	}
	last := resource.ScopeSpans[len(resource.ScopeSpans)-1]
	last.Spans = append(last.Spans, converted)
}

func (p *process) resource() object {
	if p == nil {
		return nil
	}
	var attributes []object
	if p.ServiceName != "" {
		attributes = append(attributes, object{"key": "service.name", "value": object{"stringValue": p.ServiceName}})
	}
	for _, t := range p.Tags {
		attributes = append(attributes, t.attribute())
	}
	return object{"attributes": attributes}
}

var kinds = []string{"internal", "server", "client", "producer", "consumer"}

// countFields names the span fields that Jaeger keeps as whole-number tags.
var countFields = map[string]string{
	"otel.dropped_attributes_count": "droppedAttributesCount",
	"otel.dropped_events_count":     "droppedEventsCount",
	"otel.dropped_links_count":      "droppedLinksCount",
}

func (s span) convert() (out object, in scope) {
	start := nanoseconds(s.StartTime)
	out = object{
		"traceId": padded(s.TraceID, 32), "spanId": padded(s.SpanID, 16), "name": s.OperationName, "flags": s.Flags,
		"startTimeUnixNano": start, "endTimeUnixNano": start + max(0, nanoseconds(s.Duration)),
	}
	status := object{}
	var attributes, events []object
	for _, t := range s.Tags {
		switch text := strings.ToLower(t.word()); {
		case t.Key == "span.kind" && slices.Contains(kinds, text):
			out["kind"] = text
		case t.Key == "error" && text == "true":
			status["code"] = "error"
		case t.Key == "otel.status_code" && (text == "ok" || text == "error"):
			status["code"] = cmp.Or[any](status["code"], text)
		case t.Key == "otel.status_description":
			status["message"] = t.text()
		case t.Key == "w3c.tracestate":
			out["traceState"] = t.text()
		case t.Key == "otel.scope.name" || t.Key == "otel.library.name":
			in.Name = t.text()
		case t.Key == "otel.scope.version" || t.Key == "otel.library.version":
			in.Version = t.text()
		case countFields[t.Key] != "":
			out[countFields[t.Key]] = t.Value
		default:
			attributes = append(attributes, t.attribute())
		}
	}
	for _, l := range s.Logs {
		events = append(events, l.event())
	}
	out["attributes"], out["events"], out["status"] = attributes, events, status
	out["parentSpanId"], out["links"] = s.relatives()
	return out, in
}

// relatives takes as the parent the first CHILD_OF in the span's trace or, as Jaeger does, the first
// FOLLOWS_FROM there. Other references are links.
func (s span) relatives() (parent string, links []object) {
	if strings.Trim(s.ParentSpanID, "0") != "" {
		parent = padded(s.ParentSpanID, 16)
	}
	trace := padded(s.TraceID, 32)
	for _, kind := range []string{"CHILD_OF", "FOLLOWS_FROM"} {
		for _, r := range s.References {
			if parent == "" && r.RefType == kind && padded(r.TraceID, 32) == trace {
				parent = padded(r.SpanID, 16)
			}
		}
	}
	for _, r := range s.References {
		if traceID, spanID := padded(r.TraceID, 32), padded(r.SpanID, 16); traceID != trace || spanID != parent {
			links = append(links, object{"traceId": traceID, "spanId": spanID})
		}
	}
	return parent, links
}

// padded restores the leading zeros that Jaeger leaves off an id.
func padded(id string, digits int) string {
	return strings.Repeat("0", max(0, digits-len(id))) + id
}

func (l log) event() object {
	out := object{"timeUnixNano": nanoseconds(l.Timestamp)}
	var attributes []object
	for _, t := range l.Fields {
		if t.Key == "event" && out["name"] == nil {
			out["name"] = t.text()
		} else {
			attributes = append(attributes, t.attribute())
		}
	}
	out["attributes"] = attributes
	return out
}

// word returns a short value without its quotes.
func (t tag) word() string {
	if len(t.Value) > 16 {
		return ""
	}
	return t.text()
}

// text returns a string as it is and any other value as JSON.
func (t tag) text() string {
	var text string
	if json.Unmarshal(t.Value, &text) != nil {
		return string(t.Value)
	}
	return text
}

func (t tag) attribute() object {
	var value object
	switch declared := strings.ToLower(t.Type); {
	case len(t.Value) == 0 || t.Value[0] == 'n':
	case t.Value[0] == 't' || t.Value[0] == 'f' || declared == "bool":
		value = object{"boolValue": strings.EqualFold(t.word(), "true")}
	case declared == "int64":
		value = object{"intValue": t.Value}
	case declared == "float64":
		value = object{"doubleValue": t.Value}
	case declared == "binary":
		value = object{"bytesValue": t.Value}
	case t.Value[0] == '"':
		value = object{"stringValue": t.Value}
	default:
		value = object{"stringValue": t.text()}
	}
	return object{"key": t.Key, "value": value}
}
