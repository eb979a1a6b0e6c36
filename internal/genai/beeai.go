package genai

import (
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

// beeAIEvent matches the names of the spans that OpenInference for BeeAI writes for each event of a call, and gives the call's number.
var beeAIEvent = lazy.Regexp(`^backend\.(\w+)\.chat\.\w+-(\d+)$`)

// joinBeeAIEvents gives the start, the success and the finish of one call the same id, so that they count once.
func (r *Reader) joinBeeAIEvents() {
	if !strings.HasPrefix(r.span.Name, "backend.") {
		return
	}
	rec := &r.record
	if match := beeAIEvent().FindStringSubmatch(r.span.Name); match != nil {
		r.setResponseID(r.span.Trace.String() + "-" + match[1] + "-" + match[2])
		// A stream's reply is a message for each token, which soon passes the SDK's limit on attributes.
		if groups, gap := groupByIndex(r.attributes.list, "llm.output_messages."); gap || len(groups) > 1 {
			rec.Reply, rec.ReplyLoss = Message{}, InstrumentationFault
		}
	}
}
