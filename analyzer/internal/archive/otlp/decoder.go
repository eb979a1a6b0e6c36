// Package otlp decodes OTLP requests, in JSON and in protobuf, straight into
// spans. It checks all of a request but keeps only what a span.Span holds.
//
// Format makes a decoder for each worker. json.go and proto.go walk a request in the two encodings,
// with jsonusual.go as a fast path for attributes. recognize.go has the keys by which package frame
// finds requests in a file, and cut.go closes a request that ends early.
//
// Agent traces repeat themselves: most of a call's bytes are the tools, the system prompt and the
// messages of the call before. A decoder therefore remembers recent strings (strings.go)
// and message histories (history.go), and compares bytes where it would have to unescape and allocate.
package otlp

import (
	"cmp"
	"errors"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/span"
)

// Format is OTLP's entry in the table of formats.
var Format = &format.Format{
	Name:       "OTLP/JSON, OTLP protobuf and Tempo JSON",
	Claims:     OpensRequest,
	NewDecoder: func(options format.Options) format.Decoder { return newDecoder(options) },
}

// keptItems is the largest slice that is kept for the next record.
const keptItems = 1 << 16

var (
	errTwice = errors.New("a field is given twice")
	// errUnknown is for damage that hits the key or tag of a list of spans, which would otherwise be skipped like any unknown field.
	errUnknown = errors.New("an unknown field stands where spans belong")
)

type decoder struct {
	batch format.Batch
	// open holds the attributes of the lists that are being read, innermost
	// last, and closed those of finished lists, each list in one piece.
	open, closed span.Attributes
	events       []span.Event

	// afterKey has, by a hash of a key, the JSON attribute that last followed it. lastKey is the hash of the latest key.
	afterKey [256]likelyAttribute
	lastKey  uint8

	strings stringTable
	long    longStrings
	json    jsonscan.Scanner
	// rewrite asks for Batch.Original. edited then collects a JSON request's traces in the spelling that pdata reads.
	rewrite bool
	edited  []byte
	// protoErr is the first error in a protobuf request.
	protoErr error
}

func newDecoder(options format.Options) *decoder {
	return &decoder{
		strings: stringTable{budget: options.Memory},
		long:    longStrings{budget: options.Memory, histories: historyTable{budget: options.Memory}},
		json:    jsonscan.Scanner{Editing: options.Rewrite},
		rewrite: options.Rewrite,
	}
}

func (d *decoder) Decode(r format.Record) (*format.Batch, error) {
	var err error
	if r.Form == format.Proto {
		err = d.decodeProto(r.Data)
	} else {
		err = d.decodeJSON(r.Data, r.List)
	}
	if err == nil && d.rewrite && len(d.batch.Spans) > 0 {
		d.batch.Original = new(ptrace.Traces)
		*d.batch.Original, err = d.unmarshal(r)
	}
	if err != nil {
		return nil, err
	}
	return &d.batch, nil
}

// unmarshal has pdata read the record that was just decoded, with all its fields.
func (d *decoder) unmarshal(r format.Record) (ptrace.Traces, error) {
	if r.Form == format.Proto {
		return (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(r.Data)
	}
	return (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(append(d.edited, "]}"...))
}

func (d *decoder) Release() {
	d.batch = format.Batch{Spans: emptied(d.batch.Spans), Logs: emptied(d.batch.Logs)}
	d.open, d.closed, d.events = emptied(d.open), emptied(d.closed), emptied(d.events)
	d.json.Reset(nil)
	d.edited, d.protoErr = nil, nil
}

func emptied[S ~[]E, E any](items S) S {
	if cap(items) > keptItems {
		return nil
	}
	clear(items)
	return items[:0]
}

// closeList ends the list that began when len(d.open) was mark.
func (d *decoder) closeList(mark int) span.Attributes {
	start := len(d.closed)
	d.closed = append(d.closed, d.open[mark:]...)
	d.open = d.open[:mark]
	return tail(d.closed, start)
}

// tail returns items from start on, safe from appends, or nil if there are none.
func tail[S ~[]E, E any](items S, start int) S {
	if start == len(items) {
		return nil
	}
	return items[start:len(items):len(items)]
}

// overLimit tells whether the record has grown past a limit.
func (d *decoder) overLimit() error {
	return format.CheckLimits(len(d.batch.Spans)+len(d.batch.Logs)+len(d.events), len(d.open)+len(d.closed))
}

// setResource gives the spans from first on their resource, which may come after them in a request.
func (d *decoder) setResource(first int, resource span.Attributes) {
	for i := first; i < len(d.batch.Spans); i++ {
		d.batch.Spans[i].Resource = resource
	}
}

// A scope is what spans keep of their instrumentation scope.
type scope struct{ name, version string }

func (d *decoder) setScope(first int, s scope) {
	for i := first; i < len(d.batch.Spans); i++ {
		d.batch.Spans[i].ScopeName, d.batch.Spans[i].ScopeVersion = s.name, s.version
	}
}

// addLog completes a log record: older producers name it by an attribute, and some record only the time at which it was observed.
func (d *decoder) addLog(log format.Log, observed int64) {
	if log.Name == "" {
		log.Name = log.Attributes.Get("event.name").Text()
	}
	log.Time = cmp.Or(log.Time, observed)
	d.batch.Logs = append(d.batch.Logs, log)
}
