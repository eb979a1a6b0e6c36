package synth

import (
	"encoding/binary"
	"encoding/json"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A recorder writes spans as an instrumentation of the GenAI conventions would.
type recorder struct {
	traces       ptrace.Traces
	spans        ptrace.SpanSlice
	conversation string
	now          time.Time
	ids          *rand.Rand
	trace        pcommon.TraceID
	root         pcommon.SpanID
}

func newRecorder(version, conversation string, start time.Time, ids *rand.Rand) recorder {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "patchbot")
	resource.Resource().Attributes().PutStr("service.version", version)
	scope := resource.ScopeSpans().AppendEmpty()
	scope.Scope().SetName("spanmend-synth")
	return recorder{traces: traces, spans: scope.Spans(), conversation: conversation, now: start, ids: ids}
}

func (r *recorder) newID() (id pcommon.SpanID) {
	binary.BigEndian.PutUint64(id[:], r.ids.Uint64())
	return id
}

// turn records what happens in work under one root span, and returns that span.
func (r *recorder) turn(work func()) ptrace.Span {
	high, low := r.newID(), r.newID()
	r.trace, r.root = pcommon.TraceID(append(high[:], low[:]...)), r.newID()
	start := r.now
	work()
	root := r.record("invoke_agent", "patchbot", 0)
	root.SetSpanID(r.root)
	root.SetParentSpanID(pcommon.SpanID{})
	root.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	root.Attributes().PutStr("gen_ai.agent.name", "patchbot")
	return root
}

// record adds a span that starts now and moves the clock to its end.
func (r *recorder) record(operation, subject string, length time.Duration) ptrace.Span {
	span := r.spans.AppendEmpty()
	span.SetTraceID(r.trace)
	span.SetSpanID(r.newID())
	span.SetParentSpanID(r.root)
	span.SetName(operation + " " + subject)
	r.now = r.now.Add(time.Millisecond)
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(r.now))
	r.now = r.now.Add(length)
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(r.now))
	span.Attributes().PutStr("gen_ai.operation.name", operation)
	span.Attributes().PutStr("gen_ai.conversation.id", r.conversation)
	return span
}

func fail(span ptrace.Span, errorType, text string) {
	span.Status().SetCode(ptrace.StatusCodeError)
	span.Status().SetMessage(text)
	span.Attributes().PutStr("error.type", errorType)
}

// An object is a JSON object.
type object = map[string]any

func encode(value any) string {
	encoded, _ := json.Marshal(value) // The scripts hold only strings, numbers, lists and objects.
	return string(encoded)
}
