// Package pspan converts between pdata and package span: All yields pdata's spans, a Filler presents one
// as a span.Span, and ReplaceRepair writes verdicts back to it.
package pspan

import (
	"iter"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/span"
)

const repairPrefix = "repair."

// A Span is a span with its resource and scope.
type Span struct {
	ptrace.Span
	Resource pcommon.Resource
	Scope    pcommon.InstrumentationScope
}

// All yields the spans of traces themselves, not copies.
func All(traces ptrace.Traces) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, s := range scope.Spans().All() {
					if !yield(Span{s, resource.Resource(), scope.Scope()}) {
						return
					}
				}
			}
		}
	}
}

// A Filler fills one span.Span again and again, reusing its slices.
// The zero Filler is ready for use by one goroutine at a time.
type Filler struct {
	span  span.Span
	items span.Attributes
}

// Fill returns s as a span.Span. The result is valid until the next Fill.
func (f *Filler) Fill(s Span) *span.Span {
	f.Reset()
	events := f.span.Events
	for _, event := range s.Events().All() {
		events = append(events, span.Event{
			Name:       event.Name(),
			Time:       int64(event.Timestamp()),
			Attributes: f.attributes(event.Attributes()),
		})
	}
	f.span = span.Span{
		Key:               span.Key{Trace: span.TraceID(s.TraceID()), Span: span.ID(s.SpanID())},
		Parent:            span.ID(s.ParentSpanID()),
		Name:              s.Name(),
		Start:             int64(s.StartTimestamp()),
		End:               int64(s.EndTimestamp()),
		TraceState:        s.TraceState().AsRaw(),
		Failed:            s.Status().Code() == ptrace.StatusCodeError,
		StatusMessage:     s.Status().Message(),
		Attributes:        f.attributes(s.Attributes()),
		DroppedAttributes: s.DroppedAttributesCount(),
		Events:            events,
		DroppedEvents:     s.DroppedEventsCount(),
		Resource:          f.attributes(s.Resource.Attributes()),
		ScopeName:         s.Scope.Name(),
		ScopeVersion:      s.Scope.Version(),
	}
	return &f.span
}

// Attributes returns those of the span's attributes whose keys are wanted. The result is valid until the next call or Fill.
func (f *Filler) Attributes(s ptrace.Span, wanted func(key string) bool) span.Attributes {
	f.Reset()
	items := f.reserve(s.Attributes().Len())[:0]
	for key, value := range s.Attributes().All() {
		if wanted(key) {
			f.value(items.Next(key), value)
		}
	}
	return items
}

// Reset drops the references to the last span's content, so that an idle Filler holds none in memory.
func (f *Filler) Reset() {
	clear(f.items)
	f.items = f.items[:0]
	clear(f.span.Events)
	f.span = span.Span{Events: f.span.Events[:0]}
}

// reserve returns n zero items that later calls leave alone.
func (f *Filler) reserve(n int) span.Attributes {
	if n == 0 {
		return nil
	}
	if len(f.items)+n > cap(f.items) {
		f.items = make(span.Attributes, 0, 2*cap(f.items)+n)
	}
	start, end := len(f.items), len(f.items)+n
	f.items = f.items[:end]
	return f.items[start:end:end]
}

func (f *Filler) attributes(m pcommon.Map) span.Attributes {
	items := f.reserve(m.Len())[:0]
	for key, value := range m.All() {
		f.value(items.Next(key), value)
	}
	return items
}

// value fills an Empty value.
func (f *Filler) value(to *span.Value, v pcommon.Value) {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		to.Type, to.Str = span.String, v.Str()
	case pcommon.ValueTypeInt:
		to.Type, to.Num = span.Int, v.Int()
	case pcommon.ValueTypeDouble:
		*to = span.DoubleValue(v.Double())
	case pcommon.ValueTypeBool:
		*to = span.BoolValue(v.Bool())
	case pcommon.ValueTypeBytes:
		to.Type, to.Str = span.Bytes, string(v.Bytes().AsRaw())
	case pcommon.ValueTypeMap:
		to.Type, to.Items = span.Map, f.attributes(v.Map())
	case pcommon.ValueTypeSlice:
		to.Type, to.Items = span.List, f.reserve(v.Slice().Len())
		for i := range to.Items {
			f.value(&to.Items[i].Value, v.Slice().At(i))
		}
	}
}

// ReplaceRepair removes every repair.* attribute from s and appends the given ones.
// The other attributes keep their order.
func ReplaceRepair(s ptrace.Span, with span.Attributes) {
	attributes := s.Attributes()
	attributes.RemoveIf(func(key string, _ pcommon.Value) bool { return strings.HasPrefix(key, repairPrefix) })
	putAll(attributes, with)
}

func putAll(to pcommon.Map, items span.Attributes) {
	to.EnsureCapacity(to.Len() + len(items))
	for i := range items {
		set(to.PutEmpty(items[i].Key), &items[i].Value)
	}
}

func set(to pcommon.Value, v *span.Value) {
	switch v.Type {
	case span.String:
		to.SetStr(v.Str)
	case span.Int:
		to.SetInt(v.Num)
	case span.Double:
		to.SetDouble(v.Float())
	case span.Bool:
		to.SetBool(v.Num != 0)
	case span.Bytes:
		to.SetEmptyBytes().FromRaw([]byte(v.Str))
	case span.Map:
		putAll(to.SetEmptyMap(), v.Items)
	case span.List:
		list := to.SetEmptySlice()
		list.EnsureCapacity(len(v.Items))
		for i := range v.Items {
			set(list.AppendEmpty(), &v.Items[i].Value)
		}
	}
}
