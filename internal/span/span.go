// Package span is the small view of a span that the rest of spanmend reads.
// The collector fills it from pdata and the analyzer from its own readers, so
// both feed the same code. Attribute values are in value.go, and package pspan converts from and to pdata.
//
// A Span and its slices belong to whoever filled it, who may reuse them after
// the call that was given the span returns. Its strings never change and may be kept.
package span

import (
	"encoding/hex"
	"strings"
)

// A TraceID identifies a trace.
type TraceID [16]byte

// String returns the id in lower-case hex.
func (id TraceID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText returns the id in lower-case hex.
func (id TraceID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *TraceID) UnmarshalText(text []byte) error { return decodeID(id[:], text) }

// An ID identifies a span within its trace. The zero ID means none.
type ID [8]byte

// String returns the id in lower-case hex.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText returns the id in lower-case hex.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *ID) UnmarshalText(text []byte) error { return decodeID(id[:], text) }

// Digits returns an id that a user typed or pasted as String writes it. Tracing tools show ids in either case, and some with "0x" or as a UUID.
func Digits(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(text), "0x"), "-", "")
}

func decodeID(id, text []byte) error {
	if len(text) != 2*len(id) {
		return hex.ErrLength
	}
	_, err := hex.Decode(id, text)
	return err
}

// A Key identifies a span among all traces.
type Key struct {
	Trace TraceID
	Span  ID
}

// A Span is one span with its resource and scope.
type Span struct {
	Key
	Parent ID
	Name   string
	// Start and End are Unix nanoseconds.
	Start, End int64
	TraceState string
	// Failed is true for the status ERROR.
	Failed        bool
	StatusMessage string

	Attributes        Attributes
	DroppedAttributes uint32
	Events            []Event
	DroppedEvents     uint32

	Resource                Attributes
	ScopeName, ScopeVersion string
}

// An Event is a span event, or a log record that was joined to its span.
type Event struct {
	// Name is, for a log record, its event name field or else its event.name attribute.
	Name       string
	Time       int64
	Attributes Attributes
	// Body is empty for a span event.
	Body Value
}
