// Package archivetest makes traces, and the files that hold them, for the tests of the archive packages.
package archivetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/internal/span/pspan"
)

// Must returns value, for calls that cannot fail on what this package makes.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Request returns a request with two spans, named n.a and n.b, of which the first has every field set.
func Request(n int) ptrace.Traces {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.SetSchemaUrl("https://example.com/resource")
	resource.Resource().Attributes().PutStr("service.name", "shop")
	resource.Resource().SetDroppedAttributesCount(1)
	scope := resource.ScopeSpans().AppendEmpty()
	scope.SetSchemaUrl("https://example.com/scope")
	scope.Scope().SetName("library")
	scope.Scope().SetVersion("1.2")
	scope.Scope().Attributes().PutBool("scoped", true)
	scope.Scope().SetDroppedAttributesCount(2)

	s := appendSpan(scope, n, 1, fmt.Sprintf("%d.a", n))
	s.SetParentSpanID(pcommon.SpanID{0xfb, 0xff, 7: 2})
	s.SetKind(ptrace.SpanKindClient)
	s.SetFlags(257)
	s.TraceState().FromRaw("ot=th:8")
	s.Status().SetCode(ptrace.StatusCodeError)
	s.Status().SetMessage("overloaded")
	s.SetDroppedAttributesCount(3)
	s.SetDroppedEventsCount(4)
	s.SetDroppedLinksCount(5)
	attributes := s.Attributes()
	attributes.PutStr("text", strings.Repeat("{\"resourceSpans\":[\"北京 😀\"]}\n", 6))
	attributes.PutInt("int", -1<<62)
	attributes.PutDouble("double", 0.1)
	attributes.PutBool("bool", true)
	attributes.PutEmptyBytes("bytes").FromRaw([]byte{0, 0xff})
	attributes.PutEmpty("empty")
	list := attributes.PutEmptyMap("map").PutEmptySlice("list")
	list.AppendEmpty().SetStr("x")
	list.AppendEmpty().SetEmptyMap().PutInt("y", 1)
	for _, name := range []string{"later", "earlier"} {
		event := s.Events().AppendEmpty()
		event.SetName(name)
		event.SetTimestamp(pcommon.Timestamp(100 - len(name)))
		event.Attributes().PutStr("of", name)
		event.SetDroppedAttributesCount(6)
	}
	link := s.Links().AppendEmpty()
	link.SetTraceID(pcommon.TraceID{9})
	link.SetSpanID(pcommon.SpanID{9})
	link.TraceState().FromRaw("a=b")
	link.SetFlags(1)
	link.Attributes().PutStr("why", "retry")
	link.SetDroppedAttributesCount(7)

	appendSpan(scope, n, 2, fmt.Sprintf("%d.b", n))
	return traces
}

func appendSpan(scope ptrace.ScopeSpans, trace, id int, name string) ptrace.Span {
	s := scope.Spans().AppendEmpty()
	s.SetTraceID(pcommon.TraceID{0xab, 14: byte(trace >> 8), 15: byte(trace)})
	s.SetSpanID(pcommon.SpanID{0xfb, 0xff, 7: byte(id)})
	s.SetName(name)
	s.SetStartTimestamp(1_750_000_000_000_000_001)
	s.SetEndTimestamp(1_750_000_001_000_000_002)
	return s
}

// Conversation returns the calls of an agent's conversation, each with the same tools and a longer history.
func Conversation(n, calls int) ptrace.Traces {
	traces := ptrace.NewTraces()
	scope := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty()
	tools := strings.Repeat(`{"type":"function","name":"search","description":"Looks up a booking by its number."},`, 80)
	var history string
	for call := range calls {
		history += strings.Repeat(fmt.Sprintf(`{"role":"user","content":"Please change booking %d of customer %d.\n"},`, call, n), 8)
		attributes := appendSpan(scope, n, call+1, "chat").Attributes()
		attributes.PutStr("gen_ai.operation.name", "chat")
		attributes.PutInt("gen_ai.usage.input_tokens", int64(len(history)))
		attributes.PutStr("gen_ai.tool.definitions", "["+tools+"{}]")
		attributes.PutStr("gen_ai.input.messages", "["+history+"{}]")
	}
	return traces
}

// Logs returns a record that names the first span of Request(0), and one that names no span.
func Logs() plog.Logs {
	logs := plog.NewLogs()
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	record := records.AppendEmpty()
	record.SetTraceID(pcommon.TraceID{0xab})
	record.SetSpanID(pcommon.SpanID{0xfb, 0xff, 7: 1})
	record.SetEventName("gen_ai.choice")
	record.SetTimestamp(5)
	record.SetObservedTimestamp(6)
	record.SetSeverityNumber(plog.SeverityNumberInfo)
	record.SetSeverityText("INFO")
	record.SetFlags(1)
	record.Attributes().PutStr("gen_ai.system", "openai")
	record.Body().SetEmptyMap().PutStr("content", "hello")
	records.AppendEmpty().Body().SetStr("started")
	return logs
}

// Metrics returns a gauge whose name and description are as long as a span's two ids.
func Metrics() pmetric.Metrics {
	metrics := pmetric.NewMetrics()
	metric := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName("sixteen.letters.")
	metric.SetDescription("8letters")
	metric.SetEmptyGauge().DataPoints().AppendEmpty().SetIntValue(1)
	return metrics
}

// JSON returns traces as OTLP/JSON.
func JSON(traces ptrace.Traces) string {
	return string(Must((&ptrace.JSONMarshaler{}).MarshalTraces(traces)))
}

// Proto returns traces as OTLP protobuf.
func Proto(traces ptrace.Traces) string {
	return string(Must((&ptrace.ProtoMarshaler{}).MarshalTraces(traces)))
}

// Pretty indents JSON.
func Pretty(text string) string {
	var out bytes.Buffer
	return Must(&out, json.Indent(&out, []byte(text), "", "  ")).String()
}

// Describe spells out all of a span, so that spans can be kept and compared.
func Describe(s *span.Span) string {
	closed := *s
	closed.Attributes = slices.Clone(s.Attributes)
	for i, item := range s.Attributes {
		closed.Attributes[i].Value = item.Value.Closed()
	}
	return fmt.Sprintf("%+v", closed)
}

// DescribeAll describes each span as pdata has it.
func DescribeAll(traces ptrace.Traces) []string {
	var filler pspan.Filler
	var all []string
	for s := range pspan.All(traces) {
		all = append(all, Describe(filler.Fill(s)))
	}
	return all
}
