// Package genai turns one span into one normalised Record, whichever instrumentation wrote it. The way in which
// an instrumentation records a call is its dialect. Make a Reader for each goroutine and give it spans.
//
// Reader.Read (reader.go) takes three steps:
//
//  1. It picks the span's dialect from the table in dialect.go, or else the OpenTelemetry conventions (conventions.go).
//  2. The dialect fills in the Record (record.go). Its file, dialect_*.go, says only where the instrumentation keeps
//     things and what it gets wrong. Shared code reads the values: messages (history.go, message.go, part.go),
//     tool definitions (tools.go), lists in keys such as "llm.input_messages.0..." (flatkeys.go), span events
//     (events.go), a provider's own request and response (providerbody.go), and the content of spans that are no
//     model call (toolrun.go, retrieval_memory.go).
//  3. It gives token counts (usage.go), providers and finish reasons (names.go) one meaning.
//
// Content that cannot be trusted has a Loss that says why, such as truncation by the SDK (truncation.go) or
// redaction (redaction.go), or a shape that is not known (unknown.go). Where a span holds two copies of some content, the one without a Loss is kept.
// JSON that earlier spans held too is not parsed again (historyprefix.go, parsecache.go, jsonwalk.go), and messages
// in the conventions' plainest shape have a fast path (usualmessage.go).
//
// ConversationID and SampleRate (anyspan.go) apply to any span, GenAI or not. A new dialect
// also lists its keys for names and counts in metadatakeys.go, by which ClickHouse leaves content behind.
package genai
