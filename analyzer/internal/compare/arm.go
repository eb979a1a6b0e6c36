package compare

import (
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/outcomes"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usability"
)

// An Arm is one side of a comparison. Its figures cover the conversations that were compared.
type Arm struct {
	Name    string    `json:"name"`
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
	LeftOut int       `json:"left_out"`
	// Outcomes counts the conversations by outcome.
	Outcomes map[outcomes.Outcome]int `json:"outcomes"`
	Totals   totals.Totals            `json:"totals"`
	usability.Summary
	Growth ledger.Growth `json:"growth"`
	Input  tables.Input  `json:"input"`

	// set has the conversations of the entries, priced.
	set     *tables.Set
	entries []*entry
	runs    []*metric.Run
	// facets is in the order of facetKinds. traffic is keyed by "service", "agent" and the MixBy attributes.
	facets  []facetCounts
	traffic map[string]*valueCounts
	// replies counts the calls that did not fail, and repliesRecorded those whose reply was recorded whole.
	replies, repliesRecorded int64
}

// armColumns are those that facets and traffic read, beyond the metrics' own.
var armColumns = tables.Selection{tables.Calls: {
	tables.ModelColumn, tables.ProviderColumn, tables.SystemHashColumn, tables.ToolsHashColumn, tables.AgentColumn,
}}

// newArm measures those conversations of the set that are compared on one side. It takes an entry for each conversation of the set.
func newArm(name string, side int, prices *price.Table, set *tables.Set, entries []*entry, options Options) *Arm {
	a := &Arm{
		Name: name, Input: set.Input, Outcomes: map[outcomes.Outcome]int{},
		traffic: map[string]*valueCounts{},
	}
	compared := make([]bool, len(entries))
	for i, e := range entries {
		if compared[i] = e.side == side && e.kept(); compared[i] {
			a.entries = append(a.entries, e)
		} else if e.side == side {
			a.LeftOut++
		}
	}
	set = prices.Price(set.Only(compared))
	a.set, a.Totals, a.Summary, a.Growth = set, totals.Of(set), usability.Summarize(set), ledger.GrowthOf(set)
	facets := newFacetMeter(set.Store())
	for c := range metric.Scan(set, armColumns) {
		a.add(a.entries[len(a.runs)], c, options)
		facets.add(c)
	}
	a.facets = facets.finish()
	return a
}

func (a *Arm) add(e *entry, c *tables.Conversation, options Options) {
	e.run = metric.Measure(c, options.Outcomes.Of(c))
	if tables.Earlier(c.Start, a.Start) {
		a.Start = c.Start.UTC()
	}
	if e.end.After(a.End) {
		a.End = e.end.UTC()
	}
	a.runs = append(a.runs, e.run)
	a.Outcomes[e.run.Outcome]++
	a.addCalls(c)
	a.addTraffic(c, options.MixBy)
}

func (a *Arm) addCalls(c *tables.Conversation) {
	for i := range c.Calls {
		call := &c.Calls[i]
		if !call.Aggregate && call.Outcome != tables.Errored {
			a.replies++
			if call.ReplyLoss == "" {
				a.repliesRecorded++
			}
		}
	}
}

func (a *Arm) addTraffic(c *tables.Conversation, attributes []string) {
	values := map[string][]string{"service": {c.Service}}
	if len(c.Calls) > 0 {
		values["agent"] = []string{c.Calls[0].Agent}
	}
	for _, key := range attributes {
		values[key] = c.Attributes[key]
	}
	for key := range values {
		if a.traffic[key] == nil {
			a.traffic[key] = &valueCounts{counts: map[string]int{}}
		}
		a.traffic[key].add(values[key])
	}
}

// A valueCounts counts the conversations that have each value.
type valueCounts struct {
	counts map[string]int
	// conversations counts those that have any.
	conversations int
}

func (s *valueCounts) add(values []string) {
	values = distinct(values)
	s.conversations += min(len(values), 1)
	for _, value := range values {
		s.counts[value]++
	}
}
