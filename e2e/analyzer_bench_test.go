//go:build e2e

package e2e

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

// These benchmarks give the analyzer's figures in docs/performance.md. Run them with `make bench-analyzer`.

// tokenSum is the baseline for JSON: DuckDB reads only the attributes, and adds up two counters.
const tokenSum = `SET threads = 1; SET preserve_insertion_order = false;
SELECT sum(a[list_position(keys, 'gen_ai.usage.input_tokens')].value.intValue), sum(a[list_position(keys, 'gen_ai.usage.output_tokens')].value.intValue)
FROM (SELECT span.attributes AS a, [entry.key FOR entry IN span.attributes] AS keys
	FROM (SELECT unnest(scope.spans) AS span FROM (SELECT unnest(resource.scopeSpans) AS scope FROM (SELECT unnest(resourceSpans) AS resource
		FROM read_json('%s', format = 'newline_delimited', columns = {resourceSpans:
			'STRUCT(scopeSpans STRUCT(spans STRUCT(attributes STRUCT(key VARCHAR, value STRUCT(intValue BIGINT))[])[])[])[]'})))))`

const (
	analyzerPath = "../bin/spanmend"
	// filesPerTask gives a scripted call about as many bytes as one in real tau-bench runs.
	filesPerTask = 10
)

func analyzeAsJSON(path string) command {
	return command{analyzerPath, "analyze", path, "--format", "json"}
}

func BenchmarkAnalyzerOnJSON(b *testing.B) {
	path := jsonArchive(b)
	duckDB := command{"duckdb", "-csv", "-c", fmt.Sprintf(tokenSum, strings.ReplaceAll(path, "'", "''"))}
	for name, ours := range map[string]command{"AllCores": analyzeAsJSON(path), "OneCore": onCores(1, analyzeAsJSON(path))} {
		b.Run(name, func(b *testing.B) {
			runs := inTurn(b, duckDB, ours)
			reportCPU(b, "duckdb", runs[0], "spanmend", runs[1])
		})
	}
	againstBase(b, path, "analyze", "cost")
}

func BenchmarkAnalyzerOnProtobuf(b *testing.B) {
	path := saveArchive(b, batchesIn(b, jsonArchive(b)), true, math.MaxInt64)
	b.Run("AllCores", func(b *testing.B) {
		unmarshal := withoutOutput("env", "SPANMEND_UNMARSHAL="+path, os.Args[0], "-test.run=^$", "-test.bench=PdataUnmarshal", "-test.benchtime=1x")
		runs := inTurn(b, unmarshal, analyzeAsJSON(path))
		reportCPU(b, "pdata", runs[0], "spanmend", runs[1])
	})
	againstBase(b, path, "analyze")
}

// BenchmarkPdataUnmarshal is the baseline for protobuf, run as a process of its own. It only reads each record into pdata.
func BenchmarkPdataUnmarshal(b *testing.B) {
	file, err := os.Open(os.Getenv("SPANMEND_UNMARSHAL"))
	if err != nil {
		b.Skip("BenchmarkAnalyzerOnProtobuf runs this")
	}
	defer file.Close()
	var record []byte
	var size uint32
	for binary.Read(file, binary.BigEndian, &size) == nil {
		record = slices.Grow(record[:0], int(size))[:size]
		_, err = io.ReadFull(file, record)
		require.NoError(b, err)
		_, err = new(ptrace.ProtoUnmarshaler).UnmarshalTraces(record)
		require.NoError(b, err)
	}
}

// BenchmarkAnalyzerScaling compares an archive with one that is about ten times as large in one respect.
func BenchmarkAnalyzerScaling(b *testing.B) {
	for _, c := range []struct {
		name         string
		small, large iter.Seq[ptrace.Traces]
	}{
		{"Conversations", codingTasks(100, filesPerTask), codingTasks(1000, filesPerTask)},
		{"ConversationLength", codingTasks(20, 25), codingTasks(20, 90)},
		{"PayloadSize", largePayloads(40, 1000), largePayloads(40, 10_000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			small, large := saveArchive(b, c.small, false, math.MaxInt64), saveArchive(b, c.large, false, math.MaxInt64)
			b.Run("Growth", func(b *testing.B) {
				runs := inTurn(b, analyzeAsJSON(large), analyzeAsJSON(small))
				reportCPU(b, "large", runs[0], "small", runs[1])
				b.ReportMetric(megabytes(b, large), "large-MB")
				b.ReportMetric(megabytes(b, small), "small-MB")
			})
			againstBase(b, large, "analyze")
		})
	}
}

// BenchmarkLargeArchive measures memory, and the gain from a second core, on one file of 5 GB.
func BenchmarkLargeArchive(b *testing.B) {
	path := saveArchive(b, codingTasks(math.MaxInt, filesPerTask), false, 5e9)
	b.Run("TwoCores", func(b *testing.B) {
		runs := inTurn(b, onCores(1, analyzeAsJSON(path)), onCores(2, analyzeAsJSON(path)), onCores(2, withoutOutput(analyzerPath, "cost", path, "--format", "json")),
			onCores(2, withoutOutput(analyzerPath, "show", path, "--layer", "tool")))
		require.Equal(b, string(runs[0].output), string(runs[1].output), "one core and two gave different reports")
		var report struct {
			Totals struct {
				Calls float64 `json:"llm_calls"`
			}
		}
		require.NoError(b, json.Unmarshal(runs[1].output, &report))
		b.ReportMetric(report.Totals.Calls, "calls")
		b.ReportMetric(runs[0].wall.Seconds(), "one-core-s")
		b.ReportMetric(runs[1].wall.Seconds(), "two-cores-s")
		b.ReportMetric(float64(runs[1].peak)/1e6, "analyze-peak-MB")
		b.ReportMetric(float64(runs[2].peak)/1e6, "cost-peak-MB")
		b.ReportMetric(float64(runs[3].peak)/1e6, "show-peak-MB")
	})
	againstBase(b, path, "analyze", "cost")
}

// againstBase compares this build with the one that SPANMEND_BENCH_BASE names, if any.
func againstBase(b *testing.B, path string, subcommands ...string) {
	base := os.Getenv("SPANMEND_BENCH_BASE")
	if base == "" {
		return
	}
	for _, subcommand := range subcommands {
		b.Run("Base/"+subcommand, func(b *testing.B) {
			runs := inTurn(b, withoutOutput(analyzerPath, subcommand, path, "--format", "json"), withoutOutput(base, subcommand, path, "--format", "json"))
			reportCPU(b, "this", runs[0], "base", runs[1])
			b.ReportMetric(float64(runs[0].peak)/1e6, "this-peak-MB")
			b.ReportMetric(float64(runs[1].peak)/1e6, "base-peak-MB")
		})
	}
}

// jsonArchive returns the file of plain OTLP/JSON lines that SPANMEND_BENCH_ARCHIVE names, or else a scripted one.
func jsonArchive(b *testing.B) string {
	if path := os.Getenv("SPANMEND_BENCH_ARCHIVE"); path != "" {
		return path
	}
	return saveArchive(b, codingTasks(200, filesPerTask), false, math.MaxInt64)
}

// codingTasks yields n distinct conversations, each of which edits so many files.
func codingTasks(n, files int) iter.Seq[ptrace.Traces] {
	release := synth.After
	release.Files = files
	return release.Conversations(n)
}

// largePayloads yields n conversations, each with one tool call whose arguments need repair and list so many items.
func largePayloads(n, items int) iter.Seq[ptrace.Traces] {
	return func(yield func(ptrace.Traces) bool) {
		for task := range n {
			batch := synth.After.Conversation(task)
			for s := range synth.All(batch) {
				if _, isCall := s.Attributes().Get("gen_ai.tool.definitions"); isCall {
					s.Attributes().PutStr("gen_ai.tool.definitions",
						`[{"name":"store","parameters":{"type":"object","properties":{"rows":{"type":"array","items":{"type":"object"}}}}}]`)
					s.Attributes().PutStr("gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"tool_call","name":"store",`+
						`"arguments":"{'rows': [`+strings.Repeat(`{'id': 7, 'name': '`+s.SpanID().String()+`'}, `, items)+`]}"}]}]`)
					break
				}
			}
			if !yield(batch) {
				return
			}
		}
	}
}

// batchesIn reads OTLP/JSON lines one at a time.
func batchesIn(b *testing.B, path string) iter.Seq[ptrace.Traces] {
	return func(yield func(ptrace.Traces) bool) {
		file, err := os.Open(path)
		require.NoError(b, err)
		defer file.Close()
		lines := bufio.NewScanner(file)
		for lines.Buffer(nil, 1<<30); lines.Scan(); {
			batch, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(lines.Bytes())
			if require.NoError(b, err); !yield(batch) {
				return
			}
		}
		require.NoError(b, lines.Err())
	}
}

// saveArchive writes batches to a temporary file until there are no more, or it has at least size bytes.
func saveArchive(b *testing.B, batches iter.Seq[ptrace.Traces], proto bool, size int64) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "archive"))
	require.NoError(b, err)
	for batch := range batches {
		require.NoError(b, synth.Write(file, batch, proto))
		if written, _ := file.Seek(0, io.SeekCurrent); written >= size {
			break
		}
	}
	require.NoError(b, file.Close())
	return file.Name()
}

func megabytes(b *testing.B, path string) float64 {
	info, err := os.Stat(path)
	require.NoError(b, err)
	return float64(info.Size()) / 1e6
}
