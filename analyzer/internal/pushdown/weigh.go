package pushdown

import (
	"fmt"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/clickhouse"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/span"
)

// A member is a group with the rows of its class.
type member struct {
	*clickhouse.Group
	class *clickhouse.Class
	rows  *tables.Conversation
}

// weigh returns one conversation for each class, with the rows of its groups' examples.
func weigh(classes []*clickhouse.Class, examples *tables.Set) ([]*tables.Conversation, error) {
	weighed, byTrace := make([]*tables.Conversation, len(classes)), map[span.TraceID][]member{}
	for i, class := range classes {
		weighed[i] = new(tables.Conversation)
		for _, group := range class.Groups {
			byTrace[group.Example.Trace] = append(byTrace[group.Example.Trace], member{group, class, weighed[i]})
		}
	}
	for c := range examples.Conversations {
		for _, trace := range c.Traces {
			for _, m := range byTrace[trace] {
				if !m.take(c) {
					return nil, differs(m.Example)
				}
			}
			delete(byTrace, trace)
		}
	}
	for _, members := range byTrace {
		return nil, differs(members[0].Example)
	}
	return weighed, nil
}

func differs(e clickhouse.Example) error {
	return fmt.Errorf("span %s of trace %s is no longer what they counted it as", e.Spans[0], e.Trace)
}

// take adds the example's rows from its conversation, and reports whether they and it are what the servers took them for.
func (m member) take(from *tables.Conversation) bool {
	to, weight, e := m.rows, tables.Weight(m.Steps), &m.Example
	if to.Weight == 0 {
		*to = tables.Conversation{
			ID: from.ID, Service: from.Service, Traces: from.Traces, SampleRate: from.SampleRate, Gap: from.Gap, Continued: from.Continued,
			Start: from.Start, End: from.Start.Add(time.Duration(m.class.Seconds / float64(m.class.Conversations) * float64(time.Second))),
			Weight: tables.Weight(m.class.Conversations),
		}
	}
	is := func(id span.ID, start time.Time) bool {
		return slices.Contains(e.Spans[:], id) && start.UnixNano() == e.Start
	}
	weighs := func(p *tables.Place) bool {
		p.Weight = weight
		return p.Trace == e.Trace && is(p.Span, p.Start)
	}
	calls, runs := len(to.Calls), len(to.ToolRuns)
	for _, call := range from.Calls {
		if weighs(&call.Place) {
			call.Usage, call.Prefix = m.Usage(call.Usage), tables.Prefix{Messages: call.Prefix.Messages}
			to.Calls = append(to.Calls, call)
		}
	}
	for _, run := range from.ToolRuns {
		if weighs(&run.Place) {
			to.ToolRuns = append(to.ToolRuns, run)
		}
	}
	for _, verdict := range from.Verdicts {
		if weighs(&verdict.Place) {
			to.Verdicts = append(to.Verdicts, verdict)
		}
	}
	for _, embedding := range from.Embeddings {
		if is(embedding.Span, embedding.Start) {
			embedding.Input, embedding.Weight = m.Usage(genai.Usage{Input: embedding.Input}).Input, weight
			to.Embeddings = append(to.Embeddings, embedding)
		}
	}
	return e.IsCall == (len(to.Calls) > calls) && e.IsRun == (len(to.ToolRuns) > runs) &&
		to.Service == from.Service && to.SampleRate == from.SampleRate && to.Gap == from.Gap && to.Continued == from.Continued
}
