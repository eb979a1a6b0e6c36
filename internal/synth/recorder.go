package synth

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A recorder writes the spans of one of the coding agent's tasks.
type recorder struct {
	origin       Origin
	conversation string
	now          time.Time
	random       *rand.Rand
	spans        []Span
	trace        pcommon.TraceID
	root         pcommon.SpanID
}

func (r *recorder) newID() (id pcommon.SpanID) {
	binary.BigEndian.PutUint64(id[:], r.random.Uint64())
	return id
}

// turn records what happens in work under one root span, and returns that span.
func (r *recorder) turn(work func()) Span {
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
func (r *recorder) record(operation, subject string, length time.Duration) Span {
	span := Span{ptrace.NewSpan(), r.origin}
	r.spans = append(r.spans, span)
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

func fail(span Span, errorType, text string) {
	span.Fail(text)
	span.Attributes().PutStr("error.type", errorType)
}
