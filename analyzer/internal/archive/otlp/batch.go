// Package otlp decodes OTLP requests, in JSON and in protobuf, straight into
// spans. It checks all of a request but keeps only what a span.Span holds.
//
// Agent traces repeat themselves: most of a call's bytes are the tools, the
// system prompt and the history of the call before. A Decoder therefore
// remembers recent strings, and compares where it would have to unescape and allocate.
package otlp

import (
	"errors"
	"fmt"

	"github.com/spanmend/spanmend/internal/jsonscan"
	"github.com/spanmend/spanmend/internal/span"
)

// These bound the memory that one record can ask for.
const (
	limitSpans  = 1_000_000 // with events and log records
	limitValues = 10_000_000
)

// keptItems is the largest slice that is kept for the next record.
const keptItems = 1 << 16

// ErrForeign says that a JSON value is well formed but no OTLP request.
var ErrForeign = errors.New("JSON that holds no telemetry in a known format")

var (
	errSpans  = fmt.Errorf("more than the limit of %d spans, events and log records in one record", limitSpans)
	errValues = fmt.Errorf("more than the limit of %d attribute values in one record", limitValues)
	errTwice  = errors.New("a field is given twice")
	// errUnknown keeps spans from vanishing, as unknown fields do, when damage hits their key or tag.
	errUnknown = errors.New("an unknown field stands where spans belong")
)

// A Batch is the content of one request. It is valid until its Decoder is used again.
type Batch struct {
	Spans []span.Span
	Logs  []Log
	// Metrics is true if the request holds metrics, which are not decoded.
	Metrics bool
}

// A Log is a log record with the ids that it names, which may be zero.
type Log struct {
	span.Key
	span.Event
}

// A Decoder decodes one request after another, on one goroutine.
type Decoder struct {
	batch Batch
	// open holds the attributes of the lists that are being read, innermost
	// last, and closed those of finished lists, each list in one piece.
	open, closed span.Attributes
	events       []span.Event

	keys    keyTable
	strings stringTable
	history history
	json    jsonscan.Scanner
	// canonical is the request's traces as pdata reads them, while json.Editing is set.
	canonical []byte
	// protoErr is the first error in a protobuf request.
	protoErr error
}

// NewDecoder returns a Decoder that remembers about memory bytes of recent strings.
func NewDecoder(memory int) *Decoder {
	return &Decoder{strings: stringTable{budget: memory}, history: history{budget: memory, lists: listTable{budget: memory}}}
}

// Release lets go of the last request and its Batch.
func (d *Decoder) Release() {
	d.batch = Batch{Spans: emptied(d.batch.Spans), Logs: emptied(d.batch.Logs)}
	d.open, d.closed, d.events = emptied(d.open), emptied(d.closed), emptied(d.events)
	d.json.Reset(nil)
	d.canonical, d.protoErr = nil, nil
}

func emptied[S ~[]E, E any](items S) S {
	if cap(items) > keptItems {
		return nil
	}
	clear(items)
	return items[:0]
}

// closeList ends the list that began when len(d.open) was mark.
func (d *Decoder) closeList(mark int) span.Attributes {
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
func (d *Decoder) overLimit() error {
	if len(d.open)+len(d.closed) > limitValues {
		return errValues
	}
	if len(d.batch.Spans)+len(d.batch.Logs)+len(d.events) > limitSpans {
		return errSpans
	}
	return nil
}

// setResource gives the spans from first on their resource, which may come after them in a request.
func (d *Decoder) setResource(first int, resource span.Attributes) {
	for i := first; i < len(d.batch.Spans); i++ {
		d.batch.Spans[i].Resource = resource
	}
}

// A scope is what spans keep of their instrumentation scope.
type scope struct{ name, version string }

func (d *Decoder) setScope(first int, s scope) {
	for i := first; i < len(d.batch.Spans); i++ {
		d.batch.Spans[i].ScopeName, d.batch.Spans[i].ScopeVersion = s.name, s.version
	}
}

// addLog completes a log record: older producers name it by an attribute, and some record only when they saw it.
func (d *Decoder) addLog(log Log, observed int64) {
	if log.Name == "" {
		log.Name = log.Attributes.Get("event.name").Text()
	}
	if log.Time == 0 {
		log.Time = observed
	}
	d.batch.Logs = append(d.batch.Logs, log)
}
