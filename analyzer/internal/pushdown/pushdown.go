// Package pushdown makes the tables for analyze from what ClickHouse has counted, so that they grow with the groups and not with the spans.
//
// The servers sort the steps into groups that every sum treats alike, and name one example of each. Tables reads the
// examples' conversations by the rules for files, and gives each example's rows the weight and the token counts of its group
// (weigh.go). The conversations that the servers left, and a sample of all, are read and kept as they are.
package pushdown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/clickhouse"
	"github.com/spanmend/spanmend/analyzer/internal/gate"
	"github.com/spanmend/spanmend/analyzer/internal/ingest"
	"github.com/spanmend/spanmend/analyzer/internal/metric"
	"github.com/spanmend/spanmend/analyzer/internal/oldcounts"
	"github.com/spanmend/spanmend/analyzer/internal/price"
	"github.com/spanmend/spanmend/analyzer/internal/split"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/layers"
)

// A Question is what the tables must answer besides the totals and the tallies.
type Question struct {
	By   []string
	Gate gate.Config
	// HasOutcomes is true if files say which runs succeeded.
	HasOutcomes bool
}

// grouping returns what the servers must keep apart, or why they cannot answer.
func (q Question) grouping() (clickhouse.Grouping, error) {
	g := clickhouse.Grouping{
		Model: split.Reads(q.By, "model"), Tool: split.Reads(q.By, "tool"), Agent: split.Reads(q.By, "agent"), Version: split.Reads(q.By, "version"),
		Step: split.Step(q.By), Prices: tables.PriceBreaks{Prompts: []int64{oldcounts.LongContext + 1}},
	}
	if q.HasOutcomes {
		return g, errors.New("outcomes are matched to conversations one by one")
	}
	for _, rule := range q.Gate.Rules {
		switch m, _ := metric.Named(rule.Metric); {
		case m.Name == metric.Success || m.PerSuccess || m.NeedsOrder:
			return g, fmt.Errorf("the gate's rule on %s needs each conversation by itself", m.Name)
		case m.Layer != "":
			usable := layers.OK
			if m.WithRepair {
				usable = layers.Repaired
			}
			for _, worst := range []layers.Verdict{usable, layers.Rejected} {
				if v := (clickhouse.Verdicts{Layer: m.Layer, Worst: worst}); !slices.Contains(g.Verdicts, v) {
					g.Verdicts = append(g.Verdicts, v)
				}
			}
		case m.Unit == metric.Seconds:
			g.Durations = true
		default:
			g.Usage, g.Dollars, g.Cache = true, g.Dollars || m.Unit == metric.Dollars, g.Cache || m.Unit == metric.Share && m.RestsOnTokens()
		}
	}
	return g, nil
}

// A Result is tables in which some rows have a weight.
type Result struct {
	Set *tables.Set
	// Database lacks what only the caller knows.
	Database tables.Database
	sample   map[string]bool
}

// InSample reports whether a conversation is one that chance chose. Whatever needs conversations in order is worked out from those.
func (r *Result) InSample(c *tables.Conversation) bool {
	return c.Weight == 0 && r.sample[c.Traces[0].String()]
}

// Tables has the servers count. The tables are not yet narrowed by the source's filter. After an error the source can still be read.
func Tables(ctx context.Context, source *clickhouse.Source, survey *clickhouse.Survey, question Question, prices *price.Table, options ingest.Options) (*Result, error) {
	grouping, err := question.grouping()
	if err != nil {
		return nil, err
	}
	for _, route := range survey.Routes {
		prices.AddBreaks(&grouping.Prices, route.Provider, route.Server, cmp.Or(route.Model, route.RequestModel), route.RequestModel)
	}
	var counts *clickhouse.Counts
	var classes []*tables.Conversation
	// Two records of a call may together name a route that neither does alone, and new ones may have arrived since the survey.
	for counts == nil || addsBreaks(prices, &grouping.Prices, classes) {
		if counts, err = source.Count(ctx, survey, grouping); err != nil {
			return nil, err
		}
		examples, err := ingest.Tables(ctx, source.Only(tracesOfExamples(counts.Classes)), options)
		if err != nil {
			return nil, err
		}
		if filter := source.Filter(); !filter.KeepsAll() {
			examples, _ = examples.Narrow(filter)
		}
		if grouping.Model {
			examples = examples.WithToolRunModels()
		}
		if classes, err = weigh(counts.Classes, examples); err != nil {
			return nil, err
		}
	}
	left, err := ingest.Tables(ctx, source.Only(counts.Left), options)
	if err != nil {
		return nil, err
	}
	r := &Result{Set: left.Append(classes), sample: counts.Sample, Database: tables.Database{Left: counts.Reasons}}
	r.Set.Input.AddCounts(counts.Input)
	r.Set.Input.Files[0].Hash += fmt.Sprintf("+cityhash64-sum:%016x", counts.Hash)
	for c := range r.Set.Scan(tables.Selection{tables.Conversations: tables.Conversations.AllColumns()}) {
		if r.Database.Counted += int64(c.Weight); r.InSample(c) {
			r.Database.Sample++
		}
	}
	return r, nil
}

// addsBreaks adds those of the routes that the rows name, and reports whether one was new.
func addsBreaks(prices *price.Table, breaks *tables.PriceBreaks, classes []*tables.Conversation) (added bool) {
	for _, c := range classes {
		for i := range c.Calls {
			call := &c.Calls[i]
			added = prices.AddBreaks(breaks, call.Provider, call.Server, call.Model, call.RequestModel) || added
		}
		for _, e := range c.Embeddings {
			added = prices.AddBreaks(breaks, e.Provider, e.Server, e.Model, e.RequestModel) || added
		}
	}
	return added
}

func tracesOfExamples(classes []*clickhouse.Class) (traces []string) {
	for _, class := range classes {
		for _, group := range class.Groups {
			traces = append(traces, group.Example.Traces...)
		}
	}
	slices.Sort(traces)
	return slices.Compact(traces)
}
