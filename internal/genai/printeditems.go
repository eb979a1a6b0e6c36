package genai

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
	"github.com/spanmend/spanmend/internal/pyrepr"
)

// printedItem begins an output item of the Responses API as Python prints it.
var printedItem = lazy.Regexp(`^Response[A-Z]\w*\(\w+=`)

func isPrintedItem(p Part) bool {
	return p.Type == PartText && strings.HasPrefix(p.Text, "Response") && printedItem().MatchString(p.Text)
}

// readPrintedItems reads the calls and reasoning that OpenTelemetry's instrumentation of the OpenAI Agents SDK records as text parts.
func (r *Reader) readPrintedItems(reply *draft) {
	if !slices.ContainsFunc(reply.parts, isPrintedItem) {
		return
	}
	parts := reply.parts
	reply.parts = nil
	for _, p := range parts {
		if !isPrintedItem(p) {
			reply.parts = append(reply.parts, p)
			continue
		}
		text, err := pyrepr.JSON(p.Text)
		reply.noteLoss(r.lossOfJSON(p.Text, err))
		item, loss := r.parse(text)
		reply.noteLoss(loss)
		reply.addMessage(item)
	}
}
