package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/spill"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// An evaluation is one gen_ai.evaluation.result event, with the ids that lead to what it judges.
type evaluation struct {
	tables.Evaluation
	span                   span.Key
	response, conversation string
}

// An evaluationSet has each distinct evaluation as a key.
type evaluationSet = spill.Map[evaluation, struct{}]

// addEvaluation reads an event. onSpan has the attributes of the span that holds it, and is nil for a log record.
func addEvaluation(to *evaluationSet, key span.Key, event *span.Event, onSpan span.Attributes) {
	text := func(name string) string { return strings.Clone(event.Attributes.Get(name).Text()) }
	e := evaluation{
		Evaluation: tables.Evaluation{
			Name: text(genai.KeyEvaluationName), Label: text(genai.KeyEvaluationLabel), Score: text(genai.KeyEvaluationScore), Errored: text(genai.KeyEvaluationError) != "",
		},
		span: key, response: text(genai.KeyEvaluatedResponse),
		conversation: strings.Clone(cmp.Or(genai.ConversationValue(event.Attributes).Text(), genai.ConversationValue(onSpan).Text())),
	}
	to.Add(e, struct{}{}, e.bytes())
}

func (e evaluation) bytes() int {
	return len(e.Name) + len(e.Label) + len(e.Score) + len(e.response) + len(e.conversation)
}

// A target is one id of what an evaluation judges: a response, a span, a conversation or a trace.
type target struct {
	span                   span.Key
	response, conversation string
}

// targets lists the evaluation's ids, the most exact first.
func (e evaluation) targets() []target {
	all := []target{{response: e.response}, {span: e.span}, {conversation: e.conversation}, {span: span.Key{Trace: e.span.Trace}}}
	return slices.DeleteFunc(all, func(t target) bool { return t == target{} })
}

// withEvaluations gives each evaluation to the conversation that the most exact of its ids leads to. An id that leads
// to several is passed over, unless they are one conversation id in several services.
func withEvaluations(w workspace, set *tables.Set, evaluations *evaluationSet) *tables.Set {
	if evaluations.Empty() {
		return set
	}
	owners := findOwners(w, set)
	found := spill.NewMap(w.Space, w.bytes(idShare), spill.Layout[int, tables.Evaluation]{Rank: func(number int) uint64 { return uint64(number) }})
next:
	for e := range evaluations.All {
		for _, t := range e.targets() {
			if all := owners.Find(t); len(all) > 0 {
				for _, number := range all {
					found.Add(number, e.Evaluation, e.bytes())
				}
				set.Input.Evaluations.Matched++
				continue next
			}
		}
		set.Input.Evaluations.Unmatched++
	}
	return tables.Replace(set, tables.Conversations, tables.EvaluationsColumn, func(b tables.Batch) func(int) []tables.Evaluation {
		return func(row int) []tables.Evaluation {
			return slices.Compact(slices.SortedFunc(slices.Values(found.Find(b.Conversation(row))), compareEvaluations))
		}
	})
}

// An owner is a conversation that has a target.
type owner struct {
	number int
	id     string
}

// findOwners returns the numbers of the conversations that have each target, if they all have one id.
func findOwners(w workspace, set *tables.Set) *spill.Map[target, int] {
	owners, number := spill.NewMap(w.Space, w.bytes(digestShare), spill.Layout[target, owner]{}), 0
	for c := range set.Scan(tables.Selection{
		tables.Conversations: tables.Conversations.AllColumns(),
		tables.Calls:         {tables.TraceColumn, tables.SpanColumn, tables.ResponseIDColumn},
		tables.ToolRuns:      {tables.TraceColumn, tables.SpanColumn},
	}) {
		own := func(t target) {
			if t != (target{}) {
				owners.Add(t, owner{number, c.ID}, len(t.response)+len(c.ID))
			}
		}
		own(target{conversation: c.ID})
		for _, trace := range c.Traces {
			own(target{span: span.Key{Trace: trace}})
		}
		for i := range c.Calls {
			own(target{span: c.Calls[i].Key()})
			own(target{response: c.Calls[i].ResponseID})
		}
		for i := range c.ToolRuns {
			own(target{span: c.ToolRuns[i].Key()})
		}
		number++
	}
	defer owners.Close()
	sole := spill.NewMap(w.Space, w.bytes(digestShare), spill.Layout[target, int]{})
	for t, all := range owners.All {
		if !slices.ContainsFunc(all, func(o owner) bool { return o.id != all[0].id }) {
			for _, o := range slices.Compact(all) {
				sole.Add(t, o.number, len(t.response)+len(t.conversation))
			}
		}
	}
	return sole
}

func compareEvaluations(a, b tables.Evaluation) int {
	order := cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Label, b.Label), cmp.Compare(a.Score, b.Score))
	switch {
	case order != 0 || a.Errored == b.Errored:
		return order
	case a.Errored:
		return 1
	}
	return -1
}
