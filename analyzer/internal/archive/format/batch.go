package format

import (
	"fmt"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/span"
)

// These bound the memory that one record can ask for.
const (
	limitSpans  = 1_000_000 // with events and log records
	limitValues = 10_000_000
)

var (
	errSpans  = fmt.Errorf("more than the limit of %d spans, events and log records in one record", limitSpans)
	errValues = fmt.Errorf("more than the limit of %d attribute values in one record", limitValues)
)

// CheckLimits returns an error if so many spans, events and log records, or so many attribute values, are too many for a batch.
func CheckLimits(items, values int) error {
	if values > limitValues {
		return errValues
	}
	if items > limitSpans {
		return errSpans
	}
	return nil
}

// A Batch is the content of one record. OTLP's decoder sets its fields; other formats start from the zero Batch and call Add.
type Batch struct {
	Spans []span.Span
	Logs  []Log
	// Metrics is true if the record holds metrics, which are not decoded.
	Metrics bool
	// Original has the same spans with all their fields, if the record is OTLP and Options.Rewrite is set.
	Original *ptrace.Traces

	// details has an entry for each span that was added, and events and values count what those spans hold.
	details        []Details
	events, values int
}

// A Log is a log record with the ids that it names, which may be zero.
type Log struct {
	span.Key
	span.Event
}

// Details holds the fields of a span that no analysis reads, but that annotate writes. All are optional.
type Details struct {
	Kind ptrace.SpanKind
	// StatusOK is true for the status OK. It counts only if the span has not Failed.
	StatusOK            bool
	Flags, DroppedLinks uint32
	Links               []span.Key
	// NewResource keeps the span's resource apart from that of the span before, even if their attributes are equal.
	NewResource bool
}

// Add appends a span. It returns an error if the batch has grown past a limit.
func (b *Batch) Add(s span.Span, details Details) error {
	b.Spans, b.details = append(b.Spans, s), append(b.details, details)
	b.events += len(s.Events)
	b.values += len(s.Attributes)
	for _, event := range s.Events {
		b.values += len(event.Attributes)
	}
	if details.NewResource {
		b.values += len(s.Resource)
	}
	return CheckLimits(len(b.Spans)+len(b.Logs)+b.events, b.values)
}
