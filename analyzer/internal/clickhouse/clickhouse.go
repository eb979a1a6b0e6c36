// Package clickhouse reads spans from the table that the collector's ClickHouse exporter writes.
//
// Open parses an address (address.go) and returns a Source, which ingest reads like an
// archive. Each read runs one query (query.go) and turns its rows into spans (row.go).
// By default the server selects the traces, drops exact copies and returns only each span's
// repair.* attributes, as the processor wrote them, so no message crosses the wire.
// Selection.Rejudge streams whole spans instead.
package clickhouse

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/spanmend/spanmend/analyzer/internal/archive"
)

// A Source is a connection with a Selection.
type Source struct {
	address   *address
	selection Selection
	conn      driver.Conn
	settings  clickhouse.Settings
}

// rejudgeBlockRows keeps a block of whole spans small in memory.
const rejudgeBlockRows = 64

// noPartialResults has the settings under which a server fails where it would otherwise return part of a result.
var noPartialResults = map[string]string{
	"skip_unavailable_shards": "0",
	"read_overflow_mode":      "throw", "read_overflow_mode_leaf": "throw", "result_overflow_mode": "throw",
	"timeout_overflow_mode": "throw", "timeout_overflow_mode_leaf": "throw", "group_by_overflow_mode": "throw",
	"sort_overflow_mode": "throw", "set_overflow_mode": "throw", "transfer_overflow_mode": "throw",
	"limit": "0", "offset": "0",
}

// Open connects to the server at an address such as clickhouse://host/database.
func Open(ctx context.Context, text string, selection Selection) (*Source, error) {
	a, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	conn, err := clickhouse.Open(&clickhouse.Options{
		Addr: []string{a.host}, TLS: a.tls, Auth: clickhouse.Auth{Database: a.database, Username: a.user, Password: a.password},
		Compression: &clickhouse.Compression{Method: clickhouse.CompressionLZ4}, DialTimeout: 10 * time.Second, ReadTimeout: time.Hour,
	})
	if err != nil {
		return nil, a.explain(err)
	}
	s := &Source{address: a, selection: selection, conn: conn}
	if err := s.chooseSettings(ctx); err != nil {
		_ = conn.Close() // The first error is the one that helps.
		return nil, a.explain(err)
	}
	return s, nil
}

// chooseSettings changes only what it must, since a read-only user may change nothing.
func (s *Source) chooseSettings(ctx context.Context) error {
	var current map[string]string
	if err := s.conn.QueryRow(ctx, "SELECT mapFromArrays(groupArray(name), groupArray(value)) FROM system.settings").Scan(&current); err != nil {
		return err
	}
	s.settings = clickhouse.Settings{}
	locked := current["readonly"] == "1"
	for _, name := range slices.Sorted(maps.Keys(noPartialResults)) {
		value, exists := current[name]
		switch {
		case locked && exists && value != noPartialResults[name]:
			return fmt.Errorf("this user has %s = %s and may not change it, so a total could be short without a sign; set it to %s",
				name, value, noPartialResults[name])
		case exists && !locked:
			s.settings[name] = noPartialResults[name]
		}
	}
	if current["readonly"] == "0" {
		s.settings["readonly"] = 2
	}
	if s.selection.Rejudge && !locked {
		s.settings["max_block_size"] = rejudgeBlockRows
	}
	return nil
}

// Close ends the connection.
func (s *Source) Close() error { return s.conn.Close() }

// Read hands each span to one visitor, however many workers are allowed. The Summary counts the copies that the server removed too.
func (s *Source) Read(ctx context.Context, _ int, newVisitor func() archive.Visitor) (archive.Summary, error) {
	summary, err := s.read(ctx, newVisitor())
	if err != nil {
		return archive.Summary{}, cmp.Or(ctx.Err(), s.address.explain(err))
	}
	return summary, nil
}

func (s *Source) read(ctx context.Context, visitor archive.Visitor) (summary archive.Summary, err error) {
	query, parameters := s.selection.query(s.address)
	rows, err := s.conn.Query(clickhouse.Context(ctx, clickhouse.WithParameters(parameters), clickhouse.WithSettings(s.settings)), query)
	if err != nil {
		return summary, err
	}
	defer rows.Close()
	var received fingerprint
	for rows.Next() {
		var r row
		if err := rows.Scan(r.fields()...); err != nil {
			return summary, err
		}
		sp, err := r.span()
		if err != nil {
			return summary, err
		}
		received.add(sp)
		visitor.Span(sp)
		summary.Spans += int64(r.stored)
	}
	summary.Files = []archive.File{{Name: s.address.text, Bytes: received.bytes, Hash: fmt.Sprintf("xxh64-sum:%016x", received.hash)}}
	return summary, rows.Err()
}
