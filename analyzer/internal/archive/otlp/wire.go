package otlp

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The wire types of protobuf, without the groups that OTLP never had.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

var errWire = errors.New("a protobuf field is malformed or runs past the end of its message")

// A message reads the fields of one protobuf message.
type message struct {
	d    *Decoder
	rest []byte

	// The field that next has read.
	field   uint64
	wire    byte
	scalar  uint64
	payload []byte
}

func (d *Decoder) failProto(err error) {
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
	if len(rest) > 1 && rest[0]&0x87 == wireBytes && rest[0] > 7 && rest[1] < 0x80 && int(rest[1]) <= len(rest)-2 {
		end := 2 + int(rest[1])
		m.field, m.wire, m.payload, m.rest = uint64(rest[0]>>3), wireBytes, rest[2:end], rest[end:]
		return true
	}
	tag, n := binary.Uvarint(rest)
	m.field, m.wire = tag>>3, byte(tag&7)
	if n <= 0 || m.field == 0 || m.field >= 1<<29 || !m.value(rest[n:]) {
		m.d.failProto(errWire)
		return false
	}
	return true
}

func (m *message) value(rest []byte) bool {
	var n int
	switch {
	case m.wire == wireVarint || m.wire == wireBytes:
		m.scalar, n = binary.Uvarint(rest)
	case m.wire == wireFixed64 && len(rest) >= 8:
		m.scalar, n = binary.LittleEndian.Uint64(rest), 8
	case m.wire == wireFixed32 && len(rest) >= 4:
		m.scalar, n = uint64(binary.LittleEndian.Uint32(rest)), 4
	}
	if n <= 0 {
		return false
	}
	m.rest = rest[n:]
	if m.wire == wireBytes {
		if m.scalar > uint64(len(m.rest)) {
			return false
		}
		m.payload, m.rest = m.rest[:m.scalar], m.rest[m.scalar:]
	}
	return true
}

func (m *message) wrongType() {
	m.d.failProto(fmt.Errorf("protobuf field %d has the wrong wire type", m.field))
}

// number returns the field as a number of the given wire type.
func (m *message) number(wire byte) uint64 {
	if m.wire != wire {
		m.wrongType()
	}
	return m.scalar
}

func (m *message) bytes() []byte {
	if m.wire != wireBytes {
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
