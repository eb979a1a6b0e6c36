package genai

import (
	"errors"
	"strings"

	"github.com/spanmend/spanmend/internal/rawjson"
)

// otelJS is OpenTelemetry's own instrumentation of OpenAI for JavaScript, which sends content to logs.
var otelJS = dialect{
	name:    "otel-js",
	matches: func(r *Reader) bool { return r.span.ScopeName == "@opentelemetry/instrumentation-openai" },
	read:    (*Reader).readOTelJS,
	remedies: map[Loss]string{
		NotRecorded: "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true, export logs, and analyze them with the traces",
	},
}

func (r *Reader) readOTelJS() {
	rec := &r.record
	r.readConventions()
	if !strings.HasPrefix(rec.ResponseID, "resp_") {
		return
	}
	// For the Responses API it reports a finished tool call even where the token limit cut the call off.
	if parts := rec.Reply.Parts; rec.Finish == FinishToolCalls && len(parts) > 0 {
		if _, err := r.json.Parse(parts[len(parts)-1].Text); errors.Is(err, rawjson.ErrCut) && parts[len(parts)-1].Text != "" {
			rec.Finish = ""
		}
	}
	if rec.MaxTokens.Known() && r.counters.output == rec.MaxTokens {
		rec.Finish = FinishLength
	}
}
