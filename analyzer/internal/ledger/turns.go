package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
)

// A Conversation is the ledger of one conversation.
type Conversation struct {
	ID      string    `json:"id"`
	Service string    `json:"service"`
	Start   time.Time `json:"start"`
	Sampled bool      `json:"sampled"`
	// Route is the one that had most of its calls.
	Route Route `json:"route"`
	totals.Sum
	CacheHitRate *float64 `json:"cache_hit_rate"`
	Cache
	Turns []*Turn `json:"turns"`

	// position counts the conversations before it in the input, and turns is the number of its turns.
	position, turns int
}

// A Turn is the calls from one human message to the next.
type Turn struct {
	Number  int    `json:"turn"`
	TraceID string `json:"trace_id"`
	// Context says whether the turn resumed, and FellBack that a resume gave way to a fresh start.
	Context  Context `json:"context"`
	FellBack bool    `json:"fell_back"`
	totals.Sum
	// Seconds runs from the start of its first call to the end of its last call or tool run.
	Seconds          float64     `json:"duration_seconds"`
	CumulativeInput  count.Count `json:"cumulative_input_tokens"`
	CumulativeOutput count.Count `json:"cumulative_output_tokens"`
	CumulativeCost   usd.Amount  `json:"cumulative_cost_usd"`
	Rows             []Call      `json:"calls"`

	// running sums the conversation up to and including this turn.
	running totals.Sum
	steps   []*step
	// rerun is true if an agent that had worked before started afresh.
	rerun      bool
	start, end time.Time
}

// A Call is one call, or one agent span's usage that no call accounts for.
type Call struct {
	SpanID  string    `json:"span_id"`
	TraceID string    `json:"trace_id"`
	Start   time.Time `json:"start"`
	Seconds float64   `json:"duration_seconds"`
	Agent   string    `json:"agent,omitempty"`
	Thread  int       `json:"thread,omitempty"`
	Route
	Aggregate    bool            `json:"aggregate,omitempty"`
	Input        count.Count     `json:"input_tokens"`
	InputAtLeast count.Count     `json:"input_tokens_at_least,omitzero"`
	CacheRead    count.Count     `json:"cache_read_tokens"`
	CacheWrite   count.Count     `json:"cache_write_tokens"`
	Output       count.Count     `json:"output_tokens"`
	Reasoning    count.Count     `json:"reasoning_tokens"`
	Cost         usd.Amount      `json:"cost_usd"`
	NotPriced    tables.Unpriced `json:"not_priced,omitempty"`
	// CacheMiss is nil for a hit, and for a call that cannot be compared with a previous one.
	CacheMiss *Cause  `json:"cache_miss"`
	Miss      *Miss   `json:"miss,omitempty"`
	Waste     Heading `json:"waste,omitempty"`
}

func callOf(s *step, waste Heading) Call {
	u := &s.Usage
	call := Call{
		SpanID: s.Span.String(), TraceID: s.Trace.String(), Start: s.Start, Seconds: s.End.Sub(s.Start).Seconds(),
		Agent: s.Agent, Thread: s.Prefix.Thread, Route: routeOf(s.Call), Aggregate: s.Aggregate,
		Input: u.Input, InputAtLeast: u.InputAtLeast, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output, Reasoning: u.Reasoning,
		Cost: s.Cost.USD, NotPriced: s.Cost.Unpriced, Miss: s.miss, Waste: waste,
	}
	if s.miss != nil {
		call.CacheMiss = &s.miss.Cause
	}
	return call
}

// turnsOf sums a conversation's steps by turn. A turn without calls is left out.
func turnsOf(c *tables.Conversation, steps []step) []*Turn {
	byNumber := map[int]*Turn{}
	for i := range steps {
		s := &steps[i]
		turn := byNumber[s.Turn]
		if turn == nil {
			turn = &Turn{Number: s.Turn, start: s.Start, end: s.Start}
			byNumber[s.Turn] = turn
		}
		turn.Add(s.Call)
		turn.steps = append(turn.steps, s)
		turn.reach(s.End)
	}
	for i := range c.ToolRuns {
		if turn := byNumber[c.ToolRuns[i].Turn]; turn != nil {
			turn.reach(c.ToolRuns[i].End)
		}
	}
	turns := values(byNumber)
	slices.SortFunc(turns, func(a, b *Turn) int { return cmp.Compare(a.Number, b.Number) })
	var running totals.Sum
	for _, turn := range turns {
		running.Merge(&turn.Sum)
		turn.running, turn.Seconds = running, turn.end.Sub(turn.start).Seconds()
		turn.CumulativeInput, turn.CumulativeOutput, turn.CumulativeCost = running.Input, running.Output, running.Cost
	}
	return turns
}

func (t *Turn) reach(end time.Time) {
	if end.After(t.end) {
		t.end = end
	}
}

// mainRoute returns the route with most of the calls; of equals, the first to get there.
func mainRoute(steps []*step) (main Route) {
	calls := map[Route]int{}
	for _, s := range steps {
		route := routeOf(s.Call)
		if calls[route]++; calls[route] > calls[main] {
			main = route
		}
	}
	return main
}
