package ledger

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

// A RouteSum sums the calls of one route.
type RouteSum struct {
	Route
	Conversations int64 `json:"conversations"`
	Sampled       bool  `json:"sampled"`
	totals.Sum
	// PricedAs names the entry of the price table that its latest priced call used, or "config".
	PricedAs     string   `json:"priced_as,omitempty"`
	CacheHitRate *float64 `json:"cache_hit_rate"`
	Cache
	// States counts its conversations by the state of their calls on this route.
	States map[CacheState]int64 `json:"conversations_by_cache_state"`
	Resume Resume               `json:"resume"`
}

// routeSums sums all conversations by route.
type routeSums map[Route]*RouteSum

func (sums routeSums) add(c *conversation) {
	// own has this conversation's evidence for each route that it used.
	own := map[*RouteSum]*CacheEvidence{}
	for i := range c.steps {
		s := &c.steps[i]
		route := sums[RouteOf(s.Call)]
		if route == nil {
			route = &RouteSum{Route: RouteOf(s.Call), States: map[CacheState]int64{}}
			sums[route.Route] = route
		}
		if own[route] == nil {
			own[route] = new(CacheEvidence)
		}
		route.Add(s.Call)
		route.PricedAs = cmp.Or(s.Cost.PricedAs(), route.PricedAs)
		route.Evidence.add(s)
		own[route].add(s)
	}
	for route, evidence := range own {
		route.Conversations++
		route.Sampled = route.Sampled || c.Sampled()
		route.States[evidence.conclude().State]++
	}
	for i, turn := range c.turns {
		sums[mainRoute(turn.steps)].Resume.add(turn, i == 0)
	}
}

// ranked draws each route's conclusions, and puts the costliest first.
func (sums routeSums) ranked() []*RouteSum {
	for _, route := range sums {
		route.CacheHitRate, route.Cache = route.HitRate(), route.Evidence.concludeForRoute()
		route.Resume.conclude()
	}
	return sortedValues(sums, func(a, b *RouteSum) int {
		return cmp.Or(ByLoss(spendOf(&a.Sum), spendOf(&b.Sum)), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Server, b.Server))
	})
}

func routeBlocks(routes []*RouteSum, rows int) []report.Block {
	columns := report.Columns("Route", ">Calls", ">Input", ">Output", ">Cost", ">Hit rate", "Cache")
	blocks := report.Listed(routes, rows, columns, func(r *RouteSum) []report.Cell {
		return []report.Cell{
			report.Text(r.String()), report.Int(r.Calls), report.Count(r.Input), r.OutputCell(),
			r.CostCell(), report.Percent(r.CacheHitRate), r.State.cell(),
		}
	})
	var evidence report.List
	for _, r := range routes[:min(len(routes), rows)] {
		if r.State != NotReported {
			evidence = append(evidence, fmt.Sprintf("%s: %s.", r.Route, r.Sentence))
		}
	}
	return append(blocks, evidence)
}

// resumeBlocks leaves out, unless the report is long, the routes about which nothing can be said.
func resumeBlocks(routes []*RouteSum, rows int, long bool) []report.Block {
	routes = slices.DeleteFunc(slices.Clone(routes), func(r *RouteSum) bool {
		fresh, _ := r.Resume.fresh()
		return r.Resume.Resumed.Turns == 0 || fresh.Turns == 0 || !long && r.Resume.Rerun.Turns == 0 && !r.CacheRead.Known()
	})
	type side struct {
		route   *RouteSum
		context string
		*Means
	}
	var sides []side
	var conclusions report.List
	for i, r := range routes {
		fresh, name := r.Resume.fresh()
		sides = append(sides, side{r, string(Resumed), &r.Resume.Resumed}, side{r, name, fresh})
		if i < rows {
			conclusions = append(conclusions, fmt.Sprintf("%s: %s.", r.Route, r.Resume.Sentence))
		}
	}
	columns := report.Columns("Route", "Context", ">Turns", ">Calls", ">New input", ">Cache read", ">Cache write", ">Time", ">Cost")
	return append(report.Listed(sides, 2*rows, columns, func(s side) []report.Cell {
		return []report.Cell{
			report.Text(s.route.String()), report.Text(s.context), report.Int(s.Turns), report.Text(fmt.Sprintf("%.1f", s.Calls.Value())),
			s.NewInput.tokens(), s.CacheRead.tokens(), s.CacheWrite.tokens(), s.Seconds.seconds(), s.Cost.dollars().Cell(),
		}
	}), conclusions)
}
