package analyzer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spanmend/spanmend/analyzer/internal/clickhouse"
	"github.com/spanmend/spanmend/analyzer/internal/ingest"
	"github.com/spanmend/spanmend/analyzer/internal/pushdown"
	"github.com/spanmend/spanmend/analyzer/internal/tables"
)

// sums is a question that needs only sums, with the result if the servers counted them.
type sums struct {
	pushdown.Question
	counted *pushdown.Result
}

// query fills the tables from ClickHouse, which does as much of the work as the command and the table allow.
func (r *command) query(ctx context.Context, paths []string, need loadOptions) (set *tables.Set, err error) {
	source, err := clickhouse.Open(ctx, paths[0], clickhouse.Selection{Filter: r.filter(), Attributes: need.attributes, Rejudge: r.Rejudge})
	if err != nil {
		return nil, err
	}
	defer func() { need.release(source) }()
	options, database := r.ingestOptions(need), &tables.Database{}
	options.Recorded, options.FactsOnly = !r.Rejudge, !r.Rejudge
	if len(need.ids) > 0 {
		if source, err = withIDs(ctx, source, need.ids, options); err != nil {
			return nil, err
		}
	} else if set, err = r.pushDown(ctx, source, need.sums, options, database); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		r.warn("ClickHouse's servers cannot do the work by themselves: %v. Reading span by span instead, which gives the same figures more slowly", err)
	}
	if set == nil {
		if set, err = ingest.Tables(ctx, source, options); err != nil {
			return nil, err
		}
	}
	if set.Input.Spans == 0 && len(need.ids) > 0 {
		return nil, fmt.Errorf("%s has no conversation, trace or span with an id that begins with %q in that time", paths[0], need.ids[0])
	} else if set.Input.Spans == 0 {
		return nil, fmt.Errorf("%s has no GenAI spans in that time and with those attributes", paths[0])
	}
	database.Rows, set.Input.Database = source.Rows(), database
	return set, nil
}

// pushDown returns the tables if the servers could count for the question, which may be nil. An error says why they do less than they could.
func (r *command) pushDown(ctx context.Context, source *clickhouse.Source, question *sums, options ingest.Options, database *tables.Database) (*tables.Set, error) {
	mayCount := question != nil && options.Recorded
	if !mayCount && !source.Sharded() {
		return nil, nil
	}
	survey, err := source.Survey(ctx)
	if err != nil {
		return nil, err
	}
	if survey.Split != "trace" {
		database.CheckedTraces = survey.Checked
	}
	if survey.Split == "trace" || survey.Split != "" && mayCount {
		return nil, fmt.Errorf("the spans of a %s are on more than one shard; docs/fleet.md says how to keep them together", survey.Split)
	}
	if !mayCount || !source.Worthwhile(survey) {
		return nil, nil
	}
	result, err := pushdown.Tables(ctx, source, survey, question.Question, r.prices, options)
	if err != nil {
		return nil, err
	}
	if *database, database.CheckedTraces = result.Database, survey.Checked; database.Counted > 0 {
		question.counted = result
	}
	return result.Set, nil
}

// mostIDs is how many conversations one query looks for.
const mostIDs = 50

// withIDs narrows a source to the conversations that have one of some ids, or a trace or a span that has.
// It returns a source that must be closed, even with an error.
func withIDs(ctx context.Context, source *clickhouse.Source, ids []string, options ingest.Options) (*clickhouse.Source, error) {
	traces, all, err := source.Find(ctx, ids)
	if err != nil || !all {
		return source, err
	}
	found, err := ingest.Tables(ctx, source.Only(traces), options)
	if err != nil {
		return source, err
	}
	// A trace's conversation may have other traces.
	more := slices.Clone(ids)
	for c := range found.Scan(tables.Selection{tables.Conversations: {tables.ConversationIDColumn}}) {
		if !slices.ContainsFunc(more, func(id string) bool { return strings.HasPrefix(c.ID, id) }) {
			if more = append(more, c.ID); len(more) > mostIDs {
				return source, nil
			}
		}
	}
	if len(more) > len(ids) {
		if traces, all, err = source.Find(ctx, more); err != nil || !all {
			return source, err
		}
	}
	return source.Only(traces), nil
}
