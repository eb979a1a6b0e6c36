// Package ledger says where tokens and dollars went: by turn and route, whether
// each route caches and why calls missed, whether resuming pays, what was
// wasted, and which counts do not add up.
//
// Build gives the whole Ledger, and Sections shows it. Other reports take single
// parts: GrowthOf for cost and cache per turn, a Reviewer for cache misses.
package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/replay"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge"
)

// Options says what to build.
type Options struct {
	Config Config
	// Wanted, if set, picks the conversations to report. Replays and shared cache reads are still sought in all.
	Wanted func(*tables.Conversation) bool
}

// A Ledger is the answer of the cost command. Its lists have the largest or costliest first, or else are in time order.
type Ledger struct {
	Totals      totals.Totals    `json:"totals"`
	Routes      []*RouteLedger   `json:"routes"`
	Growth      Growth           `json:"growth"`
	MissCauses  []*MissCause     `json:"cache_miss_causes"`
	Fallbacks   []Fallback       `json:"fallbacks"`
	Waste       []*Waste         `json:"waste"`
	Replays     []*replay.Series `json:"replays"`
	Compactions []Compaction     `json:"compactions"`
	Mismatches  []Mismatch       `json:"mismatches"`
	Impossible  []Impossible     `json:"impossible_counts"`
	// Conversations lack their turns, which would take more memory than all the rest. Open gives them.
	Conversations []*Conversation `json:"conversations"`
	// Unrecorded counts the calls whose request was not recorded whole.
	Unrecorded int64 `json:"calls_without_content"`
	// Unjoined counts the conversations that are a single trace with no conversation id, yet open with a history.
	Unjoined int64 `json:"resumed_traces_without_conversation_id"`

	reread   func(n int) *tables.Conversation
	reviewer *Reviewer
	waste    wasteMeter
}

// A Route is where a call went.
type Route struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Server   string `json:"server,omitempty"`
}

func routeOf(call *tables.Call) Route { return Route{call.Provider, call.Model, call.Server} }

func (r Route) String() string {
	name := strings.TrimSpace(r.Provider + " " + cmp.Or(r.Model, "(no model name)"))
	if r.Server != "" {
		name += " at " + r.Server
	}
	return name
}

// A RouteLedger sums the calls of one route.
type RouteLedger struct {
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

// An Example is a span to open.
type Example struct {
	Conversation string `json:"conversation_id"`
	Turn         int    `json:"turn"`
	TraceID      string `json:"trace_id"`
	SpanID       string `json:"span_id"`
}

// ExampleOf names a row's span.
func ExampleOf(c *tables.Conversation, place *tables.Place) Example {
	return Example{c.ID, place.Turn, place.Trace.String(), place.Span.String()}
}

// A Loss is tokens and dollars that need not have been spent. Unpriced counts the calls that Cost leaves out.
type Loss struct {
	Calls    int64       `json:"calls"`
	Tokens   count.Count `json:"tokens"`
	Cost     usd.Amount  `json:"cost_usd"`
	Unpriced int64       `json:"unpriced_calls"`
}

// LossOf returns the Loss of one call.
func LossOf(tokens count.Count, cost usd.Amount) Loss {
	loss := Loss{Calls: 1, Tokens: tokens, Cost: cost}
	if !cost.Known() {
		loss.Unpriced = 1
	}
	return loss
}

// Add adds another Loss.
func (l *Loss) Add(other Loss) {
	*l = Loss{l.Calls + other.Calls, l.Tokens.Plus(other.Tokens), l.Cost.Plus(other.Cost), l.Unpriced + other.Unpriced}
}

// ByLoss puts the larger loss first.
func ByLoss(a, b Loss) int {
	return cmp.Or(cmp.Compare(b.Cost.Value(), a.Cost.Value()), cmp.Compare(b.Tokens.Value(), a.Tokens.Value()), cmp.Compare(b.Calls, a.Calls))
}

// bySpend puts the costlier sum first.
func bySpend(a, b *totals.Sum) int {
	return ByLoss(Loss{Calls: a.Calls, Tokens: a.Input, Cost: a.Cost}, Loss{Calls: b.Calls, Tokens: b.Input, Cost: b.Cost})
}

// values returns a map's values in no order. The slice is never nil, so JSON shows an empty list.
func values[K comparable, V any](m map[K]V) []V {
	return slices.AppendSeq(make([]V, 0, len(m)), maps.Values(m))
}

type builder struct {
	Ledger
	growth *growthMeter
	misses missCauses
	routes map[Route]*RouteLedger
	// replayed has the series that touch a reported conversation.
	replayed map[*replay.Series]bool
}

// Build returns the ledger of a set whose calls are priced.
func Build(set *tables.Set, options Options) *Ledger {
	wanted := set.Where(options.Wanted)
	b := builder{
		Ledger: Ledger{
			Fallbacks: []Fallback{}, Compactions: []Compaction{}, Mismatches: []Mismatch{}, Impossible: []Impossible{}, Conversations: []*Conversation{},
			Totals: totals.Of(wanted), reread: wanted.NewLookup().Conversation, reviewer: NewReviewer(options.Config),
			waste: wasteMeter{replays: replay.Find(set), shared: map[preamble]sharedRead{}, sums: map[wasteKey]*Waste{}},
		},
		growth: newGrowthMeter(),
		misses: missCauses{}, routes: map[Route]*RouteLedger{}, replayed: map[*replay.Series]bool{},
	}
	for c := range set.Conversations {
		b.waste.survey(c)
	}
	for c := range wanted.Conversations {
		b.add(c, len(b.Conversations))
	}
	return b.finish()
}

// Open returns one of the Conversations with its turns and their calls.
func (l *Ledger) Open(summary *Conversation) *Conversation {
	c, opened := l.reread(summary.position), *summary
	steps := l.reviewer.steps(c)
	waste := l.waste.find(c, steps)
	opened.Turns = turnsOf(c, steps)
	markContexts(opened.Turns)
	for _, turn := range opened.Turns {
		turn.TraceID, turn.Rows = turn.steps[0].Trace.String(), make([]Call, len(turn.steps))
		for i, s := range turn.steps {
			turn.Rows[i] = callOf(s, waste[s].heading)
		}
	}
	return &opened
}

func (b *builder) add(c *tables.Conversation, position int) {
	steps := b.reviewer.steps(c)
	turns := turnsOf(c, steps)
	markContexts(turns)
	b.waste.add(c, steps)
	b.growth.addTurns(c, turns)
	b.addRoutes(c, steps)
	result := &Conversation{ID: c.ID, Service: c.Service, Start: c.Start, Sampled: totals.Sampled(c), position: position, turns: len(turns)}
	var all []*step
	for i, turn := range turns {
		route := mainRoute(turn.steps)
		if b.routes[route].Resume.add(turn, i == 0); turn.FellBack {
			b.Fallbacks = append(b.Fallbacks, Fallback{ExampleOf(c, &turn.steps[0].Place), route})
		}
		for _, s := range turn.steps {
			b.addFindings(c, s)
			result.Evidence.add(s)
		}
		all, result.Sum = append(all, turn.steps...), turn.running
	}
	result.Route, result.CacheHitRate, result.Cache = mainRoute(all), result.HitRate(), result.Evidence.judge()
	b.Conversations = append(b.Conversations, result)
	if len(turns) > 0 && turns[0].Context == Resumed && c.ID == turns[0].steps[0].Trace.String() {
		b.Unjoined++
	}
	for i := range c.Mismatches {
		b.Mismatches = append(b.Mismatches, mismatchOf(c, &c.Mismatches[i]))
	}
}

func (b *builder) addFindings(c *tables.Conversation, s *step) {
	if s.miss != nil {
		b.misses.add(c, s)
	}
	if s.compacts() {
		b.Compactions = append(b.Compactions, compactionOf(c, s))
	}
	if series, _ := b.waste.replays.Of(s.Call); series != nil {
		b.replayed[series] = true
	}
	if !s.Aggregate && (!s.Prefix.Messages.Known() || s.Signs&judge.HistoryOnServer != 0) {
		b.Unrecorded++
	}
	b.Impossible = append(b.Impossible, impossibleCounts(c, s.Call)...)
}

func (b *builder) addRoutes(c *tables.Conversation, steps []step) {
	own := map[*RouteLedger]*CacheEvidence{}
	for i := range steps {
		s := &steps[i]
		route := b.routes[routeOf(s.Call)]
		if route == nil {
			route = &RouteLedger{Route: routeOf(s.Call), States: map[CacheState]int64{}}
			b.routes[route.Route] = route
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
		route.Sampled = route.Sampled || totals.Sampled(c)
		route.States[evidence.judge().State]++
	}
}

func (b *builder) finish() *Ledger {
	l := b.Ledger
	l.Growth, l.MissCauses, l.Waste = b.growth.growth(), b.misses.ranked(), b.waste.ranked()
	l.Replays = slices.DeleteFunc(b.waste.replays.Series, func(s *replay.Series) bool { return !b.replayed[s] })
	l.Routes = values(b.routes)
	for _, route := range l.Routes {
		route.CacheHitRate, route.Cache = route.HitRate(), route.Evidence.judgeRoute()
		route.Resume.conclude()
	}
	slices.SortFunc(l.Routes, func(a, b *RouteLedger) int {
		return cmp.Or(bySpend(&a.Sum, &b.Sum), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Server, b.Server))
	})
	slices.SortStableFunc(l.Conversations, func(a, b *Conversation) int { return bySpend(&a.Sum, &b.Sum) })
	return &l
}
