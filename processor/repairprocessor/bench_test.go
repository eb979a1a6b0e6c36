//go:build unix

package repairprocessor

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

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
	requests, spans, err := synth.Workload()
	if err != nil {
		b.Fatal(err)
	}
	relay := func(step func(ptrace.Traces)) time.Duration {
		return cpuTime(func() {
			for _, request := range requests {
				traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(request)
				if err == nil {
					step(traces)
					_, err = new(ptrace.ProtoMarshaler).MarshalTraces(traces)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	var without, with time.Duration
	for b.Loop() {
		r := newRig(b, Config{BatchDeadline: time.Hour})
		r.now = time.Now
		without += relay(func(ptrace.Traces) {})
		with += relay(func(traces ptrace.Traces) { _, _ = r.processTraces(b.Context(), traces) })
		r.wantSum(0, "faults")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(without.Seconds()*1e6/float64(b.N*spans), "pdata-µs/span")
	b.ReportMetric((with-without).Seconds()*1e6/float64(b.N*spans), "repair-µs/span")
	b.ReportMetric((with-without).Seconds()/without.Seconds(), "x-pdata")
}

func BenchmarkOtherSpans(b *testing.B) {
	r, traces := newRig(b, Config{}), synth.Batch(otherSpans()...)
	b.ReportAllocs()
	for b.Loop() {
		_, _ = r.processTraces(b.Context(), traces)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*traces.SpanCount()), "ns/span")
}
