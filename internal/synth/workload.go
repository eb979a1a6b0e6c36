package synth

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	// workloadBatch is the size of an SDK's batch by default.
	workloadBatch = 512
	// workloadTraces is how many traces run at once.
	workloadTraces = 64
)

// Workload returns OTLP requests in protobuf for a benchmark, and how many spans they hold.
// Traces are interleaved, as those of a busy service are.
//
// SPANMEND_BENCH_ARCHIVE may name a file of plain OTLP/JSON lines. Without it the spans are scripted.
func Workload() (requests [][]byte, total int, err error) {
	spans, err := workloadSpans(os.Getenv("SPANMEND_BENCH_ARCHIVE"))
	if err != nil {
		return nil, 0, fmt.Errorf("SPANMEND_BENCH_ARCHIVE: %w", err)
	}
	for chunk := range slices.Chunk(interleave(spans), workloadBatch) {
		request, err := new(ptrace.ProtoMarshaler).MarshalTraces(Batch(chunk...))
		if err != nil {
			return nil, 0, err
		}
		requests = append(requests, request)
	}
	return requests, len(spans), nil
}

func workloadSpans(path string) ([]Span, error) {
	if path == "" {
		return supportDesk(), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	batches, err := Read(text)
	return slices.Collect(All(batches...)), err
}

// interleave takes one span in turn from each of workloadTraces traces, keeping each trace's in end order.
func interleave(spans []Span) (mixed []Span) {
	var traces [][]Span
	index := map[pcommon.TraceID]int{}
	for _, s := range spans {
		if _, known := index[s.TraceID()]; !known {
			index[s.TraceID()], traces = len(traces), append(traces, nil)
		}
		traces[index[s.TraceID()]] = append(traces[index[s.TraceID()]], s)
	}
	for _, trace := range traces {
		slices.SortStableFunc(trace, func(a, b Span) int { return a.EndTimestamp().AsTime().Compare(b.EndTimestamp().AsTime()) })
	}
	for len(traces) > 0 {
		for i := range traces[:min(len(traces), workloadTraces)] {
			mixed, traces[i] = append(mixed, traces[i][0]), traces[i][1:]
		}
		traces = slices.DeleteFunc(traces, func(trace []Span) bool { return len(trace) == 0 })
	}
	return mixed
}

// supportDesk plays conversations of one long turn, with a long system prompt and results of a kilobyte.
func supportDesk() (spans []Span) {
	for i := range 200 {
		c := Shop(fmt.Sprint("c", i))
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
