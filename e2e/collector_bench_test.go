//go:build e2e && unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/spanmend/spanmend/internal/synth"
	"github.com/spanmend/spanmend/processor/repairprocessor"
)

const (
	// workloadBatch is the size of an SDK's batch by default.
	workloadBatch = 512
	// workloadTraces is how many traces run at once.
	workloadTraces = 64
)

// workload returns OTLP requests in protobuf, and how many spans they hold. Traces are interleaved, as those of a busy service are.
func workload() (requests [][]byte, total int) {
	var spans []synth.Span
	if path := os.Getenv("SPANMEND_BENCH_ARCHIVE"); path != "" {
		spans = slices.Collect(synth.All(parseLines(must(os.ReadFile(path)))...))
	} else {
		spans = supportDesk()
	}
	for _, batch := range inBatches(workloadBatch, interleave(spans)) {
		requests = append(requests, encode(batch))
	}
	return requests, len(spans)
}

// interleave takes one span in turn from each of workloadTraces traces, keeping each trace's in end order.
func interleave(spans []synth.Span) (mixed []synth.Span) {
	var traces [][]synth.Span
	index := map[pcommon.TraceID]int{}
	for _, s := range spans {
		if _, known := index[s.TraceID()]; !known {
			index[s.TraceID()], traces = len(traces), append(traces, nil)
		}
		traces[index[s.TraceID()]] = append(traces[index[s.TraceID()]], s)
	}
	for _, trace := range traces {
		slices.SortStableFunc(trace, func(a, b synth.Span) int { return a.EndTimestamp().AsTime().Compare(b.EndTimestamp().AsTime()) })
	}
	for len(traces) > 0 {
		for i := range traces[:min(len(traces), workloadTraces)] {
			mixed, traces[i] = append(mixed, traces[i][0]), traces[i][1:]
		}
		traces = slices.DeleteFunc(traces, func(trace []synth.Span) bool { return len(trace) == 0 })
	}
	return mixed
}

// supportDesk plays conversations of one long turn, with a long system prompt and results of a kilobyte.
func supportDesk() (spans []synth.Span) {
	for i := range 200 {
		c := synth.Shop(fmt.Sprint("c", i))
		c.System += strings.Repeat(" Follow the shop's policy.", 250)
		c.User(fmt.Sprintf("I am customer %d. Which of my orders are paid?", i))
		for order := range 15 {
			id := fmt.Sprintf("A%d-%d", i, order)
			c.Use("find_order", `{"order":"`+id+`"}`, `{"order":"`+id+`","items":[`+strings.Repeat(`{"name":"blue teapot","price":17.5},`, 28)+`{}]}`)
		}
		c.Reply("All of them.")
		spans = append(spans, c.Spans...)
	}
	return spans
}

// cpuTime returns the processor time that work takes, the garbage collector's included.
func cpuTime(work func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It cannot fail for the process itself.
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	work()
	return used() - before
}

// BenchmarkAgainstPdata unmarshals and marshals a workload without the processor
// and with a new one. x-pdata is the CPU time that the processor adds, over the time without it.
func BenchmarkAgainstPdata(b *testing.B) {
	requests, spans := workload()
	relay := func(step func(ptrace.Traces)) time.Duration {
		return cpuTime(func() {
			for _, request := range requests {
				traces := must(new(ptrace.ProtoUnmarshaler).UnmarshalTraces(request))
				step(traces)
				encode(traces)
			}
		})
	}
	var without, with time.Duration
	for b.Loop() {
		factory := repairprocessor.NewFactory()
		config := factory.CreateDefaultConfig().(*repairprocessor.Config)
		config.BatchDeadline = time.Hour
		repair := must(factory.CreateTraces(b.Context(), processortest.NewNopSettings(factory.Type()), config, consumertest.NewNop()))
		without += relay(func(ptrace.Traces) {})
		with += relay(func(traces ptrace.Traces) {
			if err := repair.ConsumeTraces(b.Context(), traces); err != nil {
				b.Fatal(err)
			}
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(without.Seconds()*1e6/float64(b.N*spans), "pdata-µs/span")
	b.ReportMetric((with-without).Seconds()*1e6/float64(b.N*spans), "repair-µs/span")
	b.ReportMetric((with-without).Seconds()/without.Seconds(), "x-pdata")
}

// BenchmarkCollector relays a workload from OTLP/HTTP to OTLP/HTTP, with no compression, through a new collector each time.
func BenchmarkCollector(b *testing.B) {
	requests, spans := workload()
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { must(io.Copy(io.Discard, r.Body)) }))
	defer sink.Close()
	for _, processors := range []string{"memory_limiter", "memory_limiter, repair"} {
		b.Run(strings.ReplaceAll(processors, ", ", "+"), func(b *testing.B) {
			var seconds float64
			for b.Loop() {
				c := startCollector(b, "collector.yaml", exportTo(sink.URL),
					fmt.Sprintf("{processors: {repair: {batch_deadline: %v}}, service: {pipelines: {traces: {processors: [%s]}}}}", waitLimit, processors))
				seconds -= c.scrape().sum("otelcol_process_cpu_seconds")
				for _, request := range requests {
					if status := c.post(request); status != http.StatusOK {
						b.Fatalf("the collector answered %d", status)
					}
				}
				seconds += c.scrape().sum("otelcol_process_cpu_seconds")
				c.stop()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N*spans)/seconds, "spans/cpu-s")
		})
	}
}
