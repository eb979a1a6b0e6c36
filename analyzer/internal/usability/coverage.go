package usability

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
	"github.com/spanmend/spanmend/layers"
)

// A BlindSpot is something that could not be judged, with the setting that would fix it.
type BlindSpot struct {
	// Layer is "reply" for calls whose reply could not be read, so that it is not known which layers apply.
	Layer digest.Layer `json:"layer"`
	// Reason is that of an unchecked verdict. Skipped names instead a check that a judged one left out.
	Reason  string `json:"reason,omitempty"`
	Skipped string `json:"skipped,omitempty"`
	Count   int64  `json:"count"`
	Remedy  string `json:"remedy"`
}

// wholeReply stands for the layer of a call that has no verdict.
const wholeReply digest.Layer = "reply"

// coverage counts the spans that could not be judged in full.
type coverage map[unjudged]int64

// unjudged is what a BlindSpot follows from. One of reason and skipped is set.
type unjudged struct {
	dialect         string
	layer           digest.Layer
	reason, skipped string
}

var coverageColumns = tables.Selection{
	tables.Calls:    {tables.SpanColumn, tables.DialectColumn, tables.OutcomeColumn, tables.ReplyLossColumn},
	tables.Verdicts: {tables.SpanColumn, tables.LayerColumn, tables.VerdictColumn, tables.ReasonColumn, tables.SkippedColumn},
}

func (counts coverage) add(c *tables.Conversation) {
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
			explained[v.Span] = explained[v.Span] || passes.JudgesReply(v.Layer)
			counts[unjudged{dialect, v.Layer, v.Reason, ""}]++
			continue
		}
		for _, skipped := range v.Skipped {
			counts[unjudged{dialect, v.Layer, "", skipped}]++
		}
	}
	for i := range c.Calls {
		if call := &c.Calls[i]; call.Outcome == tables.Unchecked && call.ReplyLoss != "" && !explained[call.Span] {
			counts[unjudged{call.Dialect, wholeReply, string(call.ReplyLoss), ""}]++
		}
	}
}

// dialectsOf returns each call's dialect, and under the zero id the last call's, which is taken for spans that are not calls.
func dialectsOf(c *tables.Conversation) map[span.ID]string {
	dialects := make(map[span.ID]string, len(c.Calls)+1)
	for i := range c.Calls {
		dialects[c.Calls[i].Span] = c.Calls[i].Dialect
	}
	if len(c.Calls) > 0 {
		dialects[span.ID{}] = c.Calls[len(c.Calls)-1].Dialect
	}
	return dialects
}

const wholeConversations = "record a conversation id and input messages, and keep whole conversations when sampling"

// remedies says what to change for the reasons and skipped checks that do not depend on the dialect.
var remedies = map[string]string{
	"schema":               "record the schema, or supply it under schemas in the configuration",
	"syntax":               "have the edit tool parse its result: spanmend parses only whole Go, JSON and YAML files",
	"gap":                  wholeConversations,
	"history-incomplete":   wholeConversations,
	"impossible-times":     "record each span's start and end in Unix nanoseconds",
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

func remedy(dialect string, layer digest.Layer, code string) string {
	page := "docs/layers/" + string(layer) + ".md"
	if layer == wholeReply {
		page = "docs/dialects.md"
	}
	return cmp.Or(remedies[code], genai.Remedy(dialect, genai.Loss(code)), "see "+page)
}

func (counts coverage) ranked() []BlindSpot {
	// Dialects that have the same remedy share a BlindSpot.
	merged := map[BlindSpot]int64{}
	for u, n := range counts {
		merged[BlindSpot{Layer: u.layer, Reason: u.reason, Skipped: u.skipped, Remedy: remedy(u.dialect, u.layer, u.reason+u.skipped)}] += n
	}
	spots := []BlindSpot{}
	for spot, n := range merged {
		spot.Count = n
		spots = append(spots, spot)
	}
	slices.SortFunc(spots, func(a, b BlindSpot) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Layer, b.Layer),
			cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Skipped, b.Skipped), cmp.Compare(a.Remedy, b.Remedy))
	})
	return spots
}
