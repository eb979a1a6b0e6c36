//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

// A fleet is the gateway of examples/ with two of its collectors behind it.
type fleet struct {
	gateway    *collector
	collectors [2]*collector
}

// startFleet starts a fleet that keeps the given percentage of the traces without a fault.
// export gives each collector's override, which must say where it exports to.
func startFleet(t *testing.T, keepPercent int, export func(i int) string) *fleet {
	t.Setenv("KEEP_PERCENT", fmt.Sprint(keepPercent))
	f := &fleet{}
	for i := range f.collectors {
		// The sampler decides on what it holds when it is stopped, so no test waits for decision_wait.
		f.collectors[i] = startCollector(t, "fleet-collector.yaml", append(repairSettings("codes"), export(i))...)
	}
	f.gateway = startCollector(t, "fleet-gateway.yaml",
		fmt.Sprintf("exporters: {load_balancing: {resolver: {static: {hostnames: [%q, %q]}}}}", f.collectors[0].grpc, f.collectors[1].grpc))
	return f
}

// deliver sends the batches through the fleet and stops it.
func (f *fleet) deliver(batches ...ptrace.Traces) {
	f.gateway.send(batches...)
	f.gateway.stop()
	for _, c := range f.collectors {
		c.stop()
	}
}

func toFile(int) string {
	return "{exporters: {file: {path: traces.jsonl}}, service: {pipelines: {traces: {exporters: [file]}}}}"
}

// fleetSpans plays many conversations. With sharedRandomness the traces of each have one rv in their trace state.
func fleetSpans(sharedRandomness bool) (spans []synth.Span, conversationOf map[pcommon.SpanID]string) {
	conversationOf = map[pcommon.SpanID]string{}
	for i := range 40 {
		c := synth.Shop(fmt.Sprint("c", i))
		c.Repeat(4)
		c.Propose()
		c.User("Yes, go ahead.")
		makeChange(c)
		for _, s := range c.Spans {
			conversationOf[s.SpanID()] = c.ID
			if sum := sha256.Sum256([]byte(c.ID)); sharedRandomness {
				s.TraceState().FromRaw(fmt.Sprintf("ot=rv:%x", sum[:7]))
			}
		}
		spans = append(spans, c.Spans...)
	}
	return spans, conversationOf
}

func TestFleetRouting(t *testing.T) {
	for _, sharedRandomness := range []bool{false, true} {
		t.Run(fmt.Sprint("shared randomness ", sharedRandomness), func(t *testing.T) {
			spans, conversationOf := fleetSpans(sharedRandomness)
			f, single := startFleet(t, 100, toFile), startCollector(t, "collector.yaml", repairSettings("codes")...)
			f.deliver(inBatches(7, spans)...)
			single.send(inBatches(7, spans)...)

			// Each bit stands for a collector.
			var exported []ptrace.Traces
			traces, conversations := map[pcommon.TraceID]int{}, map[string]int{}
			for i, c := range f.collectors {
				own := c.exported()
				if exported = append(exported, own...); len(own) == 0 {
					t.Errorf("collector %d got nothing", i)
				}
				for s := range synth.All(own...) {
					traces[s.TraceID()] |= 1 << i
					conversations[conversationOf[s.SpanID()]] |= 1 << i
				}
			}
			split := 0
			for _, s := range spans {
				if traces[s.TraceID()] == 0b11 {
					t.Fatalf("trace %v is split", s.TraceID())
				}
				if conversations[conversationOf[s.SpanID()]] == 0b11 {
					split++
				}
			}
			if (split == 0) != sharedRandomness {
				t.Errorf("%d spans are of a split conversation", split)
			}
			// These calls record their whole history, so even a split conversation keeps its verdicts.
			wantAnnotations(t, spans, synth.Take(exported...), synth.Take(single.exported()...))
		})
	}
}

func TestFleetKeepsTheTracesWithFaults(t *testing.T) {
	spans, _ := fleetSpans(false)
	f := startFleet(t, 0, toFile)
	f.deliver(inBatches(7, spans)...)
	got := synth.Take(slices.Concat(f.collectors[0].exported(), f.collectors[1].exported())...)
	const perConversation, inStorm = 18, 10
	for i, s := range spans {
		if kept := got.Of(s) != nil; kept != (i%perConversation < inStorm) {
			t.Fatalf("span %d is kept: %v", i, kept)
		}
	}
}

func TestFleetWritesToClickHouse(t *testing.T) {
	server, _, _ := strings.Cut(os.Getenv("SPANMEND_CLICKHOUSE"), ",")
	if server == "" {
		t.Skip("set SPANMEND_CLICKHOUSE to a server's address, such as 127.0.0.1:9000")
	}
	database := fmt.Sprint("spanmend_test_", time.Now().UnixNano())
	db := clickhouse.OpenDB(&clickhouse.Options{
		Addr: []string{server}, Auth: clickhouse.Auth{Username: os.Getenv("CLICKHOUSE_USER"), Password: os.Getenv("CLICKHOUSE_PASSWORD")},
	})
	t.Cleanup(func() {
		must(db.Exec("DROP DATABASE IF EXISTS " + database))
		db.Close()
	})
	spans, _ := fleetSpans(true)
	startFleet(t, 100, func(int) string {
		return fmt.Sprintf("exporters: {clickhouse: {endpoint: %q, database: %s}}", "tcp://"+server, database)
	}).deliver(inBatches(7, spans)...)

	var stored, storms, tokens int
	err := db.QueryRow(`SELECT count(), countIf(SpanAttributes['repair.tool.reason'] = 'storm'),
		sum(toUInt64OrZero(SpanAttributes['repair.usage.input_tokens'])) FROM `+database+`.otel_traces`).Scan(&stored, &storms, &tokens)
	if err != nil || stored != len(spans) || storms != 40 || tokens != 40*9*synth.InputTokens {
		t.Errorf("%d of %d spans are stored, with %d storms and %d input tokens; the error is %v", stored, len(spans), storms, tokens, err)
	}
}
