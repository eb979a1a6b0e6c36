package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/span"
)

// limitProtoNesting is pdata's limit on the messages nested in an attribute, where a map is three and a list two.
const limitProtoNesting = 100

var (
	errNesting = fmt.Errorf("an attribute is nested deeper than the limit of %d protobuf messages", limitProtoNesting)
	errNoSpan  = errors.New("a span has neither times nor ids")
)

// decodeProto decodes a request. Nothing in protobuf names the signal, and the three
// requests differ only in their innermost messages, so each is tried in turn.
func (d *decoder) decodeProto(data []byte) error {
	err := d.protoRequest(data, (*decoder).protoSpan)
	switch {
	case err == nil:
	case isMetrics(data):
		d.Release()
		d.batch.Metrics = true
	case d.protoRequest(data, (*decoder).protoLog) != nil:
		return err
	}
	return nil
}

func isMetrics(data []byte) bool {
	metrics, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(data)
	if err != nil {
		return false
	}
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				if metric.Name() != "" && metric.Type() != pmetric.MetricTypeEmpty {
					return true
				}
			}
		}
	}
	return false
}

// protoRequest walks the levels that all signals share, and reads each innermost message with item.
func (d *decoder) protoRequest(data []byte, item func(*decoder, message)) error {
	d.Release()
	var unknown bool
	for m := (message{d: d, rest: data}); m.next(); {
		if m.field == 1 {
			d.protoResourceItems(m.nested(), item)
		} else {
			unknown = unknown || m.wire == protowire.BytesType
		}
	}
	d.protoUnknown(unknown, 0)
	return d.protoErr
}

// protoUnknown fails if a message had an unknown length-delimited field and gave no spans or log records.
func (d *decoder) protoUnknown(seen bool, itemsBefore int) {
	if seen && d.items() == itemsBefore {
		d.failProto(errUnknown)
	}
}

func (d *decoder) items() int { return len(d.batch.Spans) + len(d.batch.Logs) }

// protoLevel reads a ResourceSpans, a ScopeSpans or their like for logs: a header, a list of children and a schema URL.
func (d *decoder) protoLevel(m message, header, child func(message)) {
	before, unknown := d.items(), false
	for m.next() {
		switch m.field {
		case 1:
			header(m.nested())
		case 2:
			child(m.nested())
		case 3:
			m.bytes()
		default:
			unknown = unknown || m.wire == protowire.BytesType
		}
	}
	d.protoUnknown(unknown, before)
}

func (d *decoder) protoResourceItems(m message, item func(*decoder, message)) {
	first, mark := len(d.batch.Spans), len(d.open)
	d.protoLevel(m, d.protoResource, func(m message) { d.protoScopeItems(m, item) })
	d.setResource(first, d.closeList(mark))
}

// protoResource adds the resource's attributes to the open list, which its caller closes.
func (d *decoder) protoResource(m message) {
	for m.next() {
		switch m.field {
		case 1:
			d.protoAttribute(m.nested(), 0)
		case 2:
			m.number(protowire.VarintType)
		case 3:
			for entity := m.nested(); entity.next(); {
				if entity.field <= 4 {
					entity.bytes()
				}
			}
		}
	}
}

func (d *decoder) protoScopeItems(m message, item func(*decoder, message)) {
	first := len(d.batch.Spans)
	var from scope
	d.protoLevel(m, func(m message) { d.protoScope(m, &from) }, func(m message) {
		item(d, m)
		d.failProto(d.overLimit())
	})
	d.setScope(first, from)
}

func (d *decoder) protoScope(m message, s *scope) {
	mark := len(d.open)
	for m.next() {
		switch m.field {
		case 1:
			s.name = m.text()
		case 2:
			s.version = m.text()
		case 3:
			d.protoAttribute(m.nested(), 0)
		case 4:
			m.number(protowire.VarintType)
		}
	}
	d.open = d.open[:mark]
}

func (d *decoder) protoSpan(m message) {
	d.batch.Spans = append(d.batch.Spans, span.Span{})
	s := &d.batch.Spans[len(d.batch.Spans)-1]
	mark, firstEvent := len(d.open), len(d.events)
	for m.next() {
		switch m.field {
		case 1:
			m.id(s.Trace[:])
		case 2:
			m.id(s.Span[:])
		case 3:
			s.TraceState = m.text()
		case 4:
			m.id(s.Parent[:])
		case 5:
			s.Name = m.text()
		case 6, 14:
			m.number(protowire.VarintType)
		case 7:
			s.Start = int64(m.number(protowire.Fixed64Type))
		case 8:
			s.End = int64(m.number(protowire.Fixed64Type))
		case 9:
			d.protoAttribute(m.nested(), 0)
		case 10:
			s.DroppedAttributes = uint32(m.number(protowire.VarintType))
		case 11:
			d.protoEvent(m.nested())
		case 12:
			s.DroppedEvents = uint32(m.number(protowire.VarintType))
		case 13:
			d.protoLink(m.nested())
		case 15:
			protoStatus(m.nested(), s)
		case 16:
			m.number(protowire.Fixed32Type)
		}
	}
	s.Attributes, s.Events = d.closeList(mark), tail(d.events, firstEvent)
	if !couldBeSpan(s) {
		d.failProto(errNoSpan)
	}
}

// couldBeSpan rules out the other messages that have a span's wire types: a log record with only a body,
// and a gauge, whose data points read as a name that starts with their tag.
func couldBeSpan(s *span.Span) bool {
	return s.Start != 0 || s.End != 0 || s.Trace != span.TraceID{} && s.Span != span.ID{} && !strings.HasPrefix(s.Name, "\n")
}

func (d *decoder) protoEvent(m message) {
	var event span.Event
	mark := len(d.open)
	for m.next() {
		switch m.field {
		case 1:
			event.Time = int64(m.number(protowire.Fixed64Type))
		case 2:
			event.Name = m.text()
		case 3:
			d.protoAttribute(m.nested(), 0)
		case 4:
			m.number(protowire.VarintType)
		}
	}
	event.Attributes = d.closeList(mark)
	d.events = append(d.events, event)
	d.failProto(d.overLimit())
}

func (d *decoder) protoLink(m message) {
	var to span.Key
	mark := len(d.open)
	for m.next() {
		switch m.field {
		case 1:
			m.id(to.Trace[:])
		case 2:
			m.id(to.Span[:])
		case 3:
			m.bytes()
		case 4:
			d.protoAttribute(m.nested(), 0)
		case 5:
			m.number(protowire.VarintType)
		case 6:
			m.number(protowire.Fixed32Type)
		}
	}
	d.open = d.open[:mark]
}

func protoStatus(m message, s *span.Span) {
	for m.next() {
		switch m.field {
		case 2:
			s.StatusMessage = m.text()
		case 3:
			s.Failed = ptrace.StatusCode(m.number(protowire.VarintType)) == ptrace.StatusCodeError
		}
	}
}

func (d *decoder) protoLog(m message) {
	var log format.Log
	var observed int64
	mark := len(d.open)
	for m.next() {
		switch m.field {
		case 1:
			log.Time = int64(m.number(protowire.Fixed64Type))
		case 2, 7:
			m.number(protowire.VarintType)
		case 3:
			m.bytes()
		case 5:
			d.protoValue(m.nested(), &log.Body, "", 0)
		case 6:
			d.protoAttribute(m.nested(), 0)
		case 8:
			m.number(protowire.Fixed32Type)
		case 9:
			m.id(log.Trace[:])
		case 10:
			m.id(log.Span[:])
		case 11:
			observed = int64(m.number(protowire.Fixed64Type))
		case 12:
			log.Name = m.text()
		}
	}
	log.Attributes = d.closeList(mark)
	d.addLog(log, observed)
}

// protoAttribute adds a KeyValue to the innermost open list.
func (d *decoder) protoAttribute(m message, depth int) {
	d.protoDepth(depth)
	var item span.Attribute
	for m.next() {
		switch m.field {
		case 1:
			item.Key = m.text()
		case 2:
			d.protoValue(m.nested(), &item.Value, cmp.Or(item.Key, m.keyAhead()), depth+1)
		case 3:
			m.number(protowire.VarintType)
		}
	}
	d.protoAdd(item)
}

// keyAhead returns historyKey if that is all that is left of a KeyValue: pdata writes a key after its value.
func (m *message) keyAhead() string {
	if len(m.rest) == 2+len(historyKey) && string(m.rest[2:]) == historyKey && m.rest[0] == 1<<3|byte(protowire.BytesType) && int(m.rest[1]) == len(historyKey) {
		return historyKey
	}
	return ""
}

func (d *decoder) protoValue(m message, v *span.Value, key string, depth int) {
	d.protoDepth(depth)
	for m.next() {
		switch m.field {
		case 1:
			*v = d.protoString(m.bytes(), key)
		case 2:
			*v = span.BoolValue(m.number(protowire.VarintType) != 0)
		case 3:
			*v = span.IntValue(int64(m.number(protowire.VarintType)))
		case 4:
			*v = span.Value{Type: span.Double, Num: int64(m.number(protowire.Fixed64Type))}
		case 5:
			*v = d.protoItems(m.nested(), span.List, depth+1)
		case 6:
			*v = d.protoItems(m.nested(), span.Map, depth+1)
		case 7:
			*v = span.Value{Type: span.Bytes, Str: m.text()}
		case 8: // An index into a table of strings, which only profiles have.
			m.number(protowire.VarintType)
			*v = span.Value{}
		}
	}
}

func (d *decoder) protoString(text []byte, key string) span.Value {
	if isHistory(key, "", text) {
		return d.long.histories.get("", text)
	}
	return span.StringValue(d.strings.get(text))
}

func (d *decoder) protoItems(m message, of span.Type, depth int) span.Value {
	d.protoDepth(depth)
	mark := len(d.open)
	for m.next() {
		if m.field == 1 && of == span.Map {
			d.protoAttribute(m.nested(), depth+1)
		} else if m.field == 1 {
			var item span.Attribute
			d.protoValue(m.nested(), &item.Value, "", depth+1)
			d.protoAdd(item)
		}
	}
	return span.Value{Type: of, Items: d.closeList(mark)}
}

func (d *decoder) protoAdd(item span.Attribute) {
	d.open = append(d.open, item)
	d.failProto(d.overLimit())
}

func (d *decoder) protoDepth(depth int) {
	if depth >= limitProtoNesting {
		d.failProto(errNesting)
	}
}
