// Package flat reads spans that are each one JSON object, with no request around them: those of Python's SDK and its
// console exporter, of Strands evals, of CloudWatch and of Phoenix. They stand alone, or in a list under "spans" or "data".
//
// The writers differ mostly in the names of the fields, so record.go reads them all. phoenix.go undoes
// what Phoenix does to attributes, mlflow.go finds such spans in MLflow's traces, and console.go
// tells the console exporter's records from the program's own output.
package flat

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/rawjson"
	"github.com/spanmend/spanmend/internal/span"
)

// Format is the entry of flat spans in the table of formats.
var Format = &format.Format{
	Name:       "Flat spans: Python's console exporter, Phoenix, Strands evals, CloudWatch",
	Claims:     claims,
	List:       "data",
	Printed:    printed,
	NewDecoder: func(format.Options) format.Decoder { return &decoder{} },
}

// claims looks for a span or a log record in the value that text starts with, and in each later one that starts a line.
func claims(text []byte) bool {
	var s jsonscan.Scanner
	for s.Reset(text); !shape.Found(&s); s.Reset(text) {
		at := bytes.Index(text, []byte("\n{"))
		if at < 0 {
			return false
		}
		text = text[at+1:]
	}
	return true
}

// shape is that of a span or a log record: a span id and a time. Phoenix's dataframe as JSON columns has an object for the time.
var shape = format.Shape{
	Lists: []string{"spans", "data"},
	Marks: func(key string, value []byte) (id, time bool) {
		return holdsSpanID(key), !bytes.HasPrefix(value, []byte("{")) && (slices.Contains(startKeys, key) || slices.Contains(observedKeys, key))
	},
}

func holdsSpanID(key string) bool { return key == "context" || slices.Contains(spanIDKeys, key) }

type decoder struct{ json rawjson.Parser }

func (d *decoder) Release() { d.json.Reset() }

func (d *decoder) Decode(r format.Record) (*format.Batch, error) {
	items, session, err := itemsOf(r.Data)
	if err != nil {
		return nil, err
	}
	var batch format.Batch
	var foreign int
	for _, item := range items {
		// Each item has its own copy, so that a string that is kept does not hold the whole list in memory.
		d.json.Reset()
		v, err := d.json.Parse(string(item))
		switch {
		case err != nil:
		case isSpan(v):
			err = addSpan(&batch, v)
		case isLog(v):
			err = addLog(&batch, v)
		default:
			foreign++
		}
		if err != nil {
			return nil, err
		}
	}
	switch foreign {
	case len(items):
		return nil, format.ErrForeign
	case 0:
		setSession(batch.Spans, session)
		return &batch, nil
	}
	return nil, fmt.Errorf("%d of the %d entries in the list of spans lack a span id or a start time", foreign, len(items))
}

// Salvage implements format.Salvager for a list under "spans". One under "data" is split before it gets here.
func (d *decoder) Salvage(cut format.Record) (*format.Batch, format.Salvaged) {
	return format.DecodeClosed(d, cut, func(string) bool { return false })
}

// itemsOf returns the entries of a record's list with the session that it names, or else the record itself.
func itemsOf(record []byte) (items [][]byte, session string, err error) {
	var s jsonscan.Scanner
	s.Reset(record)
	single := false
	for key := range s.Members() {
		switch name := string(key); {
		case slices.Contains(shape.Lists, name) && s.Peek() == '[':
			for range s.Elements() {
				start := s.Pos
				s.Skip()
				items = append(items, record[start:s.Pos])
			}
		case name == "session_id" && s.Peek() == '"':
			session = string(s.Text())
		default:
			single = single || holdsSpanID(name)
			s.Skip()
		}
	}
	s.End()
	if single {
		items = [][]byte{record}
	}
	_, err = s.Err()
	return items, session, err
}

// setSession puts a list's spans in its session, unless any of them names a conversation itself.
func setSession(spans []span.Span, session string) {
	if session == "" || slices.ContainsFunc(spans, func(s span.Span) bool { return genai.ConversationID(&s) != "" }) {
		return
	}
	for i := range spans {
		spans[i].Attributes.Add("session.id", span.StringValue(session))
	}
}
