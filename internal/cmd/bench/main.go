//go:build unix

// Command bench measures the built analyzer beside its baselines, and prints the rows of docs/performance.md.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"iter"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// tokenSum is the baseline for JSON: DuckDB reads only the attributes, and adds up two counters.
const tokenSum = `SET threads = 1; SET preserve_insertion_order = false;
SELECT sum(a[list_position(keys, 'gen_ai.usage.input_tokens')].value.intValue), sum(a[list_position(keys, 'gen_ai.usage.output_tokens')].value.intValue)
FROM (SELECT span.attributes AS a, [entry.key FOR entry IN span.attributes] AS keys
	FROM (SELECT unnest(scope.spans) AS span FROM (SELECT unnest(resource.scopeSpans) AS scope FROM (SELECT unnest(resourceSpans) AS resource
		FROM read_json('%s', format = 'newline_delimited', columns = {resourceSpans:
			'STRUCT(scopeSpans STRUCT(spans STRUCT(attributes STRUCT(key VARCHAR, value STRUCT(intValue BIGINT))[])[])[])[]'})))))`

type bench struct {
	spanmend, archive, scratch string
	rounds                     int
	largeBytes                 int64
}

func main() {
	var b bench
	flag.StringVar(&b.spanmend, "spanmend", "bin/spanmend", "the analyzer")
	flag.StringVar(&b.archive, "archive", "", "plain OTLP/JSON lines to compare on (default: scripted conversations)")
	flag.IntVar(&b.rounds, "rounds", 15, "runs of each command, of which the median counts")
	flag.Int64Var(&b.largeBytes, "large", 5e9, "bytes of the archive on which memory is measured")
	baseline := flag.String("unmarshal", "", "only unmarshal this protobuf archive with pdata")
	flag.Parse()

	run := b.run
	if *baseline != "" {
		run = func() error { return unmarshal(*baseline) }
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run() (err error) {
	if b.scratch, err = os.MkdirTemp("", "spanmend-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.archive == "" {
		b.archive = filepath.Join(b.scratch, "scripted.jsonl")
		if err := save(b.archive, conversations(200, benchmarkFiles), false, 0); err != nil {
			return err
		}
	}
	fmt.Println("| Measure | Result | From |\n|---|---|---|")
	for _, measure := range []func() error{b.againstDuckDB, b.againstPdata, b.scaling, b.large} {
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) analyze(path string) command {
	return command{b.spanmend, "analyze", path, "--format", "json"}
}

func (b *bench) againstDuckDB() error {
	duckDB := command{"duckdb", "-csv", "-c", fmt.Sprintf(tokenSum, strings.ReplaceAll(b.archive, "'", "''"))}
	runs, err := sideBySide(b.rounds, duckDB, b.analyze(b.archive), onCores(1, b.analyze(b.archive)))
	if err != nil {
		return err
	}
	for i, name := range []string{"Speed per CPU-second against DuckDB's token sum, OTLP/JSON", "The same with spanmend held to one core"} {
		ours, theirs := runs[i+1].cpu.Seconds(), runs[0].cpu.Seconds()
		fmt.Printf("| %s | %.1fx | %.2f s against %.2f s |\n", name, theirs/ours, ours, theirs)
	}
	return nil
}

func onCores(n int, c command) command {
	return append(command{"env", fmt.Sprint("GOMAXPROCS=", n)}, c...)
}

func (b *bench) againstPdata() error {
	proto := filepath.Join(b.scratch, "archive.pb")
	self, err := os.Executable()
	if err := errors.Join(err, toProto(b.archive, proto)); err != nil {
		return err
	}
	runs, err := sideBySide(b.rounds, b.analyze(proto), command{self, "-unmarshal", proto})
	if err == nil {
		fmt.Printf("| Speed per CPU-second against pdata's unmarshal alone, protobuf | %.2fx | %.2f s against %.2f s |\n",
			runs[1].cpu.Seconds()/runs[0].cpu.Seconds(), runs[0].cpu.Seconds(), runs[1].cpu.Seconds())
	}
	return err
}

// scaling compares an archive with one that is ten times as large in one respect.
func (b *bench) scaling() error {
	for _, c := range []struct {
		name         string
		small, large iter.Seq[ptrace.Traces]
	}{
		{"ten times the conversations", conversations(100, benchmarkFiles), conversations(1000, benchmarkFiles)},
		{"conversations of nine times the bytes", conversations(20, 25), conversations(20, 90)},
		{"payloads that are ten times as large", payloads(40, 1000), payloads(40, 10_000)},
	} {
		small, large := filepath.Join(b.scratch, "small.jsonl"), filepath.Join(b.scratch, "large.jsonl")
		if err := errors.Join(save(small, c.small, false, 0), save(large, c.large, false, 0)); err != nil {
			return err
		}
		runs, err := sideBySide(b.rounds, b.analyze(small), b.analyze(large))
		if err != nil {
			return err
		}
		from, to := resultOf(runs[0]).bytes(), resultOf(runs[1]).bytes()
		fmt.Printf("| CPU time for %s | %.1fx | %.2f s for %.0f MB, %.2f s for %.0f MB |\n",
			c.name, runs[1].cpu.Seconds()/runs[0].cpu.Seconds(), runs[0].cpu.Seconds(), from/1e6, runs[1].cpu.Seconds(), to/1e6)
	}
	return nil
}

// large measures memory, and the gain from a second core, on one big file.
func (b *bench) large() error {
	path := filepath.Join(b.scratch, "large.jsonl")
	if err := save(path, conversations(math.MaxInt, benchmarkFiles), false, b.largeBytes); err != nil {
		return err
	}
	runs, err := sideBySide(min(b.rounds, 3), onCores(1, b.analyze(path)), onCores(2, b.analyze(path)))
	if err != nil {
		return err
	}
	if !bytes.Equal(runs[0].output, runs[1].output) {
		return errors.New("one core and two gave different reports")
	}
	result := resultOf(runs[1])
	fmt.Printf("| Wall time on two cores against one, one file, identical output | %.2fx faster | %.1f s against %.1f s |\n",
		runs[0].wall.Seconds()/runs[1].wall.Seconds(), runs[1].wall.Seconds(), runs[0].wall.Seconds())
	fmt.Printf("| Peak memory on %.1f GB of distinct conversations | %d MB | %d calls in %d spans: %d bytes a call |\n",
		result.bytes()/1e9, runs[1].peak/1e6, result.Totals.Calls, result.Input.Spans, runs[1].peak/max(result.Totals.Calls, 1))
	// This comes last: Linux counts a parent's memory in the peak of its child, and the parent now takes in every call's row.
	cost, err := onCores(2, command{b.spanmend, "cost", path, "--format", "json"}).run()
	if err == nil {
		fmt.Printf("| Peak memory of `cost` on the same archive | %d MB | |\n", cost.peak/1e6)
	}
	return err
}

// A result is what the benchmarks need of an analysis.
type result struct {
	Input struct {
		Spans int64
		Files []struct{ Bytes int64 }
	}
	Totals struct {
		Calls int64 `json:"llm_calls"`
	}
}

func resultOf(s sample) (r result) {
	if err := json.Unmarshal(s.output, &r); err != nil || len(r.Input.Files) == 0 {
		log.Panicf("the analyzer wrote no report: %v", err)
	}
	return r
}

func (r result) bytes() float64 { return float64(r.Input.Files[0].Bytes) }
