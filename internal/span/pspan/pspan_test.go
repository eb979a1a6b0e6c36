package pspan

import (
	"reflect"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/span"
)

var everyType = span.Attributes{
	{Key: "repair.string", Value: span.StringValue("s")},
	{Key: "repair.int", Value: span.IntValue(-3)},
	{Key: "repair.double", Value: span.DoubleValue(0.5)},
	{Key: "repair.bool", Value: span.BoolValue(true)},
	{Key: "repair.bytes", Value: span.Value{Type: span.Bytes, Str: "\x00\xff"}},
	{Key: "repair.empty"},
	{Key: "repair.map", Value: span.Value{Type: span.Map, Items: span.Attributes{
		{Key: "list", Value: span.StringsValue([]string{"a", "b"})},
		{Key: "after", Value: span.IntValue(1)},
	}}},
}

func TestFillCopiesEveryField(t *testing.T) {
	s, resource, scope := ptrace.NewSpan(), pcommon.NewResource(), pcommon.NewInstrumentationScope()
	s.SetTraceID(pcommon.TraceID{1})
	s.SetSpanID(pcommon.SpanID{2})
	s.SetParentSpanID(pcommon.SpanID{3})
	s.SetName("chat")
	s.SetStartTimestamp(4)
	s.SetEndTimestamp(5)
	s.TraceState().FromRaw("ot=th:8")
	s.Status().SetCode(ptrace.StatusCodeError)
	s.Status().SetMessage("overloaded")
	s.SetDroppedAttributesCount(6)
	s.SetDroppedEventsCount(7)
	ReplaceRepair(s, everyType)
	event := s.Events().AppendEmpty()
	event.SetName("exception")
	event.SetTimestamp(8)
	event.Attributes().PutInt("n", 9)
	resource.Attributes().PutStr("service.name", "shop")
	scope.SetName("library")
	scope.SetVersion("1.2")

	want := &span.Span{
		Key: span.Key{Trace: span.TraceID{1}, Span: span.ID{2}}, Parent: span.ID{3}, Name: "chat", Start: 4, End: 5,
		TraceState: "ot=th:8", Failed: true, StatusMessage: "overloaded",
		Attributes: everyType, DroppedAttributes: 6, DroppedEvents: 7,
		Events:    []span.Event{{Name: "exception", Time: 8, Attributes: span.Attributes{{Key: "n", Value: span.IntValue(9)}}}},
		Resource:  span.Attributes{{Key: "service.name", Value: span.StringValue("shop")}},
		ScopeName: "library", ScopeVersion: "1.2",
	}
	var filler Filler
	for range 3 {
		if got := filler.Fill(Span{s, resource, scope}); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}

func TestFillReusesItsSlices(t *testing.T) {
	s, resource, scope := ptrace.NewSpan(), pcommon.NewResource(), pcommon.NewInstrumentationScope()
	ReplaceRepair(s, everyType[5:])
	s.Events().AppendEmpty().Attributes().PutStr("k", "v")
	var filler Filler
	if n := testing.AllocsPerRun(20, func() { filler.Fill(Span{s, resource, scope}) }); n != 0 {
		t.Errorf("Fill allocates %v times", n)
	}
}

func TestReplaceRepairKeepsOtherAttributesInOrder(t *testing.T) {
	s := ptrace.NewSpan()
	for _, key := range []string{"repair.old", "a", "repair.verdict", "repairman", "b"} {
		s.Attributes().PutStr(key, "before")
	}
	ReplaceRepair(s, span.Attributes{{Key: "repair.verdict", Value: span.StringValue("ok")}})
	var got []string
	for key, value := range s.Attributes().All() {
		got = append(got, key+"="+value.Str())
	}
	if want := []string{"a=before", "repairman=before", "b=before", "repair.verdict=ok"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
