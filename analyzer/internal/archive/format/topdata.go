package format

import (
	"reflect"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spanmend/spanmend/internal/span"
)

// Traces returns the batch's spans as pdata, in the same order. Neighbours with the same resource and scope share them.
// They go by way of OTLP protobuf because pdata's setters would merge attributes that have the same key.
func (b *Batch) Traces() (ptrace.Traces, error) {
	if b.Original != nil {
		return *b.Original, nil
	}
	var request, scopes, spans message
	for i := range b.Spans {
		s := &b.Spans[i]
		spans = spans.bytes(2, spanMessage(s, b.details[i]))
		endsResource := i+1 == len(b.Spans) || b.details[i+1].NewResource || !reflect.DeepEqual(s.Resource, b.Spans[i+1].Resource)
		if endsResource || s.ScopeName != b.Spans[i+1].ScopeName || s.ScopeVersion != b.Spans[i+1].ScopeVersion {
			scopes, spans = scopes.bytes(2, spans.bytes(1, message{}.text(1, s.ScopeName).text(2, s.ScopeVersion))), spans[:0]
		}
		if endsResource {
			request, scopes = request.bytes(1, scopes.bytes(1, message{}.attributes(1, s.Resource))), scopes[:0]
		}
	}
	return (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(request)
}

func spanMessage(s *span.Span, d Details) message {
	m := message{}.bytes(1, s.Trace[:]).bytes(2, s.Span[:]).text(3, s.TraceState).bytes(4, s.Parent[:]).text(5, s.Name)
	m = m.varint(6, int64(d.Kind)).fixed64(7, s.Start).fixed64(8, s.End).attributes(9, s.Attributes).varint(10, int64(s.DroppedAttributes))
	for _, event := range s.Events {
		m = m.bytes(11, message{}.fixed64(1, event.Time).text(2, event.Name).attributes(3, event.Attributes))
	}
	for _, link := range d.Links {
		m = m.bytes(13, message{}.bytes(1, link.Trace[:]).bytes(2, link.Span[:]))
	}
	status := ptrace.StatusCodeUnset
	if s.Failed {
		status = ptrace.StatusCodeError
	} else if d.StatusOK {
		status = ptrace.StatusCodeOk
	}
	m = m.varint(12, int64(s.DroppedEvents)).varint(14, int64(d.DroppedLinks)).bytes(15, message{}.text(2, s.StatusMessage).varint(3, int64(status)))
	return protowire.AppendFixed32(protowire.AppendTag(m, 16, protowire.Fixed32Type), d.Flags)
}

// valueMessage returns an AnyValue.
func valueMessage(v span.Value) (m message) {
	switch v.Type {
	case span.String, span.OpenList:
		return m.text(1, v.Text())
	case span.Bool:
		return m.varint(2, v.Num)
	case span.Int:
		return m.varint(3, v.Num)
	case span.Double:
		return m.fixed64(4, v.Num)
	case span.List:
		var list message
		for _, item := range v.Items {
			list = list.bytes(1, valueMessage(item.Value))
		}
		return m.bytes(5, list)
	case span.Map:
		return m.bytes(6, message{}.attributes(1, v.Items))
	case span.Bytes:
		return m.text(7, v.Str)
	}
	return nil
}

// A message is a protobuf message being written. Each method appends a field, by its number in OTLP's trace.proto or common.proto.
type message []byte

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) text(field protowire.Number, value string) message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) varint(field protowire.Number, value int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) fixed64(field protowire.Number, value int64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), uint64(value))
}

func (m message) attributes(field protowire.Number, items span.Attributes) message {
	for _, item := range items {
		m = m.bytes(field, message{}.text(1, item.Key).bytes(2, valueMessage(item.Value)))
	}
	return m
}
