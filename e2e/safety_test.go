//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spanmend/spanmend/internal/synth"
)

// A scenario is a conversation with no fault, or only the one that its name says. However its spans
// arrive, the processor must report no other fault and approve nothing that was not approved.
type scenario struct {
	name  string
	spans []synth.Span
	// unapproved has the spans that must never be given a good approval verdict.
	unapproved []synth.Span
}

// faultless plays steps that would be a storm, a loop, a dropped signature or a
// missing approval if one of them were seen twice, out of order, or not at all.
func faultless(id string) scenario {
	c := synth.Shop(id)
	c.Repeat(2)
	c.User("Keep looking until it moves.")
	for _, place := range []string{"depot", "van", "street", "door", "neighbour"} {
		c.Use("track_parcel", `{"order":"A17"}`, "At the "+place)
	}
	c.Reply("Your neighbour has it.")
	c.Propose()
	c.User("Yes, go ahead.")
	makeChange(c)
	thinking := synth.Shop(id + " thinks")
	think(thinking, signature, signature)
	return scenario{name: id, spans: slices.Concat(c.Spans, thinking.Spans)}
}

// rareRepeats repeats a tool call too rarely to be a storm, but would look like one if the calls between were missed.
func rareRepeats(id string) scenario {
	c := synth.Shop(id)
	c.User("Check on it now and then.")
	for i := range 4 {
		c.Use("find_order", `{"order":"A17"}`, "paid")
		for j := range 2 {
			c.Use("track_parcel", fmt.Sprintf(`{"order":"B%d%d"}`, i, j), "At the depot")
		}
	}
	c.Reply("Nothing has moved.")
	return scenario{name: id, spans: c.Spans}
}

// revised plays an approval that no longer counts, since the draft was changed after it.
func revised(id string) scenario {
	c := synth.Shop(id)
	c.Propose()
	c.User("Yes, go ahead.")
	c.Use("find_order", `{"order":"A17"}`, "paid")
	c.Use("draft_change", `{"order":"A17","change":"deliver to the depot"}`, "Drafted.")
	call, run := makeChange(c)
	return scenario{id, c.Spans, []synth.Span{call, run}}
}

// withoutHistory cuts each history down to its last message, as when the provider keeps the rest.
// Only the processor's state can then say what came before.
func withoutHistory(t scenario) scenario {
	for _, s := range t.spans {
		if history, ok := s.Attributes().Get("gen_ai.input.messages"); ok {
			history.SetStr("[" + history.Str()[strings.LastIndex(history.Str(), `{"role":`):])
			s.Attributes().PutStr("gen_ai.request.previous_response.id", "resp_earlier")
		}
	}
	return t
}

// without removes attributes from every span, as an instrumentation does that records less.
func without(t scenario, keys ...string) scenario {
	for _, s := range t.spans {
		for _, key := range keys {
			s.Attributes().Remove(key)
		}
	}
	return t
}

// scenarios lists the scenarios, each with an approval verdict that it must get when its spans arrive in order.
var scenarios = []struct {
	approval string
	play     func(name string) scenario
}{
	{"ok", func(name string) scenario { return faultless(name + ", faultless") }},
	{"ok", func(name string) scenario { return withoutHistory(faultless(name + ", faultless, no history")) }},
	{"ok", func(name string) scenario {
		return without(withoutHistory(faultless(name+", id on the root")), "gen_ai.conversation.id")
	}},
	{"unchecked", func(name string) scenario { return without(faultless(name+", no requests"), "gen_ai.input.messages") }},
	{"unchecked", func(name string) scenario {
		return without(faultless(name+", no messages"), "gen_ai.input.messages", "gen_ai.output.messages")
	}},
	{"rejected", func(name string) scenario { return revised(name + ", revised") }},
	{"rejected", func(name string) scenario { return withoutHistory(revised(name + ", revised, no history")) }},
	{"rejected", func(name string) scenario {
		return without(withoutHistory(revised(name+", revised, id on the root")), "gen_ai.conversation.id")
	}},
}

func (sc scenario) check(tb testing.TB, got synth.Annotations) {
	tb.Helper()
	for i, s := range sc.spans {
		attributes := got.Of(s)
		switch {
		case attributes == nil:
			tb.Errorf("span %d (%s) is lost", i, s.Name())
		case slices.Contains(sc.unapproved, s):
			if attributes["approval.verdict"] == "ok" {
				tb.Errorf("%s: span %d (%s) is falsely approved", sc.name, i, s.Name())
			}
		case attributes["verdict"] == "repaired" || attributes["verdict"] == "rejected":
			tb.Errorf("%s: span %d (%s) is falsely blamed: %v", sc.name, i, s.Name(), attributes)
		}
	}
}

func TestScenariosInOrder(t *testing.T) {
	c := startCollector(t, "collector.yaml", repairSettings("codes")...)
	for _, kind := range scenarios {
		c.send(inBatches(1, kind.play("in order").spans)...)
	}
	got := synth.Take(c.exported()...)
	for _, kind := range scenarios {
		sc := kind.play("in order")
		sc.check(t, got)
		if !slices.ContainsFunc(sc.spans, func(s synth.Span) bool { return got.Of(s)["approval.verdict"] == kind.approval }) {
			t.Errorf("%s: no approval verdict is %s, so the scenario shows nothing", sc.name, kind.approval)
		}
	}
}

// interleaved returns batches of which the nth holds the nth span of each list.
func interleaved(lists [][]synth.Span) (batches []ptrace.Traces) {
	for n := 0; ; n++ {
		var spans []synth.Span
		for _, list := range lists {
			if n < len(list) {
				spans = append(spans, list[n])
			}
		}
		if spans == nil {
			return batches
		}
		batches = append(batches, synth.Batch(spans...))
	}
}

// arrivalOrders lists the orders in which n spans may arrive, by name.
func arrivalOrders(n int) map[string][]int {
	ordered := make([]int, n)
	for i := range ordered {
		ordered[i] = i
	}
	orders := map[string][]int{}
	for i := range ordered {
		rest := slices.Delete(slices.Clone(ordered), i, i+1)
		orders[fmt.Sprintf("span %d last", i)] = append(slices.Clone(rest), i)
		orders[fmt.Sprintf("span %d a little late", i)] = slices.Insert(rest, min(i+2, n-1), i)
		orders[fmt.Sprintf("spans %d and on late", i)] = slices.Concat(ordered[:i], ordered[min(i+2, n):], ordered[i:min(i+2, n)])
		orders[fmt.Sprintf("sent again up to span %d", i)] = slices.Concat(ordered[:i], ordered[:i], ordered[max(0, i-3):])
		shuffled := rand.New(rand.NewPCG(uint64(i), 1)).Perm(n)
		orders[fmt.Sprint("shuffle ", i)] = shuffled
		orders[fmt.Sprint("shuffle, then again ", i)] = slices.Concat(shuffled, ordered)
	}
	return orders
}

func TestLateShuffledAndResentSpans(t *testing.T) {
	c := startCollector(t, "collector.yaml", repairSettings("codes")...)
	var all []scenario
	var arrivals [][]synth.Span
	for _, kind := range scenarios {
		for name, order := range arrivalOrders(len(kind.play("").spans)) {
			sc, arrival := kind.play(name), []synth.Span{}
			for _, i := range order {
				arrival = append(arrival, sc.spans[i])
			}
			all, arrivals = append(all, sc), append(arrivals, arrival)
		}
	}
	c.send(interleaved(arrivals)...)
	got := synth.Take(c.exported()...)
	for _, sc := range all {
		sc.check(t, got)
	}
}

func TestLateStepsMakeNoStorm(t *testing.T) {
	var all []synth.Span
	var arrivals [][]synth.Span
	for kind, record := range []func(scenario) scenario{withoutHistory, func(t scenario) scenario { return without(t, "gen_ai.input.messages") }} {
		for from := range rareRepeats("").spans {
			for late := 1; late <= 8; late++ {
				spans := record(rareRepeats(fmt.Sprint(kind, from, late))).spans
				to := min(from+late, len(spans))
				all, arrivals = append(all, spans...), append(arrivals, slices.Concat(spans[:from], spans[to:], spans[from:to]))
			}
		}
	}
	c := startCollector(t, "collector.yaml", repairSettings("codes")...)
	c.send(interleaved(arrivals)...)
	got := synth.Take(c.exported()...)
	for _, s := range all {
		if attributes := got.Of(s); attributes == nil || attributes["tool.reason"] == "storm" {
			id, _ := s.Attributes().Get("gen_ai.conversation.id")
			t.Errorf("a span of %q has %v", id.Str(), attributes)
		}
	}
}

// splitAtEachSpan plays each scenario once for each of its spans, and splits it into three parts:
// the spans before that one, the n spans that start with it, and the rest.
func splitAtEachSpan(prefix string, n int) (all []scenario, before, from, rest [][]synth.Span) {
	for _, kind := range scenarios {
		for cut := range kind.play("").spans {
			sc := kind.play(fmt.Sprint(prefix, " at ", cut))
			end := min(cut+n, len(sc.spans))
			all, before, from, rest = append(all, sc), append(before, sc.spans[:cut]), append(from, sc.spans[cut:end]), append(rest, sc.spans[end:])
		}
	}
	return all, before, from, rest
}

func TestRestartInMidConversation(t *testing.T) {
	all, before, _, after := splitAtEachSpan("restart", 0)
	var exported []ptrace.Traces
	for _, spans := range [][][]synth.Span{before, after} {
		c := startCollector(t, "collector.yaml", repairSettings("codes")...)
		c.send(interleaved(spans)...)
		exported = append(exported, c.exported()...)
	}
	got := synth.Take(exported...)
	for _, sc := range all {
		sc.check(t, got)
	}
}

func TestMovingToAnotherCollectorAndBack(t *testing.T) {
	home, other := startCollector(t, "collector.yaml", repairSettings("codes")...), startCollector(t, "collector.yaml", repairSettings("codes")...)
	var all []scenario
	for _, spansAway := range []int{1, 2, 4} {
		more, before, away, back := splitAtEachSpan(fmt.Sprint(spansAway, " away"), spansAway)
		home.send(interleaved(before)...)
		other.send(interleaved(away)...)
		home.send(interleaved(back)...)
		all = append(all, more...)
	}
	got := synth.Take(append(home.exported(), other.exported()...)...)
	for _, sc := range all {
		sc.check(t, got)
	}
}

func TestARetryAfterARefusalGetsTheSameVerdicts(t *testing.T) {
	spans, _ := playFaults("")
	spans = append(spans, faultless("faultless").spans...)
	var lock sync.Mutex
	var refused, accepted []ptrace.Traces
	c := startCollector(t, "collector.yaml", append(repairSettings("codes"), downstream(t, func(batch ptrace.Traces) bool {
		lock.Lock()
		defer lock.Unlock()
		if len(refused) == len(accepted) {
			refused = append(refused, batch)
			return false
		}
		accepted = append(accepted, batch)
		return true
	}))...)
	reference := startCollector(t, "collector.yaml", repairSettings("codes")...)
	for _, batch := range inBatches(4, spans) {
		if status := c.post(encode(batch)); status != http.StatusServiceUnavailable {
			t.Fatalf("the refusal came back as %d", status)
		}
		c.send(batch)
		reference.send(batch)
	}
	for _, metric := range []string{"otelcol_processor_repair_verdicts", "otelcol_processor_repair_tokens"} {
		if got, want := c.scrape().sum(metric), reference.scrape().sum(metric); got != want || want == 0 {
			t.Errorf("%s is %v, and %v with no retries", metric, got, want)
		}
	}
	lock.Lock()
	defer lock.Unlock()
	wantAnnotations(t, spans, synth.Take(accepted...), synth.Take(reference.exported()...))
}
