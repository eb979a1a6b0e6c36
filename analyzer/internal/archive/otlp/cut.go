package otlp

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
)

// Salvage implements format.Salvager. It closes the request after its last complete span, and decodes that like any other.
func (d *decoder) Salvage(cut format.Record) (*format.Batch, format.Salvaged) {
	closeRequest := closeJSON
	if cut.Cut == format.Proto {
		closeRequest = closeProto
	}
	whole, salvaged := closeRequest(cut)
	if batch, err := d.Decode(whole); err == nil && len(batch.Spans) > 0 {
		return batch, salvaged
	}
	return nil, format.Salvaged{}
}

func closeJSON(cut format.Record) (whole format.Record, s format.Salvaged) {
	var open []format.OpenObject
	whole, s.Bytes, open = format.CloseJSON(cut, func(key string) bool { return signalOf[key] == traceSignal || Wraps(key) || isScopeList(key) })
	for _, o := range open {
		if IsList(o.Key) && !slices.Contains(o.Members, "resource") {
			s.NoResource = o.Spans
		}
		if isScopeList(o.Key) && !slices.ContainsFunc(o.Members, isScope) {
			s.NoScope = o.Spans
		}
	}
	return whole, s
}

// The messages that hold a span, outermost first.
const (
	inRequest = iota
	inResourceSpans
	inScopeSpans
)

func closeProto(cut format.Record) (whole format.Record, s format.Salvaged) {
	whole.Form = format.Proto
	whole.Data, s.Bytes, _ = closeMessage(cut.Data, inRequest, &s)
	return whole, s
}

// closeMessage returns the complete fields of a message at some level, with a cut child closed in turn. size
// is how much of data they take. Below the request, field 1 is the resource or the scope, and field 2 a child.
func closeMessage(data []byte, level int, s *format.Salvaged) (closed []byte, size, spans int) {
	child, described := protowire.Number(2), false
	if level == inRequest {
		child = 1
	}
	for {
		field, wire, n := protowire.ConsumeField(data[size:])
		if n < 0 {
			break
		}
		if field == child && wire == protowire.BytesType {
			spans += countSpans(payloadOf(data[size:size+n]), level+1)
		}
		described, size = described || field == 1, size+n
	}
	closed = data[:size:size]
	if field, wire, n := protowire.ConsumeTag(data[size:]); n > 0 && field == child && wire == protowire.BytesType && level < inScopeSpans {
		payload := payloadOf(data[size:])
		if inner, innerSize, innerSpans := closeMessage(payload, level+1, s); innerSpans > 0 {
			closed = protowire.AppendBytes(protowire.AppendTag(closed, child, wire), inner)
			size, spans = len(data)-len(payload)+innerSize, spans+innerSpans
		}
	}
	if !described && level == inResourceSpans {
		s.NoResource = spans
	} else if !described && level == inScopeSpans {
		s.NoScope = spans
	}
	return closed, size, spans
}

// countSpans counts the spans in a complete message at some level.
func countSpans(message []byte, level int) int {
	if level > inScopeSpans {
		return 1
	}
	_, _, spans := closeMessage(message, level, new(format.Salvaged))
	return spans
}

// payloadOf returns what follows the tag and the length of a length-delimited field.
func payloadOf(field []byte) []byte {
	for range 2 {
		_, n := protowire.ConsumeVarint(field)
		if n < 0 {
			return nil
		}
		field = field[n:]
	}
	return field
}
