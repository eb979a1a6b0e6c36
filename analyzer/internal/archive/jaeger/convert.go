package jaeger

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/span"
)

var kinds = map[string]ptrace.SpanKind{
	"internal": ptrace.SpanKindInternal, "server": ptrace.SpanKindServer, "client": ptrace.SpanKindClient,
	"producer": ptrace.SpanKindProducer, "consumer": ptrace.SpanKindConsumer,
}

// A converter turns the spans of one record into a batch, and keeps the first error in their values.
type converter struct {
	batch format.Batch
	err   error
	// process is that of the last span, and resource has its attributes.
	process  *process
	resource span.Attributes
}

func (c *converter) check(err error) { c.err = cmp.Or(c.err, err) }

// add converts one span. The order in which it reads the fields decides which of several bad values is reported.
func (c *converter) add(from jaegerSpan, p *process) {
	if c.err != nil {
		return
	}
	details := format.Details{NewResource: p != c.process}
	if details.NewResource {
		c.process, c.resource = p, c.resourceOf(p)
	}
	s := span.Span{Name: from.OperationName, Resource: c.resource}
	c.readTags(from.Tags, &s, &details)
	start := nanoseconds(from.StartTime)
	s.End = c.time(start + max(0, nanoseconds(from.Duration)))
	for _, l := range from.Logs {
		s.Events = append(s.Events, c.event(l))
	}
	details.Flags = uint32(c.integer([]byte(cmp.Or(from.Flags, "0")), 0, math.MaxUint32))
	parent, links := from.parentAndLinks()
	for _, link := range links {
		var to span.Key
		c.id(to.Span[:], link.SpanID)
		c.id(to.Trace[:], link.TraceID)
		details.Links = append(details.Links, to)
	}
	c.id(s.Parent[:], parent)
	c.id(s.Span[:], from.SpanID)
	s.Start = c.time(start)
	c.id(s.Trace[:], from.TraceID)
	c.check(c.batch.Add(s, details))
}

func (c *converter) resourceOf(p *process) (resource span.Attributes) {
	if p == nil {
		return nil
	}
	if p.ServiceName != "" {
		resource = append(resource, span.Attribute{Key: "service.name", Value: span.StringValue(p.ServiceName)})
	}
	for _, t := range p.Tags {
		resource = append(resource, c.attribute(t))
	}
	return resource
}

// readTags moves the tags that stand for fields to those fields, and makes attributes of the others.
func (c *converter) readTags(tags []tag, s *span.Span, details *format.Details) {
	var status string
	var droppedAttributes, droppedEvents, droppedLinks tag
	for _, t := range tags {
		switch {
		case t.Key == "span.kind" && kinds[t.keyword()] != ptrace.SpanKindUnspecified:
			details.Kind = kinds[t.keyword()]
		case t.Key == "error" && t.keyword() == "true":
			status = "error"
		case t.Key == "otel.status_code" && (t.keyword() == "ok" || t.keyword() == "error"):
			status = cmp.Or(status, t.keyword())
		case t.Key == "otel.status_description":
			s.StatusMessage = t.text()
		case t.Key == "w3c.tracestate":
			s.TraceState = t.text()
		case t.Key == "otel.scope.name" || t.Key == "otel.library.name":
			s.ScopeName = t.text()
		case t.Key == "otel.scope.version" || t.Key == "otel.library.version":
			s.ScopeVersion = t.text()
		case t.Key == "otel.dropped_attributes_count":
			droppedAttributes = t
		case t.Key == "otel.dropped_events_count":
			droppedEvents = t
		case t.Key == "otel.dropped_links_count":
			droppedLinks = t
		default:
			s.Attributes = append(s.Attributes, c.attribute(t))
		}
	}
	s.Failed, details.StatusOK = status == "error", status == "ok"
	s.DroppedAttributes, s.DroppedEvents, details.DroppedLinks = c.count(droppedAttributes), c.count(droppedEvents), c.count(droppedLinks)
}

// parentAndLinks takes as the parent the first CHILD_OF in the span's trace or, as Jaeger does, the first
// FOLLOWS_FROM there. Other references are links.
func (s jaegerSpan) parentAndLinks() (parent string, links []reference) {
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
		if padded(r.TraceID, 32) != trace || padded(r.SpanID, 16) != parent {
			links = append(links, r)
		}
	}
	return parent, links
}

// padded restores the leading zeros that Jaeger leaves off an id.
func padded(id string, digits int) string {
	return strings.Repeat("0", max(0, digits-len(id))) + id
}

func (c *converter) id(id []byte, text string) {
	c.check(format.ParseID(id, []byte(padded(text, 2*len(id)))))
}

// event names a log by its first field "event".
func (c *converter) event(l log) (event span.Event) {
	named := false
	for _, t := range l.Fields {
		if t.Key == "event" && !named {
			event.Name, named = t.text(), true
		} else {
			event.Attributes = append(event.Attributes, c.attribute(t))
		}
	}
	event.Time = c.time(nanoseconds(l.Timestamp))
	return event
}

// nanoseconds converts microseconds, which a float holds exactly until the year 2255. A time that is out of range gives -1.
func nanoseconds(microseconds json.Number) int64 {
	f, _ := cmp.Or(microseconds, "0").Float64() // Too large a number gives infinity.
	whole, fraction := math.Modf(f)
	if whole < 0 || whole >= math.MaxInt64/1000 {
		return -1
	}
	return int64(whole)*1000 + int64(fraction*1000)
}

// time checks that a time is not negative, with the error that other formats give.
func (c *converter) time(nanoseconds int64) int64 {
	return c.integer(strconv.AppendInt(nil, nanoseconds, 10), 0, math.MaxInt64)
}

func (c *converter) attribute(t tag) span.Attribute {
	var value span.Value
	switch declared := strings.ToLower(t.Type); {
	case t.isNull():
	case t.Value[0] == 't' || t.Value[0] == 'f' || declared == "bool":
		value = span.BoolValue(t.keyword() == "true")
	case declared == "int64":
		value = span.IntValue(c.integer(c.scan(t, (*jsonscan.Scanner).Scalar), math.MinInt64, math.MaxInt64))
	case declared == "float64":
		f, err := format.ParseDouble(c.scan(t, (*jsonscan.Scanner).Scalar))
		c.check(err)
		value = span.DoubleValue(f)
	case declared == "binary":
		raw, err := format.ParseBytes(c.scan(t, (*jsonscan.Scanner).Text))
		c.check(err)
		value = span.Value{Type: span.Bytes, Str: string(raw)}
	case t.Value[0] == '"':
		value = span.StringValue(string(jsonscan.Unescape(t.Value[1:])))
	default:
		value = span.StringValue(t.text())
	}
	return span.Attribute{Key: t.Key, Value: value}
}

func (c *converter) count(t tag) uint32 {
	if t.isNull() {
		return 0
	}
	return uint32(c.integer(c.scan(t, (*jsonscan.Scanner).Scalar), 0, math.MaxUint32))
}

func (c *converter) integer(text []byte, least, most int64) int64 {
	n, err := format.ParseInteger(text, least, most)
	c.check(err)
	return n
}

// scan reads a tag's value with one of a Scanner's methods, which fails if the value has another JSON type.
func (c *converter) scan(t tag, read func(*jsonscan.Scanner) []byte) []byte {
	s := jsonscan.Scanner{Data: t.Value}
	text := read(&s)
	_, err := s.Err()
	c.check(err)
	return text
}
