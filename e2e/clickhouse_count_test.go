//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spanmend/spanmend/internal/duplicatecases"
	"github.com/spanmend/spanmend/internal/synth"
)

// An answer is what one command gave.
type answer struct {
	all      map[string]any
	warnings string
	Input    struct {
		Database struct {
			Rows    int            `json:"rows_returned"`
			Counted int            `json:"conversations_counted"`
			Sample  int            `json:"conversations_in_sample"`
			Left    map[string]int `json:"conversations_left"`
		}
	}
}

// ask runs a command whose gate, if it has one, may fail.
func ask(tb testing.TB, args ...string) (a answer) {
	tb.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(tb.Context(), inRepo(tb, "bin", "spanmend"), append(args, "--format", "json")...)
	cmd.Stderr = &stderr
	stdout, _ := cmd.Output() // The exit status is read next.
	require.Contains(tb, []int{0, 1}, cmd.ProcessState.ExitCode(), "spanmend %q: %s", args, &stderr)
	require.NoError(tb, json.Unmarshal(stdout, &a))
	require.NoError(tb, json.Unmarshal(stdout, &a.all))
	a.warnings = stderr.String()
	return a
}

// countedParts are those of analyze that cover every conversation, wherever they were counted.
var countedParts = []string{"totals", "layers", "ledgers", "coverage", "groups", "gate"}

// wantSame compares some parts of two answers. Sums of dollars may differ in their last digits.
func wantSame(tb testing.TB, got, want answer, parts ...string) {
	tb.Helper()
	var compare func(path string, got, want any)
	compare = func(path string, got, want any) {
		gotMap, _ := got.(map[string]any)
		gotList, _ := got.([]any)
		gotNumber, _ := got.(float64)
		if wantMap, ok := want.(map[string]any); ok && len(gotMap) == len(wantMap) {
			for key := range wantMap {
				if key != "span_id" { // Either of two duplicates may stand for their call.
					compare(path+"."+key, gotMap[key], wantMap[key])
				}
			}
		} else if wantList, ok := want.([]any); ok && len(gotList) == len(wantList) {
			for i := range wantList {
				compare(fmt.Sprintf("%s[%d]", path, i), gotList[i], wantList[i])
			}
		} else if wantNumber, ok := want.(float64); !ok || got == nil || math.Abs(gotNumber-wantNumber) > 1e-9+1e-12*wantNumber {
			assert.Equal(tb, want, got, path)
		}
	}
	for _, part := range parts {
		got, want := any(got.all), any(want.all)
		for key := range strings.SplitSeq(part, ".") {
			got, want = got.(map[string]any)[key], want.(map[string]any)[key]
		}
		compare(part, got, want)
	}
}

// send gives each conversation to one of two collectors. Those of traffic that have odd habits, and may share ids, go to the same.
func (db *store) send(tb testing.TB, conversations [][]synth.Span, processors string, overrides ...string) {
	collectors := db.collectors(tb, processors, overrides...)
	for i, spans := range conversations {
		collectors[i%10/5].send(synth.Batch(spans...))
	}
	collectors[0].stop()
	collectors[1].stop()
}

const everyAbsoluteRule = `
gate:
  max_missing: 0.5
  rules:
    - {metric: usability.tool, at_least: 0.5}
    - {metric: usability_with_repair.output, at_least: 0.5}
    - {metric: reasoning_replay, at_least: 0.5}
    - {metric: failed_calls, at_most: 0.5}
    - {metric: cost_per_conversation, at_most: 1}
    - {metric: tokens_per_conversation, at_most: 1000}
    - {metric: cache_read_share, at_least: 0.1}
    - {metric: calls_per_conversation, at_most: 50}
    - {metric: duration, at_most: 1000}
`

func TestClickHouseCountsWhatTheClientWould(t *testing.T) {
	db, conversations := newStore(t), traffic(220, 10, 1)
	db.send(t, conversations, "repair, batch")
	counted, read := db.address(db.shards[0], "sample=0"), db.address(db.shards[0], "sample=all")
	for name, flags := range map[string][]string{
		"split":    {"--by", "model,tool,agent,version,service"},
		"filtered": {"--by", "model,gen_ai.request.model,local-day", "--since", "2026-11-03T10:05:30Z", "--until", "2026-11-08T13:00Z", "--where", "service.version=1.5.0", "--where", "task.kind="},
		"gated":    {"--config", writeFile(t, "gate.yaml", []byte(everyAbsoluteRule))},
	} {
		t.Run(name, func(t *testing.T) {
			got, want := ask(t, slices.Concat([]string{"analyze", counted}, flags)...), ask(t, slices.Concat([]string{"analyze", read}, flags)...)
			wantSame(t, got, want, append(countedParts, "input.spans", "input.genai_spans", "input.left_out", "input.rules", "input.embedding_spans", "input.impossible_times", "input.unaccounted")...)
			t.Logf("%+v", got.Input.Database)
			assert.Greater(t, float64(got.Input.Database.Counted), 0.75*got.all["totals"].(map[string]any)["conversations"].(float64), got.warnings)
		})
	}
	t.Run("with a sample", func(t *testing.T) {
		got := ask(t, "analyze", db.address(db.shards[0], "sample=80"))
		wantSame(t, got, ask(t, "analyze", read), countedParts...)
		reached := got.all["growth"].(map[string]any)["turns"].([]any)[0].(map[string]any)["turns"]
		assert.InDelta(t, got.Input.Database.Sample, reached, 1, got.warnings)
		assert.Contains(t, fmt.Sprint(got.all["not_verified"]), fmt.Sprint("a sample of ", got.Input.Database.Sample))
	})
	t.Run("a rule that needs turns", func(t *testing.T) {
		got := ask(t, "analyze", counted, "--config", writeFile(t, "gate.yaml", []byte("gate: {rules: [{metric: early_stops, at_most: 0.5}]}")))
		assert.Contains(t, got.warnings, "early_stops needs each conversation")
		assert.Zero(t, got.Input.Database.Counted)
	})
	t.Run("a row a conversation", func(t *testing.T) {
		got := ask(t, "diagnose", read)
		assert.InDelta(t, ask(t, "analyze", read).all["totals"].(map[string]any)["conversations"], got.Input.Database.Rows, 15)
	})
	t.Run("show fetches its conversation", func(t *testing.T) {
		spans := conversations[20]
		byID, byTrace := ask(t, "show", read, "--conversation", "1.4.0-0021"), ask(t, "show", read, "--conversation", spans[0].TraceID().String())
		wantSame(t, byTrace, byID, "conversations")
		assert.Less(t, byTrace.all["input"].(map[string]any)["spans"], float64(len(spans)+1))
	})
}

func TestClickHouseCountsTheSharedCases(t *testing.T) {
	db, all := newStore(t), must(duplicatecases.All())
	collectors := db.collectors(t, "repair, batch")
	for _, c := range all {
		// Some cases name the same conversation, each in its own service.
		collectors[0].send(c.Batches()...)
	}
	collectors[0].stop()
	collectors[1].stop()
	got := wantCases(t, all, db.address(db.shards[0], "sample=0"))
	t.Logf("%+v", got.Input.Database)
	assert.GreaterOrEqual(t, got.Input.Database.Counted, 24, got.warnings)
}

func TestClickHouseFindsTheRunThatCarriesAResult(t *testing.T) {
	db := newStore(t)
	var conversations [][]synth.Span
	for i := range 60 {
		c := synth.Shop(fmt.Sprint("c", i))
		for turn, tokens := range []int64{100_000, 1000, 1000} {
			c.User("Hello.")
			a := c.Reply("Hi.").Attributes()
			a.PutInt("gen_ai.usage.input_tokens", tokens)
			a.PutInt("gen_ai.usage.cache_read.input_tokens", 0)
			a.PutInt("step", int64(turn))
			if i == 7 && turn == 1 {
				a.PutInt("gen_ai.usage.input_tokens", 3990)
				a.PutInt("gen_ai.usage.cache_read.input_tokens", 3980)
			} else if i == 7 && turn == 2 {
				a.PutInt("gen_ai.usage.input_tokens", 90_000)
			}
		}
		// One trace holds all three calls, so that --where leaves out most of its tokens.
		for _, s := range c.Spans {
			s.SetTraceID(c.Spans[0].TraceID())
		}
		conversations = append(conversations, c.Spans)
	}
	db.send(t, conversations, "repair, batch")
	address := db.address(db.shards[0], "sample=0")
	gated := ask(t, "analyze", address, "--where", "step=1", "--config", writeFile(t, "gate.yaml", []byte("gate: {rules: [{metric: cache_read_share, at_least: 0.01}]}")))
	assert.Contains(t, fmt.Sprint(gated.all["gate"]), "single-run")
	carried := ask(t, "analyze", address, "--where", "step=2")
	assert.NotNil(t, carried.all["totals"].(map[string]any)["carried_by"])
	assert.Equal(t, []int{60, 59}, []int{gated.Input.Database.Counted, carried.Input.Database.Counted}, carried.warnings)
}

func TestClickHouseReadsSpanBySpanWhatIsSpreadOverShards(t *testing.T) {
	archive := writeArchive(t, inBatches(100, slices.Concat(traffic(12, 100, 0)...)))
	want, annotated := ask(t, "analyze", archive), slices.Collect(synth.All(parseLines(spanmend(t, "annotate", archive))...))
	for unit, shardOf := range map[string]func(synth.Span) byte{
		"trace":        func(s synth.Span) byte { return s.SpanID()[0] },
		"conversation": func(s synth.Span) byte { return s.TraceID()[0] },
	} {
		t.Run(unit, func(t *testing.T) {
			db := newStore(t)
			db.needCluster(t)
			collectors := db.collectors(t, "batch")
			for _, s := range annotated {
				collectors[shardOf(s)%2].send(synth.Batch(s))
			}
			collectors[0].stop()
			collectors[1].stop()
			got := ask(t, "analyze", db.address(db.shards[0], "sample=0"))
			wantSame(t, got, want, "totals", "layers", "ledgers", "growth")
			assert.Contains(t, got.warnings, "the spans of a "+unit+" are on more than one shard")
		})
	}
}

func TestClickHouseReadsJSONColumns(t *testing.T) {
	conversations, asMap, asJSON := traffic(20, 10, 1), newStore(t), newStore(t)
	event := conversations[0][0].Events().AppendEmpty()
	event.SetName("gen_ai.evaluation.result")
	event.Attributes().PutStr("gen_ai.evaluation.name", "goal")
	asMap.send(t, conversations, "repair, batch")
	asJSON.send(t, conversations, "repair, batch", "exporters: {clickhouse: {json: true}}")
	for _, flags := range [][]string{{"analyze", "--by", "task.kind"}, {"analyze", "--rejudge"}, {"cost"}} {
		got := ask(t, append(flags, asJSON.address(asJSON.shards[0], "sample=0"))...)
		wantSame(t, got, ask(t, append(flags, asMap.address(asMap.shards[0], "sample=all"))...), append(countedParts, "conversations", "input.evaluations")...)
		assert.NotContains(t, got.warnings, "span by span")
	}
}

func TestClickHouseCountsAShardWithTwoCopiesOnce(t *testing.T) {
	db, cluster := newStore(t), os.Getenv("SPANMEND_CLICKHOUSE_COPIES")
	if cluster == "" {
		t.Skip("set SPANMEND_CLICKHOUSE_COPIES to a cluster of the same two servers as one shard")
	}
	archive := writeArchive(t, inBatches(100, slices.Concat(traffic(12, 100, 0)...)))
	for _, c := range db.collectors(t, "batch") {
		c.send(parseLines(spanmend(t, "annotate", archive))...)
		c.stop()
	}
	db.cluster = cluster
	want := ask(t, "analyze", archive)
	check := func(address string) {
		t.Helper()
		got := ask(t, "analyze", address)
		wantSame(t, got, want, "totals", "layers", "ledgers", "input.left_out")
		assert.NotContains(t, got.warnings, "span by span")
	}
	check(db.address(db.shards[0], "sample=0"))
	// Other tests share the servers, so the copy that is down is first a port that nothing listens on, and then a table that is gone.
	live := startProxy(t, db.shards[1]).address
	db.exec(t, "CREATE TABLE %[1]s.one_down AS remote('%[2]s|%[3]s', %[1]s, otel_traces)", db.database, freeAddresses(t, 1)[0], live)
	check(fmt.Sprintf("clickhouse://%s/%s?table=one_down", db.shards[0], db.database))
	db.exec(t, "DROP TABLE %s.otel_traces", db.database)
	check(db.address(db.shards[1]))
}

func TestClickHouseReadsSpansThatMissedTheProcessor(t *testing.T) {
	db, c := newStore(t), synth.Shop("c")
	c.User("Hello.")
	c.Reply("Hi.").Attributes().PutStr("server.address", "llm.internal")
	c.User("And again.")
	c.Reply("Hi.").Fail("overloaded")
	c.User("In other dialects.")
	c.Child("llm", "openinference.span.kind", "LLM", "output.mime_type", "application/json", "output.value",
		`{"id":"msg_1","type":"message","role":"assistant","model":"claude-sonnet-4-5","content":[{"type":"text","text":"Hi."}],"usage":{"input_tokens":7,"cache_read_input_tokens":900,"output_tokens":3}}`)
	c.Child("ai.generateText.doGenerate", "ai.operationId", "ai.generateText.doGenerate", "ai.model.provider", "anthropic.messages", "ai.model.id", "claude-sonnet-4-5",
		"ai.usage.promptTokens", "5", "ai.usage.completionTokens", "2",
		"ai.response.providerMetadata", `{"anthropic":{"usage":{"input_tokens":5,"cache_read_input_tokens":400,"cache_creation_input_tokens":30,"output_tokens":2}}}`)
	c.EndTurn()
	db.send(t, [][]synth.Span{c.Spans}, "batch")
	db.exec(t, "ALTER TABLE %s.otel_traces UPDATE StatusCode = 'STATUS_CODE_ERROR' WHERE StatusCode = 'Error' SETTINGS mutations_sync = 1", db.database)
	got := ask(t, "analyze", db.address(db.shards[0], "sample=0"))
	wantSame(t, got, ask(t, "analyze", writeArchive(t, inBatches(100, c.Spans))), "totals", "ledgers.errored")
	assert.EqualValues(t, 1300, got.all["totals"].(map[string]any)["cache_read_tokens"])
}
