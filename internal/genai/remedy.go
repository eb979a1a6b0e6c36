package genai

// partlyRecorded stands for NotRecorded among the remedies where content capture is seen to be on.
const partlyRecorded Loss = "partly-recorded"

// remedies holds, for each Loss, the advice that suits any instrumentation. None names one library's setting.
var remedies = map[Loss]string{
	NotRecorded:          "these spans lack the content that the layer needs, or hold it under keys that spanmend does not read: record it as the OpenTelemetry GenAI conventions describe",
	partlyRecorded:       "content is being recorded, but not this part of it: upgrade the instrumentation, or use one that records the provider's whole response",
	CutBySDK:             "raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT, or the instrumentation's own limit",
	AttributesDropped:    "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT from its default of 128, to 4096 for example, and OTEL_SPAN_EVENT_COUNT_LIMIT if messages are events",
	Redacted:             "run the repair processor before redaction, and analyze with --verdicts recorded",
	InstrumentationFault: "upgrade the instrumentation, or use one that records the provider's response",
	Unreadable:           "the content is recorded, in a shape that spanmend does not read: record it as the OpenTelemetry GenAI conventions describe, or report the shape with an example span",
	TooLarge:             "record less deeply nested or smaller values",
}

// Clues are what decides which remedy fits a span.
type Clues struct {
	// Dialect is "" if the span's instrumentation is not known.
	Dialect string
	// ContentOn is true if that instrumentation is seen to record some content.
	ContentOn bool
	Finish    Finish
}

// Remedy says in one line what would prevent a loss. It is "" for what is no Loss.
func Remedy(loss Loss, clues Clues) string {
	if loss == NotRecorded && clues.ContentOn {
		loss = partlyRecorded
	}
	own := &conventions
	for _, d := range dialects {
		if d.name == clues.Dialect {
			own = d
		}
	}
	if own.name == clues.Dialect && own.remedies[loss] != "" && (loss != InstrumentationFault || clues.Finish == own.faultFinish) {
		return own.remedies[loss]
	}
	return remedies[loss]
}
