package clickhouse

import (
	"context"
	"fmt"
)

// limitChecked is how many of each shard's traces, conversations and responses are looked for on the other shards.
const limitChecked = 100_000

// A Survey says what the selected spans are like, and how they lie on the shards.
type Survey struct {
	// Traces counts the selected traces that have a GenAI span, and Tokens is at least their input and output.
	Traces, Tokens int64
	Routes         []Route
	// Split names what was found on more than one shard: "trace", "conversation" or "response". It is empty if nothing was.
	Split string
	// Checked is how many GenAI traces were looked for on other shards, if those, or the conversations or responses, were not all.
	Checked int64
	// sharedResponses is true if some response id is in more than one trace.
	sharedResponses bool
	// keptTokensOnly is true once Tokens has only those that pass the Selection.
	keptTokensOnly bool
}

// A Route is the names by which a call is priced.
type Route struct{ Provider, Server, Model, RequestModel string }

// Sharded reports whether the spans are known to be on a cluster.
func (s *Source) Sharded() bool { return s.shards.cluster != "" }

// Survey scans the selected time once. If it finds each trace on one shard, the shards answer later reads by themselves.
func (s *Source) Survey(ctx context.Context) (*Survey, error) {
	var (
		found                             Survey
		kind                              string
		counted, selected, split, checked uint64
		tokens, checkedTraces             int64
		shared, several                   bool
		routes                            []string
	)
	fields := []any{&kind, &counted, &selected, &tokens, &shared, &routes, &split, &checked, &several}
	err := s.run(ctx, "survey", &statement{OnShards: s.Sharded()}, fields, func() error {
		switch kind {
		case "route":
			for _, route := range routes {
				d := decoder{rest: route}
				found.Routes = append(found.Routes, Route{d.text(), d.text(), d.text(), d.text()})
			}
			return nil
		case "trace":
			found.Traces, found.Tokens, checkedTraces = int64(selected), tokens, int64(checked)
		case "response":
			found.sharedResponses = shared
		}
		if several && checked < counted {
			found.Checked = max(checkedTraces, 1)
		}
		if split > 0 && found.Split == "" {
			found.Split = kind
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("surveying the table: %w", err)
	}
	s.wholeTraces = found.Split != "trace"
	return &found, nil
}
