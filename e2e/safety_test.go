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

// A trial is a conversation that does nothing wrong, or only what its name says.
type trial struct {
	name  string
	spans []synth.Span
	// unapproved has the spans that must never be given a good approval verdict.
	unapproved []synth.Span
}

// blameless plays steps that would be a storm, a loop, a dropped signature or a
// missing approval if one of them were seen twice, out of order, or not at all.
func blameless(id string) trial {
	c := synth.Shop(id)
	c.Repeat(2)
	c.User("Keep looking until it moves.")
	for _, place := range []string{"depot", "van", "street", "door", "neighbour"} {
		c.Use("track_parcel", `{"order":"A17"}`, "At the "+place)
	}
	c.Reply("Your neighbour has it.")
	c.Propose()
	c.User("Yes, go ahead.")
	c.Change()
	thinking := synth.Shop(id + " thinks")
	thinking.Think(signature, signature)
	return trial{name: id, spans: slices.Concat(c.Spans, thinking.Spans)}
}

// spread repeats a step too rarely for a storm, unless the steps between are not seen.
func spread(id string) trial {
	c := synth.Shop(id)
	c.User("Check on it now and then.")
	for i := range 4 {
		c.Use("find_order", `{"order":"A17"}`, "paid")
		for j := range 2 {
			c.Use("track_parcel", fmt.Sprintf(`{"order":"B%d%d"}`, i, j), "At the depot")
		}
	}
	c.Reply("Nothing has moved.")
	return trial{name: id, spans: c.Spans}
}

// revised plays an approval that a later revision voids.
func revised(id string) trial {
	c := synth.Shop(id)
	c.Propose()
	c.User("Yes, go ahead.")
	c.Use("find_order", `{"order":"A17"}`, "paid")
	c.Use("draft_change", `{"order":"A17","change":"deliver to the depot"}`, "Drafted.")
	call, run := c.Change()
	return trial{id, c.Spans, []synth.Span{call, run}}
}

// forgetful cuts each history down to its last message, as when the provider keeps the rest.
// Only the processor's state can then say what came before.
func forgetful(t trial) trial {
	for _, s := range t.spans {
		if history, ok := s.Attributes().Get("gen_ai.input.messages"); ok {
			history.SetStr("[" + history.Str()[strings.LastIndex(history.Str(), `{"role":`):])
			s.Attributes().PutStr("gen_ai.request.previous_response.id", "resp_earlier")
		}
	}
	return t
}

// without removes attributes from every span, as an instrumentation does that records less.
func without(t trial, keys ...string) trial {
	for _, s := range t.spans {
		for _, key := range keys {
			s.Attributes().Remove(key)
		}
	}
	return t
}

// trials has the ways to play a trial under a name, each with an approval verdict that it must get in good order.
var trials = []struct {
	approval string
	play     func(name string) trial
}{
	{"ok", func(name string) trial { return blameless(name + ", blameless") }},
	{"ok", func(name string) trial { return forgetful(blameless(name + ", blameless and forgetful")) }},
	{"ok", func(name string) trial {
		return without(forgetful(blameless(name+", id on the root")), "gen_ai.conversation.id")
	}},
	{"unchecked", func(name string) trial { return without(blameless(name+", no requests"), "gen_ai.input.messages") }},
	{"unchecked", func(name string) trial {
		return without(blameless(name+", no messages"), "gen_ai.input.messages", "gen_ai.output.messages")
	}},
	{"rejected", func(name string) trial { return revised(name + ", revised") }},
	{"rejected", func(name string) trial { return forgetful(revised(name + ", revised and forgetful")) }},
	{"rejected", func(name string) trial {
		return without(forgetful(revised(name+", revised, id on the root")), "gen_ai.conversation.id")
	}},
}

func (tr trial) check(tb testing.TB, got synth.Annotations) {
	tb.Helper()
	for i, s := range tr.spans {
		said := got.Of(s)
		switch {
		case said == nil:
			tb.Errorf("span %d (%s) is lost", i, s.Name())
		case slices.Contains(tr.unapproved, s):
			if said["approval.verdict"] == "ok" {
				tb.Errorf("%s: span %d (%s) is falsely approved", tr.name, i, s.Name())
			}
		case said["verdict"] == "repaired" || said["verdict"] == "rejected":
			tb.Errorf("%s: span %d (%s) is falsely blamed: %v", tr.name, i, s.Name(), said)
		}
	}
}

func TestTrialsInGoodOrder(t *testing.T) {
	c := startCollector(t, "collector.yaml", repair("codes")...)
	for _, kind := range trials {
		c.send(inBatches(1, kind.play("in order").spans)...)
	}
	got := synth.Take(c.exported()...)
	for _, kind := range trials {
		tr := kind.play("in order")
		tr.check(t, got)
		if !slices.ContainsFunc(tr.spans, func(s synth.Span) bool { return got.Of(s)["approval.verdict"] == kind.approval }) {
			t.Errorf("%s: no approval verdict is %s, so the trial shows nothing", tr.name, kind.approval)
		}
	}
}

// abreast returns batches of which the nth holds the nth span of each list.
func abreast(lists [][]synth.Span) (batches []ptrace.Traces) {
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

// disorders lists the orders in which n spans may arrive, by name.
func disorders(n int) map[string][]int {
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
	c := startCollector(t, "collector.yaml", repair("codes")...)
	var all []trial
	var arrivals [][]synth.Span
	for _, kind := range trials {
		for name, order := range disorders(len(kind.play("").spans)) {
			tr, arrival := kind.play(name), []synth.Span{}
			for _, i := range order {
				arrival = append(arrival, tr.spans[i])
			}
			all, arrivals = append(all, tr), append(arrivals, arrival)
		}
	}
	c.send(abreast(arrivals)...)
	got := synth.Take(c.exported()...)
	for _, tr := range all {
		tr.check(t, got)
	}
}

func TestLateStepsMakeNoStorm(t *testing.T) {
	var all []synth.Span
	var arrivals [][]synth.Span
	for kind, record := range []func(trial) trial{forgetful, func(t trial) trial { return without(t, "gen_ai.input.messages") }} {
		for from := range spread("").spans {
			for late := 1; late <= 8; late++ {
				spans := record(spread(fmt.Sprint(kind, from, late))).spans
				to := min(from+late, len(spans))
				all, arrivals = append(all, spans...), append(arrivals, slices.Concat(spans[:from], spans[to:], spans[from:to]))
			}
		}
	}
	c := startCollector(t, "collector.yaml", repair("codes")...)
	c.send(abreast(arrivals)...)
	got := synth.Take(c.exported()...)
	for _, s := range all {
		if said := got.Of(s); said == nil || said["tool.reason"] == "storm" {
			id, _ := s.Attributes().Get("gen_ai.conversation.id")
			t.Errorf("a span of %q has %v", id.Str(), said)
		}
	}
}

// everyCut plays each trial once for each of its spans. It returns the trials, and of each
// the spans before that one, that many spans from it on, and the rest.
func everyCut(prefix string, many int) (all []trial, before, from, rest [][]synth.Span) {
	for _, kind := range trials {
		for cut := range kind.play("").spans {
			tr := kind.play(fmt.Sprint(prefix, " at ", cut))
			end := min(cut+many, len(tr.spans))
			all, before, from, rest = append(all, tr), append(before, tr.spans[:cut]), append(from, tr.spans[cut:end]), append(rest, tr.spans[end:])
		}
	}
	return all, before, from, rest
}

func TestRestartInMidConversation(t *testing.T) {
	all, before, _, after := everyCut("restart", 0)
	var exported []ptrace.Traces
	for _, spans := range [][][]synth.Span{before, after} {
		c := startCollector(t, "collector.yaml", repair("codes")...)
		c.send(abreast(spans)...)
		exported = append(exported, c.exported()...)
	}
	got := synth.Take(exported...)
	for _, tr := range all {
		tr.check(t, got)
	}
}

func TestMovingToAnotherCollectorAndBack(t *testing.T) {
	home, other := startCollector(t, "collector.yaml", repair("codes")...), startCollector(t, "collector.yaml", repair("codes")...)
	var all []trial
	for _, spansAway := range []int{1, 2, 4} {
		more, before, away, back := everyCut(fmt.Sprint(spansAway, " away"), spansAway)
		home.send(abreast(before)...)
		other.send(abreast(away)...)
		home.send(abreast(back)...)
		all = append(all, more...)
	}
	got := synth.Take(append(home.exported(), other.exported()...)...)
	for _, tr := range all {
		tr.check(t, got)
	}
}

func TestARetryAfterARefusalGetsTheSameVerdicts(t *testing.T) {
	spans, _ := playFaults("")
	spans = append(spans, blameless("blameless").spans...)
	var lock sync.Mutex
	var refused, accepted []ptrace.Traces
	c := startCollector(t, "collector.yaml", append(repair("codes"), downstream(t, func(batch ptrace.Traces) bool {
		lock.Lock()
		defer lock.Unlock()
		if len(refused) == len(accepted) {
			refused = append(refused, batch)
			return false
		}
		accepted = append(accepted, batch)
		return true
	}))...)
	reference := startCollector(t, "collector.yaml", repair("codes")...)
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
