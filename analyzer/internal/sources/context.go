package sources

import (
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// inPromptOrder lists the sources as a chart stacks them.
var inPromptOrder = [...]tables.Source{
	tables.FromTools, tables.FromSystem, tables.FromUser, tables.FromAssistant, tables.FromToolResult, tables.FromUnknown,
}

// A Context is the mean prompt by source, as conversations go on.
type Context struct {
	// By is "turn", for the largest prompt of each turn. It is "call" if no conversation has a second turn.
	By    string  `json:"by"`
	Steps []Mixed `json:"steps"`
}

// A Mixed is the mean prompt at one turn or call, over the Conversations that reach it.
type Mixed struct {
	Number        int                     `json:"number"`
	Conversations int64                   `json:"conversations"`
	Tokens        map[tables.Source]int64 `json:"tokens"`
}

// A mix has tokens in the order of inPromptOrder.
type mix [len(inPromptOrder)]int64

type mixSum struct {
	mix
	prompts int64
}

type contextMeter struct {
	// byCall is dropped once a conversation has a second turn.
	byTurn, byCall map[int]mixSum
	// chains has the mix of each segment's chain, by its number.
	chains []mix
}

func (m *contextMeter) add(c *tables.Conversation, totals Totals) {
	if m.byTurn == nil {
		m.byTurn, m.byCall = map[int]mixSum{}, map[int]mixSum{}
	}
	m.chains = append(m.chains[:0], mix{})
	for i := range c.Segments {
		s := &c.Segments[i]
		chain := m.chains[s.Follows]
		if at := slices.Index(inPromptOrder[:], s.Source); at >= 0 {
			chain[at] += s.Tokens
		}
		m.chains = append(m.chains, chain)
	}
	largest, calls := map[int]*tables.Call{}, 0
	for i := range c.Calls {
		call := &c.Calls[i]
		if call.Aggregate || totals.Of(call) == 0 {
			continue
		}
		if other := largest[call.Turn]; other == nil || totals.Of(call) > totals.Of(other) {
			largest[call.Turn] = call
		}
		if calls++; len(largest) > 1 {
			m.byCall = nil
		} else if m.byCall != nil {
			m.byCall[calls] = m.plus(m.byCall[calls], call)
		}
	}
	for turn, call := range largest {
		m.byTurn[turn] = m.plus(m.byTurn[turn], call)
	}
}

func (m *contextMeter) plus(sum mixSum, call *tables.Call) mixSum {
	for at := range sum.mix {
		sum.mix[at] += m.chains[call.Preamble][at] + m.chains[call.History][at]
	}
	sum.prompts++
	return sum
}

func (m *contextMeter) means() Context {
	context, sums := Context{"turn", []Mixed{}}, m.byTurn
	if m.byCall != nil {
		context.By, sums = "call", m.byCall
	}
	for _, number := range slices.Sorted(maps.Keys(sums)) {
		sum := sums[number]
		step := Mixed{number, sum.prompts, map[tables.Source]int64{}}
		for at, source := range inPromptOrder {
			step.Tokens[source] = (sum.mix[at] + sum.prompts/2) / sum.prompts
		}
		context.Steps = append(context.Steps, step)
	}
	return context
}
