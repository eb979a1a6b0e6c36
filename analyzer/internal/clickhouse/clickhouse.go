// Package clickhouse reads spans from the table that the collector's ClickHouse exporter writes, or has the servers count them.
//
// Open parses an address (address.go), looks at the table, and returns a Source, which ingest reads like an archive (read.go, row.go).
// By default it returns only each span's repair.* attributes, as the processor wrote them. Selection.Rejudge streams whole spans instead.
//
// Survey (survey.go) finds out whether each shard holds whole traces and conversations. Where it does, the shards
// work by themselves, and Count (count.go) can have them group and add up the spans.
//
// The queries are templates in sql/. statement.go gives them what the user asked for, and sql.go the names that the Go code owns.
package clickhouse

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/spanmend/spanmend/analyzer/internal/tables"
	"github.com/spanmend/spanmend/internal/lazy"
)

// A Source is a connection with a Selection.
type Source struct {
	address   *address
	selection Selection
	conn      driver.Conn
	settings  clickhouse.Settings
	// locked is true for a user who may change no setting.
	locked bool
	// json is true if the table holds attributes as JSON.
	json bool
	// shards is the table on each shard. It has no cluster if the spans are on one server, or behind a table that hides where they are.
	shards table
	// wholeTraces is true once a Survey has found each trace on one shard.
	wholeTraces bool
	// listed, unless it is nil, has the only traces to read.
	listed []string
	// rows counts those that all queries have returned.
	rows *int64
}

type table struct{ cluster, database, name string }

// noPartialResults has the settings under which a server fails where it would otherwise return part of a result.
var noPartialResults = map[string]string{
	"skip_unavailable_shards": "0",
	"read_overflow_mode":      "throw", "read_overflow_mode_leaf": "throw", "result_overflow_mode": "throw",
	"timeout_overflow_mode": "throw", "timeout_overflow_mode_leaf": "throw", "group_by_overflow_mode": "throw",
	"sort_overflow_mode": "throw", "set_overflow_mode": "throw", "transfer_overflow_mode": "throw",
	"limit": "0", "offset": "0",
}

// slowRewrites has the settings that turn off what only slows Count's query: its planning or, for the last, its run.
var slowRewrites = map[string]string{
	"optimize_and_compare_chain": "0", "optimize_extract_common_expressions": "0", "optimize_group_by_function_keys": "0",
	"optimize_injective_functions_in_group_by": "0", "optimize_aggregators_of_group_by_keys": "0", "short_circuit_function_evaluation": "disable",
}

const (
	// rejudgeBlockRows keeps a block of whole spans small in memory.
	rejudgeBlockRows = 64
	// spillBytes is the size past which a server's groupings and sorts go to its disk, unless the user's settings say otherwise.
	spillBytes = 1 << 30
)

// Open connects to the server at an address such as clickhouse://host/database.
func Open(ctx context.Context, text string, selection Selection) (*Source, error) {
	a, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	conn, err := clickhouse.Open(&clickhouse.Options{
		Addr: []string{a.host}, TLS: a.tls, Auth: clickhouse.Auth{Database: a.database, Username: a.user, Password: a.password},
		Compression: &clickhouse.Compression{Method: clickhouse.CompressionLZ4}, DialTimeout: 10 * time.Second, ReadTimeout: time.Hour, BlockBufferSize: 1,
	})
	if err != nil {
		return nil, a.explain(err)
	}
	s := &Source{address: a, selection: selection, conn: conn, rows: new(int64)}
	if err = s.chooseSettings(ctx); err != nil {
		err = a.explain(err)
	} else {
		err = s.describeTable(ctx)
	}
	if err != nil {
		_ = conn.Close() // The first error is the one that helps.
		return nil, err
	}
	return s, nil
}

// chooseSettings changes only what it must, since a read-only user may change nothing.
func (s *Source) chooseSettings(ctx context.Context) error {
	var current map[string]string
	if err := s.conn.QueryRow(ctx, "SELECT mapFromArrays(groupArray(name), groupArray(value)) FROM system.settings").Scan(&current); err != nil {
		return err
	}
	s.settings, s.locked = clickhouse.Settings{}, current["readonly"] == "1"
	for _, name := range slices.Sorted(maps.Keys(noPartialResults)) {
		value, exists := current[name]
		switch {
		case s.locked && exists && value != noPartialResults[name]:
			return fmt.Errorf("this user has %s = %s and may not change it, so a total could be short without a sign; set it to %s",
				name, value, noPartialResults[name])
		case exists && !s.locked:
			s.settings[name] = noPartialResults[name]
		}
	}
	if s.locked {
		return nil
	}
	if current["readonly"] == "0" {
		s.settings["readonly"] = 2
	}
	if s.selection.Rejudge {
		s.settings["max_block_size"] = rejudgeBlockRows
	}
	for name, off := range slowRewrites {
		if _, exists := current[name]; exists {
			s.settings[name] = off
		}
	}
	memory, _ := strconv.Atoi(current["max_memory_usage"]) // It is 0 where there is no limit.
	for _, name := range []string{"max_bytes_before_external_group_by", "max_bytes_before_external_sort"} {
		if current[name] == "0" {
			s.settings[name] = min(cmp.Or(memory/4, spillBytes), spillBytes)
		}
	}
	return nil
}

var distributed = lazy.Regexp(`^Distributed\('([^'\\]+)', '([^'\\]+)', '([^'\\]+)'`)

// describeTable finds out how the table holds attributes, and what it is made of.
func (s *Source) describeTable(ctx context.Context) error {
	var attributes, engine string
	if err := s.run(ctx, "table", &statement{}, []any{&attributes, &engine}, func() error { return nil }); err != nil {
		return err
	}
	s.json, s.shards = strings.HasPrefix(attributes, "JSON"), table{s.address.cluster, s.address.database, s.address.table}
	if parts := distributed().FindStringSubmatch(engine); parts != nil && s.address.cluster == "" {
		s.shards = table{parts[1], parts[2], parts[3]}
	}
	return nil
}

// Close ends the connection.
func (s *Source) Close() error { return s.conn.Close() }

// Filter returns the Selection's, by which the caller must narrow what it reads.
func (s *Source) Filter() tables.Filter { return s.selection.Filter }

// Rows returns how many rows the servers have returned so far.
func (s *Source) Rows() int64 { return *s.rows }

// run runs one of the queries in sql/. It reads each row into the same fields, and then calls visit.
func (s *Source) run(ctx context.Context, name string, st *statement, fields []any, visit func() error, options ...clickhouse.QueryOption) (err error) {
	defer func() {
		if err != nil {
			err = cmp.Or(ctx.Err(), s.address.explain(err))
		}
	}()
	text, err := s.write(name, st)
	if err != nil {
		return err
	}
	// Cancelling ends a query whose rows are no longer wanted.
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := s.conn.Query(clickhouse.Context(running, append(options, clickhouse.WithParameters(st.parameters), clickhouse.WithSettings(s.settings))...), text)
	if err != nil {
		return err
	}
	for ; err == nil && rows.Next(); *s.rows++ {
		if err = rows.Scan(fields...); err == nil {
			err = visit()
		}
	}
	cancel()
	return cmp.Or(err, rows.Close())
}

// write returns a query's text, and fills the statement's parameters.
func (s *Source) write(name string, st *statement) (string, error) {
	var text strings.Builder
	st.Source, st.parameters = *s, clickhouse.Parameters{}
	err := queries().ExecuteTemplate(&text, name, st)
	return strings.TrimSpace(text.String()), err
}
