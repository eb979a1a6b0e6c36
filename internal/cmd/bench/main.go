//go:build unix

// Command bench measures the built analyzer, and prints the rows of docs/performance.md. It writes
// its workloads (archives.go), and runs the analyzer in alternation (measure.go) with DuckDB, with
// pdata's decoder and, given -base, with another build of the analyzer.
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
	spanmend, base, archive, scratch string
	rounds                           int
	largeBytes                       int64
}

func main() {
	var b bench
	flag.StringVar(&b.spanmend, "spanmend", "bin/spanmend", "the analyzer")
	flag.StringVar(&b.base, "base", "", "another build of the analyzer, to measure on the same workloads")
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

// againstBase compares the two builds on one command and archive, if there is a second build.
func (b *bench) againstBase(rounds int, subcommand, path, workload string) error {
	if b.base == "" {
		return nil
	}
	runs, err := sideBySide(rounds,
		withoutOutput(b.spanmend, subcommand, path, "--format", "json"), withoutOutput(b.base, subcommand, path, "--format", "json"))
	if err == nil {
		ours, base := runs[0], runs[1]
		fmt.Printf("| `%s` of %s, as a share of the base build | CPU %.2fx, memory %.2fx | %.2f s against %.2f s, %d MB against %d MB |\n",
			subcommand, workload, ours.cpu.Seconds()/base.cpu.Seconds(), float64(ours.peak)/float64(base.peak),
			ours.cpu.Seconds(), base.cpu.Seconds(), ours.peak/1e6, base.peak/1e6)
	}
	return err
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
	return errors.Join(b.againstBase(b.rounds, "analyze", b.archive, "OTLP/JSON"), b.againstBase(b.rounds, "cost", b.archive, "OTLP/JSON"))
}

func (b *bench) againstPdata() error {
	proto := filepath.Join(b.scratch, "archive.pb")
	self, err := os.Executable()
	if err := errors.Join(err, toProto(b.archive, proto)); err != nil {
		return err
	}
	runs, err := sideBySide(b.rounds, b.analyze(proto), command{self, "-unmarshal", proto})
	if err != nil {
		return err
	}
	fmt.Printf("| Speed per CPU-second against pdata's unmarshal alone, protobuf | %.2fx | %.2f s against %.2f s |\n",
		runs[1].cpu.Seconds()/runs[0].cpu.Seconds(), runs[0].cpu.Seconds(), runs[1].cpu.Seconds())
	return b.againstBase(b.rounds, "analyze", proto, "protobuf")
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
		if err := b.againstBase(b.rounds, "analyze", large, c.name); err != nil {
			return err
		}
	}
	return nil
}

// large measures memory, and the gain from a second core, on one big file.
func (b *bench) large() error {
	path := filepath.Join(b.scratch, "large.jsonl")
	if err := save(path, conversations(math.MaxInt, benchmarkFiles), false, b.largeBytes); err != nil {
		return err
	}
	rounds := min(b.rounds, 3)
	runs, err := sideBySide(rounds, onCores(1, b.analyze(path)), onCores(2, b.analyze(path)))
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
	cost, err := onCores(2, withoutOutput(b.spanmend, "cost", path, "--format", "json")).run()
	if err != nil {
		return err
	}
	fmt.Printf("| Peak memory of `cost` on the same archive | %d MB | |\n", cost.peak/1e6)
	return errors.Join(b.againstBase(rounds, "analyze", path, "the same archive"), b.againstBase(rounds, "cost", path, "the same archive"))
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
