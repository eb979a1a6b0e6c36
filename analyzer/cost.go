package analyzer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/overflow"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/sources"
	"github.com/spanmend/spanmend/analyzer/internal/split"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/totals"
	"github.com/spanmend/spanmend/analyzer/internal/usability"
	"github.com/spanmend/spanmend/analyzer/internal/whatif"
	"github.com/spanmend/spanmend/internal/span"
)

// CostOptions are the settings of Cost.
type CostOptions struct {
	Options
	// Conversation opens one conversation turn by turn. It is its id, or that of one of its traces.
	Conversation string
	// By adds the tokens and dollars of each model, service, version, agent, hour, day, local-day or value of any attribute.
	By []string
	// WhatIf prices the calls again under each change: cache, stable-prefix, model=NAME, cap-results=TOKENS,
	// compact-at=TOKENS or drop-unused-tools. Commas combine changes.
	WhatIf []string
}

type costs struct {
	envelope
	Input tables.Input `json:"input"`
	*whatif.Result
	*ledger.Ledger
	*sources.Report
	Groups []*split.Group `json:"groups,omitempty"`
}

// Cost reports where tokens and dollars went: by source, turn and route, with cache misses, waste,
// counts that disagree, and what some changes would save.
func Cost(ctx context.Context, paths []string, options CostOptions) (_ *Report, err error) {
	defer overflow.Catch(&err)
	r, err := newCommand(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	if slices.Contains(options.By, "tool") {
		return nil, errors.New("a call may ask for several tools or none, so cost cannot be split by tool; analyze --by tool counts their runs")
	}
	changes := make([]whatif.Change, len(options.WhatIf))
	for i, text := range options.WhatIf {
		if changes[i], err = whatif.Parse(text); err != nil {
			return nil, err
		}
	}
	set, err := r.load(ctx, paths, loadOptions{offsets: true, sources: true, attributes: split.Attributes(options.By)})
	if err != nil {
		return nil, err
	}
	wanted, err := conversationWithID(set, options.Conversation)
	if err != nil {
		return nil, err
	}
	selected := set.Where(wanted)
	groups := r.split(selected, options.By)
	c := &costs{
		envelope: newEnvelope("Cost report", set.Input), Input: set.Input, Groups: groups.Groups(),
		Ledger: ledger.Build(set, ledger.Options{Config: r.config.Cache, Wanted: wanted}),
	}
	use := sources.FindToolUse(set)
	c.Report = sources.Of(selected, use)
	c.Result, err = whatif.Run(set, selected, changes, whatif.Options{
		Prices: r.prices, Rules: ledger.NewCacheRules(r.config.Cache), Use: use, Ledger: c.Ledger, Sources: c.Report,
	})
	if err != nil {
		return nil, err
	}
	// The copy keeps the lists that are detached below.
	whole := *c.Ledger
	c.opening = []report.Section{c.Lead(), c.Conclusion()}
	c.opening[1].Long = true
	c.body = func(terminal bool) []report.Section {
		sections := whole.Sections(wanted != nil || whole.Conversations.Len() == 1, !terminal)
		sections = slices.Insert(sections, 1, slices.Concat(
			totals.LabelAll(whole.Totals.Sampled, groups.CostSection()), c.Report.Sections(!terminal), []report.Section{c.Section()})...)
		if terminal {
			return append(sections, logSections(selected, options.By == nil && wanted == nil)...)
		}
		sections = append(sections, leftOutSection(set.Input))
		if wanted == nil {
			usable := usability.Summarize(set)
			sections = append(sections, totals.LabelAll(whole.Totals.Sampled, usable.LayerSection(), usable.CallOutcomes.Section(), usable.CauseSection())...)
		}
		return sections
	}
	c.NotVerified = slices.Concat(c.NotVerified, r.warnAll(c.Totals.Warnings()), c.Ledger.Caveats(), c.Report.Caveats())
	c.streamed = []streamedList{
		detach("fallbacks", &c.Fallbacks), detach("replays", &c.Replays), detach("compactions", &c.Compactions),
		detach("mismatches", &c.Mismatches), detach("impossible_counts", &c.Impossible),
		{"conversations", func(w *listWriter) { w.addSorted(r.store, conversationItems(&whole)) }},
	}
	c.Conversations = overflow.NewList[ledger.Conversation](nil)
	return r.finish(ctx, &c.envelope, c)
}

// logSections adds what those who run cost on a coding agent's logs also ask: its failed edits and loops, and how to get daily totals.
func logSections(set *tables.Set, hint bool) []report.Section {
	if set.Input.Logs.Calls == 0 {
		return nil
	}
	faults := usability.Summarize(set).CauseSection()
	faults.Title = "Failed edits, refused calls and loops"
	if faults.Empty() {
		faults = report.NewSection("", report.Note("No failed edit, refused call or loop was found."))
	}
	if !hint {
		return []report.Section{faults}
	}
	return []report.Section{faults, report.NewSection("", report.Note("Add --by local-day or --by project for totals by day or project."))}
}

// conversationItems yields each conversation with its place in the JSON. They are worked out in the order of the tables, which are read once.
func conversationItems(l *ledger.Ledger) iter.Seq2[overflow.Order, item] {
	return func(yield func(overflow.Order, item) bool) {
		for c := range l.Details {
			turns := detachSlice("turns", &c.Turns, func(turn *ledger.TurnDetail) item {
				return item{turn, []streamedList{detachSlice("calls", &turn.Rows, func(call *ledger.Call) item { return item{value: call} })}}
			})
			if !yield(c.Order(), item{c, []streamedList{turns}}) {
				return
			}
		}
	}
}

// conversationWithID returns a test for the conversations with that id or, if there are none, with a trace of that id.
// It returns nil for an empty id.
func conversationWithID(set *tables.Set, id string) (func(*tables.Conversation) bool, error) {
	if id == "" {
		return nil, nil
	}
	for _, wanted := range []func(*tables.Conversation) bool{
		func(c *tables.Conversation) bool { return c.ID == id },
		func(c *tables.Conversation) bool {
			return slices.ContainsFunc(c.Traces, func(trace span.TraceID) bool { return strings.EqualFold(trace.String(), id) })
		},
	} {
		for c := range set.Scan(tables.Selection{tables.Conversations: tables.Conversations.AllColumns()}) {
			if wanted(c) {
				return wanted, nil
			}
		}
	}
	return nil, fmt.Errorf("no conversation or trace has the id %q; run without --conversation to see some", id)
}
