//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

const mebibyte = 1 << 20

// A checksum counts spans, and sums the hashes of their batches so that their order does not matter.
type checksum struct {
	spans atomic.Int64
	hash  atomic.Uint64
}

func (t *checksum) add(batch ptrace.Traces) (request []byte) {
	request = encode(batch)
	t.spans.Add(int64(batch.SpanCount()))
	t.hash.Add(xxhash.Sum64(request))
	return request
}

func (t *checksum) want(tb testing.TB, sent *checksum) {
	tb.Helper()
	if t.spans.Load() != sent.spans.Load() || t.hash.Load() != sent.hash.Load() {
		tb.Errorf("%d of %d spans came out; all but repair.* is unchanged: %v", t.spans.Load(), sent.spans.Load(), t.hash.Load() == sent.hash.Load())
	}
}

// storms plays conversations of ten spans that each end in a storm, and returns their first halves and their second.
func storms(from, to int) (first, second []synth.Span) {
	for i := from; i < to; i++ {
		c := synth.Shop(fmt.Sprint("c", i))
		c.Repeat(4)
		first, second = append(first, c.Spans[:5]...), append(second, c.Spans[5:]...)
	}
	return first, second
}

func TestSoak(t *testing.T) {
	conversations, limitMiB := 4000, 4
	if os.Getenv("SPANMEND_SOAK") != "" {
		conversations, limitMiB = 100_000, 64
	}
	var sent, received checksum
	var stormsFound atomic.Int64
	c := startCollector(t, "collector.yaml",
		fmt.Sprintf("processors: {repair: {batch_deadline: %v, state: {limit_mib: %d}}}", waitLimit, limitMiB),
		downstream(t, func(batch ptrace.Traces) bool {
			for _, attributes := range synth.Take(batch) {
				if attributes["tool.reason"] == "storm" {
					stormsFound.Add(1)
				}
			}
			received.add(batch)
			return true
		}))

	const step = 50
	var resident []float64
	for from := 0; from < conversations; from += step {
		first, second := storms(from, from+step)
		for _, half := range [][]synth.Span{first, second} {
			if status := c.post(sent.add(synth.Batch(half...))); status != http.StatusOK {
				t.Fatalf("the collector answered %d", status)
			}
		}
		metrics := c.scrape()
		if size := metrics.sum("otelcol_processor_repair_state_size"); size > float64(limitMiB*mebibyte) {
			t.Fatalf("the state has %.0f bytes", size)
		}
		resident = append(resident, metrics.sum("otelcol_process_memory_rss")/mebibyte)
	}

	received.want(t, &sent)
	metrics := c.scrape()
	held, evicted := metrics.sum("otelcol_processor_repair_conversations"), metrics.sum("otelcol_processor_repair_evictions", `cause="memory"`)
	if int(held+evicted) != conversations || evicted < held || int(stormsFound.Load()) != conversations {
		t.Errorf("of %d conversations %.0f are held, %.0f were evicted and %d had their storm found", conversations, held, evicted, stormsFound.Load())
	}
	var peaks []float64
	for quarter := range slices.Chunk(resident, len(resident)/4) {
		peaks = append(peaks, slices.Max(quarter))
	}
	// Go lets the heap grow to twice what is live, and the collector itself needs some.
	if peaks[3] > 1.15*peaks[1] || peaks[3] > resident[0]+2.5*float64(limitMiB)+48 {
		t.Error("memory is not flat at the limit")
	}
	t.Logf("%d spans, %.0f conversations held in %d MiB, %.0f evicted; resident MiB at the start %.0f, and at most %.0f by quarter",
		sent.spans.Load(), held, limitMiB, evicted, resident[0], peaks)
}

func TestOverloadBehindMemoryLimiter(t *testing.T) {
	var sent, received checksum
	var shed, judged atomic.Int64
	open := make(chan struct{})
	c := startCollector(t, "collector.yaml", `
processors:
  memory_limiter: {check_interval: 10ms, limit_mib: 96, spike_limit_mib: 32, min_gc_interval_when_soft_limited: 100ms}
  repair: {batch_deadline: 20ms, state: {limit_mib: 4}}`,
		downstream(t, func(batch ptrace.Traces) bool {
			<-open
			for _, attributes := range synth.Take(batch) {
				switch {
				case attributes["verdict"] == "unchecked" && attributes["reason"] == "overload":
					shed.Add(1)
				case attributes["tool.reason"] == "storm", attributes["plan.reason"] == "loop":
					t.Errorf("a faultless span has %v", attributes)
				case attributes["verdict"] != "":
					judged.Add(1)
				}
			}
			received.add(batch)
			return true
		}))

	// Batches pile up in the collector until the limiter refuses one. The downstream then opens, and the senders retry.
	refusal := sync.OnceFunc(func() { close(open) })
	defer refusal()
	var senders sync.WaitGroup
	for i := 0; !isClosed(open); i++ {
		if i == 100 {
			t.Fatal("the limiter refused nothing")
		}
		var spans []synth.Span
		for j := range 200 {
			spans = append(spans, faultless(fmt.Sprint(i, "-", j)).spans...)
		}
		request := sent.add(synth.Batch(spans...))
		senders.Go(func() {
			for deadline := time.Now().Add(waitLimit); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
				status := c.post(request)
				if status != http.StatusServiceUnavailable && status != http.StatusTooManyRequests {
					return
				}
				refusal()
			}
		})
	}
	senders.Wait()

	received.want(t, &sent)
	if counted := c.scrape().sum("otelcol_processor_repair_shed_spans"); shed.Load() == 0 || int64(counted) != shed.Load() {
		t.Errorf("%d spans were shed, and %.0f counted", shed.Load(), counted)
	}
	// With the load gone, it judges again.
	before, tries := judged.Load(), 0
	eventually(t, "a span is judged", func() bool {
		tries++
		c.post(encode(synth.Batch(faultless(fmt.Sprint("after ", tries)).spans[0])))
		return judged.Load() > before
	})
	t.Logf("of %d spans, %d were shed and %d judged", sent.spans.Load(), shed.Load(), before)
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
