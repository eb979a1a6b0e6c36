package otlp

import (
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/span"
)

// decodeJSON decodes a request or, if list is not empty, one element of a request's list of that name.
func (d *decoder) decodeJSON(data []byte, list string) error {
	d.Release()
	d.json.Reset(data)
	switch {
	case list == "":
		if !d.jsonRequest(true) && d.jsonEnd() == nil {
			return format.ErrForeign
		}
	case IsList(list):
		d.jsonElement(signalOf[list])
	default:
		return format.ErrForeign
	}
	return d.jsonEnd()
}

// jsonEnd returns the first error in the record, which must end here.
func (d *decoder) jsonEnd() error {
	d.json.End()
	if pos, err := d.json.Err(); err != nil {
		return fmt.Errorf("%w at byte %d of the record", err, pos)
	}
	return nil
}

// jsonRequest tells whether the object was a request. An empty one is, since that is how a request without content is written.
func (d *decoder) jsonRequest(outermost bool) (known bool) {
	empty := outermost
	for key := range d.json.Members() {
		empty = false
		if of := signalOf[string(key)]; of != noSignal && d.json.Peek() == '[' {
			known = true
			for range d.json.Elements() {
				d.jsonElement(of)
			}
		} else if outermost && Wraps(string(key)) && d.json.Peek() == '{' {
			known = d.jsonRequest(false) || known
		} else {
			d.json.Skip()
		}
	}
	return known || empty
}

func (d *decoder) jsonElement(of signal) {
	switch of {
	case traceSignal:
		start := d.json.Pos
		d.jsonResourceSpans()
		if d.json.Editing {
			separator := ","
			if d.edited == nil {
				separator = `{"resourceSpans":[`
			}
			d.edited = d.json.AppendEdited(append(d.edited, separator...), start)
		}
	case logSignal:
		d.jsonResourceLogs()
	default:
		d.batch.Metrics = true
		d.json.Skip()
	}
}

func (d *decoder) jsonResourceSpans() {
	first := len(d.batch.Spans)
	var resource span.Attributes
	var unknownList bool
	for key := range d.json.Members() {
		switch name := string(key); {
		case name == "resource":
			d.jsonResource(&resource)
		case isScopeList(name):
			d.json.Rename("scopeSpans")
			for range d.json.Elements() {
				d.jsonScopeSpans()
			}
		case name == "schemaUrl", name == "schema_url":
			d.json.Text()
		default:
			unknownList = d.jsonUnknown() || unknownList
		}
	}
	if unknownList && first == len(d.batch.Spans) {
		d.json.Fail(errUnknown)
	}
	d.setResource(first, resource)
}

// jsonUnknown drops a member that OTLP does not define, and tells whether it was a list of objects.
func (d *decoder) jsonUnknown() bool {
	start := d.json.Pos
	objects := d.json.Take("[") && d.json.Peek() == '{'
	d.json.Pos = start
	d.json.Drop()
	return objects
}

func (d *decoder) jsonResource(attributes *span.Attributes) {
	for key := range d.json.Members() {
		switch string(key) {
		case "entityRefs", "entity_refs":
			for range d.json.Elements() {
				d.jsonEntity()
			}
		default:
			d.jsonSharedMember(key, attributes)
		}
	}
}

func (d *decoder) jsonEntity() {
	for key := range d.json.Members() {
		switch string(key) {
		case "schemaUrl", "schema_url", "type":
			d.json.Text()
		case "idKeys", "id_keys", "descriptionKeys", "description_keys":
			for range d.json.Elements() {
				d.json.Text()
			}
		default:
			d.json.Drop()
		}
	}
}

// jsonSharedMember reads the members that all messages with attributes share, and drops any other.
func (d *decoder) jsonSharedMember(key []byte, attributes *span.Attributes) {
	switch string(key) {
	case "attributes":
		d.jsonAttributes(attributes)
	case "droppedAttributesCount", "dropped_attributes_count":
		d.jsonCount()
	default:
		d.json.Drop()
	}
}

func (d *decoder) jsonScopeSpans() {
	first := len(d.batch.Spans)
	var from scope
	var unknownList bool
	for key := range d.json.Members() {
		switch name := string(key); {
		case isScope(name):
			d.json.Rename("scope")
			d.jsonScope(&from)
		case name == "spans":
			for range d.json.Elements() {
				d.batch.Spans = append(d.batch.Spans, span.Span{})
				d.jsonSpan(&d.batch.Spans[len(d.batch.Spans)-1])
				d.jsonLimits()
			}
		case name == "schemaUrl", name == "schema_url":
			d.json.Text()
		default:
			unknownList = d.jsonUnknown() || unknownList
		}
	}
	if unknownList && first == len(d.batch.Spans) {
		d.json.Fail(errUnknown)
	}
	d.setScope(first, from)
}

func (d *decoder) jsonScope(s *scope) {
	for key := range d.json.Members() {
		switch string(key) {
		case "name":
			s.name = d.jsonName()
		case "version":
			s.version = d.jsonName()
		default:
			d.jsonSharedMember(key, new(span.Attributes))
		}
	}
}

func (d *decoder) jsonSpan(s *span.Span) {
	firstEvent := len(d.events)
	for key := range d.json.Members() {
		switch string(key) {
		case "traceId", "trace_id":
			d.jsonID(s.Trace[:])
		case "spanId", "span_id":
			d.jsonID(s.Span[:])
		case "parentSpanId", "parent_span_id":
			d.jsonID(s.Parent[:])
		case "traceState", "trace_state":
			s.TraceState = d.jsonName()
		case "name":
			s.Name = d.jsonName()
		case "kind":
			d.jsonEnum(spanKinds)
		case "startTimeUnixNano", "start_time_unix_nano":
			s.Start = d.jsonTime()
		case "endTimeUnixNano", "end_time_unix_nano":
			s.End = d.jsonTime()
		case "attributes":
			d.jsonAttributes(&s.Attributes)
		case "droppedAttributesCount", "dropped_attributes_count":
			s.DroppedAttributes = d.jsonCount()
		case "events":
			for range d.json.Elements() {
				d.jsonEvent()
			}
		case "droppedEventsCount", "dropped_events_count":
			s.DroppedEvents = d.jsonCount()
		case "links":
			for range d.json.Elements() {
				d.jsonLink()
			}
		case "flags", "droppedLinksCount", "dropped_links_count":
			d.jsonCount()
		case "status":
			d.jsonStatus(s)
		default:
			d.json.Drop()
		}
	}
	s.Events = tail(d.events, firstEvent)
}

func (d *decoder) jsonEvent() {
	var event span.Event
	for key := range d.json.Members() {
		switch string(key) {
		case "name":
			event.Name = d.jsonName()
		case "timeUnixNano", "time_unix_nano":
			event.Time = d.jsonTime()
		default:
			d.jsonSharedMember(key, &event.Attributes)
		}
	}
	d.events = append(d.events, event)
	d.jsonLimits()
}

func (d *decoder) jsonLink() {
	var to span.Key
	for key := range d.json.Members() {
		switch string(key) {
		case "traceId", "trace_id":
			d.jsonID(to.Trace[:])
		case "spanId", "span_id":
			d.jsonID(to.Span[:])
		case "traceState", "trace_state":
			d.json.Text()
		case "flags":
			d.jsonCount()
		default:
			d.jsonSharedMember(key, new(span.Attributes))
		}
	}
}

func (d *decoder) jsonStatus(s *span.Span) {
	for key := range d.json.Members() {
		switch string(key) {
		case "code":
			s.Failed = d.jsonEnum(statusCodes) == int64(ptrace.StatusCodeError)
		case "message":
			s.StatusMessage = d.jsonName()
		default:
			d.json.Drop()
		}
	}
}

func (d *decoder) jsonResourceLogs() {
	d.jsonLists(d.jsonScopeLogs, "scopeLogs", "scope_logs", "instrumentationLibraryLogs", "instrumentation_library_logs")
}

func (d *decoder) jsonScopeLogs() { d.jsonLists(d.jsonLog, "logRecords", "log_records") }

// jsonLists reads each element of an object's lists under the given keys, and skips its other members.
func (d *decoder) jsonLists(element func(), keys ...string) {
	for key := range d.json.Members() {
		if !slices.Contains(keys, string(key)) {
			d.json.Skip()
			continue
		}
		for range d.json.Elements() {
			element()
		}
	}
}

func (d *decoder) jsonLog() {
	var log format.Log
	var observed int64
	for key := range d.json.Members() {
		switch string(key) {
		case "traceId", "trace_id":
			d.jsonID(log.Trace[:])
		case "spanId", "span_id":
			d.jsonID(log.Span[:])
		case "eventName", "event_name":
			log.Name = d.jsonName()
		case "timeUnixNano", "time_unix_nano":
			log.Time = d.jsonTime()
		case "observedTimeUnixNano", "observed_time_unix_nano":
			observed = d.jsonTime()
		case "body":
			d.jsonValue(&log.Body, "")
		default:
			d.jsonSharedMember(key, &log.Attributes)
		}
	}
	d.addLog(log, observed)
	d.jsonLimits()
}

func (d *decoder) jsonLimits() { d.jsonCheck(d.overLimit()) }

// jsonCheck stops reading if err is set.
func (d *decoder) jsonCheck(err error) {
	if err != nil {
		d.json.Fail(err)
	}
}
