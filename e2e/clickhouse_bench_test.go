//go:build e2e

package e2e

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

// multiply fills a table from the exporter's. Each copy of a conversation has ids, a time, a tenant and token counts of its own, and no content.
const multiply = `
INSERT INTO %[1]s.%[2]s (Timestamp, TraceId, SpanId, ParentSpanId, TraceState, SpanName, ServiceName, ResourceAttributes, ScopeName, SpanAttributes, Duration, StatusCode)
SELECT Timestamp + toIntervalSecond(copy * 7919 %% (21 * 86400)), lower(hex(sipHash128(TraceId, copy))), SpanId, ParentSpanId, TraceState, SpanName, ServiceName,
	mapUpdate(ResourceAttributes, map('tenant', toString(copy %% 100))), ScopeName,
	mapFromArrays(kept.keys, arrayMap((value, change) -> multiIf(change = 1, concat(value, '-', toString(copy)), change = 2, toString(toInt64OrZero(value) + copy %% 97), value), kept.values, changes)),
	Duration, StatusCode
FROM (SELECT number AS copy FROM numbers(%[3]d)) AS copies CROSS JOIN (
	SELECT *, mapFilter((key, value) -> startsWith(key, 'repair.') OR length(value) < 40 AND key NOT LIKE '%%arguments' AND key NOT LIKE '%%result', SpanAttributes) AS kept,
		arrayMap(key -> multiIf(key IN ('gen_ai.conversation.id', 'conversation.id', 'repair.span.conversation', 'repair.call.response_id'), 1, key = 'repair.usage.input_tokens', 2, 0), mapKeys(kept)) AS changes
	FROM %[1]s.otel_traces
) AS scripted`

// generate makes a table of at least so many spans, inside the servers, and returns its address and their number.
func (db *store) generate(b *testing.B, table string, atLeast uint64) (address string, spans uint64) {
	scripted := db.sum(b, "SELECT count() FROM "+db.database+".otel_traces")
	copies := (atLeast + scripted - 1) / scripted
	for _, conn := range db.connections {
		run := func(query string) { require.NoError(b, conn.Exec(b.Context(), query)) }
		run(fmt.Sprintf("CREATE TABLE %[1]s.%[2]s AS %[1]s.otel_traces", db.database, table))
		// No query here can use these indexes, which take longer to write than the spans.
		run(fmt.Sprintf("ALTER TABLE %s.%s DROP INDEX idx_res_attr_key, DROP INDEX idx_res_attr_value, DROP INDEX idx_span_attr_key, DROP INDEX idx_span_attr_value", db.database, table))
		run(fmt.Sprintf("SYSTEM STOP MERGES %s.%s", db.database, table)) // They would count as the queries' CPU time.
		run(fmt.Sprintf(multiply, db.database, table, copies))
	}
	return db.address(db.shards[0], "table="+table), copies * scripted
}

// sum adds up a number from each shard.
func (db *store) sum(b *testing.B, query string) (sum uint64) {
	for _, conn := range db.connections {
		var own uint64
		require.NoError(b, conn.QueryRow(b.Context(), query).Scan(&own))
		sum += own
	}
	return sum
}

// measure runs a command, and reports its memory and the CPU time that it and the servers took.
func (db *store) measure(b *testing.B, name string, c command) (s sample, serverSeconds float64) {
	const microseconds = "SELECT sum(value) FROM system.events WHERE event IN ('UserTimeMicroseconds', 'SystemTimeMicroseconds')"
	// Linux counts this process's peak in its child's. Elsewhere there is no such file.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	before := db.sum(b, microseconds)
	s = c.measure(b)
	serverSeconds = float64(db.sum(b, microseconds)-before) / 1e6
	b.ReportMetric(serverSeconds, name+"-server-cpu-s")
	b.ReportMetric(s.cpu.Seconds(), name+"-client-cpu-s")
	b.ReportMetric(float64(s.peak)/1e6, name+"-peak-MB")
	b.Logf("%s: servers %.1f s, client %.1f s and %d MB, wall %s", name, serverSeconds, s.cpu.Seconds(), s.peak/1e6, s.wall.Round(time.Second))
	return s, serverSeconds
}

// BenchmarkClickHouse runs once, on SPANMEND_BENCH_SPANS spans and on a tenth of them.
func BenchmarkClickHouse(b *testing.B) {
	size, err := strconv.ParseUint(os.Getenv("SPANMEND_BENCH_SPANS"), 10, 64)
	if err != nil {
		b.Skip("make bench-clickhouse runs this")
	}
	db, program := newStore(b), inRepo(b, "bin", "spanmend")
	db.send(b, traffic(200, math.MaxInt, 3), "repair, batch")
	tenth, tenthSpans := db.generate(b, "tenth", size/10)
	whole, spans := db.generate(b, "whole", 10*tenthSpans)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spans), "spans")

	_, tenthSeconds := db.measure(b, "tenth", command{program, "analyze", tenth, "--format", "json"})
	analyzed, seconds := db.measure(b, "analyze", command{program, "analyze", whole, "--format", "json"})
	b.ReportMetric(seconds/tenthSeconds, "server-cpu-for-10x")
	var got answer
	var sums analysis
	require.NoError(b, json.Unmarshal(analyzed.output, &got))
	require.NoError(b, json.Unmarshal(analyzed.output, &sums))
	b.ReportMetric(float64(got.Input.Database.Rows), "analyze-rows")
	b.Logf("%+v; %+v", sums.Totals, got.Input.Database)
	db.measure(b, "cost", withoutOutput(program, "cost", whole, "--format", "json"))

	counted := ask(b, "analyze", tenth+"&sample=0", "--where", "tenant=1", "--by", "model")
	require.Positive(b, counted.Input.Database.Counted, counted.warnings)
	wantSame(b, counted, ask(b, "analyze", db.archiveOfTenant(b, "tenth", "1"), "--verdicts", "recorded", "--by", "model"), countedParts...)
	b.ReportMetric(counted.all["totals"].(map[string]any)["llm_calls"].(float64), "calls-equal-to-files")
}

// archiveOfTenant writes one tenant's rows as a file.
func (db *store) archiveOfTenant(b *testing.B, table, tenant string) string {
	var spans []synth.Span
	for _, conn := range db.connections {
		rows := must(conn.Query(b.Context(), fmt.Sprintf(`SELECT TraceId, SpanId, ParentSpanId, TraceState, Timestamp, Duration, StatusCode, ServiceName,
			ResourceAttributes['service.version'], SpanAttributes FROM %s.%s WHERE ResourceAttributes['tenant'] = '%s'`, db.database, table, tenant)))
		for rows.Next() {
			var trace, id, parent, state, status string
			var start time.Time
			var duration uint64
			var attributes map[string]string
			s := synth.Span{Span: ptrace.NewSpan()}
			require.NoError(b, rows.Scan(&trace, &id, &parent, &state, &start, &duration, &status, &s.Service, &s.ServiceVersion, &attributes))
			ids := slices.Concat(must(hex.DecodeString(trace+id+parent)), make([]byte, 8))
			s.SetTraceID(pcommon.TraceID(ids))
			s.SetSpanID(pcommon.SpanID(ids[16:]))
			s.SetParentSpanID(pcommon.SpanID(ids[24:]))
			s.TraceState().FromRaw(state)
			s.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
			s.SetEndTimestamp(s.StartTimestamp() + pcommon.Timestamp(duration))
			for key, value := range attributes {
				s.Attributes().PutStr(key, value)
			}
			if spans = append(spans, s); status == "Error" {
				s.Fail("")
			}
		}
		require.NoError(b, rows.Err())
	}
	return writeArchive(b, inBatches(1000, spans))
}
