package transcript

import (
	"cmp"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/ingest"
	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// A scope is the steps of one agent's invocation. Those of a sub-agent lie within another.
type scope struct {
	outer *scope
	// agent is the name on its invoke_agent span, once one is seen.
	agent string
	// first is the number of the step that started it, or else of its own first step.
	first int
}

// path returns the first steps of the sub-agents' scopes, outermost first.
func (s *scope) path() []int {
	if s.outer == nil {
		return nil
	}
	return append(s.outer.path(), s.first)
}

type nester struct {
	spans *ingest.Excerpt
	steps map[span.Key]*Step
	// below has the scope of each span's children.
	below map[span.Key]*scope
	// threads has the scope of each sub-agent in a coding agent's log, and logged the latest under each name.
	threads map[int]*scope
	logged  map[string]*scope
	err     error
}

// nest gives the steps their depth, and sorts them so that each sub-agent's stand together, after the tool run that started it.
func nest(steps []*Step, spans *ingest.Excerpt) error {
	n := nester{spans: spans, steps: map[span.Key]*Step{}, below: map[span.Key]*scope{}, threads: map[int]*scope{}, logged: map[string]*scope{}}
	for _, s := range steps {
		n.steps[s.rows.Key()] = s
	}
	order := map[*Step][]int{}
	for _, s := range steps {
		in := n.scopeOf(s.rows.Key(), s.Number)
		s.Depth, order[s] = len(in.path()), append(in.path(), s.Number)
	}
	slices.SortStableFunc(steps, func(a, b *Step) int { return slices.Compare(order[a], order[b]) })
	return n.err
}

// scopeOf returns the scope in which a span ran. number is that of the earliest step at or below it.
func (n *nester) scopeOf(key span.Key, number int) *scope {
	in := &scope{}
	if n.spans != nil {
		if parent := n.spans.Parent(key); parent != (span.ID{}) {
			in = n.scopeBelow(span.Key{Trace: key.Trace, Span: parent}, number)
		}
	}
	s := n.steps[key]
	if s == nil || in.outer != nil {
		return in
	}
	// A log marks a sub-agent's calls, and its tool runs have that agent's name.
	if call := s.rows.Call; call != nil && call.Flags&digest.SubAgent != 0 {
		n.threads[call.Prefix.Thread] = cmp.Or(n.threads[call.Prefix.Thread], &scope{outer: in, first: number})
		n.logged[s.Agent] = n.threads[call.Prefix.Thread]
	}
	return cmp.Or(n.logged[s.Agent], in)
}

// limitNesting is the most levels of sub-agents that are told apart.
const limitNesting = 32

func (n *nester) scopeBelow(key span.Key, number int) *scope {
	if n.below[key] != nil {
		return n.below[key]
	}
	n.below[key] = &scope{} // It ends a circle of parents.
	in := n.scopeOf(key, number)
	record, err := n.spans.Record(key, 0)
	n.err, record = cmp.Or(n.err, err), cmp.Or(record, &genai.Record{})
	if s := n.steps[key]; s != nil {
		number = s.Number
	}
	switch agent := record.Operation == "invoke_agent" && record.Kind == genai.Container; {
	case len(in.path()) >= limitNesting:
	case record.Kind == genai.ToolRun:
		in = &scope{outer: in, first: number}
	case agent && in.agent == "":
		in = &scope{outer: in.outer, first: in.first, agent: record.Agent}
	case agent && record.Agent != "" && record.Agent != in.agent:
		in = &scope{outer: in, first: number, agent: record.Agent}
	}
	n.below[key] = in
	return in
}
