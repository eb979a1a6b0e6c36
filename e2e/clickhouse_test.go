//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/duplicatecases"
	"github.com/spanmend/spanmend/internal/synth"
)

// A store is a database of its own on each shard that the environment names:
//
//	SPANMEND_CLICKHOUSE           host:port of each shard, with commas between
//	SPANMEND_CLICKHOUSE_CLUSTER   their cluster's name, if there are several
//	SPANMEND_CLICKHOUSE_COPIES    a cluster in which the same two servers are copies of one shard
//	SPANMEND_CLICKHOUSE_ARCHIVES  further archives to send, as a list like PATH
type store struct {
	shards            []string
	cluster, database string
	connections       []driver.Conn
}

func newStore(t testing.TB) *store {
	t.Helper()
	if os.Getenv("SPANMEND_CLICKHOUSE") == "" {
		t.Skip("set SPANMEND_CLICKHOUSE to a server's host:port")
	}
	db := &store{
		shards: strings.Split(os.Getenv("SPANMEND_CLICKHOUSE"), ","), cluster: os.Getenv("SPANMEND_CLICKHOUSE_CLUSTER"),
		database: fmt.Sprintf("spanmend_test_%d", time.Now().UnixNano()),
	}
	for _, shard := range db.shards {
		conn := must(clickhouse.Open(&clickhouse.Options{
			Addr: []string{shard}, ReadTimeout: time.Hour, Auth: clickhouse.Auth{Username: os.Getenv("CLICKHOUSE_USER"), Password: os.Getenv("CLICKHOUSE_PASSWORD")},
		}))
		db.connections = append(db.connections, conn)
		t.Cleanup(func() {
			defer conn.Close()
			if err := conn.Exec(context.Background(), "DROP DATABASE IF EXISTS "+db.database); err != nil {
				t.Error(err)
			}
		})
	}
	return db
}

// collectors starts two collectors that write to the shards, with the given processors.
func (db *store) collectors(t testing.TB, processors string, overrides ...string) (collectors [2]*collector) {
	t.Helper()
	t.Setenv("CLICKHOUSE_DATABASE", db.database)
	for i := range collectors {
		t.Setenv("CLICKHOUSE_ENDPOINT", "tcp://"+db.shards[i%len(db.shards)])
		collectors[i] = startCollector(t, "fleet-collector.yaml", append(overrides, "service: {pipelines: {traces: {processors: ["+processors+"]}}}")...)
	}
	return collectors
}

// fill sends the archives through two collectors, each conversation through one, and every tenth batch twice.
func (db *store) fill(t *testing.T, archives []string) {
	t.Helper()
	collectors := db.collectors(t, "repair, batch")
	for i, batch := range parseLines(spanmend(t, append([]string{"annotate"}, archives...)...)) {
		to := collectors[crc32.ChecksumIEEE([]byte(conversationOf(batch)))%2]
		to.send(batch)
		if i%10 == 0 {
			to.send(batch)
		}
	}
	collectors[0].stop()
	collectors[1].stop()
}

func conversationOf(batch ptrace.Traces) string {
	for s := range synth.All(batch) {
		if id, ok := s.Attributes().Get("repair.span.conversation"); ok {
			return id.Str()
		}
	}
	return ""
}

// address names the exporter's table on all shards, as reached through host.
func (db *store) address(host string, options ...string) string {
	if db.cluster != "" {
		options = append(options, "cluster="+db.cluster)
	}
	return fmt.Sprintf("clickhouse://%s/%s?%s", host, db.database, strings.Join(options, "&"))
}

func (db *store) needCluster(t *testing.T) {
	if db.cluster == "" {
		t.Skip("needs a cluster")
	}
}

func (db *store) exec(t *testing.T, format string, args ...any) {
	t.Helper()
	if err := db.connections[0].Exec(t.Context(), fmt.Sprintf(format, args...)); err != nil {
		t.Fatal(err)
	}
}

// spanIDs are left out of comparisons, since either of two duplicates may stand for their call.
var spanIDs = regexp.MustCompile(`"span_id": "\w+"`)

// figures returns the named parts of a command's JSON.
func figures(t *testing.T, parts []string, args ...string) map[string]any {
	t.Helper()
	var all map[string]any
	if err := json.Unmarshal(spanIDs.ReplaceAll(spanmend(t, append(args, "--format", "json")...), []byte(`"span_id": ""`)), &all); err != nil {
		t.Fatal(err)
	}
	picked := map[string]any{}
	for _, part := range parts {
		if picked[part] = all[part]; all[part] == nil {
			t.Fatalf("spanmend %q gives no %s", args, part)
		}
	}
	return picked
}

func wantFigures(t *testing.T, got, want map[string]any) {
	t.Helper()
	for part := range want {
		if !reflect.DeepEqual(got[part], want[part]) {
			t.Errorf("%s differ:\nClickHouse: %s\nfiles:      %s", part, must(json.Marshal(got[part])), must(json.Marshal(want[part])))
		}
	}
}

// refusal runs an analysis that must exit 2 without a result, and returns its message.
func refusal(t *testing.T, address string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), inRepo(t, "bin", "spanmend"), "analyze", address)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 2 || stdout.Len() > 0 {
		t.Errorf("analyze %s ended with %v and wrote %q", address, err, &stdout)
	}
	return stderr.String()
}

func TestClickHouseGivesWhatTheFilesGive(t *testing.T) {
	db := newStore(t)
	archives := append(filepath.SplitList(os.Getenv("SPANMEND_CLICKHOUSE_ARCHIVES")), inRepo(t, "testdata", "demo"), "testdata/doubly-instrumented.jsonl.zst")
	db.fill(t, archives)
	address, usability := db.address(db.shards[0]), []string{"totals", "layers", "ledgers"}
	same := func(t *testing.T, parts []string, command, address string, flags ...string) {
		t.Helper()
		got := figures(t, parts, slices.Concat([]string{command, address}, flags)...)
		wantFigures(t, got, figures(t, parts, slices.Concat([]string{command}, archives, flags)...))
	}

	t.Run("recorded", func(t *testing.T) { same(t, usability, "analyze", address) })
	t.Run("rejudged", func(t *testing.T) { same(t, usability, "analyze", address, "--rejudge") })
	t.Run("cost", func(t *testing.T) { same(t, []string{"totals", "growth", "waste", "mismatches"}, "cost", address) })
	t.Run("filtered", func(t *testing.T) {
		same(t, append(usability, "groups"), "analyze", address, "--by", "task.success",
			"--since", "2026-11-02T10:05:30Z", "--until", "2026-11-02T13:00Z", "--where", "service.version=1.4.0")
	})
	t.Run("compared", func(t *testing.T) {
		flags := []string{"--split-by", "service.version", "--baseline", "1.4.0", "--candidate", "1.5.0", "--pair-by", "task.id"}
		demo := inRepo(t, "testdata", "demo")
		wantFigures(t, figures(t, []string{"metrics"}, slices.Concat([]string{"compare", address, "--where", "service.name=patchbot"}, flags)...),
			figures(t, []string{"metrics"}, slices.Concat([]string{"compare", demo}, flags)...))
	})
	t.Run("shown", func(t *testing.T) {
		wantFigures(t, figures(t, []string{"conversations"}, "show", address, "--rejudge", "--conversation", "1.4.0-0007"),
			figures(t, []string{"conversations"}, "show", inRepo(t, "testdata", "demo"), "--conversation", "1.4.0-0007"))
		if out := spanmend(t, "show", address, "--conversation", "1.4.0-0007"); !bytes.Contains(out, []byte("add --rejudge")) || bytes.Contains(out, []byte("Ticket")) {
			t.Errorf("the recorded verdicts give\n%s", out)
		}
	})
	t.Run("a Distributed table", func(t *testing.T) {
		db.needCluster(t)
		db.exec(t, "CREATE TABLE %[1]s.spread AS %[1]s.otel_traces ENGINE = Distributed(%[2]s, %[1]s, otel_traces)", db.database, db.cluster)
		same(t, usability, "analyze", fmt.Sprintf("clickhouse://%s/%s?table=spread&sample=0", db.shards[0], db.database))
	})
	t.Run("a shard that is down", func(t *testing.T) {
		// The failure abandons connections to the live shard, which the proxy ends in good order.
		live := startProxy(t, db.shards[0]).address
		db.exec(t, "CREATE TABLE %[1]s.broken AS remote('%[2]s,%[3]s', %[1]s, otel_traces)", db.database, live, freeAddresses(t, 1)[0])
		if message := refusal(t, fmt.Sprintf("clickhouse://%s/%s?table=broken", live, db.database)); !strings.Contains(message, "connection") {
			t.Errorf("the message does not name the cause: %s", message)
		}
	})
	t.Run("a filter is never SQL", func(t *testing.T) {
		cmd := exec.Command(inRepo(t, "bin", "spanmend"), "analyze", address, "--where", `a\'] = '' OR 1 --=x') OR true --`)
		if out, _ := cmd.CombinedOutput(); !bytes.Contains(out, []byte("has no GenAI spans")) {
			t.Errorf("got %s", out)
		}
	})
	t.Run("TLS and the wire", func(t *testing.T) { db.testTheWire(t, figures(t, usability, "analyze", address)) })
}

func TestClickHouseGivesEvaluationsAsOutcomes(t *testing.T) {
	db := newStore(t)
	collectors := db.collectors(t, "repair, batch")
	for i, label := range []string{"pass", "fail", "fail"} {
		c := synth.Shop(fmt.Sprint("c", i))
		c.User("Hello.")
		c.Reply("Hi.")
		event := c.Spans[i%2].Events().AppendEmpty() // On the call, or on the turn's root.
		event.SetName("gen_ai.evaluation.result")
		event.Attributes().PutStr("gen_ai.evaluation.name", "goal")
		event.Attributes().PutStr("gen_ai.evaluation.score.label", label)
		collectors[i%2].send(synth.Batch(c.Spans...))
	}
	collectors[0].stop()
	collectors[1].stop()
	for _, flags := range [][]string{nil, {"--rejudge"}} {
		runs, _ := figures(t, []string{"runs"}, append([]string{"diagnose", db.address(db.shards[0])}, flags...)...)["runs"].(map[string]any)
		if runs["with_outcome"] != 3.0 || runs["failed"] != 2.0 {
			t.Errorf("with %q the runs are %v", flags, runs)
		}
	}
}

func TestClickHouseFollowsTheSharedCases(t *testing.T) {
	all := must(duplicatecases.All())
	t.Run("through the processor", func(t *testing.T) {
		address := storeCases(t, all, "repair, batch")
		t.Run("recorded", func(t *testing.T) { wantCases(t, all, address) })
		t.Run("rejudged", func(t *testing.T) { wantCases(t, all, address, "--rejudge") })
	})
	t.Run("past the processor", func(t *testing.T) {
		// Content stays on the server, and without the processor nothing stands in for it.
		cases := slices.DeleteFunc(slices.Clone(all), duplicatecases.Case.HasContent)
		wantCases(t, cases, storeCases(t, cases, "batch"))
	})
}

// storeCases deals each case's spans out to the shards of a new store, and returns its address.
func storeCases(t *testing.T, cases []duplicatecases.Case, processors string) string {
	db := newStore(t)
	collectors := db.collectors(t, processors)
	for _, c := range cases {
		for i, batch := range c.Batches() {
			collectors[i%2].send(batch)
		}
	}
	collectors[0].stop()
	collectors[1].stop()
	return db.address(db.shards[0])
}

// wantCases analyzes all cases at once, each as the service that has its name.
func wantCases(t *testing.T, cases []duplicatecases.Case, args ...string) answer {
	var report struct {
		Input struct {
			LeftOut map[string]int64 `json:"left_out"`
		}
		Groups []struct {
			Key    struct{ Service string }
			Layers struct{ Tool struct{ OK, Rejected int64 } }
			Totals struct {
				Calls  int64 `json:"llm_calls"`
				Input  int64 `json:"input_tokens"`
				Output int64 `json:"output_tokens"`
			}
		}
	}
	whole := ask(t, append([]string{"analyze", "--by", "service"}, args...)...)
	if err := json.Unmarshal(must(json.Marshal(whole.all)), &report); err != nil {
		t.Fatal(err)
	}
	got := map[string]duplicatecases.Totals{}
	for _, g := range report.Groups {
		got[g.Key.Service] = duplicatecases.Totals{
			Calls: g.Totals.Calls, Input: g.Totals.Input, Output: g.Totals.Output, OK: g.Layers.Tool.OK, Rejected: g.Layers.Tool.Rejected,
		}
	}
	leftOut := map[string]int64{"filtered": 0}
	for _, c := range cases {
		if got[c.Name] != c.Want {
			t.Errorf("%s: got %+v, want %+v", c.Name, got[c.Name], c.Want)
		}
		for reason, spans := range c.LeftOut {
			leftOut[reason] += spans
		}
	}
	if !maps.Equal(report.Input.LeftOut, leftOut) {
		t.Errorf("the cases together left out %v, want %v", report.Input.LeftOut, leftOut)
	}
	return whole
}

func (db *store) testTheWire(t *testing.T, want map[string]any) {
	secure := startTLSProxy(t, db.shards[0])
	wantFigures(t, figures(t, []string{"totals", "layers", "ledgers"}, "analyze", db.address(secure.address, "ca="+secure.certificate)), want)
	narrow := secure.returned.Swap(0)
	spanmend(t, "analyze", db.address(secure.address, "ca="+secure.certificate), "--rejudge")
	whole := secure.returned.Load()

	var rows, size uint64
	table := db.database + ".otel_traces"
	if db.cluster != "" {
		table = fmt.Sprintf("cluster(%s, %s)", db.cluster, table)
	}
	if err := db.connections[0].QueryRow(t.Context(), "SELECT count(), sum(byteSize(*)) FROM "+table).Scan(&rows, &size); err != nil {
		t.Fatal(err)
	}
	var read struct {
		Input struct {
			Spans   int
			Files   []struct{ Bytes uint64 }
			LeftOut struct{ Copies int } `json:"left_out"`
		}
	}
	if err := json.Unmarshal(spanmend(t, "analyze", db.address(db.shards[0]), "--format", "json"), &read); err != nil {
		t.Fatal(err)
	}
	input := read.Input
	t.Logf("stored: %d rows, %d bytes; returned: %d rows, %d bytes on the wire; with --rejudge: %d bytes on the wire",
		rows, size, input.Spans-input.LeftOut.Copies, narrow, whole)
	if received := input.Files[0].Bytes; received > size/4 {
		t.Errorf("%d of %d stored bytes were received, so content must be among them", received, size)
	}

	t.Setenv("CLICKHOUSE_PASSWORD", "s3cret")
	if message := refusal(t, db.address(secure.address, "secure=true")); !strings.Contains(message, "certificate") || strings.Contains(message, "s3cret") {
		t.Errorf("an unknown certificate gave: %s", message)
	}
}
