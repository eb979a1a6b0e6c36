package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

// How many rows a table has on one screen, and in a long report. JSON has them all.
const (
	briefRows = 5
	longRows  = 12
)

// A view shows a Ledger at one length.
type view struct {
	*Ledger
	long bool
	rows int
}

// Sections shows the ledger: turn by turn if opened is true, else as a summary.
// The tables are short enough for a terminal unless long is true.
func (l *Ledger) Sections(opened, long bool) []report.Section {
	v, turns := view{l, long, briefRows}, briefTurns
	if long {
		v.rows, turns = longRows, longTurns
	}
	sections := []report.Section{l.Totals.Section(), v.routes()}
	if opened {
		for _, c := range l.Conversations {
			sections = append(sections, v.conversation(l.Open(c))...)
		}
	} else {
		sections = append(sections, Curves{{Growth: l.Growth}}.section(turns), v.costliest())
	}
	var clean []string
	for _, part := range []struct {
		title, absent string
		blocks        []report.Block
	}{
		{"Why the cache missed", "", v.misses()},
		{"Resume or rerun: mean turn", "", v.resume()},
		{"Waste", "waste", v.waste()},
		{"History compaction", "compaction", v.compactions()},
		{"Counts that do not add up", "counts that do not add up", v.reconcile()},
	} {
		if part.blocks != nil {
			sections = append(sections, v.section(part.title, part.blocks...))
		} else if part.absent != "" {
			clean = append(clean, part.absent)
		}
	}
	if clean != nil {
		sections = append(sections, report.Section{Blocks: []report.Block{quiet("Looked for and not found: " + strings.Join(clean, ", ") + ".")}})
	}
	return sections
}

// Caveats returns a sentence for each thing that the ledger could not check.
func (l *Ledger) Caveats() []string {
	caveats := l.Totals.Caveats()
	if l.Unrecorded > 0 {
		caveats = append(caveats, fmt.Sprintf("The prompts of %s were not recorded whole, so what changed in them, and any replay, cannot be seen.",
			report.Plural(l.Unrecorded, "call")))
	}
	if l.Unjoined > 0 {
		caveats = append(caveats, fmt.Sprintf("No conversation id on %s with an earlier history, so each stands alone. Set gen_ai.conversation.id to see growth and misses across turns.",
			report.Plural(l.Unjoined, "trace")))
	}
	return caveats
}

func (v view) section(title string, blocks ...report.Block) report.Section {
	return report.Section{Title: totals.Label(title, v.Totals.Sampled), Blocks: blocks}
}

var stateTones = map[CacheState]report.Tone{Working: report.Good, NotCaching: report.Bad, PrefixUnstable: report.Bad, NotReported: report.Quiet}

func (s CacheState) cell() report.Cell {
	return report.Cell{Text: string(s), Tone: stateTones[s], ID: true}
}

func (v view) routes() report.Section {
	columns := report.Columns("Route", ">Calls", ">Input", ">Output", ">Cost", ">Hit rate", "Cache")
	blocks := report.Listed(v.Routes, 2*v.rows, columns, func(r *RouteLedger) []report.Cell {
		return []report.Cell{
			report.Text(r.String()), report.Int(r.Calls), report.Count(r.Input), report.Count(r.Output),
			r.CostCell(), report.Percent(r.CacheHitRate), r.State.cell(),
		}
	})
	var evidence report.List
	for _, r := range v.Routes[:min(len(v.Routes), 2*v.rows)] {
		if r.State != NotReported {
			evidence = append(evidence, fmt.Sprintf("%s: %s.", r.Route, r.Sentence))
		}
	}
	if evidence != nil {
		blocks = append(blocks, evidence)
	}
	return v.section("Routes", blocks...)
}

func (v view) costliest() report.Section {
	columns := report.Columns("Conversation", "Model", ">Turns", ">Calls", ">Input", ">Cost", "Cache")
	return v.section("Costliest conversations: open one with --conversation", report.Listed(v.Conversations, v.rows, columns, func(c *Conversation) []report.Cell {
		return []report.Cell{
			report.ID(c.ID), report.Text(c.Route.Model), report.Int(c.turns), report.Int(c.Calls), report.Count(c.Input), c.CostCell(), c.State.cell(),
		}
	})...)
}

func (v view) conversation(c *Conversation) []report.Section {
	table := report.Table{Columns: report.Columns(
		">Turn", "Context", ">Calls", ">New input", ">Cache read", ">Cache write", ">Output", ">Reasoning", ">Time", ">Cost", ">Cost so far", ">Input so far")}
	misses := report.Table{Columns: report.Columns(">Turn", "Span", "Cause", ">Tokens", ">Extra cost", "Where")}
	for _, t := range c.Turns {
		context, soFar := report.ID(string(t.Context)), report.Count(t.CumulativeInput)
		if t.FellBack {
			context = report.Cell{Text: "fell back", Tone: report.Warn, ID: true}
		}
		if soFar.Bar = float64(t.CumulativeInput.Value()) / float64(max(c.Input.Value(), 1)); t.running.Uncounted > 0 && t.CumulativeInput.Known() {
			soFar.Text += "+"
		}
		table.Rows = append(table.Rows, []report.Cell{
			report.Int(t.Number), context, report.Int(t.Calls), report.Count(t.NewInput), report.Count(t.CacheRead), report.Count(t.CacheWrite),
			report.Count(t.Output), report.Count(t.Reasoning), report.Seconds(t.Seconds), t.CostCell(), t.running.CostCell(), soFar,
		})
		for _, call := range t.Rows {
			if miss := call.Miss; miss != nil {
				misses.Rows = append(misses.Rows, []report.Cell{
					report.Int(t.Number), report.ID(call.SpanID), report.ID(string(miss.Cause)), report.Int(miss.Tokens), miss.Cost.Cell(), report.Text(miss.Detail),
				})
			}
		}
	}
	title := "Conversation " + c.ID
	if c.Service != "" {
		title += " of " + c.Service
	}
	blocks := []report.Block{table, report.Paragraph{Text: fmt.Sprintf("Cache is %s: %s.", c.State, c.Sentence), Tone: stateTones[c.State]}}
	if len(v.Conversations) == 1 {
		blocks = append(Curves{{Growth: v.Growth}}.charts(), blocks...)
	}
	sections := []report.Section{{Title: totals.Label(title, c.Sampled), Blocks: blocks}}
	if misses.Rows != nil {
		sections = append(sections, report.Section{Title: totals.Label("Calls that missed the cache", c.Sampled), Blocks: []report.Block{misses}})
	}
	return sections
}

func (v view) misses() []report.Block {
	columns := report.Columns("Cause", ">Calls", ">Tokens", ">Extra cost", "Costliest example", "Trace")
	return report.Listed(v.MissCauses, len(v.MissCauses), columns, func(m *MissCause) []report.Cell {
		return []report.Cell{
			report.ID(string(m.Cause)), report.Int(m.Calls), report.Count(m.Tokens), m.CostCell(), report.Text(m.Detail), report.ID(m.Example.TraceID),
		}
	})
}

// resume leaves out, on one screen, the routes about which nothing can be said.
func (v view) resume() []report.Block {
	routes := slices.DeleteFunc(slices.Clone(v.Routes), func(r *RouteLedger) bool {
		fresh, _ := r.Resume.fresh()
		return r.Resume.Resumed.Turns == 0 || fresh.Turns == 0 || !v.long && r.Resume.Rerun.Turns == 0 && !r.CacheRead.Known()
	})
	table := report.Table{Columns: report.Columns("Route", "Context", ">Turns", ">Calls", ">New input", ">Cache read", ">Cache write", ">Time", ">Cost")}
	var conclusions report.List
	for _, r := range routes[:min(len(routes), v.rows)] {
		row := func(route, context string, m *Means) []report.Cell {
			return []report.Cell{
				report.Text(route), report.Text(context), report.Int(m.Turns), report.Text(fmt.Sprintf("%.1f", m.Calls.Value())), m.NewInput.tokens(), m.CacheRead.tokens(), m.CacheWrite.tokens(),
				report.Seconds(m.Seconds.Value()), m.Cost.dollars().Cell(),
			}
		}
		fresh, name := r.Resume.fresh()
		table.Rows = append(table.Rows, row(r.String(), string(Resumed), &r.Resume.Resumed), row(r.String(), name, fresh))
		conclusions = append(conclusions, fmt.Sprintf("%s: %s.", r.Route, r.Resume.Sentence))
	}
	var blocks []report.Block
	if conclusions != nil {
		blocks = append(blocks, table, conclusions)
	}
	return append(blocks, report.Listed(v.Fallbacks, v.rows, report.Columns("Fell back to a fresh start in", ">Turn", "Trace"), func(f Fallback) []report.Cell {
		return []report.Cell{report.ID(f.Conversation), report.Int(f.Turn), report.ID(f.TraceID)}
	})...)
}
