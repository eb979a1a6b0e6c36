package tables

import "github.com/spanmend/spanmend/internal/span"

// Unaccounted describes the spans of one instrumentation that show a use of a model which the totals lack.
type Unaccounted struct {
	Reason UnaccountedReason `json:"reason"`
	// Scope is the name of the spans' instrumentation scope, which may be empty.
	Scope   string      `json:"scope"`
	Spans   int64       `json:"spans"`
	Example SpanExample `json:"example"`
}

// An UnaccountedReason says what the spans show.
type UnaccountedReason string

// The reasons.
const (
	// TokensWithoutCall: the span has token counts, and neither it nor a call below or around it accounts for them.
	TokensWithoutCall UnaccountedReason = "tokens-without-call"
	// ModelWithoutCall: the span names a model, and no call was found below or around it.
	ModelWithoutCall UnaccountedReason = "model-without-call"
	// UnreadTokens: the span counts as a call, but one of its counts is under a key that is not known.
	UnreadTokens UnaccountedReason = "unread-tokens"
	// OverwrittenCalls: LiteLLM wrote each call over the one before on the span, and no other span records them.
	OverwrittenCalls UnaccountedReason = "overwritten-calls"
	// SplitReplies: the span counts as a call, but may hold only one block of a reply.
	SplitReplies UnaccountedReason = "split-replies"
	// TraceWithoutSpans: the span stands for an export's row about a trace, and none of that trace's own spans was read.
	TraceWithoutSpans UnaccountedReason = "trace-without-spans"
)

// A SpanExample points to one attribute of one span.
type SpanExample struct {
	Trace     span.TraceID `json:"trace_id"`
	Span      span.ID      `json:"span_id"`
	Name      string       `json:"name"`
	Attribute string       `json:"attribute"`
}

// Key identifies the span.
func (e SpanExample) Key() span.Key { return span.Key{Trace: e.Trace, Span: e.Span} }

// UnaccountedSpans returns the number of spans in Unaccounted.
func (in *Input) UnaccountedSpans() (spans int64) {
	for _, group := range in.Unaccounted {
		spans += group.Spans
	}
	return spans
}
