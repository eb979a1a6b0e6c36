// Package jaeger reads the JSON of Jaeger's query API and UI: a response with its traces under "data", or one bare trace.
//
// A record is unmarshalled into Jaeger's model (model.go), and each span is then converted (convert.go). That undoes the
// mapping by which Jaeger stores OpenTelemetry spans: kind, status, scope and trace state move from tags back to their fields.
package jaeger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/jsonscan"
)

// Format is Jaeger's entry in the table of formats.
var Format = &format.Format{
	Name: "Jaeger JSON",
	Claims: func(text []byte) bool {
		return bytes.Contains(text, []byte(`"operationName"`)) && bytes.Contains(text, []byte(`"spanID"`))
	},
	List:       listKey,
	NewDecoder: func(format.Options) format.Decoder { return decoder{} },
}

const listKey = "data"

type decoder struct{}

func (decoder) Release() {}

func (decoder) Decode(r format.Record) (*format.Batch, error) { return decode(r.Data, nil) }

// Salvage implements format.Salvager. Jaeger writes a trace's processes after its spans, so those of a cut trace usually lack theirs.
func (decoder) Salvage(cut format.Record) (*format.Batch, format.Salvaged) {
	whole, size, _ := format.CloseJSON(cut, func(key string) bool { return key == listKey })
	salvaged := format.Salvaged{Bytes: size}
	batch, _ := decode(whole.Data, &salvaged) // The record is listed as damage in any case.
	return batch, salvaged
}

// decode reads a record. If that was cut, it counts the spans that lack their process, which is otherwise an error.
func decode(data []byte, cut *format.Salvaged) (*format.Batch, error) {
	var s jsonscan.Scanner
	if s.Reset(data); !holdsSpans(&s, false) {
		return nil, format.ErrForeign
	}
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("the Jaeger field %s holds a JSON %s", strings.ToLower(mismatch.Field), mismatch.Value)
		}
		return nil, err
	}
	var c converter
	for _, t := range append(doc.Data, doc.trace) {
		for _, s := range t.Spans {
			from := cmp.Or(s.Process, t.Processes[s.ProcessID])
			lost := from == nil && s.ProcessID != ""
			if s.TraceID == "" || s.SpanID == "" || lost && cut == nil {
				return nil, errors.New("a Jaeger span lacks its ids or its process")
			}
			if lost {
				cut.NoResource++
			}
			c.add(s, from)
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	return &c.batch, nil
}

// holdsSpans looks for a span with an operation name, which other tools' lists of spans do not have.
func holdsSpans(s *jsonscan.Scanner, isSpan bool) bool {
	if s.Peek() != '{' {
		s.Skip()
		return false
	}
	for key := range s.Members() {
		switch name := string(key); {
		case isSpan && name == "operationName":
			return true
		case (name == listKey || name == "spans") && s.Peek() == '[':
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
