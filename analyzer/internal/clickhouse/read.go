package clickhouse

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
)

// limitTraces is the most traces that are asked for by their ids.
const limitTraces = 1_000_000

// Only returns a Source that reads just these traces, over the same connection.
func (s *Source) Only(traces []string) *Source {
	only := *s
	only.listed = append([]string{}, traces...)
	return &only
}

// Find returns the traces that have a span whose conversation, trace or own id begins with one of the ids,
// and perhaps others. It reports false if they are too many to list.
func (s *Source) Find(ctx context.Context, ids []string) (traces []string, all bool, err error) {
	var trace string
	err = s.run(ctx, "find", &statement{ids: ids}, []any{&trace}, func() error {
		traces = append(traces, trace)
		return nil
	})
	return traces, len(traces) <= limitTraces, err
}

// Read hands each span to one visitor, however many workers are allowed.
func (s *Source) Read(ctx context.Context, _ int, newVisitor func() archive.Visitor) (summary archive.Summary, err error) {
	st := &statement{OnShards: s.wholeTraces && s.Sharded()}
	var options []clickhouse.QueryOption
	if s.listed != nil {
		listed, err := tableOf(s.listed)
		if err != nil {
			return summary, err
		}
		options = append(options, clickhouse.WithExternalTable(listed))
	}
	var spans string
	var rows rowReader
	visitor := newVisitor()
	if s.listed == nil || len(s.listed) > 0 {
		err = s.run(ctx, "spans", st, []any{&spans}, func() error { return rows.read(spans, visitor.Span) }, options...)
	}
	summary.Spans = rows.spans
	summary.Files = []archive.File{{Name: s.address.text, Bytes: rows.bytes, Hash: fmt.Sprintf("xxh64-sum:%016x", rows.hash)}}
	return summary, err
}

func tableOf(traces []string) (*ext.Table, error) {
	listed, err := ext.NewTable("listed_traces", ext.Column("id", "String"))
	for i := 0; i < len(traces) && err == nil; i++ {
		err = listed.Append(traces[i])
	}
	return listed, err
}
