package ledger

import (
	"fmt"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/retries"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usd"
	"github.com/spanmend/spanmend/internal/count"
	"github.com/spanmend/spanmend/internal/genai"
)

// A Conversation sums one conversation.
type Conversation struct {
	ID      string    `json:"id"`
	Service string    `json:"service"`
	Start   time.Time `json:"start,omitzero"`
	Sampled bool      `json:"sampled"`
	// Route is the one that had most of its calls.
	Route Route `json:"route"`
	totals.Sum
	CacheHitRate *float64 `json:"cache_hit_rate"`
	Cache

	// position is its index among the conversations of the Set, and turns is the number of its turns.
	position, turns int
}

func summarize(c *conversation, position int) Conversation {
	summary := Conversation{
		ID: c.ID, Service: c.Service, Start: tables.Date(c.Start), Sampled: c.Sampled(), Route: mainRoute(c.byTurn), position: position, turns: len(c.turns),
	}
	if len(c.turns) > 0 {
		summary.Sum = c.turns[len(c.turns)-1].running
	}
	for _, s := range c.byTurn {
		summary.Evidence.add(s)
	}
	summary.CacheHitRate, summary.Cache = summary.HitRate(), summary.Evidence.conclude()
	return summary
}

// Order places the conversation among the Ledger's.
func (c *Conversation) Order() overflow.Order { return spendOf(&c.Sum).Order() }

func conversationBlocks(conversations *overflow.List[Conversation], rows int) []report.Block {
	columns := report.Columns("Conversation", "Model", ">Turns", ">Calls", ">Input", ">Cost", "Cache")
	return report.Streamed(conversations, rows, columns, func(c Conversation) []report.Cell {
		return []report.Cell{
			report.ID(c.ID).Linked(report.LinkTo("--conversation", c.ID)), report.Text(c.Route.Model),
			report.Int(c.turns), report.Int(c.Calls), report.Count(c.Input), c.CostCell(), c.State.cell(),
		}
	})
}

// A ConversationDetail is a Conversation with its turns.
type ConversationDetail struct {
	Conversation
	Turns []TurnDetail `json:"turns"`
}

// A TurnDetail is a Turn with its calls.
type TurnDetail struct {
	*Turn
	Rows []Call `json:"calls"`
}

// A Call is one call, or one agent span's usage that no call accounts for.
type Call struct {
	SpanID  string    `json:"span_id"`
	TraceID string    `json:"trace_id"`
	Start   time.Time `json:"start,omitzero"`
	Seconds *float64  `json:"duration_seconds"`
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
	CacheMiss *Cause `json:"cache_miss"`
	// Passes is set where the provider ran models several times for the call.
	Passes *genai.Passes `json:"passes,omitempty"`
	Miss   *Miss         `json:"miss,omitempty"`
	Waste  Heading       `json:"waste,omitempty"`
}

func detailOf(summary Conversation, c *conversation, waste *wasteMeter) *ConversationDetail {
	detail, faults := &ConversationDetail{summary, make([]TurnDetail, len(c.turns))}, retries.ReplyFaults(c.Conversation)
	for i, turn := range c.turns {
		detail.Turns[i] = TurnDetail{turn, make([]Call, len(turn.steps))}
		for j, s := range turn.steps {
			key, _ := waste.classify(c.Conversation, s, faults)
			u, call := &s.Usage, &detail.Turns[i].Rows[j]
			*call = Call{
				SpanID: s.Span.String(), TraceID: s.Trace.String(), Start: tables.Date(s.Start), Seconds: tables.Seconds(s.Start, s.End),
				Agent: s.Agent, Thread: s.Prefix.Thread, Route: RouteOf(s.Call), Aggregate: s.Aggregate,
				Input: u.Input, InputAtLeast: u.InputAtLeast, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output, Reasoning: u.Reasoning,
				Cost: s.Cost.USD, NotPriced: s.Cost.Unpriced, Miss: s.miss, Waste: key.heading, Passes: u.Passes,
			}
			if s.miss != nil {
				call.CacheMiss = &s.miss.Cause
			}
		}
	}
	return detail
}

// sections shows the conversation turn by turn, under the given charts, and then its cache misses.
func (c *ConversationDetail) sections(repeat int, charts []report.Block) []report.Section {
	table := report.Table{Columns: report.Columns(
		">Turn", "Context", ">Calls", ">New input", ">Cache read", ">Cache write", ">Output", ">Reasoning", ">Time", ">Cost", ">Cost so far", ">Input so far")}
	misses := report.Table{Columns: report.Columns(">Turn", "Span", "Cause", ">Tokens", ">Extra cost", "Where")}
	table.Kept, misses.Kept = "the first, the last and the costliest", "the costliest"
	for i, t := range c.Turns {
		context, soFar := report.ID(string(t.Context)), report.Count(t.CumulativeInput)
		if t.FellBack {
			context = report.Cell{Text: "fell back", Tone: report.Warn, ID: true}
		}
		if soFar.Bar = float64(t.CumulativeInput.Value()) / float64(max(c.Input.Value(), 1)); t.running.Uncounted > 0 && t.CumulativeInput.Known() {
			soFar.Text += "+"
		}
		rank := report.Rank{report.AtAnEnd(i, len(c.Turns)), t.Cost.Value(), float64(t.NewInput.Value())}
		table.Add(rank,
			report.Int(t.Number), context, report.Int(t.Calls), report.Count(t.NewInput), report.Count(t.CacheRead), report.Count(t.CacheWrite),
			t.OutputCell(), report.Count(t.Reasoning), report.Seconds(t.Seconds), t.CostCell(), t.running.CostCell(), soFar,
		)
		for _, call := range t.Rows {
			if miss := call.Miss; miss != nil {
				misses.Add(report.Rank{miss.Cost.Value(), float64(miss.Tokens)},
					report.Int(t.Number), report.ID(call.SpanID).Linked(Example{SpanID: call.SpanID}.Link()),
					report.ID(string(miss.Cause)), report.Int(miss.Tokens), miss.Cost.Cell(), report.Text(miss.Detail),
				)
			}
		}
	}
	title := "Conversation " + c.ID
	if c.Service != "" {
		title += " of " + c.Service
	}
	blocks := []report.Block{table, report.Paragraph{Text: fmt.Sprintf("Cache is %s: %s.", c.State, c.Sentence), Tone: stateTones[c.State]}}
	return []report.Section{
		{Title: totals.Label(title, c.Sampled), Repeat: repeat, Blocks: append(charts, blocks...)},
		{Title: totals.Label("Calls that missed the cache", c.Sampled), Repeat: repeat, Blocks: []report.Block{misses}},
	}
}
