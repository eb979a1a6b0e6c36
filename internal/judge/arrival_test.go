package judge

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spanmend/spanmend/internal/genai"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
	"github.com/spanmend/spanmend/internal/span"
)

// wandering plays a random conversation from so few steps that loops, stalls and storms are common. Its script is in words.
func wandering(random *rand.Rand) (a *agent, words []string) {
	a = start()
	a.tools = append(a.tools, "pay", "Read", "Edit")
	tracePerTurn := random.IntN(2) == 0
	for n := range 3 + random.IntN(2+random.IntN(30)) {
		step := []string{"read a 1", "read a 1", "read b 2", "read c !Error: c", "read d !Error: d", "write plan done", "pay 5 paid", "turn", "new", "new", "file", "edit", "think"}[random.IntN(13)]
		switch words = append(words, step); step {
		case "turn":
			if a.says(fmt.Sprint(n, ". Shall I pay?")); tracePerTurn {
				a.newTrace()
			}
			a.hears([]string{"Yes.", "No."}[random.IntN(2)])
		case "new":
			a.does(fmt.Sprint("read n", n, " found"))
		case "file":
			a.readsFile()
		case "edit":
			a.edits("a = 1", "a = 2", "Done")
		case "think":
			a.thinks(n)
		default:
			a.does(step)
		}
	}
	a.says("Done.")
	// A failure shows both in its span's status and in its words.
	for _, s := range a.spans {
		for _, key := range []string{keyInput, keyResult} {
			if value := s.Attributes.Get(key).Str; value != "" {
				set(s, key, strings.ReplaceAll(value, "!Error", "Error"))
			}
		}
	}
	return a, words
}

// disorder returns the indexes of n spans in a full shuffle, or with a few runs of them moved.
func disorder(random *rand.Rand, n int) []int {
	order := random.Perm(n)
	if random.IntN(2) == 0 {
		return order
	}
	slices.Sort(order)
	for range 1 + random.IntN(3) {
		from := random.IntN(n)
		moved := slices.Clone(order[from:min(n, from+1+random.IntN(12))])
		order = slices.Delete(order, from, from+len(moved))
		order = slices.Insert(order, random.IntN(len(order)+1), moved...)
	}
	return order
}

// callsFirst swaps arrivals so that each trace begins with one of its calls.
func callsFirst(digests []*digest.Digest, order []int) {
	for _, d := range digests {
		first := slices.IndexFunc(order, func(i int) bool { return digests[i].Trace == d.Trace })
		call := slices.IndexFunc(order, func(i int) bool { return digests[i].Trace == d.Trace && digests[i].Kind == genai.ModelCall })
		order[first], order[call] = order[call], order[first]
	}
}

// showsDisorder reports whether a span of the trace has arrived after a later one. Until then,
// calls that record no history look like a shorter conversation that arrives in order.
func showsDisorder(digests []*digest.Digest, arrived []int, trace span.TraceID) bool {
	return !slices.IsSorted(slices.DeleteFunc(slices.Clone(arrived), func(i int) bool { return digests[i].Trace != trace }))
}

// withReusedIDs gives every tool call the same id.
func withReusedIDs(a *agent) []*span.Span {
	for _, s := range a.spans {
		for _, key := range []string{keyInput, keyOutput, "gen_ai.tool.call.id"} {
			if value := s.Attributes.Get(key).Str; value != "" {
				set(s, key, callID.ReplaceAllString(value, "call0"))
			}
		}
	}
	return a.spans
}

var callID = regexp.MustCompile(`call\d+`)

// agrees reports whether an in-line finding says nothing that the offline one contradicts.
func agrees(inline, offline *digest.Finding) bool {
	switch {
	case inline == nil || !inline.Verdict.Judged():
		return true
	case offline == nil:
		return false
	case slices.Contains(inline.Skipped, "storm") && offline.Reason == "storm", slices.Contains(inline.Skipped, "loop") && offline.Reason == "loop" && inline.Verdict.Faulty():
		return true // The call's own form was judged, or the stall was seen, and the other check is listed as skipped.
	}
	return inline.Verdict == offline.Verdict
}

func TestAnyArrivalOrderGivesTheOfflineVerdictOrNone(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and on one goroutine")
	}
	config := gated()
	config.Plan.Settings.Window = 12
	j := mustJudge(t, config)
	fold := func(digests []*digest.Digest, options timeline.Options, order []int) []*digest.Digest {
		folded, history := make([]*digest.Digest, len(digests)), j.NewHistory(options)
		history.SetHabits(habitsOf(digests))
		for _, i := range order {
			folded[i] = new(*digests[i])
			history.Fold(folded[i])
		}
		return folded
	}
	for name, record := range map[string]func(*agent) []*span.Span{
		"whole":          func(a *agent) []*span.Span { return a.spans },
		"calls only":     func(a *agent) []*span.Span { return a.callsOnly().spans },
		"no ids on runs": func(a *agent) []*span.Span { return a.without("gen_ai.tool.call.id").spans },
		"no history":     func(a *agent) []*span.Span { return a.without(keyInput).spans },
		"reused ids":     withReusedIDs,
		"with requests":  func(a *agent) []*span.Span { return a.showingRequests().spans },
	} {
		faults := 0
		for seed := range uint64(40) {
			random := rand.New(rand.NewPCG(seed, 3))
			a, words := wandering(random)
			digests := digestAll(j, record(a))
			inOrder := slices.Sorted(slices.Values(random.Perm(len(digests))))
			offline, arriving := fold(digests, timeline.Options{}, inOrder), timeline.Options{Inline: true}
			punctual := fold(digests, arriving, inOrder)
			for _, layer := range []digest.Layer{passes.Plan, passes.Tool, passes.Code, passes.Reasoning} {
				// Offline, edits on tool spans need the input to be read again, which TestCode covers.
				if got, want := briefs(punctual, layer), briefs(offline, layer); got != want && (layer != passes.Code || name != "no history") {
					t.Fatalf("%s, seed %d, in order: %s is %s, want %s", name, seed, layer, got, want)
				}
			}
			faults += strings.Count(briefs(offline, passes.Plan), "repaired")
			for range 30 {
				order := disorder(random, len(digests))
				if name == "no ids on runs" {
					// Nothing says that such a run has overtaken a call, until one of its trace has arrived.
					callsFirst(digests, order)
				}
				for i, d := range fold(digests, arriving, order) {
					if at := slices.Index(order, i); name == "no history" && !showsDisorder(digests, order[:at+1], d.Trace) {
						continue
					}
					for _, l := range j.layers {
						got, want := d.Finding(l.info.Layer), offline[i].Finding(l.info.Layer)
						if l.info.Layer == passes.Code {
							want = punctual[i].Finding(passes.Code)
						}
						if l.info.Layer == passes.Plan && want == nil && i > 0 && offline[i-1].Kind == genai.ToolRun {
							want = offline[i-1].Finding(passes.Plan) // The step's own span is late, so the next call has its verdict.
						}
						if !agrees(got, want) {
							t.Fatalf("%s, seed %d, %q in the order %v: %s of span %d is %s, want %s", name, seed, words, order, l.info.Layer, i, brief(got), brief(want))
						}
					}
				}
			}
		}
		if faults < 10 {
			t.Errorf("%s: only %d steps are at fault offline", name, faults)
		}
	}
}

func TestARunAheadOfItsCall(t *testing.T) {
	spans := start().does(times(3, "read a 1")...).says("Done.").spans
	arrival := slices.Concat(spans[1:2], spans[:1], spans[2:])
	if got := briefs(foldAll(mustJudge(t, Config{}), inline, arrival), passes.Plan); got != "unchecked:gap ok ok repaired:loop" {
		t.Errorf("got %s", got)
	}
}

func TestALateFailureThatTheHistoryHidesIsAGap(t *testing.T) {
	spans := start().does("read a !x", "read b !y", "read c !z").spans
	arrival := slices.Concat(spans[:3], spans[4:5], spans[3:4], spans[5:])
	if got := briefs(foldAll(mustJudge(t, Config{}), inline, arrival), passes.Plan); got != "ok ok unchecked:out-of-order unchecked:gap" {
		t.Errorf("got %s", got)
	}
}

func TestFailuresAheadOfEveryCallMayBeFarApart(t *testing.T) {
	spans := start().does(times(3, "read a !x")...).spans
	arrival := slices.Concat(spans[1:2], spans[3:4], spans[5:6], spans[:1])
	if got := briefs(foldAll(mustJudge(t, Config{}), inline, arrival), passes.Plan); got != "unchecked:gap unchecked:gap unchecked:gap" {
		t.Errorf("got %s", got)
	}
}
