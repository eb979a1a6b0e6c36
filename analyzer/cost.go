package analyzer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/ledger"
	"github.com/spanmend/spanmend/analyzer/internal/report"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/analyzer/internal/usability"
	"github.com/spanmend/spanmend/internal/span"
)

// CostOptions are the settings of Cost.
type CostOptions struct {
	Options
	// Conversation opens one conversation turn by turn. It is its id, or that of one of its traces.
	Conversation string
}

type costs struct {
	frame
	Input tables.Input `json:"input"`
	*ledger.Ledger
}

// Cost reports where tokens and dollars went: by turn and route, with cache misses, waste and counts that disagree.
func Cost(ctx context.Context, paths []string, options CostOptions) (*Report, error) {
	r, err := newRun(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	set, err := r.load(ctx, paths, needs{offsets: true})
	if err != nil {
		return nil, err
	}
	wanted, err := pick(set, options.Conversation)
	if err != nil {
		return nil, err
	}
	c := &costs{
		frame: newFrame("Cost report", set.Input), Input: set.Input,
		Ledger: ledger.Build(set.Conversations, ledger.Options{
			Config: r.config.Cache, Prices: r.prices, Wanted: wanted, Reread: set.NewLookup().Conversation,
		}),
	}
	opened := wanted != nil || len(c.Conversations) == 1
	c.opening = long(c.Conclusion())
	c.body = slices.Concat(brief(c.Sections(opened, false)...), long(c.Sections(opened, true)...), long(leftOutSection(set.Input)))
	if wanted == nil {
		usable := usability.Summarize(set.Conversations)
		c.body = append(c.body, long(sampled(c.Totals.Sampled, usable.LayerSection(), usable.Ledgers.Section(), usable.CauseSection())...)...)
	}
	c.NotVerified = append(c.NotVerified, c.Caveats()...)
	c.rest = detach("conversations", &c.Conversations, c.Open)
	return r.finish(ctx, &c.frame, c)
}

// pick returns a test for the conversations with that id or, if there are none, with a trace of that id.
// It returns nil for an empty id.
func pick(set *tables.Set, id string) (func(*tables.Conversation) bool, error) {
	if id == "" {
		return nil, nil
	}
	for _, wanted := range []func(*tables.Conversation) bool{
		func(c *tables.Conversation) bool { return c.ID == id },
		func(c *tables.Conversation) bool {
			return slices.ContainsFunc(c.Traces, func(trace span.TraceID) bool { return strings.EqualFold(trace.String(), id) })
		},
	} {
		for c := range set.Conversations {
			if wanted(c) {
				return wanted, nil
			}
		}
	}
	return nil, fmt.Errorf("no conversation or trace has the id %q; run without --conversation to see some", id)
}

// brief marks sections as the terminal's short form of long ones.
func brief(sections ...report.Section) []report.Section {
	for i := range sections {
		sections[i].Brief = true
	}
	return sections
}
