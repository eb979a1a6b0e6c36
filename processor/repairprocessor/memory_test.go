package repairprocessor

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/spanmend/spanmend/internal/synth"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// distinctCall returns a call whose prompt, tools and schemas no other call has.
func distinctCall(n int, property string) synth.Span {
	var properties []string
	for i := range 8 {
		properties = append(properties, fmt.Sprintf(`"p%d_%d":%s`, n, i, property))
	}
	schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`
	c := synth.Shop(fmt.Sprint("c", n))
	c.User("Go.")
	return c.Step("chat", "gen_ai.request.model", "m1", "gen_ai.system_instructions", fmt.Sprint(n, strings.Repeat(" Help.", 50)),
		"gen_ai.input.messages", fmt.Sprintf(`[{"role":"user","parts":[{"type":"text","content":"%d%s"}]}]`, n, strings.Repeat(" Go.", 100)),
		"gen_ai.tool.definitions", fmt.Sprintf(`[{"type":"function","name":"t%d","parameters":%s}]`, n, schema),
		"gen_ai.output.messages", fmt.Sprintf(`[{"role":"assistant","parts":[{"type":"tool_call","id":"1","name":"T%d","arguments":{"p%d_0":"a"}}]}]`, n, n))
}

func TestCachesStayWithinTheLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	const limitMiB, senders = 4, 4
	for name, property := range map[string]string{
		"plain":    `{"type":"string"}`,
		"patterns": `{"type":"string","pattern":"^[\\p{L}\\d]{1,40}$"}`,
	} {
		before, most := liveHeap(), 0
		r := newRig(t, Config{State: StateConfig{LimitMiB: limitMiB}})
		if err := r.start(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		for round := range 8 {
			var sending sync.WaitGroup
			for sender := range senders {
				sending.Go(func() {
					var calls []synth.Span
					for i := range 40 {
						calls = append(calls, distinctCall((round*senders+sender)*40+i, property))
					}
					if got := r.send(calls...).Of(calls[0]); got["tool.verdict"] != "repaired" || got["tool.skipped"] != "" {
						t.Errorf("%s: got %v", name, got)
					}
				})
			}
			sending.Wait()
			most = max(most, liveHeap()-before)
		}
		if err := r.shutdown(t.Context()); err != nil || most > limitMiB<<20 {
			t.Errorf("%s: the heap grew by %d KiB, and shutting down gave %v", name, most>>10, err)
		}
	}
}
