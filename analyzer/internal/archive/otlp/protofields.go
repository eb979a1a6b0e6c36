package otlp

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

var errWire = errors.New("a protobuf field is malformed or runs past the end of its message")

// A message reads the fields of one protobuf message.
type message struct {
	d    *decoder
	rest []byte

	// The field that next has read.
	field   protowire.Number
	wire    protowire.Type
	scalar  uint64
	payload []byte
}

func (d *decoder) failProto(err error) {
	if d.protoErr == nil {
		d.protoErr = err
	}
}

// next reads a field. It is false at the end of the message, and after any error in the request.
func (m *message) next() bool {
	rest := m.rest
	if len(rest) == 0 || m.d.protoErr != nil {
		return false
	}
	// Most fields are short strings and messages, with a tag and a length of one byte each.
	// Reading those here saves about 3% of the instructions of a whole analysis.
	if len(rest) > 1 && rest[0]&0x87 == byte(protowire.BytesType) && rest[0] > 7 && rest[1] < 0x80 && int(rest[1]) <= len(rest)-2 {
		end := 2 + int(rest[1])
		m.field, m.wire, m.payload, m.rest = protowire.Number(rest[0]>>3), protowire.BytesType, rest[2:end], rest[end:]
		return true
	}
	var tagBytes int
	m.field, m.wire, tagBytes = protowire.ConsumeTag(rest)
	n := -1
	if tagBytes > 0 && m.field.IsValid() {
		rest = rest[tagBytes:]
		n = m.value(rest)
	}
	if n < 0 {
		m.d.failProto(errWire)
		return false
	}
	m.rest = rest[n:]
	return true
}

// value reads a field's value and returns its length, or a negative number. OTLP has no groups.
func (m *message) value(data []byte) (n int) {
	switch m.wire {
	case protowire.BytesType:
		m.payload, n = protowire.ConsumeBytes(data)
	case protowire.VarintType:
		m.scalar, n = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		m.scalar, n = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		_, n = protowire.ConsumeFixed32(data) // Only flags have this type, and they are not kept.
	default:
		return -1
	}
	return n
}

func (m *message) wrongType() {
	m.d.failProto(fmt.Errorf("protobuf field %d has the wrong wire type", m.field))
}

// number returns the field as a number of the given wire type.
func (m *message) number(wire protowire.Type) uint64 {
	if m.wire != wire {
		m.wrongType()
	}
	return m.scalar
}

func (m *message) bytes() []byte {
	if m.wire != protowire.BytesType {
		m.wrongType()
		return nil
	}
	return m.payload
}

func (m *message) text() string { return m.d.strings.get(m.bytes()) }

func (m *message) nested() message { return message{d: m.d, rest: m.bytes()} }

func (m *message) id(id []byte) {
	raw := m.bytes()
	if len(raw) != 0 && len(raw) != len(id) {
		m.d.failProto(fmt.Errorf("an id has %d bytes instead of %d", len(raw), len(id)))
	}
	clear(id)
	copy(id, raw)
}
