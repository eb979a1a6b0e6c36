package usability

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// A BlindSpot is something that could not be judged, with the setting that would fix it.
type BlindSpot struct {
	// Layer is "reply" for calls whose reply could not be read, so that it is not known which layers apply.
	Layer judge.Layer `json:"layer"`
	// Reason is that of an unchecked verdict. Skipped names instead a check that a judged one left out.
	Reason  string `json:"reason,omitempty"`
	Skipped string `json:"skipped,omitempty"`
	Count   int64  `json:"count"`
	Remedy  string `json:"remedy"`
}

// wholeReply stands for the layer of a call that has no verdict.
const wholeReply judge.Layer = "reply"

func (s *Summarizer) addBlindSpots(c *tables.Conversation) {
	var dialects map[span.ID]string
	explained := map[span.ID]bool{}
	for i := range c.Verdicts {
		v := &c.Verdicts[i]
		if v.Verdict != layers.Unchecked && len(v.Skipped) == 0 {
			continue
		}
		if dialects == nil {
			dialects = dialectsOf(c)
		}
		dialect := cmp.Or(dialects[v.Span], dialects[span.ID{}])
		if v.Verdict == layers.Unchecked {
			explained[v.Span] = explained[v.Span] || judge.JudgesReply(v.Layer)
			s.blindSpots[BlindSpot{Layer: v.Layer, Reason: v.Reason, Remedy: remedy(dialect, v.Layer, v.Reason)}]++
			continue
		}
		for _, skipped := range v.Skipped {
			s.blindSpots[BlindSpot{Layer: v.Layer, Skipped: skipped, Remedy: remedy(dialect, v.Layer, skipped)}]++
		}
	}
	for i := range c.Calls {
		if call := &c.Calls[i]; call.Outcome == tables.Unchecked && call.ReplyLoss != "" && !explained[call.Span] {
			reason := string(call.ReplyLoss)
			s.blindSpots[BlindSpot{Layer: wholeReply, Reason: reason, Remedy: remedy(call.Dialect, wholeReply, reason)}]++
		}
	}
}

// dialectsOf returns each call's dialect, and under the zero id the one that stands for other spans.
func dialectsOf(c *tables.Conversation) map[span.ID]string {
	dialects := map[span.ID]string{}
	for i := range c.Calls {
		dialects[c.Calls[i].Span], dialects[span.ID{}] = c.Calls[i].Dialect, c.Calls[i].Dialect
	}
	return dialects
}

const wholeConversations = "record a conversation id and input messages, and keep whole conversations when sampling"

// remedies says what to change for the reasons and skipped checks that do not depend on the dialect.
var remedies = map[string]string{
	"schema":               "record the schema, or supply it under schemas in the configuration",
	"gap":                  wholeConversations,
	"history-incomplete":   wholeConversations,
	"out-of-order":         "send each conversation to one collector, or judge the archive afresh",
	"revisable-elsewhere":  "judge the archive afresh, where every agent's revisions are seen",
	"overload":             "raise batch_deadline, add collectors, or judge the archive afresh",
	"not-observable":       "use an instrumentation that records signatures, such as OpenInference",
	"verdict-not-recorded": "put the repair processor in the pipeline, and let repair.* through redaction",
	"verdict-unreadable":   "let repair.* through redaction unmasked",
	"file-not-shown":       "record input messages, and name the tools that read files under code",
	"cancelled":            "nothing: the caller gave up before the reply was whole",
	"errored":              "nothing: an error ended the reply before it was whole",
	"internal-error":       "report it as a fault in spanmend, with the span",
}

func remedy(dialect string, layer judge.Layer, code string) string {
	page := "docs/layers/" + string(layer) + ".md"
	if layer == wholeReply {
		page = "docs/dialects.md"
	}
	return cmp.Or(remedies[code], genai.Remedy(dialect, genai.Loss(code)), "see "+page)
}

func (s *Summarizer) coverage() []BlindSpot {
	spots := []BlindSpot{}
	for spot, n := range s.blindSpots {
		spot.Count = n
		spots = append(spots, spot)
	}
	slices.SortFunc(spots, func(a, b BlindSpot) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Layer, b.Layer),
			cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Skipped, b.Skipped), cmp.Compare(a.Remedy, b.Remedy))
	})
	return spots
}
