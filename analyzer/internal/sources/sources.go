// Package sources says where input tokens come from: the system prompt, tool definitions, messages and each tool's results.
//
// Package segments has split each call's input. Here each segment is charged for every call that carried
// it, at the price that call paid for that place in its prompt (spend.go, chains.go). Of sums the charges by
// source, and finds the largest results (largest.go), what each tool and MCP server costs (tools.go) and the
// context at each turn (context.go). sections.go shows them, and shift.go compares two releases.
package sources

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
)

// A Report is the input of some conversations by source. Its lists have the costliest first.
type Report struct {
	// Sources add up to all input that was reported.
	Sources []Row     `json:"sources"`
	Largest []Result  `json:"largest_results"`
	Unused  []Tool    `json:"unused_tools"`
	Servers []*Server `json:"mcp_servers"`
	Context Context   `json:"context_by_source"`

	all Amount
	// byBytes counts the input tokens that no growth measured, and unsplit those that have no segments.
	byBytes, unsplit int64
	use              *ToolUse
	logs, sampled    bool
}

// An Amount is input tokens, counted in every call that carried them, and what they cost.
type Amount struct {
	Input int64      `json:"input_tokens"`
	Cost  usd.Amount `json:"cost_usd"`
	// Unpriced counts the tokens that Cost leaves out.
	Unpriced int64 `json:"unpriced_tokens,omitempty"`
}

func amountOf(s tables.Spend) Amount { return Amount{s.Input, s.Cost, s.Unpriced} }

func (a *Amount) add(other Amount) {
	*a = Amount{a.Input + other.Input, a.Cost.Plus(other.Cost), a.Unpriced + other.Unpriced}
}

func (a Amount) costCell() report.Cell {
	return totals.CostCell(a.Cost, a.Unpriced)
}

func byAmount(a, b Amount) int {
	return cmp.Or(cmp.Compare(usd.Round(b.Cost.Value()), usd.Round(a.Cost.Value())), cmp.Compare(b.Input, a.Input))
}

// A Key is a source and, for results, their tool. Tool is empty where that is not known.
type Key struct {
	Source tables.Source `json:"source"`
	Tool   string        `json:"tool,omitempty"`
}

func byKey(a, b Key) int { return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Tool, b.Tool)) }

// A Row is all input from one source.
type Row struct {
	Key
	Amount
}

// sums adds up input by source.
type sums map[Key]Amount

// add adds a conversation, which it loads into chains, and returns what spendOf does.
func (s sums) add(c *tables.Conversation, chains *Chains) (spends []tables.Spend, unsplit tables.Spend) {
	add := func(key Key, spend tables.Spend) {
		if sum := s[key]; spend.Input > 0 {
			sum.add(amountOf(spend))
			s[key] = sum
		}
	}
	chains.Load(c)
	spends, unsplit = spendOf(c, chains)
	for i := range c.Segments {
		add(Key{c.Segments[i].Source, c.Segments[i].Tool}, spends[i])
	}
	add(Key{Source: tables.FromUnknown}, unsplit)
	return spends, unsplit
}

// Of returns the Report of a set whose calls are priced. use may cover more conversations than the set.
func Of(set *tables.Set, use *ToolUse) *Report {
	r := &Report{Sources: []Row{}, Largest: []Result{}, use: use, logs: set.Input.Logs.Calls > 0}
	bySource, lists := sums{}, toolLists{}
	var chains Chains
	var contexts contextMeter
	for c := range set.Scan(tables.SpendColumns, tables.SegmentColumns, tables.Selection{
		tables.Conversations: {tables.ConversationIDColumn, tables.ServiceColumn, tables.SampleRateColumn},
		tables.Calls:         {tables.TraceColumn, tables.SpanColumn, tables.TurnColumn, tables.AggregateColumn},
	}) {
		spends, unsplit := bySource.add(c, &chains)
		for i := range c.Segments {
			if s := &c.Segments[i]; s.Measure == tables.ByBytes && s.Source != tables.FromUnknown {
				r.byBytes += spends[i].Input
			}
		}
		r.unsplit, r.sampled = r.unsplit+unsplit.Input, r.sampled || c.Sampled()
		lists.add(c, spends)
		contexts.add(c, chains.Totals)
		r.addResults(c, spends)
	}
	for _, key := range slices.SortedFunc(maps.Keys(bySource), byKey) {
		r.Sources = append(r.Sources, Row{key, bySource[key]})
		r.all.add(bySource[key])
	}
	slices.SortStableFunc(r.Sources, func(a, b Row) int { return byAmount(a.Amount, b.Amount) })
	r.Context = contexts.means()
	r.Unused, r.Servers = lists.summarize(use, r.Sources)
	return r
}
