//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/spanmend/spanmend/internal/synth"
)

// failures plays three identical failed tool runs with no model call, so that only the processor's state can show the third to be a loop.
func failures(service, id string) (runs []synth.Span) {
	c := &synth.Conversation{Service: service, ID: id}
	c.User("Fetch the page.")
	for range 3 {
		run := c.Step("execute_tool", "gen_ai.tool.name", "fetch", "gen_ai.tool.call.arguments", `{"page":1}`, "gen_ai.tool.call.result", "busy")
		run.Fail("busy")
		runs = append(runs, run)
	}
	return runs
}

func TestServicesThatShareAnIDShareNoState(t *testing.T) {
	shop, bank := failures("shop", "1"), failures("shop", "1")
	bank[2].Service = "bank"
	bank[2].SetSpanID([8]byte{1})
	c := startCollector(t, "collector.yaml", repairSettings("codes")...)
	c.send(inBatches(1, []synth.Span{shop[0], shop[1], bank[2], shop[2]})...)
	got := synth.Take(c.exported()...)
	if got.Of(bank[2])["verdict"] != "ok" || got.Of(shop[2])["plan.reason"] != "loop" {
		t.Errorf("the bank's first failure has %v, and the shop's third %v", got.Of(bank[2]), got.Of(shop[2]))
	}
}

func TestABusyConversationIDEvictsNoOther(t *testing.T) {
	const senders, usersPerBatch = 8, 100
	c := startCollector(t, "collector.yaml", fmt.Sprintf("processors: {repair: {batch_deadline: %v, state: {limit_mib: 1}}}", waitLimit))
	var quiet [senders][]synth.Span
	var sending sync.WaitGroup
	for i := range senders {
		quiet[i] = failures("shop", fmt.Sprint("quiet ", i))
		sending.Go(func() {
			for step, run := range quiet[i] {
				spans := []synth.Span{run}
				for user := range usersPerBatch {
					busy := synth.Shop("default")
					busy.Seed = fmt.Sprint(i, step, user)
					busy.User("I am user " + busy.Seed)
					busy.Use("find_order", `{"order":"A17"}`, "paid")
					spans = append(spans, busy.Spans...)
				}
				if status := c.post(encode(synth.Batch(spans...))); status != http.StatusOK {
					t.Errorf("the collector answered %d", status)
				}
			}
		})
	}
	sending.Wait()
	if evicted := c.scrape().sum("otelcol_processor_repair_evictions"); evicted != 0 {
		t.Errorf("%.0f conversations were evicted", evicted)
	}
	got := synth.Take(c.exported()...)
	for i, runs := range quiet {
		if attributes := got.Of(runs[2]); attributes["plan.reason"] != "loop" {
			t.Errorf("the third failure of quiet conversation %d has %v", i, attributes)
		}
	}
}
