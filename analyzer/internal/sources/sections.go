package sources

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
)

// How many sources and other rows a terminal shows, and how many rows a page. JSON has them all.
const (
	briefSources = 8
	briefRows    = 3
	longRows     = 20
)

var sourceNames = map[tables.Source]string{
	tables.FromSystem: "system prompt", tables.FromTools: "tool definitions", tables.FromUser: "user messages",
	tables.FromAssistant: "earlier replies", tables.FromToolResult: "tool results", tables.FromUnknown: "unknown",
}

// String names the source as a report does.
func (k Key) String() string {
	if k.Source == tables.FromToolResult {
		return "results of " + toolName(k.Tool)
	}
	return cmp.Or(sourceNames[k.Source], string(k.Source))
}

func toolName(tool string) string { return cmp.Or(tool, "tools that cannot be told apart") }

// Sections shows the report. The tables are short enough for a terminal unless long is true.
func (r *Report) Sections(long bool) []report.Section {
	sources, rows := briefSources, briefRows
	if long {
		sources, rows = longRows, longRows
	}
	context := report.NewSection("Context by source", r.Context.blocks()...)
	context.Long = true
	return totals.LabelAll(r.sampled,
		report.NewSection("Where the input comes from", r.sourceBlocks(sources)...), context,
		report.NewSection("Tools that are offered and never used", r.unusedBlocks(rows)...),
		report.NewSection("MCP servers", serverBlocks(r.Servers, rows)...),
		report.NewSection("Largest tool results", resultBlocks(r.Largest, rows)...),
	)
}

func (r *Report) share(tokens int64) report.Cell {
	return report.Percent(new(float64(tokens) / float64(r.all.Input)))
}

func (r *Report) sourceBlocks(rows int) []report.Block {
	if len(r.Sources) == 0 {
		return nil
	}
	top := r.Sources[0]
	blocks := report.Listed(r.Sources, rows, report.Columns("Source", ">Input", ">Share", ">Cost"), func(row Row) []report.Cell {
		input, cost := report.Int(row.Input), row.costCell()
		if top.Cost.Value() > 0 {
			cost.Bar = row.Cost.Value() / top.Cost.Value()
		} else {
			input.Bar = float64(row.Input) / float64(top.Input)
		}
		return []report.Cell{report.Text(row.String()), input, r.share(row.Input), cost}
	})
	note := "Each message counts again in every call that carries it."
	if r.byBytes > 0 {
		note += fmt.Sprintf(" %s of the input is divided by bytes, which is an estimate.", r.share(r.byBytes).Text)
	}
	return append(blocks, report.Note(note))
}

func (r *Report) unusedBlocks(rows int) []report.Block {
	if len(r.Unused) == 0 {
		return nil
	}
	var all Amount
	for _, tool := range r.Unused {
		all.add(tool.Amount)
	}
	blocks := report.Listed(r.Unused, rows, report.Columns("Tool", "Service", ">Conversations", ">Calls", ">Input", ">Cost"), func(t Tool) []report.Cell {
		return []report.Cell{report.Text(t.Tool), report.Text(t.Service), report.Int(t.Conversations), report.Int(t.Calls), report.Int(t.Input), t.costCell()}
	})
	return append(blocks, report.Note(fmt.Sprintf("In all: %s, %s of the input, %s.",
		report.Plural(len(r.Unused), "tool"), r.share(all.Input).Text, all.costCell().Text)))
}

func serverBlocks(servers []*Server, rows int) []report.Block {
	columns := report.Columns("Server", ">Tools", ">Never used", ">Definitions", ">Results", ">Cost")
	return report.Listed(servers, rows, columns, func(s *Server) []report.Cell {
		offered := []report.Cell{report.Int(s.Offered), report.Int(s.Unused), report.Int(s.Definitions.Input)}
		if s.Offered == 0 {
			offered = slices.Repeat([]report.Cell{report.Unknown}, len(offered))
		}
		return slices.Concat([]report.Cell{report.Text(s.Server)}, offered, []report.Cell{report.Int(s.Results.Input), s.costCell()})
	})
}

func resultBlocks(results []Result, rows int) []report.Block {
	return report.Listed(results, rows, report.Columns("Tool", ">Tokens", ">Sent in calls", ">Cost", "First sent in"), func(r Result) []report.Cell {
		return []report.Cell{report.Text(cmp.Or(r.Tool, "(not named)")), report.Int(r.Tokens), report.Int(r.Calls), r.costCell(), report.ID(r.SpanID).Linked(r.Link())}
	})
}

// blocks returns a stacked chart, and the table of its figures.
func (c Context) blocks() []report.Block {
	if len(c.Steps) == 0 {
		return nil
	}
	chart := report.Chart{Title: "The largest prompt of each turn", XTitle: "Turn", YTitle: "Tokens", Stacked: true}
	if c.By == "call" {
		chart.Title, chart.XTitle = "The prompt of each call", "Call"
	}
	shown, titles := ledger.SampleTurns(c.Steps, longRows), []string{">" + chart.XTitle, ">Reached"}
	for _, step := range shown {
		chart.Labels = append(chart.Labels, strconv.Itoa(step.Number))
	}
	present := slices.DeleteFunc(slices.Clone(inPromptOrder[:]), func(source tables.Source) bool {
		return !slices.ContainsFunc(c.Steps, func(step Mixed) bool { return step.Tokens[source] > 0 })
	})
	for _, source := range present {
		series := report.Series{Name: report.Capital(sourceNames[source])}
		for _, step := range shown {
			series.Values = append(series.Values, float64(step.Tokens[source]))
		}
		chart.Series, titles = append(chart.Series, series), append(titles, ">"+series.Name)
	}
	table := report.Excerpt(c.Steps, shown, report.Columns(titles...), func(step Mixed) []report.Cell {
		row := []report.Cell{report.Int(step.Number), report.Int(step.Conversations)}
		for _, source := range present {
			row = append(row, report.Int(step.Tokens[source]))
		}
		return row
	})
	table.Kept = "from the first to the last"
	return []report.Block{chart, table, report.Note("Tokens, as means of the conversations that get that far.")}
}

// Caveats returns a sentence for each thing that the report could not check.
func (r *Report) Caveats() (caveats report.List) {
	at := slices.IndexFunc(r.Sources, func(row Row) bool { return row.Source == tables.FromUnknown })
	if r.unsplit > 0 {
		caveats = append(caveats, fmt.Sprintf("The export has no sources for %s of the input. Export the archive again to split it.", r.share(r.unsplit).Text))
	} else if at >= 0 && 100*r.Sources[at].Input >= r.all.Input {
		why := "Record messages, the system prompt and tool definitions to see it."
		if r.logs {
			why = "A coding agent's log lacks the system prompt, the tool definitions and what is left after a compaction."
		}
		caveats = append(caveats, fmt.Sprintf("The source of %s of the input is not known. %s", r.share(r.Sources[at].Input).Text, why))
	}
	caveats.AddIfAny(r.use.unseen, "conversation", "Which tools were called in %s was not recorded, so a tool that only those use would pass for unused.")
	return caveats
}
