package ledger

import (
	"cmp"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/span"
)

// A step is a call with its neighbours in its thread, and its cache miss if it had one.
type step struct {
	callPair
	miss *Miss
	// next is the last call that follows this one, and laterRead the most that any of them read from the cache.
	next      *step
	laterRead count.Count
}

// stepsOf returns a step for each call of the conversation.
func stepsOf(c *tables.Conversation, rules *CacheRules) []step {
	steps, lifetimes := make([]step, len(c.Calls)), Lifetimes(c.Calls)
	for i := range steps {
		s := &steps[i]
		s.Call = &c.Calls[i]
		if at := s.Prefix.Previous; at.Known() && at.Value() < int64(i) {
			p := &steps[at.Value()]
			s.previous, s.rule = p.Call, rules.of(RouteOf(p.Call), lifetimes[at.Value()])
			p.next, p.laterRead = s, p.laterRead.Larger(s.Usage.CacheRead)
			s.miss = s.findMiss()
		}
	}
	return steps
}

// mainRoute returns the route with most of the calls; of equals, the first to get there.
func mainRoute(steps []*step) (main Route) {
	calls := map[Route]int{}
	for _, s := range steps {
		route := RouteOf(s.Call)
		if calls[route]++; calls[route] > calls[main] {
			main = route
		}
	}
	return main
}

// A Context says what a turn starts from.
type Context string

// The contexts.
const (
	// Resumed: the request carries an earlier context.
	Resumed Context = "resumed"
	// Fresh: it starts afresh.
	Fresh Context = "fresh"
	// UnknownContext: the request was not recorded.
	UnknownContext Context = "unknown"
)

// A Turn is the calls from one human message to the next.
type Turn struct {
	Number  int          `json:"turn"`
	TraceID span.TraceID `json:"trace_id"`
	// Context says whether the turn resumed, and FellBack that it started afresh where a resume was to be expected.
	Context  Context `json:"context"`
	FellBack bool    `json:"fell_back"`
	totals.Sum
	// Seconds runs from the start of its first call to the end of its last call or tool run. It is nil if one of them has impossible times.
	Seconds          *float64    `json:"duration_seconds"`
	CumulativeInput  count.Count `json:"cumulative_input_tokens"`
	CumulativeOutput count.Count `json:"cumulative_output_tokens"`
	CumulativeCost   usd.Amount  `json:"cumulative_cost_usd"`

	// running sums the conversation up to and including this turn.
	running totals.Sum
	steps   []*step
	// rerun is true if an agent that had worked before started afresh.
	rerun   bool
	end     time.Time
	untimed bool
}

// cover extends the turn to the end of one of its spans.
func (t *Turn) cover(p *tables.Place) {
	if t.untimed = t.untimed || !p.Timed(); p.End.After(t.end) {
		t.end = p.End
	}
}

// A conversation is the input of every analysis: the rows, with the calls linked into steps and grouped into turns.
type conversation struct {
	*tables.Conversation
	// steps has the calls in the order of the rows, and byTurn has them turn by turn.
	steps  []step
	byTurn []*step
	turns  []*Turn
}

func newConversation(rows *tables.Conversation, rules *CacheRules) *conversation {
	c := &conversation{Conversation: rows, steps: stepsOf(rows, rules), byTurn: make([]*step, 0, len(rows.Calls))}
	c.turns = turnsOf(rows, c.steps)
	markContexts(c.turns)
	for _, turn := range c.turns {
		c.byTurn = append(c.byTurn, turn.steps...)
	}
	return c
}

// turnsOf sums a conversation's steps by turn. A turn without calls is left out.
func turnsOf(c *tables.Conversation, steps []step) []*Turn {
	byNumber := map[int]*Turn{}
	for i := range steps {
		s := &steps[i]
		turn := byNumber[s.Turn]
		if turn == nil {
			turn = &Turn{Number: s.Turn, TraceID: s.Trace, end: s.Start}
			byNumber[s.Turn] = turn
		}
		turn.Add(s.Call)
		turn.steps = append(turn.steps, s)
		turn.cover(&s.Place)
	}
	for i := range c.ToolRuns {
		if turn := byNumber[c.ToolRuns[i].Turn]; turn != nil {
			turn.cover(&c.ToolRuns[i].Place)
		}
	}
	turns := sortedValues(byNumber, func(a, b *Turn) int { return cmp.Compare(a.Number, b.Number) })
	var running totals.Sum
	for _, turn := range turns {
		running.Merge(&turn.Sum)
		if turn.running = running; !turn.untimed {
			turn.Seconds = tables.Seconds(turn.steps[0].Start, turn.end)
		}
		turn.CumulativeInput, turn.CumulativeOutput, turn.CumulativeCost = running.Input, running.Output, running.Cost
	}
	return turns
}

func (s *step) context() Context {
	switch {
	case s.Flags&(digest.Compacted|digest.CarriesHistory) != 0:
		return Resumed
	case s.Prefix.Messages.Value() > 0, s.FromLog():
		return Fresh
	}
	return UnknownContext
}

// markContexts sets each turn's Context, FellBack and rerun.
func markContexts(turns []*Turn) {
	// latest has the context of each thread's latest turn.
	latest := map[int]Context{}
	for _, turn := range turns {
		opener, afterRefusal := openerOf(turn)
		if turn.Context = UnknownContext; opener == nil {
			continue
		}
		thread := opener.Prefix.Thread
		turn.Context = opener.context()
		// A fresh turn in a new thread is another agent's work, and repeats nothing.
		turn.rerun = turn.Context == Fresh && (opener.previous != nil || afterRefusal)
		turn.FellBack = turn.rerun && (afterRefusal || latest[thread] == Resumed)
		latest[thread] = turn.Context
	}
}

// openerOf returns the call that decides a turn's context, or nil. Of the calls
// that open a thread's part of the turn, one that resumes outranks the others,
// since a side job or a sub-agent always starts afresh. If it was refused, a
// fresh start of the same agent takes its place.
func openerOf(turn *Turn) (opener *step, afterRefusal bool) {
	var refused *step
	for _, s := range turn.steps {
		if s.previous != nil && s.previous.Turn == s.Turn {
			continue
		}
		switch own := s.context(); {
		case own == Resumed && s.Outcome == tables.Errored:
			opener, refused = s, s
		case own == Resumed:
			return s, false
		case own == Fresh && refused != nil && refused.Agent == s.Agent:
			return s, true
		case own == Fresh && refused == nil && (opener == nil || opener.previous == nil && s.previous != nil):
			opener = s
		}
	}
	return opener, false
}
