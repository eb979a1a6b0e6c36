package ingest

import (
	"cmp"
	"slices"
	"strings"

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

// newEvaluation reads an event. onSpan has the attributes of the span that holds it, and is nil for a log record.
func newEvaluation(key span.Key, event *span.Event, onSpan span.Attributes) evaluation {
	text := func(name string) string { return strings.Clone(event.Attributes.Get(name).Text()) }
	return evaluation{
		Evaluation: tables.Evaluation{
			Name: text(genai.KeyEvaluationName), Label: text(genai.KeyEvaluationLabel), Score: text(genai.KeyEvaluationScore), Errored: text(genai.KeyEvaluationError) != "",
		},
		span: key, response: text(genai.KeyEvaluatedResponse),
		conversation: strings.Clone(cmp.Or(genai.ConversationValue(event.Attributes).Text(), genai.ConversationValue(onSpan).Text())),
	}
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

// addEvaluations gives each evaluation to the conversation that the most exact of its ids leads to. An id that leads
// to several is passed over, unless they are one conversation id in several services.
func addEvaluations(set *tables.Set, evaluations []evaluation) *tables.Set {
	if len(evaluations) == 0 {
		return set
	}
	owners, ids := findOwners(set, evaluations)
	found, seen := make([][]tables.Evaluation, len(ids)), map[evaluation]bool{}
	for _, e := range evaluations {
		if seen[e] {
			continue
		}
		seen[e] = true
		targets := e.targets()
		at := slices.IndexFunc(targets, func(t target) bool {
			return len(owners[t]) > 0 && !slices.ContainsFunc(owners[t], func(n int) bool { return ids[n] != ids[owners[t][0]] })
		})
		if at < 0 {
			set.Input.Evaluations.Unmatched++
			continue
		}
		set.Input.Evaluations.Matched++
		for _, n := range owners[targets[at]] {
			found[n] = append(found[n], e.Evaluation)
		}
	}
	return tables.Replace(set, tables.Conversations, tables.EvaluationsColumn, func(b tables.Batch) func(int) []tables.Evaluation {
		return func(row int) []tables.Evaluation {
			return slices.Compact(slices.SortedFunc(slices.Values(found[b.Conversation(row)]), compareEvaluations))
		}
	})
}

// findOwners returns the numbers of the conversations that have each of the evaluations' targets, and each conversation's id.
func findOwners(set *tables.Set, evaluations []evaluation) (owners map[target][]int, ids []string) {
	owners = map[target][]int{}
	for _, e := range evaluations {
		for _, t := range e.targets() {
			owners[t] = nil
		}
	}
	own := func(t target) {
		if numbers, wanted := owners[t]; wanted && (len(numbers) == 0 || numbers[len(numbers)-1] != len(ids)) {
			owners[t] = append(numbers, len(ids))
		}
	}
	for c := range set.Scan(tables.Selection{
		tables.Conversations: tables.Conversations.AllColumns(),
		tables.Calls:         {tables.TraceColumn, tables.SpanColumn, tables.ResponseIDColumn},
		tables.ToolRuns:      {tables.TraceColumn, tables.SpanColumn},
	}) {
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
		ids = append(ids, c.ID)
	}
	return owners, ids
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
